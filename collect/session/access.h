/* Who may do what to a session. docs/sessions.md has the rules. */
#pragma once

#include <glib.h>
#include <sys/socket.h>

#define WEFT_NO_ACCOUNT ((uid_t) -1)

/* Returns: (transfer full): the account's name, or its number. */
char *weft_account_name (uid_t uid);
/* @text is a name or a number. */
gboolean weft_account_parse (const char *text, uid_t *uid, GError **error);

/* Who is at the other end of a Unix socket, as the kernel says. */
gboolean weft_access_peer (int socket, struct ucred *peer);
/* Sets the error for an account that a session does not admit, and returns FALSE. */
gboolean weft_access_refuse_account (const char *session, uid_t owner, GError **error);

/* What /proc says about a process or a thread. */
typedef struct
{
  pid_t pid; /* of the process */
  pid_t parent;
  uid_t uid;              /* the real one */
  gboolean is_privileged; /* it has changed its ids, has capabilities, or is not dumpable */
  gint64 login;           /* its login session, or the number that the kernel has for none */
  pid_t shell;            /* its session in the sense of setsid() */
} WeftIdentity;

/* FALSE when it has ended. */
gboolean weft_identity_read (WeftIdentity *self, pid_t id);
/* Whether the account @uid could trace it without Weft's help. */
gboolean weft_identity_belongs_to (const WeftIdentity *self, uid_t uid);
/* Whether @caller needs --cross-session for it. @sudo_caller is 0 without sudo. */
gboolean weft_identity_is_across (const WeftIdentity *self, const WeftIdentity *caller, uid_t sudo_caller);

/* Which processes a request may bring into a recording, or take out. */
typedef struct
{
  uid_t guest;            /* the account of --user if it asks, else WEFT_NO_ACCOUNT */
  gboolean keeps_session; /* it lacks --cross-session; the next two are for that */
  WeftIdentity caller;
  uid_t sudo_caller;
} WeftPermit;

typedef enum
{
  WEFT_REFUSAL_NONE,
  WEFT_REFUSAL_KERNEL, /* the collector itself may not trace it */
  WEFT_REFUSAL_GUEST,
  WEFT_REFUSAL_SESSION,
  WEFT_N_REFUSALS,
} WeftRefusal;

/* A NULL @self permits all. */
WeftRefusal weft_permit_check (const WeftPermit *self, pid_t pid);

/* Whether running the file gives a process other ids or capabilities. If the file does not answer, only a
 * process that still runs, and so can be asked itself, has the benefit of the doubt. */
gboolean weft_access_file_raises_privilege (const char *path, pid_t pid);
/* Whether writing to @fd with the collector's privileges does no more than @uid could do itself. */
gboolean weft_access_is_plain_file_of (int fd, uid_t uid);
