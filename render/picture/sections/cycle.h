/* A deadlock as a ring of threads and locks. */
#pragma once

#include "render/picture/draw/section.h"

/* @links are the WeftWaitLinks of @finding, or with NULL those of a standstill.
 * Returns: (transfer full): a section for weft_page_add. */
WeftSection *weft_cycle_new (const WeftFinding *finding, const GArray *links, const WeftCanvas *canvas);
