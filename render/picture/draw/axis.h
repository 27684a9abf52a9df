/* A time axis over the canvas's plot, with ticks at round times from the start of the recording. */
#pragma once

#include "render/picture/draw/canvas.h"

#define WEFT_AXIS_HEIGHT 24

typedef struct
{
  gint64 from_ns;
  gint64 to_ns;
  gint64 step_ns;
  gboolean is_relative; /* its times count from the start of a zoom */
} WeftAxis;

typedef enum
{
  WEFT_AXIS_ABOVE,
  WEFT_AXIS_BELOW,
} WeftAxisSide;

/* Takes the finest round step whose labels stay well apart. */
WeftAxis weft_axis_fit (const WeftCanvas *canvas, gint64 from_ns, gint64 to_ns);
/* The same from 0 to @length_ns, with labels such as "+4 ms". */
WeftAxis weft_axis_fit_relative (const WeftCanvas *canvas, gint64 length_ns);
/* From the left of the plot, and of the page. A time outside the axis lies at its nearer end. */
int weft_axis_column (const WeftAxis *self, const WeftCanvas *canvas, gint64 time_ns);
int weft_axis_x (const WeftAxis *self, const WeftCanvas *canvas, gint64 time_ns);
/* Returns: (transfer full): a tick's text, as in "0.25 ms" or "1 h 30 min". */
char *weft_axis_label (const WeftAxis *self, gint64 time_ns);

/* Draws ticks and labels in the WEFT_AXIS_HEIGHT below @y. */
void weft_axis_draw (const WeftAxis *self, const WeftCanvas *canvas, cairo_t *cr, int y, WeftAxisSide side);
void weft_axis_draw_grid (const WeftAxis *self, const WeftCanvas *canvas, cairo_t *cr, int y, int height);
