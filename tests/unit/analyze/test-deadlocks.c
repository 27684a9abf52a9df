#include "tests/unit/analyze/analysis.h"
#include "trace/util/text.h"

#define MS WEFT_NS_PER_MS
#define END_NS (1000 * MS)
#define UNLOCK "libc.so.6!pthread_mutex_unlock < post"

static Builder *
start (int n_threads)
{
  Builder *b = builder_new ("deadlocks");

  builder_crew (b, n_threads, "t");
  return b;
}

/* @name is one letter. */
static void
lock (Builder *b, gint64 time_ms, int tid, const char *name, int owner)
{
  builder_block (b, time_ms * MS, tid,
                 &(BuilderWait){ "futex", "libc.so.6!pthread_mutex_lock < post@bank.c:7", 0x80,
                                 (guint64) name[0] * 64, name, .owner = owner });
}

/* Expects one finding of @kind with that cost and with @words in its message; none if @cost_ms is 0. */
static void
expect (Builder *b, WeftFindingKind kind, gint64 cost_ms, const char *words)
{
  g_auto (Analysis) analysis = diagnose (b, END_NS, NULL);
  const WeftDiagnosis *diagnosis = analysis.diagnosis;
  guint n_found = 0;

  for (guint i = 0; i < diagnosis->findings->len; i++)
    {
      const WeftFinding *finding = diagnosis->findings->pdata[i];
      g_autofree char *message = weft_finding_message (finding);

      if (finding->kind != kind)
        continue;
      n_found++;
      ck_assert_int_eq (finding->cost_ns, cost_ms * MS);
      assert_contains (message, words);
    }
  ck_assert_uint_eq (n_found, cost_ms > 0);
}

START_TEST (cycle_is_told_with_those_behind_it)
{
  g_autoptr (Builder) b = start (3);

  lock (b, 50, 100, "a", 102);
  lock (b, 100, 101, "a", 102);
  lock (b, 200, 102, "b", 101);
  expect (b, WEFT_FINDING_DEADLOCK, 2400,
          "t (102) waits in post bank.c:7 for b, held by t (101); t (101) waits in post bank.c:7 for a, held "
          "by t "
          "(102). It began at 200 ms and lasted the remaining 800 ms, and t (100) is stuck behind it.");
}
END_TEST

START_TEST (cycle_must_last)
{
  g_autoptr (Builder) b = start (2);

  lock (b, 100, 100, "a", 101);
  lock (b, 980 + _i, 101, "b", 100);
  expect (b, WEFT_FINDING_DEADLOCK, _i == 0 ? 40 : 0, "on a and b");
}
END_TEST

/* Thread 101 passes the lock to 102, which works on. Without privilege only its switch-in shows that. */
START_TEST (stale_owner_makes_no_cycle)
{
  g_autoptr (Builder) b = start (3);

  weft_writer_set_number (b->writer, WEFT_PROPERTY_WAKEUPS, _i);
  lock (b, 50, 102, "a", 101);
  lock (b, 100, 100, "a", 101);
  if (_i == 1)
    builder_wake (b, 150 * MS, 102, 101, UNLOCK);
  lock (b, 200, 101, "b", 100);
  builder_in (b, 201 * MS, 102);
  expect (b, WEFT_FINDING_DEADLOCK, 0, "");
}
END_TEST

START_TEST (cycle_ends_with_an_unlock_but_not_with_an_exit)
{
  g_autoptr (Builder) b = start (2);

  lock (b, 100, 100, "a", 100);
  builder_wake (b, 900 * MS, 100, 101, _i == 0 ? "libc.so.6!_exit < main" : UNLOCK);
  builder_in (b, 901 * MS, 100);
  expect (b, WEFT_FINDING_DEADLOCK, _i == 0 ? 800 : 0, "which it holds itself");
}
END_TEST

/* Thread 100 gets the lock after a long wait and ends at once. So does 101, which saw it as the owner. */
START_TEST (last_turn_at_a_lock_is_no_cycle)
{
  g_autoptr (Builder) b = start (3);

  weft_writer_set_number (b->writer, WEFT_PROPERTY_WAKEUPS, _i);
  lock (b, 800, 102, "a", 101);
  builder_in (b, 801 * MS, 102);
  lock (b, 850, 100, "a", 102);
  if (_i == 1)
    builder_wake (b, 900 * MS, 100, 102, UNLOCK);
  builder_in (b, 901 * MS, 100);
  lock (b, 902, 101, "a", 100);
  if (_i == 1)
    builder_wake (b, 903 * MS, 101, 100, UNLOCK);
  builder_in (b, 904 * MS, 101);
  for (int i = 0; i < 3; i++)
    builder_exit (b, (905 + i) * MS, 100 + i);
  expect (b, WEFT_FINDING_DEADLOCK, 0, "");
}
END_TEST

