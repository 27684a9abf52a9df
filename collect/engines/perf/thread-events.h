/* perf events on single threads. Each costs a descriptor on every CPU, so there is a budget. */
#pragma once

#include "collect/engines/perf/rings.h"

typedef struct
{
  WeftPerfRings *rings;
  struct perf_event_attr attr;
  const char *filter;
} WeftThreadEvent;

typedef struct
{
  guint n_skipped;
  pid_t first_skipped;
} WeftThreadBudget;

/* Opens @events on one thread, unless that would leave the collector short of descriptors. */
WeftWatchResult weft_thread_events_open (WeftThreadBudget *budget, const WeftSourceContext *context,
                                         const WeftThreadEvent *events, gsize n_events,
                                         const WeftWatch *thread, GError **error);
/* If threads were skipped, writes a limit: they @consequence, as in "have no samples". */
void weft_thread_events_finish (const WeftThreadBudget *budget, const WeftSourceContext *context,
                                const char *consequence);
