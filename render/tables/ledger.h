/* What stacks cost, and the inclusive and exclusive sums of that over their frames. */
#pragma once

#include "analyze/findings/diagnosis.h"
#include "render/tables/grid.h"

/* A further measure needs a line in the table in ledger.c, and a ledger that shows it. */
typedef enum
{
  WEFT_MEASURE_SAMPLES,
  WEFT_MEASURE_BLOCKED_NS,
  WEFT_MEASURE_CONTENTIONS,
  WEFT_MEASURE_ELAPSED_NS,
  WEFT_MEASURE_CPU_NS,
  WEFT_MEASURE_CALLS, /* only its exclusive sum is shown */
  WEFT_N_MEASURES
} WeftMeasure;

/* What was spent with exactly this stack. */
typedef struct
{
  const WeftStack *stack;
  guint first; /* the frames before this one do not count */
  gint64 amounts[WEFT_N_MEASURES];
} WeftCharge;

typedef struct
{
  guint measures;  /* those that are shown, as bits; the lowest sorts the rows */
  GArray *charges; /* WeftCharges */
  gint64 totals[WEFT_N_MEASURES];
} WeftLedger;

typedef struct
{
  gint64 inclusive[WEFT_N_MEASURES];
  gint64 exclusive[WEFT_N_MEASURES];
  const WeftCharge *last; /* so that recursion counts once */
} WeftCost;

/* The ledger of the function tables. Runs the timeline. Returns: (transfer full): NULL with @error set. */
WeftLedger *weft_ledger_new_profile (const WeftDiagnosis *diagnosis, GError **error);
/* Returns: (transfer full): the sync waits that are not idle, each from the program's own innermost frame. */
WeftLedger *weft_ledger_new_contention (const WeftDiagnosis *diagnosis);
void weft_ledger_free (WeftLedger *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftLedger, weft_ledger_free)

/* A charge without a stack has one frame, with no names. Frame 0 is the innermost. */
guint weft_charge_n_frames (const WeftCharge *self);
const WeftFrame *weft_charge_frame (const WeftCharge *self, guint index);

/* All the frames of one charge come before those of the next. */
void weft_cost_add (WeftCost *self, const WeftCharge *charge, gboolean is_innermost);

void weft_ledger_add_headings (const WeftLedger *self, WeftGrid *grid);
void weft_ledger_add_cells (const WeftLedger *self, WeftGrid *grid, const WeftCost *cost);
