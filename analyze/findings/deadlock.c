/* Where all that could end a wait are stuck too, going from owner to owner must lead into a cycle, or to a
 * lock that nobody is left to release. */
#include "analyze/findings/deadlock.h"

/* Confirming one costs a run of the timeline. */
#define MAX_CANDIDATES 16

typedef struct
{
  WeftDiagnosis *diagnosis;
  const GPtrArray *threads;
  const WeftThread **roots; /* by index: where following the owners ends, in a cycle or at its first member */
  guint n_candidates;
} Search;

/* NULL unless the last wait of @thread is known to be for its owner. */
static const WeftWaitLink *
find_link (const Search *self, const WeftThread *thread)
{
  const WeftWaitLink *link = weft_wait_graph_link (self->diagnosis->graph, thread);

  return link != NULL && link->owner != NULL && link->tie != WEFT_TIE_UNOWNED ? link : NULL;
}

/* Marks the members and those who wait behind them as stuck. */
static void
report (const Search *self, const WeftThread *root, GArray *links, WeftGap during)
{
  WeftFinding *finding = weft_stuck_finding_add (self->diagnosis, WEFT_FINDING_DEADLOCK, links, during);
  WeftGap unused;

  for (guint i = 0; i < links->len; i++)
    weft_stuck_finding_count (finding, &g_array_index (links, WeftWaitLink, i), TRUE);
  for (guint i = 0; i < self->threads->len; i++)
    {
      const WeftThread *thread = self->threads->pdata[i];

      if (self->roots[i] == root && !weft_waits_is_stuck (self->diagnosis->waits, thread)
          && weft_wait_graph_is_knot (self->diagnosis->graph, thread, &unused))
        weft_stuck_finding_count (finding, find_link (self, thread), FALSE);
    }
}

/* The links of the cycle through @root, from one that waits for a lock if any does. */
static GArray *
list_links (const Search *self, const WeftThread *root)
{
  g_autoptr (GArray) links = weft_wait_graph_chain (self->diagnosis->graph, root);

  for (guint i = 0; i < links->len; i++)
    if (g_array_index (links, WeftWaitLink, i).lock != NULL)
      return weft_wait_graph_chain (self->diagnosis->graph, g_array_index (links, WeftWaitLink, i).thread);
  return g_steal_pointer (&links);
}

/* Idle programs make such a cycle too: a signal handler writes to a pipe of its own process, and the two
 * sides of a connection both listen, with timeouts that do not show. */
static gboolean
only_listens (const GArray *links)
{
  guint n_sockets = 0;
  guint n_joins = 0;

  for (guint i = 0; i < links->len; i++)
    {
      const WeftWaitLink *link = &g_array_index (links, WeftWaitLink, i);

      if (link->cause->receives && link->owner->pid == link->thread->pid)
        return TRUE;
      n_sockets += link->cause->receives && link->cause->kind == WEFT_KIND_SOCKET;
      n_joins += link->cause->kind == WEFT_KIND_JOIN;
    }
  return n_sockets > 0 && n_sockets + n_joins == links->len;
}

static gboolean
examine (Search *self, const WeftThread *root, GError **error)
{
  g_autoptr (GArray) links = NULL;
  gboolean confirmed;
  WeftGap during;

  if (!weft_wait_graph_is_knot (self->diagnosis->graph, root, &during)
      || during.begin_ns >= weft_timeline_to_ns (self->diagnosis->timeline))
    return TRUE;
  links = list_links (self, root);
  if (only_listens (links) || self->n_candidates++ >= MAX_CANDIDATES)
    return TRUE;
  if (!weft_deadlock_confirm (self->diagnosis, links, during.begin_ns, during.end_ns, &confirmed, error))
    return FALSE;
  if (confirmed)
    report (self, root, links, during);
  return TRUE;
}

/* Sets the root of each thread on the way from @start, and returns it if it is a new one. @lost maps each
 * lock that nobody can release to the first of its waiters, whom the others are behind. */
static const WeftThread *
follow_owners (const Search *self, const WeftThread *start, GHashTable *lost)
{
  g_autoptr (GPtrArray) way = g_ptr_array_new ();
  const WeftThread *thread = start;
  const WeftThread *root;
  gboolean is_new;

  while (self->roots[thread->index] == NULL && find_link (self, thread) != NULL)
    {
      const WeftWaitLink *link = find_link (self, thread);

      self->roots[thread->index] = thread;
      g_ptr_array_add (way, (gpointer) thread);
      if (weft_link_next (link) == NULL && !g_hash_table_contains (lost, link->lock))
        g_hash_table_insert (lost, (gpointer) link->lock, (gpointer) thread);
      thread = weft_link_next (link) != NULL ? link->owner : g_hash_table_lookup (lost, link->lock);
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
  g_autoptr (GHashTable) lost = g_hash_table_new (NULL, NULL);
  g_autoptr (GPtrArray) stuck = g_ptr_array_new ();
  Search search = { diagnosis, threads, roots };

  for (guint i = 0; i < threads->len; i++)
    {
      const WeftThread *root = follow_owners (&search, threads->pdata[i], lost);

      if (root != NULL)
        g_ptr_array_add (stuck, (gpointer) root);
    }
  for (guint i = 0; i < stuck->len; i++)
    if (!examine (&search, stuck->pdata[i], error))
      return FALSE;
  return TRUE;
}
