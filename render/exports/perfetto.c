/* Trace Event JSON, one event to a line. Perfetto ignores the format's own table of stack frames, so stacks
 * are arguments; and it drops slices that overlap on a track, so markers have tracks of their own. */
#include <inttypes.h>

#include "analyze/markers/marks.h"
#include "analyze/stacks/call-site.h"
#include "render/exports/exports.h"
#include "render/exports/goroutine-slices.h"
#include "render/exports/track-ids.h"
#include "render/json/writer.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

/* The format counts in microseconds. */
#define MICROSECONDS "%" PRId64 ".%03d"
#define SPLIT(ns) (ns) / WEFT_NS_PER_US, (int) ((ns) % WEFT_NS_PER_US)

typedef struct Track
{
  int pid; /* as in the export */
  int tid;
  const struct Track *waker; /* of the wait that it has not run since, or NULL */
  gint64 wake_ns;
} Track;

typedef struct
{
  const WeftTimeline *timeline;
  FILE *out;
  Track *tracks;           /* by thread index */
  GHashTable *mark_tracks; /* the thread's index and the series, as text -> tid */
  GHashTable *stacks;      /* WeftStack -> its JSON */
  GHashTable *causes;      /* WeftCause -> its slices' name and first arguments, as JSON */
  int next_id;
  guint n_names;
  guint64 n_flows;
} Writer;

/* Takes @text. Returns: (transfer full): it as a JSON string. */
static char *
quote (char *text)
{
  g_autofree char *own = text;

  return weft_json_quote (own);
}

/* Takes @name. */
static void
write_name (Writer *self, const char *what, int pid, int tid, char *name)
{
  g_autofree char *quoted = quote (name);

  fputs (self->n_names++ > 0 ? "," : "", self->out);
  fprintf (self->out, "\n{\"ph\":\"M\",\"pid\":%d,\"tid\":%d,\"name\":\"%s_name\",\"args\":{\"name\":%s}}",
           pid, tid, what, quoted);
}

/* Leaves the event open, after a comma. A name always comes before it. */
static void
begin_event (Writer *self, char phase, const Track *track, gint64 time_ns, const char *category)
{
  fprintf (self->out, ",\n{\"ph\":\"%c\",\"pid\":%d,\"tid\":%d,\"ts\":" MICROSECONDS ",\"cat\":\"%s\",",
           phase, track->pid, track->tid, SPLIT (time_ns), category);
}

static void
write_tracks (Writer *self)
{
  g_autoptr (GArray) ids = weft_track_ids_new (self->timeline, &self->next_id);

  for (guint i = 0; i < ids->len; i++)
    {
      const WeftTrackId *id = &g_array_index (ids, WeftTrackId, i);

      self->tracks[i] = (Track){ id->pid, id->tid };
      if (id->process_name != NULL)
        write_name (self, "process", id->pid, id->tid, g_strdup (id->process_name));
      if (id->name != NULL)
        write_name (self, "thread", id->pid, id->tid, g_strdup (id->name));
    }
}

static const char *
stack_json (Writer *self, const WeftStack *stack)
{
  char *json = g_hash_table_lookup (self->stacks, stack);
  GString *list;

  if (json != NULL)
    return json;
  list = g_string_new ("[");
  for (guint i = 0; i < stack->n_frames; i++)
    {
      const WeftFrame *frame = stack->frames[i];
      g_autofree char *label = weft_frame_label (frame);
      g_autofree char *quoted =
          quote (frame->file != NULL && frame->line != 0
                     ? g_strdup_printf ("%s %s:%u", label, weft_base_name (frame->file), frame->line)
                     : g_steal_pointer (&label));

      g_string_append_printf (list, "%s%s", i > 0 ? "," : "", quoted);
    }
  if (stack->cut)
    g_string_append_printf (list, "%s\"[cut]\"", stack->n_frames > 0 ? "," : "");
  json = g_string_free (g_string_append_c (list, ']'), FALSE);
  g_hash_table_insert (self->stacks, (gpointer) stack, json);
  return json;
}

