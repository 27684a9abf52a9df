/* Keeps one of each WeftKernelWork and each WeftKernelLock, so that a kernel stack is judged only once. */
#pragma once

#include "analyze/timeline/kernel-lock.h"

typedef struct WeftKernelWorks WeftKernelWorks;

/* @dictionary must outlive the result, which owns all that it returns. */
WeftKernelWorks *weft_kernel_works_new (WeftDictionary *dictionary);
void weft_kernel_works_free (WeftKernelWorks *self);

/* @stack and @file are ids, and may be 0. */
const WeftKernelWork *weft_kernel_works_find (WeftKernelWorks *self, guint64 stack, guint64 file,
                                              guint program);
