/* Finds and reads the cgroups of the `cpu` controller, in version 1 or 2. */
#pragma once

#include <glib.h>

typedef struct WeftCgroups WeftCgroups;

typedef struct
{
  guint64 quota_us;
  guint64 period_us;
  guint64 n_periods; /* these three count from the cgroup's creation */
  guint64 n_throttled;
  guint64 throttled_ns;
} WeftCpuLimit;

/* @mountinfo is the text of /proc/self/mountinfo. Returns: (transfer full): NULL if no cgroups are mounted.
 */
WeftCgroups *weft_cgroups_new (const char *mountinfo);
void weft_cgroups_free (WeftCgroups *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftCgroups, weft_cgroups_free)

/* @membership is the text of /proc/PID/cgroup. Returns: (transfer full): a path such as "/a/b", or NULL. */
char *weft_cgroups_find (const WeftCgroups *self, const char *membership);
gboolean weft_cgroups_exists (const WeftCgroups *self, const char *path);
/* FALSE when the cgroup itself has no quota, or is out of sight. */
gboolean weft_cgroups_read_limit (const WeftCgroups *self, const char *path, WeftCpuLimit *limit);
