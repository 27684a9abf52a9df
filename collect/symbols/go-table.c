/* The layouts are those of runtime/symtab.go. The table's first word tells the two that there are apart. */
#include "collect/symbols/go-table.h"

#include <string.h>

#include "trace/record.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define MAX_NAME_BYTES 4096
#define N_TRIED_TREES 16
#define NO_DATA G_MAXUINT32

/* Words of runtime.moduledata. Those after its types have moved between versions, and are searched. */
#define MODULE_TEXT 22
#define MODULE_BSS 28
#define MODULE_TYPES_1_18 35
#define MODULE_TYPES_1_20 37
#define MODULE_WORDS 48

/* Bytes into a function's record. */
#define FUNCTION_NAME 4
#define FUNCTION_SP 16
#define FUNCTION_FILE 20
#define FUNCTION_LINE 24
#define FUNCTION_N_TABLES 28
#define FUNCTION_UNIT 32
#define TABLE_INLINING 2
#define DATA_INLINE_TREE 3
#define DATA_WRAPPED 7
#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2

typedef struct
{
  guint32 magic;
  guint8 zeros[2];
  guint8 quantum;
  guint8 pointer_size;
  guint64 n_functions, n_files, unused, names, units, files, values, functions;
} Header;

typedef struct
{
  guint8 id;
  guint32 name;
  guint32 parent; /* a place in the outer function that stands for the call */
} InlinedCall;

struct WeftGoTable
{
  const WeftImage *image;
  const guint8 *bytes; /* from the header to the end of the file */
  gsize size;
  Header header;
  guint record_size; /* of a function; its last four bytes are its id, its flags, a gap and a count */
  guint64 text;
  guint64 data; /* what the offsets of the functions' data count from; 0 if it was not found */
  WeftGoRange types;
  WeftGoRange bss;
  int wrapper_id;
  guint64 stand_in; /* the entry of runtime.systemstack_switch */
  guint64 callback; /* and of runtime.cgocallback, which has the same frame on both its stacks */
};

/* Stripping keeps both. The first came with Go 1.13, and a reproducible build may leave out the second. */
gboolean
weft_image_is_go (const WeftImage *image)
{
  return weft_image_section (image, ".go.buildinfo") != NULL
         || weft_image_section (image, ".note.go.buildid") != NULL;
}

/* Goes through the sections of one @type. Returns their contents. */
static const guint8 *
next_section (const WeftImage *image, guint type, Elf_Scn **section, GElf_Shdr *header)
{
  while ((*section = elf_nextscn (weft_image_elf (image), *section)) != NULL)
    if (gelf_getshdr (*section, header) != NULL && header->sh_type == type
        && (header->sh_flags & SHF_ALLOC) != 0 && (header->sh_flags & SHF_EXECINSTR) == 0
        && weft_image_bytes (image, header->sh_offset, header->sh_size) != NULL)
      return weft_image_bytes (image, header->sh_offset, header->sh_size);
  return NULL;
}

/* Some linkers leave a pointer's value only in its relocation, and a zero or a wrong one in its place. */
gboolean
weft_go_read_pointers (const WeftImage *image, guint64 address, guint64 *words, guint n)
{
  const guint8 *bytes = weft_image_data (image, address, n * sizeof *words);
  Elf_Scn *section = NULL;
  GElf_Shdr header;
  Elf64_Rela entry;

  if (bytes == NULL)
    return FALSE;
  memcpy (words, bytes, n * sizeof *words);
  while ((bytes = next_section (image, SHT_RELA, &section, &header)) != NULL)
    for (gsize at = 0; at + sizeof entry <= header.sh_size; at += sizeof entry)
      {
        memcpy (&entry, bytes + at, sizeof entry);
        if (entry.r_offset - address < n * sizeof *words && ELF64_R_SYM (entry.r_info) == 0)
          words[(entry.r_offset - address) / sizeof *words] = (guint64) entry.r_addend;
      }
  return TRUE;
}

/* 0 outside the file. */
static guint32
u32_at (const WeftGoTable *self, guint64 offset)
{
  guint32 value = 0;

  if (offset <= self->size - sizeof value)
    memcpy (&value, self->bytes + offset, sizeof value);
  return value;
}

static const char *
text_at (const WeftGoTable *self, guint64 offset)
{
  return offset < self->size
                 && memchr (self->bytes + offset, '\0', MIN (self->size - offset, MAX_NAME_BYTES)) != NULL
             ? (const char *) self->bytes + offset
             : NULL;
}

static guint32
field (const WeftGoTable *self, const WeftGoFunction *function, guint64 offset)
{
  return u32_at (self, (guint64) (function->record - self->bytes) + offset);
}

