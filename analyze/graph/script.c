#include "analyze/graph/script.h"

#include "analyze/stacks/shares.h"
#include "trace/util/numbers.h"

/* A replay of this many switches takes milliseconds, and more of them would not change its result. */
#define MAX_SWITCHES 60000.0
#define SAMPLED_SWITCHES 20000.0

typedef struct
{
  WeftScript *script;
  const WeftWaits *waits;
  guint *actors;     /* by thread index: its place, plus 1 */
  GPtrArray *wakers; /* by step */
  gboolean has_polls;
} Writer;

typedef struct
{
  gint64 start_ns;
  gint64 end_ns;
  guint actor;
} Burst;

static WeftStep *
get_step (const Writer *self, guint index)
{
  return &g_array_index (self->script->steps, WeftStep, index);
}

static WeftActor *
get_actor (const Writer *self, guint index)
{
  return &g_array_index (self->script->actors, WeftActor, index);
}

static gboolean
is_poll (const WeftStep *step)
{
  return step->site != NULL && step->site->purpose == WEFT_PURPOSE_BACKOFF && !step->site->holds_lock;
}

static void
add_step (Writer *self, const WeftTurn *turn, const WeftThread *waker)
{
  const gint64 from_ns = self->script->from_ns;
  const gint64 to_ns = self->script->to_ns;
  const WeftStep step = {
    CLAMP (turn->start_ns, from_ns, to_ns),
    CLAMP (turn->wait_ns, from_ns, to_ns),
    CLAMP (turn->woken_ns, from_ns, to_ns),
    CLAMP (turn->ready_ns, from_ns, to_ns),
    CLAMP (turn->end_ns, from_ns, to_ns),
    turn->shape != NULL ? weft_waits_site (self->waits, turn->shape->wait) : NULL,
  };

  self->has_polls |= is_poll (&step);
  g_array_append_val (self->script->steps, step);
  g_ptr_array_add (self->wakers,
                   turn->woken_ns > from_ns && turn->woken_ns <= to_ns ? (gpointer) waker : NULL);
}

static void
reverse_steps (const Writer *self, const WeftActor *actor)
{
  for (guint i = actor->first_step, k = actor->end_step - 1; i < k; i++, k--)
    {
      const WeftStep step = *get_step (self, i);
      gpointer waker = self->wakers->pdata[i];

      *get_step (self, i) = *get_step (self, k);
      *get_step (self, k) = step;
      self->wakers->pdata[i] = self->wakers->pdata[k];
      self->wakers->pdata[k] = waker;
    }
}

static gint64
measure_work_ns (const Writer *self, const WeftActor *actor, const WeftStep *step)
{
  const gboolean is_work =
      step->site != NULL && !weft_waits_is_between_jobs (self->waits, actor->thread, step->site->cause);

  return (is_work ? step->ready_ns : step->wait_ns) - step->start_ns;
}

/* A thread that rests until it is told to stop has long been done. */
static void
find_done (const Writer *self, WeftActor *actor)
{
  gint64 left_ns = 0;

  for (guint i = actor->first_step; i < actor->end_step; i++)
    {
      left_ns += measure_work_ns (self, actor, get_step (self, i));
      actor->run_ns += get_step (self, i)->wait_ns - get_step (self, i)->start_ns;
    }
  left_ns = (gint64) ((1 - WEFT_NEGLIGIBLE) * (double) left_ns);
  for (guint i = actor->first_step; i < actor->end_step && left_ns > 0; i++)
    {
      const gint64 work_ns = measure_work_ns (self, actor, get_step (self, i));

      actor->done_ns = get_step (self, i)->start_ns + work_ns;
      left_ns -= work_ns;
    }
}

