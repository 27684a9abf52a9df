#include "render/picture/draw/strip.h"

#include "render/picture/draw/stacked-area.h"

void
weft_strip_draw (const WeftStrip *self, const WeftBins *bins, const WeftTheme *theme, cairo_t *cr)
{
  const int width = weft_bins_n_columns (bins);
  g_autofree WeftColumn *columns = g_new (WeftColumn, width);
  WeftBand bands[WEFT_MAX_BANDS];

  for (WeftStateColor color = 0; color < WEFT_N_STATE_COLORS; color++)
    bands[color] = (WeftBand){ theme->state[color], color };
  for (int x = 0; x < width; x++)
    {
      double threads = 0;

      for (WeftStateColor color = 0; color < WEFT_N_STATE_COLORS; color++)
        threads += weft_bins_get (bins, x, color);
      for (WeftStateColor color = 0; color < WEFT_N_STATE_COLORS; color++)
        columns[x][color] = weft_bins_get (bins, x, color) / MAX (threads, 1)
                            / (weft_state_color_is_thin (color) ? WEFT_THIN_DIVISOR : 1);
    }
  weft_stacked_area_draw (
      &(WeftStackedArea){ bands, columns, { self->x, self->y, width, self->height }, self->max_boxes, TRUE },
      theme, cr);
}

void
weft_strip_draw_swatch (WeftStateColor color, const WeftTheme *theme, cairo_t *cr, int x, int y, int size)
{
  const int height = weft_state_color_is_thin (color) ? size / WEFT_THIN_DIVISOR + 1 : size;
  const int top = y + (size - height) / 2;

  cairo_rectangle (cr, x, top, size, height);
  weft_stacked_area_fill (color, theme, cr, height);
}
