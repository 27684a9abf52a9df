/* The section that shows rows under a time axis, with labels, figures, spans and marks. */
#pragma once

#include "render/picture/draw/axis.h"
#include "render/picture/draw/label.h"
#include "render/picture/draw/section.h"
#include "render/picture/model/rows.h"

/* What stands before a lane. */
typedef struct
{
  WeftLabel label;
  guint n_threads; /* 1 shows the tid, more show their number, and 0 shows neither */
  int tid;
  gboolean is_culprit;
} WeftLaneName;

void weft_lane_name_draw (const WeftLaneName *self, const WeftCanvas *canvas, cairo_t *cr, int left,
                          int middle);

/* @rows is (transfer full). Returns: (transfer full): a section for weft_page_add. */
WeftSection *weft_lanes_new (const WeftDiagnosis *diagnosis, WeftRows *rows, const WeftCanvas *canvas);
/* Returns: (transfer full): a section that says how to read @lanes. It goes below the legend. */
WeftSection *weft_lanes_note_new (const WeftSection *lanes, const WeftCanvas *canvas);

/* Puts the traced calls, if there are any, beneath the lanes. That moves them, so it comes before the rest.
 */
gboolean weft_lanes_add_calls (WeftSection *lanes, const WeftDiagnosis *diagnosis, const WeftCanvas *canvas,
                               GError **error);

const WeftAxis *weft_lanes_axis (const WeftSection *lanes);
/* Where the lane that shows @thread lies, from the section's top. Returns FALSE if none shows it alone: the
 * thread is filtered out, or its lane merges several. */
gboolean weft_lanes_find (const WeftSection *lanes, const WeftThread *thread, int *y, int *height);
/* Draws @overlay, (transfer full), over the finished lanes and from the same origin. It is never measured. */
void weft_lanes_add_overlay (WeftSection *lanes, WeftSection *overlay);
/* Frames a stretch of time that a later section enlarges. */
void weft_lanes_box (WeftSection *lanes, gint64 from_ns, gint64 to_ns);
