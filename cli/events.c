#include "cli/session.h"
#include "collect/providers/providers.h"
#include "trace/util/error.h"

#define MAX_LEVEL 255

static gboolean
parse_number (const char *option, char *text, guint64 max, guint64 *value, GError **error)
{
  const gboolean is_hex = text != NULL && g_ascii_strncasecmp (g_strstrip (text), "0x", 2) == 0;

  return text == NULL
         || g_ascii_string_to_unsigned (is_hex ? text + 2 : text, is_hex ? 16 : 10, 0, max, value, NULL)
         || weft_fail (error, WEFT_ERROR_USAGE,
                       "%s takes a whole number up to 0x%" G_GINT64_MODIFIER "x, as in 5 or 0x1f, not \"%s\"",
                       option, max, text);
}

static gboolean
switch_providers (WeftClient *client, WeftRequest request, char **words, GError **error)
{
  g_autofree char *list = g_strjoinv (" ", words);
  g_auto (GStrv) names = weft_provider_parse_list (list, error);

  for (char **name = names; name != NULL && *name != NULL; name++)
    {
      request.text = *name;
      if (!weft_client_tell (client, &request, error))
        return FALSE;
    }
  return names != NULL;
}

static int
run (int argc, char **argv, GError **error)
{
  g_autofree char *flags = NULL;
  g_autofree char *level = NULL;
  const GOptionEntry entries[] = {
    { "flags", 0, 0, G_OPTION_ARG_STRING, &flags, "Markers: keep category N if bit N is set", "MASK" },
    { "level", 0, 0, G_OPTION_ARG_STRING, &level,
      "Markers: the least importance kept, from 1 (critical) to 5", "N" },
    { NULL },
  };
  const WeftSessionUsage usage = {
    "on|off PROVIDER[,...]",
    "Switch an event provider on or off: Process, Thread, Image, Disk, File, Hardfault,\n"
    "Pagefault, Network, Registry, Runtime, Markers, or a tracepoint as subsystem:event.",
    "  weft events on Disk\n  weft events on Markers --flags 0x6 --level 3\n  weft events off "
    "sched:sched_migrate_task\n",
    entries,
  };
  g_auto (WeftClient) client = { 0 };
  char **words = weft_session_parse (&usage, argc, argv, &client, error);
  WeftRequest request = { WEFT_REQUEST_EVENTS_ON, .flags = WEFT_PROVIDER_KEEP_ALL.flags };
  guint64 least = WEFT_PROVIDER_KEEP_ALL.level;

  if (words == NULL || !parse_number ("--flags", flags, G_MAXUINT64, &request.flags, error)
      || !parse_number ("--level", level, MAX_LEVEL, &least, error))
    return WEFT_EXIT_FAILURE;
  if (*words != NULL && g_ascii_strcasecmp (*words, "off") == 0)
    request.type = WEFT_REQUEST_EVENTS_OFF;
  else if (*words == NULL || g_ascii_strcasecmp (*words, "on") != 0)
    return weft_exit_status (
        weft_fail (error, WEFT_ERROR_USAGE, "say on or off and a provider, as in `weft events on Disk`"));
  request.number = (int) least;
  return weft_exit_status (switch_providers (&client, request, words + 1, error));
}

const WeftCommand weft_events_command = { "events", "Switch an event provider on or off", run };
