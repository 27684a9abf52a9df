/* The types of summary. Each adds its headings and then its rows. */
#pragma once

#include "render/tables/ledger.h"

typedef struct
{
  const WeftDiagnosis *diagnosis;
  const WeftRecording *recording;
  const WeftLedger *profile; /* NULL unless the type's line in summaries.c asks for it */
} WeftSummarySource;

/* code.c */
void weft_summarize_functions (const WeftSummarySource *source, WeftGrid *grid);
void weft_summarize_modules (const WeftSummarySource *source, WeftGrid *grid);
void weft_summarize_lines (const WeftSummarySource *source, WeftGrid *grid);
void weft_summarize_addresses (const WeftSummarySource *source, WeftGrid *grid);
void weft_summarize_contention (const WeftSummarySource *source, WeftGrid *grid);
void weft_summarize_calls (const WeftSummarySource *source, WeftGrid *grid);
void weft_summarize_call_tree (const WeftSummarySource *source, WeftGrid *grid);

/* tasks.c */
void weft_summarize_processes (const WeftSummarySource *source, WeftGrid *grid);
void weft_summarize_threads (const WeftSummarySource *source, WeftGrid *grid);
void weft_summarize_counter (const WeftSummarySource *source, WeftGrid *grid);

/* lists.c */
void weft_summarize_header (const WeftSummarySource *source, WeftGrid *grid);
void weft_summarize_marks (const WeftSummarySource *source, WeftGrid *grid);
void weft_summarize_events (const WeftSummarySource *source, WeftGrid *grid);
void weft_summarize_findings (const WeftSummarySource *source, WeftGrid *grid);
