#include <string.h>
#include <unistd.h>

#include "collect/kernel/clock.h"
#include "collect/kernel/tree.h"
#include "collect/target/tasks-private.h"

typedef struct
{
  WeftChangeFunc func;
  gpointer data;
} Listener;

static void
process_free (gpointer data)
{
  WeftProcess *process = data;

  weft_address_space_free (process->space);
  g_clear_pointer (&process->descriptors, g_hash_table_unref);
  g_clear_pointer (&process->own_ids.tids, g_hash_table_unref);
  g_free (process);
}

static void
task_free (gpointer task)
{
  g_free (((WeftTask *) task)->sampler_ids);
  g_free (task);
}

static void
clear_mark (gpointer record)
{
  g_free ((char *) ((WeftRecord *) record)->bytes);
}

WeftTasks *
weft_tasks_new (WeftWriter *writer, WeftDefinitions *definitions, WeftStacks *stacks)
{
  WeftTasks *self = g_new0 (WeftTasks, 1);

  self->writer = writer;
  self->collector = gettid ();
  self->backlog = weft_backlog_new (writer);
  self->definitions = definitions;
  self->stacks = stacks;
  self->threads = g_hash_table_new_full (NULL, NULL, NULL, task_free);
  self->processes = g_hash_table_new_full (NULL, NULL, NULL, process_free);
  self->listeners = g_array_new (FALSE, FALSE, sizeof (Listener));
  self->families = g_hash_table_new (NULL, NULL);
  self->early_marks = g_array_new (FALSE, FALSE, sizeof (WeftRecord));
  g_array_set_clear_func (self->early_marks, clear_mark);
  self->gap_end_ns = G_MAXINT64;
  return self;
}

void
weft_tasks_free (WeftTasks *self)
{
  if (self == NULL)
    return;
  weft_backlog_free (self->backlog);
  g_array_unref (self->listeners);
  g_array_unref (self->early_marks);
  g_queue_clear (&self->ended_families);
  g_clear_pointer (&self->unwatched, g_array_unref);
  g_hash_table_unref (self->families);
  g_hash_table_unref (self->threads);
  g_hash_table_unref (self->processes);
  g_free (self);
}

WeftTask *
weft_tasks_look_up (const WeftTasks *self, pid_t tid)
{
  return g_hash_table_lookup (self->threads, GINT_TO_POINTER (tid));
}

WeftProcess *
weft_tasks_find_process (const WeftTasks *self, pid_t pid)
{
  return g_hash_table_lookup (self->processes, GINT_TO_POINTER (pid));
}

static int
compare_tasks (gconstpointer left, gconstpointer right)
{
  const WeftTask *a = *(WeftTask *const *) left;
  const WeftTask *b = *(WeftTask *const *) right;

  return a->process != b->process ? a->process->pid - b->process->pid : a->tid - b->tid;
}

GPtrArray *
weft_tasks_list (const WeftTasks *self)
{
  GPtrArray *list = g_ptr_array_sized_new (weft_tasks_count (self));
  GHashTableIter iter;
  gpointer task;

  g_hash_table_iter_init (&iter, self->threads);
  while (g_hash_table_iter_next (&iter, NULL, &task))
    g_ptr_array_add (list, task);
  g_ptr_array_sort (list, compare_tasks);
  return list;
}

guint
weft_tasks_count (const WeftTasks *self)
{
  return g_hash_table_size (self->threads);
}

void
weft_tasks_iterate_threads (const WeftTasks *self, GHashTableIter *iter)
{
  g_hash_table_iter_init (iter, self->threads);
}

void
weft_tasks_iterate_processes (const WeftTasks *self, GHashTableIter *iter)
{
  g_hash_table_iter_init (iter, self->processes);
}

gint64
weft_tasks_start_ns (const WeftTasks *self)
{
  return self->start_ns;
}

gint64
weft_tasks_last_end_ns (const WeftTasks *self)
{
  return self->last_end_ns;
}

