/* Records what programs say through libweft: marks, spans and control calls. docs/markers.md has the rules.
 */
#pragma once

#include "collect/engines/source.h"

typedef struct WeftMarkers WeftMarkers;
typedef struct WeftCallSource WeftCallSource;

/* Both must outlive the result. @calls, which gets the areas too, may be NULL. */
WeftMarkers *weft_markers_new (WeftSourceContext *context, WeftCallSource *calls);
/* Switches the programs' markers off. */
void weft_markers_free (WeftMarkers *self);

/* Hears of each process of @family that loads libweft or forks from now on. */
void weft_markers_listen (WeftMarkers *self, pid_t family);
void weft_markers_end_family (WeftMarkers *self, pid_t family);
/* Switches on the markers of the processes that are joining, and listens for their families. */
void weft_markers_attach (WeftMarkers *self);
/* Takes the area that a process has sent to join by itself, and closes @fd. Returns whether it is one. */
gboolean weft_markers_hold (WeftMarkers *self, int fd, pid_t pid);
/* Reads it from now on, or drops it if that process is not in the table. */
void weft_markers_release (WeftMarkers *self, pid_t pid);
/* Looks for the areas of processes that have libweft and could not announce themselves. */
void weft_markers_search (WeftMarkers *self, gint64 time_ns);

/* weft_orderer_drain(), with the programs' rings among the orderer's. */
void weft_markers_drain (WeftMarkers *self, gint64 watermark_ns);
/* Lets go of the areas of processes that have left the table. */
void weft_markers_tidy (WeftMarkers *self);
/* How long the rings can wait for the next drain, going by the last. */
gint64 weft_markers_period_ns (const WeftMarkers *self);
/* After the last drain. */
void weft_markers_finish (WeftMarkers *self);
guint64 weft_markers_n_lost (const WeftMarkers *self);
/* Writes what the recording lacks. @n_lost_earlier were dropped before its window. */
void weft_markers_write_limits (WeftMarkers *self, guint64 n_lost_earlier);
/* Keeps the ids that it holds. */
void weft_markers_after_sweep (WeftMarkers *self);
