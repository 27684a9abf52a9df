#include "collect/target/files.h"

#include <fcntl.h>
#include <linux/major.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "collect/kernel/clock.h"
#include "collect/kernel/sockets.h"

#define LINK_BYTES 64

struct WeftFiles
{
  WeftDefinitions *definitions;
  WeftSockets *sockets;
};

/* A descriptor was one file at both of these times. */
typedef struct
{
  gint64 first_ns;
  gint64 last_ns;
  guint64 device;
  guint64 inode;
  guint32 file;
  WeftSocketUse use;
  gboolean settled; /* its name is known and cannot change */
} Sighting;

WeftFiles *
weft_files_new (WeftDefinitions *definitions)
{
  WeftFiles *self = g_new0 (WeftFiles, 1);

  self->definitions = definitions;
  self->sockets = weft_sockets_new ();
  return self;
}

void
weft_files_free (WeftFiles *self)
{
  if (self == NULL)
    return;
  weft_sockets_free (self->sockets);
  g_free (self);
}

WeftFileType
weft_file_type (mode_t mode, guint major)
{
  switch (mode & S_IFMT)
    {
    case S_IFREG:
    case S_IFDIR:
    case S_IFBLK:
      return WEFT_FILE_REGULAR;
    case S_IFIFO:
      return WEFT_FILE_PIPE;
    case S_IFSOCK:
      return WEFT_FILE_SOCKET;
    case S_IFCHR:
      return major == TTY_MAJOR || major == TTYAUX_MAJOR
                     || (major >= UNIX98_PTY_MASTER_MAJOR
                         && major < UNIX98_PTY_SLAVE_MAJOR + UNIX98_PTY_MAJOR_COUNT)
                 ? WEFT_FILE_TERMINAL
                 : WEFT_FILE_DEVICE;
    default:
      return WEFT_FILE_ANONYMOUS;
    }
}

static Sighting *
find_sighting (WeftProcess *process, int fd)
{
  Sighting *sighting;

  if (process->descriptors == NULL)
    process->descriptors = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  sighting = g_hash_table_lookup (process->descriptors, GINT_TO_POINTER (fd));
  if (sighting == NULL)
    {
      sighting = g_new0 (Sighting, 1);
      g_hash_table_insert (process->descriptors, GINT_TO_POINTER (fd), sighting);
    }
  return sighting;
}

static void
name_file (WeftFiles *self, const WeftTask *task, const char *link, WeftFileType type, Sighting *sighting)
{
  WeftSocketUse use = { .kind = WEFT_WATCHED_PLUMBING };
  g_autofree char *name = type == WEFT_FILE_SOCKET ? weft_sockets_name (self->sockets, task->process->pid,
                                                                        link, sighting->inode, &use)
                                                   : g_file_read_link (link, NULL);
  guint32 file;

  if (name != NULL && g_str_has_prefix (name, "anon_inode:"))
    type = WEFT_FILE_ANONYMOUS;
  file = type == WEFT_FILE_SOCKET
             ? weft_definitions_socket (self->definitions, use.role, name, sighting->device, sighting->inode)
             : weft_definitions_file (self->definitions, type, name, sighting->device, sighting->inode);
  /* All eventfds, timerfds and their kin are one inode, so only the name tells that it is another. */
  if (type == WEFT_FILE_ANONYMOUS && file != sighting->file)
    sighting->first_ns = sighting->last_ns;
  sighting->file = file;
  sighting->use = use;
  sighting->settled = name != NULL && type != WEFT_FILE_ANONYMOUS;
}

static gboolean
stat_descriptor (pid_t tid, int fd, char link[LINK_BYTES], struct statx *info)
{
  g_snprintf (link, LINK_BYTES, "/proc/%d/fd/%d", tid, fd);
  /* Asking a file server could hang the collector along with its target. */
  return statx (AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, info) == 0;
}

static gboolean
look (WeftFiles *self, const WeftTask *task, int fd, Sighting *sighting)
{
  char link[LINK_BYTES];
  struct statx info;
  guint64 device;

  /* Either the thread or its leader may have exited. */
  if (!stat_descriptor (task->tid, fd, link, &info) && !stat_descriptor (task->process->pid, fd, link, &info))
    return FALSE;
  device = makedev (info.stx_dev_major, info.stx_dev_minor);
  if (sighting->device != device || sighting->inode != info.stx_ino)
    *sighting = (Sighting){ .first_ns = weft_now_ns (), .device = device, .inode = info.stx_ino };
  sighting->last_ns = weft_now_ns ();
  if (!sighting->settled)
    name_file (self, task, link, weft_file_type (info.stx_mode, info.stx_rdev_major), sighting);
  return TRUE;
}

guint32
weft_files_now (WeftFiles *self, const WeftTask *task, int fd)
{
  Sighting *sighting = find_sighting (task->process, fd);

  return look (self, task, fd, sighting) ? sighting->file : 0;
}

guint32
weft_files_then (WeftFiles *self, const WeftTask *task, int fd, gint64 time_ns)
{
  Sighting *sighting = find_sighting (task->process, fd);

  if (time_ns > sighting->last_ns && !look (self, task, fd, sighting))
    return 0;
  return time_ns >= sighting->first_ns ? sighting->file : 0;
}

WeftWatchedKind
weft_files_kind (const WeftTask *task, int fd, guint64 inode)
{
  const Sighting *sighting = find_sighting (task->process, fd);

  return inode == 0 || inode == sighting->inode ? sighting->use.kind : WEFT_WATCHED_UNKNOWN;
}

gboolean
weft_files_is_client (const WeftTask *task, int fd)
{
  return find_sighting (task->process, fd)->use.role == WEFT_SOCKET_CONNECTED;
}

guint
weft_files_turn (WeftFiles *self, const WeftTask *task, int fd, gboolean wants_input)
{
  return weft_files_is_client (task, fd)
             ? weft_sockets_turn (self->sockets, find_sighting (task->process, fd)->inode, wants_input)
             : 0;
}

gint64
weft_files_take_retry_ns (WeftFiles *self)
{
  return weft_sockets_take_retry_ns (self->sockets);
}

guint32
weft_files_of_type (WeftFiles *self, WeftFileType type)
{
  return type != WEFT_FILE_UNKNOWN ? weft_definitions_file (self->definitions, type, NULL, 0, 0) : 0;
}

static void
keep_sighting (gpointer fd, gpointer sighting, gpointer definitions)
{
  weft_definitions_keep (definitions, WEFT_RECORD_FILE, ((const Sighting *) sighting)->file);
}

void
weft_files_after_sweep (WeftFiles *self, const WeftProcess *process)
{
  if (process->descriptors != NULL)
    g_hash_table_foreach (process->descriptors, keep_sighting, self->definitions);
}
