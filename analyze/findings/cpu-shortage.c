#include "analyze/findings/cpu-shortage.h"

#include "render/words/phrases.h"
#include "trace/sampling.h"
#include "trace/text.h"

/* A thread is named when it loses this share of what the worst off does. */
#define MIN_SHARE_OF_WORST (1.0 / 3)
#define MIN_WINDOW_MARGIN_NS (10 * WEFT_NS_PER_MS)
#define MAX_SWITCHES_OF_IDLER 8
#define MAX_DEMAND_OF_IDLER 0.2

gint64
weft_shortage_queued_ns (const WeftDiagnosis *diagnosis, const WeftThreadTotal *total, WeftReadyReason reason)
{
  const gint64 wanted_ns = total->state_ns[WEFT_STATE_RUNNING] + total->state_ns[WEFT_STATE_READY];

  if (total->n_switches <= MAX_SWITCHES_OF_IDLER
      && (double) wanted_ns < (double) weft_thread_total_watched_ns (total) * MAX_DEMAND_OF_IDLER)
    return 0;
  return diagnosis->run_queue->threads[total->thread->index].queued_ns[reason];
}

static int
compare_losses (gconstpointer left, gconstpointer right, gpointer data)
{
  const gint64 *lost_ns = data;

  return WEFT_DESCENDING (lost_ns[(*(WeftThread *const *) left)->index],
                          lost_ns[(*(WeftThread *const *) right)->index]);
}

static void
set_window (WeftFinding *finding, const WeftTimeline *timeline, const WeftReadyWait *wait)
{
  const gint64 margin_ns = MAX ((wait->end_ns - wait->start_ns) / 2, MIN_WINDOW_MARGIN_NS);
  const gint64 from_ns = weft_timeline_from_ns (timeline);

  finding->from_ns = MAX (wait->start_ns - margin_ns, from_ns);
  finding->to_ns = MIN (weft_add_ns (MAX (wait->end_ns, from_ns), margin_ns), weft_timeline_to_ns (timeline));
}

double
weft_shortage_measure (WeftFinding *finding, const WeftDiagnosis *diagnosis, const gint64 *lost_ns,
                       WeftReadyReason reason)
{
  const GPtrArray *totals = weft_summary_threads (diagnosis->summary);
  double wanted_ns = 0;
  gint64 worst_ns = 1;

  for (guint i = 0; i < totals->len; i++)
    worst_ns = MAX (worst_ns, lost_ns[((const WeftThreadTotal *) totals->pdata[i])->thread->index]);
  for (guint i = 0; i < totals->len; i++)
    {
      const WeftThreadTotal *total = totals->pdata[i];

      finding->cost_ns = weft_add_ns (finding->cost_ns, lost_ns[total->thread->index]);
      wanted_ns += (double) total->state_ns[WEFT_STATE_RUNNING] + (double) total->state_ns[WEFT_STATE_READY];
      if ((double) lost_ns[total->thread->index] >= (double) worst_ns * MIN_SHARE_OF_WORST)
        g_ptr_array_add (finding->threads, (gpointer) total->thread);
    }
  g_ptr_array_sort_with_data (finding->threads, compare_losses, (gpointer) lost_ns);
  set_window (finding, diagnosis->timeline, &diagnosis->run_queue->longest[reason]);
  return wanted_ns;
}

void
weft_shortage_add_hot_function (WeftFinding *finding, const WeftDiagnosis *diagnosis)
{
  const GPtrArray *functions = weft_summary_functions (diagnosis->summary);
  const WeftFunctionTotal *hottest = functions->len > 0 ? functions->pdata[0] : NULL;
  g_autofree char *name = NULL;
  g_autofree char *share = NULL;

  if (hottest == NULL || (hottest->function == NULL && hottest->module == NULL)
      || weft_summary_samples_due (diagnosis->summary) > weft_summary_total (diagnosis->summary)->n_samples
      || !weft_samples_are_time (weft_timeline_recording (diagnosis->timeline)))
    return;
  name = weft_phrase_function (hottest);
  share = weft_phrase_percent ((double) hottest->self_samples,
                               (double) weft_summary_samples_due (diagnosis->summary));
  g_ptr_array_add (finding->details,
                   g_strdup_printf ("The program spends %s of its CPU time in %s.", share, name));
}
