#include "analyze/timeline/track.h"

#include "analyze/timeline/cores.h"
#include "trace/util/text.h"

/* How long before its switch-out the wake-up of a wait can be recorded. */
#define EARLY_WAKE_NS (200 * WEFT_NS_PER_US)

static gboolean
is_blocked (WeftSchedState state)
{
  return state >= WEFT_SCHED_SLEEPING;
}

/* Cuts @span to the filter's range. Returns whether anything is left to tell. */
static gboolean
clip (const WeftTrackContext *context, WeftSpan *span)
{
  if (!weft_range_holds (context->from_ns, context->to_ns, span->end_ns))
    {
      span->switched_out = FALSE;
      span->waker = NULL;
    }
  span->start_ns = MAX (span->start_ns, context->from_ns);
  span->end_ns = MIN (span->end_ns, context->to_ns);
  return span->start_ns < span->end_ns || span->switched_out || span->waker != NULL;
}

/* Hands @span out as the time from the last one to @end_ns. */
static inline void
cut (WeftTrack *self, gint64 end_ns, WeftSpan *span)
{
  const WeftTrackContext *context = self->context;

  span->thread = self->thread;
  span->index = self->index;
  span->start_ns = self->since_ns;
  span->end_ns = self->since_ns = end_ns;
  if (G_UNLIKELY (span->start_ns < context->from_ns || end_ns > context->to_ns || span->start_ns >= end_ns)
      && !clip (context, span))
    return;
  for (const WeftConsumer *taker = context->span_takers; taker->span != NULL; taker++)
    taker->span (taker->data, span);
}

static void
cut_unknown (WeftTrack *self, gint64 end_ns, gboolean switched_out)
{
  self->call = NULL;
  cut (self, end_ns,
       &(WeftSpan){ .state = self->paused ? WEFT_STATE_PAUSED : WEFT_STATE_UNKNOWN,
                    .switched_out = switched_out });
}

static inline void
cut_running (WeftTrack *self, gint64 end_ns, gboolean switched_out)
{
  cut (self, end_ns,
       &(WeftSpan){ .state = WEFT_STATE_RUNNING, .cpu = self->cpu, .switched_out = switched_out });
}

static inline void
cut_wait (WeftTrack *self, gint64 end_ns, const WeftCause *cause, const WeftWaker *waker)
{
  WeftSpan span = { .state = weft_cause_state (cause), .cpu = self->cpu, .cause = cause, .waker = waker };

  if (span.state == WEFT_STATE_READY)
    {
      cut (self, end_ns, &span);
      return;
    }
  span.continues = (self->wait.operation & WEFT_OPERATION_CONTINUES) != 0 && cause == self->call;
  span.earlier_ns = span.continues ? self->call_ns : 0;
  cut (self, end_ns, &span);
  self->call_ns = span.earlier_ns + span.end_ns - span.start_ns;
  self->call = span.start_ns < span.end_ns || span.waker != NULL ? cause : NULL;
}

/* The collector reads an owner from whatever lies by a futex word, and only the cause tells if it is one. */
static inline const WeftThread *
find_owner (const WeftTrack *self, const WeftCause *cause)
{
  if (!weft_cause_is_owned (cause))
    return NULL;
  /* Format 1.0 has a thread's state where it could pass for an id. */
  if (cause->kind == WEFT_KIND_JOIN && weft_join_word_is_state (self->wait.address)
      && (self->wait.operation & WEFT_OPERATION_THREAD_STATE) == 0)
    return NULL;
  return self->owner;
}

/* The kernel wakes a joiner from the exit of the joined thread. */
G_GNUC_NO_INLINE static const WeftCause *
name_join (const WeftTrack *self, const WeftCause *join)
{
  const WeftThread *joined = find_owner (self, join);

  if (joined == NULL && self->wake == WEFT_WAKE_SURE && self->waker.thread != NULL
      && self->waker.thread->pid == self->thread->pid && g_strcmp0 (self->waker.syscall, "exit") == 0)
    joined = self->waker.thread;
  return joined != NULL ? weft_causes_name_join (self->context->causes, join, joined) : join;
}

