/* Waits as people read them: the threads that wait for one cause make one entry. */
#pragma once

#include "analyze/timeline/summary.h"

typedef struct
{
  WeftKind kind;
  const char *object;       /* the traced program's own bytes, or NULL */
  char *site;               /* see weft_call_site() */
  const WeftThread *thread; /* the one that waited longest */
  guint n_threads;
  guint64 count;
  gint64 total_ns;
  gint64 max_ns;
  GPtrArray *waits;  /* its WeftWaitTotals */
  const char *event; /* see WeftCause */
} WeftWaitGroup;

/* Those who ended a group's waits from one call site. */
typedef struct
{
  const WeftWaker *waker; /* one of them */
  gboolean several;       /* there were other threads or processes too */
  gboolean timeout;       /* an interrupt ended a wait on a futex, which only its time limit does */
  char *site;
  gint64 total_ns;
} WeftUnblocker;

/* Returns: (transfer full): WeftWaitGroups, costliest first, which the WeftWaitTotals in @waits must outlive.
 * Waits with the same kind, object, event and call site are one group, a lock's only within a process; a bare
 * address counts as no object, and all ready time of a kind is one group. */
GPtrArray *weft_wait_groups_new (const GPtrArray *waits);
/* Returns: (transfer full): WeftUnblockers, costliest first. Unknown wakers are left out. */
GPtrArray *weft_unblockers_new (const WeftWaitGroup *group);
