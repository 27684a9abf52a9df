#include "collect/kernel/members.h"

#include <dirent.h>
#include <mntent.h>
#include <stdlib.h>
#include <string.h>

#include "trace/util/error.h"

#define MAX_LISTED_UNITS 4

char **
weft_members_mounts (void)
{
  FILE *table = setmntent ("/proc/self/mounts", "re");
  GPtrArray *mounts = g_ptr_array_new ();
  const struct mntent *entry;
  int n_unified = 0;

  while (table != NULL && (entry = getmntent (table)) != NULL)
    if (g_str_equal (entry->mnt_type, "cgroup2"))
      g_ptr_array_insert (mounts, n_unified++, g_strdup (entry->mnt_dir));
    else if (g_str_equal (entry->mnt_type, "cgroup"))
      g_ptr_array_insert (mounts, hasmntopt (entry, "name=systemd") != NULL ? n_unified : -1,
                          g_strdup (entry->mnt_dir));
  if (table != NULL)
    endmntent (table);
  g_ptr_array_add (mounts, NULL);
  return (char **) g_ptr_array_free (mounts, FALSE);
}

gboolean
weft_members_is_cgroup (char *const *mounts, const char *folder)
{
  g_autofree char *plain = g_canonicalize_filename (folder, "/");

  for (; *mounts != NULL && g_str_equal (plain, folder); mounts++)
    if (g_str_has_prefix (folder, *mounts) && strchr ("/", folder[strlen (*mounts)]) != NULL)
      return TRUE;
  return FALSE;
}

/* Returns: (transfer full): @top and every folder beneath it, the shallower first. */
static GPtrArray *
list_folders (const char *top)
{
  GPtrArray *folders = g_ptr_array_new_with_free_func (g_free);

  g_ptr_array_add (folders, g_strdup (top));
  for (guint i = 0; i < folders->len; i++)
    {
      DIR *folder = opendir (folders->pdata[i]);
      const struct dirent *entry;

      if (folder == NULL)
        continue;
      while ((entry = readdir (folder)) != NULL)
        if (entry->d_type == DT_DIR && !g_str_equal (entry->d_name, ".")
            && !g_str_equal (entry->d_name, ".."))
          g_ptr_array_add (folders, g_build_filename (folders->pdata[i], entry->d_name, NULL));
      closedir (folder);
    }
  return folders;
}

GPtrArray *
weft_members_list_cgroups (char *const *mounts)
{
  g_autoptr (GPtrArray) folders = *mounts != NULL ? list_folders (*mounts) : NULL;
  GPtrArray *paths = g_ptr_array_new_with_free_func (g_free);

  for (guint i = 1; folders != NULL && i < folders->len; i++)
    g_ptr_array_add (paths, g_strdup ((const char *) folders->pdata[i] + strlen (*mounts)));
  return paths;
}

/* Version 1 can list a process twice, and version 2 lists those of other pid namespaces as 0. */
GArray *
weft_members_list (const char *folder)
{
  g_autoptr (GPtrArray) folders = list_folders (folder);
  g_autoptr (GHashTable) seen = g_hash_table_new (NULL, NULL);
  GArray *pids = g_array_new (FALSE, FALSE, sizeof (pid_t));

  for (guint i = 0; i < folders->len; i++)
    {
      g_autofree char *path = g_build_filename (folders->pdata[i], "cgroup.procs", NULL);
      g_autofree char *text = NULL;

      if (!g_file_get_contents (path, &text, NULL, NULL))
        continue;
      for (char *cursor = text; g_ascii_isdigit (*cursor); cursor += *cursor == '\n')
        {
          const pid_t pid = (pid_t) g_ascii_strtoll (cursor, &cursor, 10);

          if (pid > 0 && g_hash_table_add (seen, GINT_TO_POINTER (pid)))
            g_array_append_val (pids, pid);
        }
    }
  return pids;
}

static gboolean
has_members (const char *folder)
{
  g_autoptr (GArray) pids = weft_members_list (folder);

  return pids->len > 0;
}

