#include "analyze/timeline/summary.h"

#include "analyze/stacks/profile.h"
#include "trace/mode.h"
#include "trace/sampling.h"
#include "trace/util/arena.h"
#include "trace/util/hot-set.h"

#define FETCH_TURNS 4
#define CACHE_LINE_BYTES 64

struct WeftSummary
{
  const WeftTimeline *timeline;
  WeftThreadTotal total;
  WeftCoverage coverage;
  WeftThreadTotal *by_index; /* one for every thread, selected or not */
  GPtrArray *threads;
  GPtrArray *waits;
  WeftArena arena; /* of the waits and their wakers */
  GPtrArray *functions;
  WeftProfile *profile;
};

typedef struct Waker
{
  WeftWakerTotal total;
  const WeftWaitTotal *wait;
  struct Waker *earlier; /* of the same wait */
} Waker;

typedef struct
{
  WeftWaitTotal total;
  Waker *last_waker;
  Waker *newest_waker;
} Wait;

/* A thread mostly repeats itself, so its last few waits are tried before any table. */
typedef struct
{
  Wait *last[8]; /* by the index of the cause */
} Habits;

/* What is needed only while the timeline runs. */
typedef struct
{
  WeftSummary *summary;
  WeftArena *arena;
  GPtrArray *first_waits; /* by the index of the cause. Most have only one. */
  WeftHotSet waits;       /* the other Waits */
  WeftHotSet wakers;      /* the Wakers that are not the newest of their wait */
  WeftProfile *profile;
  Habits *habits;            /* by thread index */
  GArray *pauses;            /* WeftGaps */
  WeftThreadTotal *by_index; /* the summary's */
  WeftTimeline *timeline;
  guint64 n_entries; /* waits and wakers */
  guint64 n_frames;
} Tally;

static guint
wait_hash (gconstpointer key)
{
  const WeftWaitTotal *wait = key;
  const guint64 words[] = { GPOINTER_TO_SIZE (wait->thread), GPOINTER_TO_SIZE (wait->cause) };

  return weft_hash_words (words, sizeof words);
}

static gboolean
wait_equal (gconstpointer left, gconstpointer right)
{
  const WeftWaitTotal *a = left;
  const WeftWaitTotal *b = right;

  return a->thread == b->thread && a->cause == b->cause;
}

static guint
waker_hash (gconstpointer key)
{
  const Waker *entry = key;
  const WeftWaker *waker = &entry->total.waker;
  const guint64 words[] = { GPOINTER_TO_SIZE (entry->wait), (guint64) waker->tid,
                            GPOINTER_TO_SIZE (waker->stack) };

  return weft_hash_words (words, sizeof words);
}

static inline gboolean
same_waker (const WeftWaker *a, const WeftWaker *b)
{
  return a->source == b->source && a->tid == b->tid && a->thread == b->thread && a->name == b->name
         && a->stack == b->stack && a->syscall == b->syscall;
}

static gboolean
waker_equal (gconstpointer left, gconstpointer right)
{
  const Waker *a = left;
  const Waker *b = right;

  return a->wait == b->wait && same_waker (&a->total.waker, &b->total.waker);
}

static void
wait_free (gpointer data)
{
  WeftWaitTotal *wait = data;

  g_clear_pointer (&wait->wakers, g_ptr_array_unref);
}

/* @name may be NULL. */
static void
admit_entry (Tally *self, const WeftStack *stack, const char *name)
{
  self->n_frames += stack->weight + (name != NULL ? strlen (name) / WEFT_NAME_BYTES_PER_FRAME : 0);
  weft_timeline_demand (self->timeline, WEFT_DEMAND_WAITS, ++self->n_entries);
  weft_timeline_demand (self->timeline, WEFT_DEMAND_WAIT_FRAMES, self->n_frames);
}

static Waker *
find_waker (Tally *self, Wait *wait, const WeftSpan *span)
{
  const Waker wanted = { { *span->waker }, &wait->total, wait->newest_waker };
  Waker *waker = wait->newest_waker;

  if (waker != NULL && !waker_equal (waker, &wanted))
    waker = weft_hot_set_lookup (&self->wakers, &wanted, waker_hash (&wanted), waker_equal);
  if (waker == NULL)
    {
      admit_entry (self, span->waker->stack, span->waker->name);
      if (wait->newest_waker != NULL)
        g_hash_table_add (self->wakers.set, wait->newest_waker);
      waker = wait->newest_waker = weft_arena_copy (self->arena, &wanted, sizeof wanted);
    }
  return waker;
}