static inline const WeftCause *
find_cause (const WeftTrack *self)
{
  const WeftCause *cause = weft_causes_find (self->context->causes, self->state, &self->wait, self->program);

  /* The kernel gives io_uring's threads these names. They make no system calls, and have no stack to tell by.
   */
  if (G_UNLIKELY (cause->kind == WEFT_KIND_OTHER) && g_str_has_prefix (self->thread->name, "iou-"))
    return weft_causes_of_io_worker (self->context->causes, self->state);
  return cause;
}

static inline void
remember_wait (WeftTrack *self, const WeftCause *cause)
{
  const WeftKindClass class = weft_kind_class (cause->kind);

  if (class != WEFT_CLASS_LOCK)
    self->past = (WeftPast){ self->past.origin_ns, cause, self->since_ns, self->wake_ns };
  if (class != WEFT_CLASS_DISK && class != WEFT_CLASS_KERNEL)
    self->past.origin_ns = self->waker.thread != NULL ? self->waker.past.origin_ns : self->wake_ns;
}

/* A wait record can come even after the wake, so the wait and the ready time are cut together. */
static inline __attribute__ ((always_inline)) void
cut_off_cpu (WeftTrack *self, gint64 end_ns)
{
  WeftCauses *causes = self->context->causes;
  const WeftCause *cause = self->cause != NULL ? self->cause : find_cause (self);

  if (cause->kind == WEFT_KIND_JOIN)
    cause = name_join (self, cause);
  if (self->wake == WEFT_WAKE_SURE)
    {
      remember_wait (self, cause);
      cut_wait (self, self->wake_ns, cause, &self->waker);
      cause = weft_causes_after_wake (causes, cause);
    }
  if (end_ns - self->since_ns >= WEFT_MIN_THROTTLED_NS
      && (!is_blocked (self->state) || self->wake == WEFT_WAKE_SURE)
      && weft_cores_find_quota (self->context->cores, self->thread, self->cpu, self->since_ns, end_ns)
             != NULL)
    cause = weft_causes_throttled (causes, cause);
  cut_wait (self, end_ns, cause, NULL);
}

static void
enter (WeftTrack *self, WeftSchedState state)
{
  self->state = state;
  self->wait = (WeftWaitFields){ 0 };
  self->owner = NULL;
  self->cause = NULL;
  self->wake = WEFT_WAKE_NONE;
}

static void
set_wake (WeftTrack *self, WeftWakeStatus status, gint64 time_ns, const WeftWaker *waker)
{
  self->wake = status;
  self->wake_ns = time_ns;
  /* Field by field, as it was just stored: wider loads would stall. */
  self->waker.source = waker->source;
  self->waker.tid = waker->tid;
  self->waker.thread = waker->thread;
  self->waker.name = waker->name;
  self->waker.stack = waker->stack;
  self->waker.lead_ns = waker->lead_ns;
  self->waker.syscall = waker->syscall;
  self->waker.past = waker->past;
}

void
weft_track_begin (WeftTrack *self, const WeftTrackContext *context, const WeftThread *thread)
{
  *self = (WeftTrack){
    .context = context,
    .thread = thread,
    .index = thread->index,
    .since_ns = thread->start_ns,
    .heard_ns = thread->start_ns,
    .past.origin_ns = thread->start_ns,
  };
}

void
weft_track_learn (WeftTrack *self, gint64 time_ns, WeftSchedState state, guint cpu)
{
  if (self->state != WEFT_SCHED_UNKNOWN || time_ns < self->heard_ns || self->paused)
    return;
  cut_unknown (self, self->heard_ns, FALSE);
  self->state = state;
  self->cpu = cpu;
}

void
weft_track_switch_in (WeftTrack *self, gint64 time_ns, guint cpu, const WeftWaker *nobody)
{
  if (G_UNLIKELY (self->state == WEFT_SCHED_UNKNOWN))
    weft_track_learn (self, time_ns, self->context->sees_wakes ? WEFT_SCHED_PREEMPTED : WEFT_SCHED_SLEEPING,
                      cpu);
  if (self->state == WEFT_SCHED_RUNNING)
    cut_unknown (self, time_ns, FALSE);
  else
    {
      if (self->wake == WEFT_WAKE_EARLY)
        self->wake = WEFT_WAKE_SURE;
      else if (self->wake == WEFT_WAKE_NONE && is_blocked (self->state))
        set_wake (self, WEFT_WAKE_SURE, time_ns, nobody);
      if (self->state != WEFT_SCHED_PREEMPTED)
        self->cpu = cpu;
      cut_off_cpu (self, time_ns);
    }
  enter (self, WEFT_SCHED_RUNNING);
  self->cpu = cpu;
}

