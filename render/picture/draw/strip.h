/* Paints bins as a strip of columns, each a stack of its states in their true proportions. */
#pragma once

#include "render/picture/draw/theme.h"
#include "render/picture/model/bins.h"

/* A thin state colour gets this many times fewer pixels than its share. Strip heights are multiples of it. */
#define WEFT_THIN_DIVISOR 3

typedef struct
{
  int x;
  int y;
  int height;
  guint max_boxes; /* a strip of more rectangles is painted as one image, which keeps vector formats small */
} WeftStrip;

/* A column that holds more than one thread's time is scaled to fit. */
void weft_strip_draw (const WeftStrip *self, const WeftBins *bins, const WeftTheme *theme, cairo_t *cr);
/* A square of @size that looks as @color does in a strip. */
void weft_strip_draw_swatch (WeftStateColor color, const WeftTheme *theme, cairo_t *cr, int x, int y,
                             int size);
