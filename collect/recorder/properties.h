/* What a recording says about itself. */
#pragma once

#include "collect/engines/source.h"

/* What recording has lost and used. */
typedef struct
{
  guint64 n_stacks;
  guint64 n_late;
  guint64 n_markers;
  gint64 cpu_ns;
  guint64 n_throttles;
  guint64 n_shortened; /* stacks that found no room */
} WeftCosts;

/* The machine and the settings. */
void weft_properties_write_opening (const WeftSourceContext *context, const WeftSourceOps *ops);
/* What was lost, and what collecting cost. */
void weft_properties_write_closing (const WeftSourceContext *context, WeftWriter *writer,
                                    const WeftCosts *costs);
/* @time_ns is time 0. */
void weft_properties_write_date (WeftWriter *writer, gint64 time_ns);