static void
add_actor (Writer *self, const WeftTurns *turns, const WeftThread *thread, const WeftReadyTotal *ready)
{
  WeftScript *script = self->script;
  WeftActor actor = { thread, script->steps->len, .done_ns = script->from_ns };
  double ready_ns = 1;
  WeftTurnCursor cursor;
  gint64 born_ns;

  weft_turn_cursor_init (&cursor, turns, thread);
  if (thread->end_ns <= script->from_ns || !weft_turn_cursor_seek (&cursor, script->to_ns))
    return;
  do
    {
      add_step (self, &cursor.turn, cursor.turn.shape->waker);
      born_ns = cursor.turn.start_ns;
    }
  while (born_ns > script->from_ns && weft_turn_cursor_previous (&cursor));
  if (born_ns > script->from_ns)
    add_step (self, &(WeftTurn){ 0, 0, born_ns, born_ns, born_ns }, thread->parent);
  actor.end_step = script->steps->len;
  reverse_steps (self, &actor);
  find_done (self, &actor);
  for (WeftReadyReason reason = 0; reason < WEFT_N_READY_REASONS; reason++)
    ready_ns += (double) ready->ready_ns[reason];
  for (WeftReadyReason reason = 0; reason < WEFT_N_READY_REASONS; reason++)
    actor.ready_shares[reason] = (double) ready->ready_ns[reason] / ready_ns;
  g_array_append_val (script->actors, actor);
  self->actors[thread->index] = script->actors->len;
}

static void
add_cue (const Writer *self, guint giver, WeftCue cue, WeftLink link)
{
  WeftActor *actor = get_actor (self, giver);

  if (actor->cues == NULL)
    actor->cues = g_array_new (FALSE, FALSE, sizeof cue);
  g_array_append_val (actor->cues, cue);
  get_step (self, cue.step)->link = link;
}

static void
link_wakers (const Writer *self, guint index)
{
  for (guint i = get_actor (self, index)->first_step; i < get_actor (self, index)->end_step; i++)
    {
      const WeftThread *waker = self->wakers->pdata[i];

      if (waker != NULL && self->actors[waker->index] != 0 && self->actors[waker->index] != index + 1)
        add_cue (self, self->actors[waker->index] - 1, (WeftCue){ get_step (self, i)->woken_ns, index, i },
                 WEFT_LINK_CUE);
    }
}

/* Whether the CPU time that begins the step at @index is only a look between two sleeps. */
static gboolean
is_futile (const Writer *self, const WeftActor *actor, guint index)
{
  const WeftStep *step = get_step (self, index);

  return index > actor->first_step && index < actor->end_step && is_poll (step) && is_poll (step - 1)
         && weft_is_futile (step->wait_ns - step->start_ns, step[-1].ready_ns - step[-1].wait_ns);
}

static int
compare_bursts (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING (((const Burst *) right)->start_ns, ((const Burst *) left)->start_ns);
}

/* Returns: (transfer full): the real work of the threads that are not idle, in order. */
static GArray *
list_bursts (const Writer *self)
{
  GArray *bursts = g_array_new (FALSE, FALSE, sizeof (Burst));

  for (guint a = 0; a < self->script->actors->len; a++)
    {
      const WeftActor *actor = get_actor (self, a);

      for (guint i = actor->first_step; i < actor->end_step; i++)
        if (get_step (self, i)->wait_ns > get_step (self, i)->start_ns && !is_futile (self, actor, i))
          g_array_append_vals (bursts,
                               &(Burst){ get_step (self, i)->start_ns, get_step (self, i)->wait_ns, a }, 1);
    }
  g_array_sort (bursts, compare_bursts);
  return bursts;
}

/* The longest burst of another thread's that reaches into the sleep. @n_before of them begin before its end.
 */
static const Burst *
find_cause (const GArray *bursts, guint n_before, guint actor, const WeftStep *sleep)
{
  const Burst *best = NULL;

  for (guint i = n_before; i-- > 0 && n_before - i <= WEFT_MANY;)
    {
      const Burst *burst = &g_array_index (bursts, Burst, i);

      if (burst->actor != actor && burst->end_ns > sleep->wait_ns
          && (best == NULL || burst->end_ns - burst->start_ns > best->end_ns - best->start_ns))
        best = burst;
    }
  return best;
}

