/* The recorder's loop: when it drains the rings, looks at the targets, and writes. */
#include "collect/engines/perf/rings.h"
#include "collect/kernel/clock.h"
#include "collect/recorder/cgroup-watch.h"
#include "collect/recorder/discovery.h"
#include "collect/recorder/recorder-private.h"

/* The kernel stamps a record a little before it publishes it. */
#define WATERMARK_LAG_NS (200 * WEFT_NS_PER_US)
#define FLUSH_PERIOD_NS (500 * WEFT_NS_PER_MS)
#define KEYFRAME_PERIOD_NS (5 * WEFT_NS_PER_S)
#define REPAIR_PERIOD_NS (200 * WEFT_NS_PER_MS)
/* With a step every 8 ms, this reaches each wait of 20 ms or more. */
#define INSPECT_AFTER_NS (8 * WEFT_NS_PER_MS)
#define INSPECT_BUDGET_NS (2 * WEFT_NS_PER_MS)
/* How long after its last target a recorder still has names to write. */
#define LINGER_NS (5 * WEFT_NS_PER_S)
/* A thread that loses its CPU to the collector may have a lock in hand. After a few milliseconds its fellows
 * are all asleep behind it, which costs far more than the drain. More and shorter drains cost only Weft. */
#define BURST_RECORDS 1500 /* about half a millisecond of work */
#define MIN_REST_NS (2 * WEFT_NS_PER_MS)
#define CROWDED_FOR_NS (500 * WEFT_NS_PER_MS)
#define MIN_SLICE_NS (2 * WEFT_NS_PER_MS)
#define MAX_SLICES 256

static gint64
deadline_ns (const WeftRecorder *self)
{
  const gint64 start_ns = weft_tasks_start_ns (self->context.tasks);

  if (self->stopped_ns != 0)
    return self->stopped_ns;
  return start_ns != 0 && self->duration_ns != 0 ? start_ns + self->duration_ns : G_MAXINT64;
}

gboolean
weft_recorder_is_out_of_time (const WeftRecorder *self)
{
  return weft_orderer_time_ns (self->context.orderer) >= deadline_ns (self);
}

gint64
weft_recorder_reached_ns (const WeftRecorder *self)
{
  return weft_recorder_has_targets (self) ? weft_orderer_time_ns (self->context.orderer)
                                          : weft_tasks_last_end_ns (self->context.tasks);
}

void
weft_recorder_tidy (WeftRecorder *self)
{
  pid_t family;

  while ((family = weft_tasks_take_ended_family (self->context.tasks)) != 0)
    {
      weft_perf_close_family (&self->context, family);
      weft_markers_end_family (self->markers, family);
    }
  weft_markers_tidy (self->markers);
  if (self->is_polling && !weft_recorder_has_targets (self))
    {
      weft_cpu_poller_finish (self->poller, weft_recorder_reached_ns (self));
      self->is_polling = FALSE;
    }
}

static void
drain (WeftRecorder *self, gint64 until_ns)
{
  weft_jits_read (self->context.jits);
  weft_markers_drain (self->markers, MIN (until_ns, deadline_ns (self)));
  if (self->calls != NULL)
    weft_call_source_show_pause (self->calls);
  weft_recorder_tidy (self);
}

gint64
weft_recorder_catch_up (WeftRecorder *self)
{
  const gint64 now_ns = weft_now_ns ();

  weft_hotplug_check (self->hotplug);
  g_usleep (WATERMARK_LAG_NS / WEFT_NS_PER_US);
  drain (self, now_ns);
  return weft_orderer_time_ns (self->context.orderer);
}

gboolean
weft_recorder_flush (WeftRecorder *self, GError **error)
{
  self->flushed_ns = weft_orderer_time_ns (self->context.orderer);
  if (self->calls != NULL)
    weft_call_source_store (self->calls, self->flushed_ns);
  weft_tasks_flush (self->context.tasks);
  weft_stacks_flush (self->context.stacks);
  return weft_writer_flush (self->context.writer, weft_recorder_reached_ns (self), error);
}

gboolean
weft_recorder_sync (WeftRecorder *self, GError **error)
{
  gboolean is_flushed;

  weft_recorder_settle (self);
  is_flushed = weft_recorder_flush (self, error);
  /* Whoever asked may be about to read the open recording. */
  weft_stacks_hurry (self->context.stacks);
  return is_flushed;
}

static void
look_at_targets (WeftRecorder *self, gint64 time_ns)
{
  if (time_ns - self->repaired_ns >= REPAIR_PERIOD_NS && weft_tasks_take_needs_resync (self->context.tasks))
    {
      self->repaired_ns = time_ns;
      weft_discovery_repair (&self->context);
    }
  weft_discovery_take_late_answers (&self->context);
  weft_labeler_step (self->labeler);
  weft_runtimes_step (self->context.runtimes, time_ns);
  weft_markers_search (self->markers, time_ns);
  weft_cpu_poller_step (self->poller, time_ns);
  weft_socket_poller_step (self->socket_poller, time_ns);
  weft_inspector_run (self->inspector, INSPECT_AFTER_NS, INSPECT_BUDGET_NS);
  weft_long_waits_step (self->long_waits, time_ns);
}

