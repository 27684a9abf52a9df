/* Finds the processes that a user names. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* @text is pids and program names, with commas between. A thread's id stands for its process; a name stands
 * for the top of the one tree that its processes form. Returns: (transfer full): an array of distinct pid_t,
 * or NULL with @error set. */
GArray *weft_lookup_processes (const char *text, GError **error);
/* Returns: (transfer full): the command line of a running process, or its name. */
char *weft_lookup_command (pid_t pid);
