#include "render/exports/pftrace-sched.h"

#include <unistd.h>

#include "render/exports/pftrace-bundles.h"
#include "trace/util/error.h"
#include "trace/util/sorter.h"

#define NOWHERE G_MAXUINT

/* The bits of prev_state that mean the same in every kernel. */
enum
{
  TASK_RUNNABLE = 0,
  TASK_SLEEPING = 0x01,
  TASK_STOPPED = 0x04,
  TASK_DEAD = 0x10,
};

/* In the order that they take at one time. */
typedef enum
{
  STEP_OUT,
  STEP_WAKE,
  STEP_IN,
  STEP_SAMPLE,
} StepKind;

typedef struct
{
  StepKind kind;
  guint thread;
  guint cpu;
  guint value;   /* a prev_state, a WeftWakerSource, or whether a sample is in the kernel */
  int waker_tid; /* for a waker that is not exported */
  gboolean is_birth;
  const WeftThread *waker; /* for one that is */
  const WeftStack *stack;
} Step;

typedef struct
{
  gboolean has_begun;
  gboolean is_running; /* in its last span, which ends at `end_ns` */
  gint64 end_ns;
  gboolean is_woken; /* by `wake`, which waits for the next span to tell where to */
  Step wake;
  gint64 wake_ns;
  gint64 asleep_ns; /* since when */
  guint cpu;        /* as the sorted steps go by, or NOWHERE */
} Lane;

struct WeftSchedule
{
  const WeftTimeline *timeline;
  const WeftTrackId *ids;
  WeftPackets *packets;
  WeftBundles *bundles;
  WeftSorter *sorter;
  Lane *lanes;
  guint n_lanes;
};

WeftSchedule *
weft_schedule_new (const WeftTimeline *timeline, const GArray *ids, WeftPackets *packets, GError **error)
{
  g_autofree char *path = g_build_filename (g_get_tmp_dir (), "weft-XXXXXX", NULL);
  const int fd = g_mkstemp (path);
  FILE *scratch = fd >= 0 && unlink (path) == 0 ? fdopen (fd, "w+") : NULL;
  WeftSchedule *self;

  if (scratch == NULL)
    {
      weft_fail_errno (error, "cannot make a temporary file in %s, or $TMPDIR", g_get_tmp_dir ());
      if (fd >= 0)
        close (fd);
      return NULL;
    }
  self = g_new (WeftSchedule, 1);
  *self = (WeftSchedule){ timeline,
                          (const WeftTrackId *) ids->data,
                          packets,
                          weft_bundles_new (packets, weft_timeline_from_ns (timeline)),
                          weft_sorter_new (scratch, WEFT_SORTER_RUN_BYTES),
                          g_new0 (Lane, ids->len),
                          ids->len };
  for (guint i = 0; i < ids->len; i++)
    self->lanes[i].cpu = NOWHERE;
  return self;
}

void
weft_schedule_free (WeftSchedule *self)
{
  weft_bundles_free (self->bundles);
  weft_sorter_free (self->sorter);
  g_free (self->lanes);
  g_free (self);
}

static void
add (WeftSchedule *self, gint64 time_ns, Step step)
{
  step.cpu = MIN (step.cpu, WEFT_MAX_CPUS - 1);
  weft_sorter_add (self->sorter, time_ns, step.kind, &step, sizeof step);
}

static guint
state_bits (const WeftSpan *span)
{
  if (span->state == WEFT_STATE_RUNNING || span->state == WEFT_STATE_READY)
    return TASK_RUNNABLE;
  return span->cause != NULL && span->cause->kind == WEFT_KIND_STOPPED ? TASK_STOPPED : TASK_SLEEPING;
}

/* Perfetto follows a wake-up only from a thread that runs, and one wakes its joiner when it has ended. */
static void
hold_wake (Lane *lane, const WeftSpan *span, const WeftWaker *waker, gint64 time_ns)
{
  const WeftThread *thread = waker->thread != NULL && waker->thread->selected ? waker->thread : NULL;

  lane->is_woken = TRUE;
  lane->wake =
      (Step){ STEP_WAKE, span->index, .value = waker->source, .waker_tid = waker->tid, .waker = thread };
  lane->wake_ns = MIN (time_ns - waker->lead_ns, thread != NULL ? thread->end_ns - 1 : G_MAXINT64);
  lane->asleep_ns = span->start_ns;
}

/* Of a wake-up and a switch-in at one time, Perfetto takes the switch first and drops the wake-up. */
static void
release_wake (WeftSchedule *self, Lane *lane, const WeftSpan *next)
{
  const gboolean runs_at_once = next->state == WEFT_STATE_RUNNING;

  lane->is_woken = FALSE;
  lane->wake.cpu = next->cpu;
  if (runs_at_once && lane->wake.value == WEFT_WAKER_UNKNOWN && !lane->wake.is_birth)
    return;
  add (self, MAX (MIN (lane->wake_ns, next->start_ns - runs_at_once), lane->asleep_ns), lane->wake);
}

static void
hold_birth (Lane *lane, const WeftSpan *span)
{
  const WeftThread *parent = span->thread->parent;

  hold_wake (lane, span, &(WeftWaker){ WEFT_WAKER_THREAD, parent->tid, parent }, span->start_ns);
  lane->wake.is_birth = TRUE;
  lane->asleep_ns--;
}

