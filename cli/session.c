#include "cli/session.h"

#include <string.h>

#include "cli/options.h"
#include "trace/util/error.h"

GOptionContext *
weft_session_context_new (const WeftSessionUsage *usage, char **session)
{
  const GOptionEntry entries[] = {
    { "session", 0, 0, G_OPTION_ARG_FILENAME, session,
      "Which session (default: $WEFT_SESSION, or \"default\")", "SESSION" },
    { NULL },
  };
  GOptionContext *context = g_option_context_new (usage->arguments);
  g_autofree char *description = g_strconcat ("Examples:\n", usage->examples, NULL);

  g_option_context_set_summary (context, usage->brief);
  g_option_context_set_description (context, description);
  g_option_context_set_strict_posix (context, usage->takes_command);
  if (usage->entries != NULL)
    g_option_context_add_main_entries (context, usage->entries, NULL);
  g_option_context_add_main_entries (context, entries, NULL);
  return context;
}

char **
weft_session_parse (const WeftSessionUsage *usage, int argc, char **argv, WeftClient *client, GError **error)
{
  g_autofree char *session = NULL;
  g_autoptr (GOptionContext) context = weft_session_context_new (usage, &session);

  if (!weft_options_parse (context, &argc, &argv, error) || !weft_client_init (client, session, error))
    return NULL;
  /* GLib leaves "--" in when a word with a dash follows it. */
  for (int i = 1; i < argc && (i == 1 || !usage->takes_command); i++)
    if (strcmp (argv[i], "--") == 0)
      {
        memmove ((void *) &argv[i], (const void *) &argv[i + 1], (gsize) (argc - i) * sizeof *argv);
        break;
      }
  if (usage->arguments == NULL && argv[1] != NULL)
    {
      weft_fail (error, WEFT_ERROR_USAGE, "`%s` takes no argument such as \"%s\"; --help lists its options",
                 g_get_prgname (), argv[1]);
      return NULL;
    }
  return argv + 1;
}

gboolean
weft_session_add_controls (WeftRequest *request, const char *option, char *const *values, WeftScope scope,
                           WeftAction action, GError **error)
{
  if (request->controls == NULL)
    request->controls = g_array_new (FALSE, FALSE, sizeof (WeftControl));
  for (; values != NULL && *values != NULL; values++)
    {
      g_auto (GStrv) items = g_strsplit_set (*values, ", \t\r\n", -1);
      const guint n_before = request->controls->len;
      gboolean ok = TRUE;
      guint64 id = 0;

      for (char **item = items; ok && *item != NULL; item++)
        if (**item != '\0' && (ok = g_ascii_string_to_unsigned (*item, 10, 1, G_MAXINT, &id, NULL)))
          g_array_append_vals (request->controls, &(WeftControl){ scope, (pid_t) id, action }, 1);
      if (!ok || request->controls->len == n_before)
        return weft_fail (error, WEFT_ERROR_USAGE, "%s takes an id, not \"%s\"; `weft status` lists them",
                          option, *values);
    }
  return TRUE;
}
