#include "render/picture/sections/zoom-notes.h"

#include "render/picture/draw/arrow.h"
#include "render/picture/draw/axis.h"
#include "render/picture/draw/label.h"

#define PADDING 6
#define HEAD 7.5
#define EDGED_WIDTH 3
#define DOT_RADIUS 2.75
#define MIN_CUT_WIDTH 130 /* a name that is cut shorter says nothing */
#define ROOMY_HEIGHT 24
#define FRAME_WIDTH 2

typedef struct
{
  const WeftCloseup *closeup;
  const int *tops;
  int height;
  const WeftCanvas *canvas;
} Notes;

typedef struct
{
  int x;
  int width;
} Room;

static int
x_of (const Notes *self, gint64 time_ns)
{
  return weft_axis_x (&(WeftAxis){ self->closeup->from_ns, self->closeup->to_ns }, self->canvas, time_ns);
}

/* The widest part of @bar that no arrow or frame crosses. */
static Room
find_room (const Notes *self, const WeftBar *bar)
{
  const GArray *arrows = self->closeup->arrows;
  const int y = self->tops[bar->lane];
  const int left = x_of (self, bar->start_ns);
  const int right = x_of (self, bar->end_ns);
  g_autofree gboolean *crossed = g_new0 (gboolean, (gsize) (right - left) + 1);
  Room best = { left, 0 };

  for (guint i = 0; i < arrows->len; i++)
    {
      const WeftArrow *arrow = &g_array_index (arrows, WeftArrow, i);
      const int from_y = self->tops[arrow->from_lane];
      const int to_y = self->tops[arrow->to_lane];
      const int last = MIN (x_of (self, arrow->to_ns), right);

      if (y >= MIN (from_y, to_y) && y <= MAX (from_y, to_y))
        for (int x = MAX (x_of (self, arrow->from_ns), left); x <= last; x++)
          crossed[x - left] = TRUE;
    }
  for (guint i = 0; i < self->closeup->holds->len; i++)
    {
      const WeftHold *hold = &g_array_index (self->closeup->holds, WeftHold, i);

      if (hold->lane != bar->lane)
        continue;
      crossed[CLAMP (x_of (self, hold->start_ns), left, right) - left] = TRUE;
      crossed[CLAMP (x_of (self, hold->end_ns), left, right) - left] = TRUE;
    }
  for (int x = left, start = left; x <= right; x++)
    if (crossed[x - left])
      start = x;
    else if (x - start > best.width)
      best = (Room){ start, x - start };
  return (Room){ best.x + PADDING, best.width - 2 * PADDING };
}

/* Sets the text of @label to the longest wording that fits. Only the name of a function is ever cut. */
static gboolean
choose_wording (const Notes *self, const WeftBar *bar, int width, WeftLabel *label)
{
  for (guint i = 0; i < WEFT_N_WORDINGS; i++)
    if (bar->wordings[i] != NULL)
      {
        label->text = bar->wordings[i];
        if (weft_label_width (label, self->canvas) <= width)
          return TRUE;
      }
  label->max_width = width;
  return label->text != NULL && bar->is_sampled && width >= MIN_CUT_WIDTH;
}

static void
draw_name (const Notes *self, const WeftBar *bar, cairo_t *cr)
{
  const WeftTheme *theme = &self->canvas->theme;
  const Room room = find_room (self, bar);
  const int top = self->tops[bar->lane];
  const int left = x_of (self, bar->start_ns);
  const int right = x_of (self, bar->end_ns);
  WeftLabel label = { NULL, self->height >= ROOMY_HEIGHT ? WEFT_FONT_BODY : WEFT_FONT_SMALL,
                      weft_color_on (theme->state[bar->color]) };
  int x = room.x;

  if (bar->is_recolored)
    weft_color_fill_box (theme->state[bar->color], cr, left, top, right - left, self->height);
  /* Waits that follow one another with hardly a run in between would look like one. */
  if (bar->color != WEFT_STATE_COLOR_RUNNING && bar->end_ns < self->closeup->to_ns)
    weft_color_fill_box (theme->background, cr, right - 1, top, 1, self->height);
  if (!weft_state_color_is_thin (bar->color) && !weft_state_color_is_hatched (bar->color))
    {
      if (choose_wording (self, bar, room.width, &label))
        weft_label_draw (&label, self->canvas, cr, x, top + self->height / 2);
      return;
    }
  /* The bar makes way for its name, and shows on both sides of it. */
  if (!choose_wording (self, bar, room.width - 3 * PADDING, &label))
    return;
  x += PADDING * 3 / 2;
  label.color = theme->muted;
  weft_color_fill_box (theme->background, cr, x - PADDING / 2, top,
                       weft_label_width (&label, self->canvas) + PADDING, self->height);
  weft_label_draw (&label, self->canvas, cr, x, top + self->height / 2);
}

static void
draw_arrow (const Notes *self, const WeftArrow *arrow, cairo_t *cr)
{
  const int from_top = self->tops[arrow->from_lane];
  const int to_top = self->tops[arrow->to_lane];
  const WeftPoint from = { x_of (self, arrow->from_ns) + 0.5, from_top + self->height / 2.0 };
  const WeftPoint to = { x_of (self, arrow->to_ns) + 0.5,
                         to_top + self->height * (to_top > from_top ? 1 : 2) / 3.0 };

  /* The line needs an edge to show on colours as light or dark as it is. */

  weft_color_use (self->canvas->theme.background, cr);
  cairo_set_line_width (cr, EDGED_WIDTH);
  cairo_move_to (cr, from.x, from.y);
  cairo_line_to (cr, to.x, to.y);
  cairo_stroke (cr);
  weft_color_use (self->canvas->theme.text, cr);
  cairo_arc (cr, from.x, from.y, DOT_RADIUS, 0, 2 * G_PI);
  cairo_fill (cr);
  weft_arrow_draw (cr, from, to, HEAD);
}

static void
draw_hold (const Notes *self, const WeftHold *hold, cairo_t *cr)
{
  const int left = x_of (self, hold->start_ns);

  cairo_rectangle (cr, left, self->tops[hold->lane] - FRAME_WIDTH / 2.0, x_of (self, hold->end_ns) - left,
                   self->height + FRAME_WIDTH);
  weft_color_use (self->canvas->theme.background, cr);
  cairo_set_line_width (cr, 2 * FRAME_WIDTH);
  cairo_stroke_preserve (cr);
  weft_color_use (self->canvas->theme.text, cr);
  cairo_set_line_width (cr, FRAME_WIDTH);
  cairo_stroke (cr);
}

void
weft_notes_draw (const WeftCloseup *closeup, const int *tops, int height, const WeftCanvas *canvas,
                 cairo_t *cr)
{
  const Notes self = { closeup, tops, height, canvas };

  for (guint i = 0; i < closeup->bars->len; i++)
    draw_name (&self, &g_array_index (closeup->bars, WeftBar, i), cr);
  for (guint i = 0; i < closeup->holds->len; i++)
    draw_hold (&self, &g_array_index (closeup->holds, WeftHold, i), cr);
  for (guint i = 0; i < closeup->arrows->len; i++)
    draw_arrow (&self, &g_array_index (closeup->arrows, WeftArrow, i), cr);
}
