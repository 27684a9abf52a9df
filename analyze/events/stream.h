/* The providers' events that pass a timeline's filter, in time order. */
#pragma once

#include "analyze/timeline/timeline.h"
#include "trace/events.h"

/* The recording owns the names, which are the traced program's own bytes. */
typedef struct
{
  const WeftRecord *record; /* it lasts only for the call */
  WeftEventKind kind;
  const WeftThread *thread;
  const char *provider;
  const char *name;
  const char *object; /* NULL where there is none, or it is not known */
  gint64 latency_ns;
} WeftEvent;

typedef void (*WeftEventFunc) (gpointer data, const WeftEvent *event);

gboolean weft_events_read (const WeftTimeline *timeline, WeftEventFunc func, gpointer data, GError **error);
