/* Adds targets to a recorder, while it records the others. */
#include <string.h>

#include "collect/engines/perf/rings.h"
#include "collect/kernel/clock.h"
#include "collect/kernel/members.h"
#include "collect/kernel/procfs.h"
#include "collect/kernel/tree.h"
#include "collect/recorder/cgroup-watch.h"
#include "collect/recorder/intake.h"
#include "collect/recorder/lookup.h"
#include "collect/recorder/recorder-private.h"
#include "trace/command-line.h"
#include "trace/util/error.h"

/* The rings are drained between slices, for the sake of the other targets. */
#define INSPECT_SLICE_NS (10 * WEFT_NS_PER_MS)
#define MAX_INSPECT_SLICES 100
/* A busy program begins new waits for ever, so after this long an attach finishes only the older ones. */
#define INSPECT_NEW_WAITS_NS (100 * WEFT_NS_PER_MS)
#define MAX_COMMANDS 8
#define MAX_CGROUP_ROUNDS 16

static char *
elide_command (pid_t pid, const char *line, gboolean attached)
{
  g_autofree char *root = g_strdup_printf ("/proc/%d/root", pid);
  g_autofree char *folder = g_strdup_printf ("/proc/%d/cwd", pid);
  WeftProcStat stat = { 0 };

  weft_proc_stat (pid, pid, &stat);
  stat.name[weft_task_name_length (stat.name)] = '\0';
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
    weft_cpu_poller_begin (self->poller);
  self->is_polling = TRUE;
}

static void
bring_up_to_date (WeftRecorder *self)
{
  weft_intake_strays (self);
  if (weft_tasks_take_leavers (self->context.tasks))
    weft_recorder_drop_leavers (self);
}

gint64
weft_recorder_settle (WeftRecorder *self)
{
  weft_recorder_catch_up (self);
  bring_up_to_date (self);
  return weft_orderer_time_ns (self->context.orderer);
}

/* Undoes the part of an attach that succeeded. A process can be watched and yet not be in the table. */
static void
abandon (WeftRecorder *self, const GArray *pids)
{
  g_autoptr (GPtrArray) list = weft_tasks_list (self->context.tasks);
  g_autoptr (GHashTable) families = weft_pid_set_new (NULL);

  for (guint i = 0; i < list->len; i++)
    {
      WeftTask *task = list->pdata[i];

      if (task->process->presence == WEFT_PRESENCE_JOINING)
        weft_tasks_detach (self->context.tasks, 0, task);
      else
        g_hash_table_add (families, GINT_TO_POINTER (task->process->family));
    }
  weft_recorder_drop_leavers (self);
  for (guint i = 0; i < pids->len; i++)
    if (!g_hash_table_contains (families, GINT_TO_POINTER (g_array_index (pids, pid_t, i))))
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
  g_autoptr (GArray) pids = g_array_append_val (g_array_new (FALSE, FALSE, sizeof pid), pid);
  const WeftWatch thread = { pid, pid, pid };
  WeftWatchResult result = WEFT_WATCH_FAILED;
  WeftTask *task;

  weft_recorder_settle (self);
  if (!check_is_new (self, pid, error) || !weft_sampler_watch (self->context.sampler, &thread, error))
    return FALSE;
  if (self->ops->prepare == NULL || self->ops->prepare (self->source, pids, FALSE, error))
    result = self->ops->watch (self->source, &thread, error);
  if (result != WEFT_WATCH_OK)
    {
      weft_perf_close_family (&self->context, pid);
      return result != WEFT_WATCH_FAILED
             && weft_fail (error, WEFT_ERROR_FAILED, "cannot record the command: %s",
                           result == WEFT_WATCH_GONE ? "it was killed"
                                                     : "too few file descriptors; raise `ulimit -n`");
    }
  task = weft_tasks_found (self->context.tasks, 0, NULL, pid, pid, NULL);
  task->process->presence = WEFT_PRESENCE_UNTIL_EXEC;
  /* `weft launch` may have been run from a recorded shell. */
  task->may_echo = weft_tasks_count (self->context.tasks) > 1;
  weft_markers_listen (self->markers, pid);
  add_command (self, pid, command, FALSE);
  begin_polling (self);
  return TRUE;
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
      weft_recorder_settle (self);
      if (weft_inspector_run (self->inspector, MAX (weft_now_ns () - cutoff_ns, 0), INSPECT_SLICE_NS))
        return;
    }
}

