/* Why ready threads did not run, and who used the CPUs. */
#pragma once

#include "analyze/timeline/cores.h"

typedef enum
{
  WEFT_READY_SIBLINGS, /* recorded threads had the CPU */
  WEFT_READY_OTHERS,   /* other processes had it */
  WEFT_READY_AFFINITY, /* either of those, while CPUs outside the thread's mask stood idle */
  WEFT_READY_QUOTA,    /* its cgroup had used up its quota */
  WEFT_READY_WAKEUP,   /* nothing shows that the CPU was taken: the delay of waking up */
  WEFT_N_READY_REASONS
} WeftReadyReason;

typedef struct
{
  gint64 ready_ns[WEFT_N_READY_REASONS]; /* sums to the time in the ready state */
  /* The part of that in waits which were neither a yield nor as brief as a hand-off. */
  gint64 queued_ns[WEFT_N_READY_REASONS];
  gint64 yielded_ns; /* of a thread: the part of its ready time that it gave away */
} WeftReadyTotal;

/* One mask or quota and the queued time that it caused, or one task and the waits that it began. */
typedef struct
{
  const char *name;       /* the recording's own bytes: a task's name, CPUs as in "0-3,6", or a cgroup */
  int tid;                /* of another process's task */
  const WeftQuota *quota; /* of a cgroup */
  const WeftMask *mask;   /* of an affinity */
  gint64 total_ns;
} WeftObstacle;

/* The longest queued wait for a reason. */
typedef struct
{
  gint64 start_ns;
  gint64 end_ns;
} WeftReadyWait;

/* It owns its arrays. */
typedef struct
{
  WeftReadyTotal total;
  WeftReadyTotal *threads;                    /* by WeftThread.index */
  GPtrArray *obstacles[WEFT_N_READY_REASONS]; /* WeftObstacles, costliest first; those that have a name */
  WeftReadyWait longest[WEFT_N_READY_REASONS];
  gint64 after_kernel_threads_ns; /* queued behind others, in waits that a brief kernel thread began */
  GArray *cpu_use; /* the WeftCpuUses that overlap the timeline's range, in order; may be empty */
} WeftRunQueue;

/* Fills in @consumer, which must watch one run of @timeline before weft_run_queue_finish(). */
WeftRunQueue *weft_run_queue_new (const WeftTimeline *timeline, WeftConsumer *consumer);
void weft_run_queue_finish (WeftRunQueue *self);
void weft_run_queue_free (WeftRunQueue *self);

/* For people: "behind the program's own threads". */
const char *weft_ready_reason_label (WeftReadyReason reason);
