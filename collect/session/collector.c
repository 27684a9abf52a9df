/* The background collector's life and its loop. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "collect/recorder/signals.h"
#include "collect/session/access.h"
#include "collect/session/collector-private.h"
#include "trace/names.h"
#include "trace/util/error.h"

#define IDLE_PERIOD_MS 1000

static gboolean
admit (gpointer data, const struct ucred *peer, GError **error)
{
  const WeftCollector *self = data;

  return peer->uid == geteuid () || peer->uid == self->session->guest
         || weft_access_refuse_account (self->session->name, geteuid (), error);
}

static gboolean
catch_signals (WeftCollector *self, GError **error)
{
  self->signals = weft_signals_catch (NULL, NULL, error);
  return self->signals >= 0;
}

/* Locks the file that has the recording's name now, so that two sessions cannot take each other's. The
 * writer locks the new one itself. */
static gboolean
claim_recording (WeftCollector *self, GError **error)
{
  g_autofree char *path = weft_name_part_path (self->settings->name, WEFT_PART_MAIN);

  self->claim = open (path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  return self->claim < 0 || flock (self->claim, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK
         || weft_fail (error, WEFT_ERROR_FAILED, "another session is writing %s; choose another name with -o",
                       path);
}

static void
release_claim (WeftCollector *self)
{
  if (self->claim >= 0)
    close (self->claim);
  self->claim = -1;
}

static gboolean
open_recording (WeftCollector *self, GError **error)
{
  const WeftControl pause = { WEFT_SCOPE_GLOBAL, 0, WEFT_ACTION_STOP };

  if (!claim_recording (self, error))
    return FALSE;
  self->recorder = weft_recorder_new (self->settings, error);
  if (self->recorder == NULL)
    return FALSE;
  self->engine = weft_recorder_engine (self->recorder);
  if (self->session->guest != WEFT_NO_ACCOUNT)
    self->guard = weft_guard_new (self->recorder, self->session->guest);
  if (self->settings->mode == WEFT_MODE_TRACE)
    self->joining = weft_joining_new (self->recorder, self->guard);
  if ((self->session->is_paused && !weft_recorder_control (self->recorder, &pause, error))
      || !weft_recorder_publish (self->recorder, error))
    return FALSE;
  release_claim (self);
  return TRUE;
}

WeftCollector *
weft_collector_new (const WeftSessionSettings *session, const WeftSettings *settings, GError **error)
{
  static const WeftServerOps ops = { admit, weft_collector_answer };
  g_autoptr (WeftCollector) self = g_new0 (WeftCollector, 1);

  self->session = session;
  self->settings = settings;
  self->claim = -1;
  if (!catch_signals (self, error))
    return NULL;
  self->place = weft_place_claim (session->name, session->guest != WEFT_NO_ACCOUNT, error);
  if (self->place == NULL)
    return NULL;
  self->server = weft_server_new (weft_place_listener (self->place), self->signals, &ops, self, error);
  return self->server != NULL && open_recording (self, error) ? g_steal_pointer (&self) : NULL;
}

static void
release_recording (WeftCollector *self)
{
  g_clear_pointer (&self->joining, weft_joining_free);
  g_clear_pointer (&self->recorder, weft_recorder_free);
  g_clear_pointer (&self->guard, weft_guard_free);
}

void
weft_collector_quit (WeftCollector *self)
{
  release_claim (self);
  g_clear_pointer (&self->place, weft_place_free);
  self->is_done = TRUE;
}

void
weft_collector_free (WeftCollector *self)
{
  if (self == NULL)
    return;
  release_recording (self);
  weft_server_free (self->server);
  weft_collector_quit (self);
  if (self->signals >= 0)
    close (self->signals);
  g_clear_error (&self->failure);
  g_free (self->size_notice);
  g_free (self);
}

void
weft_collector_close (WeftCollector *self)
{
  if (self->recorder == NULL)
    return;
  if (self->failure == NULL)
    weft_recorder_finish (self->recorder, &self->failure);
  self->progress = weft_recorder_progress (self->recorder);
  self->size_notice = g_strdup (weft_recorder_size_notice (self->recorder));
  self->had_target = weft_tasks_start_ns (weft_recorder_tasks (self->recorder)) != 0;
  release_recording (self);
}

void
weft_collector_run (WeftCollector *self)
{
  const int fd = weft_server_fd (self->server);
  struct signalfd_siginfo signal;

  while (!self->is_done && read (self->signals, &signal, sizeof signal) != sizeof signal)
    {
      if (self->recorder == NULL)
        poll (&(struct pollfd){ fd, POLLIN, 0 }, 1, IDLE_PERIOD_MS);
      else if (!weft_recorder_step (self->recorder, fd, &self->failure)
               || weft_recorder_is_out_of_time (self->recorder))
        weft_collector_close (self);
      else if (self->guard != NULL)
        weft_guard_step (self->guard);
      if (self->joining != NULL)
        weft_joining_step (self->joining);
      weft_server_step (self->server);
    }
  weft_collector_close (self);
}
