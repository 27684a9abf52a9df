#include "tests/unit/support.h"
#include "trace/util/sorter.h"

#define N_ITEMS 3000

typedef struct
{
  gint64 time_ns;
  guint rank;
  guint number;
  guint8 filler[WEFT_SORTER_MAX_ITEM_BYTES - 16];
} Item;

typedef struct
{
  guint n_items;
  gint64 last_key;
} Seen;

static gsize
n_filler (guint number)
{
  return number % 100 == 0 ? sizeof ((Item *) NULL)->filler : 1 + number % 23;
}

static gboolean
see (gpointer data, gint64 time_ns, gpointer bytes, GError **error)
{
  Seen *seen = data;
  const Item *item = bytes;
  const gint64 key = (time_ns * 3 + item->rank) * N_ITEMS + item->number;

  ck_assert (item->time_ns == time_ns && key > seen->last_key);
  ck_assert_uint_eq (item->filler[n_filler (item->number) - 1], item->number % 251);
  *seen = (Seen){ seen->n_items + 1, key };
  return TRUE;
}

static gboolean
sort_through (FILE *scratch, gsize run_bytes, Seen *seen, GError **error)
{
  g_autoptr (WeftSorter) sorter = weft_sorter_new (scratch, run_bytes);
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  static Item item;

  for (item.number = 0; item.number < N_ITEMS; item.number++)
    {
      item.time_ns = g_rand_int_range (random, 0, 200);
      item.rank = g_rand_int_range (random, 0, 3);
      item.filler[n_filler (item.number) - 1] = item.number % 251;
      weft_sorter_add (sorter, item.time_ns, item.rank, &item,
                       offsetof (Item, filler) + n_filler (item.number));
    }
  return weft_sorter_drain (sorter, see, seen, error);
}

static const gsize run_sizes[] = { 1000, 100000, WEFT_SORTER_RUN_BYTES };

START_TEST (items_come_by_time_rank_and_arrival)
{
  g_autofree char *path = scratch_path ("runs");
  Seen seen = { 0, -1 };

  ck_assert (sort_through (fopen (path, "w+"), run_sizes[_i], &seen, NULL));
  ck_assert_uint_eq (seen.n_items, N_ITEMS);
}
END_TEST

START_TEST (full_disk_is_an_error)
{
  static char room[4096];
  g_autoptr (GError) error = NULL;
  Seen seen = { 0, -1 };

  ck_assert (!sort_through (fmemopen (room, sizeof room, "w+"), 1000, &seen, &error));
  assert_contains (error->message, "cannot write a temporary file");
  ck_assert_uint_eq (seen.n_items, 0);
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, items_come_by_time_rank_and_arrival, 0, G_N_ELEMENTS (run_sizes));
  tcase_add_test (tests, full_disk_is_an_error);
}
