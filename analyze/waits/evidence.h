/* What the files of the model share while they weigh the evidence. Nothing outside this folder includes it.
 */
#pragma once

#include "analyze/stacks/shares.h"
#include "analyze/stacks/stack-tree.h"
#include "analyze/waits/waiters.h"
#include "analyze/waits/waits.h"

typedef struct
{
  GPtrArray *waits;
  WeftLastWait last; /* its cause is NULL if there is none */
  const WeftCause *stuck_in;
  guint64 n_user_samples;
  guint64 n_handovers; /* how often it ended another thread's wait for anything but a known lock */
  gint64 working_ns;
  gboolean dozes; /* it hardly ran, in an imported trace, which has every sleeper of a machine */
} WeftThreadFacts;

struct WeftWaits
{
  WeftTimeline *timeline;
  const WeftSummary *summary;
  const WeftTurns *turns;
  WeftWaiters *waiters;
  WeftStackTree *tree; /* only while it concludes */
  GPtrArray *sites;
  guint8 *purposes;    /* those of `by_cause` once they are final, which every span of a picture asks for */
  GPtrArray *by_cause; /* the sites, by the index of each of their causes */
  GPtrArray *roles;
  const WeftRole **thread_roles; /* this and the next are by thread index */
  WeftThreadFacts *threads;
  gint64 busiest_ns;
  WeftLocks *locks;
  WeftSpins *spins;
};

typedef enum
{
  WEFT_RIVALRY_NONE,
  WEFT_RIVALRY_LOCK,
  WEFT_RIVALRY_BARRIER,
} WeftRivalry;

/* Whether the threads of @site end each other's waits there, and what that makes it. */
WeftRivalry weft_evidence_rivalry (const WeftWaits *self, const WeftSite *site);
/* Whether @site lies beneath the calls that do its threads' work, while they rest further out. */
gboolean weft_evidence_is_mid_job (const WeftWaits *self, const WeftSite *site);
WeftRetries weft_evidence_retries (const WeftWaits *self, const WeftSite *site);

/* Gives every site its purpose. Those with WEFT_PURPOSE_LOCK may yet turn out to be idle. */
void weft_purposes_decide (WeftWaits *self);
/* Whether nobody is late for @lock, since whoever holds it is only waiting for the next job. */
gboolean weft_purposes_lock_is_idle (const WeftWaits *self, const WeftSite *site, const WeftLock *lock);

/* A thread is not idle while others queue for what it holds. */
void weft_purposes_blame_holders (WeftWaits *self, const WeftLock *lock);

/* Whether the site waits for replies on a socket that the program has connected. */
gboolean weft_evidence_awaits_reply (const WeftWaits *self, const WeftSite *site);
/* Whether it may well do so unseen. */
gboolean weft_evidence_misses_turns (const WeftWaits *self, const WeftSite *site);
