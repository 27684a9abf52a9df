/* The scheduler source that needs no privilege: perf's switch records and user-mode samples. */
#include "collect/engines/perf/sample.h"
#include "collect/engines/perf/sideband.h"
#include "collect/engines/perf/thread-events.h"
#include "trace/util/text.h"

typedef struct
{
  WeftSourceContext *context;
  WeftPerfRings *switches;
  WeftPerfRings *samples;
  WeftThreadBudget budget;
} Source;

static void
on_switch (WeftTasks *tasks, guint cpu, gint64 time_ns, const struct perf_event_header *header)
{
  WeftTask *task = weft_tasks_find (tasks, weft_sideband_current (header));
  const gboolean is_out = (header->misc & PERF_RECORD_MISC_SWITCH_OUT) != 0;
  const gboolean is_preempted = (header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0;

  if (task == NULL)
    return;
  if (task->may_echo && task->state != WEFT_SCHED_UNKNOWN && is_out != (task->state == WEFT_SCHED_RUNNING))
    return;
  if (is_out)
    weft_tasks_switch_out (tasks, time_ns, task, cpu,
                           is_preempted ? WEFT_SCHED_PREEMPTED : WEFT_SCHED_SLEEPING, 0, NULL, NULL);
  else
    weft_tasks_switch_in (tasks, time_ns, task, cpu);
}

static void
on_record (gpointer data, guint cpu, gint64 time_ns, const struct perf_event_header *header)
{
  const Source *self = data;
  WeftTasks *tasks = self->context->tasks;
  WeftPerfSample sample;
  WeftTask *task;

  switch (header->type)
    {
    case PERF_RECORD_SWITCH:
      on_switch (tasks, cpu, time_ns, header);
      break;
    case PERF_RECORD_SAMPLE:
      weft_perf_sample_parse (header, TRUE, &sample);
      task = weft_tasks_find (tasks, sample.tid);
      if (task != NULL)
        weft_perf_sample_deliver (&sample, self->context, time_ns, task, cpu);
      break;
    case PERF_RECORD_EXIT:
      task = weft_tasks_find (tasks, weft_sideband_subject (header));
      if (task != NULL)
        weft_tasks_end (tasks, time_ns, task,
                        weft_sideband_is_privileged_exec (self->context, header, "is not recorded")
                            ? WEFT_END_DETACHED
                            : WEFT_END_EXITED);
      break;
    default:
      weft_sideband_deliver (tasks, cpu, time_ns, header);
    }
}

static const WeftPerfHandler switch_handler = { on_record, FALSE, 1u << 20, WEFT_SIDEBAND_MAX_RECORD_BYTES };
static const WeftPerfHandler sample_handler = {
  on_record, TRUE, 2u << 20, WEFT_PERF_SAMPLE_STACK_BYTES + WEFT_PERF_SAMPLE_OVERHEAD_BYTES
};

static struct perf_event_attr
switch_event (void)
{
  struct perf_event_attr attr = weft_sideband_event ();

  attr.context_switch = 1;
  return attr;
}

static gboolean
probe (GError **error)
{
  const struct perf_event_attr attr = switch_event ();
  const int code = weft_perf_try (&attr, 0);

  return code == 0 || weft_perf_fail (error, code, "record any program");
}

static void
stop (gpointer state)
{
  Source *self = state;

  weft_perf_rings_free (self->samples);
  weft_perf_rings_free (self->switches);
  g_free (self);
}

/* An ordinary user may lock little memory, so rings that would stay empty make way for the sampler's. */
static gboolean
retime (gpointer state, GError **error)
{
  Source *self = state;

  g_clear_pointer (&self->samples, weft_perf_rings_free);
  if (self->context->frequency_hz == 0)
    return TRUE;
  self->samples = weft_perf_rings_new (self->context, &sample_handler, self, error);
  return self->samples != NULL;
}

static gpointer
start (WeftSourceContext *context, GError **error)
{
  Source *self = g_new0 (Source, 1);

  self->context = context;
  self->switches = weft_perf_rings_new (context, &switch_handler, self, error);
  if (self->switches != NULL && retime (self, error))
    return self;
  stop (self);
  return NULL;
}

static WeftWatchResult
watch (gpointer state, const WeftWatch *thread, GError **error)
{
  Source *self = state;
  WeftThreadEvent events[] = {
    { self->switches, switch_event () },
    { self->samples, weft_perf_cpu_sampler (self->context->frequency_hz) },
  };

  events[1].attr.exclude_kernel = events[1].attr.exclude_hv = 1;
  weft_perf_add_user_stack (&events[1].attr, WEFT_PERF_SAMPLE_STACK_BYTES);
  return weft_thread_events_open (&self->budget, self->context, events,
                                  G_N_ELEMENTS (events) - (self->samples == NULL), thread, error);
}

static void
finish (gpointer state)
{
  const Source *self = state;

  weft_writer_add_limit (
      self->context->writer,
      "Recorded without privilege: waits under about 20 ms have no reason or stack, wakers "
      "are unknown, the delay after a wake-up counts as waiting, and time in the kernel has "
      "no samples, so its locks are not seen. Recording with sudo adds all of these.");
  weft_thread_events_finish (&self->budget, self->context, "are missing");
}

const WeftSourceOps weft_perf_user_source = {
  .engine = "perf",
  .sees_wakeups = FALSE,
  .period_ns = 8 * WEFT_NS_PER_MS,
  .probe = probe,
  .start = start,
  .watch = watch,
  .retime = retime,
  .finish = finish,
  .stop = stop,
};
