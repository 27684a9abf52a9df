/* Predicted speed-ups, on made-up recordings whose true ones can be worked out. */
#include "render/words/diff.h"
#include "render/words/verdict.h"
#include "tests/unit/analyze/analysis.h"

#define MS WEFT_NS_PER_MS
#define TOLERANCE 0.04

#define assert_near(actual, expected) ck_assert_double_eq_tol ((actual) / (expected), 1, TOLERANCE)

/* Threads that each take a lock once, and compute under it. They start together at @from_ns. */
typedef struct
{
  int first_tid;
  int n_threads;
  gint64 hold_ns;
  const char *lock;
} Queue;

static void
be_born (Builder *b, gint64 time_ns, int tid, const char *name, int parent)
{
  builder_put (
      b, time_ns,
      (WeftRecord){ WEFT_RECORD_THREAD_START,
                    .thread_start = { tid, BUILDER_PID, weft_definitions_string (b->definitions, name),
                                      WEFT_START_BORN, parent } });
}

/* The main thread joins the last. Returns when that is. */
static gint64
run_queue (Builder *b, gint64 from_ns, const Queue *queue)
{
  const BuilderWait wait = { "futex", "libc.so.6!pthread_mutex_lock < take", 0x80,
                             (guint64) queue->first_tid * 64, queue->lock };
  const int last = queue->first_tid + queue->n_threads - 1;
  gint64 now_ns = from_ns + 1000;

  for (int tid = queue->first_tid; tid <= last; tid++)
    be_born (b, from_ns + 10, tid, queue->lock, 100);
  builder_block (b, from_ns + 100, 100, &(BuilderWait){ "futex", "libc.so.6!pthread_join < main", 0x109 });
  for (int tid = last; tid >= queue->first_tid; tid--, now_ns += 10)
    {
      builder_in (b, now_ns, tid);
      if (tid > queue->first_tid)
        builder_block (b, now_ns + 5, tid, &wait);
    }
  for (int tid = queue->first_tid; tid <= last; tid++)
    {
      now_ns += queue->hold_ns;
      builder_wake (b, now_ns, tid < last ? tid + 1 : 100, tid, "libc.so.6!pthread_mutex_unlock < take");
      builder_exit (b, now_ns + 10, tid);
      builder_in (b, now_ns + 20, tid < last ? tid + 1 : 100);
    }
  return now_ns + 100;
}

static Builder *
start (const char *name, int n_cpus)
{
  Builder *b = builder_new (name);

  weft_writer_set_number (b->writer, WEFT_PROPERTY_CPUS, n_cpus);
  builder_born (b, 0, 100, "main");
  return b;
}

static const WeftFinding *
first_finding (const Analysis *result)
{
  ck_assert_uint_gt (result->diagnosis->findings->len, 0);
  return result->diagnosis->findings->pdata[0];
}

static const struct
{
  int n_cpus;
  double speedup;
  const char *words;
} machines[] = {
  { 16, 4, "about 4 times as fast; the limit would then be the CPU time of" },
  { 2, 2, "about 2 times as fast; the limit would then be the CPUs." },
  { 1, 1, "But a fix would gain nothing: the limit is the CPUs." },
};

START_TEST (gain_of_a_lock_ends_at_the_cpus)
{
  g_autoptr (Builder) b = start ("gains", machines[_i].n_cpus);
  g_auto (Analysis) result = { 0 };
  g_autoptr (WeftVerdict) verdict = NULL;

  builder_in (b, 10, 100);
  result = diagnose (b, run_queue (b, 100, &(Queue){ 101, 4, 100 * MS, "ledger" }), NULL);
  verdict = weft_verdict_new (result.diagnosis);
  assert_near (first_finding (&result)->gain.expected, machines[_i].speedup);
  assert_near ((double) first_finding (&result)->delay_ns, 300.0 * MS);
  assert_near (result.diagnosis->replay.unchanged, 1);
  assert_near (result.diagnosis->replay.max_speedup, 1);
  assert_contains (verdict->details, machines[_i].words);
}
END_TEST

START_TEST (longer_job_beside_a_lock_leaves_only_its_own_time_to_gain)
{
  const gint64 job_ns = _i == 0 ? 800 * MS : 500 * MS;
  g_autoptr (Builder) b = start ("gains", 16);
  g_auto (Analysis) result = { 0 };

  builder_born (b, 1, 200, "job");
  builder_in (b, 10, 100);
  b->cpu = 9;
  builder_in (b, 20, 200);
  b->cpu = 0;
  builder_exit (b, run_queue (b, 100, &(Queue){ 101, 4, 100 * MS, "ledger" }), 100);
  result = diagnose (b, job_ns, NULL);
  assert_near (find_finding (&result, WEFT_FINDING_LOCK_CONTENTION)->gain.high, 1);
}
END_TEST

/* Twelve threads lose more time than three either way. */
START_TEST (fix_that_gains_more_comes_first)
{
  const double many_ms = _i == 0 ? 600 : 240;
  const double few_ms = _i == 0 ? 300 : 600;
  g_autoptr (Builder) b = start ("gains", 16);
  g_auto (Analysis) result = { 0 };
  gint64 now_ns;

  builder_in (b, 10, 100);
  now_ns = run_queue (b, 100, &(Queue){ 101, 12, (gint64) (many_ms * MS / 12), "many" });
  result = diagnose (b, run_queue (b, now_ns, &(Queue){ 201, 3, (gint64) (few_ms * MS / 3), "few" }), NULL);
  ck_assert_uint_eq (result.diagnosis->findings->len, 2);
  ck_assert_str_eq (first_finding (&result)->lock->name, _i == 0 ? "many" : "few");
  assert_near (first_finding (&result)->gain.expected,
               (many_ms + few_ms) / (_i == 0 ? many_ms / 12 + few_ms : many_ms + few_ms / 3));
}
END_TEST

