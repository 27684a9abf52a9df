#include "collect/instrument/calls-table.h"

#include "trace/util/text.h"

#define LOAD(place) __atomic_load_n (&(place), __ATOMIC_ACQUIRE)
/* A program that floods its tables must not cost the scheduler's events. */
#define MAX_NODES_A_LOOK 8192
/* The program runs on while its table is read, and the collector may be kept waiting meanwhile. */
#define SLACK_NS (10 * WEFT_NS_PER_S)

/* The sums are as far as they have been written. */
typedef struct
{
  guint32 stack;
  guint32 parent;
  guint32 depth;
  gboolean lacks_callers;
  guint64 n_calls;
  guint64 self_ns;
  guint64 off_ns;
  guint64 function;
} Node;

struct WeftTableReader
{
  WeftCallTable *table;
  const WeftCallNode *shared;
  guint32 capacity;
  GArray *nodes;
  gboolean is_damaged;
  gint64 began_ns;
  gint64 stalled_ns; /* when a node was first found to have no mapping, or 0 */
  gint64 stored_ns;
  gint64 replaced_ns;    /* the last that the nodes' stacks allow for */
  gint64 stored_last_ns; /* the table's last_ns then */
  guint64 self_ns;       /* of all nodes */
  guint32 bar_tail;
  gint64 bars_end_ns;
  guint64 n_dropped;
  gint64 silent_ns;     /* the thread has accounted for nothing since */
  gint64 silent_ran_ns; /* how long it had run by then */
  gint64 seen_ran_ns;   /* and by the last look */
  gint64 claimed_off_ns;
};

WeftTableReader *
weft_table_reader_new (WeftCallTable *table, const WeftCallNode *nodes, guint32 capacity, gint64 began_ns)
{
  static const Node first[WEFT_NODE_FIRST] = { { WEFT_STACK_NONE },
                                               { WEFT_STACK_CUT, .lacks_callers = TRUE } };
  WeftTableReader *self = g_new (WeftTableReader, 1);

  *self = (WeftTableReader){ table,
                             nodes,
                             capacity,
                             g_array_new (FALSE, FALSE, sizeof (Node)),
                             .began_ns = began_ns,
                             .stored_ns = began_ns,
                             .bars_end_ns = began_ns };
  g_array_append_vals (self->nodes, first, WEFT_NODE_FIRST);
  return self;
}

void
weft_table_reader_free (WeftTableReader *self)
{
  if (self == NULL)
    return;
  g_array_unref (self->nodes);
  g_free (self);
}

static Node *
node_at (const WeftTableReader *self, guint32 index)
{
  return &g_array_index (self->nodes, Node, index);
}

/* Returns @is_true. */
static gboolean
check (WeftTableReader *self, const WeftTableVisit *visit, gboolean is_true)
{
  self->is_damaged |= !is_true;
  visit->losses->saw_damage |= !is_true;
  return is_true;
}

static void
read_nodes (WeftTableReader *self, const WeftTableVisit *visit)
{
  const guint32 n_nodes = LOAD (self->table->n_nodes);
  const guint32 end = visit->is_last ? n_nodes : MIN (n_nodes, self->nodes->len + MAX_NODES_A_LOOK);

  if (!check (self, visit, n_nodes >= self->nodes->len && n_nodes <= self->capacity))
    return;
  while (self->nodes->len < end)
    {
      Node node = { .function = LOAD (self->shared[self->nodes->len].function),
                    .parent = LOAD (self->shared[self->nodes->len].parent) };
      const gboolean may_wait =
          !visit->is_last && (self->stalled_ns == 0 || visit->time_ns < self->stalled_ns);

      if (!check (self, visit,
                  node.function != 0 && node.parent < self->nodes->len
                      && node_at (self, node.parent)->depth < WEFT_NODE_MAX_DEPTH))
        return;
      node.depth = node_at (self, node.parent)->depth + 1;
      node.lacks_callers = node_at (self, node.parent)->lacks_callers;
      node.stack = visit->extend (visit->data, node_at (self, node.parent)->stack, node.function,
                                  self->stored_ns, may_wait);
      if (node.stack == 0)
        {
          self->stalled_ns = self->stalled_ns != 0 ? self->stalled_ns : visit->now_ns;
          return;
        }
      g_array_append_val (self->nodes, node);
    }
  self->stalled_ns = 0;
}

/* A node stands for an address. If another library has taken that address since the last store, the calls in
 * between could be either's, and get no name. */
