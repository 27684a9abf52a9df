#include "analyze/timeline/thread-table.h"

#include "trace/stream.h"
#include "trace/util/error.h"

#define KEY(id) GSIZE_TO_POINTER (id)
/* Sums of nanoseconds overflow at 292 years. */
#define MAX_YEARS 200
#define NS_PER_YEAR (365.25 * 24 * 3600 * 1e9)

typedef struct
{
  WeftDictionary *dictionary;
  gint64 duration_ns;
  GPtrArray *threads;
  GHashTable *live;      /* tid -> WeftThread */
  GHashTable *processes; /* pid -> the first WeftThread of its latest lifetime, which holds the name */
  GPtrArray *firsts;     /* that first thread, for each of `threads` */
  guint64 n_marks;
  guint64 n_mark_bytes;
  guint64 n_polls;
  gint64 polled_ns;
} ThreadTable;

gboolean
weft_thread_table_begins_thread (const WeftRecord *start, const WeftThread *live)
{
  const guint64 tid = start->thread_start.tid;
  const guint64 pid = start->thread_start.pid;

  if (tid == 0 || tid > G_MAXINT || pid > G_MAXINT)
    return FALSE;
  return live == NULL || start->thread_start.reason == WEFT_START_BORN || (int) pid != live->pid;
}

static void
rename_thread (ThreadTable *self, guint64 tid, guint64 name_id)
{
  WeftThread *thread = g_hash_table_lookup (self->live, KEY (tid));
  const char *name = weft_dictionary_name (self->dictionary, WEFT_NAME_THREAD, name_id);
  WeftThread *first;

  if (thread == NULL || name == NULL)
    return;
  thread->name = name;
  first = self->firsts->pdata[thread->index];
  if (thread->tid == thread->pid || *first->process == '\0')
    first->process = name;
}

/* Until settle_labels(), the first thread of a process holds its label and role, or NULL. */
static void
label_process (ThreadTable *self, guint64 pid, guint64 text_id, guint64 role_id)
{
  WeftThread *first = g_hash_table_lookup (self->processes, KEY (pid));

  if (first == NULL)
    return;
  first->process_label = weft_dictionary_name (self->dictionary, WEFT_NAME_THREAD, text_id);
  first->role = weft_dictionary_name (self->dictionary, WEFT_NAME_THREAD, role_id != 0 ? role_id : text_id);
}

/* Goes backwards, so that the first thread of each process is the last to change. */
static void
settle_labels (ThreadTable *self)
{
  for (guint i = self->threads->len; i-- > 0;)
    {
      WeftThread *thread = self->threads->pdata[i];
      const WeftThread *first = self->firsts->pdata[i];
      const gboolean has_label = first->process_label != NULL && first->role != NULL;
      const gboolean takes_label = has_label && g_str_equal (thread->name, first->process);

      thread->process = first->process;
      thread->label = takes_label ? first->process_label : thread->name;
      thread->role = takes_label ? first->role : thread->name;
      thread->process_label = has_label ? first->process_label : first->process;
    }
}

static void
end_thread (ThreadTable *self, guint64 tid, gint64 time_ns)
{
  WeftThread *thread = g_hash_table_lookup (self->live, KEY (tid));

  if (thread == NULL)
    return;
  thread->end_ns = time_ns;
  g_hash_table_remove (self->live, KEY (tid));
}

static void
begin_thread (ThreadTable *self, const WeftRecord *record)
{
  const guint64 tid = record->thread_start.tid;
  const guint64 pid = record->thread_start.pid;
  WeftThread *thread = g_new (WeftThread, 1);

  *thread = (WeftThread){
    .index = self->threads->len,
    .pid = (int) pid,
    .tid = (int) tid,
    .name = "",
    .process = "",
    .start_ns = record->time_ns,
    .end_ns = self->duration_ns,
  };
  if (record->thread_start.reason == WEFT_START_BORN)
    thread->parent = g_hash_table_lookup (self->live, KEY (record->thread_start.parent_tid));
  end_thread (self, tid, record->time_ns);
  g_hash_table_insert (self->live, KEY (tid), thread);
  if ((tid == pid && record->thread_start.reason == WEFT_START_BORN)
      || !g_hash_table_contains (self->processes, KEY (pid)))
    g_hash_table_insert (self->processes, KEY (pid), thread);
  g_ptr_array_add (self->threads, thread);
  g_ptr_array_add (self->firsts, g_hash_table_lookup (self->processes, KEY (pid)));
}

