/* Prints a comparison. The caller checks the stream for write errors. */
#pragma once

#include "analyze/diff/diff.h"
#include "render/text/document.h"

/* @names are those of the two recordings, and printable. */
void weft_diff_print (const WeftDiff *self, const char *const *names, const WeftDocument *document);
void weft_diff_print_json (const WeftDiff *self, const char *const *names, FILE *out);

/* What the text and the picture share. Each returns (transfer full) its text. */
/* "1.20 s (68%)", or "none". */
char *weft_wait_change_phrase_side (const WeftWaitChange *change, WeftSide side);
/* "+12.0 points". */
char *weft_wait_change_phrase_growth (const WeftWaitChange *change);
/* "Gone: Lock contention: 4 threads wait ...". */
char *weft_finding_change_phrase (const WeftFindingChange *change);
/* A sentence that says what shares are shares of. */
char *weft_diff_phrase_whole (const WeftDiff *self);
/* Whether it has next to no share of either run. */
gboolean weft_wait_change_is_small (const WeftWaitChange *change);
