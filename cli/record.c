#include <poll.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/present.h"
#include "cli/progress.h"
#include "cli/record-options.h"
#include "trace/error.h"

/* Ctrl-C reaches the command too; this is how long Weft then waits for its status. */
#define GRACE_MS 2000
#define ENDING "It ends when the program does, after -d, or on Ctrl-C."

typedef struct
{
  int fd;
  sigset_t original_mask;
  int stop; /* the signal that asked Weft to stop, or 0 */
} Signals;

static gboolean
signals_catch (Signals *self, GError **error)
{
  static const int stops[] = { SIGINT, SIGTERM, SIGHUP };
  sigset_t mask;

  sigemptyset (&mask);
  sigaddset (&mask, SIGCHLD);
  for (gsize i = 0; i < G_N_ELEMENTS (stops); i++)
    {
      struct sigaction action;

      /* Under nohup, a hang-up is to be ignored. */
      sigaction (stops[i], NULL, &action);
      if (stops[i] != SIGHUP || action.sa_handler != SIG_IGN)
        sigaddset (&mask, stops[i]);
    }
  self->fd = signalfd (-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK);
  /* A closed pipe or a file size limit must be an error of one write, not the collector's end. */
  sigaddset (&mask, SIGPIPE);
  sigaddset (&mask, SIGXFSZ);
  sigprocmask (SIG_BLOCK, &mask, &self->original_mask);
  return self->fd >= 0 || weft_fail_errno (error, "cannot catch signals");
}

static void
signals_read (Signals *self)
{
  struct signalfd_siginfo info;

  while (read (self->fd, &info, sizeof info) == sizeof info)
    if (info.ssi_signo != SIGCHLD)
      self->stop = (int) info.ssi_signo;
}

static gboolean
take_targets (WeftRecorder *recorder, const WeftRecordOptions *options, WeftLaunch *launch, GError **error)
{
  if (launch == NULL)
    return weft_recorder_attach (recorder, &options->selection, NULL, NULL, error);
  return weft_recorder_adopt (recorder, weft_launch_pid (launch), weft_launch_command (launch), error)
         && weft_launch_release (launch, error);
}

/* A launched command's recording begins a moment after its exec has been reported. */
static gboolean
await_beginning (WeftRecorder *recorder, Signals *signals, GError **error)
{
  gboolean ok = weft_recorder_sync (recorder, error);

  while (ok && signals->stop == 0 && weft_recorder_has_targets (recorder)
         && weft_tasks_start_ns (weft_recorder_tasks (recorder)) == 0)
    {
      ok = weft_recorder_step (recorder, signals->fd, error);
      signals_read (signals);
    }
  return ok;
}

static gboolean
record (const WeftRecordOptions *options, WeftLaunch *launch, Signals *signals, GError **error)
{
  g_autoptr (WeftRecorder) recorder = weft_recorder_new (&options->settings, error);
  WeftProgressLine line = { .shares_terminal = launch != NULL };
  gboolean ok = recorder != NULL && take_targets (recorder, options, launch, error)
                && await_beginning (recorder, signals, error) && weft_recorder_publish (recorder, error);

  while (ok && signals->stop == 0 && weft_recorder_has_targets (recorder)
         && !weft_recorder_is_out_of_time (recorder))
    {
      WeftProgress progress;

      ok = weft_recorder_step (recorder, signals->fd, error);
      progress = weft_recorder_progress (recorder);
      weft_progress_line_update (&line, &progress);
      signals_read (signals);
    }
  weft_progress_line_erase (&line);
  if (ok && weft_recorder_size_notice (recorder) != NULL)
    fprintf (stderr, "%s\n", weft_recorder_size_notice (recorder));
  return ok && weft_recorder_finish (recorder, error);
}

static gboolean
record_and_present (const WeftRecordOptions *options, WeftLaunch *launch, Signals *signals, GError **error)
{
  return record (options, launch, signals, error)
         && (options->no_report || weft_present (options->name, options->redact, error));
}

static int
wait_for_command (WeftLaunch *launch, Signals *signals)
{
  struct pollfd entry = { signals->fd, POLLIN, 0 };
  int status;

  while (!weft_launch_has_ended (launch, &status))
    {
      if (poll (&entry, 1, signals->stop != 0 ? GRACE_MS : -1) == 0)
        {
          fprintf (stderr, "The command is still running as process %d; Weft never signals it.\n",
                   weft_launch_pid (launch));
          return WEFT_EXIT_SIGNAL_BASE + signals->stop;
        }
      signals_read (signals);
    }
  return WIFSIGNALED (status) ? WEFT_EXIT_SIGNAL_BASE + WTERMSIG (status) : WEXITSTATUS (status);
}

static int
run_command (const WeftRecordOptions *options, Signals *signals, GError **error)
{
  g_autoptr (WeftLaunch) launch = weft_launch_new (options->command, options->settings.runtime,
                                                   options->settings.mode, &signals->original_mask, error);

  if (launch != NULL && record_and_present (options, launch, signals, error))
    return wait_for_command (launch, signals);

  /* A command that has started runs to its end, whatever became of the recording. */
  if (launch != NULL && weft_launch_has_started (launch))
    wait_for_command (launch, signals);
  return weft_launch_exit_status (*error, WEFT_EXIT_LAUNCH_FAILED);
}

static gboolean
parse (WeftRecordOptions *options, int argc, char **argv, GError **error)
{
  g_autoptr (GOptionContext) context =
      g_option_context_new ("-- COMMAND [ARG...]  |  -p PID|PROGRAM  |  --cgroup CGROUP  |  --unit UNIT");

  g_option_context_set_summary (
      context, weft_can_draw
                   ? "Record a program's threads, then draw them as NAME.png and NAME.svg.\n" ENDING
                   : "Record a program's threads, for weft to explain on another machine.\n" ENDING);
  g_option_context_set_description (context, "Examples:\n"
                                             "  weft record -- pigz -p 4 big.file\n"
                                             "  sudo weft record -o stall -p memcached -d 5s\n"
                                             "  sudo weft record --unit nginx -d 5s\n");
  if (!weft_record_options_parse (options, context, argc, argv, error))
    return FALSE;
  return options->command != NULL || !weft_selection_is_empty (&options->selection)
         || weft_fail (error, WEFT_ERROR_USAGE,
                       "say what to record: `weft record -- COMMAND` or `weft record -p PID`");
}

static int
run (int argc, char **argv, GError **error)
{
  g_auto (WeftRecordOptions) options = { 0 };
  Signals signals = { 0 };
  int status;

  if (!parse (&options, argc, argv, error))
    return WEFT_EXIT_FAILURE;
  if (!signals_catch (&signals, error))
    return options.command != NULL ? WEFT_EXIT_LAUNCH_FAILED : WEFT_EXIT_FAILURE;
  if (options.command != NULL)
    status = run_command (&options, &signals, error);
  else
    status = record_and_present (&options, NULL, &signals, error) ? WEFT_EXIT_OK : WEFT_EXIT_FAILURE;
  close (signals.fd);
  return status;
}

const WeftCommand weft_record_command = { "record", "Record a command or a running program, and draw it", run,
                                          "Record a command or a running program" };
