#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/options.h"
#include "cli/tools.h"
#include "trace/util/error.h"
#include "trace/util/text.h"

static gboolean
asks_for_help (const char *word)
{
  return g_strv_contains ((const char *const[]){ "--help", "-h", "help", NULL }, word);
}

static int
print_version (void)
{
  printf ("%s " WEFT_VERSION "\n", weft_program_name);
  return WEFT_EXIT_OK;
}

/* @topic is a command, or NULL. */
static int
print_help (const char *topic, GError **error)
{
  g_autofree char *help =
      topic == NULL || asks_for_help (topic) ? weft_commands_overview () : weft_commands_help (topic, error);

  if (help == NULL)
    return WEFT_EXIT_USAGE;
  puts (help);
  return WEFT_EXIT_OK;
}

static int
dispatch (int argc, char **argv, GError **error)
{
  const WeftTool *tool = argc > 0 ? weft_tool_find (argv) : NULL;

  if (argc > 1 && strcmp (argv[1], "--version") == 0)
    return print_version ();
  if (tool != NULL)
    return weft_tool_run (tool, argv + 1, weft_commands_run, error);
  if (argc < 2)
    {
      g_autofree char *overview = weft_commands_overview ();

      fprintf (stderr, "%s\n", overview);
      return WEFT_EXIT_USAGE;
    }
  if (asks_for_help (argv[1]))
    return print_help (argv[2], error);
  if (strcmp (argv[1], "--complete") == 0)
    {
      weft_completion_print (argv + 2, (guint) argc - 2);
      return WEFT_EXIT_OK;
    }
  return weft_commands_run (argc - 1, argv + 1, error);
}

static int
answer (const GError *question)
{
  if (question->code == WEFT_QUESTION_VERSION)
    return print_version ();
  puts (question->message);
  return WEFT_EXIT_OK;
}

/* As after `| head`. SIGPIPE ends Weft before it asks this, unless the caller has it ignored. */
static gboolean
reader_has_left (void)
{
  struct pollfd output = { STDOUT_FILENO, 0, 0 };

  return poll (&output, 1, 0) == 1 && (output.revents & POLLERR) != 0;
}

/* A recording must not get the number of a closed stream, and with it the messages. These stand-ins can be
 * neither read nor written, and a launched command does not inherit them. */
static void
reserve_standard_streams (void)
{
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
    if (fcntl (fd, F_GETFD) < 0)
      (void) open ("/", O_PATH | O_CLOEXEC);
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;
  g_autofree char *message = NULL;
  int status;

  reserve_standard_streams ();
  /* Weft's text is UTF-8 and its numbers are the same everywhere, whatever the caller's locale. */
  setlocale (LC_CTYPE, "C.UTF-8");
  status = dispatch (argc, argv, &error);
  if (error != NULL && error->domain == WEFT_QUESTION)
    {
      status = answer (error);
      g_clear_error (&error);
    }
  if (error == NULL && (fflush (stdout) != 0 || ferror (stdout)))
    {
      if (reader_has_left ())
        errno = EPIPE;
      weft_fail_errno (&error, "cannot write to standard output");
      status = WEFT_EXIT_FAILURE;
    }
  if (error == NULL)
    return status;
  if (g_str_has_suffix (error->message, g_strerror (EPIPE)) && reader_has_left ())
    return WEFT_EXIT_SIGNAL_BASE + SIGPIPE;

  message = weft_text_printable (error->message);
  fprintf (stderr, "weft: %s\n", message);
  if (status == WEFT_EXIT_FAILURE
      && (error->domain == G_OPTION_ERROR || g_error_matches (error, WEFT_ERROR, WEFT_ERROR_USAGE)))
    return WEFT_EXIT_USAGE;
  return status;
}
