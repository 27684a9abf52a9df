#include "analyze/findings/flow.h"

#include <string.h>

#include "analyze/stacks/call-site.h"
#include "analyze/stacks/profile.h"
#include "render/words/phrases.h"

#define MIN_SAMPLES 5

gboolean
weft_flow_stack_mentions (const WeftStack *stack, const char *const *words)
{
  for (guint i = 0; i < stack->n_frames; i++)
    for (guint k = 0; stack->frames[i]->function != NULL && words[k] != NULL; k++)
      if (strcasestr (weft_frame_original (stack->frames[i])->function, words[k]) != NULL)
        return TRUE;
  return FALSE;
}

gboolean
weft_flow_is_barrier (const WeftCause *cause)
{
  static const char *const words[] = { "barrier", NULL };
  const char *module;

  if (cause == NULL || (cause->kind != WEFT_KIND_FUTEX && cause->kind != WEFT_KIND_CONDVAR))
    return cause != NULL && cause->kind == WEFT_KIND_BARRIER;
  module = cause->stack->n_frames > 0 ? weft_base_name (weft_frame_original (cause->stack->frames[0])->module)
                                      : NULL;
  return (module != NULL && g_str_has_prefix (module, "libgomp"))
         || weft_flow_stack_mentions (cause->stack, words);
}

/* Returns the stack that most of the samples in @function have. */
static const WeftStack *
find_hottest_stack (const GArray *samples, const char *function)
{
  g_autoptr (GHashTable) counts = g_hash_table_new (NULL, NULL);
  const WeftStack *hottest = NULL;
  gsize most = 0;

  for (guint i = 0; i < samples->len; i++)
    {
      const WeftStack *stack = g_array_index (samples, WeftTimedSample, i).stack;
      const gsize count = GPOINTER_TO_SIZE (g_hash_table_lookup (counts, stack)) + 1;

      if (stack->n_frames == 0 || g_strcmp0 (stack->frames[0]->function, function) != 0)
        continue;
      g_hash_table_insert (counts, (gpointer) stack, GSIZE_TO_POINTER (count));
      if (count > most)
        {
          most = count;
          hottest = stack;
        }
    }
  return hottest;
}

char *
weft_flow_name_work (const WeftDiagnosis *diagnosis, const WeftThread *thread)
{
  const GArray *samples = weft_turns_samples (diagnosis->path->index, thread);
  g_autoptr (WeftProfile) profile = weft_profile_new ();
  g_autoptr (GPtrArray) functions = NULL;
  g_autofree char *name = NULL;
  const WeftFunctionTotal *top;

  if (samples == NULL || samples->len < MIN_SAMPLES)
    return g_strdup ("");
  for (guint i = 0; i < samples->len; i++)
    weft_profile_add (profile, g_array_index (samples, WeftTimedSample, i).stack);
  functions = weft_profile_functions (profile);
  top = functions->pdata[0];
  if (2 * top->self_samples < samples->len || (top->function == NULL && top->module == NULL))
    return g_strdup ("");
  name = top->function != NULL ? weft_call_site (find_hottest_stack (samples, top->function), 1)
                               : weft_phrase_function (top);
  return g_strconcat (", mostly in ", name, NULL);
}
