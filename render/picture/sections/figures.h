/* The columns of percentages beside the lanes. */
#pragma once

#include "render/picture/draw/canvas.h"
#include "render/picture/model/rows.h"

#define WEFT_MAX_FIGURES 3

typedef struct
{
  guint column[WEFT_MAX_FIGURES]; /* private */
  int n_columns;
  gboolean names_lock; /* the verdict does */
} WeftFigures;

/* Running, what @top is about if there is one, the waits that hurt most, then the harmless ones: as many as
 * @canvas has room for. Their order is fixed, so that two runs can be compared. */
WeftFigures weft_figures_choose (const WeftRows *rows, const WeftFinding *top, const WeftCanvas *canvas);

/* Draws in the WEFT_AXIS_HEIGHT below y = 0. */
void weft_figures_draw_titles (const WeftFigures *self, const WeftCanvas *canvas, cairo_t *cr);
void weft_figures_draw (const WeftFigures *self, const WeftRow *row, const WeftCanvas *canvas, cairo_t *cr,
                        int middle_y);
/* Adds, say, "run 46%, lock 52%". */
void weft_figures_describe (const WeftFigures *self, const WeftRow *row, GString *description);
/* Adds a sentence after a space if a title needs one. */
void weft_figures_explain (const WeftFigures *self, GString *note);
