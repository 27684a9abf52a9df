#include "cli/job.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/command.h"
#include "collect/recorder/signals.h"
#include "trace/util/paths.h"

/* Whoever dismissed Weft may have signalled the command too; this is how long Weft waits for its status. */
#define GRACE_MS 2000
#define EXIT_MS 50
#define DOUBLE_KEY_US G_USEC_PER_SEC

gboolean
weft_job_init (WeftJob *self, GError **error)
{
  sigset_t others;

  sigemptyset (&others);
  sigaddset (&others, SIGCHLD);
  sigaddset (&others, SIGTSTP);
  sigaddset (&others, SIGTTIN);
  sigaddset (&others, SIGTTOU);
  *self = (WeftJob){ 0 };
  self->fd = weft_signals_catch (&others, &self->original_mask, error);
  return self->fd >= 0;
}

void
weft_job_clear (WeftJob *self)
{
  weft_fd_close (self->fd);
}

static gboolean
has_command (const WeftJob *self)
{
  return self->launch != NULL && weft_launch_has_started (self->launch) && !self->is_over;
}

/* The terminal sends its signal to the command as well, which may take it for anything. */
static void
take_key (WeftJob *self, int number)
{
  const gint64 now_us = g_get_monotonic_time ();

  if (weft_signal_is_ignored (number))
    return;
  if (!has_command (self))
    {
      self->was_interrupted_alone |= number == SIGINT;
      self->dismissal = number;
      return;
    }
  self->ends_recording |= number == SIGINT && self->key_us != 0 && now_us - self->key_us < DOUBLE_KEY_US;
  self->key_us = now_us;
}

/* A command that reads the keys itself sends the signal to its process group. */
static gboolean
is_from_keyboard (const WeftJob *self, const struct signalfd_siginfo *info)
{
  return self->launch != NULL
         && (info->ssi_code == SI_KERNEL || (pid_t) info->ssi_pid == weft_launch_pid (self->launch));
}

/* Any other signal is taken to be meant for the whole job, as when SIGUSR1 has a server reopen its logs. */
static void
take_signal (WeftJob *self, const struct signalfd_siginfo *info)
{
  const int number = (int) info->ssi_signo;
  const gboolean has_key = number == SIGINT || number == SIGQUIT;

  self->was_interrupted |= number == SIGINT;
  if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU)
    self->suspension = number;
  else if (has_key && is_from_keyboard (self, info))
    take_key (self, number);
  else if (has_key || number == SIGTERM || number == SIGHUP)
    self->dismissal = number;
  else if (number == SIGXCPU || (number != SIGCHLD && self->launch == NULL))
    self->ends_recording = TRUE;
}

/* Has the signal's own effect on Weft. */
static void
suffer (int number)
{
  sigset_t mask, before;

  sigemptyset (&mask);
  sigaddset (&mask, number);
  raise (number);
  sigprocmask (SIG_UNBLOCK, &mask, &before);
  sigprocmask (SIG_SETMASK, &before, NULL);
}

static gboolean
is_in_foreground (void)
{
  g_auto (WeftFd) terminal = open ("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

  return tcgetpgrp (terminal) == getpgrp ();
}

/* A command may ignore Ctrl-Z, or first restore the terminal. Whoever stops it alone, with SIGSTOP, will also
 * continue it alone, so Weft records on. */
static void
follow_suspension (WeftJob *self)
{
  const int number = has_command (self) ? weft_launch_stop_signal (self->launch) : self->suspension;

  if (number == 0 || (self->suspension == 0 && (number == SIGSTOP || !is_in_foreground ())))
    return;
  self->suspension = 0;
  suffer (number);
}

/* A signal to the job reaches Weft before the command can have ended of it, so the end is looked for first.
 */
void
weft_job_update (WeftJob *self)
{
  for (gboolean has_news = TRUE; has_news;)
    {
      int status;
      const gboolean has_ended = has_command (self) && weft_launch_has_ended (self->launch, &status);
      struct signalfd_siginfo info;

      for (has_news = FALSE; read (self->fd, &info, sizeof info) == sizeof info; has_news = TRUE)
        take_signal (self, &info);
      if (has_ended)
        self->suspension = 0;
      self->is_over |= has_ended;
    }
  self->ends_recording |= self->dismissal != 0 || (self->is_over && self->key_us != 0);
  follow_suspension (self);
}

static gboolean
await_signal (WeftJob *self, int timeout_ms)
{
  struct pollfd entry = { self->fd, POLLIN, 0 };
  const gboolean has_come = poll (&entry, 1, timeout_ms) != 0;

  weft_job_update (self);
  return has_come;
}

void
weft_job_expect_end (WeftJob *self)
{
  if (has_command (self))
    await_signal (self, EXIT_MS);
}

/* A shell goes on with its script unless the program that got Ctrl-C died of it. */
static void
die_of_interrupt (void)
{
  suffer (SIGINT);
}

int
weft_job_finish (WeftJob *self)
{
  int status;

  weft_job_update (self);
  while (has_command (self))
    if (!await_signal (self, self->dismissal != 0 ? GRACE_MS : -1) && has_command (self))
      {
        fprintf (stderr, "The command is still running as process %d; Weft never signals it.\n",
                 weft_launch_pid (self->launch));
        return WEFT_EXIT_SIGNAL_BASE + self->dismissal;
      }
  if (!self->is_over || !weft_launch_has_ended (self->launch, &status))
    status = W_EXITCODE (0, self->dismissal);
  if (self->was_interrupted_alone
      || (self->was_interrupted && WIFSIGNALED (status) && WTERMSIG (status) == SIGINT))
    atexit (die_of_interrupt);
  return WIFSIGNALED (status) ? WEFT_EXIT_SIGNAL_BASE + WTERMSIG (status) : WEXITSTATUS (status);
}
