/* Each thread's last wait points at one other thread at most, so following them finds every cycle. */
#include "analyze/findings/deadlock.h"

#include "analyze/findings/common.h"
#include "render/words/phrases.h"

/* A thread that is woken just as the recording ends looks stuck for less than this. */
#define MIN_STUCK_NS (20 * WEFT_NS_PER_MS)
#define WINDOW_MARGIN_NS (10 * WEFT_NS_PER_MS)
#define MAX_LINKS_TOLD 4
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
  const WeftLastWait *wait = weft_locks_last_wait (self->diagnosis->locks, thread);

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

/* A name that tells where the lock is taken would only repeat the site beside it. */
char *
weft_deadlock_name_lock (const WeftLock *lock)
{
  return lock->has_symbol
             ? g_strdup (lock->name)
             : g_strdup_printf ("%s 0x%" G_GINT64_MODIFIER "x", weft_kind_name (lock->kind), lock->address);
}

char *
weft_deadlock_phrase_link (const WeftCycleLink *link, gboolean with_site)
{
  g_autofree char *who = weft_phrase_task (link->thread->label, link->thread->tid);
  g_autofree char *owner = weft_phrase_task (link->owner->label, link->owner->tid);
  g_autofree char *site = with_site ? weft_phrase_in_site (link->cause->stack) : g_strdup ("");
  g_autofree char *lock = link->lock != NULL ? weft_deadlock_name_lock (link->lock) : NULL;

  if (lock == NULL)
    return g_strdup_printf ("%s waits%s for %s to end", who, site, owner);
  if (link->owner == link->thread)
    return g_strdup_printf ("%s waits%s for %s, which it holds itself", who, site, lock);
  return g_strdup_printf ("%s waits%s for %s, held by %s", who, site, lock, owner);
}

static char *
phrase_headline (const GArray *links)
{
  const WeftCycleLink *first = &g_array_index (links, WeftCycleLink, 0);
  g_autofree char *who = weft_phrase_threads (first->thread, links->len);
  GString *text = g_string_new (who);

  g_string_append (text, links->len == 1 ? " waits" : " wait for each other");
  for (guint i = 0; links->len <= MAX_LINKS_TOLD && i < links->len; i++)
    {
      const WeftLock *lock = g_array_index (links, WeftCycleLink, i).lock;
      g_autofree char *name = lock != NULL ? weft_deadlock_name_lock (lock) : g_strdup ("a join");
      const char *joint = i + 1 < links->len ? ", " : " and ";

      g_string_append_printf (text, "%s%s", i > 0 ? joint : " on ", name);
    }
  if (links->len == 1)
    g_string_append (text,
                     first->owner == first->thread ? ", which it holds itself" : ", whose owner has exited");
  return g_string_free (text, FALSE);
}

static char *
phrase_links (const GArray *links)
{
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < MIN (links->len, MAX_LINKS_TOLD); i++)
    {
      g_autofree char *link = weft_deadlock_phrase_link (&g_array_index (links, WeftCycleLink, i), TRUE);

      g_string_append_printf (text, "%s%s", i > 0 ? "; " : "", link);
    }
  if (links->len > MAX_LINKS_TOLD)
    g_string_append_printf (text, "; and so on through %u more", links->len - MAX_LINKS_TOLD);
  return g_string_free (g_string_append_c (text, '.'), FALSE);
}

static const char *
choose_advice (const GArray *links)
{
  const WeftCycleLink *first = &g_array_index (links, WeftCycleLink, 0);

  for (guint i = 0; i < links->len; i++)
    if (g_array_index (links, WeftCycleLink, i).lock == NULL)
      return first->lock != NULL ? "Release the lock before joining a thread that needs it."
                                 : "Let only one of these threads join the others.";
  if (links->len > 1)
    return "Take these locks in the same order everywhere, or take them together, as std::scoped_lock does.";
  return first->owner == first->thread
             ? "Look for a missing unlock, or for a caller on this stack that already holds the lock."
             : "Unlock on every path by which a thread ends, cancellation included, or use a robust mutex.";
}

/* Marks the members and those who wait behind them as stuck, and adds up their time. Returns: (transfer
 * full): the end of a sentence about the latter. */
static char *
count_stuck (const Search *self, const WeftThread *root, WeftFinding *finding, gint64 from_ns)
{
  const WeftTimeline *timeline = self->diagnosis->timeline;
  const WeftThread *behind = NULL;
  g_autoptr (GHashTable) members = g_hash_table_new (NULL, NULL);
  g_autofree char *who = NULL;
  guint n_behind = 0;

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
      weft_locks_mark_stuck (self->diagnosis->locks, thread);
      finding->cost_ns = weft_add_ns (finding->cost_ns, stuck_ns);
      if (!g_hash_table_contains (members, thread) && n_behind++ == 0)
        behind = thread;
    }
  if (n_behind == 0)
    return g_strdup ("");
  who = weft_phrase_threads (behind, n_behind);
  return g_strdup_printf (", and %s %s stuck behind it", who, n_behind == 1 ? "is" : "are");
}

static void
report (const Search *self, const WeftThread *root, GArray *links, gint64 from_ns, gint64 until_ns)
{
  const WeftCycleLink *first = &g_array_index (links, WeftCycleLink, 0);
  const gint64 shown_ns = MAX (from_ns, weft_timeline_from_ns (self->diagnosis->timeline));
  WeftFinding *finding = weft_findings_add (self->diagnosis, WEFT_FINDING_DEADLOCK,
                                            shown_ns - WINDOW_MARGIN_NS, shown_ns + WINDOW_MARGIN_NS);
  g_autofree char *start = weft_text_duration (from_ns);
  g_autofree char *length = weft_text_duration (until_ns - from_ns);
  g_autofree char *behind = NULL;

  for (guint i = 0; i < links->len; i++)
    g_ptr_array_add (finding->threads, (gpointer) g_array_index (links, WeftCycleLink, i).thread);
  behind = count_stuck (self, root, finding, from_ns);
  finding->cycle = g_array_ref (links);
  finding->lock = first->lock;
  finding->object = first->lock != NULL ? g_strdup (first->lock->name) : NULL;
  finding->headline = phrase_headline (links);
  finding->advice = g_strdup (choose_advice (links));
  g_ptr_array_add (finding->details, phrase_links (links));
  g_ptr_array_add (
      finding->details,
      from_ns > 0
          ? g_strdup_printf ("It began at %s and lasted the remaining %s%s.", start, length, behind)
          : g_strdup_printf ("It began before the recording and lasted all its %s%s.", length, behind));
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

static gboolean
conclude (G_GNUC_UNUSED gpointer state, WeftDiagnosis *diagnosis, GError **error)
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

const WeftAnalysis weft_deadlock_analysis = { .conclude = conclude };

GHashTable *
weft_deadlock_list_locks (const WeftDiagnosis *diagnosis)
{
  GHashTable *locks = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < diagnosis->findings->len; i++)
    {
      const GArray *cycle = ((const WeftFinding *) diagnosis->findings->pdata[i])->cycle;

      for (guint j = 0; cycle != NULL && j < cycle->len; j++)
        if (g_array_index (cycle, WeftCycleLink, j).lock != NULL)
          g_hash_table_add (locks, (gpointer) g_array_index (cycle, WeftCycleLink, j).lock);
    }
  return locks;
}
