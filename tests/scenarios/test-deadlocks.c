/* Deadlocks and spinning, on programs with a known fault and on their twins without it. */
#include <signal.h>

#include "tests/scenarios/harness/live.h"

#define N_IDLE 24

static const struct
{
  const char *scenario;
  const char *threads;
  const char *object;
  guint n_links;
} deadlocks[] = {
  { "pair", "first,second", "lock_?", 2 },     { "join", "first,second", "lock_a", 2 },
  { "reader", "first,second", "*lock*", 2 },   { "three", "first,second,third", "lock_?", 3 },
  { "relock", "first", "lock_a", 1 },          { "writer", "first,second", "*lock*", 2 },
  { "handover", "first,second", "lock_?", 2 }, { "abandon", "first", "lock_a", 1 },
  { "orphan", "first", "lock_a", 1 },
};

static const struct
{
  const char *scenario;
  const char *object;
  const char *words;
} spins[] = {
  { "spin", "", "pthread_spin_lock, called from step_spin spinners.c:" },
  { "mutex", NULL, "called from step_mutex spinners.c:" },
  { "yield", "", "sched_yield, called from step_yield spinners.c:" },
  { "handmade", "", "my_spin_lock, called from step_handmade spinners.c:" },
#if defined(__x86_64__)
  { "inline", "", "a loop in step_inline spinners.c:" },
#endif
};

#define N_DEADLOCKS ((int) G_N_ELEMENTS (deadlocks))
#define N_SPINS ((int) G_N_ELEMENTS (spins))
/* The first rows have one owner of each sort: of a mutex, of a join, of a read-write lock. */
#define N_SORTS 3

/* Every other row has idle threads, and each repeat swaps them. */
static int
count_idle (int i, int n_rows)
{
  return (i / n_rows + i % n_rows) % 2 * N_IDLE;
}

static JsonObject *
expect_deadlock (JsonObject *report, int row)
{
  JsonObject *finding =
      expect_first_finding (report, "deadlock", deadlocks[row].threads, deadlocks[row].object);
  const guint n_links = deadlocks[row].n_links;

  ck_assert_uint_eq (length (finding, "cycle"), n_links);
  for (guint i = 0; n_links > 1 && i < n_links; i++)
    ck_assert_int_eq (number (item (finding, "cycle", i), "owner"),
                      number (item (finding, "cycle", (i + 1) % n_links), "tid"));
  return finding;
}

START_TEST (deadlock_comes_first)
{
  const int row = _i % N_DEADLOCKS;

  require_tracing ();
  expect_deadlock (
      record ("deadlocks %s fault %d exit", deadlocks[row].scenario, count_idle (_i, N_DEADLOCKS)).report,
      row);
}
END_TEST

START_TEST (deadlock_twin_has_none)
{
  require_tracing ();
  expect_no_finding (
      record ("deadlocks %s twin %d exit", deadlocks[_i % N_DEADLOCKS].scenario, count_idle (_i, N_DEADLOCKS))
          .report,
      "deadlock");
}
END_TEST

static void
expect_found_by_attaching (int row)
{
  Process *program = start_service (g_strdup_printf ("deadlocks %s fault 0 stay", deadlocks[row].scenario));

  expect_status (await_exit (attach (program, "-d 60ms")), 0);
  assert_contains (text (expect_deadlock (load_report ("rec"), row), "message"), "before the recording");
  expect_status (finish (program), 0);
}

START_TEST (deadlock_before_attach_is_found)
{
  require_tracing ();
  expect_found_by_attaching (_i);
}
END_TEST

START_TEST (deadlock_is_found_by_an_ordinary_user)
{
  g_autofree char *scope = NULL;

  become_ordinary_user ();
  require_recording ();
  expect_deadlock (record ("deadlocks pair fault 0 exit").report, 0);
  expect_no_finding (record ("deadlocks handover twin 0 exit").report, "deadlock");
  if (g_file_get_contents ("/proc/sys/kernel/yama/ptrace_scope", &scope, NULL, NULL) && scope[0] != '0')
    skip ("Yama hides the stacks of other processes");
  expect_found_by_attaching (0);
}
END_TEST

