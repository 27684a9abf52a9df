/* Percentiles of any number of durations in bounded memory. */
#pragma once

#include <glib.h>

/* Starts all zero. It holds only the range of buckets that it has needed. */
typedef struct
{
  guint64 *counts;
  guint first;
  guint n_buckets;
} WeftHistogram;

void weft_histogram_add (WeftHistogram *self, gint64 ns);
/* The least value that @percent of them do not exceed, within 7%; 0 if there are none. */
gint64 weft_histogram_percentile (const WeftHistogram *self, guint percent);
void weft_histogram_clear (WeftHistogram *self);
