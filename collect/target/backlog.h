/* Holds the latest events back from the writer. The exact time of a wake-up or a switch-in is sometimes
 * learned only from a later event, and can then still take its place. */
#pragma once

#include "trace/writer.h"

/* A millisecond of the busiest stream that the collector can keep up with. */
#define WEFT_BACKLOG_CAPACITY 4096
/* These places after the last event are free, so any fields can be encoded there before their size is known.
 */
#define WEFT_BACKLOG_SPARE 3

/* Every switch passes through here three or four times, so the usual way in is inline. */
typedef struct
{
  WeftEncodedEvent events[WEFT_BACKLOG_CAPACITY + WEFT_BACKLOG_SPARE];
  WeftWriter *writer;
  WeftStore *store; /* of a window, or NULL */
  guint64 first;    /* both count every event ever put */
  guint64 end;
  gint64 latest_ns;
  guint n_large;
} WeftBacklog;

/* @writer must outlive the result, and have its window by now. */
WeftBacklog *weft_backlog_new (WeftWriter *writer);
void weft_backlog_free (WeftBacklog *self);

/* Goes after every event that is not later. */
void weft_backlog_put (WeftBacklog *self, const WeftRecord *record);
/* Moves the wake-up of @tid at @from_ns on to @to_ns, if it is still here. */
void weft_backlog_delay_wake (WeftBacklog *self, guint64 tid, gint64 from_ns, gint64 to_ns);
void weft_backlog_flush (WeftBacklog *self);

/* Takes a copy of a @body, which may lie in the spare places. */
void weft_backlog_insert (WeftBacklog *self, WeftPart part, gint64 time_ns, const guint8 *body, gsize size);

/* The same as weft_backlog_put() for an event of the kernel part, with no WeftRecord to clear and copy. */
static inline __attribute__ ((always_inline)) void
weft_backlog_put_fields (WeftBacklog *self, WeftRecordType type, gint64 time_ns, const guint64 *fields,
                         guint n_fields)
{
  WeftEncodedEvent *event = &self->events[self->end % WEFT_BACKLOG_CAPACITY];
  guint8 *body = (guint8 *) event + offsetof (WeftEncodedEvent, body);
  const gsize size = (gsize) (weft_fields_encode (body, type, fields, n_fields, FALSE) - body);

  if (G_LIKELY (time_ns >= self->latest_ns && size <= sizeof event->body
                && self->end - self->first < WEFT_BACKLOG_CAPACITY - WEFT_BACKLOG_SPARE))
    {
      event->time_ns = self->latest_ns = time_ns;
      event->size = (guint32) size;
      event->part = WEFT_PART_KERNEL;
      self->end++;
    }
  else
    weft_backlog_insert (self, WEFT_PART_KERNEL, time_ns, body, size);
  if (G_UNLIKELY (self->store != NULL))
    weft_store_use_ids (self->store, type, fields);
}
