/* Infers JVM monitors, whose waiters each park on an address of their own. */
#pragma once

#include "analyze/waits/queues.h"

/* Assigns each monitor wait of @summary to a queue. Returns whether there was any. */
gboolean weft_monitors_infer (const WeftSummary *summary, WeftQueues *queues);
