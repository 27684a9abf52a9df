/* Cuts the time at the costliest barrier into rounds, and compares the work in each. */
#include "analyze/findings/uneven.h"

/* Peers that sit out nearly every round do not meet there, and to compare them would cost peers times rounds.
 */
#define MAX_FREE_VISITS (1 << 20)
#define MAX_VISITS_PER_PASS 256

typedef struct
{
  const WeftThread *thread;
  gint64 work_ns;
  guint64 n_led;
} Peer;

typedef struct
{
  gint64 wait_ns; /* when the wait began */
  gint64 end_ns;
} Pass;

typedef struct
{
  gint64 end_ns;
  gint64 total_ns;
  gint64 most_ns;
  Peer *slowest;
  guint n_peers;
} Round;

typedef struct
{
  const WeftDiagnosis *diagnosis;
  const WeftSite *site;
  GArray *peers;
  GArray *rounds;
  guint64 n_passes;
} Barrier;

static void
add_peer (Barrier *self, GHashTable *seen, const WeftThread *thread)
{
  if (thread != NULL && thread->selected && g_hash_table_add (seen, (gpointer) thread))
    g_array_append_vals (self->peers, &(Peer){ .thread = thread }, 1);
}

/* The slowest peer may never wait, and is known only as a waker. */
static void
find_peers (Barrier *self)
{
  g_autoptr (GHashTable) seen = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < self->site->waits->len; i++)
    {
      const WeftWaitTotal *wait = self->site->waits->pdata[i];

      add_peer (self, seen, wait->thread);
      for (guint k = 0; wait->wakers != NULL && k < wait->wakers->len; k++)
        add_peer (self, seen, ((const WeftWakerTotal *) wait->wakers->pdata[k])->waker.thread);
    }
}

/* The part of @turn between the two times that is its thread's own work. Time without a CPU is none. */
static inline gint64
measure_work_ns (const WeftTurn *turn, gint64 from_ns, gint64 to_ns)
{
  const WeftCause *wait = turn->shape->wait;
  const gint64 end_ns = wait != NULL && weft_cause_is_own_delay (wait) ? turn->ready_ns : turn->wait_ns;

  return MAX (MIN (end_ns, to_ns) - MAX (turn->start_ns, from_ns), 0);
}

static int
compare_passes (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING (((const Pass *) right)->end_ns, ((const Pass *) left)->end_ns);
}

/* A round ends with the first wake-up of a thread that began to wait after the round before. */
static void
find_rounds (Barrier *self)
{
  g_autoptr (GArray) passes = g_array_new (FALSE, FALSE, sizeof (Pass));
  gint64 end_ns = -1;

  for (guint i = 0; i < self->peers->len; i++)
    {
      Peer *peer = &g_array_index (self->peers, Peer, i);
      WeftTurnCursor cursor;

      weft_turn_cursor_init (&cursor, self->diagnosis->turns, peer->thread);
      while (weft_turn_cursor_previous (&cursor))
        {
          peer->work_ns += measure_work_ns (&cursor.turn, 0, G_MAXINT64);
          if (cursor.turn.shape->waker != NULL
              && weft_waits_site (self->diagnosis->waits, cursor.turn.shape->wait) == self->site)
            g_array_append_vals (passes, &(Pass){ cursor.turn.wait_ns, cursor.turn.ready_ns }, 1);
        }
    }
  self->n_passes = passes->len;
  g_array_sort (passes, compare_passes);
  for (guint i = 0; i < passes->len; i++)
    if (g_array_index (passes, Pass, i).wait_ns > end_ns)
      {
        end_ns = g_array_index (passes, Pass, i).end_ns;
        g_array_append_vals (self->rounds, &(Round){ .end_ns = end_ns }, 1);
      }
}

static gint64
round_start_ns (const Barrier *self, guint round)
{
  return round > 0 ? g_array_index (self->rounds, Round, round - 1).end_ns : 0;
}

static guint
count_rounds_by (const Barrier *self, gint64 time_ns)
{
  guint low = 0;

  for (guint high = self->rounds->len; low < high;)
    if (g_array_index (self->rounds, Round, (low + high) / 2).end_ns <= time_ns)
      low = (low + high) / 2 + 1;
    else
      high = (low + high) / 2;
  return low;
}

/* Those of the sorted peers that are no bystanders; none if they do not really meet. */
static guint
count_peers (const Barrier *self)
{
  const Peer *peers = (const Peer *) self->peers->data;
  guint64 n_visits = 0;
  guint n = 0;

  for (; n < self->peers->len && peers[n].work_ns >= peers[0].work_ns / WEFT_PEER_DIVISOR; n++)
    n_visits +=
        count_rounds_by (self, peers[n].thread->end_ns) - count_rounds_by (self, peers[n].thread->start_ns);
  return n_visits <= MAX_FREE_VISITS + MAX_VISITS_PER_PASS * self->n_passes ? n : 0;
}