START_TEST (without_wakeups_a_finding_has_no_prediction)
{
  g_autoptr (Builder) b = start ("gains", 16);
  g_auto (Analysis) result = { 0 };

  weft_writer_set_number (b->writer, WEFT_PROPERTY_WAKEUPS, 0);
  builder_in (b, 10, 100);
  result = diagnose (b, run_queue (b, 100, &(Queue){ 101, 4, 100 * MS, "ledger" }), NULL);
  ck_assert_int_eq (first_finding (&result)->kind, WEFT_FINDING_LOCK_CONTENTION);
  ck_assert_double_eq (first_finding (&result)->gain.expected, 0);
  ck_assert_double_eq (result.diagnosis->replay.unchanged, 0);
}
END_TEST

START_TEST (more_cpus_give_at_most_one_for_each_busy_thread)
{
  g_autoptr (Builder) b = builder_new ("gains");
  g_auto (Analysis) result = { 0 };

  weft_writer_set_number (b->writer, WEFT_PROPERTY_CPUS, 1);
  for (int i = 0; i < 3; i++)
    builder_born (b, 0, 100 + i, "worker");
  for (int i = 0; i < 300; i++)
    {
      builder_in (b, i * 2 * MS + 10, 100 + i % 3);
      builder_out (b, (i + 1) * 2 * MS, 100 + i % 3, WEFT_SCHED_PREEMPTED);
    }
  result = diagnose (b, 600 * MS, NULL);
  assert_near (result.diagnosis->replay.max_speedup, 3);
  assert_near (first_finding (&result)->gain.expected, 1);
  assert_near (first_finding (&result)->gain.high, 3);
}
END_TEST

/* A thread that flushes for @flush_us of each millisecond, until the main thread's sleep ends the run. */
static Analysis
run_journal (gint64 flush_us, gint64 n_turns)
{
  g_autoptr (Builder) b = start ("journal", 4);

  be_born (b, 1, 101, "writer", 100);
  builder_in (b, 10, 100);
  builder_block (b, 20, 100, &(BuilderWait){ "nanosleep", "main" });
  builder_in (b, 30, 101);
  for (gint64 i = 1; i <= n_turns; i++)
    {
      builder_block (b, i * MS - flush_us * 1000, 101, &(BuilderWait){ "fsync", "libc.so.6!fsync < append" });
      builder_resume (b, i * MS, 101, 0, NULL);
    }
  builder_resume (b, n_turns * MS + 1000, 100, 0, NULL);
  builder_exit (b, n_turns * MS + 2000, 101);
  return diagnose (b, n_turns * MS + 3000, NULL);
}

/* The longer run is replayed in samples. */
START_TEST (run_that_a_clock_ends_is_judged_by_its_work)
{
  g_auto (Analysis) result = run_journal (_i == 0 ? 220 : 500, _i == 0 ? 1000 : 100000);
  const WeftPathThread *top = result.diagnosis->path->threads->pdata[0];

  ck_assert_int_eq (first_finding (&result)->kind, WEFT_FINDING_SLOW_IO);
  assert_near (first_finding (&result)->gain.expected, _i == 0 ? 1 / 0.78 : 2);
  ck_assert_int_eq (top->thread->tid, 101);
  assert_near ((double) top->total_ns, (double) weft_diagnosis_elapsed_ns (result.diagnosis));
}
END_TEST

START_TEST (slight_wait_that_gains_little_is_no_finding)
{
  g_auto (Analysis) result = run_journal (120, 1000);

  ck_assert_uint_eq (result.diagnosis->findings->len, 0);
}
END_TEST

START_TEST (comparison_sets_the_prediction_beside_what_happened)
{
  g_autoptr (Builder) slow = start ("before", 16);
  g_autoptr (Builder) quick = start ("after", 16);
  g_auto (Analysis) before = { 0 };
  g_auto (Analysis) after = { 0 };
  g_autoptr (WeftDiff) diff = NULL;
  g_autoptr (WeftWords) words = NULL;

  builder_in (slow, 10, 100);
  before = diagnose (slow, run_queue (slow, 100, &(Queue){ 101, 4, 100 * MS, "ledger" }), NULL);
  builder_in (quick, 10, 100);
  after = diagnose (quick, 125 * MS, NULL);
  diff = weft_diff_new (before.diagnosis, after.diagnosis, WEFT_DIFF_NO_LIMIT);
  words = weft_diff_words (diff);
  assert_contains (words->details->str,
                   "It went 3.2 times as fast; the earlier run predicted about 4 times the speed.");
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, gain_of_a_lock_ends_at_the_cpus, 0, G_N_ELEMENTS (machines));
  tcase_add_loop_test (tests, longer_job_beside_a_lock_leaves_only_its_own_time_to_gain, 0, 2);
  tcase_add_loop_test (tests, fix_that_gains_more_comes_first, 0, 2);
  tcase_add_test (tests, without_wakeups_a_finding_has_no_prediction);
  tcase_add_test (tests, more_cpus_give_at_most_one_for_each_busy_thread);
  tcase_add_loop_test (tests, run_that_a_clock_ends_is_judged_by_its_work, 0, 2);
  tcase_add_test (tests, slight_wait_that_gains_little_is_no_finding);
  tcase_add_test (tests, comparison_sets_the_prediction_beside_what_happened);
}
