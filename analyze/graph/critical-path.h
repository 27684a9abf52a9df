/* The chain of threads and waits that made up the elapsed time. docs/reports.md says how it is found. */
#pragma once

#include "analyze/timeline/summary.h"
#include "analyze/timeline/turns.h"
#include "analyze/waits/waits.h"

typedef struct
{
  const WeftThread *thread;
  gint64 total_ns;
  gint64 state_ns[WEFT_N_STATES];
} WeftPathThread;

/* The path's time in one cause, whichever the thread. Ready time is among them. */
typedef struct
{
  const WeftCause *cause;
  const WeftThread *thread; /* the one with the longest single wait */
  guint64 count;
  gint64 total_ns;
  gint64 max_ns;
  gint64 max_start_ns; /* when that wait began */
} WeftPathWait;

typedef struct
{
  const WeftThread *thread;
  gint64 from_ns;
  gint64 to_ns;
} WeftPathSegment;

/* `outside_ns` and either `threads` or `state_ns` add up to the window exactly. It owns its arrays, which are
 * never NULL. */
typedef struct
{
  gboolean lacks_wakes; /* so that it is empty */
  gint64 from_ns;
  gint64 to_ns;
  gint64 outside_ns; /* before the path's first thread began, and after its last one ended */
  gint64 state_ns[WEFT_N_STATES];
  GPtrArray *threads;   /* WeftPathThreads, the greatest share first */
  GPtrArray *waits;     /* WeftPathWaits, costliest first */
  GPtrArray *functions; /* WeftFunctionTotals of the samples on the path, most self samples first */
  guint64 n_samples;
  const WeftTurns *index;
} WeftCriticalPath;

/* Returns: (transfer full): the path of the whole range. The arguments must outlive it. */
WeftCriticalPath *weft_critical_path_new (const WeftTurns *turns, const WeftSummary *summary,
                                          const WeftWaits *waits);

/* Returns: (transfer full): the path of another window, cut to the timeline's range, that ends in @last. The
 * diagnosis that owns @whole must outlive it. */
WeftCriticalPath *weft_critical_path_new_within (const WeftCriticalPath *whole, const WeftThread *last,
                                                 gint64 from_ns, gint64 to_ns);
void weft_critical_path_free (WeftCriticalPath *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftCriticalPath, weft_critical_path_free)

typedef void (*WeftPathSegmentFunc) (gpointer data, const WeftPathSegment *segment);
/* Visits the segments between the two times, cut to them, the latest first. Neighbours are of different
 * threads. There can be one for each switch. */
void weft_critical_path_visit (const WeftCriticalPath *self, gint64 from_ns, gint64 to_ns,
                               WeftPathSegmentFunc visit, gpointer data);
