/* How much faster the later run got its work done, to set beside what the earlier one predicted. */
#include "analyze/diff/steps.h"
#include "analyze/waits/spins.h"

/* A job lasts from one request to the next. Timers hand out none. */
static double
count_jobs (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *waits = weft_summary_waits (diagnosis->summary);
  double n_jobs = 0;

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];
      const WeftSite *site = weft_waits_site (diagnosis->waits, wait->cause);

      if (site != NULL && wait->cause->kind != WEFT_KIND_SLEEP && !wait->cause->hides_tasks
          && (site->purpose == WEFT_PURPOSE_IDLE || weft_cause_listens (wait->cause)))
        n_jobs += (double) wait->count;
    }
  return n_jobs;
}

/* The CPU time of the program's own code, without the kernel's and without spinning. */
static double
measure_computing_ns (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *totals = weft_summary_threads (diagnosis->summary);
  const WeftSpins *spins = weft_waits_spins (diagnosis->waits);
  double computing_ns = 0;

  for (guint i = 0; i < totals->len; i++)
    {
      const WeftThreadTotal *total = totals->pdata[i];
      const GArray *samples = weft_turns_samples (diagnosis->turns, total->thread);

      for (guint k = 0; samples != NULL && k < samples->len; k++)
        {
          const WeftTimedSample *sample = &g_array_index (samples, WeftTimedSample, k);

          if (sample->kernel == NULL
              && weft_spins_classify (spins, total->thread, sample->stack).role == WEFT_SPIN_NONE)
            computing_ns += (double) total->state_ns[WEFT_STATE_RUNNING] / samples->len;
        }
    }
  return computing_ns;
}

/* Threads that are seldom without work take one job after another with no wait to count. */
static gboolean
rests_between_jobs (const WeftRun *run, double n_jobs)
{
  return n_jobs >= WEFT_MANY * WEFT_SEVERAL
         && !WEFT_IS (WEFT_FLOOR_NS, run->workload->state_ns[WEFT_STATE_RUNNING], n_jobs)
         && run->diagnosis->limit.kind != WEFT_LIMIT_ONE_THREAD;
}

void
weft_diff_measure_pace (WeftDiff *self)
{
  const WeftRun *before = &self->run[WEFT_BEFORE];
  const WeftRun *after = &self->run[WEFT_AFTER];
  const double shrinkage = (double) before->elapsed_ns / (double) after->elapsed_ns;
  const double n_jobs[] = { count_jobs (before->diagnosis), count_jobs (after->diagnosis) };
  const double computing_ns[] = { measure_computing_ns (before->diagnosis),
                                  measure_computing_ns (after->diagnosis) };

  if (self->is_timed)
    self->pace = (WeftPace){ WEFT_PACE_ELAPSED, shrinkage };
  /* Launched runs of one length may each have been ended by a clock. */
  if (self->is_timed && ABS (weft_diff_elapsed_change (self)) > WEFT_NOTABLE)
    return;
  if (rests_between_jobs (before, n_jobs[WEFT_BEFORE]) && rests_between_jobs (after, n_jobs[WEFT_AFTER]))
    self->pace = (WeftPace){ WEFT_PACE_JOBS, shrinkage * n_jobs[WEFT_AFTER] / n_jobs[WEFT_BEFORE] };
  else if (MIN (computing_ns[WEFT_BEFORE], computing_ns[WEFT_AFTER]) >= WEFT_FLOOR_NS)
    self->pace =
        (WeftPace){ WEFT_PACE_COMPUTING, shrinkage * computing_ns[WEFT_AFTER] / computing_ns[WEFT_BEFORE] };
}
