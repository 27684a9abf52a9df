#include "analyze/timeline/run-queue.h"
#include "tests/unit/analyze/analysis.h"
#include "trace/util/text.h"

#define MS WEFT_NS_PER_MS
#define END_NS (200 * MS)
#define FIRST 101
#define SECOND 102
#define HOG 4711

static guint32
string (Builder *builder, const char *text)
{
  return weft_definitions_string (builder->definitions, text);
}

/* One thread, which may use @cpus, is running on CPU 0 of two. */
static Builder *
begin (const char *cpus)
{
  Builder *builder = builder_new ("ready");

  weft_writer_set_number (builder->writer, WEFT_PROPERTY_CPUS, 2);
  builder_born (builder, 0, FIRST, "first");
  builder_put (builder, 0,
               (WeftRecord){ WEFT_RECORD_PLACEMENT,
                             .placement = { FIRST, string (builder, cpus), string (builder, "/pod/app") } });
  builder_in (builder, 0, FIRST);
  return builder;
}

static Analysis
finish (Builder *builder, gint64 idle_0_ns, gint64 idle_1_ns, const WeftFilter *filter)
{
  builder_put (builder, END_NS, (WeftRecord){ WEFT_RECORD_CPU_TIMES, .cpu_times = { 0, END_NS, idle_0_ns } });
  builder_put (builder, END_NS, (WeftRecord){ WEFT_RECORD_CPU_TIMES, .cpu_times = { 1, END_NS, idle_1_ns } });
  return diagnose (builder, END_NS, filter);
}

/* A child waits 50 ms for its parent, which then waits for it until the end. */
static void
take_turns (Builder *builder)
{
  builder_put (builder, 50 * MS,
               (WeftRecord){ WEFT_RECORD_THREAD_START,
                             .thread_start = { SECOND, BUILDER_PID, string (builder, "second"),
                                               WEFT_START_BORN, FIRST } });
  builder_out (builder, 100 * MS, FIRST, WEFT_SCHED_PREEMPTED);
  builder_in (builder, 100 * MS, SECOND);
}

static void
displace (Builder *builder, gint64 from_ns, gint64 to_ns, int tid, const char *name)
{
  builder_put (builder, from_ns,
               (WeftRecord){ WEFT_RECORD_SWITCH_OUT,
                             .switch_out = { FIRST, 0, WEFT_SCHED_PREEMPTED, tid, string (builder, name) } });
  builder_in (builder, to_ns, FIRST);
}

static void
put_throttling (Builder *builder, gint64 time_ns, gint64 length_ns, guint64 throttled_ns)
{
  builder_put (
      builder, time_ns,
      (WeftRecord){ WEFT_RECORD_QUOTA, .quota = { string (builder, "/pod/app"), string (builder, "/pod"),
                                                  50000, 100000, length_ns, 1, 1, throttled_ns } });
}

static void
assert_only_reason (const Analysis *result, WeftReadyReason expected, gint64 ready_ns)
{
  for (WeftReadyReason reason = 0; reason < WEFT_N_READY_REASONS; reason++)
    ck_assert_int_eq (result->diagnosis->run_queue->total.ready_ns[reason],
                      reason == expected ? ready_ns : 0);
}

START_TEST (narrow_mask_counts_only_beside_an_idle_cpu)
{
  g_autoptr (Builder) builder = begin ("0");
  g_auto (Analysis) result = (take_turns (builder), finish (builder, 0, _i * END_NS, NULL));
  const WeftFinding *finding = find_finding (&result, WEFT_FINDING_OVERSUBSCRIPTION);

  assert_only_reason (&result, _i == 0 ? WEFT_READY_SIBLINGS : WEFT_READY_AFFINITY, 150 * MS);
  ck_assert_int_eq (finding->cost_ns, 150 * MS);
  assert_words (finding, headline,
                _i == 0 ? "2 threads compete for 1 CPU"
                        : "2 threads are pinned to CPU 0 while another CPU is idle");
}
END_TEST

