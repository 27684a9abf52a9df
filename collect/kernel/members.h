/* Finds the cgroup of a container or a systemd unit, in any hierarchy of version 1 or 2, and its processes.
 */
#pragma once

#include <glib.h>

/* Returns: (transfer full): where cgroups are mounted, best first: version 2, systemd's, then the rest. */
char **weft_members_mounts (void);

/* Each returns: (transfer full): a folder under one of @mounts, or NULL with @error set. */
/* @path is such a folder, or what /proc/PID/cgroup shows. */
char *weft_members_find_cgroup (char *const *mounts, const char *path, GError **error);
/* ".service" may be left out of @name. */
char *weft_members_find_unit (char *const *mounts, const char *name, GError **error);

/* Returns: (transfer full): every cgroup of the best of @mounts, as in /proc/PID/cgroup. */
GPtrArray *weft_members_list_cgroups (char *const *mounts);

/* Goes by the text alone, so that a path from another account is never followed. */
gboolean weft_members_is_cgroup (char *const *mounts, const char *folder);
/* Returns: (transfer full): the distinct pid_t in @folder and the cgroups beneath it. */
GArray *weft_members_list (const char *folder);
