/* The two wire types of Protocol Buffers that the exports need. */
#pragma once

#include <glib.h>

/* A bare number, as in a packed field. */
void weft_protobuf_put_varint (GByteArray *message, guint64 value);
void weft_protobuf_put_number (GByteArray *message, guint field, guint64 value);
void weft_protobuf_put_bytes (GByteArray *message, guint field, const void *bytes, gsize size);
/* Takes @inner, a message or a packed field. */
void weft_protobuf_take (GByteArray *message, guint field, GByteArray *inner);
