/* The tables of the functions that had the most samples. */
#include "analyze/stacks/call-site.h"
#include "render/picture/sections/listing.h"
#include "render/picture/sections/sections.h"
#include "render/words/phrases.h"
#include "trace/sampling.h"
#include "trace/util/text.h"

#define MIN_SAMPLES 10
#define MAX_ROWS 4
#define MAX_LEADING_ROWS 8
#define MIN_LEADING_SHARE 0.01
#define MIN_SHARE 0.02 /* of the samples, for a row after the first */

static const WeftListingColumn columns[] = {
  { "Hottest functions", WEFT_LISTING_CODE },
  { "CPU time", WEFT_LISTING_COST },
  { "Samples", WEFT_LISTING_COUNT },
  { "Module", WEFT_LISTING_CODE },
};

WeftSection *
weft_hot_functions_new (const WeftSummary *summary)
{
  const GPtrArray *functions = weft_summary_functions (summary);
  const guint64 n_samples = weft_summary_samples_due (summary);
  guint64 n_left = weft_summary_total (summary)->n_samples;
  WeftSection *table;

  if (n_left < MIN_SAMPLES)
    return NULL;
  table = weft_listing_new (columns, G_N_ELEMENTS (columns));
  for (guint i = 0; i < MIN (functions->len, MAX_ROWS); i++)
    {
      const WeftFunctionTotal *function = functions->pdata[i];

      if (i > 0 && (double) function->self_samples < MIN_SHARE * (double) n_samples)
        break;
      weft_listing_take_row (
          table, WEFT_STATE_RUNNING,
          (char *[]){ weft_phrase_function (function),
                      weft_phrase_percent ((double) function->self_samples, (double) n_samples),
                      weft_text_count (function->self_samples),
                      g_strdup (function->module != NULL ? weft_base_name (function->module) : "") });
      n_left -= function->self_samples;
    }
  if (n_samples > weft_summary_total (summary)->n_samples)
    weft_listing_take_rest (table, weft_phrase_unsampled (summary));
  else if (n_left > 0)
    {
      g_autofree char *share = weft_phrase_percent ((double) n_left, (double) n_samples);

      weft_listing_take_rest (table, g_strdup_printf ("Other functions take %s.", share));
    }
  return table;
}

static char *
write_rest (const WeftSummary *summary, guint64 n_left)
{
  g_autofree char *samples = weft_phrase_samples (summary);
  g_autofree char *advice = weft_phrase_sample_advice (summary);
  g_autofree char *share = weft_phrase_percent ((double) n_left, (double) weft_summary_samples_due (summary));
  GString *rest = g_string_new (NULL);

  g_string_printf (rest, "Of %s.", samples);
  if (weft_summary_functions (summary)->len > 0)
    g_string_append (rest, " Total includes what a function calls.");
  if (n_left > 0)
    g_string_append_printf (rest, " Other functions take %s.", share);
  if (advice != NULL)
    g_string_append_printf (rest, " %s", advice);
  return g_string_free (rest, FALSE);
}

WeftSection *
weft_leading_functions_new (const WeftSummary *summary)
{
  const WeftSampling sampling =
      weft_sampling_read (weft_timeline_recording (weft_summary_timeline (summary)));
  const WeftListingColumn own_columns[] = {
    { "Hottest functions", WEFT_LISTING_CODE },
    { sampling.label, WEFT_LISTING_COUNT },
    { "Self", WEFT_LISTING_COST },
    { "Total", WEFT_LISTING_COUNT },
    { "Module", WEFT_LISTING_CODE },
  };
  const GPtrArray *functions = weft_summary_functions (summary);
  const guint64 n_samples = weft_summary_samples_due (summary);
  WeftSection *table = weft_listing_new (own_columns, G_N_ELEMENTS (own_columns));
  guint64 n_left = weft_summary_total (summary)->n_samples;

  for (guint i = 0; i < MIN (functions->len, MAX_LEADING_ROWS); i++)
    {
      const WeftFunctionTotal *function = functions->pdata[i];

      if (i > 0 && (double) function->self_samples < MIN_LEADING_SHARE * (double) n_samples)
        break;
      weft_listing_take_row (
          table, WEFT_STATE_RUNNING,
          (char *[]){ weft_phrase_function (function),
                      weft_sampling_amount (&sampling, function->self_samples),
                      weft_phrase_percent ((double) function->self_samples, (double) n_samples),
                      weft_phrase_percent ((double) function->total_samples, (double) n_samples),
                      g_strdup (function->module != NULL ? weft_base_name (function->module) : "") });
      n_left -= function->self_samples;
    }
  weft_listing_take_rest (table, write_rest (summary, n_left));
  return table;
}
