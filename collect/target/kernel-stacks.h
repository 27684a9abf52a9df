/* Turns the kernel's call chains into stacks of names. No address of the kernel's reaches a recording, since
 * one would give away where it lies in memory. */
#pragma once

#include "trace/definitions.h"

typedef struct WeftKernelStacks WeftKernelStacks;

/* Begins to read the names from @path, on a thread of its own. The first two arguments must outlive the
 * result. */
WeftKernelStacks *weft_kernel_stacks_new (WeftWriter *writer, WeftDefinitions *definitions, const char *path);
void weft_kernel_stacks_free (WeftKernelStacks *self);

/* Waits for the names, and tells whether there are any. Call it before the next. */
gboolean weft_kernel_stacks_await_names (WeftKernelStacks *self);
/* @addresses are innermost first. The chain of a thread that @sleeps begins inside the tracer, and its stack
 * at the scheduler's caller. */
guint32 weft_kernel_stacks_intern (WeftKernelStacks *self, const guint64 *addresses, gsize depth,
                                   gboolean sleeps);
/* Forgets the ids that it has cached. */
void weft_kernel_stacks_after_sweep (WeftKernelStacks *self);