static void
name_nodes_again (WeftTableReader *self, const WeftTableVisit *visit)
{
  self->replaced_ns = visit->replaced_ns;
  for (guint32 i = WEFT_NODE_FIRST; i < self->nodes->len; i++)
    {
      Node *node = node_at (self, i);

      node->stack = visit->extend (visit->data, node_at (self, node->parent)->stack, node->function,
                                   self->stored_ns, FALSE);
    }
}

static void
put_bar (WeftTableReader *self, const WeftTableVisit *visit, const WeftCallBar *bar, gboolean is_open)
{
  const gint64 length_ns = bar->end_ns - bar->start_ns;
  const gint64 age_ns = visit->time_ns - bar->end_ns;

  self->bars_end_ns = MAX (self->bars_end_ns, bar->end_ns);
  if (bar->node == WEFT_NODE_ROOT)
    {
      self->n_dropped += bar->depth;
      visit->put (visit->data,
                  &(WeftRecord){ WEFT_RECORD_CALLS_DROPPED, visit->time_ns,
                                 .calls_dropped = { visit->tid, bar->depth, length_ns, age_ns } });
    }
  else
    visit->put (visit->data, &(WeftRecord){ WEFT_RECORD_CALL, visit->time_ns,
                                            .call = { visit->tid, node_at (self, bar->node)->stack, length_ns,
                                                      age_ns, bar->depth, is_open } });
}

static void
read_bars (WeftTableReader *self, const WeftTableVisit *visit)
{
  const WeftCallBar *bars = (const WeftCallBar *) (self->shared + self->capacity);
  const guint32 capacity = self->capacity / WEFT_NODES_PER_BAR;
  const guint32 head = LOAD (self->table->bar_head);

  if (!check (self, visit, head - self->bar_tail <= capacity))
    return;
  for (; self->bar_tail != head; self->bar_tail++)
    {
      const WeftCallBar *place = &bars[self->bar_tail & (capacity - 1)];
      const WeftCallBar bar = { LOAD (place->start_ns), LOAD (place->end_ns), LOAD (place->node),
                                LOAD (place->depth) };

      if (!check (self, visit,
                  bar.start_ns >= self->began_ns && bar.start_ns <= bar.end_ns && bar.node != WEFT_NODE_CUT
                      && bar.node < self->capacity && bar.end_ns <= visit->now_ns + SLACK_NS)
          || bar.end_ns > visit->time_ns || bar.node >= self->nodes->len)
        break;
      put_bar (self, visit, &bar, FALSE);
    }
  __atomic_store_n (&self->table->bar_tail, self->bar_tail, __ATOMIC_RELEASE);
}

static gint64
ran_ns (const WeftTableVisit *visit)
{
  const WeftTask *task = visit->task;

  return task->ran_ns + (task->state == WEFT_SCHED_RUNNING ? visit->time_ns - task->since_ns : 0);
}

/* Its last two switches tell how much of the time since its last hook the thread has run. From then on its
 * total does. */
static void
follow_thread (WeftTableReader *self, const WeftTableVisit *visit)
{
  const WeftTask *task = visit->task;
  const gint64 last_ns = LOAD (self->table->last_ns);
  const gint64 claimed_ns = LOAD (self->table->claimed_ns);
  const gint64 silent_ns = MAX (MAX (last_ns, claimed_ns), self->began_ns);

  if (silent_ns > self->silent_ns && silent_ns <= visit->time_ns)
    {
      gint64 since_ns = MAX (task->left_ns - silent_ns, 0);

      if (task->state == WEFT_SCHED_RUNNING)
        since_ns += visit->time_ns - MAX (task->since_ns, silent_ns);
      self->silent_ns = silent_ns;
      self->silent_ran_ns = MAX (ran_ns (visit) - since_ns, self->seen_ran_ns);
    }
  self->seen_ran_ns = ran_ns (visit);
}

void
weft_table_reader_look (WeftTableReader *self, const WeftTableVisit *visit)
{
  if (visit->replaced_ns != self->replaced_ns)
    name_nodes_again (self, visit);
  if (!self->is_damaged)
    read_nodes (self, visit);
  if (!self->is_damaged)
    read_bars (self, visit);
  if (!self->is_damaged && visit->task != NULL)
    follow_thread (self, visit);
}

static void
put_sums (const WeftTableReader *self, const WeftTableVisit *visit, const Node *node, guint64 n_calls,
          guint64 self_ns, guint64 off_ns)
{
  visit->put (visit->data, &(WeftRecord){ WEFT_RECORD_CALL_SUMS, visit->time_ns,
                                          .call_sums = { visit->tid, node->stack,
                                                         MAX (visit->time_ns - self->stored_ns, 0), n_calls,
                                                         self_ns, self_ns - off_ns } });
}

