/* Perfetto's own format. This file writes the tracks and their slices: waits, marks, goroutines and findings.
 */
#include "render/exports/exports.h"
#include "render/exports/goroutine-slices.h"
#include "render/exports/pftrace-sched.h"
#include "render/words/findings.h"

typedef struct
{
  WeftPackets *packets;
  GHashTable *wait_names;  /* WeftCause -> its interned name */
  GHashTable *mark_tracks; /* the parent and the series, as text -> track */
  guint64 n_tracks;
} Writer;

static guint64
thread_track (guint index)
{
  return (guint64) index + 1;
}

static void
write_process (Writer *self, const WeftTrackId *id)
{
  GByteArray *tree = g_byte_array_new (), *process = g_byte_array_new ();

  weft_protobuf_put_number (process, PF_TREE_PROCESS_PID, (guint64) id->pid);
  weft_packets_put_text (process, PF_TREE_PROCESS_CMDLINE, id->process_name);
  weft_protobuf_take (tree, PF_TREE_PROCESS, process);
  weft_packets_put (self->packets, -1, PF_PACKET_PROCESS_TREE, tree);
}

static void
write_thread (Writer *self, guint index, const WeftTrackId *id)
{
  GByteArray *tree = g_byte_array_new (), *track = g_byte_array_new (), *thread = g_byte_array_new ();

  weft_protobuf_put_number (thread, PF_TREE_THREAD_TID, (guint64) id->tid);
  weft_packets_put_text (thread, PF_TREE_THREAD_NAME, id->name);
  weft_protobuf_put_number (thread, PF_TREE_THREAD_TGID, (guint64) id->pid);
  weft_protobuf_take (tree, PF_TREE_THREAD, thread);
  weft_packets_put (self->packets, -1, PF_PACKET_PROCESS_TREE, tree);

  thread = g_byte_array_new ();
  weft_protobuf_put_number (thread, PF_THREAD_PID, (guint64) id->pid);
  weft_protobuf_put_number (thread, PF_THREAD_TID, (guint64) id->tid);
  weft_packets_put_text (thread, PF_THREAD_NAME, id->name);
  weft_protobuf_put_number (track, PF_TRACK_UUID, thread_track (index));
  weft_protobuf_take (track, PF_TRACK_THREAD, thread);
  weft_packets_put (self->packets, -1, PF_PACKET_TRACK_DESCRIPTOR, track);
}

static void
write_machine (Writer *self, gint64 n_cpus, const GArray *ids)
{
  GByteArray *system = g_byte_array_new ();

  weft_protobuf_put_number (system, PF_SYSTEM_NUM_CPUS, (guint64) n_cpus);
  weft_packets_put (self->packets, -1, PF_PACKET_SYSTEM_INFO, system);
  for (guint i = 0; i < ids->len; i++)
    {
      const WeftTrackId *id = &g_array_index (ids, WeftTrackId, i);

      if (id->process_name != NULL)
        write_process (self, id);
      if (id->name != NULL)
        write_thread (self, i, id);
    }
}

/* @parent may be 0. */
static guint64
add_track (Writer *self, guint64 parent, const char *name)
{
  GByteArray *track = g_byte_array_new ();

  weft_protobuf_put_number (track, PF_TRACK_UUID, ++self->n_tracks);
  weft_packets_put_text (track, PF_TRACK_NAME, name);
  if (parent != 0)
    weft_protobuf_put_number (track, PF_TRACK_PARENT_UUID, parent);
  weft_packets_put (self->packets, -1, PF_PACKET_TRACK_DESCRIPTOR, track);
  return self->n_tracks;
}

/* Takes @event. */
static void
write_event (Writer *self, guint64 track, guint type, gint64 time_ns, GByteArray *event)
{
  weft_protobuf_put_number (event, PF_EVENT_TYPE, type);
  weft_protobuf_put_number (event, PF_EVENT_TRACK_UUID, track);
  weft_packets_put (self->packets, time_ns, PF_PACKET_TRACK_EVENT, event);
}

