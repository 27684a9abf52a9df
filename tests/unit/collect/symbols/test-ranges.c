#include "collect/symbols/ranges.h"
#include "tests/unit/support.h"

#define N_RANGES 300

static const guint varying_bits[] = { 1, 8, 9, 16, 17, 33, 49, 64 };

START_TEST (ranges_are_found_from_the_last_start_to_the_first)
{
  const guint n_bits = varying_bits[_i];
  g_autoptr (GRand) random = g_rand_new_with_seed (_i);
  g_autoptr (GArray) ranges = weft_ranges_new ();
  g_autoptr (GArray) unsorted = NULL;

  for (guint i = 0; i < N_RANGES; i++)
    {
      const guint64 start = ((guint64) g_rand_int (random) << 32 | g_rand_int (random)) >> (64 - n_bits);

      weft_ranges_add (ranges, start, start + 1 + (g_rand_int (random) >> (32 - MIN (n_bits, 32))), i);
    }
  unsorted = g_array_copy (ranges);
  weft_ranges_sort (ranges);

  for (guint i = 0; i < N_RANGES; i++)
    {
      const guint64 address = g_array_index (unsorted, WeftRange, i).start;
      const WeftRange *previous = NULL;
      const WeftRange *range;
      guint n_missing = 0;

      for (guint j = 0; j < N_RANGES; j++)
        n_missing += g_array_index (unsorted, WeftRange, j).start <= address
                     && address < g_array_index (unsorted, WeftRange, j).end;
      for (; (range = weft_ranges_find (ranges, address, previous)) != NULL; previous = range, n_missing--)
        if (previous != NULL && previous->start <= range->start
            && (previous->start != range->start || previous->value <= range->value))
          ck_abort_msg ("range %" G_GUINT64_FORMAT " is out of order", range->value);
      ck_assert_uint_eq (n_missing, 0);
    }
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, ranges_are_found_from_the_last_start_to_the_first, 0,
                       G_N_ELEMENTS (varying_bits));
}
