#include "analyze/waits/waiters.h"

#include "trace/util/arena.h"
#include "trace/util/hot-set.h"

#define RUN_LENGTH 24

typedef struct
{
  WeftLockHolder public;
  const WeftQueue *queue;
  gboolean is_killer;
} Holder;

typedef struct
{
  WeftLockDelay public;
  const WeftQueue *queue;
} Delay;

typedef enum
{
  PHASE_AWAY,
  PHASE_ASLEEP, /* counted in its queue */
  PHASE_WOKEN,  /* no longer counted, but the wait's span is still to come */
  PHASE_READY,  /* that span has come */
} Phase;

typedef struct
{
  Phase phase;
  WeftQueue *queue; /* of its latest wait for a lock */
  gint64 since_ns;
  gboolean is_heir; /* a release ended that wait, and it has not released in turn */
  gint64 woken_ns;
  guint64 n_releases;    /* the queue's, when it was woken */
  gint64 missed_ns;      /* the queue's unblamed time when this one last left it with no release */
  gint64 missed_turn_ns; /* and its turn then */
  WeftLastWait last;
  WeftQueue *last_queue;
} Waiter;

struct WeftWaiters
{
  gint64 from_ns;
  gint64 to_ns;
  guint n_threads;
  Waiter *waiters;    /* by thread index */
  WeftArena arena;    /* of Holders and Delays */
  WeftHotSet holders; /* this set and the next lack the first of each queue, which is mostly the only one */
  GHashTable *delays;
  WeftQueues *queues;
};

static guint
holder_hash (gconstpointer key)
{
  const Holder *holder = key;
  const guint64 words[] = { GPOINTER_TO_SIZE (holder->queue), GPOINTER_TO_SIZE (holder->public.stack) };

  return weft_hash_words (words, sizeof words);
}

static gboolean
holder_equal (gconstpointer left, gconstpointer right)
{
  const Holder *a = left;
  const Holder *b = right;

  return a->queue == b->queue && a->public.stack == b->public.stack;
}

static inline gint64
clip (const WeftWaiters *self, gint64 time_ns)
{
  return CLAMP (time_ns, self->from_ns, self->to_ns);
}

static inline void
advance (WeftQueue *queue, gint64 time_ns)
{
  const gint64 passed_ns = time_ns - queue->changed_ns;
  gint64 waited_ns;

  if (passed_ns <= 0)
    return;
  queue->changed_ns = time_ns;
  if (queue->n_waiters == 0)
    return;
  if (__builtin_mul_overflow (passed_ns, (gint64) queue->n_waiters, &waited_ns))
    waited_ns = G_MAXINT64;
  queue->unblamed_ns = weft_add_ns (queue->unblamed_ns, waited_ns);
  queue->lock.contended_ns += passed_ns;
}

static inline gboolean
is_latest_heir (const Waiter *waiter)
{
  return waiter->is_heir && waiter->n_releases == waiter->queue->lock.n_releases;
}

/* A wait can be told of late, so @since_ns may lie before the queue's last change. */
static inline void
enqueue (const WeftWaiters *self, Waiter *waiter, WeftQueue *queue, gint64 since_ns)
{
  /* It was woken in vain, so another thread has had the lock meanwhile. */
  if (waiter->queue == queue && is_latest_heir (waiter))
    queue->handoff_ns = 0;
  waiter->phase = PHASE_ASLEEP;
  waiter->queue = queue;
  waiter->since_ns = clip (self, since_ns);
  waiter->is_heir = FALSE;
  if (queue->n_waiters == 0 && queue->unblamed_ns == 0)
    queue->turn_ns = waiter->since_ns;
  advance (queue, waiter->since_ns);
  queue->unblamed_ns = weft_add_ns (queue->unblamed_ns, queue->changed_ns - waiter->since_ns);
  queue->n_waiters++;
}

