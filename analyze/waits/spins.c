#include "analyze/waits/spins.h"

#include "analyze/stacks/call-site.h"
#include "analyze/stacks/shares.h"
#include "trace/sampling.h"

/* Unnamed code this near is taken to be one function. */
#define NEAR_BYTES 64

typedef struct
{
  const WeftThreadTotal *total;
  const GArray *samples; /* NULL if it has none */
  guint by_role[WEFT_SPIN_NONE + 1];
  guint n_in_kernel;
  guint n_on_kernel_locks;
  gboolean polls; /* its event loop never sleeps, and does nothing */
} Spinner;

struct WeftSpins
{
  const WeftRecording *recording;
  WeftSpinRules *rules;
  GHashTable *ways;       /* the program's call into a lock or out of it -> WeftLock */
  GHashTable *locks;      /* what those say of each sample's stack so far */
  GHashTable *calls;      /* the innermost frames of those stacks */
  GHashTable *slow_paths; /* the names of their functions */
  Spinner *spinners;      /* by thread index */
  guint n_spinners;
  guint64 by_role[WEFT_SPIN_NONE + 1];
  guint n_threads[WEFT_SPIN_NONE + 1];
  guint64 n_deep;
  guint64 n_before_pause;
  guint64 n_paused;
  gboolean counts[WEFT_SPIN_NONE + 1];
};

static void
add_way (WeftSpins *self, const WeftLock *lock, const WeftStack *stack)
{
  const guint own = weft_stack_first_own (stack);

  if (own == 0 || own == stack->n_frames)
    return;
  g_hash_table_add (self->calls, (gpointer) stack->frames[0]);
  /* A function that makes the futex call itself is the lock's slow path, unless it is the program's way in.
   */
  for (guint i = 0; i + 1 < own && (i == 0 || stack->frames[i - 1]->inlined); i++)
    if (stack->frames[i]->function != NULL)
      g_hash_table_add (self->slow_paths, (gpointer) stack->frames[i]->function);
  if (!g_hash_table_contains (self->ways, stack->frames[own]))
    g_hash_table_insert (self->ways, (gpointer) stack->frames[own], (gpointer) lock);
}

/* The call that sleeps on a futex returns at once if the lock has moved on. */
static void
add_ways (WeftSpins *self, const WeftLock *lock)
{
  for (guint i = 0; lock->kind != WEFT_KIND_GIL && lock->is_futex && i < lock->site->waits->len; i++)
    {
      const WeftWaitTotal *wait = lock->site->waits->pdata[i];

      add_way (self, lock, wait->cause->stack);
      for (guint k = 0; wait->wakers != NULL && k < wait->wakers->len; k++)
        {
          const WeftWaker *waker = &((const WeftWakerTotal *) wait->wakers->pdata[k])->waker;

          if (waker->thread != NULL && !weft_waker_interrupts (waker, wait->cause))
            add_way (self, lock, waker->stack);
        }
    }
}

const WeftLock *
weft_spins_lock (const WeftSpins *self, const WeftStack *stack)
{
  gpointer lock = NULL;

  if (g_hash_table_size (self->ways) > 0 && !g_hash_table_lookup_extended (self->locks, stack, NULL, &lock))
    {
      const guint own = weft_stack_first_own (stack);

      lock = own > 0 && own < stack->n_frames ? g_hash_table_lookup (self->ways, stack->frames[own]) : NULL;
      g_hash_table_insert (self->locks, (gpointer) stack, lock);
    }
  return lock;
}

static gboolean
is_on_slow_path (const WeftSpins *self, const WeftFrame *frame)
{
  return g_hash_table_size (self->calls) > 0
         && (g_hash_table_contains (self->calls, frame)
             || (frame->function != NULL && g_hash_table_contains (self->slow_paths, frame->function)));
}

/* A library's own lock, as that of rand() or malloc(), has no telling name. Its sleepers show where it is. */
static WeftSpinClass
classify (const WeftSpins *self, const WeftStack *stack)
{
  const WeftSpinClass class = weft_spin_rules_classify (self->rules, stack);

  if (class.role == WEFT_SPIN_NONE && stack->n_frames > 0 && is_on_slow_path (self, stack->frames[0])
      && weft_spins_lock (self, stack) != NULL)
    return (WeftSpinClass){ WEFT_SPIN_MUTEX, weft_stack_first_own (stack) - 1, .deep = TRUE };
  return class;
}

