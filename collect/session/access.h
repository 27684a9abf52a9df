/* Who may do what to a session. docs/sessions.md has the rules. */
#pragma once

#include <glib.h>
#include <sys/socket.h>

#include "collect/recorder/permit.h"

/* Returns: (transfer full): the account's name, or its number. */
char *weft_account_name (uid_t uid);
/* @text is a name or a number. */
gboolean weft_account_parse (const char *text, uid_t *uid, GError **error);

/* Who is at the other end of a Unix socket, as the kernel says. */
gboolean weft_access_peer (int socket, struct ucred *peer);
/* Sets the error for an account that a session does not admit, and returns FALSE. */
gboolean weft_access_refuse_account (const char *session, uid_t owner, GError **error);

/* Whether running the file gives a process other ids or capabilities. If the file does not answer, only a
 * process that still runs, and so can be asked itself, has the benefit of the doubt. */
gboolean weft_access_file_raises_privilege (const char *path, pid_t pid);
/* Whether writing to @fd with the collector's privileges does no more than @uid could do itself. */
gboolean weft_access_is_plain_file_of (int fd, uid_t uid);
