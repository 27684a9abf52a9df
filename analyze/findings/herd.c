/* One call wakes many threads, and most of them find nothing to do. */
#include "analyze/findings/flow.h"

#include "render/words/phrases.h"

#define MIN_HERD 4
#define MIN_CALLS 20
#define MIN_FUTILE_SHARE 0.6
#define MIN_COST_NS (2 * WEFT_NS_PER_MS)
#define MIN_COST_SHARE 0.1
/* The wake-ups of one call follow each other at least this closely. */
#define CALL_GAP_NS (100 * WEFT_NS_PER_US)
/* A thread that waits again after running no longer than this did no work. */
#define FUTILE_RUN_NS (50 * WEFT_NS_PER_US)

/* The threads that wait in one place. The stack is the key, since a condition variable has two addresses. */
typedef struct
{
  const WeftCause *cause;
  const WeftWakerTotal *waker; /* the most frequent */
  GPtrArray *threads;
  guint64 n_wakes;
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

static void
herd_free (gpointer data)
{
  g_ptr_array_unref (((Herd *) data)->threads);
  g_free (data);
}

static gboolean
can_wake_many (const WeftWaitTotal *wait)
{
  const WeftKind kind = wait->cause->kind;

  return wait->wakers != NULL && wait->cause->stack->n_frames > 0
         && (kind == WEFT_KIND_CONDVAR || kind == WEFT_KIND_FUTEX || kind == WEFT_KIND_POLL
             || kind == WEFT_KIND_SOCKET || kind == WEFT_KIND_PIPE)
         && !weft_flow_is_barrier (wait->cause);
}

static void
count_wakers (Herd *herd, const WeftWaitTotal *wait)
{
  static const char *const wakes_one[] = { "cond_signal", "notify_one", NULL };

  for (guint i = 0; i < wait->wakers->len; i++)
    {
      const WeftWakerTotal *waker = wait->wakers->pdata[i];

      if (waker->waker.thread == NULL || weft_flow_stack_mentions (waker->waker.stack, wakes_one))
        continue;
      herd->n_wakes += waker->count;
      if (herd->waker == NULL || waker->count > herd->waker->count)
        herd->waker = waker;
    }
}

static int
compare_threads (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING ((*(WeftThread *const *) right)->index, (*(WeftThread *const *) left)->index);
}

static void
drop_repeats (GPtrArray *threads)
{
  guint n_kept = 0;

  g_ptr_array_sort (threads, compare_threads);
  for (guint i = 0; i < threads->len; i++)
    if (n_kept == 0 || threads->pdata[n_kept - 1] != threads->pdata[i])
      threads->pdata[n_kept++] = threads->pdata[i];
  g_ptr_array_set_size (threads, (int) n_kept);
}

/* Returns the herd with the most wake-ups, or NULL. @herds owns it. */
static const Herd *
find_herd (const WeftSummary *summary, GPtrArray *herds)
{
  const GPtrArray *waits = weft_summary_waits (summary);
  g_autoptr (GHashTable) by_stack = g_hash_table_new (NULL, NULL);
  const Herd *best = NULL;

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];
      Herd *herd;

      if (wait->count < MIN_CALLS / 4 || !can_wake_many (wait))
        continue;
      herd = g_hash_table_lookup (by_stack, wait->cause->stack);
      if (herd == NULL)
        {
          herd = g_new (Herd, 1);
          *herd = (Herd){ .cause = wait->cause, .threads = g_ptr_array_new () };
          g_ptr_array_add (herds, herd);
          g_hash_table_insert (by_stack, (gpointer) wait->cause->stack, herd);
        }
      if (g_strcmp0 (wait->cause->object, herd->cause->object) < 0)
        herd->cause = wait->cause;
      g_ptr_array_add (herd->threads, (gpointer) wait->thread);
      count_wakers (herd, wait);
    }
  for (guint i = 0; i < herds->len; i++)
    {
      Herd *herd = herds->pdata[i];

      drop_repeats (herd->threads);
      if (herd->threads->len >= MIN_HERD && herd->n_wakes >= (guint64) MIN_HERD * MIN_CALLS
          && (best == NULL || herd->n_wakes > best->n_wakes))
        best = herd;
    }
  return best;
}

