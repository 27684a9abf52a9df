/* Continues the stack of a thread that runs C code, the vDSO or the runtime's own work on its system stack
 * into the goroutine that called. */
#pragma once

#include "collect/runtimes/go/layout.h"
#include "collect/runtimes/ops.h"

typedef struct WeftGoThreads WeftGoThreads;

/* Both pointers must outlive the result. */
WeftGoThreads *weft_go_threads_new (WeftRuntimeHost *host, const WeftGoLayout *layout, guint64 bias);
void weft_go_threads_free (WeftGoThreads *self);

/* Gives the BPF part its setup, unless it has it or the loader is still at work. */
void weft_go_threads_publish (WeftGoThreads *self);
/* The operation `stack`. */
gboolean weft_go_threads_stack (WeftGoThreads *self, const WeftStackSight *sight, WeftMixedStack *out);
