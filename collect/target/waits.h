/* Turns the system call that a thread blocked in into the description of a wait. */
#pragma once

#include "collect/kernel/syscalls.h"
#include "collect/kernel/watch-rule.h"
#include "collect/target/tasks.h"

#define WEFT_OPERATION_WATCH                                                                                 \
  (WEFT_OPERATION_SERVES_MANY | WEFT_OPERATION_WATCHES_NOTHING | WEFT_OPERATION_AWAITS_REPLY                 \
   | WEFT_OPERATION_ONLY_LISTENS)

typedef struct WeftWaits WeftWaits;

typedef struct
{
  int number; /* or WEFT_CALL_NONE, WEFT_CALL_UNKNOWN, WEFT_CALL_FROZEN */
  guint64 arguments[WEFT_N_ARGUMENTS];
  guint64 pc;
  WeftStackRef stack;
  guint32 kernel_stack;
  guint32 file;       /* what the first argument referred to, or the socket that stands for a poll */
  pid_t mutex_owner;  /* read at weft_call_owner_address(), whatever the futex belongs to */
  guint64 first_word; /* of a futex_waitv */
  gboolean seen_live; /* the last three were looked for while the thread was in the call */
  pid_t joined;       /* from the descriptor of a thread whose state is the futex word */
  gboolean is_parked; /* see WEFT_OPERATION_PARKED */
  gboolean continues; /* the thread's previous wait was in this very call */
  guint watch;        /* WeftWatchFacts */
} WeftCall;

/* Whether a futex call looks like a wait for a mutex or for a writer, and where glibc then keeps its id. */
gboolean weft_call_may_have_owner (const WeftCall *call);
guint64 weft_call_owner_address (const WeftCall *call);
/* Whether it looks like a join from glibc 2.43, which waits for a thread's state to change. */
gboolean weft_call_may_await_state (const WeftCall *call);

/* The arguments must outlive the result; free it with g_free(). */
WeftWaits *weft_waits_new (WeftDefinitions *definitions, WeftStacks *stacks, const WeftTasks *tasks);
/* @state is the one in which the thread left the CPU. */
WeftWait weft_waits_describe (WeftWaits *self, WeftTask *task, WeftSchedState state, const WeftCall *call);
/* The string that names a system call, or 0. */
guint32 weft_waits_call_name (WeftWaits *self, int number);
/* Forgets the ids that it has cached. */
void weft_waits_after_sweep (WeftWaits *self);
