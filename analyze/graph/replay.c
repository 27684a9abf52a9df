#include "analyze/graph/replay.h"

#include <math.h>

typedef enum
{
  PHASE_RUN,
  PHASE_WAIT,
  PHASE_BLOCKED, /* for a cue */
  PHASE_WAKE,
  PHASE_NEXT,
} Phase;

typedef struct
{
  guint step;
  guint cue;
  guint stamp; /* an entry with an older one is a time limit that a cue has overtaken */
  Phase phase;
  gint64 position_ns; /* in the recording */
  double delay_share; /* of its recorded time without a CPU */
} Player;

typedef struct
{
  double key;
  guint actor;
  guint stamp;
} Entry;

typedef struct
{
  const WeftScript *script;
  const WeftChange *change;
  Player *players;
  guint8 *cued; /* by step */
  WeftFinish *finishes;
  GArray *timers;  /* a heap of Entries by the time when they go on */
  GArray *runners; /* the same by `served_ns` */
  double now_ns;
  double served_ns; /* the CPU time that a thread would have had, had it run all along */
} Stage;

static void
push (GArray *heap, Entry entry)
{
  guint i = heap->len;
  Entry *entries = (Entry *) g_array_set_size (heap, i + 1)->data;

  for (; i > 0 && entries[(i - 1) / 2].key > entry.key; i = (i - 1) / 2)
    entries[i] = entries[(i - 1) / 2];
  entries[i] = entry;
}

static Entry
pop (GArray *heap)
{
  Entry *entries = (Entry *) heap->data;
  const Entry top = entries[0];
  const guint n = heap->len - 1;
  guint i = 0;

  for (guint child = 1; child < n; i = child, child = 2 * i + 1)
    {
      child += child + 1 < n && entries[child + 1].key < entries[child].key;
      if (entries[child].key >= entries[n].key)
        break;
      entries[i] = entries[child];
    }
  entries[i] = entries[n];
  g_array_set_size (heap, n);
  return top;
}

static void
resume_after (Stage *self, guint index, double delay_ns, Phase phase)
{
  self->players[index].phase = phase;
  push (self->timers, (Entry){ self->now_ns + delay_ns, index, ++self->players[index].stamp });
}

static void
give_cues (Stage *self, guint index, gint64 until_ns)
{
  const GArray *cues = g_array_index (self->script->actors, WeftActor, index).cues;
  Player *player = &self->players[index];

  for (; cues != NULL && player->cue < cues->len
         && g_array_index (cues, WeftCue, player->cue).time_ns <= until_ns;
       player->cue++)
    {
      const WeftCue *cue = &g_array_index (cues, WeftCue, player->cue);

      self->cued[cue->step] = TRUE;
      if (self->players[cue->actor].phase == PHASE_BLOCKED && self->players[cue->actor].step == cue->step)
        resume_after (self, cue->actor, 0, PHASE_WAKE);
    }
}

/* Each of the phases returns whether it has left the thread to wait for something. */
static gboolean
play_run (Stage *self, guint index, const WeftActor *actor, const WeftStep *step)
{
  Player *player = &self->players[index];
  const double scale = self->change->cpu_scales != NULL ? self->change->cpu_scales[actor->thread->index] : 1;
  gint64 next_ns = step->wait_ns;

  if (player->position_ns >= step->wait_ns)
    {
      /* A wake-up can be recorded just after its waker has blocked. */
      give_cues (self, index, MAX (step->wait_ns, step->woken_ns - 1));
      if (step->wait_ns <= actor->done_ns)
        self->finishes[index].done_ns = self->now_ns;
      player->phase = PHASE_WAIT;
      return FALSE;
    }
  give_cues (self, index, player->position_ns);
  if (actor->cues != NULL && player->cue < actor->cues->len)
    next_ns = MIN (next_ns, g_array_index (actor->cues, WeftCue, player->cue).time_ns);
  push (self->runners,
        (Entry){ self->served_ns + scale * (double) (next_ns - player->position_ns), index, player->stamp });
  player->position_ns = next_ns;
  return TRUE;
}

static double
measure_delay_ns (const Player *player, const WeftStep *step, gint64 from_ns)
{
  return (double) (step->ready_ns - from_ns) + player->delay_share * (double) (step->end_ns - step->ready_ns);
}

