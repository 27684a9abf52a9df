#include "collect/session/access.h"

#include <linux/magic.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "collect/kernel/job.h"
#include "collect/kernel/procfs.h"
#include "collect/kernel/target-file.h"
#include "trace/util/error.h"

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