static char *
describe_refusals_since (const WeftRecorder *self, const guint *n_before)
{
  guint n_refused[WEFT_N_REFUSALS];

  for (WeftRefusal refusal = 0; refusal < WEFT_N_REFUSALS; refusal++)
    n_refused[refusal] = self->n_refused[refusal] - n_before[refusal];
  return weft_intake_describe_refusals (n_refused);
}

static gboolean
reveal (WeftRecorder *self, GError **error)
{
  inspect_waits (self);
  weft_markers_attach (self->markers);
  begin_polling (self);
  weft_tasks_reveal (self->context.tasks, weft_recorder_catch_up (self));
  return weft_recorder_flush (self, error);
}

static gboolean
has_any (const WeftRecorder *self, const GArray *pids)
{
  for (guint i = 0; i < pids->len; i++)
    {
      const WeftProcess *process =
          weft_tasks_find_process (self->context.tasks, g_array_index (pids, pid_t, i));

      if (process != NULL && process->presence != WEFT_PRESENCE_LEAVING)
        return TRUE;
    }
  return FALSE;
}

/* One that came in with an ancestor may be named again. */
static gboolean
attach_processes (WeftRecorder *self, const WeftSelection *selection, const WeftPermit *permit,
                  const GArray *controls, GError **error)
{
  const GArray *pids = selection->pids;
  g_autoptr (GArray) roots = NULL;

  for (guint i = 0; i < pids->len; i++)
    {
      const WeftProcess *process =
          weft_tasks_find_process (self->context.tasks, g_array_index (pids, pid_t, i));

      if (process != NULL && process->pid == process->family)
        return check_is_new (self, process->pid, error);
    }
  roots = weft_intake_trees (self, pids, &(WeftIntakeTerms){ permit, selection->reach }, error);
  if (roots == NULL
      || !(has_any (self, pids)
           || weft_fail (error, WEFT_ERROR_FAILED, "process %d ended before it could be recorded",
                         g_array_index (pids, pid_t, 0)))
      || (self->confirm != NULL && !self->confirm (self->confirm_data, error))
      || !apply_controls (self, controls, error))
    {
      abandon (self, pids);
      return FALSE;
    }
  name_targets (self, roots);
  return reveal (self, error);
}

static GArray *
take_members (WeftRecorder *self, const WeftCgroupWatch *watch, const GArray *pids, GError **error)
{
  return weft_intake_members (self, pids, &(WeftIntakeTerms){ &watch->permit, WEFT_REACH_TREE, watch->id },
                              error);
}

static GArray *
poll_cgroup (WeftRecorder *self, WeftCgroupWatch *watch)
{
  return weft_cgroup_watch_poll (watch, self->context.tasks, weft_orderer_time_ns (self->context.orderer));
}

/* Polls until a listing shows nobody who was born before its parent was watched. Appends to @all whom it has
 * tried, and to @roots the tops of their trees. */
static gboolean
take_joiners (WeftRecorder *self, WeftCgroupWatch *watch, GArray *all, GArray *roots, GError **error)
{
  for (guint round = 0; round < MAX_CGROUP_ROUNDS; round++)
    {
      g_autoptr (GArray) pids = poll_cgroup (self, watch);
      g_autoptr (GArray) tops = NULL;

      if (pids->len > 0)
        weft_recorder_settle (self);
      for (guint i = pids->len; i-- > 0;)
        if (weft_tasks_find_process (self->context.tasks, g_array_index (pids, pid_t, i)) != NULL)
          g_array_remove_index (pids, i);
      if (pids->len == 0)
        break;
      g_array_append_vals (all, pids->data, pids->len);
      tops = take_members (self, watch, pids, error);
      if (tops == NULL)
        return FALSE;
      g_array_append_vals (roots, tops->data, tops->len);
    }
  return TRUE;
}

