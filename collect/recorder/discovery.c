#include "collect/recorder/discovery.h"

#include "collect/engines/perf/sampler.h"
#include "collect/kernel/clock.h"
#include "collect/kernel/tree.h"

/* A thread is missed only if every ancestor was born just before its creator came to be watched. */
#define MAX_ROUNDS 8
/* A fork passes perf events on, or not, before it copies the page tables. */
#define MAX_FORK_NS WEFT_NS_PER_S

static WeftTask *
add_thread (WeftSourceContext *context, const WeftProcess *parent, pid_t pid, pid_t tid, WeftProcStat *stat)
{
  if (!weft_proc_stat (pid, tid, stat))
    return NULL;
  return weft_tasks_found (context->tasks, weft_orderer_time_ns (context->orderer), parent, pid, tid,
                           stat->name);
}

static void
load_mappings (WeftSourceContext *context, pid_t pid)
{
  WeftProcess *process = weft_tasks_find_process (context->tasks, pid);
  const GArray *regions;

  if (process == NULL)
    return;
  if (!weft_address_space_load (process->space, NULL))
    context->mappings_denied |= weft_proc_stat (pid, pid, &(WeftProcStat){ 0 });
  context->awaits_mappings |= weft_address_space_awaits_load (process->space);
  regions = weft_address_space_regions (process->space);
  for (guint i = 0; i < regions->len; i++)
    weft_process_notice_libweft (process, &g_array_index (regions, WeftRegion, i));
  weft_runtimes_notice (context->runtimes, process);
}

static gboolean
watch_thread (WeftSourceContext *context, const WeftSourceOps *ops, gpointer source, const WeftWatch *thread,
              const WeftProcess *model, gboolean may_echo, GError **error)
{
  const guint64 n_descriptors = context->n_thread_descriptors;
  const WeftWatchResult result = weft_sampler_watch (context->sampler, thread, error)
                                     ? ops->watch (source, thread, error)
                                     : WEFT_WATCH_FAILED;
  WeftTask *task = weft_tasks_find (context->tasks, thread->tid);
  WeftProcStat stat;

  /* Nothing would tell of its end. */
  if (result == WEFT_WATCH_SKIPPED && task != NULL)
    weft_tasks_detach_process (context->tasks, weft_orderer_time_ns (context->orderer), task->process);
  task = result == WEFT_WATCH_OK ? add_thread (context, model, thread->pid, thread->tid, &stat) : NULL;
  if (task == NULL)
    return result != WEFT_WATCH_FAILED;
  task->may_echo = may_echo;
  task->process->watched_ns = 0;
  if (context->n_thread_descriptors > n_descriptors && stat.state != 'S')
    task->forking_until_ns = weft_now_ns () + MAX_FORK_NS;
  return TRUE;
}

gboolean
weft_discovery_attach (WeftSourceContext *context, const WeftSourceOps *ops, gpointer source, pid_t pid,
                       const WeftProcess *model, gboolean may_echo, GError **error)
{
  g_autoptr (GHashTable) seen = g_hash_table_new (NULL, NULL);
  guint n_seen = G_MAXUINT;
  WeftProcess *process;

  for (guint round = 0; round < MAX_ROUNDS && g_hash_table_size (seen) != n_seen; round++)
    {
      g_autoptr (GArray) threads = weft_proc_threads (pid);

      n_seen = g_hash_table_size (seen);
      for (guint i = 0; i < threads->len; i++)
        {
          const WeftWatch thread = { pid, g_array_index (threads, int, i), model->family, model->is_alone };

          if (g_hash_table_add (seen, GINT_TO_POINTER (thread.tid))
              && !watch_thread (context, ops, source, &thread, model, may_echo || round > 0, error))
            return FALSE;
        }
    }
  process = weft_tasks_find_process (context->tasks, pid);
  if (process != NULL && process->watched_ns != WEFT_NOT_WATCHED)
    process->watched_ns = weft_now_ns ();
  if (g_hash_table_size (seen) > 0)
    load_mappings (context, pid);
  return TRUE;
}

