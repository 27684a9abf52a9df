#include "analyze/graph/wait-for-private.h"
#include "analyze/stacks/call-site.h"
#include "analyze/timeline/virtual-threads.h"
#include "analyze/waits/locks.h"

/* The kernel follows a longer chain of priority-inheriting mutexes, but programs do not make one. */
#define MAX_INHERITANCE_DEPTH 64

static void
party_free (gpointer data)
{
  WeftParty *party = data;

  g_ptr_array_unref (party->threads);
  g_ptr_array_unref (party->children);
  g_free (party);
}

static WeftParty *
join_party (WeftWaitGraph *self, GHashTable *parties, gconstpointer key, const WeftThread *thread)
{
  WeftParty *party = g_hash_table_lookup (parties, key);

  if (party == NULL)
    {
      party = g_new0 (WeftParty, 1);
      party->threads = g_ptr_array_new ();
      party->children = g_ptr_array_new ();
      g_ptr_array_add (self->parties, party);
      g_hash_table_insert (parties, (gpointer) key, party);
    }
  g_ptr_array_add (party->threads, (gpointer) thread);
  return party;
}

static void
on_held (gpointer data, const WeftHolder *holder)
{
  WeftWaitGraph *self = data;
  WeftWaitNode *node = &self->nodes[holder->waiter->index];

  if (node->holders == NULL)
    node->holders = g_ptr_array_new ();
  if (holder->index == 0)
    {
      g_ptr_array_set_size (node->holders, 0);
      node->link.outsider_pid = 0;
      node->n_missing = holder->count;
      node->looked_ns = holder->looked_ns;
    }
  if (holder->thread != NULL && node->n_missing > 0)
    {
      g_ptr_array_add (node->holders, self->nodes[holder->thread->index].process);
      node->n_missing--;
    }
  else if (holder->name != NULL && node->link.outsider_pid == 0)
    {
      node->link.outsider_pid = holder->pid;
      node->link.outsider = holder->name;
    }
}

WeftWaitGraph *
weft_wait_graph_begin (const WeftTimeline *timeline, WeftConsumer *consumer)
{
  const GPtrArray *threads = weft_timeline_threads (timeline);
  g_autoptr (GHashTable) by_pid = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) by_name = g_hash_table_new (g_str_hash, g_str_equal);
  WeftWaitGraph *self = g_new0 (WeftWaitGraph, 1);

  self->timeline = timeline;
  self->nodes = g_new0 (WeftWaitNode, threads->len);
  self->parties = g_ptr_array_new_with_free_func (party_free);
  for (guint i = 0; i < threads->len; i++)
    {
      const WeftThread *thread = threads->pdata[i];
      const gboolean is_forked = thread->parent != NULL && thread->tid == thread->pid;
      const WeftParty *parent = is_forked ? self->nodes[thread->parent->index].process : NULL;

      if (is_forked)
        g_hash_table_remove (by_pid, GINT_TO_POINTER (thread->pid));
      self->nodes[i].process = join_party (self, by_pid, GINT_TO_POINTER (thread->pid), thread);
      self->nodes[i].kin = join_party (self, by_name, thread->process, thread);
      if (parent != NULL)
        g_ptr_array_add (parent->children, self->nodes[i].process);
    }
  *consumer = (WeftConsumer){ .held = on_held, .data = self };
  return self;
}

void
weft_wait_graph_free (WeftWaitGraph *self)
{
  if (self == NULL)
    return;
  for (guint i = 0; i < weft_timeline_threads (self->timeline)->len; i++)
    g_clear_pointer (&self->nodes[i].holders, g_ptr_array_unref);
  g_ptr_array_unref (self->parties);
  g_free (self->nodes);
  g_free (self);
}

static gboolean
is_gone (const WeftThread *thread, const WeftWaitLink *link)
{
  return link->until_ns - thread->end_ns >= WEFT_MIN_STUCK_NS;
}

static gboolean
is_alone (const WeftWaitNode *node)
{
  const GPtrArray *threads = node->process->threads;

  for (guint i = threads->len; i-- > 0;)
    if (threads->pdata[i] != node->link.thread && !is_gone (threads->pdata[i], &node->link))
      return FALSE;
  return TRUE;
}

/* The frame of the innermost signal's return, or 0. */
static guint
find_signal (const WeftStack *stack)
{
  for (guint i = 1; i < stack->n_frames; i++)
    if (stack->frames[i]->is_signal_return && !stack->frames[i]->inlined)
      return i;
  return 0;
}

static const WeftFrame *
find_handler (const WeftStack *stack)
{
  guint frame = find_signal (stack);

  while (frame > 0 && stack->frames[frame]->is_signal_return)
    frame--;
  return frame > 0 ? stack->frames[frame] : NULL;
}

/* Whether the library that takes the lock is the one that the signal interrupted. */
static gboolean
is_reentered (const WeftWaitLink *link)
{
  const WeftStack *stack = link->cause->stack;
  const guint interrupted = find_signal (stack) + 1;
  const guint own = weft_stack_first_own (stack);

  return link->handler != NULL && own > 0 && interrupted < stack->n_frames
         && weft_frame_is_runtime (stack->frames[interrupted])
         && g_strcmp0 (stack->frames[own - 1]->module, stack->frames[interrupted]->module) == 0;
}

