#include "collect/import/pftrace-events.h"

#include <poll.h>
#include <sched.h>
#include <string.h>

#include "collect/kernel/procfs.h"
#include "trace/util/error.h"
#include "trace/util/pftrace-fields.h"
#include "trace/util/sorter.h"

#define MAX_TEXT_BYTES 4096
#define MAX_NAMES 65536 /* in one bundle, for which the recorder allows far fewer */
#define MAX_ID 999999999
#define MAX_TIME_NS (G_GUINT64_CONSTANT (2270000000) * 1000000000)
#define EVENTS_PER_CHECK 4096
#define N_EVENT_FIELDS 8

/* Where an event's message has the parts of a WeftLine; 0 where it has none. */
typedef struct
{
  guint field;
  WeftLineKind kind;
  guint8 tid, name, other_tid, other_name, number;
  WeftIrqKind irq;
} Layout;

static const Layout layouts[] = {
  { PF_FTRACE_SCHED_SWITCH, WEFT_LINE_SWITCH, .name = 1, .tid = 2, .number = 4, .other_name = 5,
    .other_tid = 6 },
  { PF_FTRACE_SCHED_WAKING, WEFT_LINE_WAKING, PF_WAKE_PID, PF_WAKE_COMM, .number = PF_WAKE_TARGET_CPU },
  { PF_FTRACE_SCHED_WAKEUP, WEFT_LINE_WAKEUP, PF_WAKE_PID, PF_WAKE_COMM, .number = PF_WAKE_TARGET_CPU },
  { PF_FTRACE_SCHED_WAKEUP_NEW, WEFT_LINE_FORK, PF_WAKE_PID, PF_WAKE_COMM },
  { PF_FTRACE_SCHED_PROCESS_FORK, WEFT_LINE_FORK, .name = 3, .tid = 4 },
  { PF_FTRACE_SCHED_PROCESS_EXEC, WEFT_LINE_EXEC, .name = 1, .tid = 2, .other_tid = 3 },
  { PF_FTRACE_TASK_NEWTASK, WEFT_LINE_FORK, .tid = 1, .name = 2, .number = 3 },
  { PF_FTRACE_TASK_RENAME, WEFT_LINE_NAME, .tid = 1, .name = 3 },
  { PF_FTRACE_PRINT, WEFT_LINE_MARK, .name = 2 },
  { PF_FTRACE_IRQ_HANDLER_ENTRY, WEFT_LINE_IRQ_ENTRY, .irq = WEFT_IRQ_DEVICE },
  { PF_FTRACE_IRQ_HANDLER_EXIT, WEFT_LINE_IRQ_EXIT, .irq = WEFT_IRQ_DEVICE },
  { PF_FTRACE_SOFTIRQ_ENTRY, WEFT_LINE_IRQ_ENTRY, .irq = WEFT_IRQ_SOFT },
  { PF_FTRACE_SOFTIRQ_EXIT, WEFT_LINE_IRQ_EXIT, .irq = WEFT_IRQ_SOFT },
  { PF_FTRACE_HRTIMER_EXPIRE_ENTRY, WEFT_LINE_IRQ_ENTRY, .irq = WEFT_IRQ_TIMER },
  { PF_FTRACE_HRTIMER_EXPIRE_EXIT, WEFT_LINE_IRQ_EXIT, .irq = WEFT_IRQ_TIMER },
};

/* In the sorter, its two names follow it, each with its end. */
typedef struct
{
  guint64 number;
  gint32 current; /* WEFT_NO_ID in the packed form, where it is whoever the last switch put on the CPU */
  gint32 tid;
  gint32 other_tid;
  guint16 cpu;
  guint8 kind;    /* WeftLineKind */
  guint8 context; /* WeftContext */
} Event;

typedef struct
{
  gboolean has_bundles;
  guint64 last_ns; /* of the bundles so far */
  /* As the sorted events go by. */
  gboolean has_lost;
  int tid; /* or WEFT_NO_ID */
  char name[WEFT_TASK_NAME_BYTES];
} Cpu;

