/* Turns the kernel's call chains into stacks of names. No address of the kernel's reaches a recording, since
 * one would give away where it lies in memory. */
#pragma once

#include "trace/definitions.h"

typedef struct WeftKernelStacks WeftKernelStacks;

/* Returns the function at @address, or NULL. The name lasts until the next call. */
typedef const char *(*WeftKernelNameFunc) (gpointer data, guint64 address);

/* The arguments must outlive the result; free it with g_free(). */
WeftKernelStacks *weft_kernel_stacks_new (WeftWriter *writer, WeftDefinitions *definitions,
                                          WeftKernelNameFunc name, gpointer data);

/* @addresses are innermost first. The chain of a thread that @sleeps begins inside the tracer, and its stack
 * at the scheduler's caller. */
guint32 weft_kernel_stacks_intern (WeftKernelStacks *self, const guint64 *addresses, gsize depth,
                                   gboolean sleeps);
/* Forgets the ids that it has cached. */
void weft_kernel_stacks_after_sweep (WeftKernelStacks *self);
