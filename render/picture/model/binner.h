/* Puts a timeline's spans into bins by their colour, with spinning set apart from work. */
#pragma once

#include "render/picture/model/bins.h"

typedef struct WeftBinner WeftBinner;

/* The time that @thread is shown to spin. A few samples on the way into a lock are not worth a colour. */
gint64 weft_spinning_ns (const WeftDiagnosis *diagnosis, const WeftThread *thread);

/* It serves one run of the timeline, for bins that span @length_ns. */
WeftBinner *weft_binner_new (const WeftDiagnosis *diagnosis, gint64 length_ns);
void weft_binner_free (WeftBinner *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftBinner, weft_binner_free)

typedef void (*WeftPieceFunc) (gpointer data, WeftStateColor color, gint64 start_ns, gint64 end_ns);

/* Give it all of a thread's spans or none. Returns the colour of @span, and hands its pieces to @take. */
WeftStateColor weft_binner_split (WeftBinner *self, const WeftSpan *span, WeftPieceFunc take, gpointer data);
/* The same, with the pieces going into @bins and their time into @color_ns. */
WeftStateColor weft_binner_add (WeftBinner *self, const WeftSpan *span, WeftBins *bins,
                                double color_ns[WEFT_N_STATE_COLORS]);
