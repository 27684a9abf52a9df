/* Shared by deadlock.c, which finds cycles, and deadlock-proof.c. */
#pragma once

#include "analyze/findings/detectors.h"

/* Whether the owners that the WeftCycleLinks name still held those locks when the last of the threads had
 * blocked, at @from_ns, and nobody released one by @until_ns. It runs the timeline again. */
gboolean weft_deadlock_confirm (const WeftDiagnosis *diagnosis, const GArray *links, gint64 from_ns,
                                gint64 until_ns, gboolean *confirmed, GError **error);
