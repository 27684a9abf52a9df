#include "collect/engines/perf/sampler.h"

#include <string.h>

#include "collect/engines/perf/counters.h"
#include "collect/engines/perf/sample.h"
#include "collect/engines/perf/thread-events.h"
#include "collect/kernel/procfs.h"
#include "collect/kernel/tracefs.h"
#include "trace/util/error.h"
#include "trace/util/text.h"

#define ASSUMED_CPU_HZ 2e9
#define MIN_CLOCK_PERIOD_NS (WEFT_NS_PER_S / WEFT_MAX_FREQUENCY_HZ)

/* Events with a shorter period come in bursts far faster than they can be unwound. Each sample takes the room
 * of a full stack in the ring, so these give up depth until a ring holds a burst. */
#define BURSTY_PERIOD 10000
#define BURST_SAMPLES 2048
#define MIN_STACK_BYTES (4u << 10)
#define SAMPLE_HEAD_BYTES 512

struct WeftSampler
{
  WeftSourceContext *context;
  WeftSampling wanted;
  WeftSampling taken;
  guint engine_hz;
  struct perf_event_attr attr; /* unless the engine samples */
  WeftPerfRings *rings;
  WeftThreadBudget budget;
};

static double
read_cpu_hz (void)
{
  const gint64 khz = weft_proc_number ("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq", 0);
  g_autofree char *info = NULL;
  const char *field = NULL;
  double mhz;

  if (khz > 0)
    return (double) khz * 1e3;
  if (g_file_get_contents ("/proc/cpuinfo", &info, NULL, NULL))
    field = strstr (info, "cpu MHz");
  field = field != NULL ? strchr (field, ':') : NULL;
  mhz = field != NULL ? g_ascii_strtod (field + 1, NULL) : 0;
  return mhz > 0 ? mhz * 1e6 : ASSUMED_CPU_HZ;
}

static gboolean
use_counter (WeftSampler *self, GError **error)
{
  WeftCounter counter;

  if (self->wanted.unit == WEFT_UNIT_NS && self->wanted.period < MIN_CLOCK_PERIOD_NS)
    return weft_fail (error, WEFT_ERROR_USAGE, "%s counts nanoseconds; give it a period of %d or more",
                      self->wanted.event, (int) MIN_CLOCK_PERIOD_NS);
  if (!weft_counter_find (&counter, self->wanted.event, error))
    return FALSE;
  g_strlcpy (self->taken.event, counter.name, sizeof self->taken.event);
  return weft_counter_prepare (&counter, self->wanted.period, &self->attr, error);
}

static void
use_timer (WeftSampler *self)
{
  double hz = (double) WEFT_NS_PER_S / (double) self->wanted.period;

  if (self->wanted.unit == WEFT_UNIT_CYCLES)
    {
      if (use_counter (self, NULL))
        return;
      hz = read_cpu_hz () / (double) self->wanted.period;
    }
  self->engine_hz = (guint) CLAMP (hz + 0.5, 1, WEFT_MAX_FREQUENCY_HZ);
  self->taken = weft_sampling_of_frequency (self->engine_hz);
}

static gboolean
use_syscalls (WeftSampler *self, GError **error)
{
  g_autofree char *format = weft_tracefs_format ("raw_syscalls/sys_enter", NULL);
  const char *id = format != NULL ? strstr (format, "\nID:") : NULL;
  WeftCounter counter = { "system calls", PERF_TYPE_TRACEPOINT, .needs_kernel = TRUE };

  if (id == NULL)
    return weft_fail (
        error, WEFT_ERROR_DENIED,
        "cannot sample on system calls without the tracepoint raw_syscalls:sys_enter; use sudo, "
        "or another trigger: timer and pf need no privilege");
  counter.config = g_ascii_strtoull (id + strlen ("\nID:"), NULL, 10);
  return weft_counter_prepare (&counter, self->wanted.period, &self->attr, error);
}

WeftSampler *
weft_sampler_new (WeftSourceContext *context, const WeftSampling *wanted, GError **error)
{
  g_autoptr (WeftSampler) self = g_new (WeftSampler, 1);

  *self = (WeftSampler){ context, *wanted, *wanted };
  if (wanted->trigger == WEFT_SAMPLE_TIMER)
    use_timer (self);
  else if (wanted->trigger == WEFT_SAMPLE_SYSCALLS ? !use_syscalls (self, error) : !use_counter (self, error))
    return NULL;
  return g_steal_pointer (&self);
}

void
weft_sampler_free (WeftSampler *self)
{
  if (self == NULL)
    return;
  weft_perf_rings_free (self->rings);
  g_free (self);
}

guint
weft_sampler_engine_hz (const WeftSampler *self)
{
  return self->engine_hz;
}

gboolean
weft_sampler_was_asked_for (const WeftSampler *self, const WeftSampling *wanted)
{
  return weft_sampling_equal (&self->wanted, wanted);
}

