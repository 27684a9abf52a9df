#include "render/picture/draw/strip.h"

#include <math.h>

#define HATCH_PITCH 6

/* Top to bottom. */
static const WeftStateColor stacking[WEFT_N_STATE_COLORS] = {
  WEFT_STATE_UNKNOWN,
  WEFT_STATE_PAUSED,
  WEFT_STATE_POLL,
  WEFT_STATE_COLOR_IDLE_SYNC,
  WEFT_STATE_COLOR_IDLE_IO,
  WEFT_STATE_SLEEP,
  WEFT_STATE_BLOCKED,
  WEFT_STATE_MEMORY,
  WEFT_STATE_IO,
  WEFT_STATE_SYNC,
  WEFT_STATE_READY,
  WEFT_STATE_RUNNING,
};

/* Pixels that rounding has withheld so far, to be paid in a later column. */
typedef struct
{
  double total;
  double color[WEFT_N_STATE_COLORS];
} Debt;

static void
measure_column (const WeftBins *bins, int column, int height, double exact[WEFT_N_STATE_COLORS])
{
  double threads = 0;

  for (WeftStateColor color = 0; color < WEFT_N_STATE_COLORS; color++)
    threads += weft_bins_get (bins, column, color);
  for (WeftStateColor color = 0; color < WEFT_N_STATE_COLORS; color++)
    exact[color] = weft_bins_get (bins, column, color) / MAX (threads, 1) * height
                   / (weft_state_color_is_thin (color) ? WEFT_THIN_DIVISOR : 1);
}

/* Gives each whole pixel to the state colour that is owed most, but never to one that the column does not
 * hold. Returns their number. */
static int
round_column (const double exact[WEFT_N_STATE_COLORS], int height, Debt *debt,
              int pixels[WEFT_N_STATE_COLORS])
{
  WeftStateColor present[WEFT_N_STATE_COLORS];
  int n_present = 0;
  int n_pixels;

  for (WeftStateColor color = 0; color < WEFT_N_STATE_COLORS; color++)
    if (exact[color] > 0)
      {
        present[n_present++] = color;
        debt->color[color] += exact[color];
        debt->total += exact[color];
      }
  if (n_present == 0)
    return 0;

  n_pixels = (int) MIN (floor (debt->total), height);
  debt->total -= n_pixels;
  for (int pixel = 0; pixel < n_pixels; pixel++)
    {
      WeftStateColor owed = present[0];

      for (int i = 1; i < n_present; i++)
        if (debt->color[present[i]] > debt->color[owed])
          owed = present[i];
      pixels[owed]++;
      debt->color[owed]--;
    }
  return n_pixels;
}

void
weft_boxes_add (GArray *boxes, cairo_rectangle_int_t box)
{
  cairo_rectangle_int_t *last =
      boxes->len > 0 ? &g_array_index (boxes, cairo_rectangle_int_t, boxes->len - 1) : NULL;

  if (last != NULL && last->x + last->width == box.x && last->y == box.y && last->height == box.height)
    last->width += box.width;
  else
    g_array_append_val (boxes, box);
}

static void
cut_boxes (const WeftBins *bins, int height, GArray *const boxes[WEFT_N_STATE_COLORS])
{
  /* Starting almost a pixel in debt gives even the briefest thread a mark. */
  Debt debt = { .total = 0.9999 };

  for (int column = 0; column < weft_bins_n_columns (bins); column++)
    {
      double exact[WEFT_N_STATE_COLORS];
      int pixels[WEFT_N_STATE_COLORS] = { 0 };
      int y;

      measure_column (bins, column, height, exact);
      y = (height - round_column (exact, height, &debt, pixels)) / 2;
      for (guint i = 0; i < WEFT_N_STATE_COLORS; i++)
        if (pixels[stacking[i]] > 0)
          {
            weft_boxes_add (boxes[stacking[i]], (cairo_rectangle_int_t){ column, y, 1, pixels[stacking[i]] });
            y += pixels[stacking[i]];
          }
    }
}

