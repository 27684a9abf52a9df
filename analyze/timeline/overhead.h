/* What recording did to the program that was recorded. */
#pragma once

#include "analyze/timeline/summary.h"

/* Whether the selected threads switched so often that recording probably slowed them by over a tenth. Never
 * for an imported trace, whose recorder's cost is not known. */
gboolean weft_overhead_is_notable (const WeftSummary *summary);