static void
add_thread (WeftSpins *self, const WeftThreadTotal *total, const GArray *samples)
{
  Spinner *spinner = &self->spinners[total->thread->index];

  *spinner = (Spinner){ total, samples };
  for (guint i = 0; samples != NULL && i < samples->len; i++)
    {
      const WeftTimedSample *sample = &g_array_index (samples, WeftTimedSample, i);
      const WeftSpinClass class = classify (self, sample->stack);
      const WeftSpinLoop loop =
          class.role != WEFT_SPIN_NONE ? sample->stack->frames[0]->loop : WEFT_LOOP_NONE;

      self->n_threads[class.role] += spinner->by_role[class.role]++ == 0;
      self->by_role[class.role]++;
      self->n_deep += class.role == WEFT_SPIN_MUTEX && class.deep;
      self->n_before_pause += class.role == WEFT_SPIN_LOCK && loop == WEFT_LOOP_TRIES_THEN_PAUSES;
      self->n_paused += loop == WEFT_LOOP_WAITS;
      spinner->n_in_kernel += sample->kernel != NULL;
      spinner->n_on_kernel_locks += weft_sample_kernel_lock (sample) != NULL;
    }
  /* A loop that serves anything spends far more of its kernel time on reading and writing than on polling,
   * and one that has to wait for its events pays for sleeping. */
  spinner->polls = samples != NULL && WEFT_IS (WEFT_NOTABLE, spinner->by_role[WEFT_SPIN_POLL], samples->len)
                   && WEFT_IS (WEFT_MOST, spinner->by_role[WEFT_SPIN_POLL], spinner->n_in_kernel)
                   && !WEFT_IS (WEFT_NOTABLE, (double) total->n_switches * WEFT_NO_WORK_NS,
                                total->state_ns[WEFT_STATE_RUNNING]);
}

/* The program's own frame that a sample of @role spins in or is called from, and in @owner its thread. */
static const WeftFrame *
find_spinning_frame (const WeftSpins *self, WeftSpinRole role, const Spinner **owner)
{
  for (*owner = self->spinners; *owner < self->spinners + self->n_spinners; ++*owner)
    for (guint k = 0; (*owner)->by_role[role] > 0 && k < (*owner)->samples->len; k++)
      {
        const WeftStack *stack = g_array_index ((*owner)->samples, WeftTimedSample, k).stack;
        const WeftSpinClass class = classify (self, stack);
        const guint frame = class.frame + !class.is_loop;

        if (class.role == role && frame < stack->n_frames)
          return stack->frames[frame];
      }
  return NULL;
}

static gboolean
is_in_same_function (const WeftFrame *a, const WeftFrame *b)
{
  return g_strcmp0 (a->module, b->module) == 0 && g_strcmp0 (a->function, b->function) == 0
         && (a->function != NULL || MAX (a->offset, b->offset) - MIN (a->offset, b->offset) <= NEAR_BYTES);
}

/* @lacking is a set of stacks without the function, and grows. */
static gboolean
runs_function (const Spinner *spinner, const WeftFrame *frame, GHashTable *lacking)
{
  for (guint i = 0; i < spinner->samples->len; i++)
    {
      const WeftStack *stack = g_array_index (spinner->samples, WeftTimedSample, i).stack;

      if (!g_hash_table_add (lacking, (gpointer) stack))
        continue;
      for (guint k = 0; k < stack->n_frames; k++)
        if (is_in_same_function (stack->frames[k], frame))
          return TRUE;
    }
  return FALSE;
}

/* Spin locks are unfair: one thread can keep one for good, and is then seen only at work in the same
 * function.
 */
static gboolean
has_rivals (const WeftSpins *self, WeftSpinRole role)
{
  g_autoptr (GHashTable) lacking = g_hash_table_new (NULL, NULL);
  const Spinner *loser = NULL;
  const WeftFrame *frame = self->n_threads[role] == 1 ? find_spinning_frame (self, role, &loser) : NULL;

  for (guint i = 0; frame != NULL && i < self->n_spinners; i++)
    {
      const Spinner *other = &self->spinners[i];

      if (other != loser && other->samples != NULL && other->samples->len >= WEFT_MANY
          && runs_function (other, frame, lacking))
        return TRUE;
    }
  return self->n_threads[role] > 1;
}

/* Taking a free lock costs some times what releasing it does, but not twenty. Tries that would pause if they
 * failed, and do not, are of a free lock however much they cost. */
