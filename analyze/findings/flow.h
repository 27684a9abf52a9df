/* Findings about the flow of work between threads, and what they share. docs/flow.md gives their rules. */
#pragma once

#include "analyze/findings/common.h"
#include "analyze/graph/critical-path.h"

/* These come after the critical path and the findings about locks. */
extern const WeftAnalysis weft_uneven_work_analysis;
extern const WeftAnalysis weft_bottleneck_analysis;
extern const WeftAnalysis weft_slow_io_analysis;
extern const WeftAnalysis weft_sleep_polling_analysis;
extern const WeftAnalysis weft_herd_analysis;

/* Whether a function on @stack has one of the lower-case @words in its name. NULL ends them. */
gboolean weft_flow_stack_mentions (const WeftStack *stack, const char *const *words);
/* A barrier of pthreads, of OpenMP, or one that the program calls so. @cause may be NULL. */
gboolean weft_flow_is_barrier (const WeftCause *cause);

/* Returns: (transfer full): ", mostly in compress zip.c:80", or "" when no function has half of the samples
 * of @thread. */
char *weft_flow_name_work (const WeftDiagnosis *diagnosis, const WeftThread *thread);
