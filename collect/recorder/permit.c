#include "collect/recorder/permit.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collect/kernel/procfs.h"

#define NO_LOGIN G_MAXUINT32
#define STATUS_BYTES 16384
#define N_IDS 4 /* real, effective, saved and file system */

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
