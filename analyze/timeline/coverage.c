#include "analyze/timeline/coverage.h"

#include "trace/util/numbers.h"

/* Numbers of threads, or changes in them. */
typedef struct
{
  gint64 time_ns;
  int n_alive;
  int n_selected;
  int n_paused;
} Step;

static void
add_stretch (GArray *steps, const WeftTimeline *timeline, Step begin, gint64 end_ns)
{
  const Step end = { MIN (end_ns, weft_timeline_to_ns (timeline)), -begin.n_alive, -begin.n_selected,
                     -begin.n_paused };

  begin.time_ns = MAX (begin.time_ns, weft_timeline_from_ns (timeline));
  if (begin.time_ns < end.time_ns)
    g_array_append_vals (steps, (Step[]){ begin, end }, 2);
}

static int
compare_steps (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING (((const Step *) right)->time_ns, ((const Step *) left)->time_ns);
}

/* Stops once @half_ns have been watched. */
static WeftCoverage
sweep (const GArray *steps, gint64 half_ns)
{
  WeftCoverage self = { 0 };
  Step now = g_array_index (steps, Step, 0);

  for (guint i = 1; i < steps->len && self.watched_ns <= half_ns; i++)
    {
      const Step *step = &g_array_index (steps, Step, i);
      const gint64 length_ns = step->time_ns - now.time_ns;
      gint64 hidden_ns;

      if (now.n_alive == 0)
        self.absent_ns += length_ns;
      else if (now.n_paused > 0 && now.n_paused == now.n_selected)
        self.paused_ns += length_ns;
      else
        {
          self.middle_ns = now.time_ns + MIN (half_ns - self.watched_ns, length_ns);
          self.watched_ns += length_ns;
          if (__builtin_mul_overflow (length_ns, now.n_paused, &hidden_ns))
            hidden_ns = G_MAXINT64;
          self.hidden_ns = weft_add_ns (self.hidden_ns, MAX (hidden_ns, 0));
        }
      now = (Step){ step->time_ns, now.n_alive + step->n_alive, now.n_selected + step->n_selected,
                    now.n_paused + step->n_paused };
    }
  return self;
}

WeftCoverage
weft_coverage_measure (const WeftTimeline *timeline, const GArray *pauses)
{
  const GPtrArray *threads = weft_timeline_threads (timeline);
  g_autoptr (GArray) steps = g_array_new (FALSE, FALSE, sizeof (Step));
  WeftCoverage self;

  add_stretch (steps, timeline, (Step){ 0 }, G_MAXINT64);
  for (guint i = 0; i < threads->len; i++)
    {
      const WeftThread *thread = threads->pdata[i];

      add_stretch (steps, timeline, (Step){ thread->start_ns, 1, thread->selected }, thread->end_ns);
    }
  for (guint i = 0; i < pauses->len; i++)
    {
      const WeftGap *pause = &g_array_index (pauses, WeftGap, i);

      add_stretch (steps, timeline, (Step){ pause->begin_ns, .n_paused = 1 }, pause->end_ns);
    }
  if (steps->len == 0)
    return (WeftCoverage){ 0 };
  g_array_sort (steps, compare_steps);
  self = sweep (steps, G_MAXINT64);
  self.middle_ns = sweep (steps, self.watched_ns / 2).middle_ns;
  return self;
}
