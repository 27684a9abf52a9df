#include "collect/runtimes/postgresql/layout.h"

#include <string.h>

#define MAX_NAMES 256
#define MAX_NAME_BYTES 64
#define MAX_VERSION_BYTES 512
#define VERSION_MARK ", compiled by "

/* Some linkers leave a pointer's value only in its relocation. */
static void
relocate (const WeftImage *image, guint64 address, guint64 *pointers, gsize n_pointers)
{
  Elf_Data *table = elf_getdata (weft_image_section (image, ".rela.dyn"), NULL);
  GElf_Rela entry;

  for (int i = 0; table != NULL && gelf_getrela (table, i, &entry) != NULL; i++)
    if (entry.r_offset - address < n_pointers * sizeof *pointers && GELF_R_SYM (entry.r_info) == 0)
      pointers[(entry.r_offset - address) / sizeof *pointers] = (guint64) entry.r_addend;
}

/* Returns: (transfer full): an exported array of strings, with "" for any that is no plain word. */
static GStrv
read_names (const WeftImage *image, const char *array)
{
  guint64 pointers[MAX_NAMES];
  const guint8 *bytes = NULL;
  GElf_Sym symbol;
  gsize n_names;
  GStrv names;

  if (weft_image_find_export (image, array, &symbol) && symbol.st_size <= sizeof pointers)
    bytes = weft_image_data (image, symbol.st_value, symbol.st_size);
  if (bytes == NULL)
    return g_new0 (char *, 1);
  n_names = symbol.st_size / sizeof *pointers;
  memcpy (pointers, bytes, symbol.st_size);
  relocate (image, symbol.st_value, pointers, n_names);
  names = g_new0 (char *, n_names + 1);
  for (gsize i = 0; i < n_names; i++)
    {
      const char *text = (const char *) weft_image_data (image, pointers[i], MAX_NAME_BYTES);

      names[i] = g_strndup (text != NULL ? text : "", MAX_NAME_BYTES);
      if (names[i][strspn (names[i], G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_")] != '\0')
        *names[i] = '\0';
    }
  return names;
}

/* No variable holds the version, but the text that version() returns is among the constants. */
static guint
read_major (const WeftImage *image)
{
  const Elf_Data *constants = elf_getdata (weft_image_section (image, ".rodata"), NULL);
  const char *begin = constants != NULL ? constants->d_buf : NULL;
  const char *end = begin != NULL ? begin + constants->d_size : NULL;

  for (const char *mark = begin;
       mark != NULL && (mark = memmem (mark, end - mark, VERSION_MARK, strlen (VERSION_MARK))) != NULL;
       mark++)
    {
      const char *start = mark;
      g_autofree char *version = NULL;

      while (start > begin && start[-1] != '\0' && mark - start < MAX_VERSION_BYTES)
        start--;
      version = g_strndup (start, mark - start);
      if (weft_pg_known_major (version) != 0)
        return weft_pg_known_major (version);
    }
  return 0;
}

gpointer
weft_pg_layout_examine (const WeftImage *image, const char *path, char **limit)
{
  g_auto (GStrv) locks = NULL;
  g_auto (GStrv) lwlocks = NULL;
  GElf_Sym wait_event, process;
  WeftPgLayout *self;
  guint major;

  if (gelf_getclass (weft_image_elf (image)) != ELFCLASS64
      || !weft_image_find_export (image, "my_wait_event_info", &wait_event))
    return NULL;
  major = read_major (image);
  locks = read_names (image, "LockTagTypeNames");
  lwlocks = read_names (image, "IndividualLWLockNames");
  self = g_new (WeftPgLayout, 1);
  *self = (WeftPgLayout){
    wait_event.st_value,
    major != 0 && weft_image_find_export (image, "MyProc", &process) ? process.st_value : 0,
    weft_pg_names_new (major, (const char *const *) locks, (const char *const *) lwlocks),
  };
  if (major == 0)
    *limit =
        g_strdup_printf ("Most wait events have only their class, and locks no holder, because Weft knows "
                         "the releases of PostgreSQL %d to %d, and “%s” is none.",
                         WEFT_PG_FIRST_MAJOR, WEFT_PG_LAST_MAJOR, path);
  return self;
}

void
weft_pg_layout_free (gpointer layout)
{
  weft_pg_names_free (((WeftPgLayout *) layout)->names);
  g_free (layout);
}
