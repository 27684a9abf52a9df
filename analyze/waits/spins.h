/* Waiting that burns CPU: which samples were spent on it. */
#pragma once

#include "analyze/timeline/turns.h"
#include "analyze/waits/locks.h"
#include "analyze/waits/spin-rules.h"

typedef struct WeftSpins WeftSpins;

/* The arguments must outlive the result. */
WeftSpins *weft_spins_new (const WeftSummary *summary, const WeftTurns *turns, const WeftLocks *locks);
void weft_spins_free (WeftSpins *self);

/* The role is WEFT_SPIN_NONE unless the recording shows contention behind such samples: a free lock costs CPU
 * time too. */
WeftSpinClass weft_spins_classify (const WeftSpins *self, const WeftThread *thread, const WeftStack *stack);
/* The lock whose way in or out a sample is on, or NULL. */
const WeftLock *weft_spins_lock (const WeftSpins *self, const WeftStack *stack);
/* The CPU time that a selected thread burnt at barriers, or else in any other way. */
gint64 weft_spins_burnt_ns (const WeftSpins *self, const WeftThread *thread, gboolean at_barriers);
/* And that which it burnt on a @lock inside the kernel, or with NULL on any. The above leaves that out. */
gint64 weft_spins_in_kernel_ns (const WeftSpins *self, const WeftThread *thread, const WeftKernelLock *lock);

/* Whether @sample is spent on waiting in any of these ways. */
static inline gboolean
weft_spins_burns (const WeftSpins *self, const WeftThread *thread, const WeftTimedSample *sample)
{
  return weft_sample_kernel_lock (sample) != NULL
         || weft_spins_classify (self, thread, sample->stack).role != WEFT_SPIN_NONE;
}
