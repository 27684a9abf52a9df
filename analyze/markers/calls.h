/* The calls that Trace mode counted, by path and by function. */
#pragma once

#include "analyze/timeline/summary.h"

/* A function under one chain of callers. Its times are exclusive. */
typedef struct
{
  WeftStack *stack; /* instrumented functions only, and at least one */
  gint64 n_calls;
  gint64 self_ns;
  gint64 self_cpu_ns;
} WeftCallPath;

typedef struct
{
  WeftFunctionTotal sampled; /* its name too */
  gboolean is_instrumented;
  gint64 n_calls;
  gint64 self_ns;
  gint64 total_ns; /* recursion counts once */
  gint64 self_cpu_ns;
  gint64 total_cpu_ns;
} WeftCalledFunction;

/* It owns all of these. */
typedef struct
{
  GPtrArray *paths;     /* WeftCallPaths */
  GPtrArray *functions; /* the instrumented WeftCalledFunctions, most self time first */
  GPtrArray *all;       /* those and the functions that were only sampled, most self samples first */
  guint n_functions;    /* more than `functions` has if several share the entry of a module's unnamed code */
  gint64 n_calls;
  gint64 self_ns;
  gint64 n_dropped_bars;
  /* Sums are stored in steps, so these may lie outside the filter's range. */
  gint64 from_ns;
  gint64 to_ns;
} WeftCallTimes;

/* Fills in @consumer, which must watch the run that makes the summary. NULL outside Trace mode, which the
 * other two accept. */
WeftCallTimes *weft_call_times_new (const WeftTimeline *timeline, WeftConsumer *consumer);
void weft_call_times_finish (WeftCallTimes *calls, const WeftSummary *summary);
void weft_call_times_free (WeftCallTimes *calls);

/* The time that a CALL or CALLS_DROPPED record tells of. It may begin before the recording. */
WeftGap weft_call_record_stretch (const WeftRecord *record);
/* The function that was called, of a stack from such a record; or NULL. */
const WeftFrame *weft_call_frame (const WeftStack *stack);
