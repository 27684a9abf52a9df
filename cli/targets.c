/* `weft launch`, `weft attach` and `weft detach`. */
#include <stdio.h>

#include "cli/record-options.h"
#include "cli/selection-options.h"
#include "cli/session.h"
#include "collect/recorder/launch.h"
#include "trace/util/error.h"

/* Of a command line, for the recording's title. */
#define MAX_COMMAND_BYTES 4096
#define CROSS_SESSION_HELP "For processes of other users or login sessions, or if `weft start` had it"
#define SAMPLE_HELP "Before a sample session's first target: " WEFT_SAMPLING_SYNTAX

/* @triggers is NULL, or the values of --sample. */
static gboolean
set_trigger (WeftClient *client, char *const *triggers, GError **error)
{
  g_auto (WeftRequest) request = { WEFT_REQUEST_SAMPLE };
  WeftSampling sampling;

  if (triggers == NULL)
    return TRUE;
  request.text = g_strdup (triggers[0]);
  return weft_trigger_option_parse (triggers, &sampling, error) && weft_client_tell (client, &request, error);
}

static gboolean
ask_mode (WeftClient *client, WeftMode *mode, GError **error)
{
  g_autoptr (GVariant) reply = weft_client_call (client, &(WeftRequest){ WEFT_REQUEST_STATUS }, NULL, error);
  const char *name = "";

  if (reply != NULL)
    g_variant_lookup (reply, "mode", "&s", &name);
  return reply != NULL && weft_mode_parse (name, mode, error);
}

int
weft_session_launch (WeftClient *client, char *const *command, WeftRuntime runtime, GError **error)
{
  g_auto (WeftRequest) request = { WEFT_REQUEST_LAUNCH };
  g_autoptr (WeftLaunch) launch = NULL;
  WeftMode mode;
  sigset_t mask;

  if (!ask_mode (client, &mode, error))
    return WEFT_EXIT_FAILURE;
  sigprocmask (SIG_BLOCK, NULL, &mask);
  launch = weft_launch_new (command, runtime, mode, &mask, error);
  if (launch == NULL)
    return WEFT_EXIT_FAILURE;
  request.number = weft_launch_pid (launch);
  request.text = g_strndup (weft_launch_command (launch), MAX_COMMAND_BYTES);
  if (!weft_client_tell (client, &request, error))
    return WEFT_EXIT_FAILURE;
  weft_launch_set_collector (launch, client->collector.pid);
  if (!weft_launch_release (launch, error))
    return weft_launch_exit_status (*error, WEFT_EXIT_FAILURE);
  fprintf (stderr, "Launched process %d.\n", request.number);
  return WEFT_EXIT_OK;
}

/* @name is the value of --runtime, or NULL for the session's own. */
static gboolean
choose_runtime (WeftClient *client, const char *name, WeftRuntime *runtime, GError **error)
{
  g_autoptr (GVariant) status = NULL;
  guint32 chosen = WEFT_RUNTIME_ANY;

  if (name != NULL && !weft_runtime_parse (name, runtime, error))
    return FALSE;
  status = weft_client_call (client, &(WeftRequest){ WEFT_REQUEST_STATUS }, NULL, error);
  if (status == NULL)
    return FALSE;
  g_variant_lookup (status, "runtime", "u", &chosen);
  if (chosen == WEFT_RUNTIME_ANY || chosen >= WEFT_N_RUNTIMES)
    return TRUE;
  if (name != NULL && *runtime != chosen)
    return weft_fail (error, WEFT_ERROR_USAGE,
                      "this session names only %s code; start it without --runtime to mix runtimes",
                      weft_runtime_name (chosen));
  *runtime = chosen;
  return TRUE;
}

static int
run_launch (int argc, char **argv, GError **error)
{
  g_auto (GStrv) triggers = NULL;
  g_autofree char *runtime_name = NULL;
  WeftRuntime runtime = WEFT_RUNTIME_ANY;
  const GOptionEntry entries[] = {
    { "sample", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &triggers, SAMPLE_HELP, "TRIGGER" },
    { "runtime", 0, 0, G_OPTION_ARG_STRING, &runtime_name,
      "Have this runtime name its JIT code (default: that of `weft start`)", WEFT_RUNTIME_CHOICES },
    { NULL },
  };
  const WeftSessionUsage usage = {
    "-- COMMAND [ARG...]",
    "Start a command under the session's collector, and return at once.\n"
    "It runs as you, with your folder, environment and standard streams.",
    "  weft launch -- ./server --port 8080\n",
    entries,
    .takes_command = TRUE,
  };
  g_auto (WeftClient) client = { 0 };
  char **command = weft_session_parse (&usage, argc, argv, &client, error);

  if (command == NULL)
    return WEFT_EXIT_FAILURE;
  if (*command == NULL)
    return weft_exit_status (
        weft_fail (error, WEFT_ERROR_USAGE, "say what to run: `weft launch -- COMMAND`"));
  if (!choose_runtime (&client, runtime_name, &runtime, error) || !set_trigger (&client, triggers, error))
    return WEFT_EXIT_FAILURE;
  return weft_session_launch (&client, command, runtime, error);
}

