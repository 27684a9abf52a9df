/* The threads that are no part of the story, and can share one row. */
#pragma once

#include "analyze/findings/diagnosis.h"

/* Returns: (transfer container): WeftThreads that did next to nothing and that no finding names. It is empty
 * when folding them would save little. */
GPtrArray *weft_bystanders_list (const WeftDiagnosis *diagnosis);
