/* Waits that are for the same thing. A lock that parks each thread on a word of its own, or a process in its
 * event loop, has no one address, so such waits go by their code and by who ends them. */
#pragma once

#include "analyze/stacks/shares.h"
#include "analyze/timeline/summary.h"

typedef struct WeftLock WeftLock;

/* What a thread does between the sleeps of a site. */
typedef struct
{
  guint64 n_futile;  /* sleeps that the next one follows with no work in between */
  guint64 n_longer;  /* those of them after which it slept much longer */
  guint64 n_runs;    /* runs of futile sleeps that work has ended */
  gint64 futile_ns;  /* the CPU time after the futile ones */
  gint64 working_ns; /* and after the others */
} WeftRetries;

typedef struct
{
  GPtrArray *waits;       /* WeftWaitTotals, costliest first; never empty */
  const WeftCause *cause; /* of the first */
  gboolean has_one_word;  /* all its waits are on one futex word or file */
  gboolean is_loop;       /* the poll of a thread that serves many, or that alone accepts all connections */
  guint index;            /* its place among all sites */
  guint n_threads;
  guint64 count;
  gint64 total_ns;
  gint64 longest_ns;     /* the most that one thread waited in all */
  gint64 by_threads_ns;  /* in waits that a recorded thread ended */
  gint64 behind_work_ns; /* see WeftWakerTotal */

  /* The conclusions; see waits.h. */
  WeftPurpose purpose;
  gboolean is_mid_job;
  gboolean is_barrier;
  gboolean is_paced;   /* its thread hands on work after most of these sleeps */
  gboolean holds_lock; /* others queue for most of its time */
  WeftRetries retries; /* only for sleeps */
  const WeftLock *lock;
} WeftSite;

/* The same for all waits that a runtime says are for one lock; else NULL. */
static inline const char *
weft_cause_lock_event (const WeftCause *self)
{
  if (self->purpose != WEFT_PURPOSE_LOCK || self->event == NULL)
    return NULL;
  return self->lock != NULL ? self->lock : self->event;
}

/* Whether @run_ns of CPU time after a sleep is only a look, and no work. */
static inline gboolean
weft_is_futile (gint64 run_ns, gint64 sleep_ns)
{
  return run_ns <= WEFT_NO_WORK_NS || !WEFT_IS (WEFT_LITTLE, run_ns, sleep_ns);
}

/* Whether its sleeps are retries of something that others hold, rather than looks for a result. */
static inline gboolean
weft_site_backs_off (const WeftSite *self)
{
  return self->cause->purpose == WEFT_PURPOSE_BACKOFF
         || WEFT_IS (WEFT_NOTABLE, self->retries.n_longer, self->count);
}

/* Whether it is in mid-reply, and the peer holds the rest back until an acknowledgement that is delayed. */
gboolean weft_site_awaits_delayed_ack (const WeftSite *site);

/* Returns: (transfer full): WeftSites for all of @summary's waits but ready time. A cause is in one of them.
 */
GPtrArray *weft_sites_find (const WeftSummary *summary);

/* Locks that have no word cannot be told apart, so this makes one of all that a function waits for. Those
 * that a runtime names stay apart, and the costliest takes in the waits that were too short to get a name. */
void weft_sites_merge_locks (GPtrArray *sites, guint n_threads);
