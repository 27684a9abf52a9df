/* Locks, their holders, contention and convoys, on programs with a known fault. */
#include "tests/scenarios/harness/live.h"

#define N_IDLE 24
#define PYTHON "/usr/bin/python3"
#define JAVA "/usr/bin/java"

static const struct
{
  const char *scenario;
  const char *kind;
} faults[] = {
  { "mutex", "lock_contention" },
  { "convoy", "lock_convoy" },
};

static const struct
{
  const char *scenario;
  const char *kind;
  const char *name;
  const char *advice;
} styles[] = {
  { "mutex", "mutex", "table_lock", "Release the lock before that wait" },
  { "member", "mutex", "stats+0x40", "Release the lock before that wait" },
  { "heap", "mutex", "mutex in * locks.c:*", "Release the lock before that wait" },
  { "rwlock", "rwlock", "routes_lock", "A writer" },
  { "flock", "file_lock", "*/accounts", "file lock" },
  { "fcntl", "file_lock", "*/accounts", "file lock" },
  { "condvar", "condvar", "gate_opened", "inferred" },
};

#define N_FAULTS ((int) G_N_ELEMENTS (faults))
#define N_STYLES ((int) G_N_ELEMENTS (styles))

/* The path of a file among the scenario programs. */
static const char *
require_built (const char *name, const char *reason)
{
  const char *path = g_build_filename (g_getenv ("WEFT_TEST_PROGRAMS"), name, NULL);

  if (!g_file_test (path, G_FILE_TEST_EXISTS))
    skip (reason);
  return path;
}

static int
count_locks (JsonObject *report, const char *kind)
{
  int count = 0;

  for (guint i = 0; i < length (report, "locks"); i++)
    count += strcmp (text (item (report, "locks", i), "kind"), kind) == 0;
  return count;
}

/* Its share of the blame on all holders. */
static gint64
blame_percent (JsonObject *lock, const char *function)
{
  gint64 own_ns = 0;
  gint64 all_ns = 0;

  for (guint i = 0; i < length (lock, "holders"); i++)
    {
      JsonObject *holder = item (lock, "holders", i);

      all_ns += number (holder, "blamed_ns");
      own_ns += frame_index (holder, function) >= 0 ? number (holder, "blamed_ns") : 0;
    }
  return 100 * own_ns / MAX (all_ns, 1);
}

START_TEST (fault_comes_first)
{
  const int row = _i % N_FAULTS;

  require_tracing ();
  expect_first_finding (record ("locks %s fault %d", faults[row].scenario, _i / N_FAULTS % 2 * N_IDLE).report,
                        faults[row].kind, "worker-*", "table_lock");
}
END_TEST

START_TEST (twin_lacks_the_finding)
{
  JsonObject *report;

  require_tracing ();
  report = record ("locks %s twin %d", faults[_i % N_FAULTS].scenario, _i / N_FAULTS % 2 * N_IDLE).report;
  expect_no_finding (report, "lock_contention");
  expect_no_finding (report, "lock_convoy");
}
END_TEST

START_TEST (lock_is_named_and_its_slow_holder_blamed)
{
  const int row = _i % N_STYLES;
  JsonObject *report, *finding, *lock;

  require_tracing ();
  report = record ("locks %s fault 0", styles[row].scenario).report;
  finding = expect_first_finding (report, "lock_contention", "worker-*", styles[row].name);
  assert_contains (text (finding, "message"), "rebuild (locks.c:");
  assert_contains (text (finding, "message"), styles[row].advice);
  lock = item (report, "locks", 0);
  ck_assert_str_eq (text (lock, "name"), text (finding, "object"));
  ck_assert_str_eq (text (lock, "kind"), styles[row].kind);
  ck_assert_msg (blame_percent (lock, "rebuild") >= 80, "row %d: %s", row, show_findings (report));
  /* These have two futex words. */
  if (strcmp (styles[row].kind, "rwlock") == 0 || strcmp (styles[row].kind, "condvar") == 0)
    ck_assert_int_eq (count_locks (report, styles[row].kind), 1);
}
END_TEST

