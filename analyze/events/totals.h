/* The providers' events, counted. */
#pragma once

#include "analyze/events/stream.h"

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
typedef struct
{
  GPtrArray *counts;     /* by provider and name, the most frequent first */
  GPtrArray *operations; /* of Disk, File and Network, also by object; the costliest first */
} WeftEvents;

/* Returns: (transfer full): NULL with @error set on failure. */
WeftEvents *weft_events_new (WeftTimeline *timeline, GError **error);
void weft_events_free (WeftEvents *events);
