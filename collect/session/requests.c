/* What the collector does for each request, and for whom. */
#include <unistd.h>

#include "collect/kernel/members.h"
#include "collect/session/access.h"
#include "collect/session/collector-private.h"
#include "trace/util/error.h"

static gboolean
check_is_alone (const WeftCollector *self, const WeftCall *call, const char *what, GError **error)
{
  guint n_hidden = 0;

  g_array_unref (weft_collector_processes (self, call, &n_hidden));
  return n_hidden == 0
         || weft_fail (error, WEFT_ERROR_DENIED,
                       "permission denied: the session also records processes that are not yours, so only "
                       "its owner may %s",
                       what);
}

static gboolean
check_controls (const WeftCollector *self, const WeftCall *call, GError **error)
{
  const GArray *controls = call->request.controls;

  for (guint i = 0; i < controls->len && weft_call_is_guest (call); i++)
    {
      const WeftControl *control = &g_array_index (controls, WeftControl, i);

      if (control->scope == WEFT_SCOPE_GLOBAL
              ? !check_is_alone (self, call, "switch all of it; use --process", error)
              : !weft_guard_check (call->peer.uid, control->id, error))
        return FALSE;
    }
  return TRUE;
}

static gboolean
check_flag_is_repeated (const WeftCollector *self, const WeftCall *call, GError **error)
{
  return !self->session->cross_session || call->request.cross_session
         || weft_fail (error, WEFT_ERROR_FAILED,
                       "session \"%s\" was started with --cross-session (CrossSession), so attach and detach "
                       "need it too",
                       self->session->name);
}

/* A caller that cannot be read is in no session. */
static WeftPermit
permit_of (const WeftCall *call)
{
  WeftPermit permit = {
    .guest = weft_call_is_guest (call) ? call->peer.uid : WEFT_NO_ACCOUNT,
    .keeps_session = call->request.type == WEFT_REQUEST_ATTACH && !call->request.cross_session,
    .caller = { .uid = WEFT_NO_ACCOUNT, .login = -1, .shell = -1 },
    .sudo_caller = call->request.sudo_caller,
  };

  weft_identity_read (&permit.caller, call->peer.pid);
  return permit;
}

/* @selection borrows from the request. */
static gboolean
read_selection (const WeftRequest *request, WeftSelection *selection, GError **error)
{
  g_auto (GStrv) mounts = *request->text != '\0' ? weft_members_mounts () : NULL;

  *selection = (WeftSelection){ request->pids->len > 0 ? request->pids : NULL,
                                request->number == WEFT_REACH_ALONE ? WEFT_REACH_ALONE : WEFT_REACH_TREE };
  if (mounts == NULL)
    return TRUE;
  *selection = (WeftSelection){ .cgroup = request->text };
  return weft_members_is_cgroup (mounts, request->text)
         || weft_fail (error, WEFT_ERROR_FAILED,
                       "the collector sees no cgroup at %s; run this command where the session was started",
                       request->text);
}

static gboolean
check_target (const WeftCall *call, const WeftPermit *permit, pid_t pid, GError **error)
{
  WeftIdentity target;

  if (!weft_identity_read (&target, pid) || target.pid != pid)
    return weft_fail (error, WEFT_ERROR_FAILED, "process %d is not running; `ps -e` lists those that are",
                      pid);
  if (weft_call_is_guest (call) && !weft_guard_check (call->peer.uid, pid, error))
    return FALSE;
  if (pid == getpid ())
    return weft_fail (error, WEFT_ERROR_FAILED,
                      "process %d is the collector itself; record it from another session", pid);
  return weft_permit_check (permit, pid) == WEFT_REFUSAL_NONE
         || weft_fail (error, WEFT_ERROR_DENIED,
                       "process %d belongs to another %s; add --cross-session (CrossSession) to record it",
                       pid, target.uid != call->peer.uid ? "user" : "login session");
}

