#include "collect/runtimes/cpython/code.h"

#include <string.h>

/* A program can make code without end. Each of the two generations holds this much. */
#define GENERATION_BYTES (4u << 20)
#define BYTES_PER_CODE 256
#define MAX_TABLE_BYTES (256u << 10)

/* The forms of an entry from 3.11, as CPython's InternalDocs/code_objects.md has them. */
#define FORM_SAME_LINE 10
#define FORM_NO_COLUMNS 13
#define FORM_LONG 14
#define FORM_NO_LINE 15
#define ENTRY_BEGINS 0x80
#define VARINT_GOES_ON 0x40
#define NO_LINE_IN_3_10 (-128)

struct WeftPyCodes
{
  WeftRuntimeHost *host;
  GHashTable *young, *old; /* sets of WeftPyCode */
  gsize n_young_bytes;
};

static void
code_free (gpointer data)
{
  WeftPyCode *self = data;

  g_free (self->name);
  g_free (self->file);
  g_free (self);
}

static GHashTable *
generation_new (void)
{
  return g_hash_table_new_full (g_int64_hash, g_int64_equal, code_free, NULL);
}

WeftPyCodes *
weft_py_codes_new (WeftRuntimeHost *host)
{
  return g_memdup2 (&(WeftPyCodes){ host, generation_new (), generation_new () }, sizeof (WeftPyCodes));
}

void
weft_py_codes_free (WeftPyCodes *self)
{
  g_hash_table_unref (self->young);
  g_hash_table_unref (self->old);
  g_free (self);
}

char *
weft_py_text_decode (const WeftPyText *text)
{
  g_autoptr (GString) out = g_string_new (NULL);

  if ((text->width != 1 && text->width != 2 && text->width != 4) || text->size > sizeof text->bytes)
    return NULL;
  for (gsize at = 0; at + text->width <= text->size; at += text->width)
    {
      gunichar character = 0;

      memcpy (&character, text->bytes + at, text->width);
      if (character == 0)
        return NULL;
      g_string_append_unichar (out, g_unichar_validate (character) ? character : 0xfffd);
    }
  return g_string_free (g_steal_pointer (&out), FALSE);
}

/* Long functions are seldom made and freed in a moment, so the rest of the table is still there. */
static WeftPyCode *
read_table (WeftPeek *peek, const WeftPyCodeCopy *copy, gsize n_copied)
{
  const gsize size = CLAMP (copy->table_size, n_copied, MAX_TABLE_BYTES);
  WeftPyCode *code = g_malloc0 (sizeof *code + size);

  code->table_size = size;
  if (size == n_copied || !weft_peek_read (peek, copy->table_address, code->table, size)
      || memcmp (code->table, copy->table, n_copied) != 0)
    {
      code->table_size = n_copied;
      memcpy (code->table, copy->table, n_copied);
    }
  return code;
}

gboolean
weft_py_codes_add (WeftPyCodes *self, guint64 key, const WeftPyCodeCopy *copy, gsize size)
{
  const gsize head_size = G_STRUCT_OFFSET (WeftPyCodeCopy, table);
  WeftPyCode *code;

  if (g_hash_table_contains (self->young, &key))
    return TRUE;
  if (size < head_size || size > sizeof *copy)
    return FALSE;
  code = read_table (self->host->peek, copy, size - head_size);
  code->key = key;
  code->name = weft_py_text_decode (&copy->name);
  code->file = weft_py_text_decode (&copy->file);
  code->first_line = copy->first_line;
  if (code->name == NULL || code->file == NULL)
    {
      code_free (code);
      return FALSE;
    }
  if (self->n_young_bytes > GENERATION_BYTES)
    {
      g_hash_table_unref (self->old);
      self->old = self->young;
      self->young = generation_new ();
      self->n_young_bytes = 0;
      self->host->forget (self->host);
    }
  self->n_young_bytes += BYTES_PER_CODE + code->table_size;
  g_hash_table_add (self->young, code);
  return TRUE;
}

const WeftPyCode *
weft_py_codes_find (const WeftPyCodes *self, guint64 key)
{
  const WeftPyCode *code = g_hash_table_lookup (self->young, &key);

  return code != NULL ? code : g_hash_table_lookup (self->old, &key);
}

/* Pairs of a step in the code and a step in the lines, both taken together. */
static gint64
line_in_3_9 (const WeftPyCode *self, guint offset)
{
  gint64 line = self->first_line;
  guint end = 0;

  for (gsize i = 0; i + 1 < self->table_size && (end += self->table[i]) <= offset; i += 2)
    line += (gint8) self->table[i + 1];
  return end <= offset && self->table_size == WEFT_PY_TABLE_BYTES ? 0 : line;
}

/* Pairs of a length of code and the step to its line. */
static gint64
line_in_3_10 (const WeftPyCode *self, guint offset)
{
  gint64 line = self->first_line;
  guint end = 0;

  for (gsize i = 0; i + 1 < self->table_size; i += 2)
    {
      const gint8 step = (gint8) self->table[i + 1];

      line += step != NO_LINE_IN_3_10 ? step : 0;
      end += self->table[i];
      if (end > offset)
        return step != NO_LINE_IN_3_10 ? line : 0;
    }
  return 0;
}

static gint64
read_signed_varint (const WeftPyCode *self, gsize at)
{
  gint64 value = 0;

  for (guint shift = 0; at < self->table_size && shift < 32; shift += 6)
    {
      value |= (gint64) (self->table[at] % VARINT_GOES_ON) << shift;
      if ((self->table[at++] & VARINT_GOES_ON) == 0)
        return value % 2 != 0 ? -(value / 2) : value / 2;
    }
  return G_MININT32;
}

static gint64
line_from_3_11 (const WeftPyCode *self, guint offset)
{
  gint64 line = self->first_line;
  guint end = 0;

  for (gsize i = 0; i < self->table_size; i++)
    {
      const guint form = self->table[i] >> 3 & 0xf;

      if ((self->table[i] & ENTRY_BEGINS) == 0)
        continue;
      if (form == FORM_NO_COLUMNS || form == FORM_LONG)
        line += read_signed_varint (self, i + 1);
      else if (form >= FORM_SAME_LINE && form != FORM_NO_LINE)
        line += form - FORM_SAME_LINE;
      end += 2 * ((self->table[i] & 7) + 1);
      if (end > offset)
        return form != FORM_NO_LINE ? line : 0;
    }
  return 0;
}

guint
weft_py_code_line (const WeftPyCode *self, guint minor, guint place)
{
  const gint64 line = place < 2     ? self->first_line
                      : minor == 9  ? line_in_3_9 (self, place - 2)
                      : minor == 10 ? line_in_3_10 (self, place - 2)
                                    : line_from_3_11 (self, place - 2);

  return line > 0 && line <= G_MAXINT32 ? line : 0;
}
