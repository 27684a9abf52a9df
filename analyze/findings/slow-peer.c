/* Threads that spend their time on the replies of a program that is not recorded. */
#include "analyze/findings/detectors.h"
#include "analyze/stacks/call-site.h"

/* The waits for one address. */
typedef struct
{
  const WeftWaitTotal *top;
  gint64 total_ns;
} Peer;

typedef struct
{
  gint64 time_ns;
  int change;
} Edge;

/* A stalled loop and a lock's holder have findings of their own. */
static GHashTable *
list_sites (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *all = weft_waits_sites (diagnosis->waits);
  GHashTable *sites = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < all->len; i++)
    {
      const WeftSite *site = all->pdata[i];

      if (site->purpose == WEFT_PURPOSE_PEER && !site->holds_lock
          && weft_cause_socket_role (site->cause) == WEFT_SOCKET_CONNECTED)
        g_hash_table_add (sites, (gpointer) site);
    }
  for (guint i = 0; i < diagnosis->findings->len; i++)
    {
      const GPtrArray *taken = ((const WeftFinding *) diagnosis->findings->pdata[i])->sites;

      for (guint k = 0; k < taken->len; k++)
        g_hash_table_remove (sites, taken->pdata[k]);
    }
  return sites;
}

/* Returns: (transfer container): the WeftWaitTotals of the threads that such waits hold up. */
static GPtrArray *
list_waits (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *all = weft_summary_waits (diagnosis->summary);
  g_autoptr (GHashTable) sites = list_sites (diagnosis);
  GPtrArray *waits = g_ptr_array_new ();

  for (guint i = 0; g_hash_table_size (sites) > 0 && i < all->len; i++)
    {
      const WeftWaitTotal *wait = all->pdata[i];

      if (g_hash_table_contains (sites, weft_waits_site (diagnosis->waits, wait->cause))
          && !weft_waits_is_stuck (diagnosis->waits, wait->thread))
        g_ptr_array_add (waits, (gpointer) wait);
    }
  return waits;
}

static Peer
choose_peer (const GPtrArray *waits, guint *n_peers)
{
  g_autoptr (GHashTable) peers = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  Peer worst = { 0 };

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];
      Peer *peer = g_hash_table_lookup (peers, wait->cause->object);

      if (peer == NULL)
        g_hash_table_insert (peers, (gpointer) wait->cause->object,
                             peer = g_memdup2 (&(Peer){ wait }, sizeof *peer));
      peer->total_ns = weft_add_ns (peer->total_ns, wait->total_ns);
      worst = peer->total_ns >= worst.total_ns ? *peer : worst;
    }
  *n_peers = g_hash_table_size (peers);
  return worst;
}

static int
compare_edges (gconstpointer left, gconstpointer right)
{
  const Edge *a = left;
  const Edge *b = right;

  return a->time_ns != b->time_ns ? WEFT_DESCENDING (b->time_ns, a->time_ns) : a->change - b->change;
}

/* Of the finding's threads, which may come and go as the commands of a script do. */
static guint
count_at_once (const GPtrArray *threads)
{
  g_autoptr (GArray) edges = g_array_new (FALSE, FALSE, sizeof (Edge));
  int n_alive = 0;
  int most = 1;

  for (guint i = 0; i < threads->len; i++)
    {
      const WeftThread *thread = threads->pdata[i];

      g_array_append_vals (edges, (Edge[]){ { thread->start_ns, 1 }, { thread->end_ns, -1 } }, 2);
    }
  g_array_sort (edges, compare_edges);
  for (guint i = 0; i < edges->len; i++)
    {
      n_alive += g_array_index (edges, Edge, i).change;
      most = MAX (most, n_alive);
    }
  return (guint) most;
}

/* A poll with a timeout may wake many times for one reply. Only a local peer's wake-ups tell those apart. */
static void
count_round_trips (WeftSlowPeer *self, const GPtrArray *waits)
{
  gint64 unsure_ns = 0;

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];
      guint64 n_woken = 0;

      /* Connecting, and the rest of a reply, are part of a round trip. */
      if (wait->cause->object != self->cause->object
          || weft_cause_sends (wait->cause) != weft_cause_sends (self->cause)
          || (wait->cause->is_tcp && wait->cause->awaits_reply != self->cause->awaits_reply)
          || weft_stack_own_frame (wait->cause->stack) != weft_stack_own_frame (self->cause->stack))
        continue;
      for (guint k = 0; wait->wakers != NULL && k < wait->wakers->len; k++)
        {
          const WeftWakerTotal *by = wait->wakers->pdata[k];

          if (by->waker.source != WEFT_WAKER_PROCESS)
            continue;
          n_woken += by->count;
          self->waker = self->waker != NULL ? self->waker : &by->waker;
        }
      self->count += wait->cause->timed && n_woken > 0 ? MIN (n_woken, wait->count) : wait->count;
      self->counted_ns = weft_add_ns (self->counted_ns, wait->total_ns);
      unsure_ns += wait->cause->timed && n_woken == 0 ? wait->total_ns : 0;
    }
  self->count = MAX (self->count, 1);
  self->are_round_trips =
      !weft_cause_sends (self->cause) && !WEFT_IS (WEFT_MOST, unsure_ns, self->counted_ns);
}

