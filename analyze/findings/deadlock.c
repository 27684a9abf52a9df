/* Each thread's last wait points at one other thread at most, so following them finds every cycle. */
#include "analyze/findings/deadlock.h"

/* A thread that is woken just as the recording ends looks stuck for less than this. */
#define MIN_STUCK_NS (20 * WEFT_NS_PER_MS)
/* Confirming one costs a run of the timeline. */
#define MAX_CANDIDATES 16

typedef struct
{
  WeftDiagnosis *diagnosis;
  const GPtrArray *threads;
  const WeftThread **roots; /* by index: where following the owners ends, in a cycle or at its first member */
  guint n_candidates;
} Search;

/* NULL unless only a known thread can end the last wait of @thread. */
static const WeftLastWait *
find_wait (const Search *self, const WeftThread *thread)
{
  const WeftLastWait *wait = weft_waits_last (self->diagnosis->waits, thread);

  if (wait == NULL || wait->owner == NULL || wait->cause->timed)
    return NULL;
  if (wait->cause->kind == WEFT_KIND_JOIN)
    return wait;
  return (wait->cause->kind == WEFT_KIND_MUTEX || wait->cause->kind == WEFT_KIND_RWLOCK)
                 && weft_locks_find (self->diagnosis->locks, wait->cause) != NULL
             ? wait
             : NULL;
}

static gboolean
is_abandoned (const WeftLastWait *wait)
{
  return wait->cause->kind != WEFT_KIND_JOIN && wait->until_ns - wait->owner->end_ns >= MIN_STUCK_NS;
}

/* Marks the members and those who wait behind them as stuck, and adds up their time. */
static void
count_stuck (const Search *self, const WeftThread *root, WeftFinding *finding, gint64 from_ns)
{
  const WeftTimeline *timeline = self->diagnosis->timeline;
  g_autoptr (GHashTable) members = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < finding->threads->len; i++)
    g_hash_table_add (members, finding->threads->pdata[i]);
  for (guint i = 0; i < self->threads->len; i++)
    {
      const WeftThread *thread = self->threads->pdata[i];
      const WeftLastWait *wait = self->roots[i] == root ? find_wait (self, thread) : NULL;
      gint64 stuck_ns;

      if (wait == NULL)
        continue;
      stuck_ns = MIN (wait->until_ns, weft_timeline_to_ns (timeline))
                 - MAX (MAX (wait->since_ns, from_ns), weft_timeline_from_ns (timeline));
      if (stuck_ns <= 0)
        continue;
      weft_waits_mark_stuck (self->diagnosis->waits, thread, wait->cause);
      finding->cost_ns = weft_add_ns (finding->cost_ns, stuck_ns);
      if (!g_hash_table_contains (members, thread) && finding->deadlock.n_behind++ == 0)
        finding->deadlock.behind = thread;
    }
}

static void
report (const Search *self, const WeftThread *root, GArray *links, gint64 from_ns, gint64 until_ns)
{
  const WeftCycleLink *first = &g_array_index (links, WeftCycleLink, 0);
  const gint64 shown_ns = MAX (from_ns, weft_timeline_from_ns (self->diagnosis->timeline));
  WeftFinding *finding = weft_diagnosis_add (self->diagnosis, WEFT_FINDING_DEADLOCK,
                                             shown_ns - WEFT_HALF_WINDOW_NS, shown_ns + WEFT_HALF_WINDOW_NS);

  for (guint i = 0; i < links->len; i++)
    g_ptr_array_add (finding->threads, (gpointer) g_array_index (links, WeftCycleLink, i).thread);
  finding->deadlock = (WeftDeadlock){ from_ns, until_ns };
  count_stuck (self, root, finding, from_ns);
  finding->cycle = g_array_ref (links);
  finding->lock = first->lock;
}

