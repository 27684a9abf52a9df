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

/* Returns: (transfer full): what @link waits for, as in "b_lock", "mutex 0x55d0c4a0" or "a full pipe". */
char *weft_link_name_object (const WeftWaitLink *link);
/* Returns: (transfer full): "a (12) waits for b_lock, held by b (13)"; with @with_site, also where. */
char *weft_link_phrase (const WeftWaitLink *link, gboolean with_site);
/* Returns: (transfer full): its start function, or "main". */
char *weft_phrase_go_group (const WeftGoGroup *group);
