/* What each finding's fix would gain, by replaying the recording without it. docs/gains.md has the method. */
#include "analyze/findings/detectors.h"
#include "analyze/findings/fix.h"
#include "analyze/findings/work-done.h"

/* A replay that is further than this from the recorded time lacks something that matters. */
#define MAX_MISFIT 0.2
/* Each costs four replays, and the findings come costliest first. */
#define MAX_PREDICTED 8

static gboolean
fits (double replayed_ns, double recorded_ns)
{
  return recorded_ns > 0 && ABS (replayed_ns - recorded_ns) <= MAX_MISFIT * recorded_ns;
}

/* The samples of a long recording must have their part of the waits. */
static gboolean
is_covered (const WeftFinding *finding, const GPtrArray *scripts)
{
  g_autoptr (GHashTable) sites = g_hash_table_new (NULL, NULL);
  double length_ns = 0;
  double due_ns = 0;
  double seen_ns = 0;

  for (guint i = 0; i < finding->sites->len; i++)
    if (g_hash_table_add (sites, finding->sites->pdata[i]))
      due_ns += (double) ((const WeftSite *) finding->sites->pdata[i])->total_ns;
  if (scripts->len == 1 || !WEFT_IS (WEFT_NOTABLE, due_ns, weft_diagnosis_elapsed_ns (finding->diagnosis)))
    return TRUE;
  for (guint i = 0; i < scripts->len; i++)
    {
      const WeftScript *script = scripts->pdata[i];

      length_ns += (double) (script->to_ns - script->from_ns);
      for (const WeftStep *step = (const WeftStep *) script->steps->data;
           step < (const WeftStep *) script->steps->data + script->steps->len; step++)
        seen_ns += g_hash_table_contains (sites, step->site) ? (double) (step->ready_ns - step->wait_ns) : 0;
    }
  due_ns *= length_ns / (double) weft_diagnosis_elapsed_ns (finding->diagnosis);
  return WEFT_IS (WEFT_MOST, seen_ns, due_ns) && WEFT_IS (WEFT_MOST, due_ns, seen_ns);
}

/* The greatest of what is left to the thread that takes longest. */
static WeftNextLimit
find_next_limit (const WeftDiagnosis *diagnosis, const WeftChange *change, const WeftOutturn *outturn)
{
  const WeftThread *thread = outturn->last;
  const GPtrArray *waits;

  if (outturn->fills_cpus || thread == NULL)
    return (WeftNextLimit){ outturn->fills_cpus };
  waits = weft_waits_of_thread (diagnosis->waits, thread);
  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];
      const WeftSite *site = weft_waits_site (diagnosis->waits, wait->cause);

      if ((double) wait->total_ns
          < (double) weft_summary_thread (diagnosis->summary, thread)->state_ns[WEFT_STATE_RUNNING]
                * (change->cpu_scales != NULL ? change->cpu_scales[thread->index] : 1))
        break;
      /* A wait for another thread shrinks with that one's work. */
      if (change->treatments[site->index] <= WEFT_TREAT_CAP
          && (site->lock != NULL ? change->treatments[site->index] == WEFT_TREAT_KEEP
                                 : site->cause->kind == WEFT_KIND_CHILD
                                       || !WEFT_IS (WEFT_MOST, site->by_threads_ns, site->total_ns)))
        return (WeftNextLimit){ FALSE, thread, site };
    }
  return (WeftNextLimit){ FALSE, thread };
}

