/* The steps of weft_diff_new(), in their order. */
#pragma once

#include "analyze/diff/diff.h"

/* Sets `caveats`, `noise`, `is_timed` and `is_blind`. */
void weft_diff_find_caveats (WeftDiff *self);
/* Sets `roles`. */
void weft_diff_match_roles (WeftDiff *self);
/* Sets `waits`, with their counts and times.
 * Returns: (transfer full): the WeftWaitChange of each WeftLock of either run. */
GHashTable *weft_diff_match_waits (WeftDiff *self);
void weft_diff_measure_pace (WeftDiff *self);
/* Sets `outcome` and what decided it. */
void weft_diff_conclude (WeftDiff *self);