static void
judge_roles (WeftSpins *self)
{
  const gboolean pauses = (double) self->n_paused >= WEFT_LITTLE * (double) self->n_before_pause;
  const guint64 n_tries = self->by_role[WEFT_SPIN_LOCK] - (pauses ? 0 : self->n_before_pause);

  self->counts[WEFT_SPIN_WAIT] = self->counts[WEFT_SPIN_YIELD] = self->counts[WEFT_SPIN_BARRIER] = TRUE;
  self->counts[WEFT_SPIN_LOCK] =
      has_rivals (self, WEFT_SPIN_LOCK) && n_tries > WEFT_MANY * self->by_role[WEFT_SPIN_UNLOCK];
  self->counts[WEFT_SPIN_TRY] = has_rivals (self, WEFT_SPIN_TRY)
                                && self->by_role[WEFT_SPIN_TRY] > WEFT_MANY * self->by_role[WEFT_SPIN_MUTEX];
  self->counts[WEFT_SPIN_MUTEX] = self->n_threads[WEFT_SPIN_MUTEX] > 1
                                  && WEFT_IS (WEFT_LITTLE, self->n_deep, self->by_role[WEFT_SPIN_MUTEX]);
}

WeftSpins *
weft_spins_new (const WeftSummary *summary, const WeftTurns *turns, const WeftLocks *locks)
{
  const WeftTimeline *timeline = weft_summary_timeline (summary);
  const GPtrArray *totals = weft_summary_threads (summary);
  const GPtrArray *list = weft_locks_list (locks);
  WeftSpins *self = g_new0 (WeftSpins, 1);

  self->recording = weft_timeline_recording (timeline);
  self->rules = weft_spin_rules_new (weft_timeline_uses_builtin_rules (timeline));
  self->ways = g_hash_table_new (NULL, NULL);
  self->locks = g_hash_table_new (NULL, NULL);
  self->calls = g_hash_table_new (NULL, NULL);
  self->slow_paths = g_hash_table_new (g_str_hash, g_str_equal);
  self->n_spinners = weft_timeline_threads (timeline)->len;
  self->spinners = g_new0 (Spinner, self->n_spinners);
  for (guint i = 0; i < list->len; i++)
    add_ways (self, list->pdata[i]);
  for (guint i = 0; i < totals->len; i++)
    add_thread (self, totals->pdata[i],
                weft_turns_samples (turns, ((const WeftThreadTotal *) totals->pdata[i])->thread));
  judge_roles (self);
  return self;
}

void
weft_spins_free (WeftSpins *self)
{
  if (self == NULL)
    return;
  weft_spin_rules_free (self->rules);
  g_hash_table_unref (self->ways);
  g_hash_table_unref (self->locks);
  g_hash_table_unref (self->calls);
  g_hash_table_unref (self->slow_paths);
  g_free (self->spinners);
  g_free (self);
}

WeftSpinClass
weft_spins_classify (const WeftSpins *self, const WeftThread *thread, const WeftStack *stack)
{
  const WeftSpinClass class = classify (self, stack);
  const gboolean counts =
      class.role == WEFT_SPIN_POLL ? self->spinners[thread->index].polls : self->counts[class.role];

  return counts ? class : (WeftSpinClass)
  {
    WEFT_SPIN_NONE
  };
}

static gint64
measure_samples (const WeftSpins *self, const Spinner *spinner, guint n_samples)
{
  const gint64 running_ns = spinner->total->state_ns[WEFT_STATE_RUNNING];

  /* A single sample is chance. */
  if (n_samples < 2)
    return 0;
  return (gint64) ((double) n_samples
                   / (double) weft_samples_due (self->recording, spinner->samples->len, running_ns)
                   * (double) running_ns);
}

gint64
weft_spins_burnt_ns (const WeftSpins *self, const WeftThread *thread, gboolean at_barriers)
{
  const Spinner *spinner = &self->spinners[thread->index];
  guint n_samples = 0;

  for (WeftSpinRole role = 0; role < WEFT_SPIN_NONE; role++)
    if (self->counts[role] && (role == WEFT_SPIN_BARRIER) == (at_barriers != FALSE))
      n_samples += spinner->by_role[role];
  if (spinner->polls && !at_barriers)
    n_samples += spinner->by_role[WEFT_SPIN_POLL];
  return measure_samples (self, spinner, n_samples);
}

gint64
weft_spins_in_kernel_ns (const WeftSpins *self, const WeftThread *thread, const WeftKernelLock *lock)
{
  const Spinner *spinner = &self->spinners[thread->index];
  guint n_samples = lock == NULL ? spinner->n_on_kernel_locks : 0;

  for (guint i = 0; lock != NULL && spinner->n_on_kernel_locks > 0 && i < spinner->samples->len; i++)
    n_samples += weft_sample_kernel_lock (&g_array_index (spinner->samples, WeftTimedSample, i)) == lock;
  return measure_samples (self, spinner, n_samples);
}
