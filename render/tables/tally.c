#include "render/tables/tally.h"

#include "analyze/stacks/call-site.h"

#define UNKNOWN "[unknown]"

typedef struct
{
  int measure;
  gboolean by_exclusive;
} Order;

static guint
row_hash (gconstpointer key)
{
  const WeftTallyRow *row = key;
  const char *text = row->place.function != NULL ? row->place.function : row->place.module;

  return (text != NULL ? g_str_hash (text) : 0) + 31 * (row->place.line + (guint) row->place.offset)
         + g_direct_hash (row->parent);
}

static gboolean
row_equal (gconstpointer left, gconstpointer right)
{
  const WeftTallyRow *a = left;
  const WeftTallyRow *b = right;

  return a->parent == b->parent && a->place.line == b->place.line && a->place.offset == b->place.offset
         && g_strcmp0 (a->place.function, b->place.function) == 0
         && g_strcmp0 (a->place.module, b->place.module) == 0
         && g_strcmp0 (a->place.file, b->place.file) == 0;
}

static void
row_free (gpointer data)
{
  WeftTallyRow *row = data;

  g_clear_pointer (&row->children, g_ptr_array_unref);
  g_free (row);
}

WeftTally *
weft_tally_new (const WeftLedger *ledger, WeftGrouping grouping)
{
  WeftTally *self = g_new (WeftTally, 1);

  *self = (WeftTally){ ledger, grouping, g_hash_table_new_full (row_hash, row_equal, row_free, NULL),
                       g_ptr_array_new () };
  return self;
}

void
weft_tally_free (WeftTally *self)
{
  if (self == NULL)
    return;
  g_ptr_array_unref (self->rows);
  g_hash_table_unref (self->index);
  g_free (self);
}

WeftTallyRow *
weft_tally_find (WeftTally *self, WeftTallyRow *parent, const WeftFrame *frame)
{
  const WeftFrame place = {
    .module = frame->module,
    .function = self->grouping >= WEFT_BY_FUNCTION ? frame->function : NULL,
    .file = self->grouping >= WEFT_BY_LINE ? frame->file : NULL,
    .line = self->grouping >= WEFT_BY_LINE ? frame->line : 0,
    .offset = self->grouping >= WEFT_BY_ADDRESS ? frame->offset : 0,
  };
  const WeftTallyRow wanted = { place, parent };
  WeftTallyRow *row = g_hash_table_lookup (self->index, &wanted);

  if (row != NULL)
    return row;
  row = g_memdup2 (&wanted, sizeof wanted);
  g_hash_table_add (self->index, row);
  if (parent != NULL && parent->children == NULL)
    parent->children = g_ptr_array_new ();
  g_ptr_array_add (parent != NULL ? parent->children : self->rows, row);
  return row;
}

void
weft_tally_count_frames (WeftTally *self)
{
  for (guint i = 0; i < self->ledger->charges->len; i++)
    {
      const WeftCharge *charge = &g_array_index (self->ledger->charges, WeftCharge, i);

      for (guint j = 0; j < weft_charge_n_frames (charge); j++)
        /* An address goes by the innermost of the functions that are inlined there. */
        if (self->grouping != WEFT_BY_ADDRESS || j == 0 || !weft_charge_frame (charge, j - 1)->inlined)
          weft_cost_add (&weft_tally_find (self, NULL, weft_charge_frame (charge, j))->cost, charge, j == 0);
    }
}

static int
compare_rows (gconstpointer left, gconstpointer right, gpointer data)
{
  const Order *order = data;
  const WeftCost *a = &(*(WeftTallyRow *const *) left)->cost;
  const WeftCost *b = &(*(WeftTallyRow *const *) right)->cost;
  const int exclusive = WEFT_DESCENDING (a->exclusive[order->measure], b->exclusive[order->measure]);

  return order->by_exclusive && exclusive != 0
             ? exclusive
             : WEFT_DESCENDING (a->inclusive[order->measure], b->inclusive[order->measure]);
}

void
weft_tally_sort (const WeftTally *self, GPtrArray *rows, gboolean by_exclusive)
{
  Order order = { g_bit_nth_lsf (self->ledger->measures, -1), by_exclusive };

  if (rows != NULL)
    g_ptr_array_sort_with_data (rows, compare_rows, &order);
}

void
weft_tally_add_headings (const WeftTally *self, WeftGrid *grid)
{
  weft_grid_add_headings (grid, self->grouping == WEFT_BY_MODULE ? "Module Name" : "Function Name", NULL);
  weft_ledger_add_headings (self->ledger, grid);
  if (self->grouping >= WEFT_BY_LINE)
    weft_grid_add_headings (grid, "Source File", "Line", NULL);
  if (self->grouping >= WEFT_BY_ADDRESS)
    weft_grid_add_headings (grid, "Offset", NULL);
  if (self->grouping >= WEFT_BY_FUNCTION)
    weft_grid_add_headings (grid, "Module Name", NULL);
  weft_grid_add_headings (grid, "Module Path", NULL);
}

char *
weft_tally_function_name (const WeftFrame *place)
{
  const char *module = place->module != NULL ? weft_base_name (place->module) : UNKNOWN;

  if (place->function != NULL)
    return g_strdup (place->function);
  return *module == '[' ? g_strdup (module) : g_strdup_printf ("[%s]", module);
}

void
weft_tally_add_cells (const WeftTally *self, WeftGrid *grid, const WeftFrame *place, const WeftCost *cost)
{
  if (self->grouping == WEFT_BY_MODULE)
    weft_grid_add_text (grid, place->module != NULL ? weft_base_name (place->module) : UNKNOWN);
  else
    weft_grid_take_text (grid, weft_tally_function_name (place));
  weft_ledger_add_cells (self->ledger, grid, cost);
  if (self->grouping >= WEFT_BY_LINE)
    {
      weft_grid_add_text (grid, place->file);
      if (place->line > 0)
        weft_grid_add_number (grid, place->line);
      else
        weft_grid_add_text (grid, NULL);
    }
  if (self->grouping >= WEFT_BY_ADDRESS)
    weft_grid_take_text (grid, g_strdup_printf ("0x%" G_GINT64_MODIFIER "x", place->offset));
  if (self->grouping >= WEFT_BY_FUNCTION)
    weft_grid_add_text (grid, weft_base_name (place->module));
  weft_grid_add_text (grid, place->module);
}
