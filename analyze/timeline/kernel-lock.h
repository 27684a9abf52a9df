/* Tells from a kernel stack whether its thread waits for a lock inside the kernel, and for which. */
#pragma once

#include "trace/dictionary.h"

typedef enum
{
  WEFT_KERNEL_LOCK_NONE,
  WEFT_KERNEL_LOCK_ADDRESS_SPACE, /* mmap_lock */
  WEFT_KERNEL_LOCK_FILE,          /* an inode's */
  WEFT_KERNEL_LOCK_POSITION,      /* of a descriptor that threads share */
  WEFT_KERNEL_LOCK_FOLDER,
  WEFT_KERNEL_LOCK_OTHER, /* known only by the function that takes it */
} WeftKernelLockKind;

/* Equal locks are one pointer. */
typedef struct
{
  WeftKernelLockKind kind;
  guint program;      /* of an address space; see WeftCause */
  const char *object; /* a path or that function; or NULL */
} WeftKernelLock;

/* What a thread did inside the kernel at a sample. Equal ones are one pointer. */
typedef struct
{
  const WeftStack *stack;     /* may be empty */
  const WeftFile *file;       /* that its system call works on, or NULL */
  const WeftKernelLock *lock; /* that it spins on, or NULL */
} WeftKernelWork;

/* @file may be NULL. */
WeftKernelLock weft_kernel_lock_identify (const WeftStack *stack, const WeftFile *file, guint program);
/* The frame that asked for the lock; NULL if @stack is not waiting for one. */
const WeftFrame *weft_kernel_lock_taker (const WeftStack *stack);
/* The innermost frame of the lock's own code, in a @stack that has a taker. */
const WeftFrame *weft_kernel_lock_slow_path (const WeftStack *stack);
/* Returns: (transfer full): printable, as in "mmap_lock" or "inode lock of /var/log/app". */
char *weft_kernel_lock_name (const WeftKernelLock *self);
