#include "collect/target/backlog.h"

#include "trace/util/text.h"

/* A millisecond of the busiest stream that the collector can keep up with. */
#define CAPACITY 4096

struct WeftBacklog
{
  WeftWriter *writer;
  guint64 first; /* both count every record ever put */
  guint64 end;
  WeftRecord records[CAPACITY];
};

WeftBacklog *
weft_backlog_new (WeftWriter *writer)
{
  WeftBacklog *self = g_new0 (WeftBacklog, 1);

  self->writer = writer;
  return self;
}

static inline WeftRecord *
at (WeftBacklog *self, guint64 position)
{
  return &self->records[position % CAPACITY];
}

static inline void
pass_on (WeftBacklog *self)
{
  const WeftRecord *record = at (self, self->first++);

  weft_writer_put (self->writer, record);
  if (G_UNLIKELY (record->n_bytes > 0))
    g_free ((char *) record->bytes);
}

void
weft_backlog_free (WeftBacklog *self)
{
  for (; self->first < self->end; self->first++)
    if (at (self, self->first)->n_bytes > 0)
      g_free ((char *) at (self, self->first)->bytes);
  g_free (self);
}

void
weft_backlog_put (WeftBacklog *self, const WeftRecord *record)
{
  guint64 position;

  if (self->end - self->first == CAPACITY)
    pass_on (self);
  for (position = self->end++; position > self->first && at (self, position - 1)->time_ns > record->time_ns;
       position--)
    *at (self, position) = *at (self, position - 1);
  *at (self, position) = *record;
  if (G_UNLIKELY (record->n_bytes > 0))
    at (self, position)->bytes = g_memdup2 (record->bytes, record->n_bytes);
}

void
weft_backlog_delay_wake (WeftBacklog *self, guint64 tid, gint64 from_ns, gint64 to_ns)
{
  guint64 position = self->end;
  WeftRecord wake;

  do
    if (position-- == self->first || at (self, position)->time_ns < from_ns)
      return;
  while (at (self, position)->type != WEFT_RECORD_WAKE || at (self, position)->wake.tid != tid);

  wake = *at (self, position);
  wake.wake.lead_us += (to_ns - wake.time_ns) / WEFT_NS_PER_US;
  wake.time_ns = to_ns;
  for (; position + 1 < self->end && at (self, position + 1)->time_ns < to_ns; position++)
    *at (self, position) = *at (self, position + 1);
  *at (self, position) = wake;
}

void
weft_backlog_flush (WeftBacklog *self)
{
  while (self->first < self->end)
    pass_on (self);
}
