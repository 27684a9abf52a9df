/* Reports the targets' finished system calls on one subject, whichever engine runs. */
#pragma once

#include "collect/engines/bpf/syscalls-abi.h"
#include "collect/engines/source.h"

typedef struct WeftSyscalls WeftSyscalls;

/* It lasts only for the call of the WeftSyscallsFunc. */
typedef struct
{
  const WeftTask *task;
  gint64 time_ns;
  guint64 latency_ns;
  WeftOperation operation;
  int error;
  guint64 size; /* bytes moved, or of executable memory unmapped */
  WeftFileType type;
  const char *name;   /* NULL after an open that failed */
  const char *asked;  /* the path given to an open, or NULL */
  guint64 start, end; /* of an unmapping */
} WeftFinishedSyscall;

typedef void (*WeftSyscallsFunc) (gpointer data, const WeftFinishedSyscall *call);

/* Adds a ring to the orderer. @context must outlive the result. */
WeftSyscalls *weft_syscalls_new (WeftSourceContext *context, WeftSyscallsSubject subject,
                                 WeftSyscallsFunc func, gpointer data, GError **error);
void weft_syscalls_free (WeftSyscalls *self);

/* It watches the processes that it hears of, and their descendants. */
void weft_syscalls_notice (WeftSyscalls *self, const WeftChange *change);
/* The calls that were lost since it was last asked. */
guint64 weft_syscalls_take_loss (WeftSyscalls *self);
