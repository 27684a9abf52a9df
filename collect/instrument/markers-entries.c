/* Turns the entries of a program's ring into records and controls. */
#include "collect/api/weft.h"
#include "collect/instrument/markers-private.h"
#include "collect/providers/provider.h"
#include "collect/target/controls.h"
#include "collect/target/own-ids.h"

#define MAX_OPEN_SPANS 1024
#define MAX_SERIES 4096
/* The cost of a control itself, in visits to a thread. */
#define VISITS_A_CONTROL 8

G_STATIC_ASSERT (WEFT_ENTRY_MAX_TEXT_BYTES <= WEFT_MAX_MARK_BYTES);

typedef struct
{
  guint32 series;
  gboolean is_written; /* it did not begin in a pause */
} OpenSpan;

WeftMarkerRing *
weft_marker_ring_new (WeftMarkers *markers, WeftMarkerArea *area, guint32 index)
{
  WeftMarkerRing *self = g_new0 (WeftMarkerRing, 1);

  self->markers = markers;
  self->area = area;
  self->open_spans = g_array_new (FALSE, FALSE, sizeof (OpenSpan));
  weft_ring_reader_init (&self->reader, weft_area_ring (area->header, index),
                         (const guint8 *) area->header + weft_area_ring_offset (index),
                         weft_area_ring_capacity (index));
  return self;
}

void
weft_marker_ring_free (gpointer ring)
{
  WeftMarkerRing *self = ring;

  g_array_unref (self->open_spans);
  g_free (self);
}

/* Our id for the thread that a program in another pid namespace calls @own_tid, or 0. */
static pid_t
translate (WeftMarkers *markers, WeftProcess *process, pid_t own_tid, gboolean is_caller)
{
  const WeftTask *task;

  if (process == NULL || markers->n_searches_left == 0)
    return 0;
  markers->n_searches_left--;
  task = is_caller ? weft_tasks_find_caller (markers->context->tasks, process, own_tid)
                   : weft_tasks_find_relative (markers->context->tasks, process, own_tid);
  return task != NULL ? task->tid : 0;
}

/* Returns NULL unless the entry names a thread of the process that the area belongs to. */
static WeftTask *
find_caller (WeftMarkerRing *self, const WeftEntry *entry)
{
  WeftTasks *tasks = self->markers->context->tasks;
  WeftTask *task;

  if (entry->tid != self->own_tid)
    {
      self->own_tid = entry->tid;
      self->tid = self->area->has_own_ids ? 0 : entry->tid;
      self->n_untold = 0;
      g_array_set_size (self->open_spans, 0);
    }
  if (self->tid == 0 && self->area->has_own_ids)
    self->tid = translate (self->markers, weft_tasks_find_process (tasks, self->area->pid), entry->tid, TRUE);
  task = weft_tasks_find (tasks, self->tid);
  return task != NULL && task->process->pid == self->area->pid ? task : NULL;
}

/* The end of any open span may be among the lost. */
static void
lose (WeftMarkerRing *self, guint32 n_marks)
{
  self->markers->n_lost += n_marks;
  self->n_untold += n_marks;
  if (n_marks > 0 && self->open_spans->len > 0)
    g_array_set_size (self->open_spans, 0);
}

/* No pause hides this, since spans from before the pause may be open. */
static void
tell_loss (WeftMarkerRing *self, gint64 time_ns, const WeftTask *task)
{
  const WeftRecord record = { WEFT_RECORD_MARK, time_ns,
                              .mark = { task->tid, MIN (self->n_untold, G_MAXINT32), WEFT_MARK_LOST } };

  if (self->n_untold > 0 && task->introduced)
    {
      weft_tasks_put (self->markers->context->tasks, &record);
      self->markers->n_lost_told += self->n_untold;
    }
  self->n_untold = 0;
}

static void
take_loss (WeftMarkerRing *self, gint64 time_ns, const WeftTask *task, guint32 n_marks)
{
  lose (self, n_marks);
  if (task == NULL || self->markers->n_marks_left == 0)
    return;
  self->markers->n_marks_left--;
  tell_loss (self, time_ns, task);
}

