#include "collect/symbols/image.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <inttypes.h>
#include <lzma.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Enough for the program headers and the build id that linkers put after them. */
#define HEAD_BYTES 1024
#define MAX_EMBEDDED_BYTES (128UL << 20)

struct WeftImage
{
  guint8 *bytes;
  gsize size;
  Elf *elf;
  Dwarf *dwarf;
  GArray *segments; /* GElf_Phdr, the loadable ones */
  gsize head_size;
  guint8 head[HEAD_BYTES];
};

static void
replace_lost_page (int number, siginfo_t *info, void *context)
{
  const int saved_errno = errno;
  const gsize page_size = getpagesize ();
  char *page = (char *) info->si_addr - (guintptr) info->si_addr % page_size;

  if (info->si_code != BUS_ADRERR
      || mmap (page, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0)
             == MAP_FAILED)
    {
      signal (number, SIG_DFL);
      raise (number);
    }
  errno = saved_errno;
}

void
weft_image_init (void)
{
  elf_version (EV_CURRENT);
  sigaction (SIGBUS, &(struct sigaction){ .sa_sigaction = replace_lost_page, .sa_flags = SA_SIGINFO }, NULL);
}

static WeftImage *
adopt_mapping (guint8 *bytes, gsize size)
{
  g_autoptr (WeftImage) self = g_new0 (WeftImage, 1);
  GElf_Ehdr header;
  GElf_Phdr segment;

  self->bytes = bytes;
  self->size = size;
  self->segments = g_array_new (FALSE, FALSE, sizeof (GElf_Phdr));
  self->elf = elf_memory ((char *) bytes, size);
  if (self->elf == NULL || gelf_getehdr (self->elf, &header) == NULL)
    return NULL;

  for (int i = 0; i < header.e_phnum && gelf_getphdr (self->elf, i, &segment) != NULL; i++)
    if (segment.p_type == PT_LOAD)
      g_array_append_val (self->segments, segment);
  self->head_size = MIN (MIN (size, HEAD_BYTES), header.e_shoff != 0 ? header.e_shoff : size);
  memcpy (self->head, bytes, self->head_size);
  return g_steal_pointer (&self);
}

WeftImage *
weft_image_new (int fd)
{
  struct stat info;
  void *bytes;

  if (fstat (fd, &info) != 0)
    return NULL;
  bytes = mmap (NULL, info.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, 0);
  return bytes != MAP_FAILED ? adopt_mapping (bytes, info.st_size) : NULL;
}