void
weft_track_switch_out (WeftTrack *self, gint64 time_ns, WeftSchedState state, guint cpu)
{
  gboolean woken_early = FALSE;

  weft_track_learn (self, time_ns, WEFT_SCHED_RUNNING, cpu);
  if (self->state == WEFT_SCHED_RUNNING)
    {
      woken_early = self->wake == WEFT_WAKE_EARLY && time_ns - self->wake_ns <= EARLY_WAKE_NS;
      self->cpu = cpu;
      cut_running (self, time_ns, TRUE);
    }
  else
    cut_unknown (self, time_ns, TRUE);

  enter (self, state);
  if (woken_early && is_blocked (state))
    {
      self->wake = WEFT_WAKE_EARLY;
      self->wake_ns = time_ns;
    }
}

G_GNUC_NO_INLINE static void
open_wait (WeftTrack *self, gint64 time_ns)
{
  const WeftCause *cause = find_cause (self);
  const WeftOpenWait open = { self->thread,
                              cause->kind == WEFT_KIND_JOIN ? name_join (self, cause) : cause,
                              find_owner (self, cause),
                              self->since_ns,
                              time_ns,
                              (int) MIN (self->wait.own_owner, G_MAXINT) };

  self->cause = cause;
  for (const WeftConsumer *taker = self->context->block_takers; taker->blocked != NULL; taker++)
    taker->blocked (taker->data, &open);
}

void
weft_track_describe (WeftTrack *self, gint64 time_ns, const WeftWaitFields *wait, const WeftThread *owner)
{
  self->wait = *wait;
  self->owner = owner;
  self->cause = NULL;
  if (is_blocked (self->state) && self->wake != WEFT_WAKE_SURE)
    open_wait (self, time_ns);
}

void
weft_track_wake (WeftTrack *self, gint64 time_ns, const WeftWaker *waker)
{
  weft_track_learn (self, time_ns, WEFT_SCHED_SLEEPING, 0);
  if (self->state == WEFT_SCHED_RUNNING)
    set_wake (self, WEFT_WAKE_EARLY, time_ns, waker);
  else if (is_blocked (self->state) && self->wake != WEFT_WAKE_SURE)
    {
      set_wake (self, WEFT_WAKE_SURE, time_ns, waker);
      for (const WeftConsumer *taker = self->context->wake_takers; taker->woken != NULL; taker++)
        taker->woken (taker->data, self->thread, time_ns, waker);
    }
}

void
weft_track_pause (WeftTrack *self, gint64 time_ns, gboolean paused)
{
  if (paused == self->paused)
    return;
  weft_track_lose (self, time_ns, MAX (time_ns, self->heard_ns));
  self->paused = paused;
}

void
weft_track_lose (WeftTrack *self, gint64 begin_ns, gint64 end_ns)
{
  weft_track_leave (self, begin_ns);
  self->call = NULL;
  enter (self, WEFT_SCHED_UNKNOWN);
  self->heard_ns = end_ns;
}

void
weft_track_exit (WeftTrack *self, gint64 time_ns, gboolean counts_as_switch)
{
  weft_track_learn (self, time_ns, WEFT_SCHED_RUNNING, 0);
  if (self->state == WEFT_SCHED_RUNNING)
    cut_running (self, time_ns, counts_as_switch);
  else
    cut_unknown (self, time_ns, counts_as_switch);
}

void
weft_track_leave (WeftTrack *self, gint64 time_ns)
{
  if (self->state == WEFT_SCHED_UNKNOWN)
    cut_unknown (self, time_ns, FALSE);
  else if (self->state == WEFT_SCHED_RUNNING)
    cut_running (self, time_ns, FALSE);
  else
    cut_off_cpu (self, time_ns);
}

void
weft_track_vanish (WeftTrack *self, gint64 time_ns)
{
  cut_unknown (self, time_ns, FALSE);
}
