/* The verdict on a program that has no finding. */
#pragma once

#include "render/words/words.h"

/* Returns: (transfer full): words whose headline is the whole title. */
WeftWords *weft_limit_words (const WeftDiagnosis *diagnosis);
/* For a limit that is unexplained. */
void weft_write_doubt (WeftWords *self, const WeftDiagnosis *diagnosis);
