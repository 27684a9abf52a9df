#include "collect/recorder/cgroup-watch.h"

#include "collect/kernel/clock.h"
#include "collect/kernel/members.h"
#include "collect/kernel/tree.h"

/* A large tree of cgroups is polled less often, so that this takes at most 0.5% of a CPU. */
#define REST_PER_POLL 200

WeftCgroupWatch *
weft_cgroup_watch_new (guint id, const char *folder, const WeftPermit *permit)
{
  WeftCgroupWatch *self = g_new (WeftCgroupWatch, 1);

  *self = (WeftCgroupWatch){
    .id = id,
    .folder = g_strdup (folder),
    .permit = permit != NULL ? *permit : (WeftPermit){ WEFT_NO_ACCOUNT },
    .listed = weft_pid_set_new (NULL),
    .absent = weft_pid_set_new (NULL),
    .detached = weft_pid_set_new (NULL),
  };
  return self;
}

void
weft_cgroup_watch_free (gpointer watch)
{
  WeftCgroupWatch *self = watch;

  g_free (self->folder);
  g_hash_table_unref (self->listed);
  g_hash_table_unref (self->absent);
  g_hash_table_unref (self->detached);
  g_free (self);
}

/* One listing can miss a process that moves between two nested cgroups, so it takes two. */
static void
detach_leavers (WeftCgroupWatch *self, WeftTasks *tasks, gint64 time_ns)
{
  g_autoptr (GHashTable) absent_before = g_steal_pointer (&self->absent);
  const WeftProcess *process;
  GHashTableIter iter;
  gpointer pid;

  self->absent = weft_pid_set_new (NULL);
  for (weft_tasks_iterate_processes (tasks, &iter);
       g_hash_table_iter_next (&iter, &pid, (gpointer *) &process);)
    if (process->cgroup_watch == self->id && !g_hash_table_contains (self->listed, pid))
      {
        g_hash_table_add (self->absent, pid);
        if (g_hash_table_contains (absent_before, pid) && weft_proc_is_running (process->pid))
          weft_tasks_detach_process (tasks, time_ns, process);
      }
}

static gboolean
is_unlisted (gpointer pid, gpointer value, gpointer listed)
{
  return !g_hash_table_contains (listed, pid);
}

static gboolean
is_detached (const WeftCgroupWatch *self, pid_t pid)
{
  WeftProcStat stat;

  if (g_hash_table_size (self->detached) > 0 && weft_proc_stat (pid, pid, &stat)
      && g_hash_table_contains (self->detached, GINT_TO_POINTER (stat.parent)))
    g_hash_table_add (self->detached, GINT_TO_POINTER (pid));
  return g_hash_table_contains (self->detached, GINT_TO_POINTER (pid));
}

GArray *
weft_cgroup_watch_poll (WeftCgroupWatch *self, WeftTasks *tasks, gint64 time_ns)
{
  const gint64 begin_ns = weft_clock_read (CLOCK_THREAD_CPUTIME_ID);
  g_autoptr (GArray) members = weft_members_list (self->folder);
  const gint64 cost_ns = weft_clock_read (CLOCK_THREAD_CPUTIME_ID) - begin_ns;
  g_autoptr (GHashTable) listed_before = g_steal_pointer (&self->listed);
  GArray *joiners = g_array_new (FALSE, FALSE, sizeof (pid_t));

  self->due_ns = weft_now_ns () + MAX (WEFT_CGROUP_POLL_NS, cost_ns * REST_PER_POLL);
  self->listed = weft_pid_set_new (members);
  for (guint i = 0; i < members->len; i++)
    {
      const pid_t pid = g_array_index (members, pid_t, i);

      if (!g_hash_table_contains (listed_before, GINT_TO_POINTER (pid))
          && weft_tasks_find_process (tasks, pid) == NULL && !is_detached (self, pid))
        g_array_append_val (joiners, pid);
    }
  g_hash_table_foreach_remove (self->detached, is_unlisted, self->listed);
  detach_leavers (self, tasks, time_ns);
  return joiners;
}
