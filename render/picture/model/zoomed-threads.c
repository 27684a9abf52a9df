#include "render/picture/model/zoomed-threads.h"

#include "render/picture/model/state-color.h"

#define LANES_OF_A_CROWD 8
#define MAX_LEADING_WAKERS 2

/* A thread's part in the window. */
typedef struct
{
  const WeftThread *thread; /* NULL if it does not live then */
  gboolean is_named;        /* by the finding */
  gboolean is_culprit;
  gboolean is_involved;
  guint rank;    /* the higher is shown first */
  guint n_turns; /* that the finding may be about */
  gint64 running_ns;
  gint64 longest_ns; /* of its waits, unless it was idle */
  gint64 ended_ns;   /* the waits of named threads that it ended */
} Part;

static gint64
overlap_ns (const WeftZoomedThreads *zoomed, gint64 start_ns, gint64 end_ns)
{
  return MAX (MIN (end_ns, zoomed->to_ns) - MAX (start_ns, zoomed->from_ns), 0);
}

static void
take_wake (const WeftFinding *finding, const WeftTurn *turn, Part *woken, Part *waker)
{
  const gboolean holds_others_up =
      finding->kind == WEFT_FINDING_BOTTLENECK_THREAD || finding->kind == WEFT_FINDING_SLOW_IO;

  if (woken->is_named)
    {
      waker->is_involved = TRUE;
      waker->ended_ns = weft_add_ns (waker->ended_ns, turn->ready_ns - turn->wait_ns);
    }
  if (waker->is_named && holds_others_up)
    woken->is_involved = TRUE;
}

static void
measure_part (const WeftZoomedThreads *zoomed, const WeftDiagnosis *diagnosis, const WeftFinding *finding,
              const WeftThread *thread, Part *parts)
{
  const gboolean lacks_cpu = weft_finding_lacks_cpu (finding);
  Part *part = &parts[thread->index];
  WeftTurnCursor cursor;
  const WeftTurn *turn = &cursor.turn;

  weft_turn_cursor_init (&cursor, diagnosis->turns, thread);
  for (gboolean more = weft_turn_cursor_seek (&cursor, zoomed->to_ns); more && turn->end_ns > zoomed->from_ns;
       more = weft_turn_cursor_previous (&cursor))
    {
      const gboolean is_idle =
          turn->shape->wait != NULL
          && weft_state_color_of_wait (diagnosis, thread, turn->shape->wait, turn->shape->waker)
                 == WEFT_STATE_COLOR_IDLE;
      const gboolean matters = !is_idle || finding->kind == WEFT_FINDING_THUNDERING_HERD;

      part->thread = thread;
      part->n_turns += matters;
      part->running_ns += overlap_ns (zoomed, turn->start_ns, turn->wait_ns);
      if (lacks_cpu)
        part->longest_ns = MAX (part->longest_ns, overlap_ns (zoomed, turn->ready_ns, turn->end_ns));
      else if (!is_idle)
        part->longest_ns = MAX (part->longest_ns, overlap_ns (zoomed, turn->wait_ns, turn->ready_ns));
      if (matters && turn->shape->waker != NULL && turn->ready_ns > zoomed->from_ns
          && turn->ready_ns <= zoomed->to_ns)
        take_wake (finding, turn, part, &parts[turn->shape->waker->index]);
    }
  if (part->is_named || part->is_culprit
      || (lacks_cpu && part->running_ns > (zoomed->to_ns - zoomed->from_ns) / 20))
    part->is_involved = TRUE;
}

