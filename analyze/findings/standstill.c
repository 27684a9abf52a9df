/* Nothing moves, and nothing listens for input that would move it. An idle program and a hung one then look
 * alike. */
#include "analyze/findings/detectors.h"

static gboolean
is_ended_by_timers (const WeftWaitTotal *wait)
{
  for (guint i = 0; wait->wakers != NULL && i < wait->wakers->len; i++)
    {
      const WeftWakerTotal *by = wait->wakers->pdata[i];

      if (by->waker.source != WEFT_WAKER_INTERRUPT && by->waker.source != WEFT_WAKER_UNKNOWN && by->count > 1)
        return FALSE;
    }
  return wait->wakers != NULL
         && (wait->cause->kind == WEFT_KIND_SLEEP || wait->cause->timed || wait->count > 1);
}

/* A pipe may lead to a recorded thread that is just as stuck. */
static gboolean
listens (const WeftDiagnosis *diagnosis, const WeftCause *cause)
{
  return weft_waits_purpose (diagnosis->waits, cause) == WEFT_PURPOSE_IDLE
         && (cause->kind == WEFT_KIND_POLL || cause->kind == WEFT_KIND_ASYNC || weft_cause_listens (cause));
}

/* Narrows @still to the longest wait of @total. FALSE if that thread shows the program to be alive.
 * A timer beside a stuck program changes nothing. But where the first thread ticks, or one of those that it
 * has
 * @awaited, the program runs by the clock. */
static gboolean
stands_still (const WeftDiagnosis *diagnosis, const WeftThreadTotal *total, GHashTable *awaited,
              WeftGap *still)
{
  const GPtrArray *waits = weft_waits_of_thread (diagnosis->waits, total->thread);
  const WeftWaitTotal *main_wait = waits->len > 0 ? waits->pdata[0] : NULL;

  if (main_wait == NULL || total->longest.cause == NULL || listens (diagnosis, main_wait->cause))
    return FALSE;
  if (is_ended_by_timers (main_wait) || main_wait->cause->kind == WEFT_KIND_SLEEP)
    return !g_hash_table_contains (awaited, total->thread)
           && !WEFT_IS (WEFT_NEGLIGIBLE, total->state_ns[WEFT_STATE_RUNNING],
                        weft_thread_total_watched_ns (total));
  *still =
      (WeftGap){ MAX (still->begin_ns, total->longest.start_ns), MIN (still->end_ns, total->longest.end_ns) };
  return TRUE;
}

/* A stop explains all the rest. Otherwise the longest chain tells most, and then a wait that is no rest. */
static guint
rank (const WeftDiagnosis *diagnosis, const WeftThreadTotal *total)
{
  const WeftCause *cause = total->longest.cause;
  const WeftWaitLink *link = weft_wait_graph_link (diagnosis->graph, total->thread);
  const WeftPurpose purpose = weft_waits_purpose (diagnosis->waits, cause);
  g_autoptr (GArray) chain = NULL;

  if (cause->kind == WEFT_KIND_STOPPED)
    return G_MAXUINT;
  chain =
      link != NULL && link->cause == cause ? weft_wait_graph_chain (diagnosis->graph, total->thread) : NULL;
  return 3 * (chain != NULL ? chain->len : 1)
         + (purpose == WEFT_PURPOSE_DEPENDENCY ? weft_cause_sends (cause) * 2
                                               : 1 + (purpose != WEFT_PURPOSE_IDLE));
}

/* Any standstill of over half the watched time covers the middle of it. */
WeftLimit
weft_standstill_find (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *totals = weft_summary_threads (diagnosis->summary);
  const WeftThreadTotal *range = weft_summary_total (diagnosis->summary);
  const gint64 middle_ns = weft_summary_coverage (diagnosis->summary)->middle_ns;
  WeftLimit self = { WEFT_LIMIT_STANDSTILL, .whole_ns = weft_diagnosis_elapsed_ns (diagnosis) };
  WeftGap still = { range->start_ns, range->end_ns };
  g_autoptr (GPtrArray) standing = g_ptr_array_new ();
  g_autoptr (GHashTable) awaited =
      weft_wait_graph_awaited (diagnosis->graph, ((const WeftThreadTotal *) totals->pdata[0])->thread);
  guint best = 0;

  for (guint i = 0; i < totals->len; i++)
    {
      const WeftThreadTotal *total = totals->pdata[i];

      if (total->end_ns <= middle_ns)
        still.begin_ns = MAX (still.begin_ns, total->end_ns);
      else if (total->start_ns > middle_ns)
        still.end_ns = MIN (still.end_ns, total->start_ns);
      else if (!stands_still (diagnosis, total, awaited, &still))
        return (WeftLimit){ 0 };
      else if (total->longest.cause->kind != WEFT_KIND_SLEEP
               && WEFT_IS (WEFT_MOST, total->longest.end_ns - total->longest.start_ns, self.whole_ns))
        g_ptr_array_add (standing, (gpointer) total);
      else
        self.count++;
    }
  self.part_ns = still.end_ns - still.begin_ns;
  if (standing->len == 0 || self.part_ns <= self.whole_ns / 2)
    return (WeftLimit){ 0 };
  for (guint i = 0; i < standing->len; i++)
    {
      const WeftThreadTotal *total = standing->pdata[i];
      const guint own = rank (diagnosis, total);

      weft_waits_mark_stuck (diagnosis->waits, total->thread, total->longest.cause);
      if (own > best)
        {
          best = own;
          self.site = weft_waits_site (diagnosis->waits, total->longest.cause);
          self.thread = total->thread;
        }
    }
  self.n_threads = standing->len;
  return self;
}

GArray *
weft_standstill_chain (const WeftDiagnosis *diagnosis)
{
  const WeftThread *thread = diagnosis->limit.kind == WEFT_LIMIT_STANDSTILL ? diagnosis->limit.thread : NULL;
  const WeftWaitLink *link = weft_wait_graph_link (diagnosis->graph, thread);

  return link != NULL && link->cause == weft_summary_thread (diagnosis->summary, thread)->longest.cause
             ? weft_wait_graph_chain (diagnosis->graph, thread)
             : NULL;
}
