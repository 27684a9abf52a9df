/* The second pass over a trace: turns its spooled events into records. */
#pragma once

#include "collect/import/survey.h"

typedef struct
{
  guint64 n_threads;
  guint64 n_idle_switches;      /* out of the idle task */
  guint64 n_skipped_switches;   /* in a gap, or before every CPU was covered */
  guint64 n_unmatched_switches; /* out of another task than the last one had put on the CPU */
  guint64 n_overlaps;           /* onto a CPU, just before the switch that leaves another */
  guint64 n_uncertain_wakers;
  guint64 n_wakeups_elsewhere; /* onto a CPU that has no events */
  guint64 n_marks;
  guint64 n_partings; /* exits, pauses and gaps */
  double lives_ns;    /* of all threads together, or more */
  gboolean knows_processes;
} WeftTranslation;

/* Writes the start, the gaps and all events. Fails when @spool does, and on too many threads. */
gboolean weft_translate (const WeftImportRequest *request, FILE *spool, const WeftSurveyFacts *facts,
                         WeftWriter *writer, WeftTranslation *out, GError **error);