START_TEST (thread_that_the_filter_hides_is_still_a_sibling)
{
  g_autoptr (Builder) builder = begin ("0-1");
  g_auto (Analysis) result = { 0 };
  WeftFilter filter = { .to_ns = END_NS, .process = BUILDER_PID };

  builder->pid = BUILDER_PID + 50;
  builder_born (builder, 100 * MS, builder->pid, "child");
  builder_out (builder, 100 * MS, FIRST, WEFT_SCHED_PREEMPTED);
  builder_in (builder, 100 * MS, builder->pid);
  result = finish (builder, 0, 0, &filter);
  assert_only_reason (&result, WEFT_READY_SIBLINGS, 100 * MS);
}
END_TEST

START_TEST (displacer_is_named_and_its_cpu_time_counted)
{
  g_autoptr (Builder) builder = begin ("0-1");
  g_auto (Analysis) result = { 0 };
  const WeftCpuUse *use;

  displace (builder, 50 * MS, 150 * MS, HOG, "hog\033");
  result = finish (builder, 0, END_NS / 4, NULL);
  assert_only_reason (&result, WEFT_READY_OTHERS, 100 * MS);
  assert_words (find_finding (&result, WEFT_FINDING_OVERSUBSCRIPTION), headline,
                "hog\\x1b (4711) takes the CPU from first (101)");
  ck_assert_uint_eq (result.diagnosis->run_queue->cpu_use->len, 1);
  use = &g_array_index (result.diagnosis->run_queue->cpu_use, WeftCpuUse, 0);
  ck_assert_double_eq_tol (use->target, 0.5, 1e-6);
  ck_assert_double_eq_tol (use->others, 1.25, 1e-6);
  ck_assert_double_eq_tol (use->idle, 0.25, 1e-6);
}
END_TEST

START_TEST (brief_kernel_thread_is_not_blamed_for_those_after_it)
{
  g_autoptr (Builder) builder = begin ("0-1");
  g_auto (Analysis) result = { 0 };

  displace (builder, 50 * MS, 150 * MS, 15, "rcu_preempt");
  result = finish (builder, 0, 0, NULL);
  assert_words (find_finding (&result, WEFT_FINDING_OVERSUBSCRIPTION), headline,
                "other processes take the CPU from first (101)");
}
END_TEST

/* Of 160 ms behind others, the hog begins the waits of a row's first figure, and RCU those of its second. */
START_TEST (waits_that_a_kernel_thread_began_do_not_hide_a_hog)
{
  static const struct
  {
    int hog_ms, rcu_ms;
    const char *object;
  } rows[] = { { 40, 110, "hog (4711)" }, { 40, 40, NULL }, { 10, 150, NULL } };
  const gint64 hog_end_ns = (10 + rows[_i].hog_ms) * MS;
  const gint64 rcu_end_ns = hog_end_ns + (1 + rows[_i].rcu_ms) * MS;
  g_autoptr (Builder) builder = begin ("0-1");
  g_auto (Analysis) result = { 0 };

  displace (builder, 10 * MS, hog_end_ns, HOG, "hog");
  displace (builder, hog_end_ns + MS, rcu_end_ns, 15, "rcu_preempt");
  builder_out (builder, rcu_end_ns + MS, FIRST, WEFT_SCHED_PREEMPTED);
  builder_in (builder, 172 * MS, FIRST);
  result = finish (builder, 0, 0, NULL);
  assert_only_reason (&result, WEFT_READY_OTHERS, 160 * MS);
  assert_words (find_finding (&result, WEFT_FINDING_OVERSUBSCRIPTION), object, rows[_i].object);
}
END_TEST

START_TEST (late_start_is_wakeup_delay_only_on_an_idle_cpu)
{
  g_autoptr (Builder) builder = begin ("0-1");
  g_auto (Analysis) result = { 0 };

  builder_block (builder, 10 * MS, FIRST, &(BuilderWait){ "nanosleep" });
  builder_wake (builder, 100 * MS, FIRST, 0, NULL);
  builder_in (builder, 102 * MS, FIRST);
  result = finish (builder, _i * 90 * MS, 0, NULL);
  assert_only_reason (&result, _i == 0 ? WEFT_READY_OTHERS : WEFT_READY_WAKEUP, 2 * MS);
  ck_assert_ptr_null (find_finding (&result, WEFT_FINDING_OVERSUBSCRIPTION));
}
END_TEST

