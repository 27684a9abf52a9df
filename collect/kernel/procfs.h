/* Reading /proc and /sys. A task can vanish at any moment, so failure here is normal and carries only errno.
 */
#pragma once

#include <sys/types.h>

#include "trace/record.h"

#define WEFT_TASK_NAME_BYTES 16

typedef struct
{
  char name[WEFT_TASK_NAME_BYTES];
  char state; /* as `ps` shows it */
  pid_t parent;
  gboolean is_exiting;
  gint64 boot_to_start_ns; /* in steps of a clock tick */
} WeftProcStat;

/* Reads the start of a small file into @buffer and terminates it. A process's "cmdline" and "environ" are in
 * its memory, so they can fail as collect/kernel/memory.h says. */
gboolean weft_proc_read (char *buffer, gsize size, const char *path_format, ...) G_GNUC_PRINTF (3, 4);
/* The number that a file such as a sysctl holds, or @fallback. */
gint64 weft_proc_number (const char *path, gint64 fallback);
/* FALSE also for a thread that has exited and not been reaped. */
gboolean weft_proc_stat (pid_t pid, pid_t tid, WeftProcStat *stat);
/* FALSE also when that cannot be told, as for want of a descriptor. */
gboolean weft_proc_has_exited (pid_t pid, pid_t tid);
/* Whether the main thread exists and has not begun to exit. */
gboolean weft_proc_is_running (pid_t pid);
/* The id that a thread has in its own pid namespace; @tid if that cannot be read. */
pid_t weft_proc_own_tid (pid_t pid, pid_t tid);
/* What a state letter, from /proc or a tracepoint, means for a thread that is off the CPU. */
WeftSchedState weft_proc_sched_state (char letter);

/* Each returns: (transfer full): an array of int, empty on failure. */
GArray *weft_proc_processes (void);
GArray *weft_proc_threads (pid_t pid);

/* FALSE when /proc numbers processes differently from our pid namespace. */
gboolean weft_proc_is_ours (void);
/* FALSE inside a pid namespace, where the kernel's own ids differ from the ones that we see. */
gboolean weft_proc_has_global_ids (void);