START_TEST (thread_that_had_slept_releases_unless_it_dies_there)
{
  g_autoptr (Builder) b = start (2);

  lock (b, 100, 100, "a", 100);
  lock (b, 890, 101, "b", 0);
  builder_in (b, 899 * MS, 101);
  builder_wake (b, 900 * MS, 100, 101, _i == 0 ? "libc.so.6!pthread_mutex_lock < post@bank.c:7" : UNLOCK);
  builder_in (b, 901 * MS, 100);
  expect (b, WEFT_FINDING_DEADLOCK, _i == 0 ? 800 : 0, "which it holds itself");
}
END_TEST

START_TEST (join_with_a_timeout_makes_no_cycle)
{
  g_autoptr (Builder) b = start (2);

  lock (b, 100, 100, "a", 101);
  builder_block (b, 200 * MS, 101,
                 &(BuilderWait){ "futex", "libc.so.6! < stop", 0x109 | (_i == 0 ? 0 : WEFT_OPERATION_TIMED),
                                 0x10, .owner = 100 });
  expect (b, WEFT_FINDING_DEADLOCK, _i == 0 ? 1600 : 0, "for t (100) to end");
}
END_TEST

static const struct
{
  const char *stack;
  guint64 operation;
  gboolean has_owner;
} lock_kinds[] = {
  { "libc.so.6! < libc.so.6!pthread_mutex_lock < f", 0x80, TRUE },
  { "__lll_lock_wait < __pthread_mutex_lock < f", 0x80, TRUE },
  { "libc.so.6!syscall < std::sys::Mutex::lock_contended < f", 0x89 },
  { "ld-musl-x86_64.so.1! < ld-musl-x86_64.so.1!pthread_mutex_lock < f", 0x80 },
  { "__timedwait < pthread_mutex_lock < f", 0x80 },
  { "libc.so.6!syscall < take", 0x86 },
  { "libc.so.6! < libc.so.6!malloc < f", 0x80 },
  { "libc.so.6!__lll_lock_wait_private < libc.so.6!malloc < f", 0x80 },
  { "libc.so.6! < libc.so.6!pthread_rwlock_wrlock < f", 0x109 },
};

START_TEST (only_glibcs_own_locks_name_an_owner)
{
  g_autoptr (Builder) b = start (2);

  builder_block (
      b, 200 * MS, 100,
      &(BuilderWait){ "futex", lock_kinds[_i].stack, lock_kinds[_i].operation, 0x40, .owner = 100 });
  expect (b, WEFT_FINDING_DEADLOCK, lock_kinds[_i].has_owner ? 800 : 0, "which it holds itself");
}
END_TEST

START_TEST (abandoned_lock_is_one_finding)
{
  g_autoptr (Builder) b = start (3);

  lock (b, 100, 100, "a", 102);
  builder_exit (b, 200 * MS, 102);
  lock (b, 300, 101, "a", 102);
  expect (b, WEFT_FINDING_DEADLOCK, 1500, "whose owner has exited");
}
END_TEST

/* Each thread has 50 samples of the one stack and 50 of the other. */
static const struct
{
  int n_threads;
  const char *stacks[2];
  gint64 cost_ms;
} profiles[] = {
  { 2, { "libc.so.6!pthread_spin_lock < post@bank.c:7", "work" }, 1000 },
  { 1, { "libc.so.6!pthread_spin_lock < post@bank.c:7", "work" }, 0 },
  { 2, { "libc.so.6!pthread_spin_lock < post@bank.c:7", "libc.so.6!pthread_spin_unlock < post" }, 0 },
  /* A try that would pause if it failed: with no pause, with pauses, and with a back-off that counts. */
  { 2, { "my_spin_lock#3 < post@bank.c:7", "work" }, 0 },
  { 2, { "my_spin_lock#3 < post@bank.c:7", "my_spin_lock#2 < post@bank.c:7" }, 2000 },
  { 2, { "my_spin_lock#3 < post@bank.c:7", "my_spin_lock < post@bank.c:7" }, 2000 },
  { 1, { "cpu_relax < my_spin_lock < post@bank.c:7", "work" }, 500 },
  { 2, { "work < with_spin_lock < post", "work" }, 0 },
  { 2, { "libc.so.6!pthread_mutex_lock < post@bank.c:7", "work" }, 0 },
  { 2, { "libc.so.6! < libc.so.6!pthread_mutex_lock < post@bank.c:7", "work" }, 1000 },
  { 2, { "libc.so.6!pthread_mutex_trylock < post@bank.c:7", "work" }, 1000 },
  { 2, { "libc.so.6!pthread_mutex_trylock < post@bank.c:7", "libc.so.6!pthread_mutex_unlock < post" }, 0 },
  { 1, { "libc.so.6!sched_yield < post@bank.c:7", "work" }, 500 },
};