static const char *
cause_json (Writer *self, const WeftCause *cause)
{
  char *json = g_hash_table_lookup (self->causes, cause);

  if (json == NULL)
    {
      g_autofree char *wait = weft_export_name_wait (cause);
      g_autofree char *name =
          quote (g_strconcat (weft_state_name (weft_kind_state (cause->kind)), ": ", wait, NULL));
      g_autofree char *object = cause->object != NULL ? weft_json_quote (cause->object) : g_strdup ("null");

      json = g_strdup_printf ("\"name\":%s,\"args\":{\"kind\":\"%s\",\"object\":%s,\"stack\":%s", name,
                              weft_kind_name (cause->kind), object, stack_json (self, cause->stack));
      g_hash_table_insert (self->causes, (gpointer) cause, json);
    }
  return json;
}

static void
write_waker (Writer *self, const WeftWaker *waker)
{
  if (waker->source == WEFT_WAKER_INTERRUPT)
    fputs (",\"woken_by\":\"interrupt\"", self->out);
  else if (waker->source == WEFT_WAKER_THREAD)
    fprintf (self->out, ",\"woken_by\":\"thread %d\"", waker->tid);
  else if (waker->source == WEFT_WAKER_PROCESS)
    {
      g_autofree char *name =
          quote (weft_phrase_task (waker->name != NULL ? waker->name : "another process", waker->tid));

      fprintf (self->out, ",\"woken_by\":%s", name);
    }
  if (waker->stack->n_frames > 0)
    fprintf (self->out, ",\"waker_stack\":%s", stack_json (self, waker->stack));
}

/* A flow must start inside a slice, and a thread wakes its joiner when it has already ended. */
static void
remember_wake (Writer *self, const WeftSpan *span)
{
  const WeftThread *waker = span->waker->thread;
  Track *track = &self->tracks[span->thread->index];

  track->waker = NULL;
  if (waker == NULL || !waker->selected)
    return;
  track->wake_ns = MIN (span->end_ns - span->waker->lead_ns, waker->end_ns - 1);
  if (track->wake_ns >= MAX (waker->start_ns, weft_timeline_from_ns (self->timeline)))
    track->waker = &self->tracks[waker->index];
}

/* It follows the slice that it ends in: of two events at one time, Perfetto takes the earlier line first. */
static void
write_flow (Writer *self, const Track *track, gint64 running_ns)
{
  self->n_flows++;
  begin_event (self, 's', track->waker, track->wake_ns, "wakeup");
  fprintf (self->out, "\"name\":\"wakeup\",\"id\":%" PRIu64 "}", self->n_flows);
  begin_event (self, 'f', track, running_ns, "wakeup");
  fprintf (self->out, "\"name\":\"wakeup\",\"id\":%" PRIu64 ",\"bp\":\"e\"}", self->n_flows);
}

static void
write_slice (Writer *self, const Track *track, const WeftSpan *span)
{
  begin_event (self, 'X', track, span->start_ns, weft_state_name (span->state));
  fprintf (self->out, "\"dur\":" MICROSECONDS ",", SPLIT (span->end_ns - span->start_ns));
  if (span->cause != NULL)
    fputs (cause_json (self, span->cause), self->out);
  else
    fprintf (self->out, "\"name\":\"%s\",\"args\":{", weft_state_name (span->state));
  if (span->state == WEFT_STATE_RUNNING)
    fprintf (self->out, "\"cpu\":%u", span->cpu);
  if (span->waker != NULL)
    write_waker (self, span->waker);
  fputs ("}}", self->out);
}

static void
take_span (gpointer data, const WeftSpan *span)
{
  Writer *self = data;
  Track *track = &self->tracks[span->thread->index];

  if (span->start_ns < span->end_ns)
    {
      write_slice (self, track, span);
      if (span->state == WEFT_STATE_RUNNING && track->waker != NULL)
        write_flow (self, track, span->start_ns);
      if (span->state != WEFT_STATE_READY)
        track->waker = NULL;
    }
  if (span->waker != NULL)
    remember_wake (self, span);
}

static void
take_sample (gpointer data, const WeftThread *thread, gint64 time_ns, const WeftStack *stack,
             const WeftKernelWork *kernel)
{
  Writer *self = data;

  begin_event (self, 'i', &self->tracks[thread->index], time_ns, "sample");
  fprintf (self->out, "\"s\":\"t\",\"name\":\"sample\",\"args\":{\"stack\":%s}}", stack_json (self, stack));
}

