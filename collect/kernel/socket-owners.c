#include "collect/kernel/socket-owners.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collect/kernel/procfs.h"

#define SOCKET_LINK "socket:["
/* A server opens its listeners early, and may have a million descriptors after them. */
#define MAX_SEARCHED_DESCRIPTORS 256

static gboolean
add_sockets (GHashTable *owners, pid_t pid, guint max_descriptors)
{
  g_autofree char *path = g_strdup_printf ("/proc/%d/fd", pid);
  DIR *folder = opendir (path);
  const struct dirent *entry;
  gboolean has_socket = FALSE;

  if (folder == NULL)
    return FALSE;
  for (guint i = 0; i < max_descriptors && (entry = readdir (folder)) != NULL; i++)
    {
      char link[32] = "";
      gpointer inode;

      if (entry->d_type != DT_LNK || readlinkat (dirfd (folder), entry->d_name, link, sizeof link - 1) < 0
          || !g_str_has_prefix (link, SOCKET_LINK))
        continue;
      has_socket = TRUE;
      inode = GUINT_TO_POINTER (strtoul (link + strlen (SOCKET_LINK), NULL, 10));
      if (!g_hash_table_contains (owners, inode))
        g_hash_table_insert (owners, inode, GINT_TO_POINTER (pid));
    }
  closedir (folder);
  return has_socket;
}

gboolean
weft_socket_owners_add (GHashTable *owners, pid_t pid)
{
  return add_sockets (owners, pid, G_MAXUINT);
}

pid_t
weft_socket_owners_find_listener (guint32 inode)
{
  g_autoptr (GArray) pids = weft_proc_processes ();
  g_autoptr (GHashTable) owners = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < pids->len; i++)
    {
      const pid_t pid = g_array_index (pids, int, i);

      /* The service manager keeps a copy of each socket that it has passed on. */
      if (pid != 1 && add_sockets (owners, pid, MAX_SEARCHED_DESCRIPTORS)
          && g_hash_table_contains (owners, GUINT_TO_POINTER (inode)))
        return pid;
    }
  return 0;
}