START_TEST (spinning_needs_a_sign_of_contention)
{
  g_autoptr (Builder) b = start (profiles[_i].n_threads);

  for (int i = 0; i < 100; i++)
    for (int k = 0; k < profiles[_i].n_threads; k++)
      builder_sample (b, (i * 9 + k + 1) * MS, 100 + k, profiles[_i].stacks[i % 2]);
  expect (b, WEFT_FINDING_SPINNING, profiles[_i].cost_ms, "called from post bank.c:7");
}
END_TEST

START_TEST (holder_that_never_spins_is_known_by_its_function)
{
  g_autoptr (Builder) b = start (2);

  for (int i = 0; i < 100; i++)
    {
      builder_sample (b, (i * 9 + 1) * MS, 100, "libc.so.6!pthread_spin_lock < post@bank.c:7");
      builder_sample (b, (i * 9 + 2) * MS, 101, _i == 0 ? "work < post@bank.c:8" : "work < audit@bank.c:20");
    }
  expect (b, WEFT_FINDING_SPINNING, _i == 0 ? 1000 : 0, "called from post bank.c:7");
}
END_TEST

START_TEST (one_sample_makes_no_spinner_beside_a_real_one)
{
  static const char stack[] = "cpu_relax < post@bank.c:7";
  g_autoptr (Builder) b = start (2);

  for (int i = 0; i < 100; i++)
    builder_sample (b, (i * 9 + 1) * MS, i <= _i ? 101 : 100, stack);
  expect (b, WEFT_FINDING_SPINNING, _i == 0 ? 1000 : 2000, "called from post bank.c:7");
}
END_TEST

START_TEST (the_cost_of_many_sleeps_is_no_spinning)
{
  static const char stack[] = "libc.so.6! < libc.so.6!pthread_mutex_lock < post@bank.c:7";
  g_autoptr (Builder) b = start (2);

  for (gint64 turn = 0; turn < 90000; turn++)
    {
      const gint64 at = MS + turn * 10 * WEFT_NS_PER_US;
      const int tid = 100 + (int) (turn % 2);

      if (turn % 99 == 0)
        builder_sample (b, at, tid, stack);
      builder_block (b, at + 10, tid, &(BuilderWait){ "futex", stack, 0x80, 0x10 });
      builder_in (b, at + 20, tid);
    }
  expect (b, WEFT_FINDING_SPINNING, 0, "");
}
END_TEST

START_TEST (deadlock_outlives_a_wait_on_the_way_out)
{
  g_autoptr (Builder) b = start (3);

  lock (b, 100, 100, "a", 101);
  lock (b, 100, 101, "b", 100);
  builder_wake (b, 900 * MS, 101, 102, "libc.so.6!_exit < main");
  builder_wake (b, 900 * MS, 100, 102, "libc.so.6!_exit < main");
  builder_in (b, 900 * MS, 101);
  builder_in (b, 900 * MS, 100);
  builder_exit (b, 900 * MS + 10, 100);
  builder_block (b, 901 * MS, 101, &(BuilderWait){ NULL });
  builder_in (b, 903 * MS, 101);
  builder_exit (b, 904 * MS, 101);
  expect (b, WEFT_FINDING_DEADLOCK, 1600, "wait for each other");
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, deadlock_outlives_a_wait_on_the_way_out);
  tcase_add_test (tests, the_cost_of_many_sleeps_is_no_spinning);
  tcase_add_test (tests, cycle_is_told_with_those_behind_it);
  tcase_add_loop_test (tests, cycle_must_last, 0, 2);
  tcase_add_loop_test (tests, stale_owner_makes_no_cycle, 0, 2);
  tcase_add_loop_test (tests, only_glibcs_own_locks_name_an_owner, 0, G_N_ELEMENTS (lock_kinds));
  tcase_add_loop_test (tests, cycle_ends_with_an_unlock_but_not_with_an_exit, 0, 2);
  tcase_add_loop_test (tests, join_with_a_timeout_makes_no_cycle, 0, 2);
  tcase_add_loop_test (tests, last_turn_at_a_lock_is_no_cycle, 0, 2);
  tcase_add_loop_test (tests, thread_that_had_slept_releases_unless_it_dies_there, 0, 2);
  tcase_add_loop_test (tests, holder_that_never_spins_is_known_by_its_function, 0, 2);
  tcase_add_loop_test (tests, one_sample_makes_no_spinner_beside_a_real_one, 0, 2);
  tcase_add_test (tests, abandoned_lock_is_one_finding);
  tcase_add_loop_test (tests, spinning_needs_a_sign_of_contention, 0, G_N_ELEMENTS (profiles));
}
