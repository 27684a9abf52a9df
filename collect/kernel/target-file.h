/* Opens ELF files that a target maps or names, so that no later use of them can hang: one on a file system
 * that has a server is copied to memory. */
#pragma once

#include <glib.h>

/* Overlayfs can put the number of a layer's file system in these bits of an inode number. */
#define WEFT_LAYER_INODE_MASK (G_MAXUINT64 << 48)

/* Returns: a descriptor for reading, or -1: for anything but a regular ELF file, and if there was no answer
 * in time. Every path that comes from a target is opened this way. */
int weft_open_regular (const char *path);

/* The rest can hang, so they are for jobs, and for files that the user names. */

/* Trades an O_PATH @handle, which touches no driver, for a real descriptor; -1 for anything but a regular
 * file. */
int weft_file_reopen (int handle);
/* Whether the file is on a disk or in memory. @root is that of the process that uses it, or -1 for Weft's. */
gboolean weft_file_is_local (int fd, int root);
gboolean weft_file_is_elf (int fd);
/* Trades @fd for a copy in memory, or -1. The copy of a large file lacks its source lines. */
int weft_file_copy (int fd);
/* The key of jobs that know no more of a file than its path. */
guint64 weft_file_key (const char *path);
