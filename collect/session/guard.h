/* Keeps what the account of --user brings into a recording to what it could trace by itself. A process that
 * gains privilege or stops being dumpable leaves the recording. */
#pragma once

#include "collect/recorder/recorder.h"

typedef struct WeftGuard WeftGuard;

/* Free it after @recorder, which calls it. */
WeftGuard *weft_guard_new (WeftRecorder *recorder, uid_t guest);
void weft_guard_free (WeftGuard *self);

/* As the recorder's own, but they fail unless the named processes are the guest's both before and after. */
gboolean weft_guard_attach (WeftGuard *self, const WeftSelection *selection, const WeftPermit *permit,
                            const GArray *controls, GError **error);
gboolean weft_guard_adopt (WeftGuard *self, pid_t pid, const char *command, GError **error);
/* Call before the owner brings in a process. */
void weft_guard_share (WeftGuard *self);
/* Whether the owner ever has. */
gboolean weft_guard_is_shared (const WeftGuard *self);
/* Call after each step of the recorder. */
void weft_guard_step (WeftGuard *self);

/* Fails unless the process or thread @id belongs to @guest. */
gboolean weft_guard_check (uid_t guest, pid_t id, GError **error);
