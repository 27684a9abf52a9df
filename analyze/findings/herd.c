/* One call wakes many threads, and most of them find nothing to do. */
#include "analyze/findings/detectors.h"

typedef struct
{
  const WeftSite *site;
  const WeftWakerTotal *waker; /* the most frequent */
  GPtrArray *threads;
} Herd;

typedef struct
{
  const WeftThread *waker;
  gint64 wait_ns; /* when the wait began */
  gint64 time_ns;
  gint64 wasted_ns; /* from the wake-up to the next wait; 0 if the thread found work */
} Wake;

typedef struct
{
  guint64 n_calls;
  guint64 n_woken;
  guint64 n_futile;
  gint64 wasted_ns;
  guint most_futile; /* in the call that is shown */
  gint64 from_ns;
  gint64 to_ns;
} Tally;

static int
compare_threads (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING ((*(WeftThread *const *) right)->index, (*(WeftThread *const *) left)->index);
}

/* Returns the place with the most wake-ups at which several wait for work, or NULL. */
static const WeftSite *
find_site (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *sites = weft_waits_sites (diagnosis->waits);
  const WeftSite *best = NULL;

  for (guint i = 0; i < sites->len; i++)
    {
      const WeftSite *site = sites->pdata[i];

      if ((site->purpose == WEFT_PURPOSE_IDLE || site->purpose == WEFT_PURPOSE_DEPENDENCY)
          && !site->is_barrier && site->n_threads >= WEFT_SEVERAL
          && site->count >= (guint64) WEFT_SEVERAL * WEFT_MANY && site->by_threads_ns > 0
          && (best == NULL || site->count > best->count))
        best = site;
    }
  return best;
}

static void
gather (Herd *herd)
{
  g_autoptr (GHashTable) seen = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < herd->site->waits->len; i++)
    {
      const WeftWaitTotal *wait = herd->site->waits->pdata[i];

      if (wait->count >= WEFT_SEVERAL && g_hash_table_add (seen, (gpointer) wait->thread))
        g_ptr_array_add (herd->threads, (gpointer) wait->thread);
      for (guint k = 0; wait->wakers != NULL && k < wait->wakers->len; k++)
        {
          const WeftWakerTotal *by = wait->wakers->pdata[k];

          if (by->waker.thread != NULL && (herd->waker == NULL || by->count > herd->waker->count))
            herd->waker = by;
        }
    }
  g_ptr_array_sort (herd->threads, compare_threads);
}

static void
collect_wakes (const WeftDiagnosis *diagnosis, const Herd *herd, const WeftThread *thread, GArray *wakes)
{
  gint64 next_wait_ns = -1; /* in the same place, with only the mutex in between */
  gint64 run_ns = 0;
  WeftTurnCursor cursor;

  weft_turn_cursor_init (&cursor, diagnosis->turns, thread);
  while (weft_turn_cursor_previous (&cursor))
    {
      const WeftTurn *turn = &cursor.turn;
      const WeftCause *wait = turn->shape->wait;

      if (weft_waits_site (diagnosis->waits, wait) == herd->site)
        {
          const gboolean futile = next_wait_ns >= 0 && run_ns <= WEFT_NO_WORK_NS;
          const Wake wake = { turn->shape->waker, turn->wait_ns, turn->ready_ns,
                              futile ? next_wait_ns - turn->ready_ns : 0 };

          if (wake.waker != NULL)
            g_array_append_val (wakes, wake);
          next_wait_ns = turn->wait_ns;
          run_ns = 0;
        }
      else if (turn->ready_ns > turn->wait_ns
               && weft_waits_purpose (diagnosis->waits, wait) != WEFT_PURPOSE_LOCK)
        next_wait_ns = -1;
      run_ns += turn->wait_ns - turn->start_ns;
    }
}

static int
compare_wakes (gconstpointer left, gconstpointer right)
{
  const Wake *a = left;
  const Wake *b = right;

  return a->waker != b->waker ? WEFT_DESCENDING (a->waker->index, b->waker->index)
                              : WEFT_DESCENDING (b->time_ns, a->time_ns);
}

