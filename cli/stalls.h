/* What --snapshot-on-wait needs from outside the collector: the wait rules, and a picture. */
#pragma once

#include "collect/recorder/recorder.h"

typedef struct WeftStalls WeftStalls;

/* Fills in the functions of @settings, which the result must outlive. With @draws, this program's own
 * `render` command draws each snapshot. */
WeftStalls *weft_stalls_new (WeftStallSettings *settings, gboolean draws, gboolean redacts, GError **error);
void weft_stalls_free (WeftStalls *self);