/* A lock that is only inferred from who wakes whom may be a pool that has run out of work. */
static gboolean
is_for_lock (const WeftWaitGraph *self, const WeftCause *cause)
{
  const WeftSite *site = weft_waits_site (self->waits, cause);

  return site != NULL && site->purpose == WEFT_PURPOSE_LOCK
         && (weft_kind_class (cause->kind) == WEFT_CLASS_LOCK || cause->purpose == WEFT_PURPOSE_LOCK
             || site->is_mid_job);
}

static WeftTie
tie_lock (WeftWaitNode *node, const WeftThread *owner)
{
  WeftWaitLink *link = &node->link;
  const gboolean is_copy = owner != NULL && owner->pid != link->thread->pid && weft_link_is_private (link);

  link->owner = owner;
  if (link->cause->refused)
    return WEFT_TIE_REFUSED;
  /* The thread that forked lives on as the child's first, and may still unlock what it held. */
  if (is_copy && link->thread->tid == link->thread->pid)
    return WEFT_TIE_FORKED;
  if (owner != NULL && !is_copy)
    return is_gone (owner, link) ? WEFT_TIE_ABANDONED : WEFT_TIE_OWNER;
  link->owner = link->thread;
  if (weft_link_is_private (link) && weft_kind_class (link->cause->kind) == WEFT_CLASS_LOCK
      && is_alone (node))
    return WEFT_TIE_ALONE;
  if (is_reentered (link))
    return WEFT_TIE_REENTERED;
  link->owner = NULL;
  return WEFT_TIE_UNOWNED;
}

static void
add_children (GPtrArray *parties, const WeftParty *parent, gint64 since_ns)
{
  for (guint i = parent->children->len; i-- > 0;)
    {
      WeftParty *child = parent->children->pdata[i];

      if (((const WeftThread *) child->threads->pdata[0])->start_ns < since_ns)
        return;
      g_ptr_array_add (parties, child);
    }
}

/* A process that was forked after the collector looked has its parent's descriptors. */
static WeftTie
tie_holders (WeftWaitGraph *self, WeftWaitNode *node)
{
  const gboolean is_for_child = node->link.cause->kind == WEFT_KIND_CHILD;
  const gboolean was_seen = node->holders != NULL && node->looked_ns >= node->link.since_ns;

  if (!was_seen)
    {
      g_clear_pointer (&node->holders, g_ptr_array_unref);
      node->link.outsider_pid = 0;
      node->n_missing = 0;
      node->looked_ns = 0;
      if (!is_for_child)
        return WEFT_TIE_NONE;
      node->holders = g_ptr_array_new ();
    }
  node->link.n_owners = node->holders->len + node->n_missing;
  node->is_open = !was_seen || node->n_missing > 0;
  if (is_for_child)
    add_children (node->holders, node->process, node->looked_ns);
  for (guint i = 0; !is_for_child && i < node->holders->len && i < self->parties->len; i++)
    add_children (node->holders, node->holders->pdata[i], node->looked_ns);
  return WEFT_TIE_PROCESS;
}

static void
tie (WeftWaitGraph *self, const WeftThread *thread, const WeftLastWait *last)
{
  WeftWaitNode *node = &self->nodes[thread->index];
  WeftWaitLink *link = &node->link;
  const WeftKind kind = last->cause->kind;

  link->thread = thread;
  link->cause = last->cause;
  link->since_ns = last->first_ns;
  link->until_ns = last->until_ns;
  link->lock = weft_locks_find (weft_waits_locks (self->waits), last->cause);
  link->handler = find_handler (last->cause->stack);
  node->is_cut = last->until_ns == thread->end_ns || last->was_killed;
  if (link->until_ns - link->since_ns < WEFT_MIN_STUCK_NS)
    return;
  if (kind == WEFT_KIND_CHILD || kind == WEFT_KIND_PIPE || kind == WEFT_KIND_SOCKET
      || kind == WEFT_KIND_FILE_LOCK)
    link->tie = tie_holders (self, node);
  else if (kind == WEFT_KIND_JOIN && last->owner != NULL)
    {
      link->tie = WEFT_TIE_OWNER;
      link->owner = last->owner;
    }
  else if (is_for_lock (self, last->cause))
    link->tie = tie_lock (node, last->owner);
}

static gboolean
is_long (const WeftWaitLink *link)
{
  return link->thread != NULL && link->until_ns - link->since_ns >= WEFT_HANG_NS;
}

static void
add_suspect (WeftParty *party, const WeftWaitLink *link)
{
  if (link->lock != NULL && link->tie != WEFT_TIE_NONE)
    {
      if (party->locked[0] == NULL)
        party->locked[0] = link;
      else if (party->locked[1] == NULL && party->locked[0]->lock != link->lock)
        party->locked[1] = link;
    }
  else if (weft_cause_socket_role (link->cause) == WEFT_SOCKET_ACCEPTED && party->n_serving++ == 0)
    party->serving = link->thread;
}

