#include "analyze/markers/calls.h"

#include "analyze/stacks/profile.h"
#include "trace/mode.h"

typedef struct
{
  WeftCallTimes calls;
  WeftDictionary *dictionary;
  GHashTable *paths; /* the dictionary's WeftStack -> WeftCallPath */
  gint64 from_ns;
  gint64 to_ns;
} Tally;

typedef struct
{
  WeftCalledFunction shown;
  const WeftCallPath *counted_in; /* the last path that held it */
} Function;

/* Only a forged recording holds more. */
static gint64
bounded (guint64 number)
{
  return (gint64) MIN (number, G_MAXINT64 / 4);
}

WeftGap
weft_call_record_stretch (const WeftRecord *record)
{
  const gboolean is_call = record->type == WEFT_RECORD_CALL;
  const gint64 end_ns =
      record->time_ns - bounded (is_call ? record->call.age_ns : record->calls_dropped.age_ns);

  return (WeftGap){ end_ns - bounded (is_call ? record->call.length_ns : record->calls_dropped.length_ns),
                    end_ns };
}

/* A function's first instruction can belong to one that is inlined into it. */
const WeftFrame *
weft_call_frame (const WeftStack *stack)
{
  for (guint i = 0; i < stack->n_frames; i++)
    if (!stack->frames[i]->inlined)
      return stack->frames[i];
  return NULL;
}

static WeftCallPath *
path_new (const WeftStack *stack)
{
  WeftCallPath *self = g_new0 (WeftCallPath, 1);

  self->stack = g_malloc0 (sizeof *stack + stack->n_frames * sizeof (gpointer));
  self->stack->cut = stack->cut;
  for (guint i = 0; i < stack->n_frames; i++)
    if (!stack->frames[i]->inlined)
      self->stack->frames[self->stack->n_frames++] = stack->frames[i];
  return self;
}

static void
path_free (gpointer path)
{
  g_free (((WeftCallPath *) path)->stack);
  g_free (path);
}

static void
count_sums (Tally *self, const WeftRecord *record)
{
  const gint64 begin_ns = MAX (record->time_ns - bounded (record->call_sums.length_ns), 0);
  const WeftStack *stack = weft_dictionary_stack (self->dictionary, record->call_sums.stack);
  WeftCallPath *path = g_hash_table_lookup (self->paths, stack);
  const gint64 self_ns = bounded (record->call_sums.self_ns);

  if (record->time_ns < self->from_ns || begin_ns > self->to_ns || weft_call_frame (stack) == NULL)
    return;
  if (path == NULL)
    {
      path = path_new (stack);
      g_hash_table_insert (self->paths, (gpointer) stack, path);
      g_ptr_array_add (self->calls.paths, path);
    }
  path->n_calls = weft_add_ns (path->n_calls, bounded (record->call_sums.n_calls));
  path->self_ns = weft_add_ns (path->self_ns, self_ns);
  path->self_cpu_ns = weft_add_ns (path->self_cpu_ns, MIN (bounded (record->call_sums.self_cpu_ns), self_ns));
  self->calls.from_ns = MIN (self->calls.from_ns, begin_ns);
  self->calls.to_ns = MAX (self->calls.to_ns, record->time_ns);
}

static void
take_record (gpointer data, const WeftThread *thread, const WeftRecord *record)
{
  Tally *self = data;

  if (record->type == WEFT_RECORD_CALL_SUMS)
    count_sums (self, record);
  else if (record->type == WEFT_RECORD_CALLS_DROPPED
           && weft_call_record_stretch (record).begin_ns <= self->to_ns
           && (weft_call_record_stretch (record).end_ns >= self->from_ns || self->from_ns == 0))
    self->calls.n_dropped_bars =
        weft_add_ns (self->calls.n_dropped_bars, bounded (record->calls_dropped.count));
}

WeftCallTimes *
weft_call_times_new (const WeftTimeline *timeline, WeftConsumer *consumer)
{
  WeftRecording *recording = weft_timeline_recording (timeline);
  const gint64 from_ns = weft_timeline_from_ns (timeline);
  const gint64 to_ns = weft_timeline_to_ns (timeline);
  Tally *self;

  if (!g_str_equal (weft_recording_text (recording, WEFT_PROPERTY_MODE), weft_mode_name (WEFT_MODE_TRACE)))
    return NULL;
  self = g_new (Tally, 1);
  *self = (Tally){ { g_ptr_array_new_with_free_func (path_free), g_ptr_array_new (),
                     g_ptr_array_new_with_free_func (g_free), .from_ns = from_ns, .to_ns = to_ns },
                   weft_recording_dictionary (recording),
                   g_hash_table_new (NULL, NULL),
                   from_ns,
                   to_ns };
  *consumer = (WeftConsumer){ .data = self, .called = take_record };
  return &self->calls;
}

