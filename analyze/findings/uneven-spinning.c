/* Peers that spin at a barrier never leave their CPUs, so only the samples tell their waiting from their
 * work. */
#include "analyze/findings/uneven.h"

static gint64
work_ns (const WeftDiagnosis *diagnosis, const WeftThread *thread)
{
  return weft_summary_thread (diagnosis->summary, thread)->state_ns[WEFT_STATE_RUNNING]
         - weft_spins_burnt_ns (weft_waits_spins (diagnosis->waits), thread, TRUE);
}

static int
compare_work (gconstpointer left, gconstpointer right, gpointer diagnosis)
{
  return WEFT_DESCENDING (work_ns (diagnosis, *(const WeftThread *const *) left),
                          work_ns (diagnosis, *(const WeftThread *const *) right));
}

/* A sample of spinning from the second half of those of @thread, or else from the first. */
static WeftTimedSample
find_spin (const WeftDiagnosis *diagnosis, const WeftThread *thread)
{
  const GArray *samples = weft_turns_samples (diagnosis->turns, thread);
  WeftTimedSample sample = { 0 };

  for (guint i = 0; i < samples->len; i++)
    {
      sample = g_array_index (samples, WeftTimedSample, (samples->len / 2 + i) % samples->len);
      if (weft_spins_classify (weft_waits_spins (diagnosis->waits), thread, sample.stack).role
          == WEFT_SPIN_BARRIER)
        break;
    }
  return sample;
}

/* A spinner that is switched out, or goes on to sleep, has lost that time too. */
static gint64
measure_loss_ns (const WeftDiagnosis *diagnosis, const WeftThread *thread)
{
  const GPtrArray *waits = weft_waits_of_thread (diagnosis->waits, thread);
  gint64 lost_ns = weft_spins_burnt_ns (weft_waits_spins (diagnosis->waits), thread, TRUE);

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];

      lost_ns += weft_waits_site (diagnosis->waits, wait->cause)->is_barrier ? wait->total_ns : 0;
    }
  return lost_ns;
}

WeftFinding *
weft_uneven_at_spinning_barrier (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *totals = weft_summary_threads (diagnosis->summary);
  const WeftThread *spinner = NULL;
  gint64 most_ns = WEFT_FLOOR_NS;
  WeftTimedSample spin;
  WeftFinding *finding;
  WeftImbalance *found;

  for (guint i = 0; i < totals->len; i++)
    {
      const WeftThread *thread = ((const WeftThreadTotal *) totals->pdata[i])->thread;
      const gint64 burnt_ns = weft_spins_burnt_ns (weft_waits_spins (diagnosis->waits), thread, TRUE);

      spinner = burnt_ns > most_ns ? thread : spinner;
      most_ns = MAX (most_ns, burnt_ns);
    }
  if (spinner == NULL)
    return NULL;
  spin = find_spin (diagnosis, spinner);
  finding = weft_finding_new (diagnosis, WEFT_FINDING_UNEVEN_WORK, spin.time_ns - WEFT_HALF_WINDOW_NS,
                              spin.time_ns + WEFT_HALF_WINDOW_NS);
  found = &finding->imbalance;
  *found = (WeftImbalance){ WEFT_MEETING_SPINNING_BARRIER, spin.stack };
  /* The slowest may never spin, so the peers are all the threads of that process that run as much. */
  for (guint i = 0; i < totals->len; i++)
    {
      const WeftThreadTotal *total = totals->pdata[i];

      if (total->thread->pid == spinner->pid
          && WEFT_IS (WEFT_MOST, total->state_ns[WEFT_STATE_RUNNING], most_ns))
        g_ptr_array_add (finding->threads, (gpointer) total->thread);
    }
  g_ptr_array_sort_with_data (finding->threads, compare_work, (gpointer) diagnosis);
  found->slowest_ns = (double) work_ns (diagnosis, finding->threads->pdata[0]);
  found->length_ns = found->slowest_ns;
  for (guint i = 0; i < finding->threads->len; i++)
    {
      const WeftThread *peer = finding->threads->pdata[i];
      const gint64 lost_ns = measure_loss_ns (diagnosis, peer);

      finding->cost_ns = weft_add_ns (finding->cost_ns, lost_ns);
      found->whole_ns += (double) (work_ns (diagnosis, peer) + lost_ns);
      found->others_ns += i > 0 ? (double) work_ns (diagnosis, peer) / (finding->threads->len - 1) : 0;
    }
  if (finding->threads->len < 2)
    g_clear_pointer (&finding, weft_finding_free);
  return finding;
}
