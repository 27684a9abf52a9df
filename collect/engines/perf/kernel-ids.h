/* A tracepoint's fields number threads as the first pid namespace does, and everything else as ours does.
 * This keeps the pairs that the events have shown so far. In the first namespace there is nothing to keep:
 * the table is NULL, and each id stands for itself. */
#pragma once

#include "collect/kernel/procfs.h"
#include "collect/target/tasks.h"

typedef struct WeftKernelIds WeftKernelIds;

/* Also what perf gives as the id of a task that has released its own. */
#define WEFT_TID_UNKNOWN ((pid_t) -1)

/* The wake-up of a thread that has not run since the table was made. */
typedef struct
{
  gint64 waking_ns; /* its first step, or 0 */
  gint64 queued_ns; /* its second, or 0 */
  WeftWake wake;
  char waker_name[WEFT_TASK_NAME_BYTES]; /* stays out of the recording unless a target was woken */
} WeftEarlyWake;

/* The arguments must outlive the result. */
WeftKernelIds *weft_kernel_ids_new (WeftTasks *tasks, WeftDefinitions *definitions);
void weft_kernel_ids_free (WeftKernelIds *self);

/* Returns our id, 0 for a task outside our namespace, or WEFT_TID_UNKNOWN. */
pid_t weft_kernel_ids_find (const WeftKernelIds *self, pid_t kernel_id);
/* Also delivers the thread's early wake-up. A @tid of WEFT_TID_UNKNOWN teaches nothing. */
void weft_kernel_ids_learn (WeftKernelIds *self, pid_t kernel_id, pid_t tid);
/* For a thread that is not known yet. Returns: (transfer none): the place to keep its wake-up. */
WeftEarlyWake *weft_kernel_ids_early_wake (WeftKernelIds *self, pid_t kernel_id);

/* The thread has left its CPU for the last time. */
void weft_kernel_ids_forget (WeftKernelIds *self, pid_t kernel_id);
/* A new thread has @tid, which its last owner may have released before its last switch. */
void weft_kernel_ids_reuse (WeftKernelIds *self, pid_t tid);
