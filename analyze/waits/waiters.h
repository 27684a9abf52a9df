/* Follows, in the order of time, who sleeps on each lock and who releases it. */
#pragma once

#include "analyze/waits/queues.h"
#include "analyze/waits/waits.h"

WeftWaiters *weft_waiters_new (const WeftTimeline *timeline);
void weft_waiters_free (WeftWaiters *self);

/* Returns a consumer for one run of the timeline, which adds to the queues. Its `data` is @self. */
WeftConsumer weft_waiters_follow (WeftWaiters *self);
/* Returns: (transfer none). */
WeftQueues *weft_waiters_queues (const WeftWaiters *self);
/* Returns whether @thread has such a wait, in the last run. */
gboolean weft_waiters_last_wait (const WeftWaiters *self, const WeftThread *thread, WeftLastWait *wait);
