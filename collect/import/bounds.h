/* How much a trace may ask of the importer, and of the reader of its recording. */
#pragma once

#include "trace/reader-limits.h"
#include "trace/writer.h"

typedef enum
{
  WEFT_BOUND_STILL_BYTES, /* of text in a row, in which time does not move on */
  WEFT_BOUND_THREADS,
  WEFT_BOUND_LOSSES,
  WEFT_BOUND_DEFINITIONS,
  WEFT_BOUND_DICTIONARY_BYTES,
  WEFT_BOUND_YEARS, /* of the threads' lifetimes together, or of the CPUs' time */
  WEFT_BOUND_CPU_VISITS,
  WEFT_BOUND_PACKET_BYTES,
  WEFT_N_BOUNDS,
} WeftBound;

typedef struct
{
  guint64 most[WEFT_N_BOUNDS];
} WeftBounds;

extern const WeftBounds weft_default_bounds;

/* All set WEFT_ERROR_CORRUPT, with a sentence on the trace called @label. */
gboolean weft_bounds_check (const WeftBounds *self, WeftBound bound, guint64 amount, const char *label,
                            GError **error);
gboolean weft_bounds_check_unpacked (guint64 n_bytes, guint64 max_bytes, const char *label, GError **error);
/* Whether a reader will take the recording of the closed @writer. Of the @demands, by WeftDemand, this adds
 * those that the writer knows. */
gboolean weft_bounds_check_recording (const WeftWriter *writer, guint64 *demands, const char *label,
                                      GError **error);