static gboolean
fail_for_no_member (const WeftRecorder *self, const WeftCgroupWatch *watch, const guint *n_refused_before,
                    GError **error)
{
  g_autofree char *refusals = describe_refusals_since (self, n_refused_before);

  if (refusals != NULL)
    return weft_fail (error, WEFT_ERROR_DENIED, "permission denied for the cgroup %s. %s", watch->folder,
                      refusals);
  return weft_fail (error, WEFT_ERROR_FAILED,
                    "the cgroup %s has no process to record; start its service first", watch->folder);
}

static gboolean
attach_cgroup (WeftRecorder *self, const char *folder, const WeftPermit *permit, const GArray *controls,
               const guint *n_refused_before, GError **error)
{
  g_autoptr (WeftCgroupWatch) watch = weft_cgroup_watch_new (++self->n_cgroup_watches, folder, permit);
  g_autoptr (GArray) all = g_array_new (FALSE, FALSE, sizeof (pid_t));
  g_autoptr (GArray) roots = g_array_new (FALSE, FALSE, sizeof (pid_t));
  g_autoptr (GArray) members = weft_members_list (folder);

  for (guint i = 0; i < self->cgroup_watches->len; i++)
    if (g_str_equal (((const WeftCgroupWatch *) self->cgroup_watches->pdata[i])->folder, folder))
      return weft_fail (error, WEFT_ERROR_FAILED, "the cgroup %s is already being recorded", folder);
  if (!take_joiners (self, watch, all, roots, error)
      || !(has_any (self, all) || has_any (self, members)
           || fail_for_no_member (self, watch, n_refused_before, error))
      || !apply_controls (self, controls, error))
    {
      abandon (self, all);
      return FALSE;
    }
  for (guint i = roots->len; i-- > 0;)
    if (weft_tasks_find_process (self->context.tasks, g_array_index (roots, pid_t, i)) == NULL)
      g_array_remove_index (roots, i);
  name_targets (self, roots->len > 0 ? roots : g_array_set_size (all, MIN (all->len, 1)));
  g_ptr_array_add (self->cgroup_watches, g_steal_pointer (&watch));
  return reveal (self, error);
}

gboolean
weft_recorder_attach (WeftRecorder *self, const WeftSelection *selection, const WeftPermit *permit,
                      const GArray *controls, GError **error)
{
  guint n_refused[WEFT_N_REFUSALS];
  gboolean ok;

  weft_recorder_settle (self);
  memcpy (n_refused, self->n_refused, sizeof n_refused);
  ok = selection->cgroup != NULL ? attach_cgroup (self, selection->cgroup, permit, controls, n_refused, error)
                                 : attach_processes (self, selection, permit, controls, error);
  g_free (self->attach_notice);
  self->attach_notice = describe_refusals_since (self, n_refused);
  if (!ok)
    memcpy (self->n_refused, n_refused, sizeof n_refused);
  return ok;
}

const char *
weft_recorder_attach_notice (const WeftRecorder *self)
{
  return self->attach_notice;
}

/* A joiner that cannot be watched, as for want of memory, must not end the recording of the others. */
static gboolean
follow_cgroup (WeftRecorder *self, WeftCgroupWatch *watch, GError **error)
{
  g_autoptr (GArray) all = g_array_new (FALSE, FALSE, sizeof (pid_t));
  g_autoptr (GArray) roots = g_array_new (FALSE, FALSE, sizeof (pid_t));

  if (!take_joiners (self, watch, all, roots, NULL))
    self->n_refused[WEFT_REFUSAL_KERNEL]++;
  return roots->len == 0 && !has_any (self, all) ? TRUE : reveal (self, error);
}

gboolean
weft_recorder_follow (WeftRecorder *self, GError **error)
{
  for (guint i = 0; i < self->cgroup_watches->len; i++)
    {
      WeftCgroupWatch *watch = self->cgroup_watches->pdata[i];

      if (weft_now_ns () >= watch->due_ns && !follow_cgroup (self, watch, error))
        return FALSE;
    }
  bring_up_to_date (self);
  return TRUE;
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
