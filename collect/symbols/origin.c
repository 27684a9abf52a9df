#include "collect/symbols/origin.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "collect/kernel/clock.h"
#include "trace/util/paths.h"
#include "trace/util/text.h"

#define PROC_PATH_BYTES 96

struct WeftRoot
{
  int fd;
  guint n_users;
  guint64 mount;
  guint64 inode;
  /* Of the last file that was found on a local file system under it. */
  guint64 local_device; /* as its mapping gave it */
  guint64 local_layer;
};

typedef struct
{
  WeftMapping mapping; /* owns its path */
  pid_t pid;
  WeftFileStamp known;
  int root;
  guint64 layer;
  gboolean is_settled;
  gboolean is_in_current_root;
  gboolean has_found; /* atomic */
  WeftFoundFile found;
} Search;

/* A descriptor keeps its file system busy, so it goes with its last user. */
static void
release_root (GPtrArray *roots, WeftRoot *root)
{
  if (root == NULL || --root->n_users > 0)
    return;
  g_ptr_array_remove_fast (roots, root);
  close (root->fd);
  g_free (root);
}

static int
open_root (pid_t pid, struct statx *info)
{
  char path[PROC_PATH_BYTES];
  g_auto (WeftFd) fd = -1;

  g_snprintf (path, sizeof path, "/proc/%d/root", pid);
  fd = open (path, O_PATH | O_DIRECTORY | O_CLOEXEC);
  return fd >= 0 && statx (fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, info) == 0
             ? g_steal_fd (&fd)
             : -1;
}

gboolean
weft_has_other_root (pid_t pid)
{
  struct statx own, other;
  g_auto (WeftFd) own_fd = open_root (getpid (), &own);
  g_auto (WeftFd) other_fd = open_root (pid, &other);

  return other_fd >= 0 && (own_fd < 0 || own.stx_mnt_id != other.stx_mnt_id || own.stx_ino != other.stx_ino);
}

static WeftRoot *
acquire_root (GPtrArray *roots, pid_t pid)
{
  struct statx info;
  const int fd = open_root (pid, &info);
  WeftRoot *root;

  if (fd < 0)
    return NULL;
  for (guint i = 0; i < roots->len; i++)
    {
      root = g_ptr_array_index (roots, i);
      if (root->mount == info.stx_mnt_id && root->inode == info.stx_ino)
        {
          close (fd);
          root->n_users++;
          return root;
        }
    }
  root = g_new (WeftRoot, 1);
  *root = (WeftRoot){ fd, 1, info.stx_mnt_id, info.stx_ino };
  g_ptr_array_add (roots, root);
  return root;
}

void
weft_origin_init (WeftOrigin *self, GPtrArray *roots, pid_t pid)
{
  *self = (WeftOrigin){ roots, acquire_root (roots, pid), { pid } };
}

void
weft_origin_init_child (WeftOrigin *self, const WeftOrigin *parent, pid_t child)
{
  *self = (WeftOrigin){ parent->roots, parent->root, { child } };
  memcpy (&self->lineage[1], parent->lineage, sizeof self->lineage - sizeof (pid_t));
  if (self->root != NULL)
    self->root->n_users++;
}

void
weft_origin_clear (WeftOrigin *self)
{
  release_root (self->roots, g_steal_pointer (&self->root));
  release_root (self->roots, g_steal_pointer (&self->searched));
}

/* Overlayfs and btrfs give stat() another device than they give the mapping. Overlayfs can also add high bits
 * to the inode number, and keeps the old number of a file that it has copied up; then only the mapping's own
 * link is sure. */
static gboolean
has_mapped_inode (int handle, const struct statx *info, const WeftMapping *mapping, gboolean is_own_link)
{
  struct statfs system;

  if (info->stx_ino == mapping->inode
      && makedev (info->stx_dev_major, info->stx_dev_minor) == mapping->device)
    return TRUE;
  if (fstatfs (handle, &system) != 0)
    return FALSE;
  if (system.f_type == OVERLAYFS_SUPER_MAGIC)
    return is_own_link || (guint32) info->stx_ino == (guint32) mapping->inode;
  return system.f_type == BTRFS_SUPER_MAGIC && info->stx_ino == mapping->inode;
}

static gint64
to_ns (struct statx_timestamp time)
{
  return time.tv_sec * WEFT_NS_PER_S + time.tv_nsec;
}

/* A brief program can be rebuilt before Weft hears that it ran, and ext4 gives the new file the old inode
 * number. A time in the future comes from another clock, and says nothing. */
static gboolean
is_newer_than (const struct statx *info, const WeftMapping *mapping)
{
  const gint64 age_ns = weft_now_ns () - mapping->time_ns;
  const gint64 now_ns = (g_get_real_time () + 1) * WEFT_NS_PER_US;
  const gint64 changes_ns[] = { to_ns (info->stx_mtime), to_ns (info->stx_btime) };

  for (guint i = 0; i < G_N_ELEMENTS (changes_ns) && mapping->time_ns != 0; i++)
    if (changes_ns[i] > now_ns - age_ns && changes_ns[i] <= now_ns)
      return TRUE;
  return FALSE;
}

/* Tells file systems apart, and the layers of an overlay too. */
static guint64
layer_of (const struct statx *info)
{
  return makedev (info->stx_dev_major, info->stx_dev_minor) ^ (info->stx_ino & WEFT_LAYER_INODE_MASK);
}

static void
read_file (Search *search, int fd, WeftFileStamp stamp)
{
  search->is_settled = TRUE;
  g_atomic_int_set (&search->has_found, TRUE);
  if (!weft_file_is_elf (fd))
    close (fd);
  else if (weft_file_is_local (fd, search->root))
    search->found = (WeftFoundFile){ fd };
  else
    search->found = (WeftFoundFile){ weft_file_copy (fd), stamp };
}