struct WeftPftraceEvents
{
  const WeftImportRequest *request;
  WeftSurvey *survey;
  WeftSorter *sorter;
  GByteArray *item;
  GArray *names;    /* of WeftBytes: the open bundle's table */
  GHashTable *pids; /* by tid */
  guint64 size;
  guint64 n_added;
  guint64 n_given;
  Cpu cpus[WEFT_MAX_CPUS];
};

WeftPftraceEvents *
weft_pftrace_events_new (const WeftImportRequest *request, WeftSurvey *survey, FILE *scratch)
{
  WeftPftraceEvents *self = g_new0 (WeftPftraceEvents, 1);

  self->request = request;
  self->survey = survey;
  self->sorter = weft_sorter_new (scratch, WEFT_SORTER_RUN_BYTES);
  self->item = g_byte_array_new ();
  self->names = g_array_new (FALSE, FALSE, sizeof (WeftBytes));
  self->pids = g_hash_table_new (NULL, NULL);
  for (guint i = 0; i < WEFT_MAX_CPUS; i++)
    self->cpus[i].tid = WEFT_NO_ID;
  return self;
}

void
weft_pftrace_events_free (WeftPftraceEvents *self)
{
  weft_sorter_free (self->sorter);
  g_byte_array_unref (self->item);
  g_array_unref (self->names);
  g_hash_table_unref (self->pids);
  g_free (self);
}

guint64
weft_pftrace_events_size (const WeftPftraceEvents *self)
{
  return self->size;
}

guint
weft_pftrace_events_n_threads (const WeftPftraceEvents *self)
{
  return g_hash_table_size (self->pids);
}

static void
tell (const WeftPftraceEvents *self, WeftLineKind kind, guint cpu)
{
  weft_survey_take (self->survey, &(WeftLine){ kind, .header.cpu = cpu });
}

static void
append_text (GByteArray *item, WeftBytes text, gsize max_bytes)
{
  if (text.size > 0)
    g_byte_array_append (item, text.at, (guint) strnlen ((const char *) text.at, MIN (text.size, max_bytes)));
  g_byte_array_append (item, (const guint8 *) "", 1);
}

/* Only a mark or the path of an exec needs more room than a task's name. */
static void
add (WeftPftraceEvents *self, guint64 time_ns, const Event *event, WeftBytes name, WeftBytes other_name)
{
  const gboolean is_long = event->kind == WEFT_LINE_MARK || event->kind == WEFT_LINE_EXEC;

  g_byte_array_set_size (self->item, 0);
  g_byte_array_append (self->item, (const guint8 *) event, sizeof *event);
  append_text (self->item, name, is_long ? MAX_TEXT_BYTES : WEFT_TASK_NAME_BYTES - 1);
  append_text (self->item, other_name, WEFT_TASK_NAME_BYTES - 1);
  weft_sorter_add (self->sorter, (gint64) time_ns, 0, self->item->data, self->item->len);
  self->size += self->item->len;
  self->n_added++;
  self->cpus[event->cpu].last_ns = MAX (self->cpus[event->cpu].last_ns, time_ns);
}

static void
add_plain (WeftPftraceEvents *self, guint64 time_ns, guint cpu, WeftLineKind kind)
{
  add (self, time_ns, &(Event){ .cpu = cpu, .kind = kind }, (WeftBytes){ NULL }, (WeftBytes){ NULL });
}

static WeftContext
context_of (guint64 flags)
{
  return (flags & (PF_FLAG_HARDIRQ | PF_FLAG_SOFTIRQ | PF_FLAG_NMI)) != 0 ? WEFT_CONTEXT_INTERRUPT
                                                                          : WEFT_CONTEXT_TASK;
}

static const Layout *
find_layout (WeftBytes message, WeftBytes *body)
{
  static const Layout other = { 0, WEFT_LINE_OTHER };
  WeftField field;

  while (weft_wire_read_field (&message, &field))
    for (gsize i = 0; i < G_N_ELEMENTS (layouts); i++)
      if (layouts[i].field == field.number)
        {
          *body = field.bytes;
          return &layouts[i];
        }
  return &other;
}

