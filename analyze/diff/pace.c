/* How much faster the later run got its work done, to set beside what the earlier one predicted. */
#include "analyze/diff/steps.h"
#include "analyze/waits/spins.h"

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
  /* Only the busiest role's jobs count: a dispatcher takes several at a time, and a housekeeper keeps its
   * pace. */
  const WeftRoleChange *role = self->roles->len > 0 ? self->roles->pdata[0] : &(WeftRoleChange){ 0 };
  const double n_jobs[] = { role->side[WEFT_BEFORE].n_jobs, role->side[WEFT_AFTER].n_jobs };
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
