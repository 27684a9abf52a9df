#include <string.h>

#include "cli/command.h"
#include "cli/filter-options.h"
#include "cli/options.h"
#include "cli/reading.h"
#include "render/html/html.h"
#include "trace/util/error.h"

typedef struct
{
  char **names;
  char *output;
  char *view;
  char *width;
  char *theme;
  WeftFormat format;
  WeftFilter filter;
} Options;

static void
options_clear (Options *self)
{
  g_strfreev (self->names);
  g_free (self->output);
  g_free (self->view);
  g_free (self->width);
  g_free (self->theme);
  weft_filter_clear (&self->filter);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Options, options_clear)

static gboolean
parse_options (Options *self, int argc, char **argv, GError **error)
{
  const GOptionEntry entries[] = {
    { "output", 'o', 0, G_OPTION_ARG_FILENAME, &self->output,
      "The picture to write, a .png, .svg, .pdf or .html", "FILE" },
    { "view", 0, 0, G_OPTION_ARG_STRING, &self->view, "What it shows (default report)",
      "report|threads|cores|utilization" },
    { "width", 0, 0, G_OPTION_ARG_STRING, &self->width,
      "Its width in pixels (default " G_STRINGIFY (WEFT_DEFAULT_WIDTH) ")", "PX" },
    { "theme", 0, 0, G_OPTION_ARG_STRING, &self->theme, "Its colours (default " WEFT_DEFAULT_THEME ")",
      "light|dark" },
    { G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &self->names, NULL, "NAME.weft -o FILE" },
    { NULL },
  };
  g_autoptr (GOptionContext) context = g_option_context_new (NULL);

  g_option_context_set_summary (context, "Draw what each thread of a recording was doing, and when.");
  g_option_context_set_description (
      context, "Examples:\n"
               "  weft render pigz.weft -o pigz.png\n"
               "  weft render pigz.weft -o pigz.html\n"
               "  weft render db -o stall.svg --from 1.2s --to 1.25s --threads 'worker-*'\n");
  g_option_context_set_main_group (context, weft_filter_options_new (&self->filter));
  g_option_context_add_main_entries (context, entries, NULL);
  if (!weft_options_parse (context, &argc, &argv, error))
    return FALSE;

  if (self->names == NULL || g_strv_length (self->names) != 1)
    return weft_fail (error, WEFT_ERROR_USAGE,
                      "name one recording, as in `weft render NAME.weft -o FILE.png`");
  if (self->output == NULL)
    return weft_fail (error, WEFT_ERROR_USAGE, "say where the picture goes with -o FILE.png or -o FILE.svg");
  return weft_format_of_path (self->output, &self->format, error);
}

/* GOption's own integers would read "0800" as octal and refuse "800px". */
static gboolean
parse_width (const char *text, int *width, GError **error)
{
  g_autofree char *digits = g_strstrip (g_ascii_strdown (text, -1));
  gint64 value;

  if (g_str_has_suffix (digits, "px"))
    digits[strlen (digits) - 2] = '\0';
  if (!g_ascii_string_to_signed (g_strchomp (digits), 10, G_MININT, G_MAXINT, &value, NULL))
    return weft_fail (error, WEFT_ERROR_USAGE, "\"%s\" is not a width; give whole pixels from %d to %d", text,
                      WEFT_MIN_WIDTH, WEFT_MAX_WIDTH);
  *width = (int) value;
  return TRUE;
}

static gboolean
render (const Options *options, const WeftCanvas *canvas, GError **error)
{
  const WeftView *view = options->view != NULL ? weft_view_find (options->view, error) : weft_views[0];
  g_autoptr (WeftReading) reading =
      view != NULL ? weft_reading_new (options->names[0], &options->filter, error) : NULL;
  g_autoptr (WeftPage) page = NULL;

  if (reading == NULL)
    return FALSE;
  if (options->format == WEFT_FORMAT_HTML)
    return weft_html_save (reading->diagnosis, view, canvas, options->theme != NULL, options->output, error);
  page = view->lay_out (reading->diagnosis, canvas, error);
  return page != NULL && weft_page_save (page, options->output, error);
}

static int
run (int argc, char **argv, GError **error)
{
  g_auto (Options) options = { .filter = WEFT_FILTER_ALL };
  g_autoptr (WeftCanvas) canvas = NULL;
  int width = WEFT_DEFAULT_WIDTH;

  if (!parse_options (&options, argc, argv, error)
      || (options.width != NULL && !parse_width (options.width, &width, error)))
    return WEFT_EXIT_FAILURE;
  canvas = weft_canvas_new (width, options.theme != NULL ? options.theme : WEFT_DEFAULT_THEME, error);
  return canvas != NULL && render (&options, canvas, error) ? WEFT_EXIT_OK : WEFT_EXIT_FAILURE;
}

const WeftCommand weft_render_command = { "render", "Draw a recording as PNG, SVG, PDF or HTML", run };
