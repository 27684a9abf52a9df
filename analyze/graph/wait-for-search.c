/* Any one of several threads may end a wait, so each question is asked of all that can be reached. */
#include "analyze/graph/wait-for-private.h"
#include "analyze/stacks/call-site.h"

/* Each thread may be asked about, and may reach all the others. Beyond this the answer is "cannot tell". */
#define MAX_STEPS (G_GUINT64_CONSTANT (20) * 1000 * 1000)

typedef struct
{
  const WeftThread *thread;
  gboolean is_named;    /* it is known to matter, and is not just one of a party */
  gboolean in_one_call; /* it matters only as the holder of a lock that no thread keeps while it rests */
} Step;

typedef struct
{
  WeftWaitGraph *graph;
  GArray *steps;
  const WeftWaitLink *start;
} Search;

static void
search_clear (Search *self)
{
  g_array_unref (self->steps);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Search, search_clear)

static void
push (Search *self, Step step)
{
  WeftWaitNode *node = &self->graph->nodes[step.thread->index];
  guint *visit = step.is_named ? &node->named_visit : &node->visit;

  self->graph->n_steps++;
  if (*visit != self->graph->n_visits)
    g_array_append_val (self->steps, step);
  *visit = self->graph->n_visits;
}

static Search
search_begin (WeftWaitGraph *graph, const WeftThread *thread)
{
  Search self = { graph, g_array_new (FALSE, FALSE, sizeof (Step)), weft_wait_graph_link (graph, thread) };

  graph->n_visits++;
  push (&self, (Step){ thread, TRUE });
  return self;
}

static void
push_holders (Search *self, const WeftWaitNode *node)
{
  if (node->link.tie == WEFT_TIE_OWNER || node->link.tie == WEFT_TIE_REFUSED)
    push (self, (Step){ node->link.owner, TRUE });
  for (guint i = 0; node->link.tie == WEFT_TIE_PROCESS && i < node->holders->len; i++)
    {
      const GPtrArray *threads = ((const WeftParty *) node->holders->pdata[i])->threads;

      for (guint k = 0; k < threads->len; k++)
        {
          const WeftThread *thread = threads->pdata[k];

          push (self, (Step){ thread, thread->tid == thread->pid });
        }
    }
}

/* A monitor's timeout is only for another look: its waiter never gives up. */
static gboolean
is_certain (const WeftWaitNode *node)
{
  const WeftTie tie = node->link.tie;

  return tie != WEFT_TIE_NONE && tie != WEFT_TIE_OUTSIDE && tie != WEFT_TIE_UNOWNED
         && tie != WEFT_TIE_REENTERED && !node->is_open
         && (!node->link.cause->timed || node->link.cause->kind == WEFT_KIND_MONITOR);
}

gboolean
weft_wait_graph_is_knot (WeftWaitGraph *self, const WeftThread *thread, WeftGap *during)
{
  g_auto (Search) search = search_begin (self, thread);

  if (search.start == NULL)
    return FALSE;
  *during = (WeftGap){ search.start->since_ns, search.start->until_ns };
  for (guint i = 0; i < search.steps->len; i++)
    {
      const WeftThread *member = g_array_index (search.steps, Step, i).thread;
      const WeftWaitNode *node = &self->nodes[member->index];

      if (search.start->until_ns - member->end_ns >= WEFT_MIN_STUCK_NS)
        {
          during->begin_ns = MAX (during->begin_ns, member->end_ns);
          continue;
        }
      if (!is_certain (node) || self->n_steps > MAX_STEPS)
        return FALSE;
      during->begin_ns = MAX (during->begin_ns, node->link.since_ns);
      during->end_ns = MIN (during->end_ns, node->link.until_ns);
      if (node->link.tie == WEFT_TIE_ABANDONED)
        during->begin_ns = MAX (during->begin_ns, node->link.owner->end_ns);
      push_holders (&search, node);
    }
  return during->end_ns - during->begin_ns >= WEFT_MIN_STUCK_NS;
}

static gboolean
has_rested (const Search *self, const WeftThread *thread)
{
  const GPtrArray *waits = weft_waits_of_thread (self->graph->waits, thread);

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];

      if (wait->cause->kind != WEFT_KIND_SLEEP && wait->last_ns > self->start->until_ns - WEFT_HANG_NS
          && weft_waits_purpose (self->graph->waits, wait->cause) == WEFT_PURPOSE_IDLE)
        return TRUE;
    }
  return FALSE;
}

/* For a thread that has moved of late. One that only ticks is a timer. */
static gboolean
is_at_work (const Search *self, Step step)
{
  return WEFT_IS (WEFT_LITTLE, weft_waits_working_ns (self->graph->waits, step.thread),
                  weft_summary_elapsed_ns (self->graph->summary))
         && !(step.in_one_call && has_rested (self, step.thread));
}

