/* The parts of the report that follow the verdict. Each leaves itself out when it has nothing to show. */
#pragma once

#include "analyze/findings/diagnosis.h"
#include "render/text/document.h"

/* Of the working time: what is smaller is only counted. */
#define WEFT_SECTION_MIN_SHARE 0.005

typedef struct
{
  const WeftDocument *document;
  const WeftDiagnosis *diagnosis;
  const WeftWorkload *workload;
} WeftReport;

void weft_report_add_deadlocks (const WeftReport *report);
/* @path is as for weft_report_whole(). */
void weft_report_add_slow_spans (const WeftReport *report, const char *path);
void weft_report_add_marks (const WeftReport *report);
void weft_report_add_events (const WeftReport *report);
void weft_report_add_threads (const WeftReport *report);
void weft_report_add_locks (const WeftReport *report);
void weft_report_add_path (const WeftReport *report);
void weft_report_add_run_queue (const WeftReport *report);
void weft_report_add_waits (const WeftReport *report);
void weft_report_add_functions (const WeftReport *report);
/* In sample mode this takes its place, ahead of the verdict. */
void weft_report_lead_with_functions (const WeftDocument *document, const WeftSummary *summary,
                                      gboolean is_brief);
/* @path is as for weft_report_whole(). */
void weft_report_add_unnamed (const WeftReport *report, const char *path);

/* Both are for a diagnosis that has calls. The second returns NULL, or (transfer full) a sentence if the sums
 * cover more than the filter's range. */
void weft_report_add_calls (const WeftDocument *document, const WeftDiagnosis *diagnosis, WeftProse heading,
                            guint max_rows);
char *weft_phrase_calls_range (const WeftDiagnosis *diagnosis);

static inline gboolean
weft_report_is_small (const WeftReport *report, gint64 ns)
{
  return (double) ns <= (double) report->workload->working_ns * WEFT_SECTION_MIN_SHARE;
}
