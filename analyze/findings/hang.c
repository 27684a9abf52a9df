/* Threads with a job in flight, whose waits nothing is on the way to end. */
#include "analyze/findings/deadlock.h"

/* Following a chain costs its length, for each of its members. */
#define MAX_DEPTH 64
#define MAX_HANGS 16

static gboolean
has_job_in_flight (const WeftDiagnosis *diagnosis, const WeftWaitLink *link)
{
  const WeftSite *site = weft_waits_site (diagnosis->waits, link->cause);

  if (site == NULL)
    return FALSE;
  return link->lock != NULL || weft_cause_sends (link->cause) || link->cause->in_task
         || (site->is_mid_job && site->purpose != WEFT_PURPOSE_IDLE);
}

/* Where such waits have ended before, this one is only the latest unless it is much longer. */
static gboolean
is_unusual (const WeftDiagnosis *diagnosis, const WeftWaitLink *link)
{
  const GPtrArray *waits = weft_waits_of_thread (diagnosis->waits, link->thread);
  const gint64 length_ns = link->until_ns - link->since_ns;

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];

      if (wait->cause == link->cause && wait->count > 1)
        return !WEFT_IS (WEFT_MOST, wait->total_ns - length_ns,
                         (double) length_ns * (double) (wait->count - 1));
    }
  return TRUE;
}

/* What all the chains of one hang share: the thread at their end, the first of their cycle, or their lock. */
static gconstpointer
find_end (const WeftDiagnosis *diagnosis, const WeftWaitLink *link)
{
  const WeftThread *first = NULL;

  for (guint i = 0; i < 2 * MAX_DEPTH; i++)
    {
      const WeftWaitLink *next = weft_wait_graph_link (diagnosis->graph, weft_link_next (link));

      if (next == NULL)
        return link->owner != NULL  ? (gconstpointer) link->owner
               : link->lock != NULL ? (gconstpointer) link->lock
                                    : link->thread;
      link = next;
      if (i >= MAX_DEPTH && (first == NULL || link->thread->index < first->index))
        first = link->thread;
    }
  return first;
}

static WeftFinding *
add_hang (WeftDiagnosis *diagnosis, const WeftWaitLink *link)
{
  g_autoptr (GArray) chain = weft_wait_graph_chain (diagnosis->graph, link->thread);
  const WeftWaitLink *last = &g_array_index (chain, WeftWaitLink, chain->len - 1);
  WeftFinding *finding = weft_stuck_finding_add (diagnosis, WEFT_FINDING_HANG, chain,
                                                 (WeftGap){ link->since_ns, link->until_ns });

  if (chain->len > 1 && last->tie == WEFT_TIE_NONE)
    g_ptr_array_add (finding->culprits, (gpointer) last->thread);
  return finding;
}

static int
compare_starts (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING ((*(WeftWaitLink *const *) right)->since_ns,
                          (*(WeftWaitLink *const *) left)->since_ns);
}

/* Returns: (transfer container): the WeftWaitLinks that are long and for someone, the oldest first. */
static GPtrArray *
list_long_links (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *threads = weft_timeline_threads (diagnosis->timeline);
  GPtrArray *links = g_ptr_array_new ();

  for (guint i = 0; i < threads->len; i++)
    {
      const WeftWaitLink *link = weft_wait_graph_link (diagnosis->graph, threads->pdata[i]);

      if (link != NULL && link->tie != WEFT_TIE_NONE && link->tie != WEFT_TIE_OUTSIDE
          && link->until_ns - link->since_ns >= WEFT_HANG_NS
          && link->since_ns < weft_timeline_to_ns (diagnosis->timeline)
          && !weft_waits_is_stuck (diagnosis->waits, link->thread))
        g_ptr_array_add (links, (gpointer) link);
    }
  g_ptr_array_sort (links, compare_starts);
  return links;
}

void
weft_detect_hangs (WeftDiagnosis *diagnosis)
{
  g_autoptr (GPtrArray) links = list_long_links (diagnosis);
  g_autoptr (GHashTable) by_end = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < diagnosis->findings->len; i++)
    {
      WeftFinding *deadlock = diagnosis->findings->pdata[i];

      g_hash_table_insert (by_end,
                           (gpointer) find_end (diagnosis, &g_array_index (deadlock->chain, WeftWaitLink, 0)),
                           deadlock);
    }
  for (guint i = 0; i < links->len; i++)
    {
      const WeftWaitLink *link = links->pdata[i];
      gconstpointer end = has_job_in_flight (diagnosis, link) ? find_end (diagnosis, link) : NULL;
      WeftFinding *finding = g_hash_table_lookup (by_end, end);

      if (end == NULL || (finding == NULL && g_hash_table_size (by_end) >= MAX_HANGS)
          || !is_unusual (diagnosis, link) || !weft_wait_graph_is_hung (diagnosis->graph, link->thread))
        continue;
      if (finding == NULL)
        finding = add_hang (diagnosis, link);
      g_hash_table_insert (by_end, (gpointer) end, finding);
      weft_stuck_finding_count (finding, link, finding->kind == WEFT_FINDING_HANG);
    }
  for (guint i = 0; g_hash_table_size (by_end) > 0 && i < links->len; i++)
    {
      const WeftWaitLink *link = links->pdata[i];
      WeftFinding *finding = g_hash_table_lookup (by_end, find_end (diagnosis, link));

      if (finding != NULL && link->owner != NULL && !weft_waits_is_stuck (diagnosis->waits, link->thread)
          && weft_waits_is_stuck (diagnosis->waits, link->owner)
          && weft_wait_graph_is_hung (diagnosis->graph, link->thread))
        weft_stuck_finding_count (finding, link, FALSE);
    }
}