/* Returns the working time of the threads. */
static gint64
add_waits (WeftFinding *finding, const GPtrArray *waits)
{
  const WeftDiagnosis *diagnosis = finding->diagnosis;
  g_autoptr (GHashTable) listed = g_hash_table_new (NULL, NULL);
  gint64 working_ns = 0;

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];
      gpointer site = (gpointer) weft_waits_site (diagnosis->waits, wait->cause);

      if (i > 0 && !g_hash_table_contains (listed, wait->thread)
          && !WEFT_IS (WEFT_LITTLE, wait->total_ns, weft_waits_working_ns (diagnosis->waits, wait->thread)))
        continue;
      finding->cost_ns = weft_add_ns (finding->cost_ns, wait->total_ns);
      if (g_hash_table_add (listed, site))
        g_ptr_array_add (finding->sites, site);
      if (!g_hash_table_add (listed, (gpointer) wait->thread))
        continue;
      g_ptr_array_add (finding->threads, (gpointer) wait->thread);
      finding->peer.alive_ns +=
          weft_thread_total_watched_ns (weft_summary_thread (diagnosis->summary, wait->thread));
      working_ns += weft_waits_working_ns (diagnosis->waits, wait->thread);
    }
  return working_ns;
}

static const WeftListenerUse *
find_backlog (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *listeners = diagnosis->sockets->listeners;
  const WeftListenerUse *worst = NULL;

  for (guint i = 0; i < listeners->len; i++)
    {
      const WeftListenerUse *listener = listeners->pdata[i];

      if (WEFT_IS (WEFT_MUCH, listener->n_backed_up, diagnosis->sockets->n_looks)
          && (worst == NULL || listener->n_queued > worst->n_queued))
        worst = listener;
    }
  return worst;
}

/* Beside threads that listen for clients, one that waits for few replies keeps a watch on something. */
static gboolean
is_long_poll (const WeftFinding *finding)
{
  const GPtrArray *sites = weft_waits_sites (finding->diagnosis->waits);

  for (guint i = 0; finding->peer.backlog == NULL
                    && finding->peer.count < WEFT_SEVERAL * finding->threads->len && i < sites->len;
       i++)
    {
      const WeftSite *site = sites->pdata[i];
      const WeftThread *thread = ((const WeftWaitTotal *) site->waits->pdata[0])->thread;

      if (site->purpose == WEFT_PURPOSE_IDLE
          && (site->cause->loops || weft_cause_socket_role (site->cause) == WEFT_SOCKET_LISTENING)
          && weft_waits_role (finding->diagnosis->waits, thread)
                 != weft_waits_role (finding->diagnosis->waits, finding->threads->pdata[0])
          && finding->peer.counted_ns / (gint64) finding->peer.count >= WEFT_STALL_NS)
        return TRUE;
    }
  return FALSE;
}

/* Quick replies to threads with time to spare hurt nobody. */
static gboolean
matters (const WeftFinding *finding, gint64 working_ns)
{
  const WeftDiagnosis *diagnosis = finding->diagnosis;
  const GPtrArray *totals = weft_summary_threads (diagnosis->summary);
  const WeftSlowPeer *self = &finding->peer;
  double all_working_ns = 0;

  for (guint i = 0; i < totals->len; i++)
    all_working_ns += (double) weft_waits_working_ns (diagnosis->waits,
                                                      ((const WeftThreadTotal *) totals->pdata[i])->thread);
  return weft_diagnosis_minds (diagnosis, finding->cost_ns, WEFT_MUCH)
         && WEFT_IS (WEFT_MOST, finding->cost_ns, working_ns)
         && WEFT_IS (WEFT_MUCH, finding->cost_ns, all_working_ns)
         && (WEFT_IS (WEFT_MOST, finding->cost_ns, self->alive_ns) || self->backlog != NULL
             || self->nagle != WEFT_NAGLE_NONE || self->counted_ns / (gint64) self->count >= WEFT_FLOOR_NS)
         && !is_long_poll (finding);
}

/* A few round trips, from the middle of those of one thread. */
static void
choose_window (WeftFinding *finding, const WeftWaitTotal *top)
{
  const gint64 mean_ns =
      MIN (finding->peer.counted_ns / (gint64) finding->peer.count, G_MAXINT64 / WEFT_MANY);
  const gint64 middle_ns = top->first_ns + (top->last_ns - top->first_ns) / 2;

  finding->from_ns = MAX (finding->from_ns, middle_ns - 2 * mean_ns);
  finding->to_ns = MIN (finding->to_ns, weft_add_ns (middle_ns, 2 * mean_ns));
}

void
weft_detect_slow_peer (WeftDiagnosis *diagnosis)
{
  g_autoptr (GPtrArray) waits = list_waits (diagnosis);
  g_autoptr (WeftFinding) finding = weft_finding_new (diagnosis, WEFT_FINDING_SLOW_PEER, 0, G_MAXINT64);
  WeftSlowPeer *self = &finding->peer;
  const Peer worst = choose_peer (waits, &self->n_peers);
  gint64 working_ns;

  if (worst.top == NULL)
    return;
  self->cause = worst.top->cause;
  self->name = self->cause->object;
  self->total_ns = worst.total_ns;
  self->use = self->name != NULL ? g_hash_table_lookup (diagnosis->sockets->peers_by_name, self->name) : NULL;
  self->backlog = find_backlog (diagnosis);
  self->nagle = weft_site_awaits_delayed_ack (weft_waits_site (diagnosis->waits, self->cause))
                    ? WEFT_NAGLE_PEERS
                : self->use != NULL && weft_peer_use_holds_back (self->use) ? WEFT_NAGLE_OWN
                                                                            : WEFT_NAGLE_NONE;
  count_round_trips (self, waits);
  working_ns = add_waits (finding, waits);
  self->n_at_once = count_at_once (finding->threads);
  choose_window (finding, worst.top);
  if (matters (finding, working_ns))
    g_ptr_array_add (diagnosis->findings, g_steal_pointer (&finding));
}
