#include "analyze/graph/critical-path-walk.h"

#include "analyze/stacks/shares.h"

/* How long the idle threads of a process can take to die after it has exited. */
#define TEARDOWN_NS (20 * WEFT_NS_PER_MS)

typedef struct
{
  const WeftThread *thread;
  gint64 time_ns;
} Moment;

typedef struct
{
  WeftTurnCursor cursor;
  gint64 followed_ns; /* the end of the last wait whose waker was followed */
} Place;

typedef struct
{
  const WeftTurns *index;
  const WeftWaits *waits;
  Place *places; /* by thread index */
  Moment now;
  Moment resume; /* where the walk goes on after a detour; no thread when it is not on one */
} Walk;

static void
keep_later (Moment *best, const WeftThread *thread, gint64 time_ns)
{
  if (best->thread == NULL || time_ns > best->time_ns)
    *best = (Moment){ thread, time_ns };
}

/* Returns: (transfer full): by thread index, the time spent running or waiting for a disk. The latter counts
 * for less, so that a flusher is not taken for the main work. */
static gint64 *
measure_work (const WeftSummary *summary, gint64 *most_ns)
{
  const GPtrArray *threads = weft_summary_threads (summary);
  const GPtrArray *waits = weft_summary_waits (summary);
  gint64 *work_ns = g_new0 (gint64, weft_timeline_threads (weft_summary_timeline (summary))->len);

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];

      if (weft_kind_class (wait->cause->kind) == WEFT_CLASS_DISK)
        work_ns[wait->thread->index] += (gint64) (WEFT_NOTABLE * (double) wait->total_ns);
    }
  *most_ns = 0;
  for (guint i = 0; i < threads->len; i++)
    {
      const WeftThreadTotal *total = threads->pdata[i];

      work_ns[total->thread->index] += total->state_ns[WEFT_STATE_RUNNING];
      *most_ns = MAX (*most_ns, work_ns[total->thread->index]);
    }
  return work_ns;
}

static gint64
last_work_ns (const WeftTurn *last)
{
  const WeftCause *wait = last->shape->wait;

  return last->end_ns > last->ready_ns || (wait != NULL && weft_kind_class (wait->kind) == WEFT_CLASS_DISK)
             ? last->end_ns
             : last->wait_ns;
}

/* Such a thread's clock ends the run, and the work of others is what took the time. */
static gboolean
only_keeps_time (const WeftWaits *model, const WeftThread *thread)
{
  const GPtrArray *waits = thread != NULL ? weft_waits_of_thread (model, thread) : NULL;

  return waits != NULL && waits->len > 0 && weft_waits_thread_is_idle (model, thread)
         && weft_waits_purpose (model, ((const WeftWaitTotal *) waits->pdata[0])->cause) == WEFT_PURPOSE_IDLE;
}

WeftPathRoute
weft_path_route_choose (const WeftTurns *index, const WeftSummary *summary, const WeftWaits *waits)
{
  const GPtrArray *threads = weft_summary_threads (summary);
  const WeftThreadTotal *range = weft_summary_total (summary);
  WeftPathRoute route = { .from_ns = range->start_ns, .to_ns = range->end_ns };
  gint64 most_ns;
  g_autofree gint64 *work_ns = measure_work (summary, &most_ns);
  g_autoptr (GHashTable) joined = weft_summary_find_joined (summary);
  Moment ended = { 0 }, ended_active = { 0 }, worked = { 0 }, waiting = { 0 };

  for (guint i = 0; i < threads->len; i++)
    {
      const WeftThread *thread = ((const WeftThreadTotal *) threads->pdata[i])->thread;
      const gboolean active = (double) work_ns[thread->index] >= WEFT_MUCH * (double) most_ns;
      WeftTurnCursor cursor;

      weft_turn_cursor_init (&cursor, index, thread);
      if (!weft_turn_cursor_previous (&cursor))
        continue;
      keep_later (&ended, thread, cursor.turn.end_ns);
      if ((active && !g_hash_table_contains (joined, thread)) || thread->tid == thread->pid)
        keep_later (&ended_active, thread, cursor.turn.end_ns);
      if (active)
        keep_later (&worked, thread, last_work_ns (&cursor.turn));
      if (cursor.turn.shape->wait != NULL || cursor.turn.shape->ready != NULL || thread->end_ns > route.to_ns)
        keep_later (&waiting, thread, last_work_ns (&cursor.turn));
    }

  if (worked.thread != NULL && !weft_waits_thread_is_idle (waits, worked.thread)
      && (weft_recording_number (weft_timeline_recording (weft_turns_timeline (index)),
                                 WEFT_PROPERTY_ATTACHED)
          || only_keeps_time (waits, ((const WeftThreadTotal *) threads->pdata[0])->thread)))
    {
      route.last = worked.thread;
      route.waits = waits;
    }
  else if (waiting.thread == NULL || worked.thread == NULL)
    route.last = ended_active.thread != NULL && ended.time_ns - ended_active.time_ns <= TEARDOWN_NS
                     ? ended_active.thread
                     : ended.thread;
  else if (ended.time_ns - worked.thread->end_ns <= TEARDOWN_NS)
    route.last = worked.thread;
  else
    {
      route.last = waiting.thread;
      route.then = worked.thread;
    }
  /* The threads that die with a process make up the rest of its time. */
  if (route.then == NULL && route.last != NULL && route.last->end_ns < ended.time_ns)
    {
      route.then = route.last;
      route.last = ended.thread;
    }
  return route;
}

