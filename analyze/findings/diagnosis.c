#include "analyze/findings/detectors.h"

typedef enum
{
  WATCH_TURNS,
  WATCH_WAITS,
  WATCH_GRAPH,
  WATCH_RUN_QUEUE,
  WATCH_MARKS,
  WATCH_CALLS,
  N_WATCHERS
} Watcher;

WeftFinding *
weft_diagnosis_add (WeftDiagnosis *self, WeftFindingKind kind, gint64 from_ns, gint64 to_ns)
{
  WeftFinding *finding = weft_finding_new (self, kind, from_ns, to_ns);

  g_ptr_array_add (self->findings, finding);
  return finding;
}

gboolean
weft_diagnosis_is_out_of_cpu (const WeftDiagnosis *self)
{
  return WEFT_IS (WEFT_NEARLY_ALL, weft_summary_total (self->summary)->state_ns[WEFT_STATE_RUNNING],
                  (double) weft_diagnosis_n_cpus (self) * (double) weft_diagnosis_elapsed_ns (self));
}

WeftHotSpot
weft_diagnosis_hot_spot (const WeftDiagnosis *self, const WeftThread *thread)
{
  const GArray *samples = thread != NULL ? weft_turns_samples (self->turns, thread) : NULL;
  g_autoptr (WeftProfile) profile = weft_profile_new ();

  /* Samples that leave out the kernel's time are no shares of the CPU time. */
  if (!weft_samples_are_time (weft_timeline_recording (self->timeline))
      || weft_summary_samples_due (self->summary) > weft_summary_total (self->summary)->n_samples)
    return (WeftHotSpot){ 0 };
  if (thread == NULL)
    return weft_hot_spot_find (weft_summary_profile (self->summary));
  for (guint i = 0; samples != NULL && i < samples->len; i++)
    {
      const WeftStack *stack = g_array_index (samples, WeftTimedSample, i).stack;

      if (weft_spins_classify (weft_waits_spins (self->waits), thread, stack).role == WEFT_SPIN_NONE)
        weft_profile_add (profile, stack);
    }
  return weft_hot_spot_find (profile);
}

/* Everything that follows the spans shares one run of the timeline. */
static gboolean
measure (WeftDiagnosis *self, GError **error)
{
  WeftTimeline *timeline = self->timeline;
  WeftConsumer watchers[N_WATCHERS] = { 0 };

  self->turns = weft_turns_new (timeline, &watchers[WATCH_TURNS]);
  self->waits = weft_waits_begin (timeline, &watchers[WATCH_WAITS]);
  self->graph = weft_wait_graph_begin (timeline, &watchers[WATCH_GRAPH]);
  self->run_queue = weft_run_queue_new (timeline, &watchers[WATCH_RUN_QUEUE]);
  self->marks = weft_marks_new (timeline, &watchers[WATCH_MARKS]);
  self->calls = weft_call_times_new (timeline, &watchers[WATCH_CALLS]);
  self->summary = weft_summary_new_with (timeline, watchers, N_WATCHERS, error);
  if (self->summary == NULL)
    return FALSE;
  weft_turns_finish (self->turns);
  weft_run_queue_finish (self->run_queue);
  weft_marks_finish (self->marks);
  weft_call_times_finish (self->calls, self->summary);
  if (!weft_waits_conclude (self->waits, self->summary, self->turns, error))
    return FALSE;
  self->locks = weft_waits_locks (self->waits);
  self->path = weft_critical_path_new (self->turns, self->summary, self->waits);
  weft_wait_graph_finish (self->graph, self->waits, self->summary);
  self->span_groups = weft_span_groups_new (timeline, self->marks, self->path, error);
  self->events = self->span_groups != NULL ? weft_events_new (timeline, error) : NULL;
  self->goroutines = self->events != NULL ? weft_goroutines_new (timeline, error) : NULL;
  self->sockets = self->goroutines != NULL ? weft_socket_uses_new (timeline, error) : NULL;
  return self->sockets != NULL;
}

WeftDiagnosis *
weft_diagnosis_new (WeftTimeline *timeline, GError **error)
{
  static void (*const detectors[]) (WeftDiagnosis *) = {
    weft_detect_kernel_locks, weft_detect_contention,    weft_detect_spinning,  weft_detect_uneven_work,
    weft_detect_bottleneck,   weft_detect_loop_stalls,   weft_detect_slow_peer, weft_detect_slow_upstream,
    weft_detect_slow_io,      weft_detect_sleep_polling, weft_detect_herd,      weft_detect_oversubscription,
    weft_detect_throttling,   weft_detect_gc_pauses,
  };
  g_autoptr (WeftDiagnosis) self = g_new0 (WeftDiagnosis, 1);

  self->timeline = timeline;
  self->findings = g_ptr_array_new_with_free_func ((GDestroyNotify) weft_finding_free);
  if (!measure (self, error) || !weft_detect_deadlocks (self, error))
    return NULL;
  weft_detect_hangs (self);
  for (gsize i = 0; i < G_N_ELEMENTS (detectors); i++)
    detectors[i](self);
  weft_detect_among_goroutines (self);
  weft_detect_unanswered (self);
  self->workload = weft_workload_new (self->summary, self->waits);
  weft_findings_rank (self);
  self->limit = weft_limit_find (self);
  if (self->limit.kind == WEFT_LIMIT_STANDSTILL)
    {
      weft_workload_free (self->workload);
      self->workload = weft_workload_new (self->summary, self->waits);
    }
  return g_steal_pointer (&self);
}

void
weft_diagnosis_free (WeftDiagnosis *self)
{
  if (self == NULL)
    return;
  g_ptr_array_unref (self->findings);
  g_clear_pointer (&self->span_groups, g_ptr_array_unref);
  weft_socket_uses_free (self->sockets);
  weft_events_free (self->events);
  weft_goroutines_free (self->goroutines);
  weft_call_times_free (self->calls);
  weft_marks_free (self->marks);
  weft_critical_path_free (self->path);
  weft_workload_free (self->workload);
  weft_wait_graph_free (self->graph);
  weft_waits_free (self->waits);
  weft_run_queue_free (self->run_queue);
  weft_turns_free (self->turns);
  weft_summary_free (self->summary);
  g_free (self);
}
