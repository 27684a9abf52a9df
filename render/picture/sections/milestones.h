/* The marks of `weft mark`: lines across all lanes, with labels above them that never overlap. */
#pragma once

#include "analyze/markers/marks.h"
#include "render/picture/draw/axis.h"

typedef struct
{
  int x;
  char *text;
  int level; /* of its label, from 1 just above the lanes; 0 if there is no room for one */
  int width; /* that the label may take */
} WeftMilestone;

/* Returns: (transfer full): WeftMilestones from left to right, at most one for each pixel column. */
GArray *weft_milestones_new (const WeftMarks *marks, const WeftAxis *axis, const WeftCanvas *canvas);
/* The room that the labels need above the lanes. */
int weft_milestones_height (const GArray *self);
/* That room begins at @top. */
void weft_milestones_draw (const GArray *self, const WeftCanvas *canvas, cairo_t *cr, int top, int bottom);
