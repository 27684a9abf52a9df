#include "collect/session/place.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "collect/kernel/procfs.h"
#include "collect/session/access.h"
#include "trace/util/error.h"
#include "trace/util/paths.h"
#include <poll.h>

#define MAX_NAME_BYTES 64
#define FOLDER_MODE 0711
#define BACKLOG 64
#define REMAINS_MS 1000
#define LET_GO_US 10000 /* from closing the socket to closing the lock */
#define CONNECT_TIMEOUT_S 10

struct WeftPlace
{
  char *folder_path;
  char *socket_name;
  char *lock_name;
  int folder;
  int lock; /* -1 unless it is held */
  int listener;
};
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftPlace, weft_place_free)

gboolean
weft_place_check_name (const char *name, GError **error)
{
  const gsize length = strspn (name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-");

  return (name[length] == '\0' && g_ascii_isalnum (name[0]) && length <= MAX_NAME_BYTES)
         || weft_fail (error, WEFT_ERROR_USAGE,
                       "\"%s\" cannot name a session; use up to %d letters, digits and \"._-\", as in web-1",
                       name, MAX_NAME_BYTES);
}

/* Not $XDG_RUNTIME_DIR or $TMPDIR: they differ between a shell, sudo and cron, and hide it from --user. */
static WeftPlace *
place_new (uid_t owner, const char *name)
{
  const char *base = g_getenv ("WEFT_RUNTIME_DIR");
  WeftPlace *self = g_new0 (WeftPlace, 1);

  if (base == NULL || *base == '\0')
    base = owner == 0 ? "/run" : "/tmp";
  self->folder_path = g_strdup_printf ("%s/weft-%u", base, owner);
  self->socket_name = g_strconcat (name, ".socket", NULL);
  self->lock_name = g_strconcat (name, ".lock", NULL);
  self->folder = self->lock = self->listener = -1;
  return self;
}

void
weft_place_free (WeftPlace *self)
{
  if (self == NULL)
    return;
  if (self->lock >= 0)
    {
      unlinkat (self->folder, self->socket_name, 0);
      unlinkat (self->folder, self->lock_name, 0);
      close (self->lock);
    }
  if (self->listener >= 0)
    close (self->listener);
  if (self->folder >= 0)
    close (self->folder);
  g_free (self->folder_path);
  g_free (self->socket_name);
  g_free (self->lock_name);
  g_free (self);
}

static gboolean
make_folder (int base, const char *name)
{
  const mode_t mask = umask (0);
  const gboolean ok = base >= 0 && (mkdirat (base, name, FOLDER_MODE) == 0 || errno == EEXIST);

  umask (mask);
  return ok;
}

/* All else goes through the descriptor, so it does not matter what becomes of the path. */
static gboolean
open_folder (WeftPlace *self, uid_t owner, gboolean create, GError **error)
{
  g_autofree char *name = g_path_get_basename (self->folder_path);
  g_auto (WeftFd) base = -1;
  g_autofree char *account = NULL;
  struct stat info;

  base = weft_path_open_parent (self->folder_path, NULL);
  if (base < 0 && errno == ELOOP)
    return weft_fail (error, WEFT_ERROR_DENIED,
                      "%s is behind another user's symbolic link; set WEFT_RUNTIME_DIR to the real path",
                      self->folder_path);
  if (create && !make_folder (base, name))
    return weft_fail (error, WEFT_ERROR_FAILED,
                      "cannot create %s (%s); set WEFT_RUNTIME_DIR to another folder", self->folder_path,
                      g_strerror (errno));
  self->folder = base >= 0 ? openat (base, name, O_PATH | O_NOFOLLOW | O_CLOEXEC) : -1;
  if (self->folder < 0 && errno == ENOENT)
    {
      g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "%s is missing", self->folder_path);
      return FALSE;
    }
  if (self->folder < 0 || fstat (self->folder, &info) != 0)
    return weft_fail_errno (error, "cannot open %s", self->folder_path);
  if (S_ISDIR (info.st_mode) && info.st_uid == owner && (info.st_mode & (S_IWGRP | S_IWOTH)) == 0)
    return TRUE;
  account = weft_account_name (owner);
  return weft_fail (error, WEFT_ERROR_DENIED,
                    "%s is not a folder that only %s can write to; remove it, or set WEFT_RUNTIME_DIR",
                    self->folder_path, account);
}