/* Takes @handle, and returns whether the search is over. */
static gboolean
try_handle (Search *search, int handle, gboolean is_own_link)
{
  struct statx info;
  int fd;

  if (handle < 0)
    return FALSE;
  if (statx (handle, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &info) == 0
      && S_ISREG (info.stx_mode) && has_mapped_inode (handle, &info, &search->mapping, is_own_link))
    {
      const WeftFileStamp stamp = { info.stx_size, to_ns (info.stx_mtime) };

      search->layer = layer_of (&info);
      search->found.is_rewritten = is_newer_than (&info, &search->mapping);
      search->is_settled =
          search->found.is_rewritten
          || (stamp.size == search->known.size && stamp.written_ns == search->known.written_ns);
      if (!search->is_settled && (fd = weft_file_reopen (g_steal_fd (&handle))) >= 0)
        read_file (search, fd, stamp);
    }
  if (handle >= 0)
    close (handle);
  return search->is_settled;
}

static gboolean
try_path (Search *search, const char *path, gboolean is_own_link)
{
  return try_handle (search, open (path, O_PATH | O_CLOEXEC), is_own_link);
}

static int
open_in_root (int root, const char *path, guint64 resolve)
{
  struct open_how how = { .flags = O_PATH | O_CLOEXEC,
                          .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS | resolve };

  return (int) syscall (SYS_openat2, root, path, &how, sizeof how);
}

static gboolean
try_root (Search *search, int root)
{
  if (root < 0)
    return FALSE;
  search->root = root;
  return try_handle (search, open_in_root (root, search->mapping.path, 0), FALSE);
}

static int
run_search (gpointer data, const int roots[WEFT_JOB_N_FDS])
{
  Search *search = data;
  const WeftMapping *mapping = &search->mapping;
  char mapped[PROC_PATH_BYTES];
  char program[PROC_PATH_BYTES];

  /* Both links reach a deleted file, but only the second works without CAP_SYS_ADMIN. */
  g_snprintf (mapped, sizeof mapped, "/proc/%d/map_files/%" G_GINT64_MODIFIER "x-%" G_GINT64_MODIFIER "x",
              search->pid, mapping->start, mapping->start + mapping->size);
  g_snprintf (program, sizeof program, "/proc/%d/exe", search->pid);
  search->is_in_current_root = try_root (search, roots[0]);
  /* For a process in a chroot, /proc gives paths from our own root. */
  if (!search->is_in_current_root && !try_root (search, roots[1]) && !try_path (search, mapped, TRUE)
      && !try_path (search, program, FALSE))
    try_path (search, mapping->path, FALSE);
  return search->found.fd;
}

static void
search_free (gpointer data)
{
  Search *search = data;

  g_free ((char *) search->mapping.path);
  g_free (search);
}

/* No record tells of a change of namespace, so the root is looked up anew: that of the process or, when it is
 * gone, of its nearest living ancestor. */
static WeftRoot *
acquire_current_root (const WeftOrigin *self)
{
  WeftRoot *current = NULL;

  for (guint i = 0; i < WEFT_N_LINEAGE && self->lineage[i] != 0 && current == NULL; i++)
    current = acquire_root (self->roots, self->lineage[i]);
  return current;
}

/* None of this can hang: the look-up stays in the kernel's cache, and the loader has just read the file. The
 * earlier local file is still mapped, so no other file system can have taken its number. */
gboolean
weft_origin_find_at_once (WeftOrigin *self, const WeftMapping *mapping, WeftFoundFile *found)
{
  const WeftRoot *root = self->root;
  g_auto (WeftFd) handle = -1;
  struct statx info;
  Search search;

  if (root == NULL || mapping->time_ns == 0 || mapping->device != root->local_device)
    return FALSE;
  search = (Search){ *mapping, .root = root->fd, .found.fd = -1 };
  handle = open_in_root (root->fd, mapping->path, RESOLVE_CACHED);
  if (handle < 0 || statx (handle, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO, &info) != 0
      || layer_of (&info) != root->local_layer || !try_handle (&search, g_steal_fd (&handle), FALSE))
    return FALSE;
  *found = search.found;
  return TRUE;
}

WeftJob *
weft_origin_search (WeftOrigin *self, const WeftMapping *mapping, WeftFileStamp known)
{
  static const WeftJobOps ops = { run_search, search_free, .opens_files = TRUE };
  Search *search = g_new (Search, 1);

  release_root (self->roots, self->searched);
  self->searched = acquire_current_root (self);
  *search = (Search){ *mapping, self->lineage[0], known, .root = -1, .found.fd = -1 };
  search->mapping.path = g_strdup (mapping->path);
  return weft_job_new (
      &ops, search, mapping->device,
      (const int[]){ self->searched != NULL ? self->searched->fd : -1,
                     self->root != NULL && self->root != self->searched ? self->root->fd : -1 },
      NULL);
}

gboolean
weft_origin_search_has_found (const WeftJob *search)
{
  return g_atomic_int_get (&((Search *) weft_job_data (search))->has_found);
}

WeftFoundFile
weft_origin_take_file (WeftOrigin *self, WeftJob *job)
{
  Search *search = weft_job_data (job);

  search->found.fd = weft_job_take_fd (job);
  if (self != NULL && search->is_in_current_root)
    {
      release_root (self->roots, self->root);
      self->root = g_steal_pointer (&self->searched);
      if (search->found.fd >= 0 && search->found.stamp.size == 0)
        {
          self->root->local_device = search->mapping.device;
          self->root->local_layer = search->layer;
        }
    }
  return search->found;
}
