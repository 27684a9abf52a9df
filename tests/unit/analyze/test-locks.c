#include "analyze/findings/diagnosis.h"
#include "tests/unit/analyze/analysis.h"
#include "trace/util/text.h"

#define MS WEFT_NS_PER_MS
#define US WEFT_NS_PER_US

#define SLOW "libc.so.6!pthread_mutex_unlock < rebuild@index.c:88 < serve@main.c:9"
#define QUICK "libc.so.6!pthread_mutex_unlock < post@ledger.c:44 < serve@main.c:7"

static const BuilderWait ledger = { "futex",
                                    "libc.so.6!pthread_mutex_lock < post@ledger.c:41 < serve@main.c:7", 0x80,
                                    0x1000, "ledger_lock" };
static const BuilderWait work = { "futex", "libc.so.6!pthread_cond_wait < take", 0x189, 0x2028 };

typedef struct
{
  Analysis analysis;
  const GPtrArray *locks;
  const WeftLock *lock;       /* the first, or NULL */
  const WeftFinding *finding; /* the first about a lock, or NULL */
} Result;

static void
result_clear (Result *self)
{
  analysis_clear (&self->analysis);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Result, result_clear)

static Result
find_locks (Builder *b, gint64 end_ns)
{
  Result self = { diagnose (b, end_ns, NULL) };
  const WeftDiagnosis *diagnosis = self.analysis.diagnosis;

  self.locks = weft_locks_list (diagnosis->locks);
  self.lock = self.locks->len > 0 ? self.locks->pdata[0] : NULL;
  for (guint i = 0; i < diagnosis->findings->len && self.finding == NULL; i++)
    if (((const WeftFinding *) diagnosis->findings->pdata[i])->lock != NULL)
      self.finding = diagnosis->findings->pdata[i];
  return self;
}

/* The main thread 100 sleeps. Threads 101, 102 and so on are running. */
static Builder *
start (int n_workers)
{
  Builder *b = builder_new ("locks");

  builder_found (b, 0, 100, "app");
  for (int i = 1; i <= n_workers; i++)
    builder_found (b, 0, 100 + i, "worker");
  for (int i = 0; i <= n_workers; i++)
    builder_state (b, 0, 100 + i, WEFT_SCHED_RUNNING);
  builder_block (b, 0, 100, &work);
  return b;
}

/* Three workers pass a lock round. Returns the time of the end. */
static gint64
take_turns (Builder *b, const BuilderWait *wait, int n_turns, gint64 hold_ns, gint64 wake_up_ns)
{
  gint64 now_ns = 0;

  builder_block (b, 0, 102, wait);
  builder_block (b, 0, 103, wait);
  for (int i = 0; i < n_turns; i++)
    {
      now_ns += hold_ns;
      builder_wake (b, now_ns, 101 + (i + 1) % 3, 101 + i % 3, QUICK);
      builder_block (b, now_ns, 101 + i % 3, wait);
      now_ns += wake_up_ns;
      builder_in (b, now_ns, 101 + (i + 1) % 3);
    }
  return now_ns;
}

static void
assert_holders (const WeftLock *lock, const char *expected)
{
  g_autoptr (GString) text = g_string_new (NULL);

  ck_assert_ptr_nonnull (lock);
  for (guint i = 0; i < lock->holders->len; i++)
    {
      const WeftLockHolder *holder = &g_array_index (lock->holders, WeftLockHolder, i);

      g_string_append_printf (text, "%s%s %d", i > 0 ? ", " : "", holder->stack->frames[1]->function,
                              (int) (holder->blamed_ns / MS));
    }
  ck_assert_str_eq (text->str, expected);
}

START_TEST (blame_goes_to_each_holder_and_not_to_the_last)
{
  g_autoptr (Builder) b = start (3);

  builder_block (b, 0, 102, &ledger);
  builder_block (b, 0, 103, &ledger);
  builder_resume (b, 90 * MS, 102, 101, SLOW);
  builder_resume (b, 92 * MS, 103, 102, QUICK);
  g_auto (Result) result = find_locks (b, 100 * MS);
  g_autofree char *message = weft_finding_message (result.finding);

  assert_holders (result.lock, "rebuild 180, post 2");
  ck_assert_uint_eq (result.lock->max_waiters, 2);
  ck_assert_int_eq (result.finding->cost_ns, 182 * MS);
  ck_assert_int_eq (result.finding->from_ns, 0);
  ck_assert_int_eq (result.finding->to_ns, 100 * MS);
  assert_contains (message, "Lock contention: 2 workers wait 91% of their time for ledger_lock. rebuild "
                            "(index.c:88) holds it for 180 ms of the 182 ms of waiting.");
}
END_TEST

