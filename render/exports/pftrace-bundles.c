#include "render/exports/pftrace-bundles.h"

#define EVENTS_PER_BUNDLE 4096
#define DEFAULT_PRIO 120 /* the format needs one, and a recording has none */

static const WeftTrackId idle = { .name = (char *) "swapper" };

typedef struct
{
  guint number;
  const WeftTrackId *task;
  /* The switch to `task` is held back, since a switch to idle and one from it at the same time are one. */
  gint64 switch_ns;
  guint prev_state;
  gboolean is_held;
  /* The open bundle. */
  guint n_events;
  gint64 last_switch_ns;
  gint64 last_waking_ns;
  GHashTable *names; /* WeftTrackId -> its place in the table, plus 1 */
  GByteArray *table;
  GByteArray *events;
  GByteArray *columns[PF_COMPACT_N_FIELDS];
} Cpu;

struct WeftBundles
{
  WeftPackets *packets;
  gint64 from_ns;
  Cpu *cpus[WEFT_MAX_CPUS];
};

WeftBundles *
weft_bundles_new (WeftPackets *packets, gint64 from_ns)
{
  WeftBundles *self = g_new0 (WeftBundles, 1);

  self->packets = packets;
  self->from_ns = from_ns;
  return self;
}

static void
open_bundle (Cpu *cpu)
{
  cpu->n_events = 0;
  cpu->last_switch_ns = cpu->last_waking_ns = 0;
  cpu->names = g_hash_table_new (NULL, NULL);
  cpu->table = g_byte_array_new ();
  cpu->events = g_byte_array_new ();
  weft_protobuf_put_number (cpu->events, PF_BUNDLE_CPU, cpu->number);
}

static void
close_bundle (const WeftBundles *self, Cpu *cpu)
{
  for (guint i = 0; i < PF_COMPACT_N_FIELDS; i++)
    if (cpu->columns[i] != NULL)
      weft_protobuf_take (cpu->table, i, g_steal_pointer (&cpu->columns[i]));
  weft_protobuf_take (cpu->events, PF_BUNDLE_COMPACT_SCHED, cpu->table);
  weft_packets_put (self->packets, -1, PF_PACKET_FTRACE_EVENTS, cpu->events);
  g_hash_table_unref (cpu->names);
}

static void
put (Cpu *cpu, guint column, gint64 value)
{
  if (cpu->columns[column] == NULL)
    cpu->columns[column] = g_byte_array_new ();
  weft_protobuf_put_varint (cpu->columns[column], (guint64) value);
}

static guint
intern (Cpu *cpu, const WeftTrackId *task)
{
  guint place = GPOINTER_TO_UINT (g_hash_table_lookup (cpu->names, task));

  if (place == 0)
    {
      place = g_hash_table_size (cpu->names) + 1;
      g_hash_table_insert (cpu->names, (gpointer) task, GUINT_TO_POINTER (place));
      weft_packets_put_text (cpu->table, PF_COMPACT_INTERN_TABLE, task->name);
    }
  return place - 1;
}

static void
release_switch (Cpu *cpu)
{
  if (!cpu->is_held)
    return;
  put (cpu, PF_COMPACT_SWITCH_TIMESTAMP, cpu->switch_ns - cpu->last_switch_ns);
  put (cpu, PF_COMPACT_SWITCH_PREV_STATE, cpu->prev_state);
  put (cpu, PF_COMPACT_SWITCH_NEXT_PID, cpu->task->tid);
  put (cpu, PF_COMPACT_SWITCH_NEXT_PRIO, DEFAULT_PRIO);
  put (cpu, PF_COMPACT_SWITCH_NEXT_COMM, intern (cpu, cpu->task));
  cpu->last_switch_ns = cpu->switch_ns;
  cpu->is_held = FALSE;
}

/* Returns the CPU, with room for an event. Perfetto takes a CPU's first packed switch only as word of who is
 * on it, so that one goes to the idle task. */
