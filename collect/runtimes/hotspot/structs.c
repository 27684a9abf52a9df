#include "collect/runtimes/hotspot/structs.h"

#include <string.h>

#define MAX_ENTRIES 8192
#define MAX_TEXT_BYTES (32 << 20)
#define SAFEPOINT_COUNTER "_ZN20SafepointSynchronize18_safepoint_counterE"

/* The exported variables, less their prefix "gHotSpotVM". */
typedef enum
{
  COLUMN_START,
  COLUMN_STRIDE,
  COLUMN_NAME,
  COLUMN_VALUE,
  COLUMN_FIELD,
  COLUMN_IS_STATIC,
  COLUMN_ADDRESS,
  N_COLUMNS
} Column;

static const struct
{
  gboolean is_int;
  const char *exports[N_COLUMNS];
} tables[] = {
  { FALSE,
    { "Structs", "StructEntryArrayStride", "StructEntryTypeNameOffset", "StructEntryOffsetOffset",
      "StructEntryFieldNameOffset", "StructEntryIsStaticOffset", "StructEntryAddressOffset" } },
  { FALSE, { "Types", "TypeEntryArrayStride", "TypeEntryTypeNameOffset", "TypeEntrySizeOffset" } },
  { TRUE,
    { "IntConstants", "IntConstantEntryArrayStride", "IntConstantEntryNameOffset",
      "IntConstantEntryValueOffset" } },
  { FALSE,
    { "LongConstants", "LongConstantEntryArrayStride", "LongConstantEntryNameOffset",
      "LongConstantEntryValueOffset" } },
};

struct WeftJvmFile
{
  guint64 exports[G_N_ELEMENTS (tables)][N_COLUMNS];
  guint64 safepoints; /* which the tables leave out; or 0 */
  /* The names lie all over the constant data, most of which a process has never paged in. */
  guint64 text_address;
  gsize text_size;
  char *text;
};

struct WeftJvmStructs
{
  const WeftJvmFile *file;
  WeftPeek *peek;
  guint64 bias;
  GHashTable *values; /* name -> guint64 */
};

WeftJvmFile *
weft_jvm_file_new (const WeftImage *image)
{
  WeftJvmFile file = { 0 };
  const guint8 *text;
  GElf_Shdr header;
  GElf_Sym symbol;

  for (gsize i = 0; i < G_N_ELEMENTS (tables); i++)
    for (Column k = 0; k < N_COLUMNS && tables[i].exports[k] != NULL; k++)
      {
        g_autofree char *name = g_strconcat ("gHotSpotVM", tables[i].exports[k], NULL);

        if (!weft_image_find_export (image, name, &symbol))
          return NULL;
        file.exports[i][k] = symbol.st_value;
      }
  if (weft_image_find_symbol (image, SAFEPOINT_COUNTER, &symbol))
    file.safepoints = symbol.st_value;
  if (gelf_getclass (weft_image_elf (image)) == ELFCLASS64
      && gelf_getshdr (weft_image_section (image, ".rodata"), &header) != NULL
      && header.sh_size <= MAX_TEXT_BYTES
      && (text = weft_image_data (image, header.sh_addr, header.sh_size)) != NULL)
    {
      file.text_address = header.sh_addr;
      file.text_size = header.sh_size;
      file.text = memcpy (g_malloc0 (header.sh_size + 1), text, header.sh_size);
    }
  return g_memdup2 (&file, sizeof file);
}

void
weft_jvm_file_free (WeftJvmFile *self)
{
  g_free (self->text);
  g_free (self);
}

/* What the pointer at @address points to, or NULL. */
static const char *
read_name (const WeftJvmStructs *self, guint64 address)
{
  const guint64 offset = weft_peek_u64 (self->peek, address) - self->bias - self->file->text_address;

  return offset < self->file->text_size ? self->file->text + offset : NULL;
}

static void
read_table (WeftJvmStructs *self, gsize table)
{
  guint64 columns[N_COLUMNS] = { 0 };

  for (Column k = 0; k < N_COLUMNS && tables[table].exports[k] != NULL; k++)
    columns[k] = weft_peek_u64 (self->peek, self->bias + self->file->exports[table][k]);
  for (guint i = 0; i < MAX_ENTRIES; i++)
    {
      const guint64 entry = columns[COLUMN_START] + i * columns[COLUMN_STRIDE];
      const char *name = read_name (self, entry + columns[COLUMN_NAME]);
      const char *field = columns[COLUMN_FIELD] != 0 ? read_name (self, entry + columns[COLUMN_FIELD]) : NULL;
      const gboolean is_static =
          field != NULL && weft_peek_u32 (self->peek, entry + columns[COLUMN_IS_STATIC]) != 0;
      const guint64 place = entry + columns[is_static ? COLUMN_ADDRESS : COLUMN_VALUE];
      const guint64 value = tables[table].is_int ? (guint64) (gint32) weft_peek_u32 (self->peek, place)
                                                 : weft_peek_u64 (self->peek, place);

      if (name == NULL)
        return;
      g_hash_table_insert (
          self->values, field != NULL ? g_strdup_printf ("%.99s::%.99s", name, field) : g_strndup (name, 99),
          g_memdup2 (&value, sizeof value));
    }
}

WeftJvmStructs *
weft_jvm_structs_new (const WeftJvmFile *file, WeftPeek *peek, guint64 bias)
{
  WeftJvmStructs *self = g_new (WeftJvmStructs, 1);

  *self =
      (WeftJvmStructs){ file, peek, bias, g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free) };
  for (gsize i = 0; i < G_N_ELEMENTS (tables); i++)
    read_table (self, i);
  return self;
}

void
weft_jvm_structs_free (WeftJvmStructs *self)
{
  g_hash_table_unref (self->values);
  g_free (self);
}

gboolean
weft_jvm_structs_find (const WeftJvmStructs *self, const char *names, guint64 *value)
{
  g_auto (GStrv) list = g_strsplit (names, "|", -1);

  for (char **name = list; *name != NULL; name++)
    {
      const guint64 *found = g_hash_table_lookup (self->values, *name);

      if (found != NULL)
        {
          *value = *found;
          return TRUE;
        }
    }
  return FALSE;
}

guint64
weft_jvm_structs_safepoints (const WeftJvmStructs *self)
{
  return self->file->safepoints != 0 ? self->bias + self->file->safepoints : 0;
}

gboolean
weft_jvm_structs_is_on (const WeftJvmStructs *self, const char *option)
{
  guint64 flags, count, size, name, address;
  guint8 value;

  if (!weft_jvm_structs_find (self, "JVMFlag::flags", &flags)
      || !weft_jvm_structs_find (self, "JVMFlag::numFlags", &count)
      || !weft_jvm_structs_find (self, "JVMFlag", &size)
      || !weft_jvm_structs_find (self, "JVMFlag::_name", &name)
      || !weft_jvm_structs_find (self, "JVMFlag::_addr", &address))
    return FALSE;
  flags = weft_peek_u64 (self->peek, flags);
  count = MIN (weft_peek_u64 (self->peek, count), MAX_ENTRIES);
  for (guint64 flag = flags; count-- > 0; flag += size)
    if (g_strcmp0 (read_name (self, flag + name), option) == 0)
      return weft_peek_read (self->peek, weft_peek_u64 (self->peek, flag + address), &value, 1) && value != 0;
  return FALSE;
}
