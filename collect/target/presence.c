/* Brings processes into the recording and takes them out, and restates those that are in it. */
#include <string.h>

#include "collect/target/tasks-private.h"

static void
put_start (WeftTasks *self, gint64 time_ns, const WeftTask *task, const WeftTask *parent)
{
  weft_tasks_put_change (self, task->process,
                         &(WeftRecord){ WEFT_RECORD_THREAD_START, time_ns,
                                        .thread_start = { task->tid, task->process->pid, task->name,
                                                          parent != NULL ? WEFT_START_BORN : WEFT_START_FOUND,
                                                          parent != NULL ? parent->tid : 0 } });
}

static void
put_pause (WeftTasks *self, gint64 time_ns, WeftTask *task)
{
  task->introduced = task->process->presence == WEFT_PRESENCE_SHOWN;
  task->muted = !task->introduced || weft_tasks_is_paused (self, task);
  if (task->muted)
    weft_tasks_put_change (self, task->process,
                           &(WeftRecord){ WEFT_RECORD_PAUSE, time_ns, .pause = { task->tid, TRUE } });
}

void
weft_tasks_introduce (WeftTasks *self, gint64 time_ns, WeftTask *task, const WeftTask *parent)
{
  put_start (self, time_ns, task, parent);
  put_pause (self, time_ns, task);
}

void
weft_tasks_put_label (WeftTasks *self, gint64 time_ns, const WeftProcess *process)
{
  weft_tasks_put_change (
      self, process,
      &(WeftRecord){ WEFT_RECORD_LABEL, time_ns,
                     .label = { process->pid, process->label.text, process->label.role } });
}

void
weft_tasks_put_region (WeftTasks *self, gint64 time_ns, const WeftProcess *process, const WeftRegion *region)
{
  weft_stacks_notice (self->stacks, process->space, region);
  weft_tasks_put_change (
      self, process,
      &(WeftRecord){ WEFT_RECORD_MAPPING, time_ns,
                     .mapping = { process->pid, region->start, region->end - region->start, region->offset,
                                  weft_stacks_module (self->stacks, region->module) } });
}

/* The app part's records all go first: each return to that part would cost a nanosecond. The flush keeps an
 * event that is dated a little in the past from getting ahead of them. */
static void
restate (WeftTasks *self, gint64 time_ns, const GPtrArray *list, gboolean with_mappings_and_cpus)
{
  const WeftProcess *previous = NULL;

  for (guint i = 0; i < list->len; i++)
    {
      const WeftTask *task = list->pdata[i];
      const GArray *regions = weft_address_space_regions (task->process->space);

      put_start (self, time_ns, task, NULL);
      if (task->process != previous && task->process->label.text != 0)
        weft_tasks_put_label (self, time_ns, task->process);
      for (guint j = 0; with_mappings_and_cpus && task->process != previous && j < regions->len; j++)
        weft_tasks_put_region (self, time_ns, task->process, &g_array_index (regions, WeftRegion, j));
      if (with_mappings_and_cpus && task->cpus != 0)
        weft_tasks_put_change (self, task->process,
                               &(WeftRecord){ WEFT_RECORD_PLACEMENT, time_ns,
                                              .placement = { task->tid, task->cpus, task->cgroup } });
      previous = task->process;
    }
  for (guint i = 0; i < list->len; i++)
    {
      put_pause (self, time_ns, list->pdata[i]);
      weft_tasks_put_state (self, time_ns, list->pdata[i]);
      weft_tasks_put_wait (self, time_ns, list->pdata[i]);
    }
  weft_tasks_flush (self);
}

void
weft_tasks_keyframe (WeftTasks *self, gint64 time_ns)
{
  g_autoptr (GPtrArray) list = weft_tasks_list (self);

  weft_writer_mark_keyframe (self->writer);
  restate (self, time_ns, list, weft_writer_has_window (self->writer));
}

