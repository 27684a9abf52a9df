/* The providers' events, counted. */
#pragma once

#include "analyze/events/stream.h"
#include "analyze/findings/diagnosis.h"

typedef struct
{
  WeftEventKind kind;
  const char *provider;
  const char *name;
  const char *object; /* only in `operations`; NULL when it is not known */
  guint64 count;
  guint64 n_failed;
  guint64 n_bytes;
  gint64 total_ns;
  gint64 max_ns;
} WeftEventTotal;

/* Both hold WeftEventTotals. */
struct WeftEvents
{
  GPtrArray *counts;     /* by provider and name, the most frequent first */
  GPtrArray *operations; /* of Disk, File and Network, also by object; the costliest first */
};

extern const WeftAnalysis weft_events_analysis;
