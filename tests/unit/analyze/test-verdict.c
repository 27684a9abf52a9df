#include "render/words/verdict.h"
#include "tests/unit/analyze/analysis.h"
#include "trace/util/text.h"

#define MS WEFT_NS_PER_MS

static const BuilderWait for_work = { "futex", "libc.so.6!pthread_cond_wait < take@pool.c:7", 0x89, 0x20 };

/* Returns: (transfer full): the kind, the title, the details and the advice, a line each. */
static char *
judge_filtered (Builder *b, const WeftFilter *filter)
{
  g_auto (Analysis) analysis = analyze (b, 1000 * MS, filter);
  g_autoptr (WeftDiagnosis) diagnosis = weft_diagnosis_new (analysis.timeline, NULL);
  g_autoptr (WeftVerdict) verdict = weft_verdict_new (diagnosis);

  return g_strjoin ("\n", weft_verdict_kind_name (verdict->kind), verdict->title, verdict->details,
                    verdict->advice, NULL);
}

static char *
judge (Builder *b)
{
  return judge_filtered (b, NULL);
}

static Builder *
main_and_pool (int n_pool_threads)
{
  Builder *b = builder_new ("verdict");

  for (int i = 0; i <= n_pool_threads; i++)
    builder_found (b, 0, 100 + i, i == 0 ? "main" : "pool");
  for (int i = 1; i <= n_pool_threads; i++)
    builder_block (b, 0, 100 + i, &for_work);
  builder_state (b, 0, 100, WEFT_SCHED_RUNNING);
  return b;
}

START_TEST (idle_pool_does_not_dilute_a_healthy_program)
{
  g_autoptr (Builder) b = main_and_pool (24);
  g_autofree char *verdict = NULL;

  for (int i = 1; i <= 100; i++)
    builder_sample (b, i * MS, 100, i <= 80 ? "squeeze < main" : "main");
  verdict = judge (b);
  ck_assert_str_eq (
      verdict,
      "healthy\nBound by one thread: main (100) is busy 100% of the time\nNothing holds it up, and the "
      "program keeps 1.00 of 4 CPUs busy. 80% of the busiest thread's CPU time is in squeeze ← main.\nMake "
      "that work cheaper or spread it over more threads; more CPUs alone will not help.");
}
END_TEST

/* A pool's thread is woken for a task, or for a virtual thread; or another thread waits to unblock those. */
START_TEST (idle_carriers_are_no_proof_of_health)
{
  g_autoptr (Builder) b = main_and_pool (2);
  g_autofree char *verdict = NULL;

  builder_resume (b, MS, 101, 100,
                  _i == 1 ? "signalWork < java.lang.VirtualThread.unpark < main" : "signalWork < main");
  builder_block (b, 2 * MS, 101,
                 _i == 2 ? &(BuilderWait){ "futex",
                                           "libc.so.6!pthread_cond_wait < "
                                           "java.lang.VirtualThread.unblockVirtualThreads",
                                           0x89, 0x40 }
                         : &for_work);
  builder_block (
      b, 3 * MS, 100,
      &(BuilderWait){ "accept", "main", .file_type = WEFT_FILE_SOCKET, .role = WEFT_SOCKET_LISTENING });
  verdict = judge (b);
  assert_contains (verdict, _i == 0
                                ? "healthy\n"
                                : "inconclusive\nNo verdict: Weft cannot see what virtual threads wait for");
}
END_TEST

START_TEST (collector_killed_before_its_first_target_leaves_no_verdict)
{
  g_autofree char *name = scratch_path ("unbegun");
  g_autoptr (WeftWriter) writer = weft_writer_new (name, NULL);
  g_autoptr (GError) error = NULL;
  g_auto (Analysis) analysis = { 0 };
  g_autoptr (WeftDiagnosis) diagnosis = NULL;
  g_autoptr (WeftVerdict) verdict = NULL;

  ck_assert (weft_writer_publish (writer, NULL));
  analysis.recording = weft_recording_open (name, NULL);
  ck_assert (!weft_recording_is_complete (analysis.recording));
  ck_assert_ptr_null (weft_timeline_new (analysis.recording, &WEFT_FILTER_ALL, &error));
  assert_contains (error->message, "launch or attach");
  analysis.timeline = weft_timeline_new (analysis.recording, &(WeftFilter){ .takes_unbegun = TRUE }, NULL);
  diagnosis = weft_diagnosis_new (analysis.timeline, NULL);
  verdict = weft_verdict_new (diagnosis);
  ck_assert_int_eq (verdict->kind, WEFT_VERDICT_INCONCLUSIVE);
  ck_assert_str_eq (verdict->title, "No verdict: nothing has been recorded");
}
END_TEST

