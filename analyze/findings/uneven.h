/* The ways in which peers can turn out to have shared their work unevenly. Only uneven.c calls these. */
#pragma once

#include "analyze/findings/detectors.h"

/* A thread that did under this part of the slowest one's work is a bystander, and no peer. */
#define WEFT_PEER_DIVISOR 30

/* Each returns (transfer full) the worst case of its sort, however slight, or NULL. The slowest peer is the
 * first of its threads. */
WeftFinding *weft_uneven_at_barrier (const WeftDiagnosis *diagnosis);
WeftFinding *weft_uneven_at_spinning_barrier (const WeftDiagnosis *diagnosis);
WeftFinding *weft_uneven_in_batches (const WeftDiagnosis *diagnosis);
