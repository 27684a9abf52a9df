/* Compares the work of like threads that one thread started together and then joined. */
#include "analyze/findings/uneven.h"

#include "analyze/stacks/call-site.h"

/* What a thread ran halfway through. */
typedef struct
{
  const char *entry;    /* its start function, or NULL */
  const char *activity; /* the innermost function of its own, or NULL */
} Code;

typedef struct
{
  const WeftThreadTotal *total;
  gint64 work_ns;
  Code code;
} Child;

typedef struct
{
  WeftImbalance found;
  gint64 worst_ns;
} Tally;

/* Returns the join that took longest, or NULL. */
static const WeftWaitTotal *
find_join (const WeftSummary *summary)
{
  const GPtrArray *waits = weft_summary_waits (summary);

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];

      if (wait->cause->kind == WEFT_KIND_JOIN && wait->wakers != NULL)
        return wait;
    }
  return NULL;
}

static void
read_code (const WeftStack *stack, Code *code)
{
  for (guint i = !stack->cut ? stack->n_frames : 0; i-- > 0;)
    {
      const WeftFrame *frame = stack->frames[i];

      if (frame->module == NULL
          || g_str_has_prefix (weft_base_name (weft_frame_original (frame)->module), "lib"))
        continue;
      if (code->entry == NULL && frame->function == NULL)
        return;
      if (code->entry == NULL)
        code->entry = frame->function;
      if (!weft_frame_is_runtime (frame))
        code->activity = frame->function;
    }
}

/* @known keeps the Code of each stack. */
static Code
find_code (const WeftTurns *index, const WeftThread *thread, GHashTable *known)
{
  const GArray *samples = weft_turns_samples (index, thread);
  const WeftStack *stack;
  Code *code;

  if (samples == NULL)
    return (Code){ 0 };
  stack = g_array_index (samples, WeftTimedSample, samples->len / 2).stack;
  code = g_hash_table_lookup (known, stack);
  if (code == NULL)
    {
      code = g_new0 (Code, 1);
      read_code (stack, code);
      g_hash_table_insert (known, (gpointer) stack, code);
    }
  return *code;
}

/* Returns: (transfer full): the Children of @parent that ended in the range and hardly waited for others, in
 * order of start. */
static GArray *
find_children (const WeftDiagnosis *diagnosis, const WeftThread *parent)
{
  const GPtrArray *threads = weft_summary_threads (diagnosis->summary);
  const GPtrArray *waits = weft_summary_waits (diagnosis->summary);
  g_autofree gint64 *waited_ns = g_new0 (gint64, weft_timeline_threads (diagnosis->timeline)->len);
  g_autoptr (GHashTable) codes = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  GArray *children = g_array_new (FALSE, FALSE, sizeof (Child));

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];

      if (weft_cause_is_work (wait->cause))
        waited_ns[wait->thread->index] += wait->total_ns;
    }
  for (guint i = 0; i < threads->len; i++)
    {
      const WeftThreadTotal *total = threads->pdata[i];
      const WeftThread *thread = total->thread;
      Child child = { total, total->state_ns[WEFT_STATE_RUNNING] + waited_ns[thread->index] };

      if (thread->parent != parent || thread->pid != parent->pid || thread->end_ns > total->end_ns)
        continue;
      child.code = find_code (diagnosis->path->index, thread, codes);
      if (child.work_ns / 4
          >= total->end_ns - total->start_ns - total->state_ns[WEFT_STATE_READY] - child.work_ns)
        g_array_append_val (children, child);
    }
  return children;
}

/* "worker-1" is like "worker-12". */
static gboolean
have_like_names (const WeftThread *a, const WeftThread *b)
{
  const gsize length = strcspn (a->name, "0123456789");

  return length == strcspn (b->name, "0123456789") && strncmp (a->name, b->name, length) == 0;
}

/* A thread that mostly sleeps is not like one that computes. */
static gboolean
are_alike (const Child *a, const Child *b)
{
  return (have_like_names (a->total->thread, b->total->thread)
          || (a->code.activity != NULL && g_strcmp0 (a->code.activity, b->code.activity) == 0))
         && (a->code.entry == NULL || b->code.entry == NULL || strcmp (a->code.entry, b->code.entry) == 0)
         && (a->total->state_ns[WEFT_STATE_SLEEP] > a->work_ns / 2)
                == (b->total->state_ns[WEFT_STATE_SLEEP] > b->work_ns / 2);
}

static void
add_round (Tally *self, const Child *children, guint n_children)
{
  g_autoptr (GPtrArray) peers = g_ptr_array_new ();
  const Child *slowest = children;
  double others_ns = 0;
  gint64 lost_ns = 0;

  for (const Child *child = children; child < children + n_children; child++)
    if (child->work_ns > slowest->work_ns)
      slowest = child;
  g_ptr_array_add (peers, (gpointer) slowest->total->thread);
  for (const Child *child = children; child < children + n_children; child++)
    if (child != slowest && child->work_ns >= slowest->work_ns / WEFT_PEER_DIVISOR
        && are_alike (child, slowest))
      {
        const gint64 early_ns = MAX (slowest->total->end_ns - child->total->end_ns, 0);

        g_ptr_array_add (peers, (gpointer) child->total->thread);
        others_ns += (double) child->work_ns;
        lost_ns = weft_add_ns (lost_ns, MIN (early_ns, slowest->work_ns - child->work_ns));
      }
  if (peers->len < 2)
    return;
  self->found.n_rounds++;
  self->found.slowest_ns += (double) slowest->work_ns;
  self->found.others_ns += others_ns / (peers->len - 1);
  self->found.whole_ns += (double) slowest->work_ns * peers->len;
  self->found.lost_ns = weft_add_ns (self->found.lost_ns, lost_ns);
  if (lost_ns <= self->worst_ns)
    return;
  self->worst_ns = lost_ns;
  self->found.from_ns = slowest->total->start_ns;
  self->found.to_ns = slowest->total->end_ns;
  g_clear_pointer (&self->found.peers, g_ptr_array_unref);
  self->found.peers = g_steal_pointer (&peers);
}

WeftImbalance
weft_imbalance_at_join (const WeftDiagnosis *diagnosis)
{
  const WeftWaitTotal *join = find_join (diagnosis->summary);
  g_autoptr (GArray) all = join != NULL ? find_children (diagnosis, join->thread) : NULL;
  Tally tally = { 0 };
  const Child *children;
  gint64 end_ns = 0;
  guint first = 0;

  if (join == NULL)
    return tally.found;
  tally.found.cause = join->cause;
  children = (const Child *) all->data;
  for (guint i = 0; i < all->len; i++)
    {
      end_ns = MAX (end_ns, children[i].total->end_ns);
      if (i + 1 == all->len || children[i + 1].total->start_ns > end_ns)
        {
          add_round (&tally, children + first, i + 1 - first);
          first = i + 1;
        }
    }
  return tally.found;
}
