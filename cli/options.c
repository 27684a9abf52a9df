#include "cli/options.h"

#include <string.h>

#include "trace/command-line.h"
#include "trace/util/error.h"
#include "trace/util/spelling.h"
#include "trace/util/text.h"

#define MIN_PREFIX 2

G_DEFINE_QUARK (weft_question, weft_question)

const char *
weft_nearest (const char *typed, const GPtrArray *names)
{
  g_autofree char *word = g_ascii_strdown (typed + strspn (typed, "-"), -1);
  guint limit = (guint) strlen (word) / 2 + 1;
  const char *nearest = NULL;

  for (guint i = 0; i < names->len; i++)
    {
      const char *name = names->pdata[i];
      const char *bare = name + strspn (name, "-");
      guint slips = weft_spelling_distance (word, bare);

      if (strlen (word) >= MIN_PREFIX && g_str_has_prefix (bare, word))
        slips = MIN (slips, 1);
      if (slips < limit)
        {
          limit = slips;
          nearest = name;
        }
    }
  return nearest;
}

static void
clear_option (gpointer data)
{
  WeftOption *option = data;

  g_free (option->letter);
  g_free (option->name);
  g_free (option->value);
  g_free (option->description);
}

GArray *
weft_options_of_help (const char *help)
{
  g_autoptr (GRegex) line =
      g_regex_new ("^  (?:(-\\w), )?(--[\\w-]+)(?:=(\\S+))? +(.+)$", G_REGEX_MULTILINE, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;
  GArray *options = g_array_new (FALSE, FALSE, sizeof (WeftOption));

  g_array_set_clear_func (options, clear_option);
  for (g_regex_match (line, help, 0, &match); g_match_info_matches (match); g_match_info_next (match, NULL))
    {
      const WeftOption option = { g_match_info_fetch (match, 1), g_match_info_fetch (match, 2),
                                  g_match_info_fetch (match, 3), g_match_info_fetch (match, 4) };

      g_array_append_val (options, option);
    }
  return options;
}

static gboolean
ask (const char *option, const char *value, gpointer data, GError **error)
{
  g_set_error_literal (error, WEFT_QUESTION,
                       g_str_equal (option, "--version") ? WEFT_QUESTION_VERSION : WEFT_QUESTION_HELP,
                       option);
  return FALSE;
}

/* GLib's @message is the only place that says which option it did not know. */
static gboolean
refuse_option (const char *message, const char *help, GError **error)
{
  const char *dash = strchr (message, '-');
  g_autofree char *typed = dash != NULL ? g_strndup (dash, strcspn (dash, "=")) : g_strdup (message);
  g_autoptr (GArray) options = weft_options_of_help (help);
  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  const char *nearest;

  for (guint i = 0; i < options->len; i++)
    g_ptr_array_add (names, g_array_index (options, WeftOption, i).name);
  nearest = weft_nearest (typed, names);
  if (nearest != NULL)
    return weft_fail (error, WEFT_ERROR_USAGE, "`%s` has no option %s; did you mean %s?", g_get_prgname (),
                      typed, nearest);
  return weft_fail (error, WEFT_ERROR_USAGE, "`%s` has no option %s; --help lists those that it has",
                    g_get_prgname (), typed);
}

gboolean
weft_options_parse (GOptionContext *context, int *argc, char ***argv, GError **error)
{
  static const GOptionEntry entries[] = {
    { "help", 'h', G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, ask, "Show this help", NULL },
    { "version", 0, G_OPTION_FLAG_NO_ARG | G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_CALLBACK, ask, NULL, NULL },
    { NULL },
  };
  g_autoptr (GError) failure = NULL;
  g_autofree char *listing = NULL;
  g_autoptr (GString) help = NULL;

  g_option_context_set_help_enabled (context, FALSE);
  g_option_context_add_main_entries (context, entries, NULL);
  if (g_option_context_parse (context, argc, argv, &failure))
    return TRUE;

  listing = g_option_context_get_help (context, TRUE, NULL);
  help = g_string_new (g_strchomp (listing));
  g_string_replace (help, "Application Options:", "Options:", 1);
  if (g_error_matches (failure, G_OPTION_ERROR, G_OPTION_ERROR_UNKNOWN_OPTION))
    return refuse_option (failure->message, help->str, error);
  if (g_error_matches (failure, WEFT_QUESTION, WEFT_QUESTION_HELP))
    g_set_error_literal (error, WEFT_QUESTION, WEFT_QUESTION_HELP, help->str);
  else
    g_propagate_error (error, g_steal_pointer (&failure));
  return FALSE;
}

gboolean
weft_options_check_name (const char *name, GError **error)
{
  g_autofree char *base = g_path_get_basename (name);

  return (!g_str_has_suffix (name, "/") && !g_str_equal (base, ".") && !g_str_equal (base, ".."))
         || weft_fail (error, WEFT_ERROR_USAGE,
                       "-o \"%s\" names no file; end it with a name, as in -o out/run1", name);
}

char *
weft_word_as_typed (const char *word)
{
  g_autofree char *quoted = weft_command_line ((char *const[]){ (char *) word, NULL });

  return weft_text_printable (quoted);
}
