/* How a stretch of time looks: as its state, except that a wait for work is set apart from one that hurts. */
#pragma once

#include "analyze/findings/diagnosis.h"

/* A WeftState, or one of those below. */
typedef guint WeftShade;

#define WEFT_SHADE_IDLE_SYNC ((WeftShade) WEFT_N_STATES)
#define WEFT_SHADE_IDLE_IO (WEFT_SHADE_IDLE_SYNC + 1)
#define WEFT_N_SHADES (WEFT_SHADE_IDLE_IO + 1)

WeftShade weft_shade_of (const WeftDiagnosis *diagnosis, const WeftSpan *span);
WeftState weft_shade_state (WeftShade shade);
/* Its key in a theme. */
const char *weft_shade_name (WeftShade shade);
/* Its words in a legend. */
const char *weft_shade_label (WeftShade shade);

/* Harmless waits are drawn thin. */
gboolean weft_shade_is_thin (WeftShade shade);
/* Time that was not observed is hatched. */
gboolean weft_shade_is_hatched (WeftShade shade);
