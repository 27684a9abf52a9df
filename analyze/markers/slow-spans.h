/* Why was this request slow? The slowest of each family of spans, beside its median. See docs/markers.md. */
#pragma once

#include "analyze/graph/critical-path.h"
#include "analyze/markers/marks.h"

/* With fewer, a median says little. */
#define WEFT_SLOW_SPANS_MIN_COUNT 5

typedef struct
{
  const WeftMark *mark;
  gint64 state_ns[WEFT_N_STATES]; /* of its thread; they add up to its length */
} WeftSpanStates;

/* A span's waits for one cause. Ready time is among them. */
typedef struct
{
  const WeftCause *cause;
  guint64 count;
  gint64 total_ns;
  gint64 median_ns; /* the median span's time in that cause */
  gint64 max_ns;
  gint64 last_ns;  /* of the latest, which a call that sleeps again adds to */
  WeftWaker waker; /* of the longest; its source is unknown if nobody was seen to end it */
} WeftSpanWait;

/* The spans of one family that are not cut. It owns its path. */
typedef struct
{
  const char *name; /* their text if they all have the same, else their pattern */
  guint count;
  gint64 total_ns;
  WeftSpanStates median; /* of an even number, the shorter of the middle two */
  WeftSpanStates slowest;
  /* Only a group that has a path has these two, and the states above. */
  WeftCriticalPath *path; /* within the slowest */
  WeftSpanWait wait;      /* that cost the slowest most beyond the median; no cause if it never waited */
} WeftSpanGroup;

/* Returns: (transfer full): WeftSpanGroups; those with a path come first, the furthest above its median
 * first. It may run @timeline again. NULL with @error set on failure. */
GPtrArray *weft_span_groups_new (WeftTimeline *timeline, const WeftMarks *marks, const WeftCriticalPath *path,
                                 GError **error);

/* Whether it has a path, and its slowest took over one and a half times its median. */
gboolean weft_span_group_has_outlier (const WeftSpanGroup *group);

static inline gint64
weft_span_group_excess_ns (const WeftSpanGroup *group)
{
  return weft_mark_length_ns (group->slowest.mark) - weft_mark_length_ns (group->median.mark);
}
