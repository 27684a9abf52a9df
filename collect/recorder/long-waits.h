/* Records which processes could end each long wait for a child, a pipe, a local socket or a file lock. */
#pragma once

#include "collect/engines/inspector.h"

typedef struct WeftLongWaits WeftLongWaits;

/* The pointers must outlive the result. @stall_ns is the length of wait that saves a snapshot, or 0. */
WeftLongWaits *weft_long_waits_new (const WeftSourceContext *context, WeftInspector *inspector,
                                    gint64 stall_ns);
void weft_long_waits_free (WeftLongWaits *self);

/* Does a little, if its share of the CPU allows. */
void weft_long_waits_step (WeftLongWaits *self, gint64 time_ns);
/* Whether it is through with the waits that were long at @time_ns. */
gboolean weft_long_waits_has_reached (const WeftLongWaits *self, gint64 time_ns);
/* Writes what it knows again, for a keyframe. */
void weft_long_waits_restate (WeftLongWaits *self, gint64 time_ns);
void weft_long_waits_write_limits (const WeftLongWaits *self, WeftWriter *writer);
