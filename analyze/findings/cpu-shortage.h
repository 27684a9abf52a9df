/* The findings about ready time, and what they share. docs/cpu.md gives their rules. */
#pragma once

#include "analyze/timeline/run-queue.h"

/* It reads the findings about locks and the flow of work, so it concludes after them. */
extern const WeftAnalysis weft_oversubscription_analysis;
extern const WeftAnalysis weft_cpu_throttling_analysis;

/* The queued time that counts towards a finding: none for a thread that only started, idled and ended. */
gint64 weft_shortage_queued_ns (const WeftDiagnosis *diagnosis, const WeftThreadTotal *total,
                                WeftReadyReason reason);
/* Gives @finding its cost, threads and window. @lost_ns is by WeftThread.index; @reason picks the window.
 * Returns how long the selected threads wanted a CPU: their running and ready time. */
double weft_shortage_measure (WeftFinding *finding, const WeftDiagnosis *diagnosis, const gint64 *lost_ns,
                              WeftReadyReason reason);
/* Adds a sentence on where the CPU time goes, if the samples tell. */
void weft_shortage_add_hot_function (WeftFinding *finding, const WeftDiagnosis *diagnosis);
