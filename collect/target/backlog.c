#include "collect/target/backlog.h"

#include <string.h>

#include "trace/util/text.h"

#define BATCH 256
#define MAX_FIELDS_BYTES (2 + WEFT_RECORD_MAX_FIELDS * WEFT_MAX_VARINT_BYTES)
G_STATIC_ASSERT (offsetof (WeftEncodedEvent, body) + MAX_FIELDS_BYTES
                 <= WEFT_BACKLOG_SPARE * sizeof (WeftEncodedEvent));

WeftBacklog *
weft_backlog_new (WeftWriter *writer)
{
  WeftBacklog *self = g_new0 (WeftBacklog, 1);

  self->writer = writer;
  self->store = weft_writer_has_window (writer) ? weft_writer_store (writer) : NULL;
  return self;
}

static inline WeftEncodedEvent *
at (WeftBacklog *self, guint64 position)
{
  return &self->events[position % WEFT_BACKLOG_CAPACITY];
}

static void
drop_until (WeftBacklog *self, guint64 end)
{
  for (; self->n_large > 0 && self->first < end; self->first++)
    if (weft_encoded_event_is_large (at (self, self->first)))
      {
        g_free (at (self, self->first)->large_body);
        self->n_large--;
      }
  self->first = end;
}

/* A batch does not wrap around. */
static void
pass_on (WeftBacklog *self)
{
  const guint64 end = MIN (self->end, self->first - self->first % BATCH + BATCH);

  weft_writer_put_encoded (self->writer, at (self, self->first), end - self->first);
  drop_until (self, end);
}

void
weft_backlog_free (WeftBacklog *self)
{
  drop_until (self, self->end);
  g_free (self);
}

void
weft_backlog_insert (WeftBacklog *self, WeftPart part, gint64 time_ns, const guint8 *body, gsize size)
{
  WeftEncodedEvent event = { time_ns, (guint32) size, part };
  guint64 position;

  if (weft_encoded_event_is_large (&event))
    {
      event.large_body = g_memdup2 (body, size);
      self->n_large++;
    }
  else
    memcpy (event.body, body, size);
  if (self->end - self->first == WEFT_BACKLOG_CAPACITY - WEFT_BACKLOG_SPARE)
    pass_on (self);
  for (position = self->end++; position > self->first && at (self, position - 1)->time_ns > time_ns;
       position--)
    *at (self, position) = *at (self, position - 1);
  *at (self, position) = event;
  self->latest_ns = MAX (self->latest_ns, time_ns);
}

void
weft_backlog_put (WeftBacklog *self, const WeftRecord *record)
{
  guint8 usual[MAX_FIELDS_BYTES];
  g_autofree guint8 *large = record->n_bytes > 0 ? g_malloc (weft_record_max_size (record)) : NULL;
  guint8 *body = large != NULL ? large : usual;

  weft_backlog_insert (self, weft_record_layout (record->type)->part, record->time_ns, body,
                       (gsize) (weft_record_encode (body, record) - body));
  if (self->store != NULL)
    weft_store_use_ids (self->store, record->type, record->fields);
}

static gboolean
is_wake_of (const WeftEncodedEvent *event, guint64 tid)
{
  guint64 own_tid = 0;

  return !weft_encoded_event_is_large (event) && event->body[0] == WEFT_RECORD_WAKE
         && weft_varint_take (event->body + 2, &own_tid) != NULL && own_tid == tid;
}

void
weft_backlog_delay_wake (WeftBacklog *self, guint64 tid, gint64 from_ns, gint64 to_ns)
{
  WeftRecord wake = { WEFT_RECORD_WAKE };
  guint64 position = self->end;
  WeftEncodedEvent *event;
  const guint8 *in;

  do
    if (position-- == self->first || at (self, position)->time_ns < from_ns)
      return;
  while (!is_wake_of (at (self, position), tid));

  event = at (self, position);
  in = event->body + 2;
  for (guint i = 0; i < event->body[1] >> 1; i++)
    in = weft_varint_take (in, &wake.fields[i]);
  wake.wake.lead_us += (to_ns - event->time_ns) / WEFT_NS_PER_US;
  wake.time_ns = to_ns;
  for (; position + 1 < self->end; position++)
    *at (self, position) = *at (self, position + 1);
  self->end--;
  weft_backlog_put (self, &wake);
}

void
weft_backlog_flush (WeftBacklog *self)
{
  while (self->first < self->end)
    pass_on (self);
}
