#include "collect/symbols/symbol-table.h"

#include <string.h>

#include "collect/symbols/ranges.h"

#define VERSION_HIDDEN 0x8000

/* Better ones first. */
typedef enum
{
  SCOPE_EXPORTED,
  SCOPE_OLD_VERSION, /* exported for old programs only, like cfree */
  SCOPE_GLOBAL,
  SCOPE_LOCAL,
} Scope;

/* Names are looked up only for the symbols that are asked for, which leaves most of a string table on disk.
 */
typedef struct
{
  Elf *elf;
  guint32 strings;
  guint32 name : 30;
  guint32 scope : 2;
} Symbol;

struct WeftSymbolTable
{
  WeftImage *embedded; /* or NULL */
  GArray *symbols;
  GArray *ranges; /* the values are indexes of symbols */
};

static Elf_Scn *
find_section (Elf *elf, guint32 type, GElf_Shdr *header)
{
  Elf_Scn *section = NULL;

  while ((section = elf_nextscn (elf, section)) != NULL)
    if (gelf_getshdr (section, header) != NULL && header->sh_type == type)
      break;
  return section;
}

static gboolean
is_wanted (const GElf_Sym *symbol, gboolean is_data)
{
  const guint type = GELF_ST_TYPE (symbol->st_info);

  if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS || symbol->st_size == 0)
    return FALSE;
  return type == STT_NOTYPE || (is_data ? type == STT_OBJECT : type == STT_FUNC || type == STT_GNU_IFUNC);
}

static Scope
scope_of (const GElf_Sym *symbol, guint32 table_type, Elf_Data *versions, int index)
{
  GElf_Versym version;

  if (table_type != SHT_DYNSYM)
    return GELF_ST_BIND (symbol->st_info) == STB_LOCAL ? SCOPE_LOCAL : SCOPE_GLOBAL;
  return gelf_getversym (versions, index, &version) != NULL && (version & VERSION_HIDDEN) != 0
             ? SCOPE_OLD_VERSION
             : SCOPE_EXPORTED;
}

/* FALSE when there is no such table. */
static gboolean
add_table (WeftSymbolTable *self, Elf *elf, guint32 type, gboolean is_data)
{
  GElf_Shdr header;
  Elf_Data *versions = elf_getdata (find_section (elf, SHT_GNU_versym, &header), NULL);
  Elf_Data *table = elf_getdata (find_section (elf, type, &header), NULL);
  GElf_Sym entry;

  for (int i = 0; table != NULL && gelf_getsym (table, i, &entry) != NULL; i++)
    if (is_wanted (&entry, is_data) && entry.st_name < 1U << 30)
      {
        const Symbol symbol = { elf, header.sh_link, entry.st_name, scope_of (&entry, type, versions, i) };

        weft_ranges_add (self->ranges, entry.st_value, entry.st_value + entry.st_size, self->symbols->len);
        g_array_append_val (self->symbols, symbol);
      }
  return table != NULL;
}

/* MiniDebugInfo has only the symbols that are not exported, and mostly no build id. */
static void
add_embedded (WeftSymbolTable *self, const WeftImage *image, gboolean is_data)
{
  g_autofree char *build_id = weft_image_build_id (image);
  g_autofree char *embedded_id = NULL;

  self->embedded = weft_image_new_embedded (image);
  if (self->embedded == NULL)
    return;
  embedded_id = weft_image_build_id (self->embedded);
  if (embedded_id == NULL || g_strcmp0 (embedded_id, build_id) == 0)
    add_table (self, weft_image_elf (self->embedded), SHT_SYMTAB, is_data);
}

WeftSymbolTable *
weft_symbol_table_new (const WeftImage *image, const WeftImage *debug_file, gboolean is_data)
{
  WeftSymbolTable *self = g_new0 (WeftSymbolTable, 1);

  self->symbols = g_array_new (FALSE, FALSE, sizeof (Symbol));
  self->ranges = weft_ranges_new ();
  add_table (self, weft_image_elf (image), SHT_DYNSYM, is_data);
  if ((debug_file == NULL || !add_table (self, weft_image_elf (debug_file), SHT_SYMTAB, is_data))
      && !add_table (self, weft_image_elf (image), SHT_SYMTAB, is_data))
    add_embedded (self, image, is_data);
  weft_ranges_sort (self->ranges);
  return self;
}

void
weft_symbol_table_free (WeftSymbolTable *self)
{
  if (self == NULL)
    return;
  g_array_unref (self->symbols);
  g_array_unref (self->ranges);
  weft_image_free (self->embedded);
  g_free (self);
}

/* Lower is better: exported, then with few leading underscores, then by scope, then short. */
static guint64
rank_alias (const char *name, Scope scope)
{
  return (guint64) (scope >= SCOPE_GLOBAL) << 48 | MIN (strspn (name, "_"), 255) << 40 | (guint64) scope << 32
         | (guint32) strcspn (name, "@");
}

const char *
weft_symbol_table_find (const WeftSymbolTable *self, guint64 elf_address, guint64 *displacement)
{
  const WeftRange *innermost = weft_ranges_find (self->ranges, elf_address, NULL);
  guint64 best_rank = G_MAXUINT64;
  const char *best = NULL;

  for (const WeftRange *range = innermost; range != NULL && range->start == innermost->start;
       range = weft_ranges_find (self->ranges, elf_address, range))
    {
      const Symbol *symbol = &g_array_index (self->symbols, Symbol, range->value);
      const char *name = elf_strptr (symbol->elf, symbol->strings, symbol->name);

      if (name != NULL && name[0] != '\0' && rank_alias (name, symbol->scope) <= best_rank)
        {
          best = name;
          best_rank = rank_alias (name, symbol->scope);
          *displacement = elf_address - range->start;
        }
    }
  return best;
}
