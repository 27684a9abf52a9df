/* How a stretch of time looks: as its state, except that a wait for work is set apart from one that hurts. */
#pragma once

#include "analyze/findings/diagnosis.h"

/* A WeftState, or one of those below. */
typedef guint WeftStateColor;

#define WEFT_STATE_COLOR_IDLE_SYNC ((WeftStateColor) WEFT_N_STATES)
#define WEFT_STATE_COLOR_IDLE_IO (WEFT_STATE_COLOR_IDLE_SYNC + 1)
#define WEFT_N_STATE_COLORS (WEFT_STATE_COLOR_IDLE_IO + 1)

WeftStateColor weft_state_color_of (const WeftDiagnosis *diagnosis, const WeftSpan *span);
WeftState weft_state_color_state (WeftStateColor color);
/* Its key in a theme. */
const char *weft_state_color_name (WeftStateColor color);
/* Its words in a legend. */
const char *weft_state_color_label (WeftStateColor color);

/* Harmless waits are drawn thin. */
gboolean weft_state_color_is_thin (WeftStateColor color);
/* Time that was not observed is hatched. */
gboolean weft_state_color_is_hatched (WeftStateColor color);