START_TEST (waking_up_is_no_holders_fault_unless_it_was_in_vain)
{
  const gboolean in_vain = _i == 1;
  g_autoptr (Builder) b = start (3);

  builder_block (b, 0, 102, &ledger);
  builder_block (b, 0, 103, &ledger);
  builder_wake (b, 1 * MS, 102, 101, QUICK);
  builder_in (b, 11 * MS, 102);
  if (in_vain)
    builder_block (b, 11 * MS, 102, &ledger);
  builder_resume (b, 16 * MS, 103, in_vain ? 101 : 102, SLOW);
  g_auto (Result) result = find_locks (b, 16 * MS);

  assert_holders (result.lock, in_vain ? "rebuild 20, post 2" : "rebuild 5, post 2");
  ck_assert_int_eq (result.lock->handoff_ns, in_vain ? 0 : 10 * MS);
}
END_TEST

START_TEST (timeout_is_no_release)
{
  g_autoptr (Builder) b = start (2);

  builder_block (b, 0, 102, &ledger);
  builder_resume (b, 5 * MS, 102, 0, NULL);
  builder_block (b, 5 * MS, 102, &ledger);
  builder_resume (b, 8 * MS, 102, 101, SLOW);
  g_auto (Result) result = find_locks (b, 10 * MS);

  assert_holders (result.lock, "rebuild 8");
  ck_assert_uint_eq (result.lock->n_releases, 1);
}
END_TEST

START_TEST (tail_call_is_blamed_on_the_only_function_that_fits)
{
  const gboolean is_ambiguous = _i == 1;
  g_autoptr (Builder) b = start (3);
  BuilderWait other = ledger;

  other.stack = is_ambiguous ? "libc.so.6!pthread_mutex_lock < audit < serve@main.c:7"
                             : "libc.so.6!pthread_mutex_lock < audit < serve@main.c:8";
  builder_block (b, 0, 102, &ledger);
  builder_block (b, 0, 103, &other);
  builder_resume (b, 5 * MS, 102, 101, "libc.so.6!pthread_mutex_unlock < serve@main.c:7");
  g_auto (Result) result = find_locks (b, 10 * MS);

  assert_holders (result.lock, is_ambiguous ? "serve 10" : "post 10");
}
END_TEST

START_TEST (convoy_is_told_from_contention)
{
  static const struct
  {
    gint64 hold_ns, wake_up_ns;
    WeftFindingKind kind;
  } rows[] = {
    { 10 * US, 70 * US, WEFT_FINDING_LOCK_CONVOY },       { 50 * US, 30 * US, WEFT_FINDING_LOCK_CONVOY },
    { 70 * US, 10 * US, WEFT_FINDING_LOCK_CONTENTION },   { 300 * US, 500 * US, WEFT_FINDING_LOCK_CONVOY },
    { 500 * US, 300 * US, WEFT_FINDING_LOCK_CONTENTION },
  };
  g_autoptr (Builder) b = start (3);
  g_auto (Result) result =
      find_locks (b, take_turns (b, &ledger, 600, rows[_i].hold_ns, rows[_i].wake_up_ns));
  const gint64 turn_ns = rows[_i].hold_ns + rows[_i].wake_up_ns;

  ck_assert_int_eq (result.finding->kind, rows[_i].kind);
  ck_assert_uint_eq (result.finding->threads->len, 3);
  ck_assert_int_ge (result.finding->to_ns - result.finding->from_ns, 3 * turn_ns);
  ck_assert_int_le (result.finding->to_ns - result.finding->from_ns, 40 * turn_ns);
}
END_TEST

