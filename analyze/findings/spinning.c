/* Contention that burns CPU and rarely sleeps, and an event loop that never does. */
#include "analyze/findings/detectors.h"
#include "analyze/stacks/call-site.h"

static int
compare_spinners (gconstpointer left, gconstpointer right, gpointer spins)
{
  return WEFT_DESCENDING (weft_spins_burnt_ns (spins, *(const WeftThread *const *) left, FALSE),
                          weft_spins_burnt_ns (spins, *(const WeftThread *const *) right, FALSE));
}

/* The line that takes a lock says more than the one that releases it. */
static gboolean
is_named_lock (const WeftFrame *frame)
{
  return frame->function != NULL && strstr (weft_frame_original (frame)->function, "unlock") == NULL;
}

/* The commonest of the samples of spinning of @thread, in a named lock if any is, and its middle time. */
static WeftTimedSample
find_typical_sample (const WeftDiagnosis *diagnosis, const WeftThread *thread)
{
  const GArray *samples = weft_turns_samples (diagnosis->turns, thread);
  g_autoptr (GHashTable) counts = g_hash_table_new (NULL, NULL);
  WeftTimedSample typical = g_array_index (samples, WeftTimedSample, 0);
  gboolean has_name = FALSE;
  gsize most = 0;
  gsize n_seen = 0;

  for (guint i = 0; i < samples->len; i++)
    {
      const WeftStack *stack = g_array_index (samples, WeftTimedSample, i).stack;
      const gsize count = GPOINTER_TO_SIZE (g_hash_table_lookup (counts, stack)) + 1;
      const WeftSpinClass class = weft_spins_classify (weft_waits_spins (diagnosis->waits), thread, stack);
      gboolean named;

      if (class.role == WEFT_SPIN_NONE || class.role == WEFT_SPIN_BARRIER)
        continue;
      named = is_named_lock (stack->frames[class.frame]);
      g_hash_table_insert (counts, (gpointer) stack, GSIZE_TO_POINTER (count));
      if (named > has_name || (named == has_name && count > most))
        {
          has_name = named;
          most = count;
          typical.stack = stack;
        }
    }
  for (guint i = 0; n_seen <= most / 2 && i < samples->len; i++)
    {
      n_seen += g_array_index (samples, WeftTimedSample, i).stack == typical.stack;
      typical.time_ns = g_array_index (samples, WeftTimedSample, i).time_ns;
    }
  return typical;
}

static gint64
add_up_sleep (const WeftDiagnosis *diagnosis, const GPtrArray *threads, guint64 *n_sleeps)
{
  gint64 asleep_ns = 0;

  for (guint i = 0; i < threads->len; i++)
    {
      const GPtrArray *waits = weft_waits_of_thread (diagnosis->waits, threads->pdata[i]);

      for (guint k = 0; k < waits->len; k++)
        {
          const WeftWaitTotal *wait = waits->pdata[k];

          if (weft_waits_purpose (diagnosis->waits, wait->cause) != WEFT_PURPOSE_LOCK)
            continue;
          asleep_ns = weft_add_ns (asleep_ns, wait->total_ns);
          *n_sleeps += wait->count;
        }
    }
  return asleep_ns;
}

static void
report (WeftDiagnosis *diagnosis, const GPtrArray *threads, gint64 burnt_ns)
{
  const WeftSpins *spins = weft_waits_spins (diagnosis->waits);
  const WeftTimedSample typical = find_typical_sample (diagnosis, threads->pdata[0]);
  WeftSpinning spinning = { weft_spins_classify (spins, threads->pdata[0], typical.stack), typical.stack };
  guint64 n_sleeps = 0;
  WeftFinding *finding;

  spinning.asleep_ns = add_up_sleep (diagnosis, threads, &n_sleeps);
  /* Going to sleep costs CPU time too, and threads that both yield and sleep yield with the lock held. */
  if (!WEFT_IS (WEFT_MOST, burnt_ns, (double) n_sleeps * WEFT_NO_WORK_NS)
      || (spinning.class.role == WEFT_SPIN_YIELD && WEFT_IS (WEFT_NOTABLE, spinning.asleep_ns, burnt_ns)))
    return;
  finding = weft_diagnosis_add (diagnosis, WEFT_FINDING_SPINNING, typical.time_ns - WEFT_HALF_WINDOW_NS,
                                typical.time_ns + WEFT_HALF_WINDOW_NS);
  finding->spinning = spinning;
  finding->cost_ns = burnt_ns;
  finding->lock = spinning.class.role == WEFT_SPIN_MUTEX ? weft_spins_lock (spins, typical.stack) : NULL;
  if (finding->lock != NULL)
    g_ptr_array_add (finding->sites, (gpointer) finding->lock->site);
  g_ptr_array_extend (finding->threads, (GPtrArray *) threads, NULL, NULL);
}

void
weft_detect_spinning (WeftDiagnosis *diagnosis)
{
  const GPtrArray *totals = weft_summary_threads (diagnosis->summary);
  const WeftThreadTotal *all = weft_summary_total (diagnosis->summary);
  const WeftSpins *spins = weft_waits_spins (diagnosis->waits);
  g_autoptr (GPtrArray) threads = g_ptr_array_new ();
  gint64 burnt_ns = 0;

  for (guint i = 0; i < totals->len; i++)
    {
      const WeftThreadTotal *total = totals->pdata[i];
      const gint64 own_ns = weft_spins_burnt_ns (spins, total->thread, FALSE);

      if (!WEFT_IS (WEFT_NOTABLE, own_ns, total->state_ns[WEFT_STATE_RUNNING]))
        continue;
      burnt_ns = weft_add_ns (burnt_ns, own_ns);
      g_ptr_array_add (threads, (gpointer) total->thread);
    }
  if (all->n_samples < WEFT_MANY || !weft_diagnosis_minds (diagnosis, burnt_ns, WEFT_NOTABLE)
      || !WEFT_IS (1 - WEFT_NEARLY_ALL, burnt_ns, all->state_ns[WEFT_STATE_RUNNING]))
    return;
  g_ptr_array_sort_with_data (threads, compare_spinners, (gpointer) spins);
  report (diagnosis, threads, burnt_ns);
}
