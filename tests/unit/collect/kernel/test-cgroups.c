#include "collect/kernel/cgroups.h"
#include "tests/unit/support.h"

#define HYBRID_MEMBERSHIP "3:cpuset:/sets\n2:cpu,cpuacct:/pod/app\n0::/unified:name\n"

static void
put_file (const char *name, const char *text)
{
  g_autofree char *path = scratch_path (name);
  g_autofree char *folder = g_path_get_dirname (path);

  ck_assert (g_mkdir_with_parents (folder, 0755) == 0 && g_file_set_contents (path, text, -1, NULL));
}

/* "@" in @mountinfo stands for the scratch folder. */
static WeftCgroups *
mount_cgroups (const char *mountinfo)
{
  g_autofree char *scratch = scratch_path (".");
  g_autoptr (GString) text = g_string_new (mountinfo);

  g_string_replace (text, "@", scratch, 0);
  return weft_cgroups_new (text->str);
}

static void
assert_limit (const WeftCgroups *cgroups, const char *path, WeftCpuLimit expected)
{
  WeftCpuLimit limit;

  ck_assert (weft_cgroups_read_limit (cgroups, path, &limit));
  ck_assert_mem_eq (&limit, &expected, sizeof limit);
}

START_TEST (version_2_counts_in_microseconds)
{
  g_autoptr (WeftCgroups) cgroups = mount_cgroups ("1 0 0:1 / @/v\\0402 rw shared:4 - cgroup2 cgroup2 rw\n");
  g_autofree char *path = weft_cgroups_find (cgroups, HYBRID_MEMBERSHIP);

  put_file ("v 2/pod/cpu.max", "50000 100000\n");
  put_file ("v 2/pod/cpu.stat", "usage_usec 9\nnr_periods 7\nnr_throttled 3\nthrottled_usec 1500\n");
  put_file ("v 2/pod/app/cpu.max", "max 100000\n");
  ck_assert_str_eq (path, "/unified:name");
  assert_limit (cgroups, "/pod", (WeftCpuLimit){ 50000, 100000, 7, 3, 1500000 });
  ck_assert (!weft_cgroups_read_limit (cgroups, "/pod/app", &(WeftCpuLimit){ 0 }));
}
END_TEST

START_TEST (version_1_wins_and_counts_in_nanoseconds)
{
  g_autoptr (WeftCgroups) cgroups = mount_cgroups ("1 0 0:1 / @/sets rw - cgroup cgroup rw,cpuset\n"
                                                   "2 0 0:2 / @/v1 rw - cgroup cgroup rw,cpu,cpuacct\n"
                                                   "3 0 0:3 / @/v2 rw - cgroup2 cgroup2 rw\n");
  g_autofree char *path = weft_cgroups_find (cgroups, HYBRID_MEMBERSHIP);

  put_file ("v1/pod/cpu.cfs_quota_us", "20000\n");
  put_file ("v1/pod/cpu.cfs_period_us", "50000\n");
  put_file ("v1/pod/cpu.stat", "nr_periods 7\nnr_throttled 3\nthrottled_time 1500\n");
  put_file ("v1/pod/app/cpu.cfs_quota_us", "-1\n");
  ck_assert_str_eq (path, "/pod/app");
  assert_limit (cgroups, "/pod", (WeftCpuLimit){ 20000, 50000, 7, 3, 1500 });
  ck_assert (!weft_cgroups_read_limit (cgroups, "/pod/app", &(WeftCpuLimit){ 0 }));
}
END_TEST

START_TEST (container_sees_only_its_own_subtree)
{
  g_autoptr (WeftCgroups) cgroups = mount_cgroups ("1 0 0:1 /pod @/v2 ro - cgroup2 cgroup2 rw\n");

  put_file ("v2/cpu.max", "1000 2000\n");
  put_file ("v2/cpu.stat", "nr_periods 1\n");
  assert_limit (cgroups, "/pod", (WeftCpuLimit){ 1000, 2000, 1 });
  ck_assert (weft_cgroups_exists (cgroups, "/pod"));
  ck_assert (!weft_cgroups_exists (cgroups, "/"));
  ck_assert (!weft_cgroups_exists (cgroups, "/pod."));
  ck_assert_ptr_null (weft_cgroups_find (cgroups, "0::/../other\n"));
}
END_TEST

START_TEST (machine_may_have_no_cgroups)
{
  ck_assert_ptr_null (mount_cgroups ("1 0 0:1 / / rw - ext4 /dev/vda rw\n - cgroup\n"));
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, version_2_counts_in_microseconds);
  tcase_add_test (tests, version_1_wins_and_counts_in_nanoseconds);
  tcase_add_test (tests, container_sees_only_its_own_subtree);
  tcase_add_test (tests, machine_may_have_no_cgroups);
}
