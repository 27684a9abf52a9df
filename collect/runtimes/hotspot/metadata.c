#include "collect/runtimes/hotspot/metadata.h"

#include <string.h>

#define MAX_NAME_BYTES 1024
#define MAX_FIELDS 256

/* A byte below this is a number's last. Each that follows weighs 64 times as much. */
#define FIRST_HIGH_BYTE 192
#define MAX_NUMBER_BYTES 5
#define FIRST_VERSION_WITHOUT_ZEROS 20

#define LINE_ESCAPE 0xff

/* A field's six numbers up to version 20, and the flags for which a later one has one more number. */
#define FIELD_SLOTS 6
#define FIELD_SLOT_NAME 1
#define FIELD_SLOT_OFFSET 4
#define FIELD_TAG_BITS 2
#define FIELD_FLAGS_WITH_NUMBER (1 << 0 | 1 << 2 | 1 << 4)

static guint16
read_u16 (WeftPeek *peek, guint64 address)
{
  guint16 value;

  return weft_peek_read (peek, address, &value, sizeof value) ? value : 0;
}

static guint8
next_byte (WeftJvmStream *self)
{
  guint8 byte = 0;

  self->is_broken |= !weft_peek_read (self->peek, self->address++, &byte, 1);
  return byte;
}

guint32
weft_jvm_stream_next (WeftJvmStream *self)
{
  const guint32 least = self->layout->version >= FIRST_VERSION_WITHOUT_ZEROS;
  guint32 byte = FIRST_HIGH_BYTE;
  guint32 sum = 0;

  for (guint i = 0; i < MAX_NUMBER_BYTES && byte >= FIRST_HIGH_BYTE; i++)
    {
      byte = next_byte (self);
      self->is_broken |= byte < least;
      sum += (byte - least) << (6 * i);
    }
  return sum;
}

/* The sign is in the lowest bit. */
static guint32
next_difference (WeftJvmStream *self)
{
  const guint32 number = weft_jvm_stream_next (self);

  return number >> 1 ^ (0 - (number & 1));
}

static char *
read_symbol (const WeftJvmLayout *layout, WeftPeek *peek, guint64 symbol)
{
  const guint length = read_u16 (peek, symbol + layout->symbol_length);
  char text[MAX_NAME_BYTES];

  if (length == 0 || length > sizeof text
      || !weft_peek_read (peek, symbol + layout->symbol_text, text, length)
      || memchr (text, 0xff, length) != NULL || memchr (text, '\0', length) != NULL)
    return NULL;
  return g_utf8_make_valid (text, length);
}

static char *
read_constant (const WeftJvmLayout *layout, WeftPeek *peek, guint64 pool, guint64 index)
{
  if (index == 0)
    return NULL;
  return read_symbol (layout, peek,
                      weft_peek_u64 (peek, pool + layout->shape.pool_bytes + index * sizeof pool));
}

char *
weft_jvm_class_name (const WeftJvmLayout *layout, WeftPeek *peek, guint64 class)
{
  char *name = read_symbol (layout, peek, weft_peek_u64 (peek, class + layout->shape.class_name));
  char *address;

  if (name == NULL)
    return NULL;
  /* A hidden class, such as a lambda's, has its address in its name, which would differ in each run. */
  if ((address = strstr (name, "+0x")) != NULL || (address = strstr (name, "/0x")) != NULL)
    *address = '\0';
  return g_strdelimit (name, "/", '.');
}

/* Each entry is a step from the last: one byte for a small one, or an escape and two numbers. */
static gboolean
read_lines (WeftJvmStream *stream, WeftJvmMethod *method)
{
  WeftJvmLine entry = { 0 };
  guint8 byte;

  while ((byte = next_byte (stream)) != 0)
    {
      entry.bytecode += byte == LINE_ESCAPE ? next_difference (stream) : (guint32) byte >> 3;
      entry.line += byte == LINE_ESCAPE ? next_difference (stream) : byte & 7u;
      if (entry.bytecode > method->code_size || entry.line > G_MAXUINT16 || method->lines->len > G_MAXUINT16)
        return FALSE;
      g_array_append_val (method->lines, entry);
    }
  return !stream->is_broken;
}

