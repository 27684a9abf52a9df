/* Looks at a process's goroutines while it runs on. */
#pragma once

#include "collect/runtimes/go/layout.h"
#include "collect/runtimes/ops.h"

typedef struct WeftGoSampler WeftGoSampler;

/* Both must outlive the result. */
WeftGoSampler *weft_go_sampler_new (WeftRuntimeHost *host, const WeftGoLayout *layout, guint64 bias);
void weft_go_sampler_free (WeftGoSampler *self);

/* Searches for the runtime's list of goroutines, unless it is known. It is not there before the start. */
gboolean weft_go_sampler_find_list (WeftGoSampler *self);
/* Gives the host one sample, which stands for the @length_ns before @now_ns. */
void weft_go_sampler_take (WeftGoSampler *self, gint64 now_ns, gint64 length_ns);
