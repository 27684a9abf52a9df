/* Turns the threads' spans and samples back into what each CPU did, for a Perfetto trace. */
#pragma once

#include "render/exports/pftrace-packets.h"
#include "render/exports/track-ids.h"

typedef struct WeftSchedule WeftSchedule;

/* The arguments must outlive the result, which is NULL, with @error set, if there is no temporary file. */
WeftSchedule *weft_schedule_new (const WeftTimeline *timeline, const GArray *ids, WeftPackets *packets,
                                 GError **error);
void weft_schedule_free (WeftSchedule *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftSchedule, weft_schedule_free)

/* It must watch one run of the timeline before weft_schedule_write(). */
WeftConsumer weft_schedule_consumer (WeftSchedule *self);
gboolean weft_schedule_write (WeftSchedule *self, GError **error);
