/* Follows the path of an output. As root it follows no symbolic link that another user could have planted:
 * only root's own, and those of the user who called sudo that lead to something of that user's. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* TRUE when Weft is root through sudo; @uid and @gid are then those of the user who called sudo. */
gboolean weft_sudo_caller (uid_t *uid, gid_t *gid);

/* These return an O_PATH descriptor, or -1 with @error and errno set. A link that is not to be followed gives
 * ELOOP. @from is a folder or AT_FDCWD. */
int weft_path_open (int from, const char *path, GError **error);
/* The folder that @path is in, whether or not @path exists. */
int weft_path_open_parent (const char *path, GError **error);

/* Makes the folder and those above it. New ones belong to the user who called sudo. */
gboolean weft_path_make_folder (const char *path, GError **error);
/* Gives a new file or folder to the user who called sudo, if there is one. */
void weft_path_hand_over (int fd);

/* A descriptor, or -1, that g_auto() closes. */
typedef int WeftFd;
void weft_fd_close (WeftFd fd);
G_DEFINE_AUTO_CLEANUP_FREE_FUNC (WeftFd, weft_fd_close, -1)
