#include "render/picture/model/state-color.h"

#include "analyze/findings/diagnosis.h"

WeftShade
weft_shade_of (const WeftDiagnosis *diagnosis, const WeftSpan *span)
{
  if ((span->state != WEFT_STATE_SYNC && span->state != WEFT_STATE_IO && span->state != WEFT_STATE_BLOCKED)
      || !weft_waits_is_harmless (diagnosis->waits, span->thread, span->cause))
    return span->state;
  return span->state == WEFT_STATE_IO ? WEFT_SHADE_IDLE_IO : WEFT_SHADE_IDLE_SYNC;
}

WeftState
weft_shade_state (WeftShade shade)
{
  return shade == WEFT_SHADE_IDLE_SYNC ? WEFT_STATE_SYNC
         : shade == WEFT_SHADE_IDLE_IO ? WEFT_STATE_IO
                                       : (WeftState) shade;
}

const char *
weft_shade_name (WeftShade shade)
{
  return shade == WEFT_SHADE_IDLE_SYNC ? "idle-sync"
         : shade == WEFT_SHADE_IDLE_IO ? "idle-io"
                                       : weft_state_name ((WeftState) shade);
}

const char *
weft_shade_label (WeftShade shade)
{
  return shade == WEFT_SHADE_IDLE_SYNC ? "Idle, waits for work"
         : shade == WEFT_SHADE_IDLE_IO ? "Idle, waits for input"
                                       : weft_state_label ((WeftState) shade);
}

gboolean
weft_shade_is_thin (WeftShade shade)
{
  return shade == WEFT_STATE_SLEEP || shade == WEFT_STATE_POLL || shade >= WEFT_SHADE_IDLE_SYNC;
}

gboolean
weft_shade_is_hatched (WeftShade shade)
{
  return shade == WEFT_STATE_PAUSED || shade == WEFT_STATE_UNKNOWN;
}
