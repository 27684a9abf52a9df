#include "collect/instrument/markers-ring.h"

void
weft_ring_reader_init (WeftRingReader *self, WeftAreaRing *ring, const guint8 *bytes, guint32 capacity)
{
  const guint32 tail = __atomic_load_n (&ring->tail, __ATOMIC_RELAXED);

  *self = (WeftRingReader){ ring, bytes, capacity, .tail = tail, .head = tail };
}

gboolean
weft_ring_reader_refresh (WeftRingReader *self)
{
  /* In this order, a loss that no entry up to the head tells of came after all of them. */
  self->n_lost = __atomic_load_n (&self->ring->n_lost, __ATOMIC_ACQUIRE);
  self->tid = __atomic_load_n (&self->ring->tid, __ATOMIC_RELAXED);
  self->head = __atomic_load_n (&self->ring->head, __ATOMIC_ACQUIRE);
  return self->has_entry || self->head != self->tail || self->n_lost != self->n_lost_told;
}

void
weft_ring_reader_skip (WeftRingReader *self)
{
  weft_ring_reader_refresh (self);
  self->tail = self->head;
  self->n_lost_told = self->n_lost;
  self->has_entry = FALSE;
  weft_ring_reader_release (self);
}

static const guint8 *
at_tail (const WeftRingReader *self)
{
  return self->bytes + (self->tail & (self->capacity - 1));
}

static gboolean
read_entry (WeftRingReader *self, gint64 earliest_ns, gint64 latest_ns)
{
  const guint32 n_waiting = self->head - self->tail;
  const WeftEntry *entry = &self->entry;

  memcpy (&self->entry, at_tail (self), sizeof self->entry);
  /* Or the compiler could check one reading of the shared bytes and use another. */
  __atomic_signal_fence (__ATOMIC_SEQ_CST);
  self->entry_size = weft_entry_size (entry->n_series_bytes, entry->n_text_bytes);
  return n_waiting <= self->capacity && self->entry_size <= n_waiting
         && entry->n_series_bytes <= WEFT_ENTRY_MAX_SERIES_BYTES
         && entry->n_text_bytes <= WEFT_ENTRY_MAX_TEXT_BYTES && entry->time_ns >= earliest_ns
         && entry->time_ns <= latest_ns;
}

/* The count wraps around, and can have been told already by way of the ring's own. */
static guint32
count_new_losses (WeftRingReader *self, guint32 n_lost)
{
  const guint32 n_new = n_lost - self->n_lost_told;

  if (n_new > G_MAXINT32)
    return 0;
  self->n_lost_told = n_lost;
  return n_new;
}

static void
make_loss (WeftRingReader *self, guint32 n_lost)
{
  self->entry = (WeftEntry){ .tid = self->tid, .value = n_lost, .type = WEFT_ENTRY_LOST };
  self->entry_size = 0;
  self->has_entry = n_lost > 0;
}

const WeftEntry *
weft_ring_reader_peek (WeftRingReader *self, gint64 earliest_ns, gint64 latest_ns)
{
  if (self->has_entry)
    return &self->entry;
  if (self->tail == self->head)
    make_loss (self, count_new_losses (self, self->n_lost));
  else if (read_entry (self, earliest_ns, latest_ns))
    {
      self->has_entry = TRUE;
      if (self->entry.type == WEFT_ENTRY_LOST)
        self->entry.value = count_new_losses (self, self->entry.value);
    }
  else
    {
      self->is_damaged = TRUE;
      self->tail = self->head;
      make_loss (self, 1);
    }
  return self->has_entry ? &self->entry : NULL;
}

void
weft_ring_reader_take (WeftRingReader *self, WeftEntryStrings *strings)
{
  const guint8 *series = at_tail (self) + sizeof (WeftEntry);

  if (strings != NULL)
    {
      if (self->entry.n_series_bytes > 0)
        memcpy (strings->series, series, self->entry.n_series_bytes);
      strings->series[self->entry.n_series_bytes] = '\0';
      if (self->entry.n_text_bytes > 0)
        memcpy (strings->text, series + self->entry.n_series_bytes, self->entry.n_text_bytes);
    }
  self->tail += self->entry_size;
  self->has_entry = FALSE;
}

void
weft_ring_reader_release (const WeftRingReader *self)
{
  __atomic_store_n (&self->ring->tail, self->tail, __ATOMIC_RELEASE);
}
