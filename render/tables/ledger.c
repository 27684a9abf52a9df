#include "render/tables/ledger.h"

#include "analyze/findings/diagnosis.h"
#include "analyze/markers/calls.h"
#include "analyze/stacks/call-site.h"

static const struct
{
  const char *name;
  gboolean is_time;
} measures[WEFT_N_MEASURES] = {
  [WEFT_MEASURE_SAMPLES] = { "Samples", FALSE },         [WEFT_MEASURE_BLOCKED_NS] = { "Blocked Time", TRUE },
  [WEFT_MEASURE_CONTENTIONS] = { "Contentions", FALSE }, [WEFT_MEASURE_ELAPSED_NS] = { "Elapsed Time", TRUE },
  [WEFT_MEASURE_CPU_NS] = { "CPU Time", TRUE },
};

typedef struct
{
  WeftLedger *ledger;
  GHashTable *places; /* WeftStack -> the index of its charge, plus 1 */
} Sampling;

static WeftLedger *
ledger_new (guint shown)
{
  WeftLedger *self = g_new0 (WeftLedger, 1);

  self->measures = shown;
  self->charges = g_array_new (FALSE, TRUE, sizeof (WeftCharge));
  return self;
}

void
weft_ledger_free (WeftLedger *self)
{
  if (self == NULL)
    return;
  g_array_unref (self->charges);
  g_free (self);
}

static void
spend (WeftLedger *self, guint index, WeftMeasure measure, gint64 amount)
{
  gint64 *spent = &g_array_index (self->charges, WeftCharge, index).amounts[measure];

  *spent = weft_add_ns (*spent, amount);
  self->totals[measure] = weft_add_ns (self->totals[measure], amount);
}

static void
count_sample (gpointer data, const WeftThread *thread, gint64 time_ns, const WeftStack *stack,
              const WeftKernelWork *kernel)
{
  const Sampling *self = data;
  guint place = GPOINTER_TO_UINT (g_hash_table_lookup (self->places, stack));

  if (place == 0)
    {
      place = g_array_append_vals (self->ledger->charges, &(WeftCharge){ stack }, 1)->len;
      g_hash_table_insert (self->places, (gpointer) stack, GUINT_TO_POINTER (place));
    }
  spend (self->ledger, place - 1, WEFT_MEASURE_SAMPLES, 1);
}

static WeftLedger *
ledger_new_traced (const WeftCallTimes *calls)
{
  WeftLedger *self =
      ledger_new (1u << WEFT_MEASURE_ELAPSED_NS | 1u << WEFT_MEASURE_CPU_NS | 1u << WEFT_MEASURE_CALLS);

  for (guint i = 0; i < calls->paths->len; i++)
    {
      const WeftCallPath *path = calls->paths->pdata[i];

      g_array_append_vals (self->charges, &(WeftCharge){ path->stack }, 1);
      spend (self, i, WEFT_MEASURE_ELAPSED_NS, path->self_ns);
      spend (self, i, WEFT_MEASURE_CPU_NS, path->self_cpu_ns);
      spend (self, i, WEFT_MEASURE_CALLS, path->n_calls);
    }
  return self;
}

WeftLedger *
weft_ledger_new_profile (const WeftDiagnosis *diagnosis, GError **error)
{
  g_autoptr (WeftLedger) self = ledger_new (1u << WEFT_MEASURE_SAMPLES);
  g_autoptr (GHashTable) places = g_hash_table_new (NULL, NULL);
  Sampling sampling = { self, places };
  const WeftConsumer consumer = { .sample = count_sample, .data = &sampling };

  if (diagnosis->calls != NULL)
    return ledger_new_traced (diagnosis->calls);
  return weft_timeline_run (diagnosis->timeline, &consumer, 1, error) ? g_steal_pointer (&self) : NULL;
}

static guint
find_own_frame (const WeftStack *stack)
{
  for (guint i = 0; i < stack->n_frames; i++)
    if (!weft_frame_is_runtime (stack->frames[i]))
      return i;
  return 0;
}

WeftLedger *
weft_ledger_new_contention (const WeftDiagnosis *diagnosis)
{
  WeftLedger *self = ledger_new (1u << WEFT_MEASURE_BLOCKED_NS | 1u << WEFT_MEASURE_CONTENTIONS);
  const GPtrArray *waits = weft_summary_waits (diagnosis->summary);

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];
      const WeftCause *cause = wait->cause;
      const guint index = self->charges->len;

      if (weft_kind_state (cause->kind) != WEFT_STATE_SYNC
          || weft_waits_is_harmless (diagnosis->waits, wait->thread, cause))
        continue;
      g_array_append_vals (self->charges, (&(WeftCharge){ cause->stack, find_own_frame (cause->stack) }), 1);
      spend (self, index, WEFT_MEASURE_BLOCKED_NS, wait->total_ns);
      spend (self, index, WEFT_MEASURE_CONTENTIONS, (gint64) wait->count);
    }
  return self;
}

guint
weft_charge_n_frames (const WeftCharge *self)
{
  return MAX (self->stack->n_frames - self->first, 1);
}

const WeftFrame *
weft_charge_frame (const WeftCharge *self, guint index)
{
  static const WeftFrame nowhere = { 0 };

  return self->stack->n_frames > 0 ? self->stack->frames[self->first + index] : &nowhere;
}

void
weft_cost_add (WeftCost *self, const WeftCharge *charge, gboolean is_innermost)
{
  for (WeftMeasure measure = 0; measure < WEFT_N_MEASURES; measure++)
    {
      if (self->last != charge)
        self->inclusive[measure] = weft_add_ns (self->inclusive[measure], charge->amounts[measure]);
      if (is_innermost)
        self->exclusive[measure] = weft_add_ns (self->exclusive[measure], charge->amounts[measure]);
    }
  self->last = charge;
}

static void
add_heading_pair (WeftGrid *grid, const char *name, const char *unit)
{
  g_autofree char *inclusive = g_strconcat ("Inclusive ", name, unit, NULL);
  g_autofree char *exclusive = g_strconcat ("Exclusive ", name, unit, NULL);

  weft_grid_add_headings (grid, inclusive, exclusive, NULL);
}

void
weft_ledger_add_headings (const WeftLedger *self, WeftGrid *grid)
{
  if (self->measures >> WEFT_MEASURE_CALLS & 1)
    weft_grid_add_headings (grid, "Number of Calls", NULL);
  for (WeftMeasure measure = 0; measure < WEFT_MEASURE_CALLS; measure++)
    if (self->measures >> measure & 1)
      {
        add_heading_pair (grid, measures[measure].name, measures[measure].is_time ? " (ms)" : "");
        add_heading_pair (grid, measures[measure].name, " %");
      }
}

void
weft_ledger_add_cells (const WeftLedger *self, WeftGrid *grid, const WeftCost *cost)
{
  if (self->measures >> WEFT_MEASURE_CALLS & 1)
    weft_grid_add_number (grid, cost->exclusive[WEFT_MEASURE_CALLS]);
  for (WeftMeasure measure = 0; measure < WEFT_MEASURE_CALLS; measure++)
    if (self->measures >> measure & 1)
      {
        void (*add) (WeftGrid *, gint64) =
            measures[measure].is_time ? weft_grid_add_time : weft_grid_add_number;

        add (grid, cost->inclusive[measure]);
        add (grid, cost->exclusive[measure]);
        weft_grid_add_percent (grid, cost->inclusive[measure], self->totals[measure]);
        weft_grid_add_percent (grid, cost->exclusive[measure], self->totals[measure]);
      }
}
