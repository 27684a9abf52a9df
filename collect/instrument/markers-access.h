/* The two ways to a program's area: the program sends it, or the collector finds it in /proc. */
#pragma once

#include <glib.h>

#include "collect/api/area.h"

/* Writes the name that @pid and its descendants announce themselves to. Returns a socket that listens there,
 * or -1 when another collector does. */
int weft_area_listen (pid_t pid, char name[WEFT_LISTENER_BYTES]);
/* Returns a socket of that type under an abstract name, or -1. */
int weft_area_bind (const char *name, int type);
/* Returns the descriptor that came over an accepted connection, and the process that connected; or -1, with
 * errno EAGAIN if it may still come. */
int weft_area_receive (int connection, pid_t *pid);
/* Returns a descriptor for the area that @pid maps, or -1. */
int weft_area_find (pid_t pid);

/* The inode of the area behind such a descriptor, or 0 if it is something else. */
guint64 weft_area_identify (int fd);
/* Maps an identified area, for this collector alone, so that no access can fault. Returns NULL with errno
 * EWOULDBLOCK if another collector has it, or EPROTO if its layout is not ours. */
WeftAreaHeader *weft_area_map (int fd);
void weft_area_unmap (WeftAreaHeader *area);
