#include "analyze/findings/common.h"
#include "analyze/findings/cpu-shortage.h"
#include "analyze/graph/critical-path.h"
#include "analyze/waits/locks.h"
#include "render/words/phrases.h"
#include "trace/text.h"

#define MIN_LOST_NS (50 * WEFT_NS_PER_MS)
#define MIN_SHARE_OF_WANTED 0.3
#define MIN_SHARE_OF_ELAPSED 0.2
/* Spinning that burns this share of the program's CPU time is why its threads crowd each other. */
#define MIN_SPINNING_SHARE 0.2
/* A second reason is mentioned from this share of the loss. */
#define MIN_SHARE_OF_LOSS 0.1

static const WeftReadyReason reasons[] = { WEFT_READY_SIBLINGS, WEFT_READY_OTHERS, WEFT_READY_AFFINITY };

typedef struct
{
  const WeftDiagnosis *diagnosis;
  gint64 *lost_ns; /* by thread */
  gint64 by_reason_ns[WEFT_N_READY_REASONS];
  WeftReadyReason reason; /* the costliest */
} Loss;

/* Threads that take turns at a lock wake each other onto one CPU, and more CPUs would not help them. */
static gboolean
explains_crowding (const WeftDiagnosis *diagnosis, const WeftFinding *finding)
{
  const double running_ns = (double) weft_summary_total (diagnosis->summary)->state_ns[WEFT_STATE_RUNNING];

  if (finding->kind == WEFT_FINDING_SPINNING)
    return (double) finding->cost_ns >= running_ns * MIN_SPINNING_SHARE;
  return (finding->kind == WEFT_FINDING_LOCK_CONTENTION || finding->kind == WEFT_FINDING_LOCK_CONVOY)
         && finding->lock->contended_ns >= weft_findings_elapsed_ns (diagnosis) / 2
         && !weft_findings_is_out_of_cpu (diagnosis);
}

/* Returns: (transfer full): by thread, whether it crowds the CPUs only because of a lock. */
static gboolean *
find_contenders (const WeftDiagnosis *diagnosis)
{
  gboolean *contends = g_new0 (gboolean, weft_timeline_threads (diagnosis->timeline)->len);

  for (guint i = 0; i < diagnosis->findings->len; i++)
    {
      const WeftFinding *finding = diagnosis->findings->pdata[i];

      if (!explains_crowding (diagnosis, finding))
        continue;
      for (guint j = 0; j < finding->threads->len; j++)
        contends[((const WeftThread *) finding->threads->pdata[j])->index] = TRUE;
    }
  return contends;
}

static void
add_up (Loss *self)
{
  const GPtrArray *totals = weft_summary_threads (self->diagnosis->summary);
  g_autofree gboolean *contends = find_contenders (self->diagnosis);

  for (gsize r = 0; r < G_N_ELEMENTS (reasons); r++)
    {
      const WeftReadyReason reason = reasons[r];

      for (guint i = 0; i < totals->len; i++)
        {
          const WeftThreadTotal *total = totals->pdata[i];
          const gint64 queued_ns = weft_shortage_queued_ns (self->diagnosis, total, reason);

          if (contends[total->thread->index] && reason != WEFT_READY_OTHERS)
            continue;
          self->lost_ns[total->thread->index] += queued_ns;
          self->by_reason_ns[reason] = weft_add_ns (self->by_reason_ns[reason], queued_ns);
        }
      if (self->by_reason_ns[reason] > self->by_reason_ns[self->reason])
        self->reason = reason;
    }
}

/* A wait that a kernel thread began speaks neither for nor against a process, as long as enough others
 * remain.
 */
static gint64
attributable_ns (const Loss *self)
{
  const gint64 whole_ns = self->by_reason_ns[self->reason];

  if (self->reason != WEFT_READY_OTHERS)
    return whole_ns;
  return MAX (whole_ns - self->diagnosis->run_queue->after_kernel_threads_ns, MIN (whole_ns, MIN_LOST_NS));
}

/* The process or mask behind at least half of the costliest reason, or NULL. */
static const WeftObstacle *
main_obstacle (const Loss *self)
{
  const GPtrArray *obstacles = self->diagnosis->run_queue->obstacles[self->reason];
  const WeftObstacle *first = obstacles->len > 0 ? obstacles->pdata[0] : NULL;

  return first != NULL && first->total_ns >= attributable_ns (self) / 2 ? first : NULL;
}

static char *
phrase_other_process (const Loss *self, const WeftObstacle *obstacle)
{
  WeftDictionary *dictionary =
      weft_recording_dictionary (weft_timeline_recording (self->diagnosis->timeline));

  return weft_phrase_waker (&(WeftWaker){ .source = WEFT_WAKER_PROCESS,
                                          .tid = obstacle->tid,
                                          .name = obstacle->name,
                                          .stack = weft_dictionary_stack (dictionary, WEFT_STACK_NONE) });
}

static void
blame_others (const Loss *self, WeftFinding *finding, const char *threads)
{
  const GPtrArray *strangers = self->diagnosis->run_queue->obstacles[WEFT_READY_OTHERS];
  g_autofree char *first = strangers->len > 0 ? phrase_other_process (self, strangers->pdata[0]) : NULL;

  if (main_obstacle (self) != NULL)
    {
      finding->headline = g_strdup_printf ("%s takes the CPU from %s", first, threads);
      finding->object = g_steal_pointer (&first);
    }
  else if (first != NULL)
    finding->headline = g_strdup_printf ("other processes, such as %s, take the CPU from %s", first, threads);
  else
    finding->headline = g_strdup_printf ("other processes take the CPU from %s", threads);
  finding->advice = g_strdup ("Move the other work to other CPUs or another time, or lower its priority with "
                              "renice.");
}