static Wait *
find_wait (Tally *self, const WeftSpan *span)
{
  const Wait wanted = { { span->thread, span->cause, .first_ns = span->start_ns } };
  gpointer *first;
  Wait *wait;

  if (span->cause->index >= self->first_waits->len)
    g_ptr_array_set_size (self->first_waits, (int) span->cause->index + 1);
  first = &self->first_waits->pdata[span->cause->index];
  wait = *first;
  if (wait != NULL && wait->total.thread != span->thread)
    wait = weft_hot_set_lookup (&self->waits, &wanted, wait_hash (&wanted), wait_equal);
  if (wait == NULL)
    {
      admit_entry (self, span->cause->stack, span->cause->object);
      wait = weft_arena_copy (self->arena, &wanted, sizeof wanted);
      if (*first == NULL)
        *first = wait;
      else
        g_hash_table_add (self->waits.set, wait);
      g_ptr_array_add (self->summary->waits, wait);
    }
  return wait;
}

static inline Wait **
find_habit (const Tally *self, const WeftSpan *span)
{
  Habits *habits = &self->habits[span->index];

  return &habits->last[span->cause->index % G_N_ELEMENTS (habits->last)];
}

static inline gboolean
has_last_waker (const Wait *wait, const WeftSpan *span)
{
  return span->waker == NULL
         || (wait->last_waker != NULL && same_waker (&wait->last_waker->total.waker, span->waker));
}

static inline void
add_wake (WeftWakerTotal *total, const WeftSpan *span, gint64 length_ns)
{
  const WeftPast *past = &span->waker->past;
  const gint64 behind_ns = CLAMP (span->end_ns - past->origin_ns, 0, length_ns);

  total->count++;
  total->total_ns += length_ns;
  total->behind_work_ns += behind_ns;
  total->behind_holder_ns +=
      past->wait != NULL && weft_cause_is_own_delay (past->wait) ? length_ns : behind_ns;
}

/* has_last_waker() holds for the two. */
static inline void
add_span (Wait *wait, const WeftSpan *span)
{
  const gint64 length_ns = span->end_ns - span->start_ns;

  wait->total.count += !span->continues;
  wait->total.total_ns += length_ns;
  wait->total.last_ns = span->end_ns;
  if (span->waker != NULL)
    add_wake (&wait->last_waker->total, span, length_ns);
}

G_GNUC_NO_INLINE static void
count_unusual_wait (Tally *self, const WeftSpan *span)
{
  const gint64 length_ns = span->end_ns - span->start_ns;
  WeftThreadTotal *total = &self->by_index[span->index];
  Wait **habit = find_habit (self, span);
  Wait *wait = *habit;

  if (wait == NULL || wait->total.cause != span->cause)
    wait = *habit = find_wait (self, span);
  if (!has_last_waker (wait, span))
    wait->last_waker = find_waker (self, wait, span);
  add_span (wait, span);
  wait->total.max_ns = MAX (wait->total.max_ns, span->earlier_ns + length_ns);
  if (length_ns > total->longest.end_ns - total->longest.start_ns && span->state != WEFT_STATE_READY)
    {
      total->longest.cause = span->cause;
      total->longest.start_ns = span->start_ns;
      total->longest.end_ns = span->end_ns;
    }
}

G_GNUC_NO_INLINE static void
count_pause (Tally *self, const WeftSpan *span)
{
  g_array_append_vals (self->pauses, &(WeftGap){ span->start_ns, span->end_ns }, 1);
  weft_timeline_demand (self->timeline, WEFT_DEMAND_PAUSES, self->pauses->len);
}

static void
count_span (gpointer data, const WeftSpan *span)
{
  Tally *self = data;
  WeftThreadTotal *total = &self->by_index[span->index];
  const gint64 length_ns = span->end_ns - span->start_ns;
  Wait *wait;

  total->state_ns[span->state] += length_ns;
  if (span->cause == NULL)
    {
      total->n_switches += span->switched_out != FALSE;
      if (span->state == WEFT_STATE_PAUSED)
        count_pause (self, span);
      return;
    }
  wait = *find_habit (self, span);
  if (wait != NULL && wait->total.cause == span->cause && length_ns <= wait->total.max_ns && !span->continues
      && has_last_waker (wait, span))
    add_span (wait, span);
  else
    count_unusual_wait (self, span);
}

