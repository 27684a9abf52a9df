/* Everything that Weft concludes from a timeline. Reports and pictures show this and work out nothing more.
 */
#pragma once

#include "analyze/findings/finding.h"
#include "analyze/timeline/summary.h"

typedef struct WeftLocks WeftLocks;
typedef struct WeftCriticalPath WeftCriticalPath;
typedef struct WeftRunQueue WeftRunQueue;
typedef struct WeftMarks WeftMarks;
typedef struct WeftEvents WeftEvents;
typedef struct WeftCalls WeftCalls;

/* It owns all of these but the timeline. */
typedef struct
{
  WeftTimeline *timeline;
  WeftSummary *summary;
  WeftLocks *locks;
  WeftCriticalPath *path;
  WeftRunQueue *run_queue;
  WeftMarks *marks;
  WeftEvents *events;
  WeftCalls *calls;       /* NULL outside Trace mode */
  GPtrArray *span_groups; /* WeftSpanGroups */
  GPtrArray *findings;    /* WeftFindings: deadlocks, then the costliest first */
} WeftDiagnosis;

/* One piece of the analysis. They all watch the summary's pass over the timeline, and then conclude in the
 * order of the table in diagnosis.c. */
typedef struct
{
  /* Fills in @consumer; its `data` is the state that the other two get. May be NULL. */
  void (*begin) (WeftDiagnosis *diagnosis, WeftConsumer *consumer);
  /* Adds findings, or sets its part of @diagnosis. It may run the timeline again, which costs as much again.
   */
  gboolean (*conclude) (gpointer state, WeftDiagnosis *diagnosis, GError **error);
  /* Frees the state, when the diagnosis is freed. May be NULL. */
  void (*release) (gpointer state);
} WeftAnalysis;

/* @timeline must outlive the result. Returns: (transfer full): NULL with @error set on failure. */
WeftDiagnosis *weft_diagnosis_new (WeftTimeline *timeline, GError **error);
void weft_diagnosis_free (WeftDiagnosis *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftDiagnosis, weft_diagnosis_free)