/* Spans nest only within one thread and series. */
static Track
find_mark_track (Writer *self, const WeftThread *thread, const char *series)
{
  const char *kind = series != NULL ? series : "markers";
  g_autofree char *key = g_strdup_printf ("%u %d %s", thread->index, series != NULL, kind);
  Track track = { self->tracks[thread->index].pid,
                  GPOINTER_TO_INT (g_hash_table_lookup (self->mark_tracks, key)) };

  if (track.tid == 0)
    {
      track.tid = self->next_id++;
      g_hash_table_insert (self->mark_tracks, g_steal_pointer (&key), GINT_TO_POINTER (track.tid));
      write_name (self, "thread", track.pid, track.tid,
                  g_strdup_printf ("%s (%d): %s", thread->label, thread->tid, kind));
    }
  return track;
}

static void
take_mark (gpointer data, const WeftMark *mark)
{
  Writer *self = data;
  const Track track =
      mark->thread != NULL ? find_mark_track (self, mark->thread, mark->family->series) : (Track){ 0 };
  const gboolean is_span = mark->kind == WEFT_MARK_SPAN_BEGIN;
  g_autofree char *name = quote (weft_export_name_mark (mark));

  begin_event (self, is_span ? 'X' : 'i', &track, mark->start_ns, "marker");
  if (is_span)
    fprintf (self->out, "\"dur\":" MICROSECONDS ",", SPLIT (weft_mark_length_ns (mark)));
  else
    fprintf (self->out, "\"s\":\"%c\",", mark->thread != NULL ? 't' : 'g');
  fprintf (self->out, "\"name\":%s,\"args\":{\"kind\":\"%s\",\"id\":%d,\"category\":%u,\"importance\":%u%s}}",
           name, weft_mark_kind_name (mark->kind), mark->id, mark->category, mark->importance,
           mark->cut ? ",\"cut\":true" : "");
}

/* The sites of a group overlap, so each has a track. */
static void
write_goroutines (Writer *self, const WeftGoSite *site)
{
  g_autoptr (GArray) slices = weft_go_slices_new (self->timeline, site);
  g_autofree char *name = quote (weft_go_slices_name (site));
  const Track track = { self->tracks[site->group->process->leader->index].pid, self->next_id++ };

  write_name (self, "thread", track.pid, track.tid, weft_go_slices_name_track (site));
  for (guint i = 0; i < slices->len; i++)
    {
      const WeftGoSlice *slice = &g_array_index (slices, WeftGoSlice, i);

      begin_event (self, 'X', &track, slice->start_ns, "goroutines");
      fprintf (self->out, "\"dur\":" MICROSECONDS ",\"name\":%s,\"args\":{\"mean_count\":%.3f,\"stack\":%s}}",
               SPLIT (slice->end_ns - slice->start_ns), name, slice->mean_count,
               site->state != WEFT_STATE_RUNNING ? stack_json (self, site->stack) : "[]");
    }
}

static gboolean
write_perfetto (WeftTimeline *timeline, FILE *out, GError **error)
{
  g_autofree Track *tracks = g_new0 (Track, weft_timeline_threads (timeline)->len);
  g_autoptr (GHashTable) mark_tracks = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr (GHashTable) stacks = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  g_autoptr (GHashTable) causes = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  g_autofree char *command =
      weft_json_quote (weft_recording_text (weft_timeline_recording (timeline), WEFT_PROPERTY_COMMAND));
  Writer writer = { timeline, out, tracks, mark_tracks, stacks, causes, WEFT_FIRST_MADE_UP_ID };
  g_autoptr (WeftGoroutines) goroutines = weft_goroutines_new (timeline, error);

  if (goroutines == NULL)
    return FALSE;
  fputs ("{\"traceEvents\":[", out);
  write_tracks (&writer);
  if (writer.n_names == 0)
    write_name (&writer, "process", 0, 0, g_strdup ("no thread in this range"));
  for (guint i = 0; i < goroutines->sites->len; i++)
    write_goroutines (&writer, goroutines->sites->pdata[i]);
  if (!weft_marks_stream (timeline, &(WeftConsumer){ take_span, take_sample, &writer }, take_mark, error))
    return FALSE;
  fprintf (out, "\n],\"displayTimeUnit\":\"ns\",\"otherData\":{\"command\":%s}}\n", command);
  return TRUE;
}

const WeftExport weft_perfetto_export = { "perfetto", FALSE, write_perfetto };
