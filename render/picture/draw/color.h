/* Colours, and painting with them. */
#pragma once

#include <cairo.h>
#include <glib.h>

typedef guint32 WeftColor; /* 0xRRGGBB */

/* Black or white, whichever stands out more on @ground. */
WeftColor weft_color_on (WeftColor ground);
void weft_color_use (WeftColor color, cairo_t *cr);
/* @opacity is from 0 to 1. */
void weft_color_use_thinly (WeftColor color, double opacity, cairo_t *cr);
void weft_color_fill_box (WeftColor color, cairo_t *cr, int x, int y, int width, int height);