/* No thread has more time than has passed, or makes a call in a nanosecond. */
static gboolean
store_node (WeftTableReader *self, const WeftTableVisit *visit, guint32 index)
{
  const guint64 most_ns = (guint64) (visit->now_ns + SLACK_NS - self->began_ns);
  Node *node = node_at (self, index);
  guint64 off_ns = LOAD (self->shared[index].off_ns) - node->off_ns;
  const guint64 self_ns = LOAD (self->shared[index].self_ns) - node->self_ns;
  const guint64 n_calls = LOAD (self->shared[index].n_calls) - node->n_calls;

  if (n_calls == 0 && self_ns == 0)
    return TRUE;
  if (!check (self, visit, self_ns <= most_ns - self->self_ns && off_ns <= most_ns && n_calls <= most_ns))
    return FALSE;
  off_ns = MIN (off_ns, self_ns);
  put_sums (self, visit, node, n_calls, self_ns, off_ns);
  visit->losses->n_without_callers += node->lacks_callers ? n_calls : 0;
  node->n_calls += n_calls;
  node->self_ns += self_ns;
  node->off_ns += off_ns;
  self->self_ns += self_ns;
  return TRUE;
}

void
weft_table_reader_claim (WeftTableReader *self, const WeftTableVisit *visit)
{
  const guint32 current = LOAD (self->table->current);
  const gint64 length_ns = visit->time_ns - self->silent_ns;
  gint64 off_ns;

  if (self->is_damaged || visit->task == NULL || visit->task->state == WEFT_SCHED_UNKNOWN
      || self->silent_ns == 0 || length_ns <= 0 || current >= self->nodes->len
      || LOAD (self->table->last_ns) > self->silent_ns
      || weft_call_table_claim (self->table, visit->time_ns) > self->silent_ns)
    return;
  off_ns = length_ns - CLAMP (ran_ns (visit) - self->silent_ran_ns, 0, length_ns);
  self->claimed_off_ns += off_ns;
  __atomic_store_n (&self->table->claimed_off_ns, self->claimed_off_ns, __ATOMIC_RELEASE);
  self->silent_ns = visit->time_ns;
  self->silent_ran_ns = ran_ns (visit);
  if (!visit->task->muted && current >= WEFT_NODE_FIRST)
    put_sums (self, visit, node_at (self, current), 0, length_ns, off_ns);
}

static void
put_unfinished (WeftTableReader *self, const WeftTableVisit *visit)
{
  const guint64 n_untold = LOAD (self->table->n_dropped) - self->n_dropped;
  const gint64 last_ns = LOAD (self->table->last_ns);
  const gint64 start_ns = MIN (self->bars_end_ns, visit->time_ns);

  if (n_untold > 0 && n_untold <= G_MAXUINT32)
    put_bar (self, visit,
             &(WeftCallBar){ start_ns, CLAMP (last_ns, start_ns, visit->time_ns), WEFT_NODE_ROOT, n_untold },
             FALSE);
  for (guint32 node = LOAD (self->table->current); node >= WEFT_NODE_FIRST && node < self->nodes->len;
       node = node_at (self, node)->parent)
    {
      const WeftCallBar bar = { LOAD (self->shared[node].entered_ns), visit->time_ns, node,
                                node_at (self, node)->depth - 1 };

      if (bar.start_ns >= self->began_ns && bar.start_ns <= bar.end_ns
          && !node_at (self, node)->lacks_callers)
        put_bar (self, visit, &bar, TRUE);
    }
}

void
weft_table_reader_store (WeftTableReader *self, const WeftTableVisit *visit)
{
  const gint64 last_ns = LOAD (self->table->last_ns);
  /* A hook sets its time before it counts, so the table is read once more after the last change. */
  const gboolean is_idle =
      last_ns == self->stored_last_ns && last_ns < self->stored_ns - WEFT_NS_PER_S && !visit->is_last;
  const gboolean was_unsure = self->replaced_ns > self->stored_ns;

  for (guint32 i = WEFT_NODE_FIRST; i < self->nodes->len && !self->is_damaged && !is_idle; i++)
    store_node (self, visit, i);
  if (self->is_damaged)
    return;
  weft_table_reader_claim (self, visit);
  if (visit->is_last)
    put_unfinished (self, visit);
  self->stored_ns = MAX (visit->time_ns, self->began_ns);
  self->stored_last_ns = last_ns;
  if (was_unsure && !visit->is_last)
    name_nodes_again (self, visit);
}

void
weft_table_reader_keep_stacks (const WeftTableReader *self, WeftDefinitions *definitions)
{
  for (guint32 i = WEFT_NODE_FIRST; i < self->nodes->len; i++)
    weft_definitions_keep (definitions, WEFT_RECORD_STACK, node_at (self, i)->stack);
}
