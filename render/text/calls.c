/* The table that leads a report in Trace mode. */
#include "analyze/markers/calls.h"

#include "render/text/sections.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

static void
add_row (WeftTable *table, const WeftCalledFunction *function)
{
  weft_table_take (table, weft_text_count ((guint64) function->n_calls));
  weft_table_take (table, weft_text_duration (function->self_ns));
  weft_table_take (table, weft_text_duration (function->total_ns));
  weft_table_take (table, weft_text_duration (function->self_cpu_ns));
  weft_table_take (table, weft_text_duration (function->total_cpu_ns));
  weft_table_take (table, weft_phrase_function (&function->sampled));
}

char *
weft_phrase_calls_range (const WeftDiagnosis *diagnosis)
{
  const WeftCallTimes *calls = diagnosis->calls;
  g_autofree char *from = weft_text_duration (calls->from_ns);
  g_autofree char *to = weft_text_duration (calls->to_ns);

  if (calls->from_ns == weft_timeline_from_ns (diagnosis->timeline)
      && calls->to_ns == weft_timeline_to_ns (diagnosis->timeline))
    return NULL;
  return g_strdup_printf ("These sums are stored in steps, and cover %s to %s.", from, to);
}

void
weft_report_add_calls (const WeftDocument *document, const WeftDiagnosis *diagnosis, WeftProse heading,
                       guint max_rows)
{
  const GPtrArray *functions = diagnosis->calls->functions;
  const guint n_shown = MIN (functions->len, max_rows);
  g_autofree char *calls = weft_phrase_count ((guint64) diagnosis->calls->n_calls, "call", "calls");
  g_autofree char *count = weft_phrase_count (diagnosis->calls->n_functions, "function", "functions");
  g_autofree char *range = weft_phrase_calls_range (diagnosis);
  g_autoptr (WeftTable) table = weft_table_new ("rrrrrl");

  weft_table_add_headings (
      table, (const char *const[]){ "calls", "self", "total", "self CPU", "total CPU", "function", NULL });
  for (guint i = 0; i < n_shown; i++)
    add_row (table, functions->pdata[i]);
  weft_document_add (document, heading, "%s of %s, the most self time first", calls, count);
  document->form->table (document, table);
  weft_document_add_remainder (document, functions->len - n_shown, "more function", "more functions");
  if (range != NULL)
    weft_document_add (document, WEFT_PROSE_PARAGRAPH, "%s", range);
}
