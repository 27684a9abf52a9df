/* Chooses the threads and the time that a zoom on a finding shows. */
#pragma once

#include "analyze/findings/diagnosis.h"

#define WEFT_MAX_ZOOMED_THREADS 10

typedef struct
{
  const WeftThread *threads[WEFT_MAX_ZOOMED_THREADS]; /* in order of start */
  guint n_threads;
  guint n_left_out; /* others that take part */
  gint64 from_ns;
  gint64 to_ns;
} WeftZoomedThreads;

/* The window is halved until nobody has more than @max_turns in it; 0 keeps it whole. The result has no
 * threads when there is nothing to show. */
WeftZoomedThreads weft_zoomed_threads_choose (const WeftDiagnosis *diagnosis, const WeftFinding *finding,
                                              guint max_turns);
