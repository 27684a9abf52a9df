#include <stdio.h>
#include <unistd.h>

#include "cli/present.h"
#include "cli/session.h"
#include "collect/kernel/clock.h"
#include "trace/names.h"
#include "trace/util/error.h"
#include "trace/util/text.h"

#define POLL_PERIOD_US (50 * G_TIME_SPAN_MILLISECOND)
#define WAITING "Wait until every process of the session has exited or is detached. Then close\n"

static char *
name_targets (guint count, pid_t first)
{
  return count > 1 ? g_strdup_printf ("process %d and %u more", first, count - 1)
                   : g_strdup_printf ("process %d", first);
}

/* Returns: (transfer full): the collector's last reply. */
static GVariant *
await_end (WeftClient *client, gboolean now, gint64 timeout_ns, GError **error)
{
  const gint64 start_ns = weft_now_ns ();

  for (gboolean has_spoken = FALSE;; g_usleep (POLL_PERIOD_US))
    {
      g_autoptr (GVariant) reply =
          weft_client_call (client, &(WeftRequest){ WEFT_REQUEST_SHUTDOWN, .now = now }, NULL, error);
      g_autofree char *targets = NULL;
      guint count;
      pid_t first;

      if (reply == NULL || !g_variant_lookup (reply, "waiting", "(ui)", &count, &first))
        return g_steal_pointer (&reply);
      if (count == 0)
        continue;
      targets = name_targets (count, first);
      if (weft_now_ns () - start_ns >= timeout_ns)
        {
          weft_fail (
              error, WEFT_ERROR_FAILED,
              "timed out waiting for %s, and recording goes on; use `weft detach` or `weft shutdown --now`",
              targets);
          return NULL;
        }
      if (!has_spoken)
        fprintf (stderr, "Waiting for %s to exit or be detached (`weft shutdown --now` does not wait).\n",
                 targets);
      has_spoken = TRUE;
    }
}

/* A name from another ordinary account's collector is no place for the caller to write to. */
static gboolean
may_draw_beside (const WeftClient *client, const char *path)
{
  g_autofree char *folder = g_path_get_dirname (path);

  return client->collector.uid == geteuid ()
         || (client->collector.uid == 0 && access (folder, W_OK) == 0 && access (path, R_OK) == 0);
}

static gboolean
conclude (const WeftClient *client, GVariant *reply, gboolean no_report, GError **error)
{
  gboolean had_target = FALSE, started_without_report = FALSE, redact = FALSE;
  const char *name = "", *notice;
  g_autofree char *path = NULL;
  g_autofree char *shown = NULL;

  g_variant_lookup (reply, "name", "^&ay", &name);
  g_variant_lookup (reply, "had_target", "b", &had_target);
  g_variant_lookup (reply, "no_report", "b", &started_without_report);
  g_variant_lookup (reply, "redact", "b", &redact);
  path = weft_name_part_path (name, WEFT_PART_MAIN);
  shown = weft_text_printable (path);
  if (g_variant_lookup (reply, "size_notice", "&s", &notice))
    {
      g_autofree char *printable = weft_text_printable (notice);

      fprintf (stderr, "%s\n", printable);
    }
  if (!had_target)
    fprintf (stderr, "Session \"%s\" has ended. Nothing was recorded: no process was launched or attached.\n",
             client->name);
  else if (no_report || started_without_report || !may_draw_beside (client, path))
    fprintf (stderr, "Session \"%s\" has ended. Its recording is %s.\n", client->name, shown);
  else
    return weft_present (name, redact, error);
  return TRUE;
}

static int
run (int argc, char **argv, GError **error)
{
  g_autofree char *timeout = NULL;
  gboolean now = FALSE, no_report = FALSE;
  const GOptionEntry entries[] = {
    { "timeout", 0, 0, G_OPTION_ARG_STRING, &timeout, "Fail after waiting this long, and go on recording",
      "TIME" },
    { "now", 0, 0, G_OPTION_ARG_NONE, &now, "Detach every process first", NULL },
    { "no-report", 0, 0, G_OPTION_ARG_NONE, &no_report, weft_no_report_help, NULL },
    { NULL },
  };
  const WeftSessionUsage usage = {
    NULL,
    weft_can_draw ? WAITING "the recording, and draw it as NAME.png and NAME.svg." : WAITING "the recording.",
    "  weft shutdown --timeout 10s\n  weft shutdown --now\n",
    entries,
  };
  g_auto (WeftClient) client = { 0 };
  g_autoptr (GVariant) reply = NULL;
  gint64 timeout_ns = G_MAXINT64;

  if (weft_session_parse (&usage, argc, argv, &client, error) == NULL
      || (timeout != NULL && !weft_text_parse_time (timeout, &timeout_ns, error)))
    return WEFT_EXIT_FAILURE;
  reply = await_end (&client, now, timeout_ns, error);
  return weft_exit_status (reply != NULL && conclude (&client, reply, no_report, error));
}

const WeftCommand weft_shutdown_command = { "shutdown", "End the session, and draw its recording", run,
                                            "End the session" };
