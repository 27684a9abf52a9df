/* Adds targets to a recorder and lets them go, while it records the others. */
#include "collect/session/discovery.h"
#include "collect/session/lookup.h"
#include "collect/session/recorder-private.h"
#include "collect/sources/perf-rings.h"
#include "collect/target/clock.h"
#include "collect/target/procfs.h"
#include "trace/command-line.h"
#include "trace/error.h"

/* The rings are drained between slices, for the sake of the other targets. */
#define INSPECT_SLICE_NS (10 * WEFT_NS_PER_MS)
#define MAX_INSPECT_SLICES 100
/* A busy program begins new waits for ever, so after this long an attach finishes only the older ones. */
#define INSPECT_NEW_WAITS_NS (100 * WEFT_NS_PER_MS)
#define MAX_COMMANDS 8

static char *
elide_command (pid_t pid, const char *line, gboolean attached)
{
  g_autofree char *root = g_strdup_printf ("/proc/%d/root", pid);
  g_autofree char *folder = g_strdup_printf ("/proc/%d/cwd", pid);
  WeftProcStat stat = { 0 };

  weft_proc_stat (pid, pid, &stat);
  return weft_command_elide (line,
                             &(WeftCommandPlace){ root, folder, !attached, attached ? stat.name : NULL });
}

/* The first target says whether the recording counts as attached. */
static void
add_command (WeftRecorder *self, pid_t pid, const char *line, gboolean attached)
{
  g_autofree char *command = self->full_command ? g_strdup (line) : elide_command (pid, line, attached);
  g_autoptr (GString) all = g_string_new (NULL);

  if (self->commands->len > MAX_COMMANDS
      || g_ptr_array_find_with_equal_func (self->commands, command, g_str_equal, NULL))
    return;
  if (self->commands->len == 0)
    {
      weft_writer_set_number (self->context.writer, WEFT_PROPERTY_ATTACHED, attached);
      weft_writer_set_number (self->context.writer, WEFT_PROPERTY_FULL_COMMAND, self->full_command);
    }
  g_ptr_array_add (self->commands, g_strdup (self->commands->len < MAX_COMMANDS ? command : "…"));
  for (guint i = 0; i < self->commands->len; i++)
    g_string_append_printf (all, "%s%s", i > 0 ? "; " : "", (const char *) self->commands->pdata[i]);
  weft_writer_set_text (self->context.writer, WEFT_PROPERTY_COMMAND, all->str);
}

static void
begin_polling (WeftRecorder *self)
{
  if (!self->is_polling)
    weft_poller_begin (self->poller);
  self->is_polling = TRUE;
}

/* Returns whether there was a leaving process that is not among @unwatched yet. */
static gboolean
unwatch_leavers (WeftRecorder *self, GHashTable *unwatched)
{
  g_autoptr (GPtrArray) list = weft_tasks_list (self->context.tasks);
  const guint n_before = g_hash_table_size (unwatched);

  for (guint i = 0; i < list->len && self->ops->unwatch != NULL; i++)
    {
      const WeftProcess *process = ((const WeftTask *) list->pdata[i])->process;

      if (process->presence == WEFT_PRESENCE_LEAVING
          && g_hash_table_add (unwatched, GINT_TO_POINTER (process->pid)))
        self->ops->unwatch (self->source, process->pid);
    }
  return g_hash_table_size (unwatched) > n_before;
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
  weft_recorder_tidy (self);
}

gboolean
weft_recorder_detach (WeftRecorder *self, pid_t pid, GError **error)
{
  const gint64 time_ns = weft_recorder_catch_up (self);
  g_autoptr (GPtrArray) list = weft_tasks_list (self->context.tasks);
  const WeftProcess *named = weft_tasks_find_process (self->context.tasks, pid);
  gboolean any = FALSE;

  for (guint i = 0; i < list->len; i++)
    {
      WeftTask *task = list->pdata[i];

      if (pid == 0 || task->process == named || task->process->family == pid)
        {
          weft_tasks_conceal (self->context.tasks, time_ns, task);
          any = TRUE;
        }
      /* Or the search for children after a loss would bring it back. */
      else if (named != NULL && task->process->family == named->family)
        task->process->followed_ns = time_ns;
    }
  if (!any && pid != 0)
    return weft_fail (error, WEFT_ERROR_FAILED,
                      "process %d is not being recorded; `weft status` lists those that are", pid);
  weft_recorder_drop_leavers (self);
  return weft_recorder_flush (self, error);
}

/* Undoes the part of an attach that succeeded. A process can be watched and yet not be in the table. */
static void
abandon (WeftRecorder *self, const GArray *pids)
{
  g_autoptr (GPtrArray) list = weft_tasks_list (self->context.tasks);

  for (guint i = 0; i < list->len; i++)
    if (((const WeftTask *) list->pdata[i])->process->presence == WEFT_PRESENCE_JOINING)
      weft_tasks_conceal (self->context.tasks, 0, list->pdata[i]);
  weft_recorder_drop_leavers (self);
  for (guint i = 0; i < pids->len; i++)
    weft_perf_close_family (&self->context, g_array_index (pids, pid_t, i));
}

static gboolean
check_is_new (const WeftRecorder *self, pid_t pid, GError **error)
{
  return weft_tasks_find_process (self->context.tasks, pid) == NULL
         || weft_fail (error, WEFT_ERROR_FAILED, "process %d is already being recorded", pid);
}

