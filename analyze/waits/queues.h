/* The queue of each lock, and which causes wait in it. */
#pragma once

#include "analyze/waits/histogram.h"
#include "analyze/waits/locks.h"

typedef struct WeftQueues WeftQueues;

typedef struct
{
  WeftLock lock;          /* the counts and times only */
  const WeftCause *cause; /* the first that was met */
  WeftHistogram durations;
  GPtrArray *holders; /* WeftLockHolders in no order, or NULL */
  GPtrArray *delays;  /* WeftLockDelays, likewise */

  /* How it stands while the timeline runs. */
  guint n_waiters;
  gint64 changed_ns;         /* waiting has been added up to here */
  gint64 unblamed_ns;        /* the waiting since the last release */
  gint64 handoff_ns;         /* the part of that before the thread that it woke ran */
  const WeftThread *excused; /* the last releaser, and the waiting that was not its fault */
  gint64 excused_ns;
  gint64 turn_ns; /* since when that waiting has built up */
  gint64 run_from_ns;
  const WeftThread *owner; /* as of owner_ns */
  gint64 owner_ns;
} WeftQueue;

/* A condition variable may turn out to be a lock, so the first run follows its queue too, which spares a
 * second. */
static inline gboolean
weft_queues_follow_word (const WeftCause *cause)
{
  return cause->kind == WEFT_KIND_CONDVAR && cause->address != 0 && cause->program != 0 && !cause->own_word
         && !cause->reported;
}

WeftQueues *weft_queues_new (void);
void weft_queues_free (WeftQueues *self);

/* Returns: (transfer none): the queue in which a run is to count a wait for @cause, or NULL. */
WeftQueue *weft_queues_choose (WeftQueues *self, const WeftCause *cause);
/* Waits that name no lock are in no queue until this puts @cause in that of @leader. From then on, only such
 * queues are chosen. */
void weft_queues_assign (WeftQueues *self, const WeftCause *cause, const WeftCause *leader);
/* Returns: (transfer none): the queue that was chosen for @cause or assigned to it, or NULL. */
WeftQueue *weft_queues_find (const WeftQueues *self, const WeftCause *cause);
