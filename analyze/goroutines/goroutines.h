/* What a Go program's goroutines did, as samples show it. Every time is a count times the time that its
 * samples stand for. */
#pragma once

#include "analyze/stacks/hot-spot.h"
#include "analyze/timeline/timeline.h"
#include "trace/util/numbers.h"

#define WEFT_GO_N_BINS 200

typedef struct
{
  const WeftThread *leader;
  gint64 watched_ns;
  guint n_samples;
  gint64 sampled_ns; /* the time of the last one */
  float bins[WEFT_GO_N_BINS];
  WeftProfile *profile; /* its threads' CPU samples */
} WeftGoProcess;

/* The goroutines of one process that have one start function. */
typedef struct
{
  WeftGoProcess *process;
  const WeftStack *start; /* one frame, or none if it is not known */
  gboolean is_runtime;    /* Go's own, such as the garbage collector's */
  gboolean is_main;
  gint64 alive_ns;
  gint64 working_ns; /* all but the harmless waits */
  GPtrArray *sites;  /* costliest first */
} WeftGoGroup;

/* Those of a group that are in one state, with one stack. */
typedef struct
{
  WeftGoGroup *group;
  const WeftStack *stack; /* empty while they run */
  guint64 sampled_as;     /* a WeftGoroutineState */

  WeftState state;
  WeftCause cause;     /* as the rules have it, unless it is running or ready */
  guint offset;        /* of the semaphore in its lock */
  WeftPurpose purpose; /* WEFT_PURPOSE_NONE when it is no wait */
  gboolean is_harmless;
  gint64 total_ns;
  gint64 longest_ns; /* the longest wait that was seen */
  gint64 n_moved;    /* times that a sample found one which had run since the last */
  guint64 address;   /* of the one lock or channel that they wait for; else 0 */
  gboolean has_many_objects;
  float bins[WEFT_GO_N_BINS]; /* its time in each equal part of the range */
} WeftGoSite;

/* A lock that goroutines wait for, or a channel that they wait to send on. */
typedef struct
{
  WeftGoProcess *process;
  guint64 key; /* its address, or else what stands for the code that waits */
  gboolean is_lock;
  GHashTable *sites;    /* WeftGoSite -> its gint64 time in this queue */
  WeftGoSite *site;     /* the one with the most */
  GPtrArray *receivers; /* WeftGoGroups that were seen to wait for the channel's next value */
  gint64 wait_ns;
  gint64 contended_ns; /* elapsed time with a waiter */
  guint n_samples;     /* with one */
  gint64 longest_ns;
  gint64 stuck_ns; /* for so long, up to the last sample, no waiter has left */
  gint64 n_last;   /* the waiters when it was last seen */
} WeftGoQueue;

/* Each list is costliest first, and empty for a recording with no samples. */
typedef struct
{
  GPtrArray *processes;
  GPtrArray *groups;
  GPtrArray *sites;
  GPtrArray *queues;
} WeftGoroutines;

/* Takes the processes whose main thread is selected. Returns: (transfer full): NULL with @error set. */
WeftGoroutines *weft_goroutines_new (WeftTimeline *timeline, GError **error);
void weft_goroutines_free (WeftGoroutines *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftGoroutines, weft_goroutines_free)

gboolean weft_goroutines_cover (const WeftGoroutines *self, int pid);

/* How many goroutines make up @time_ns on average. */
static inline double
weft_go_mean_count (const WeftGoProcess *process, gint64 time_ns)
{
  return (double) time_ns / (double) MAX (process->watched_ns, 1);
}

/* Whether its waits end, and sooner than a stall would. */
gboolean weft_go_site_moves (const WeftGoSite *self);
/* Gives each site its purpose, and each group its working time. */
void weft_go_purposes_decide (WeftGoroutines *self);

/* Where the goroutine is that holds a lock while others wait. */
typedef struct
{
  const WeftStack *stack; /* NULL when nothing shows it */
  guint frame;            /* of the function that took the lock */
  WeftGoSite *site;       /* NULL when it is running */
  gint64 held_ns;
} WeftGoHolder;

/* A CPU sample stands for @period_ns, which is 0 if that is not known. */
WeftGoHolder weft_go_holder_find (const WeftGoroutines *self, const WeftGoQueue *lock, gint64 period_ns);
