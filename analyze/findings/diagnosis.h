/* Everything that Weft concludes from a timeline. Reports and pictures show this and work out nothing more.
 */
#pragma once

#include "analyze/events/totals.h"
#include "analyze/findings/limit.h"
#include "analyze/markers/calls.h"
#include "analyze/markers/slow-spans.h"
#include "analyze/waits/workload.h"

/* Both are 0 where there is no replay, or it is too far from the recording. */
typedef struct
{
  double unchanged;   /* its time with nothing changed, over the recorded time */
  double max_speedup; /* the most that more CPUs could give */
} WeftReplayFit;

/* It owns all of these but the timeline. */
struct WeftDiagnosis
{
  WeftTimeline *timeline;
  WeftSummary *summary;
  WeftTurns *turns;
  WeftRunQueue *run_queue;
  WeftWaits *waits;
  const WeftLocks *locks; /* those of `waits` */
  WeftWaitGraph *graph;
  WeftWorkload *workload;
  WeftCriticalPath *path;
  WeftMarks *marks;
  GPtrArray *span_groups; /* WeftSpanGroups */
  WeftEvents *events;
  WeftGoroutines *goroutines;
  WeftSocketUses *sockets;
  WeftCallTimes *calls; /* NULL outside Trace mode */
  GPtrArray *findings;  /* WeftFindings: deadlocks, then by what their fixes are worth */
  WeftReplayFit replay;
  WeftLimit limit;
};

/* @timeline must outlive the result. Returns: (transfer full): NULL with @error set on failure. */
WeftDiagnosis *weft_diagnosis_new (WeftTimeline *timeline, GError **error);
void weft_diagnosis_free (WeftDiagnosis *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftDiagnosis, weft_diagnosis_free)

static inline gint64
weft_diagnosis_elapsed_ns (const WeftDiagnosis *self)
{
  return weft_summary_elapsed_ns (self->summary);
}

static inline gint64
weft_diagnosis_n_cpus (const WeftDiagnosis *self)
{
  return MAX (weft_recording_number (weft_timeline_recording (self->timeline), WEFT_PROPERTY_CPUS), 1);
}

static inline gboolean
weft_diagnosis_sees_wakes (const WeftDiagnosis *self)
{
  return weft_recording_number (weft_timeline_recording (self->timeline), WEFT_PROPERTY_WAKEUPS) != 0;
}

static inline gboolean
weft_diagnosis_has_calls (const WeftDiagnosis *self)
{
  return self->calls != NULL && self->calls->functions->len > 0;
}