WeftImage *
weft_image_new_vdso (void)
{
  const Elf64_Ehdr *header = GSIZE_TO_POINTER (getauxval (AT_SYSINFO_EHDR));
  gsize size;
  void *bytes;

  if (header == NULL)
    return NULL;
  size = header->e_shoff + (gsize) header->e_shnum * header->e_shentsize;
  bytes = mmap (NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return bytes != MAP_FAILED ? adopt_mapping (memcpy (bytes, header, size), size) : NULL;
}

WeftImage *
weft_image_new_embedded (const WeftImage *outer)
{
  const Elf_Data *packed = elf_rawdata (weft_image_section (outer, ".gnu_debugdata"), NULL);
  guint64 memory_limit = MAX_EMBEDDED_BYTES;
  gsize n_read = 0;
  gsize size = 0;
  guint8 *bytes;

  if (packed == NULL)
    return NULL;
  bytes = mmap (NULL, MAX_EMBEDDED_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                -1, 0);
  if (bytes == MAP_FAILED)
    return NULL;
  if (lzma_stream_buffer_decode (&memory_limit, 0, NULL, packed->d_buf, &n_read, packed->d_size, bytes, &size,
                                 MAX_EMBEDDED_BYTES)
          == LZMA_OK
      && mremap (bytes, MAX_EMBEDDED_BYTES, size, 0) != MAP_FAILED)
    return adopt_mapping (bytes, size);
  munmap (bytes, MAX_EMBEDDED_BYTES);
  return NULL;
}

void
weft_image_free (WeftImage *self)
{
  if (self == NULL)
    return;
  dwarf_end (self->dwarf);
  elf_end (self->elf);
  g_array_unref (self->segments);
  munmap (self->bytes, self->size);
  g_free (self);
}

gboolean
weft_image_is_intact (const WeftImage *self)
{
  return memcmp (self->head, self->bytes, self->head_size) == 0;
}

char *
weft_build_id_text (const guint8 *bytes, gsize size)
{
  static const char digits[] = "0123456789abcdef";
  char *text = g_malloc0 (2 * size + 1);

  for (gsize i = 0; i < size; i++)
    {
      text[2 * i] = digits[bytes[i] >> 4];
      text[2 * i + 1] = digits[bytes[i] & 15];
    }
  return text;
}

char *
weft_image_build_id (const WeftImage *self)
{
  const void *bytes;
  const ssize_t size = dwelf_elf_gnu_build_id (self->elf, &bytes);

  return size > 0 ? weft_build_id_text (bytes, size) : NULL;
}

Elf *
weft_image_elf (const WeftImage *self)
{
  return self->elf;
}

const guint8 *
weft_image_bytes (const WeftImage *self, guint64 offset, gsize size)
{
  return offset <= self->size && size <= self->size - offset ? self->bytes + offset : NULL;
}

gsize
weft_image_size (const WeftImage *self)
{
  return self->size;
}

/* "" for a section without a name or without contents. */
static const char *
section_name (const WeftImage *self, Elf_Scn *section, GElf_Shdr *header)
{
  const char *name = NULL;
  size_t names;

  if (elf_getshdrstrndx (self->elf, &names) == 0 && gelf_getshdr (section, header) != NULL
      && header->sh_type != SHT_NOBITS)
    name = elf_strptr (self->elf, names, header->sh_name);
  return name != NULL ? name : "";
}

Elf_Scn *
weft_image_section (const WeftImage *self, const char *name)
{
  Elf_Scn *section = NULL;
  GElf_Shdr header;

  while ((section = elf_nextscn (self->elf, section)) != NULL)
    if (strcmp (section_name (self, section, &header), name) == 0)
      break;
  return section;
}

/* What follows ".debug_" or the older ".zdebug_", or NULL. */
static const char *
dwarf_section_kind (const char *name)
{
  return g_str_has_prefix (name, ".debug_") || g_str_has_prefix (name, ".zdebug_") ? strchr (name, '_') + 1
                                                                                   : NULL;
}

gboolean
weft_image_has_dwarf (const WeftImage *self, const char *kind)
{
  Elf_Scn *section = NULL;
  GElf_Shdr header;

  while ((section = elf_nextscn (self->elf, section)) != NULL)
    if (g_strcmp0 (dwarf_section_kind (section_name (self, section, &header)), kind) == 0)
      return TRUE;
  return FALSE;
}

/* The older kind begins with "ZLIB" and its size. */
static guint64
unpacked_size (Elf_Scn *section, const char *name)
{
  const Elf_Data *data;
  GElf_Chdr header;
  guint64 size;

  if (gelf_getchdr (section, &header) != NULL)
    return header.ch_size;
  data = g_str_has_prefix (name, ".z") ? elf_rawdata (section, NULL) : NULL;
  if (data == NULL || data->d_size < strlen ("ZLIB") + sizeof size)
    return 0;
  memcpy (&size, (const char *) data->d_buf + strlen ("ZLIB"), sizeof size);
  return GUINT64_FROM_BE (size);
}

guint64
weft_image_unpacked_size (const WeftImage *self, const char *const *wanted)
{
  Elf_Scn *section = NULL;
  guint64 total = 0;
  GElf_Shdr header;

  while ((section = elf_nextscn (self->elf, section)) != NULL)
    {
      const char *name = section_name (self, section, &header);
      const char *kind = dwarf_section_kind (name);

      if (kind != NULL && g_strv_contains (wanted, kind))
        total += MIN (unpacked_size (section, name), G_MAXUINT32);
    }
  return total;
}

Dwarf *
weft_image_dwarf (WeftImage *self, const char *const *wanted)
{
  gboolean has_first = FALSE;
  Elf_Scn *section = NULL;
  GElf_Shdr header;

  if (self->dwarf != NULL)
    return self->dwarf;
  while ((section = elf_nextscn (self->elf, section)) != NULL)
    {
      const char *name = section_name (self, section, &header);
      const char *kind = dwarf_section_kind (name);

      has_first |= g_strcmp0 (kind, wanted[0]) == 0;
      /* libdw would open whatever path the link names, be it a device or a FIFO. */
      if (kind != NULL ? !g_strv_contains (wanted, kind) : strcmp (name, ".gnu_debugaltlink") == 0)
        {
          header.sh_type = SHT_NOBITS;
          gelf_update_shdr (section, &header);
        }
    }
  if (has_first)
    self->dwarf = dwarf_begin_elf (self->elf, DWARF_C_READ, NULL);
  return self->dwarf;
}

/* lld packs segments, so the first page of a mapping can begin inside the segment before. */
static const GElf_Phdr *
find_code_segment (const WeftImage *self, guint64 offset, guint64 size)
{
  for (guint i = 0; i < self->segments->len; i++)
    {
      const GElf_Phdr *segment = &g_array_index (self->segments, GElf_Phdr, i);

      if ((segment->p_flags & PF_X) != 0 && offset < segment->p_offset + segment->p_filesz
          && segment->p_offset < offset + size)
        return segment;
    }
  return NULL;
}

gboolean
weft_image_code_address (const WeftImage *self, guint64 offset, guint64 *elf_address)
{
  const GElf_Phdr *segment = find_code_segment (self, offset, 1);

  if (segment != NULL)
    *elf_address = offset - segment->p_offset + segment->p_vaddr;
  return segment != NULL;
}

gboolean
weft_image_load_bias (const WeftImage *self, guint64 start, guint64 offset, guint64 size, guint64 *bias)
{
  const GElf_Phdr *segment = find_code_segment (self, offset, size);

  if (segment != NULL)
    *bias = start - offset + segment->p_offset - segment->p_vaddr;
  return segment != NULL;
}

gboolean
weft_image_has_data_at (const WeftImage *self, guint64 elf_address)
{
  for (guint i = 0; i < self->segments->len; i++)
    {
      const GElf_Phdr *segment = &g_array_index (self->segments, GElf_Phdr, i);

      if ((segment->p_flags & PF_X) == 0 && elf_address - segment->p_vaddr < segment->p_memsz)
        return TRUE;
    }
  return FALSE;
}

const guint8 *
weft_image_data (const WeftImage *self, guint64 elf_address, gsize size)
{
  for (guint i = 0; i < self->segments->len; i++)
    {
      const GElf_Phdr *segment = &g_array_index (self->segments, GElf_Phdr, i);

      if (size <= segment->p_filesz && elf_address - segment->p_vaddr <= segment->p_filesz - size)
        return weft_image_bytes (self, segment->p_offset + (elf_address - segment->p_vaddr), size);
    }
  return NULL;
}

static gboolean
find_symbol (const WeftImage *self, Elf_Scn *section, const char *name, GElf_Sym *symbol)
{
  Elf_Data *table = elf_getdata (section, NULL);
  GElf_Shdr header;

  if (table == NULL || gelf_getshdr (section, &header) == NULL)
    return FALSE;
  for (int i = 0; gelf_getsym (table, i, symbol) != NULL; i++)
    if (symbol->st_shndx != SHN_UNDEF
        && g_strcmp0 (elf_strptr (self->elf, header.sh_link, symbol->st_name), name) == 0)
      return TRUE;
  return FALSE;
}

gboolean
weft_image_find_export (const WeftImage *self, const char *name, GElf_Sym *symbol)
{
  return find_symbol (self, weft_image_section (self, ".dynsym"), name, symbol);
}

gboolean
weft_image_find_symbol (const WeftImage *self, const char *name, GElf_Sym *symbol)
{
  return find_symbol (self, weft_image_section (self, ".symtab"), name, symbol);
}

char *
weft_image_segments (const WeftImage *self)
{
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < self->segments->len; i++)
    {
      const GElf_Phdr *segment = &g_array_index (self->segments, GElf_Phdr, i);

      if ((segment->p_flags & PF_X) != 0)
        g_string_append_printf (text, "%s%" PRIx64 ":%" PRIx64 ":%" PRIx64, text->len > 0 ? "," : "",
                                segment->p_offset, segment->p_filesz, segment->p_vaddr);
    }
  return g_string_free (text, FALSE);
}

gboolean
weft_segments_find (const char *segments, guint64 offset, guint64 *elf_address)
{
  char *end = NULL;

  for (; end == NULL || *end == ','; segments = end + 1)
    {
      const guint64 start = g_ascii_strtoull (segments, &end, 16);
      const guint64 size = *end == ':' ? g_ascii_strtoull (end + 1, &end, 16) : 0;

      if (*end != ':')
        break;
      *elf_address = g_ascii_strtoull (end + 1, &end, 16) + (offset - start);
      if (offset - start < size)
        return TRUE;
    }
  return FALSE;
}