/* Returns: (transfer full): the Parts of the threads that are involved. */
static GArray *
list_parts (const WeftZoomedThreads *zoomed, const WeftDiagnosis *diagnosis, const WeftFinding *finding)
{
  const GPtrArray *threads = weft_timeline_threads (diagnosis->timeline);
  g_autofree Part *parts = g_new0 (Part, threads->len);
  GArray *involved = g_array_new (FALSE, FALSE, sizeof (Part));

  for (guint i = 0; i < finding->threads->len; i++)
    parts[((const WeftThread *) finding->threads->pdata[i])->index].is_named = TRUE;
  for (guint i = 0; i < finding->culprits->len; i++)
    parts[((const WeftThread *) finding->culprits->pdata[i])->index].is_culprit = TRUE;
  for (guint i = 0; i < threads->len; i++)
    measure_part (zoomed, diagnosis, finding, threads->pdata[i], parts);
  for (guint i = 0; i < threads->len; i++)
    if (parts[i].thread != NULL && parts[i].is_involved)
      g_array_append_val (involved, parts[i]);
  return involved;
}

static guint
count_most_turns (const GArray *parts)
{
  guint n_turns = 0;

  for (guint i = 0; i < parts->len; i++)
    n_turns = MAX (n_turns, g_array_index (parts, Part, i).n_turns);
  return n_turns;
}

static int
compare_longest (gconstpointer left, gconstpointer right)
{
  const Part *a = left;
  const Part *b = right;

  return WEFT_DESCENDING (a->is_named ? a->longest_ns : -1, b->is_named ? b->longest_ns : -1);
}

static int
compare_ended (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING (((const Part *) left)->ended_ns, ((const Part *) right)->ended_ns);
}

static int
compare_rank (gconstpointer left, gconstpointer right)
{
  const Part *a = left;
  const Part *b = right;

  return a->rank != b->rank ? WEFT_DESCENDING (a->rank, b->rank)
                            : WEFT_DESCENDING (a->running_ns, b->running_ns);
}

static int
compare_start (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING (((const Part *) right)->thread->index, ((const Part *) left)->thread->index);
}

/* Keeps the one that waited longest, those who ended the most waiting, and then those who ran most. */
static void
thin_out (GArray *parts)
{
  Part *part = (Part *) parts->data;

  g_array_sort (parts, compare_longest);
  part[0].rank = 2;
  g_array_sort (parts, compare_ended);
  for (guint i = 0; i < parts->len; i++)
    if (i < MAX_LEADING_WAKERS && part[i].ended_ns > 0)
      part[i].rank = 2;
    else if (part[i].is_named || part[i].is_culprit)
      part[i].rank = MAX (part[i].rank, 1);
  g_array_sort (parts, compare_rank);
  g_array_set_size (parts, LANES_OF_A_CROWD);
  g_array_sort (parts, compare_start);
}

WeftZoomedThreads
weft_zoomed_threads_choose (const WeftDiagnosis *diagnosis, const WeftFinding *finding, guint max_turns)
{
  WeftZoomedThreads zoomed = {
    .from_ns = MAX (finding->from_ns, weft_timeline_from_ns (diagnosis->timeline)),
    .to_ns = MIN (finding->to_ns, weft_timeline_to_ns (diagnosis->timeline)),
  };
  g_autoptr (GArray) parts = NULL;

  if (zoomed.to_ns <= zoomed.from_ns)
    return zoomed;
  parts = list_parts (&zoomed, diagnosis, finding);
  while (max_turns > 0 && count_most_turns (parts) > max_turns && zoomed.to_ns - zoomed.from_ns >= 4)
    {
      const gint64 quarter_ns = (zoomed.to_ns - zoomed.from_ns) / 4;

      zoomed.from_ns += quarter_ns;
      zoomed.to_ns -= quarter_ns;
      g_array_unref (parts);
      parts = list_parts (&zoomed, diagnosis, finding);
    }
  if (parts->len > WEFT_MAX_ZOOMED_THREADS)
    {
      zoomed.n_left_out = parts->len - LANES_OF_A_CROWD;
      thin_out (parts);
    }
  for (; zoomed.n_threads < parts->len; zoomed.n_threads++)
    zoomed.threads[zoomed.n_threads] = g_array_index (parts, Part, zoomed.n_threads).thread;
  return zoomed;
}