static gboolean
function_at (const WeftGoTable *self, guint64 index, WeftGoFunction *function)
{
  const guint64 offset = self->header.functions + u32_at (self, self->header.functions + 8 * index + 4);
  const guint64 entry = self->text + u32_at (self, offset);
  const guint8 *tail;

  if (offset > self->size - self->record_size)
    return FALSE;
  tail = self->bytes + offset + self->record_size - 4;
  *function = (WeftGoFunction){ entry,
                                text_at (self, self->header.names + u32_at (self, offset + FUNCTION_NAME)),
                                (tail[1] & FLAG_TOP_FRAME) != 0,
                                (tail[1] & FLAG_WRITES_SP) != 0 && entry != self->callback,
                                tail[0] == self->wrapper_id,
                                entry == self->stand_in,
                                self->bytes + offset };
  return function->name != NULL;
}

static guint32
read_varint (const WeftGoTable *self, guint64 *at)
{
  guint32 value = 0;

  for (guint shift = 0; shift < 32 && *at < self->size; shift += 7)
    {
      const guint8 byte = self->bytes[(*at)++];

      value |= (guint32) (byte & 0x7f) << shift;
      if (byte < 0x80)
        return value;
    }
  return 0;
}

/* A table is pairs of a change in its value and the length of the code that has it. -1 for none. */
static gint32
value_at (const WeftGoTable *self, const WeftGoFunction *function, guint32 table, guint64 address)
{
  guint64 at = self->header.values + table;
  guint64 end = function->entry;
  guint32 value = G_MAXUINT32;

  while (table != 0)
    {
      const guint32 change = read_varint (self, &at);
      const guint32 length = read_varint (self, &at);

      if (length == 0 || (change == 0 && end != function->entry))
        break;
      value += (change >> 1) ^ -(change & 1);
      end += (guint64) length * self->header.quantum;
      if (address < end)
        return (gint32) value;
    }
  return -1;
}

static const guint8 *
data_of (const WeftGoTable *self, const WeftGoFunction *function, guint index, guint64 skip, gsize size)
{
  const guint64 n_tables = field (self, function, FUNCTION_N_TABLES);
  const guint32 offset = index < function->record[self->record_size - 1]
                             ? field (self, function, self->record_size + 4 * (n_tables + index))
                             : NO_DATA;

  return offset != NO_DATA && self->data != 0
             ? weft_image_data (self->image, self->data + offset + skip, size)
             : NULL;
}

static gint32
inline_index (const WeftGoTable *self, const WeftGoFunction *function, guint64 address)
{
  return field (self, function, FUNCTION_N_TABLES) > TABLE_INLINING ? value_at (
             self, function, field (self, function, self->record_size + 4 * TABLE_INLINING), address)
                                                                    : -1;
}

static gboolean
inlined_call (const WeftGoTable *self, const WeftGoFunction *function, gint32 index, InlinedCall *call)
{
  const gboolean is_old = self->header.magic == MAGIC_1_18;
  const gsize size = is_old ? 20 : 16;
  const guint8 *bytes = index >= 0 ? data_of (self, function, DATA_INLINE_TREE, index * size, size) : NULL;

  if (bytes == NULL)
    return FALSE;
  call->id = bytes[is_old ? 2 : 0];
  memcpy (&call->name, bytes + (is_old ? 12 : 4), sizeof call->name);
  memcpy (&call->parent, bytes + (is_old ? 16 : 8), sizeof call->parent);
  return TRUE;
}

/* With the right base, the first inlined call of each function has a name, and lies in that function. */
static gboolean
has_sound_trees (const WeftGoTable *self)
{
  WeftGoFunction function;
  InlinedCall call;
  guint n_sound = 0;

  for (guint64 i = 0; i < self->header.n_functions && n_sound < N_TRIED_TREES; i++)
    if (function_at (self, i, &function) && inlined_call (self, &function, 0, &call))
      {
        if (call.name == 0 || call.name >= self->header.units - self->header.names
            || self->bytes[self->header.names + call.name - 1] != '\0'
            || weft_go_table_frame_size (self, &function, function.entry + call.parent) < 0)
          return FALSE;
        n_sound++;
      }
  return n_sound == N_TRIED_TREES;
}