/* Returns the recorded parent of a process that was born during the recording, or NULL. */
static const WeftProcess *
find_parent (const WeftSourceContext *context, pid_t pid)
{
  const gint64 boot_offset_ns = weft_clock_read (CLOCK_BOOTTIME) - weft_now_ns ();
  const WeftProcess *parent;
  WeftProcStat stat;

  if (!weft_proc_stat (pid, pid, &stat))
    return NULL;
  parent = weft_tasks_find_process (context->tasks, stat.parent);
  if (parent == NULL || parent->is_alone || weft_is_name_of_weft (stat.name))
    return NULL;
  return stat.boot_to_start_ns - boot_offset_ns >= parent->followed_ns ? parent : NULL;
}

void
weft_discovery_repair (WeftSourceContext *context)
{
  g_autoptr (GArray) processes = weft_proc_processes ();
  g_autoptr (GPtrArray) known = weft_tasks_list (context->tasks);

  for (guint i = 0; i < processes->len; i++)
    {
      const pid_t pid = g_array_index (processes, int, i);
      const gboolean is_known = weft_tasks_find_process (context->tasks, pid) != NULL;
      const WeftProcess *parent = is_known ? NULL : find_parent (context, pid);
      g_autoptr (GArray) threads = NULL;

      if (!is_known && parent == NULL)
        continue;
      threads = weft_proc_threads (pid);
      for (guint j = 0; j < threads->len; j++)
        if (weft_tasks_find (context->tasks, g_array_index (threads, int, j)) == NULL)
          add_thread (context, parent, pid, g_array_index (threads, int, j), &(WeftProcStat){ 0 });
      load_mappings (context, pid);
    }
  for (guint i = 0; i < known->len; i++)
    {
      WeftTask *task = known->pdata[i];

      /* One with a known state was heard from after the loss, so its exit is still to come. */
      if (task->state == WEFT_SCHED_UNKNOWN && weft_proc_has_exited (task->process->pid, task->tid))
        weft_tasks_end (context->tasks, weft_orderer_time_ns (context->orderer), task, WEFT_END_MISSED);
    }
}

static void
load_late (WeftSourceContext *context, WeftProcess *process)
{
  const GArray *regions = weft_address_space_regions (process->space);

  load_mappings (context, process->pid);
  if (weft_address_space_awaits_load (process->space))
    return;
  for (guint i = 0; i < regions->len; i++)
    weft_stacks_notice (context->stacks, process->space, &g_array_index (regions, WeftRegion, i));
  weft_tasks_replace_code (context->tasks, process);
}

static gboolean
maps_any (const WeftProcess *process, GPtrArray *modules)
{
  const GArray *regions = weft_address_space_regions (process->space);

  for (guint i = 0; i < regions->len; i++)
    if (g_ptr_array_find (modules, g_array_index (regions, WeftRegion, i).module, NULL))
      return TRUE;
  return FALSE;
}

/* An engine may have learned that such code has no unwind rules. */
void
weft_discovery_take_late_answers (WeftSourceContext *context)
{
  g_autoptr (GPtrArray) arrived = weft_stacks_collect_modules (context->stacks);
  g_autoptr (GPtrArray) list = NULL;
  const WeftProcess *previous = NULL;

  if (arrived->len == 0 && !context->awaits_mappings)
    return;
  context->awaits_mappings = FALSE;
  list = weft_tasks_list (context->tasks);
  for (guint i = 0; i < list->len; i++)
    {
      WeftProcess *process = ((const WeftTask *) list->pdata[i])->process;

      if (process != previous && weft_address_space_awaits_load (process->space))
        load_late (context, process);
      else if (process != previous && maps_any (process, arrived))
        {
          weft_runtimes_notice (context->runtimes, process);
          weft_tasks_replace_code (context->tasks, process);
        }
      previous = process;
    }
}
