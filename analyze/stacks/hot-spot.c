#include "analyze/stacks/hot-spot.h"

#include "analyze/stacks/call-site.h"
#include "analyze/stacks/shares.h"

typedef struct
{
  GHashTable *functions; /* set of WeftFunctionTotal */
  double n_samples;
  double least_share;
  WeftHotSpot best;
  guint64 best_samples; /* of its stack */
  guint best_height;    /* how many named callers of the program's it has */
} Search;

static void
count_samples (gpointer data, const WeftStack *stack, guint64 n_samples)
{
  ((Search *) data)->n_samples += (double) n_samples;
}

static double
share_of (const Search *self, const WeftFrame *frame)
{
  const WeftFunctionTotal *total =
      g_hash_table_lookup (self->functions, &(WeftFunctionTotal){ frame->function, frame->module });

  if (total == NULL)
    return 0;
  return (double) (frame->function != NULL ? total->total_samples : total->self_samples) / self->n_samples;
}

/* The commonest stack decides. */
static void
try_stack (gpointer data, const WeftStack *stack, guint64 n_samples)
{
  Search *self = data;
  WeftStackScan scan = { stack };
  WeftHotSpot spot = { 0 };
  guint height = 0;

  for (guint i = 0; i < stack->n_frames; i++)
    {
      const WeftFrame *frame = stack->frames[i];

      if (frame->function == NULL || !weft_stack_scan_is_own (&scan, i))
        continue;
      if (spot.stack != NULL)
        height++;
      else if (share_of (self, frame) >= self->least_share)
        spot = (WeftHotSpot){ stack, i, share_of (self, frame) };
    }
  /* That the time goes on main() is no news, unless there is nothing beneath it. */
  if (height == 0 && stack->n_frames > 0 && share_of (self, stack->frames[0]) >= self->least_share)
    spot = (WeftHotSpot){ stack, 0, share_of (self, stack->frames[0]) };
  if (spot.stack == NULL || n_samples < self->best_samples
      || (n_samples == self->best_samples && weft_stack_hash (stack) < weft_stack_hash (self->best.stack)))
    return;
  self->best = spot;
  self->best_samples = n_samples;
  self->best_height = spot.frame > 0 ? height : G_MAXUINT;
}

WeftHotSpot
weft_hot_spot_find (const WeftProfile *profile)
{
  g_autoptr (GPtrArray) totals = weft_profile_functions (profile);
  g_autoptr (GHashTable) functions = g_hash_table_new (weft_function_hash, weft_function_equal);
  Search search = { functions, .least_share = WEFT_NEARLY_ALL };

  weft_profile_foreach (profile, count_samples, &search);
  if (search.n_samples < WEFT_MANY)
    return search.best;
  for (guint i = 0; i < totals->len; i++)
    g_hash_table_add (functions, totals->pdata[i]);
  weft_profile_foreach (profile, try_stack, &search);
  if (search.best_height == 0)
    {
      search = (Search){ functions, search.n_samples, WEFT_MOST };
      weft_profile_foreach (profile, try_stack, &search);
    }
  return search.best_height > 0 ? search.best : (WeftHotSpot){ 0 };
}
