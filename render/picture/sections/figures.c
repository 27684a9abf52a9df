#include "render/picture/sections/figures.h"

#include "render/picture/draw/axis.h"
#include "render/picture/draw/label.h"
#include "render/words/phrases.h"

#define MIN_SHARE 0.01   /* some row must spend this much on a figure for it to get a column */
#define LOUD_SHARE 0.245 /* a harmful wait that shows as 25% or more stands out */

typedef enum
{
  SOURCE_COLOR,
  SOURCE_LOCKS,
  SOURCE_OTHER_SYNC,
  SOURCE_IDLE,
} Source;

struct WeftFigure
{
  const char *title;
  WeftStateColor color;
  gboolean hurts;
  Source source;
};

static const WeftFigure figures[] = {
  { "run", WEFT_STATE_RUNNING },
  { "lock", WEFT_STATE_SYNC, TRUE, SOURCE_LOCKS },
  { "sync", WEFT_STATE_SYNC, TRUE, SOURCE_OTHER_SYNC },
  { "ready", WEFT_STATE_READY, TRUE },
  { "I/O", WEFT_STATE_IO, TRUE },
  { "mem", WEFT_STATE_MEMORY, TRUE },
  { "block", WEFT_STATE_BLOCKED, TRUE },
  { "sleep", WEFT_STATE_SLEEP },
  { "idle", WEFT_STATE_COLOR_IDLE_SYNC, FALSE, SOURCE_IDLE },
};

static double
figure_ns (const WeftFigure *figure, const WeftRow *row)
{
  const double *color_ns = row->color_ns;

  switch (figure->source)
    {
    case SOURCE_LOCKS:
      return row->lock_ns;
    case SOURCE_OTHER_SYNC:
      return color_ns[WEFT_STATE_SYNC] - row->lock_ns;
    case SOURCE_IDLE:
      return color_ns[WEFT_STATE_COLOR_IDLE_SYNC] + color_ns[WEFT_STATE_COLOR_IDLE_IO]
             + color_ns[WEFT_STATE_POLL];
    case SOURCE_COLOR:
    default:
      return color_ns[figure->color];
    }
}

/* Shares are of this, as the verdict's are. */
static double
watched_ns (const WeftRow *row)
{
  return weft_row_total_ns (row) - row->color_ns[WEFT_STATE_PAUSED];
}

static char *
phrase_share (const WeftFigure *figure, const WeftRow *row)
{
  if (row->color_ns[WEFT_STATE_PAUSED] > 0 && watched_ns (row) <= 0)
    return g_strdup ("–");
  return weft_phrase_percent (figure_ns (figure, row), watched_ns (row));
}

/* Its time in the rows where it would show. */
static double
weigh (const WeftFigure *figure, const WeftRows *rows)
{
  double total_ns = 0;

  for (guint i = 0; i < rows->n_rows; i++)
    if (figure_ns (figure, &rows->row[i]) >= MIN_SHARE * watched_ns (&rows->row[i]))
      total_ns += figure_ns (figure, &rows->row[i]);
  return total_ns;
}

WeftFigures
weft_figures_choose (const WeftRows *rows, const WeftCanvas *canvas)
{
  WeftFigures self = { 0 };
  gboolean chosen[G_N_ELEMENTS (figures)] = { TRUE };
  double weights[G_N_ELEMENTS (figures)] = { 0 };

  for (gsize i = 1; i < G_N_ELEMENTS (figures); i++)
    weights[i] = weigh (&figures[i], rows);
  for (int n_chosen = 1; n_chosen < MIN (canvas->n_figures, WEFT_MAX_FIGURES); n_chosen++)
    {
      gsize best = 0;

      for (gsize i = 1; i < G_N_ELEMENTS (figures); i++)
        if (weights[i] > weights[best] && (figures[i].hurts || !figures[best].hurts))
          best = i;
      if (best == 0)
        break;
      chosen[best] = TRUE;
      weights[best] = 0;
    }
  for (gsize i = 0; i < G_N_ELEMENTS (figures); i++)
    if (chosen[i])
      self.column[self.n_columns++] = &figures[i];
  return self;
}

static int
column_right (const WeftCanvas *canvas, int index)
{
  return canvas->plot_left + canvas->plot_width + (index + 1) * WEFT_FIGURE_WIDTH;
}

void
weft_figures_draw_titles (const WeftFigures *self, const WeftCanvas *canvas, cairo_t *cr)
{
  for (int i = 0; i < self->n_columns; i++)
    {
      const WeftLabel label = { self->column[i]->title, WEFT_FONT_SMALL, canvas->theme.muted,
                                .align_right = TRUE };
      const int width =
          weft_label_draw (&label, canvas, cr, column_right (canvas, i), WEFT_AXIS_HEIGHT / 2 - 2);

      weft_color_fill_box (canvas->theme.state[self->column[i]->color], cr, column_right (canvas, i) - width,
                           WEFT_AXIS_HEIGHT - 4, width, 3);
    }
}

void
weft_figures_draw (const WeftFigures *self, const WeftRow *row, const WeftCanvas *canvas, cairo_t *cr,
                   int middle_y)
{
  const double total_ns = watched_ns (row);

  for (int i = 0; i < self->n_columns; i++)
    {
      const double part_ns = figure_ns (self->column[i], row);
      g_autofree char *text = phrase_share (self->column[i], row);
      WeftLabel label = { text, WEFT_FONT_SMALL, canvas->theme.text, .align_right = TRUE };

      if (part_ns <= MIN_SHARE * total_ns)
        label.color = canvas->theme.muted;
      else if (self->column[i]->hurts && part_ns >= LOUD_SHARE * total_ns)
        label = (WeftLabel){ text, WEFT_FONT_SMALL_BOLD, canvas->theme.warning, .align_right = TRUE };
      weft_label_draw (&label, canvas, cr, column_right (canvas, i), middle_y);
    }
}

void
weft_figures_describe (const WeftFigures *self, const WeftRow *row, GString *description)
{
  for (int i = 0; i < self->n_columns; i++)
    {
      g_autofree char *share = phrase_share (self->column[i], row);

      g_string_append_printf (description, "%s%s %s", i > 0 ? ", " : "", self->column[i]->title, share);
    }
}
