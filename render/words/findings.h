/* Findings in words. */
#pragma once

#include "render/words/words.h"

/* For people: "Lock contention". */
const char *weft_finding_kind_label (WeftFindingKind kind);

/* Returns: (transfer full). */
WeftWords *weft_finding_words (const WeftFinding *finding);
/* Returns: (transfer full): the label and the headline, with no full stop. */
char *weft_finding_title (const WeftFinding *finding);
/* Returns: (transfer full): the title, the details and the advice as one paragraph. */
char *weft_finding_message (const WeftFinding *finding);

/* Returns: (transfer full): its symbol, or else as in "mutex 0x55d0c4a0". */
char *weft_deadlock_name_lock (const WeftLock *lock);
/* Returns: (transfer full): "a (12) waits for b_lock, held by b (13)"; with @with_site, also where. */
char *weft_deadlock_phrase_link (const WeftCycleLink *link, gboolean with_site);
/* Returns: (transfer full): its start function, or "main". */
char *weft_phrase_go_group (const WeftGoGroup *group);