START_TEST (long_waits_are_found_without_privilege)
{
  JsonObject *finding;

  become_ordinary_user ();
  require_recording ();
  finding = expect_first_finding (record ("locks mutex stall 0").report, "lock_contention", "worker-*",
                                  "table_lock");
  assert_contains (text (finding, "message"), "record with sudo");
}
END_TEST

START_TEST (standard_mutex_of_cxx_is_a_lock)
{
  JsonObject *lock;

  require_tracing ();
  lock = item (record ("bank").report, "locks", 0);
  ck_assert_str_eq (text (lock, "name"), "bank::vault_lock");
  ck_assert_str_eq (text (lock, "kind"), "mutex");
  ck_assert_int_eq (blame_percent (lock, "main"), 100);
}
END_TEST

START_TEST (standard_locks_of_rust_are_locks)
{
  const char *kind = _i % 2 == 0 ? "mutex" : "rwlock";
  JsonObject *report;

  require_tracing ();
  require_built ("shelves", "rustc is not installed");
  report = record ("shelves %s", kind).report;
  expect_first_finding (report, "lock_contention", "worker-*",
                        _i % 2 == 0 ? "shelves::STOCK" : "shelves::PRICES");
  ck_assert_str_eq (text (item (report, "locks", 0), "kind"), kind);
}
END_TEST

START_TEST (python_threads_wait_for_the_gil)
{
  JsonObject *report;

  require_tracing ();
  if (!g_file_test (PYTHON, G_FILE_TEST_IS_EXECUTABLE))
    skip ("python3 is not installed");
  report = record (PYTHON " '%s/gil.py'", g_getenv ("WEFT_TEST_PROGRAMS")).report;
  assert_contains (text (expect_first_finding (report, "lock_contention", NULL, "GIL"), "message"),
                   "processes");
  ck_assert_int_eq (count_locks (report, "gil"), 1);
  assert_contains (expect_status (run ("weft report rec"), 0)->out, "ended by a timeout");
}
END_TEST

START_TEST (java_monitors_are_told_apart)
{
  const int n_teams = 1 + _i % 2;
  /* The perf engine reads a monitor only in a long wait, and infers it from the short ones. */
  const gboolean reads_monitors = g_strcmp0 (g_getenv ("WEFT_TEST_ENGINE"), "bpf") == 0;
  JsonObject *report;

  require_tracing ();
  require_built ("Monitors.class", "javac is not installed");
  if (!g_file_test (JAVA, G_FILE_TEST_IS_EXECUTABLE))
    skip ("java is not installed");
  report =
      record (JAVA " -XX:-UsePerfData -cp '%s' Monitors %d", g_getenv ("WEFT_TEST_PROGRAMS"), n_teams).report;
  expect_first_finding (report, "lock_contention", "team*",
                        reads_monitors ? "Object in Monitors.work*" : "monitor used by team*");
  for (int i = 0; i < n_teams; i++)
    {
      JsonObject *lock = item (report, "locks", i);

      ck_assert_str_eq (text (lock, "kind"), "monitor");
      ck_assert_int_eq (number (lock, "max_waiters"), 2);
      ck_assert (flag (lock, "inferred") != reads_monitors);
    }
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_repeated (tests, fault_comes_first, 2 * N_FAULTS);
  add_repeated (tests, twin_lacks_the_finding, 2 * N_FAULTS);
  add_repeated (tests, lock_is_named_and_its_slow_holder_blamed, N_STYLES);
  add_repeated (tests, long_waits_are_found_without_privilege, 1);
  add_test (tests, standard_mutex_of_cxx_is_a_lock);
  add_repeated (tests, standard_locks_of_rust_are_locks, 2);
  add_repeated (tests, python_threads_wait_for_the_gil, 1);
  add_repeated (tests, java_monitors_are_told_apart, 2);
}
