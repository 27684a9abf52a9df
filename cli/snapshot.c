#include <sys/stat.h>

#include "cli/options.h"
#include "cli/present.h"
#include "cli/session.h"
#include "collect/symbols/late-names.h"
#include "trace/names.h"
#include "trace/util/error.h"
#include "trace/util/output.h"

#define SAVING "Save what the session has so far, or its --last window, as a recording of its own"

/* Putting the open recording aside as NAME.old would leave the session with a name that is not its own. */
static gboolean
ask_session (WeftClient *client, const char *name, gboolean *redact, GError **error)
{
  g_autofree char *path = weft_name_part_path (name, WEFT_PART_APP);
  g_autofree char *open_path = NULL;
  g_autoptr (GVariant) status = NULL;
  const char *open_name = "";
  struct stat ours, theirs;

  status = weft_client_call (client, &(WeftRequest){ WEFT_REQUEST_STATUS }, NULL, error);
  if (status == NULL)
    return FALSE;
  g_variant_lookup (status, "name", "^&ay", &open_name);
  g_variant_lookup (status, "redact", "b", redact);
  open_path = weft_name_part_path (open_name, WEFT_PART_APP);
  if (stat (path, &ours) == 0 && stat (open_path, &theirs) == 0 && ours.st_dev == theirs.st_dev
      && ours.st_ino == theirs.st_ino)
    return weft_fail (error, WEFT_ERROR_FAILED,
                      "the session itself is writing %s; choose another name with -o", name);
  return TRUE;
}

/* The files are the caller's own work, so the collector creates nothing on anyone's behalf. */
static gboolean
save (WeftClient *client, const char *name, GError **error)
{
  g_autoptr (GPtrArray) outputs = g_ptr_array_new_with_free_func ((GDestroyNotify) weft_output_free);
  g_autoptr (GVariant) reply = NULL;
  int fds[WEFT_MAX_PARTS];

  for (WeftPart part = 0; part < WEFT_MAX_PARTS; part++)
    {
      g_autofree char *path = weft_name_part_path (name, part);
      WeftOutput *output = weft_output_new_private (path, error);

      if (output == NULL)
        return FALSE;
      g_ptr_array_add (outputs, output);
      fds[part] = weft_output_fd (output);
    }
  reply = weft_client_call (client, &(WeftRequest){ WEFT_REQUEST_SNAPSHOT }, fds, error);
  if (reply == NULL || !weft_name_retire (name, error))
    return FALSE;
  /* NAME.weft comes last, so whoever sees it can read the rest. */
  for (guint part = WEFT_MAX_PARTS; part-- > 0;)
    if (!weft_output_publish_if_used (outputs->pdata[part], error))
      return FALSE;
  return TRUE;
}

static gboolean
present (const char *name, gboolean redact, GError **error)
{
  g_autofree char *path = weft_name_part_path (name, WEFT_PART_MAIN);

  if (weft_can_draw)
    weft_late_names_add_put_off (path);
  return weft_present (name, redact, error);
}

static int
run (int argc, char **argv, GError **error)
{
  g_autofree char *output = NULL;
  gboolean no_report = FALSE, redact = FALSE;
  const GOptionEntry entries[] = {
    { "output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
      "The snapshot's name, which may include a folder (default: snapshot)", "NAME" },
    { "no-report", 0, 0, G_OPTION_ARG_NONE, &no_report, weft_no_report_help, NULL },
    { NULL },
  };
  const WeftSessionUsage usage = {
    NULL,
    weft_can_draw ? SAVING ",\nand draw it as NAME.png and NAME.svg. Recording goes on."
                  : SAVING ".\nRecording goes on.",
    "  weft snapshot -o stall\n",
    entries,
  };
  g_auto (WeftClient) client = { 0 };
  g_autofree char *name = NULL;

  if (weft_session_parse (&usage, argc, argv, &client, error) == NULL)
    return WEFT_EXIT_FAILURE;
  name = weft_name_from_path (output != NULL ? output : "snapshot");
  return weft_exit_status (weft_options_check_name (name, error)
                           && ask_session (&client, name, &redact, error) && weft_name_check (name, error)
                           && save (&client, name, error) && (no_report || present (name, redact, error)));
}

const WeftCommand weft_snapshot_command = { "snapshot", "Save and draw what the session has so far", run,
                                            "Save what the session has so far" };
