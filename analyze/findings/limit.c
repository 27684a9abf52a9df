#include "analyze/findings/detectors.h"
#include "analyze/timeline/virtual-threads.h"

/* Beside a pause, less than this shows nothing. */
#define MIN_WATCHED_NS (5 * WEFT_NS_PER_MS)

static WeftLimit
doubt (WeftDoubt reason, gint64 part_ns, gint64 whole_ns)
{
  return (WeftLimit){ WEFT_LIMIT_UNEXPLAINED, reason, .part_ns = part_ns, .whole_ns = whole_ns };
}

static WeftLimit
doubt_recording (const WeftDiagnosis *diagnosis)
{
  const WeftCoverage *coverage = weft_summary_coverage (diagnosis->summary);
  const gint64 *state_ns = weft_summary_total (diagnosis->summary)->state_ns;
  gint64 whole_ns = 0;

  for (WeftState state = 0; state < WEFT_N_STATES; state++)
    whole_ns = weft_add_ns (whole_ns, state != WEFT_STATE_PAUSED ? state_ns[state] : 0);
  if (weft_recording_is_unbegun (weft_timeline_recording (diagnosis->timeline)))
    return doubt (WEFT_DOUBT_UNBEGUN, 0, 0);
  if (coverage->paused_ns > 0 && coverage->watched_ns < MIN_WATCHED_NS
      && !WEFT_IS (WEFT_NEGLIGIBLE, coverage->watched_ns, coverage->paused_ns))
    return doubt (WEFT_DOUBT_PAUSED, coverage->watched_ns, 0);
  if (!WEFT_IS (WEFT_NEARLY_ALL, whole_ns - state_ns[WEFT_STATE_UNKNOWN], whole_ns) && whole_ns > 0)
    return doubt (WEFT_DOUBT_UNKNOWN_TIME, state_ns[WEFT_STATE_UNKNOWN], whole_ns);
  return (WeftLimit){ 0 };
}

/* Goroutines park inside the process, where the kernel sees only idle threads. */
static gboolean
hides_goroutines (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *sites = weft_waits_sites (diagnosis->waits);

  for (guint i = 0; i < sites->len; i++)
    {
      const WeftSite *site = sites->pdata[i];

      if (site->cause->hides_tasks
          && !weft_goroutines_cover (diagnosis->goroutines,
                                     ((const WeftWaitTotal *) site->waits->pdata[0])->thread->pid)
          && WEFT_IS (WEFT_MUCH, site->total_ns, weft_diagnosis_elapsed_ns (diagnosis)))
        return TRUE;
    }
  return FALSE;
}

static WeftLimit
doubt_missing_reasons (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *waits = weft_summary_waits (diagnosis->summary);
  WeftLimit self = doubt (WEFT_DOUBT_NO_REASONS, 0, diagnosis->workload->working_ns);

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];

      if (wait->cause->kind == WEFT_KIND_OTHER && wait->cause->stack->n_frames == 0)
        {
          self.count += wait->count;
          self.part_ns = weft_add_ns (self.part_ns, wait->total_ns);
        }
    }
  self.whole_ns = MAX (self.whole_ns, self.part_ns);
  return WEFT_IS (WEFT_NOTABLE, self.part_ns, MAX (self.whole_ns, weft_diagnosis_elapsed_ns (diagnosis)))
             ? self
             : (WeftLimit){ 0 };
}

/* The costliest site that is none of the program's rests, if such waits take much of its time. */
static WeftLimit
doubt_waits (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *waits = diagnosis->workload->harmful_waits;
  WeftLimit self = doubt (WEFT_DOUBT_WAITS, 0, diagnosis->workload->working_ns);

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];
      const WeftSite *site = weft_waits_site (diagnosis->waits, wait->cause);

      if (site->purpose != WEFT_PURPOSE_PEER && site->purpose != WEFT_PURPOSE_UNEXPLAINED
          && site->purpose != WEFT_PURPOSE_BACKOFF)
        continue;
      self.site = self.site != NULL ? self.site : site;
      self.part_ns = weft_add_ns (self.part_ns, wait->total_ns);
    }
  return WEFT_IS (WEFT_MOST, self.part_ns, self.whole_ns)
                 && WEFT_IS (WEFT_MUCH, self.part_ns, weft_diagnosis_elapsed_ns (diagnosis))
             ? self
             : (WeftLimit){ 0 };
}

