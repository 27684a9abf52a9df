/* Who wakes whom. Threads that end each other's waits compete, whatever the primitive. But idle workers wake
 * each other too, and so do the stages of a pipeline and the members of a barrier. */
#include "analyze/stacks/call-site.h"
#include "analyze/waits/evidence.h"

typedef struct
{
  GPtrArray *woken; /* Rivals, once for each WeftWakerTotal */
  guint n_wakers;   /* those of them that name this one and are still in the graph */
} Rival;

typedef struct
{
  const WeftWaits *model;
  const WeftSite *site;
  GHashTable *rivals;  /* WeftThread -> Rival */
  GHashTable *ways_in; /* the WeftStackNodes that lead to any of its waits */
} Graph;

static void
rival_free (gpointer data)
{
  g_ptr_array_unref (((Rival *) data)->woken);
  g_free (data);
}

static Rival *
find_rival (const Graph *self, const WeftThread *thread)
{
  Rival *rival = g_hash_table_lookup (self->rivals, thread);

  if (rival == NULL)
    {
      rival = g_new (Rival, 1);
      *rival = (Rival){ g_ptr_array_new () };
      g_hash_table_insert (self->rivals, (gpointer) thread, rival);
    }
  return rival;
}

static guint
count_wakers (const WeftWaitTotal *wait)
{
  return wait->wakers != NULL ? wait->wakers->len : 0;
}

static gboolean
is_by_thread (const WeftWaitTotal *wait, const WeftWakerTotal *by)
{
  return by->waker.thread != NULL && !weft_waker_interrupts (&by->waker, wait->cause);
}

/* Takes out the threads that only wake, then those that only they woke, and so on. A flow of work in one
 * direction leaves nothing. */
static void
find_cycles (const Graph *self)
{
  g_autoptr (GPtrArray) sources = g_ptr_array_new ();
  GHashTableIter iter;
  gpointer rival;

  for (guint i = 0; i < self->site->waits->len; i++)
    {
      const WeftWaitTotal *wait = self->site->waits->pdata[i];

      for (guint k = 0; k < count_wakers (wait); k++)
        if (is_by_thread (wait, wait->wakers->pdata[k]))
          {
            Rival *woken = find_rival (self, wait->thread);

            woken->n_wakers++;
            g_ptr_array_add (
                find_rival (self, ((WeftWakerTotal *) wait->wakers->pdata[k])->waker.thread)->woken, woken);
          }
    }
  g_hash_table_iter_init (&iter, self->rivals);
  while (g_hash_table_iter_next (&iter, NULL, &rival))
    if (((Rival *) rival)->n_wakers == 0)
      g_ptr_array_add (sources, rival);
  for (guint i = 0; i < sources->len; i++)
    {
      const GPtrArray *woken = ((Rival *) sources->pdata[i])->woken;

      for (guint k = 0; k < woken->len; k++)
        if (--((Rival *) woken->pdata[k])->n_wakers == 0)
          g_ptr_array_add (sources, woken->pdata[k]);
    }
}

/* An unfair lock can stay with one thread, which never waits. The others are then woken in vain: all that
 * they run is the way back into the wait. */
static gboolean
is_woken_in_vain (const WeftWaits *model, const WeftWaitTotal *wait, const WeftStackNode *way_in)
{
  const GArray *samples = weft_turns_samples (model->turns, wait->thread);
  const gint64 running_ns = weft_summary_thread (model->summary, wait->thread)->state_ns[WEFT_STATE_RUNNING];
  guint n_elsewhere = 0;

  if (wait->count < WEFT_MANY || way_in == NULL)
    return FALSE;
  for (guint i = 0; samples != NULL && i < samples->len; i++)
    {
      const WeftStack *stack = g_array_index (samples, WeftTimedSample, i).stack;

      n_elsewhere += weft_stack_node_common (weft_stack_tree_find (model->tree, stack), way_in) != way_in;
    }
  return running_ns / (gint64) wait->count <= WEFT_NO_WORK_NS
         || (samples != NULL && !WEFT_IS (WEFT_MOST, n_elsewhere, samples->len));
}

static gboolean
has_own_frame (const WeftStackNode *node, const WeftStackNode *above)
{
  for (; node != above && node->frame != NULL; node = node->caller)
    if (!weft_frame_is_runtime (node->frame))
      return TRUE;
  return FALSE;
}

/* Threads that a common wrapper starts on different functions share no more than that. A release by a tail
 * call has no frame there. */
static gboolean
part_in_one_function (const WeftStackNode *way_in, const WeftStackNode *way_out)
{
  return way_in != NULL
         && (way_out == NULL || weft_frame_is_runtime (way_out->frame)
             || g_strcmp0 (way_in->frame->function, way_out->frame->function) == 0);
}

/* What one waker says about one thread's waits. */
typedef struct
{
  gint64 lock_ns;
  gint64 barrier_ns;
} Votes;

