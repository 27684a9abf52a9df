/* Shared by the files that find deadlocks and hangs. */
#pragma once

#include "analyze/findings/detectors.h"

/* Whether the owners that the WeftWaitLinks name still held those locks when the last of the threads had
 * blocked, at @from_ns, and nobody released one by @until_ns. It runs the timeline again. */
gboolean weft_deadlock_confirm (const WeftDiagnosis *diagnosis, const GArray *links, gint64 from_ns,
                                gint64 until_ns, gboolean *confirmed, GError **error);

/* Returns a new finding with no threads, which @diagnosis owns. */
WeftFinding *weft_stuck_finding_add (WeftDiagnosis *diagnosis, WeftFindingKind kind, GArray *links,
                                     WeftGap during);
/* Marks the thread of @link as stuck, and adds it to the finding's threads or to those behind them. */
void weft_stuck_finding_count (WeftFinding *finding, const WeftWaitLink *link, gboolean is_member);
