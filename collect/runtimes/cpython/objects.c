/* Reads strings, and attributes of instances. Every name is compared on the way, so a wrong offset finds
 * nothing. */
#include "collect/runtimes/cpython/reader.h"

/* Each is counted from the end of the PyObject. */
#define TYPE_NAME 8
#define TYPE_FLAGS 152
#define TYPE_DICT_OFFSET 272
#define TYPE_SHARED_KEYS_IN_3_11 856
#define TYPE_SHARED_KEYS 864
#define DICT_KEYS 16
#define DICT_VALUES 24

#define FLAG_INLINE_VALUES (1 << 2)
#define FLAG_MANAGED_DICT (1 << 4)
#define MAX_ATTRIBUTES 256

typedef struct
{
  guint64 entries; /* the first key */
  guint stride;
  guint64 n_entries;
} Keys;

static guint64
type_of (const WeftPyReader *self, guint64 object)
{
  return weft_py_peek (self, object + self->layout.shape.header - sizeof (guint64));
}

gboolean
weft_py_object_is (const WeftPyReader *self, guint64 object, const char *type_name)
{
  return weft_peek_has_text (
      self->host->peek, weft_py_peek (self, type_of (self, object) + self->layout.shape.header + TYPE_NAME),
      type_name);
}

char *
weft_py_object_text (const WeftPyReader *self, guint64 string)
{
  WeftPyLook look;
  WeftPyText text;

  weft_py_look_init (&look, self);
  return weft_py_object_is (self, string, "str") && weft_py_copy_text (&look.note, string, &text)
             ? weft_py_text_decode (&text)
             : NULL;
}

/* A table of indexes comes before the entries. An entry is a key and a value, behind a hash unless the table
 * is of 3.11 or later and has only strings. */
static Keys
read_keys (const WeftPyReader *self, guint64 keys)
{
  const guint64 sizes = weft_py_peek (self, keys + 8);

  if (self->layout.shape.minor < 11)
    return (Keys){ keys + 40 + sizes * (sizes <= G_MAXUINT8 ? 1 : 2) + 8, 24,
                   weft_py_peek (self, keys + 32) };
  if ((guint8) (sizes >> 16) == 0)
    return (Keys){ keys + 32 + (1u << (sizes >> 8 & 0x1f)) + 8, 24, weft_py_peek (self, keys + 24) };
  return (Keys){ keys + 32 + (1u << (sizes >> 8 & 0x1f)), 16, weft_py_peek (self, keys + 24) };
}

/* @values is 0 when they lie beside the keys. */
static guint64
look_up (const WeftPyReader *self, guint64 keys_address, guint64 values, const char *name)
{
  const WeftPyShape *shape = &self->layout.shape;
  const Keys keys = read_keys (self, keys_address);

  for (guint64 i = 0; i < MIN (keys.n_entries, MAX_ATTRIBUTES); i++)
    {
      const guint64 entry = keys.entries + i * keys.stride;

      if (weft_peek_has_text (self->host->peek, weft_py_peek (self, entry) + shape->string_ascii, name))
        return weft_py_peek (self, values == 0 ? entry + 8 : values + (shape->minor >= 13 ? 8 : 0) + i * 8);
    }
  return 0;
}

/* From 3.11 an instance has only an array of values until someone asks for its dictionary. Each version keeps
 * the two elsewhere. */
guint64
weft_py_object_attribute (const WeftPyReader *self, guint64 object, const char *name)
{
  const guint header = self->layout.shape.header;
  const guint minor = self->layout.shape.minor;
  const guint64 type = type_of (self, object) + header;
  const guint64 flags = weft_py_peek (self, type + TYPE_FLAGS);
  guint64 values = 0;
  guint64 dict;

  if (minor < 11 || (flags & FLAG_MANAGED_DICT) == 0)
    dict = weft_py_peek (self, object + weft_py_peek (self, type + TYPE_DICT_OFFSET));
  else
    dict = weft_py_peek (self, object - (header > 16 ? 8 : 24));
  if (minor == 11 && dict == 0)
    values = weft_py_peek (self, object - 32);
  else if (minor == 12 && dict % 2 != 0)
    values = dict + 1;
  else if (minor >= 13 && dict == 0 && (flags & FLAG_INLINE_VALUES) != 0)
    values = object + header;
  if (values != 0)
    return look_up (self,
                    weft_py_peek (self, type + (minor == 11 ? TYPE_SHARED_KEYS_IN_3_11 : TYPE_SHARED_KEYS)),
                    values, name);
  return weft_py_object_is (self, dict, "dict")
             ? look_up (self, weft_py_peek (self, dict + header + DICT_KEYS),
                        weft_py_peek (self, dict + header + DICT_VALUES), name)
             : 0;
}
