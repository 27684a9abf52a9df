/* Whose a process is, and so whether a request may bring it into a recording. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#define WEFT_NO_ACCOUNT ((uid_t) -1)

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
