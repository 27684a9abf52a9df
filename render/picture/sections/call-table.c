/* The table of the functions that took the most time, in Trace mode. */
#include "analyze/markers/calls.h"
#include "render/picture/sections/listing.h"
#include "render/picture/sections/sections.h"
#include "render/text/sections.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

#define MAX_ROWS 6

static const WeftListingColumn columns[] = {
  { "Traced functions", WEFT_LISTING_CODE }, { "Self time", WEFT_LISTING_COST },
  { "Of it on a CPU", WEFT_LISTING_COUNT },  { "Total time", WEFT_LISTING_COUNT },
  { "Calls", WEFT_LISTING_COUNT },
};

WeftSection *
weft_called_functions_new (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *functions = diagnosis->calls->functions;
  WeftSection *table = weft_listing_new (columns, G_N_ELEMENTS (columns));
  g_autofree char *range = weft_phrase_calls_range (diagnosis);
  gint64 left_ns = diagnosis->calls->self_ns;

  for (guint i = 0; i < MIN (functions->len, MAX_ROWS); i++)
    {
      const WeftCalledFunction *function = functions->pdata[i];

      weft_listing_take_row (
          table,
          function->self_cpu_ns >= function->self_ns / 2 ? WEFT_STATE_COLOR_RUNNING
                                                         : WEFT_STATE_COLOR_UNEXPLAINED,
          (char *[]){ weft_phrase_function (&function->sampled), weft_text_duration (function->self_ns),
                      weft_text_duration (function->self_cpu_ns), weft_text_duration (function->total_ns),
                      weft_text_count ((guint64) function->n_calls) });
      left_ns = MAX (left_ns - function->self_ns, 0);
    }
  if (functions->len > MAX_ROWS)
    {
      g_autofree char *left = weft_text_duration (left_ns);

      weft_listing_take_rest (
          table, g_strdup_printf ("Other functions take %s. %s", left, range != NULL ? range : ""));
    }
  else if (range != NULL)
    weft_listing_take_rest (table, g_steal_pointer (&range));
  return table;
}
