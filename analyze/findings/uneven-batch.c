/* Like threads or processes that start on their shares together, whether they are made for it and joined or
 * taken from a pool. Those that finish early rest or exit, and the batch takes as long as the slowest. */
#include "analyze/findings/uneven.h"
#include "analyze/stacks/call-site.h"

/* A stretch of work between two rests. */
typedef struct
{
  const WeftThread *thread;
  gint64 start_ns;
  gint64 end_ns;
  gint64 work_ns; /* without the time in which it lacked a CPU or waited for others */
} Burst;

typedef struct
{
  const WeftDiagnosis *diagnosis;
  WeftFinding *finding;
  GHashTable *n_led; /* by thread */
  gint64 worst_ns;
} Tally;

/* What takes less is a pool's own bookkeeping. */
static void
keep_burst (GArray *bursts, Burst *burst)
{
  if (burst->work_ns >= WEFT_NS_PER_MS)
    g_array_append_val (bursts, *burst);
  *burst = (Burst){ burst->thread };
}

static void
add_bursts (const WeftDiagnosis *diagnosis, const WeftThread *thread, GArray *bursts)
{
  const WeftThreadTotal *total = weft_summary_thread (diagnosis->summary, thread);
  Burst burst = { thread };
  WeftTurnCursor cursor;
  const WeftTurn *turn = &cursor.turn;

  /* A thread that does little but switch has no share of a batch, and the longest history to walk. */
  if (WEFT_IS (1, (double) total->n_switches * WEFT_MUCH * WEFT_NO_WORK_NS,
               weft_thread_total_watched_ns (total)))
    return;
  weft_turn_cursor_init (&cursor, diagnosis->turns, thread);
  while (weft_turn_cursor_previous (&cursor))
    {
      const WeftCause *wait = turn->shape->wait;
      const gint64 wait_ns = turn->ready_ns - turn->wait_ns;
      const gboolean is_work = wait != NULL && weft_cause_is_own_delay (wait)
                               && !weft_waits_is_harmless (diagnosis->waits, thread, wait)
                               && weft_waits_purpose (diagnosis->waits, wait) != WEFT_PURPOSE_BACKOFF;

      /* It was at work from its wake-up on. */
      burst.start_ns = burst.end_ns != 0 ? turn->ready_ns : 0;
      if (!is_work && WEFT_IS (WEFT_LITTLE, wait_ns, burst.work_ns))
        keep_burst (bursts, &burst);
      burst.end_ns = burst.end_ns != 0 ? burst.end_ns : is_work ? turn->ready_ns : turn->wait_ns;
      burst.start_ns = turn->start_ns;
      burst.work_ns += turn->wait_ns - turn->start_ns + (is_work ? wait_ns : 0);
    }
  keep_burst (bursts, &burst);
}

/* The innermost function of the program's own that @thread ran halfway through, or NULL. */
static const char *
find_activity (const WeftDiagnosis *diagnosis, const WeftThread *thread)
{
  const GArray *samples = weft_turns_samples (diagnosis->turns, thread);
  const WeftStack *stack =
      samples != NULL ? g_array_index (samples, WeftTimedSample, samples->len / 2).stack : NULL;
  const guint own = stack != NULL ? weft_stack_first_own (stack) : 0;

  return stack != NULL && own < stack->n_frames ? stack->frames[own]->function : NULL;
}

static gboolean
are_alike (const WeftDiagnosis *diagnosis, const WeftThread *a, const WeftThread *b)
{
  const char *activity;

  if (a == b->parent || b == a->parent)
    return FALSE;
  if (weft_waits_role (diagnosis->waits, a) == weft_waits_role (diagnosis->waits, b))
    return TRUE;
  activity = find_activity (diagnosis, a);
  return activity != NULL && g_strcmp0 (activity, find_activity (diagnosis, b)) == 0;
}

/* Returns: (transfer full): one Burst for all those of each thread. */
static GArray *
sum_by_thread (const Burst *bursts, guint n_bursts)
{
  g_autoptr (GHashTable) places = g_hash_table_new (NULL, NULL);
  GArray *shares = g_array_new (FALSE, FALSE, sizeof (Burst));

  for (const Burst *burst = bursts; burst < bursts + n_bursts; burst++)
    {
      const guint place = GPOINTER_TO_UINT (g_hash_table_lookup (places, burst->thread));

      if (place == 0)
        {
          g_array_append_vals (shares, burst, 1);
          g_hash_table_insert (places, (gpointer) burst->thread, GUINT_TO_POINTER (shares->len));
          continue;
        }
      g_array_index (shares, Burst, place - 1).end_ns = burst->end_ns;
      g_array_index (shares, Burst, place - 1).work_ns += burst->work_ns;
    }
  return shares;
}

/* Nothing shows that anyone waits for such work. */
static gboolean
outlasts_recording (const WeftDiagnosis *diagnosis, const Burst *share)
{
  g_autoptr (GHashTable) joined = NULL;

  if (share->end_ns < weft_timeline_to_ns (diagnosis->timeline))
    return FALSE;
  joined = weft_summary_find_joined (diagnosis->summary);
  return !g_hash_table_contains (joined, share->thread);
}

