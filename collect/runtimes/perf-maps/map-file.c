#include "collect/runtimes/perf-maps/map-file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "collect/kernel/job.h"
#include "collect/kernel/procfs.h"
#include "collect/kernel/target-file.h"
#include "trace/util/text.h"

#define MAX_FILE_BYTES (256 << 20)
#define PIECE_BYTES (256 << 10)
#define TAIL_BYTES 128
#define NAME_BYTES 32
#define STATUS_BYTES 1024
#define MAP_JOB_KEY (G_GUINT64_CONSTANT (1) << 62)
/* A file's times come from a clock that lags by up to a tick. */
#define CLOCK_SLACK_NS (10 * WEFT_NS_PER_MS)

/* How far the file has been read, and what the last reading gave. A job works on a copy. */
typedef struct
{
  WeftMapOwner owner;
  char name[NAME_BYTES];
  int fd;
  gboolean is_remote; /* every look at it takes a job, and no descriptor is kept */
  gboolean has_seen;
  struct stat seen; /* at the last look */
  off_t offset;
  char tail[TAIL_BYTES]; /* what came just before the offset */
  gboolean has_moved;
  WeftMapState state;
  char *piece;
  gsize piece_size;
} Cursor;

struct WeftMapFile
{
  Cursor cursor;
  int folder;
  gboolean seeks_folder;
  WeftJob *job; /* that has not answered yet */
  WeftPerfMapParser parser;
};

static gint64
to_ns (struct timespec time)
{
  return time.tv_sec * WEFT_NS_PER_S + time.tv_nsec;
}

gboolean
weft_map_owner_read (WeftMapOwner *self, pid_t pid)
{
  char status[STATUS_BYTES];
  struct timespec boot;
  WeftProcStat stat;
  char *uids;

  self->own_pid = weft_proc_own_tid (pid, pid);
  if (!weft_proc_stat (pid, pid, &stat) || !weft_proc_read (status, sizeof status, "/proc/%d/status", pid)
      || (uids = strstr (status, "\nUid:")) == NULL)
    return FALSE;
  g_ascii_strtoull (uids + strlen ("\nUid:"), &uids, 10);
  self->uid = (uid_t) g_ascii_strtoull (uids, NULL, 10);
  clock_gettime (CLOCK_BOOTTIME, &boot);
  self->born_ns = g_get_real_time () * WEFT_NS_PER_US - to_ns (boot) + stat.boot_to_start_ns;
  return TRUE;
}

static void
cursor_free (gpointer data)
{
  Cursor *self = data;

  g_free (self->piece);
  g_free (self);
}

/* @fd is the root or the folder. Maps that are reached through one mount would hang alike. */
static WeftJob *
job_new (const WeftMapFile *self, const WeftJobOps *ops, int fd)
{
  g_autofree char *subject = g_strdup_printf ("“/tmp/%s”", self->cursor.name);
  struct statx info = { 0 };

  statx (fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID, &info);
  return weft_job_new (ops, g_memdup2 (&self->cursor, sizeof self->cursor), MAP_JOB_KEY | info.stx_mnt_id,
                       (const int[]){ fd, -1 }, subject);
}

