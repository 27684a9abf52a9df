/* A snapshot on its way to the disk. It never holds up the recorder's loop: it polls for the names that are
 * missing, and then writes on a thread of its own. */
#pragma once

#include "collect/recorder/recorder.h"

typedef struct WeftSaving WeftSaving;

/* Ends the snapshot at the events so far. @recorder must outlive the result; @fds stay the caller's. */
WeftSaving *weft_saving_new (WeftRecorder *recorder, const int fds[WEFT_MAX_PARTS], GError **error);
/* Waits for the thread, if it has begun. */
void weft_saving_free (WeftSaving *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftSaving, weft_saving_free)

/* Returns: (transfer none): a writer for properties and limits, until the first step. */
WeftWriter *weft_saving_notes (const WeftSaving *self);
/* Returns TRUE once it is over, with @error set if it failed. */
gboolean weft_saving_step (WeftSaving *self, GError **error);
