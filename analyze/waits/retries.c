/* What a thread does between two sleeps: a clock's tick is followed by work, and a retry that fails by none.
 */
#include "analyze/waits/evidence.h"

/* Goes backwards. Locks and disks on the way from one sleep to the next are a part of the try. */
static void
add_thread (const WeftWaits *self, const WeftSite *site, const WeftThread *thread, WeftRetries *retries)
{
  gint64 next_sleep_ns = -1; /* the length of the next one, if no other rest comes first */
  gint64 run_ns = 0;
  gboolean work_follows = FALSE;
  WeftTurnCursor cursor;
  const WeftTurn *turn = &cursor.turn;

  weft_turn_cursor_init (&cursor, self->turns, thread);
  while (weft_turn_cursor_previous (&cursor))
    {
      const WeftCause *wait = turn->shape->wait;
      const gint64 sleep_ns = turn->ready_ns - turn->wait_ns;

      if (weft_waits_site (self, wait) == site)
        {
          const gboolean is_futile = next_sleep_ns >= 0 && weft_is_futile (run_ns, sleep_ns);

          retries->n_futile += is_futile;
          retries->n_longer += is_futile && WEFT_IS (WEFT_MUCH, next_sleep_ns - sleep_ns, sleep_ns);
          retries->n_runs += is_futile && work_follows;
          *(is_futile ? &retries->futile_ns : &retries->working_ns) += run_ns;
          work_follows = !is_futile && run_ns > 0;
          next_sleep_ns = sleep_ns;
          run_ns = 0;
        }
      else if (wait != NULL && weft_kind_class (wait->kind) != WEFT_CLASS_LOCK
               && weft_kind_class (wait->kind) != WEFT_CLASS_DISK)
        next_sleep_ns = -1;
      run_ns += turn->wait_ns - turn->start_ns;
    }
}

WeftRetries
weft_evidence_retries (const WeftWaits *self, const WeftSite *site)
{
  g_autoptr (GHashTable) seen = g_hash_table_new (NULL, NULL);
  WeftRetries retries = { 0 };

  for (guint i = 0; i < site->waits->len; i++)
    {
      const WeftWaitTotal *wait = site->waits->pdata[i];
      const GPtrArray *own = weft_waits_of_thread (self, wait->thread);
      guint rank = 0;

      /* Each costs a walk through the thread's history. */
      while (rank < MIN (own->len, WEFT_SEVERAL) && own->pdata[rank] != wait)
        rank++;
      if (rank < WEFT_SEVERAL && g_hash_table_add (seen, (gpointer) wait->thread))
        add_thread (self, site, wait->thread, &retries);
    }
  return retries;
}
