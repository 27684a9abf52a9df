/* The performance monitoring units of a CPU with several kinds of core. */
#pragma once

#include <glib.h>

#define WEFT_PMU_FOLDER "/sys/bus/event_source/devices"

/* Returns: (transfer full): for each CPU number, the guint32 event type of a raw code there. */
GArray *weft_pmus_read_raw_types (const char *folder);
