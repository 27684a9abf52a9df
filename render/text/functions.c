/* The section on the functions that had the most samples. */
#include "analyze/stacks/call-site.h"
#include "render/text/sections.h"
#include "render/words/phrases.h"
#include "trace/sampling.h"
#include "trace/util/text.h"

#define MAX_FUNCTIONS 8
#define MAX_LEADING_FUNCTIONS 15
#define MAX_BRIEF_FUNCTIONS 5
#define MIN_ROW_SHARE 0.01

/* With @sampling, a column says how much the self samples stand for. */
static void
add_table (const WeftDocument *document, const WeftSummary *summary, const WeftSampling *sampling,
           guint max_rows)
{
  const GPtrArray *functions = weft_summary_functions (summary);
  const double n_samples = (double) weft_summary_samples_due (summary);
  g_autoptr (WeftTable) table = weft_table_new (sampling != NULL ? "rrrll" : "rrll");
  guint n_shown = 0;

  if (sampling != NULL)
    weft_table_take (table, g_strdup (sampling->label));
  weft_table_add_headings (table, (const char *const[]){ "self", "total", "function", "module", NULL });
  for (; n_shown < MIN (functions->len, max_rows); n_shown++)
    {
      const WeftFunctionTotal *function = functions->pdata[n_shown];

      if (n_shown > 0 && (double) function->self_samples < n_samples * MIN_ROW_SHARE)
        break;
      if (sampling != NULL)
        weft_table_take (table, weft_sampling_amount (sampling, function->self_samples));
      weft_table_take (table, weft_phrase_percent ((double) function->self_samples, n_samples));
      weft_table_take (table, weft_phrase_percent ((double) function->total_samples, n_samples));
      weft_table_take (table, function->function != NULL ? weft_phrase_function (function)
                                                         : g_strdup ("[unnamed code]"));
      weft_table_take (
          table, weft_text_printable (function->module != NULL ? weft_base_name (function->module) : "-"));
    }
  document->form->table (document, table);
  weft_document_add_remainder (document, functions->len - n_shown, "more function", "more functions");
}

void
weft_report_add_functions (const WeftReport *report)
{
  const WeftSummary *summary = report->diagnosis->summary;
  g_autofree char *samples = weft_phrase_count (weft_summary_total (summary)->n_samples, "sample", "samples");
  g_autofree char *unsampled = weft_phrase_unsampled (summary);

  if (weft_summary_functions (summary)->len == 0 || weft_summary_is_of_samples (summary))
    return;
  weft_document_add (report->document, WEFT_PROSE_HEADING, "Hottest functions, of %s", samples);
  add_table (report->document, summary, NULL, MAX_FUNCTIONS);
  if (unsampled != NULL)
    weft_document_add (report->document, WEFT_PROSE_PARAGRAPH, "%s", unsampled);
}

void
weft_report_lead_with_functions (const WeftDocument *document, const WeftSummary *summary, gboolean is_brief)
{
  const WeftSampling sampling =
      weft_sampling_read (weft_timeline_recording (weft_summary_timeline (summary)));
  g_autofree char *samples = weft_phrase_samples (summary);
  g_autofree char *advice = weft_phrase_sample_advice (summary);

  weft_document_add (document, WEFT_PROSE_TITLE, "Hottest functions, of %s", samples);
  if (weft_summary_functions (summary)->len > 0)
    add_table (document, summary, &sampling, is_brief ? MAX_BRIEF_FUNCTIONS : MAX_LEADING_FUNCTIONS);
  if (advice != NULL)
    weft_document_add (document, WEFT_PROSE_PARAGRAPH, "%s", advice);
}
