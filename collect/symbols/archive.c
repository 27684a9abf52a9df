#include "collect/symbols/archive.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <fts.h>
#include <string.h>
#include <unistd.h>

#include "collect/symbols/debug-file.h"
#include "collect/symbols/origin.h"
#include "trace/util/error.h"

#define MAX_BUILD_ID_BYTES 64

typedef enum
{
  RANK_NOTHING,
  RANK_EXPORTS,
  RANK_SYMBOL_TABLE,
  RANK_DWARF,
} Rank;

typedef struct
{
  char *path;
  char *build_id; /* or NULL */
} Entry;

struct WeftArchive
{
  GArray *entries;
  GStrv system_folders;
  gboolean may_download;
  GPtrArray *images; /* of the last search */
  WeftBuildFiles files;
  Rank rank; /* of files.symbols */
};

static WeftImage *
open_image (const char *path)
{
  const int fd = weft_file_reopen (open (path, O_PATH | O_CLOEXEC));
  WeftImage *image = fd >= 0 ? weft_image_new (fd) : NULL;

  if (fd >= 0)
    close (fd);
  return image;
}

static void
entry_clear (gpointer data)
{
  Entry *entry = data;

  g_free (entry->path);
  g_free (entry->build_id);
}

static void
list_file (WeftArchive *self, const char *path)
{
  g_autoptr (WeftImage) image = open_image (path);
  Entry entry;

  if (image == NULL)
    return;
  entry = (Entry){ g_strdup (path), weft_image_build_id (image) };
  g_array_append_val (self->entries, entry);
}

/* Links to files are followed, since a .build-id tree is made of them. Links to folders below @path are not.
 */
static gboolean
list_folder (WeftArchive *self, const char *path, GError **error)
{
  FTS *walk = access (path, R_OK) == 0 ? fts_open ((char *[]){ (char *) path, NULL },
                                                   FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL)
                                       : NULL;
  const FTSENT *item;

  if (walk == NULL)
    return weft_fail_errno (error, "cannot search %s for symbols", path);
  while ((item = fts_read (walk)) != NULL)
    if (item->fts_info == FTS_F || item->fts_info == FTS_SL)
      list_file (self, item->fts_path);
  fts_close (walk);
  return TRUE;
}

WeftArchive *
weft_archive_new (const char *const *paths, gboolean may_download, GError **error)
{
  g_autoptr (WeftArchive) self = g_new0 (WeftArchive, 1);

  weft_image_init ();
  self->may_download = may_download;
  self->entries = g_array_new (FALSE, FALSE, sizeof (Entry));
  g_array_set_clear_func (self->entries, entry_clear);
  self->system_folders = weft_debug_file_folders ();
  self->images = g_ptr_array_new_with_free_func ((GDestroyNotify) weft_image_free);
  for (; *paths != NULL; paths++)
    if (**paths != '\0' && !list_folder (self, *paths, error))
      return NULL;
  return g_steal_pointer (&self);
}

static void
forget_search (WeftArchive *self)
{
  g_ptr_array_set_size (self->images, 0);
  g_free (self->files.source);
  g_free (self->files.mismatch);
  g_free (self->files.mismatch_id);
  self->files = (WeftBuildFiles){ 0 };
  self->rank = RANK_NOTHING;
}

void
weft_archive_free (WeftArchive *self)
{
  if (self == NULL)
    return;
  forget_search (self);
  g_ptr_array_unref (self->images);
  g_array_unref (self->entries);
  g_strfreev (self->system_folders);
  g_free (self);
}

/* Takes @image, which may be NULL. Returns: (transfer none): it, if it is of that build. */
static WeftImage *
accept_image (WeftArchive *self, WeftImage *image, const char *build_id)
{
  g_autofree char *found = image != NULL ? weft_image_build_id (image) : NULL;

  g_ptr_array_add (self->images, image);
  return g_strcmp0 (found, build_id) == 0 ? image : NULL;
}

static Rank
rank_image (const WeftImage *image)
{
  if (weft_image_has_dwarf (image, "info"))
    return RANK_DWARF;
  return weft_image_section (image, ".symtab") != NULL ? RANK_SYMBOL_TABLE : RANK_EXPORTS;
}

static void
offer (WeftArchive *self, WeftImage *image, const char *build_id, const char *source)
{
  if (accept_image (self, image, build_id) == NULL)
    return;
  if (self->files.binary == NULL && weft_image_section (image, ".text") != NULL)
    self->files.binary = image;
  if (rank_image (image) <= self->rank)
    return;
  self->rank = rank_image (image);
  self->files.symbols = image;
  g_free (self->files.source);
  self->files.source = g_strdup (source);
}

