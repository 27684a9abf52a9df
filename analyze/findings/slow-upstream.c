/* A slow peer that no thread blocks on, since an event loop goes on to other things. Only its sockets tell.
 */
#include "analyze/findings/detectors.h"

/* That all its requests wait. */
static double
measure_time (const WeftDiagnosis *diagnosis, const WeftPeerUse *peer)
{
  return peer->n_awaiting / diagnosis->sockets->n_looks * (double) weft_diagnosis_elapsed_ns (diagnosis);
}

/* A stream of logs and a connection that is kept alive have also sent last, but get no answer, and nobody
 * waits for one. @peers is the sum over those that are slow. */
static gboolean
is_awaited (const WeftDiagnosis *diagnosis, const WeftPeerUse *peers, const WeftListenerUse *clients)
{
  if (!WEFT_IS (WEFT_MOST, peers->n_awaiting, diagnosis->sockets->n_looks))
    return FALSE;
  if (diagnosis->sockets->listeners->len == 0)
    return peers->n_answered >= WEFT_MANY;
  return WEFT_IS (WEFT_MOST, clients->n_owed, peers->n_awaiting)
         && WEFT_IS (WEFT_MOST, weft_sockets_whole_wait_ns (clients->ages_ns, clients->n_owed),
                     WEFT_FLOOR_NS);
}

/* Several requests at a time that never get a byte are of a peer that hangs. */
static gboolean
is_slow (const WeftDiagnosis *diagnosis, const WeftPeerUse *peer)
{
  return (weft_peer_use_latency_ns (peer) >= WEFT_FLOOR_NS || weft_peer_use_holds_back (peer))
         && (peer->n_answered >= WEFT_SEVERAL
             || WEFT_IS (WEFT_MOST, peer->n_unheard, WEFT_SEVERAL * diagnosis->sockets->n_looks));
}

/* Returns: (transfer container): the WeftPeerUses that are recorded themselves, or that threads block on. */
static GHashTable *
list_known (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *peers = diagnosis->sockets->peers;
  const GPtrArray *waits = weft_summary_waits (diagnosis->summary);
  g_autoptr (GHashTable) blocked = g_hash_table_new (NULL, NULL);
  GHashTable *known = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];
      gpointer peer = wait->cause->awaits_reply && wait->cause->object != NULL
                          ? g_hash_table_lookup (diagnosis->sockets->peers_by_name, wait->cause->object)
                          : NULL;

      g_hash_table_insert (
          blocked, peer,
          GSIZE_TO_POINTER (GPOINTER_TO_SIZE (g_hash_table_lookup (blocked, peer)) + (gsize) wait->total_ns));
    }
  for (guint i = 0; i < peers->len; i++)
    {
      const WeftPeerUse *peer = peers->pdata[i];

      if (peer->is_recorded
          || WEFT_IS (WEFT_MUCH, GPOINTER_TO_SIZE (g_hash_table_lookup (blocked, peer)),
                      measure_time (diagnosis, peer)))
        g_hash_table_add (known, (gpointer) peer);
    }
  return known;
}

/* Those of the waiting processes that poll; or else their first. */
static void
add_loops (WeftFinding *finding)
{
  const GPtrArray *waits = weft_summary_waits (finding->diagnosis->summary);
  const GPtrArray *totals = weft_summary_threads (finding->diagnosis->summary);
  g_autoptr (GHashTable) listed = g_hash_table_new (NULL, NULL);
  GHashTable *pids = finding->peer.use->pids;

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];

      if (wait->cause->loops && g_hash_table_contains (pids, GINT_TO_POINTER (wait->thread->pid))
          && g_hash_table_add (listed, (gpointer) wait->thread))
        g_ptr_array_add (finding->threads, (gpointer) wait->thread);
    }
  for (guint i = 0; finding->threads->len == 0 && i < totals->len; i++)
    {
      const WeftThread *thread = ((const WeftThreadTotal *) totals->pdata[i])->thread;

      if (g_hash_table_contains (pids, GINT_TO_POINTER (thread->pid)))
        g_ptr_array_add (finding->threads, (gpointer) thread);
    }
}

void
weft_detect_slow_upstream (WeftDiagnosis *diagnosis)
{
  const GPtrArray *peers = diagnosis->sockets->peers;
  const WeftListenerUse clients = weft_socket_uses_clients (diagnosis->sockets);
  g_autoptr (GHashTable) known = peers->len > 0 ? list_known (diagnosis) : NULL;
  g_autoptr (WeftFinding) finding = weft_finding_new (diagnosis, WEFT_FINDING_SLOW_PEER, 0, G_MAXINT64);
  WeftSlowPeer *self = &finding->peer;
  WeftPeerUse sum = { 0 };

  for (guint i = 0; i < peers->len; i++)
    {
      const WeftPeerUse *peer = peers->pdata[i];

      if (g_hash_table_contains (known, peer) || !is_slow (diagnosis, peer))
        continue;
      self->n_peers++;
      self->use = self->use == NULL || peer->n_awaiting > self->use->n_awaiting ? peer : self->use;
      sum.n_awaiting += peer->n_awaiting;
      sum.n_answered += peer->n_answered;
    }
  if (self->use == NULL || !is_awaited (diagnosis, &sum, &clients))
    return;
  self->name = self->use->name;
  self->nagle = weft_peer_use_holds_back (self->use) ? WEFT_NAGLE_OWN : WEFT_NAGLE_NONE;
  self->n_clients = clients.n_owed / diagnosis->sockets->n_looks;
  finding->cost_ns = (gint64) MIN (measure_time (diagnosis, &sum), (double) G_MAXINT64 / 2);
  finding->delay_ns = self->use->longest_ns;
  add_loops (finding);
  if (finding->threads->len > 0)
    g_ptr_array_add (diagnosis->findings, g_steal_pointer (&finding));
}