static void
write_slice (Writer *self, guint64 track, gint64 start_ns, gint64 end_ns, GByteArray *event)
{
  write_event (self, track, PF_SLICE_BEGIN, start_ns, event);
  write_event (self, track, PF_SLICE_END, end_ns, g_byte_array_new ());
}

/* With @text, or else with @number. */
static void
annotate (GByteArray *event, const char *name, const char *text, gint64 number)
{
  GByteArray *annotation = g_byte_array_new ();

  weft_packets_put_text (annotation, PF_ANNOTATION_NAME, name);
  if (text != NULL)
    weft_packets_put_text (annotation, PF_ANNOTATION_STRING, text);
  else
    weft_protobuf_put_number (annotation, PF_ANNOTATION_INT, (guint64) number);
  weft_protobuf_take (event, PF_EVENT_ANNOTATION, annotation);
}

static guint
name_wait (Writer *self, const WeftSpan *span)
{
  guint id = GPOINTER_TO_UINT (g_hash_table_lookup (self->wait_names, span->cause));

  if (id == 0)
    {
      g_autofree char *wait = weft_export_name_wait (span->cause);
      g_autofree char *name = g_strconcat (weft_state_name (span->state), ": ", wait, NULL);

      id = weft_packets_intern_name (self->packets, name);
      g_hash_table_insert (self->wait_names, (gpointer) span->cause, GUINT_TO_POINTER (id));
    }
  return id;
}

/* Perfetto's thread states tell all there is of running and ready time. */
static void
take_span (gpointer data, const WeftSpan *span)
{
  Writer *self = data;
  GByteArray *event;

  if (span->state == WEFT_STATE_RUNNING || span->state == WEFT_STATE_READY || span->start_ns == span->end_ns)
    return;
  event = g_byte_array_new ();
  weft_protobuf_put_number (event, PF_EVENT_NAME_IID,
                            span->cause != NULL
                                ? name_wait (self, span)
                                : weft_packets_intern_name (self->packets, weft_state_name (span->state)));
  if (span->cause != NULL && span->cause->stack->n_frames > 0)
    weft_protobuf_put_number (event, PF_EVENT_CALLSTACK_IID,
                              weft_packets_intern_stack (self->packets, span->cause->stack));
  write_slice (self, thread_track (span->index), span->start_ns, span->end_ns, event);
}

/* Spans nest only within one thread and series. */
static guint64
find_mark_track (Writer *self, const WeftMark *mark)
{
  const guint64 parent = mark->thread != NULL ? thread_track (mark->thread->index) : 0;
  const char *series = mark->family->series;
  const char *name = series != NULL ? series : "markers";
  g_autofree char *key = g_strdup_printf ("%" G_GUINT64_FORMAT " %d %s", parent, series != NULL, name);
  guint64 track = GPOINTER_TO_SIZE (g_hash_table_lookup (self->mark_tracks, key));

  if (track == 0)
    {
      track = add_track (self, parent, name);
      g_hash_table_insert (self->mark_tracks, g_steal_pointer (&key), GSIZE_TO_POINTER (track));
    }
  return track;
}

static void
write_mark (Writer *self, const WeftMark *mark)
{
  const guint64 track = find_mark_track (self, mark);
  g_autofree char *name = weft_export_name_mark (mark);
  GByteArray *event = g_byte_array_new ();

  weft_packets_put_text (event, PF_EVENT_NAME, name);
  weft_packets_put_text (event, PF_EVENT_CATEGORY, "marker");
  annotate (event, "kind", weft_mark_kind_name (mark->kind), 0);
  annotate (event, "id", NULL, mark->id);
  annotate (event, "category", NULL, mark->category);
  annotate (event, "importance", NULL, mark->importance);
  if (mark->cut)
    annotate (event, "cut", NULL, 1);
  if (mark->kind == WEFT_MARK_SPAN_BEGIN)
    write_slice (self, track, mark->start_ns, mark->end_ns, event);
  else
    write_event (self, track, PF_INSTANT, mark->start_ns, event);
}