void
weft_tasks_put (WeftTasks *self, const WeftRecord *record)
{
  if (G_LIKELY (self->begun))
    weft_backlog_put (self->backlog, record);
}

void
weft_tasks_flush (WeftTasks *self)
{
  weft_backlog_flush (self->backlog);
}

static void
leave_gap (WeftTasks *self)
{
  GHashTableIter iter;
  gpointer task;

  g_hash_table_iter_init (&iter, self->threads);
  while (g_hash_table_iter_next (&iter, NULL, &task))
    weft_tasks_enter (self, self->gap_end_ns, task, WEFT_SCHED_UNKNOWN);
  self->gap_end_ns = G_MAXINT64;
  self->n_lost_early = 0;
  self->needs_resync = TRUE;
}

void
weft_tasks_advance (WeftTasks *self, gint64 time_ns)
{
  if (G_UNLIKELY (time_ns >= self->gap_end_ns))
    leave_gap (self);
}

void
weft_tasks_lose (WeftTasks *self, gint64 begin_ns, gint64 end_ns, guint64 n_lost)
{
  self->gap_end_ns = self->gap_end_ns == G_MAXINT64 ? end_ns : MAX (self->gap_end_ns, end_ns);
  /* The exec that a launched command waits for may be among the lost. */
  weft_tasks_show (self, begin_ns, WEFT_PRESENCE_UNTIL_EXEC, NULL);
  if (!self->begun)
    {
      self->n_lost_early += n_lost;
      return;
    }
  self->n_lost += n_lost;
  weft_writer_put (self->writer, &(WeftRecord){ WEFT_RECORD_GAP, .gap = { begin_ns, end_ns, n_lost } });
}

guint64
weft_tasks_n_lost (const WeftTasks *self)
{
  return self->n_lost;
}

gboolean
weft_tasks_take_needs_resync (WeftTasks *self)
{
  const gboolean needs_resync = self->needs_resync;

  self->needs_resync = FALSE;
  return needs_resync;
}

void
weft_tasks_listen (WeftTasks *self, WeftChangeFunc func, gpointer data)
{
  g_array_append_vals (self->listeners, &(Listener){ func, data }, 1);
}

void
weft_tasks_stop_listening (WeftTasks *self, gconstpointer data)
{
  for (guint i = self->listeners->len; i-- > 0;)
    if (g_array_index (self->listeners, Listener, i).data == data)
      g_array_remove_index (self->listeners, i);
}

void
weft_tasks_tell (const WeftTasks *self, WeftChange change)
{
  for (guint i = 0; i < self->listeners->len && change.task != NULL; i++)
    {
      const Listener *listener = &g_array_index (self->listeners, Listener, i);

      listener->func (listener->data, &change);
    }
}

static void
count_in_family (WeftTasks *self, pid_t family, int change)
{
  gpointer key = GINT_TO_POINTER (family);
  const int n_processes = GPOINTER_TO_INT (g_hash_table_lookup (self->families, key)) + change;

  if (n_processes > 0)
    g_hash_table_insert (self->families, key, GINT_TO_POINTER (n_processes));
  else if (g_hash_table_remove (self->families, key))
    g_queue_push_tail (&self->ended_families, key);
}

pid_t
weft_tasks_take_ended_family (WeftTasks *self)
{
  return GPOINTER_TO_INT (g_queue_pop_head (&self->ended_families));
}