START_TEST (hand_offs_on_one_cpu_are_no_shortage)
{
  g_autoptr (Builder) builder = begin ("0");
  g_auto (Analysis) result = { 0 };
  int running = FIRST;

  builder_born (builder, MS, SECOND, "second");
  for (gint64 time_ns = MS + MS / 10; time_ns < END_NS; time_ns += MS / 10)
    {
      builder_out (builder, time_ns, running, WEFT_SCHED_PREEMPTED);
      running = FIRST + SECOND - running;
      builder_in (builder, time_ns, running);
    }
  result = finish (builder, 0, END_NS, NULL);
  assert_only_reason (&result, WEFT_READY_SIBLINGS, END_NS - MS);
  ck_assert_ptr_null (find_finding (&result, WEFT_FINDING_OVERSUBSCRIPTION));
}
END_TEST

START_TEST (only_the_wait_that_the_counters_cover_is_throttled)
{
  g_autoptr (Builder) builder = begin ("0-1");
  g_auto (Analysis) result = { 0 };
  const WeftFinding *finding;

  builder_out (builder, 10 * MS, FIRST, WEFT_SCHED_PREEMPTED);
  builder_in (builder, 20 * MS, FIRST);
  builder_out (builder, 120 * MS, FIRST, WEFT_SCHED_PREEMPTED);
  builder_in (builder, 170 * MS, FIRST);
  put_throttling (builder, END_NS, 100 * MS, 50 * MS);
  result = finish (builder, 50 * MS, END_NS, NULL);
  ck_assert_int_eq (result.diagnosis->run_queue->total.ready_ns[WEFT_READY_QUOTA], 50 * MS);
  ck_assert_int_eq (result.diagnosis->run_queue->total.ready_ns[WEFT_READY_OTHERS], 10 * MS);
  ck_assert_int_eq (
      ((const WeftWaitTotal *) weft_summary_waits (result.diagnosis->summary)->pdata[0])->cause->kind,
      WEFT_KIND_THROTTLED);
  finding = find_finding (&result, WEFT_FINDING_CPU_THROTTLING);
  assert_words (finding, headline, "cgroup /pod holds first (101) to 0.5 CPUs");
  ck_assert_int_eq (finding->from_ns, 95 * MS);
  ck_assert_int_eq (finding->to_ns, 195 * MS);
}
END_TEST

START_TEST (forged_readings_leave_the_total_right)
{
  g_autoptr (Builder) builder = begin ("0-99999999999999999999,,7-3");
  g_auto (Analysis) result = { 0 };

  builder_out (builder, 100 * MS, FIRST, WEFT_SCHED_PREEMPTED);
  put_throttling (builder, 150 * MS, -1, G_MAXUINT64);
  put_throttling (builder, 160 * MS, -1, G_MAXUINT64);
  builder_put (builder, 170 * MS,
               (WeftRecord){ WEFT_RECORD_CPU_TIMES, .cpu_times = { G_MAXUINT64, 1, G_MAXUINT64 } });
  result = finish (builder, -1, -1, NULL);
  assert_only_reason (&result, WEFT_READY_QUOTA, 100 * MS);
}
END_TEST

/* Each release hands the lock and the CPU to the sleeper; the releaser queues until the holder is preempted.
 */
