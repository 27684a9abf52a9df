#include "render/picture/sections/figures.h"

#include "render/picture/draw/axis.h"
#include "render/picture/draw/label.h"
#include "render/words/phrases.h"

#define MIN_SHARE 0.01   /* some row must spend this much on a figure for it to get a column */
#define LOUD_SHARE 0.245 /* a harmful wait that shows as 25% or more stands out */

/* A figure is a state colour or this. Where the verdict names a lock, the colour's figure is of that alone,
 * so that the two agree. */
#define OTHER_LOCKS WEFT_STATE_COLOR_PAUSED
#define N_FIGURES (OTHER_LOCKS + 1)

static WeftStateColor
figure_color (guint figure)
{
  return figure == OTHER_LOCKS ? WEFT_STATE_COLOR_LOCK : figure;
}

static const char *
figure_title (guint figure)
{
  return figure == OTHER_LOCKS ? "others" : weft_state_color_words[figure].word;
}

static gboolean
hurts (guint figure)
{
  return figure != WEFT_STATE_COLOR_RUNNING && figure != WEFT_STATE_COLOR_IDLE;
}

static double
figure_ns (const WeftFigures *self, guint figure, const WeftRow *row)
{
  if (figure == OTHER_LOCKS)
    return self->names_lock ? row->color_ns[WEFT_STATE_COLOR_LOCK] - row->named_lock_ns : 0;
  return figure == WEFT_STATE_COLOR_LOCK && self->names_lock ? row->named_lock_ns : row->color_ns[figure];
}

/* Shares are of this, as the verdict's are. */
static double
watched_ns (const WeftRow *row)
{
  return weft_row_total_ns (row) - row->color_ns[WEFT_STATE_COLOR_PAUSED];
}

static char *
phrase_share (const WeftFigures *self, guint figure, const WeftRow *row)
{
  if (row->color_ns[WEFT_STATE_COLOR_PAUSED] > 0 && watched_ns (row) <= 0)
    return g_strdup ("–");
  return weft_phrase_percent (figure_ns (self, figure, row), watched_ns (row));
}

/* Its time in the rows where it would show. */
static double
weigh (const WeftFigures *self, guint figure, const WeftRows *rows)
{
  double total_ns = 0;

  for (guint i = 0; i < rows->n_rows; i++)
    if (figure_ns (self, figure, &rows->row[i]) >= MIN_SHARE * watched_ns (&rows->row[i]))
      total_ns += figure_ns (self, figure, &rows->row[i]);
  return total_ns;
}

static const WeftStateColor subjects[WEFT_N_FINDING_KINDS] = {
  [WEFT_FINDING_LOCK_CONTENTION] = WEFT_STATE_COLOR_LOCK,
  [WEFT_FINDING_LOCK_CONVOY] = WEFT_STATE_COLOR_LOCK,
  [WEFT_FINDING_SPINNING] = WEFT_STATE_COLOR_SPINNING,
  [WEFT_FINDING_SLEEP_POLLING] = WEFT_STATE_COLOR_BACKOFF,
  [WEFT_FINDING_OVERSUBSCRIPTION] = WEFT_STATE_COLOR_READY,
  [WEFT_FINDING_CPU_THROTTLING] = WEFT_STATE_COLOR_READY,
  [WEFT_FINDING_SLOW_IO] = WEFT_STATE_COLOR_DEVICE,
  [WEFT_FINDING_SLOW_PEER] = WEFT_STATE_COLOR_PEER,
};

WeftFigures
weft_figures_choose (const WeftRows *rows, const WeftFinding *top, const WeftCanvas *canvas)
{
  WeftFigures self = { 0 };
  gboolean chosen[N_FIGURES] = { TRUE };
  double weights[N_FIGURES] = { 0 };

  for (guint i = 0; i < rows->n_rows; i++)
    self.names_lock |= rows->row[i].named_lock_ns > 0;
  for (guint i = 1; i < N_FIGURES; i++)
    weights[i] = weigh (&self, i, rows);
  if (top != NULL && weights[subjects[top->kind]] > 0)
    weights[subjects[top->kind]] = G_MAXDOUBLE;
  for (int n_chosen = 1; n_chosen < MIN (canvas->n_figures, WEFT_MAX_FIGURES); n_chosen++)
    {
      guint best = 0;

      for (guint i = 1; i < N_FIGURES; i++)
        if (weights[i] > 0 && (hurts (i) != hurts (best) ? hurts (i) : weights[i] > weights[best]))
          best = i;
      if (best == 0)
        break;
      chosen[best] = TRUE;
      weights[best] = 0;
    }
  for (guint i = 0; i < OTHER_LOCKS; i++)
    {
      if (chosen[i])
        self.column[self.n_columns++] = i;
      if (i == WEFT_STATE_COLOR_LOCK && chosen[OTHER_LOCKS])
        self.column[self.n_columns++] = OTHER_LOCKS;
    }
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
      const WeftLabel label = { figure_title (self->column[i]), WEFT_FONT_SMALL, canvas->theme.muted,
                                .align_right = TRUE };
      const int width =
          weft_label_draw (&label, canvas, cr, column_right (canvas, i), WEFT_AXIS_HEIGHT / 2 - 2);

      weft_color_fill_box (canvas->theme.state[figure_color (self->column[i])], cr,
                           column_right (canvas, i) - width, WEFT_AXIS_HEIGHT - 4, width, 3);
    }
}

void
weft_figures_draw (const WeftFigures *self, const WeftRow *row, const WeftCanvas *canvas, cairo_t *cr,
                   int middle_y)
{
  const double total_ns = watched_ns (row);

  for (int i = 0; i < self->n_columns; i++)
    {
      const double part_ns = figure_ns (self, self->column[i], row);
      g_autofree char *text = phrase_share (self, self->column[i], row);
      WeftLabel label = { text, WEFT_FONT_SMALL, canvas->theme.text, .align_right = TRUE };

      if (part_ns <= MIN_SHARE * total_ns)
        label.color = canvas->theme.muted;
      else if (hurts (self->column[i]) && part_ns >= LOUD_SHARE * total_ns)
        label = (WeftLabel){ text, WEFT_FONT_SMALL_BOLD, canvas->theme.warning, .align_right = TRUE };
      weft_label_draw (&label, canvas, cr, column_right (canvas, i), middle_y);
    }
}

void
weft_figures_describe (const WeftFigures *self, const WeftRow *row, GString *description)
{
  for (int i = 0; i < self->n_columns; i++)
    {
      g_autofree char *share = phrase_share (self, self->column[i], row);

      g_string_append_printf (description, "%s%s %s", i > 0 ? ", " : "", figure_title (self->column[i]),
                              share);
    }
}

void
weft_figures_explain (const WeftFigures *self, GString *note)
{
  for (int i = 0; i < self->n_columns; i++)
    if (self->column[i] == OTHER_LOCKS)
      g_string_append (note, " “lock” is the headline's, “others” the other locks.");
}
