#include <stdio.h>

#include "cli/command.h"
#include "cli/job.h"
#include "cli/present.h"
#include "cli/progress.h"
#include "cli/record-options.h"
#include "trace/util/error.h"

#define ENDING "It ends when the program does, after -d, or on Ctrl-C (twice, if it survives that)."

/* Fails without an error if a signal calls the command off. */
static gboolean
take_targets (WeftRecorder *recorder, const WeftRecordOptions *options, WeftJob *job, GError **error)
{
  WeftLaunch *launch = job->launch;

  if (launch == NULL)
    return weft_recorder_attach (recorder, &options->selection, NULL, NULL, error);
  weft_job_update (job);
  return !job->ends_recording
         && weft_recorder_adopt (recorder, weft_launch_pid (launch), weft_launch_command (launch), error)
         && weft_launch_release (launch, error);
}

/* A launched command's recording begins a moment after its exec has been reported. */
static gboolean
await_beginning (WeftRecorder *recorder, WeftJob *job, GError **error)
{
  gboolean ok = weft_recorder_sync (recorder, error);

  while (ok && !job->ends_recording && weft_recorder_has_targets (recorder)
         && weft_tasks_start_ns (weft_recorder_tasks (recorder)) == 0)
    {
      ok = weft_recorder_step (recorder, job->fd, error);
      weft_job_update (job);
    }
  return ok;
}

static gboolean
record (const WeftRecordOptions *options, WeftJob *job, GError **error)
{
  g_autoptr (WeftRecorder) recorder = weft_recorder_new (&options->settings, error);
  WeftProgressLine line = { .shares_terminal = job->launch != NULL };
  gboolean ok = recorder != NULL && take_targets (recorder, options, job, error)
                && await_beginning (recorder, job, error) && weft_recorder_publish (recorder, error);

  while (ok && !job->ends_recording && weft_recorder_has_targets (recorder)
         && !weft_recorder_is_out_of_time (recorder))
    {
      WeftProgress progress;

      ok = weft_recorder_step (recorder, job->fd, error);
      progress = weft_recorder_progress (recorder);
      weft_progress_line_update (&line, &progress);
      weft_job_update (job);
    }
  weft_progress_line_erase (&line);
  if (ok && !weft_recorder_has_targets (recorder))
    weft_job_expect_end (job);
  if (ok && weft_recorder_size_notice (recorder) != NULL)
    fprintf (stderr, "%s\n", weft_recorder_size_notice (recorder));
  return ok && weft_recorder_finish (recorder, error);
}

static gboolean
record_and_present (const WeftRecordOptions *options, WeftJob *job, GError **error)
{
  return record (options, job, error)
         && (options->no_report || weft_present (options->name, options->redact, error));
}

static int
run_command (const WeftRecordOptions *options, WeftJob *job, GError **error)
{
  g_autoptr (WeftLaunch) launch = weft_launch_new (options->command, options->settings.runtime,
                                                   options->settings.mode, &job->original_mask, error);
  gboolean ok;
  int status;

  if (launch == NULL)
    return WEFT_EXIT_LAUNCH_FAILED;
  job->launch = launch;
  weft_launch_leave_streams ();
  ok = record_and_present (options, job, error);
  /* A command that has started runs to its end, whatever became of the recording. */
  status = weft_job_finish (job);
  job->launch = NULL;
  return ok || *error == NULL ? status : (int) weft_launch_exit_status (*error, WEFT_EXIT_LAUNCH_FAILED);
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
  g_auto (WeftJob) job = { .fd = -1 };

  if (!parse (&options, argc, argv, error))
    return WEFT_EXIT_FAILURE;
  if (!weft_job_init (&job, error))
    return options.command != NULL ? WEFT_EXIT_LAUNCH_FAILED : WEFT_EXIT_FAILURE;
  if (options.command != NULL)
    return run_command (&options, &job, error);
  return record_and_present (&options, &job, error) ? WEFT_EXIT_OK : WEFT_EXIT_FAILURE;
}

const WeftCommand weft_record_command = { "record", "Record a command or a running program, and draw it", run,
                                          "Record a command or a running program" };