/* Paused and unknown lean opposite ways. */
void
weft_strip_fill (WeftStateColor color, const WeftTheme *theme, cairo_t *cr, int height)
{
  const int lean = color == WEFT_STATE_PAUSED ? height : -height;
  double left, top, right, bottom;

  weft_color_use (theme->state[color], cr);
  if (!weft_state_color_is_hatched (color))
    {
      cairo_fill (cr);
      return;
    }
  cairo_path_extents (cr, &left, &top, &right, &bottom);
  cairo_fill_preserve (cr);
  cairo_save (cr);
  cairo_clip (cr);
  for (int x = (int) left - height; x < (int) right + height; x += HATCH_PITCH)
    {
      cairo_move_to (cr, x, top);
      cairo_rel_line_to (cr, lean, height);
    }
  weft_color_use (theme->hatching[color], cr);
  cairo_set_antialias (cr, CAIRO_ANTIALIAS_NONE);
  cairo_set_line_width (cr, 1);
  cairo_stroke (cr);
  cairo_restore (cr);
}

static void
fill_boxes (GArray *const boxes[WEFT_N_STATE_COLORS], const WeftTheme *theme, cairo_t *cr, int height)
{
  for (WeftStateColor color = 0; color < WEFT_N_STATE_COLORS; color++)
    {
      for (guint i = 0; i < boxes[color]->len; i++)
        {
          const cairo_rectangle_int_t *box = &g_array_index (boxes[color], cairo_rectangle_int_t, i);

          cairo_rectangle (cr, box->x, box->y, box->width, box->height);
        }
      if (boxes[color]->len > 0)
        weft_strip_fill (color, theme, cr, height);
    }
}

static void
paint_as_image (GArray *const boxes[WEFT_N_STATE_COLORS], const WeftTheme *theme, cairo_t *cr, int width,
                int height)
{
  cairo_surface_t *image = cairo_image_surface_create (CAIRO_FORMAT_ARGB32, width, height);
  cairo_t *image_cr = cairo_create (image);

  fill_boxes (boxes, theme, image_cr, height);
  cairo_destroy (image_cr);
  cairo_set_source_surface (cr, image, 0, 0);
  cairo_paint (cr);
  cairo_surface_destroy (image);
}

void
weft_strip_draw (const WeftStrip *self, const WeftBins *bins, const WeftTheme *theme, cairo_t *cr)
{
  const int width = weft_bins_n_columns (bins);
  GArray *boxes[WEFT_N_STATE_COLORS];
  guint n_boxes = 0;

  for (WeftStateColor color = 0; color < WEFT_N_STATE_COLORS; color++)
    boxes[color] = g_array_new (FALSE, FALSE, sizeof (cairo_rectangle_int_t));
  cut_boxes (bins, self->height, boxes);
  for (WeftStateColor color = 0; color < WEFT_N_STATE_COLORS; color++)
    {
      const guint n = boxes[color]->len;

      /* Hatching repeats its boxes as a clip, and two of its lines take the room of one box. */
      n_boxes += weft_state_color_is_hatched (color) && n > 0 ? 2 * n + (guint) width / HATCH_PITCH / 2 : n;
    }

  cairo_save (cr);
  cairo_translate (cr, self->x, self->y);
  if (n_boxes <= self->max_boxes)
    fill_boxes (boxes, theme, cr, self->height);
  else
    paint_as_image (boxes, theme, cr, width, self->height);
  cairo_restore (cr);
  for (WeftStateColor color = 0; color < WEFT_N_STATE_COLORS; color++)
    g_array_unref (boxes[color]);
}

void
weft_strip_draw_swatch (WeftStateColor color, const WeftTheme *theme, cairo_t *cr, int x, int y, int size)
{
  const int height = weft_state_color_is_thin (color) ? size / WEFT_THIN_DIVISOR + 1 : size;
  const int top = y + (size - height) / 2;

  cairo_rectangle (cr, x, top, size, height);
  weft_strip_fill (color, theme, cr, height);
}