static inline void
dequeue (const WeftWaiters *self, Waiter *waiter, gint64 time_ns)
{
  WeftQueue *queue = waiter->queue;
  const gint64 end_ns = clip (self, time_ns);

  advance (queue, end_ns);
  queue->unblamed_ns -= MIN (queue->unblamed_ns, queue->changed_ns - end_ns);
  if (end_ns > waiter->since_ns)
    queue->lock.max_waiters = MAX (queue->lock.max_waiters, queue->n_waiters);
  queue->n_waiters--;
  waiter->phase = PHASE_AWAY;
}

static Holder *
find_holder (WeftWaiters *self, WeftQueue *queue, const WeftWaker *waker)
{
  const WeftStack *stack = waker->stack;
  const Holder wanted = { { stack }, queue };
  Holder *holder = queue->holders != NULL ? queue->holders->pdata[0] : NULL;

  if (holder != NULL && holder->public.stack != stack)
    holder = weft_hot_set_lookup (&self->holders, &wanted,
                                  GPOINTER_TO_SIZE (queue) + (GPOINTER_TO_SIZE (stack) << 8), holder_equal);
  if (holder != NULL)
    return holder;
  holder = weft_arena_copy (&self->arena, &wanted, sizeof wanted);
  holder->is_killer = weft_waker_interrupts (waker, queue->cause);
  if (queue->holders == NULL)
    queue->holders = g_ptr_array_new ();
  else
    g_hash_table_add (self->holders.set, holder);
  g_ptr_array_add (queue->holders, holder);
  return holder;
}

/* Runs start at each power of two, so the one that is kept lies in the second half of all releases. */
static inline void
count_release (WeftQueue *queue, gint64 time_ns)
{
  WeftLock *lock = &queue->lock;
  const guint64 n = ++lock->n_releases;

  if (n > RUN_LENGTH && ((n - RUN_LENGTH) & (n - RUN_LENGTH - 1)) == 0 && n - RUN_LENGTH > RUN_LENGTH)
    {
      lock->run_from_ns = queue->run_from_ns;
      lock->run_to_ns = time_ns;
    }
  if ((n & (n - 1)) == 0)
    queue->run_from_ns = time_ns;
}

/* The releaser is to blame for the waiting since the last release, less the time that it took to wake up the
 * next holder. @releaser is NULL if it was not recorded. */
static inline void
settle_handoff (Waiter *releaser, WeftQueue *queue)
{
  const gint64 handoff_ns = MIN (queue->handoff_ns, queue->unblamed_ns);

  queue->lock.handoff_ns = weft_add_ns (queue->lock.handoff_ns, handoff_ns);
  queue->unblamed_ns -= handoff_ns;
  queue->handoff_ns = 0;
  if (releaser != NULL && releaser->queue == queue && releaser->is_heir)
    releaser->is_heir = FALSE;
}

/* One that timed out and then found the lock free did not hold it while it waited: that release woke nobody.
 * The GIL is taken from its holders at any point, so the next release by another stands for the unseen one.
 */
static inline void
excuse (WeftQueue *queue, Waiter *releaser, const WeftThread *thread)
{
  const gint64 missed_ns = releaser->queue == queue && releaser->missed_turn_ns == queue->turn_ns
                               ? MIN (releaser->missed_ns, queue->unblamed_ns)
                               : 0;

  releaser->missed_ns = 0;
  queue->unblamed_ns -= missed_ns;
  if (queue->cause->kind != WEFT_KIND_GIL)
    return;
  if (queue->excused != thread)
    {
      queue->unblamed_ns = weft_add_ns (queue->unblamed_ns, queue->excused_ns);
      queue->excused_ns = 0;
    }
  queue->excused = thread;
  queue->excused_ns = weft_add_ns (queue->excused_ns, missed_ns);
}

static guint
delay_hash (gconstpointer key)
{
  const Delay *delay = key;
  const guint64 words[] = { GPOINTER_TO_SIZE (delay->queue), GPOINTER_TO_SIZE (delay->public.cause) };

  return weft_hash_words (words, sizeof words);
}

static gboolean
delay_equal (gconstpointer left, gconstpointer right)
{
  const Delay *a = left;
  const Delay *b = right;

  return a->queue == b->queue && a->public.cause == b->public.cause;
}