static gint64
drain_period_ns (const WeftRecorder *self)
{
  const gint64 displaced_ns = weft_tasks_displaced_ns (self->context.tasks);

  if (displaced_ns == 0 || weft_orderer_time_ns (self->context.orderer) - displaced_ns > CROWDED_FOR_NS)
    return self->ops->period_ns;
  return CLAMP (self->pace_ns, MIN_REST_NS, self->ops->period_ns);
}

void
weft_recorder_rest (WeftRecorder *self, int fd)
{
  const gint64 left_ns = deadline_ns (self) - (weft_now_ns () - WATERMARK_LAG_NS);
  const gint64 idle_ns = self->cgroup_watches->len > 0 ? WEFT_CGROUP_POLL_NS : FLUSH_PERIOD_NS;
  const gint64 period_ns = weft_recorder_has_targets (self) ? drain_period_ns (self) : idle_ns;

  weft_orderer_wait (self->context.orderer, fd,
                     CLAMP (left_ns, 0, MIN (period_ns, weft_markers_period_ns (self->markers))));
}

static gboolean
wants_keyframe (const WeftRecorder *self, gint64 time_ns)
{
  const WeftSourceContext *context = &self->context;

  return weft_recorder_has_targets (self)
         && (time_ns - MAX (self->keyframe_ns, weft_tasks_start_ns (context->tasks)) >= KEYFRAME_PERIOD_NS
             || weft_writer_wants_keyframe (context->writer, time_ns));
}

static gboolean
wants_flush (WeftRecorder *self, gint64 time_ns)
{
  return weft_disk_budget_is_tight (&self->disk_budget)
         || self->flushed_ns < weft_tasks_start_ns (self->context.tasks)
         || (time_ns - self->flushed_ns >= FLUSH_PERIOD_NS
             && self->flushed_ns - weft_recorder_reached_ns (self) <= LINGER_NS);
}

/* A backlog could fill many times the budget that is left, so near the end it is taken in slices. */
static gboolean
drain_within_budget (WeftRecorder *self, gint64 until_ns, GError **error)
{
  const gint64 from_ns = weft_orderer_time_ns (self->context.orderer);
  const gint64 slice_ns = MAX (MIN_SLICE_NS, (until_ns - from_ns) / MAX_SLICES);
  const gboolean is_sliced = weft_disk_budget_is_small (&self->disk_budget)
                             && weft_recorder_has_targets (self)
                             && weft_tasks_start_ns (self->context.tasks) != 0;

  for (gint64 time_ns = from_ns + slice_ns; is_sliced && time_ns < MIN (until_ns, deadline_ns (self));
       time_ns += slice_ns)
    {
      drain (self, time_ns);
      if (!weft_disk_budget_is_tight (&self->disk_budget))
        continue;
      if (!weft_recorder_flush (self, error))
        return FALSE;
      if (weft_disk_budget_has_run_out (&self->disk_budget))
        self->stopped_ns = weft_orderer_time_ns (self->context.orderer);
    }
  drain (self, until_ns);
  return TRUE;
}

gboolean
weft_recorder_work (WeftRecorder *self, GError **error)
{
  WeftSourceContext *context = &self->context;
  const gint64 from_ns = weft_orderer_time_ns (context->orderer);
  const guint64 n_earlier = weft_orderer_n_records (context->orderer);
  gboolean is_keyframe;
  gint64 time_ns;

  weft_hotplug_step (self->hotplug);
  if (self->trigger != NULL)
    weft_trigger_step (self->trigger);
  if (!drain_within_budget (self, weft_now_ns () - WATERMARK_LAG_NS, error))
    return FALSE;
  time_ns = weft_orderer_time_ns (context->orderer);
  self->pace_ns = MIN (time_ns - from_ns, WEFT_NS_PER_S) * BURST_RECORDS
                  / (gint64) (weft_orderer_n_records (context->orderer) - n_earlier + 1);
  if (weft_recorder_is_out_of_time (self) || weft_tasks_start_ns (context->tasks) == 0)
    return TRUE;

  if (weft_recorder_has_targets (self))
    look_at_targets (self, time_ns);
  is_keyframe = wants_keyframe (self, time_ns);
  if (!wants_flush (self, time_ns) && !is_keyframe)
    return TRUE;
  if (!weft_recorder_flush (self, error))
    return FALSE;
  if (weft_disk_budget_has_run_out (&self->disk_budget))
    self->stopped_ns = time_ns;
  else if (is_keyframe)
    {
      self->keyframe_ns = time_ns;
      weft_tasks_keyframe (context->tasks, time_ns);
      weft_long_waits_restate (self->long_waits, time_ns);
      weft_flight_after_keyframe (self->flight, time_ns);
    }
  return TRUE;
}

gboolean
weft_recorder_step (WeftRecorder *self, int fd, GError **error)
{
  weft_recorder_rest (self, fd);
  return weft_recorder_work (self, error)
         && (weft_recorder_is_out_of_time (self) || weft_recorder_follow (self, error));
}
