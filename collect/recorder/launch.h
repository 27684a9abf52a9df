/* The command that Weft starts. It is held before its exec until recording is ready, and is never signalled.
 */
#pragma once

#include <glib.h>
#include <signal.h>
#include <sys/types.h>

#include "collect/runtimes/runtime.h"
#include "trace/mode.h"

typedef struct WeftLaunch WeftLaunch;

/* Forks, so call it before any thread exists or any limit is changed. The command gets @signal_mask and the
 * environment of @runtime if that names one, and under sudo runs as the user who called sudo. In Trace mode
 * it gets libweft preloaded. */
WeftLaunch *weft_launch_new (char *const *argv, WeftRuntime runtime, WeftMode mode,
                             const sigset_t *signal_mask, GError **error);
/* A command that is still held exits without running. */
void weft_launch_free (WeftLaunch *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftLaunch, weft_launch_free)

pid_t weft_launch_pid (const WeftLaunch *self);
/* Returns: (transfer none): the command as it could be typed, secrets and all. */
const char *weft_launch_command (const WeftLaunch *self);

/* For a collector that is not the caller: under Yama, lets it read the stacks as a parent could. */
void weft_launch_set_collector (WeftLaunch *self, pid_t collector);
/* Lets it exec. Fails with WEFT_ERROR_NO_COMMAND or WEFT_ERROR_CANNOT_EXEC. */
gboolean weft_launch_release (WeftLaunch *self, GError **error);
gboolean weft_launch_has_started (const WeftLaunch *self);
/* Never blocks. TRUE once the command has ended, with its status as waitpid() gives it. */
gboolean weft_launch_has_ended (WeftLaunch *self, int *wait_status);
/* The signal by which it is stopped at present, or 0. */
int weft_launch_stop_signal (const WeftLaunch *self);

/* Closes the caller's copies of what a command has inherited, so that the other end of a pipe or socket sees
 * when the command closes it. Standard error stays. */
void weft_launch_leave_streams (void);