static WeftLimit
find_busy_threads (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *totals = weft_summary_threads (diagnosis->summary);
  const WeftCriticalPath *path = diagnosis->path;
  WeftLimit self = { WEFT_LIMIT_ONE_THREAD, .whole_ns = weft_diagnosis_elapsed_ns (diagnosis) };
  double restless_ns = 0;
  gint64 resting_ns =
      path->outside_ns + path->state_ns[WEFT_STATE_UNKNOWN] + path->state_ns[WEFT_STATE_PAUSED];

  for (guint i = 0; i < totals->len; i++)
    {
      const WeftThread *thread = ((const WeftThreadTotal *) totals->pdata[i])->thread;
      const gint64 working_ns = weft_waits_working_ns (diagnosis->waits, thread);

      self.n_threads += WEFT_IS (WEFT_NEARLY_ALL, working_ns, self.whole_ns);
      if (WEFT_IS (WEFT_NEARLY_ALL, working_ns, weft_thread_total_watched_ns (totals->pdata[i])))
        restless_ns += (double) working_ns;
      if (working_ns > self.part_ns)
        {
          self.thread = thread;
          self.part_ns = working_ns;
        }
    }
  /* Threads that come and go may keep as many busy, as under make -j. */
  if (restless_ns >= (1 + WEFT_NEARLY_ALL) * (double) self.whole_ns)
    self.n_threads = (guint) MIN (restless_ns / (double) self.whole_ns + WEFT_MOST, totals->len);
  if (self.n_threads > 0)
    {
      self.hot = weft_diagnosis_hot_spot (diagnosis, self.thread);
      return self;
    }
  for (guint i = 0; i < path->waits->len; i++)
    {
      const WeftPathWait *wait = path->waits->pdata[i];

      resting_ns += weft_waits_is_harmless (diagnosis->waits, wait->thread, wait->cause) ? wait->total_ns : 0;
    }
  self.part_ns = path->to_ns - path->from_ns - resting_ns;
  self.hot = weft_diagnosis_hot_spot (diagnosis, NULL);
  return self.thread != NULL && WEFT_IS (WEFT_NEARLY_ALL, self.part_ns, self.whole_ns) ? self
                                                                                       : (WeftLimit){ 0 };
}

/* Other processes count too, as long as the program has a good part. */
static gboolean
fills_the_machine (const WeftDiagnosis *diagnosis)
{
  const GArray *uses = diagnosis->run_queue->cpu_use;
  const double all_ns =
      (double) weft_diagnosis_n_cpus (diagnosis) * (double) weft_diagnosis_elapsed_ns (diagnosis);
  double length_ns = 0;
  double idle_ns = 0;

  for (guint i = 0; i < uses->len; i++)
    {
      const WeftCpuUse *use = &g_array_index (uses, WeftCpuUse, i);

      length_ns += (double) (use->to_ns - use->from_ns) * (double) weft_diagnosis_n_cpus (diagnosis);
      idle_ns += (double) (use->to_ns - use->from_ns) * use->idle;
    }
  return WEFT_IS (WEFT_NEARLY_ALL, length_ns - idle_ns, length_ns)
         && WEFT_IS (WEFT_MOST, weft_summary_total (diagnosis->summary)->state_ns[WEFT_STATE_RUNNING],
                     all_ns);
}

/* Where the threads that work most wait for more. A housekeeper's clock tells least. */
static const WeftSite *
find_rest (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *sites = weft_waits_sites (diagnosis->waits);
  const WeftSite *rest = NULL;
  double most_ns = -1;

  for (guint i = 0; i < sites->len; i++)
    {
      const WeftSite *site = sites->pdata[i];
      const WeftThread *thread = ((const WeftWaitTotal *) site->waits->pdata[0])->thread;
      const double work_ns =
          site->cause->kind == WEFT_KIND_SLEEP
              ? 0
              : (double) weft_waits_working_ns (diagnosis->waits, thread) * site->n_threads;

      if (site->purpose == WEFT_PURPOSE_IDLE && work_ns > most_ns
          && WEFT_IS (WEFT_MUCH, site->total_ns, weft_diagnosis_elapsed_ns (diagnosis)))
        {
          rest = site;
          most_ns = work_ns;
        }
    }
  return rest;
}

