#include "collect/session/access.h"

#include <linux/magic.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "collect/io/job.h"
#include "collect/io/target-file.h"
#include "collect/target/procfs.h"
#include "trace/error.h"

#define NO_LOGIN G_MAXUINT32
#define STATUS_BYTES 16384
#define N_IDS 4 /* real, effective, saved and file system */

char *
weft_account_name (uid_t uid)
{
  const struct passwd *account = getpwuid (uid);

  return account != NULL ? g_strdup (account->pw_name) : g_strdup_printf ("user %u", uid);
}

gboolean
weft_account_parse (const char *text, uid_t *uid, GError **error)
{
  g_autofree char *name = g_strstrip (g_strdup (text));
  const struct passwd *account = getpwnam (name);
  guint64 number = 0;

  if (account == NULL && !g_ascii_string_to_unsigned (name, 10, 0, WEFT_NO_ACCOUNT - 1, &number, NULL))
    return weft_fail (error, WEFT_ERROR_USAGE, "there is no account \"%s\"; give a user's name or id", name);
  *uid = account != NULL ? account->pw_uid : (uid_t) number;
  return TRUE;
}

gboolean
weft_access_peer (int socket, struct ucred *peer)
{
  socklen_t size = sizeof *peer;

  return getsockopt (socket, SOL_SOCKET, SO_PEERCRED, peer, &size) == 0;
}

gboolean
weft_access_refuse_account (const char *session, uid_t owner, GError **error)
{
  return weft_fail (error, WEFT_ERROR_DENIED,
                    "permission denied: session \"%s\" belongs to %s; run this as that user, or have it "
                    "started with --user",
                    session, owner == 0 ? "root" : "another account");
}

/* Reads the @n numbers after @key. The kernel escapes a line break in the name, so no key can be forged. */
static gboolean
read_field (const char *status, const char *key, guint base, guint64 *values, guint n)
{
  char *cursor = strstr (status, key);

  if (cursor == NULL)
    return FALSE;
  cursor += strlen (key);
  for (guint i = 0; i < n; i++)
    values[i] = g_ascii_strtoull (cursor, &cursor, base);
  return TRUE;
}

static gboolean
are_alike (const guint64 ids[N_IDS])
{
  return ids[0] == ids[1] && ids[0] == ids[2] && ids[0] == ids[3];
}

gboolean
weft_identity_read (WeftIdentity *self, pid_t id)
{
  g_autofree char *path = g_strdup_printf ("/proc/%d/status", id);
  g_autofree char *login_path = g_strdup_printf ("/proc/%d/sessionid", id);
  guint64 pid, parent, uids[N_IDS], gids[N_IDS], capabilities = G_MAXUINT64;
  char status[STATUS_BYTES];
  struct stat info;

  if (!weft_proc_read (status, sizeof status, "%s", path) || stat (path, &info) != 0
      || !read_field (status, "\nTgid:", 10, &pid, 1) || !read_field (status, "\nPPid:", 10, &parent, 1)
      || !read_field (status, "\nUid:", 10, uids, N_IDS) || !read_field (status, "\nGid:", 10, gids, N_IDS))
    return FALSE;
  read_field (status, "\nCapPrm:", 16, &capabilities, 1);
  *self = (WeftIdentity){
    .pid = (pid_t) pid,
    .parent = (pid_t) parent,
    .uid = (uid_t) uids[0],
    /* The files of a process that is not dumpable are root's. */
    .is_privileged = !are_alike (uids) || !are_alike (gids) || capabilities != 0 || info.st_uid != uids[0],
    .login = weft_proc_number (login_path, NO_LOGIN),
    .shell = getsid (id),
  };
  return TRUE;
}

gboolean
weft_identity_belongs_to (const WeftIdentity *self, uid_t uid)
{
  return self->uid == uid && (uid == 0 || !self->is_privileged);
}

gboolean
weft_identity_is_across (const WeftIdentity *self, const WeftIdentity *caller, uid_t sudo_caller)
{
  if (self->login != NO_LOGIN || caller->login != NO_LOGIN)
    return self->login != caller->login;
  return self->uid != caller->uid && (sudo_caller == 0 || self->uid != sudo_caller)
         && self->shell != caller->shell;
}

WeftRefusal
weft_permit_check (const WeftPermit *self, pid_t pid)
{
  WeftIdentity identity;
  gboolean is_known;

  if (self == NULL || (self->guest == WEFT_NO_ACCOUNT && !self->keeps_session))
    return WEFT_REFUSAL_NONE;
  is_known = weft_identity_read (&identity, pid);
  if (self->guest != WEFT_NO_ACCOUNT && !(is_known && weft_identity_belongs_to (&identity, self->guest)))
    return WEFT_REFUSAL_GUEST;
  if (self->keeps_session
      && (!is_known || weft_identity_is_across (&identity, &self->caller, self->sudo_caller)))
    return WEFT_REFUSAL_SESSION;
  return WEFT_REFUSAL_NONE;
}

typedef struct
{
  gboolean raises_privilege;
  char path[];
} Program;

static int
look_at_program (gpointer data, const int fds[WEFT_JOB_N_FDS])
{
  Program *program = data;
  struct stat info;

  program->raises_privilege = stat (program->path, &info) == 0
                              && ((info.st_mode & (S_ISUID | S_ISGID)) != 0
                                  || getxattr (program->path, "security.capability", NULL, 0) > 0);
  return -1;
}

gboolean
weft_access_file_raises_privilege (const char *path, pid_t pid)
{
  static const WeftJobOps ops = { look_at_program, g_free, .opens_files = TRUE };
  Program *program = g_malloc0 (sizeof *program + strlen (path) + 1);
  g_autoptr (WeftJob) job = weft_job_new (&ops, program, weft_file_key (path), NULL, NULL);

  memcpy (program->path, path, strlen (path));
  return weft_job_wait (job) ? program->raises_privilege : !weft_proc_is_running (pid);
}

/* Files in /proc, /sys and their like, which have no blocks, act on the privileges of whoever writes. The
 * owner of a FUSE mount could hold up a write for ever. */
gboolean
weft_access_is_plain_file_of (int fd, uid_t uid)
{
  struct statfs system;
  struct stat info;

  return fstatfs (fd, &system) == 0 && system.f_type != FUSE_SUPER_MAGIC
         && (system.f_blocks > 0 || system.f_type == TMPFS_MAGIC) && fstat (fd, &info) == 0
         && S_ISREG (info.st_mode) && (info.st_mode & (S_ISUID | S_ISGID)) == 0 && info.st_uid == uid;
}