void
weft_tasks_after_sweep (WeftTasks *self)
{
  g_autoptr (GPtrArray) list = weft_tasks_list (self);

  for (guint i = 0; i < list->len; i++)
    {
      const WeftTask *task = list->pdata[i];

      weft_definitions_keep (self->definitions, WEFT_RECORD_STRING, task->name);
      weft_definitions_keep (self->definitions, WEFT_RECORD_STRING, task->short_name);
      weft_definitions_keep (self->definitions, WEFT_RECORD_STRING, task->process->label.text);
      weft_definitions_keep (self->definitions, WEFT_RECORD_STRING, task->process->label.role);
      weft_definitions_keep (self->definitions, WEFT_RECORD_STRING, task->cpus);
      weft_definitions_keep (self->definitions, WEFT_RECORD_STRING, task->cgroup);
      weft_definitions_keep (self->definitions, WEFT_RECORD_STRING, task->wake.name);
      weft_definitions_keep (self->definitions, WEFT_RECORD_STRING, task->wake.syscall);
      weft_definitions_keep (self->definitions, WEFT_RECORD_STACK, task->wake.stack);
      if (weft_writer_store (self->writer) != NULL)
        weft_store_use_fields (weft_writer_store (self->writer),
                               &(WeftRecord){ WEFT_RECORD_WAIT, .wait = task->wait.fields });
      memset (task->process->variables, 0, sizeof task->process->variables);
    }
}

static void
begin (WeftTasks *self, gint64 time_ns)
{
  self->begun = TRUE;
  self->start_ns = time_ns;
  weft_writer_begin (self->writer, time_ns);
  weft_writer_mark_keyframe (self->writer);
  if (self->n_lost_early > 0)
    {
      self->n_lost = self->n_lost_early;
      weft_writer_put (self->writer,
                       &(WeftRecord){ WEFT_RECORD_GAP, .gap = { time_ns, self->gap_end_ns, self->n_lost } });
    }
  for (guint i = 0; i < self->early_marks->len; i++)
    weft_tasks_put (self, &g_array_index (self->early_marks, WeftRecord, i));
  g_array_set_size (self->early_marks, 0);
}

void
weft_tasks_show (WeftTasks *self, gint64 time_ns, WeftPresence presence, const WeftProcess *process)
{
  g_autoptr (GPtrArray) all = weft_tasks_list (self);
  g_autoptr (GPtrArray) shown = g_ptr_array_new ();

  for (guint i = 0; i < all->len; i++)
    {
      WeftTask *task = all->pdata[i];

      if (task->process->presence == presence && (process == NULL || task->process == process))
        g_ptr_array_add (shown, task);
    }
  if (shown->len == 0)
    return;
  if (!self->begun)
    begin (self, time_ns);
  for (guint i = 0; i < shown->len; i++)
    {
      WeftProcess *owner = ((WeftTask *) shown->pdata[i])->process;

      owner->presence = WEFT_PRESENCE_SHOWN;
      owner->followed_ns = time_ns;
    }
  restate (self, time_ns, shown, TRUE);
}

void
weft_tasks_reveal (WeftTasks *self, gint64 time_ns)
{
  weft_tasks_show (self, time_ns, WEFT_PRESENCE_JOINING, NULL);
}

void
weft_tasks_detach (WeftTasks *self, gint64 time_ns, WeftTask *task)
{
  weft_tasks_tell (self, (WeftChange){ WEFT_CHANGE_DETACHING, time_ns, task });
  if (task->introduced)
    {
      weft_tasks_put (self, &(WeftRecord){ WEFT_RECORD_THREAD_END, time_ns,
                                           .thread_end = { task->tid, WEFT_END_DETACHED } });
      self->last_end_ns = time_ns;
    }
  task->introduced = FALSE;
  task->muted = TRUE;
  task->process->presence = WEFT_PRESENCE_LEAVING;
  self->has_leavers = TRUE;
}

void
weft_tasks_detach_process (WeftTasks *self, gint64 time_ns, const WeftProcess *process)
{
  GHashTableIter iter;
  WeftTask *task;

  for (g_hash_table_iter_init (&iter, self->threads);
       g_hash_table_iter_next (&iter, NULL, (gpointer *) &task);)
    if (task->process == process)
      weft_tasks_detach (self, time_ns, task);
}

gboolean
weft_tasks_take_leavers (WeftTasks *self)
{
  const gboolean has_leavers = self->has_leavers;

  self->has_leavers = FALSE;
  return has_leavers;
}
