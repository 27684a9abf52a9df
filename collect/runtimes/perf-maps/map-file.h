/* Follows one process's /tmp/perf-PID.map. The file is the target's, so nothing about it is trusted. */
#pragma once

#include <sys/types.h>

#include "collect/runtimes/perf-maps/perf-map.h"

typedef struct WeftMapFile WeftMapFile;

typedef struct
{
  pid_t own_pid; /* in the process's pid namespace */
  uid_t uid;
  gint64 born_ns;        /* by CLOCK_REALTIME; what was written earlier is another program's */
  gboolean is_rewritten; /* each time as a whole, rather than added to */
} WeftMapOwner;

typedef enum
{
  WEFT_MAP_CURRENT, /* all that there is has been read, which may be nothing */
  WEFT_MAP_BEHIND,
  WEFT_MAP_FOREIGN, /* not a plain file of the process's user or of root */
  WEFT_MAP_TOO_LARGE,
} WeftMapState;

/* FALSE when the process is gone. */
gboolean weft_map_owner_read (WeftMapOwner *self, pid_t pid);

/* Holds on to the /tmp under @root, so the map can be read after its container has gone. */
WeftMapFile *weft_map_file_new (const char *root, const WeftMapOwner *owner);
void weft_map_file_free (WeftMapFile *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftMapFile, weft_map_file_free)

/* Passes on the next entries, a few milliseconds' worth at most. A rewritten file is passed on anew. */
WeftMapState weft_map_file_read (WeftMapFile *self, WeftPerfMapFunc func, gpointer data);
