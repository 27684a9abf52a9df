#include "analyze/stacks/profile.h"

#include "analyze/stacks/call-site.h"
#include "trace/util/numbers.h"

#define HOOKS "[tracing hooks]"

struct WeftProfile
{
  GHashTable *counts; /* WeftStack -> number of samples */
};

typedef struct
{
  WeftFunctionTotal total;
  const WeftStack *counted_in; /* the last stack that held it */
} Function;

WeftProfile *
weft_profile_new (void)
{
  WeftProfile *self = g_new0 (WeftProfile, 1);

  self->counts = g_hash_table_new (NULL, NULL);
  return self;
}

void
weft_profile_free (WeftProfile *self)
{
  if (self == NULL)
    return;
  g_hash_table_unref (self->counts);
  g_free (self);
}

void
weft_profile_add (WeftProfile *self, const WeftStack *stack)
{
  const gsize count = GPOINTER_TO_SIZE (g_hash_table_lookup (self->counts, stack));

  g_hash_table_insert (self->counts, (gpointer) stack, GSIZE_TO_POINTER (count + 1));
}

guint
weft_function_hash (gconstpointer key)
{
  const WeftFunctionTotal *total = key;
  const char *text = total->function != NULL ? total->function : total->module;

  return text != NULL ? g_str_hash (text) : 0;
}

static int
compare_names (const WeftFunctionTotal *a, const WeftFunctionTotal *b)
{
  const int order = g_strcmp0 (a->function, b->function);

  return order != 0 ? order : g_strcmp0 (a->module, b->module);
}

gboolean
weft_function_equal (gconstpointer left, gconstpointer right)
{
  return compare_names (left, right) == 0;
}

static int
compare_functions (gconstpointer left, gconstpointer right)
{
  const WeftFunctionTotal *a = *(const WeftFunctionTotal *const *) left;
  const WeftFunctionTotal *b = *(const WeftFunctionTotal *const *) right;

  if (a->self_samples != b->self_samples)
    return WEFT_DESCENDING (a->self_samples, b->self_samples);
  if (a->total_samples != b->total_samples)
    return WEFT_DESCENDING (a->total_samples, b->total_samples);
  return compare_names (a, b);
}

/* A hook ends in a tail call to trace_entry() or trace_exit(), which have no names in a stripped library. */
static gboolean
is_hook (const WeftFrame *frame)
{
  return frame->function == NULL || g_str_has_prefix (frame->function, "trace_")
         || g_str_has_prefix (frame->function, "__cyg_profile_func_");
}

/* How many of the innermost frames are Trace mode's hooks and what they call, such as the clock. */
static guint
count_hook_frames (const WeftStack *stack)
{
  guint n_frames = 0;

  for (guint i = 0; i < stack->n_frames; i++)
    {
      const WeftFrame *frame = weft_frame_original (stack->frames[i]);

      if (frame->module != NULL && g_str_has_prefix (weft_base_name (frame->module), "libweft.so"))
        n_frames = is_hook (frame) ? i + 1 : 0;
      else if (!weft_frame_is_runtime (frame))
        break;
    }
  return n_frames;
}

static void
count_stack (GHashTable *index, GPtrArray *functions, const WeftStack *stack, guint64 n_samples)
{
  static const WeftFrame nowhere = { 0 };
  const guint n_hook_frames = count_hook_frames (stack);
  const guint first = n_hook_frames > 0 ? n_hook_frames - 1 : weft_stack_first_running (stack);

  for (guint i = first; i < MAX (stack->n_frames, 1); i++)
    {
      const WeftFrame *frame = stack->n_frames > 0 ? stack->frames[i] : &nowhere;
      const Function wanted = { { i < n_hook_frames ? HOOKS : frame->function, frame->module,
                                  .build_id = frame->build_id } };
      Function *function = g_hash_table_lookup (index, &wanted);

      if (function == NULL)
        {
          function = g_memdup2 (&wanted, sizeof wanted);
          g_hash_table_add (index, function);
          g_ptr_array_add (functions, function);
        }
      if (i == first)
        function->total.self_samples += n_samples;
      if (function->counted_in != stack)
        function->total.total_samples += n_samples;
      function->counted_in = stack;
    }
}

GPtrArray *
weft_profile_functions (const WeftProfile *self)
{
  g_autoptr (GHashTable) index = g_hash_table_new (weft_function_hash, weft_function_equal);
  GPtrArray *functions = g_ptr_array_new_with_free_func (g_free);
  GHashTableIter iter;
  gpointer stack;
  gpointer count;

  g_hash_table_iter_init (&iter, self->counts);
  while (g_hash_table_iter_next (&iter, &stack, &count))
    count_stack (index, functions, stack, GPOINTER_TO_SIZE (count));
  g_ptr_array_sort (functions, compare_functions);
  return functions;
}

void
weft_profile_foreach (const WeftProfile *self, WeftProfileFunc func, gpointer data)
{
  GHashTableIter iter;
  gpointer stack;
  gpointer count;

  g_hash_table_iter_init (&iter, self->counts);
  while (g_hash_table_iter_next (&iter, &stack, &count))
    func (data, stack, GPOINTER_TO_SIZE (count));
}
