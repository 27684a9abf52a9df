/* Threads that rest in the middle of a request, as behind an empty pool, look idle. Only their clients tell.
 */
#include "analyze/findings/deadlock.h"

/* NULL for a thread that is not in a wait at the end. */
static const WeftWaitLink *
find_open_wait (const WeftDiagnosis *diagnosis, const WeftThread *thread)
{
  const WeftWaitLink *link = thread->selected ? weft_wait_graph_link (diagnosis->graph, thread) : NULL;

  return link != NULL && link->until_ns >= weft_timeline_to_ns (diagnosis->timeline) ? link : NULL;
}

/* An event loop may be reading from every connection, and keep a client waiting on purpose. */
static gboolean
may_watch_many (const WeftCause *cause)
{
  return (cause->kind == WEFT_KIND_POLL || cause->kind == WEFT_KIND_ASYNC || cause->kind == WEFT_KIND_OTHER)
         && weft_cause_socket_role (cause) == WEFT_SOCKET_UNKNOWN;
}

static gboolean
rests_while_clients_wait (const WeftDiagnosis *diagnosis)
{
  const WeftSocketUses *sockets = diagnosis->sockets;

  return sockets->last.n_owed > 0 && sockets->last.ages_ns >= sockets->last.n_owed * (double) WEFT_HANG_NS
         && !WEFT_IS (WEFT_LITTLE, weft_summary_total (diagnosis->summary)->state_ns[WEFT_STATE_RUNNING],
                      weft_diagnosis_elapsed_ns (diagnosis));
}

/* A peer that is recorded shows for itself whether it hangs, and goroutines show whether they await one. */
const WeftPeerUse *
weft_find_silent_peer (const WeftDiagnosis *diagnosis)
{
  const WeftSocketUses *sockets = diagnosis->sockets;

  if (diagnosis->goroutines->processes->len > 0 || !rests_while_clients_wait (diagnosis))
    return NULL;
  for (guint i = 0; i < sockets->peers->len; i++)
    {
      const WeftPeerUse *peer = sockets->peers->pdata[i];

      if (peer->n_answered == 0 && peer->longest_ns >= WEFT_HANG_NS
          && WEFT_IS (WEFT_MOST, peer->n_awaiting, sockets->n_looks) && !peer->is_recorded)
        return peer;
    }
  return NULL;
}

guint
weft_count_unanswered (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *threads = weft_timeline_threads (diagnosis->timeline);
  const WeftSocketUses *sockets = diagnosis->sockets;
  double n_unread = sockets->last.n_accepted;

  if (!rests_while_clients_wait (diagnosis))
    return 0;
  for (guint i = 0; i < threads->len && n_unread > 0; i++)
    {
      const WeftThread *thread = threads->pdata[i];
      const WeftWaitLink *link = find_open_wait (diagnosis, thread);
      const gboolean lives = thread->selected && thread->end_ns >= weft_timeline_to_ns (diagnosis->timeline);
      const GPtrArray *waits = lives ? weft_waits_of_thread (diagnosis->waits, thread) : NULL;
      /* A thread that wakes now and then may be caught outside its usual wait. */
      const WeftCause *cause = link != NULL ? link->cause
                               : waits != NULL && waits->len > 0
                                   ? ((const WeftWaitTotal *) waits->pdata[0])->cause
                                   : NULL;

      if (!thread->selected || (cause != NULL && may_watch_many (cause)))
        return 0;
      n_unread -= cause != NULL && cause->file != NULL && cause->file->type == WEFT_FILE_SOCKET
                  && (cause->file->role == WEFT_SOCKET_ACCEPTED || cause->file->role == WEFT_SOCKET_UNKNOWN);
    }
  return (guint) CLAMP (n_unread, 0, MIN (sockets->last.n_owed, G_MAXINT));
}

/* Returns: (transfer container): the open WeftWaitLinks of the only site that has @n_threads; or NULL. */
static GPtrArray *
find_only_site (const WeftDiagnosis *diagnosis, guint n_threads)
{
  const GPtrArray *threads = weft_timeline_threads (diagnosis->timeline);
  g_autoptr (GHashTable) by_site =
      g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) g_ptr_array_unref);
  GPtrArray *found = NULL;
  GHashTableIter iter;
  GPtrArray *links;
  guint n_found = 0;

  for (guint i = 0; i < threads->len; i++)
    {
      const WeftWaitLink *link = find_open_wait (diagnosis, threads->pdata[i]);
      const WeftSite *site = link != NULL ? weft_waits_site (diagnosis->waits, link->cause) : NULL;

      if (site == NULL || weft_cause_listens (link->cause)
          || weft_kind_class (link->cause->kind) == WEFT_CLASS_RESULT)
        continue;
      if (!g_hash_table_contains (by_site, site))
        g_hash_table_insert (by_site, (gpointer) site, g_ptr_array_new ());
      g_ptr_array_add (g_hash_table_lookup (by_site, site), (gpointer) link);
    }
  for (g_hash_table_iter_init (&iter, by_site); g_hash_table_iter_next (&iter, NULL, (gpointer *) &links);)
    if (links->len == n_threads && n_found++ == 0)
      found = links;
  return n_found == 1 ? g_ptr_array_ref (found) : NULL;
}

/* With a timeout it may be a long poll, and a rule may know the wait for a pool's rest. */
static gboolean
has_stopped (const WeftWaitLink *link)
{
  return weft_kind_class (link->cause->kind) == WEFT_CLASS_SIGNAL && !link->cause->timed
         && link->cause->purpose != WEFT_PURPOSE_IDLE && link->until_ns - link->since_ns >= WEFT_HANG_NS;
}

void
weft_detect_unanswered (WeftDiagnosis *diagnosis)
{
  const guint n_clients = diagnosis->findings->len == 0 ? weft_count_unanswered (diagnosis) : 0;
  g_autoptr (GPtrArray) links = n_clients > 0 ? find_only_site (diagnosis, n_clients) : NULL;
  g_autoptr (GArray) chain = NULL;
  const WeftWaitLink *first;
  WeftFinding *finding;

  if (links == NULL)
    return;
  first = links->pdata[0];
  for (guint i = 0; i < links->len; i++)
    {
      const WeftWaitLink *link = links->pdata[i];

      if (!has_stopped (link))
        return;
      first = link->since_ns < first->since_ns ? link : first;
    }
  chain = weft_wait_graph_chain (diagnosis->graph, first->thread);
  finding = weft_stuck_finding_add (diagnosis, WEFT_FINDING_HANG, chain,
                                    (WeftGap){ first->since_ns, first->until_ns });
  finding->deadlock.has_clients = TRUE;
  for (guint i = 0; i < links->len; i++)
    weft_stuck_finding_count (finding, links->pdata[i], TRUE);
}
