#include "collect/recorder/intake.h"

#include "collect/kernel/tree.h"
#include "collect/recorder/discovery.h"
#include "collect/recorder/recorder-private.h"
#include "trace/util/error.h"

/* The rings are drained between batches, and the bpf engine visits every task once for each. */
#define BATCH_SIZE 128
/* Only a process that is left out, and keeps forking, can use these up. */
#define MAX_ROUNDS 16

typedef struct
{
  pid_t pid;
  pid_t family;
  gint64 boot_to_start_ns;
  gboolean is_named;
} Candidate;

typedef struct
{
  WeftRecorder *recorder;
  const WeftIntakeTerms *terms;
  GArray *candidates;
  GHashTable *seen; /* the pids that have been candidates */
  gboolean may_echo;
} Intake;

static Intake
intake_new (WeftRecorder *recorder, const WeftIntakeTerms *terms)
{
  /* A process that was detached from a family that is still recorded has kept the events that it inherited.
   */
  return (Intake){ recorder, terms, g_array_new (FALSE, FALSE, sizeof (Candidate)), weft_pid_set_new (NULL),
                   weft_recorder_has_targets (recorder) };
}

static void
intake_clear (Intake *self)
{
  g_array_unref (self->candidates);
  g_hash_table_unref (self->seen);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Intake, intake_clear)

static WeftProcess *
find_process (const Intake *self, pid_t pid)
{
  return weft_tasks_find_process (self->recorder->context.tasks, pid);
}

/* Returns whether it has become a candidate. */
static gboolean
propose (Intake *self, const WeftTreeNode *node, pid_t family, gboolean is_named)
{
  if (node == NULL || node->is_own || (node->is_weft && !is_named) || find_process (self, node->pid) != NULL
      || !g_hash_table_add (self->seen, GINT_TO_POINTER (node->pid)))
    return FALSE;
  g_array_append_vals (self->candidates,
                       &(Candidate){ node->pid, family, node->stat.boot_to_start_ns, is_named }, 1);
  return TRUE;
}

/* @families has the family of each process whose descendants are wanted. */
static void
propose_descendants (Intake *self, const WeftTree *tree, GHashTable *families)
{
  const GArray *nodes = weft_tree_nodes (tree);

  for (guint i = 0; i < nodes->len; i++)
    {
      const WeftTreeNode *node = &g_array_index (nodes, WeftTreeNode, i);
      const pid_t ancestor = weft_tree_find_ancestor (tree, node->pid, families);

      if (ancestor != 0)
        propose (self, node, GPOINTER_TO_INT (g_hash_table_lookup (families, GINT_TO_POINTER (ancestor))),
                 FALSE);
    }
}

/* FALSE also for one that has ended, or has given its pid to another. The caller has checked a named one. */
static gboolean
is_admitted (const Intake *self, const Candidate *candidate)
{
  const WeftRefusal refusal =
      candidate->is_named ? WEFT_REFUSAL_NONE : weft_permit_check (self->terms->permit, candidate->pid);
  WeftProcStat stat = { 0 };
  const gboolean has_leader = weft_proc_stat (candidate->pid, candidate->pid, &stat);

  if (stat.boot_to_start_ns != candidate->boot_to_start_ns)
    return FALSE;
  self->recorder->n_refused[refusal] += has_leader && !stat.is_exiting;
  return refusal == WEFT_REFUSAL_NONE;
}

static void
detach (const Intake *self, const WeftProcess *process)
{
  weft_tasks_detach_process (self->recorder->context.tasks, 0, process);
}

/* The second check covers an exec between the first and the watching. */
static gboolean
watch_candidate (const Intake *self, const Candidate *candidate, GError **error)
{
  WeftRecorder *recorder = self->recorder;
  const WeftIntakeTerms *terms = self->terms;
  const WeftProcess model = {
    .family = candidate->family,
    .is_alone = terms->reach == WEFT_REACH_ALONE,
    .is_guests = terms->permit != NULL && terms->permit->guest != WEFT_NO_ACCOUNT,
    .cgroup_watch = terms->cgroup_watch,
  };
  g_autoptr (GError) failure = NULL;
  const gboolean ok = weft_discovery_attach (&recorder->context, recorder->ops, recorder->source,
                                             candidate->pid, &model, self->may_echo, &failure);
  const WeftProcess *process = find_process (self, candidate->pid);

  if (process != NULL && (!ok || (model.is_guests && !is_admitted (self, candidate))))
    detach (self, process);
  if (ok)
    return TRUE;
  if (candidate->is_named || !g_error_matches (failure, WEFT_ERROR, WEFT_ERROR_DENIED))
    {
      g_propagate_error (error, g_steal_pointer (&failure));
      return FALSE;
    }
  recorder->n_refused[WEFT_REFUSAL_KERNEL] += weft_proc_is_running (candidate->pid);
  return TRUE;
}

