/* Merges rings of timed records into one stream, in place. The collector reads the clock, and then
 * takes records up to that watermark, oldest first, so an empty or stalled ring holds nothing up. One that
 * turns up behind the watermark takes the time of the last one written, and counts as late. Cause still
 * precedes effect, because the kernel finishes a record before it goes on. */
#pragma once

#include <glib.h>

typedef struct WeftOrderer WeftOrderer;

#define WEFT_RING_EMPTY G_MAXINT64

typedef struct
{
  /* The time of the ring's oldest record, or WEFT_RING_EMPTY. */
  gint64 (*peek) (gpointer ring);
  /* Delivers and removes that record. @time_ns is its place in the stream, which for a late one is later. */
  void (*consume) (gpointer ring, gint64 time_ns);
  /* Ends a drain: gives the space back and reports loss. May be NULL. */
  void (*release) (gpointer ring);
  /* Whether it is a quarter full. It may be asked in the middle of a drain. May be NULL. */
  gboolean (*is_filling) (gpointer ring);
} WeftRingOps;

/* Hears each time that the stream reaches, before the record at that time is delivered. */
typedef void (*WeftAdvanceFunc) (gpointer data, gint64 time_ns);

WeftOrderer *weft_orderer_new (WeftAdvanceFunc advance, gpointer data);
void weft_orderer_free (WeftOrderer *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftOrderer, weft_orderer_free)

/* At equal times, the ring that was added first goes first. @fd is readable when the ring is filling, or -1.
 */
void weft_orderer_add (WeftOrderer *self, const WeftRingOps *ops, gpointer ring, int fd);
void weft_orderer_remove (WeftOrderer *self, gpointer ring);

/* Sleeps until a ring is filling, @fd (or -1) is readable, or @timeout_ns have passed. */
void weft_orderer_wait (WeftOrderer *self, int fd, gint64 timeout_ns);
gboolean weft_orderer_is_filling (const WeftOrderer *self);
/* Delivers every record up to @watermark_ns, which must be a time that has already passed. */
void weft_orderer_drain (WeftOrderer *self, gint64 watermark_ns);
/* The time that the stream has reached. */
gint64 weft_orderer_time_ns (const WeftOrderer *self);
guint64 weft_orderer_n_records (const WeftOrderer *self);
guint64 weft_orderer_n_late (const WeftOrderer *self);
