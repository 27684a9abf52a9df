/* Keeps a recording to the members of a cgroup. The rings tell of those that are born into it. Nothing that
 * every user may read tells of those that are moved in or out, so its lists are polled. */
#pragma once

#include "collect/recorder/permit.h"
#include "collect/target/tasks.h"

typedef struct
{
  guint id; /* in the `cgroup_watch` of its processes */
  char *folder;
  WeftPermit permit;
  gint64 due_ns;
  /* Sets of pids. */
  GHashTable *listed;   /* at the last poll */
  GHashTable *absent;   /* recorded, and not listed then */
  GHashTable *detached; /* by the user, or descended from one that was */
} WeftCgroupWatch;

#define WEFT_CGROUP_POLL_NS (20 * G_GINT64_CONSTANT (1000000))

/* @permit may be NULL. */
WeftCgroupWatch *weft_cgroup_watch_new (guint id, const char *folder, const WeftPermit *permit);
void weft_cgroup_watch_free (gpointer watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftCgroupWatch, weft_cgroup_watch_free)

/* Detaches the processes that have left, as of @time_ns. Returns: (transfer full): the pid_t of new members
 * that are not in @tasks. */
GArray *weft_cgroup_watch_poll (WeftCgroupWatch *self, WeftTasks *tasks, gint64 time_ns);
