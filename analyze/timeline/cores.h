/* What each CPU has lately run, as far as the timeline has got. It counts every recorded thread, whatever the
 * filter. */
#pragma once

#include "analyze/timeline/cpu-limits.h"
#include "trace/util/text.h"

/* Shorter waits are common under any load, so a counter that is read ten times a second cannot claim them. */
#define WEFT_MIN_THROTTLED_NS WEFT_NS_PER_MS

/* How all CPUs were used between two readings, in CPUs: the four add up to their number. */
typedef struct
{
  gint64 from_ns;
  gint64 to_ns;
  double target; /* every recorded thread, selected or not */
  double others; /* other processes and interrupts */
  double stolen; /* by the hypervisor */
  double idle;
} WeftCpuUse;

/* Another process's task that took a CPU from a recorded thread. */
typedef struct
{
  int tid;
  const char *name;
} WeftDisplacer;

/* @threads is the thread table. The arguments must outlive the result. NULL with @error set on failure. */
WeftCores *weft_cores_new (WeftRecording *recording, const GPtrArray *threads, GError **error);
void weft_cores_free (WeftCores *self);
WeftCpuLimits *weft_cores_limits (const WeftCores *self);

/* Only the timeline calls these. CPU numbers are below WEFT_MAX_CPUS. */
void weft_cores_rewind (WeftCores *self);
void weft_cores_enter (WeftCores *self, guint cpu, gint64 time_ns, guint64 tid);
void weft_cores_switch_out (WeftCores *self, guint cpu, const WeftRecord *record);
void weft_cores_end_thread (WeftCores *self, gint64 time_ns, guint64 tid);
void weft_cores_lose (WeftCores *self, const WeftGap *gap);
void weft_cores_take_times (WeftCores *self, const WeftRecord *record);

/* For how much of a stretch that has just ended @cpu ran recorded threads. */
gint64 weft_cores_own_ns (const WeftCores *self, guint cpu, gint64 start_ns, gint64 end_ns);
/* The latest on @cpu, if it came at or after @since_ns; else NULL. It lasts until the next event. */
const WeftDisplacer *weft_cores_displacer (const WeftCores *self, guint cpu, gint64 since_ns);
/* The quota that explains why @thread was ready for that stretch, or NULL. */
const WeftQuota *weft_cores_find_quota (const WeftCores *self, const WeftThread *thread, guint cpu,
                                        gint64 start_ns, gint64 end_ns);
/* Returns: (transfer none): WeftCpuUses in order. Readings that overlap a gap are left out. */
const GArray *weft_cores_use (const WeftCores *self);

/* Past the allowance for WEFT_DEMAND_CPU_VISITS, ends of threads and gaps are ignored, and the run must fail.
 */
guint64 weft_cores_n_visits (const WeftCores *self);
