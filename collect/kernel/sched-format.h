/* Decodes the scheduler's tracepoints by the names of their fields, since layouts and state bits differ
 * between kernels. */
#pragma once

#include <sys/types.h>

#include "collect/kernel/procfs.h"
#include "trace/record.h"

typedef struct WeftSchedFormat WeftSchedFormat;

typedef enum
{
  WEFT_SCHED_EVENT_SWITCH,
  WEFT_SCHED_EVENT_WAKING,
  WEFT_SCHED_EVENT_WAKEUP,
  WEFT_N_SCHED_EVENTS
} WeftSchedEvent;

/* Bits of common_flags. */
#define WEFT_TRACE_FLAG_HARDIRQ 0x08
#define WEFT_TRACE_FLAG_SOFTIRQ 0x10

typedef struct
{
  pid_t prev_tid;
  WeftSchedState prev_state;
  gboolean prev_exited;
  pid_t next_tid;
  const char *next_name; /* in the record: WEFT_TASK_NAME_BYTES, perhaps not terminated */
} WeftSchedSwitch;

typedef struct
{
  pid_t tid;
  pid_t current_tid; /* a bystander in an interrupt */
  guint flags;
} WeftSchedWaking;

/* Takes the format text of each event. */
WeftSchedFormat *weft_sched_format_new (const char *const texts[WEFT_N_SCHED_EVENTS], GError **error);
void weft_sched_format_free (WeftSchedFormat *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftSchedFormat, weft_sched_format_free)

int weft_sched_format_id (const WeftSchedFormat *self, WeftSchedEvent event);

/* FALSE when the record is of another event, or too short. */
gboolean weft_sched_format_switch (WeftSchedFormat *self, const void *raw, gsize size, WeftSchedSwitch *out);
gboolean weft_sched_format_waking (WeftSchedFormat *self, const void *raw, gsize size, WeftSchedWaking *out);
gboolean weft_sched_format_wakeup (WeftSchedFormat *self, const void *raw, gsize size, pid_t *tid);
