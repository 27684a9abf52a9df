/* The backward walk along wake-ups. Only the critical path uses it. */
#pragma once

#include "analyze/graph/critical-path.h"

/* Where a walk begins. */
typedef struct
{
  const WeftThread *last; /* NULL for no walk at all */
  const WeftThread *then; /* if not NULL, the walk goes over to this thread where it ended */
  gint64 from_ns;
  gint64 to_ns;
  const WeftWaits
      *waits; /* if not NULL, it stays in an idle thread only for as long as another waits for that */
} WeftPathRoute;

/* The path lies in @turn from @from_ns to @to_ns. */
typedef void (*WeftPathStepFunc) (gpointer data, const WeftTurn *turn, gint64 from_ns, gint64 to_ns);

/* The route for the whole of @summary's range. */
WeftPathRoute weft_path_route_choose (const WeftTurns *index, const WeftSummary *summary,
                                      const WeftWaits *waits);
/* The steps come latest first, and leave no gap between them. */
void weft_path_walk (const WeftTurns *index, const WeftPathRoute *route, WeftPathStepFunc step,
                     gpointer data);
