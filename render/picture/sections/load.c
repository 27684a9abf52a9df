/* How many threads ran, and how many more could have, against the number of CPUs. */
#include <math.h>

#include "render/picture/draw/label.h"
#include "render/picture/draw/stacked-area.h"
#include "render/picture/sections/sections.h"
#include "render/words/phrases.h"

#define SPACE_ABOVE 8
#define PLOT_HEIGHT 60
#define SPACE_BELOW 8
#define LABEL_PITCH 17
#define GAP 10
/* Threads for each CPU at the top of the plot, so that a queue shows above the line. */
#define MIN_SCALE 1.3
#define MAX_SCALE 4
#define SPIKE_DIVISOR 50    /* this part of the columns may be cut off at the top */
#define MIN_USE_DIVISOR 4   /* a program that never uses this part of the CPUs gets a scale of its own */
#define MIN_LOAD 0.25       /* threads; a plot that stays below this but for spikes looks empty */
#define ROUNDING_SLACK 0.05 /* of a thread */

/* Bottom to top. */
static const WeftStateColor layers[] = { WEFT_STATE_COLOR_RUNNING, WEFT_STATE_COLOR_SPINNING,
                                         WEFT_STATE_COLOR_READY, WEFT_STATE_COLOR_UNKNOWN,
                                         WEFT_STATE_COLOR_PAUSED };

typedef struct
{
  WeftSection section;
  const WeftBins *bins;
  double peak;  /* of threads running or ready */
  double line;  /* the threads at the dashed line */
  double scale; /* and at the top of the plot */
  char *line_text;
} Load;

static int
measure (const WeftSection *section, const WeftCanvas *canvas)
{
  return SPACE_ABOVE + PLOT_HEIGHT + SPACE_BELOW;
}

static int
y_of (const Load *self, double threads)
{
  return SPACE_ABOVE + PLOT_HEIGHT - (int) lround (MIN (threads / self->scale, 1) * PLOT_HEIGHT);
}

static int
layer_top (const Load *self, int column, gsize n_layers)
{
  double threads = 0;

  for (gsize i = 0; i < n_layers; i++)
    threads += weft_bins_get (self->bins, column, layers[i]);
  return y_of (self, threads);
}

/* Makes the outline of the lowest @n_layers the path. Returns whether the last adds anything to it. */
static gboolean
trace_layers (const Load *self, gsize n_layers, const WeftCanvas *canvas, cairo_t *cr)
{
  const int n_columns = weft_bins_n_columns (self->bins);
  gboolean shows = FALSE;
  int y = y_of (self, 0);

  cairo_new_path (cr);
  cairo_move_to (cr, canvas->plot_left, y);
  for (int column = 0; column <= n_columns; column++)
    {
      const int top = column < n_columns ? layer_top (self, column, n_layers) : y_of (self, 0);

      shows |= column < n_columns && top != layer_top (self, column, n_layers - 1);
      if (top == y)
        continue;
      cairo_line_to (cr, canvas->plot_left + column, y);
      cairo_line_to (cr, canvas->plot_left + column, top);
      y = top;
    }
  cairo_close_path (cr);
  return shows;
}

static void
draw_scale (const Load *self, const WeftCanvas *canvas, cairo_t *cr)
{
  const int x = canvas->plot_left + canvas->plot_width + GAP;
  const int y = y_of (self, self->line);
  g_autofree char *peak =
      g_strdup_printf ("%speak %.0f", self->peak > self->scale + ROUNDING_SLACK ? "↑ " : "", self->peak);
  WeftLabel label = { self->line_text, WEFT_FONT_SMALL, canvas->theme.text, canvas->right - x, 2 };

  /* The dashes alone would vanish on a colour as light or dark as they are. */
  weft_color_fill_box (canvas->theme.background, cr, canvas->plot_left, y - 1, canvas->plot_width, 1);
  weft_color_use (canvas->theme.text, cr);
  cairo_set_line_width (cr, 1);
  cairo_set_dash (cr, (const double[]){ 5, 4 }, 2, 0);
  cairo_move_to (cr, canvas->plot_left, y - 0.5);
  cairo_rel_line_to (cr, canvas->plot_width + GAP / 2.0, 0);
  cairo_stroke (cr);
  weft_label_draw (&label, canvas, cr, x, y);
  label = (WeftLabel){ peak, WEFT_FONT_SMALL, canvas->theme.muted, canvas->right - x };
  if (self->peak >= self->line + 0.5)
    weft_label_draw (&label, canvas, cr, x, MIN (y_of (self, self->peak), y - LABEL_PITCH));
}

