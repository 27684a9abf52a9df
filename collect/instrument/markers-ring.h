/* Reads one ring that libweft writes. The program can change any of its bytes at any moment, so each value is
 * copied once and the copy is checked. */
#pragma once

#include <glib.h>

#include "collect/api/area.h"

typedef struct
{
  WeftAreaRing *ring;
  const guint8 *bytes; /* capacity + WEFT_AREA_OVERHANG_BYTES */
  guint32 capacity;    /* a power of two */
  guint32 tail;
  guint32 head; /* this and the next two are as of the last refresh */
  guint32 n_lost;
  gint32 tid;
  guint32 n_lost_told;
  gboolean is_damaged;
  gboolean has_entry;
  WeftEntry entry;
  guint32 entry_size; /* 0 for a loss that has no entry in the ring */
} WeftRingReader;

typedef struct
{
  char series[WEFT_ENTRY_MAX_SERIES_BYTES + 1];
  char text[WEFT_ENTRY_MAX_TEXT_BYTES]; /* unterminated */
} WeftEntryStrings;

/* Starts where the last reader stopped. The memory must outlive the reader. */
void weft_ring_reader_init (WeftRingReader *self, WeftAreaRing *ring, const guint8 *bytes, guint32 capacity);
/* Passes over everything that was written or lost so far. */
void weft_ring_reader_skip (WeftRingReader *self);
/* Takes in what was written since the last refresh, which is at most one ringful. Returns whether there is
 * anything to read. */
gboolean weft_ring_reader_refresh (WeftRingReader *self);

/* Returns: (transfer none): the oldest entry, or NULL. Its time lies in the given range, or is 0 for a loss
 * of unknown time. The value of a WEFT_ENTRY_LOST is the number of marks lost since the last. At an entry
 * that cannot be true, the rest is passed over as a loss of one mark, and `is_damaged` is set. */
const WeftEntry *weft_ring_reader_peek (WeftRingReader *self, gint64 earliest_ns, gint64 latest_ns);
/* Removes the entry that was peeked at. @strings may be NULL. */
void weft_ring_reader_take (WeftRingReader *self, WeftEntryStrings *strings);
/* Gives the space of the taken entries back. */
void weft_ring_reader_release (const WeftRingReader *self);
