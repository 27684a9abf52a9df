/* The document is streamed, one list item to a line: as a tree, that of 10,000 threads would take gigabytes.
 */
#include <inttypes.h>

#include "analyze/events/totals.h"
#include "analyze/findings/diagnosis.h"
#include "analyze/graph/critical-path.h"
#include "analyze/markers/calls.h"
#include "render/json/items.h"
#include "render/text/report.h"
#include "render/words/phrases.h"
#include "render/words/verdict.h"
#include "trace/sampling.h"

#define SCHEMA 1

static void
write_limit (WeftJson *self, gconstpointer item)
{
  fputs (weft_json_text (self, item), self->out);
}

static void
write_verdict (WeftJson *self, const WeftVerdict *verdict)
{
  fprintf (self->out,
           ",\n  \"verdict\": {\"kind\":\"%s\",\"limit\":%s,\"title\":%s,\"details\":%s,\"advice\":%s}",
           weft_verdict_kind_name (verdict->kind), weft_json_text (self, weft_limit_name (verdict->limit)),
           weft_json_text (self, verdict->title), weft_json_text (self, verdict->details),
           weft_json_text (self, verdict->advice));
}

static void
write_sampling (WeftJson *self, const WeftRecording *recording)
{
  const WeftSampling sampling = weft_sampling_read (recording);
  const gboolean is_stated = *weft_recording_text (recording, WEFT_PROPERTY_SAMPLE_TRIGGER) != '\0';

  /* weft_json_text() remembers texts by their address, so these must be the recording's own. */
  fprintf (self->out, "  \"sampling\": {\"trigger\":\"%s\",\"event\":%s,",
           weft_sample_trigger_name (sampling.trigger),
           weft_json_text (self, is_stated ? weft_recording_text (recording, WEFT_PROPERTY_SAMPLE_EVENT)
                                           : "cpu-clock"));
  fprintf (self->out, "\"period\":%" PRIu64 ",\"unit\":\"%s\",\"label\":%s,\"throttles\":%" PRId64 "},\n",
           sampling.period, weft_sample_unit_name (sampling.unit),
           weft_json_text (self, is_stated ? weft_recording_text (recording, WEFT_PROPERTY_SAMPLE_LABEL)
                                           : "CPU time"),
           weft_recording_number (recording, WEFT_PROPERTY_THROTTLES));
}

static void
write_calls (WeftJson *self, const WeftCallTimes *calls)
{
  fprintf (self->out, ",\n  \"calls\": {\"count\":%" PRId64 ",\"dropped_bars\":%" PRId64 ",", calls->n_calls,
           calls->n_dropped_bars);
  fprintf (self->out, "\"from_ns\":%" PRId64 ",\"to_ns\":%" PRId64 "}", calls->from_ns, calls->to_ns);
  weft_json_write_list (self, "functions", calls->all, weft_json_write_called_function);
}

static void
write_goroutines (WeftJson *self, gconstpointer item)
{
  const WeftGoSite *site = item;
  const WeftGoGroup *group = site->group;
  const WeftStack *start = group->start;
  g_autofree char *object = site->address != 0 ? g_strdup_printf ("0x%" PRIx64, site->address) : NULL;

  fprintf (self->out, "{\"pid\":%d,\"start\":%s,\"state\":\"%s\",", group->process->leader->pid,
           weft_json_text (self, start->n_frames > 0 ? start->frames[start->n_frames - 1]->function : NULL),
           weft_state_name (site->state));
  weft_json_write_member (self->out, "kind",
                          site->purpose != WEFT_PURPOSE_NONE ? weft_kind_name (site->cause.kind) : NULL);
  weft_json_write_member (self->out, "purpose", weft_purpose_name (site->purpose));
  weft_json_write_member (self->out, "object", object);
  fprintf (self->out, "\"mean_count\":%.3f,\"total_ns\":%" PRId64 ",",
           weft_go_mean_count (group->process, site->total_ns), site->total_ns);
  weft_json_write_stack (self, site->stack);
  fputc ('}', self->out);
}

