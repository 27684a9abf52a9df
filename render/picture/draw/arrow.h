/* A straight arrow in the current colour. */
#pragma once

#include <cairo.h>

typedef struct
{
  double x;
  double y;
} WeftPoint;

/* The tip of its head, which is @head long, lies on @to. */
void weft_arrow_draw (cairo_t *cr, WeftPoint from, WeftPoint to, double head);
