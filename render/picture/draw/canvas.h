/* What the sections of a page share: colours, fonts, and the edges that keep their plots aligned. */
#pragma once

#include <pango/pangocairo.h>

#include "render/picture/draw/theme.h"

#define WEFT_DEFAULT_WIDTH 1200
#define WEFT_MIN_WIDTH 640
#define WEFT_MAX_WIDTH 32767 /* Cairo makes no wider image */

#define WEFT_FIGURE_WIDTH 56    /* of one column of numbers to the right of a plot */
#define WEFT_PATH_MARK_HEIGHT 3 /* left free beneath each lane, for the critical path */

/* Every length in render/ is in whole pixels. */
typedef struct
{
  WeftTheme theme;
  PangoContext *fonts;
  int width;
  int left; /* the margins */
  int right;
  int plot_left; /* labels stand before it, figures after the plot */
  int plot_width;
  int n_figures;
} WeftCanvas;

/* Returns: (transfer full): NULL with WEFT_ERROR_USAGE for an impossible @width or an unknown @theme. */
WeftCanvas *weft_canvas_new (int width, const char *theme, GError **error);
void weft_canvas_free (WeftCanvas *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftCanvas, weft_canvas_free)
