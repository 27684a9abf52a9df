/* Locks that cost enough to be a finding. docs/locks.md gives the rules. */
#pragma once

#include "analyze/waits/locks.h"

/* Adds `lock_contention` and `lock_convoy`. It comes after the deadlocks, and leaves their locks alone. */
extern const WeftAnalysis weft_contention_analysis;

/* One lock, or several of an array or of the heap that are waited for in the same code. */
typedef struct
{
  const WeftLock *lock; /* the costliest */
  guint n_locks;
  guint64 count; /* this and the next four are sums of the WeftLocks' own */
  guint64 n_releases;
  gint64 wait_ns;
  gint64 handoff_ns;
  gint64 ready_ns;
  gint64 max_ns;

  GPtrArray *threads;      /* the WeftThreads that wait much, the worst off first; never empty */
  gint64 threads_wait_ns;  /* their part of wait_ns */
  gint64 threads_work_ns;  /* their working time */
  gint64 threads_ready_ns; /* the part of that without a CPU */
  gint64 threads_yield_ns; /* the part of that in which they had given it away */
  gint64 threads_alive_ns; /* their time in the range, less pauses */

  const WeftStack *holder; /* a release by the code with the most blame; NULL if none is known */
  guint holder_depth;      /* 2 when every release is in one wrapper, so that its caller tells more; else 1 */
  gint64 blamed_ns;
} WeftContended;

/* Returns: (transfer full): WeftContendeds, which point into @diagnosis. A deadlock's locks are left out. */
GPtrArray *weft_contended_list (const WeftDiagnosis *diagnosis);
