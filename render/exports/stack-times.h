/* All of the threads' time by stack, for the formats that are profiles. */
#pragma once

#include "analyze/goroutines/goroutines.h"

typedef struct
{
  const WeftThread *thread;
  WeftState state;
  const WeftCause *cause;        /* NULL when running, paused or unknown */
  const WeftStack *stack;        /* may be NULL or empty */
  const char *note;              /* a last frame that says why there is no stack; else NULL */
  gint64 time_ns;                /* above 0 */
  const WeftGoGroup *goroutines; /* whose time it is, or NULL. The thread is then their process's first. */
} WeftStackTime;

/* Runs @timeline. A thread's entries for a state add up to its time in that state exactly.
 * Returns: (transfer full): WeftStackTimes, which point into @timeline and @goroutines; or NULL with @error
 * set. */
GArray *weft_stack_times_new (WeftTimeline *timeline, const WeftGoroutines *goroutines, GError **error);
/* Returns: (transfer full): the printable name of its thread, or as in "goroutines main.serve". */
char *weft_stack_time_owner (const WeftStackTime *self);