static gboolean
read_event (WeftPftraceEvents *self, guint cpu, WeftBytes message)
{
  WeftField head[PF_FTRACE_FLAGS + 1], fields[N_EVENT_FIELDS];
  WeftBytes body = { NULL };
  const Layout *layout = find_layout (message, &body);

  if (!weft_wire_index (message, head, G_N_ELEMENTS (head)) || !weft_wire_index (body, fields, N_EVENT_FIELDS)
      || head[PF_FTRACE_TIMESTAMP].value > MAX_TIME_NS || head[PF_FTRACE_PID].value > MAX_ID
      || fields[layout->tid].value > MAX_ID || fields[layout->other_tid].value > MAX_ID)
    return FALSE;
  add (self, head[PF_FTRACE_TIMESTAMP].value,
       &(Event){ layout->irq != 0 ? layout->irq : fields[layout->number].value,
                 (gint32) head[PF_FTRACE_PID].value, (gint32) fields[layout->tid].value,
                 (gint32) fields[layout->other_tid].value, cpu, layout->kind,
                 head[PF_FTRACE_FLAGS].number != 0 ? context_of (head[PF_FTRACE_FLAGS].value)
                                                   : WEFT_CONTEXT_UNKNOWN },
       fields[layout->name].bytes, fields[layout->other_name].bytes);
  return TRUE;
}

/* Reads the next time, task and name from the three columns with these numbers. */
static gboolean
read_row (const WeftPftraceEvents *self, WeftField *columns, const guint numbers[3], guint64 *time_ns,
          gint32 *tid, WeftBytes *name)
{
  guint64 delta_ns, id, index;

  if (!weft_wire_read_varint (&columns[numbers[0]].bytes, &delta_ns)
      || !weft_wire_read_varint (&columns[numbers[1]].bytes, &id)
      || !weft_wire_read_varint (&columns[numbers[2]].bytes, &index) || id > MAX_ID
      || index >= self->names->len)
    return FALSE;
  *time_ns += delta_ns;
  *tid = (gint32) id;
  *name = g_array_index (self->names, WeftBytes, index);
  return *time_ns <= MAX_TIME_NS;
}

static gboolean
read_compact (WeftPftraceEvents *self, guint cpu, WeftBytes message)
{
  static const guint switches[] = { PF_COMPACT_SWITCH_TIMESTAMP, PF_COMPACT_SWITCH_NEXT_PID,
                                    PF_COMPACT_SWITCH_NEXT_COMM };
  static const guint wakings[] = { PF_COMPACT_WAKING_TIMESTAMP, PF_COMPACT_WAKING_PID,
                                   PF_COMPACT_WAKING_COMM };
  WeftField columns[PF_COMPACT_N_FIELDS], field;
  WeftBytes name;
  guint64 flags;

  if (!weft_wire_index (message, columns, PF_COMPACT_N_FIELDS))
    return FALSE;
  g_array_set_size (self->names, 0);
  while (weft_wire_read_field (&message, &field) && self->names->len < MAX_NAMES)
    if (field.number == PF_COMPACT_INTERN_TABLE)
      g_array_append_val (self->names, field.bytes);
  for (guint64 time_ns = 0; columns[PF_COMPACT_SWITCH_TIMESTAMP].bytes.size > 0;)
    {
      Event event = { .current = WEFT_NO_ID, .cpu = cpu, .kind = WEFT_LINE_SWITCH };

      if (!read_row (self, columns, switches, &time_ns, &event.other_tid, &name)
          || !weft_wire_read_varint (&columns[PF_COMPACT_SWITCH_PREV_STATE].bytes, &event.number))
        return FALSE;
      add (self, time_ns, &event, (WeftBytes){ NULL }, name);
    }
  for (guint64 time_ns = 0; columns[PF_COMPACT_WAKING_TIMESTAMP].bytes.size > 0;)
    {
      Event event = { .current = WEFT_NO_ID, .cpu = cpu, .kind = WEFT_LINE_WAKING };

      if (!read_row (self, columns, wakings, &time_ns, &event.tid, &name))
        return FALSE;
      /* Older recorders keep no flags. */
      if (weft_wire_read_varint (&columns[PF_COMPACT_WAKING_FLAGS].bytes, &flags))
        event.context = context_of (flags);
      add (self, time_ns, &event, name, (WeftBytes){ NULL });
    }
  return TRUE;
}