static Function *
find_function (WeftCallTimes *calls, GHashTable *index, const char *name, const char *module)
{
  const Function wanted = { { { name, module } } };
  Function *function = g_hash_table_lookup (index, &wanted);

  if (function == NULL)
    {
      function = g_memdup2 (&wanted, sizeof wanted);
      g_hash_table_add (index, function);
      g_ptr_array_add (calls->all, function);
    }
  return function;
}

static void
count_path (WeftCallTimes *calls, GHashTable *index, const WeftCallPath *path)
{
  calls->n_calls = weft_add_ns (calls->n_calls, path->n_calls);
  calls->self_ns = weft_add_ns (calls->self_ns, path->self_ns);
  for (guint i = 0; i < path->stack->n_frames; i++)
    {
      const WeftFrame *frame = path->stack->frames[i];
      Function *function = find_function (calls, index, frame->function, frame->module);
      WeftCalledFunction *sums = &function->shown;

      if (function->counted_in == path)
        continue;
      if (!sums->is_instrumented)
        g_ptr_array_add (calls->functions, sums);
      function->counted_in = path;
      sums->is_instrumented = TRUE;
      sums->total_ns = weft_add_ns (sums->total_ns, path->self_ns);
      sums->total_cpu_ns = weft_add_ns (sums->total_cpu_ns, path->self_cpu_ns);
      if (i > 0)
        continue;
      sums->n_calls = weft_add_ns (sums->n_calls, path->n_calls);
      sums->self_ns = weft_add_ns (sums->self_ns, path->self_ns);
      sums->self_cpu_ns = weft_add_ns (sums->self_cpu_ns, path->self_cpu_ns);
    }
}

/* A hook gets its function's address, which tells unnamed ones apart. */
static guint
count_functions (const WeftCallTimes *calls)
{
  g_autoptr (GHashTable) unnamed = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  guint n_named = 0;

  for (guint i = 0; i < calls->functions->len; i++)
    n_named += ((const WeftCalledFunction *) calls->functions->pdata[i])->sampled.function != NULL;
  for (guint i = 0; i < calls->paths->len; i++)
    {
      const WeftFrame *frame = ((const WeftCallPath *) calls->paths->pdata[i])->stack->frames[0];

      if (frame->function == NULL)
        g_hash_table_add (unnamed, g_strdup_printf ("%" G_GUINT64_FORMAT " %s", frame->offset,
                                                    frame->module != NULL ? frame->module : ""));
    }
  return MAX (n_named + g_hash_table_size (unnamed), calls->functions->len);
}

static int
compare_times (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING ((*(WeftCalledFunction *const *) left)->self_ns,
                          (*(WeftCalledFunction *const *) right)->self_ns);
}

static int
compare_samples (gconstpointer left, gconstpointer right)
{
  const int order = WEFT_DESCENDING ((*(WeftCalledFunction *const *) left)->sampled.self_samples,
                                     (*(WeftCalledFunction *const *) right)->sampled.self_samples);

  return order != 0 ? order : compare_times (left, right);
}

void
weft_call_times_finish (WeftCallTimes *calls, const WeftSummary *summary)
{
  g_autoptr (GHashTable) index = g_hash_table_new (weft_function_hash, weft_function_equal);
  const GPtrArray *sampled = weft_summary_functions (summary);

  if (calls == NULL)
    return;
  for (guint i = 0; i < calls->paths->len; i++)
    count_path (calls, index, calls->paths->pdata[i]);
  for (guint i = 0; i < sampled->len; i++)
    {
      const WeftFunctionTotal *total = sampled->pdata[i];

      find_function (calls, index, total->function, total->module)->shown.sampled = *total;
    }
  calls->n_functions = count_functions (calls);
  g_ptr_array_sort (calls->functions, compare_times);
  g_ptr_array_sort (calls->all, compare_samples);
}

void
weft_call_times_free (WeftCallTimes *calls)
{
  Tally *self = (Tally *) calls;

  if (self == NULL)
    return;
  g_hash_table_unref (self->paths);
  g_ptr_array_unref (self->calls.paths);
  g_ptr_array_unref (self->calls.functions);
  g_ptr_array_unref (self->calls.all);
  g_free (self);
}
