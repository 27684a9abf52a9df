/* One thread's bars, or its samples, in the form that page/data.js reads.
 *
 * An entry is a varint in each of four columns: its key and tag, the time since the entry before, and two
 * more numbers. Entries that follow each other within one step of a WeftDetail become a block, which has a
 * sum for each key. An entry that reaches into another step stays as it is, so totals are exact from step to
 * step. */
#pragma once

#include "render/html/detail.h"

#define WEFT_N_SERIES_COLUMNS 4

typedef struct
{
  int key; /* a bar's shape, or a sample's stack */
  gint64 end_ns;
  guint64 who;     /* the CPU of a run; for a wait, the place of the thread that ended it plus 1, or 0 */
  guint64 lead_ns; /* see WeftWaker */
} WeftEntry;

typedef struct
{
  gint64 start_ns;
  gint64 end_ns; /* of the last entry */
  guint n_written;
  GByteArray *columns[WEFT_N_SERIES_COLUMNS];
  /* Private. */
  gint64 step_ns;
  GArray *sums;
  GHashTable *sum_of_key;
} WeftSeries;

void weft_series_init (WeftSeries *self, gint64 start_ns);
void weft_series_clear (WeftSeries *self);
/* Entries come in order. With no @detail, nothing is summed. */
void weft_series_add (WeftSeries *self, const WeftEntry *entry, const WeftDetail *detail);
/* Writes the open block. */
void weft_series_flush (WeftSeries *self);
