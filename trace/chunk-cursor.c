#include "trace/chunk-cursor.h"

#include <string.h>
#include <zstd.h>

#include "trace/util/error.h"
#include "trace/util/hash.h"

#define KNOWN_BITS 9
#define KNOWN_BYTES 32
/* Zeros follow a chunk, so that its end is checked once for each record: a number that runs over ends at the
 * next of them. */
#define PADDING_BYTES KNOWN_BYTES
G_STATIC_ASSERT (PADDING_BYTES >= WEFT_RECORD_MAX_FIELDS + 3);
/* A body with this shape has four fields, and mostly goes on beyond its first word. */
#define LONG_SHAPE 8

typedef guint64 Words __attribute__ ((vector_size (16)));

/* Bodies repeat, and to compare one costs a third of what it does to decode it. */
typedef struct
{
  Words stored[2];
  Words mask[2]; /* covers `size` bytes */
  guint64 fields[WEFT_RECORD_MAX_FIELDS];
  WeftRecordType type;
  guint size;
} KnownBody;

struct WeftUnpacker
{
  KnownBody known[1 << KNOWN_BITS];
  ZSTD_DCtx *zstd;
  GByteArray *raw;
};

static WeftUnpacker *
unpacker_new (void)
{
  WeftUnpacker *self = g_new0 (WeftUnpacker, 1);

  /* A bit outside the mask matches nothing. */
  for (gsize i = 0; i < G_N_ELEMENTS (self->known); i++)
    self->known[i].stored[0][0] = 1;
  self->zstd = ZSTD_createDCtx ();
  self->raw = g_byte_array_new ();
  return self;
}

void
weft_chunk_cursor_clear (WeftChunkCursor *cursor)
{
  if (cursor->unpacker == NULL)
    return;
  ZSTD_freeDCtx (cursor->unpacker->zstd);
  g_byte_array_unref (cursor->unpacker->raw);
  g_free (cursor->unpacker);
  *cursor = (WeftChunkCursor){ 0 };
}

gboolean
weft_chunk_cursor_unpack (WeftChunkCursor *cursor, const WeftChunkHeader *header, const guint8 *payload,
                          gint64 origin_ns)
{
  WeftUnpacker *unpacker = cursor->unpacker != NULL ? cursor->unpacker : unpacker_new ();
  const guint size = header->times_bytes + header->bodies_bytes;
  guint8 *raw = g_byte_array_set_size (unpacker->raw, size + PADDING_BYTES)->data;

  *cursor = (WeftChunkCursor){ unpacker };
  if (ZSTD_decompressDCtx (unpacker->zstd, raw, size, payload, header->stored_bytes) != size)
    return FALSE;
  memset (raw + size, 0, PADDING_BYTES);
  cursor->time = header->kind == WEFT_CHUNK_EVENTS ? raw : NULL;
  cursor->body = cursor->times_end = raw + header->times_bytes;
  cursor->bodies_end = raw + size;
  cursor->time_ns = header->begin_ns - origin_ns;
  cursor->end_ns = header->end_ns - origin_ns;
  return TRUE;
}

/* The fields that this version does not know, and the bytes. Returns their end, or NULL. */
static const guint8 *
decode_rest (const guint8 *in, const guint8 *end, guint64 shape, WeftRecord *record)
{
  guint64 value;

  for (guint64 i = WEFT_RECORD_MAX_FIELDS; i < shape >> 1; i++)
    if (in >= end || (in = weft_varint_take (in, &value)) == NULL)
      return NULL;
  if ((shape & 1) == 0)
    return in;
  if ((in = weft_varint_take (in, &value)) == NULL || in > end || value > (guint64) (end - in))
    return NULL;
  record->bytes = (const char *) in;
  record->n_bytes = value;
  return in + value;
}

/* Returns the end of the body at @in. That of a malformed one is NULL or past @end. Leaves the time alone. */
static const guint8 *
decode_body (const guint8 *in, const guint8 *end, WeftRecord *record)
{
  guint64 type;
  guint64 shape;

  if ((in = weft_varint_take (in, &type)) == NULL || (in = weft_varint_take (in, &shape)) == NULL)
    return NULL;

  record->type = (WeftRecordType) MIN (type, WEFT_N_RECORD_TYPES);
  record->bytes = (const char *) in;
  record->n_bytes = 0;
  memset (record->fields, 0, sizeof record->fields);
#pragma GCC unroll 12
  for (guint i = 0; i < WEFT_RECORD_MAX_FIELDS; i++)
    {
      if (shape == 2 * i)
        return in;
      if (shape == 2 * i + 1)
        break;
      if ((in = weft_varint_take (in, &record->fields[i])) == NULL)
        return NULL;
    }
  return decode_rest (in, end, shape, record);
}

