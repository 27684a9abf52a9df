/* The summaries whose rows are places in the code. */
#include "render/tables/tally.h"
#include "render/tables/types.h"

static void
add_flat (const WeftLedger *ledger, WeftGrouping grouping, WeftGrid *grid)
{
  g_autoptr (WeftTally) tally = weft_tally_new (ledger, grouping);

  weft_tally_count_frames (tally);
  weft_tally_sort (tally, tally->rows, TRUE);
  weft_tally_add_headings (tally, grid);
  for (guint i = 0; i < tally->rows->len; i++)
    {
      const WeftTallyRow *row = tally->rows->pdata[i];

      weft_tally_add_cells (tally, grid, &row->place, &row->cost);
    }
}

void
weft_summarize_functions (const WeftSummarySource *source, WeftGrid *grid)
{
  add_flat (source->profile, WEFT_BY_FUNCTION, grid);
}

void
weft_summarize_modules (const WeftSummarySource *source, WeftGrid *grid)
{
  add_flat (source->profile, WEFT_BY_MODULE, grid);
}

void
weft_summarize_lines (const WeftSummarySource *source, WeftGrid *grid)
{
  add_flat (source->profile, WEFT_BY_LINE, grid);
}

void
weft_summarize_addresses (const WeftSummarySource *source, WeftGrid *grid)
{
  add_flat (source->profile, WEFT_BY_ADDRESS, grid);
}

void
weft_summarize_contention (const WeftSummarySource *source, WeftGrid *grid)
{
  g_autoptr (WeftLedger) ledger = weft_ledger_new_contention (source->diagnosis);

  add_flat (ledger, WEFT_BY_FUNCTION, grid);
}

/* Under each function, one tally gets its callers and the other its callees. */
static void
count_calls (WeftTally *callers, WeftTally *callees, const WeftCharge *charge)
{
  for (guint i = 1; i < weft_charge_n_frames (charge); i++)
    {
      const WeftFrame *caller = weft_charge_frame (charge, i);
      const WeftFrame *callee = weft_charge_frame (charge, i - 1);

      weft_cost_add (&weft_tally_find (callers, weft_tally_find (callers, NULL, callee), caller)->cost,
                     charge, i == 1);
      weft_cost_add (&weft_tally_find (callees, weft_tally_find (callees, NULL, caller), callee)->cost,
                     charge, i == 1);
    }
}

static void
add_relative (const WeftTally *tally, WeftGrid *grid, const char *type, const WeftTallyRow *row)
{
  weft_grid_add_text (grid, type);
  weft_grid_take_text (grid, weft_tally_function_name (&(row->parent != NULL ? row->parent : row)->place));
  weft_tally_add_cells (tally, grid, &row->place, &row->cost);
}

static void
add_relatives (WeftTally *tally, WeftGrid *grid, const char *type, const WeftFrame *function)
{
  GPtrArray *rows = weft_tally_find (tally, NULL, function)->children;

  weft_tally_sort (tally, rows, FALSE);
  for (guint i = 0; rows != NULL && i < rows->len; i++)
    add_relative (tally, grid, type, rows->pdata[i]);
}

void
weft_summarize_calls (const WeftSummarySource *source, WeftGrid *grid)
{
  g_autoptr (WeftTally) callers = weft_tally_new (source->profile, WEFT_BY_FUNCTION);
  g_autoptr (WeftTally) callees = weft_tally_new (source->profile, WEFT_BY_FUNCTION);

  weft_tally_count_frames (callers);
  for (guint i = 0; i < source->profile->charges->len; i++)
    count_calls (callers, callees, &g_array_index (source->profile->charges, WeftCharge, i));
  weft_tally_sort (callers, callers->rows, FALSE);

  weft_grid_add_headings (grid, "Type", "Root Function Name", NULL);
  weft_tally_add_headings (callers, grid);
  for (guint i = 0; i < callers->rows->len; i++)
    {
      const WeftTallyRow *root = callers->rows->pdata[i];

      add_relative (callers, grid, "Root", root);
      add_relatives (callers, grid, "Caller", &root->place);
      add_relatives (callees, grid, "Callee", &root->place);
    }
}

static void
count_path (WeftTally *tree, const WeftCharge *charge)
{
  static const WeftFrame missing = { .function = "[unknown callers]" };
  WeftTallyRow *node = NULL;

  if (charge->stack->cut && charge->stack->n_frames > 0)
    {
      node = weft_tally_find (tree, NULL, &missing);
      weft_cost_add (&node->cost, charge, FALSE);
    }
  for (guint i = weft_charge_n_frames (charge); i-- > 0;)
    {
      node = weft_tally_find (tree, node, weft_charge_frame (charge, i));
      weft_cost_add (&node->cost, charge, i == 0);
    }
}

typedef struct
{
  const WeftTallyRow *node;
  guint level;
} Visit;

/* With inlined frames a tree can be too deep to walk by recursion. */
static void
plan_visits (const WeftTally *tree, GArray *pending, GPtrArray *nodes, guint level)
{
  weft_tally_sort (tree, nodes, FALSE);
  for (guint i = nodes != NULL ? nodes->len : 0; i-- > 0;)
    {
      const Visit visit = { nodes->pdata[i], level };

      g_array_append_val (pending, visit);
    }
}

void
weft_summarize_call_tree (const WeftSummarySource *source, WeftGrid *grid)
{
  g_autoptr (WeftTally) tree = weft_tally_new (source->profile, WEFT_BY_FUNCTION);
  g_autoptr (GArray) pending = g_array_new (FALSE, FALSE, sizeof (Visit));

  for (guint i = 0; i < source->profile->charges->len; i++)
    count_path (tree, &g_array_index (source->profile->charges, WeftCharge, i));

  weft_grid_add_headings (grid, "Level", NULL);
  weft_tally_add_headings (tree, grid);
  plan_visits (tree, pending, tree->rows, 0);
  while (pending->len > 0)
    {
      const Visit visit = g_array_index (pending, Visit, pending->len - 1);

      g_array_set_size (pending, pending->len - 1);
      weft_grid_add_number (grid, visit.level);
      weft_tally_add_cells (tree, grid, &visit.node->place, &visit.node->cost);
      plan_visits (tree, pending, visit.node->children, visit.level + 1);
    }
}
