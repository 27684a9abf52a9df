#include "trace/part-writer.h"

#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <zstd.h>

#include "trace/util/error.h"

#define CHUNK_TARGET_BYTES (256u << 10)
/* One more record of any size fits after a buffer reaches its target. */
#define BUFFER_BYTES (CHUNK_TARGET_BYTES + 2 * WEFT_MAX_STRING_BYTES)
#define COMPRESSION_LEVEL 1
#define TIMES_HASH_LOG 6
#define TIMES_MIN_MATCH 7
#define USUAL_BODY_BYTES 32

typedef struct
{
  gsize size;
  guint8 data[BUFFER_BYTES];
} Buffer;

struct WeftPartWriter
{
  WeftPart part;
  WeftOutput *output;
  WeftWindow *window; /* or NULL */
  ZSTD_CCtx *zstd;
  guint64 size;
  WeftPartTally tally;
  guint32 sequence;
  gint64 begin_ns; /* of the open event chunk */
  gint64 last_ns;
  Buffer definitions;
  Buffer times;
  Buffer bodies;
  guint8 stored[sizeof (WeftChunkHeader) + 2 * ZSTD_COMPRESSBOUND (BUFFER_BYTES)];
};

WeftPartWriter *
weft_part_writer_new (WeftOutput *output, WeftPart part, const guint8 *id, GError **error)
{
  g_autoptr (WeftOutput) owned = output;
  WeftFileHeader header = {
    .major = WEFT_FORMAT_MAJOR,
    .minor = WEFT_FORMAT_MINOR,
    .part = (guint8) part,
    .byte_order = WEFT_LITTLE_ENDIAN,
    .clock = CLOCK_MONOTONIC,
  };
  WeftPartWriter *self;

  memcpy (header.magic, WEFT_FILE_MAGIC, sizeof header.magic);
  memcpy (header.id, id, sizeof header.id);
  header.crc = weft_header_crc (&header);
  if (!weft_output_write (output, &header, sizeof header, error))
    return NULL;

  /* It only tells readers that the file is being written, so a file system may refuse it. */
  flock (weft_output_fd (output), LOCK_EX | LOCK_NB);

  self = g_new0 (WeftPartWriter, 1);
  self->output = g_steal_pointer (&owned);
  self->part = part;
  self->zstd = ZSTD_createCCtx ();
  ZSTD_CCtx_setParameter (self->zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
  self->size = sizeof header;
  return self;
}

void
weft_part_writer_free (WeftPartWriter *self)
{
  if (self == NULL)
    return;
  weft_output_free (self->output);
  ZSTD_freeCCtx (self->zstd);
  g_free (self);
}

gboolean
weft_part_writer_publish (WeftPartWriter *self, GError **error)
{
  return weft_output_publish (self->output, error);
}

void
weft_part_writer_begin (WeftPartWriter *self, gint64 start_ns)
{
  self->begin_ns = self->last_ns = start_ns;
}

static void
buffer_add_record (Buffer *buffer, const WeftRecord *record)
{
  g_assert (buffer->size + weft_record_max_size (record) <= BUFFER_BYTES);
  buffer->size = (gsize) (weft_record_encode (buffer->data + buffer->size, record) - buffer->data);
}

void
weft_part_writer_define (WeftPartWriter *self, const WeftRecord *record)
{
  buffer_add_record (&self->definitions, record);
  self->tally.n_definitions++;
}

void
weft_part_writer_append (WeftPartWriter *self, const WeftRecord *record, gint64 time_ns)
{
  const guint8 *end =
      weft_varint_put (self->times.data + self->times.size, (guint64) (time_ns - self->last_ns));

  self->times.size = (gsize) (end - self->times.data);
  self->last_ns = time_ns;
  buffer_add_record (&self->bodies, record);
}

/* A varint. Intervals are noise, so a branch on their length would mostly be mispredicted. */
static inline guint8 *
put_interval (guint8 *out, guint64 ns)
{
  const guint has_second = ns >= 1 << 7;
  const guint has_third = ns >= 1 << 14;
  const guint32 bytes =
      (ns & 0x7f) | has_second << 7 | (ns << 1 & 0x7f00) | has_third << 15 | (ns << 2 & 0x7f0000);

  if (G_UNLIKELY (ns >= 1 << 21))
    return weft_varint_put (out, ns);
  memcpy (out, &bytes, sizeof bytes);
  return out + 1 + has_second + has_third;
}

gsize
weft_part_writer_append_run (WeftPartWriter *self, const WeftEncodedEvent *events, gsize n_events,
                             gint64 *time_ns)
{
  const WeftPart part = self->part;
  const WeftEncodedEvent *event = events;
  guint8 *times = self->times.data + self->times.size;
  guint8 *bodies = self->bodies.data + self->bodies.size;
  gint64 earlier_ns = self->last_ns;
  gint64 last_ns = *time_ns;

  do
    {
      last_ns = MAX (last_ns, event->time_ns);
      times = put_interval (times, (guint64) (last_ns - earlier_ns));
      earlier_ns = last_ns;
      if (G_LIKELY (event->size <= USUAL_BODY_BYTES))
        memcpy (bodies, event->body, USUAL_BODY_BYTES);
      else
        {
          g_assert (bodies + event->size <= self->bodies.data + BUFFER_BYTES);
          memcpy (bodies, weft_encoded_event_is_large (event) ? event->large_body : event->body, event->size);
        }
      bodies += event->size;
    }
  while (++event < events + n_events && event->part == part && bodies < self->bodies.data + CHUNK_TARGET_BYTES
         && times < self->times.data + CHUNK_TARGET_BYTES);
  self->times.size = (gsize) (times - self->times.data);
  self->bodies.size = (gsize) (bodies - self->bodies.data);
  *time_ns = self->last_ns = last_ns;
  return (gsize) (event - events);
}

gboolean
weft_part_writer_is_full (const WeftPartWriter *self)
{
  return MAX (self->definitions.size, MAX (self->times.size, self->bodies.size)) >= CHUNK_TARGET_BYTES;
}

/* Appends @buffer to the payload as a zstd frame, and empties it. Times are noise and bodies repeat, so they
 * compress far better apart than interleaved. */
static gboolean
compress (WeftPartWriter *self, WeftChunkHeader *header, Buffer *buffer, GError **error)
{
  const gsize used = sizeof *header + header->stored_bytes;
  gsize size;

  if (buffer->size == 0)
    return TRUE;
  /* Looking for repeats among times would take half of zstd's work, and save a tenth of their size. */
  ZSTD_CCtx_setParameter (self->zstd, ZSTD_c_hashLog, buffer == &self->times ? TIMES_HASH_LOG : 0);
  ZSTD_CCtx_setParameter (self->zstd, ZSTD_c_minMatch, buffer == &self->times ? TIMES_MIN_MATCH : 0);
  size = ZSTD_compress2 (self->zstd, self->stored + used, sizeof self->stored - used, buffer->data,
                         buffer->size);
  if (ZSTD_isError (size))
    return weft_fail (error, WEFT_ERROR_FAILED, "cannot compress the recording: %s",
                      ZSTD_getErrorName (size));
  header->stored_bytes += (guint32) size;
  buffer->size = 0;
  return TRUE;
}

static gboolean
write_chunk (WeftPartWriter *self, WeftChunkHeader *header, GError **error)
{
  const gsize size = sizeof *header + header->stored_bytes;

  if (self->window != NULL)
    {
      weft_window_add_chunk (self->window, self->part, header, self->stored + sizeof *header);
      return TRUE;
    }
  memcpy (header->magic, WEFT_CHUNK_MAGIC, sizeof header->magic);
  header->sequence = self->sequence++;
  header->payload_crc = weft_crc (self->stored + sizeof *header, header->stored_bytes);
  header->crc = weft_header_crc (header);
  memcpy (self->stored, header, sizeof *header);
  self->size += size;
  self->tally.stored_bytes += header->stored_bytes;
  self->tally.times_bytes += header->times_bytes;
  if (header->kind == WEFT_CHUNK_DICTIONARY)
    self->tally.dictionary_bytes += header->bodies_bytes;
  else
    self->tally.bodies_bytes += header->bodies_bytes;
  return weft_output_write (self->output, self->stored, size, error);
}

gboolean
weft_part_writer_flush_definitions (WeftPartWriter *self, GError **error)
{
  WeftChunkHeader header = {
    .kind = WEFT_CHUNK_DICTIONARY,
    .bodies_bytes = (guint32) self->definitions.size,
    .begin_ns = self->begin_ns,
    .end_ns = self->begin_ns,
  };

  return header.bodies_bytes == 0
         || (compress (self, &header, &self->definitions, error) && write_chunk (self, &header, error));
}

gboolean
weft_part_writer_flush_events (WeftPartWriter *self, gint64 until_ns, guint16 flags, GError **error)
{
  WeftChunkHeader header = {
    .kind = WEFT_CHUNK_EVENTS,
    .flags = flags,
    .times_bytes = (guint32) self->times.size,
    .bodies_bytes = (guint32) self->bodies.size,
    .begin_ns = self->begin_ns,
    .end_ns = until_ns,
  };

  weft_part_writer_begin (self, until_ns);
  return compress (self, &header, &self->times, error) && compress (self, &header, &self->bodies, error)
         && write_chunk (self, &header, error);
}

gboolean
weft_part_writer_end (WeftPartWriter *self, gint64 end_ns, GError **error)
{
  WeftChunkHeader header = { .kind = WEFT_CHUNK_END, .begin_ns = end_ns, .end_ns = end_ns };

  return write_chunk (self, &header, error);
}

guint64
weft_part_writer_size (const WeftPartWriter *self)
{
  return self->size;
}

const WeftPartTally *
weft_part_writer_tally (const WeftPartWriter *self)
{
  return &self->tally;
}

gsize
weft_part_writer_n_pending_bytes (const WeftPartWriter *self)
{
  return self->definitions.size + self->times.size + self->bodies.size;
}

int
weft_part_writer_fd (const WeftPartWriter *self)
{
  return weft_output_fd (self->output);
}

void
weft_part_writer_divert (WeftPartWriter *self, WeftWindow *window)
{
  self->window = window;
}

gboolean
weft_part_writer_copy_chunk (WeftPartWriter *self, const WeftChunkHeader *header, const guint8 *payload,
                             GError **error)
{
  WeftChunkHeader copy = *header;

  if (sizeof copy + copy.stored_bytes > sizeof self->stored)
    return weft_fail (error, WEFT_ERROR_CORRUPT, "the open recording is damaged; start it again");
  if (!weft_part_writer_flush_definitions (self, error))
    return FALSE;
  /* What was defined before time 0 has no time. */
  copy.begin_ns = MAX (copy.begin_ns, self->begin_ns);
  copy.end_ns = MAX (copy.end_ns, self->begin_ns);
  weft_part_writer_begin (self, copy.end_ns);
  memcpy (self->stored + sizeof copy, payload, copy.stored_bytes);
  return write_chunk (self, &copy, error);
}

gboolean
weft_part_writer_copy_definition (WeftPartWriter *self, const guint8 *body, gsize size, GError **error)
{
  if (size > BUFFER_BYTES - CHUNK_TARGET_BYTES)
    return weft_fail (error, WEFT_ERROR_CORRUPT,
                      "the recording has a record of impossible size; get a fresh copy");
  memcpy (self->definitions.data + self->definitions.size, body, size);
  self->definitions.size += size;
  return !weft_part_writer_is_full (self) || weft_part_writer_flush_definitions (self, error);
}
