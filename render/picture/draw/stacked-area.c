#include "render/picture/draw/stacked-area.h"

#include <math.h>

#define HATCH_PITCH 6

/* Pixels that rounding has withheld so far, to be paid in a later column. */
typedef struct
{
  double total;
  double band[WEFT_MAX_BANDS];
} Debt;

/* Each band gets its whole pixels, and those that are owed most get the rest. */
static void
round_column (const WeftColumn column, int height, Debt *debt, int pixels[WEFT_MAX_BANDS])
{
  double exact = 0;
  int n_left;

  for (int band = 0; band < WEFT_MAX_BANDS; band++)
    exact += column[band] * height;
  if (exact <= 0)
    return;
  n_left = (int) MIN (floor (debt->total + exact), height);
  debt->total += exact - n_left;
  for (int band = 0; band < WEFT_MAX_BANDS; band++)
    {
      pixels[band] = MIN ((int) (column[band] * height), n_left);
      debt->band[band] += column[band] * height - pixels[band];
      n_left -= pixels[band];
    }
  for (; n_left > 0; n_left--)
    {
      int owed = -1;

      for (int band = 0; band < WEFT_MAX_BANDS; band++)
        if (column[band] > 0 && (owed < 0 || debt->band[band] > debt->band[owed]))
          owed = band;
      if (owed < 0)
        return;
      pixels[owed]++;
      debt->band[owed]--;
    }
}

/* Widens the last box instead if @box continues it. */
static void
add_box (GArray *boxes, cairo_rectangle_int_t box)
{
  cairo_rectangle_int_t *last =
      boxes->len > 0 ? &g_array_index (boxes, cairo_rectangle_int_t, boxes->len - 1) : NULL;

  if (last != NULL && last->x + last->width == box.x && last->y == box.y && last->height == box.height)
    last->width += box.width;
  else
    g_array_append_val (boxes, box);
}

/* Paused and unknown lean opposite ways. */
void
weft_stacked_area_fill (WeftStateColor color, const WeftTheme *theme, cairo_t *cr, int height)
{
  const int lean = color == WEFT_STATE_COLOR_PAUSED ? height : -height;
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
cut_boxes (const WeftStackedArea *self, GArray *const boxes[WEFT_MAX_BANDS])
{
  /* Starting almost a pixel in debt gives even the briefest run a mark. */
  Debt debt = { .total = 0.9999 };

  for (int x = 0; x < self->box.width; x++)
    {
      int pixels[WEFT_MAX_BANDS] = { 0 };
      int n_blank = self->box.height;
      int y;

      round_column (self->columns[x], self->box.height, &debt, pixels);
      for (int band = 0; band < WEFT_MAX_BANDS; band++)
        n_blank -= pixels[band];
      y = self->box.height - (self->is_centered ? (n_blank + 1) / 2 : 0);
      for (int band = 0; band < WEFT_MAX_BANDS; band++)
        if (pixels[band] > 0)
          {
            y -= pixels[band];
            add_box (boxes[band], (cairo_rectangle_int_t){ x, y, 1, pixels[band] });
          }
    }
}

static void
fill_boxes (const WeftStackedArea *self, GArray *const boxes[WEFT_MAX_BANDS], const WeftTheme *theme,
            cairo_t *cr)
{
  for (int band = 0; band < WEFT_MAX_BANDS; band++)
    {
      if (boxes[band]->len == 0)
        continue;
      for (guint i = 0; i < boxes[band]->len; i++)
        {
          const cairo_rectangle_int_t *box = &g_array_index (boxes[band], cairo_rectangle_int_t, i);

          cairo_rectangle (cr, box->x, box->y, box->width, box->height);
        }
      weft_color_use (self->bands[band].color, cr);
      if (weft_state_color_is_hatched (self->bands[band].state))
        weft_stacked_area_fill (self->bands[band].state, theme, cr, self->box.height);
      else
        cairo_fill (cr);
    }
}

static void
paint_as_image (const WeftStackedArea *self, GArray *const boxes[WEFT_MAX_BANDS], const WeftTheme *theme,
                cairo_t *cr)
{
  cairo_surface_t *image =
      cairo_image_surface_create (CAIRO_FORMAT_ARGB32, self->box.width, self->box.height);
  cairo_t *image_cr = cairo_create (image);

  fill_boxes (self, boxes, theme, image_cr);
  cairo_destroy (image_cr);
  cairo_set_source_surface (cr, image, 0, 0);
  cairo_pattern_set_filter (cairo_get_source (cr), CAIRO_FILTER_NEAREST);
  cairo_paint (cr);
  cairo_surface_destroy (image);
}

void
weft_stacked_area_draw (const WeftStackedArea *self, const WeftTheme *theme, cairo_t *cr)
{
  GArray *boxes[WEFT_MAX_BANDS];
  guint n_boxes = 0;

  for (int band = 0; band < WEFT_MAX_BANDS; band++)
    boxes[band] = g_array_new (FALSE, FALSE, sizeof (cairo_rectangle_int_t));
  cut_boxes (self, boxes);
  /* Hatching repeats its boxes as a clip, and two of its lines take the room of one box. */
  for (int band = 0; band < WEFT_MAX_BANDS; band++)
    n_boxes += weft_state_color_is_hatched (self->bands[band].state) && boxes[band]->len > 0
                   ? 2 * boxes[band]->len + (guint) self->box.width / HATCH_PITCH / 2
                   : boxes[band]->len;

  cairo_save (cr);
  cairo_translate (cr, self->box.x, self->box.y);
  if (n_boxes <= self->max_boxes)
    fill_boxes (self, boxes, theme, cr);
  else
    paint_as_image (self, boxes, theme, cr);
  cairo_restore (cr);
  for (int band = 0; band < WEFT_MAX_BANDS; band++)
    g_array_unref (boxes[band]);
}