/* Of two events on one thread and CPU this keeps the later, which is the thread's own and lasts as long. */
static gboolean
is_echo (const WeftSampler *self, WeftTask *task, guint cpu, guint64 event_id)
{
  if (task->sampler_ids == NULL)
    task->sampler_ids = g_new0 (guint64, weft_source_cpu_limit (self->context));
  task->sampler_ids[cpu] = MAX (task->sampler_ids[cpu], event_id);
  return event_id < task->sampler_ids[cpu];
}

static void
on_record (gpointer data, guint cpu, gint64 time_ns, const struct perf_event_header *header)
{
  const WeftSampler *self = data;
  const WeftSourceContext *context = self->context;
  WeftPerfSample sample;
  guint64 event_id;
  WeftTask *task;

  if (header->type != PERF_RECORD_SAMPLE)
    return;
  event_id = weft_perf_sample_parse_with_id (header, &sample);
  task = weft_tasks_find (context->tasks, sample.tid);
  if (task != NULL && !(task->may_echo && is_echo (self, task, cpu, event_id)))
    weft_perf_sample_record (&sample, context, time_ns, task, cpu);
}

static gboolean
open_rings (WeftSampler *self, GError **error)
{
  static const WeftPerfHandler handlers[] = {
    { on_record, TRUE, 8u << 20, WEFT_PERF_SAMPLE_STACK_BYTES + WEFT_PERF_SAMPLE_OVERHEAD_BYTES, TRUE },
    { on_record, TRUE, 32u << 20, WEFT_PERF_SAMPLE_STACK_BYTES + WEFT_PERF_SAMPLE_OVERHEAD_BYTES, TRUE },
  };
  const gboolean is_bursty = self->taken.period < BURSTY_PERIOD;
  gsize room = WEFT_PERF_SAMPLE_STACK_BYTES + SAMPLE_HEAD_BYTES;

  self->rings = weft_perf_rings_new (self->context, &handlers[is_bursty], self, error);
  if (self->rings == NULL)
    return FALSE;
  if (is_bursty)
    room =
        CLAMP (weft_perf_rings_size (self->rings) / BURST_SAMPLES, MIN_STACK_BYTES + SAMPLE_HEAD_BYTES, room);
  self->attr.sample_type |= PERF_SAMPLE_ID;
  weft_perf_add_user_stack (&self->attr, (guint32) (room - SAMPLE_HEAD_BYTES));
  return TRUE;
}

gboolean
weft_sampler_start (WeftSampler *self, GError **error)
{
  weft_writer_set_number (self->context->writer, WEFT_PROPERTY_FREQUENCY, self->engine_hz);
  weft_sampling_write (&self->taken, self->context->writer);
  return self->engine_hz != 0 || open_rings (self, error);
}

gboolean
weft_sampler_watch (WeftSampler *self, const WeftWatch *thread, GError **error)
{
  const WeftThreadEvent event = { self->rings, self->attr };

  return self->rings == NULL
         || weft_thread_events_open (&self->budget, self->context, &event, 1, thread, error)
                != WEFT_WATCH_FAILED;
}

G_GNUC_PRINTF (2, 3)
static void
add_limit (const WeftSampler *self, const char *format, ...)
{
  g_autofree char *limit = NULL;
  va_list arguments;

  va_start (arguments, format);
  limit = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  weft_writer_add_limit (self->context->writer, limit);
}

void
weft_sampler_write_limits (const WeftSampler *self)
{
  const gint64 max_hz = weft_proc_number ("/proc/sys/kernel/perf_event_max_sample_rate", G_MAXINT);
  g_autofree char *wanted = weft_sampling_describe (&self->wanted);
  g_autofree char *taken = weft_sampling_describe (&self->taken);

  if (self->wanted.unit != self->taken.unit)
    add_limit (self,
               "There is no cycle counter to sample on here, so a sample came every %s instead of every %s. "
               "--frequency sets another rate.",
               taken, wanted);
  /* The bpf engine has no ring in which the kernel could tell of that. */
  if (self->engine_hz > max_hz)
    add_limit (self,
               "The kernel throttles sampling to %d a second (kernel.perf_event_max_sample_rate), so samples "
               "are missing. Use a lower --frequency.",
               (int) max_hz);
  if (self->taken.unit == WEFT_UNIT_EVENTS)
    add_limit (self,
               "A sample stands for %s, not for time, so this recording cannot show where CPU time went or "
               "whether threads spin. --sample timer shows both.",
               taken);
  if (self->engine_hz == 0 && self->attr.exclude_kernel)
    add_limit (
        self,
        "Events inside the kernel, as during a read(), were not counted. Recording with sudo adds them.");
  weft_thread_events_finish (&self->budget, self->context, "have no samples");
}
