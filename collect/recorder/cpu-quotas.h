/* Follows the CPU quotas over the targets' cgroups. */
#pragma once

#include "collect/engines/source.h"

typedef struct WeftQuotas WeftQuotas;

/* @context must outlive the result. */
WeftQuotas *weft_quotas_new (const WeftSourceContext *context);
void weft_quotas_free (WeftQuotas *self);

/* Follows the thread's cgroup from now on. Returns the string that names it, or 0. */
guint32 weft_quotas_watch (WeftQuotas *self, pid_t pid, pid_t tid);
/* Writes a record for each quota that has changed or been used since the last call. */
void weft_quotas_poll (WeftQuotas *self, gint64 time_ns);
/* Keeps the ids that it holds. */
void weft_quotas_after_sweep (WeftQuotas *self);
