#include "trace/util/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/util/error.h"

struct WeftOutput
{
  char *path;
  int folder;      /* -1 once published. All goes through it, whatever becomes of the path. */
  char *temporary; /* its name there, or NULL while it has none */
  int fd;
};

static char *
path_of_fd (int fd)
{
  return g_strdup_printf ("/proc/self/fd/%d", fd);
}

static char *
temporary_name (void)
{
  return g_strdup_printf (".weft-%08x%08x", g_random_int (), g_random_int ());
}

/* Such as /dev/stderr, which leads to a plain file when the stream is redirected. */
static gboolean
is_link_to_descriptor (int folder, const char *name)
{
  char target[sizeof "/proc/self/"] = "";

  return readlinkat (folder, name, target, sizeof target - 1) > 0 && strcmp (target, "/proc/self/") == 0;
}

gboolean
weft_output_check_place (int folder, const char *path, GError **error)
{
  g_autofree char *name = g_path_get_basename (path);
  g_auto (WeftFd) fd = weft_path_open (folder, name, NULL);
  struct stat info;

  if ((fd < 0 && errno == ENAMETOOLONG) || strlen (path) >= PATH_MAX)
    return weft_fail (error, WEFT_ERROR_FAILED, "the name %s is too long; choose a shorter one with -o",
                      path);
  if (fd < 0 || fstat (fd, &info) != 0 || (S_ISREG (info.st_mode) && !is_link_to_descriptor (folder, name)))
    return TRUE;
  return weft_fail (error, WEFT_ERROR_FAILED, "%s is %s; choose another name with -o", path,
                    S_ISDIR (info.st_mode)    ? "a folder"
                    : S_ISFIFO (info.st_mode) ? "a pipe"
                    : S_ISSOCK (info.st_mode) ? "a socket"
                                              : "a device");
}

/* A file without a name vanishes with its process, however that ends. Naming it takes /proc, and NFS and FAT
 * have no such files. */
static gboolean
create_file (WeftOutput *self, mode_t mode)
{
  g_autofree char *handle = NULL;

  self->fd = openat (self->folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
  handle = path_of_fd (self->fd);
  if (self->fd >= 0 && access (handle, F_OK) == 0)
    return TRUE;
  weft_fd_close (self->fd);
  self->temporary = temporary_name ();
  self->fd = openat (self->folder, self->temporary, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
  return self->fd >= 0;
}

static WeftOutput *
create (const char *path, mode_t mode, GError **error)
{
  g_autoptr (WeftOutput) self = g_new (WeftOutput, 1);
  g_autofree char *folder = g_path_get_dirname (path);

  *self = (WeftOutput){ g_strdup (path), weft_path_open_parent (path, error), NULL, -1 };
  if (self->folder < 0)
    return NULL;
  if (g_str_has_suffix (path, "/"))
    {
      weft_fail (error, WEFT_ERROR_FAILED, "%s is a folder; choose another name with -o", path);
      return NULL;
    }
  if (!weft_output_check_place (self->folder, path, error))
    return NULL;
  if (!create_file (self, mode))
    {
      weft_fail (error, WEFT_ERROR_FAILED, "cannot write to the folder %s (%s); choose another place with -o",
                 folder, g_strerror (errno));
      return NULL;
    }
  weft_path_hand_over (self->fd);
  return g_steal_pointer (&self);
}

WeftOutput *
weft_output_new (const char *path, GError **error)
{
  return create (path, 0666, error);
}

WeftOutput *
weft_output_new_private (const char *path, GError **error)
{
  return create (path, 0600, error);
}

gboolean
weft_output_open_stream (const char *path, FILE **stream)
{
  g_auto (WeftFd) fd = weft_path_open (AT_FDCWD, path, NULL);
  g_autofree char *handle = path_of_fd (fd);
  struct stat info;

  if (fd < 0 || fstat (fd, &info) != 0 || !(S_ISFIFO (info.st_mode) || S_ISCHR (info.st_mode)))
    return FALSE;
  *stream = fopen (handle, "we");
  return TRUE;
}

WeftOutput *
weft_output_new_for_fd (int fd, const char *label, GError **error)
{
  const int copy = fcntl (fd, F_DUPFD_CLOEXEC, 0);
  WeftOutput *self;

  if (copy < 0)
    {
      weft_fail_errno (error, "cannot write %s", label);
      return NULL;
    }
  self = g_new0 (WeftOutput, 1);
  self->path = g_strdup (label);
  self->folder = -1;
  self->fd = copy;
  return self;
}

int
weft_output_fd (const WeftOutput *self)
{
  return self->fd;
}

void
weft_output_free (WeftOutput *self)
{
  if (self == NULL)
    return;
  if (self->temporary != NULL && self->fd >= 0)
    unlinkat (self->folder, self->temporary, 0);
  weft_fd_close (self->folder);
  weft_fd_close (self->fd);
  g_free (self->temporary);
  g_free (self->path);
  g_free (self);
}

gboolean
weft_output_write (WeftOutput *self, const void *data, gsize size, GError **error)
{
  for (gsize done = 0; done < size;)
    {
      const ssize_t n = write (self->fd, (const char *) data + done, size - done);

      if (n < 0 && errno != EINTR)
        return weft_fail_errno (error, "cannot write %s", self->path);
      done += (gsize) MAX (n, 0);
    }
  return TRUE;
}

/* Only a rename replaces a file at one stroke, and that takes a name to start from. */
static gboolean
give_name (WeftOutput *self, const char *name)
{
  g_autofree char *handle = path_of_fd (self->fd);

  if (self->temporary == NULL)
    {
      if (linkat (AT_FDCWD, handle, self->folder, name, AT_SYMLINK_FOLLOW) == 0)
        return TRUE;
      self->temporary = temporary_name ();
      if (linkat (AT_FDCWD, handle, self->folder, self->temporary, AT_SYMLINK_FOLLOW) != 0)
        return FALSE;
    }
  return renameat (self->folder, self->temporary, self->folder, name) == 0;
}

gboolean
weft_output_publish (WeftOutput *self, GError **error)
{
  g_autofree char *name = g_path_get_basename (self->path);

  if (!weft_output_check_place (self->folder, self->path, error))
    return FALSE;
  if (!give_name (self, name))
    return weft_fail_errno (error, "cannot create %s", self->path);
  g_clear_pointer (&self->temporary, g_free);
  close (self->folder);
  self->folder = -1;
  return TRUE;
}

gboolean
weft_output_publish_if_used (WeftOutput *self, GError **error)
{
  return lseek (self->fd, 0, SEEK_END) == 0 || weft_output_publish (self, error);
}

gboolean
weft_output_save (const char *path, const void *data, gsize size, GError **error)
{
  g_autoptr (WeftOutput) self = weft_output_new (path, error);

  return self != NULL && weft_output_write (self, data, size, error) && weft_output_publish (self, error);
}
