/* Reads Protocol Buffers from memory, and trusts none of it. */
#pragma once

#include <glib.h>

typedef struct
{
  const guint8 *at;
  gsize size;
} WeftBytes;

typedef struct
{
  guint64 number;
  guint64 value;   /* of a varint, else 0 */
  WeftBytes bytes; /* of a string, message or packed field, else empty */
} WeftField;

/* Both move @from past what they read. They fail, and leave it as it was, at its end and on damage. */
gboolean weft_wire_read_varint (WeftBytes *from, guint64 *value);
gboolean weft_wire_read_field (WeftBytes *from, WeftField *field);

/* Sets @fields[N] to the last field N of @message, or to zeros. Returns whether all of it could be read. */
gboolean weft_wire_index (WeftBytes message, WeftField *fields, gsize n_fields);