static WeftTask *
add_thread (WeftTasks *self, const WeftProcess *parent, const WeftAddressSpace *inherited, pid_t pid,
            pid_t tid, guint32 name)
{
  WeftProcess *process = weft_tasks_find_process (self, pid);
  WeftTask *task = g_new0 (WeftTask, 1);

  if (process == NULL)
    {
      process = g_new0 (WeftProcess, 1);
      process->pid = pid;
      process->family = parent != NULL ? parent->family : pid;
      process->presence = parent != NULL ? parent->presence : WEFT_PRESENCE_JOINING;
      process->followed_ns = parent != NULL ? parent->followed_ns : 0;
      process->is_alone = parent != NULL && parent->is_alone;
      process->is_guests = parent != NULL && parent->is_guests;
      process->cgroup_watch = parent != NULL ? parent->cgroup_watch : 0;
      process->libweft.is_mapped = inherited != NULL && parent->libweft.is_mapped;
      process->space = inherited != NULL ? weft_address_space_fork (inherited, pid)
                                         : weft_address_space_new (weft_stacks_modules (self->stacks), pid);
      g_hash_table_insert (self->processes, GINT_TO_POINTER (pid), process);
      count_in_family (self, process->family, 1);
    }
  process->n_threads++;
  process->own_ids.is_indexed = FALSE;
  task->tid = tid;
  task->process = process;
  task->name = name;
  self->recent[(guint) tid % WEFT_N_RECENT_TASKS] = task;
  g_hash_table_insert (self->threads, GINT_TO_POINTER (tid), task);
  return task;
}

WeftTask *
weft_tasks_found (WeftTasks *self, gint64 time_ns, const WeftProcess *parent, pid_t pid, pid_t tid,
                  const char *name)
{
  WeftTask *task = weft_tasks_find (self, tid);

  if (task != NULL)
    return task;
  task = add_thread (self, parent, NULL, pid, tid, weft_definitions_task_name (self->definitions, name));
  task->found_ns = weft_now_ns ();
  weft_tasks_enter (self, time_ns, task, WEFT_SCHED_UNKNOWN);
  weft_tasks_introduce (self, time_ns, task, NULL);
  weft_tasks_tell (self, (WeftChange){ WEFT_CHANGE_FOUND, time_ns, task });
  return task;
}

void
weft_tasks_born (WeftTasks *self, gint64 time_ns, WeftTask *parent, pid_t pid, pid_t tid)
{
  const gboolean is_child = pid != parent->process->pid;
  /* Births are heard of on every CPU, even before their process is watched. Such a task may have exited
   * unseen. */
  const gboolean is_unwatched =
      time_ns < parent->process->watched_ns || (is_child && time_ns < parent->forking_until_ns);
  WeftTask *task = weft_tasks_find (self, tid);
  const guint n_lingering = task != NULL && task->state != WEFT_SCHED_UNKNOWN ? task->n_lingering + 1 : 0;

  parent->forking_until_ns = 0;
  if (is_child && parent->process->is_alone)
    return;
  /* /proc is ahead of the rings, and a thread that was born during an attach can be reported twice. */
  if (task != NULL
      && (task == parent || task->found_ns >= time_ns || task->state == WEFT_SCHED_WOKEN
          || task->process->watched_ns == WEFT_NOT_WATCHED))
    return;
  if (task != NULL)
    weft_tasks_end (self, time_ns, task, WEFT_END_EXITED);
  task = add_thread (self, parent->process, parent->process->space, pid, tid,
                     parent->short_name != 0 ? parent->short_name : parent->name);
  task->may_echo = parent->may_echo;
  task->n_lingering = n_lingering;
  if (is_child && is_unwatched)
    {
      task->process->watched_ns = WEFT_NOT_WATCHED;
      if (self->unwatched == NULL)
        self->unwatched = g_array_new (FALSE, FALSE, sizeof (pid_t));
      g_array_append_val (self->unwatched, pid);
    }
  weft_tasks_enter (self, time_ns, task, is_unwatched ? WEFT_SCHED_UNKNOWN : WEFT_SCHED_WOKEN);
  weft_tasks_introduce (self, time_ns, task, parent);
  /* A script's child runs that script, but a master's child is no master. */
  if (is_child && !parent->process->label.is_title)
    weft_tasks_label (self, time_ns, task->process, parent->process->label.text, parent->process->label.role);
  weft_tasks_tell (self, (WeftChange){ WEFT_CHANGE_BORN, time_ns, task, parent });
}

