#include "render/picture/views/diff.h"
#include "cli/command.h"
#include "cli/filter-options.h"
#include "cli/options.h"
#include "cli/reading.h"
#include "render/text/diff.h"
#include "render/text/report.h"
#include "render/words/diff.h"
#include "trace/util/error.h"
#include "trace/util/text.h"

#define MARKDOWN_WIDTH 100

typedef struct
{
  char **names;
  char *output;
  char *theme;
  char *fail_above;
  gboolean json;
  gboolean markdown;
  double limit;
  WeftFilter filter;
} Options;

static void
options_clear (Options *self)
{
  g_strfreev (self->names);
  g_free (self->output);
  g_free (self->theme);
  g_free (self->fail_above);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Options, options_clear)

/* A percentage has no thousands, so a comma marks decimals. */
static gboolean
parse_limit (const char *text, double *limit, GError **error)
{
  g_autoptr (GRegex) pattern = g_regex_new ("^\\s*\\+?(\\d+(?:[.,]\\d*)?|\\.\\d+)\\s*%?\\s*$", 0, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;
  g_autofree char *number = g_regex_match (pattern, text, 0, &match) ? g_match_info_fetch (match, 1) : NULL;

  *limit = number != NULL ? g_ascii_strtod (g_strdelimit (number, ",", '.'), NULL) / 100 : 0;
  if (number == NULL || *limit > 1)
    return weft_fail (error, WEFT_ERROR_USAGE,
                      "--fail-above takes a percentage from 0 to 100, as in 10%%, not \"%s\"", text);
  return TRUE;
}

static gboolean
check_output (const char *path, GError **error)
{
  WeftFormat format;

  if (weft_format_of_path (path, &format, NULL) && format != WEFT_FORMAT_HTML)
    return TRUE;
  return weft_fail (error, WEFT_ERROR_USAGE,
                    "-o draws a picture, so end \"%s\" in .png, .svg or .pdf; text goes to standard output",
                    path);
}

static gboolean
parse_options (Options *self, int argc, char **argv, GError **error)
{
  const GOptionEntry entries[] = {
    { "json", 0, 0, G_OPTION_ARG_NONE, &self->json, "Print everything as JSON", NULL },
    { "markdown", 0, 0, G_OPTION_ARG_NONE, &self->markdown, "Print Markdown, to paste into a pull request",
      NULL },
    { "output", 'o', 0, G_OPTION_ARG_FILENAME, &self->output, "Also draw both runs, as a .png, .svg or .pdf",
      "FILE" },
    { "theme", 0, 0, G_OPTION_ARG_STRING, &self->theme,
      "The picture's colours (default " WEFT_DEFAULT_THEME ")", "light|dark" },
    { "fail-above", 0, 0, G_OPTION_ARG_STRING, &self->fail_above,
      "Exit with 3 if a harmful wait's share of the working time grows by more points", "PERCENT" },
    { G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &self->names, NULL, "BEFORE.weft AFTER.weft" },
    { NULL },
  };
  g_autoptr (GOptionContext) context = g_option_context_new (NULL);

  g_option_context_set_summary (context, "Say what changed between two recordings of a program.");
  g_option_context_set_description (context, "Examples:\n"
                                             "  weft diff before.weft after.weft -o fix.png\n"
                                             "  weft diff main.weft branch.weft --fail-above 10%\n");
  g_option_context_set_main_group (context, weft_reading_options_new (&self->filter));
  g_option_context_add_main_entries (context, entries, NULL);
  if (!weft_options_parse (context, &argc, &argv, error))
    return FALSE;
  if (self->names == NULL || g_strv_length (self->names) != WEFT_N_SIDES)
    return weft_fail (error, WEFT_ERROR_USAGE,
                      "name two recordings, as in `weft diff BEFORE.weft AFTER.weft`");
  if (self->json && self->markdown)
    return weft_fail (error, WEFT_ERROR_USAGE,
                      "--json and --markdown are two forms of the comparison; choose one");
  return (self->output == NULL || check_output (self->output, error))
         && (self->fail_above == NULL || parse_limit (self->fail_above, &self->limit, error));
}

static gboolean
save_picture (const WeftDiff *diff, const char *const *names, const Options *options, GError **error)
{
  g_autoptr (WeftCanvas) canvas = weft_canvas_new (
      WEFT_DEFAULT_WIDTH, options->theme != NULL ? options->theme : WEFT_DEFAULT_THEME, error);
  g_autoptr (WeftPage) page = canvas != NULL ? weft_diff_page_new (diff, names, canvas, error) : NULL;

  return page != NULL && weft_page_save (page, options->output, error);
}

static void
tell_trips (const WeftDiff *diff)
{
  fflush (stdout);
  for (guint i = 0; i < diff->waits->len; i++)
    {
      const WeftWaitChange *change = diff->waits->pdata[i];
      g_autofree char *name = weft_diff_phrase_wait (change);

      if (change->trips)
        fprintf (stderr, "Over the limit of %g points: the share of waiting for %s grew by %.1f.\n",
                 100 * diff->limit, name, 100 * change->growth);
    }
}

static int
compare (const WeftReading *before, const WeftReading *after, const Options *options, GError **error)
{
  g_autoptr (WeftDiff) diff = weft_diff_new (before->diagnosis, after->diagnosis, options->limit);
  g_autofree char *before_name =
      weft_text_printable (options->filter.redact ? "BEFORE" : options->names[WEFT_BEFORE]);
  g_autofree char *after_name =
      weft_text_printable (options->filter.redact ? "AFTER" : options->names[WEFT_AFTER]);
  const char *const names[] = { before_name, after_name };

  if (options->output != NULL && !save_picture (diff, names, options, error))
    return WEFT_EXIT_FAILURE;
  if (options->json)
    weft_diff_print_json (diff, names, stdout);
  else if (options->markdown)
    weft_diff_print (diff, names, &(WeftDocument){ &weft_markdown_form, stdout, MARKDOWN_WIDTH });
  else
    weft_diff_print (diff, names, &(WeftDocument){ &weft_text_form, stdout, weft_report_width (stdout) });
  tell_trips (diff);
  return diff->trips ? WEFT_EXIT_TRIPPED : WEFT_EXIT_OK;
}

static int
run (int argc, char **argv, GError **error)
{
  g_auto (Options) options = { .limit = WEFT_DIFF_NO_LIMIT, .filter = WEFT_FILTER_ALL };
  g_autoptr (WeftReading) before = NULL;
  g_autoptr (WeftReading) after = NULL;

  if (!parse_options (&options, argc, argv, error))
    return WEFT_EXIT_USAGE;
  before = weft_reading_new (options.names[WEFT_BEFORE], &options.filter, error);
  after = before != NULL ? weft_reading_new_beside (options.names[WEFT_AFTER], &options.filter, before, error)
                         : NULL;
  return after != NULL ? compare (before, after, &options, error) : WEFT_EXIT_FAILURE;
}

const WeftCommand weft_diff_command = { "diff", "Compare two recordings, before and after a change", run };
