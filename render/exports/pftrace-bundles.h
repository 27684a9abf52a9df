/* Each CPU's switches and wake-ups, as Perfetto's bundles of ftrace events. Give them in order of time. */
#pragma once

#include "render/exports/pftrace-packets.h"
#include "render/exports/track-ids.h"

typedef struct WeftBundles WeftBundles;

typedef struct
{
  const WeftTrackId *task;
  int waker_tid; /* or 0 */
  guint target_cpu;
  gboolean in_interrupt;
  gboolean is_birth;
} WeftBundleWake;

/* Every CPU is idle at @from_ns. @packets must outlive the result. */
WeftBundles *weft_bundles_new (WeftPackets *packets, gint64 from_ns);
/* Writes what is left. */
void weft_bundles_free (WeftBundles *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftBundles, weft_bundles_free)

gboolean weft_bundles_is_idle (const WeftBundles *self, guint cpu);
/* The task on @cpu leaves it in @prev_state, the kernel's bits. @next is NULL for the idle task. */
void weft_bundles_switch (WeftBundles *self, guint cpu, gint64 time_ns, guint prev_state,
                          const WeftTrackId *next);
void weft_bundles_wake (WeftBundles *self, guint cpu, gint64 time_ns, const WeftBundleWake *wake);
