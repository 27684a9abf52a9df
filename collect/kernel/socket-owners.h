/* Which process has a socket open, by the links in /proc/PID/fd. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* Adds inode -> @pid to @owners for each socket of the process that has no owner yet. FALSE if it has none.
 */
gboolean weft_socket_owners_add (GHashTable *owners, pid_t pid);
/* Searches the machine for the first process that has the listening socket @inode; 0 if none is found. */
pid_t weft_socket_owners_find_listener (guint32 inode);
