#include "render/picture/model/wording.h"

#include <string.h>

#include "analyze/findings/diagnosis.h"
#include "analyze/graph/critical-path.h"
#include "analyze/stacks/call-site.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

#define MAX_SAMPLES 200    /* of one bar; more are taken at even steps */
#define CLEAR_MAJORITY 0.8 /* below it a function's name is qualified */
#define MIN_SAMPLES 3      /* fewer tell of instants, not of the bar */

typedef enum
{
  DEPTH_LIBRARY, /* "pthread_spin_lock ← post" */
  DEPTH_CALLER,  /* "post ← serve" */
  DEPTH_ALONE,   /* "post" */
} Depth;

/* An offset in a module says nothing in a bar. */
static gboolean
has_name (const WeftStack *stack)
{
  for (guint i = weft_stack_first_own (stack); i < stack->n_frames; i++)
    if (stack->frames[i]->function != NULL && !weft_frame_is_runtime (stack->frames[i]))
      return TRUE;
  return FALSE;
}

static char *
name_sample (const WeftStack *stack, Depth depth)
{
  g_autofree char *own = NULL;
  g_autofree char *called = NULL;
  const guint first = weft_stack_first_own (stack);

  if (first < stack->n_frames && !has_name (stack))
    return weft_function_label (NULL, stack->frames[first]->module);
  if (depth != DEPTH_LIBRARY || first == 0 || first == stack->n_frames
      || stack->frames[first - 1]->function == NULL)
    return weft_call_functions (stack, depth == DEPTH_ALONE ? 1 : 2);
  own = weft_call_functions (stack, 1);
  called = weft_frame_label (stack->frames[first - 1]);
  return g_strconcat (called + strspn (called, "_"), " ← ", own, NULL);
}

/* The function that the verdict names says more than the tools that it calls. Free the result with g_free().
 */
static WeftStack *
cut_at_hot_spot (const WeftStack *stack, const WeftFinding *top)
{
  const char *hot =
      top != NULL && top->hot.stack != NULL ? top->hot.stack->frames[top->hot.frame]->function : NULL;

  for (guint i = 0; hot != NULL && i < stack->n_frames; i++)
    if (g_strcmp0 (stack->frames[i]->function, hot) == 0)
      return weft_stack_outer (stack, i);
  return weft_stack_outer (stack, 0);
}

static char *
name_wait (const WeftBar *self, const WeftDiagnosis *diagnosis, gboolean is_brief)
{
  const WeftCause *cause = self->cause;
  const WeftLock *lock = weft_locks_find (diagnosis->locks, cause);
  g_autofree char *function = NULL;
  g_autofree char *object = NULL;
  g_autofree char *wait = NULL;

  if (cause == NULL)
    return g_strdup (weft_state_color_words[self->color].label);
  if (cause->event != NULL && self->color != WEFT_STATE_COLOR_READY)
    return is_brief && self->color == WEFT_STATE_COLOR_IDLE ? g_strdup ("idle")
                                                            : weft_text_printable (cause->event);
  if (lock != NULL)
    return g_strdup (lock->has_symbol || !is_brief ? lock->name : "lock");
  if (self->color == WEFT_STATE_COLOR_READY)
    return g_strdup (cause->kind == WEFT_KIND_THROTTLED ? "throttled" : "no CPU");
  if (self->color == WEFT_STATE_COLOR_IDLE)
    return g_strdup ("idle");
  object =
      !is_brief && cause->has_symbol && cause->kind != WEFT_KIND_POLL ? weft_phrase_object (cause) : NULL;
  /* A poll or a futex can be any wait at all. */
  wait = cause->kind == WEFT_KIND_POLL || (cause->kind == WEFT_KIND_FUTEX && object == NULL)
             ? g_strdup ("waits")
             : weft_phrase_wait (&(WeftWaitGroup){
                 cause->kind, object != NULL && *object == '/' ? weft_base_name (object) : object });
  function = weft_call_functions (cause->stack, 1);
  return is_brief || !has_name (cause->stack) ? g_steal_pointer (&wait)
                                              : g_strconcat (wait, " in ", function, NULL);
}

