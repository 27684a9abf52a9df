/* The detectors, one to a file, and what they share. Each adds its findings to the diagnosis. */
#pragma once

#include "analyze/findings/diagnosis.h"
#include "analyze/stacks/shares.h"
#include "trace/sampling.h"

/* Half of the window that shows a moment. */
#define WEFT_HALF_WINDOW_NS (10 * WEFT_NS_PER_MS)

/* It may run the timeline again. */
gboolean weft_detect_deadlocks (WeftDiagnosis *diagnosis, GError **error);
/* It comes next. */
void weft_detect_hangs (WeftDiagnosis *diagnosis);
/* Only where nothing else was found. */
void weft_detect_unanswered (WeftDiagnosis *diagnosis);
/* The clients that have long waited for an answer from a program that neither works nor reads from them. */
guint weft_count_unanswered (const WeftDiagnosis *diagnosis);
/* A peer that has long owed an answer to a resting program whose clients wait too; or NULL. */
const WeftPeerUse *weft_find_silent_peer (const WeftDiagnosis *diagnosis);
void weft_detect_kernel_locks (WeftDiagnosis *diagnosis);
/* It leaves the locks of earlier findings alone. */
void weft_detect_contention (WeftDiagnosis *diagnosis);
void weft_detect_spinning (WeftDiagnosis *diagnosis);
void weft_detect_uneven_work (WeftDiagnosis *diagnosis);
void weft_detect_bottleneck (WeftDiagnosis *diagnosis);
void weft_detect_loop_stalls (WeftDiagnosis *diagnosis);
/* It leaves the sites of earlier findings alone. */
void weft_detect_slow_peer (WeftDiagnosis *diagnosis);
void weft_detect_slow_upstream (WeftDiagnosis *diagnosis);
void weft_detect_slow_io (WeftDiagnosis *diagnosis);
void weft_detect_sleep_polling (WeftDiagnosis *diagnosis);
void weft_detect_gc_pauses (WeftDiagnosis *diagnosis);
void weft_detect_herd (WeftDiagnosis *diagnosis);
void weft_detect_oversubscription (WeftDiagnosis *diagnosis);
void weft_detect_throttling (WeftDiagnosis *diagnosis);
/* It comes last, since the others read the findings before them as those of threads. */
void weft_detect_among_goroutines (WeftDiagnosis *diagnosis);

/* Gives the costliest findings their gains, and the diagnosis its `replay`. */
void weft_gains_predict (WeftDiagnosis *diagnosis);
/* Predicts the gains, drops the findings that are worth nothing, and puts the rest in order. */
void weft_findings_rank (WeftDiagnosis *diagnosis);
WeftLimit weft_standstill_find (const WeftDiagnosis *diagnosis);

/* Returns a new finding, which @self owns. */
WeftFinding *weft_diagnosis_add (WeftDiagnosis *self, WeftFindingKind kind, gint64 from_ns, gint64 to_ns);
/* Whether the selected threads kept nearly all the CPUs at work. */
gboolean weft_diagnosis_is_out_of_cpu (const WeftDiagnosis *self);
/* What a selected @thread runs when it does not spin; with NULL, the whole program. */
WeftHotSpot weft_diagnosis_hot_spot (const WeftDiagnosis *self, const WeftThread *thread);

/* Whether @lost_ns is worth a finding, as @share of the elapsed time. */
static inline gboolean
weft_diagnosis_minds (const WeftDiagnosis *self, gint64 lost_ns, double share)
{
  return lost_ns >= WEFT_FLOOR_NS && WEFT_IS (share, lost_ns, weft_diagnosis_elapsed_ns (self));
}
