/* Gathers frames into the rows of a table, or the nodes of a tree. */
#pragma once

#include "render/tables/ledger.h"

/* What frames must share to be one row. Each includes those before it. */
typedef enum
{
  WEFT_BY_MODULE,
  WEFT_BY_FUNCTION,
  WEFT_BY_LINE,
  WEFT_BY_ADDRESS,
} WeftGrouping;

typedef struct WeftTallyRow
{
  WeftFrame place; /* only what the grouping looks at */
  struct WeftTallyRow *parent;
  GPtrArray *children; /* WeftTallyRows, or NULL */
  WeftCost cost;
} WeftTallyRow;

/* It owns every row. */
typedef struct
{
  const WeftLedger *ledger;
  WeftGrouping grouping;
  GHashTable *index;
  GPtrArray *rows; /* those without a parent */
} WeftTally;

WeftTally *weft_tally_new (const WeftLedger *ledger, WeftGrouping grouping);
void weft_tally_free (WeftTally *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftTally, weft_tally_free)

/* The row of @frame under @parent, which may be NULL; made if need be. */
WeftTallyRow *weft_tally_find (WeftTally *self, WeftTallyRow *parent, const WeftFrame *frame);
/* Adds every frame of the ledger to a row without a parent. */
void weft_tally_count_frames (WeftTally *self);
/* Costliest first. @rows may be NULL. */
void weft_tally_sort (const WeftTally *self, GPtrArray *rows, gboolean by_exclusive);

/* The columns that name a row, then its cost. */
void weft_tally_add_headings (const WeftTally *self, WeftGrid *grid);
void weft_tally_add_cells (const WeftTally *self, WeftGrid *grid, const WeftFrame *place,
                           const WeftCost *cost);
/* Returns: (transfer full): the function, or its module in brackets. */
char *weft_tally_function_name (const WeftFrame *place);