void
weft_bar_word_wait (WeftBar *self, const WeftDiagnosis *diagnosis, gint64 from_ns, gint64 to_ns)
{
  const gboolean overhangs = self->start_ns < from_ns || self->end_ns > to_ns;
  const gboolean is_cut = self->start_ns <= weft_timeline_from_ns (diagnosis->timeline)
                          || self->end_ns >= weft_timeline_to_ns (diagnosis->timeline);
  g_autofree char *length = weft_text_duration (self->end_ns - self->start_ns);
  g_autofree char *name = name_wait (self, diagnosis, FALSE);
  g_autofree char *brief = name_wait (self, diagnosis, TRUE);
  g_autofree char *time = g_strconcat (is_cut ? "≥ " : "", length, overhangs ? " in all" : "", NULL);

  self->wordings[0] = g_strconcat (name, " · ", time, NULL);
  self->wordings[1] = g_strconcat (brief, " · ", time, NULL);
  self->wordings[2] = overhangs || is_cut ? g_steal_pointer (&brief) : g_steal_pointer (&time);
}

/* The number of samples before @time_ns. */
static guint
count_before (const GArray *samples, gint64 time_ns)
{
  guint low = 0;

  for (guint high = samples->len; low < high;)
    {
      const guint middle = low + (high - low) / 2;

      if (g_array_index (samples, WeftTimedSample, middle).time_ns < time_ns)
        low = middle + 1;
      else
        high = middle;
    }
  return low;
}

/* Returns: (transfer none). */
static const char *
recall_name (GHashTable *names, const WeftFinding *top, const WeftStack *stack, Depth depth)
{
  GStrv by_depth = g_hash_table_lookup (names, stack);

  if (by_depth == NULL)
    {
      g_autofree WeftStack *outer = cut_at_hot_spot (stack, top);

      by_depth = g_new0 (char *, WEFT_N_WORDINGS + 1);
      for (Depth each = DEPTH_LIBRARY; each <= DEPTH_ALONE; each++)
        by_depth[each] = name_sample (outer, each);
      g_hash_table_insert (names, (gpointer) stack, by_depth);
    }
  return by_depth[depth];
}

/* Returns: (transfer none): the commonest name among @n_samples, or NULL; and its @share of them. */
static const char *
vote (GHashTable *names, const WeftFinding *top, const WeftTimedSample *samples, guint n_samples, Depth depth,
      double *share)
{
  g_autoptr (GHashTable) votes = g_hash_table_new (g_str_hash, g_str_equal);
  const char *best = NULL;
  guint n_best = 0;
  guint n_all = 0;

  for (guint i = 0; i < n_samples; i += n_samples / MAX_SAMPLES + 1, n_all++)
    {
      const char *name = recall_name (names, top, samples[i].stack, depth);
      const guint count = GPOINTER_TO_UINT (g_hash_table_lookup (votes, name)) + 1;

      if (*name != '\0' && count > n_best)
        {
          best = name;
          n_best = count;
        }
      g_hash_table_insert (votes, (gpointer) name, GUINT_TO_POINTER (count));
    }
  *share = (double) n_best / MAX (n_all, 1);
  return best;
}

static char *
qualify (const char *name, double share, guint n_samples)
{
  if (n_samples < MIN_SAMPLES)
    return g_strconcat ("seen in ", name, NULL);
  return share >= CLEAR_MAJORITY ? g_strdup (name)
         : share > 0.5           ? g_strconcat ("mostly ", name, NULL)
                                 : g_strconcat ("partly ", name, NULL);
}

gboolean
weft_bar_word_samples (WeftBar *self, const WeftDiagnosis *diagnosis, const WeftThread *thread,
                       gint64 from_ns, gint64 to_ns, GHashTable *names)
{
  const GArray *samples = weft_turns_samples (diagnosis->turns, thread);
  const guint first = samples != NULL ? count_before (samples, from_ns) : 0;
  const guint n_samples = samples != NULL ? count_before (samples, to_ns) - first : 0;
  double shares[WEFT_N_WORDINGS] = { 0 };

  for (Depth depth = DEPTH_LIBRARY; depth <= DEPTH_ALONE && n_samples > 0; depth++)
    {
      const char *name =
          vote (names, weft_top_finding (diagnosis), &g_array_index (samples, WeftTimedSample, first),
                n_samples, depth, &shares[depth]);

      if (name != NULL)
        self->wordings[depth] = qualify (name, shares[depth], n_samples);
    }
  /* A fuller name that needs qualifying gives way to a shorter one that does not. */
  for (Depth depth = DEPTH_LIBRARY; depth < DEPTH_ALONE; depth++)
    if (shares[depth] < CLEAR_MAJORITY && shares[DEPTH_ALONE] >= CLEAR_MAJORITY)
      g_clear_pointer (&self->wordings[depth], g_free);
  return self->wordings[DEPTH_ALONE] != NULL;
}

void
weft_bar_word_event (WeftBar *self, const char *verb, const WeftStack *stack)
{
  g_autofree char *function = weft_call_functions (stack, 1);

  if (has_name (stack))
    self->wordings[0] = g_strdup_printf ("%s in %s", verb, function);
}
