#include "trace/names.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/signature.h"
#include "trace/util/error.h"
#include "trace/util/output.h"

#define VSP ".vsp"

/* The parts in the order of WeftPart, then the files that a recording may lack. */
static const char *const suffixes[] = { ".weft", ".app.trace", ".krn.trace", ".events.trace",
                                        VSP,     ".png",       ".svg" };
#define VSP_INDEX WEFT_MAX_PARTS
#define FIRST_PICTURE_INDEX (VSP_INDEX + 1)
static const gsize main_first[] = { WEFT_PART_MAIN, VSP_INDEX, WEFT_PART_APP, WEFT_PART_KERNEL,
                                    WEFT_PART_EVENTS };

char *
weft_name_from_path (const char *path)
{
  for (WeftPart part = 0; part < WEFT_MAX_PARTS; part++)
    if (g_str_has_suffix (path, suffixes[part]))
      return g_strndup (path, strlen (path) - strlen (suffixes[part]));
  return g_strdup (path);
}

char *
weft_name_with_suffix (const char *name, const char *suffix)
{
  return g_strdup_printf ("%.*s%s", (int) (strlen (name) - (g_str_has_suffix (name, VSP) ? strlen (VSP) : 0)),
                          name, suffix);
}

char *
weft_name_part_path (const char *name, WeftPart part)
{
  return weft_name_with_suffix (
      name, part == WEFT_PART_MAIN && g_str_has_suffix (name, VSP) ? VSP : suffixes[part]);
}

char *
weft_name_picture (const char *name, const char *suffix)
{
  char *path = weft_name_with_suffix (name, suffix);

  while (weft_file_is_foreign (AT_FDCWD, path))
    {
      g_autofree char *taken = path;

      path = g_strdup_printf ("%.*s.weft%s", (int) (strlen (taken) - strlen (suffix)), taken, suffix);
    }
  return path;
}

static gboolean
exists (const char *name, const char *suffix)
{
  g_autofree char *path = weft_name_with_suffix (name, suffix);

  return g_file_test (path, G_FILE_TEST_EXISTS);
}

char *
weft_name_find (const char *path)
{
  g_autofree char *name = weft_name_from_path (path);

  return !exists (name, suffixes[WEFT_PART_MAIN]) && exists (name, VSP) ? weft_name_with_suffix (name, VSP)
                                                                        : g_steal_pointer (&name);
}

/* The files of a recording in their folder, by the index of their suffix. */
typedef struct
{
  int folder;
  char *current[G_N_ELEMENTS (suffixes)];
  char *old[G_N_ELEMENTS (suffixes)];
} Files;

static void
files_clear (Files *self)
{
  weft_fd_close (self->folder);
  for (gsize i = 0; i < G_N_ELEMENTS (suffixes); i++)
    {
      g_free (self->current[i]);
      g_free (self->old[i]);
    }
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Files, files_clear)

/* Returns: (transfer full): the name in @folder of that file of @name, or NULL if it cannot be had. */
static char *
claim (int folder, const char *name, gsize index, GError **error)
{
  g_autofree char *path = index >= FIRST_PICTURE_INDEX ? weft_name_picture (name, suffixes[index])
                                                       : weft_name_with_suffix (name, suffixes[index]);
  g_autofree char *base = g_path_get_basename (path);

  if (!weft_output_check_place (folder, path, error))
    return NULL;
  if (!weft_file_is_foreign (folder, base))
    return g_steal_pointer (&base);
  weft_fail (
      error, WEFT_ERROR_FAILED,
      "%s is in the way, and is no recording that Weft can read; move it, or choose another name with -o",
      path);
  return NULL;
}

static gboolean
files_open (Files *self, const char *name, GError **error)
{
  g_autofree char *old_name = weft_name_with_suffix (name, ".old");

  self->folder = weft_path_open_parent (name, error);
  for (gsize i = 0; i < G_N_ELEMENTS (suffixes) && self->folder >= 0; i++)
    {
      self->current[i] = claim (self->folder, name, i, error);
      self->old[i] = self->current[i] != NULL ? claim (self->folder, old_name, i, error) : NULL;
      if (self->old[i] == NULL)
        return FALSE;
    }
  return self->folder >= 0;
}

gboolean
weft_name_check (const char *name, GError **error)
{
  g_auto (Files) files = { -1 };

  return files_open (&files, name, error);
}

static gboolean
has_main_part (const Files *self, char *const *names)
{
  return faccessat (self->folder, names[WEFT_PART_MAIN], F_OK, AT_SYMLINK_NOFOLLOW) == 0
         || faccessat (self->folder, names[VSP_INDEX], F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

static gboolean
move (const Files *self, gsize i)
{
  return renameat (self->folder, self->current[i], self->folder, self->old[i]) == 0 || errno == ENOENT;
}

static gboolean
remove_parts (const Files *self, char *const *names)
{
  for (gsize i = 0; i < G_N_ELEMENTS (main_first); i++)
    if (unlinkat (self->folder, names[main_first[i]], 0) != 0 && errno != ENOENT)
      return FALSE;
  return TRUE;
}

static void
make_private (int folder, const char *name)
{
  struct stat info;

  if (fstatat (folder, name, &info, AT_SYMLINK_NOFOLLOW) == 0 && info.st_nlink == 1)
    fchmodat (folder, name, info.st_mode & S_IRWXU, AT_SYMLINK_NOFOLLOW);
}

/* The parts get their second names before they lose their first, and a main part never stands without the
 * others. So wherever this is killed, the recording opens under one name or the other. */
static gboolean
keep_recording (const Files *self)
{
  if (!remove_parts (self, self->old))
    return FALSE;
  /* A picture of the recording before last would pass for one of the recording that is kept now. */
  for (gsize i = FIRST_PICTURE_INDEX; i < G_N_ELEMENTS (suffixes); i++)
    unlinkat (self->folder, self->old[i], 0);
  for (gsize n = G_N_ELEMENTS (main_first); n-- > 0;)
    {
      const gsize i = main_first[n];

      make_private (self->folder, self->current[i]);
      /* Not every file system has hard links. */
      if (linkat (self->folder, self->current[i], self->folder, self->old[i], 0) != 0 && !move (self, i))
        return FALSE;
    }
  return TRUE;
}

gboolean
weft_name_retire (const char *name, GError **error)
{
  g_auto (Files) files = { -1 };
  gboolean ok;

  if (!files_open (&files, name, error))
    return FALSE;
  ok = !has_main_part (&files, files.current) || keep_recording (&files);
  /* Traces without a main part are what a killed run left, and must not displace those of a whole recording.
   */
  for (gsize i = has_main_part (&files, files.old) ? FIRST_PICTURE_INDEX : 0;
       ok && i < G_N_ELEMENTS (suffixes); i++)
    ok = move (&files, i);
  return (ok && remove_parts (&files, files.current))
         || weft_fail_errno (error, "cannot keep the earlier recording as %s", files.old[WEFT_PART_MAIN]);
}
