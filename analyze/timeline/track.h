/* The state machine of one thread, as docs/format.md specifies it. Only the timeline drives it. */
#pragma once

#include "analyze/timeline/causes.h"

/* What all the tracks of a run share. */
typedef struct
{
  WeftCauses *causes;
  WeftCores *cores;
  /* The consumers that have each function. Each list ends in one that has not. */
  const WeftConsumer *span_takers;
  const WeftConsumer *sample_takers;
  const WeftConsumer *block_takers;
  const WeftConsumer *wake_takers;
  const WeftConsumer *mark_takers;
  const WeftConsumer *call_takers;
  const WeftConsumer *holder_takers;
  gint64 from_ns;
  gint64 to_ns;
  GError **refusal; /* a consumer sets it to end the run */
  gboolean sees_wakes;
} WeftTrackContext;

typedef enum
{
  WEFT_WAKE_NONE,
  WEFT_WAKE_EARLY, /* it came while the thread ran, and may have been meant for a wait that never began */
  WEFT_WAKE_SURE,
} WeftWakeStatus;

typedef struct
{
  const WeftTrackContext *context;
  const WeftThread *thread;
  guint index; /* the thread's */
  WeftSchedState state;
  guint cpu;
  gint64 since_ns; /* spans have been cut up to here */
  gint64 heard_ns; /* in the unknown state: no event has been lost since then */
  gboolean paused; /* the state is unknown meanwhile */
  WeftWaitFields wait;
  const WeftThread *owner;
  const WeftCause *cause; /* of `wait`, once it has been looked up */
  guint program;          /* see WeftCause */
  WeftWakeStatus wake;
  gint64 wake_ns;
  WeftWaker waker;
  WeftPast past;
  const WeftCause *call; /* of the last wait that was handed out; NULL after unknown time */
  gint64 call_ns;        /* what that wait's call has waited so far */
} WeftTrack;

/* Starts in the unknown state. Every later call has a time at or after that of the one before. */
void weft_track_begin (WeftTrack *self, const WeftTrackContext *context, const WeftThread *thread);
/* Gives the state of a thread that has none, back to when it was found or its last gap ended. */
void weft_track_learn (WeftTrack *self, gint64 time_ns, WeftSchedState state, guint cpu);
void weft_track_switch_in (WeftTrack *self, gint64 time_ns, guint cpu, const WeftWaker *nobody);
void weft_track_switch_out (WeftTrack *self, gint64 time_ns, WeftSchedState state, guint cpu);
/* @owner is the thread that @wait names, or NULL. */
void weft_track_describe (WeftTrack *self, gint64 time_ns, const WeftWaitFields *wait,
                          const WeftThread *owner);
void weft_track_wake (WeftTrack *self, gint64 time_ns, const WeftWaker *waker);
void weft_track_pause (WeftTrack *self, gint64 time_ns, gboolean paused);
/* Events are missing from @begin_ns to @end_ns, which may lie ahead. */
void weft_track_lose (WeftTrack *self, gint64 begin_ns, gint64 end_ns);

/* One of these three ends the life: it exited, it was no longer watched, or its end went unseen. */
void weft_track_exit (WeftTrack *self, gint64 time_ns, gboolean counts_as_switch);
void weft_track_leave (WeftTrack *self, gint64 time_ns);
void weft_track_vanish (WeftTrack *self, gint64 time_ns);
