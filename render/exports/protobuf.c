#include "render/exports/protobuf.h"

enum
{
  WIRE_VARINT = 0,
  WIRE_BYTES = 2,
};

void
weft_protobuf_put_varint (GByteArray *message, guint64 value)
{
  do
    {
      const guint8 byte = (guint8) ((value & 0x7f) | (value > 0x7f ? 0x80 : 0));

      g_byte_array_append (message, &byte, 1);
      value >>= 7;
    }
  while (value != 0);
}

void
weft_protobuf_put_number (GByteArray *message, guint field, guint64 value)
{
  weft_protobuf_put_varint (message, field << 3 | WIRE_VARINT);
  weft_protobuf_put_varint (message, value);
}

void
weft_protobuf_put_bytes (GByteArray *message, guint field, const void *bytes, gsize size)
{
  weft_protobuf_put_varint (message, field << 3 | WIRE_BYTES);
  weft_protobuf_put_varint (message, size);
  g_byte_array_append (message, bytes, (guint) size);
}

void
weft_protobuf_take (GByteArray *message, guint field, GByteArray *inner)
{
  weft_protobuf_put_bytes (message, field, inner->data, inner->len);
  g_byte_array_unref (inner);
}