static void
count_call (Tally *tally, const Wake *wakes, guint n_wakes)
{
  gint64 end_ns = 0;
  guint n_futile = 0;

  for (guint i = 0; i < n_wakes; i++)
    {
      n_futile += wakes[i].wasted_ns > 0;
      tally->wasted_ns = weft_add_ns (tally->wasted_ns, wakes[i].wasted_ns);
      end_ns = MAX (end_ns, wakes[i].time_ns + wakes[i].wasted_ns);
    }
  tally->n_calls++;
  tally->n_woken += n_wakes;
  tally->n_futile += n_futile;
  if (n_futile > tally->most_futile)
    {
      const gint64 margin_ns = (end_ns - wakes[0].time_ns) / 4;

      tally->most_futile = n_futile;
      tally->from_ns = wakes[0].time_ns - margin_ns;
      tally->to_ns = weft_add_ns (end_ns, margin_ns);
    }
}

static Tally
count_calls (const WeftDiagnosis *diagnosis, const Herd *herd)
{
  g_autoptr (GArray) all = g_array_new (FALSE, FALSE, sizeof (Wake));
  Tally tally = { 0 };
  const Wake *wakes;
  guint first = 0;

  for (guint i = 0; i < herd->threads->len; i++)
    collect_wakes (diagnosis, herd, herd->threads->pdata[i], all);
  g_array_sort (all, compare_wakes);
  wakes = (const Wake *) all->data;
  /* The wake-ups of one call follow each other closely. */
  for (guint i = 1; i <= all->len; i++)
    if (i == all->len || wakes[i].waker != wakes[first].waker || wakes[i].wait_ns > wakes[first].time_ns
        || wakes[i].time_ns - wakes[i - 1].time_ns > 2 * WEFT_NO_WORK_NS)
      {
        if (i - first >= WEFT_SEVERAL)
          count_call (&tally, wakes + first, i - first);
        first = i;
      }
  return tally;
}

void
weft_detect_herd (WeftDiagnosis *diagnosis)
{
  const gint64 *state_ns = weft_summary_total (diagnosis->summary)->state_ns;
  g_autoptr (GPtrArray) threads = g_ptr_array_new ();
  Herd herd = { find_site (diagnosis), .threads = threads };
  WeftFinding *finding;
  Tally tally;

  if (herd.site == NULL)
    return;
  gather (&herd);
  /* Threads that release each other are passing something round. */
  if (herd.waker == NULL || g_ptr_array_find (threads, herd.waker->waker.thread, NULL))
    return;
  tally = count_calls (diagnosis, &herd);
  if (tally.n_calls < WEFT_MANY || !WEFT_IS (WEFT_MOST, tally.n_futile, tally.n_woken)
      || !WEFT_IS (WEFT_NEGLIGIBLE, tally.wasted_ns, weft_diagnosis_elapsed_ns (diagnosis))
      || !WEFT_IS (WEFT_NOTABLE, tally.wasted_ns,
                   weft_add_ns (state_ns[WEFT_STATE_RUNNING], state_ns[WEFT_STATE_READY])))
    return;
  finding = weft_diagnosis_add (diagnosis, WEFT_FINDING_THUNDERING_HERD, tally.from_ns, tally.to_ns);
  finding->herd =
      (WeftHerd){ herd.site->cause, &herd.waker->waker, tally.n_calls, tally.n_woken, tally.n_futile };
  finding->cost_ns = tally.wasted_ns;
  finding->delay_ns = tally.to_ns - tally.from_ns;
  g_ptr_array_add (finding->sites, (gpointer) herd.site);
  g_ptr_array_extend (finding->threads, threads, NULL, NULL);
  if (herd.waker->waker.thread->selected)
    g_ptr_array_add (finding->culprits, (gpointer) herd.waker->waker.thread);
}