static void
link_polls (const Writer *self, guint index, const GArray *bursts)
{
  const WeftActor *actor = get_actor (self, index);
  guint n_before = bursts->len;

  for (guint i = actor->end_step; i-- > actor->first_step;)
    {
      WeftStep *step = get_step (self, i);
      const Burst *cause;

      if (!is_poll (step) || step->link != WEFT_LINK_TIME)
        continue;
      if (i + 1 < actor->end_step && is_futile (self, actor, i + 1))
        {
          step->link = step[1].link == WEFT_LINK_POLL_CUE || step[1].link == WEFT_LINK_RETRY ? WEFT_LINK_RETRY
                                                                                             : WEFT_LINK_TIME;
          continue;
        }
      while (n_before > 0 && g_array_index (bursts, Burst, n_before - 1).start_ns >= step->ready_ns)
        n_before--;
      cause = find_cause (bursts, n_before, index, step);
      step->link = WEFT_LINK_POLL_TIME;
      /* Work that goes on past the sleep delivered at some time in it. */
      if (cause != NULL)
        add_cue (self, cause->actor,
                 (WeftCue){ cause->end_ns <= step->ready_ns
                                ? cause->end_ns
                                : (MAX (cause->start_ns, step->wait_ns) + step->ready_ns) / 2,
                            index, i },
                 WEFT_LINK_POLL_CUE);
    }
}

static int
compare_cues (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING (((const WeftCue *) right)->time_ns, ((const WeftCue *) left)->time_ns);
}

static void
link_actors (const Writer *self)
{
  g_autoptr (GArray) bursts = self->has_polls ? list_bursts (self) : NULL;

  for (guint i = 0; i < self->script->actors->len; i++)
    {
      link_wakers (self, i);
      if (bursts != NULL)
        link_polls (self, i, bursts);
    }
  for (guint i = 0; i < self->script->actors->len; i++)
    if (get_actor (self, i)->cues != NULL)
      g_array_sort (get_actor (self, i)->cues, compare_cues);
}

static void
script_free (gpointer data)
{
  WeftScript *self = data;

  for (guint i = 0; i < self->actors->len; i++)
    g_clear_pointer (&g_array_index (self->actors, WeftActor, i).cues, g_array_unref);
  g_array_unref (self->actors);
  g_array_unref (self->steps);
  g_free (self);
}

GPtrArray *
weft_scripts_new (const WeftSummary *summary, const WeftTurns *turns, const WeftWaits *waits,
                  const WeftRunQueue *run_queue)
{
  const WeftThreadTotal *range = weft_summary_total (summary);
  const GPtrArray *totals = weft_summary_threads (summary);
  const double share =
      (double) range->n_switches > MAX_SWITCHES ? SAMPLED_SWITCHES / (double) range->n_switches : 1;
  const gint64 n_scripts = share < 1 ? WEFT_SEVERAL : 1;
  const gint64 pitch_ns = (range->end_ns - range->start_ns) / n_scripts;
  const gint64 margin_ns = (gint64) ((1 - share) * (double) pitch_ns / 2);
  GPtrArray *scripts = g_ptr_array_new_with_free_func (script_free);

  for (gint64 i = 0; i < n_scripts; i++)
    {
      g_autofree guint *actors = g_new0 (guint, weft_timeline_threads (weft_summary_timeline (summary))->len);
      g_autoptr (GPtrArray) wakers = g_ptr_array_new ();
      Writer writer = { g_new (WeftScript, 1), waits, actors, wakers };

      *writer.script = (WeftScript){ range->start_ns + i * pitch_ns + margin_ns,
                                     range->start_ns + (i + 1) * pitch_ns - margin_ns,
                                     g_array_new (FALSE, FALSE, sizeof (WeftActor)),
                                     g_array_new (FALSE, FALSE, sizeof (WeftStep)) };
      for (guint k = 0; k < totals->len; k++)
        {
          const WeftThread *thread = ((const WeftThreadTotal *) totals->pdata[k])->thread;

          add_actor (&writer, turns, thread, &run_queue->threads[thread->index]);
        }
      link_actors (&writer);
      g_ptr_array_add (scripts, writer.script);
    }
  return scripts;
}