/* The releaser had the lock since the release before, so a wait of its own in that time held everyone up. */
G_GNUC_NO_INLINE static void
blame_delay (WeftWaiters *self, WeftQueue *queue, const WeftPast *past, gint64 time_ns)
{
  const gint64 overlap_ns = clip (self, past->wait_to_ns) - MAX (past->wait_from_ns, queue->turn_ns);
  const Delay wanted = { { past->wait }, queue };
  Delay *delay;

  if (overlap_ns <= 0 || weft_queues_find (self->queues, past->wait) == queue)
    return;
  delay = queue->delays != NULL ? queue->delays->pdata[0] : NULL;
  if (delay != NULL && delay->public.cause != past->wait)
    delay = g_hash_table_lookup (self->delays, &wanted);
  if (delay == NULL)
    {
      delay = weft_arena_copy (&self->arena, &wanted, sizeof wanted);
      if (queue->delays == NULL)
        queue->delays = g_ptr_array_new ();
      else
        g_hash_table_add (self->delays, delay);
      g_ptr_array_add (queue->delays, delay);
    }
  delay->public.count++;
  delay->public.blamed_ns = weft_add_ns (
      delay->public.blamed_ns,
      (gint64) ((double) queue->unblamed_ns
                * MIN ((double) overlap_ns / (double) (time_ns - queue->turn_ns + 1), 0.999999)));
}

static void
wake (WeftWaiters *self, const WeftThread *thread, gint64 time_ns, const WeftWaker *waker)
{
  Waiter *waiter = &self->waiters[thread->index];
  WeftQueue *queue = waiter->queue;
  Holder *holder;

  dequeue (self, waiter, time_ns);
  waiter->phase = PHASE_WOKEN;
  /* A timeout or a signal from outside leaves the lock where it was. */
  if (queue->cause->kind == WEFT_KIND_FILE_LOCK
          ? waker->tid == 0
          : waker->thread == NULL || (waker->thread->pid != thread->pid && queue->cause->program != 0))
    {
      waiter->missed_ns = queue->unblamed_ns;
      waiter->missed_turn_ns = queue->turn_ns;
      return;
    }
  holder = find_holder (self, queue, waker);
  if (holder->is_killer)
    return;
  if (waker->thread != NULL)
    excuse (queue, &self->waiters[waker->thread->index], waker->thread);
  settle_handoff (waker->thread != NULL ? &self->waiters[waker->thread->index] : NULL, queue);
  holder->public.blamed_ns = weft_add_ns (holder->public.blamed_ns, queue->unblamed_ns);
  if (waker->past.wait_to_ns > queue->turn_ns)
    blame_delay (self, queue, &waker->past, clip (self, time_ns));
  queue->unblamed_ns = 0;
  queue->turn_ns = clip (self, time_ns);
  if (time_ns < self->from_ns || time_ns > self->to_ns)
    return;
  holder->public.count++;
  count_release (queue, time_ns);
  waiter->is_heir = TRUE;
  waiter->woken_ns = time_ns;
  waiter->n_releases = queue->lock.n_releases;
}

static inline void
set_owner (WeftQueue *queue, const WeftThread *owner, gint64 time_ns)
{
  if (time_ns < queue->owner_ns)
    return;
  queue->owner = owner;
  queue->owner_ns = time_ns;
}

static inline gint64
find_first_try (const WeftLastWait *last, const WeftOpenWait *wait)
{
  /* A look that finds the owner makes another cause of the same wait. */
  const gboolean is_retry =
      last->timed_out && last->cause != NULL
      && (last->cause == wait->cause || (last->cause->reported && last->cause->stack == wait->cause->stack))
      && weft_is_futile (wait->since_ns - last->until_ns, last->until_ns - last->since_ns);

  return is_retry || (last->cause != NULL && last->since_ns == wait->since_ns) ? last->first_ns
                                                                               : wait->since_ns;
}