/* The runtime's description of the module begins with pointers to the table and to its names. */
static gboolean
take_module (WeftGoTable *self, guint64 table, guint64 address)
{
  const guint types = self->header.magic == MAGIC_1_18 ? MODULE_TYPES_1_18 : MODULE_TYPES_1_20;
  guint64 words[MODULE_WORDS];

  if (!weft_go_read_pointers (self->image, address, words, MODULE_WORDS) || words[0] != table
      || words[1] != table + self->header.names)
    return FALSE;
  self->text = words[MODULE_TEXT];
  self->bss = (WeftGoRange){ words[MODULE_BSS], words[MODULE_BSS + 1] };
  self->types = (WeftGoRange){ words[types], MAX (words[types + 1], words[types + 2]) };
  for (guint i = types; i < MODULE_WORDS; i++)
    {
      self->data = words[i];
      if (weft_image_data (self->image, self->data, 1) != NULL && has_sound_trees (self))
        return TRUE;
    }
  self->data = 0;
  return TRUE;
}

static gboolean
find_module (WeftGoTable *self, guint64 table)
{
  Elf_Scn *section = NULL;
  const guint8 *bytes;
  GElf_Shdr header;
  Elf64_Rela entry;

  while ((bytes = next_section (self->image, SHT_PROGBITS, &section, &header)) != NULL)
    for (gsize at = 0; (header.sh_flags & SHF_WRITE) != 0 && at + sizeof table <= header.sh_size;
         at += sizeof table)
      if (memcmp (bytes + at, &table, sizeof table) == 0 && take_module (self, table, header.sh_addr + at))
        return TRUE;
  while ((bytes = next_section (self->image, SHT_RELA, &section, &header)) != NULL)
    for (gsize at = 0; at + sizeof entry <= header.sh_size; at += sizeof entry)
      {
        memcpy (&entry, bytes + at, sizeof entry);
        if ((guint64) entry.r_addend == table && take_module (self, table, entry.r_offset))
          return TRUE;
      }
  return FALSE;
}

static gboolean
take_table (WeftGoTable *self, const GElf_Shdr *section, guint64 at)
{
  const Header *header = &self->header;

  self->bytes = weft_image_bytes (self->image, section->sh_offset + at, sizeof *header);
  if (self->bytes == NULL)
    return FALSE;
  self->size = weft_image_size (self->image) - section->sh_offset - at;
  memcpy (&self->header, self->bytes, sizeof *header);
  self->record_size = header->magic == MAGIC_1_18 ? 40 : 44;
  return (header->magic == MAGIC_1_18 || header->magic == MAGIC_1_20) && header->pointer_size == 8
         && (header->quantum == 1 || header->quantum == 4) && header->names < header->units
         && header->units <= header->files && header->files <= header->values
         && header->values <= header->functions && header->functions < self->size
         && header->n_functions < (self->size - header->functions) / 8
         && find_module (self, section->sh_addr + at);
}

/* In a position-independent program the table may lie anywhere in a larger section. */
static gboolean
find_table (WeftGoTable *self)
{
  static const char *const names[] = { ".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro" };
  GElf_Shdr header;

  for (gsize i = 0; i < G_N_ELEMENTS (names); i++)
    if (gelf_getshdr (weft_image_section (self->image, names[i]), &header) != NULL
        && weft_image_bytes (self->image, header.sh_offset, header.sh_size) != NULL)
      for (guint64 at = 0; at < header.sh_size; at += 8)
        if (take_table (self, &header, at))
          return TRUE;
  return FALSE;
}

WeftGoTable *
weft_go_table_new (const WeftImage *image)
{
  WeftGoTable self = { image, .wrapper_id = -1 };
  WeftGoFunction function;

  if (!weft_image_is_go (image) || !find_table (&self))
    return NULL;
  /* The ids are renumbered between versions, but this function has always had that of a wrapper. */
  for (guint64 i = 0; i < self.header.n_functions && self.wrapper_id < 0; i++)
    if (function_at (&self, i, &function) && strcmp (function.name, "runtime.deferreturn") == 0
        && function.record[self.record_size - 4] != 0)
      self.wrapper_id = function.record[self.record_size - 4];
  self.stand_in = weft_go_table_entry (&self, "runtime.systemstack_switch");
  self.callback = weft_go_table_entry (&self, "runtime.cgocallback");
  return g_memdup2 (&self, sizeof self);
}

void
weft_go_table_free (WeftGoTable *self)
{
  g_free (self);
}

WeftGoRange
weft_go_table_text (const WeftGoTable *self)
{
  return (WeftGoRange){ self->text,
                        self->text + u32_at (self, self->header.functions + 8 * self->header.n_functions) };
}

WeftGoRange
weft_go_table_types (const WeftGoTable *self)
{
  return self->types;
}

WeftGoRange
weft_go_table_bss (const WeftGoTable *self)
{
  return self->bss;
}

/* Go's own linker lists the C functions that it links too, but knows nothing else of them. Before Go 1.21
 * the stand-in's return address is its entry, so the byte before counts as its own. */