static void
take_span (gpointer data, const WeftSpan *span)
{
  WeftSchedule *self = data;
  Lane *lane = &self->lanes[span->index];
  const gboolean is_running = span->state == WEFT_STATE_RUNNING;

  if (span->start_ns == span->end_ns && span->waker == NULL)
    return;
  if (!lane->has_begun && span->thread->parent != NULL && state_bits (span) == TASK_RUNNABLE
      && span->start_ns > weft_timeline_from_ns (self->timeline))
    hold_birth (lane, span);
  if (lane->is_woken)
    release_wake (self, lane, span);
  if (lane->is_running)
    add (self, lane->end_ns, (Step){ STEP_OUT, span->index, .value = state_bits (span) });
  if (is_running)
    add (self, span->start_ns, (Step){ STEP_IN, span->index, span->cpu });
  if (span->waker != NULL)
    hold_wake (lane, span, span->waker, span->end_ns);
  lane->has_begun = TRUE;
  lane->is_running = is_running;
  lane->end_ns = span->end_ns;
}

static void
take_sample (gpointer data, const WeftThread *thread, gint64 time_ns, const WeftStack *stack,
             const WeftKernelWork *kernel)
{
  add (data, time_ns, (Step){ STEP_SAMPLE, thread->index, .value = kernel != NULL, .stack = stack });
}

WeftConsumer
weft_schedule_consumer (WeftSchedule *self)
{
  return (WeftConsumer){ take_span, take_sample, self };
}

/* Where a recording has two threads on one CPU, as when it did not see one come on, the second gets a CPU
 * beyond the machine's. */
static guint
find_free_cpu (const WeftSchedule *self, guint cpu)
{
  if (weft_bundles_is_idle (self->bundles, cpu))
    return cpu;
  for (gint64 i =
           MAX (weft_recording_number (weft_timeline_recording (self->timeline), WEFT_PROPERTY_CPUS), 0);
       i < WEFT_MAX_CPUS; i++)
    if (weft_bundles_is_idle (self->bundles, (guint) i))
      return (guint) i;
  return NOWHERE;
}

static void
write_wake (WeftSchedule *self, gint64 time_ns, const Step *step)
{
  const guint cpu = step->waker != NULL ? self->lanes[step->waker->index].cpu : NOWHERE;
  const WeftBundleWake wake = { &self->ids[step->thread],
                                step->waker != NULL ? self->ids[step->waker->index].tid : step->waker_tid,
                                step->cpu, step->value == WEFT_WAKER_INTERRUPT, step->is_birth };

  weft_bundles_wake (self->bundles, cpu != NOWHERE ? cpu : step->cpu, time_ns, &wake);
}

static void
write_sample (WeftSchedule *self, gint64 time_ns, const Step *step)
{
  GByteArray *sample = g_byte_array_new ();

  if (self->lanes[step->thread].cpu != NOWHERE)
    weft_protobuf_put_number (sample, PF_SAMPLE_CPU, self->lanes[step->thread].cpu);
  weft_protobuf_put_number (sample, PF_SAMPLE_PID, (guint64) self->ids[step->thread].pid);
  weft_protobuf_put_number (sample, PF_SAMPLE_TID, (guint64) self->ids[step->thread].tid);
  weft_protobuf_put_number (sample, PF_SAMPLE_CALLSTACK_IID,
                            weft_packets_intern_stack (self->packets, step->stack));
  weft_protobuf_put_number (sample, PF_SAMPLE_CPU_MODE, step->value != 0 ? PF_MODE_KERNEL : PF_MODE_USER);
  weft_packets_put (self->packets, time_ns, PF_PACKET_PERF_SAMPLE, sample);
}

static gboolean
write_step (gpointer data, gint64 time_ns, gpointer item, GError **error)
{
  WeftSchedule *self = data;
  const Step *step = item;
  Lane *lane = &self->lanes[step->thread];

  switch (step->kind)
    {
    case STEP_OUT:
      if (lane->cpu != NOWHERE)
        weft_bundles_switch (self->bundles, lane->cpu, time_ns, step->value, NULL);
      lane->cpu = NOWHERE;
      break;
    case STEP_IN:
      lane->cpu = find_free_cpu (self, step->cpu);
      if (lane->cpu != NOWHERE)
        weft_bundles_switch (self->bundles, lane->cpu, time_ns, TASK_RUNNABLE, &self->ids[step->thread]);
      break;
    case STEP_WAKE:
      write_wake (self, time_ns, step);
      break;
    case STEP_SAMPLE:
      write_sample (self, time_ns, step);
    }
  return TRUE;
}

gboolean
weft_schedule_write (WeftSchedule *self, GError **error)
{
  const gint64 to_ns = weft_timeline_to_ns (self->timeline);

  for (guint i = 0; i < self->n_lanes; i++)
    {
      const Lane *lane = &self->lanes[i];

      if (lane->is_running)
        add (self, lane->end_ns,
             (Step){ STEP_OUT, i, .value = lane->end_ns < to_ns ? TASK_DEAD : TASK_RUNNABLE });
    }
  if (!weft_sorter_drain (self->sorter, write_step, self, error))
    return FALSE;
  /* So that the trace lasts to the end, though nothing may run then. */
  weft_bundles_switch (self->bundles, 0, to_ns, TASK_RUNNABLE, NULL);
  return TRUE;
}