/* Work is moved and not dropped: each round takes as long as its mean share, or as the CPUs need for all. */
static void
predict_even_work (WeftFinding *finding, const WeftJudge *judge, double n_cpus)
{
  const WeftImbalance *found = &finding->imbalance;
  const WeftDiagnosis *diagnosis = finding->diagnosis;
  const double elapsed_ns = (double) weft_diagnosis_elapsed_ns (diagnosis);
  const double n_peers = finding->threads->len;
  const double mean_ns = (found->slowest_ns + found->others_ns * (n_peers - 1)) / n_peers;
  const double cpu_ns = (double) weft_summary_total (diagnosis->summary)->state_ns[WEFT_STATE_RUNNING]
                        - (found->meeting == WEFT_MEETING_SPINNING_BARRIER ? (double) finding->cost_ns : 0);
  const double even_ns = MAX (mean_ns, MIN (mean_ns * n_peers, cpu_ns) / n_cpus);
  const double least_ns = MAX (MAX (cpu_ns / n_cpus, weft_judge_others_ns (judge)), 1);
  const double time_ns =
      CLAMP (elapsed_ns - (found->length_ns - even_ns), MIN (least_ns, elapsed_ns), elapsed_ns);
  const double sure_ns = CLAMP (elapsed_ns - (found->slowest_ns - even_ns), time_ns, elapsed_ns);

  finding->gain = (WeftGain){ elapsed_ns / sure_ns, elapsed_ns / time_ns, elapsed_ns / time_ns,
                              .next.fills_cpus = WEFT_IS (WEFT_NEARLY_ALL, cpu_ns / n_cpus, time_ns) };
}

/* Nothing goes on in a pause, so it can be cut out. No setting takes all of them away: half is the low end.
 */
static void
predict_no_pauses (WeftFinding *finding)
{
  const double elapsed_ns = (double) weft_diagnosis_elapsed_ns (finding->diagnosis);
  const double paused_ns = MIN ((double) finding->gc.total_ns, (1 - WEFT_NEGLIGIBLE) * elapsed_ns);
  const double gain = elapsed_ns / (elapsed_ns - paused_ns);

  finding->gain = (WeftGain){ elapsed_ns / (elapsed_ns - WEFT_MOST * paused_ns), gain, gain };
}

static gboolean
predict_by_replay (WeftFinding *finding, const WeftJudge *judge, const GPtrArray *scripts,
                   const WeftChange *none)
{
  const double recorded_ns = weft_judge_time (judge, scripts, NULL, WEFT_OUTLOOK_HIGH).time_ns;
  const double unchanged_ns = weft_judge_time (judge, scripts, none, WEFT_OUTLOOK_HIGH).time_ns;
  WeftGain *gain = &finding->gain;

  if (!fits (unchanged_ns, recorded_ns) || !is_covered (finding, scripts))
    return FALSE;
  for (WeftOutlook outlook = WEFT_OUTLOOK_LOW; outlook <= WEFT_OUTLOOK_HIGH; outlook++)
    {
      g_auto (WeftChange) change = weft_change_fix (finding, outlook);
      const WeftOutturn outturn = weft_judge_time (judge, scripts, &change, outlook);

      if (outlook == WEFT_OUTLOOK_LOW)
        gain->low = MIN (unchanged_ns, recorded_ns) / MAX (outturn.time_ns, 1);
      else if (outlook == WEFT_OUTLOOK_HIGH)
        gain->high = MAX (unchanged_ns, recorded_ns) / MAX (outturn.time_ns, 1);
      else
        {
          gain->expected = unchanged_ns / MAX (outturn.time_ns, 1);
          gain->next = find_next_limit (finding->diagnosis, &change, &outturn);
        }
    }
  return TRUE;
}

/* What a replay cannot see. */
static void
widen (WeftFinding *finding, const WeftJudge *judge)
{
  const double spare_share = weft_judge_spare_share (judge);
  const WeftSpinRole role =
      finding->kind == WEFT_FINDING_SPINNING ? finding->spinning.class.role : WEFT_SPIN_NONE;
  WeftGain *gain = &finding->gain;

  /* Work that comes at a fixed rate comes no faster after the fix. */
  if (spare_share >= WEFT_MUCH)
    gain->low = 1;
  if (WEFT_IS (1, spare_share, 2 * (1 - spare_share)))
    gain->expected = 1;
  /* A thread that spins for another's result would still have to wait for it. */
  if (role == WEFT_SPIN_WAIT || role == WEFT_SPIN_YIELD)
    *gain = (WeftGain){ 1, finding->threads->len > 1 ? gain->expected : 1, gain->high, gain->next };
  gain->is_bound = finding->kind == WEFT_FINDING_BOTTLENECK_THREAD;
  if (gain->is_bound)
    gain->low = 1;
  /* The machine has no more CPUs to give. */
  if (finding->kind == WEFT_FINDING_OVERSUBSCRIPTION && finding->shortage.reason == WEFT_READY_SIBLINGS)
    gain->high = MAX (gain->high, finding->diagnosis->replay.max_speedup);
  gain->expected = MAX (gain->expected, 1);
  gain->low = CLAMP (gain->low, 1, gain->expected);
  gain->high = MAX (gain->high, gain->expected);
  gain->is_partial = weft_judge_is_partial (judge);
}

