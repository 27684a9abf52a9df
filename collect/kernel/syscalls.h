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

/* How a call names the several descriptors that it waits on. */
typedef enum
{
  WEFT_POLL_NONE,
  WEFT_POLL_ARRAY,   /* poll */
  WEFT_POLL_BITMAPS, /* select */
  WEFT_POLL_SET,     /* epoll */
} WeftPollStyle;

/* NULL for a number that has no name. */
const char *weft_syscall_name (int number);
/* WEFT_CALL_UNKNOWN for a call that this architecture lacks. */
int weft_syscall_number (const char *name);
WeftTimeoutArgument weft_syscall_timeout (int number);
/* TRUE when the call's first argument is the one descriptor that it waits on. */
gboolean weft_syscall_waits_on_descriptor (int number);
/* TRUE when it waits for input from that descriptor, which may be a socket. */
gboolean weft_syscall_receives (int number);
WeftPollStyle weft_syscall_poll_style (int number);