/* What is damaged is also lost: a packed switch says nothing without the one before it. */
static void
lose_damaged (WeftPftraceEvents *self, guint cpu)
{
  tell (self, WEFT_LINE_DAMAGED, 0);
  add_plain (self, self->cpus[cpu].last_ns, cpu, WEFT_LINE_LOST);
}

/* A bundle says where the one before it ended, which shows those that were overwritten or dropped. */
static void
read_bundle (WeftPftraceEvents *self, WeftBytes message)
{
  WeftField fields[PF_BUNDLE_PREVIOUS_END + 1], field;
  const gboolean is_whole = weft_wire_index (message, fields, G_N_ELEMENTS (fields));
  const guint64 previous_ns = fields[PF_BUNDLE_PREVIOUS_END].value;
  const guint cpu = (guint) MIN (fields[PF_BUNDLE_CPU].value, WEFT_MAX_CPUS);

  if (cpu == WEFT_MAX_CPUS || previous_ns > MAX_TIME_NS)
    {
      tell (self, WEFT_LINE_DAMAGED, 0);
      return;
    }
  if (!self->cpus[cpu].has_bundles && previous_ns > 0)
    add_plain (self, previous_ns, cpu, WEFT_LINE_BUFFER_STARTED);
  if (fields[PF_BUNDLE_LOST_EVENTS].value != 0 || previous_ns > self->cpus[cpu].last_ns)
    add_plain (self, self->cpus[cpu].last_ns, cpu, WEFT_LINE_LOST);
  self->cpus[cpu].has_bundles = TRUE;
  if (!is_whole || !read_compact (self, cpu, fields[PF_BUNDLE_COMPACT_SCHED].bytes))
    lose_damaged (self, cpu);
  while (weft_wire_read_field (&message, &field))
    if (field.number == PF_BUNDLE_EVENT && !read_event (self, cpu, field.bytes))
      lose_damaged (self, cpu);
}

static void
read_tree (WeftPftraceEvents *self, WeftBytes message)
{
  WeftField entry, fields[PF_TREE_THREAD_TGID + 1];

  while (weft_wire_read_field (&message, &entry))
    if (entry.number <= PF_TREE_THREAD && weft_wire_index (entry.bytes, fields, G_N_ELEMENTS (fields)))
      {
        const guint64 tid = fields[PF_TREE_THREAD_TID].value;
        const guint64 pid =
            fields[entry.number == PF_TREE_THREAD ? PF_TREE_THREAD_TGID : PF_TREE_PROCESS_PID].value;

        if (tid <= MAX_ID && pid <= MAX_ID
            && weft_import_allows (self->request, WEFT_BOUND_THREADS, g_hash_table_size (self->pids), NULL))
          g_hash_table_insert (self->pids, GINT_TO_POINTER (tid), GINT_TO_POINTER (pid));
      }
}

static void
read_system (const WeftPftraceEvents *self, WeftBytes message)
{
  WeftField fields[PF_SYSTEM_NUM_CPUS + 1];
  char text[24];

  weft_wire_index (message, fields, G_N_ELEMENTS (fields));
  g_snprintf (text, sizeof text, "%" G_GUINT64_FORMAT, fields[PF_SYSTEM_NUM_CPUS].value);
  weft_survey_take (self->survey,
                    &(WeftLine){ WEFT_LINE_PROPERTY, .name = WEFT_PROPERTY_CPUS, .text = text });
}

void
weft_pftrace_events_read (WeftPftraceEvents *self, WeftBytes packet)
{
  WeftBytes rest = packet;
  WeftField field;

  /* A guest's CPUs and tasks have numbers of their own. */
  while (weft_wire_read_field (&rest, &field))
    if (field.number == PF_PACKET_MACHINE_ID && field.value != 0)
      return;
  if (rest.size > 0)
    tell (self, WEFT_LINE_DAMAGED, 0);
  while (weft_wire_read_field (&packet, &field))
    {
      if (field.number == PF_PACKET_FTRACE_EVENTS)
        read_bundle (self, field.bytes);
      else if (field.number == PF_PACKET_PROCESS_TREE)
        read_tree (self, field.bytes);
      else if (field.number == PF_PACKET_SYSTEM_INFO)
        read_system (self, field.bytes);
    }
}

