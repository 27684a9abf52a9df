/* Threads that do the same job: they run the same program, have like names and began in the same function. */
#pragma once

#include "analyze/timeline/summary.h"
#include "analyze/timeline/turns.h"

typedef struct
{
  const WeftFrame *start; /* the outermost frame of the program's; NULL if no stack shows it */
  GPtrArray *threads;     /* the selected WeftThreads, in order of start; never empty */
} WeftRole;

/* Returns: (transfer full): WeftRoles. Fills in @by_thread, which has a place for each thread's index. */
GPtrArray *weft_roles_find (const WeftSummary *summary, const WeftTurns *turns, const WeftRole **by_thread);
