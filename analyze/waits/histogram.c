#include "analyze/waits/histogram.h"

#include <string.h>

/* Each power of two is split into eight buckets. */
#define STEP_BITS 3
#define N_STEPS (1u << STEP_BITS)

static guint
find_bucket (guint64 ns)
{
  const guint shift = g_bit_storage (ns | N_STEPS) - 1 - STEP_BITS;

  return shift * N_STEPS + (guint) (ns >> shift);
}

static gint64
find_middle (guint bucket)
{
  const guint shift = MAX (bucket / N_STEPS, 1) - 1;

  return ((gint64) (bucket - shift * N_STEPS) << shift) + (G_GINT64_CONSTANT (1) << shift) / 2;
}

static void
widen (WeftHistogram *self, guint bucket)
{
  const guint first = self->counts != NULL ? MIN (self->first, bucket) : bucket;
  const guint end = MAX (self->first + self->n_buckets, bucket + 1);
  guint64 *counts = g_new0 (guint64, end - first);

  if (self->counts != NULL)
    memcpy (counts + (self->first - first), self->counts, self->n_buckets * sizeof *counts);
  g_free (self->counts);
  *self = (WeftHistogram){ counts, first, end - first };
}

void
weft_histogram_add (WeftHistogram *self, gint64 ns)
{
  const guint bucket = find_bucket ((guint64) MAX (ns, 0));

  if (bucket - self->first >= self->n_buckets)
    widen (self, bucket);
  self->counts[bucket - self->first]++;
}

gint64
weft_histogram_percentile (const WeftHistogram *self, guint percent)
{
  guint64 total = 0;
  guint64 passed = 0;

  for (guint i = 0; i < self->n_buckets; i++)
    total += self->counts[i];
  for (guint i = 0; i < self->n_buckets; i++)
    {
      passed += self->counts[i];
      if (passed * 100 >= total * percent)
        return find_middle (self->first + i);
    }
  return 0;
}

void
weft_histogram_clear (WeftHistogram *self)
{
  g_free (self->counts);
  *self = (WeftHistogram){ 0 };
}
