#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/record-options.h"
#include "cli/session.h"
#include "collect/session/access.h"
#include "collect/session/collector.h"
#include "trace/names.h"
#include "trace/util/error.h"
#include "trace/util/text.h"

#define CHANNEL_FD 3

typedef struct
{
  WeftRecordOptions record;
  WeftSessionSettings session;
  WeftClient client;
} Options;

static void
options_clear (Options *self)
{
  weft_record_options_clear (&self->record);
  weft_client_clear (&self->client);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Options, options_clear)

/* The collector leaves the caller's folder, and a later command may run in another. */
static void
make_name_absolute (WeftRecordOptions *record, const char *session)
{
  g_autofree char *shell_folder = g_get_current_dir ();
  /* $PWD may lead through a link that root would refuse to follow. */
  g_autofree char *real_folder = realpath (".", NULL);
  const char *folder = real_folder != NULL ? real_folder : shell_folder;
  g_autofree char *given = g_steal_pointer (&record->name);
  const char *name = given != NULL ? given : strcmp (session, "default") != 0 ? session : "recording";

  record->name = g_path_is_absolute (name) ? g_strdup (name) : g_build_filename (folder, name, NULL);
  record->settings.name = record->name;
}

static gboolean
parse (Options *self, int argc, char **argv, GError **error)
{
  g_autofree char *session = NULL;
  g_autofree char *user = NULL;
  const GOptionEntry entries[] = {
    { "paused", 0, 0, G_OPTION_ARG_NONE, &self->session.is_paused, "Record nothing until `weft on`", NULL },
    { "cross-session", 0, 0, G_OPTION_ARG_NONE, &self->session.cross_session,
      "For targets of other users or login sessions; repeat it at attach and detach", NULL },
    { "user", 0, 0, G_OPTION_ARG_FILENAME, &user,
      "Let this account control the session, for its own processes", "USER" },
    { NULL },
  };
  const WeftSessionUsage usage = {
    "[-- COMMAND [ARG...]]",
    "Start a collector in the background, and return once it is ready.\n"
    "Give it targets with `weft launch` or `weft attach`, and end it with `weft shutdown`.",
    "  sudo weft start -o profile\n  sudo weft start --session web --paused --user www-data\n",
    entries,
  };
  g_autoptr (GOptionContext) context = weft_session_context_new (&usage, &session);

  self->session.guest = WEFT_NO_ACCOUNT;
  if (!weft_record_options_parse (&self->record, context, argc, argv, error)
      || !weft_client_init (&self->client, session, error)
      || (user != NULL && !weft_account_parse (user, &self->session.guest, error)))
    return FALSE;
  if (self->client.owner != WEFT_NO_ACCOUNT && self->client.owner != geteuid ())
    return weft_fail (error, WEFT_ERROR_USAGE, "a session belongs to whoever starts it; use --session %s",
                      self->client.name);
  self->client.owner = geteuid ();
  self->session.name = self->client.name;
  self->session.no_report = self->record.no_report;
  self->session.redact = self->record.redact;
  make_name_absolute (&self->record, self->client.name);
  return TRUE;
}

/* Keeps only @channel, as CHANNEL_FD: whoever reads the caller's output would wait for the collector's end.
 */
static gboolean
leave_caller (int channel, GError **error)
{
  int null;

  dup2 (channel, CHANNEL_FD);
  closefrom (CHANNEL_FD + 1);
  null = open ("/dev/null", O_RDWR);
  if (null < 0 || setsid () < 0 || chdir ("/") != 0)
    return weft_fail_errno (error, "cannot go into the background");
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
    dup2 (null, fd);
  if (null > STDERR_FILENO)
    close (null);
  return TRUE;
}

static void
be_collector (const Options *options, int channel)
{
  g_auto (GVariantDict) fields = G_VARIANT_DICT_INIT (NULL);
  g_autoptr (GError) error = NULL;
  g_autoptr (WeftCollector) collector =
      leave_caller (channel, &error)
          ? weft_collector_new (&options->session, &options->record.settings, &error)
          : NULL;
  g_autoptr (GBytes) reply = NULL;

  if (g_error_matches (error, G_FILE_ERROR, G_FILE_ERROR_EXIST))
    g_variant_dict_insert (&fields, "taken", "s", error->message);
  reply = error == NULL || g_variant_dict_contains (&fields, "taken") ? weft_reply_encode (&fields)
                                                                      : weft_reply_encode_error (error);
  send (CHANNEL_FD, g_bytes_get_data (reply, NULL), g_bytes_get_size (reply), MSG_NOSIGNAL);
  close (CHANNEL_FD);
  if (collector != NULL)
    weft_collector_run (collector);
}

/* A collector whose recording has failed holds the name only until it has said so. */
static gboolean
await_collector (WeftClient *client, int channel, GError **error)
{
  g_autoptr (GVariant) reply = weft_client_receive (client, channel, error);
  const char *message;

  if (reply == NULL || !g_variant_lookup (reply, "taken", "&s", &message))
    return reply != NULL;
  return weft_client_tell (client, &(WeftRequest){ WEFT_REQUEST_STATUS }, error)
         && weft_fail (error, WEFT_ERROR_FAILED, "%s", message);
}

static int
take_targets (Options *options, GError **error)
{
  const WeftRequest request = { WEFT_REQUEST_ATTACH, .cross_session = options->session.cross_session };
  int status = WEFT_EXIT_OK;

  if (options->record.command != NULL)
    status = weft_session_launch (&options->client, options->record.command, options->record.settings.runtime,
                                  error);
  else if (!weft_selection_is_empty (&options->record.selection))
    status =
        weft_exit_status (weft_session_select (&options->client, request, &options->record.selection, error));
  if (status != WEFT_EXIT_OK)
    weft_client_tell (&options->client, &(WeftRequest){ WEFT_REQUEST_SHUTDOWN, .now = TRUE }, NULL);
  return status;
}

static void
announce (const Options *options)
{
  g_autofree char *path = weft_name_part_path (options->record.name, WEFT_PART_MAIN);
  g_autofree char *shown = weft_text_printable (path);

  fprintf (stderr, "Session \"%s\" is %s, and records into %s.\n", options->session.name,
           options->session.is_paused ? "paused until `weft on`" : "ready", shown);
}

static int
run (int argc, char **argv, GError **error)
{
  g_auto (Options) options = { 0 };
  int channel[2];
  int status;
  gboolean ok;

  if (!parse (&options, argc, argv, error))
    return WEFT_EXIT_FAILURE;
  if (socketpair (AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) != 0)
    return weft_exit_status (weft_fail_errno (error, "cannot start the collector"));
  options.client.collector.pid = fork ();
  if (options.client.collector.pid == 0)
    {
      be_collector (&options, channel[1]);
      /* It must not go on to what the caller does after this command. */
      exit (EXIT_SUCCESS);
    }
  ok = options.client.collector.pid > 0 || weft_fail_errno (error, "cannot start the collector");
  close (channel[1]);
  ok = ok && await_collector (&options.client, channel[0], error);
  close (channel[0]);
  status = ok ? take_targets (&options, error) : WEFT_EXIT_FAILURE;
  if (status == WEFT_EXIT_OK)
    announce (&options);
  return status;
}

const WeftCommand weft_start_command = { "start", "Start a session: a collector in the background", run };