static Cpu *
find_cpu (WeftBundles *self, guint number)
{
  Cpu *cpu = self->cpus[number];

  if (cpu == NULL)
    {
      cpu = self->cpus[number] = g_new (Cpu, 1);
      *cpu = (Cpu){ number, &idle, self->from_ns, .is_held = TRUE };
      open_bundle (cpu);
      release_switch (cpu);
    }
  if (cpu->n_events++ == EVENTS_PER_BUNDLE)
    {
      release_switch (cpu);
      close_bundle (self, cpu);
      open_bundle (cpu);
    }
  return cpu;
}

void
weft_bundles_free (WeftBundles *self)
{
  for (guint i = 0; i < WEFT_MAX_CPUS; i++)
    if (self->cpus[i] != NULL)
      {
        release_switch (self->cpus[i]);
        close_bundle (self, self->cpus[i]);
        g_free (self->cpus[i]);
      }
  g_free (self);
}

gboolean
weft_bundles_is_idle (const WeftBundles *self, guint cpu)
{
  return self->cpus[cpu] == NULL || self->cpus[cpu]->task == &idle;
}

void
weft_bundles_switch (WeftBundles *self, guint number, gint64 time_ns, guint prev_state,
                     const WeftTrackId *next)
{
  Cpu *cpu = find_cpu (self, number);

  if (!cpu->is_held || cpu->task != &idle || cpu->switch_ns != time_ns)
    {
      release_switch (cpu);
      cpu->switch_ns = time_ns;
      cpu->prev_state = prev_state;
      cpu->is_held = TRUE;
    }
  cpu->task = next != NULL ? next : &idle;
}

static void
put_unpacked (Cpu *cpu, guint field, gint64 time_ns, const WeftBundleWake *wake)
{
  GByteArray *event = g_byte_array_new (), *fields = g_byte_array_new ();

  weft_packets_put_text (fields, PF_WAKE_COMM, wake->task->name);
  weft_protobuf_put_number (fields, PF_WAKE_PID, (guint64) wake->task->tid);
  weft_protobuf_put_number (fields, PF_WAKE_PRIO, DEFAULT_PRIO);
  weft_protobuf_put_number (fields, PF_WAKE_TARGET_CPU, wake->target_cpu);
  weft_protobuf_put_number (event, PF_FTRACE_TIMESTAMP, (guint64) time_ns);
  weft_protobuf_put_number (event, PF_FTRACE_PID, (guint64) wake->waker_tid);
  weft_protobuf_put_number (event, PF_FTRACE_FLAGS, wake->in_interrupt ? PF_FLAG_HARDIRQ : 0);
  weft_protobuf_take (event, field, fields);
  weft_protobuf_take (cpu->events, PF_BUNDLE_EVENT, event);
}

/* The packed form has no waker: it means the task on the CPU. */
void
weft_bundles_wake (WeftBundles *self, guint number, gint64 time_ns, const WeftBundleWake *wake)
{
  Cpu *cpu = find_cpu (self, number);

  if (wake->is_birth)
    put_unpacked (cpu, PF_FTRACE_SCHED_WAKEUP_NEW, time_ns, wake);
  if (wake->is_birth || wake->waker_tid != cpu->task->tid)
    {
      put_unpacked (cpu, PF_FTRACE_SCHED_WAKING, time_ns, wake);
      return;
    }
  put (cpu, PF_COMPACT_WAKING_TIMESTAMP, time_ns - cpu->last_waking_ns);
  put (cpu, PF_COMPACT_WAKING_PID, wake->task->tid);
  put (cpu, PF_COMPACT_WAKING_TARGET_CPU, wake->target_cpu);
  put (cpu, PF_COMPACT_WAKING_PRIO, DEFAULT_PRIO);
  put (cpu, PF_COMPACT_WAKING_COMM, intern (cpu, wake->task));
  put (cpu, PF_COMPACT_WAKING_FLAGS, wake->in_interrupt ? PF_FLAG_HARDIRQ : 0);
  cpu->last_waking_ns = time_ns;
}
