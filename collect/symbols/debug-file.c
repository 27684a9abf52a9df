#include "collect/symbols/debug-file.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "collect/symbols/origin.h"

#define DEFAULT_DEBUG_DIRS "/usr/lib/debug"
/* The rings wait while the unwinder takes a checksum. */
#define MAX_QUICK_CRC_BYTES (32 << 20)

typedef struct
{
  const char *build_id;
  guint32 crc; /* counts only without a build id */
  gboolean is_for_unwinding;
} Identity;

static gboolean
has_identity (const WeftImage *image, const Identity *wanted)
{
  g_autofree char *build_id = weft_image_build_id (image);
  const gsize size = weft_image_size (image);

  if (wanted->is_for_unwinding
      && (!weft_image_has_dwarf (image, "frame") || (wanted->build_id == NULL && size > MAX_QUICK_CRC_BYTES)))
    return FALSE;
  if (wanted->build_id != NULL)
    return g_strcmp0 (build_id, wanted->build_id) == 0;
  return crc32_z (0, weft_image_bytes (image, 0, size), size) == wanted->crc;
}

static void
add_places (GPtrArray *places, const char *const *folders, const char *name)
{
  for (; *folders != NULL; folders++)
    if (**folders != '\0')
      g_ptr_array_add (places, g_build_filename (*folders, name, NULL));
}

static void
add_places_of_build (GPtrArray *places, const char *const *folders, const char *build_id)
{
  g_autofree char *name = g_strdup_printf (".build-id/%.2s/%s.debug", build_id, build_id + 2);

  add_places (places, folders, name);
}

/* A link may have the binary's own name, so the place beside it comes last. */
static void
add_places_of_link (GPtrArray *places, const WeftDebugSearch *search, const char *link)
{
  g_autofree char *folder = g_path_get_dirname (search->path);
  g_autofree char *mirrored = g_build_filename (folder, link, NULL);

  add_places (places, search->folders, mirrored);
  add_places (places, search->folders, link);
  if (!g_path_is_absolute (folder))
    return;
  g_ptr_array_add (places, g_build_filename (folder, ".debug", link, NULL));
  g_ptr_array_add (places, g_steal_pointer (&mirrored));
}

static WeftImage *
open_first (const GPtrArray *places, const Identity *wanted, char **source)
{
  for (guint i = 0; i < places->len; i++)
    {
      const int fd = weft_open_regular (places->pdata[i]);
      g_autoptr (WeftImage) image = NULL;

      if (fd < 0)
        continue;
      image = weft_image_new (fd);
      close (fd);
      if (image == NULL || !has_identity (image, wanted))
        continue;
      if (source != NULL)
        *source = g_strdup (places->pdata[i]);
      return g_steal_pointer (&image);
    }
  return NULL;
}

WeftImage *
weft_debug_file_find (const WeftDebugSearch *search, const WeftImage *image, char **source)
{
  g_autofree char *build_id = weft_image_build_id (image);
  g_autoptr (GPtrArray) places = g_ptr_array_new_with_free_func (g_free);
  Identity wanted = { build_id, .is_for_unwinding = search->is_for_unwinding };
  const char *link = dwelf_elf_gnu_debuglink (weft_image_elf (image), &wanted.crc);

  if (build_id != NULL)
    add_places_of_build (places, search->folders, build_id);
  if (link != NULL && strchr (link, '/') == NULL)
    add_places_of_link (places, search, link);
  for (guint i = 0, n_own = weft_has_other_root (search->pid) ? places->len : 0; i < n_own; i++)
    g_ptr_array_add (places, g_strdup_printf ("/proc/%d/root/%s", search->pid, (char *) places->pdata[i]));
  return open_first (places, &wanted, source);
}

/* The section holds a path and then a build id. */
static const Elf_Data *
shared_link (const WeftImage *image)
{
  return elf_rawdata (weft_image_section (image, ".gnu_debugaltlink"), NULL);
}

char *
weft_debug_file_shared_id (const WeftImage *image)
{
  const Elf_Data *link = shared_link (image);
  const gsize path_size = link != NULL && link->d_size > 0 ? strnlen (link->d_buf, link->d_size) + 1 : 0;

  if (path_size == 0 || path_size >= link->d_size)
    return NULL;
  return weft_build_id_text ((const guint8 *) link->d_buf + path_size, link->d_size - path_size);
}

WeftImage *
weft_debug_file_find_shared (const char *const *folders, const WeftImage *image)
{
  g_autofree char *build_id = weft_debug_file_shared_id (image);
  g_autoptr (GPtrArray) places = g_ptr_array_new_with_free_func (g_free);
  const char *name;

  if (build_id == NULL)
    return NULL;
  add_places_of_build (places, folders, build_id);
  name = strstr (shared_link (image)->d_buf, ".dwz/");
  if (name != NULL && strstr (name, "..") == NULL)
    add_places (places, folders, name);
  return open_first (places, &(Identity){ build_id }, NULL);
}

GStrv
weft_debug_file_folders (void)
{
  const char *folders = g_getenv ("WEFT_DEBUG_DIRS");

  return g_strsplit (folders != NULL ? folders : DEFAULT_DEBUG_DIRS, G_SEARCHPATH_SEPARATOR_S, -1);
}