static gboolean
set_trigger (WeftCollector *self, const WeftCall *call, GVariantDict *reply, GError **error)
{
  WeftSampling sampling;

  if (weft_call_is_guest (call))
    return weft_fail (error, WEFT_ERROR_DENIED,
                      "permission denied: only the session's owner may choose its trigger");
  return weft_sampling_parse (&sampling, call->request.text, error)
         && weft_recorder_set_sampling (self->recorder, &sampling, error);
}

static gboolean
launch (WeftCollector *self, const WeftCall *call, GVariantDict *reply, GError **error)
{
  const pid_t pid = call->request.number;
  WeftIdentity child;

  if (!weft_identity_read (&child, pid) || child.pid != pid || child.parent != call->peer.pid)
    return weft_fail (error, WEFT_ERROR_DENIED, "process %d is not the caller's child; use `weft attach`",
                      pid);
  if (weft_call_is_guest (call))
    return weft_guard_adopt (self->guard, pid, call->request.text, error);
  if (self->guard != NULL)
    weft_guard_share (self->guard);
  return weft_recorder_adopt (self->recorder, pid, call->request.text, error);
}

static gboolean
attach (WeftCollector *self, const WeftCall *call, GVariantDict *reply, GError **error)
{
  const WeftPermit permit = permit_of (call);
  const GArray *controls = call->request.controls;
  WeftSelection selection;

  if (!read_selection (&call->request, &selection, error))
    return FALSE;
  if (weft_selection_is_empty (&selection))
    return weft_fail (error, WEFT_ERROR_USAGE, "no process was named; give a pid or a program's name");
  if (!check_flag_is_repeated (self, call, error))
    return FALSE;
  for (guint i = 0; selection.pids != NULL && i < selection.pids->len; i++)
    if (!check_target (call, &permit, g_array_index (selection.pids, pid_t, i), error))
      return FALSE;
  if (self->guard != NULL && !weft_call_is_guest (call))
    weft_guard_share (self->guard);
  if (weft_call_is_guest (call)
          ? !check_controls (self, call, error)
                || !weft_guard_attach (self->guard, &selection, &permit, controls, error)
          : !weft_recorder_attach (self->recorder, &selection, &permit, controls, error))
    return FALSE;
  if (weft_recorder_attach_notice (self->recorder) != NULL)
    g_variant_dict_insert (reply, "notice", "s", weft_recorder_attach_notice (self->recorder));
  return TRUE;
}

static gboolean
check_is_recorded (const WeftCollector *self, WeftScope scope, pid_t id, GError **error)
{
  const WeftTasks *tasks = weft_recorder_tasks (self->recorder);

  return scope == WEFT_SCOPE_GLOBAL
         || (scope == WEFT_SCOPE_PROCESS ? weft_tasks_find_process (tasks, id) != NULL
                                         : weft_tasks_find (tasks, id) != NULL)
         || weft_fail (error, WEFT_ERROR_FAILED,
                       "%s %d is not being recorded; `weft status` lists those that are",
                       scope == WEFT_SCOPE_PROCESS ? "process" : "thread", id);
}

static gboolean
detach (WeftCollector *self, const WeftCall *call, GVariantDict *reply, GError **error)
{
  const GArray *named = call->request.pids;
  const WeftPermit permit = permit_of (call);
  WeftSelection selection;

  if (!check_flag_is_repeated (self, call, error) || !read_selection (&call->request, &selection, error))
    return FALSE;
  if (self->recorder == NULL)
    return TRUE;
  for (guint i = 0; i < named->len; i++)
    if ((weft_call_is_guest (call)
         && !weft_guard_check (call->peer.uid, g_array_index (named, pid_t, i), error))
        || !check_is_recorded (self, WEFT_SCOPE_PROCESS, g_array_index (named, pid_t, i), error))
      return FALSE;
  return weft_recorder_detach (self->recorder, &selection, &permit, error);
}