static void
predict (WeftFinding *finding, const GPtrArray *scripts, const WeftChange *none)
{
  g_autoptr (WeftJudge) judge = weft_judge_new (finding->diagnosis, finding);

  finding->serves_clients = weft_judge_serves_clients (judge) || finding->kind == WEFT_FINDING_LOOP_STALL
                            || weft_finding_is_upstream (finding);
  /* A loop that only polls gets no work done, before or after. */
  if (scripts == NULL || weft_finding_is_upstream (finding)
      || (finding->kind == WEFT_FINDING_SPINNING && finding->spinning.class.role == WEFT_SPIN_POLL))
    return;
  if (finding->kind == WEFT_FINDING_UNEVEN_WORK)
    predict_even_work (finding, judge, none->n_cpus);
  else if (finding->kind == WEFT_FINDING_GC_PAUSES)
    predict_no_pauses (finding);
  else if (!predict_by_replay (finding, judge, scripts, none))
    return;
  widen (finding, judge);
}

static WeftReplayFit
measure_fit (const WeftDiagnosis *diagnosis, const GPtrArray *scripts, const WeftChange *none)
{
  g_autoptr (WeftJudge) judge = weft_judge_new (diagnosis, NULL);
  g_auto (WeftChange) endless = weft_change_endless_cpus (diagnosis);
  const double recorded_ns = weft_judge_time (judge, scripts, NULL, WEFT_OUTLOOK_HIGH).time_ns;
  const double unchanged_ns = weft_judge_time (judge, scripts, none, WEFT_OUTLOOK_HIGH).time_ns;

  if (!fits (unchanged_ns, recorded_ns))
    return (WeftReplayFit){ 0 };
  return (WeftReplayFit){
    unchanged_ns / recorded_ns,
    MAX (unchanged_ns / MAX (weft_judge_time (judge, scripts, &endless, WEFT_OUTLOOK_HIGH).time_ns, 1), 1)
  };
}

static gboolean
can_replay (const WeftDiagnosis *diagnosis)
{
  const gint64 *state_ns = weft_summary_total (diagnosis->summary)->state_ns;

  return weft_diagnosis_sees_wakes (diagnosis)
         && !WEFT_IS (WEFT_NOTABLE, weft_add_ns (state_ns[WEFT_STATE_UNKNOWN], state_ns[WEFT_STATE_PAUSED]),
                      diagnosis->workload->working_ns);
}

void
weft_gains_predict (WeftDiagnosis *diagnosis)
{
  g_auto (WeftChange) none = weft_change_none (diagnosis);
  g_autoptr (GPtrArray) scripts =
      can_replay (diagnosis)
          ? weft_scripts_new (diagnosis->summary, diagnosis->turns, diagnosis->waits, diagnosis->run_queue)
          : NULL;

  if (scripts != NULL)
    diagnosis->replay = measure_fit (diagnosis, scripts, &none);
  for (guint i = 0; i < MIN (diagnosis->findings->len, MAX_PREDICTED); i++)
    if (!weft_finding_is_stuck (diagnosis->findings->pdata[i])
        && ((const WeftFinding *) diagnosis->findings->pdata[i])->go_site == NULL)
      predict (diagnosis->findings->pdata[i], scripts, &none);
}