static void
count_sample (gpointer data, const WeftThread *thread, gint64 time_ns, const WeftStack *stack,
              const WeftKernelWork *kernel)
{
  Tally *self = data;

  self->by_index[thread->index].n_samples++;
  weft_profile_add (self->profile, stack);
}

static void
list_threads (WeftSummary *self)
{
  const GPtrArray *threads = weft_timeline_threads (self->timeline);

  self->total.start_ns = weft_timeline_from_ns (self->timeline);
  self->total.end_ns = weft_timeline_to_ns (self->timeline);
  for (guint i = 0; i < threads->len; i++)
    {
      const WeftThread *thread = threads->pdata[i];
      WeftThreadTotal *total = &self->by_index[i];

      if (!thread->selected)
        continue;
      total->thread = thread;
      total->start_ns = MAX (thread->start_ns, self->total.start_ns);
      total->end_ns = MIN (thread->end_ns, self->total.end_ns);
      g_ptr_array_add (self->threads, total);

      self->total.n_switches += total->n_switches;
      self->total.n_samples += total->n_samples;
      for (WeftState state = 0; state < WEFT_N_STATES; state++)
        self->total.state_ns[state] = weft_add_ns (self->total.state_ns[state], total->state_ns[state]);
    }
}

static int
compare_waits (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING ((*(WeftWaitTotal *const *) left)->total_ns,
                          (*(WeftWaitTotal *const *) right)->total_ns);
}

static int
compare_wakers (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING ((*(WeftWakerTotal *const *) left)->total_ns,
                          (*(WeftWakerTotal *const *) right)->total_ns);
}

static WeftWaitTotal *
copy_wait (WeftSummary *self, const Wait *wait)
{
  WeftWaitTotal *copy = weft_arena_copy (&self->arena, &wait->total, sizeof *copy);
  guint n_wakers = 0;

  for (const Waker *waker = wait->newest_waker; waker != NULL; waker = waker->earlier)
    n_wakers++;
  if (n_wakers == 0)
    return copy;
  copy->wakers = g_ptr_array_sized_new (n_wakers);
  g_ptr_array_set_size (copy->wakers, (int) n_wakers);
  for (const Waker *waker = wait->newest_waker; waker != NULL; waker = waker->earlier)
    copy->wakers->pdata[--n_wakers] = weft_arena_copy (&self->arena, &waker->total, sizeof waker->total);
  if (copy->wakers->len > 1)
    g_ptr_array_sort (copy->wakers, compare_wakers);
  return copy;
}

/* The sorts are stable, so equal costs stay in the recording's order. The analysis goes through the waits a
 * dozen times, costliest first, so that becomes their order in memory too. */
static void
sort_waits (WeftSummary *self)
{
  g_ptr_array_sort (self->waits, compare_waits);
  for (guint i = 0; i < self->waits->len; i++)
    {
      const Wait *far = self->waits->pdata[MIN (i + FETCH_TURNS, self->waits->len - 1)];

      /* Its first waker mostly lies right behind it. */
      for (gsize at = 0; at <= sizeof (Wait) + sizeof (Waker); at += CACHE_LINE_BYTES)
        __builtin_prefetch ((const char *) far + at);
      self->waits->pdata[i] = copy_wait (self, self->waits->pdata[i]);
    }
  g_ptr_array_set_free_func (self->waits, wait_free);
}

WeftSummary *
weft_summary_new (WeftTimeline *timeline, GError **error)
{
  return weft_summary_new_with (timeline, NULL, 0, error);
}

