/* The summaries that list what the recording or its diagnosis holds. */
#include "analyze/events/decoder.h"
#include "analyze/markers/marks.h"
#include "render/tables/types.h"
#include "render/words/verdict.h"
#include "trace/sampling.h"

static const struct
{
  const char *name;
  const char *key;
  gboolean is_number;
} properties[] = {
  { "Command", WEFT_PROPERTY_COMMAND },
  { "Date", WEFT_PROPERTY_DATE },
  { "Host", WEFT_PROPERTY_HOST },
  { "Kernel", WEFT_PROPERTY_KERNEL },
  { "Architecture", WEFT_PROPERTY_ARCH },
  { "CPUs", WEFT_PROPERTY_CPUS, TRUE },
  { "Weft Version", WEFT_PROPERTY_VERSION },
  { "Mode", WEFT_PROPERTY_MODE },
  { "Engine", WEFT_PROPERTY_ENGINE },
};

/* Begins a row. Returns @grid, for the value. */
static WeftGrid *
named (WeftGrid *grid, const char *name)
{
  weft_grid_add_text (grid, name);
  return grid;
}

void
weft_summarize_header (const WeftSummarySource *source, WeftGrid *grid)
{
  const WeftRecording *recording = source->recording;
  const WeftSummary *summary = source->diagnosis->summary;
  const GPtrArray *limits = weft_recording_limits (recording);
  const WeftSampling sampling = weft_sampling_read (recording);
  g_autoptr (WeftVerdict) verdict = weft_verdict_new (source->diagnosis);

  weft_grid_add_headings (grid, "Name", "Value", NULL);
  for (gsize i = 0; i < G_N_ELEMENTS (properties); i++)
    {
      const char *text = weft_recording_text (recording, properties[i].key);

      if (*text != '\0' && properties[i].is_number)
        weft_grid_add_number (named (grid, properties[i].name),
                              weft_recording_number (recording, properties[i].key));
      else if (*text != '\0')
        weft_grid_add_text (named (grid, properties[i].name), text);
    }
  weft_grid_add_time (named (grid, "Duration (ms)"), weft_recording_duration_ns (recording));
  weft_grid_add_time (named (grid, "Start Time (ms)"), weft_summary_total (summary)->start_ns);
  weft_grid_add_time (named (grid, "End Time (ms)"), weft_summary_total (summary)->end_ns);
  weft_grid_add_number (named (grid, "Threads"), weft_summary_threads (summary)->len);
  weft_grid_add_number (named (grid, "Samples"), (gint64) weft_summary_total (summary)->n_samples);
  if (sampling.period > 0)
    weft_grid_take_text (named (grid, "One Sample"), weft_sampling_describe (&sampling));
  weft_grid_add_number (named (grid, "Lost Events"), (gint64) weft_recording_n_lost (recording));
  weft_grid_add_text (named (grid, "Complete"), weft_recording_is_complete (recording) ? "yes" : "no");
  weft_grid_add_text (named (grid, "Verdict"), verdict->title);
  for (guint i = 0; i < limits->len; i++)
    weft_grid_add_text (named (grid, "Limit"), limits->pdata[i]);
}

void
weft_summarize_marks (const WeftSummarySource *source, WeftGrid *grid)
{
  const GArray *marks = weft_marks_list (source->diagnosis->marks);

  weft_grid_add_headings (grid, "Mark ID", "Mark Name", "Time (ms)", "Duration (ms)", "Kind", "Series",
                          "Category", "Importance", "Thread ID", "Process ID", NULL);
  for (guint i = 0; i < marks->len; i++)
    {
      const WeftMark *mark = &g_array_index (marks, WeftMark, i);

      weft_grid_add_number (grid, mark->id);
      weft_grid_add_text (grid, mark->text);
      weft_grid_add_time (grid, mark->start_ns);
      if (mark->cut)
        weft_grid_add_text (grid, NULL);
      else
        weft_grid_add_time (grid, weft_mark_length_ns (mark));
      weft_grid_add_text (grid, weft_mark_kind_name (mark->kind));
      weft_grid_add_text (grid, mark->family->series);
      weft_grid_add_number (grid, mark->category);
      weft_grid_add_number (grid, mark->importance);
      weft_grid_add_number (grid, mark->thread != NULL ? mark->thread->tid : 0);
      weft_grid_add_number (grid, mark->thread != NULL ? mark->thread->pid : 0);
    }
}

typedef struct
{
  WeftGrid *grid;
  WeftDecoder *decoder;
} EventList;

static void
add_event (gpointer data, const WeftEvent *event)
{
  const EventList *self = data;
  const gboolean is_io = weft_event_type (event->kind)->is_io;

  weft_grid_add_time (self->grid, event->record->time_ns);
  weft_grid_add_text (self->grid, event->provider);
  weft_grid_add_text (self->grid, event->name);
  weft_grid_add_number (self->grid, event->thread->pid);
  weft_grid_add_number (self->grid, event->thread->tid);
  weft_grid_add_text (self->grid, event->object == NULL && is_io ? "unknown" : event->object);
  if (is_io || event->record->event.size != 0)
    weft_grid_add_number (self->grid, (gint64) event->record->event.size);
  else
    weft_grid_add_text (self->grid, NULL);
  if (is_io)
    weft_grid_add_time (self->grid, event->latency_ns);
  else
    weft_grid_add_text (self->grid, NULL);
  weft_grid_take_text (self->grid, weft_decoder_describe (self->decoder, event));
}

void
weft_summarize_events (const WeftSummarySource *source, WeftGrid *grid)
{
  g_autoptr (WeftDecoder) decoder = weft_decoder_new (weft_timeline_recording (source->diagnosis->timeline));

  weft_grid_add_headings (grid, "Time (ms)", "Provider", "Event", "Process ID", "Thread ID", "Object",
                          "Bytes", "Duration (ms)", "Details", NULL);
  /* The diagnosis has read the same events, and would have failed. */
  weft_events_read (source->diagnosis->timeline, add_event, &(EventList){ grid, decoder }, NULL);
}

void
weft_summarize_findings (const WeftSummarySource *source, WeftGrid *grid)
{
  const GPtrArray *findings = source->diagnosis->findings;

  weft_grid_add_headings (grid, "Rule", "Message", "Cost (ms)", "Object", "Thread IDs", "From (ms)",
                          "To (ms)", NULL);
  for (guint i = 0; i < findings->len; i++)
    {
      const WeftFinding *finding = findings->pdata[i];
      g_autoptr (WeftWords) words = weft_finding_words (finding);
      GString *tids = g_string_new (NULL);

      for (guint j = 0; j < finding->threads->len; j++)
        g_string_append_printf (tids, "%s%d", j > 0 ? " " : "",
                                ((const WeftThread *) finding->threads->pdata[j])->tid);
      weft_grid_add_text (grid, weft_finding_kind_name (finding->kind));
      weft_grid_take_text (grid, weft_finding_message (finding));
      weft_grid_add_time (grid, finding->cost_ns);
      weft_grid_add_text (grid, words->object);
      weft_grid_take_text (grid, g_string_free (tids, FALSE));
      weft_grid_add_time (grid, finding->from_ns);
      weft_grid_add_time (grid, finding->to_ns);
    }
}