/* Returns NULL when @thread has no history before now. */
static Place *
find_place (Walk *self, const WeftThread *thread)
{
  Place *place = &self->places[thread->index];

  if (place->cursor.index == NULL)
    weft_turn_cursor_init (&place->cursor, self->index, thread);
  return weft_turn_cursor_seek (&place->cursor, self->now.time_ns) ? place : NULL;
}

/* Returns when the path comes into the wait of @place from its waker, or -1 if the wait stays on the path. A
 * wake-up that is still to come, as when a waker seems to have blocked just before it acted, explains
 * nothing.
 */
static gint64
find_handover_ns (const Walk *self, const Place *place)
{
  const WeftTurn *turn = &place->cursor.turn;
  const WeftThread *waker = turn->shape->waker;
  gint64 handover_ns;

  if (waker == NULL || !waker->selected || turn->woken_ns > self->now.time_ns
      || place->followed_ns == turn->ready_ns)
    return -1;
  /* A thread wakes its joiner after its own end. */
  handover_ns = MIN (turn->woken_ns, waker->end_ns);
  return handover_ns > turn->wait_ns && handover_ns > waker->start_ns ? handover_ns : -1;
}

/* Goes back through one turn, or as far as its wake-up, but not past @limit_ns. */
static void
cross_turn (Walk *self, Place *place, gint64 limit_ns, WeftPathStepFunc step, gpointer data)
{
  const WeftTurn *turn = &place->cursor.turn;
  const gint64 handover_ns = find_handover_ns (self, place);
  const gint64 from_ns = MAX (MAX (handover_ns, turn->start_ns), limit_ns);

  if (from_ns < self->now.time_ns)
    step (data, turn, from_ns, self->now.time_ns);
  self->now.time_ns = from_ns;
  if (handover_ns <= limit_ns)
    return;
  /* A short break in long work goes to the waker only while it lasts, so a slow stage keeps the path when it
   * brushes against its neighbours. */
  if (self->resume.thread == NULL
      && (turn->shape->passing
          || (self->waits != NULL && weft_waits_thread_is_idle (self->waits, turn->shape->waker))))
    self->resume = (Moment){ self->now.thread, turn->wait_ns };
  place->followed_ns = turn->ready_ns;
  self->now.thread = turn->shape->waker;
}

/* Goes on before the birth of the present thread. FALSE when nothing led to it. */
static gboolean
leave_thread (Walk *self)
{
  const WeftThread *parent = self->now.thread->parent;

  if (parent != NULL && parent->selected && parent->end_ns >= self->now.time_ns)
    self->now.thread = parent;
  else if (self->resume.thread != NULL && self->resume.thread->end_ns >= self->now.time_ns)
    self->now.thread = g_steal_pointer (&self->resume.thread);
  else
    return FALSE;
  return TRUE;
}

void
weft_path_walk (const WeftTurns *index, const WeftPathRoute *route, WeftPathStepFunc step, gpointer data)
{
  g_autofree Place *places = g_new0 (Place, weft_timeline_threads (weft_turns_timeline (index))->len);
  Walk walk = { index, route->waits, places };

  if (route->last == NULL)
    return;
  walk.now = (Moment){ route->last, MIN (route->to_ns, route->last->end_ns) };
  if (route->then != NULL)
    walk.resume = (Moment){ route->then, route->then->end_ns };
  while (walk.now.time_ns > route->from_ns)
    {
      Place *place;

      if (walk.resume.thread != NULL && walk.now.time_ns <= walk.resume.time_ns)
        walk.now.thread = g_steal_pointer (&walk.resume.thread);
      place = find_place (&walk, walk.now.thread);
      if (place != NULL)
        cross_turn (&walk, place, MAX (route->from_ns, walk.resume.thread != NULL ? walk.resume.time_ns : 0),
                    step, data);
      else if (!leave_thread (&walk))
        return;
    }
}