/* Whether it sleeps beneath the function that takes the lock, as a holder does that polls for something. */
static gboolean
sleeps_past_the_lock (const Search *self, const WeftCause *cause)
{
  const WeftFrame *site = weft_stack_own_frame (self->start->cause->stack);

  if (cause == NULL || cause->kind != WEFT_KIND_SLEEP || self->start->tie != WEFT_TIE_UNOWNED || site == NULL
      || site->function == NULL)
    return FALSE;
  for (guint i = 0; i < cause->stack->n_frames; i++)
    if (g_strcmp0 (cause->stack->frames[i]->function, site->function) == 0)
      return TRUE;
  return FALSE;
}

/* For a wait with no known holder: whether time, a device, a person or an unknown process will end it. */
static gboolean
ends_by_itself (const WeftCause *cause, gboolean is_named)
{
  const WeftKindClass class = weft_kind_class (cause->kind);

  if (cause->kind == WEFT_KIND_STOPPED)
    return FALSE;
  return weft_cause_is_own_delay (cause) || class == WEFT_CLASS_UNKNOWN || (cause->timed && is_named)
         || (class != WEFT_CLASS_SIGNAL && cause->kind != WEFT_KIND_POLL && cause->kind != WEFT_KIND_SIGNAL
             && cause->kind != WEFT_KIND_BARRIER);
}

/* FALSE if the holder is likely not to be recorded. */
static gboolean
push_rivals (Search *self, const WeftWaitNode *node)
{
  const gboolean is_private = weft_link_is_private (&node->link);
  const gboolean is_mutex = weft_kind_class (node->link.cause->kind) == WEFT_CLASS_LOCK;
  WeftParty *party = is_private ? node->process : node->kin;

  for (guint i = 0; party->visit != self->graph->n_visits && i < party->threads->len; i++)
    push (self, (Step){ party->threads->pdata[i], FALSE, is_private && is_mutex });
  party->visit = self->graph->n_visits;
  return is_private || node->link.owner != NULL;
}

static gboolean
is_on_the_way (Search *self, Step step)
{
  const WeftWaitNode *node = &self->graph->nodes[step.thread->index];
  const WeftCause *cause = node->link.cause;
  const gint64 recent_ns = self->start->until_ns - WEFT_HANG_NS;

  if (step.thread->end_ns <= recent_ns)
    return FALSE;
  if (!step.thread->selected || (cause != NULL && cause->hides_tasks))
    return TRUE;
  if (cause == NULL || !node->is_cut || node->link.since_ns > recent_ns)
    return step.is_named || is_at_work (self, step) || sleeps_past_the_lock (self, cause);
  /* One that rests holds nothing, or waits for a client that is in no hurry. */
  if (weft_cause_listens (cause) && cause->kind != WEFT_KIND_TERMINAL)
    return FALSE;
  if (!step.is_named && cause->kind != WEFT_KIND_SLEEP
      && weft_waits_purpose (self->graph->waits, cause) == WEFT_PURPOSE_IDLE)
    return FALSE;
  if (node->link.tie == WEFT_TIE_NONE)
    return ends_by_itself (cause, step.is_named);
  if (node->link.tie == WEFT_TIE_UNOWNED)
    return !push_rivals (self, node);
  push_holders (self, node);
  return node->is_open;
}

gboolean
weft_wait_graph_is_hung (WeftWaitGraph *self, const WeftThread *thread)
{
  g_auto (Search) search = search_begin (self, thread);

  for (guint i = 0; search.start != NULL && i < search.steps->len; i++)
    if (is_on_the_way (&search, g_array_index (search.steps, Step, i)) || self->n_steps > MAX_STEPS)
      return FALSE;
  return search.start != NULL;
}

GArray *
weft_wait_graph_chain (const WeftWaitGraph *self, const WeftThread *thread)
{
  g_autoptr (GHashTable) seen = g_hash_table_new (NULL, NULL);
  GArray *chain = g_array_new (FALSE, FALSE, sizeof (WeftWaitLink));
  const WeftWaitLink *first = weft_wait_graph_link (self, thread);

  /* The short wait of a thread that moves is no part of it. */
  for (const WeftWaitLink *link = first;
       link != NULL && g_hash_table_add (seen, (gpointer) link)
       && (link == first || link->until_ns - link->since_ns >= WEFT_MIN_STUCK_NS);
       link = weft_wait_graph_link (self, weft_link_next (link)))
    g_array_append_vals (chain, link, 1);
  return chain;
}

GHashTable *
weft_wait_graph_awaited (const WeftWaitGraph *self, const WeftThread *thread)
{
  GHashTable *awaited = g_hash_table_new (NULL, NULL);
  g_autoptr (GPtrArray) queue = g_ptr_array_new ();

  g_ptr_array_add (queue, (gpointer) thread);
  for (guint i = 0; i < queue->len; i++)
    {
      const WeftWaitNode *node = &self->nodes[((const WeftThread *) queue->pdata[i])->index];

      if (!g_hash_table_add (awaited, queue->pdata[i]))
        continue;
      if (node->link.tie == WEFT_TIE_OWNER)
        g_ptr_array_add (queue, (gpointer) node->link.owner);
      for (guint k = 0; node->link.tie == WEFT_TIE_PROCESS && k < node->holders->len; k++)
        g_ptr_array_add (queue, ((const WeftParty *) node->holders->pdata[k])->threads->pdata[0]);
    }
  return awaited;
}