gboolean
weft_session_select (WeftClient *client, WeftRequest request, const WeftSelection *selection, GError **error)
{
  g_autoptr (GVariant) reply = NULL;
  const char *notice;

  request.pids = selection->pids;
  request.number = selection->reach;
  request.text = selection->cgroup;
  reply = weft_client_call (client, &request, NULL, error);
  if (reply != NULL && g_variant_lookup (reply, "notice", "&s", &notice))
    fprintf (stderr, "%s\n", notice);
  return reply != NULL;
}

static int
run_attach (int argc, char **argv, GError **error)
{
  g_auto (WeftRequest) request = { WEFT_REQUEST_ATTACH };
  g_auto (GStrv) processes = NULL;
  g_auto (GStrv) threads = NULL;
  g_auto (GStrv) triggers = NULL;
  g_auto (WeftSelectionWords) chosen = { 0 };
  g_auto (WeftSelection) selection = { 0 };
  const GOptionEntry entries[] = {
    WEFT_SELECTION_ENTRIES (&chosen),
    { "cross-session", 0, 0, G_OPTION_ARG_NONE, &request.cross_session, CROSS_SESSION_HELP, NULL },
    { "sample", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &triggers, SAMPLE_HELP, "TRIGGER" },
    { "off-process", 0, 0, G_OPTION_ARG_STRING_ARRAY, &processes,
      "Switch a process off before anything is recorded", "PID" },
    { "off-thread", 0, 0, G_OPTION_ARG_STRING_ARRAY, &threads,
      "Switch a thread off before anything is recorded", "TID" },
    { NULL },
  };
  const WeftSessionUsage usage = {
    "PID|PROGRAM[,...]",
    "Add running processes to the session, with their descendants, old and new.",
    "  weft attach 4120\n  sudo weft attach --cross-session memcached\n  sudo weft attach --cross-session "
    "--unit nginx\n",
    entries,
  };
  g_auto (WeftClient) client = { 0 };
  char **words = weft_session_parse (&usage, argc, argv, &client, error);

  return weft_exit_status (
      words != NULL
      && weft_session_add_controls (&request, "--off-process", processes, WEFT_SCOPE_PROCESS,
                                    WEFT_ACTION_STOP, error)
      && weft_session_add_controls (&request, "--off-thread", threads, WEFT_SCOPE_THREAD, WEFT_ACTION_STOP,
                                    error)
      && weft_selection_parse (&selection, &chosen, words, error)
      && (!weft_selection_is_empty (&selection)
          || weft_fail (error, WEFT_ERROR_USAGE, "no process was named; give a pid or a program's name"))
      && set_trigger (&client, triggers, error) && weft_session_select (&client, request, &selection, error));
}

static int
run_detach (int argc, char **argv, GError **error)
{
  g_auto (WeftRequest) request = { WEFT_REQUEST_DETACH };
  g_auto (WeftSelectionWords) chosen = { 0 };
  g_auto (WeftSelection) selection = { 0 };
  const GOptionEntry entries[] = {
    WEFT_SELECTION_ENTRIES (&chosen),
    { "cross-session", 0, 0, G_OPTION_ARG_NONE, &request.cross_session, "Needed if `weft start` had it",
      NULL },
    { NULL },
  };
  const WeftSessionUsage usage = {
    "[PID|PROGRAM[,...]]",
    "Stop recording those processes and their descendants, or all.\nThey run on, and the recording stays "
    "open.",
    "  weft detach 4120\n  weft detach\n",
    entries,
  };
  g_auto (WeftClient) client = { 0 };
  char **words = weft_session_parse (&usage, argc, argv, &client, error);

  return weft_exit_status (words != NULL && weft_selection_parse (&selection, &chosen, words, error)
                           && weft_session_select (&client, request, &selection, error));
}

const WeftCommand weft_session_launch_command = { "launch", "Start a command in the session", run_launch };
const WeftCommand weft_attach_command = { "attach", "Add running processes to the session", run_attach };
const WeftCommand weft_detach_command = { "detach", "Take processes out of the session", run_detach };
