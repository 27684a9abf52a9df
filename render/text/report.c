#include "render/text/report.h"

#include "analyze/markers/calls.h"
#include "analyze/markers/marks.h"
#include "render/text/sections.h"
#include "render/words/phrases.h"
#include "render/words/verdict.h"
#include "trace/util/text.h"

#define MAX_FINDINGS 5
#define MAX_BRIEF_FINDINGS 3
#define MAX_CALLED 20
#define MAX_BRIEF_CALLED 6

static void
add_verdict (const WeftDocument *document, const WeftDiagnosis *diagnosis, gboolean is_brief)
{
  g_autoptr (WeftVerdict) verdict = weft_verdict_new (diagnosis);
  const gboolean is_second =
      weft_summary_is_of_samples (diagnosis->summary) || weft_diagnosis_has_calls (diagnosis);

  if (weft_diagnosis_has_calls (diagnosis))
    weft_report_add_calls (document, diagnosis, WEFT_PROSE_TITLE, is_brief ? MAX_BRIEF_CALLED : MAX_CALLED);
  else if (is_second)
    weft_report_lead_with_functions (document, diagnosis->summary, is_brief);
  weft_document_add (document, is_second ? WEFT_PROSE_HEADING : WEFT_PROSE_TITLE, "%s", verdict->title);
  if (*verdict->details != '\0')
    weft_document_add (document, WEFT_PROSE_PARAGRAPH, "%s", verdict->details);
  if (verdict->advice != NULL)
    weft_document_add (document, WEFT_PROSE_PARAGRAPH, "%s", verdict->advice);
}

static void
add_window (const WeftDocument *document, const WeftFinding *finding, const char *path)
{
  g_autofree char *window = weft_phrase_window (finding->from_ns, finding->to_ns);

  if (finding->from_ns < finding->to_ns)
    weft_document_add (document, WEFT_PROSE_COMMAND, "weft render %s -o zoom.png %s", path, window);
}

static void
add_findings (const WeftDocument *document, const GPtrArray *findings, const char *path)
{
  const guint n_shown = MIN (findings->len, MAX_FINDINGS);

  if (n_shown > 0)
    add_window (document, findings->pdata[0], path);
  if (n_shown > 1)
    weft_document_add (document, WEFT_PROSE_HEADING, "Also found");
  for (guint i = 1; i < n_shown; i++)
    {
      g_autofree char *message = weft_finding_message (findings->pdata[i]);

      weft_document_add (document, WEFT_PROSE_ITEM, "%s", message);
      add_window (document, findings->pdata[i], path);
    }
  weft_document_add_remainder (document, findings->len - n_shown, "more finding", "more findings");
}

static char *
property (const WeftRecording *recording, const char *key)
{
  return weft_text_printable (weft_recording_text (recording, key));
}

static void
add_origin (const WeftDocument *document, const WeftDiagnosis *diagnosis)
{
  const WeftRecording *recording = weft_timeline_recording (diagnosis->timeline);
  const WeftThreadTotal *total = weft_summary_total (diagnosis->summary);
  g_autofree char *command = property (recording, WEFT_PROPERTY_COMMAND);
  g_autofree char *host = property (recording, WEFT_PROPERTY_HOST);
  g_autofree char *date = property (recording, WEFT_PROPERTY_DATE);
  g_autofree char *engine = property (recording, WEFT_PROPERTY_ENGINE);
  g_autofree char *overview = weft_phrase_overview (diagnosis->summary);

  weft_document_add (document, WEFT_PROSE_HEADING, "Recording");
  weft_document_add (document, WEFT_PROSE_LINE, "%s", command);
  weft_document_add (document, WEFT_PROSE_LINE, "On %s, by the %s engine%s%s",
                     *host != '\0' ? host : "an unknown host", engine, *date != '\0' ? ", " : "", date);
  if (total->end_ns - total->start_ns < weft_recording_duration_ns (recording))
    {
      g_autofree char *from = weft_text_duration (total->start_ns);
      g_autofree char *to = weft_text_duration (total->end_ns);
      g_autofree char *duration = weft_text_duration (weft_recording_duration_ns (recording));

      weft_document_add (document, WEFT_PROSE_LINE, "From %s to %s of %s", from, to, duration);
    }
  weft_document_add (document, WEFT_PROSE_PARAGRAPH, "%s", overview);
}

static void
add_limits (const WeftDocument *document, const WeftDiagnosis *diagnosis)
{
  g_autoptr (GPtrArray) limits = weft_phrase_limits (diagnosis->summary);
  g_autofree char *loss = weft_phrase_loss (diagnosis->summary);
  g_autofree char *coverage = weft_phrase_coverage (diagnosis->summary);
  const guint64 n_lost_marks = weft_marks_n_lost (diagnosis->marks);
  g_autofree char *marks = weft_phrase_count (n_lost_marks, "mark", "marks");

  if (loss != NULL || coverage != NULL || n_lost_marks > 0 || limits->len > 0)
    weft_document_add (document, WEFT_PROSE_HEADING, "Limits");
  if (coverage != NULL)
    weft_document_add (document, WEFT_PROSE_ITEM, "%s", coverage);
  if (n_lost_marks > 0)
    weft_document_add (document, WEFT_PROSE_ITEM,
                       "The program made marks faster than they were collected, and %s went missing.", marks);
  if (loss != NULL)
    weft_document_add (document, WEFT_PROSE_ITEM, "%s", loss);
  for (guint i = 0; i < limits->len; i++)
    {
      g_autofree char *limit = weft_text_printable (limits->pdata[i]);

      weft_document_add (document, WEFT_PROSE_ITEM, "%s", limit);
    }
}

void
weft_report_whole (const WeftDiagnosis *diagnosis, const char *path, const WeftDocument *document)
{
  const WeftWorkload *workload = diagnosis->workload;
  const WeftReport report = { document, diagnosis, workload };

  add_verdict (document, diagnosis, FALSE);
  add_findings (document, diagnosis->findings, path);
  weft_report_add_deadlocks (&report);
  weft_report_add_slow_spans (&report, path);
  add_origin (document, diagnosis);
  weft_report_add_marks (&report);
  weft_report_add_threads (&report);
  weft_report_add_locks (&report);
  weft_report_add_path (&report);
  weft_report_add_run_queue (&report);
  weft_report_add_waits (&report);
  weft_report_add_events (&report);
  weft_report_add_functions (&report);
  weft_report_add_unnamed (&report, path);
  add_limits (document, diagnosis);
}

void
weft_report_brief (const WeftDiagnosis *diagnosis, const WeftDocument *document)
{
  add_verdict (document, diagnosis, TRUE);
  for (guint i = 1; i < MIN (diagnosis->findings->len, MAX_BRIEF_FINDINGS); i++)
    {
      g_autofree char *title = weft_finding_title (diagnosis->findings->pdata[i]);

      weft_document_add (document, WEFT_PROSE_LINE, "Also: %s", title);
    }
  add_limits (document, diagnosis);
}
