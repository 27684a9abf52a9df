#include "render/exports/stack-times.h"

#include "analyze/timeline/summary.h"
#include "render/words/findings.h"
#include "trace/sampling.h"
#include "trace/util/hot-set.h"

typedef struct
{
  const WeftThread *thread;
  const WeftStack *stack;
} Place;

typedef struct
{
  Place place;
  guint64 n_samples;
} Count;

typedef struct
{
  GHashTable *by_place;
  GPtrArray
      *counts; /* in the order of their first sample, so that the remainders fall alike in every export */
  WeftTimeline *timeline;
  guint64 n_frames; /* of all their stacks */
} Counter;

/* What is left of a thread's running time and samples. */
typedef struct
{
  guint64 time_ns;
  guint64 n_samples; /* that were due */
} Rest;

static guint
hash_place (gconstpointer key)
{
  return weft_hash_words (key, sizeof (Place));
}

static gboolean
places_equal (gconstpointer left, gconstpointer right)
{
  return memcmp (left, right, sizeof (Place)) == 0;
}

static void
count_sample (gpointer data, const WeftThread *thread, gint64 time_ns, const WeftStack *stack,
              const WeftKernelWork *kernel)
{
  Counter *self = data;
  const Count wanted = { { thread, stack } };
  Count *count = g_hash_table_lookup (self->by_place, &wanted);

  if (count == NULL)
    {
      count = g_memdup2 (&wanted, sizeof wanted);
      g_hash_table_add (self->by_place, count);
      g_ptr_array_add (self->counts, count);
      self->n_frames += stack->weight;
      weft_timeline_demand (self->timeline, WEFT_DEMAND_SAMPLE_FRAMES, self->n_frames);
    }
  count->n_samples++;
}

static void
add (GArray *times, WeftStackTime time)
{
  if (time.note == NULL && time.state == WEFT_STATE_RUNNING && time.stack->n_frames == 0)
    time.note = "[no stack]";
  if (time.time_ns > 0)
    g_array_append_val (times, time);
}

static void
add_running (GArray *times, const WeftSummary *summary, const GPtrArray *counts, const char *note)
{
  const GPtrArray *totals = weft_summary_threads (summary);
  const WeftRecording *recording = weft_timeline_recording (weft_summary_timeline (summary));
  g_autofree Rest *rests = g_new0 (Rest, weft_timeline_threads (weft_summary_timeline (summary))->len);

  for (guint i = 0; i < totals->len; i++)
    {
      const WeftThreadTotal *total = totals->pdata[i];
      const gint64 running_ns = total->state_ns[WEFT_STATE_RUNNING];

      rests[total->thread->index] =
          (Rest){ (guint64) running_ns, weft_samples_due (recording, total->n_samples, running_ns) };
    }
  for (guint i = 0; i < counts->len; i++)
    {
      const Count *count = counts->pdata[i];
      Rest *rest = &rests[count->place.thread->index];
      const guint64 n_left = MAX (rest->n_samples, 1);
      const guint64 time_ns =
          rest->time_ns / n_left * count->n_samples + rest->time_ns % n_left * count->n_samples / n_left;

      add (times, (WeftStackTime){ count->place.thread, WEFT_STATE_RUNNING, .stack = count->place.stack,
                                   .time_ns = (gint64) time_ns });
      rest->time_ns -= time_ns;
      rest->n_samples -= count->n_samples;
    }
  for (guint i = 0; i < totals->len; i++)
    {
      const WeftThread *thread = ((const WeftThreadTotal *) totals->pdata[i])->thread;

      add (times, (WeftStackTime){ thread, WEFT_STATE_RUNNING, .note = note,
                                   .time_ns = (gint64) rests[thread->index].time_ns });
    }
}

static void
add_off_cpu (GArray *times, const WeftSummary *summary)
{
  const GPtrArray *waits = weft_summary_waits (summary);
  const GPtrArray *totals = weft_summary_threads (summary);

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];

      add (times, (WeftStackTime){ wait->thread, weft_kind_state (wait->cause->kind), wait->cause,
                                   wait->cause->stack, .time_ns = wait->total_ns });
    }
  for (guint i = 0; i < totals->len; i++)
    for (WeftState state = WEFT_STATE_PAUSED; state <= WEFT_STATE_UNKNOWN; state++)
      {
        const WeftThreadTotal *total = totals->pdata[i];

        add (times, (WeftStackTime){ total->thread, state, .note = "[not recorded]",
                                     .time_ns = total->state_ns[state] });
      }
}

/* Their running time is their threads' already. */
static void
add_goroutines (GArray *times, const WeftGoroutines *goroutines)
{
  for (guint i = 0; i < goroutines->sites->len; i++)
    {
      const WeftGoSite *site = goroutines->sites->pdata[i];

      if (site->state != WEFT_STATE_RUNNING)
        add (times, (WeftStackTime){ site->group->process->leader, site->state, &site->cause, site->stack,
                                     .time_ns = site->total_ns, .goroutines = site->group });
    }
}

char *
weft_stack_time_owner (const WeftStackTime *self)
{
  g_autofree char *group = self->goroutines != NULL ? weft_phrase_go_group (self->goroutines) : NULL;

  return group != NULL ? g_strconcat ("goroutines ", group, NULL) : weft_text_printable (self->thread->name);
}

GArray *
weft_stack_times_new (WeftTimeline *timeline, const WeftGoroutines *goroutines, GError **error)
{
  const gboolean are_time = weft_samples_are_time (weft_timeline_recording (timeline));
  g_autoptr (GHashTable) by_place = g_hash_table_new (hash_place, places_equal);
  g_autoptr (GPtrArray) counts = g_ptr_array_new_with_free_func (g_free);
  Counter counter = { by_place, counts, timeline };
  const WeftConsumer consumer = { .sample = are_time ? count_sample : NULL, .data = &counter };
  g_autoptr (WeftSummary) summary = weft_summary_new_with (timeline, &consumer, 1, error);
  GArray *times;

  if (summary == NULL)
    return NULL;
  times = g_array_new (FALSE, FALSE, sizeof (WeftStackTime));
  add_running (times, summary, counts, are_time ? "[not sampled]" : "[not sampled by time]");
  add_off_cpu (times, summary);
  add_goroutines (times, goroutines);
  return times;
}
