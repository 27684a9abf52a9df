/* Whether a cgroup's freezer holds a thread, which its state in /proc does not say. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* Returns: (transfer full): where the freezer of version 1 is mounted, or NULL. */
char *weft_freezer_find_mount (void);
/* @mount is from the function above. @state is the thread's letter in /proc. */
gboolean weft_freezer_holds (const char *mount, pid_t pid, pid_t tid, char state);
