#include "collect/import/import.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/options.h"
#include "cli/present.h"
#include "cli/progress.h"
#include "trace/names.h"
#include "trace/util/error.h"
#include "trace/util/text.h"

static void
show_progress (gpointer bar, guint64 n_events, double share)
{
  g_autofree char *events = weft_text_count (n_events);
  g_autofree char *remark = g_strdup_printf (", %s events", events);

  weft_progress_bar_show (bar, share, remark);
}

/* The file's name without its folder and its last suffix. */
static char *
default_name (const char *path)
{
  char *name = g_path_get_basename (strcmp (path, "-") == 0 ? "import" : path);
  char *dot = strrchr (name, '.');

  if (dot != NULL && dot != name)
    *dot = '\0';
  return name;
}

static void
tell_result (const WeftImportResult *result, const char *name)
{
  const WeftUnreadLines *unread = &result->unread;
  g_autofree char *switches = weft_text_count (result->n_switches);
  g_autofree char *threads = weft_text_count (result->n_threads);
  g_autofree char *lines = weft_text_count (unread->n_lines);
  g_autofree char *first = weft_text_printable (unread->first_text);
  g_autofree char *path = weft_name_part_path (name, WEFT_PART_MAIN);
  g_autofree char *shown_path = weft_text_printable (path);

  fprintf (stderr, "Imported %s sched_switch event%s and %s thread%s into %s.\n", switches,
           result->n_switches == 1 ? "" : "s", threads, result->n_threads == 1 ? "" : "s", shown_path);
  if (unread->n_lines > 0)
    fprintf (stderr, "%s line%s could not be read; the first is line %" G_GUINT64_FORMAT ": %s\n", lines,
             unread->n_lines == 1 ? "" : "s", unread->first_number, first);
}

/* Signals are held back meanwhile, so that a stop leaves no temporary files. */
static gboolean
import_stoppably (WeftImportRequest *request, WeftImportResult *result, GError **error)
{
  struct signalfd_siginfo info;
  sigset_t mask, original_mask;
  gboolean ok;

  sigemptyset (&mask);
  sigaddset (&mask, SIGINT);
  sigaddset (&mask, SIGTERM);
  request->stop_fd = signalfd (-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK);
  if (request->stop_fd < 0)
    return weft_fail_errno (error, "cannot catch signals");
  signal (SIGXFSZ, SIG_IGN);
  signal (SIGCHLD, SIG_DFL);
  sigprocmask (SIG_BLOCK, &mask, &original_mask);
  ok = weft_import (request, result, error);
  while (read (request->stop_fd, &info, sizeof info) > 0)
    continue;
  close (request->stop_fd);
  sigprocmask (SIG_SETMASK, &original_mask, NULL);
  return ok;
}

static gboolean
import (const char *path, const char *name, GError **error)
{
  const gboolean is_stdin = strcmp (path, "-") == 0;
  WeftProgressBar bar;
  WeftImportRequest request = {
    .fd = is_stdin ? dup (STDIN_FILENO) : open (path, O_RDONLY | O_CLOEXEC),
    .label = is_stdin ? "standard input" : path,
    .name = name,
    .progress = show_progress,
    .data = &bar,
  };
  WeftImportResult result = { 0 };
  gboolean ok;

  if (request.fd < 0)
    return weft_fail_errno (error, "cannot open %s", request.label);
  weft_progress_bar_start (&bar, "Importing");
  ok = import_stoppably (&request, &result, error);
  close (request.fd);
  weft_progress_line_erase (&bar.line);
  if (ok)
    tell_result (&result, name);
  return ok;
}

static gboolean
check_arguments (char **files, const char *output, GError **error)
{
  if (files == NULL || files[1] != NULL)
    return weft_fail (error, WEFT_ERROR_USAGE, "name one trace, or - for standard input: `weft import FILE`");
  if (output != NULL && (*output == '\0' || g_str_has_suffix (output, "/") || strcmp (output, "-") == 0))
    return weft_fail (error, WEFT_ERROR_USAGE, "-o takes the recording's name, as in `-o folder/name`");
  return TRUE;
}

static int
run (int argc, char **argv, GError **error)
{
  g_autoptr (GOptionContext) context = g_option_context_new (NULL);
  g_autofree char *output = NULL;
  g_autofree char *name = NULL;
  g_auto (GStrv) files = NULL;
  gboolean no_report = FALSE;
  const GOptionEntry entries[] = {
    { "output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The recording's name (default: the file's)",
      "NAME" },
    { "no-report", 0, 0, G_OPTION_ARG_NONE, &no_report, "Write no pictures and no verdict", NULL },
    { G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &files, NULL, "FILE|-" },
    { NULL },
  };

  g_option_context_set_summary (
      context, "Turn a scheduler trace into a recording, and draw it. It reads Perfetto's "
               "traces,\ntrace.dat, perf.data, and the text of ftrace, atrace, `trace-cmd report` and `perf "
               "script`,\nalso compressed with gzip, zstd, xz, bzip2 or lz4.");
  g_option_context_set_description (context, "Examples:\n"
                                             "  weft import trace.dat\n"
                                             "  adb shell atrace sched | weft import - -o phone\n");
  g_option_context_add_main_entries (context, entries, NULL);
  if (!weft_options_parse (context, &argc, &argv, error) || !check_arguments (files, output, error))
    return WEFT_EXIT_FAILURE;
  name = output != NULL ? weft_name_from_path (output) : default_name (files[0]);
  if (!import (files[0], name, error))
    return WEFT_EXIT_FAILURE;
  if (no_report)
    return WEFT_EXIT_OK;
  fputc ('\n', stderr);
  return weft_present (name, FALSE, error) ? WEFT_EXIT_OK : WEFT_EXIT_FAILURE;
}

const WeftCommand weft_import_command = { "import", "Turn a Perfetto, perf or ftrace trace into a recording",
                                          run };