/* Sets errno on failure. A collector that ends removes the file, so one that was opened before is no lock. */
static gboolean
take_lock (WeftPlace *self)
{
  while (self->lock < 0)
    {
      const int fd = openat (self->folder, self->lock_name, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
      struct stat info = { 0 };
      int cause;

      if (fd < 0)
        return FALSE;
      cause = flock (fd, LOCK_EX | LOCK_NB) == 0 && fstat (fd, &info) == 0 ? 0 : errno;
      if (cause == 0 && info.st_nlink > 0)
        self->lock = fd;
      else
        close (fd);
      errno = cause;
      if (cause != 0)
        return FALSE;
    }
  return TRUE;
}

static struct sockaddr_un
address_of (const WeftPlace *self)
{
  struct sockaddr_un address = { AF_UNIX };

  g_snprintf (address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", self->folder,
              self->socket_name);
  return address;
}

static gboolean
start_listening (WeftPlace *self, gboolean is_shared, GError **error)
{
  const struct sockaddr_un address = address_of (self);

  unlinkat (self->folder, self->socket_name, 0);
  self->listener = socket (AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (self->listener < 0 || bind (self->listener, (const struct sockaddr *) &address, sizeof address) != 0
      || fchmodat (self->folder, self->socket_name, is_shared ? 0666 : 0600, 0) != 0
      || listen (self->listener, BACKLOG) != 0)
    return weft_fail_errno (error, "cannot listen in %s", self->folder_path);
  return TRUE;
}

/* A child that read a file for a killed collector can hold its socket and its lock for a moment longer.
 * Returns whether the connection @fd led to such a one, which has now let go. */
static gboolean
outwait_remains (int fd)
{
  struct ucred peer;

  if (!weft_access_peer (fd, &peer) || peer.pid <= 0 || !weft_proc_has_exited (peer.pid, peer.pid)
      || poll (&(struct pollfd){ fd, POLLRDHUP, 0 }, 1, REMAINS_MS) <= 0)
    return FALSE;
  g_usleep (LET_GO_US);
  return TRUE;
}

static gboolean
take_lock_from_remains (WeftPlace *self)
{
  const struct sockaddr_un address = address_of (self);
  const int fd = socket (AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

  if (fd >= 0 && connect (fd, (const struct sockaddr *) &address, sizeof address) == 0)
    outwait_remains (fd);
  if (fd >= 0)
    close (fd);
  return take_lock (self);
}

WeftPlace *
weft_place_claim (const char *name, gboolean is_shared, GError **error)
{
  g_autoptr (WeftPlace) self = place_new (geteuid (), name);

  if (!open_folder (self, geteuid (), TRUE, error))
    return NULL;
  if (take_lock (self) || (errno == EWOULDBLOCK && take_lock_from_remains (self)))
    return start_listening (self, is_shared, error) ? g_steal_pointer (&self) : NULL;
  if (errno == EWOULDBLOCK)
    g_set_error (
        error, G_FILE_ERROR, G_FILE_ERROR_EXIST,
        "session \"%s\" is already running; end it with `weft shutdown`, or name another with --session",
        name);
  else
    weft_fail_errno (error, "cannot lock %s/%s", self->folder_path, self->lock_name);
  return NULL;
}

int
weft_place_listener (const WeftPlace *self)
{
  return self->listener;
}

static void
explain_refusal (WeftPlace *self, uid_t owner, const char *name, int cause, GError **error)
{
  /* While a collector that is starting holds the lock, its socket is not stale. */
  if (cause == ECONNREFUSED && owner == geteuid () && take_lock (self))
    g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_PIPE,
                 "no session \"%s\" is running: its collector was killed. What it wrote can be read with "
                 "`weft report`, and `weft start` begins another",
                 name);
  else if (cause == ECONNREFUSED || cause == ENOENT)
    g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "nothing listens in %s", self->folder_path);
  else if (cause == EACCES)
    weft_access_refuse_account (name, owner, error);
  else
    weft_fail (error, WEFT_ERROR_FAILED, "cannot reach session \"%s\": %s", name, g_strerror (cause));
}

int
weft_place_connect (uid_t owner, const char *name, GError **error)
{
  g_autoptr (WeftPlace) self = place_new (owner, name);
  const struct timeval timeout = { CONNECT_TIMEOUT_S };
  struct sockaddr_un address;
  struct ucred peer;
  int fd;

  if (!open_folder (self, owner, FALSE, error))
    return -1;
  address = address_of (self);
  fd = socket (AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (fd < 0 || setsockopt (fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) != 0
      || connect (fd, (const struct sockaddr *) &address, sizeof address) != 0)
    explain_refusal (self, owner, name, errno, error);
  else if (outwait_remains (fd))
    explain_refusal (self, owner, name, ECONNREFUSED, error);
  else if (!weft_access_peer (fd, &peer) || peer.uid != owner)
    weft_fail (error, WEFT_ERROR_DENIED, "another account listens on %s/%s; remove that socket",
               self->folder_path, self->socket_name);
  else
    return fd;
  if (fd >= 0)
    close (fd);
  return -1;
}