/* A thread keeps a mutex across its wait for another, and a session keeps its locks between requests. A
 * virtual thread, which is not seen, is the likelier holder of a lock that names none. */
static void
choose_suspect (WeftWaitNode *node, gboolean has_virtual_threads)
{
  WeftWaitLink *link = &node->link;
  const WeftParty *party = weft_link_is_private (link) ? node->process : node->kin;
  const WeftWaitLink *other = party->locked[party->locked[0] != NULL && party->locked[0]->lock == link->lock];

  link->n_owners = 1;
  if (party->serving != NULL && weft_kind_class (link->cause->kind) != WEFT_CLASS_LOCK)
    {
      link->owner = party->serving;
      link->n_owners = party->n_serving;
    }
  else if (other != NULL && !has_virtual_threads)
    link->owner = other->thread;
}

/* Another process tells more than the waiter's own, and a thread that waits for someone more than the rest.
 */
static int
score_holder (const WeftWaitGraph *self, const WeftWaitLink *link, const WeftThread *thread)
{
  const WeftWaitLink *own = &self->nodes[thread->index].link;

  if (is_gone (thread, link))
    return 0;
  return 1 + 4 * (thread->pid != link->thread->pid)
         + 2 * (own->tie != WEFT_TIE_NONE && own->cause->kind != WEFT_KIND_JOIN && !own->cause->receives)
         + (thread->tid == thread->pid);
}

static void
choose_holder (WeftWaitGraph *self, WeftWaitNode *node)
{
  WeftWaitLink *link = &node->link;
  int best = 0;

  for (guint i = 0; i < node->holders->len; i++)
    {
      const GPtrArray *threads = ((const WeftParty *) node->holders->pdata[i])->threads;

      for (guint k = 0; k < MIN (threads->len, WEFT_MANY * WEFT_MANY); k++)
        if (score_holder (self, link, threads->pdata[k]) > best)
          {
            link->owner = threads->pdata[k];
            best = score_holder (self, link, link->owner);
          }
    }
}

/* The kernel refuses a mutex whose owner waits for the caller, directly or not. Of several, the farthest is
 * the likeliest. */
static void
choose_refuser (WeftWaitGraph *self, WeftWaitNode *node)
{
  const GPtrArray *threads = node->kin->threads;
  guint farthest = 0;

  node->link.owner = node->link.thread;
  node->link.n_owners = 0;
  for (guint i = 0; i < threads->len; i++)
    {
      const WeftWaitLink *link = weft_wait_graph_link (self, threads->pdata[i]);
      guint depth = 0;

      while (link != NULL && link->tie == WEFT_TIE_OWNER && link->cause->kind == WEFT_KIND_MUTEX
             && depth++ < MAX_INHERITANCE_DEPTH)
        link = weft_wait_graph_link (self, link->owner);
      if (link != &node->link || depth == 0)
        continue;
      node->link.n_owners++;
      node->link.owner = depth > farthest ? threads->pdata[i] : node->link.owner;
      farthest = MAX (farthest, depth);
    }
}

void
weft_wait_graph_finish (WeftWaitGraph *self, const WeftWaits *waits, const WeftSummary *summary)
{
  const GPtrArray *threads = weft_timeline_threads (self->timeline);
  const gboolean has_virtual_threads = weft_has_virtual_threads (summary);

  self->waits = waits;
  self->summary = summary;
  for (guint i = 0; i < threads->len; i++)
    {
      const WeftLastWait *last = weft_waits_last (waits, threads->pdata[i]);

      if (last != NULL)
        tie (self, threads->pdata[i], last);
      if (last != NULL && is_long (&self->nodes[i].link) && self->nodes[i].is_cut)
        {
          add_suspect (self->nodes[i].process, &self->nodes[i].link);
          add_suspect (self->nodes[i].kin, &self->nodes[i].link);
        }
    }
  for (guint i = 0; i < threads->len; i++)
    {
      WeftWaitNode *node = &self->nodes[i];

      if (node->link.tie == WEFT_TIE_UNOWNED)
        choose_suspect (node, has_virtual_threads);
      else if (node->link.tie == WEFT_TIE_PROCESS)
        choose_holder (self, node);
      else if (node->link.tie == WEFT_TIE_REFUSED)
        choose_refuser (self, node);
      if (node->link.tie == WEFT_TIE_PROCESS && node->link.outsider_pid != 0
          && (node->link.owner == NULL || node->link.owner->pid == node->link.thread->pid))
        {
          node->link.tie = WEFT_TIE_OUTSIDE;
          node->link.owner = NULL;
        }
      else if (node->link.tie == WEFT_TIE_PROCESS && node->link.owner == NULL)
        node->link.tie = WEFT_TIE_NONE;
    }
}

const WeftWaitLink *
weft_wait_graph_link (const WeftWaitGraph *self, const WeftThread *thread)
{
  return thread != NULL && self->nodes[thread->index].link.thread != NULL ? &self->nodes[thread->index].link
                                                                          : NULL;
}
