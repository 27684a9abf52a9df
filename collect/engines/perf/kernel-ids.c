#include "collect/engines/perf/kernel-ids.h"

struct WeftKernelIds
{
  WeftTasks *tasks;
  WeftDefinitions *definitions;
  GHashTable *tids;        /* by kernel id */
  GHashTable *kernel_ids;  /* by tid, for the threads in our namespace */
  GHashTable *early_wakes; /* by kernel id */
};

WeftKernelIds *
weft_kernel_ids_new (WeftTasks *tasks, WeftDefinitions *definitions)
{
  WeftKernelIds *self = g_new (WeftKernelIds, 1);

  *self = (WeftKernelIds){ tasks, definitions, g_hash_table_new (NULL, NULL), g_hash_table_new (NULL, NULL),
                           g_hash_table_new_full (NULL, NULL, NULL, g_free) };
  return self;
}

void
weft_kernel_ids_free (WeftKernelIds *self)
{
  if (self == NULL)
    return;
  g_hash_table_unref (self->tids);
  g_hash_table_unref (self->kernel_ids);
  g_hash_table_unref (self->early_wakes);
  g_free (self);
}

pid_t
weft_kernel_ids_find (const WeftKernelIds *self, pid_t kernel_id)
{
  gpointer tid;

  if (self == NULL || kernel_id == 0)
    return kernel_id;
  return g_hash_table_lookup_extended (self->tids, GINT_TO_POINTER (kernel_id), NULL, &tid)
             ? GPOINTER_TO_INT (tid)
             : WEFT_TID_UNKNOWN;
}

static void
deliver (WeftKernelIds *self, WeftTask *task, WeftEarlyWake *early)
{
  if (early->wake.source == WEFT_WAKER_PROCESS && early->waker_name[0] != '\0')
    early->wake.name = weft_definitions_task_name (self->definitions, early->waker_name);
  if (early->waking_ns != 0)
    weft_task_begin_wake (task, early->waking_ns, &early->wake);
  if (early->queued_ns != 0)
    weft_tasks_wake (self->tasks, MAX (early->queued_ns, task->since_ns), task);
}

void
weft_kernel_ids_learn (WeftKernelIds *self, pid_t kernel_id, pid_t tid)
{
  WeftEarlyWake *early;
  WeftTask *task;

  if (self == NULL || kernel_id == 0 || tid < 0 || weft_kernel_ids_find (self, kernel_id) == tid)
    return;
  early = g_hash_table_lookup (self->early_wakes, GINT_TO_POINTER (kernel_id));
  task = weft_tasks_find (self->tasks, tid);
  if (early != NULL && task != NULL)
    deliver (self, task, early);

  weft_kernel_ids_forget (self, kernel_id);
  weft_kernel_ids_reuse (self, tid);
  g_hash_table_insert (self->tids, GINT_TO_POINTER (kernel_id), GINT_TO_POINTER (tid));
  if (tid != 0)
    g_hash_table_insert (self->kernel_ids, GINT_TO_POINTER (tid), GINT_TO_POINTER (kernel_id));
}

WeftEarlyWake *
weft_kernel_ids_early_wake (WeftKernelIds *self, pid_t kernel_id)
{
  WeftEarlyWake *early = g_hash_table_lookup (self->early_wakes, GINT_TO_POINTER (kernel_id));

  if (early == NULL)
    {
      early = g_new0 (WeftEarlyWake, 1);
      g_hash_table_insert (self->early_wakes, GINT_TO_POINTER (kernel_id), early);
    }
  return early;
}

void
weft_kernel_ids_forget (WeftKernelIds *self, pid_t kernel_id)
{
  gpointer tid;

  if (self == NULL)
    return;
  if (g_hash_table_steal_extended (self->tids, GINT_TO_POINTER (kernel_id), NULL, &tid))
    g_hash_table_remove (self->kernel_ids, tid);
  g_hash_table_remove (self->early_wakes, GINT_TO_POINTER (kernel_id));
}

void
weft_kernel_ids_reuse (WeftKernelIds *self, pid_t tid)
{
  gpointer kernel_id;

  /* What is left of the last owner is then as good as outside. */
  if (g_hash_table_steal_extended (self->kernel_ids, GINT_TO_POINTER (tid), NULL, &kernel_id))
    g_hash_table_insert (self->tids, kernel_id, NULL);
}
