/* Threads that sleep and look again instead of being woken. */
#include "analyze/findings/detectors.h"

static gint64
measure_on_path_ns (const WeftDiagnosis *diagnosis, const WeftSite *site)
{
  gint64 on_path_ns = 0;

  for (guint i = 0; i < diagnosis->path->waits->len; i++)
    {
      const WeftPathWait *wait = diagnosis->path->waits->pdata[i];

      on_path_ns += weft_waits_site (diagnosis->waits, wait->cause) == site ? wait->total_ns : 0;
    }
  return on_path_ns;
}

/* The sleeps in the middle of those of @wait. */
static WeftFinding *
add_finding (WeftDiagnosis *diagnosis, const WeftWaitTotal *wait)
{
  const guint64 n_shown = MIN (wait->count, WEFT_MANY);
  const guint64 n_skipped = (wait->count - n_shown) / 2;
  WeftTurnCursor cursor;
  guint64 n_seen = 0;
  gint64 to_ns = G_MAXINT64;

  weft_turn_cursor_init (&cursor, diagnosis->turns, wait->thread);
  while (n_seen < n_skipped + n_shown && weft_turn_cursor_previous (&cursor))
    if (cursor.turn.shape->wait == wait->cause && n_seen++ == n_skipped)
      to_ns = cursor.turn.end_ns;
  return weft_diagnosis_add (diagnosis, WEFT_FINDING_SLEEP_POLLING, cursor.turn.wait_ns, to_ns);
}

static void
report (WeftDiagnosis *diagnosis, const WeftSite *site)
{
  WeftFinding *finding = add_finding (diagnosis, site->waits->pdata[0]);
  g_autoptr (GHashTable) listed = g_hash_table_new (NULL, NULL);

  finding->polling = (WeftPolling){ site, measure_on_path_ns (diagnosis, site) };
  for (guint i = 0; i < site->waits->len; i++)
    {
      const WeftThread *thread = ((const WeftWaitTotal *) site->waits->pdata[i])->thread;

      if (g_hash_table_add (listed, (gpointer) thread))
        g_ptr_array_add (finding->threads, (gpointer) thread);
    }
  finding->cost_ns = weft_add_ns (site->retries.futile_ns,
                                  weft_site_backs_off (site) ? site->total_ns : finding->polling.on_path_ns);
  g_ptr_array_add (finding->sites, (gpointer) site);
  if (!WEFT_IS (WEFT_MOST, site->retries.n_futile, site->count))
    finding->weight = WEFT_WEIGHT_SLIGHT;
}

void
weft_detect_sleep_polling (WeftDiagnosis *diagnosis)
{
  const GPtrArray *sites = weft_waits_sites (diagnosis->waits);

  for (guint i = 0; i < sites->len; i++)
    {
      const WeftSite *site = sites->pdata[i];

      /* An async task that sleeps is a stall of its loop. */
      if (site->purpose == WEFT_PURPOSE_BACKOFF && !site->cause->in_task && !site->holds_lock
          && !site->is_paced && WEFT_IS (WEFT_NOTABLE, site->retries.n_futile, site->count)
          && weft_diagnosis_minds (diagnosis, site->total_ns, WEFT_MUCH))
        {
          report (diagnosis, site);
          return;
        }
    }
}
