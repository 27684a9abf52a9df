/* A virtual machine stops the program's threads, mostly to collect garbage. */
#include "analyze/findings/detectors.h"

static int
compare_starts (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING (((const WeftPause *) right)->from_ns, ((const WeftPause *) left)->from_ns);
}

/* Returns: (transfer full): the times at which any of the @threads is stopped. A thread that was asleep
 * anyway shows nothing of a pause. */
static GArray *
find_pauses (const WeftDiagnosis *diagnosis, const GPtrArray *threads)
{
  GArray *pauses = g_array_new (FALSE, FALSE, sizeof (WeftPause));
  WeftTurnCursor cursor;
  WeftPause *all;
  guint n_kept = 0;

  for (guint i = 0; i < threads->len; i++)
    for (weft_turn_cursor_init (&cursor, diagnosis->turns, threads->pdata[i]);
         weft_turn_cursor_previous (&cursor);)
      if (cursor.turn.shape->wait != NULL && cursor.turn.shape->wait->kind == WEFT_KIND_SAFEPOINT)
        g_array_append_vals (pauses, &(WeftPause){ cursor.turn.wait_ns, cursor.turn.ready_ns }, 1);
  g_array_sort (pauses, compare_starts);
  all = (WeftPause *) pauses->data;
  for (guint i = 0; i < pauses->len; i++)
    if (n_kept > 0 && all[i].from_ns - all[n_kept - 1].to_ns <= WEFT_NO_WORK_NS)
      all[n_kept - 1].to_ns = MAX (all[n_kept - 1].to_ns, all[i].to_ns);
    else
      all[n_kept++] = all[i];
  return g_array_set_size (pauses, n_kept);
}

static const WeftThread *
find_waker (const WeftWaitTotal *wait, guint index, GHashTable *stopped)
{
  const WeftThread *waker = ((const WeftWakerTotal *) wait->wakers->pdata[index])->waker.thread;

  return waker != NULL && waker->selected && !g_hash_table_contains (stopped, waker) ? waker : NULL;
}

/* The machine's own thread that ends the pauses, or else the workers that it waits for. */
static void
add_culprits (WeftFinding *finding, const WeftThread *master, GHashTable *stopped)
{
  const WeftDiagnosis *diagnosis = finding->diagnosis;
  const GPtrArray *waits = weft_waits_of_thread (diagnosis->waits, master);
  const gint64 own_ns = weft_summary_thread (diagnosis->summary, master)->state_ns[WEFT_STATE_RUNNING];

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];

      for (guint k = 0; wait->wakers != NULL && k < wait->wakers->len; k++)
        {
          const WeftThread *worker = find_waker (wait, k, stopped);
          const gint64 running_ns =
              worker != NULL ? weft_summary_thread (diagnosis->summary, worker)->state_ns[WEFT_STATE_RUNNING]
                             : 0;

          if (running_ns > own_ns && WEFT_IS (WEFT_MUCH, running_ns, finding->gc.total_ns)
              && !g_ptr_array_find (finding->culprits, worker, NULL))
            g_ptr_array_add (finding->culprits, (gpointer) worker);
        }
    }
  if (finding->culprits->len == 0)
    g_ptr_array_add (finding->culprits, (gpointer) master);
}

void
weft_detect_gc_pauses (WeftDiagnosis *diagnosis)
{
  const GPtrArray *waits = weft_summary_waits (diagnosis->summary);
  g_autoptr (GPtrArray) stops = g_ptr_array_new ();
  g_autoptr (GPtrArray) threads = g_ptr_array_new ();
  g_autoptr (GHashTable) seen = g_hash_table_new (NULL, NULL);
  g_autoptr (GArray) pauses = NULL;
  WeftGcPauses found = { 0 };
  WeftPause longest = { 0 };
  const WeftThread *master = NULL;
  gint64 allocating_ns = 0;
  WeftFinding *finding;

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];

      if (wait->cause->kind != WEFT_KIND_SAFEPOINT)
        continue;
      g_ptr_array_add (stops, (gpointer) wait);
      if (g_hash_table_add (seen, (gpointer) wait->thread))
        g_ptr_array_add (threads, (gpointer) wait->thread);
    }
  pauses = find_pauses (diagnosis, threads);
  for (guint i = 0; i < pauses->len; i++)
    {
      const WeftPause pause = g_array_index (pauses, WeftPause, i);

      found.total_ns += pause.to_ns - pause.from_ns;
      if (pause.to_ns - pause.from_ns > found.max_ns)
        {
          found.max_ns = pause.to_ns - pause.from_ns;
          longest = pause;
        }
    }
  if (!weft_diagnosis_minds (diagnosis, found.total_ns, WEFT_NOTABLE) && found.max_ns < WEFT_STALL_NS)
    return;
  finding = weft_diagnosis_add (diagnosis, WEFT_FINDING_GC_PAUSES, longest.from_ns - found.max_ns / 4,
                                weft_add_ns (longest.to_ns, found.max_ns / 4));
  g_ptr_array_extend (finding->threads, threads, NULL, NULL);
  for (guint i = 0; i < stops->len; i++)
    {
      const WeftWaitTotal *wait = stops->pdata[i];
      const WeftSite *site = weft_waits_site (diagnosis->waits, wait->cause);

      finding->cost_ns = weft_add_ns (finding->cost_ns, wait->total_ns);
      if (g_hash_table_add (seen, (gpointer) site))
        g_ptr_array_add (finding->sites, (gpointer) site);
      for (guint k = 0; master == NULL && wait->wakers != NULL && k < wait->wakers->len; k++)
        master = find_waker (wait, k, seen);
      if (!wait->cause->needs_memory)
        continue;
      allocating_ns = weft_add_ns (allocating_ns, wait->total_ns);
      found.allocation = found.allocation != NULL ? found.allocation : wait->cause->stack;
    }
  if (!WEFT_IS (WEFT_MOST, allocating_ns, found.total_ns))
    found.allocation = NULL;
  finding->gc = found;
  finding->delay_ns = found.max_ns;
  finding->pauses = g_steal_pointer (&pauses);
  if (master != NULL)
    add_culprits (finding, master, seen);
}
