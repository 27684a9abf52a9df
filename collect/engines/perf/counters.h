/* The events that the kernel can count, by the names that perf gives them. */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>

typedef struct
{
  char name[32];
  guint32 type;
  guint64 config;
  gboolean needs_kernel; /* it happens only there, so that counting in user mode gives nothing */
} WeftCounter;

/* @name is a generic name in any letter case, or a raw code such as "r01c2". Sets WEFT_ERROR_USAGE, with the
 * counters that work, for any other. */
gboolean weft_counter_find (WeftCounter *self, const char *name, GError **error);
/* Sets @attr to a sampling event that this user may open: one for user mode alone, if need be. The error
 * lists the counters that work. */
gboolean weft_counter_prepare (const WeftCounter *self, guint64 period, struct perf_event_attr *attr,
                               GError **error);
/* Returns: (transfer full): the WeftCounters that this user can sample on here. */
GArray *weft_counters_list (void);
/* "hardware", "cache" or "software". */
const char *weft_counter_kind (const WeftCounter *self);
