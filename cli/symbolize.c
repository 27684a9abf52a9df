#include <stdio.h>

#include "cli/command.h"
#include "cli/options.h"
#include "collect/symbols/late-names.h"
#include "render/words/phrases.h"
#include "trace/util/error.h"
#include "trace/util/text.h"

static void print_line (const char *format, ...) G_GNUC_PRINTF (1, 2);

static void
print_line (const char *format, ...)
{
  g_autofree char *line = NULL;
  g_autofree char *printable = NULL;
  va_list rest;

  va_start (rest, format);
  line = g_strdup_vprintf (format, rest);
  va_end (rest);
  printable = weft_text_printable (line);
  fprintf (stderr, "%s\n", printable);
}

static char *
phrase_amount (guint n_names, guint n_lines)
{
  g_autofree char *names = weft_phrase_count (n_names, "name", "names");
  g_autofree char *lines = weft_phrase_count (n_lines, "line", "lines");

  return g_strconcat (names, " and ", lines, NULL);
}

static void
print_missing (const WeftNaming *naming)
{
  g_autofree char *amount = phrase_amount (naming->n_unnamed, naming->n_without_line);

  /* Start-up code and the vDSO have no lines even with the right files. */
  if (naming->n_unnamed == 0 && (naming->n_lines > 0 || naming->n_without_line == 0 || *naming->path != '/'))
    return;
  print_line ("Still missing in %s (%s%s): %s.", naming->path, naming->build_id != NULL ? "build id " : "",
              naming->build_id != NULL ? naming->build_id : "no build id", amount);
  if (naming->build_id == NULL)
    print_line ("  No file can be matched to it; link it with -Wl,--build-id and record again.");
  if (naming->needs_binary)
    print_line ("  %s is not enough, since the binary could not be read while recording; add the binary too.",
                naming->source);
  if (naming->mismatch != NULL && naming->n_named + naming->n_lines == 0)
    print_line ("  %s was not used, because its build id differs: %s.", naming->mismatch,
                naming->mismatch_id != NULL ? naming->mismatch_id : "it has none");
}

static void
print_namings (const GArray *namings)
{
  guint n_changed = 0;

  for (guint i = 0; i < namings->len; i++)
    {
      const WeftNaming *naming = &g_array_index (namings, WeftNaming, i);
      g_autofree char *amount = phrase_amount (naming->n_named, naming->n_lines);

      if (naming->n_named + naming->n_lines == 0)
        continue;
      print_line ("Added %s to %s, from %s.", amount, naming->path, naming->source);
      n_changed++;
    }
  for (guint i = 0; i < namings->len; i++)
    print_missing (&g_array_index (namings, WeftNaming, i));
  if (namings->len == 0)
    print_line ("Nothing lacks a name; the recording is unchanged.");
  else if (n_changed == 0)
    print_line (
        "The recording is unchanged. Give the unstripped binaries or debug files of those builds with "
        "--symbol-path DIR, or set DEBUGINFOD_URLS.");
}

static int
run (int argc, char **argv, GError **error)
{
  g_auto (GStrv) names = NULL;
  g_auto (GStrv) lists = NULL;
  const GOptionEntry entries[] = {
    { "symbol-path", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &lists,
      "Search here, at any depth, for binaries and debug files; may be repeated", "DIR[:...]" },
    { G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &names, NULL, "NAME.weft" },
    { NULL },
  };
  g_autoptr (GOptionContext) context = g_option_context_new (NULL);
  g_autoptr (GStrvBuilder) builder = g_strv_builder_new ();
  g_autoptr (GArray) namings = NULL;
  g_auto (GStrv) paths = NULL;

  g_option_context_set_summary (
      context, "Add function names, lines and lock names to a recording of stripped binaries.");
  g_option_context_set_description (
      context, "Files are matched by build id. With DEBUGINFOD_URLS set, those servers are asked too.\n\n"
               "Example:\n"
               "  weft symbolize server.weft --symbol-path build\n");
  g_option_context_add_main_entries (context, entries, NULL);
  if (!weft_options_parse (context, &argc, &argv, error))
    return WEFT_EXIT_USAGE;
  if (names == NULL || names[1] != NULL)
    {
      weft_fail (error, WEFT_ERROR_USAGE,
                 "name one recording, as in `weft symbolize NAME.weft --symbol-path DIR`");
      return WEFT_EXIT_USAGE;
    }
  for (char **list = lists; list != NULL && *list != NULL; list++)
    {
      /* A folder may have a colon in its name. */
      g_auto (GStrv) parts = g_strsplit (*list, ":", g_file_test (*list, G_FILE_TEST_EXISTS) ? 1 : -1);

      g_strv_builder_addv (builder, (const char **) parts);
    }
  paths = g_strv_builder_end (builder);
  namings = weft_late_names_add (names[0], (const char *const *) paths, error);
  if (namings == NULL)
    return WEFT_EXIT_FAILURE;
  print_namings (namings);
  return WEFT_EXIT_OK;
}

const WeftCommand weft_symbolize_command = { "symbolize", "Add names to a recording of stripped binaries",
                                             run };
