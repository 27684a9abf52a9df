/* A plot whose every pixel column is a stack of bands in their true proportions, from the bottom up. */
#pragma once

#include "render/picture/draw/theme.h"

#define WEFT_MAX_BANDS 12

typedef struct
{
  WeftColor color;
  gboolean is_unknown; /* it is hatched like lost time, and has no colour of its own */
} WeftBand;

/* The part of a column's height that each band fills. They add up to 1 at most. */
typedef double WeftColumn[WEFT_MAX_BANDS];

typedef struct
{
  const WeftBand *bands; /* WEFT_MAX_BANDS of them */
  WeftColumn *columns;
  cairo_rectangle_int_t box; /* as wide as there are columns */
  guint max_boxes;           /* more rectangles are painted as one image, which keeps vector formats small */
} WeftStackedArea;

void weft_stacked_area_draw (const WeftStackedArea *self, const WeftTheme *theme, cairo_t *cr);
