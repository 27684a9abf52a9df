#include "render/picture/model/bins.h"

/* Positions are fixed-point columns, so spans that touch in time leave neither gap nor overlap. */
#define COLUMN (G_GINT64_CONSTANT (1) << 32)

struct WeftBins
{
  gint64 from_ns;
  gint64 to_ns;
  int n_columns;
  /* Until finished, each holds only its difference from the column before. */
  gint64 (*cells)[WEFT_N_STATE_COLORS];
};

WeftBins *
weft_bins_new (gint64 from_ns, gint64 to_ns, int n_columns)
{
  WeftBins *self = g_new0 (WeftBins, 1);

  self->from_ns = from_ns;
  self->to_ns = to_ns;
  self->n_columns = n_columns;
  self->cells = g_malloc0_n ((gsize) n_columns + 2, sizeof *self->cells);
  return self;
}

void
weft_bins_free (WeftBins *self)
{
  if (self == NULL)
    return;
  g_free (self->cells);
  g_free (self);
}

/* Adds @threads from @time_ns on: a part of that column, and the whole of every later one. */
static void
add_step (WeftBins *self, WeftStateColor color, gint64 time_ns, int threads)
{
  const gint64 offset_ns = CLAMP (time_ns, self->from_ns, self->to_ns) - self->from_ns;
  const double fraction = (double) offset_ns / (double) (self->to_ns - self->from_ns);
  const gint64 position = (gint64) (fraction * (double) (self->n_columns * COLUMN));

  self->cells[position / COLUMN][color] += threads * (COLUMN - position % COLUMN);
  self->cells[position / COLUMN + 1][color] += threads * (position % COLUMN);
}

void
weft_bins_add (WeftBins *self, WeftStateColor color, gint64 start_ns, gint64 end_ns)
{
  add_step (self, color, start_ns, 1);
  add_step (self, color, end_ns, -1);
}

void
weft_bins_merge (WeftBins *self, const WeftBins *other)
{
  for (int column = 0; column < self->n_columns; column++)
    for (WeftStateColor color = 0; color < WEFT_N_STATE_COLORS; color++)
      self->cells[column][color] += other->cells[column][color];
}

void
weft_bins_finish (WeftBins *self)
{
  for (int column = 1; column < self->n_columns; column++)
    for (WeftStateColor color = 0; color < WEFT_N_STATE_COLORS; color++)
      self->cells[column][color] += self->cells[column - 1][color];
}

int
weft_bins_n_columns (const WeftBins *self)
{
  return self->n_columns;
}

double
weft_bins_get (const WeftBins *self, int column, WeftStateColor color)
{
  return (double) self->cells[column][color] / (double) COLUMN;
}