static void
count_event (ThreadTable *self, const WeftRecord *record)
{
  switch (record->type)
    {
    case WEFT_RECORD_THREAD_START:
      if (weft_thread_table_begins_thread (record,
                                           g_hash_table_lookup (self->live, KEY (record->thread_start.tid))))
        begin_thread (self, record);
      rename_thread (self, record->thread_start.tid, record->thread_start.name);
      break;
    case WEFT_RECORD_THREAD_END:
      end_thread (self, record->thread_end.tid, record->time_ns);
      break;
    case WEFT_RECORD_THREAD_NAME:
      rename_thread (self, record->thread_name.tid, record->thread_name.name);
      break;
    case WEFT_RECORD_EXEC:
      rename_thread (self, record->exec.pid, record->exec.name);
      label_process (self, record->exec.pid, 0, 0);
      break;
    case WEFT_RECORD_LABEL:
      label_process (self, record->label.pid, record->label.text, record->label.role);
      break;
    default:
      break;
    }
}

static gboolean
check_demands (ThreadTable *self, const WeftRecording *recording, const WeftRecord *record, GError **error)
{
  if (record->type == WEFT_RECORD_THREAD_START)
    return weft_recording_allows (recording, WEFT_DEMAND_THREADS, self->threads->len, error);
  if (record->type == WEFT_RECORD_MARK)
    {
      self->n_mark_bytes += record->n_bytes;
      return weft_recording_allows (recording, WEFT_DEMAND_MARKS, ++self->n_marks, error)
             && weft_recording_allows (recording, WEFT_DEMAND_MARK_TEXT, self->n_mark_bytes, error);
    }
  if (record->type != WEFT_RECORD_CPU_TIMES || record->time_ns == self->polled_ns)
    return TRUE;
  self->polled_ns = record->time_ns;
  return weft_recording_allows (recording, WEFT_DEMAND_POLLS, ++self->n_polls, error);
}

static gboolean
check_total_time (const WeftRecording *recording, const GPtrArray *threads, GError **error)
{
  const double cpus_ns = (double) weft_recording_duration_ns (recording)
                         * (double) MAX (weft_recording_number (recording, WEFT_PROPERTY_CPUS), 1);
  double lives_ns = 0;

  for (guint i = 0; i < threads->len; i++)
    {
      const WeftThread *thread = threads->pdata[i];

      lives_ns += (double) (thread->end_ns - thread->start_ns);
    }
  return MAX (lives_ns, cpus_ns) <= MAX_YEARS * NS_PER_YEAR
         || weft_fail (error, WEFT_ERROR_CORRUPT,
                       "the time of the recording's threads or CPUs adds up to over %d years, more than Weft "
                       "can count; get a fresh copy, or record for less time",
                       MAX_YEARS);
}

GPtrArray *
weft_thread_table_read (WeftRecording *recording, GError **error)
{
  g_autoptr (WeftStream) stream = weft_stream_new (recording, WEFT_PART_APP);
  g_autoptr (GPtrArray) threads = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GPtrArray) firsts = g_ptr_array_new ();
  g_autoptr (GHashTable) live = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) processes = g_hash_table_new (NULL, NULL);
  ThreadTable table = {
    .dictionary = weft_recording_dictionary (recording),
    .duration_ns = weft_recording_duration_ns (recording),
    .threads = threads,
    .live = live,
    .processes = processes,
    .firsts = firsts,
  };
  GError *failure = NULL;
  WeftRecord record;

  while (weft_stream_next (stream, &record, &failure))
    {
      count_event (&table, &record);
      if (!check_demands (&table, recording, &record, error))
        return NULL;
    }
  if (failure != NULL)
    {
      g_propagate_error (error, failure);
      return NULL;
    }
  settle_labels (&table);
  return check_total_time (recording, threads, error) ? g_steal_pointer (&threads) : NULL;
}
