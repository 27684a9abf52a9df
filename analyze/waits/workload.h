/* The threads' time with the idle part set aside, so that a large pool does not drown what the others did. */
#pragma once

#include "analyze/waits/waits.h"

typedef struct
{
  gint64 state_ns[WEFT_N_STATES]; /* running, ready, and the waits that are not idle */
  gint64 working_ns;              /* their sum */
  GPtrArray *harmful_waits;       /* WeftWaitTotals, costliest first; ready time is in neither */
  GPtrArray *idle_waits;
  GPtrArray *busy_threads; /* WeftThreadTotals, in order of start */
  GPtrArray *idle_threads; /* they did next to nothing, both for their own life and beside the busiest */
} WeftWorkload;

/* Returns: (transfer full): it points into both. */
WeftWorkload *weft_workload_new (const WeftSummary *summary, const WeftWaits *waits);
void weft_workload_free (WeftWorkload *self);
