/* The locks that threads compete for, and who held them. See docs/findings.md. */
#pragma once

#include "analyze/waits/sites.h"

typedef struct WeftLocks WeftLocks;
typedef struct WeftWaiters WeftWaiters;

/* Code that held a lock while others waited. */
typedef struct
{
  const WeftStack *stack; /* where it released the lock; where it took it, if the release was a tail call */
  gint64 blamed_ns;
  guint64 count; /* of waiters that it woke */
} WeftLockHolder;

/* What holders waited for while others queued behind them. Only the last wait before a release is known. */
typedef struct
{
  const WeftCause *cause;
  gint64 blamed_ns;
  guint64 count;
} WeftLockDelay;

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
  gboolean has_event;  /* the name is a runtime's, as in "Lock: relation", and counts as a symbol */
  WeftKind kind;
  guint64 address; /* 0 unless it is one futex word */
  int pid;         /* of its costliest waiter */
  gboolean is_futex;
  gboolean inferred;       /* from who wakes whom: it is not known to be a lock, or not to be one object */
  const WeftFrame *inside; /* the function of the C library that takes it on its own behalf, or NULL */
  const WeftSite *site;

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
  GArray *delays;  /* WeftLockDelays */
};

/* Gives each of the WeftSites whose purpose is a lock its `lock`. @waiters has followed one run of @timeline,
 * and may follow another. Returns: (transfer full): NULL with @error set on failure. */
WeftLocks *weft_locks_new (WeftTimeline *timeline, WeftWaiters *waiters, const GPtrArray *sites,
                           GError **error);
/* Lists the locks that the @sites still have. */
void weft_locks_finish (WeftLocks *self, const GPtrArray *sites);
void weft_locks_free (WeftLocks *self);

/* WeftLocks, most waiting first. */
const GPtrArray *weft_locks_list (const WeftLocks *self);
/* The lock that a wait for @cause competes for, or NULL. @cause may be NULL. An array look-up. */
const WeftLock *weft_locks_find (const WeftLocks *self, const WeftCause *cause);

/* The mean time from one release to the next while threads wait; 0 if none was seen. */
static inline gint64
weft_lock_turn_ns (const WeftLock *lock)
{
  return lock->n_releases > 0 ? lock->contended_ns / (gint64) lock->n_releases : 0;
}