START_TEST (hooks_of_trace_mode_are_not_the_programs_clock)
{
  static const char *const stacks[] = {
    "[vdso]!clock_gettime < libc.so.6!clock_gettime < libweft.so.0!record < libweft.so.0!trace_exit < main",
    "libc.so.6!clock_gettime < libweft.so.0! < tiny < main",
    "libweft.so.0!__cyg_profile_func_enter < tiny < main",
    "libc.so.6!clock_gettime < main",
    "libc.so.6!clock_gettime < on_signal < libweft.so.0!trace_entry < main",
  };
  g_autoptr (Builder) b = main_and_pool (0);
  g_autofree char *verdict = NULL;

  for (gsize i = 0; i < 4 * G_N_ELEMENTS (stacks); i++)
    builder_sample (b, (gint64) (i + 1) * MS, 100, stacks[i / 4]);
  verdict = judge_filtered (b, &(WeftFilter){ 0, G_MAXINT64, .redact = _i });
  assert_contains (verdict, "The CPU time goes to [tracing hooks] (60%), ");
  if (_i == 0)
    assert_contains (verdict, ", clock_gettime (40%).");
}
END_TEST

START_TEST (much_lost_time_is_no_proof_of_health)
{
  g_autoptr (Builder) b = main_and_pool (0);
  g_autofree char *verdict = NULL;

  builder_gap (b, 500 * MS, (_i == 0 ? 690 : 800) * MS, 5);
  builder_sample (b, 900 * MS, 100, "main");
  verdict = judge (b);
  assert_contains (verdict,
                   _i == 0 ? "healthy" : "inconclusive\nNo verdict: 30% of the threads' time is unknown");
}
END_TEST

START_TEST (unexplained_waits_ask_for_privilege)
{
  g_autoptr (Builder) b = main_and_pool (0);
  g_autofree char *verdict = NULL;

  weft_writer_set_number (b->writer, WEFT_PROPERTY_WAKEUPS, 0);
  for (int i = 0; i < 100; i++)
    {
      builder_out (b, (i * 10 + 1) * MS, 100, WEFT_SCHED_SLEEPING);
      builder_in (b, (i * 10 + 5) * MS, 100);
    }
  verdict = judge (b);
  assert_contains (verdict, "inconclusive\nNo verdict: threads wait 40% of their time");
  assert_contains (verdict, "100 waits, 400 ms in all");
  assert_contains (verdict, "sudo");
}
END_TEST

START_TEST (wholly_blocked_program_is_a_standstill)
{
  g_autoptr (Builder) b = main_and_pool (2);
  g_autofree char *verdict = NULL;

  builder_block (b, 200 * MS, 100, &for_work);
  verdict = judge (b);
  assert_contains (verdict, "inconclusive\nStandstill: nothing moved for 800 ms of the 1.00 s\nmain (100) "
                            "waits in take (pool.c:7).");
}
END_TEST

START_TEST (sleep_that_ends_is_no_standstill)
{
  g_autoptr (Builder) b = main_and_pool (2);
  g_autofree char *verdict = NULL;

  builder_block (b, MS, 100, &(BuilderWait){ "nanosleep", "main" });
  builder_wake (b, 999 * MS, 100, 0, NULL);
  builder_in (b, 999 * MS, 100);
  verdict = judge (b);
  assert_contains (verdict, "healthy\nIdle: the program is waiting for work");
}
END_TEST

START_TEST (user_samples_are_no_shares_of_kernel_time)
{
  g_autoptr (Builder) b = main_and_pool (0);
  g_autofree char *verdict = NULL;

  weft_writer_set_number (b->writer, WEFT_PROPERTY_WAKEUPS, 0);
  for (gint64 i = 1; i <= (_i == 0 ? 40 : 990); i++)
    builder_sample (b, i * MS, 100, "main");
  verdict = judge (b);
  assert_contains (
      verdict, _i == 0 ? "Outside the kernel, CPU time goes to main (4%). 96% of the CPU time has no samples"
                       : "100% of the busiest thread's CPU time is in main.");
}
END_TEST

START_TEST (stopped_or_frozen_program_is_called_so)
{
  g_autoptr (Builder) b = main_and_pool (0);
  g_autofree char *verdict = NULL;

  builder_out (b, 10 * MS, 100, WEFT_SCHED_STOPPED);
  builder_wait (b, 10 * MS, 100,
                &(BuilderWait){ _i == 0 ? WEFT_SYSCALL_STOPPED : WEFT_SYSCALL_FROZEN, "main" });
  verdict = judge (b);
  assert_contains (verdict, _i == 0 ? "stopped by a signal or a debugger" : "cgroup is frozen");
  assert_contains (verdict, _i == 0 ? "kill -CONT" : "Thaw");
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, user_samples_are_no_shares_of_kernel_time, 0, 2);
  tcase_add_test (tests, idle_pool_does_not_dilute_a_healthy_program);
  tcase_add_loop_test (tests, idle_carriers_are_no_proof_of_health, 0, 3);
  tcase_add_test (tests, collector_killed_before_its_first_target_leaves_no_verdict);
  tcase_add_loop_test (tests, hooks_of_trace_mode_are_not_the_programs_clock, 0, 2);
  tcase_add_loop_test (tests, much_lost_time_is_no_proof_of_health, 0, 2);
  tcase_add_test (tests, unexplained_waits_ask_for_privilege);
  tcase_add_test (tests, wholly_blocked_program_is_a_standstill);
  tcase_add_test (tests, sleep_that_ends_is_no_standstill);
  tcase_add_loop_test (tests, stopped_or_frozen_program_is_called_so, 0, 2);
}
