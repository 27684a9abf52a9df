/* The nested calls beneath each lane. Their size follows the pixels, not the number of calls. */
#pragma once

#include "render/picture/draw/axis.h"
#include "render/picture/model/rows.h"

typedef struct WeftCallBars WeftCallBars;

/* Runs the timeline. @diagnosis has calls. Returns: (transfer full): NULL with @error set on failure. */
WeftCallBars *weft_call_bars_new (const WeftDiagnosis *diagnosis, const WeftRows *rows, const WeftAxis *axis,
                                  const WeftCanvas *canvas, GError **error);
/* These take NULL for no bars. */
void weft_call_bars_free (WeftCallBars *self);
/* The room that they take beneath the lane at @index. */
int weft_call_bars_height (const WeftCallBars *self, guint index);
void weft_call_bars_draw (const WeftCallBars *self, guint index, cairo_t *cr, int y);
/* Adds sentences, each after a space. */
void weft_call_bars_explain (const WeftCallBars *self, GString *note);
