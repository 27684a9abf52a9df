/* Threads that can never go on. docs/deadlocks.md gives the rule. */
#pragma once

#include "analyze/waits/locks.h"

/* It comes after the locks, and before anything that asks which waits are idle. */
extern const WeftAnalysis weft_deadlock_analysis;

/* Whether the owners that the WeftCycleLinks name still held those locks when the last of the threads had
 * blocked, at @from_ns, and nobody released one by @until_ns. It runs the timeline again. */
gboolean weft_deadlock_confirm (const WeftDiagnosis *diagnosis, const GArray *links, gint64 from_ns,
                                gint64 until_ns, gboolean *confirmed, GError **error);

/* Returns: (transfer container): the set of the WeftLocks in all cycles. */
GHashTable *weft_deadlock_list_locks (const WeftDiagnosis *diagnosis);
/* Returns: (transfer full): its symbol, or else as in "mutex 0x55d0c4a0". */
char *weft_deadlock_name_lock (const WeftLock *lock);
/* Returns: (transfer full): "a (12) waits for b_lock, held by b (13)"; with @with_site, also where. */
char *weft_deadlock_phrase_link (const WeftCycleLink *link, gboolean with_site);
