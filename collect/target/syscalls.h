/* This architecture's system calls. */
#pragma once

#include <glib.h>

#define WEFT_N_SYSCALLS 1024
/* In place of a number. */
#define WEFT_CALL_NONE (-1) /* the thread came into the kernel by a fault or an interrupt */
#define WEFT_CALL_UNKNOWN (-2)
#define WEFT_CALL_FROZEN (-3) /* a cgroup's freezer holds the thread */
/* The build's headers may lack these. */
#define WEFT_CALL_EPOLL_PWAIT2 441
#define WEFT_CALL_FUTEX_WAITV 449
#define WEFT_CALL_FUTEX_WAIT 455

#define WEFT_N_ARGUMENTS 5 /* that Weft looks at */

typedef struct
{
  guint index;       /* 0 for a call whose timeout Weft does not look at */
  gboolean is_in_ms; /* an int that is negative for none; otherwise a pointer */
} WeftTimeoutArgument;

/* NULL for a number that has no name. */
const char *weft_syscall_name (int number);
/* WEFT_CALL_UNKNOWN for a call that this architecture lacks. */
int weft_syscall_number (const char *name);
WeftTimeoutArgument weft_syscall_timeout (int number);
/* TRUE when the call's first argument is the one descriptor that it waits on. */
gboolean weft_syscall_waits_on_descriptor (int number);
