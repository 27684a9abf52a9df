#include "render/picture/draw/canvas.h"

#include "trace/util/error.h"

#define MARGIN 28
#define ROOMY_WIDTH 1000

/* One context measures and draws for every surface, so that all formats break and cut text alike. */
static PangoContext *
create_fonts (void)
{
  g_autoptr (PangoFontMap) map = pango_cairo_font_map_new ();
  PangoContext *context = pango_font_map_create_context (map);
  cairo_font_options_t *options = cairo_font_options_create ();

  cairo_font_options_set_antialias (options, CAIRO_ANTIALIAS_GRAY);
  cairo_font_options_set_hint_style (options, CAIRO_HINT_STYLE_SLIGHT);
  cairo_font_options_set_hint_metrics (options, CAIRO_HINT_METRICS_ON);
  pango_cairo_context_set_font_options (context, options);
  cairo_font_options_destroy (options);
  pango_context_set_language (context, pango_language_from_string ("en"));
  pango_context_set_base_dir (context, PANGO_DIRECTION_LTR);
  return context;
}

WeftCanvas *
weft_canvas_new (int width, const char *theme, GError **error)
{
  g_autoptr (WeftCanvas) self = g_new0 (WeftCanvas, 1);

  if (width < WEFT_MIN_WIDTH || width > WEFT_MAX_WIDTH)
    {
      weft_fail (error, WEFT_ERROR_USAGE, "a width of %d px is too %s; give --width from %d to %d", width,
                 width < WEFT_MIN_WIDTH ? "small for the labels" : "large for Cairo", WEFT_MIN_WIDTH,
                 WEFT_MAX_WIDTH);
      return NULL;
    }
  if (!weft_theme_load (&self->theme, theme, error))
    return NULL;

  self->fonts = create_fonts ();
  self->width = width;
  self->left = MARGIN;
  self->right = width - MARGIN;
  self->n_figures = width >= ROOMY_WIDTH ? 3 : 2;
  self->plot_left = self->left + CLAMP (width / 5, 180, 280);
  self->plot_width = self->right - self->n_figures * WEFT_FIGURE_WIDTH - self->plot_left;
  return g_steal_pointer (&self);
}

void
weft_canvas_free (WeftCanvas *self)
{
  if (self == NULL)
    return;
  g_clear_object (&self->fonts);
  g_free (self);
}
