#include "collect/session/joining.h"

#include <errno.h>
#include <unistd.h>

#include "collect/instrument/markers-access.h"
#include "collect/kernel/procfs.h"
#include "collect/recorder/recorder-private.h"
#include "collect/session/access.h"
#include "trace/util/output.h"

#define MAX_JOINS_A_STEP 256
#define MAX_CALLERS 64
#define MAX_COMPLAINTS 3

typedef struct
{
  uid_t uid;
  int fd; /* -1 while another session has that user's programs */
} Door;

struct WeftJoining
{
  WeftRecorder *recorder;
  WeftGuard *guard;
  Door doors[2]; /* the collector's user, and the one who called sudo */
  guint n_doors;
  GArray *callers; /* connections that have sent nothing yet */
  guint n_complaints;
};

static gint64
peek_nothing (gpointer door)
{
  return WEFT_RING_EMPTY;
}

static void
open_door (const WeftJoining *self, Door *door)
{
  /* It is among the orderer's rings only to wake the collector. */
  static const WeftRingOps ops = { peek_nothing, NULL, NULL };
  char name[WEFT_LISTENER_BYTES];

  weft_sign_name (name, WEFT_SIGN_JOIN, door->uid);
  door->fd = weft_area_bind (name, SOCK_SEQPACKET);
  if (door->fd >= 0)
    weft_orderer_add (self->recorder->context.orderer, &ops, door, door->fd);
}

static void
close_caller (gpointer fd)
{
  close (*(int *) fd);
}

WeftJoining *
weft_joining_new (WeftRecorder *recorder, WeftGuard *guard)
{
  WeftJoining *self = g_new (WeftJoining, 1);
  gid_t gid;

  *self = (WeftJoining){ recorder, guard, { { geteuid () } }, 1, g_array_new (FALSE, FALSE, sizeof (int)) };
  g_array_set_clear_func (self->callers, close_caller);
  if (weft_sudo_caller (&self->doors[1].uid, &gid) && self->doors[1].uid != geteuid ())
    self->n_doors++;
  for (guint i = 0; i < self->n_doors; i++)
    open_door (self, &self->doors[i]);
  return self;
}

void
weft_joining_free (WeftJoining *self)
{
  for (guint i = 0; i < self->n_doors; i++)
    if (self->doors[i].fd >= 0)
      {
        weft_orderer_remove (self->recorder->context.orderer, &self->doors[i]);
        close (self->doors[i].fd);
      }
  g_array_unref (self->callers);
  g_free (self);
}

static void
complain (WeftJoining *self, pid_t pid, const GError *error)
{
  g_autofree char *limit =
      g_strdup_printf ("Process %d could not join the session: “%s”.", pid, error->message);

  if (self->n_complaints++ < MAX_COMPLAINTS)
    weft_writer_add_limit (self->recorder->context.writer, limit);
}

/* It may be the child of a recorded process, and so in the table already or even out of it again. */
static void
admit (WeftJoining *self, pid_t pid)
{
  WeftRecorder *recorder = self->recorder;
  g_autoptr (GArray) pids = g_array_append_val (g_array_new (FALSE, FALSE, sizeof pid), pid);
  g_autoptr (GError) error = NULL;
  g_autofree char *name = NULL;

  weft_recorder_catch_up (recorder);
  if (weft_tasks_find_process (recorder->context.tasks, pid) != NULL
      || !weft_call_source_welcome (recorder->calls, pid, NULL))
    return;
  if (self->guard != NULL)
    weft_guard_share (self->guard);
  if (!weft_recorder_attach (recorder, &(WeftSelection){ pids, WEFT_REACH_NEW_CHILDREN }, NULL, NULL, &error)
      && weft_proc_is_running (pid))
    complain (self, pid, error);
  else if (weft_tasks_find_process (recorder->context.tasks, pid) == NULL
           && weft_call_source_welcome (recorder->calls, pid, &name))
    weft_recorder_recall (recorder, pid, name);
}

/* Returns whether that is the last of @connection. */
static gboolean
hear (WeftJoining *self, int connection)
{
  pid_t pid;
  const int fd = weft_area_receive (connection, &pid);

  if (fd < 0)
    return errno != EAGAIN;
  if (pid <= 0)
    close (fd);
  else if (weft_markers_hold (self->recorder->markers, fd, pid))
    {
      admit (self, pid);
      weft_markers_release (self->recorder->markers, pid);
    }
  return TRUE;
}

static void
answer_door (WeftJoining *self, const Door *door)
{
  int connection;

  for (guint i = 0; i < MAX_JOINS_A_STEP && (connection = accept4 (door->fd, NULL, NULL, SOCK_CLOEXEC)) >= 0;
       i++)
    {
      struct ucred peer;

      if (!weft_access_peer (connection, &peer) || peer.uid != door->uid || hear (self, connection))
        close (connection);
      else if (g_array_append_val (self->callers, connection)->len > MAX_CALLERS)
        g_array_remove_index (self->callers, 0);
    }
}

void
weft_joining_step (WeftJoining *self)
{
  for (guint i = self->callers->len; i-- > 0;)
    if (hear (self, g_array_index (self->callers, int, i)))
      g_array_remove_index (self->callers, i);
  for (guint i = 0; i < self->n_doors; i++)
    if (self->doors[i].fd < 0)
      open_door (self, &self->doors[i]);
    else
      answer_door (self, &self->doors[i]);
}