GArray *
weft_tasks_take_unwatched (WeftTasks *self)
{
  GArray *pids = g_steal_pointer (&self->unwatched);

  for (guint i = pids != NULL ? pids->len : 0; i-- > 0;)
    {
      const WeftProcess *process = weft_tasks_find_process (self, g_array_index (pids, pid_t, i));

      if (process == NULL || process->presence == WEFT_PRESENCE_LEAVING)
        g_array_remove_index_fast (pids, i);
    }
  return pids;
}

void
weft_tasks_end (WeftTasks *self, gint64 time_ns, WeftTask *task, WeftEndReason reason)
{
  WeftProcess *process = task->process;

  weft_tasks_tell (
      self,
      (WeftChange){ reason == WEFT_END_DETACHED ? WEFT_CHANGE_LEAVING : WEFT_CHANGE_EXITING, time_ns, task });
  weft_tasks_put_change (
      self, process, &(WeftRecord){ WEFT_RECORD_THREAD_END, time_ns, .thread_end = { task->tid, reason } });
  if (process->presence == WEFT_PRESENCE_SHOWN || !self->begun)
    self->last_end_ns = time_ns;
  if (task->inspection.data != NULL)
    g_queue_unlink (&self->undescribed, &task->inspection);
  if (self->recent[(guint) task->tid % WEFT_N_RECENT_TASKS] == task)
    self->recent[(guint) task->tid % WEFT_N_RECENT_TASKS] = NULL;
  g_hash_table_remove (self->threads, GINT_TO_POINTER (task->tid));
  if (--process->n_threads > 0)
    return;
  weft_stacks_leave (self->stacks, process->space);
  count_in_family (self, process->family, -1);
  g_hash_table_remove (self->processes, GINT_TO_POINTER (process->pid));
}

void
weft_tasks_switch_out_dead (WeftTasks *self, gint64 time_ns, WeftTask *task, guint cpu)
{
  if (task->n_lingering == 0)
    {
      weft_tasks_end (self, time_ns, task, WEFT_END_EXITED);
      return;
    }
  task->n_lingering--;
  /* Either owner may have been switched in here. A look at /proc will tell what became of the new one. */
  if (task->state == WEFT_SCHED_RUNNING && task->cpu == cpu)
    weft_tasks_enter (self, time_ns, task, WEFT_SCHED_UNKNOWN);
}

static gboolean
set_name (WeftTasks *self, gint64 time_ns, WeftTask *task, const char *name)
{
  const guint32 id = weft_definitions_task_name (self->definitions, name);

  if (id == task->name)
    return FALSE;
  task->name = id;
  weft_tasks_put_change (self, task->process,
                         &(WeftRecord){ WEFT_RECORD_THREAD_NAME, time_ns, .thread_name = { task->tid, id } });
  return TRUE;
}

void
weft_tasks_rename (WeftTasks *self, gint64 time_ns, WeftTask *task, const char *name)
{
  task->short_name = 0;
  if (set_name (self, time_ns, task, name))
    weft_tasks_tell (self, (WeftChange){ WEFT_CHANGE_RENAMED, time_ns, task });
}

void
weft_tasks_name_in_full (WeftTasks *self, gint64 time_ns, WeftTask *task, const char *name)
{
  if (task->short_name == 0)
    task->short_name = task->name;
  set_name (self, time_ns, task, name);
}

void
weft_tasks_label (WeftTasks *self, gint64 time_ns, WeftProcess *process, guint32 text, guint32 role)
{
  if (text == process->label.text && role == process->label.role)
    return;
  process->label.text = text;
  process->label.role = role;
  weft_tasks_put_label (self, time_ns, process);
}

/* Whichever thread calls exec goes on under the leader's id, and the others are gone. */
static WeftTask *
keep_only_leader (WeftTasks *self, gint64 time_ns, WeftProcess *process, const char *name)
{
  WeftTask *leader = weft_tasks_found (self, time_ns, process, process->pid, process->pid, name);
  g_autoptr (GPtrArray) list = process->n_threads > 1 ? weft_tasks_list (self) : NULL;

  for (guint i = 0; list != NULL && i < list->len; i++)
    {
      WeftTask *task = list->pdata[i];

      if (task->process == process && task != leader)
        weft_tasks_end (self, time_ns, task, WEFT_END_EXITED);
    }
  return leader;
}

