#include "collect/session/guard.h"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collect/kernel/clock.h"
#include "collect/kernel/procfs.h"
#include "collect/recorder/recorder-private.h"
#include "collect/session/access.h"
#include "trace/util/error.h"

#define ROUND_PERIOD_NS (100 * WEFT_NS_PER_MS)

struct WeftGuard
{
  WeftRecorder *recorder;
  uid_t guest;
  const GArray *joining; /* pid_t, during an attach or an adoption */
  GArray *pidfds;        /* struct pollfd, one for each of those */
  gboolean is_shared;    /* the owner has brought in a process too */
  gboolean has_explained;
  gint64 round_ns;
};

gboolean
weft_guard_check (uid_t guest, pid_t id, GError **error)
{
  WeftIdentity identity;

  if (!weft_identity_read (&identity, id))
    return weft_fail (error, WEFT_ERROR_FAILED, "process %d is not running; `ps -e` lists those that are",
                      id);
  return weft_identity_belongs_to (&identity, guest)
         || weft_fail (
             error, WEFT_ERROR_DENIED,
             "permission denied: process %d %s, and --user covers only your own processes; ask the "
             "session's owner",
             id, identity.uid != guest ? "belongs to another user" : "has privileges or is not dumpable");
}

/* A process that is exiting has no memory, and then looks like one that is not dumpable. */
static gboolean
has_gained_privilege (const WeftGuard *self, pid_t pid)
{
  WeftIdentity identity;

  return weft_identity_read (&identity, pid) && !weft_identity_belongs_to (&identity, self->guest)
         && weft_proc_is_running (pid);
}

static gboolean
is_covered (const WeftProcess *process)
{
  return process->presence != WEFT_PRESENCE_LEAVING && process->is_guests;
}

static void
expel (WeftGuard *self, gint64 time_ns, const WeftProcess *process)
{
  WeftSourceContext *context = &self->recorder->context;

  weft_tasks_detach_process (context->tasks, time_ns, process);
  if (!self->has_explained)
    weft_writer_add_limit (context->writer,
                           "A process was detached when it gained privilege or stopped being "
                           "dumpable. Only the session's owner may record it.");
  self->has_explained = TRUE;
}

/* An exec maps the program after it has changed the ids and before any of it runs. The file tells of a
 * process that has ended since. */
static void
on_mapping (gpointer data, gint64 time_ns, const WeftProcess *process, const WeftMapping *mapping)
{
  WeftGuard *self = data;

  if (is_covered (process)
      && (weft_access_file_raises_privilege (mapping->path, process->pid)
          || has_gained_privilege (self, process->pid)))
    expel (self, time_ns, process);
}

/* No command undoes a suspend, so one would reach even the targets that the owner has yet to bring in. */
static gboolean
may_act_globally (gpointer data, const WeftProcess *caller, gboolean nests)
{
  const WeftGuard *self = data;

  return !caller->is_guests || (!nests && !self->is_shared);
}

/* While a pidfd says that its process lives, the pid has not gone to another. */
static gboolean
confirm (gpointer data, GError **error)
{
  const WeftGuard *self = data;

  for (guint i = 0; i < self->joining->len; i++)
    {
      const pid_t pid = g_array_index (self->joining, pid_t, i);

      if (!weft_guard_check (self->guest, pid, error))
        return FALSE;
      if (poll (&g_array_index (self->pidfds, struct pollfd, i), 1, 0) != 0)
        return weft_fail (error, WEFT_ERROR_FAILED, "process %d ended before it could be recorded", pid);
    }
  return TRUE;
}

static gboolean
begin_joining (WeftGuard *self, const GArray *pids, GError **error)
{
  self->joining = pids;
  for (guint i = 0; i < pids->len; i++)
    {
      const pid_t pid = g_array_index (pids, pid_t, i);
      const struct pollfd entry = { (int) syscall (SYS_pidfd_open, pid, 0), POLLIN, 0 };

      if (entry.fd < 0)
        return weft_fail_errno (error, "cannot record process %d", pid);
      g_array_append_val (self->pidfds, entry);
    }
  if (!confirm (self, error))
    return FALSE;
  self->recorder->confirm = confirm;
  self->recorder->confirm_data = self;
  return TRUE;
}

static void
end_joining (WeftGuard *self)
{
  for (guint i = 0; i < self->pidfds->len; i++)
    close (g_array_index (self->pidfds, struct pollfd, i).fd);
  g_array_set_size (self->pidfds, 0);
  self->joining = NULL;
  self->recorder->confirm = NULL;
}

gboolean
weft_guard_attach (WeftGuard *self, const WeftSelection *selection, const WeftPermit *permit,
                   const GArray *controls, GError **error)
{
  const gboolean ok = (selection->pids == NULL || begin_joining (self, selection->pids, error))
                      && weft_recorder_attach (self->recorder, selection, permit, controls, error);

  end_joining (self);
  return ok;
}

gboolean
weft_guard_adopt (WeftGuard *self, pid_t pid, const char *command, GError **error)
{
  g_autoptr (GArray) pids = g_array_append_vals (g_array_new (FALSE, FALSE, sizeof (pid_t)), &pid, 1);
  gboolean ok =
      begin_joining (self, pids, error) && weft_recorder_adopt (self->recorder, pid, command, error);

  if (ok)
    weft_tasks_find_process (self->recorder->context.tasks, pid)->is_guests = TRUE;
  /* Nothing of it is written until its exec has been read from the rings. */
  if (ok && !confirm (self, error))
    {
      expel (self, 0, weft_tasks_find_process (self->recorder->context.tasks, pid));
      ok = FALSE;
    }
  end_joining (self);
  return ok;
}

static void
make_round (WeftGuard *self)
{
  const WeftSourceContext *context = &self->recorder->context;
  const WeftProcess *process;
  GHashTableIter iter;

  for (weft_tasks_iterate_processes (context->tasks, &iter);
       g_hash_table_iter_next (&iter, NULL, (gpointer *) &process);)
    if (is_covered (process) && has_gained_privilege (self, process->pid))
      expel (self, weft_orderer_time_ns (context->orderer), process);
  self->round_ns = weft_now_ns ();
}

void
weft_guard_step (WeftGuard *self)
{
  if (weft_now_ns () - self->round_ns >= ROUND_PERIOD_NS)
    make_round (self);
  if (weft_tasks_take_leavers (self->recorder->context.tasks))
    weft_recorder_drop_leavers (self->recorder);
}

void
weft_guard_share (WeftGuard *self)
{
  self->is_shared = TRUE;
}

gboolean
weft_guard_is_shared (const WeftGuard *self)
{
  return self->is_shared;
}

WeftGuard *
weft_guard_new (WeftRecorder *recorder, uid_t guest)
{
  WeftGuard *self = g_new0 (WeftGuard, 1);

  self->recorder = recorder;
  self->guest = guest;
  self->pidfds = g_array_new (FALSE, FALSE, sizeof (struct pollfd));
  recorder->context.may_act_globally = may_act_globally;
  recorder->context.policy_data = self;
  weft_tasks_on_mapping (recorder->context.tasks, on_mapping, self);
  return self;
}

void
weft_guard_free (WeftGuard *self)
{
  if (self == NULL)
    return;
  g_array_unref (self->pidfds);
  g_free (self);
}
