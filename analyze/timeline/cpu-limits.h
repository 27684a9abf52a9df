/* What the collector polled: masks, quotas and idle CPUs. A reading tells of the time before it, so all are
 * loaded before the timeline runs. */
#pragma once

#include "analyze/timeline/timeline.h"

typedef struct WeftCpuLimits WeftCpuLimits;

typedef struct
{
  const char *text; /* the recording's own bytes, as in "0-3,6" */
  guint n_cpus;
} WeftMask;

typedef struct
{
  const char *cgroup; /* the recording's own bytes */
  guint64 quota_us;   /* the latest under which it was throttled */
  guint64 period_us;
} WeftQuota;

/* @threads is the thread table. The arguments must outlive the result, which owns every mask and quota. */
WeftCpuLimits *weft_cpu_limits_new (WeftRecording *recording, const GPtrArray *threads, GError **error);
void weft_cpu_limits_free (WeftCpuLimits *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftCpuLimits, weft_cpu_limits_free)

/* NULL when it is not known. */
const WeftMask *weft_cpu_limits_mask (const WeftCpuLimits *self, const WeftThread *thread, gint64 time_ns);
/* How many of the CPUs outside @mask were idle, on average over the reading that covers @time_ns. */
double weft_cpu_limits_idle_outside (WeftCpuLimits *self, const WeftMask *mask, gint64 time_ns);
/* Whether that reading shows @cpu idle for no more than the share @max_idle. */
gboolean weft_cpu_limits_was_busy (const WeftCpuLimits *self, guint cpu, gint64 time_ns, double max_idle);
/* The quota over @thread that was throttled longest in the readings from @start_ns to @end_ns, if for at
 * least @min_ns; else NULL. */
const WeftQuota *weft_cpu_limits_throttler (const WeftCpuLimits *self, const WeftThread *thread,
                                            gint64 start_ns, gint64 end_ns, gint64 min_ns);
