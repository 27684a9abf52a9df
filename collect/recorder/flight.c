#include "collect/recorder/flight.h"

#include <malloc.h>

#include "collect/kernel/clock.h"
#include "collect/recorder/recorder-private.h"

/* After a sweep the kernel has to send its stacks again, so sweeps are rare. */
#define SWEEPS_PER_WINDOW 4
#define MIN_SWEEP_PERIOD_NS WEFT_NS_PER_S
#define MAX_SWEEP_PERIOD_NS (10 * WEFT_NS_PER_S)
/* A flood of new definitions brings the next sweep forward, once they cost this and their share of the
 * window. So does a stack that finds no room. */
#define MIN_SWEEP_BYTES (4u << 20)
/* Without a window, only files are swept: a service may open any number of connections. */
#define FILES_PER_SWEEP (1u << 16)

/* The totals at a keyframe. */
typedef struct
{
  gint64 time_ns;
  WeftCosts costs;
} Tally;

struct WeftFlight
{
  WeftRecorder *recorder;
  gint64 window_ns;
  guint64 window_bytes;
  gint64 swept_ns;
  guint64 swept_cost; /* the store's total then */
  guint64 swept_shortened;
  guint32 swept_file;
  GArray *tallies;
};

WeftFlight *
weft_flight_new (WeftRecorder *recorder, const WeftSettings *settings)
{
  WeftFlight *self = g_new (WeftFlight, 1);

  *self = (WeftFlight){ recorder, settings->window_ns, settings->window_bytes, weft_now_ns (),
                        .tallies = g_array_new (FALSE, TRUE, sizeof (Tally)) };
  g_array_set_size (self->tallies, 1);
  return self;
}

void
weft_flight_free (WeftFlight *self)
{
  if (self == NULL)
    return;
  g_array_unref (self->tallies);
  g_free (self);
}

static WeftCosts
count_costs (const WeftRecorder *recorder)
{
  const WeftSourceContext *context = &recorder->context;

  return (WeftCosts){ context->n_lost_stacks,
                      weft_orderer_n_late (context->orderer),
                      weft_markers_n_lost (recorder->markers),
                      weft_clock_read (CLOCK_PROCESS_CPUTIME_ID),
                      context->n_throttles,
                      weft_stacks_n_shortened (context->stacks) };
}

/* The index of the tally at the window's beginning. */
static guint
find_first_tally (const WeftFlight *self)
{
  const gint64 begin_ns = weft_writer_begin_ns (self->recorder->context.writer);
  guint i = 0;

  while (i + 1 < self->tallies->len && g_array_index (self->tallies, Tally, i + 1).time_ns <= begin_ns)
    i++;
  return i;
}

static guint64
total_cost (const WeftFlight *self)
{
  return self->window_ns != 0 ? weft_store_total_cost (weft_writer_store (self->recorder->context.writer))
                              : 0;
}

static void
sweep (WeftFlight *self)
{
  WeftRecorder *recorder = self->recorder;
  const WeftSourceContext *context = &recorder->context;
  g_autoptr (GPtrArray) tasks = NULL;
  const WeftProcess *previous = NULL;

  if (!weft_definitions_sweep (context->definitions))
    return;
  tasks = weft_tasks_list (context->tasks);
  for (guint i = 0; i < tasks->len; i++)
    {
      const WeftTask *task = tasks->pdata[i];

      if (task->process == previous)
        continue;
      previous = task->process;
      weft_files_after_sweep (context->files, task->process);
    }
  weft_tasks_after_sweep (context->tasks);
  weft_stacks_after_sweep (context->stacks);
  weft_jits_after_sweep (context->jits);
  weft_runtimes_after_sweep (context->runtimes);
  weft_waits_after_sweep (context->waits);
  if (recorder->calls != NULL)
    weft_call_source_after_sweep (recorder->calls);
  weft_markers_after_sweep (recorder->markers);
  weft_cpu_poller_after_sweep (recorder->poller);
  if (recorder->ops->forget_ids != NULL)
    recorder->ops->forget_ids (recorder->source);
  /* Tables that were resized leave holes in the heap. */
  malloc_trim (0);
  /* The rings still hold ids from the caches, but not by the time that the events are past this. */
  self->swept_ns = weft_now_ns ();
  self->swept_cost = total_cost (self);
  self->swept_file = weft_definitions_last_file (context->definitions);
  self->swept_shortened = weft_stacks_n_shortened (context->stacks);
}

static gboolean
wants_sweep (const WeftFlight *self, gint64 time_ns)
{
  if (self->window_ns == 0)
    return weft_definitions_last_file (self->recorder->context.definitions) - self->swept_file
           >= FILES_PER_SWEEP;
  if (total_cost (self) - self->swept_cost >= MAX (self->window_bytes / SWEEPS_PER_WINDOW, MIN_SWEEP_BYTES)
      || weft_stacks_n_shortened (self->recorder->context.stacks) > self->swept_shortened)
    return time_ns > self->swept_ns;
  return time_ns - self->swept_ns
         >= CLAMP (self->window_ns / SWEEPS_PER_WINDOW, MIN_SWEEP_PERIOD_NS, MAX_SWEEP_PERIOD_NS);
}

void
weft_flight_after_keyframe (WeftFlight *self, gint64 time_ns)
{
  const Tally tally = { time_ns, count_costs (self->recorder) };

  if (self->window_ns != 0)
    {
      g_array_remove_range (self->tallies, 0, find_first_tally (self));
      g_array_append_val (self->tallies, tally);
    }
  if (wants_sweep (self, time_ns))
    sweep (self);
}

WeftCosts
weft_flight_earlier_costs (const WeftFlight *self)
{
  return g_array_index (self->tallies, Tally, find_first_tally (self)).costs;
}

void
weft_flight_write_closing (const WeftFlight *self, WeftWriter *writer)
{
  const WeftSourceContext *context = &self->recorder->context;
  const WeftCosts before = weft_flight_earlier_costs (self);
  const WeftCosts now = count_costs (self->recorder);

  if (self->window_ns != 0)
    weft_properties_write_date (writer, weft_writer_begin_ns (context->writer));
  weft_properties_write_closing (context, writer,
                                 &(WeftCosts){ now.n_stacks - before.n_stacks, now.n_late - before.n_late,
                                               now.n_markers - before.n_markers, now.cpu_ns - before.cpu_ns,
                                               now.n_throttles - before.n_throttles,
                                               now.n_shortened - before.n_shortened });
}
