/* Finds every thread's lifetime and last name, in a quick pass over the app trace alone. */
#pragma once

#include "analyze/timeline/timeline.h"

/* Returns: (transfer full): the WeftThreads in order of start, none selected; or NULL with @error set. */
GPtrArray *weft_thread_table_read (WeftRecording *recording, GError **error);

/* Whether a thread start begins a lifetime. @live is the thread that has its tid now, or NULL. */
gboolean weft_thread_table_begins_thread (const WeftRecord *start, const WeftThread *live);