static gboolean
control (WeftCollector *self, const WeftCall *call, GVariantDict *reply, GError **error)
{
  const WeftControl *controls = (const WeftControl *) call->request.controls->data;
  const guint n = call->request.controls->len;

  if (!check_controls (self, call, error))
    return FALSE;
  for (guint i = 0; i < n; i++)
    if (!check_is_recorded (self, controls[i].scope, controls[i].id, error))
      return FALSE;
  for (guint i = 0; i < n; i++)
    if (!weft_recorder_control (self->recorder, &controls[i], error))
      return FALSE;
  return TRUE;
}

static gboolean
mark (WeftCollector *self, const WeftCall *call, GVariantDict *reply, GError **error)
{
  return weft_recorder_mark (self->recorder, call->request.number, call->request.text, error);
}

/* A tracepoint's fields can tell of any process, as sched_switch does of the next one. */
static gboolean
switch_events (WeftCollector *self, const WeftCall *call, GVariantDict *reply, GError **error)
{
  const WeftRequest *request = &call->request;

  if (weft_call_is_guest (call) && weft_provider_is_tracepoint (request->text))
    return weft_fail (error, WEFT_ERROR_DENIED,
                      "permission denied: a tracepoint can tell of other processes, so only the session's "
                      "owner may switch one; use a named provider such as File");
  if (!check_is_alone (self, call, "switch its providers", error))
    return FALSE;
  if (request->type == WEFT_REQUEST_EVENTS_OFF)
    return weft_recorder_stop_provider (self->recorder, request->text, error);
  return weft_recorder_start_provider (
      self->recorder, request->text, (WeftProviderFilter){ request->flags, (guint) request->number }, error);
}

static gboolean
snapshot (WeftCollector *self, const WeftCall *call, GVariantDict *reply, GError **error)
{
  if (call->n_fds != WEFT_MAX_PARTS)
    return weft_fail (error, WEFT_ERROR_CORRUPT, "malformed message: a snapshot needs %d files",
                      WEFT_MAX_PARTS);
  if (weft_call_is_guest (call) && weft_guard_is_shared (self->guard))
    return weft_fail (error, WEFT_ERROR_DENIED,
                      "permission denied: the session's owner has recorded processes too, so only the owner "
                      "may take a snapshot");
  if (weft_call_is_guest (call) && weft_providers_had_tracepoint (weft_recorder_providers (self->recorder)))
    return weft_fail (
        error, WEFT_ERROR_DENIED,
        "permission denied: the recording has tracepoints, which can tell of other processes, so "
        "only the session's owner may take a snapshot");
  for (guint i = 0; i < call->n_fds && weft_call_is_guest (call); i++)
    if (!weft_access_is_plain_file_of (call->fds[i], call->peer.uid))
      return weft_fail (error, WEFT_ERROR_DENIED,
                        "permission denied: the collector writes only plain files of your own, and not "
                        "through FUSE; choose another place with -o");
  if (weft_tasks_start_ns (weft_recorder_tasks (self->recorder)) == 0)
    return weft_fail (error, WEFT_ERROR_FAILED,
                      "nothing has been recorded yet; use `weft launch` or `weft attach` first");
  return weft_recorder_snapshot (self->recorder, call->fds, error);
}

/* The client does the waiting, by asking again. */
static gboolean
shut_down (WeftCollector *self, const WeftCall *call, GVariantDict *reply, GError **error)
{
  if (self->recorder != NULL && !check_is_alone (self, call, "shut it down", error))
    return FALSE;
  if (self->recorder != NULL && !call->request.now && weft_recorder_has_targets (self->recorder))
    {
      g_autoptr (GArray) pids = weft_collector_processes (self, call, NULL);

      g_variant_dict_insert (reply, "waiting", "(ui)", pids->len,
                             pids->len > 0 ? g_array_index (pids, pid_t, 0) : 0);
      return TRUE;
    }
  weft_collector_close (self);
  weft_collector_quit (self);
  g_variant_dict_insert (reply, "name", "^ay", self->settings->name);
  g_variant_dict_insert (reply, "had_target", "b", self->had_target);
  g_variant_dict_insert (reply, "no_report", "b", self->session->no_report);
  g_variant_dict_insert (reply, "redact", "b", self->session->redact);
  if (self->size_notice != NULL)
    g_variant_dict_insert (reply, "size_notice", "s", self->size_notice);
  return TRUE;
}