void
weft_tasks_exec (WeftTasks *self, gint64 time_ns, WeftProcess *process, guint cpu, const char *name)
{
  WeftTask *leader = keep_only_leader (self, time_ns, process, name);

  /* A real exec has mappings before the next. */
  if (leader->may_echo && process->libweft.began_ns != 0
      && weft_address_space_regions (process->space)->len == 0)
    return;
  if (weft_is_name_of_weft (name) && (process->pid != process->family || process->cgroup_watch != 0))
    weft_tasks_detach (self, time_ns, leader);
  weft_tasks_tell (self, (WeftChange){ WEFT_CHANGE_BEGINNING_EXEC, time_ns, leader });
  weft_stacks_leave (self->stacks, process->space);
  weft_address_space_exec (process->space);
  memset (&process->libweft, 0, sizeof process->libweft);
  process->libweft.began_ns = time_ns;
  memset (process->variables, 0, sizeof process->variables);
  g_clear_pointer (&process->descriptors, g_hash_table_unref);
  leader->short_name = 0;
  set_name (self, time_ns, leader, name);
  /* /proc is ahead of the rings, so a label that was read since the exec is the new program's. */
  if (process->label.read_ns < time_ns)
    process->label.text = process->label.role = 0;
  leader->cpu = cpu;
  if (leader->state == WEFT_SCHED_UNKNOWN && time_ns >= process->watched_ns)
    weft_tasks_set_state (self, time_ns, leader, WEFT_SCHED_RUNNING);
  if (process->presence == WEFT_PRESENCE_UNTIL_EXEC)
    weft_tasks_show (self, time_ns, WEFT_PRESENCE_UNTIL_EXEC, process);
  weft_tasks_put_change (self, process,
                         &(WeftRecord){ WEFT_RECORD_EXEC, time_ns, .exec = { process->pid, leader->name } });
  if (process->label.text != 0)
    weft_tasks_put_label (self, time_ns, process);
  weft_tasks_tell (self, (WeftChange){ WEFT_CHANGE_EXEC, time_ns, leader });
}

void
weft_process_notice_libweft (WeftProcess *process, const WeftRegion *region)
{
  if (region->module != NULL && strstr (weft_module_path (region->module), "/libweft.so") != NULL)
    process->libweft.is_mapped = TRUE;
}

void
weft_tasks_map (WeftTasks *self, gint64 time_ns, WeftProcess *process, const WeftMapping *mapping)
{
  const WeftRegion *region;
  gboolean replaced;

  if (self->on_mapping != NULL)
    self->on_mapping (self->mapping_data, time_ns, process, mapping);
  replaced = weft_address_space_map (process->space, mapping);
  region = weft_address_space_find (process->space, mapping->start);
  if (region == NULL)
    return;
  weft_process_notice_libweft (process, region);
  memset (process->variables, 0, sizeof process->variables);
  weft_tasks_put_region (self, time_ns, process, region);
  weft_tasks_tell (
      self, (WeftChange){ WEFT_CHANGE_MAPPED, time_ns, weft_tasks_find (self, process->pid), NULL, mapping });
  if (replaced)
    weft_tasks_replace_code (self, process);
}

void
weft_tasks_replace_code (WeftTasks *self, WeftProcess *process)
{
  if (self->on_replaced != NULL)
    self->on_replaced (self->replaced_data, process);
}

void
weft_tasks_on_mapping (WeftTasks *self, WeftMappingFunc func, gpointer data)
{
  self->on_mapping = func;
  self->mapping_data = data;
}

void
weft_tasks_on_replaced_code (WeftTasks *self, WeftReplacedFunc func, gpointer data)
{
  self->on_replaced = func;
  self->replaced_data = data;
}
