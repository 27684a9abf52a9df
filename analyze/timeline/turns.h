/* Each thread's history in about six bytes a switch, to be read backwards. */
#pragma once

#include "analyze/timeline/timeline.h"

typedef struct WeftTurns WeftTurns;
typedef struct WeftTurnBlock WeftTurnBlock;

/* What a turn has in common with others of its thread. */
typedef struct
{
  const WeftThread *thread;
  const WeftCause *wait;   /* NULL when it did not wait, and for paused or unknown time */
  const WeftCause *ready;  /* NULL when it was not ready */
  const WeftThread *waker; /* the recorded thread that ended the wait, or NULL */
  WeftState wait_state;
  guint8 passing;   /* the wait was a short break in a long stretch of work */
  guint8 continues; /* see WeftSpan */
  guint16 sizes;    /* private: the size of each stored time */
} WeftTurnShape;

/* A thread runs, then waits, then is ready. Any of the three may take no time. */
typedef struct
{
  gint64 start_ns;
  gint64 wait_ns;  /* when the wait began */
  gint64 woken_ns; /* when the waker acted, or the wait began if that is later */
  gint64 ready_ns; /* when the wait ended */
  gint64 end_ns;
  guint shape_id; /* below weft_turns_n_shapes() */
  const WeftTurnShape *shape;
} WeftTurn;

typedef struct
{
  WeftTurn turn;
  /* Private. */
  const WeftTurns *index;
  const WeftTurnBlock *block;
  gsize offset;
} WeftTurnCursor;

typedef struct
{
  gint64 time_ns;
  const WeftStack *stack;
  const WeftKernelWork *kernel; /* NULL in user mode */
} WeftTimedSample;

/* The lock inside the kernel that it spins on, or NULL. */
static inline const WeftKernelLock *
weft_sample_kernel_lock (const WeftTimedSample *self)
{
  return self->kernel != NULL ? self->kernel->lock : NULL;
}

/* Fills in @consumer, which must then watch one run of @timeline. */
WeftTurns *weft_turns_new (const WeftTimeline *timeline, WeftConsumer *consumer);
/* Call it once, after the run and before any of the functions below. */
void weft_turns_finish (WeftTurns *self);
void weft_turns_free (WeftTurns *self);

/* The index owns everything that these return. */
const WeftTimeline *weft_turns_timeline (const WeftTurns *self);
guint weft_turns_n_shapes (const WeftTurns *self);
const WeftTurnShape *weft_turns_shape (const WeftTurns *self, guint id);
/* WeftTimedSamples in time order, or NULL. They are of CPU time: the index keeps no others. */
const GArray *weft_turns_samples (const WeftTurns *self, const WeftThread *thread);

/* Puts @cursor after the last turn of @thread. */
void weft_turn_cursor_init (WeftTurnCursor *cursor, const WeftTurns *index, const WeftThread *thread);
/* Steps back one turn. FALSE when there is none. */
gboolean weft_turn_cursor_previous (WeftTurnCursor *cursor);
/* Goes back, never forward, to the last turn that starts before @time_ns. FALSE when there is none. */
gboolean weft_turn_cursor_seek (WeftTurnCursor *cursor, gint64 time_ns);
