/* A timeline's totals: per thread, per wait and per function. */
#pragma once

#include "analyze/stacks/profile.h"
#include "analyze/timeline/coverage.h"
#include "trace/util/numbers.h"

typedef struct WeftSummary WeftSummary;

typedef struct
{
  const WeftThread *thread; /* NULL in the sum over all threads */
  gint64 start_ns;          /* its life within the filter's range */
  gint64 end_ns;
  guint64 n_switches;
  guint64 n_samples;
  gint64 state_ns[WEFT_N_STATES];
  struct
  {
    const WeftCause *cause; /* NULL if it never blocked */
    gint64 start_ns;
    gint64 end_ns;
  } longest; /* of its waits, other than for a CPU */
} WeftThreadTotal;

/* The waits that one waker ended from one stack. */
typedef struct
{
  WeftWaker waker;
  guint64 count;
  gint64 total_ns;
  gint64 behind_work_ns; /* the part after the waker's origin: before it, nobody had anything in hand */
  gint64
      behind_holder_ns; /* the same, but a waker that comes from a delay of its own had all of it in hand */
} WeftWakerTotal;

/* One thread's waits for one cause. Ready time is among them. A call that sleeps several times is one wait,
 * but each of its wake-ups counts for its waker. */
typedef struct
{
  const WeftThread *thread;
  const WeftCause *cause;
  guint64 count;
  gint64 total_ns;
  gint64 max_ns;
  gint64 first_ns; /* when the first began, and the last ended */
  gint64 last_ns;
  GPtrArray *wakers; /* WeftWakerTotals, costliest first; NULL when none of the waits was ended by a wake */
} WeftWaitTotal;

/* Runs @timeline, which must outlive the result. Returns: (transfer full): NULL with @error set on failure.
 */
WeftSummary *weft_summary_new (WeftTimeline *timeline, GError **error);
/* The same, with @others watching that run. */
WeftSummary *weft_summary_new_with (WeftTimeline *timeline, const WeftConsumer *others, guint n_others,
                                    GError **error);
void weft_summary_free (WeftSummary *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftSummary, weft_summary_free)

/* The summary owns everything that these return. */
const WeftTimeline *weft_summary_timeline (const WeftSummary *self);
const WeftThreadTotal *weft_summary_total (const WeftSummary *self);
const WeftCoverage *weft_summary_coverage (const WeftSummary *self);
/* The watched part of the range, and at least 1: the elapsed time that costs are measured against. */
gint64 weft_summary_elapsed_ns (const WeftSummary *self);
/* WeftThreadTotals of the selected threads, in order of start. */
const GPtrArray *weft_summary_threads (const WeftSummary *self);
/* Any thread has one. It is all zero unless that is selected. */
const WeftThreadTotal *weft_summary_thread (const WeftSummary *self, const WeftThread *thread);
/* WeftWaitTotals, costliest first. */
const GPtrArray *weft_summary_waits (const WeftSummary *self);
/* Returns: (transfer full): the set of threads whose end another selected thread waited for. Their last
 * switch can come after that other's, but they did not end last in any way that counts. */
GHashTable *weft_summary_find_joined (const WeftSummary *self);
/* WeftFunctionTotals, most self samples first. */
const GPtrArray *weft_summary_functions (const WeftSummary *self);
const WeftProfile *weft_summary_profile (const WeftSummary *self);
/* What a count of samples is a share of; see weft_samples_due(). */
guint64 weft_summary_samples_due (const WeftSummary *self);
/* Whether the recording was made in sample mode. */
gboolean weft_summary_is_of_samples (const WeftSummary *self);

/* Puts every state into @order, that with the most time first. */
void weft_states_sort (const gint64 *state_ns, WeftState order[WEFT_N_STATES]);

/* A thread's life in the range, less its pauses. */
static inline gint64
weft_thread_total_watched_ns (const WeftThreadTotal *total)
{
  return total->end_ns - total->start_ns - total->state_ns[WEFT_STATE_PAUSED];
}
