#include <linux/perf_event.h>

#include "collect/kernel/pmus.h"
#include "tests/unit/support.h"

static void
add_file (const char *unit, const char *name, const char *text)
{
  g_autofree char *folder = scratch_path (unit);
  g_autofree char *path = g_build_filename (folder, name, NULL);

  ck_assert (g_mkdir_with_parents (folder, 0700) == 0 && g_file_set_contents (path, text, -1, NULL));
}

static void
assert_types (const guint32 *expected, gsize n_cpus)
{
  g_autofree char *folder = scratch_path ("");
  g_autoptr (GArray) types = weft_pmus_read_raw_types (folder);

  for (gsize cpu = 0; cpu < n_cpus; cpu++)
    ck_assert_uint_eq (g_array_index (types, guint32, cpu), expected[cpu]);
}

START_TEST (each_kind_of_core_has_its_own_raw_type)
{
  static const guint32 expected[] = { 4, 4, 10, 10, 4, 10, 11, 4 };

  add_file ("cpu_core", "type", "4\n");
  add_file ("cpu_core", "cpus", "0-1,4\n");
  add_file ("cpu_atom", "type", "10\n");
  add_file ("cpu_atom", "cpus", "2-3,5\n");
  add_file ("cpu_lowpower", "type", "11\n");
  add_file ("cpu_lowpower", "cpus", "6,100-99999999999\n");
  assert_types (expected, G_N_ELEMENTS (expected));
}
END_TEST

START_TEST (units_of_no_core_are_passed_over)
{
  static const guint32 expected[] = { PERF_TYPE_RAW, PERF_TYPE_RAW };

  add_file ("cpu", "type", "4\n");
  add_file ("uncore_imc", "type", "20\n");
  add_file ("uncore_imc", "cpumask", "0\n");
  add_file ("cpu_atom", "type", "10\n");
  add_file ("cpu_atom", "cpus", "\n");
  assert_types (expected, G_N_ELEMENTS (expected));
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, each_kind_of_core_has_its_own_raw_type);
  tcase_add_test (tests, units_of_no_core_are_passed_over);
}