/* Fails when the recording has its fill of series. */
static gboolean
intern_series (WeftMarkers *markers, const char *name, guint64 *series)
{
  *series = name[0] != '\0' ? GPOINTER_TO_UINT (g_hash_table_lookup (markers->series, name)) : 0;
  if (name[0] == '\0' || *series != 0)
    return TRUE;
  if (g_hash_table_size (markers->series) == MAX_SERIES)
    return FALSE;
  *series = weft_definitions_string (markers->context->definitions, name);
  g_hash_table_insert (markers->series, g_strdup (name), GSIZE_TO_POINTER (*series));
  return TRUE;
}

/* Returns whether the span that this ends is in the recording. */
static gboolean
close_span (WeftMarkerRing *self, guint32 series)
{
  for (guint i = self->open_spans->len; i-- > 0;)
    {
      const OpenSpan span = g_array_index (self->open_spans, OpenSpan, i);

      if (span.series != series)
        continue;
      g_array_remove_index (self->open_spans, i);
      return span.is_written;
    }
  return FALSE;
}

/* A span is written whole or not at all: its end goes by its beginning, and not by the pause. */
static void
put_mark (WeftMarkerRing *self, gint64 time_ns, const WeftTask *task, const WeftEntry *entry,
          const WeftEntryStrings *strings)
{
  static const WeftMarkKind kinds[] = {
    [WEFT_ENTRY_MARK] = WEFT_MARK_INSTANT,      [WEFT_ENTRY_SPAN_BEGIN] = WEFT_MARK_SPAN_BEGIN,
    [WEFT_ENTRY_SPAN_END] = WEFT_MARK_SPAN_END, [WEFT_ENTRY_FLAG] = WEFT_MARK_FLAG,
    [WEFT_ENTRY_MESSAGE] = WEFT_MARK_MESSAGE,
  };
  WeftRecord record = { WEFT_RECORD_MARK, time_ns, strings->text, entry->n_text_bytes,
                        .mark = { task->tid, .kind = kinds[entry->type] } };
  WeftProviders *providers = self->markers->context->providers;
  gboolean is_written = !task->muted
                        && weft_markers_provider_keeps (
                            providers, entry->type != WEFT_ENTRY_MARK ? entry->value : 0, entry->detail);

  if (self->markers->n_marks_left == 0 || !intern_series (self->markers, strings->series, &record.mark.series)
      || (entry->type == WEFT_ENTRY_SPAN_BEGIN && self->open_spans->len == MAX_OPEN_SPANS))
    {
      lose (self, 1);
      return;
    }
  self->markers->n_marks_left--;
  if (G_UNLIKELY (self->n_untold > 0))
    tell_loss (self, time_ns, task);
  if (entry->type == WEFT_ENTRY_SPAN_BEGIN)
    g_array_append_vals (self->open_spans, &(OpenSpan){ record.mark.series, is_written }, 1);
  else if (entry->type == WEFT_ENTRY_SPAN_END)
    is_written = close_span (self, record.mark.series) && task->introduced;
  *(entry->type == WEFT_ENTRY_MARK ? &record.mark.id : &record.mark.category) = entry->value;
  if (entry->detail != WEFT_IMPORTANCE_NORMAL && entry->detail <= WEFT_IMPORTANCE_VERBOSE)
    record.mark.importance = entry->detail;
  if (!is_written)
    return;
  weft_tasks_put (self->markers->context->tasks, &record);
  weft_markers_provider_put (providers, task, &record);
}

