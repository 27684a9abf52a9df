/* The two findings about run-queue delay: no CPU is free, or a quota forbids it. */
#include "analyze/findings/detectors.h"

/* A thread that only started, idled and ended has lost nothing. */
static gint64
queued_ns (const WeftDiagnosis *diagnosis, const WeftThreadTotal *total, WeftReadyReason reason)
{
  const gint64 wanted_ns = total->state_ns[WEFT_STATE_RUNNING] + total->state_ns[WEFT_STATE_READY];

  if (total->n_switches < WEFT_MANY / 2
      && !WEFT_IS (WEFT_MUCH, wanted_ns, weft_thread_total_watched_ns (total)))
    return 0;
  return diagnosis->run_queue->threads[total->thread->index].queued_ns[reason];
}

/* Returns: (transfer full): what each thread has lost to the @reasons, which are bits. */
static gint64 *
add_up (WeftShortage *self, const WeftDiagnosis *diagnosis, guint reasons)
{
  const GPtrArray *totals = weft_summary_threads (diagnosis->summary);
  gint64 *lost_ns = g_new0 (gint64, weft_timeline_threads (diagnosis->timeline)->len);

  for (WeftReadyReason reason = 0; reason < WEFT_N_READY_REASONS; reason++)
    {
      for (guint i = 0; i < totals->len && (reasons >> reason & 1); i++)
        {
          const WeftThreadTotal *total = totals->pdata[i];
          const gint64 own_ns = queued_ns (diagnosis, total, reason);

          lost_ns[total->thread->index] += own_ns;
          self->by_reason_ns[reason] = weft_add_ns (self->by_reason_ns[reason], own_ns);
        }
      self->queued_ns = weft_add_ns (self->queued_ns, self->by_reason_ns[reason]);
      if (self->by_reason_ns[reason] > self->by_reason_ns[self->reason])
        self->reason = reason;
    }
  return lost_ns;
}

/* A wait that a brief kernel thread began speaks neither for nor against a process, as long as enough others
 * remain. */
static void
find_obstacle (WeftShortage *self, const WeftRunQueue *run_queue)
{
  const GPtrArray *obstacles = run_queue->obstacles[self->reason];
  gint64 whole_ns = self->by_reason_ns[self->reason];

  if (self->reason == WEFT_READY_OTHERS)
    whole_ns = MAX (whole_ns - run_queue->after_kernel_threads_ns, MIN (whole_ns, WEFT_FLOOR_NS));
  self->obstacle = obstacles->len > 0 ? obstacles->pdata[0] : NULL;
  self->is_main_obstacle = self->obstacle != NULL && WEFT_IS (WEFT_MOST, self->obstacle->total_ns, whole_ns);
}

static int
compare_losses (gconstpointer left, gconstpointer right, gpointer data)
{
  const gint64 *lost_ns = data;

  return WEFT_DESCENDING (lost_ns[(*(WeftThread *const *) left)->index],
                          lost_ns[(*(WeftThread *const *) right)->index]);
}

/* A thread is named when it loses much of what the worst off does. */
static void
add_threads (WeftFinding *finding, const gint64 *lost_ns)
{
  const GPtrArray *totals = weft_summary_threads (finding->diagnosis->summary);
  gint64 worst_ns = 0;

  for (guint i = 0; i < totals->len; i++)
    worst_ns = MAX (worst_ns, lost_ns[((const WeftThreadTotal *) totals->pdata[i])->thread->index]);
  for (guint i = 0; i < totals->len; i++)
    {
      const WeftThread *thread = ((const WeftThreadTotal *) totals->pdata[i])->thread;

      if (WEFT_IS (WEFT_MUCH, lost_ns[thread->index], worst_ns))
        g_ptr_array_add (finding->threads, (gpointer) thread);
    }
  g_ptr_array_sort_with_data (finding->threads, compare_losses, (gpointer) lost_ns);
}

/* The CPUs of the mask that the threads share, or else all. */
static guint64
count_cpus (const WeftFinding *finding)
{
  const WeftTimeline *timeline = finding->diagnosis->timeline;
  const WeftCpuLimits *limits = weft_cores_limits (weft_timeline_cores (timeline));
  const gint64 n_online =
      MAX (weft_recording_number (weft_timeline_recording (timeline), WEFT_PROPERTY_CPUS), 1);
  const WeftMask *shared = weft_cpu_limits_mask (limits, finding->threads->pdata[0], finding->to_ns);

  for (guint i = 1; i < finding->threads->len && shared != NULL; i++)
    if (weft_cpu_limits_mask (limits, finding->threads->pdata[i], finding->to_ns) != shared)
      shared = NULL;
  return shared != NULL ? MIN (shared->n_cpus, n_online) : n_online;
}

static void
examine (WeftDiagnosis *diagnosis, WeftFindingKind kind, guint reasons)
{
  const gint64 *state_ns = weft_summary_total (diagnosis->summary)->state_ns;
  WeftShortage self = { .wanted_ns =
                            (double) state_ns[WEFT_STATE_RUNNING] + (double) state_ns[WEFT_STATE_READY] };
  g_autofree gint64 *lost_ns = add_up (&self, diagnosis, reasons);
  const WeftReadyWait *longest = &diagnosis->run_queue->longest[self.reason];
  const gint64 margin_ns = MAX ((longest->end_ns - longest->start_ns) / 2, WEFT_HALF_WINDOW_NS);
  WeftFinding *finding;

  if (!WEFT_IS (WEFT_NOTABLE, self.queued_ns, self.wanted_ns)
      || !weft_diagnosis_minds (diagnosis, self.queued_ns,
                                kind == WEFT_FINDING_CPU_THROTTLING ? 0 : WEFT_NOTABLE))
    return;
  finding = weft_diagnosis_add (
      diagnosis, kind, longest->start_ns - margin_ns,
      weft_add_ns (MAX (longest->end_ns, weft_timeline_from_ns (diagnosis->timeline)), margin_ns));
  add_threads (finding, lost_ns);
  find_obstacle (&self, diagnosis->run_queue);
  self.n_cpus = count_cpus (finding);
  finding->shortage = self;
  finding->cost_ns = self.queued_ns;
  finding->hot = weft_diagnosis_hot_spot (diagnosis, NULL);
  finding->delay_ns = longest->end_ns - longest->start_ns;
  finding->weight = kind == WEFT_FINDING_CPU_THROTTLING                   ? WEFT_WEIGHT_PLAIN
                    : WEFT_IS (WEFT_MUCH, self.queued_ns, self.wanted_ns) ? WEFT_WEIGHT_MARKED
                                                                          : WEFT_WEIGHT_SLIGHT;
}

void
weft_detect_oversubscription (WeftDiagnosis *diagnosis)
{
  examine (diagnosis, WEFT_FINDING_OVERSUBSCRIPTION,
           1u << WEFT_READY_SIBLINGS | 1u << WEFT_READY_OTHERS | 1u << WEFT_READY_AFFINITY);
}

void
weft_detect_throttling (WeftDiagnosis *diagnosis)
{
  if (diagnosis->run_queue->obstacles[WEFT_READY_QUOTA]->len > 0)
    examine (diagnosis, WEFT_FINDING_CPU_THROTTLING, 1u << WEFT_READY_QUOTA);
}
