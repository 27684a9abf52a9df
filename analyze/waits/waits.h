/* The one model of waiting: what each wait is for, which threads are idle, and how long the others worked.
 * Locks, findings, pictures and comparisons all take their answers from here. docs/waits.md has the evidence.
 */
#pragma once

#include "analyze/waits/roles.h"
#include "analyze/waits/sites.h"

typedef struct WeftWaits WeftWaits;
typedef struct WeftLocks WeftLocks;
typedef struct WeftSpins WeftSpins;

/* A wait that its thread never got past: it outlasts the recording, or the thread's
 * exit follows at once. The times ignore the filter's range. */
typedef struct
{
  const WeftCause *cause;
  const WeftThread *owner; /* of the lock, or the joined thread; NULL if unknown */
  gint64 since_ns;
  gint64 until_ns;
  gboolean was_killed; /* as far as the wake-up of a long wait tells */
  gboolean timed_out;
  gint64 first_ns; /* `since_ns`, or for a lock that it tries again at each timeout, that of the first try */
  int own_owner;   /* see WeftWaitFields */
} WeftLastWait;

/* Fills in @consumer, which must watch the run that makes the summary. */
WeftWaits *weft_waits_begin (WeftTimeline *timeline, WeftConsumer *consumer);
/* Call it once, before the functions below. It may run the timeline again. The arguments must outlive @self.
 */
gboolean weft_waits_conclude (WeftWaits *self, const WeftSummary *summary, const WeftTurns *turns,
                              GError **error);
void weft_waits_free (WeftWaits *self);

/* The model owns everything that these return. */
const WeftLocks *weft_waits_locks (const WeftWaits *self);
const WeftSpins *weft_waits_spins (const WeftWaits *self);
/* WeftSites, costliest first; and WeftRoles. */
const GPtrArray *weft_waits_sites (const WeftWaits *self);
const GPtrArray *weft_waits_roles (const WeftWaits *self);

/* These are array look-ups. @cause may be NULL. It has no site then, nor when it is ready time. */
const WeftSite *weft_waits_site (const WeftWaits *self, const WeftCause *cause);
WeftPurpose weft_waits_purpose (const WeftWaits *self, const WeftCause *cause);
/* Whether the wait delays nothing: its thread has nothing to do, or waits for another one that is not stuck.
 * Waiting at a barrier or for room in a queue is a delay. */
gboolean weft_waits_is_harmless (const WeftWaits *self, const WeftThread *thread, const WeftCause *cause);

/* Whether the thread has no job in hand meanwhile. One that waits for a result has. */
gboolean weft_waits_is_between_jobs (const WeftWaits *self, const WeftThread *thread, const WeftCause *cause);

/* These take a selected thread. */
const WeftRole *weft_waits_role (const WeftWaits *self, const WeftThread *thread);
/* Its WeftWaitTotals but for ready time, costliest first. */
const GPtrArray *weft_waits_of_thread (const WeftWaits *self, const WeftThread *thread);
/* Its time running, ready, and in waits that are not harmless. */
gint64 weft_waits_working_ns (const WeftWaits *self, const WeftThread *thread);
/* Whether it did next to nothing, both for its own life and beside the busiest. A stuck thread never is. */
gboolean weft_waits_thread_is_idle (const WeftWaits *self, const WeftThread *thread);

/* Whether it is idle for most of its life, as one is that only hands out the work that arrives. */
gboolean weft_waits_mostly_rests (const WeftWaits *self, const WeftThread *thread);
/* NULL if @thread has none. */
const WeftLastWait *weft_waits_last (const WeftWaits *self, const WeftThread *thread);
/* From now on the waits of @thread for @cause are not harmless. */
void weft_waits_mark_stuck (WeftWaits *self, const WeftThread *thread, const WeftCause *cause);
gboolean weft_waits_is_stuck (const WeftWaits *self, const WeftThread *thread);
