/* The tables of the functions that had the most samples. */
#include "analyze/stacks/call-site.h"
#include "render/picture/model/binner.h"
#include "render/picture/sections/listing.h"
#include "render/picture/sections/sections.h"
#include "render/words/phrases.h"
#include "trace/sampling.h"
#include "trace/util/text.h"

#define MIN_SAMPLES 100 /* fewer rank by chance */
#define MAX_ROWS 4
#define MAX_LEADING_ROWS 8
#define MIN_LEADING_SHARE 0.01
#define MIN_SHARE 0.05 /* of the samples */

/* The samples that the verdict speaks of. */
typedef struct
{
  const WeftThread *thread; /* NULL for all */
  WeftProfile *profiles[2]; /* of work, and of spinning: by WeftStateColor */
  guint64 n_samples;
  gint64 running_ns;
} Samples;

static void
add_samples (Samples *self, const WeftDiagnosis *diagnosis, const WeftThreadTotal *total)
{
  const GArray *samples = weft_turns_samples (diagnosis->turns, total->thread);
  const WeftSpins *spins =
      weft_spinning_ns (diagnosis, total->thread) > 0 ? weft_waits_spins (diagnosis->waits) : NULL;

  self->running_ns = weft_add_ns (self->running_ns, total->state_ns[WEFT_STATE_RUNNING]);
  for (guint i = 0; samples != NULL && i < samples->len; i++, self->n_samples++)
    {
      const WeftTimedSample *sample = &g_array_index (samples, WeftTimedSample, i);

      weft_profile_add (self->profiles[spins != NULL && weft_spins_burns (spins, total->thread, sample)],
                        sample->stack);
    }
}

/* All the unnamed code of a module is one entry, whose callees mean nothing. */
static guint64
count_with_callees (const WeftFunctionTotal *function)
{
  return function->function != NULL ? function->total_samples : function->self_samples;
}

static int
compare_functions (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING (count_with_callees (*(const WeftFunctionTotal *const *) left),
                          count_with_callees (*(const WeftFunctionTotal *const *) right));
}

/* The function that the verdict has @named, and those with the most samples of their own. Returns whether any
 * of them has a name. */
static gboolean
add_functions (WeftSection *table, const Samples *samples, WeftStateColor color, const WeftFrame *named,
               guint64 n_due)
{
  g_autoptr (GPtrArray) functions = weft_profile_functions (samples->profiles[color]);
  g_autoptr (GPtrArray) shown = g_ptr_array_new ();
  const guint max_rows = color == WEFT_STATE_COLOR_SPINNING ? 1 : MAX_ROWS;
  guint index = G_MAXUINT;
  gboolean has_name = FALSE;

  if (named != NULL
      && g_ptr_array_find_with_equal_func (functions, &(WeftFunctionTotal){ named->function, named->module },
                                           weft_function_equal, &index))
    g_ptr_array_add (shown, functions->pdata[index]);
  for (guint i = 0; i < functions->len && shown->len < max_rows; i++)
    if (i != index
        && (double) ((const WeftFunctionTotal *) functions->pdata[i])->self_samples
               >= MIN_SHARE * (double) n_due)
      g_ptr_array_add (shown, functions->pdata[i]);
  g_ptr_array_sort (shown, compare_functions);
  for (guint i = 0; i < shown->len; i++)
    {
      const WeftFunctionTotal *function = shown->pdata[i];
      g_autofree char *name = weft_phrase_function (function);

      weft_listing_take_row (
          table, color,
          (char *[]){ g_strconcat (color == WEFT_STATE_COLOR_SPINNING ? "spinning in " : "", name, NULL),
                      weft_phrase_percent ((double) count_with_callees (function), (double) n_due),
                      weft_phrase_percent ((double) function->self_samples, (double) n_due),
                      g_strdup (function->module != NULL ? weft_base_name (function->module) : "") });
      has_name |= function->function != NULL;
    }
  return has_name;
}

WeftSection *
weft_hot_functions_new (const WeftDiagnosis *diagnosis)
{
  static const WeftListingColumn columns[] = {
    { "Hottest functions", WEFT_LISTING_CODE },
    { "With callees", WEFT_LISTING_COST },
    { "Self", WEFT_LISTING_COUNT },
    { "Module", WEFT_LISTING_CODE },
  };
  const GPtrArray *totals = weft_summary_threads (diagnosis->summary);
  const WeftFinding *top = weft_top_finding (diagnosis);
  const WeftHotSpot *hot = top != NULL ? &top->hot : &diagnosis->limit.hot;
  const WeftFrame *spun = top != NULL && top->kind == WEFT_FINDING_SPINNING
                              ? top->spinning.stack->frames[top->spinning.class.frame]
                              : NULL;
  g_autoptr (WeftProfile) work = weft_profile_new ();
  g_autoptr (WeftProfile) spinning = weft_profile_new ();
  g_autoptr (WeftWords) words = weft_words_new ();
  Samples samples = { NULL, { work, spinning } };
  WeftSection *table = weft_listing_new (columns, G_N_ELEMENTS (columns));
  const char *unsampled = weft_say_kept (words, weft_phrase_unsampled (diagnosis->summary));
  gboolean has_names;
  guint64 n_due;

  if (top != NULL ? top->hot.stack != NULL && !weft_finding_lacks_cpu (top) && top->go_site == NULL
                  : diagnosis->limit.n_threads > 0 && diagnosis->limit.goroutine == NULL)
    samples.thread = top != NULL ? top->threads->pdata[0] : diagnosis->limit.thread;
  for (guint i = 0; i < totals->len; i++)
    if (samples.thread == NULL || samples.thread == ((const WeftThreadTotal *) totals->pdata[i])->thread)
      add_samples (&samples, diagnosis, totals->pdata[i]);
  n_due =
      weft_samples_due (weft_timeline_recording (diagnosis->timeline), samples.n_samples, samples.running_ns);
  has_names = add_functions (table, &samples, WEFT_STATE_COLOR_SPINNING, spun, n_due);
  has_names |= add_functions (table, &samples, WEFT_STATE_COLOR_RUNNING,
                              hot->stack != NULL ? hot->stack->frames[hot->frame] : NULL, n_due);
  if (!has_names || samples.n_samples < MIN_SAMPLES)
    {
      table->ops->free (table);
      return NULL;
    }
  weft_listing_take_rest (
      table, g_strdup_printf (
                 "Shares of the CPU time of %s, from %s. %s",
                 samples.thread != NULL ? weft_say_thread (words, samples.thread) : "all threads",
                 weft_say_count (words, samples.n_samples, "sample"), unsampled != NULL ? unsampled : ""));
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
          table, WEFT_STATE_COLOR_RUNNING,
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