typedef enum
{
  NEEDS_RECORDING = 1 << 0, /* it must still be open */
  SYNCS_BEFORE = 1 << 1,    /* so that the table of targets is up to date */
  SYNCS_AFTER = 1 << 2,     /* so that `weft report` shows what it did */
} Needs;

static const struct
{
  gboolean (*run) (WeftCollector *self, const WeftCall *call, GVariantDict *reply, GError **error);
  Needs needs;
} handlers[WEFT_N_REQUESTS] = {
  [WEFT_REQUEST_STATUS] = { weft_collector_status, SYNCS_BEFORE },
  [WEFT_REQUEST_LAUNCH] = { launch, NEEDS_RECORDING | SYNCS_BEFORE },
  [WEFT_REQUEST_ATTACH] = { attach, NEEDS_RECORDING | SYNCS_BEFORE | SYNCS_AFTER },
  [WEFT_REQUEST_DETACH] = { detach, SYNCS_BEFORE | SYNCS_AFTER },
  [WEFT_REQUEST_CONTROL] = { control, NEEDS_RECORDING | SYNCS_BEFORE | SYNCS_AFTER },
  [WEFT_REQUEST_MARK] = { mark, NEEDS_RECORDING | SYNCS_AFTER },
  [WEFT_REQUEST_SNAPSHOT] = { snapshot, NEEDS_RECORDING | SYNCS_BEFORE },
  [WEFT_REQUEST_SHUTDOWN] = { shut_down, 0 },
  [WEFT_REQUEST_SAMPLE] = { set_trigger, NEEDS_RECORDING | SYNCS_AFTER },
  [WEFT_REQUEST_EVENTS_ON] = { switch_events, NEEDS_RECORDING | SYNCS_BEFORE | SYNCS_AFTER },
  [WEFT_REQUEST_EVENTS_OFF] = { switch_events, NEEDS_RECORDING | SYNCS_BEFORE | SYNCS_AFTER },
};

static void
sync_recording (WeftCollector *self)
{
  if (self->recorder != NULL
      && (!weft_recorder_sync (self->recorder, &self->failure)
          || weft_recorder_is_out_of_time (self->recorder)))
    weft_collector_close (self);
}

static gboolean
run (WeftCollector *self, const WeftCall *call, GVariantDict *reply, GError **error)
{
  const WeftRequest *request = &call->request;
  const Needs needs = handlers[request->type].needs;
  gboolean ok;

  if (request->client != call->peer.pid)
    return weft_fail (error, WEFT_ERROR_FAILED,
                      "session \"%s\" is in another pid namespace; run this command where it was started",
                      self->session->name);
  if (needs & SYNCS_BEFORE)
    sync_recording (self);
  if (self->failure != NULL)
    return FALSE;
  if ((needs & NEEDS_RECORDING) && self->recorder == NULL)
    return weft_fail (error, WEFT_ERROR_FAILED,
                      "the recording has reached the %s gave it; `weft shutdown` ends the session",
                      self->size_notice != NULL ? "size that --max-size" : "length that -d");
  ok = handlers[request->type].run (self, call, reply, error);
  if (needs & SYNCS_AFTER)
    sync_recording (self);
  return ok;
}

gboolean
weft_collector_answer (gpointer data, const WeftCall *call, GVariantDict *reply, GError **error)
{
  WeftCollector *self = data;
  const gboolean ok = run (self, call, reply, error);

  if (self->failure == NULL)
    return ok;
  if (!weft_call_is_guest (call))
    weft_collector_quit (self);
  g_clear_error (error);
  return weft_fail (error, WEFT_ERROR_FAILED,
                    "%s; session \"%s\" has ended, and `weft report` reads what it wrote before",
                    self->failure->message, self->session->name);
}
