#include "cli/filter-options.h"

#include "trace/util/error.h"
#include "trace/util/text.h"

static gboolean
parse_time (const char *option, const char *value, gint64 *ns, GError **error)
{
  if (weft_text_parse_time (value, ns, error))
    return TRUE;
  g_prefix_error (error, "%s: ", option);
  return FALSE;
}

static gboolean
parse_from (const char *option, const char *value, gpointer data, GError **error)
{
  return parse_time (option, value, &((WeftFilter *) data)->from_ns, error);
}

static gboolean
parse_to (const char *option, const char *value, gpointer data, GError **error)
{
  return parse_time (option, value, &((WeftFilter *) data)->to_ns, error);
}

static gboolean
parse_threads (const char *option, const char *value, gpointer data, GError **error)
{
  WeftFilter *filter = data;
  g_auto (GStrv) items = g_strsplit (value, ",", -1);
  g_autoptr (GStrvBuilder) patterns = g_strv_builder_new ();
  gboolean any = FALSE;

  for (char **earlier = filter->threads; earlier != NULL && *earlier != NULL; earlier++)
    g_strv_builder_add (patterns, *earlier);
  for (char **item = items; *item != NULL; item++)
    if (*g_strstrip (*item) != '\0')
      {
        g_strv_builder_add (patterns, *item);
        any = TRUE;
      }
  if (!any)
    return weft_fail (error, WEFT_ERROR_USAGE, "%s needs names or tids, as in 'worker*,4321'", option);
  g_strfreev (filter->threads);
  filter->threads = g_strv_builder_end (patterns);
  return TRUE;
}

static gboolean
parse_process (const char *option, const char *value, gpointer data, GError **error)
{
  g_autofree char *digits = g_strstrip (g_strdup (value));
  guint64 pid;

  if (!g_ascii_string_to_unsigned (digits, 10, 1, G_MAXINT, &pid, NULL))
    return weft_fail (error, WEFT_ERROR_USAGE, "%s takes one pid, not \"%s\"; --threads selects by name",
                      option, value);
  ((WeftFilter *) data)->process = (int) pid;
  return TRUE;
}

static gboolean
parse_redact (const char *option, const char *value, gpointer data, GError **error)
{
  ((WeftFilter *) data)->redact = TRUE;
  return TRUE;
}

static gboolean
parse_full_command (const char *option, const char *value, gpointer data, GError **error)
{
  ((WeftFilter *) data)->full_command = TRUE;
  return TRUE;
}

static gboolean
parse_rules (const char *option, const char *value, gpointer data, GError **error)
{
  WeftFilter *filter = data;
  const guint n_files = filter->rules != NULL ? g_strv_length (filter->rules) : 0;

  filter->rules = g_renew (char *, filter->rules, n_files + 2);
  filter->rules[n_files] = g_strdup (value);
  filter->rules[n_files + 1] = NULL;
  return TRUE;
}

static gboolean
parse_no_builtin_rules (const char *option, const char *value, gpointer data, GError **error)
{
  ((WeftFilter *) data)->no_builtin_rules = TRUE;
  return TRUE;
}

GOptionGroup *
weft_reading_options_new (WeftFilter *filter)
{
  static const GOptionEntry entries[] = {
    { "redact", 0, G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, parse_redact,
      "Replace the host, the command and all names with placeholders", NULL },
    { "full-command", 0, G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, parse_full_command,
      "Show all of the command line that the recording holds", NULL },
    { "rules", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, parse_rules,
      "Say what waits are for by these rules of your own, which win", "FILE" },
    { "no-builtin-rules", 0, G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, parse_no_builtin_rules,
      "Use no built-in rule that goes by a function's or symbol's name", NULL },
    { NULL },
  };
  GOptionGroup *group = g_option_group_new ("filters", "Filters:", "Show the filters", filter, NULL);

  g_option_group_add_entries (group, entries);
  return group;
}

GOptionGroup *
weft_filter_options_new (WeftFilter *filter)
{
  /* Thread names are bytes, like file names, and need not be valid in any encoding. */
  static const GOptionEntry entries[] = {
    { "from", 0, 0, G_OPTION_ARG_CALLBACK, parse_from, "Begin this long after the start, as in 250ms or 1.5s",
      "TIME" },
    { "to", 0, 0, G_OPTION_ARG_CALLBACK, parse_to, "End this long after the start", "TIME" },
    { "threads", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, parse_threads,
      "Only threads with these names or ids", "GLOB|TID[,...]" },
    { "process", 0, 0, G_OPTION_ARG_CALLBACK, parse_process, "Only the threads of this process", "PID" },
    { NULL },
  };
  GOptionGroup *group = weft_reading_options_new (filter);

  g_option_group_add_entries (group, entries);
  return group;
}