static void
write_header (WeftJson *self, const WeftRecording *recording, const WeftThreadTotal *range)
{
  FILE *out = self->out;

  fprintf (out, "  \"schema\": %d,\n", SCHEMA);
  fprintf (out, "  \"mode\": %s,\n",
           weft_json_text (self, weft_recording_text (recording, WEFT_PROPERTY_MODE)));
  fprintf (out, "  \"engine\": %s,\n",
           weft_json_text (self, weft_recording_text (recording, WEFT_PROPERTY_ENGINE)));
  write_sampling (self, recording);
  fprintf (out, "  \"duration_ns\": %" PRId64 ",\n", weft_recording_duration_ns (recording));
  fprintf (out, "  \"from_ns\": %" PRId64 ",\n  \"to_ns\": %" PRId64 ",\n", range->start_ns, range->end_ns);
  fprintf (out, "  \"cpus\": %" PRId64 ",\n", weft_recording_number (recording, WEFT_PROPERTY_CPUS));
  fprintf (out, "  \"lost_events\": %" PRIu64 ",\n", weft_recording_n_lost (recording));
  fprintf (out, "  \"lost_stacks\": %" PRId64 ",\n",
           weft_recording_number (recording, WEFT_PROPERTY_LOST_STACKS));
  if (weft_recording_number (recording, WEFT_PROPERTY_SWITCHES) > 0)
    fprintf (out,
             "  \"import\": {\"sched_switches\":%" PRId64 ",\"idle_switches\":%" PRId64
             ",\"skipped_switches\":%" PRId64 "},\n",
             weft_recording_number (recording, WEFT_PROPERTY_SWITCHES),
             weft_recording_number (recording, WEFT_PROPERTY_IDLE_SWITCHES),
             weft_recording_number (recording, WEFT_PROPERTY_SKIPPED_SWITCHES));
  fprintf (out, "  \"complete\": %s,\n", weft_json_boolean (weft_recording_is_complete (recording)));
  fprintf (out, "  \"collector\": {\"cpu_ns\":%" PRId64 ",\"memory_bytes\":%" PRId64 "}",
           weft_recording_number (recording, WEFT_PROPERTY_COLLECTOR_CPU),
           weft_recording_number (recording, WEFT_PROPERTY_COLLECTOR_MEMORY));
}

void
weft_report_json (const WeftDiagnosis *diagnosis, FILE *out)
{
  const WeftSummary *summary = diagnosis->summary;
  const WeftRecording *recording = weft_timeline_recording (weft_summary_timeline (summary));
  g_autoptr (GHashTable) quoted = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  g_autoptr (GHashTable) frames = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  g_autoptr (WeftVerdict) verdict = weft_verdict_new (diagnosis);
  g_autoptr (GPtrArray) limits = weft_phrase_limits (summary);
  WeftJson json = { out, diagnosis->waits, quoted, frames };

  fputs ("{\n", out);
  write_header (&json, recording, weft_summary_total (summary));
  fprintf (out, ",\n  \"watched_ns\": %" PRId64, weft_summary_coverage (summary)->watched_ns);
  weft_json_write_list (&json, "limits", limits, write_limit);
  write_verdict (&json, verdict);
  if (diagnosis->replay.unchanged > 0)
    fprintf (out, ",\n  \"replay\": {\"unchanged\":%.3f,\"max_speedup\":%.3f}", diagnosis->replay.unchanged,
             diagnosis->replay.max_speedup);
  else
    fputs (",\n  \"replay\": null", out);
  weft_json_write_list (&json, "findings", diagnosis->findings, weft_json_write_finding);
  weft_json_write_list (&json, "threads", weft_summary_threads (summary), weft_json_write_thread);
  weft_json_write_list (&json, "locks", weft_locks_list (diagnosis->locks), weft_json_write_lock);
  weft_json_write_list (&json, "critical_path", diagnosis->path->threads, weft_json_write_path_thread);
  fprintf (out, ",\n  \"critical_path_outside_ns\": %" PRId64, diagnosis->path->outside_ns);
  weft_json_write_list (&json, "waits", weft_summary_waits (summary), weft_json_write_wait);
  weft_json_write_list (&json, "goroutines", diagnosis->goroutines->sites, write_goroutines);
  if (diagnosis->calls != NULL)
    write_calls (&json, diagnosis->calls);
  else
    weft_json_write_list (&json, "functions", weft_summary_functions (summary), weft_json_write_function);
  weft_json_write_list (&json, "span_groups", diagnosis->span_groups, weft_json_write_span_group);
  weft_json_write_list (&json, "events", diagnosis->events->counts, weft_json_write_event_count);
  weft_json_write_list (&json, "operations", diagnosis->events->operations, weft_json_write_operation);
  weft_json_write_marks (&json, diagnosis->marks);
  fputs ("\n}\n", out);
}