/* libdw loads the debuginfod client when it needs it, which keeps curl out of every other command. */
static WeftImage *
download (const WeftArchive *self, const char *build_id, gboolean is_binary)
{
  static char nowhere[] = "";
  char *search_path = nowhere;
  const Dwfl_Callbacks callbacks = { .debuginfo_path = &search_path };
  const char *servers = g_getenv ("DEBUGINFOD_URLS");
  guint8 bytes[MAX_BUILD_ID_BYTES];
  const gsize size = strlen (build_id) / 2;
  g_autofree char *file = NULL;
  WeftImage *image = NULL;
  Dwfl_Module *module;
  Elf *elf = NULL;
  Dwfl *session;
  int fd = -1;

  if (!self->may_download || servers == NULL || *servers == '\0' || size == 0 || size > sizeof bytes)
    return NULL;
  for (gsize i = 0; i < size; i++)
    bytes[i] =
        (guint8) (g_ascii_xdigit_value (build_id[2 * i]) * 16 + g_ascii_xdigit_value (build_id[2 * i + 1]));
  session = dwfl_begin (&callbacks);
  module = dwfl_report_module (session, "", 0, 1);
  if (module != NULL && dwfl_module_report_build_id (module, bytes, size, 0) == 0)
    fd = is_binary ? dwfl_build_id_find_elf (module, NULL, "", 0, &file, &elf)
                   : dwfl_standard_find_debuginfo (module, NULL, "", 0, NULL, NULL, 0, &file);
  if (fd >= 0)
    {
      image = weft_image_new (fd);
      close (fd);
    }
  elf_end (elf);
  dwfl_end (session);
  return image;
}

static void
find_shared (WeftArchive *self)
{
  g_autofree char *build_id = weft_debug_file_shared_id (self->files.symbols);
  WeftImage **shared = &self->files.shared;

  if (build_id == NULL)
    return;
  *shared = accept_image (
      self, weft_debug_file_find_shared ((const char *const *) self->system_folders, self->files.symbols),
      build_id);
  for (guint i = 0; i < self->entries->len && *shared == NULL; i++)
    if (g_strcmp0 (g_array_index (self->entries, Entry, i).build_id, build_id) == 0)
      *shared = accept_image (self, open_image (g_array_index (self->entries, Entry, i).path), build_id);
  if (*shared == NULL)
    *shared = accept_image (self, download (self, build_id, FALSE), build_id);
}

static gboolean
is_named_after (const char *path, const char *module, const char *build_id)
{
  g_autofree char *name = g_path_get_basename (path);
  g_autofree char *wanted = g_path_get_basename (module);

  if (g_str_has_suffix (name, ".debug") || g_str_has_suffix (name, ".dbg"))
    *strrchr (name, '.') = '\0';
  return g_str_equal (name, wanted) || (strlen (build_id) > 2 && g_str_equal (name, build_id + 2));
}

static void
search_entries (WeftArchive *self, const char *path, const char *build_id)
{
  for (guint i = 0; i < self->entries->len; i++)
    {
      const Entry *entry = &g_array_index (self->entries, Entry, i);

      if (g_strcmp0 (entry->build_id, build_id) == 0)
        offer (self, open_image (entry->path), build_id, entry->path);
      else if (self->files.mismatch == NULL && is_named_after (entry->path, path, build_id))
        {
          self->files.mismatch = g_strdup (entry->path);
          self->files.mismatch_id = g_strdup (entry->build_id);
        }
    }
}

static void
follow_link (WeftArchive *self, const char *path, const char *build_id)
{
  const WeftDebugSearch search = { (const char *const *) self->system_folders, path };
  g_autofree char *source = NULL;
  WeftImage *image = weft_debug_file_find (&search, self->files.binary, &source);

  offer (self, image, build_id, source);
}

const WeftBuildFiles *
weft_archive_find (WeftArchive *self, const char *path, const char *build_id, gboolean needs_binary)
{
  forget_search (self);
  /* It comes from a recording, and becomes part of paths and addresses. */
  if (strlen (build_id) < 2 || build_id[strspn (build_id, "0123456789abcdef")] != '\0')
    return &self->files;
  search_entries (self, path, build_id);
  if (*path == '/')
    offer (self, open_image (path), build_id, path);
  for (char **folder = self->system_folders; *folder != NULL; folder++)
    if (**folder != '\0')
      {
        g_autofree char *file =
            g_strdup_printf ("%s/.build-id/%.2s/%s.debug", *folder, build_id, build_id + 2);

        offer (self, open_image (file), build_id, file);
      }
  if (self->rank < RANK_DWARF && self->files.binary != NULL)
    follow_link (self, path, build_id);
  if (self->rank < RANK_DWARF)
    offer (self, download (self, build_id, FALSE), build_id, "debuginfod");
  if (needs_binary && self->files.binary == NULL)
    offer (self, download (self, build_id, TRUE), build_id, "debuginfod");
  if (self->files.symbols != NULL)
    find_shared (self);
  return &self->files;
}