static void
on_blocked (gpointer data, const WeftOpenWait *wait)
{
  WeftWaiters *self = data;
  Waiter *waiter = &self->waiters[wait->thread->index];
  WeftQueue *queue = weft_queues_choose (self->queues, wait->cause);

  /* The owner that earlier sleepers saw is out of date once a woken waiter goes on to other things. */
  if (waiter->is_heir && waiter->queue != queue)
    set_owner (waiter->queue, wait->thread, waiter->woken_ns);
  /* A keyframe repeats an owner without having read it again. */
  if (queue != NULL && wait->owner != NULL
      && (wait->owner != waiter->last.owner || wait->since_ns != waiter->last.since_ns))
    set_owner (queue, wait->owner, wait->time_ns);
  /* A killed thread can wait once more in the kernel, with no stack left, which hides where it was stuck. */
  if (wait->cause->stack->n_frames > 0 || wait->owner != NULL || waiter->last.since_ns == wait->since_ns
      || waiter->last.cause == NULL)
    {
      waiter->last = (WeftLastWait){ wait->cause,
                                     wait->owner,
                                     wait->since_ns,
                                     wait->thread->end_ns,
                                     .first_ns = find_first_try (&waiter->last, wait),
                                     .own_owner = wait->own_owner };
      waiter->last_queue = queue;
    }

  if (waiter->phase == PHASE_ASLEEP && waiter->queue == queue)
    return;
  if (waiter->phase == PHASE_ASLEEP)
    dequeue (self, waiter, wait->since_ns);
  waiter->phase = PHASE_AWAY;
  if (queue != NULL)
    enqueue (self, waiter, queue, wait->since_ns);
}

/* It matters only if the thread exits next. The end of another process releases what that held. */
static gboolean
may_kill (const WeftWaker *waker, const WeftThread *thread, const WeftCause *cause)
{
  if (waker->thread != NULL)
    return weft_waker_signals (waker)
           && (waker->thread->pid == thread->pid || g_strcmp0 (waker->syscall, "exit_group") != 0);
  return waker->source == WEFT_WAKER_PROCESS
         || (waker->source == WEFT_WAKER_INTERRUPT && !cause->timed && !weft_cause_is_own_delay (cause));
}

static void
on_woken (gpointer data, const WeftThread *thread, gint64 time_ns, const WeftWaker *waker)
{
  WeftWaiters *self = data;
  Waiter *waiter = &self->waiters[thread->index];

  if (time_ns - waiter->last.since_ns >= WEFT_FLOOR_NS && time_ns < waiter->last.until_ns)
    {
      const WeftCause *cause = waiter->last.cause;

      waiter->last.was_killed = may_kill (waker, thread, cause);
      waiter->last.timed_out =
          waker->source == WEFT_WAKER_INTERRUPT && cause->timed
          && (cause->purpose == WEFT_PURPOSE_LOCK || weft_kind_class (cause->kind) == WEFT_CLASS_LOCK);
    }
  waiter->last.until_ns = MIN (waiter->last.until_ns, time_ns);
  if (waiter->phase == PHASE_ASLEEP)
    wake (self, thread, time_ns, waker);
}

/* A pause outside the filter's range has no span to tell of it. */
static void
on_marked (gpointer data, const WeftThread *thread, const WeftRecord *record)
{
  WeftWaiters *self = data;
  Waiter *waiter;

  if (record->type != WEFT_RECORD_PAUSE || thread == NULL)
    return;
  waiter = &self->waiters[thread->index];
  waiter->last.until_ns = MIN (waiter->last.until_ns, record->time_ns);
  waiter->is_heir = FALSE;
  if (waiter->phase == PHASE_ASLEEP)
    dequeue (self, waiter, record->time_ns);
}

static void
count_wait (WeftWaiters *self, Waiter *waiter, WeftQueue *queue, const WeftSpan *span)
{
  WeftLock *lock = &queue->lock;
  const gint64 wait_ns = span->end_ns - span->start_ns;

  if (waiter->queue != queue || (waiter->phase != PHASE_ASLEEP && waiter->phase != PHASE_WOKEN))
    enqueue (self, waiter, queue, span->start_ns);
  if (waiter->phase == PHASE_ASLEEP && span->waker != NULL)
    wake (self, span->thread, span->end_ns, span->waker);
  else if (waiter->phase == PHASE_ASLEEP)
    dequeue (self, waiter, span->end_ns);
  waiter->phase = PHASE_READY;

  lock->count++;
  lock->wait_ns = weft_add_ns (lock->wait_ns, wait_ns);
  weft_histogram_add (&queue->durations, wait_ns);
  if (wait_ns > lock->max_ns)
    {
      lock->max_ns = wait_ns;
      lock->max_start_ns = span->start_ns;
    }
}

