/* How much of the range was recorded. Rates and shares of the elapsed time count only that part. */
#pragma once

#include "analyze/timeline/timeline.h"

typedef struct
{
  /* These three add up to the range. */
  gint64 watched_ns;
  gint64 paused_ns; /* every selected thread that lived was paused */
  gint64 absent_ns; /* no process was attached */

  gint64 hidden_ns; /* the time of threads that were paused while others were watched */
  gint64 middle_ns; /* half of the watched time lies before this moment */
} WeftCoverage;

/* @pauses has a WeftGap for each paused span. */
WeftCoverage weft_coverage_measure (const WeftTimeline *timeline, const GArray *pauses);
