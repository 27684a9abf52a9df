/* The locks that threads compete for, who held them, and which other waits are harmless. See docs/locks.md.
 */
#pragma once

#include "analyze/findings/diagnosis.h"

/* Code that held a lock while others waited. */
typedef struct
{
  const WeftStack *stack; /* where it released the lock; where it took it, if the release was a tail call */
  gint64 blamed_ns;
  guint64 count; /* of waiters that it woke */
} WeftLockHolder;

typedef struct
{
  const WeftStack *stack;
  gint64 wait_ns;
  guint64 count;
} WeftLockSite;

typedef struct
{
  const WeftThread *thread;
  gint64 wait_ns;
  guint64 count;
} WeftLockWaiter;

struct WeftLock
{
  char *name; /* printable: "ledger_lock", "stats+0x40", a path, "GIL", or "mutex in post ledger.c:41" */
  gboolean has_symbol; /* otherwise it is named by where it is taken */
  WeftKind kind;
  guint64 address;   /* 0 for a file lock and a monitor */
  int pid;           /* of its first waiter; only a file lock is shared between processes */
  gboolean inferred; /* from who wakes whom: a monitor, or a condvar, semaphore or futex used as a lock */

  guint64 count;
  gint64 wait_ns;
  gint64 p50_ns; /* percentiles of one wait, within 7% */
  gint64 p90_ns;
  gint64 p99_ns;
  gint64 max_ns;
  gint64 max_start_ns; /* when the longest wait began */
  guint max_waiters;

  guint64 n_releases;  /* wake-ups of a waiter by a holder */
  gint64 contended_ns; /* elapsed time with a waiter asleep */
  gint64 handoff_ns; /* the part of wait_ns in which the next holder was still waking up; no holder's fault */
  gint64 ready_ns;   /* beyond wait_ns: woken waiters without a CPU */
  gint64 run_from_ns; /* a run of two dozen releases; empty if there was none */
  gint64 run_to_ns;

  /* Each is costliest first. */
  GArray *waiters; /* WeftLockWaiters; never empty */
  GArray *sites;   /* WeftLockSites, where they wait; never empty */
  GArray *holders; /* WeftLockHolders; empty when the recording has no wakers */
};

/* A wait for a lock or a thread that its thread never got past: it outlasts the recording, or the thread's
 * exit follows at once. The times ignore the filter's range. */
typedef struct
{
  const WeftCause *cause;
  const WeftThread *owner; /* of the lock, or the joined thread; NULL if unknown */
  gint64 since_ns;
  gint64 until_ns;
} WeftLastWait;

/* Sets the diagnosis's `locks`, which owns everything that the functions below return. */
extern const WeftAnalysis weft_locks_analysis;
/* For the diagnosis, before it releases the analysis. */
void weft_locks_free (WeftLocks *self);

/* WeftLocks, most waiting first. */
const GPtrArray *weft_locks_list (const WeftLocks *self);
/* The lock that a wait for @cause competes for, or NULL. @cause may be NULL. An array look-up. */
const WeftLock *weft_locks_find (const WeftLocks *self, const WeftCause *cause);
/* Whether the wait is that of a thread with nothing to do: for work, an event, a timer, a client, a child or
 * a thread's end. FALSE for a NULL @cause and for ready time. An array look-up. */
gboolean weft_locks_is_idle (const WeftLocks *self, const WeftThread *thread, const WeftCause *cause);
/* The time of @thread that was neither idle, paused nor unknown. */
gint64 weft_locks_working_ns (const WeftLocks *self, const WeftThread *thread);

/* NULL if @thread has none. */
const WeftLastWait *weft_locks_last_wait (const WeftLocks *self, const WeftThread *thread);
/* From now on the last wait of @thread is not idle, even if it is a join. */
void weft_locks_mark_stuck (WeftLocks *self, const WeftThread *thread);