static inline void
count_ready (Waiter *waiter, const WeftSpan *span)
{
  WeftQueue *queue = waiter->queue;

  advance (queue, span->end_ns);
  if (is_latest_heir (waiter))
    queue->handoff_ns = queue->unblamed_ns;
  queue->lock.ready_ns = weft_add_ns (queue->lock.ready_ns, span->end_ns - span->start_ns);
}

/* Takes a span that is no wait for a lock. */
static inline void
leave (Waiter *waiter, const WeftSpan *span)
{
  if (span->cause == NULL)
    waiter->last.until_ns = MIN (waiter->last.until_ns, span->start_ns);
  else if (waiter->phase == PHASE_READY && span->state == WEFT_STATE_READY)
    count_ready (waiter, span);
  waiter->phase = PHASE_AWAY;
}

static inline gboolean
is_blocked (const WeftSpan *span)
{
  return span->cause != NULL && span->state != WEFT_STATE_READY;
}

G_GNUC_NO_INLINE static void
end_sleep (WeftWaiters *self, const WeftSpan *span, Waiter *waiter)
{
  WeftQueue *queue = is_blocked (span) ? weft_queues_choose (self->queues, span->cause) : NULL;

  if (waiter->phase == PHASE_ASLEEP && waiter->queue != queue)
    dequeue (self, waiter, waiter->since_ns);
  if (queue != NULL)
    count_wait (self, waiter, queue, span);
  else
    leave (waiter, span);
}

static void
on_span (gpointer data, const WeftSpan *span)
{
  WeftWaiters *self = data;
  Waiter *waiter = &self->waiters[span->index];

  if (is_blocked (span) || waiter->phase == PHASE_ASLEEP)
    end_sleep (self, span, waiter);
  else
    leave (waiter, span);
}

WeftWaiters *
weft_waiters_new (const WeftTimeline *timeline)
{
  WeftWaiters *self = g_new0 (WeftWaiters, 1);

  self->from_ns = weft_timeline_from_ns (timeline);
  self->to_ns = weft_timeline_to_ns (timeline);
  self->n_threads = weft_timeline_threads (timeline)->len;
  self->holders.set = g_hash_table_new (holder_hash, holder_equal);
  self->delays = g_hash_table_new (delay_hash, delay_equal);
  self->queues = weft_queues_new ();
  return self;
}

void
weft_waiters_free (WeftWaiters *self)
{
  if (self == NULL)
    return;
  g_hash_table_unref (self->holders.set);
  g_hash_table_unref (self->delays);
  weft_queues_free (self->queues);
  weft_arena_clear (&self->arena);
  g_free (self->waiters);
  g_free (self);
}

WeftConsumer
weft_waiters_follow (WeftWaiters *self)
{
  g_free (self->waiters);
  self->waiters = g_new0 (Waiter, self->n_threads);
  return (WeftConsumer){
    .span = on_span, .blocked = on_blocked, .woken = on_woken, .marked = on_marked, .data = self
  };
}

WeftQueues *
weft_waiters_queues (const WeftWaiters *self)
{
  return self->queues;
}

gboolean
weft_waiters_last_wait (const WeftWaiters *self, const WeftThread *thread, WeftLastWait *wait)
{
  const Waiter *waiter = &self->waiters[thread->index];

  *wait = waiter->last;
  /* A lock that others slept on after this wait had ended was still in use, perhaps by this thread. */
  if (waiter->last_queue != NULL && !wait->cause->reported && !weft_queues_follow_word (wait->cause))
    wait->owner = waiter->last_queue->owner_ns <= wait->until_ns ? waiter->last_queue->owner : NULL;
  return wait->cause != NULL;
}