START_TEST (turns_at_a_lock_on_one_of_two_cpus_are_no_shortage)
{
  static const BuilderWait lock = { "futex", "libc.so.6!pthread_mutex_lock < post@bank.c:7", 0x80, 0x20 };
  g_autoptr (Builder) builder = begin ("0-1");
  g_auto (Analysis) result = { 0 };
  const GPtrArray *findings;

  builder_born (builder, 0, SECOND, "second");
  for (gint64 turn = 0; turn < 20; turn++)
    {
      const int holder = FIRST + (int) (turn % 2);
      const int other = FIRST + SECOND - holder;

      builder_out (builder, (10 * turn + 5) * MS - 10, holder, WEFT_SCHED_PREEMPTED);
      builder_in (builder, (10 * turn + 5) * MS - 10, other);
      builder_block (builder, (10 * turn + 5) * MS - 9, other, &lock);
      builder_in (builder, (10 * turn + 5) * MS - 9, holder);
      builder_wake (builder, (10 * turn + 10) * MS - 1, other, holder,
                    "libc.so.6!pthread_mutex_unlock < post");
      builder_out (builder, (10 * turn + 10) * MS - 1, holder, WEFT_SCHED_PREEMPTED);
      builder_in (builder, (10 * turn + 10) * MS - 1, other);
    }
  result = finish (builder, 0, 0, NULL);
  findings = result.diagnosis->findings;
  ck_assert_uint_eq (findings->len, 1);
  ck_assert_int_eq (((const WeftFinding *) findings->pdata[0])->kind, WEFT_FINDING_LOCK_CONTENTION);
}
END_TEST

/* 500 ms of flushes or of work, and then 16 children that take 10 ms each on one CPU. */
START_TEST (brief_crowd_does_not_outrank_slow_io)
{
  static const BuilderWait flush = { "fsync", "commit", .file_type = WEFT_FILE_REGULAR, .file = "/log" };
  const gboolean flushes = _i == 0;
  g_autoptr (Builder) builder = begin ("0");
  g_auto (Analysis) result = { 0 };

  for (gint64 i = 0; flushes && i < 100; i++)
    {
      builder_block (builder, (5 * i + 1) * MS, FIRST, &flush);
      builder_resume (builder, (5 * i + 5) * MS, FIRST, 0, NULL);
    }
  for (int i = 0; i < 16; i++)
    builder_put (builder, 501 * MS,
                 (WeftRecord){ WEFT_RECORD_THREAD_START,
                               .thread_start = { SECOND + i, BUILDER_PID, 0, WEFT_START_BORN, FIRST } });
  builder_exit (builder, 501 * MS, FIRST);
  for (int i = 0; i < 16; i++)
    {
      builder_in (builder, (501 + 10 * i) * MS + 1, SECOND + i);
      builder_exit (builder, (511 + 10 * i) * MS, SECOND + i);
    }
  result = diagnose (builder, 661 * MS, NULL);
  ck_assert_int_eq (((const WeftFinding *) result.diagnosis->findings->pdata[0])->kind,
                    flushes ? WEFT_FINDING_SLOW_IO : WEFT_FINDING_OVERSUBSCRIPTION);
  ck_assert_double_eq_tol ((double) find_finding (&result, WEFT_FINDING_OVERSUBSCRIPTION)->cost_ns / MS, 1200,
                           0.001);
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, brief_crowd_does_not_outrank_slow_io, 0, 2);
  tcase_add_loop_test (tests, narrow_mask_counts_only_beside_an_idle_cpu, 0, 2);
  tcase_add_test (tests, thread_that_the_filter_hides_is_still_a_sibling);
  tcase_add_test (tests, displacer_is_named_and_its_cpu_time_counted);
  tcase_add_loop_test (tests, late_start_is_wakeup_delay_only_on_an_idle_cpu, 0, 2);
  tcase_add_test (tests, turns_at_a_lock_on_one_of_two_cpus_are_no_shortage);
  tcase_add_test (tests, brief_kernel_thread_is_not_blamed_for_those_after_it);
  tcase_add_loop_test (tests, waits_that_a_kernel_thread_began_do_not_hide_a_hog, 0, 3);
  tcase_add_test (tests, hand_offs_on_one_cpu_are_no_shortage);
  tcase_add_test (tests, only_the_wait_that_the_counters_cover_is_throttled);
  tcase_add_test (tests, forged_readings_leave_the_total_right);
}
