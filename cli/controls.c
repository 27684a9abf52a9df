/* `weft on`, `weft off` and `weft mark`. */
#include "cli/session.h"
#include "trace/util/error.h"

static gboolean
run_switch (WeftAction action, WeftSessionUsage usage, int argc, char **argv, GError **error)
{
  g_auto (WeftRequest) request = { WEFT_REQUEST_CONTROL };
  g_auto (GStrv) processes = NULL;
  g_auto (GStrv) threads = NULL;
  const GOptionEntry entries[] = {
    { "process", 0, 0, G_OPTION_ARG_STRING_ARRAY, &processes, "Switch this process, not the session", "PID" },
    { "thread", 0, 0, G_OPTION_ARG_STRING_ARRAY, &threads, "Switch this thread, not the session", "TID" },
    { NULL },
  };
  g_auto (WeftClient) client = { 0 };

  usage.entries = entries;
  if (weft_session_parse (&usage, argc, argv, &client, error) == NULL
      || !weft_session_add_controls (&request, "--process", processes, WEFT_SCOPE_PROCESS, action, error)
      || !weft_session_add_controls (&request, "--thread", threads, WEFT_SCOPE_THREAD, action, error))
    return FALSE;
  if (request.controls->len == 0)
    g_array_append_vals (request.controls, &(WeftControl){ WEFT_SCOPE_GLOBAL, 0, action }, 1);
  return weft_client_tell (&client, &request, error);
}

static int
run_on (int argc, char **argv, GError **error)
{
  static const WeftSessionUsage usage = {
    NULL,
    "Switch recording on for the session, a process or a thread.\nA thread is recorded only when all three "
    "are on.",
    "  weft on\n  weft on --thread 4123\n",
  };

  return weft_exit_status (run_switch (WEFT_ACTION_START, usage, argc, argv, error));
}

static int
run_off (int argc, char **argv, GError **error)
{
  static const WeftSessionUsage usage = {
    NULL,
    "Switch recording off for the session, a process or a thread.\nThe program runs on, and that time shows "
    "as paused.",
    "  weft off\n  weft off --process 4120\n",
  };

  return weft_exit_status (run_switch (WEFT_ACTION_STOP, usage, argc, argv, error));
}

static int
run_mark (int argc, char **argv, GError **error)
{
  static const WeftSessionUsage usage = { "ID [TEXT]", "Label this instant in the session's recording.",
                                          "  weft mark 1 \"cache is warm\"\n" };
  g_auto (WeftRequest) request = { WEFT_REQUEST_MARK };
  g_auto (WeftClient) client = { 0 };
  char **words = weft_session_parse (&usage, argc, argv, &client, error);
  g_autofree char *digits = NULL;
  gint64 id;

  if (words == NULL)
    return WEFT_EXIT_FAILURE;
  digits = g_strdup (*words);
  if (digits == NULL || !g_ascii_string_to_signed (g_strstrip (digits), 10, G_MININT, G_MAXINT, &id, NULL))
    return weft_exit_status (
        weft_fail (error, WEFT_ERROR_USAGE,
                   "a mark begins with a whole number of 32 bits, as in `weft mark 1 \"cache is warm\"`"));
  request.number = (int) id;
  request.text = g_strjoinv (" ", words + 1);
  return weft_exit_status (weft_client_tell (&client, &request, error));
}

const WeftCommand weft_on_command = { "on", "Switch recording on", run_on };
const WeftCommand weft_off_command = { "off", "Switch recording off", run_off };
const WeftCommand weft_mark_command = { "mark", "Label this instant", run_mark };
