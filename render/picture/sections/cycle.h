/* A deadlock as a ring of threads and locks. */
#pragma once

#include "render/picture/draw/section.h"

/* @links are a finding's WeftCycleLinks. Returns: (transfer full): a section for weft_page_add. */
WeftSection *weft_cycle_new (const WeftDiagnosis *diagnosis, const GArray *links, const WeftCanvas *canvas);