START_TEST (long_queue_is_a_convoy_only_behind_tiny_turns)
{
  g_autoptr (Builder) b = start (6);
  g_auto (Result) result = { 0 };

  for (int tid = 104; tid <= 106; tid++)
    builder_block (b, 0, tid, &ledger);
  result = find_locks (b, take_turns (b, &ledger, 600, (_i == 0 ? 40 : 70) * US, US));
  ck_assert_int_eq (result.finding->kind, _i == 0 ? WEFT_FINDING_LOCK_CONVOY : WEFT_FINDING_LOCK_CONTENTION);
}
END_TEST

START_TEST (only_costly_waiting_is_a_finding)
{
  static const struct
  {
    gint64 wait_ms, end_ms;
    gboolean found;
  } rows[] = {
    { 49, 50, FALSE }, { 50, 51, TRUE }, { 90, 1000, FALSE }, { 110, 1000, TRUE }, { 1000, 60000, TRUE }
  };
  g_autoptr (Builder) b = start (2);

  builder_block (b, 0, 102, &ledger);
  builder_resume (b, rows[_i].wait_ms * MS, 102, 101, SLOW);
  g_auto (Result) result = find_locks (b, rows[_i].end_ms * MS);

  ck_assert_int_eq (result.finding != NULL, rows[_i].found);
}
END_TEST

START_TEST (lock_is_no_finding_beside_a_far_greater_lack_of_cpu)
{
  const gint64 ready_ms = _i == 0 ? 190 : 210;
  g_autoptr (Builder) b = start (2);

  builder_block (b, 0, 102, &ledger);
  builder_resume (b, 100 * MS, 102, 101, SLOW);
  builder_out (b, 110 * MS, 102, WEFT_SCHED_PREEMPTED);
  builder_in (b, (110 + ready_ms) * MS, 102);
  g_auto (Result) result = find_locks (b, 400 * MS);

  ck_assert_int_eq (result.finding != NULL, _i == 0);
}
END_TEST

START_TEST (heap_locks_in_the_same_code_are_one_finding)
{
  g_autoptr (Builder) b = start (3);

  builder_block (b, 0, 102, &(BuilderWait){ "futex", ledger.stack, 0x80, 0x5000 });
  builder_block (b, 0, 103, &(BuilderWait){ "futex", ledger.stack, 0x80, 0x6000 });
  builder_resume (b, 30 * MS, 102, 101, SLOW);
  builder_resume (b, 40 * MS, 103, 101, SLOW);
  g_auto (Result) result = find_locks (b, 50 * MS);

  ck_assert_uint_eq (result.locks->len, 2);
  ck_assert_str_eq (((const WeftLock *) result.locks->pdata[1])->name, "mutex in post ledger.c:41 #2");
  assert_words (result.finding, headline,
                "2 workers wait 70% of their time for 2 locks, most of all a mutex in post ledger.c:41");
}
END_TEST

START_TEST (signal_that_waiters_pass_round_is_a_lock)
{
  const BuilderWait bare = { "futex", "libc.so.6!syscall < take", 0x80, 0x3000 };
  g_autoptr (Builder) b = start (3);
  g_auto (Result) result = find_locks (b, take_turns (b, _i == 0 ? &work : &bare, 60, MS, 0));

  ck_assert_uint_eq (result.locks->len, 1);
  ck_assert (result.lock->inferred);
  ck_assert_int_eq (result.finding->kind, WEFT_FINDING_LOCK_CONTENTION);
}
END_TEST

START_TEST (pool_that_is_fed_work_is_idle)
{
  g_autoptr (Builder) b = start (2);

  for (int i = 0; i < 60; i++)
    {
      builder_block (b, 10 * MS * i, 102, &work);
      builder_resume (b, 10 * MS * i + 9 * MS, 102, 101, "libc.so.6!pthread_cond_signal < give");
    }
  g_auto (Result) result = find_locks (b, 600 * MS);
  const WeftThread *taker = weft_timeline_threads (result.analysis.timeline)->pdata[2];

  ck_assert_uint_eq (result.locks->len, 0);
  ck_assert_int_eq (weft_waits_working_ns (result.analysis.diagnosis->waits, taker), 60 * MS);
}
END_TEST