gboolean
weft_recorder_set_sampling (WeftRecorder *self, const WeftSampling *sampling, GError **error)
{
  WeftSourceContext *context = &self->context;
  WeftSampler *sampler;

  if (context->mode != WEFT_MODE_SAMPLE)
    return weft_fail (error, WEFT_ERROR_FAILED,
                      "a trigger needs a session in sample mode, and this one is in %s mode; start one with "
                      "--mode sample (Start:Sample)",
                      weft_mode_name (context->mode));
  if (weft_sampler_was_asked_for (context->sampler, sampling))
    return TRUE;
  if (self->commands->len > 0)
    return weft_fail (
        error, WEFT_ERROR_FAILED,
        "a recording has one trigger, and this one has already sampled a target on another; leave "
        "the trigger out, or start a new session");
  sampler = weft_sampler_new (context, sampling, error);
  if (sampler == NULL)
    return FALSE;
  weft_sampler_free (context->sampler);
  context->sampler = sampler;
  context->frequency_hz = weft_sampler_engine_hz (sampler);
  return (self->ops->retime == NULL || self->ops->retime (self->source, error))
         && weft_sampler_start (sampler, error);
}

gboolean
weft_recorder_adopt (WeftRecorder *self, pid_t pid, const char *command, GError **error)
{
  WeftWatchResult result;

  weft_recorder_catch_up (self);
  if (!check_is_new (self, pid, error) || !weft_sampler_watch (self->context.sampler, pid, pid, error))
    return FALSE;
  result = self->ops->watch (self->source, pid, pid, error);
  if (result != WEFT_WATCH_OK)
    {
      weft_perf_close_family (&self->context, pid);
      return result != WEFT_WATCH_FAILED
             && weft_fail (error, WEFT_ERROR_FAILED, "cannot record the command: %s",
                           result == WEFT_WATCH_GONE ? "it was killed"
                                                     : "too few file descriptors; raise `ulimit -n`");
    }
  weft_tasks_found (self->context.tasks, 0, NULL, pid, pid, NULL)->process->presence =
      WEFT_PRESENCE_UNTIL_EXEC;
  weft_markers_listen (self->markers, pid);
  add_command (self, pid, command, FALSE);
  begin_polling (self);
  return TRUE;
}

static gboolean
join (WeftRecorder *self, const GArray *pids, GError **error)
{
  gboolean any = FALSE;

  for (guint i = 0; i < pids->len; i++)
    {
      const pid_t pid = g_array_index (pids, pid_t, i);

      if (!weft_discovery_attach (&self->context, self->ops, self->source, pid, error))
        return FALSE;
      if (weft_tasks_find_process (self->context.tasks, pid) == NULL)
        continue;
      any = TRUE;
      if (self->ops->survey != NULL)
        self->ops->survey (self->source, self->inspector);
    }
  return any
         || weft_fail (error, WEFT_ERROR_FAILED, "process %d ended before it could be recorded",
                       g_array_index (pids, pid_t, 0));
}

static void
name_targets (WeftRecorder *self, const GArray *pids)
{
  for (guint i = 0; i < pids->len; i++)
    {
      const pid_t pid = g_array_index (pids, pid_t, i);
      g_autofree char *command = weft_lookup_command (pid);
      g_autofree char *missed = g_strdup_printf ("Process %d ended before it could be recorded.", pid);

      if (weft_tasks_find_process (self->context.tasks, pid) != NULL)
        add_command (self, pid, command, TRUE);
      else
        weft_writer_add_limit (self->context.writer, missed);
    }
}

static gboolean
apply_controls (WeftRecorder *self, const GArray *controls, GError **error)
{
  for (guint i = 0; controls != NULL && i < controls->len; i++)
    if (!weft_tasks_control (self->context.tasks, weft_orderer_time_ns (self->context.orderer),
                             &g_array_index (controls, WeftControl, i), error))
      return FALSE;
  return TRUE;
}

/* Looking before the recording begins gives even a wait that is about to end its reason. */
static void
inspect_waits (WeftRecorder *self)
{
  const gint64 cutoff_ns = weft_now_ns () + INSPECT_NEW_WAITS_NS;

  for (guint i = 0; i < MAX_INSPECT_SLICES; i++)
    {
      weft_recorder_catch_up (self);
      if (weft_inspector_run (self->inspector, MAX (weft_now_ns () - cutoff_ns, 0), INSPECT_SLICE_NS))
        return;
    }
}

gboolean
weft_recorder_attach (WeftRecorder *self, const GArray *pids, const GArray *controls, GError **error)
{
  weft_recorder_catch_up (self);
  for (guint i = 0; i < pids->len; i++)
    if (!check_is_new (self, g_array_index (pids, pid_t, i), error))
      return FALSE;
  if (!join (self, pids, error) || (self->confirm != NULL && !self->confirm (self->confirm_data, error))
      || !apply_controls (self, controls, error))
    {
      abandon (self, pids);
      return FALSE;
    }
  name_targets (self, pids);

  inspect_waits (self);
  weft_markers_attach (self->markers);
  begin_polling (self);
  weft_tasks_reveal (self->context.tasks, weft_recorder_catch_up (self));
  return weft_recorder_flush (self, error);
}

void
weft_recorder_recall (WeftRecorder *self, pid_t pid, const char *name)
{
  const gint64 start_ns = weft_recorder_catch_up (self);
  WeftTask *task;
  gint64 end_ns;

  weft_tasks_found (self->context.tasks, start_ns, NULL, pid, pid, name);
  add_command (self, pid, name, TRUE);
  weft_tasks_reveal (self->context.tasks, start_ns);
  end_ns = weft_recorder_catch_up (self);
  task = weft_tasks_find (self->context.tasks, pid);
  if (task != NULL)
    weft_tasks_end (self->context.tasks, end_ns, task, WEFT_END_MISSED);
}
