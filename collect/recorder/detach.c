/* Lets targets go, while the recorder records the others. */
#include "collect/kernel/tree.h"
#include "collect/recorder/cgroup-watch.h"
#include "collect/recorder/recorder-private.h"
#include "trace/util/error.h"

/* Returns whether there was a leaving process that is not among @unwatched yet. */
static gboolean
unwatch_leavers (WeftRecorder *self, GHashTable *unwatched)
{
  g_autoptr (GArray) pids = g_array_new (FALSE, FALSE, sizeof (pid_t));
  const WeftProcess *process;
  GHashTableIter iter;

  for (weft_tasks_iterate_processes (self->context.tasks, &iter);
       g_hash_table_iter_next (&iter, NULL, (gpointer *) &process);)
    if (process->presence == WEFT_PRESENCE_LEAVING
        && g_hash_table_add (unwatched, GINT_TO_POINTER (process->pid)))
      g_array_append_val (pids, process->pid);
  if (pids->len == 0 || self->ops->unwatch == NULL)
    return FALSE;
  self->ops->unwatch (self->source, pids);
  return TRUE;
}

/* A process can fork until it is unwatched, and its child is then watched too. */
void
weft_recorder_drop_leavers (WeftRecorder *self)
{
  g_autoptr (GHashTable) unwatched = g_hash_table_new (NULL, NULL);
  g_autoptr (GPtrArray) list = NULL;

  while (unwatch_leavers (self, unwatched))
    weft_recorder_catch_up (self);
  list = weft_tasks_list (self->context.tasks);
  for (guint i = 0; i < list->len; i++)
    if (((const WeftTask *) list->pdata[i])->process->presence == WEFT_PRESENCE_LEAVING)
      weft_tasks_end (self->context.tasks, 0, list->pdata[i], WEFT_END_DETACHED);
  weft_tasks_take_leavers (self->context.tasks);
  weft_recorder_tidy (self);
}

static gboolean
is_guest (const WeftPermit *permit)
{
  return permit != NULL && permit->guest != WEFT_NO_ACCOUNT;
}

/* Returns: (transfer full): the ids of the watches that it has ended, as a set. */
static GHashTable *
end_cgroup_watches (WeftRecorder *self, const WeftSelection *selection, const WeftPermit *permit)
{
  GHashTable *ids = g_hash_table_new (NULL, NULL);

  for (guint i = self->cgroup_watches->len; i-- > 0;)
    {
      const WeftCgroupWatch *watch = self->cgroup_watches->pdata[i];

      if ((weft_selection_is_empty (selection) || g_strcmp0 (selection->cgroup, watch->folder) == 0)
          && (!is_guest (permit) || is_guest (&watch->permit)))
        {
          g_hash_table_add (ids, GUINT_TO_POINTER (watch->id));
          g_ptr_array_remove_index (self->cgroup_watches, i);
        }
    }
  return ids;
}

/* An orphan is known by its family, and a descendant that was attached by itself from @tree. */
static gboolean
is_named (const WeftProcess *process, GHashTable *named, const WeftTree *tree)
{
  return g_hash_table_contains (named, GINT_TO_POINTER (process->pid))
         || (tree != NULL
             && (g_hash_table_contains (named, GINT_TO_POINTER (process->family))
                 || weft_tree_find_ancestor (tree, process->pid, named) != 0));
}

/* Returns: (transfer full): the WeftProcesses to let go of, as a set. */
static GHashTable *
choose_leavers (const WeftRecorder *self, const WeftSelection *selection, const WeftPermit *permit,
                const WeftTree *tree, GHashTable *ended_watches)
{
  g_autoptr (GHashTable) named = weft_pid_set_new (selection->pids);
  GHashTable *leavers = g_hash_table_new (NULL, NULL);
  WeftProcess *process;
  GHashTableIter iter;

  for (weft_tasks_iterate_processes (self->context.tasks, &iter);
       g_hash_table_iter_next (&iter, NULL, (gpointer *) &process);)
    if ((weft_selection_is_empty (selection) || is_named (process, named, tree)
         || g_hash_table_contains (ended_watches, GUINT_TO_POINTER (process->cgroup_watch)))
        && (process->is_guests || weft_permit_check (permit, process->pid) == WEFT_REFUSAL_NONE))
      g_hash_table_add (leavers, process);
  return leavers;
}

static void
detach_selection (WeftRecorder *self, const WeftSelection *selection, const WeftPermit *permit,
                  GHashTable *ended_watches)
{
  const gint64 time_ns = weft_recorder_catch_up (self);
  g_autoptr (WeftTree) tree =
      selection->pids != NULL && selection->reach == WEFT_REACH_TREE ? weft_tree_read (NULL) : NULL;
  g_autoptr (GHashTable) leavers = choose_leavers (self, selection, permit, tree, ended_watches);
  g_autoptr (GPtrArray) list = weft_tasks_list (self->context.tasks);
  g_autoptr (GHashTable) families = weft_pid_set_new (NULL);

  for (guint i = 0; i < list->len; i++)
    {
      WeftTask *task = list->pdata[i];

      if (!g_hash_table_contains (leavers, task->process))
        continue;
      g_hash_table_add (families, GINT_TO_POINTER (task->process->family));
      weft_tasks_detach (self->context.tasks, time_ns, task);
      for (guint j = 0; j < self->cgroup_watches->len; j++)
        g_hash_table_add (((WeftCgroupWatch *) self->cgroup_watches->pdata[j])->detached,
                          GINT_TO_POINTER (task->process->pid));
    }
  /* Or the search for children after a loss would bring them back. */
  for (guint i = 0; i < list->len; i++)
    {
      WeftProcess *process = ((WeftTask *) list->pdata[i])->process;

      if (g_hash_table_contains (families, GINT_TO_POINTER (process->family)))
        process->followed_ns = time_ns;
    }
}

gboolean
weft_recorder_detach (WeftRecorder *self, const WeftSelection *selection, const WeftPermit *permit,
                      GError **error)
{
  g_autoptr (GHashTable) ended_watches = end_cgroup_watches (self, selection, permit);

  if (selection->cgroup != NULL && g_hash_table_size (ended_watches) == 0)
    return weft_fail (error, WEFT_ERROR_FAILED,
                      "the cgroup %s was not attached%s; `weft status` lists the recorded processes",
                      selection->cgroup, is_guest (permit) ? " by you" : "");
  detach_selection (self, selection, permit, ended_watches);
  weft_recorder_drop_leavers (self);
  return weft_recorder_flush (self, error);
}