static gboolean
check_is_mounted (char *const *mounts, GError **error)
{
  return *mounts != NULL
         || weft_fail (error, WEFT_ERROR_FAILED,
                       "no cgroups are mounted here; run Weft on the host, or give -p a pid");
}

char *
weft_members_find_cgroup (char *const *mounts, const char *path, GError **error)
{
  g_autofree char *real = realpath (path, NULL);
  g_autofree char *empty = NULL;

  if (!check_is_mounted (mounts, error))
    return NULL;
  if (real != NULL && weft_members_is_cgroup (mounts, real))
    return g_steal_pointer (&real);
  for (char *const *mount = mounts; *mount != NULL && *path != '\0'; mount++)
    {
      g_autofree char *joined = g_build_filename (*mount, path, NULL);
      g_autofree char *folder = g_canonicalize_filename (joined, "/");

      if (!weft_members_is_cgroup (mounts, folder) || !g_file_test (folder, G_FILE_TEST_IS_DIR))
        continue;
      if (has_members (folder))
        return g_steal_pointer (&folder);
      if (empty == NULL)
        empty = g_steal_pointer (&folder);
    }
  if (empty == NULL)
    weft_fail (error, WEFT_ERROR_FAILED,
               "there is no cgroup \"%s\"; give its folder, or the path in /proc/PID/cgroup", path);
  return g_steal_pointer (&empty);
}

/* systemd puts "_" before a name that could be a controller's file. */
static gboolean
is_folder_of_unit (const char *folder, const char *name)
{
  const char *base = strrchr (folder, '/') + 1;

  base += *base == '_';
  if (!g_str_has_prefix (base, name))
    return FALSE;
  base += strlen (name);
  return g_str_equal (base, ".service") || (*base == '\0' && strchr (name, '.') != NULL);
}

/* The units of a user's manager, or of a container's, lie inside a service or scope of the system's. */
static gboolean
is_system_unit (const char *path)
{
  g_auto (GStrv) parts = g_strsplit (path, "/", -1);

  for (char **part = parts; part[0] != NULL && part[1] != NULL; part++)
    if (**part != '\0' && !g_str_has_suffix (*part, ".slice"))
      return FALSE;
  return TRUE;
}

/* Returns: (transfer full): the system's unit of that name, or else all the others. */
static GPtrArray *
find_units (const char *mount, const char *name)
{
  g_autoptr (GPtrArray) folders = list_folders (mount);
  GPtrArray *found = g_ptr_array_new_with_free_func (g_free);

  for (guint i = 1; i < folders->len; i++)
    {
      const char *folder = folders->pdata[i];
      gboolean is_system;

      if (!is_folder_of_unit (folder, name))
        continue;
      is_system = is_system_unit (folder + strlen (mount));
      if (is_system)
        g_ptr_array_set_size (found, 0);
      g_ptr_array_add (found, g_strdup (folder));
      if (is_system)
        break;
    }
  return found;
}

char *
weft_members_find_unit (char *const *mounts, const char *name, GError **error)
{
  if (!check_is_mounted (mounts, error))
    return NULL;
  for (; *mounts != NULL; mounts++)
    {
      g_autoptr (GPtrArray) found = find_units (*mounts, name);
      g_autoptr (GString) list = g_string_new (NULL);

      if (found->len == 0)
        continue;
      if (found->len == 1)
        return g_ptr_array_steal_index (found, 0);
      for (guint i = 0; i < MIN (found->len, MAX_LISTED_UNITS); i++)
        g_string_append_printf (list, "%s%s", i > 0 ? ", " : "", (const char *) found->pdata[i]);
      weft_fail (error, WEFT_ERROR_FAILED, "%u units are named \"%s\"; choose with --cgroup, among %s%s",
                 found->len, name, list->str, found->len > MAX_LISTED_UNITS ? " and more" : "");
      return NULL;
    }
  weft_fail (error, WEFT_ERROR_FAILED, "no running unit is named \"%s\"; `systemd-cgls` lists those that are",
             name);
  return NULL;
}
