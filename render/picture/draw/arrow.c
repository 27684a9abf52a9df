#include "render/picture/draw/arrow.h"

#include <math.h>

void
weft_arrow_draw (cairo_t *cr, WeftPoint from, WeftPoint to, double head)
{
  const double length = hypot (to.x - from.x, to.y - from.y);
  const double dx = head * (to.x - from.x) / length;
  const double dy = head * (to.y - from.y) / length;

  cairo_set_line_width (cr, head / 5);
  cairo_move_to (cr, from.x, from.y);
  cairo_line_to (cr, to.x - dx, to.y - dy);
  cairo_stroke (cr);
  cairo_move_to (cr, to.x, to.y);
  cairo_line_to (cr, to.x - dx - dy * 0.55, to.y - dy + dx * 0.55);
  cairo_line_to (cr, to.x - dx + dy * 0.55, to.y - dy - dx * 0.55);
  cairo_fill (cr);
}