static void
blame_affinity (const Loss *self, WeftFinding *finding, const char *threads)
{
  const WeftObstacle *obstacle = main_obstacle (self);
  const char *verb = finding->threads->len == 1 ? "is" : "are";

  if (obstacle != NULL)
    {
      g_autofree char *cpus = weft_text_printable (obstacle->name);

      finding->object = g_strconcat (obstacle->mask->n_cpus == 1 ? "CPU " : "CPUs ", cpus, NULL);
    }
  finding->headline = g_strdup_printf ("%s %s pinned to %s while another CPU is idle", threads, verb,
                                       obstacle != NULL ? finding->object : "busy CPUs");
  finding->advice = g_strdup ("Widen the affinity mask (taskset, a cpuset or sched_setaffinity), or pin the "
                              "threads to different CPUs.");
}

/* The CPUs of the mask that the threads share, or else all. */
static guint64
count_cpus (const Loss *self, const WeftFinding *finding)
{
  const WeftTimeline *timeline = self->diagnosis->timeline;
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
blame_siblings (const Loss *self, WeftFinding *finding, const char *threads)
{
  const guint64 n_cpus = count_cpus (self, finding);
  g_autofree char *cpus = weft_phrase_count (n_cpus, "CPU", "CPUs");

  if (finding->threads->len > n_cpus)
    finding->headline = g_strdup_printf ("%s compete for %s", threads, cpus);
  else
    finding->headline = g_strdup_printf ("%s %s for a CPU behind the program's own threads", threads,
                                         finding->threads->len == 1 ? "waits" : "wait");
  finding->advice = g_strdup_printf (
      "More busy threads than its %s add only delay: use more CPUs, or make the hot code cheaper.", cpus);
}

/* These tell what the elapsed time went on. Beside them a crowd that queues for a moment would come first,
 * only because it is a crowd. */
static gboolean
is_path_explained (const WeftDiagnosis *diagnosis)
{
  for (guint i = 0; i < diagnosis->findings->len; i++)
    {
      const WeftFindingKind kind = ((const WeftFinding *) diagnosis->findings->pdata[i])->kind;

      if (kind == WEFT_FINDING_SLOW_IO || kind == WEFT_FINDING_UNEVEN_WORK
          || kind == WEFT_FINDING_BOTTLENECK_THREAD)
        return TRUE;
    }
  return FALSE;
}

static void
cut_cost_to_path (WeftFinding *finding, const WeftCriticalPath *path, GString *sentence)
{
  g_autofree char *ready = weft_text_duration (path->state_ns[WEFT_STATE_READY]);

  if (path->unavailable != NULL || path->state_ns[WEFT_STATE_READY] >= finding->cost_ns)
    return;
  finding->cost_ns = path->state_ns[WEFT_STATE_READY];
  g_string_append_printf (sentence, "; the critical path lacked a CPU for %s", ready);
}

static void
describe (const Loss *self, WeftFinding *finding, double wanted_ns)
{
  g_autofree char *threads = weft_phrase_threads (finding->threads->pdata[0], finding->threads->len);
  g_autofree char *lost = weft_text_duration (finding->cost_ns);
  g_autofree char *share = weft_phrase_percent ((double) finding->cost_ns, wanted_ns);
  GString *sentence = g_string_new (NULL);

  if (self->reason == WEFT_READY_OTHERS)
    blame_others (self, finding, threads);
  else if (self->reason == WEFT_READY_AFFINITY)
    blame_affinity (self, finding, threads);
  else
    blame_siblings (self, finding, threads);

  g_string_printf (sentence, "Threads queued for %s in all, %s of the time that they wanted a CPU", lost,
                   share);
  for (gsize r = 0; r < G_N_ELEMENTS (reasons); r++)
    if (reasons[r] != self->reason
        && (double) self->by_reason_ns[reasons[r]] >= (double) finding->cost_ns * MIN_SHARE_OF_LOSS)
      {
        g_autofree char *part = weft_text_duration (self->by_reason_ns[reasons[r]]);

        g_string_append_printf (sentence, "; %s of it %s", part, weft_ready_reason_label (reasons[r]));
      }
  if (is_path_explained (self->diagnosis))
    cut_cost_to_path (finding, self->diagnosis->path, sentence);
  g_ptr_array_add (finding->details, g_string_free (g_string_append_c (sentence, '.'), FALSE));
  weft_shortage_add_hot_function (finding, self->diagnosis);
}

static gboolean
conclude (gpointer state, WeftDiagnosis *diagnosis, GError **error)
{
  const WeftTimeline *timeline = diagnosis->timeline;
  const double elapsed_ns = (double) weft_summary_elapsed_ns (diagnosis->summary);
  g_autofree gint64 *lost_ns = g_new0 (gint64, weft_timeline_threads (timeline)->len);
  WeftFinding *finding = weft_finding_new (WEFT_FINDING_OVERSUBSCRIPTION);
  Loss loss = { diagnosis, lost_ns };
  double wanted_ns;

  add_up (&loss);
  wanted_ns = weft_shortage_measure (finding, diagnosis, lost_ns, loss.reason);
  if (finding->cost_ns < MIN_LOST_NS || (double) finding->cost_ns < wanted_ns * MIN_SHARE_OF_WANTED
      || (double) finding->cost_ns < elapsed_ns * MIN_SHARE_OF_ELAPSED)
    {
      weft_finding_free (finding);
      return TRUE;
    }
  describe (&loss, finding, wanted_ns);
  g_ptr_array_add (diagnosis->findings, finding);
  return TRUE;
}

const WeftAnalysis weft_oversubscription_analysis = { .conclude = conclude };
