/* A plot whose every pixel column is a stack of bands in their true proportions, from the bottom up. */
#pragma once

#include "render/picture/draw/theme.h"

#define WEFT_MAX_BANDS WEFT_N_STATE_COLORS

typedef struct
{
  WeftColor color;
  WeftStateColor state; /* if it is a hatched one, the band looks like that instead */
} WeftBand;

/* The part of a column's height that each band fills. They add up to 1 at most. */
typedef double WeftColumn[WEFT_MAX_BANDS];

typedef struct
{
  const WeftBand *bands; /* WEFT_MAX_BANDS of them */
  WeftColumn *columns;
  cairo_rectangle_int_t box; /* as wide as there are columns */
  guint max_boxes;           /* more rectangles are painted as one image, which keeps vector formats small */
  gboolean is_centered;      /* the stacks float in the middle of the height */
} WeftStackedArea;

void weft_stacked_area_draw (const WeftStackedArea *self, const WeftTheme *theme, cairo_t *cr);
/* Fills the current path, which lies in a box of @height, as @color looks. */
void weft_stacked_area_fill (WeftStateColor color, const WeftTheme *theme, cairo_t *cr, int height);