static int
open_folder (gpointer data, const int fds[WEFT_JOB_N_FDS])
{
  const struct open_how how = { .flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
                                .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
  const int folder = (int) syscall (SYS_openat2, fds[0], "tmp", &how, sizeof how);
  Cursor *cursor = data;

  cursor->is_remote = folder >= 0 && !weft_file_is_local (folder, fds[0]);
  return folder;
}

/* FALSE while the job has not answered. */
static gboolean
finish_job (WeftMapFile *self)
{
  Cursor *cursor = weft_job_data (self->job);

  if (!weft_job_wait (self->job))
    return FALSE;
  if (self->seeks_folder)
    self->folder = weft_job_take_fd (self->job);
  self->seeks_folder = FALSE;
  self->cursor = *cursor;
  cursor->piece = NULL;
  g_clear_pointer (&self->job, weft_job_free);
  return TRUE;
}

WeftMapFile *
weft_map_file_new (const char *root, const WeftMapOwner *owner)
{
  static const WeftJobOps ops = { open_folder, cursor_free, .opens_files = TRUE };
  const int root_fd = open (root, O_PATH | O_DIRECTORY | O_CLOEXEC);
  WeftMapFile *self = g_new0 (WeftMapFile, 1);

  self->cursor.owner = *owner;
  g_snprintf (self->cursor.name, NAME_BYTES, "perf-%d.map", owner->own_pid);
  self->folder = self->cursor.fd = -1;
  if (root_fd >= 0)
    {
      self->seeks_folder = TRUE;
      self->job = job_new (self, &ops, root_fd);
      close (root_fd);
      finish_job (self);
    }
  return self;
}

void
weft_map_file_free (WeftMapFile *self)
{
  if (self == NULL)
    return;
  weft_job_free (self->job);
  if (self->cursor.fd >= 0)
    close (self->cursor.fd);
  if (self->folder >= 0)
    close (self->folder);
  g_free (self);
}

static void
read_tail (const Cursor *self, char tail[TAIL_BYTES])
{
  const off_t size = MIN (self->offset, TAIL_BYTES);

  memset (tail, 0, TAIL_BYTES);
  if (pread (self->fd, tail, size, self->offset - size) != size)
    memset (tail, 0, TAIL_BYTES);
}

static void
move_to (Cursor *self, off_t offset)
{
  self->offset = offset;
  self->has_moved = TRUE;
  read_tail (self, self->tail);
}

/* A service may have made its map as root. A second link could be the user's way to any file of root's. */
static gboolean
is_owned (const Cursor *self, const struct stat *info)
{
  return S_ISREG (info->st_mode)
         && (info->st_uid == self->owner.uid || (info->st_uid == 0 && info->st_nlink == 1));
}

static void
close_file (Cursor *self)
{
  if (self->fd >= 0)
    close (g_steal_fd (&self->fd));
}

/* Takes up the file that has the name now. O_PATH wakes no driver and waits for no FIFO's writer. Returns
 * FALSE if there is one that must not be read. */
static gboolean
follow_name (Cursor *self, int folder)
{
  /* A file that is mounted on the name can be of any file system. */
  const struct open_how how = { .flags = O_PATH | O_NOFOLLOW | O_CLOEXEC,
                                .resolve = self->is_remote ? 0 : RESOLVE_NO_XDEV };
  const int handle = (int) syscall (SYS_openat2, folder, self->name, &how, sizeof how);
  struct stat info;
  gboolean ok;

  if (handle < 0 && errno == EXDEV)
    {
      self->is_remote = TRUE;
      close_file (self);
    }
  if (handle < 0)
    return TRUE;
  ok = fstat (handle, &info) == 0 && is_owned (self, &info);
  if (ok && (self->fd < 0 || info.st_ino != self->seen.st_ino))
    {
      char path[NAME_BYTES];

      g_snprintf (path, sizeof path, "/proc/self/fd/%d", handle);
      close_file (self);
      self->fd = open (path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    }
  if (ok && self->fd >= 0 && (!self->has_seen || info.st_ino != self->seen.st_ino))
    {
      self->has_seen = TRUE;
      self->seen = info;
      /* Python adds to a file that an earlier process has left. */
      move_to (self, to_ns (info.st_mtim) < self->owner.born_ns - CLOCK_SLACK_NS ? info.st_size : 0);
    }
  close (handle);
  return ok;
}

static gboolean
was_rewritten (const Cursor *self, const struct stat *info)
{
  char tail[TAIL_BYTES];

  if (info->st_size == self->seen.st_size && to_ns (info->st_mtim) == to_ns (self->seen.st_mtim))
    return FALSE;
  read_tail (self, tail);
  return self->owner.is_rewritten || info->st_size < self->offset
         || memcmp (tail, self->tail, TAIL_BYTES) != 0;
}

static WeftMapState
read_piece (Cursor *self, int folder)
{
  struct stat info;
  gssize size;

  if (!follow_name (self, folder) && self->fd < 0)
    return WEFT_MAP_FOREIGN;
  if (self->fd < 0 || fstat (self->fd, &info) != 0)
    return WEFT_MAP_CURRENT;
  if (was_rewritten (self, &info))
    move_to (self, 0);
  self->seen = info;
  if (self->offset >= info.st_size)
    return WEFT_MAP_CURRENT;
  if (info.st_size > MAX_FILE_BYTES)
    return WEFT_MAP_TOO_LARGE;

  self->piece = g_malloc (PIECE_BYTES);
  size = pread (self->fd, self->piece, PIECE_BYTES, self->offset);
  if (size <= 0)
    return WEFT_MAP_CURRENT;
  self->offset += size;
  read_tail (self, self->tail);
  self->piece_size = size;
  return self->offset < info.st_size ? WEFT_MAP_BEHIND : WEFT_MAP_CURRENT;
}

static int
read_remotely (gpointer data, const int fds[WEFT_JOB_N_FDS])
{
  Cursor *cursor = data;

  cursor->state = read_piece (cursor, fds[0]);
  close_file (cursor);
  return -1;
}

WeftMapState
weft_map_file_read (WeftMapFile *self, WeftPerfMapFunc func, gpointer data)
{
  static const WeftJobOps ops = { read_remotely, cursor_free, .opens_files = TRUE };
  Cursor *cursor = &self->cursor;

  if ((self->seeks_folder && !finish_job (self)) || self->folder < 0)
    return WEFT_MAP_CURRENT;
  if (!cursor->is_remote)
    cursor->state = read_piece (cursor, self->folder);
  if (cursor->is_remote && self->job == NULL)
    self->job = job_new (self, &ops, self->folder);
  if (cursor->is_remote && !finish_job (self))
    return WEFT_MAP_CURRENT;

  if (cursor->has_moved)
    self->parser.length = 0;
  if (cursor->piece_size > 0)
    weft_perf_map_parse (&self->parser, cursor->piece, cursor->piece_size, func, data);
  g_clear_pointer (&cursor->piece, g_free);
  cursor->piece_size = 0;
  cursor->has_moved = FALSE;
  return cursor->state;
}
