#include "collect/kernel/freezer.h"

#include <mntent.h>
#include <stdio.h>
#include <string.h>

#include "collect/kernel/procfs.h"

#define CONTROLLER ":freezer:"

char *
weft_freezer_find_mount (void)
{
  FILE *mounts = setmntent ("/proc/self/mounts", "re");
  struct mntent entry;
  char line[4096];
  char *path = NULL;

  if (mounts == NULL)
    return NULL;
  while (path == NULL && getmntent_r (mounts, &entry, line, sizeof line) != NULL)
    if (g_str_equal (entry.mnt_type, "cgroup") && hasmntopt (&entry, "freezer") != NULL)
      path = g_strdup (entry.mnt_dir);
  endmntent (mounts);
  return path;
}

/* From Linux 6.1 it freezes a sleeper where it lies, so only the cgroup tells. */
static gboolean
version_1_holds (const char *mount, pid_t pid, pid_t tid)
{
  char membership[4096];
  g_autofree char *file = NULL;
  g_autofree char *state = NULL;
  char *path;

  if (!weft_proc_read (membership, sizeof membership, "/proc/%d/task/%d/cgroup", pid, tid))
    return FALSE;
  path = strstr (membership, CONTROLLER);
  if (path == NULL)
    return FALSE;
  path += strlen (CONTROLLER);
  path[strcspn (path, "\n")] = '\0';
  file = g_build_filename (mount, path, "freezer.state", NULL);
  return g_file_get_contents (file, &state, NULL, NULL) && g_str_has_prefix (state, "FROZEN");
}

/* It has the thread sleep on its way to a signal handler. The trap is often inlined. */
static gboolean
version_2_holds (pid_t pid, pid_t tid)
{
  char function[64];

  if (!weft_proc_read (function, sizeof function, "/proc/%d/task/%d/wchan", pid, tid))
    return FALSE;
  function[strcspn (function, ".\n")] = '\0';
  return g_str_equal (function, "do_freezer_trap") || g_str_equal (function, "get_signal");
}

gboolean
weft_freezer_holds (const char *mount, pid_t pid, pid_t tid, char state)
{
  /* Some kernels show a thread that version 1 has frozen as running. */
  if (state == 'D' || state == 'R')
    return mount != NULL && version_1_holds (mount, pid, tid);
  return state == 'S' && version_2_holds (pid, tid);
}