static WeftLimit
find_busy_goroutine (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *groups = diagnosis->goroutines->groups;
  const WeftGoGroup *group = groups->len > 0 ? groups->pdata[0] : NULL;
  const WeftGoSite *site = group != NULL ? group->sites->pdata[0] : NULL;

  if (site == NULL || site->state != WEFT_STATE_RUNNING
      || !WEFT_IS (WEFT_NEARLY_ALL, site->total_ns, group->alive_ns)
      || !WEFT_IS (WEFT_NEARLY_ALL, site->total_ns, weft_diagnosis_elapsed_ns (diagnosis))
      || !WEFT_IS (WEFT_NEARLY_ALL, group->process->watched_ns, group->alive_ns)
      || (groups->len > 1
          && WEFT_IS (WEFT_MOST, ((const WeftGoGroup *) groups->pdata[1])->working_ns, site->total_ns)))
    return (WeftLimit){ 0 };
  return (WeftLimit){ WEFT_LIMIT_ONE_THREAD,
                      .thread = group->process->leader,
                      .n_threads = 1,
                      .part_ns = site->total_ns,
                      .whole_ns = group->process->watched_ns,
                      .hot = weft_diagnosis_hot_spot (diagnosis, NULL),
                      .goroutine = group };
}

static WeftLimit
find_bound (const WeftDiagnosis *diagnosis)
{
  const WeftLimit goroutine = find_busy_goroutine (diagnosis);
  const WeftLimit busy = goroutine.kind != WEFT_LIMIT_NONE ? goroutine : find_busy_threads (diagnosis);

  if (weft_diagnosis_is_out_of_cpu (diagnosis) || (busy.n_threads != 1 && fills_the_machine (diagnosis)))
    return (WeftLimit){ WEFT_LIMIT_ALL_CPUS, .hot = weft_diagnosis_hot_spot (diagnosis, NULL) };
  if (busy.kind != WEFT_LIMIT_NONE)
    return busy;
  if (weft_has_virtual_threads (diagnosis->summary))
    return doubt (WEFT_DOUBT_VIRTUAL_THREADS, 0, 0);
  return (WeftLimit){ WEFT_LIMIT_DEMAND, .site = find_rest (diagnosis),
                      .hot = weft_diagnosis_hot_spot (diagnosis, NULL) };
}

static WeftLimit
doubt_clients (const WeftDiagnosis *diagnosis)
{
  const WeftPeerUse *peer = weft_find_silent_peer (diagnosis);
  const guint n_unanswered = weft_count_unanswered (diagnosis);

  if (peer != NULL)
    return (WeftLimit){ WEFT_LIMIT_UNEXPLAINED, WEFT_DOUBT_SILENT_PEER, .peer = peer };
  if (n_unanswered > 0)
    return (WeftLimit){ WEFT_LIMIT_UNEXPLAINED, WEFT_DOUBT_UNANSWERED, .count = n_unanswered };
  return (WeftLimit){ 0 };
}

WeftLimit
weft_limit_find (const WeftDiagnosis *diagnosis)
{
  WeftLimit self = { 0 };

  if (diagnosis->findings->len > 0)
    return self;
  self = doubt_recording (diagnosis);
  if (self.kind == WEFT_LIMIT_NONE)
    self = doubt_missing_reasons (diagnosis);
  if (self.kind == WEFT_LIMIT_NONE && hides_goroutines (diagnosis))
    self = doubt (WEFT_DOUBT_GOROUTINES, 0, 0);
  /* Go ends a program whose goroutines all stand still, unless one has a timer or listens. */
  if (self.kind == WEFT_LIMIT_NONE && diagnosis->goroutines->processes->len == 0)
    self = weft_standstill_find (diagnosis);
  if (self.kind == WEFT_LIMIT_NONE)
    self = doubt_waits (diagnosis);
  if (self.kind == WEFT_LIMIT_NONE)
    self = doubt_clients (diagnosis);
  return self.kind != WEFT_LIMIT_NONE ? self : find_bound (diagnosis);
}

const char *
weft_limit_name (WeftLimitKind kind)
{
  static const char *const names[] = {
    [WEFT_LIMIT_ONE_THREAD] = "one_thread",   [WEFT_LIMIT_ALL_CPUS] = "all_cpus",
    [WEFT_LIMIT_DEMAND] = "demand",           [WEFT_LIMIT_STANDSTILL] = "standstill",
    [WEFT_LIMIT_UNEXPLAINED] = "unexplained",
  };

  return names[kind];
}