WeftJvmMethod *
weft_jvm_method_new (const WeftJvmLayout *layout, WeftPeek *peek, guint64 body)
{
  const WeftJvmShape *shape = &layout->shape;
  const guint64 pool = weft_peek_u64 (peek, body + shape->body_pool);
  const guint64 class = weft_peek_u64 (peek, pool + shape->pool_class);
  const guint code_size = read_u16 (peek, body + shape->body_code_size);
  g_autofree char *class_name = weft_jvm_class_name (layout, peek, class);
  g_autofree char *name = read_constant (layout, peek, pool, read_u16 (peek, body + shape->body_name));
  WeftJvmStream lines = { layout, peek, body + shape->body_bytes + code_size };
  WeftJvmMethod *self;

  if (class_name == NULL || name == NULL)
    return NULL;
  self = g_new (WeftJvmMethod, 1);
  *self = (WeftJvmMethod){
    g_strconcat (class_name, ".", name, NULL),
    read_constant (layout, peek, pool,
                   read_u16 (peek, (shape->has_source_in_class ? class : pool) + layout->shape.source_file)),
    code_size,
    g_array_new (FALSE, FALSE, sizeof (WeftJvmLine)),
  };
  if ((read_u16 (peek, body + layout->body_flags) & layout->body_has_lines) != 0
      && !read_lines (&lines, self))
    g_clear_pointer (&self, weft_jvm_method_free);
  return self;
}

void
weft_jvm_method_free (WeftJvmMethod *self)
{
  g_free (self->name);
  g_free (self->file);
  g_array_unref (self->lines);
  g_free (self);
}

/* The table is in no order. */
guint
weft_jvm_method_line (const WeftJvmMethod *self, guint bytecode)
{
  WeftJvmLine best = { 0 };

  for (guint i = 0; i < self->lines->len; i++)
    {
      const WeftJvmLine entry = g_array_index (self->lines, WeftJvmLine, i);

      if (entry.bytecode == bytecode)
        return entry.line;
      if (entry.bytecode < bytecode && entry.bytecode >= best.bytecode)
        best = entry;
    }
  return best.line;
}

/* Returns the field's offset, and sets @name to the index of its name. */
static guint
next_field (WeftJvmStream *stream, guint *name)
{
  guint offset;

  if (stream->layout->class_n_fields != 0)
    {
      *name = read_u16 (stream->peek, stream->address + FIELD_SLOT_NAME * sizeof (guint16));
      offset = weft_peek_u32 (stream->peek, stream->address + FIELD_SLOT_OFFSET * sizeof (guint16));
      stream->address += FIELD_SLOTS * sizeof (guint16);
      return offset >> FIELD_TAG_BITS;
    }
  *name = weft_jvm_stream_next (stream);
  weft_jvm_stream_next (stream); /* its type */
  offset = weft_jvm_stream_next (stream);
  weft_jvm_stream_next (stream); /* its access */
  for (guint flags = weft_jvm_stream_next (stream) & FIELD_FLAGS_WITH_NUMBER; flags != 0; flags &= flags - 1)
    weft_jvm_stream_next (stream);
  return offset;
}

guint
weft_jvm_find_field (const WeftJvmLayout *layout, WeftPeek *peek, guint64 class, const char *name)
{
  const guint64 pool = weft_peek_u64 (peek, class + layout->class_pool);
  /* The array begins with its length. */
  WeftJvmStream stream = { layout, peek,
                           weft_peek_u64 (peek, class + layout->class_fields) + sizeof (guint32) };
  const guint n_fields = layout->class_n_fields != 0 ? read_u16 (peek, class + layout->class_n_fields)
                                                     : weft_jvm_stream_next (&stream);

  if (layout->class_n_fields == 0)
    weft_jvm_stream_next (&stream); /* the number of those that the JVM has added */
  for (guint i = 0; i < MIN (n_fields, MAX_FIELDS); i++)
    {
      guint index;
      const guint offset = next_field (&stream, &index);
      g_autofree char *found = read_constant (layout, peek, pool, index);

      if (!stream.is_broken && g_strcmp0 (found, name) == 0)
        return offset;
    }
  return 0;
}
