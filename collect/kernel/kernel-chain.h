/* What a kernel call chain says about a wait or a wake-up. */
#pragma once

#include "trace/record.h"

#define WEFT_KERNEL_SYMBOLS "/proc/kallsyms"

typedef struct WeftKernelSymbols WeftKernelSymbols;

typedef struct
{
  int call; /* a system call's number, WEFT_CALL_NONE in a page fault, or WEFT_CALL_UNKNOWN */
  WeftFileType file_type;
  gboolean is_loopback; /* a softirq that the current task raised by sending to its own machine */
  gboolean is_frozen;   /* it sleeps in a freezer, unless its state says that it is stopped */
} WeftKernelChain;

/* @path has the format of /proc/kallsyms. NULL when it is unreadable or hides its addresses. */
WeftKernelSymbols *weft_kernel_symbols_new (const char *path);
void weft_kernel_symbols_free (WeftKernelSymbols *self);

/* @self may be NULL. @addresses are innermost first. */
WeftKernelChain weft_kernel_chain_read (const WeftKernelSymbols *self, const guint64 *addresses, gsize depth);
/* What one frame says, by its name. */
WeftKernelChain weft_kernel_chain_of_function (const char *function);
