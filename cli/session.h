/* What the commands of a session share. */
#pragma once

#include "cli/command.h"
#include "collect/recorder/selection.h"
#include "collect/runtimes/runtime.h"
#include "collect/session/client.h"

typedef struct
{
  const char *arguments; /* as the usage line shows them; NULL when it takes none */
  const char *brief;
  const char *examples;
  const GOptionEntry *entries; /* beside --session; may be NULL */
  gboolean takes_command;      /* so that options end at the first argument */
} WeftSessionUsage;

/* Returns: (transfer full): a context with that help text and those options. --session sets @session. */
GOptionContext *weft_session_context_new (const WeftSessionUsage *usage, char **session);
/* Sets up @client. Returns: (transfer none): the arguments, which are part of @argv; or NULL with @error set.
 */
char **weft_session_parse (const WeftSessionUsage *usage, int argc, char **argv, WeftClient *client,
                           GError **error);
/* Adds a control to @request for each id in @values, which is NULL or the values of @option. */
gboolean weft_session_add_controls (WeftRequest *request, const char *option, char *const *values,
                                    WeftScope scope, WeftAction action, GError **error);

/* Sends @request, an attach or a detach, for @selection, and says what was left out. */
gboolean weft_session_select (WeftClient *client, WeftRequest request, const WeftSelection *selection,
                              GError **error);
/* Starts @command under the session's collector, and says so. Returns the exit status. */
int weft_session_launch (WeftClient *client, char *const *command, WeftRuntime runtime, GError **error);

static inline int
weft_exit_status (gboolean ok)
{
  return ok ? WEFT_EXIT_OK : WEFT_EXIT_FAILURE;
}