START_TEST (deadlock_is_found_in_a_pid_namespace)
{
  require_tracing ();
  require_namespaces ();
  expect_deadlock (record ("contain deadlocks %s fault %d exit", deadlocks[_i].scenario, N_IDLE).report, _i);
}
END_TEST

START_TEST (deadlock_is_found_after_a_kill)
{
  static const int signals[] = { SIGINT, SIGTERM, SIGKILL };
  Process *recorder;
  int pid;

  require_tracing ();
  recorder = start_record ("--no-report -o rec -- deadlocks pair fault %d stay", N_IDLE);
  pid = (int) told (recorder, "ready");
  g_usleep (80 * G_TIME_SPAN_MILLISECOND);
  kill (pid, signals[_i % 3]);
  expect_status (await_exit (recorder), 128 + signals[_i % 3]);
  expect_deadlock (load_report ("rec"), 0);
}
END_TEST

START_TEST (deadlock_of_std_mutexes_is_in_every_report)
{
  static const char *const options[] = { "", "--markdown" };
  JsonObject *finding;

  require_tracing ();
  finding =
      expect_first_finding (record ("transfer").report, "deadlock", "first,second", "mutex in *transfer*");
  ck_assert_uint_gt (length (item (finding, "cycle", 1), "stack"), 2);
  for (gsize i = 0; i < G_N_ELEMENTS (options); i++)
    {
      const char *out = expect_status (run ("weft report rec --fail-on deadlock %s", options[i]), 3)->out;

      assert_contains (out, "Deadlocked threads");
      assert_contains (out, "#1  pthread_mutex_lock");
    }
}
END_TEST

/* Each worker has a CPU to itself, so any ready time is another process's doing, and may rightly rank first.
 */
START_TEST (spinning_comes_first)
{
  const int row = _i % N_SPINS;
  JsonObject *report, *one, *other;

  require_tracing ();
  require_two_cpus ();
  report = record ("spinners %s fault %d", spins[row].scenario, count_idle (_i, N_SPINS)).report;
  one = thread_named (report, "worker-0");
  other = thread_named (report, "worker-1");
  if (state_ns (one, "ready") + state_ns (other, "ready") >= lifetime_ns (one) / 3
      && expect_finding (report, "spinning") != item (report, "findings", 0))
    {
      expect_first_finding (report, "oversubscription", NULL, NULL);
      json_array_remove_element (json_object_get_array_member (report, "findings"), 0);
    }
  assert_contains (text (expect_first_finding (report, "spinning", "worker-*", spins[row].object), "message"),
                   spins[row].words);
}
END_TEST

START_TEST (spinning_twin_has_none)
{
  require_tracing ();
  expect_no_finding (
      record ("spinners %s twin %d", spins[_i % N_SPINS].scenario, count_idle (_i, N_SPINS)).report,
      "spinning");
}
END_TEST

START_TEST (free_spin_lock_in_a_tight_loop_is_not_spinning)
{
  require_tracing ();
  expect_no_finding (record ("spinners bare twin 0").report, "spinning");
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_repeated (tests, deadlock_comes_first, N_DEADLOCKS);
  add_repeated (tests, deadlock_twin_has_none, N_DEADLOCKS);
  add_cases (tests, deadlock_before_attach_is_found, N_SORTS);
  add_repeated (tests, deadlock_is_found_by_an_ordinary_user, 1);
  add_cases (tests, deadlock_is_found_in_a_pid_namespace, 2);
  add_repeated (tests, deadlock_is_found_after_a_kill, 3);
  add_test (tests, deadlock_of_std_mutexes_is_in_every_report);
  add_repeated (tests, spinning_comes_first, N_SPINS);
  add_repeated (tests, spinning_twin_has_none, N_SPINS);
  add_repeated (tests, free_spin_lock_in_a_tight_loop_is_not_spinning, 1);
}