static gboolean
play_wait (Stage *self, guint index, const WeftStep *step)
{
  const WeftTreatment treatment =
      step->site != NULL ? self->change->treatments[step->site->index] : WEFT_TREAT_KEEP;
  const gboolean is_woken = treatment == WEFT_TREAT_WAKE;
  const gboolean needs_cue = step->link == WEFT_LINK_CUE || (is_woken && step->link == WEFT_LINK_POLL_CUE);
  Player *player = &self->players[index];

  player->phase = PHASE_NEXT;
  if (treatment == WEFT_TREAT_DROP || (is_woken && step->link == WEFT_LINK_RETRY)
      || (needs_cue && self->cued[player->step]))
    return FALSE;
  if (!needs_cue)
    resume_after (
        self, index,
        measure_delay_ns (player, step,
                          treatment == WEFT_TREAT_HALVE || (is_woken && step->link == WEFT_LINK_POLL_TIME)
                              ? (step->wait_ns + step->ready_ns) / 2
                              : step->wait_ns),
        PHASE_NEXT);
  else if (treatment == WEFT_TREAT_CAP)
    resume_after (self, index, (double) (step->woken_ns - step->wait_ns), PHASE_BLOCKED);
  else
    player->phase = PHASE_BLOCKED;
  return TRUE;
}

static void
play (Stage *self, guint index)
{
  const WeftActor *actor = &g_array_index (self->script->actors, WeftActor, index);
  Player *player = &self->players[index];
  gboolean waits = FALSE;

  while (!waits && player->step < actor->end_step)
    {
      const WeftStep *step = &g_array_index (self->script->steps, WeftStep, player->step);

      switch (player->phase)
        {
        case PHASE_RUN:
          waits = play_run (self, index, actor, step);
          break;
        case PHASE_WAIT:
          waits = play_wait (self, index, step);
          break;
        case PHASE_BLOCKED:
        case PHASE_WAKE:
          resume_after (self, index, measure_delay_ns (player, step, step->woken_ns), PHASE_NEXT);
          waits = TRUE;
          break;
        default:
          if (step->ready_ns <= actor->done_ns)
            self->finishes[index].done_ns = self->now_ns;
          *player = (Player){ player->step + 1, player->cue,  player->stamp,
                              PHASE_RUN,        step->end_ns, player->delay_share };
        }
    }
  self->finishes[index].end_ns = self->now_ns;
  if (!waits)
    give_cues (self, index, G_MAXINT64);
}

static void
advance (Stage *self)
{
  const double speed = MIN (self->change->n_cpus / MAX (self->runners->len, 1), 1);
  const double run_ns = self->runners->len > 0
                            ? (g_array_index (self->runners, Entry, 0).key - self->served_ns) / speed
                            : INFINITY;
  const double sleep_ns =
      self->timers->len > 0 ? g_array_index (self->timers, Entry, 0).key - self->now_ns : INFINITY;
  const double step_ns = MAX (MIN (run_ns, sleep_ns), 0);
  const Entry entry = pop (run_ns < sleep_ns ? self->runners : self->timers);

  self->now_ns += step_ns;
  self->served_ns += step_ns * speed;
  if (entry.stamp == self->players[entry.actor].stamp)
    play (self, entry.actor);
}

WeftFinish *
weft_replay (const WeftScript *script, const WeftChange *change)
{
  g_autofree Player *players = g_new0 (Player, script->actors->len);
  g_autofree guint8 *cued = g_new0 (guint8, script->steps->len);
  g_autoptr (GArray) timers = g_array_new (FALSE, FALSE, sizeof (Entry));
  g_autoptr (GArray) runners = g_array_new (FALSE, FALSE, sizeof (Entry));
  Stage stage = {
    script, change, players, cued, g_new0 (WeftFinish, script->actors->len + 1), timers, runners
  };

  for (guint i = 0; i < script->actors->len; i++)
    {
      const WeftActor *actor = &g_array_index (script->actors, WeftActor, i);

      players[i] = (Player){ actor->first_step, .position_ns = script->from_ns };
      for (WeftReadyReason reason = 0; reason < WEFT_N_READY_REASONS; reason++)
        players[i].delay_share += change->delays[reason] * actor->ready_shares[reason];
    }
  for (guint i = 0; i < script->actors->len; i++)
    play (&stage, i);
  while (timers->len > 0 || runners->len > 0)
    advance (&stage);
  return stage.finishes;
}
