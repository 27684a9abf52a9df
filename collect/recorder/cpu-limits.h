/* Polls what decides whether a ready thread gets a CPU: affinity, cgroup quotas and the load on each CPU. It
 * needs no privilege, and leaves out whatever it cannot read. */
#pragma once

#include "collect/engines/source.h"

typedef struct WeftCpuPoller WeftCpuPoller;

/* @context must outlive the result. */
WeftCpuPoller *weft_cpu_poller_new (const WeftSourceContext *context);
void weft_cpu_poller_free (WeftCpuPoller *self);

/* Takes the readings that the first records count from. Call it just before time 0. */
void weft_cpu_poller_begin (WeftCpuPoller *self);
/* Polls if it is time to. @time_ns is how far the events have got. */
void weft_cpu_poller_step (WeftCpuPoller *self, gint64 time_ns);
void weft_cpu_poller_finish (WeftCpuPoller *self, gint64 end_ns);
/* Keeps the ids that it holds. */
void weft_cpu_poller_after_sweep (WeftCpuPoller *self);
