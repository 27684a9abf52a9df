#include "collect/import/wire.h"

#include <string.h>

enum
{
  WIRE_VARINT = 0,
  WIRE_64_BITS = 1,
  WIRE_BYTES = 2,
  WIRE_32_BITS = 5,
};

gboolean
weft_wire_read_varint (WeftBytes *from, guint64 *value)
{
  *value = 0;
  for (gsize i = 0; i < from->size && 7 * i < 64; i++)
    {
      *value |= (guint64) (from->at[i] & 0x7f) << (7 * i);
      if (from->at[i] < 0x80)
        {
          *from = (WeftBytes){ from->at + i + 1, from->size - i - 1 };
          return TRUE;
        }
    }
  return FALSE;
}

gboolean
weft_wire_read_field (WeftBytes *from, WeftField *field)
{
  WeftBytes rest = *from;
  guint64 tag, size = 0;

  if (!weft_wire_read_varint (&rest, &tag) || tag >> 3 == 0)
    return FALSE;
  *field = (WeftField){ tag >> 3 };
  switch (tag & 7)
    {
    case WIRE_VARINT:
      if (!weft_wire_read_varint (&rest, &field->value))
        return FALSE;
      break;
    case WIRE_BYTES:
      if (!weft_wire_read_varint (&rest, &size))
        return FALSE;
      field->bytes = (WeftBytes){ rest.at, size };
      break;
    case WIRE_64_BITS:
      size = sizeof (guint64);
      break;
    case WIRE_32_BITS:
      size = sizeof (guint32);
      break;
    default:
      return FALSE;
    }
  if (size > rest.size)
    return FALSE;
  *from = (WeftBytes){ rest.at + size, rest.size - size };
  return TRUE;
}

gboolean
weft_wire_index (WeftBytes message, WeftField *fields, gsize n_fields)
{
  WeftField field;

  memset (fields, 0, n_fields * sizeof *fields);
  while (weft_wire_read_field (&message, &field))
    if (field.number < n_fields)
      fields[field.number] = field;
  return message.size == 0;
}
