/* One pass over a recording, which hands each event to the track of its thread. */
#pragma once

#include "analyze/timeline/track.h"

/* @threads is the thread table of @recording. */
gboolean weft_dispatch (WeftRecording *recording, const GPtrArray *threads, const WeftTrackContext *context,
                        WeftWatcher watcher, GError **error);
