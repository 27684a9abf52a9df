/* The wait-for graph: each thread's last wait, and who could end it.
 *
 * A runtime's reader adds an edge by writing a wait with an `owner` and WEFT_OPERATION_OWNER_REPORTED. */
#pragma once

#include "analyze/waits/waits.h"

/* A wait that lasts this long, to the end, has stopped. It lets a recording of one second show that. */
#define WEFT_HANG_NS ((gint64) (WEFT_NEARLY_ALL * WEFT_STALL_NS))
/* A thread that is woken just as the recording ends looks stuck for less than this. */
#define WEFT_MIN_STUCK_NS (20 * WEFT_NS_PER_MS)

typedef struct WeftWaitGraph WeftWaitGraph;

/* What a link's `owner` is to its wait. */
typedef enum
{
  WEFT_TIE_NONE,      /* there is none */
  WEFT_TIE_OWNER,     /* it holds the lock, or is being joined */
  WEFT_TIE_PROCESS,   /* its process is the child, has the other end open, or holds the file lock */
  WEFT_TIE_OUTSIDE,   /* there is none, and the same goes for `outsider`, which is not recorded */
  WEFT_TIE_ABANDONED, /* it exited with the lock held */
  WEFT_TIE_FORKED,    /* it held the lock when a fork copied that into the waiter's process */
  WEFT_TIE_REFUSED,   /* it holds a mutex that the kernel refused to wait for, as a deadlock */
  WEFT_TIE_ALONE,     /* the waiter itself: the lock names no owner, but the process has no other thread */
  WEFT_TIE_REENTERED, /* the waiter itself: a signal handler has called the library that it interrupted */
  WEFT_TIE_UNOWNED,   /* the lock names no owner; if there is one, it is a likely holder and no more */
} WeftTie;

typedef struct
{
  const WeftThread *thread;
  const WeftCause *cause;
  gint64 since_ns;
  gint64 until_ns;
  WeftTie tie;
  const WeftThread *owner;  /* or NULL */
  guint n_owners;           /* it stands for this many processes, or likely holders */
  const WeftLock *lock;     /* or NULL */
  const WeftFrame *handler; /* the signal handler that the wait is in, or NULL */
  int outsider_pid;
  const char *outsider;
} WeftWaitLink;

/* Fills in @consumer, which must watch one run of @timeline. */
WeftWaitGraph *weft_wait_graph_begin (const WeftTimeline *timeline, WeftConsumer *consumer);
/* Call it once, before the functions below. @waits has concluded, and must outlive @self. */
void weft_wait_graph_finish (WeftWaitGraph *self, const WeftWaits *waits, const WeftSummary *summary);
void weft_wait_graph_free (WeftWaitGraph *self);

/* NULL if @thread has no last wait. */
const WeftWaitLink *weft_wait_graph_link (const WeftWaitGraph *self, const WeftThread *thread);
/* Returns: (transfer full): the WeftWaitLinks from @thread, which has one, from owner to owner. Each comes
 * once. */
GArray *weft_wait_graph_chain (const WeftWaitGraph *self, const WeftThread *thread);

/* Whether all that could end the wait of @thread, directly or not, were in waits with no timeout that only
 * they could end. If so, @during is when. */
gboolean weft_wait_graph_is_knot (WeftWaitGraph *self, const WeftThread *thread, WeftGap *during);
/* Whether the wait of @thread has stopped, and none of those is on the way to end it. */
gboolean weft_wait_graph_is_hung (WeftWaitGraph *self, const WeftThread *thread);
/* Returns: (transfer container): the set of @thread and the WeftThreads that it waits for by name, directly
 * or not. A main thread stands for its process. */
GHashTable *weft_wait_graph_awaited (const WeftWaitGraph *self, const WeftThread *thread);

/* The thread that the chain goes on with, or NULL. */
static inline const WeftThread *
weft_link_next (const WeftWaitLink *self)
{
  return self->tie != WEFT_TIE_ABANDONED && self->tie != WEFT_TIE_FORKED ? self->owner : NULL;
}
