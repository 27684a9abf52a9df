/* The bytes of a part: its header, chunk headers and records. Shared by the part writer and the part reader.
 */
#pragma once

#include "trace/record.h"

#define WEFT_ID_BYTES 16
#define WEFT_MAX_CHUNK_BYTES (4u << 20)
#define WEFT_MAX_VARINT_BYTES 10
#define WEFT_FILE_MAGIC "WEFT\r\n\x1a\n"
#define WEFT_CHUNK_MAGIC "WCHK"
#define WEFT_LITTLE_ENDIAN 1

/* The headers are written as they lie in memory. */
G_STATIC_ASSERT (G_BYTE_ORDER == G_LITTLE_ENDIAN);

typedef struct
{
  char magic[8];
  guint16 major;
  guint16 minor;
  guint8 part;
  guint8 byte_order;
  guint8 clock;
  guint8 reserved;
  guint8 id[WEFT_ID_BYTES];
  guint32 crc;
} WeftFileHeader;
G_STATIC_ASSERT (sizeof (WeftFileHeader) == 36);

typedef enum
{
  WEFT_CHUNK_DICTIONARY = 1,
  WEFT_CHUNK_EVENTS = 2,
  WEFT_CHUNK_END = 3,
} WeftChunkKind;

#define WEFT_CHUNK_FLAG_KEYFRAME 1u

typedef struct
{
  char magic[4];
  guint16 kind;
  guint16 flags;
  guint32 sequence;
  guint32 stored_bytes;
  guint32 times_bytes;
  guint32 bodies_bytes;
  gint64 begin_ns;
  gint64 end_ns;
  guint32 payload_crc;
  guint32 crc;
} WeftChunkHeader;
G_STATIC_ASSERT (sizeof (WeftChunkHeader) == 48);

typedef struct
{
  WeftPart part;
  gboolean is_event;
  guint n_fields;
} WeftRecordLayout;

const WeftRecordLayout *weft_record_layout (WeftRecordType type);

/* A field that holds the id of a definition. */
typedef struct
{
  guint8 index;
  guint8 type; /* the definition's WeftRecordType */
} WeftIdField;

/* The list ends with a type of 0. */
const WeftIdField *weft_record_id_fields (WeftRecordType type);

guint32 weft_crc (const void *data, gsize size);
/* The CRC of a file or chunk header, whose last field is that CRC. */
#define weft_header_crc(header) weft_crc ((header), sizeof *(header) - sizeof (guint32))

/* Writes @record's body, which takes at most weft_record_max_size() bytes. Returns the end. */
guint8 *weft_record_encode (guint8 *out, const WeftRecord *record);

static inline gsize
weft_record_max_size (const WeftRecord *record)
{
  return (gsize) (WEFT_RECORD_MAX_FIELDS + 3) * WEFT_MAX_VARINT_BYTES + record->n_bytes;
}

static inline guint8 *
weft_varint_put (guint8 *out, guint64 value)
{
  for (; value >= 0x80; value >>= 7)
    *out++ = (guint8) (value | 0x80);
  *out++ = (guint8) value;
  return out;
}

/* Writes a body up to its bytes. Where @n_fields is a constant, this comes out as straight code. */
static inline __attribute__ ((always_inline)) guint8 *
weft_fields_encode (guint8 *out, WeftRecordType type, const guint64 *fields, guint n_fields,
                    gboolean has_bytes)
{
  guint n_used = 0;

#pragma GCC unroll 12
  for (guint i = n_fields; i > 0; i--)
    if (fields[i - 1] != 0)
      {
        n_used = i;
        break;
      }
  *out++ = (guint8) type;
  *out++ = (guint8) (n_used << 1 | has_bytes);
#pragma GCC unroll 12
  for (guint i = 0; i < n_fields; i++)
    {
      if (i == n_used)
        break;
      out = weft_varint_put (out, fields[i]);
    }
  return out;
}
G_STATIC_ASSERT (WEFT_N_RECORD_TYPES <= 0x80 && WEFT_RECORD_MAX_FIELDS < 0x40); /* so each takes one byte */

/* An event that has yet to be given its place in a chunk. One cache line. */
typedef struct
{
  gint64 time_ns;
  guint32 size;
  WeftPart part;
  union
  {
    guint8 body[48];
    guint8 *large_body; /* one that does not fit */
  };
} WeftEncodedEvent;

static inline gboolean
weft_encoded_event_is_large (const WeftEncodedEvent *event)
{
  return event->size > sizeof event->body;
}

/* Returns NULL when the number runs past 64 bits. It may read WEFT_MAX_VARINT_BYTES, or up to a zero. */
static inline const guint8 *
weft_varint_take (const guint8 *in, guint64 *value)
{
  guint64 sum = in[0];

  if (G_LIKELY (sum < 0x80))
    {
      *value = sum;
      return in + 1;
    }
#pragma GCC unroll 9
  for (guint i = 1; i < WEFT_MAX_VARINT_BYTES; i++)
    {
      /* The 1 takes away the top bit of the byte before. */
      sum += ((guint64) in[i] - 1) << 7 * i;
      if (in[i] < 0x80)
        {
          *value = sum;
          return in + i + 1;
        }
    }
  return NULL;
}
