#include "render/picture/draw/color.h"

#include <math.h>

static double
linear (WeftColor color, int shift)
{
  const double value = (color >> shift & 0xff) / 255.0;

  return value <= 0.04045 ? value / 12.92 : pow ((value + 0.055) / 1.055, 2.4);
}

WeftColor
weft_color_on (WeftColor ground)
{
  /* By the luminance and the contrast ratio of WCAG 2. */
  const double luminance =
      0.2126 * linear (ground, 16) + 0.7152 * linear (ground, 8) + 0.0722 * linear (ground, 0);

  return (luminance + 0.05) / 0.05 > 1.05 / (luminance + 0.05) ? 0x000000 : 0xffffff;
}

void
weft_color_use (WeftColor color, cairo_t *cr)
{
  weft_color_use_thinly (color, 1, cr);
}

void
weft_color_use_thinly (WeftColor color, double opacity, cairo_t *cr)
{
  cairo_set_source_rgba (cr, (color >> 16) / 255.0, (color >> 8 & 0xff) / 255.0, (color & 0xff) / 255.0,
                         opacity);
}

void
weft_color_fill_box (WeftColor color, cairo_t *cr, int x, int y, int width, int height)
{
  weft_color_use (color, cr);
  cairo_rectangle (cr, x, y, width, height);
  cairo_fill (cr);
}
