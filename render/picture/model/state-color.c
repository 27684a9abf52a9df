#include "render/picture/model/state-color.h"

#include "analyze/findings/diagnosis.h"

WeftStateColor
weft_state_color_of (const WeftDiagnosis *diagnosis, const WeftSpan *span)
{
  if ((span->state != WEFT_STATE_SYNC && span->state != WEFT_STATE_IO && span->state != WEFT_STATE_BLOCKED)
      || !weft_waits_is_harmless (diagnosis->waits, span->thread, span->cause))
    return span->state;
  return span->state == WEFT_STATE_IO ? WEFT_STATE_COLOR_IDLE_IO : WEFT_STATE_COLOR_IDLE_SYNC;
}

WeftState
weft_state_color_state (WeftStateColor color)
{
  return color == WEFT_STATE_COLOR_IDLE_SYNC ? WEFT_STATE_SYNC
         : color == WEFT_STATE_COLOR_IDLE_IO ? WEFT_STATE_IO
                                             : (WeftState) color;
}

const char *
weft_state_color_name (WeftStateColor color)
{
  return color == WEFT_STATE_COLOR_IDLE_SYNC ? "idle-sync"
         : color == WEFT_STATE_COLOR_IDLE_IO ? "idle-io"
                                             : weft_state_name ((WeftState) color);
}

const char *
weft_state_color_label (WeftStateColor color)
{
  return color == WEFT_STATE_COLOR_IDLE_SYNC ? "Idle, waits for work"
         : color == WEFT_STATE_COLOR_IDLE_IO ? "Idle, waits for input"
                                             : weft_state_label ((WeftState) color);
}

gboolean
weft_state_color_is_thin (WeftStateColor color)
{
  return color == WEFT_STATE_SLEEP || color == WEFT_STATE_POLL || color >= WEFT_STATE_COLOR_IDLE_SYNC;
}

gboolean
weft_state_color_is_hatched (WeftStateColor color)
{
  return color == WEFT_STATE_PAUSED || color == WEFT_STATE_UNKNOWN;
}
