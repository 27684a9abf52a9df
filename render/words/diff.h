/* A comparison in words. All of it is printable. */
#pragma once

#include "analyze/diff/diff.h"
#include "render/words/words.h"

/* Returns: (transfer full): the headline and the details. */
WeftWords *weft_diff_words (const WeftDiff *diff);
/* Returns: (transfer full): the caveat at @index, as sentences. */
char *weft_diff_phrase_caveat (const WeftDiff *diff, guint index);
/* Returns: (transfer full): what is waited for, as in "ledger_lock". */
char *weft_diff_phrase_wait (const WeftWaitChange *change);
