#include "analyze/findings/diagnosis.h"

#include "analyze/events/totals.h"
#include "analyze/findings/contended.h"
#include "analyze/findings/cpu-shortage.h"
#include "analyze/findings/deadlock.h"
#include "analyze/findings/flow.h"
#include "analyze/findings/spinning.h"
#include "analyze/graph/critical-path.h"
#include "analyze/markers/calls.h"
#include "analyze/markers/marks.h"
#include "analyze/markers/slow-spans.h"
#include "analyze/waits/locks.h"

/* Each may use what those above it have concluded. */
static const WeftAnalysis *const analyses[] = {
  /* Locks, and which waits are idle. */
  &weft_locks_analysis,

  /* The critical path. */
  &weft_critical_path_analysis,

  /* Why ready threads did not run. */
  &weft_run_queue_analysis,

  /* Spans and marks. */
  &weft_marks_analysis,
  &weft_slow_spans_analysis,

  /* The providers' events. */
  &weft_events_analysis,

  /* Traced calls. */
  &weft_calls_analysis,

  /* Findings about locks. */
  &weft_deadlock_analysis,
  &weft_contention_analysis,
  &weft_spinning_analysis,

  /* Findings about the flow of work. */
  &weft_uneven_work_analysis,
  &weft_bottleneck_analysis,
  &weft_slow_io_analysis,
  &weft_sleep_polling_analysis,
  &weft_herd_analysis,

  /* Findings about CPUs. */
  &weft_oversubscription_analysis,
  &weft_cpu_throttling_analysis,

  NULL,
};

typedef struct
{
  WeftDiagnosis shown;
  WeftConsumer consumers[G_N_ELEMENTS (analyses)];
} Diagnosis;

static int
compare_findings (gconstpointer left, gconstpointer right)
{
  const WeftFinding *a = *(WeftFinding *const *) left;
  const WeftFinding *b = *(WeftFinding *const *) right;
  const int by_kind = WEFT_DESCENDING (a->kind == WEFT_FINDING_DEADLOCK, b->kind == WEFT_FINDING_DEADLOCK);

  return by_kind != 0 ? by_kind : WEFT_DESCENDING (a->cost_ns, b->cost_ns);
}

WeftDiagnosis *
weft_diagnosis_new (WeftTimeline *timeline, GError **error)
{
  Diagnosis *whole = g_new0 (Diagnosis, 1);
  g_autoptr (WeftDiagnosis) self = &whole->shown;
  guint n_analyses = 0;

  self->timeline = timeline;
  self->findings = g_ptr_array_new_with_free_func ((GDestroyNotify) weft_finding_free);
  for (; analyses[n_analyses] != NULL; n_analyses++)
    if (analyses[n_analyses]->begin != NULL)
      analyses[n_analyses]->begin (self, &whole->consumers[n_analyses]);
  self->summary = weft_summary_new_with (timeline, whole->consumers, n_analyses, error);
  if (self->summary == NULL)
    return NULL;
  for (guint i = 0; i < n_analyses; i++)
    if (!analyses[i]->conclude (whole->consumers[i].data, self, error))
      return NULL;
  g_ptr_array_sort (self->findings, compare_findings);
  return g_steal_pointer (&self);
}

void
weft_diagnosis_free (WeftDiagnosis *self)
{
  const Diagnosis *whole = (const Diagnosis *) self;

  if (self == NULL)
    return;
  g_ptr_array_unref (self->findings);
  weft_critical_path_free (self->path);
  weft_locks_free (self->locks);
  for (guint i = 0; analyses[i] != NULL; i++)
    if (analyses[i]->release != NULL)
      analyses[i]->release (whole->consumers[i].data);
  weft_summary_free (self->summary);
  g_free (self);
}
