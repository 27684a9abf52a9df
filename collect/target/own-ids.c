#include "collect/target/own-ids.h"

#include "collect/kernel/procfs.h"
#include "collect/target/tasks-private.h"

pid_t
weft_task_own_tid (WeftTask *task)
{
  if (task->own_tid == 0)
    task->own_tid = weft_proc_own_tid (task->process->pid, task->tid);
  return task->own_tid;
}

static gboolean
has_answered (WeftTask *task)
{
  return weft_task_own_tid (task) != task->tid;
}

static void
index_threads (const WeftTasks *self, WeftProcess *process)
{
  GHashTable *tids = g_hash_table_new (NULL, NULL);
  GHashTableIter iter;
  WeftTask *task;

  for (g_hash_table_iter_init (&iter, self->threads);
       g_hash_table_iter_next (&iter, NULL, (gpointer *) &task);)
    if (task->process == process
        && (has_answered (task) || !g_hash_table_contains (tids, GINT_TO_POINTER (task->tid))))
      g_hash_table_insert (tids, GINT_TO_POINTER (task->own_tid), GINT_TO_POINTER (task->tid));
  g_clear_pointer (&process->own_ids.tids, g_hash_table_unref);
  process->own_ids.tids = tids;
  process->own_ids.is_indexed = TRUE;
}

static pid_t
look_up (const WeftTasks *self, WeftProcess *process, pid_t own_tid)
{
  if (!process->own_ids.is_indexed)
    index_threads (self, process);
  return GPOINTER_TO_INT (g_hash_table_lookup (process->own_ids.tids, GINT_TO_POINTER (own_tid)));
}

pid_t
weft_tasks_translate (const WeftTasks *self, WeftProcess *process, pid_t own_tid)
{
  pid_t tid;

  if (own_tid <= 0)
    return 0;
  if (!process->own_ids.is_known)
    process->own_ids.differ = weft_proc_own_tid (process->pid, process->pid) != process->pid;
  process->own_ids.is_known = TRUE;
  if (!process->own_ids.differ)
    return own_tid;
  tid = look_up (self, process, own_tid);
  /* The two can be equal, but are also taken to be for a thread that could not be asked. */
  return tid != own_tid || !weft_proc_has_exited (process->pid, tid) ? tid : 0;
}

void
weft_process_note_own_ids (WeftProcess *process)
{
  process->own_ids.is_known = process->own_ids.differ = TRUE;
}

WeftTask *
weft_tasks_find_own (const WeftTasks *self, WeftProcess *process, pid_t own_tid)
{
  WeftTask *task = weft_tasks_find (self, look_up (self, process, own_tid));

  return task != NULL && task->process == process ? task : NULL;
}

WeftTask *
weft_tasks_find_relative (const WeftTasks *self, WeftProcess *process, pid_t own_tid)
{
  WeftTask *task = weft_tasks_find_own (self, process, own_tid);
  GHashTableIter iter;

  if (task != NULL)
    return task;
  for (g_hash_table_iter_init (&iter, self->threads);
       g_hash_table_iter_next (&iter, NULL, (gpointer *) &task);)
    if (task->process->family == process->family && has_answered (task) && task->own_tid == own_tid)
      return task;
  return NULL;
}

WeftTask *
weft_tasks_find_caller (const WeftTasks *self, WeftProcess *process, pid_t own_tid)
{
  WeftTask *task = weft_tasks_find_own (self, process, own_tid);
  WeftTask *runner = NULL;
  guint n_runners = 0;
  GHashTableIter iter;

  if (task != NULL)
    return task;
  for (g_hash_table_iter_init (&iter, self->threads);
       g_hash_table_iter_next (&iter, NULL, (gpointer *) &task);)
    if (task->process == process && task->state == WEFT_SCHED_RUNNING && !has_answered (task))
      {
        runner = task;
        n_runners++;
      }
  if (n_runners != 1)
    return NULL;
  runner->own_tid = own_tid;
  process->own_ids.is_indexed = FALSE;
  return runner;
}