gboolean
weft_go_table_find (const WeftGoTable *self, guint64 address, WeftGoFunction *function)
{
  const guint64 offset = address + (address + 1 == self->stand_in) - self->text;
  guint64 low = 0;
  guint64 high = self->header.n_functions;

  if (offset < u32_at (self, self->header.functions)
      || offset >= u32_at (self, self->header.functions + 8 * high))
    return FALSE;
  while (high - low > 1)
    {
      const guint64 middle = low + (high - low) / 2;

      *(u32_at (self, self->header.functions + 8 * middle) <= offset ? &low : &high) = middle;
    }
  return function_at (self, low, function) && field (self, function, FUNCTION_SP) != 0;
}

guint64
weft_go_table_entry (const WeftGoTable *self, const char *name)
{
  WeftGoFunction function;

  for (guint64 i = 0; i < self->header.n_functions; i++)
    if (function_at (self, i, &function) && !function.is_wrapper && strcmp (function.name, name) == 0)
      return function.entry;
  return 0;
}

gint32
weft_go_table_frame_size (const WeftGoTable *self, const WeftGoFunction *function, guint64 address)
{
  return value_at (self, function, field (self, function, FUNCTION_SP), address);
}

guint64
weft_go_table_unwrap (const WeftGoTable *self, const WeftGoFunction *function)
{
  const guint8 *bytes = data_of (self, function, DATA_WRAPPED, 0, sizeof (guint32));
  WeftGoFunction wrapped;
  guint32 offset;

  if (bytes == NULL)
    return function->entry;
  memcpy (&offset, bytes, sizeof offset);
  return weft_go_table_find (self, self->text + offset, &wrapped) ? wrapped.entry : function->entry;
}

gboolean
weft_go_table_only_wraps (const WeftGoTable *self, const WeftGoFunction *function, guint64 address)
{
  InlinedCall call;

  if (!function->is_wrapper)
    return FALSE;
  for (guint depth = 0; depth < WEFT_MAX_INLINE_DEPTH
                        && inlined_call (self, function, inline_index (self, function, address), &call);
       depth++, address = function->entry + call.parent)
    if (call.id != self->wrapper_id)
      return FALSE;
  return TRUE;
}

/* The arguments of a generic function are the compiler's shapes, which Go too prints as dots. */
static char *
shorten (const char *name)
{
  const char *open = name != NULL ? strchr (name, '[') : NULL;
  const char *close = open != NULL ? strrchr (open, ']') : NULL;

  return close != NULL ? g_strdup_printf ("%.*s[...%s", (int) (open - name), name, close) : g_strdup (name);
}

static void
add_frame (const WeftGoTable *self, const WeftGoFunction *function, const char *name, guint64 address,
           GArray *frames)
{
  const gint32 file = value_at (self, function, field (self, function, FUNCTION_FILE), address);
  const gint32 line = value_at (self, function, field (self, function, FUNCTION_LINE), address);
  const guint64 place = (guint64) field (self, function, FUNCTION_UNIT) + (guint32) file;
  const guint32 path = file >= 0 ? u32_at (self, self->header.units + 4 * place) : NO_DATA;
  const WeftSourceFrame frame = { shorten (name),
                                  path != NO_DATA ? g_strdup (text_at (self, self->header.files + path))
                                                  : NULL,
                                  (guint) MAX (line, 0) };

  g_array_append_val (frames, frame);
}

gboolean
weft_go_table_name (const WeftGoTable *self, guint64 address, GArray *frames)
{
  const guint n_before = frames->len;
  WeftGoFunction function;
  InlinedCall call;

  if (!weft_go_table_find (self, address, &function))
    return FALSE;
  for (guint depth = 1; depth < WEFT_MAX_INLINE_DEPTH
                        && inlined_call (self, &function, inline_index (self, &function, address), &call);
       depth++, address = function.entry + call.parent)
    if (call.id != self->wrapper_id)
      add_frame (self, &function, text_at (self, self->header.names + call.name), address, frames);
  /* Without the tree, the line of inlined code would pass for the outer function's. */
  if (inline_index (self, &function, address) >= 0)
    g_array_append_vals (frames, &(WeftSourceFrame){ shorten (function.name) }, 1);
  else if (!function.is_wrapper || frames->len == n_before)
    add_frame (self, &function, function.name, address, frames);
  return TRUE;
}

gboolean
weft_go_function_begins_stack (const WeftGoFunction *function)
{
  return function->is_outermost || strcmp (function->name, "runtime.mcall") == 0
         || strcmp (function->name, "runtime.morestack") == 0;
}

gboolean
weft_go_function_is_injected (const WeftGoFunction *function)
{
  return strcmp (function->name, "runtime.asyncPreempt") == 0
         || strcmp (function->name, "runtime.sigpanic") == 0;
}
