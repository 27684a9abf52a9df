/* Has the sources watch running processes, however many, and puts them into the table as joining.
 *
 * A child that is born after its parent is watched is heard of in the rings. One that was born before is in
 * /proc by then. So reading /proc again after each round of watching, until it shows nobody new, leaves no
 * gap. */
#pragma once

#include "collect/recorder/recorder.h"

typedef struct
{
  const WeftPermit *permit; /* or NULL */
  WeftReach reach;
  guint cgroup_watch; /* the id of the one that brings them in, or 0 */
} WeftIntakeTerms;

/* Takes @pids, and fails if one of them is refused. Returns: (transfer full): those that descend from no
 * other, or NULL with @error set. Some may be in the table even then. */
GArray *weft_intake_trees (WeftRecorder *recorder, const GArray *pids, const WeftIntakeTerms *terms,
                           GError **error);
/* The same for members of a cgroup, which are only left out when they are refused. */
GArray *weft_intake_members (WeftRecorder *recorder, const GArray *pids, const WeftIntakeTerms *terms,
                             GError **error);
/* Watches the children that were born too early to inherit that. */
void weft_intake_strays (WeftRecorder *recorder);

/* Returns: (transfer full): sentences on the processes that were left out, or NULL for none. */
char *weft_intake_describe_refusals (const guint n_refused[WEFT_N_REFUSALS]);