static void
complete_line (WeftLine *line, const Event *event, const Cpu *cpu, char *name)
{
  if (line->kind == WEFT_LINE_SWITCH)
    {
      if (event->current == WEFT_NO_ID)
        {
          line->tid = cpu->tid;
          line->name = cpu->name;
        }
      weft_line_set_state (line, event->number);
      /* The task may have been renamed since it came onto the CPU. */
      if (event->current == WEFT_NO_ID)
        line->name = NULL;
    }
  else if (line->kind == WEFT_LINE_FORK)
    line->is_thread = (event->number & CLONE_THREAD) != 0;
  else if (line->kind == WEFT_LINE_EXEC)
    line->name = weft_line_name_program (name);
  else if (line->kind == WEFT_LINE_NAME && line->tid == 0)
    line->tid = line->header.tid;
  else if (line->kind == WEFT_LINE_MARK)
    {
      line->name = NULL;
      line->kind = weft_line_parse_fields ("tracing_mark_write", g_strchomp (name), line);
    }
}

static gboolean
check_progress (const WeftPftraceEvents *self, GError **error)
{
  const WeftImportRequest *request = self->request;

  if (poll (&(struct pollfd){ request->stop_fd, POLLIN, 0 }, 1, 0) > 0)
    return weft_fail (error, WEFT_ERROR_FAILED, "interrupted; nothing was written");
  if (request->progress != NULL)
    request->progress (request->data, self->n_given, (double) self->n_given / (double) self->n_added);
  return weft_survey_check (self->survey, request, error);
}

static gboolean
give (gpointer data, gint64 time_ns, gpointer item, GError **error)
{
  WeftPftraceEvents *self = data;
  const Event *event = item;
  Cpu *cpu = &self->cpus[event->cpu];
  char *name = (char *) item + sizeof *event;
  const char *other_name = name + strlen (name) + 1;
  const int tid = event->current != WEFT_NO_ID ? event->current : cpu->tid;
  const int pid = GPOINTER_TO_INT (g_hash_table_lookup (self->pids, GINT_TO_POINTER (tid)));
  WeftLine line = {
    event->kind,
    { NULL, tid, pid > 0 ? pid : WEFT_NO_ID, event->cpu, time_ns, event->context },
    .tid = event->tid,
    .other_tid = event->other_tid,
    .name = name,
    .other_name = *other_name != '\0' ? other_name : NULL,
    .number = event->number,
  };

  if (event->kind == WEFT_LINE_LOST)
    *cpu = (Cpu){ .has_lost = TRUE, .tid = WEFT_NO_ID };
  else if (event->kind == WEFT_LINE_BUFFER_STARTED)
    tell (self, WEFT_LINE_BUFFER_STARTED, event->cpu);
  /* A loss lasts until an event tells who is on the CPU. */
  else if (!cpu->has_lost || tid != WEFT_NO_ID || event->kind == WEFT_LINE_SWITCH)
    {
      if (cpu->has_lost)
        tell (self, WEFT_LINE_LOST, event->cpu);
      cpu->has_lost = FALSE;
      complete_line (&line, event, cpu, name);
      weft_survey_take (self->survey, &line);
      if (event->kind == WEFT_LINE_SWITCH)
        {
          cpu->tid = event->other_tid;
          g_strlcpy (cpu->name, other_name, sizeof cpu->name);
        }
      else if (cpu->tid == WEFT_NO_ID || event->kind == WEFT_LINE_EXEC)
        cpu->tid = tid;
    }
  return ++self->n_given % EVENTS_PER_CHECK != 0 || check_progress (self, error);
}

gboolean
weft_pftrace_events_finish (WeftPftraceEvents *self, gboolean is_cut, GError **error)
{
  if (!weft_sorter_drain (self->sorter, give, self, error))
    return FALSE;
  if (is_cut)
    tell (self, WEFT_LINE_DAMAGED, 0);
  /* The bundles that are cut off can be any CPU's. */
  for (guint cpu = 0; cpu < WEFT_MAX_CPUS; cpu++)
    if (self->cpus[cpu].has_lost || (is_cut && self->cpus[cpu].tid != WEFT_NO_ID))
      tell (self, WEFT_LINE_LOST, cpu);
  return weft_survey_check (self->survey, self->request, error);
}
