#include "render/picture/draw/stacked-area.h"

#include <math.h>

#include "render/picture/draw/strip.h"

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

static void
cut_boxes (const WeftStackedArea *self, GArray *const boxes[WEFT_MAX_BANDS])
{
  /* Starting almost a pixel in debt gives even the briefest run a mark. */
  Debt debt = { .total = 0.999 };

  for (int x = 0; x < self->box.width; x++)
    {
      int pixels[WEFT_MAX_BANDS] = { 0 };
      int y = self->box.height;

      round_column (self->columns[x], self->box.height, &debt, pixels);
      for (int band = 0; band < WEFT_MAX_BANDS; band++)
        if (pixels[band] > 0)
          {
            y -= pixels[band];
            weft_boxes_add (boxes[band], (cairo_rectangle_int_t){ x, y, 1, pixels[band] });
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
      if (self->bands[band].is_unknown)
        weft_strip_fill (WEFT_STATE_UNKNOWN, theme, cr, self->box.height);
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
  /* Hatching repeats its boxes as a clip, and its lines take about the room of a box for every 12 px. */
  for (int band = 0; band < WEFT_MAX_BANDS; band++)
    n_boxes += self->bands[band].is_unknown && boxes[band]->len > 0
                   ? 2 * boxes[band]->len + (guint) self->box.width / 12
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