/* Whether most of the work of @section is done in the call that leads to @give. A runtime's frame stands for
 * a whole line, which may make other calls too. */
static gboolean
gives_from_work (const WeftStackNode *section, const WeftStackNode *give)
{
  const WeftStackNode *way_out = weft_stack_node_branch (section, give);

  if (way_out == NULL || !has_own_frame (give, way_out))
    return FALSE;
  if (weft_frame_is_generated (way_out->frame))
    {
      way_out = weft_stack_node_branch (way_out, give);
      /* Where the work is a wait, the release itself can have most of the few samples. */
      if (!WEFT_IS (WEFT_MUCH, way_out->spent_ns, section->spent_ns))
        return FALSE;
    }
  return WEFT_IS (WEFT_MOST, way_out->n_user_samples, MAX (section->n_user_samples, WEFT_MANY));
}

static void
find_ways_in (const Graph *self)
{
  for (guint i = 0; i < self->site->waits->len; i++)
    {
      const WeftWaitTotal *wait = self->site->waits->pdata[i];
      WeftStackNode *node = weft_stack_tree_find (self->model->tree, wait->cause->stack);

      while (node != NULL && g_hash_table_add (self->ways_in, node))
        node = node->caller;
    }
}

/* A lock is often taken in several functions, and a release belongs with the nearest of them. */
static const WeftStackNode *
find_own_section (const Graph *self, const WeftStackNode *give)
{
  while (!g_hash_table_contains (self->ways_in, give))
    give = give->caller;
  return give;
}

static void
vote (const Graph *self, const WeftWaitTotal *wait, const WeftWakerTotal *by, Votes *votes)
{
  const WeftWaits *model = self->model;
  const WeftSite *site = self->site;
  const WeftStackNode *take = weft_stack_tree_find (model->tree, wait->cause->stack);
  const WeftStackNode *give = weft_stack_tree_find (model->tree, by->waker.stack);
  const WeftStackNode *section = weft_stack_node_common (take, give);
  const WeftStackNode *way_out = weft_stack_node_branch (section, give);
  const gboolean shares_code = has_own_frame (section, NULL);
  const gboolean in_cycle = find_rival (self, by->waker.thread)->n_wakers > 0;

  if (site->is_mid_job && in_cycle)
    {
      votes->lock_ns += by->total_ns;
      return;
    }
  /* Outside a job, only what is made for it can be a lock. A wake-up from deep in the work hands out more. */
  if (weft_kind_class (wait->cause->kind) != WEFT_CLASS_SIGNAL
      || (shares_code && gives_from_work (find_own_section (self, give), give)))
    return;
  /* Lock and unlock are called from one function, and while others wait, somebody is in it. The last to come
   * to a barrier wakes the others from the very call that they wait in. */
  if (shares_code && weft_summary_total (model->summary)->n_samples >= WEFT_MANY
      && !WEFT_IS (WEFT_MUCH, section->spent_ns, site->longest_ns))
    votes->barrier_ns += by->behind_work_ns;
  else if (in_cycle
           || (shares_code && by == wait->wakers->pdata[0]
               && part_in_one_function (weft_stack_node_branch (section, take), way_out)
               && is_woken_in_vain (model, wait, weft_stack_node_branch (section, take))))
    votes->lock_ns += by->behind_holder_ns;
}

WeftRivalry
weft_evidence_rivalry (const WeftWaits *self, const WeftSite *site)
{
  g_autoptr (GHashTable) rivals = NULL;
  g_autoptr (GHashTable) ways_in = NULL;
  Votes votes = { 0 };

  if (site->count < WEFT_SEVERAL || !WEFT_IS (WEFT_MOST, site->by_threads_ns, site->total_ns))
    return WEFT_RIVALRY_NONE;
  rivals = g_hash_table_new_full (NULL, NULL, NULL, rival_free);
  ways_in = g_hash_table_new (NULL, NULL);

  const Graph graph = { self, site, rivals, ways_in };

  find_cycles (&graph);
  find_ways_in (&graph);
  for (guint i = 0; i < site->waits->len; i++)
    {
      const WeftWaitTotal *wait = site->waits->pdata[i];
      Votes own = { 0 };

      for (guint k = 0; k < count_wakers (wait); k++)
        if (is_by_thread (wait, wait->wakers->pdata[k]))
          vote (&graph, wait, wait->wakers->pdata[k], &own);
      votes =
          (Votes){ weft_add_ns (votes.lock_ns, own.lock_ns), weft_add_ns (votes.barrier_ns, own.barrier_ns) };
    }
  if (WEFT_IS (WEFT_MOST, votes.lock_ns, site->total_ns))
    return WEFT_RIVALRY_LOCK;
  return WEFT_IS (WEFT_NEARLY_ALL, votes.barrier_ns, site->total_ns) ? WEFT_RIVALRY_BARRIER
                                                                     : WEFT_RIVALRY_NONE;
}
