/* The measures that all of the analysis weighs evidence by. No rule has a finer one of its own, so none can
 * be tuned to one program. */
#pragma once

#include "trace/util/text.h"

#define WEFT_NEARLY_ALL 0.8
#define WEFT_MOST 0.5
#define WEFT_MUCH 0.25
#define WEFT_NOTABLE 0.1
#define WEFT_LITTLE 0.05
#define WEFT_NEGLIGIBLE 0.01

/* Enough samples or waits to be a pattern, and the fewest that are more than chance. */
#define WEFT_MANY 20
#define WEFT_SEVERAL 4

/* Less time than this is not worth a reader's, whatever its share. */
#define WEFT_FLOOR_NS (50 * WEFT_NS_PER_MS)
/* One wait as long as this is a stall that users notice, however long the recording. */
#define WEFT_STALL_NS WEFT_NS_PER_S
/* Waking up, looking and going back to sleep takes no longer. */
#define WEFT_NO_WORK_NS (50 * WEFT_NS_PER_US)

/* Whether @part is something, and at least @share of @whole. */
#define WEFT_IS(share, part, whole) weft_is_share (share, (double) (part), (double) (whole))

static inline gboolean
weft_is_share (double share, double part, double whole)
{
  return part > 0 && part >= share * whole;
}
