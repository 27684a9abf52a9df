/* Java's virtual threads park inside the process, and are not sampled. They show where one is scheduled. */
#pragma once

#include "analyze/timeline/summary.h"

gboolean weft_has_virtual_threads (const WeftSummary *summary);
