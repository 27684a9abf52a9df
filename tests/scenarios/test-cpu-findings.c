/* Why ready threads did not run. Each test has two rows: alone, and beside a pool of idle threads. */
#include <unistd.h>

#include "tests/scenarios/harness/findings.h"
#include "tests/scenarios/harness/live.h"

#define N_ROWS 2
#define N_IDLE(row) ((row) % N_ROWS * 24)
#define PERIOD_US 100000
/* At the start the collector reads symbols on a CPU that is otherwise idle, and an emulated guest is slow. */
#define DURATION_MS 1000

static int
count_cpus (void)
{
  return (int) g_get_num_processors ();
}

static JsonObject *
record_workers (int n_workers, const char *placement, int row, const char *cgroup)
{
  return record ("crowding work %d %s %d %d %s", n_workers, placement, DURATION_MS, N_IDLE (row), cgroup)
      .report;
}

static Process *
start_hogs (int first_cpu)
{
  g_autofree char *command = g_strdup_printf ("crowding hog %d %d", first_cpu, count_cpus () - first_cpu);

  return start_service (command);
}

START_TEST (siblings_compete_for_the_cpus)
{
  JsonObject *finding;

  require_tracing ();
  finding = expect_first_finding (record_workers (4 * count_cpus (), "apart", _i, ""), "oversubscription",
                                  "worker-*", "");
  ck_assert_uint_eq (length (finding, "tids"), 4 * count_cpus ());
  assert_contains (text (finding, "message"), "threads compete for");
  assert_contains (text (finding, "message"), "in crunch");
}
END_TEST

/* The twin of both the test above and the one below. */
START_TEST (a_cpu_for_each_worker_is_enough)
{
  require_tracing ();
  require_two_cpus ();
  expect_no_finding (record_workers (2, "apart", _i, ""), "oversubscription");
}
END_TEST

START_TEST (affinity_keeps_workers_off_an_idle_cpu)
{
  require_tracing ();
  require_two_cpus ();
  expect_first_finding (record_workers (2, "together", _i, ""), "oversubscription", "worker-0,worker-1",
                        "CPU *");
}
END_TEST

START_TEST (ordinary_user_is_told_of_affinity)
{
  become_ordinary_user ();
  require_recording ();
  require_two_cpus ();
  expect_first_finding (record_workers (2, "together", _i, ""), "oversubscription", "worker-0,worker-1",
                        "CPU *");
}
END_TEST

START_TEST (stranger_that_takes_the_cpu_is_named)
{
  Process *hogs;
  JsonObject *report;

  require_tracing ();
  hogs = start_hogs (0);
  /* Long enough that no passer-by gets the blame for half of the waits. */
  report = record ("crowding work 1 together 1500 %d", N_IDLE (_i)).report;
  expect_first_finding (report, "oversubscription", "worker-0", "hog-0 (*)");
  finish (hogs);
}
END_TEST

START_TEST (stranger_on_other_cpus_is_harmless)
{
  Process *hogs;

  require_tracing ();
  require_two_cpus ();
  hogs = start_hogs (1);
  expect_no_finding (record_workers (1, "together", _i, ""), "oversubscription");
  finish (hogs);
}
END_TEST

/* Records two workers in a child of the cgroup "/limited-PID", which has the quota. */
static JsonObject *
record_under_quota (int quota_us, int row)
{
  g_autofree char *parent = NULL;
  g_autofree char *child = NULL;

  require_guest ();
  parent = g_strdup_printf ("/sys/fs/cgroup/limited-%d", getpid ());
  child = g_build_filename (parent, "service", NULL);
  ck_assert_int_eq (g_mkdir_with_parents (child, 0755), 0);
  ck_assert (write_setting (parent, "cpu.max", quota_us)
             || write_setting (parent, "cpu.cfs_quota_us", quota_us));
  return record_workers (2, "apart", row, child);
}

START_TEST (quota_of_an_ancestor_is_named)
{
  JsonObject *report = record_under_quota (PERIOD_US / 4, _i);
  JsonObject *worker = thread_named (report, "worker-0");
  g_autofree char *cgroup = g_strdup_printf ("/limited-%d", getpid ());
  JsonObject *finding = expect_first_finding (report, "cpu_throttling", "worker-0,worker-1", cgroup);

  assert_contains (text (finding, "message"), "0.25 CPUs");
  expect_no_finding (report, "oversubscription");
  ck_assert_int_gt (sum_of_waits (report, worker, "throttled", "total_ns"), state_ns (worker, "ready") / 2);
}
END_TEST

START_TEST (quota_that_is_not_reached_is_harmless)
{
  JsonObject *report = record_under_quota (PERIOD_US * 3, _i);

  expect_no_finding (report, "cpu_throttling");
  ck_assert_int_eq (sum_of_waits (report, thread_named (report, "worker-0"), "throttled", "total_ns"), 0);
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_repeated (tests, siblings_compete_for_the_cpus, N_ROWS);
  add_repeated (tests, a_cpu_for_each_worker_is_enough, N_ROWS);
  add_repeated (tests, affinity_keeps_workers_off_an_idle_cpu, N_ROWS);
  add_repeated (tests, ordinary_user_is_told_of_affinity, 1);
  add_repeated (tests, stranger_that_takes_the_cpu_is_named, N_ROWS);
  add_repeated (tests, stranger_on_other_cpus_is_harmless, N_ROWS);
  add_repeated (tests, quota_of_an_ancestor_is_named, N_ROWS);
  add_repeated (tests, quota_that_is_not_reached_is_harmless, N_ROWS);
}