/* As decode_body(), and keeps a short body in @known. */
G_GNUC_NO_INLINE static const guint8 *
learn_body (KnownBody *known, const guint8 *in, const guint8 *end, WeftRecord *record)
{
  static const guint64 ones[2 * KNOWN_BYTES / sizeof (guint64)] = { G_MAXUINT64, G_MAXUINT64, G_MAXUINT64,
                                                                    G_MAXUINT64 };
  const guint8 *after = decode_body (in, end, record);

  if (after == NULL || after - in > KNOWN_BYTES || record->n_bytes > 0)
    return after;
  known->type = record->type;
  known->size = (guint) (after - in);
  memcpy (known->fields, record->fields, sizeof known->fields);
  memcpy (known->mask, (const guint8 *) ones + KNOWN_BYTES - known->size, KNOWN_BYTES);
  memcpy (known->stored, in, KNOWN_BYTES);
  known->stored[0] &= known->mask[0];
  known->stored[1] &= known->mask[1];
  return after;
}

/* As decode_body(). */
static inline const guint8 *
recall_body (WeftUnpacker *self, const guint8 *in, const guint8 *end, WeftRecord *record)
{
  guint64 first, second;
  Words low, high, differences;
  KnownBody *known;

  memcpy (&first, in, sizeof first);
  memcpy (&second, in + sizeof first, sizeof second);
  known = &self->known[weft_hash_slot (first + (in[1] >= LONG_SHAPE ? second : 0), KNOWN_BITS)];
  memcpy (&low, in, sizeof low);
  memcpy (&high, in + sizeof low, sizeof high);
  differences = ((low & known->mask[0]) ^ known->stored[0]) | ((high & known->mask[1]) ^ known->stored[1]);
  if ((differences[0] | differences[1]) != 0)
    return learn_body (known, in, end, record);
  record->type = known->type;
  record->bytes = (const char *) in;
  record->n_bytes = 0;
  memcpy (record->fields, known->fields, sizeof record->fields);
  return in + known->size;
}

static guint
read_events (WeftChunkCursor *cursor, WeftRecord *records, guint max_records)
{
  /* In a copy, the compiler knows that writing a record leaves the cursor alone. */
  WeftChunkCursor at = *cursor;
  WeftRecord *record = records;

  for (; record < records + max_records && at.body != at.bodies_end; record++)
    {
      const guint8 *body = recall_body (at.unpacker, at.body, at.bodies_end, record);
      guint64 delta;
      const guint8 *time = weft_varint_take (at.time, &delta);

      if (body == NULL || body > at.bodies_end || time == NULL || time > at.times_end
          || delta > (guint64) (at.end_ns - at.time_ns))
        break;
      at.body = body;
      at.time = time;
      record->time_ns = at.time_ns += (gint64) delta;
    }
  *cursor = at;
  return (guint) (record - records);
}

/* These have no times, and never repeat. */
static guint
read_definitions (WeftChunkCursor *cursor, WeftRecord *records, guint max_records)
{
  guint n_read = 0;

  for (; n_read < max_records && cursor->body != cursor->bodies_end; n_read++)
    {
      const guint8 *body = decode_body (cursor->body, cursor->bodies_end, &records[n_read]);

      if (body == NULL || body > cursor->bodies_end)
        break;
      cursor->body = body;
      records[n_read].time_ns = cursor->time_ns;
    }
  return n_read;
}

guint
weft_chunk_cursor_read (WeftChunkCursor *cursor, WeftRecord *records, guint max_records, GError **error)
{
  const guint n_read = cursor->time != NULL ? read_events (cursor, records, max_records)
                                            : read_definitions (cursor, records, max_records);

  if (n_read == 0 && cursor->body != cursor->bodies_end)
    weft_fail (error, WEFT_ERROR_CORRUPT, "a record is malformed although its checksum holds");
  return n_read;
}
