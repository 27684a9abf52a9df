/* What the collector tells of itself. */
#include <unistd.h>

#include "collect/kernel/procfs.h"
#include "collect/session/access.h"
#include "collect/session/collector-private.h"

gboolean
weft_call_is_guest (const WeftCall *call)
{
  return call->peer.uid != geteuid ();
}

/* A process that is exiting, or has ended a moment ago, no longer passes the test for a new target. */
static gboolean
may_see (const WeftCall *call, pid_t pid, gboolean *is_gone)
{
  WeftIdentity identity;

  *is_gone = FALSE;
  if (!weft_call_is_guest (call))
    return TRUE;
  *is_gone = !weft_identity_read (&identity, pid);
  return !*is_gone && identity.uid == call->peer.uid
         && (!identity.is_privileged || !weft_proc_is_running (pid));
}

GArray *
weft_collector_processes (const WeftCollector *self, const WeftCall *call, guint *n_hidden)
{
  g_autoptr (GPtrArray) list = weft_tasks_list (weft_recorder_tasks (self->recorder));
  GArray *pids = g_array_new (FALSE, FALSE, sizeof (pid_t));
  pid_t previous = 0;

  for (guint i = 0; i < list->len; i++)
    {
      const pid_t pid = ((const WeftTask *) list->pdata[i])->process->pid;
      gboolean is_gone;

      if (pid == previous)
        continue;
      previous = pid;
      if (may_see (call, pid, &is_gone))
        g_array_append_val (pids, pid);
      else if (n_hidden != NULL && !is_gone)
        ++*n_hidden;
    }
  return pids;
}

static GVariant *
list_processes (const WeftCollector *self, const WeftCall *call)
{
  const WeftTasks *tasks = weft_recorder_tasks (self->recorder);
  g_autoptr (GPtrArray) list = weft_tasks_list (tasks);
  GVariantBuilder processes;

  g_variant_builder_init (&processes, G_VARIANT_TYPE (WEFT_STATUS_PROCESSES_TYPE));
  for (guint i = 0; i < list->len;)
    {
      const WeftProcess *process = ((const WeftTask *) list->pdata[i])->process;
      GVariantBuilder threads;
      gboolean is_gone;

      g_variant_builder_init (&threads, G_VARIANT_TYPE ("a(iiib)"));
      for (; i < list->len && ((const WeftTask *) list->pdata[i])->process == process; i++)
        {
          const WeftTask *task = list->pdata[i];

          g_variant_builder_add (&threads, "(iiib)", task->tid, !task->counts.stopped,
                                 task->counts.n_suspends, weft_tasks_is_paused (tasks, task));
        }
      if (may_see (call, process->pid, &is_gone))
        g_variant_builder_add (&processes, "(iiia(iiib))", process->pid, !process->counts.stopped,
                               process->counts.n_suspends, &threads);
      else
        g_variant_builder_clear (&threads);
    }
  return g_variant_builder_end (&processes);
}

gboolean
weft_collector_status (WeftCollector *self, const WeftCall *call, GVariantDict *reply, GError **error)
{
  const gboolean is_open = self->recorder != NULL;
  const WeftProgress progress = is_open ? weft_recorder_progress (self->recorder) : self->progress;
  const WeftCounts counts = is_open ? weft_tasks_global_counts (weft_recorder_tasks (self->recorder))
                                    : (WeftCounts){ .stopped = TRUE };

  g_variant_dict_insert (reply, "name", "^ay", self->settings->name);
  g_variant_dict_insert (reply, "mode", "s", weft_mode_name (self->settings->mode));
  g_variant_dict_insert (reply, "runtime", "u", self->settings->runtime);
  g_variant_dict_insert (reply, "redact", "b", self->session->redact);
  g_variant_dict_insert (reply, "engine", "s", self->engine);
  g_variant_dict_insert (reply, "open", "b", is_open);
  g_variant_dict_insert (reply, "access", "(bu)", self->session->cross_session, self->session->guest);
  g_variant_dict_insert (reply, "progress", "(tttt)", progress.n_buffer_bytes, progress.n_bytes,
                         progress.n_events, progress.n_lost);
  g_variant_dict_insert (reply, "counts", "(ii)", !counts.stopped, counts.n_suspends);
  if (self->size_notice != NULL)
    g_variant_dict_insert (reply, "size_notice", "s", self->size_notice);
  if (is_open)
    g_variant_dict_insert_value (reply, "providers",
                                 weft_providers_describe (weft_recorder_providers (self->recorder)));
  if (is_open)
    g_variant_dict_insert_value (reply, "processes", list_processes (self, call));
  return TRUE;
}
