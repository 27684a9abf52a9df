#include "collect/instrument/markers-access.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "collect/kernel/memory.h"

#include "collect/kernel/procfs.h"

#define AREA_PATH "/memfd:" WEFT_AREA_NAME " (deleted)"
#define PATH_BYTES 96
/* The library's descriptor is among the first, unless it was loaded late. */
#define MAX_DESCRIPTORS_SEARCHED 4096

static int
close_and_fail (int fd, int code)
{
  close (fd);
  errno = code;
  return -1;
}

int
weft_area_bind (const char *name, int type)
{
  const int fd = socket (AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  struct sockaddr_un address;
  const socklen_t length = weft_listener_address (&address, name);

  if (fd >= 0
      && (bind (fd, (struct sockaddr *) &address, length) != 0
          || (type != SOCK_DGRAM && listen (fd, SOMAXCONN) != 0)))
    return close_and_fail (fd, errno);
  return fd;
}

int
weft_area_listen (pid_t pid, char name[WEFT_LISTENER_BYTES])
{
  char path[PATH_BYTES];

  g_snprintf (path, sizeof path, "/proc/%d/ns/pid", pid);
  weft_listener_name (name, path, weft_proc_own_tid (pid, pid));
  return weft_area_bind (name, SOCK_SEQPACKET);
}

int
weft_area_receive (int connection, pid_t *pid)
{
  int fd;
  union
  {
    struct cmsghdr header;
    char bytes[CMSG_SPACE (sizeof fd)];
  } control;
  char version;
  struct iovec data = { &version, sizeof version };
  /* Without the padding there is room for one descriptor, and the kernel discards any others. */
  struct msghdr message = {
    .msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = CMSG_LEN (sizeof fd)
  };
  struct ucred peer;
  socklen_t size = sizeof peer;

  if (getsockopt (connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0
      || recvmsg (connection, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0)
    return -1;
  errno = EPROTO;
  if (message.msg_controllen < CMSG_LEN (sizeof fd) || control.header.cmsg_level != SOL_SOCKET
      || control.header.cmsg_type != SCM_RIGHTS)
    return -1;
  memcpy (&fd, CMSG_DATA (&control.header), sizeof fd);
  *pid = peer.pid;
  return fd;
}

static gboolean
leads_to_area (const char *link)
{
  char target[sizeof AREA_PATH];

  return readlink (link, target, sizeof target) == sizeof target - 1
         && memcmp (target, AREA_PATH, sizeof target - 1) == 0;
}

/* O_PATH, since the link may lead to a device or a pipe by the time that it is opened. */
static int
find_among_descriptors (pid_t pid)
{
  g_autofree char *folder = g_strdup_printf ("/proc/%d/fd", pid);
  g_autoptr (GDir) listing = g_dir_open (folder, 0, NULL);
  const char *name;

  for (guint i = 0; listing != NULL && i < MAX_DESCRIPTORS_SEARCHED && (name = g_dir_read_name (listing));
       i++)
    {
      g_autofree char *link = g_build_filename (folder, name, NULL);

      if (leads_to_area (link))
        return open (link, O_PATH | O_CLOEXEC);
    }
  return -1;
}

/* This finds the area of a program that has closed its descriptors, but takes privilege. */
static int
find_among_mappings (pid_t pid)
{
  g_autofree char *maps = weft_memory_read_file (pid, "maps", NULL);
  char link[PATH_BYTES];
  char *line;
  guint64 start;

  if (maps == NULL || (line = strstr (maps, " " AREA_PATH "\n")) == NULL)
    return -1;
  while (line > maps && line[-1] != '\n')
    line--;
  start = g_ascii_strtoull (line, &line, 16);
  g_snprintf (link, sizeof link, "/proc/%d/map_files/%" G_GINT64_MODIFIER "x-%" G_GINT64_MODIFIER "x", pid,
              start, g_ascii_strtoull (line + 1, NULL, 16));
  return open (link, O_PATH | O_CLOEXEC);
}

int
weft_area_find (pid_t pid)
{
  const int fd = find_among_mappings (pid);

  return fd >= 0 ? fd : find_among_descriptors (pid);
}

/* A memfd of huge pages could fault for want of one. */
guint64
weft_area_identify (int fd)
{
  char link[PATH_BYTES];
  struct statfs system;
  struct stat info;

  g_snprintf (link, sizeof link, "/proc/self/fd/%d", fd);
  return leads_to_area (link) && fstatfs (fd, &system) == 0 && system.f_type == TMPFS_MAGIC
                 && fstat (fd, &info) == 0 && S_ISREG (info.st_mode)
             ? info.st_ino
             : 0;
}

/* Opened anew, the file takes locks of our own, which last as long as the mapping. The first keeps other
 * collectors out; the second is of a kind that the program can test without taking it. */
static int
open_for_ourselves (int identified)
{
  char link[PATH_BYTES];
  struct stat info;
  int fd, seals;

  g_snprintf (link, sizeof link, "/proc/self/fd/%d", identified);
  fd = open (link, O_RDWR | O_NONBLOCK | O_CLOEXEC);
  if (fd < 0)
    return -1;
  seals = fcntl (fd, F_GET_SEALS);
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || fstat (fd, &info) != 0
      || info.st_size < (off_t) WEFT_AREA_BYTES)
    return close_and_fail (fd, EPROTO);
  if (flock (fd, LOCK_EX | LOCK_NB) != 0
      || fcntl (fd, F_OFD_SETLK, &(struct flock){ .l_type = F_RDLCK }) != 0)
    return close_and_fail (fd, errno);
  return fd;
}

WeftAreaHeader *
weft_area_map (int fd)
{
  const int ours = open_for_ourselves (fd);
  WeftAreaHeader *area;

  if (ours < 0)
    return NULL;
  area = mmap (NULL, WEFT_AREA_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, ours, 0);
  close (ours);
  if (area == MAP_FAILED)
    return NULL;
  madvise (area, WEFT_AREA_BYTES, MADV_DONTFORK);
  madvise (area, WEFT_AREA_BYTES, MADV_DONTDUMP);
  if (__atomic_load_n (&area->magic, __ATOMIC_ACQUIRE) == WEFT_AREA_MAGIC
      && area->version == WEFT_AREA_VERSION)
    return area;
  weft_area_unmap (area);
  errno = EPROTO;
  return NULL;
}

void
weft_area_unmap (WeftAreaHeader *area)
{
  munmap (area, WEFT_AREA_BYTES);
}