static gboolean
watch_batch (const Intake *self, const Candidate *candidates, guint n, GError **error)
{
  WeftRecorder *recorder = self->recorder;
  const WeftSourceOps *ops = recorder->ops;
  g_autoptr (GPtrArray) batch = g_ptr_array_new ();
  g_autoptr (GArray) pids = g_array_new (FALSE, FALSE, sizeof (pid_t));
  gboolean ok;

  for (guint i = 0; i < n; i++)
    if (find_process (self, candidates[i].pid) == NULL && is_admitted (self, &candidates[i]))
      {
        g_ptr_array_add (batch, (gpointer) &candidates[i]);
        g_array_append_val (pids, candidates[i].pid);
      }
  ok = ops->prepare == NULL
       || ops->prepare (recorder->source, pids, self->terms->reach == WEFT_REACH_ALONE, error);
  for (guint i = 0; ok && i < batch->len; i++)
    ok = watch_candidate (self, batch->pdata[i], error);
  if (ok && ops->survey != NULL)
    ops->survey (recorder->source, recorder->inspector);
  weft_labeler_step (recorder->labeler);
  /* Those that never reached the table. */
  for (guint i = pids->len; i-- > 0;)
    if (find_process (self, g_array_index (pids, pid_t, i)) != NULL)
      g_array_remove_index_fast (pids, i);
  if (pids->len > 0 && ops->unwatch != NULL)
    ops->unwatch (recorder->source, pids);
  return ok;
}

static gboolean
watch_candidates (Intake *self, GError **error)
{
  const GArray *all = self->candidates;

  for (guint i = 0; i < all->len; i += BATCH_SIZE)
    {
      if (i > 0)
        weft_recorder_settle (self->recorder);
      if (!watch_batch (self, &g_array_index (all, Candidate, i), MIN (BATCH_SIZE, all->len - i), error))
        return FALSE;
    }
  g_array_set_size (self->candidates, 0);
  self->may_echo = TRUE;
  return TRUE;
}

/* Any of them may be the top of a tree by now, since a parent can exit during the attach. */
static GHashTable *
list_joining (const Intake *self)
{
  GHashTable *families = g_hash_table_new (NULL, NULL);
  const WeftProcess *process;
  GHashTableIter iter;

  for (weft_tasks_iterate_processes (self->recorder->context.tasks, &iter);
       g_hash_table_iter_next (&iter, NULL, (gpointer *) &process);)
    if (process->presence == WEFT_PRESENCE_JOINING)
      g_hash_table_insert (families, GINT_TO_POINTER (process->pid), GINT_TO_POINTER (process->family));
  return families;
}

static gboolean
watch_latecomers (Intake *self, GError **error)
{
  for (guint round = 0; round < MAX_ROUNDS; round++)
    {
      g_autoptr (WeftTree) tree = weft_tree_read (NULL);
      g_autoptr (GHashTable) families = list_joining (self);

      weft_recorder_settle (self->recorder);
      propose_descendants (self, tree, families);
      if (self->candidates->len == 0)
        break;
      if (!watch_candidates (self, error))
        return FALSE;
    }
  return TRUE;
}

