#include "trace/util/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "trace/util/error.h"

#define MAX_LINKS 40

typedef struct
{
  guint n_links;
  char *planted; /* the name of the link that ended the walk, or NULL */
} Walk;

static gboolean
read_id (const char *variable, guint *id)
{
  const char *text = g_getenv (variable);
  guint64 value;

  if (text == NULL || !g_ascii_string_to_unsigned (text, 10, 0, G_MAXUINT32 - 1, &value, NULL))
    return FALSE;
  *id = (guint) value;
  return TRUE;
}

gboolean
weft_sudo_caller (uid_t *uid, gid_t *gid)
{
  return geteuid () == 0 && read_id ("SUDO_UID", uid) && read_id ("SUDO_GID", gid) && *uid != 0;
}

void
weft_fd_close (WeftFd fd)
{
  const int cause = errno;

  if (fd >= 0)
    close (fd);
  errno = cause;
}

void
weft_path_hand_over (int fd)
{
  uid_t uid;
  gid_t gid;

  /* A file system without owners refuses this, and the file is no less usable there. */
  if (weft_sudo_caller (&uid, &gid) && fchownat (fd, "", uid, gid, AT_EMPTY_PATH) != 0)
    g_debug ("an output stays root's: %s", g_strerror (errno));
}

/* Anyone may give root's link a second name, where the kernel does not protect hard links. */
static gboolean
is_roots_link (int folder, const struct stat *link)
{
  struct stat info;

  return (link->st_uid == 0 && link->st_nlink == 1)
         || (fstat (folder, &info) == 0 && info.st_uid == 0 && (info.st_mode & (S_IWGRP | S_IWOTH)) == 0);
}

static gboolean
belongs_to (int fd, uid_t uid)
{
  struct stat info;

  return fstat (fd, &info) == 0 && info.st_uid == uid;
}

static int
refuse (Walk *self, const char *name)
{
  g_free (self->planted);
  self->planted = g_strdup (name);
  errno = ELOOP;
  return -1;
}

/* NOLINTBEGIN(misc-no-recursion): a link holds a path, and MAX_LINKS bounds the depth. */
static int walk (Walk *self, int from, const char *path, gboolean create);

/* The link is read through its descriptor, so it is the one whose owner was checked. A launched command runs
 * as the user who called sudo, so that user's links must not lead root anywhere else. */
static int
follow (Walk *self, int folder, const char *name, int link, const struct stat *info)
{
  const gboolean is_roots = is_roots_link (folder, info);
  g_autofree char *target = g_malloc0 (PATH_MAX + 1);
  struct statfs system;
  uid_t caller = 0;
  gid_t gid;
  int fd;

  /* Nobody plants a link in /proc, and only the kernel can follow those there. */
  if (geteuid () != 0 || (fstatfs (folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC))
    return openat (folder, name, O_PATH | O_CLOEXEC);
  if (!is_roots && !(weft_sudo_caller (&caller, &gid) && info->st_uid == caller))
    return refuse (self, name);
  errno = ELOOP;
  if (++self->n_links > MAX_LINKS || readlinkat (link, "", target, PATH_MAX) < 0)
    return -1;
  fd = walk (self, folder, target, FALSE);
  if (fd < 0 || is_roots || belongs_to (fd, caller))
    return fd;
  close (fd);
  return refuse (self, name);
}

static int
step (Walk *self, int folder, const char *name, gboolean create)
{
  const gboolean is_new = create && mkdirat (folder, name, 0777) == 0;
  const int cause = errno;
  /* Only O_DIRECTORY sets off an automount. */
  int fd = openat (folder, name, O_PATH | O_NOFOLLOW | O_DIRECTORY | O_CLOEXEC);
  g_auto (WeftFd) link = -1;
  struct stat info;

  if (fd >= 0 && is_new)
    weft_path_hand_over (fd);
  if (fd < 0 && errno == ENOENT && create && !is_new)
    errno = cause;
  if (fd >= 0 || errno != ENOTDIR)
    return fd;
  fd = openat (folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
  if (fd < 0 || fstat (fd, &info) != 0 || !S_ISLNK (info.st_mode))
    return fd;
  link = fd;
  return follow (self, folder, name, link, &info);
}

static int
walk (Walk *self, int from, const char *path, gboolean create)
{
  g_auto (GStrv) names = g_strsplit (path, "/", -1);
  int fd = openat (from, path[0] == '/' ? "/" : ".", O_PATH | O_CLOEXEC);

  for (char **name = names; *name != NULL && fd >= 0; name++)
    if (**name != '\0')
      {
        g_auto (WeftFd) folder = fd;

        fd = step (self, folder, *name, create);
      }
  return fd;
}
/* NOLINTEND(misc-no-recursion) */

static int
open_path (int from, const char *path, gboolean create, const char *action, const char *remedy,
           GError **error)
{
  Walk state = { 0 };
  const int fd = walk (&state, from, path, create);
  const int cause = errno;

  if (state.planted != NULL)
    weft_fail (
        error, WEFT_ERROR_DENIED,
        "cannot %s %s: \"%s\" is another user's symbolic link, which root does not follow; give the real "
        "path",
        action, path, state.planted);
  else if (fd < 0)
    weft_fail (error, WEFT_ERROR_FAILED, "cannot %s %s (%s); %s", action, path, g_strerror (cause), remedy);
  g_free (state.planted);
  errno = cause;
  return fd;
}

int
weft_path_open (int from, const char *path, GError **error)
{
  return open_path (from, path, FALSE, "open", "check the path", error);
}

int
weft_path_open_parent (const char *path, GError **error)
{
  g_autofree char *folder = g_path_get_dirname (path);

  return open_path (AT_FDCWD, folder, FALSE, "write to the folder", "choose another place with -o", error);
}

gboolean
weft_path_make_folder (const char *path, GError **error)
{
  g_autofree char *inside = g_build_filename (path, ".", NULL);
  g_auto (WeftFd) fd = open_path (AT_FDCWD, path, TRUE, "make the folder", "choose another --output", error);

  return fd >= 0
         && (access (inside, F_OK) == 0
             || weft_fail_errno (error, "choose another --output, since the folder %s cannot be made", path));
}