/* The links of the cycle through @root, from one that waits for a lock; or that of an abandoned lock. */
static GArray *
list_links (const Search *self, const WeftThread *root)
{
  GArray *links = g_array_new (FALSE, FALSE, sizeof (WeftCycleLink));
  const WeftThread *first = root;
  const WeftThread *thread;

  while (find_wait (self, first)->cause->kind == WEFT_KIND_JOIN && find_wait (self, first)->owner != root)
    first = find_wait (self, first)->owner;
  thread = first;
  do
    {
      const WeftLastWait *wait = find_wait (self, thread);
      const WeftCycleLink link = { thread, wait->cause, wait->since_ns, wait->owner,
                                   weft_locks_find (self->diagnosis->locks, wait->cause) };

      g_array_append_val (links, link);
      thread = is_abandoned (wait) ? first : wait->owner;
    }
  while (thread != first);
  return links;
}

static gboolean
examine (Search *self, const WeftThread *root, GError **error)
{
  g_autoptr (GArray) links = list_links (self, root);
  gint64 from_ns = 0;
  gint64 until_ns = G_MAXINT64;
  gboolean confirmed;

  for (guint i = 0; i < links->len; i++)
    {
      const WeftLastWait *wait = find_wait (self, g_array_index (links, WeftCycleLink, i).thread);

      from_ns = MAX (from_ns, MAX (wait->since_ns, is_abandoned (wait) ? wait->owner->end_ns : 0));
      until_ns = MIN (until_ns, wait->until_ns);
    }
  if (until_ns - from_ns < MIN_STUCK_NS || from_ns >= weft_timeline_to_ns (self->diagnosis->timeline)
      || self->n_candidates++ >= MAX_CANDIDATES)
    return TRUE;
  if (!weft_deadlock_confirm (self->diagnosis, links, from_ns, until_ns, &confirmed, error))
    return FALSE;
  if (confirmed)
    report (self, root, links, from_ns, until_ns);
  return TRUE;
}

/* Sets the root of each thread on the way from @start. Returns the root if it is a new one that is stuck.
 * @abandoned maps each such lock to the first of its waiters, whom the others are behind. */
static const WeftThread *
follow_owners (const Search *self, const WeftThread *start, GHashTable *abandoned)
{
  g_autoptr (GPtrArray) way = g_ptr_array_new ();
  const WeftThread *thread = start;
  const WeftThread *root;
  gboolean is_new;

  while (self->roots[thread->index] == NULL && find_wait (self, thread) != NULL)
    {
      const WeftLastWait *wait = find_wait (self, thread);
      gpointer lock = (gpointer) weft_locks_find (self->diagnosis->locks, wait->cause);

      self->roots[thread->index] = thread;
      g_ptr_array_add (way, (gpointer) thread);
      if (is_abandoned (wait) && !g_hash_table_contains (abandoned, lock))
        g_hash_table_insert (abandoned, lock, (gpointer) thread);
      thread = is_abandoned (wait) ? g_hash_table_lookup (abandoned, lock) : wait->owner;
    }
  is_new = g_ptr_array_find (way, thread, NULL);
  root = self->roots[thread->index] != NULL ? self->roots[thread->index] : thread;
  for (guint i = 0; i < way->len; i++)
    self->roots[((const WeftThread *) way->pdata[i])->index] = root;
  return is_new ? root : NULL;
}

gboolean
weft_detect_deadlocks (WeftDiagnosis *diagnosis, GError **error)
{
  const GPtrArray *threads = weft_timeline_threads (diagnosis->timeline);
  g_autofree const WeftThread **roots = g_new0 (const WeftThread *, threads->len);
  g_autoptr (GHashTable) abandoned = g_hash_table_new (NULL, NULL);
  g_autoptr (GPtrArray) stuck = g_ptr_array_new ();
  Search search = { diagnosis, threads, roots };

  for (guint i = 0; i < threads->len; i++)
    {
      const WeftThread *root = follow_owners (&search, threads->pdata[i], abandoned);

      if (root != NULL)
        g_ptr_array_add (stuck, (gpointer) root);
    }
  for (guint i = 0; i < stuck->len; i++)
    if (!examine (&search, stuck->pdata[i], error))
      return FALSE;
  return TRUE;
}
