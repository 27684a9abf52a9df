/* The names of the kernel's functions, and of those of its modules. */
#pragma once

#include <glib.h>

#define WEFT_KERNEL_SYMBOLS "/proc/kallsyms"

typedef struct WeftKernelNames WeftKernelNames;

/* @path has the format of /proc/kallsyms. NULL when it is unreadable or hides its addresses. */
WeftKernelNames *weft_kernel_names_new (const char *path);
void weft_kernel_names_free (WeftKernelNames *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftKernelNames, weft_kernel_names_free)

/* Returns: (transfer none): the function around @address, without a suffix such as ".isra.0"; or NULL. */
const char *weft_kernel_names_find (const WeftKernelNames *self, guint64 address);