WeftSummary *
weft_summary_new_with (WeftTimeline *timeline, const WeftConsumer *others, guint n_others, GError **error)
{
  g_autoptr (WeftSummary) self = g_new0 (WeftSummary, 1);
  g_autoptr (GHashTable) waits = g_hash_table_new (wait_hash, wait_equal);
  g_autoptr (GHashTable) wakers = g_hash_table_new (waker_hash, waker_equal);
  g_autoptr (WeftProfile) profile = weft_profile_new ();
  g_autofree Habits *habits = g_new0 (Habits, weft_timeline_threads (timeline)->len);
  g_autoptr (GArray) pauses = g_array_new (FALSE, FALSE, sizeof (WeftGap));
  g_autoptr (GPtrArray) first_waits = g_ptr_array_new ();
  g_auto (WeftArena) arena = { 0 };
  Tally tally = { self,    &arena, first_waits, { waits },           { wakers },
                  profile, habits, pauses,      .timeline = timeline };
  const WeftConsumer own = { count_span, count_sample, &tally };
  g_autoptr (GArray) consumers = g_array_new (FALSE, FALSE, sizeof own);

  g_array_append_val (consumers, own);
  g_array_append_vals (consumers, others, n_others);
  self->timeline = timeline;
  self->by_index = tally.by_index = g_new0 (WeftThreadTotal, weft_timeline_threads (timeline)->len);
  self->threads = g_ptr_array_new ();
  self->waits = g_ptr_array_new ();
  if (!weft_timeline_run (timeline, (const WeftConsumer *) consumers->data, consumers->len, error))
    return NULL;

  list_threads (self);
  sort_waits (self);
  self->coverage = weft_coverage_measure (timeline, pauses);
  self->functions = weft_profile_functions (profile);
  self->profile = g_steal_pointer (&profile);
  return g_steal_pointer (&self);
}

void
weft_summary_free (WeftSummary *self)
{
  if (self == NULL)
    return;
  weft_profile_free (self->profile);
  g_clear_pointer (&self->functions, g_ptr_array_unref);
  g_ptr_array_unref (self->waits);
  weft_arena_clear (&self->arena);
  g_ptr_array_unref (self->threads);
  g_free (self->by_index);
  g_free (self);
}

const WeftTimeline *
weft_summary_timeline (const WeftSummary *self)
{
  return self->timeline;
}

const WeftThreadTotal *
weft_summary_total (const WeftSummary *self)
{
  return &self->total;
}

const WeftCoverage *
weft_summary_coverage (const WeftSummary *self)
{
  return &self->coverage;
}

gint64
weft_summary_elapsed_ns (const WeftSummary *self)
{
  return MAX (self->coverage.watched_ns, 1);
}

const GPtrArray *
weft_summary_threads (const WeftSummary *self)
{
  return self->threads;
}

const WeftThreadTotal *
weft_summary_thread (const WeftSummary *self, const WeftThread *thread)
{
  return &self->by_index[thread->index];
}

const GPtrArray *
weft_summary_waits (const WeftSummary *self)
{
  return self->waits;
}

const WeftProfile *
weft_summary_profile (const WeftSummary *self)
{
  return self->profile;
}

guint64
weft_summary_samples_due (const WeftSummary *self)
{
  return weft_samples_due (weft_timeline_recording (self->timeline), self->total.n_samples,
                           self->total.state_ns[WEFT_STATE_RUNNING]);
}

gboolean
weft_summary_is_of_samples (const WeftSummary *self)
{
  const char *mode = weft_recording_text (weft_timeline_recording (self->timeline), WEFT_PROPERTY_MODE);

  return g_strcmp0 (mode, weft_mode_name (WEFT_MODE_SAMPLE)) == 0;
}

const GPtrArray *
weft_summary_functions (const WeftSummary *self)
{
  return self->functions;
}

static int
compare_states (gconstpointer left, gconstpointer right, gpointer data)
{
  const gint64 *state_ns = data;

  return WEFT_DESCENDING (state_ns[*(const WeftState *) left], state_ns[*(const WeftState *) right]);
}

void
weft_states_sort (const gint64 *state_ns, WeftState order[WEFT_N_STATES])
{
  for (WeftState state = 0; state < WEFT_N_STATES; state++)
    order[state] = state;
  g_qsort_with_data (order, WEFT_N_STATES, sizeof order[0], compare_states, (gpointer) state_ns);
}

GHashTable *
weft_summary_find_joined (const WeftSummary *self)
{
  const GPtrArray *waits = weft_summary_waits (self);
  GHashTable *joined = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];

      for (guint k = 0; wait->cause->kind == WEFT_KIND_JOIN && wait->wakers != NULL && k < wait->wakers->len;
           k++)
        g_hash_table_add (joined, (gpointer) ((const WeftWakerTotal *) wait->wakers->pdata[k])->waker.thread);
    }
  return joined;
}
