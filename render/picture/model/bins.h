/* Time per state colour in each pixel column of one strip. Its size follows pixels, and a span costs the same
 * however long it is. */
#pragma once

#include "render/picture/model/state-color.h"

typedef struct WeftBins WeftBins;

/* @from_ns is before @to_ns. */
WeftBins *weft_bins_new (gint64 from_ns, gint64 to_ns, int n_columns);
void weft_bins_free (WeftBins *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftBins, weft_bins_free)

/* Spans may overlap and come in any order. What lies outside the range is dropped. */
void weft_bins_add (WeftBins *self, WeftStateColor color, gint64 start_ns, gint64 end_ns);
/* Adds the spans of @other, which has the same range and columns and is not finished either. */
void weft_bins_merge (WeftBins *self, const WeftBins *other);
/* Call it once, after the last span and before reading. */
void weft_bins_finish (WeftBins *self);

int weft_bins_n_columns (const WeftBins *self);
/* The mean number of threads in @color during @column: 1 when one thread was in it throughout. */
double weft_bins_get (const WeftBins *self, int column, WeftStateColor color);
