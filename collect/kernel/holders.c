#include "collect/kernel/holders.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collect/kernel/clock.h"

struct WeftHolderSearch
{
  GHashTable *files;    /* link -> WEFT_N_HOLDS WeftHolders */
  GHashTable *children; /* pid -> WeftHolders */
  GArray *denied;
  DIR *processes;
  DIR *descriptors; /* of `pid`, through its thread `tid`; or NULL */
  pid_t pid;
  pid_t tid;
  gboolean has_descriptors;
};

WeftHolderSearch *
weft_holder_search_new (void)
{
  WeftHolderSearch *self = g_new0 (WeftHolderSearch, 1);

  self->files = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  self->children = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  self->denied = g_array_new (FALSE, FALSE, sizeof (pid_t));
  self->processes = opendir ("/proc");
  return self;
}

void
weft_holder_search_free (WeftHolderSearch *self)
{
  if (self == NULL)
    return;
  g_clear_pointer (&self->processes, closedir);
  g_clear_pointer (&self->descriptors, closedir);
  g_hash_table_unref (self->files);
  g_hash_table_unref (self->children);
  g_array_unref (self->denied);
  g_free (self);
}

const WeftHolders *
weft_holder_search_add (WeftHolderSearch *self, const char *link, WeftHold hold)
{
  if (!g_hash_table_contains (self->files, link))
    g_hash_table_insert (self->files, g_strdup (link), g_new0 (WeftHolders, WEFT_N_HOLDS));
  return (const WeftHolders *) g_hash_table_lookup (self->files, link) + hold;
}

const WeftHolders *
weft_holder_search_add_children (WeftHolderSearch *self, pid_t parent)
{
  if (!g_hash_table_contains (self->children, GINT_TO_POINTER (parent)))
    g_hash_table_insert (self->children, GINT_TO_POINTER (parent), g_new0 (WeftHolders, 1));
  return g_hash_table_lookup (self->children, GINT_TO_POINTER (parent));
}

static void
add_holder (WeftHolders *holders, pid_t pid)
{
  if (holders->count >= WEFT_MAX_HOLDERS)
    holders->count++;
  else if (holders->count == 0 || holders->pids[holders->count - 1] != pid)
    holders->pids[holders->count++] = pid;
}

/* Unlike `stat`, this file does not wait for a process that is stuck in an exec. */
static void
look_at_parent (WeftHolderSearch *self)
{
  char text[512];
  const char *line =
      weft_proc_read (text, sizeof text, "/proc/%d/status", self->pid) ? strstr (text, "\nPPid:") : NULL;
  WeftHolders *children =
      line != NULL ? g_hash_table_lookup (
          self->children, GINT_TO_POINTER (g_ascii_strtoll (line + strlen ("\nPPid:"), NULL, 10)))
                   : NULL;

  if (children != NULL)
    add_holder (children, self->pid);
}

/* /proc/locks names the process that took a lock, which may be long gone. Whoever shares its descriptor holds
 * the lock, and that shows here. */
static void
look_at_locks (const WeftHolderSearch *self, const char *fd, WeftHolders *holders)
{
  char text[1024];

  if (!weft_proc_read (text, sizeof text, "/proc/%d/fdinfo/%s", self->tid, fd))
    return;
  if (strstr (text, " FLOCK ") != NULL)
    add_holder (&holders[WEFT_HOLD_FLOCK], self->pid);
  if (strstr (text, " POSIX ") != NULL || strstr (text, " OFDLCK ") != NULL)
    add_holder (&holders[WEFT_HOLD_RECORD_LOCK], self->pid);
}

/* Neither call follows the link, so neither asks a file system that may hang. */
static void
look_at_descriptor (WeftHolderSearch *self, const char *fd)
{
  char link[PATH_MAX];
  const gssize length = readlinkat (dirfd (self->descriptors), fd, link, sizeof link - 1);
  WeftHolders *holders;
  struct stat info;

  if (length < 0 && errno == EACCES)
    {
      g_array_append_val (self->denied, self->pid);
      g_clear_pointer (&self->descriptors, closedir);
    }
  if (length < 0)
    return;
  link[length] = '\0';
  holders = g_hash_table_lookup (self->files, link);
  if (holders == NULL || fstatat (dirfd (self->descriptors), fd, &info, AT_SYMLINK_NOFOLLOW) != 0)
    return;
  if ((info.st_mode & S_IRUSR) != 0)
    add_holder (&holders[WEFT_HOLD_READS], self->pid);
  if ((info.st_mode & S_IWUSR) != 0)
    add_holder (&holders[WEFT_HOLD_WRITES], self->pid);
  if (link[0] == '/')
    look_at_locks (self, fd, holders);
}

static void
open_descriptors (WeftHolderSearch *self, pid_t tid)
{
  char path[64];

  g_snprintf (path, sizeof path, "/proc/%d/fd", tid);
  self->tid = tid;
  self->has_descriptors = FALSE;
  self->descriptors = opendir (path);
  if (self->descriptors == NULL && errno != ENOENT && errno != ESRCH)
    g_array_append_val (self->denied, self->pid);
}

static void
take_descriptor (WeftHolderSearch *self)
{
  const struct dirent *entry = readdir (self->descriptors);
  g_autoptr (GArray) tids = NULL;

  if (entry != NULL && entry->d_name[0] != '.')
    {
      self->has_descriptors = TRUE;
      look_at_descriptor (self, entry->d_name);
    }
  if (entry != NULL)
    return;
  g_clear_pointer (&self->descriptors, closedir);
  /* A main thread that has exited shows none, though the others still have them. */
  tids = !self->has_descriptors && self->tid == self->pid ? weft_proc_threads (self->pid) : NULL;
  if (tids != NULL && tids->len > 1)
    open_descriptors (self, g_array_index (tids, int, tids->len - 1));
}

static void
take_process (WeftHolderSearch *self)
{
  const struct dirent *entry = readdir (self->processes);

  if (entry == NULL)
    {
      g_clear_pointer (&self->processes, closedir);
      return;
    }
  self->pid = (pid_t) g_ascii_strtoll (entry->d_name, NULL, 10);
  if (self->pid <= 0 || self->pid == getpid ())
    return;
  if (g_hash_table_size (self->children) > 0)
    look_at_parent (self);
  if (g_hash_table_size (self->files) > 0)
    open_descriptors (self, self->pid);
}

gboolean
weft_holder_search_step (WeftHolderSearch *self, gint64 until_ns)
{
  while (self->processes != NULL && weft_now_ns () < until_ns)
    if (self->descriptors != NULL)
      take_descriptor (self);
    else
      take_process (self);
  return self->processes == NULL;
}

const GArray *
weft_holder_search_denied (const WeftHolderSearch *self)
{
  return self->denied;
}