static void
collect_wakes (const WeftTurns *index, const Herd *herd, const WeftThread *thread, GArray *wakes)
{
  gint64 next_wait_ns = -1; /* in the same place, with only the mutex in between */
  gint64 run_ns = 0;
  WeftTurnCursor cursor;

  weft_turn_cursor_init (&cursor, index, thread);
  while (weft_turn_cursor_previous (&cursor))
    {
      const WeftTurn *turn = &cursor.turn;
      const WeftCause *wait = turn->shape->wait;

      if (wait != NULL && wait->stack == herd->cause->stack && wait->kind == herd->cause->kind)
        {
          const gboolean futile = next_wait_ns >= 0 && run_ns <= FUTILE_RUN_NS;
          const Wake wake = { turn->shape->waker, turn->wait_ns, turn->ready_ns,
                              futile ? next_wait_ns - turn->ready_ns : 0 };

          if (wake.waker != NULL)
            g_array_append_val (wakes, wake);
          next_wait_ns = turn->wait_ns;
          run_ns = 0;
        }
      else if (turn->ready_ns > turn->wait_ns && (wait == NULL || wait->kind != WEFT_KIND_MUTEX))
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
count_calls (const WeftTurns *index, const Herd *herd)
{
  g_autoptr (GArray) all = g_array_new (FALSE, FALSE, sizeof (Wake));
  Tally tally = { 0 };
  const Wake *wakes;
  guint first = 0;

  for (guint i = 0; i < herd->threads->len; i++)
    collect_wakes (index, herd, herd->threads->pdata[i], all);
  g_array_sort (all, compare_wakes);
  wakes = (const Wake *) all->data;
  for (guint i = 1; i <= all->len; i++)
    if (i == all->len || wakes[i].waker != wakes[first].waker || wakes[i].wait_ns > wakes[first].time_ns
        || wakes[i].time_ns - wakes[i - 1].time_ns > CALL_GAP_NS)
      {
        if (i - first >= MIN_HERD)
          count_call (&tally, wakes + first, i - first);
        first = i;
      }
  return tally;
}

static void
report (WeftDiagnosis *diagnosis, const Herd *herd, const Tally *tally)
{
  WeftFinding *finding =
      weft_findings_add (diagnosis, WEFT_FINDING_THUNDERING_HERD, tally->from_ns, tally->to_ns);
  g_autofree char *share = weft_phrase_percent ((double) tally->n_futile, (double) tally->n_woken);
  g_autofree char *waker = weft_phrase_waker (&herd->waker->waker);
  g_autofree char *calls = weft_text_count (tally->n_calls);
  g_autofree char *site = weft_phrase_in_site (herd->cause->stack);
  g_autofree char *futile = weft_text_count (tally->n_futile);
  g_autofree char *wasted = weft_text_duration (tally->wasted_ns);

  g_ptr_array_extend (finding->threads, herd->threads, NULL, NULL);
  finding->cost_ns = tally->wasted_ns;
  finding->object = weft_phrase_object (herd->cause);
  finding->headline = g_strdup_printf ("%.0f threads are woken at a time, and %s go straight back to wait",
                                       (double) tally->n_woken / (double) tally->n_calls, share);
  g_ptr_array_add (
      finding->details,
      g_strdup_printf ("That happens %s times to the threads that wait%s; the usual waker is %s.", calls,
                       site, waker));
  g_ptr_array_add (
      finding->details,
      g_strdup_printf ("%s wake-ups lead to no work, and take %s of thread time.", futile, wasted));
  finding->advice = g_strdup (herd->cause->kind == WEFT_KIND_POLL
                                  ? "Give each thread a descriptor of its own, or use EPOLLEXCLUSIVE."
                                  : "Wake one thread for each piece of work: signal instead of broadcast.");
}

static gboolean
conclude (G_GNUC_UNUSED gpointer state, WeftDiagnosis *diagnosis, G_GNUC_UNUSED GError **error)
{
  const gint64 *state_ns = weft_summary_total (diagnosis->summary)->state_ns;
  g_autoptr (GPtrArray) herds = g_ptr_array_new_with_free_func (herd_free);
  const Herd *herd = find_herd (diagnosis->summary, herds);
  Tally tally;

  /* Threads that release each other are passing a barrier or a lock. */
  if (herd == NULL || g_ptr_array_find (herd->threads, herd->waker->waker.thread, NULL))
    return TRUE;
  tally = count_calls (diagnosis->path->index, herd);
  if (tally.n_calls >= MIN_CALLS && (double) tally.n_futile >= MIN_FUTILE_SHARE * (double) tally.n_woken
      && tally.wasted_ns >= MAX (MIN_COST_NS, weft_findings_elapsed_ns (diagnosis) / 100)
      && (double) tally.wasted_ns
             >= MIN_COST_SHARE
                    * ((double) state_ns[WEFT_STATE_RUNNING] + (double) state_ns[WEFT_STATE_READY]))
    report (diagnosis, herd, &tally);
  return TRUE;
}

const WeftAnalysis weft_herd_analysis = { .conclude = conclude };