GArray *
weft_intake_trees (WeftRecorder *recorder, const GArray *pids, const WeftIntakeTerms *terms, GError **error)
{
  const gboolean is_whole = terms->reach == WEFT_REACH_TREE;
  g_auto (Intake) self = intake_new (recorder, terms);
  g_autoptr (WeftTree) tree = weft_tree_read (is_whole ? NULL : pids);
  g_autoptr (GArray) roots = is_whole ? weft_tree_roots (tree, pids) : g_array_copy ((GArray *) pids);
  g_autoptr (GHashTable) families = weft_pid_set_new (roots);

  for (guint i = 0; i < pids->len; i++)
    {
      const pid_t pid = g_array_index (pids, pid_t, i);
      const pid_t root = is_whole ? weft_tree_find_ancestor (tree, pid, families) : 0;

      propose (&self, weft_tree_find (tree, pid), root != 0 ? root : pid, TRUE);
    }
  if (is_whole)
    propose_descendants (&self, tree, families);
  if (!watch_candidates (&self, error) || (is_whole && !watch_latecomers (&self, error)))
    return NULL;
  return g_steal_pointer (&roots);
}

GArray *
weft_intake_members (WeftRecorder *recorder, const GArray *pids, const WeftIntakeTerms *terms, GError **error)
{
  g_auto (Intake) self = intake_new (recorder, terms);
  g_autoptr (WeftTree) tree = weft_tree_read (pids);
  g_autoptr (GHashTable) members = weft_pid_set_new (pids);
  g_autoptr (GArray) roots = g_array_new (FALSE, FALSE, sizeof (pid_t));

  for (guint i = 0; i < pids->len; i++)
    {
      const pid_t pid = g_array_index (pids, pid_t, i);
      const pid_t root = weft_tree_find_ancestor (tree, pid, members);

      if (propose (&self, weft_tree_find (tree, pid), root != 0 ? root : pid, FALSE) && root == 0)
        g_array_append_val (roots, pid);
    }
  return watch_candidates (&self, error) ? g_steal_pointer (&roots) : NULL;
}

static void
end_unwatched (WeftRecorder *recorder, const WeftProcess *process)
{
  GHashTableIter iter;
  const WeftTask *task;

  for (weft_tasks_iterate_threads (recorder->context.tasks, &iter);
       g_hash_table_iter_next (&iter, NULL, (gpointer *) &task);)
    if (task->process == process)
      weft_inspector_add_exit (recorder->inspector, task);
}

void
weft_intake_strays (WeftRecorder *recorder)
{
  const WeftSourceOps *ops = recorder->ops;
  g_autoptr (GArray) pids = weft_tasks_take_unwatched (recorder->context.tasks);

  if (pids == NULL)
    return;
  if (ops->prepare != NULL)
    ops->prepare (recorder->source, pids, FALSE, NULL);
  for (guint i = 0; i < pids->len; i++)
    {
      const pid_t pid = g_array_index (pids, pid_t, i);
      const WeftProcess *process = weft_tasks_find_process (recorder->context.tasks, pid);

      if (process != NULL
          && !weft_discovery_attach (&recorder->context, ops, recorder->source, pid, process, TRUE, NULL))
        {
          weft_tasks_detach_process (recorder->context.tasks,
                                     weft_orderer_time_ns (recorder->context.orderer), process);
          recorder->n_refused[WEFT_REFUSAL_KERNEL] += weft_proc_is_running (pid);
        }
      else if (process != NULL && process->watched_ns == WEFT_NOT_WATCHED)
        end_unwatched (recorder, process);
    }
  if (ops->survey != NULL)
    ops->survey (recorder->source, recorder->inspector);
}

char *
weft_intake_describe_refusals (const guint n_refused[WEFT_N_REFUSALS])
{
  static const char *const reasons[WEFT_N_REFUSALS] = {
    [WEFT_REFUSAL_KERNEL] = "those of other users, and protected ones, need sudo",
    [WEFT_REFUSAL_GUEST] = "--user covers only that account's own unprivileged ones; ask the session's owner",
    [WEFT_REFUSAL_SESSION] = "those of other users or login sessions need --cross-session (CrossSession)",
  };
  g_autoptr (GString) text = g_string_new (NULL);

  for (WeftRefusal refusal = WEFT_REFUSAL_NONE + 1; refusal < WEFT_N_REFUSALS; refusal++)
    if (n_refused[refusal] > 0)
      g_string_append_printf (text, "%s%u %s left out: %s.", text->len > 0 ? " " : "", n_refused[refusal],
                              n_refused[refusal] == 1 ? "process was" : "processes were", reasons[refusal]);
  return text->len > 0 ? g_strdup (text->str) : NULL;
}
