#include "render/exports/pftrace-packets.h"

#include <string.h>
#include <zlib.h>

#include "analyze/stacks/call-site.h"

#define SEQUENCE_ID 2            /* 1 is that of Perfetto's own service */
#define BATCH_BYTES (256 * 1024) /* a compressed packet should stay under 512 KiB */

struct WeftPackets
{
  FILE *out;
  GByteArray *batch;
  GByteArray *interned; /* what the next packet defines */
  GHashTable *strings;  /* a field of InternedData and a text -> id */
  GHashTable *objects;  /* WeftStack or WeftFrame -> id */
  guint n_ids;
  gboolean has_begun;
};

WeftPackets *
weft_packets_new (FILE *out)
{
  WeftPackets *self = g_new (WeftPackets, 1);

  *self = (WeftPackets){ out, g_byte_array_new (), g_byte_array_new (),
                         g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL),
                         g_hash_table_new (NULL, NULL) };
  return self;
}

static void
write_batch (WeftPackets *self)
{
  uLongf size = compressBound (self->batch->len);
  g_autofree guint8 *deflated = g_malloc (size);
  g_autoptr (GByteArray) trace = g_byte_array_new ();
  GByteArray *packet = g_byte_array_new ();

  if (compress (deflated, &size, self->batch->data, self->batch->len) != Z_OK)
    g_error ("out of memory");
  weft_protobuf_put_bytes (packet, PF_PACKET_DEFLATED_PACKETS, deflated, size);
  weft_protobuf_take (trace, PF_TRACE_PACKET, packet);
  fwrite (trace->data, 1, trace->len, self->out);
  g_byte_array_set_size (self->batch, 0);
}

void
weft_packets_free (WeftPackets *self)
{
  if (self->batch->len > 0)
    write_batch (self);
  g_byte_array_unref (self->batch);
  g_byte_array_unref (self->interned);
  g_hash_table_unref (self->strings);
  g_hash_table_unref (self->objects);
  g_free (self);
}

void
weft_packets_put (WeftPackets *self, gint64 time_ns, guint field, GByteArray *message)
{
  GByteArray *packet = g_byte_array_sized_new (message->len + 32);

  if (time_ns >= 0)
    weft_protobuf_put_number (packet, PF_PACKET_TIMESTAMP, (guint64) time_ns);
  weft_protobuf_put_number (packet, PF_PACKET_SEQUENCE_ID, SEQUENCE_ID);
  weft_protobuf_put_number (packet, PF_PACKET_SEQUENCE_FLAGS,
                            self->has_begun ? PF_NEEDS_STATE : PF_STATE_CLEARED);
  if (self->interned->len > 0)
    weft_protobuf_put_bytes (packet, PF_PACKET_INTERNED_DATA, self->interned->data, self->interned->len);
  weft_protobuf_take (packet, field, message);
  weft_protobuf_take (self->batch, PF_TRACE_PACKET, packet);
  g_byte_array_set_size (self->interned, 0);
  self->has_begun = TRUE;
  if (self->batch->len >= BATCH_BYTES)
    write_batch (self);
}

void
weft_packets_put_text (GByteArray *message, guint field, const char *text)
{
  g_autofree char *valid = g_utf8_make_valid (text, -1);

  weft_protobuf_put_bytes (message, field, valid, strlen (valid));
}

/* Takes @entry, and gives it an id. */
static guint
define (WeftPackets *self, guint field, GByteArray *entry)
{
  weft_protobuf_put_number (entry, PF_IID, ++self->n_ids);
  weft_protobuf_take (self->interned, field, entry);
  return self->n_ids;
}

/* A mapping has the id after that of its path. */
static guint
intern_string (WeftPackets *self, guint field, const char *text)
{
  g_autofree char *key = g_strdup_printf ("%u %s", field, text);
  guint id = GPOINTER_TO_UINT (g_hash_table_lookup (self->strings, key));
  GByteArray *entry;

  if (id != 0)
    return id;
  entry = g_byte_array_new ();
  weft_packets_put_text (entry, PF_STRING_TEXT, text);
  id = define (self, field, entry);
  g_hash_table_insert (self->strings, g_steal_pointer (&key), GUINT_TO_POINTER (id));
  if (field == PF_INTERNED_MAPPING_PATH)
    {
      entry = g_byte_array_new ();
      weft_protobuf_put_number (entry, PF_MAPPING_PATH, id);
      define (self, PF_INTERNED_MAPPING, entry);
    }
  return id;
}

guint
weft_packets_intern_name (WeftPackets *self, const char *name)
{
  return intern_string (self, PF_INTERNED_EVENT_NAME, name);
}

static guint
intern_frame (WeftPackets *self, const WeftFrame *frame)
{
  guint id = GPOINTER_TO_UINT (g_hash_table_lookup (self->objects, frame));
  g_autofree char *label = NULL;
  GByteArray *entry;

  if (id != 0)
    return id;
  entry = g_byte_array_new ();
  label = weft_frame_label (frame);
  weft_protobuf_put_number (entry, PF_FRAME_FUNCTION_NAME,
                            intern_string (self, PF_INTERNED_FUNCTION_NAME, label));
  weft_protobuf_put_number (
      entry, PF_FRAME_MAPPING,
      intern_string (self, PF_INTERNED_MAPPING_PATH, frame->module != NULL ? frame->module : "") + 1);
  weft_protobuf_put_number (entry, PF_FRAME_REL_PC, frame->offset);
  if (frame->file != NULL && frame->line != 0)
    {
      weft_protobuf_put_number (entry, PF_FRAME_SOURCE_PATH,
                                intern_string (self, PF_INTERNED_SOURCE_PATH, frame->file));
      weft_protobuf_put_number (entry, PF_FRAME_LINE, frame->line);
    }
  id = define (self, PF_INTERNED_FRAME, entry);
  g_hash_table_insert (self->objects, (gpointer) frame, GUINT_TO_POINTER (id));
  return id;
}

/* Perfetto lists the outermost frame first, and takes no empty stack. */
guint
weft_packets_intern_stack (WeftPackets *self, const WeftStack *stack)
{
  static const WeftFrame cut = { .function = "[cut]" }, none = { .function = "[no stack]" };
  guint id = GPOINTER_TO_UINT (g_hash_table_lookup (self->objects, stack));
  GByteArray *entry;

  if (id != 0)
    return id;
  entry = g_byte_array_new ();
  if (stack->cut || stack->n_frames == 0)
    weft_protobuf_put_number (entry, PF_CALLSTACK_FRAME, intern_frame (self, stack->cut ? &cut : &none));
  for (guint i = stack->n_frames; i > 0; i--)
    weft_protobuf_put_number (entry, PF_CALLSTACK_FRAME, intern_frame (self, stack->frames[i - 1]));
  id = define (self, PF_INTERNED_CALLSTACK, entry);
  g_hash_table_insert (self->objects, (gpointer) stack, GUINT_TO_POINTER (id));
  return id;
}
