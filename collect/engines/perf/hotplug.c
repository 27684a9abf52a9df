#include "collect/engines/perf/hotplug.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "collect/engines/perf/cpus.h"
#include "collect/engines/perf/rings.h"
#include "collect/kernel/clock.h"
#include "collect/kernel/procfs.h"

#define CHECK_PERIOD_NS (100 * WEFT_NS_PER_MS)
#define MAX_LIST_BYTES 4096
#define NO_CPU (-1)

/* A group of two idle events, which the kernel breaks up with the rest. It shows even an absence too short to
 * be seen in the list of CPUs, and reading it does not interrupt its CPU. */
typedef struct
{
  int leader;
  int member;
} Witness;

struct WeftHotplug
{
  WeftSourceContext *context;
  const WeftSourceOps *ops;
  gpointer source;
  Witness *witnesses;        /* for each of the context's CPUs; NULL without the right to CPU-wide events */
  char list[MAX_LIST_BYTES]; /* of the online CPUs, as last read */
  gint64 checked_ns;
  gboolean awaits_return;
  gboolean has_unwatched_cpu; /* a CPU that has no rings is online */
  /* The first CPU of each kind, or NO_CPU. */
  int departed;
  int returned;
  int unwatched_cpu;
};

static void
close_witness (Witness *witness)
{
  if (witness->member >= 0)
    close (witness->member);
  if (witness->leader >= 0)
    close (witness->leader);
  *witness = (Witness){ -1, -1 };
}

static gboolean
open_witness (Witness *witness, int cpu)
{
  struct perf_event_attr attr = weft_perf_event (PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);

  attr.disabled = 1;
  attr.read_format = PERF_FORMAT_GROUP;
  witness->leader = weft_perf_open_in_group (&attr, WEFT_PERF_EVERY_TASK, cpu, -1);
  witness->member = weft_perf_open_in_group (&attr, WEFT_PERF_EVERY_TASK, cpu, witness->leader);
  return witness->leader >= 0 && witness->member >= 0;
}

static gboolean
is_whole (const Witness *witness)
{
  guint64 values[3]; /* the size of the group, and a count for each event */

  return read (witness->leader, values, sizeof values) == sizeof values;
}

WeftHotplug *
weft_hotplug_new (WeftSourceContext *context, const WeftSourceOps *ops, gpointer source)
{
  WeftHotplug *self = g_new (WeftHotplug, 1);

  *self = (WeftHotplug){ context,
                         ops,
                         source,
                         .checked_ns = weft_now_ns (),
                         .departed = NO_CPU,
                         .returned = NO_CPU,
                         .unwatched_cpu = NO_CPU };
  if (weft_perf_may_trace (NULL))
    self->witnesses = g_new (Witness, context->cpus->len);
  for (guint i = 0; self->witnesses != NULL && i < context->cpus->len; i++)
    open_witness (&self->witnesses[i], g_array_index (context->cpus, int, i));
  return self;
}

void
weft_hotplug_free (WeftHotplug *self)
{
  if (self == NULL)
    return;
  for (guint i = 0; self->witnesses != NULL && i < self->context->cpus->len; i++)
    close_witness (&self->witnesses[i]);
  g_free (self->witnesses);
  g_free (self);
}

static void
note (int *first, int cpu)
{
  if (*first == NO_CPU)
    *first = cpu;
}

/* Both are sorted. */
static int
first_not_among (const GArray *cpus, const GArray *others)
{
  for (guint i = 0, j = 0; i < cpus->len; i++)
    {
      const int cpu = g_array_index (cpus, int, i);

      while (j < others->len && g_array_index (others, int, j) < cpu)
        j++;
      if (j == others->len || g_array_index (others, int, j) != cpu)
        return cpu;
    }
  return NO_CPU;
}

static void
read_online (WeftHotplug *self)
{
  char list[MAX_LIST_BYTES];
  g_autoptr (GArray) online = NULL;
  int unwatched_cpu;

  if (!weft_proc_read (list, sizeof list, "/sys/devices/system/cpu/online") || strcmp (list, self->list) == 0)
    return;
  online = weft_cpus_online ();
  if (online->len == 0)
    return;
  g_strlcpy (self->list, list, sizeof self->list);
  unwatched_cpu = first_not_among (online, self->context->cpus);
  self->has_unwatched_cpu = unwatched_cpu != NO_CPU;
  note (&self->unwatched_cpu, unwatched_cpu);
  note (&self->departed, first_not_among (self->context->cpus, online));
}

/* Returns whether the CPU has been online without its events. */
static gboolean
restore (WeftHotplug *self, Witness *witness, int cpu)
{
  if (is_whole (witness))
    return FALSE;
  note (&self->departed, cpu);
  close_witness (witness);
  if (!open_witness (witness, cpu) && errno == ENODEV)
    {
      self->awaits_return = TRUE;
      return FALSE;
    }
  note (&self->returned, cpu);
  if (!weft_perf_restore_cpu (self->context, cpu)
      || (self->ops->restore_cpus != NULL && !self->ops->restore_cpus (self->source, NULL)))
    close_witness (witness);
  return TRUE;
}

void
weft_hotplug_check (WeftHotplug *self)
{
  const gint64 since_ns = self->checked_ns;
  gboolean was_blind = self->has_unwatched_cpu;

  self->checked_ns = weft_now_ns ();
  self->awaits_return = FALSE;
  read_online (self);
  for (guint i = 0; self->witnesses != NULL && i < self->context->cpus->len; i++)
    was_blind |= restore (self, &self->witnesses[i], g_array_index (self->context->cpus, int, i));
  /* A gap that ended at each check would have every thread looked at anew. */
  if (was_blind || self->has_unwatched_cpu)
    weft_tasks_lose (self->context->tasks, since_ns,
                     weft_now_ns () + (self->has_unwatched_cpu ? 2 * CHECK_PERIOD_NS : 0), 0);
}

void
weft_hotplug_step (WeftHotplug *self)
{
  if (self->awaits_return || weft_now_ns () - self->checked_ns >= CHECK_PERIOD_NS)
    weft_hotplug_check (self);
}

static void
add_limit (const WeftHotplug *self, int cpu, const char *rest)
{
  g_autofree char *limit = g_strdup_printf ("CPU %d %s", cpu, rest);

  if (cpu != NO_CPU)
    weft_writer_add_limit (self->context->writer, limit);
}

void
weft_hotplug_write_limits (const WeftHotplug *self)
{
  add_limit (
      self, self->departed,
      "went offline during the recording. The number of CPUs, and each share of them, still counts it.");
  add_limit (self, self->returned,
             "came back online, and the moment until Weft had resumed watching it is unknown.");
  add_limit (
      self, self->unwatched_cpu,
      "was offline when the recording began, so Weft cannot watch it, and the time that it was online is "
      "unknown. Start a new recording.");
}