static void
add_work (Barrier *self, Peer *peer)
{
  WeftTurnCursor cursor;

  weft_turn_cursor_init (&cursor, self->diagnosis->turns, peer->thread);
  for (guint i = count_rounds_by (self, peer->thread->end_ns); i-- > 0;)
    {
      Round *round = &g_array_index (self->rounds, Round, i);
      const gint64 from_ns = round_start_ns (self, i);
      gint64 work_ns = 0;

      if (!weft_turn_cursor_seek (&cursor, round->end_ns))
        return;
      do
        work_ns += measure_work_ns (&cursor.turn, from_ns, round->end_ns);
      while (cursor.turn.start_ns > from_ns && weft_turn_cursor_previous (&cursor));
      round->n_peers++;
      round->total_ns = weft_add_ns (round->total_ns, work_ns);
      if (work_ns > round->most_ns)
        {
          round->most_ns = work_ns;
          round->slowest = peer;
        }
    }
}

static void
add_rounds (const Barrier *self, WeftFinding *finding)
{
  WeftImbalance *found = &finding->imbalance;
  double lost_ns = 0;
  double worst_ns = 0;

  for (guint i = 0; i < self->rounds->len; i++)
    {
      const Round *round = &g_array_index (self->rounds, Round, i);
      const double whole_ns = (double) round->most_ns * round->n_peers;

      /* A barrier at which the others had nothing to do is a starting gate. */
      if (round->n_peers < 2 || round->total_ns - round->most_ns <= round->most_ns / WEFT_PEER_DIVISOR)
        continue;
      round->slowest->n_led++;
      found->n_rounds++;
      found->length_ns +=
          (double) (round->end_ns - MAX (round_start_ns (self, i), round->slowest->thread->start_ns));
      finding->delay_ns = MAX (finding->delay_ns, round->most_ns - round->total_ns / round->n_peers);
      found->slowest_ns += (double) round->most_ns;
      found->others_ns += (double) (round->total_ns - round->most_ns) / (round->n_peers - 1);
      found->whole_ns += whole_ns;
      lost_ns += whole_ns - (double) round->total_ns;
      if (whole_ns - (double) round->total_ns > worst_ns)
        {
          worst_ns = whole_ns - (double) round->total_ns;
          finding->from_ns =
              MAX (MAX (round_start_ns (self, i), round->slowest->thread->start_ns) - round->most_ns / 4,
                   weft_timeline_from_ns (self->diagnosis->timeline));
          finding->to_ns =
              MIN (round->end_ns + round->most_ns / 4, weft_timeline_to_ns (self->diagnosis->timeline));
        }
    }
  finding->cost_ns = lost_ns < (double) self->site->total_ns ? (gint64) lost_ns : self->site->total_ns;
}

static int
compare_work (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING (((const Peer *) left)->work_ns, ((const Peer *) right)->work_ns);
}

static int
compare_leads (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING (((const Peer *) left)->n_led, ((const Peer *) right)->n_led);
}

static const WeftSite *
find_barrier (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *sites = weft_waits_sites (diagnosis->waits);

  for (guint i = 0; i < sites->len; i++)
    {
      const WeftSite *site = sites->pdata[i];

      if (site->is_barrier && site->by_threads_ns >= WEFT_FLOOR_NS)
        return site;
    }
  return NULL;
}

WeftFinding *
weft_uneven_at_barrier (const WeftDiagnosis *diagnosis)
{
  g_autoptr (GArray) peers = g_array_new (FALSE, FALSE, sizeof (Peer));
  g_autoptr (GArray) rounds = g_array_new (FALSE, FALSE, sizeof (Round));
  Barrier barrier = { diagnosis, find_barrier (diagnosis), peers, rounds };
  WeftFinding *finding;
  guint n_peers;

  if (barrier.site == NULL)
    return NULL;
  find_peers (&barrier);
  find_rounds (&barrier);
  g_array_sort (peers, compare_work);
  n_peers = count_peers (&barrier);
  if (n_peers == 0)
    return NULL;
  for (guint i = 0; i < n_peers; i++)
    add_work (&barrier, &g_array_index (peers, Peer, i));
  finding = weft_finding_new (diagnosis, WEFT_FINDING_UNEVEN_WORK, 0, 0);
  add_rounds (&barrier, finding);

  g_array_sort (peers, compare_leads);
  finding->imbalance.cause = barrier.site->cause;
  finding->imbalance.stack = barrier.site->cause->stack;
  finding->imbalance.n_led = g_array_index (peers, Peer, 0).n_led;
  for (guint i = 0; i < n_peers; i++)
    g_ptr_array_add (finding->threads, (gpointer) g_array_index (peers, Peer, i).thread);
  return finding;
}