START_TEST (monitors_in_the_same_code_go_by_who_wakes_whom)
{
  const gboolean is_shared = _i == 1;
  const char *enter = "libc.so.6!pthread_cond_wait < libjvm.so!ObjectMonitor::EnterI < run";
  const char *leave = "libc.so.6!pthread_cond_signal < libjvm.so!ObjectMonitor::exit < run";
  g_autoptr (Builder) b = start (4);

  builder_block (b, 0, 102, &(BuilderWait){ "futex", enter, 0x189, 0x5028 });
  builder_block (b, 0, 104, &(BuilderWait){ "futex", enter, 0x189, 0x6028 });
  builder_resume (b, 60 * MS, 102, 101, leave);
  builder_resume (b, 70 * MS, 104, is_shared ? 102 : 103, leave);
  g_auto (Result) result = find_locks (b, 100 * MS);

  ck_assert_uint_eq (result.locks->len, is_shared ? 1 : 2);
  ck_assert_int_eq (result.lock->kind, WEFT_KIND_MONITOR);
  ck_assert_ptr_nonnull (result.finding);
  ck_assert_int_eq (result.finding->cost_ns, is_shared ? 130 * MS : 70 * MS);
}
END_TEST

/* After its turn, a member of one team waits for one of the other: 15 µs, or 15 ms. */
START_TEST (stray_wait_does_not_merge_two_monitors)
{
  const char *enter = "libc.so.6!pthread_cond_wait < libjvm.so!ObjectMonitor::EnterI < run";
  const char *load = "libc.so.6!pthread_cond_wait < libjvm.so!ObjectMonitor::EnterI < libjvm.so!load < run";
  const char *leave = "libc.so.6!pthread_cond_signal < libjvm.so!ObjectMonitor::exit < run";
  g_autoptr (Builder) b = start (4);

  builder_block (b, 0, 102, &(BuilderWait){ "futex", enter, 0x189, 0x5028 });
  builder_block (b, 0, 104, &(BuilderWait){ "futex", enter, 0x189, 0x6028 });
  builder_resume (b, 60 * MS, 102, 101, leave);
  builder_resume (b, 70 * MS, 104, 103, leave);
  builder_block (b, 80 * MS, 102, &(BuilderWait){ "futex", load, 0x189, 0x5028 });
  builder_resume (b, 80 * MS + (_i == 0 ? 15 * MS / 1000 : 15 * MS), 102, 104, leave);
  g_auto (Result) result = find_locks (b, 100 * MS);

  ck_assert_uint_eq (result.locks->len, _i == 0 ? 2 : 1);
}
END_TEST

START_TEST (single_wait_is_its_own_median)
{
  g_autoptr (Builder) b = start (2);

  builder_block (b, 0, 102, &ledger);
  builder_resume (b, 83 * MS, 102, 101, QUICK);
  g_auto (Result) result = find_locks (b, 100 * MS);

  ck_assert_int_eq (result.lock->p50_ns, 83 * MS);
  ck_assert_int_eq (result.lock->p99_ns, 83 * MS);
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, single_wait_is_its_own_median);
  tcase_add_test (tests, blame_goes_to_each_holder_and_not_to_the_last);
  tcase_add_loop_test (tests, waking_up_is_no_holders_fault_unless_it_was_in_vain, 0, 2);
  tcase_add_test (tests, timeout_is_no_release);
  tcase_add_loop_test (tests, tail_call_is_blamed_on_the_only_function_that_fits, 0, 2);
  tcase_add_loop_test (tests, long_queue_is_a_convoy_only_behind_tiny_turns, 0, 2);
  tcase_add_loop_test (tests, convoy_is_told_from_contention, 0, 5);
  tcase_add_loop_test (tests, only_costly_waiting_is_a_finding, 0, 5);
  tcase_add_loop_test (tests, lock_is_no_finding_beside_a_far_greater_lack_of_cpu, 0, 2);
  tcase_add_test (tests, heap_locks_in_the_same_code_are_one_finding);
  tcase_add_loop_test (tests, signal_that_waiters_pass_round_is_a_lock, 0, 2);
  tcase_add_test (tests, pool_that_is_fed_work_is_idle);
  tcase_add_loop_test (tests, monitors_in_the_same_code_go_by_who_wakes_whom, 0, 2);
  tcase_add_loop_test (tests, stray_wait_does_not_merge_two_monitors, 0, 2);
}
