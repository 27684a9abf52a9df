#include "collect/kernel/target-file.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collect/kernel/job.h"
#include "trace/util/paths.h"

#define BCACHEFS_MAGIC 0xca451a4e
#define ZFS_MAGIC 0x2fc12fc1
#define MAX_WHOLE_COPY_BYTES (256 << 20)
#define MAX_COPY_BYTES (1 << 30)
#define PIECE_BYTES (64 << 10)

int
weft_file_reopen (int handle)
{
  char path[32];
  struct stat info;
  int fd = -1;

  if (handle < 0)
    return -1;
  g_snprintf (path, sizeof path, "/proc/self/fd/%d", handle);
  if (fstat (handle, &info) == 0 && S_ISREG (info.st_mode) && info.st_size > 0)
    fd = open (path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  close (handle);
  return fd;
}

/* The lower layers of a container whose image is fetched on demand are FUSE mounts. A file shows that its
 * layer is on another file system than the top one by its device or by its inode number. */
static gboolean
is_in_foreign_layer (int fd, int root)
{
  struct statfs root_system;
  struct stat info, root_info;

  if (fstat (fd, &info) != 0 || (info.st_ino & WEFT_LAYER_INODE_MASK) != 0)
    return TRUE;
  return (root >= 0 ? fstatfs (root, &root_system) : statfs ("/", &root_system)) == 0
         && root_system.f_type == OVERLAYFS_SUPER_MAGIC
         && fstatat (root, root >= 0 ? "." : "/", &root_info, 0) == 0 && root_info.st_dev != info.st_dev;
}

gboolean
weft_file_is_local (int fd, int root)
{
  struct statfs system;

  switch (fstatfs (fd, &system) == 0 ? (guint32) system.f_type : 0)
    {
    case BCACHEFS_MAGIC:
    case BTRFS_SUPER_MAGIC:
    case EROFS_SUPER_MAGIC_V1:
    case EXT4_SUPER_MAGIC:
    case F2FS_SUPER_MAGIC:
    case HUGETLBFS_MAGIC:
    case RAMFS_MAGIC:
    case SQUASHFS_MAGIC:
    case TMPFS_MAGIC:
    case XFS_SUPER_MAGIC:
    case ZFS_MAGIC:
      return TRUE;
    case OVERLAYFS_SUPER_MAGIC:
      return !is_in_foreign_layer (fd, root);
    default:
      return FALSE;
    }
}

gboolean
weft_file_is_elf (int fd)
{
  char magic[SELFMAG];

  return pread (fd, magic, sizeof magic, 0) == sizeof magic && memcmp (magic, ELFMAG, SELFMAG) == 0;
}

/* @room is how many more bytes may be copied. */
static gboolean
copy_range (int from, int to, off_t offset, off_t end, off_t *room)
{
  char piece[PIECE_BYTES];
  gssize size;

  *room -= MAX (end - offset, 0);
  for (; offset < end && *room >= 0; offset += size)
    {
      weft_job_note_progress ();
      size = pread (from, piece, MIN (end - offset, PIECE_BYTES), offset);
      if (size <= 0 || pwrite (to, piece, size, offset) != size)
        return FALSE;
    }
  return *room >= 0;
}

static gboolean
is_dispensable (Elf *elf, const GElf_Shdr *header)
{
  size_t names;
  const char *name = elf_getshdrstrndx (elf, &names) == 0 ? elf_strptr (elf, names, header->sh_name) : NULL;

  return name != NULL && header->sh_type != SHT_NOBITS && g_str_has_prefix (name, ".debug_")
         && strcmp (name, ".debug_frame") != 0;
}

/* Leaves holes for the debug information, which is most of a large file. */
static gboolean
copy_sparsely (int from, int to, off_t size, off_t *room)
{
  Elf *elf = elf_version (EV_CURRENT) != EV_NONE ? elf_begin (from, ELF_C_READ, NULL) : NULL;
  Elf_Scn *section = NULL;
  gboolean ok = TRUE;
  GElf_Shdr header;
  guint64 done = 0;

  while (ok && (section = elf_nextscn (elf, section)) != NULL && gelf_getshdr (section, &header) != NULL)
    if (is_dispensable (elf, &header) && header.sh_offset >= done && header.sh_offset <= (guint64) size
        && header.sh_size <= size - header.sh_offset)
      {
        ok = copy_range (from, to, (off_t) done, (off_t) header.sh_offset, room);
        done = header.sh_offset + header.sh_size;
      }
  elf_end (elf);
  return ok && copy_range (from, to, (off_t) done, size, room);
}

int
weft_file_copy (int fd)
{
  const int copy = memfd_create ("weft-copy", MFD_CLOEXEC);
  off_t room = MAX_COPY_BYTES;
  struct stat info;
  const gboolean ok =
      copy >= 0 && fstat (fd, &info) == 0 && ftruncate (copy, info.st_size) == 0
      && (info.st_size <= MAX_WHOLE_COPY_BYTES ? copy_range (fd, copy, 0, info.st_size, &room)
                                               : copy_sparsely (fd, copy, info.st_size, &room));

  close (fd);
  if (!ok && copy >= 0)
    close (copy);
  return ok ? copy : -1;
}

/* Devices, which are keys too, have no bit that high. */
guint64
weft_file_key (const char *path)
{
  g_autofree char *folder = g_path_get_dirname (path);

  return G_GUINT64_CONSTANT (1) << 63 | g_str_hash (folder);
}

static int
open_path (gpointer path, const int fds[WEFT_JOB_N_FDS])
{
  const int fd = weft_file_reopen (open (path, O_PATH | O_CLOEXEC));

  if (fd < 0)
    return -1;
  if (weft_file_is_elf (fd))
    return weft_file_is_local (fd, -1) ? fd : weft_file_copy (fd);
  close (fd);
  return -1;
}

/* Most places for a debug file are empty. The kernel's cache says so at a hundredth of the cost of a job. */
static gboolean
is_known_to_be_missing (const char *path)
{
  struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_CACHED };
  g_auto (WeftFd) handle = (int) syscall (SYS_openat2, AT_FDCWD, path, &how, sizeof how);

  return handle < 0 && errno == ENOENT;
}

int
weft_open_regular (const char *path)
{
  static const WeftJobOps ops = { open_path, g_free, .opens_files = TRUE };
  g_autofree char *subject = g_strdup_printf ("“%s”", path);
  g_autoptr (WeftJob) job = NULL;

  if (is_known_to_be_missing (path))
    return -1;
  job = weft_job_new (&ops, g_strdup (path), weft_file_key (path), NULL, subject);
  return weft_job_wait (job) ? weft_job_take_fd (job) : -1;
}
