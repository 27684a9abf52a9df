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

/* A timer beside a stuck program changes nothing. But a program whose main thread ticks, or waits only for
 * one that does, runs by the clock. */
static gboolean
is_awaited (const WeftDiagnosis *diagnosis, const WeftThread *thread)
{
  const WeftThread *first =
      ((const WeftThreadTotal *) weft_summary_threads (diagnosis->summary)->pdata[0])->thread;
  const WeftLastWait *last = weft_waits_last (diagnosis->waits, first);

  return thread == first || (last != NULL && last->owner == thread)
         || (thread->tid == thread->pid && thread->pid != first->pid
             && weft_summary_thread (diagnosis->summary, first)->longest.cause != NULL
             && weft_summary_thread (diagnosis->summary, first)->longest.cause->kind == WEFT_KIND_CHILD);
}

/* Narrows @still to the longest wait of @total. FALSE if that thread shows the program to be alive. */
static gboolean
stands_still (const WeftDiagnosis *diagnosis, const WeftThreadTotal *total, WeftGap *still)
{
  const GPtrArray *waits = weft_waits_of_thread (diagnosis->waits, total->thread);
  const WeftWaitTotal *main_wait = waits->len > 0 ? waits->pdata[0] : NULL;

  if (main_wait == NULL || total->longest.cause == NULL || listens (diagnosis, main_wait->cause))
    return FALSE;
  if (is_ended_by_timers (main_wait) || main_wait->cause->kind == WEFT_KIND_SLEEP)
    return !is_awaited (diagnosis, total->thread)
           && !WEFT_IS (WEFT_NEGLIGIBLE, total->state_ns[WEFT_STATE_RUNNING],
                        weft_thread_total_watched_ns (total));
  *still =
      (WeftGap){ MAX (still->begin_ns, total->longest.start_ns), MIN (still->end_ns, total->longest.end_ns) };
  return TRUE;
}

/* Threads at the end of a chain tell more than those that wait for them. */
static int
rank (const WeftSite *site)
{
  return site->cause->kind == WEFT_KIND_STOPPED     ? 3
         : site->purpose == WEFT_PURPOSE_DEPENDENCY ? weft_cause_sends (site->cause) * 2
                                                    : 1 + (site->purpose != WEFT_PURPOSE_IDLE);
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

  for (guint i = 0; i < totals->len; i++)
    {
      const WeftThreadTotal *total = totals->pdata[i];

      if (total->end_ns <= middle_ns)
        still.begin_ns = MAX (still.begin_ns, total->end_ns);
      else if (total->start_ns > middle_ns)
        still.end_ns = MIN (still.end_ns, total->start_ns);
      else if (!stands_still (diagnosis, total, &still))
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
      const WeftSite *site = weft_waits_site (diagnosis->waits, total->longest.cause);

      weft_waits_mark_stuck (diagnosis->waits, total->thread, total->longest.cause);
      if (self.site == NULL || rank (site) > rank (self.site))
        {
          self.site = site;
          self.thread = total->thread;
        }
    }
  self.n_threads = standing->len;
  return self;
}