static void
add_round (Tally *self, const Burst *bursts, guint n_bursts)
{
  g_autoptr (GArray) shares = sum_by_thread (bursts, n_bursts);
  g_autoptr (GPtrArray) peers = g_ptr_array_new ();
  const Burst *first = (const Burst *) shares->data;
  const Burst *slowest = first;
  WeftFinding *finding = self->finding;
  double others_ns = 0;
  gint64 lost_ns = 0;

  for (const Burst *share = first; share < first + shares->len; share++)
    slowest = share->work_ns > slowest->work_ns ? share : slowest;
  g_ptr_array_add (peers, (gpointer) slowest->thread);
  for (const Burst *share = first; share < first + shares->len; share++)
    if (share != slowest && share->work_ns >= slowest->work_ns / WEFT_PEER_DIVISOR
        && !WEFT_IS (WEFT_NOTABLE, ABS (share->start_ns - slowest->start_ns),
                     slowest->end_ns - slowest->start_ns)
        && are_alike (self->diagnosis, share->thread, slowest->thread))
      {
        g_ptr_array_add (peers, (gpointer) share->thread);
        others_ns += (double) share->work_ns;
        lost_ns = weft_add_ns (lost_ns,
                               CLAMP (slowest->end_ns - share->end_ns, 0, slowest->work_ns - share->work_ns));
      }
  if (peers->len < 2 || outlasts_recording (self->diagnosis, slowest))
    return;
  finding->imbalance.n_rounds++;
  finding->imbalance.length_ns += (double) (slowest->end_ns - slowest->start_ns);
  finding->delay_ns = MAX (finding->delay_ns, lost_ns / peers->len);
  finding->imbalance.slowest_ns += (double) slowest->work_ns;
  finding->imbalance.others_ns += others_ns / (peers->len - 1);
  finding->imbalance.whole_ns += (double) slowest->work_ns * peers->len;
  finding->cost_ns = weft_add_ns (finding->cost_ns, lost_ns);
  g_hash_table_insert (
      self->n_led, (gpointer) slowest->thread,
      GSIZE_TO_POINTER (GPOINTER_TO_SIZE (g_hash_table_lookup (self->n_led, slowest->thread)) + 1));
  if (lost_ns <= self->worst_ns)
    return;
  self->worst_ns = lost_ns;
  finding->from_ns =
      MAX (slowest->start_ns - slowest->work_ns / 4, weft_timeline_from_ns (self->diagnosis->timeline));
  finding->to_ns =
      MIN (slowest->end_ns + slowest->work_ns / 4, weft_timeline_to_ns (self->diagnosis->timeline));
  g_ptr_array_set_size (finding->threads, 0);
  g_ptr_array_extend (finding->threads, peers, NULL, NULL);
}

static int
compare_starts (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING (((const Burst *) right)->start_ns, ((const Burst *) left)->start_ns);
}

/* A round goes on for as long as any of @threads is at work. Returns: (transfer full): NULL if none lost
 * time. */
static WeftFinding *
compare_threads (const WeftDiagnosis *diagnosis, const GPtrArray *threads)
{
  g_autoptr (GArray) all = g_array_new (FALSE, FALSE, sizeof (Burst));
  g_autoptr (GHashTable) n_led = g_hash_table_new (NULL, NULL);
  g_autoptr (WeftFinding) finding = weft_finding_new (diagnosis, WEFT_FINDING_UNEVEN_WORK, 0, 0);
  Tally tally = { diagnosis, finding, n_led };
  const Burst *bursts;
  gint64 end_ns = 0;
  guint first = 0;

  for (guint i = 0; i < threads->len; i++)
    add_bursts (diagnosis, threads->pdata[i], all);
  g_array_sort (all, compare_starts);
  bursts = (const Burst *) all->data;
  for (guint i = 0; i < all->len; i++)
    {
      end_ns = MAX (end_ns, bursts[i].end_ns);
      if (i + 1 < all->len && bursts[i + 1].start_ns < end_ns)
        continue;
      if (i > first)
        add_round (&tally, bursts + first, i + 1 - first);
      first = i + 1;
    }
  if (finding->cost_ns == 0)
    return NULL;
  finding->imbalance.meeting = WEFT_MEETING_BATCH;
  finding->imbalance.n_led = GPOINTER_TO_SIZE (g_hash_table_lookup (n_led, finding->threads->pdata[0]));
  return g_steal_pointer (&finding);
}

/* Returns: (transfer full): arrays of threads. Roles that begin in one function may differ only by name. */
static GPtrArray *
list_teams (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *roles = weft_waits_roles (diagnosis->waits);
  g_autoptr (GHashTable) by_start = g_hash_table_new (g_str_hash, g_str_equal);
  GPtrArray *teams = g_ptr_array_new_with_free_func ((GDestroyNotify) g_ptr_array_unref);

  for (guint i = 0; i < roles->len; i++)
    {
      const WeftRole *role = roles->pdata[i];
      const WeftThread *first = role->threads->pdata[0];
      const char *start = role->start != NULL && first->tid != first->pid ? role->start->function : NULL;
      GPtrArray *team = start != NULL ? g_hash_table_lookup (by_start, start) : NULL;

      if (team == NULL)
        g_ptr_array_add (teams, team = g_ptr_array_new ());
      if (start != NULL)
        g_hash_table_insert (by_start, (gpointer) start, team);
      g_ptr_array_extend (team, role->threads, NULL, NULL);
    }
  return teams;
}

WeftFinding *
weft_uneven_in_batches (const WeftDiagnosis *diagnosis)
{
  g_autoptr (GPtrArray) teams = list_teams (diagnosis);
  WeftFinding *worst = NULL;

  for (guint i = 0; i < teams->len; i++)
    {
      const GPtrArray *team = teams->pdata[i];
      g_autoptr (WeftFinding) found = team->len > 1 ? compare_threads (diagnosis, team) : NULL;

      if (found == NULL || (worst != NULL && found->cost_ns <= worst->cost_ns))
        continue;
      weft_finding_free (worst);
      worst = g_steal_pointer (&found);
    }
  return worst;
}
