#include "collect/engines/perf/sideband.h"

#include <sys/sysmacros.h>

#include "collect/kernel/procfs.h"

#define MAX_NAMED_EXECS 3
#define RING_BYTES (1u << 20)

typedef struct
{
  struct perf_event_header header;
  pid_t pid, parent_pid, tid, parent_tid;
} TaskRecord;

typedef struct
{
  struct perf_event_header header;
  pid_t pid, tid;
  char name[];
} NameRecord;

typedef struct
{
  struct perf_event_header header;
  pid_t pid, tid;
  guint64 start, size, offset;
  guint32 major, minor;
  guint64 inode, generation;
  guint32 protection, flags;
  char path[];
} MapRecord;

/* Never ask for build ids. Many kernels then mark the record as holding one for every later listener too, and
 * an unrelated `perf record` aborts. For the same reason, that mark on our own records means nothing. */
struct perf_event_attr
weft_sideband_event (void)
{
  struct perf_event_attr attr = weft_perf_event (PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);

  attr.exclude_kernel = attr.exclude_hv = 1;
  attr.task = attr.comm = attr.comm_exec = attr.mmap = attr.mmap2 = 1;
  return attr;
}

static void
deliver_birth (WeftTasks *tasks, gint64 time_ns, const TaskRecord *record)
{
  WeftTask *parent = weft_tasks_find (tasks, record->parent_tid);

  if (parent != NULL && record->pid > 0 && record->tid > 0)
    weft_tasks_born (tasks, time_ns, parent, record->pid, record->tid);
}

static void
deliver_name (WeftTasks *tasks, guint cpu, gint64 time_ns, const NameRecord *record)
{
  WeftProcess *process = weft_tasks_find_process (tasks, record->pid);
  WeftTask *task = weft_tasks_find (tasks, record->tid);

  if (process != NULL && (record->header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0)
    weft_tasks_exec (tasks, time_ns, process, cpu, record->name);
  else if (task != NULL)
    weft_tasks_rename (tasks, time_ns, task, record->name);
}

static void
deliver_mapping (WeftTasks *tasks, gint64 time_ns, const MapRecord *record)
{
  WeftProcess *process = weft_tasks_find_process (tasks, record->pid);
  const WeftMapping mapping = {
    record->start, record->size,       record->offset, record->path, makedev (record->major, record->minor),
    record->inode, record->generation, time_ns
  };

  if (process != NULL)
    weft_tasks_map (tasks, time_ns, process, &mapping);
}

void
weft_sideband_deliver (WeftTasks *tasks, guint cpu, gint64 time_ns, const struct perf_event_header *header)
{
  if (header->type == PERF_RECORD_FORK)
    deliver_birth (tasks, time_ns, (const TaskRecord *) header);
  else if (header->type == PERF_RECORD_COMM)
    deliver_name (tasks, cpu, time_ns, (const NameRecord *) header);
  else if (header->type == PERF_RECORD_MMAP2)
    deliver_mapping (tasks, time_ns, (const MapRecord *) header);
}

pid_t
weft_sideband_subject (const struct perf_event_header *header)
{
  return ((const TaskRecord *) header)->tid;
}

pid_t
weft_sideband_next (const struct perf_event_header *header)
{
  return ((const pid_t *) (header + 1))[1];
}

gboolean
weft_sideband_is_privileged_exec (WeftSourceContext *context, const struct perf_event_header *header,
                                  const char *consequence)
{
  const TaskRecord *record = (const TaskRecord *) header;
  g_autofree char *limit = NULL;
  WeftProcStat stat;

  if (record->tid != record->pid || weft_tasks_find (context->tasks, record->tid) == NULL
      || !weft_proc_stat (record->pid, record->tid, &stat) || stat.is_exiting)
    return FALSE;
  limit = g_strdup_printf (
      "“%s” (%d) gained privilege when it started, so from then on it %s. The bpf engine, with "
      "sudo, records such programs.",
      stat.name, record->pid, consequence);
  if (context->n_privileged_execs++ < MAX_NAMED_EXECS)
    weft_writer_add_limit (context->writer, limit);
  return TRUE;
}

pid_t
weft_sideband_current (const struct perf_event_header *header)
{
  const pid_t *end = (const pid_t *) ((const guint8 *) header + header->size - sizeof (guint64));

  return end[-1];
}

static void
on_record (gpointer data, guint cpu, gint64 time_ns, const struct perf_event_header *header)
{
  const WeftSourceContext *context = data;

  weft_sideband_deliver (context->tasks, cpu, time_ns, header);
}

static void
on_record_or_exit (gpointer data, guint cpu, gint64 time_ns, const struct perf_event_header *header)
{
  if (header->type == PERF_RECORD_EXIT)
    weft_sideband_is_privileged_exec (data, header, "has no samples, and stacks only for long waits");
  else
    on_record (data, cpu, time_ns, header);
}

WeftPerfRings *
weft_sideband_rings_new (WeftSourceContext *context, gboolean has_thread_events, GError **error)
{
  static const WeftPerfHandler handlers[] = {
    { on_record, FALSE, RING_BYTES, WEFT_SIDEBAND_MAX_RECORD_BYTES, .is_cpu_wide = TRUE },
    { on_record_or_exit, FALSE, RING_BYTES, WEFT_SIDEBAND_MAX_RECORD_BYTES },
  };
  const struct perf_event_attr attr = weft_sideband_event ();
  WeftPerfRings *rings = weft_perf_rings_new (context, &handlers[has_thread_events], context, error);
  const int code = rings != NULL ? weft_perf_rings_add (rings, &attr, 0, WEFT_PERF_EVERY_TASK, NULL) : 0;

  if (code == 0)
    return rings;
  weft_perf_rings_free (rings);
  weft_perf_fail (error, code, "follow new threads");
  return NULL;
}