/* A program may control the global counts, and those of its own family. */
static gboolean
apply_control (WeftMarkerRing *self, gint64 time_ns, const WeftTask *caller, const WeftEntry *entry)
{
  static const WeftAction actions[] = { WEFT_ACTION_START, WEFT_ACTION_STOP, WEFT_ACTION_SUSPEND,
                                        WEFT_ACTION_RESUME };
  WeftTasks *tasks = self->markers->context->tasks;
  WeftControl control = { WEFT_SCOPE_GLOBAL, (pid_t) entry->value, actions[entry->type - WEFT_ENTRY_START] };
  const WeftProcess *process = NULL;
  const WeftTask *task;
  guint n_visits;

  if (control.id == 0)
    control.id = entry->detail == WEFT_PROCESS ? caller->process->pid : caller->tid;
  else if (self->area->has_own_ids)
    control.id = translate (self->markers, caller->process, control.id, FALSE);

  if (entry->detail == WEFT_GLOBAL)
    {
      const WeftSourceContext *context = self->markers->context;

      process = caller->process;
      if (context->may_act_globally != NULL
          && !context->may_act_globally (context->policy_data, process,
                                         control.action >= WEFT_ACTION_SUSPEND))
        control = (WeftControl){ WEFT_SCOPE_PROCESS, process->pid, control.action };
    }
  else if (entry->detail == WEFT_PROCESS)
    {
      control.scope = WEFT_SCOPE_PROCESS;
      process = weft_tasks_find_process (tasks, control.id);
    }
  else if (entry->detail == WEFT_THREAD && (task = weft_tasks_find (tasks, control.id)) != NULL)
    {
      control.scope = WEFT_SCOPE_THREAD;
      process = task->process;
    }
  if (process == NULL || process->family != caller->process->family)
    return FALSE;
  /* Above the thread level, a control visits every thread. */
  n_visits = VISITS_A_CONTROL + (control.scope != WEFT_SCOPE_THREAD ? weft_tasks_count (tasks) : 0);
  if (self->markers->n_visits_left < n_visits)
    return FALSE;
  self->markers->n_visits_left -= n_visits;
  return weft_tasks_control (tasks, time_ns, &control, NULL);
}

static gint64
peek (gpointer ring)
{
  WeftMarkerRing *self = ring;
  const WeftEntry *entry =
      weft_ring_reader_peek (&self->reader, self->area->earliest_ns, self->markers->latest_ns);

  if (entry == NULL)
    return WEFT_RING_EMPTY;
  return entry->time_ns != 0 ? entry->time_ns : weft_orderer_time_ns (self->markers->context->orderer);
}

static void
consume (gpointer ring, gint64 time_ns)
{
  WeftMarkerRing *self = ring;
  WeftMarkers *markers = self->markers;
  const WeftEntry *entry = &self->reader.entry;
  const WeftTask *task = find_caller (self, entry);
  const WeftProcess *process =
      task != NULL ? task->process : weft_tasks_find_process (markers->context->tasks, self->area->pid);
  WeftEntryStrings strings;

  weft_ring_reader_take (&self->reader, &strings);
  /* Anyone can announce an area. An entry of a later version is passed over. */
  if (process == NULL || process->presence == WEFT_PRESENCE_LEAVING || entry->type > WEFT_ENTRY_RESUME)
    return;
  self->area->is_recorded = TRUE;
  markers->saw_damage |= self->reader.is_damaged;
  if (entry->type >= WEFT_ENTRY_START)
    markers->n_refused_controls += task == NULL || !apply_control (self, time_ns, task, entry);
  else if (entry->type == WEFT_ENTRY_LOST)
    take_loss (self, time_ns, task, entry->value);
  else if (task == NULL)
    lose (self, 1);
  else
    put_mark (self, time_ns, task, entry, &strings);
}

static void
release (gpointer ring)
{
  WeftMarkerRing *self = ring;
  const WeftSourceContext *context = self->markers->context;
  const WeftTask *task = self->n_untold > 0 ? weft_tasks_find (context->tasks, self->tid) : NULL;

  if (task != NULL && task->process->pid == self->area->pid)
    tell_loss (self, weft_orderer_time_ns (context->orderer), task);
  self->n_untold = 0;
  weft_ring_reader_release (&self->reader);
}

const WeftRingOps weft_marker_ring_ops = { peek, consume, release };
