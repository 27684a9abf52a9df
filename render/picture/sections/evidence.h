/* The section that shows the top finding at work: a zoom on its window, or a deadlock's cycle. */
#pragma once

#include "render/picture/draw/section.h"

/* Runs the timeline. @diagnosis must outlive the result.
 * Returns: (transfer full): NULL on failure, and without setting @error when there is nothing to show. */
WeftSection *weft_evidence_new (const WeftDiagnosis *diagnosis, const WeftCanvas *canvas, GError **error);

/* Tells the time that @section, from weft_evidence_new(), shows. FALSE if it is NULL or shows a cycle. */
gboolean weft_evidence_window (const WeftSection *section, gint64 *from_ns, gint64 *to_ns);