static void
draw (const WeftSection *section, const WeftCanvas *canvas, cairo_t *cr)
{
  const Load *self = (const Load *) section;
  const WeftLabel title = { "Threads on CPU", WEFT_FONT_HEADING, canvas->theme.text };
  const WeftLabel subtitle = { "and ready to run", WEFT_FONT_SMALL, canvas->theme.muted };

  weft_label_draw_below (&subtitle, canvas, cr, canvas->left,
                         weft_label_draw_below (&title, canvas, cr, canvas->left, SPACE_ABOVE + GAP));
  weft_color_fill_box (canvas->theme.rule, cr, canvas->plot_left, y_of (self, 0), canvas->plot_width, 1);
  for (gsize n_layers = G_N_ELEMENTS (layers); n_layers > 0; n_layers--)
    if (trace_layers (self, n_layers, canvas, cr))
      weft_stacked_area_fill (layers[n_layers - 1], &canvas->theme, cr, PLOT_HEIGHT);
  cairo_new_path (cr);
  draw_scale (self, canvas, cr);
}

static void
describe (const WeftSection *section, GString *description)
{
  const Load *self = (const Load *) section;

  g_string_append_printf (description, "Threads on CPU and ready to run: peak %.0f, against a line at %s. ",
                          self->peak, self->line_text);
}

static void
free_load (WeftSection *section)
{
  g_free (((Load *) section)->line_text);
  g_free (section);
}

static int
compare_loads (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING (*(const double *) left, *(const double *) right);
}

/* Returns: (transfer full): each column's threads that are running or ready, the most first. */
static GArray *
sort_loads (const WeftBins *bins)
{
  GArray *loads = g_array_new (FALSE, FALSE, sizeof (double));

  for (int column = 0; column < weft_bins_n_columns (bins); column++)
    {
      const double threads = weft_bins_get (bins, column, WEFT_STATE_COLOR_RUNNING)
                             + weft_bins_get (bins, column, WEFT_STATE_COLOR_SPINNING)
                             + weft_bins_get (bins, column, WEFT_STATE_COLOR_READY);

      g_array_append_val (loads, threads);
    }
  g_array_sort (loads, compare_loads);
  return loads;
}

WeftSection *
weft_load_new (const WeftTimeline *timeline, const WeftBins *bins)
{
  static const WeftSectionOps ops = { measure, draw, describe, free_load };
  const gint64 n_cpus = weft_recording_number (weft_timeline_recording (timeline), WEFT_PROPERTY_CPUS);
  g_autofree char *cpus = weft_phrase_count ((guint64) n_cpus, "CPU", "CPUs");
  g_autoptr (GArray) loads = sort_loads (bins);
  const double high = g_array_index (loads, double, loads->len / SPIKE_DIVISOR);
  Load *self;

  if (high < MIN_LOAD)
    return NULL;
  self = g_new0 (Load, 1);
  self->section.ops = &ops;
  self->bins = bins;
  self->peak = g_array_index (loads, double, 0);
  self->line = MAX (ceil (self->peak - ROUNDING_SLACK), 1);
  if (n_cpus <= 0)
    self->line_text = weft_phrase_count ((guint64) self->line, "thread", "threads");
  else if (self->line * MIN_USE_DIVISOR < (double) n_cpus)
    self->line_text = g_strdup_printf ("%.0f of %s", self->line, cpus);
  else
    {
      self->line = (double) n_cpus;
      self->line_text = g_steal_pointer (&cpus);
    }
  self->scale = CLAMP (high, self->line * MIN_SCALE, self->line * MAX_SCALE);
  return &self->section;
}
