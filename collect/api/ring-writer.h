/* The program's end of a ring. Whatever the shared memory holds, it writes only inside the ring. */
#pragma once

#include <stdbool.h>
#include <time.h>

#include "collect/api/area.h"

/* Marks leave this much free, so that a flood of them cannot crowd out the control calls. */
#define WEFT_RING_RESERVE_BYTES 8192u

typedef struct
{
  WeftAreaRing *ring;
  uint8_t *bytes; /* capacity + WEFT_AREA_OVERHANG_BYTES */
  uint32_t capacity;
  int32_t tid;
  int64_t clock_offset_ns;
} WeftRingWriter;

/* The length of @text, cut between two UTF-8 characters. */
static inline uint16_t
weft_ring_writer_measure (const char *text, size_t max_bytes)
{
  size_t length = text != NULL ? strnlen (text, max_bytes) : 0;

  if (length == max_bytes)
    while (length > max_bytes - 3 && (text[length] & 0xc0) == 0x80)
      length--;
  return (uint16_t) length;
}

/* Fills in the entry's time and tid. Fails unless @spare_bytes stay free. */
static inline __attribute__ ((always_inline)) bool
weft_ring_writer_append (const WeftRingWriter *self, WeftEntry entry, const char *series, const char *text,
                         uint32_t spare_bytes)
{
  const uint32_t size = weft_entry_size (entry.n_series_bytes, entry.n_text_bytes);
  const uint32_t head = __atomic_load_n (&self->ring->head, __ATOMIC_RELAXED);
  const uint32_t n_used = head - __atomic_load_n (&self->ring->tail, __ATOMIC_ACQUIRE);
  uint8_t *place = self->bytes + (head & (self->capacity - 1));
  struct timespec now;

  if (n_used > self->capacity - size - spare_bytes)
    return false;
  if (series != NULL)
    memcpy (place + sizeof entry, series, entry.n_series_bytes);
  if (text != NULL)
    memcpy (place + sizeof entry + entry.n_series_bytes, text, entry.n_text_bytes);
  clock_gettime (CLOCK_MONOTONIC, &now);
  entry.time_ns = now.tv_sec * INT64_C (1000000000) + now.tv_nsec - self->clock_offset_ns;
  entry.tid = self->tid;
  memcpy (place, &entry, sizeof entry);
  __atomic_store_n (&self->ring->head, head + size, __ATOMIC_RELEASE);
  return true;
}

/* Puts a loss in its place among the entries. Fails if there is one and it does not fit. */
static inline bool
weft_ring_writer_tell_loss (const WeftRingWriter *self, uint32_t spare_bytes)
{
  const uint32_t n_lost = self->ring->n_lost;

  if (__builtin_expect (n_lost == self->ring->n_lost_told, 1))
    return true;
  if (!weft_ring_writer_append (self, (WeftEntry){ .type = WEFT_ENTRY_LOST, .value = n_lost }, NULL, NULL,
                                spare_bytes))
    return false;
  self->ring->n_lost_told = n_lost;
  return true;
}

/* Writes a mark of any type, or counts it as lost. */
static inline __attribute__ ((always_inline)) void
weft_ring_writer_mark (const WeftRingWriter *self, WeftEntry entry, const char *series, const char *text)
{
  entry.n_series_bytes = weft_ring_writer_measure (series, WEFT_ENTRY_MAX_SERIES_BYTES);
  entry.n_text_bytes = weft_ring_writer_measure (text, WEFT_ENTRY_MAX_TEXT_BYTES);
  /* After a loss, waiting for real room keeps the ring from filling with reports of loss. */
  if (!weft_ring_writer_tell_loss (self, 2 * WEFT_RING_RESERVE_BYTES)
      || !weft_ring_writer_append (self, entry, series, text, WEFT_RING_RESERVE_BYTES))
    __atomic_store_n (&self->ring->n_lost, self->ring->n_lost + 1, __ATOMIC_RELEASE);
}

static inline bool
weft_ring_writer_control (const WeftRingWriter *self, WeftEntry entry)
{
  return weft_ring_writer_tell_loss (self, 0) && weft_ring_writer_append (self, entry, NULL, NULL, 0);
}