/* Findings may overlap, so each has a track. Perfetto shows those of one name together. */
static void
write_finding (Writer *self, const WeftFinding *finding)
{
  g_autofree char *title = weft_finding_title (finding);
  g_autofree char *message = weft_finding_message (finding);
  GByteArray *event = g_byte_array_new ();

  weft_packets_put_text (event, PF_EVENT_NAME, title);
  weft_packets_put_text (event, PF_EVENT_CATEGORY, "finding");
  annotate (event, "kind", weft_finding_kind_name (finding->kind), 0);
  annotate (event, "message", message, 0);
  write_slice (self, add_track (self, 0, "Findings"), finding->from_ns, finding->to_ns, event);
}

/* So do the sites of one group of goroutines. */
static void
write_goroutines (Writer *self, const WeftTimeline *timeline, const WeftGoSite *site)
{
  g_autoptr (GArray) slices = weft_go_slices_new (timeline, site);
  g_autofree char *track_name = weft_go_slices_name_track (site);
  g_autofree char *name = weft_go_slices_name (site);
  const guint64 track = add_track (self, thread_track (site->group->process->leader->index), track_name);

  for (guint i = 0; i < slices->len; i++)
    {
      const WeftGoSlice *slice = &g_array_index (slices, WeftGoSlice, i);
      g_autofree char *count = g_strdup_printf ("%.3f", slice->mean_count);
      GByteArray *event = g_byte_array_new ();

      weft_protobuf_put_number (event, PF_EVENT_NAME_IID, weft_packets_intern_name (self->packets, name));
      weft_packets_put_text (event, PF_EVENT_CATEGORY, "goroutines");
      annotate (event, "mean_count", count, 0);
      if (site->stack->n_frames > 0)
        weft_protobuf_put_number (event, PF_EVENT_CALLSTACK_IID,
                                  weft_packets_intern_stack (self->packets, site->stack));
      write_slice (self, track, slice->start_ns, slice->end_ns, event);
    }
}

static gboolean
write_diagnosis (const WeftDiagnosis *diagnosis, FILE *out, GError **error)
{
  WeftTimeline *timeline = diagnosis->timeline;
  const GArray *marks = weft_marks_list (diagnosis->marks);
  int next_id = WEFT_FIRST_MADE_UP_ID;
  g_autoptr (GArray) ids = weft_track_ids_new (timeline, &next_id);
  g_autoptr (WeftPackets) packets = weft_packets_new (out);
  g_autoptr (WeftSchedule) schedule = weft_schedule_new (timeline, ids, packets, error);
  g_autoptr (GHashTable) wait_names = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) mark_tracks = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  Writer writer = { packets, wait_names, mark_tracks, ids->len };
  const WeftConsumer consumers[] = { { take_span, .data = &writer }, weft_schedule_consumer (schedule) };

  if (schedule == NULL)
    return FALSE;
  write_machine (&writer, weft_diagnosis_n_cpus (diagnosis), ids);
  for (guint i = 0; i < diagnosis->findings->len; i++)
    write_finding (&writer, diagnosis->findings->pdata[i]);
  for (guint i = 0; i < diagnosis->goroutines->sites->len; i++)
    write_goroutines (&writer, timeline, diagnosis->goroutines->sites->pdata[i]);
  for (guint i = 0; i < marks->len; i++)
    write_mark (&writer, &g_array_index (marks, WeftMark, i));
  return weft_timeline_run (timeline, consumers, G_N_ELEMENTS (consumers), error)
         && weft_schedule_write (schedule, error);
}

static gboolean
write_pftrace (WeftTimeline *timeline, FILE *out, GError **error)
{
  g_autoptr (WeftDiagnosis) diagnosis = weft_diagnosis_new (timeline, error);

  return diagnosis != NULL && write_diagnosis (diagnosis, out, error);
}

const WeftExport weft_pftrace_export = { "perfetto", TRUE, write_pftrace };
