/* The section that shows the top finding at work: a zoom on its window, or a deadlock's cycle. */
#pragma once

#include "render/picture/draw/section.h"
#include "render/picture/model/closeup.h"

/* Runs the timeline. @diagnosis must outlive the result.
 * Returns: (transfer full): NULL on failure, and without setting @error when there is nothing to show. */
WeftSection *weft_evidence_new (const WeftDiagnosis *diagnosis, const WeftCanvas *canvas, GError **error);

/* What @section, from weft_evidence_new(), shows. NULL if it is NULL or shows a cycle. */
const WeftCloseup *weft_evidence_closeup (const WeftSection *section);
