#include "analyze/graph/critical-path.h"
#include "analyze/waits/groups.h"
#include "tests/unit/analyze/analysis.h"

static const BuilderWait lock = { "futex", "libc.so.6!pthread_mutex_lock < post", 0x80, 0x10, "ledger_lock" };

static void
wait_for_lock (Builder *b, int tid, gint64 start_ns, gint64 end_ns, int waker)
{
  BuilderWait wait = lock;

  wait.owner = waker;
  b->cpu++;
  builder_block (b, start_ns, tid, &wait);
  builder_wake (b, end_ns, tid, waker, "release");
  builder_in (b, end_ns + 1, tid);
}

static Builder *
contention (void)
{
  Builder *b = builder_new ("summary");

  builder_found (b, 0, 100, "a");
  builder_found (b, 0, 101, "b");
  builder_found (b, 0, 102, "c");
  wait_for_lock (b, 100, 10, 20, 101);
  wait_for_lock (b, 100, 30, 70, 102);
  wait_for_lock (b, 100, 80, 85, 101);
  wait_for_lock (b, 101, 90, 97, 100);
  return b;
}

START_TEST (waits_group_by_thread_and_cause_with_their_wakers)
{
  g_autoptr (Builder) b = contention ();
  g_auto (Analysis) analysis = analyze (b, 100, NULL);
  const GPtrArray *waits = weft_summary_waits (analysis.summary);
  const WeftWaitTotal *wait = waits->pdata[0];
  const WeftWaitTotal *ready = waits->pdata[2];
  const WeftWakerTotal *second = wait->wakers->pdata[1];

  ck_assert_uint_eq (waits->len, 4);
  ck_assert_uint_eq (wait->count, 3);
  ck_assert_int_eq (wait->total_ns, 55);
  ck_assert_int_eq (wait->max_ns, 40);
  ck_assert_uint_eq (wait->wakers->len, 2);
  ck_assert_int_eq (second->waker.tid, 101);
  ck_assert_uint_eq (second->count, 2);
  ck_assert_int_eq (second->total_ns, 15);
  ck_assert_ptr_eq (((const WeftWaitTotal *) waits->pdata[1])->cause, wait->cause);
  ck_assert_int_eq (ready->cause->kind, WEFT_KIND_WOKEN);
  ck_assert_ptr_eq (ready->cause->stack, wait->cause->stack);
}
END_TEST

START_TEST (thread_totals_count_states_and_switch_outs)
{
  g_autoptr (Builder) b = contention ();
  g_auto (Analysis) analysis = analyze (b, 100, NULL);
  const WeftThreadTotal *total = weft_summary_threads (analysis.summary)->pdata[0];

  ck_assert_uint_eq (total->n_switches, 3);
  ck_assert_int_eq (total->state_ns[WEFT_STATE_RUNNING], 42);
  ck_assert_int_eq (total->state_ns[WEFT_STATE_READY], 3);
  ck_assert_int_eq (total->state_ns[WEFT_STATE_SYNC], 55);
  ck_assert_int_eq (weft_summary_total (analysis.summary)->state_ns[WEFT_STATE_SYNC], 62);
}
END_TEST

START_TEST (threads_at_one_lock_are_one_group_within_a_process)
{
  g_autoptr (Builder) b = contention ();
  g_auto (Analysis) analysis = { 0 };
  g_autoptr (GPtrArray) groups = NULL;
  g_autoptr (GPtrArray) unblockers = NULL;
  const WeftWaitGroup *group;

  b->pid = 200;
  builder_found (b, 100, 200, "other");
  builder_block (b, 110, 200, &lock);
  analysis = analyze (b, 120, NULL);
  groups = weft_wait_groups_new (weft_summary_waits (analysis.summary));
  group = groups->pdata[0];
  ck_assert_uint_eq (groups->len, 3);
  ck_assert_uint_eq (group->n_threads, 2);
  ck_assert_uint_eq (group->count, 4);
  ck_assert_int_eq (group->total_ns, 62);
  ck_assert_int_eq (group->thread->tid, 100);
  unblockers = weft_unblockers_new (group);
  ck_assert_int_eq (((const WeftUnblocker *) unblockers->pdata[0])->waker->tid, 102);
}
END_TEST

START_TEST (function_counts_once_per_sample_and_unnamed_code_per_module)
{
  g_autoptr (Builder) b = builder_new ("summary");
  g_auto (Analysis) analysis = { 0 };
  g_autoptr (GString) text = g_string_new (NULL);
  const GPtrArray *functions;

  builder_found (b, 0, 100, "a");
  builder_sample (b, 1, 100, "fib@f.c:1 < fib@f.c:2 < fib@f.c:2 < main");
  builder_sample (b, 2, 100, "fib@f.c:1 < fib@f.c:2 < fib@f.c:2 < main");
  builder_sample (b, 3, 100, "fib@f.c:3 < main");
  builder_sample (b, 4, 100, "libz!@:1 < libz!@:2 < fib < main");
  builder_sample (b, 5, 100, "libz!@:2 < main");
  builder_sample (b, 6, 100, NULL);
  builder_sample (b, 9, 100, "late");
  analysis = analyze (b, 10, &(WeftFilter){ .to_ns = 8 });
  functions = weft_summary_functions (analysis.summary);
  for (guint i = 0; i < functions->len; i++)
    {
      const WeftFunctionTotal *f = functions->pdata[i];

      g_string_append_printf (text, "%s %s %d/%d; ", f->function != NULL ? f->function : "-",
                              f->module != NULL ? f->module : "-", (int) f->self_samples,
                              (int) f->total_samples);
    }
  ck_assert_str_eq (text->str, "fib /opt/app 3/4; - /opt/libz 2/2; - - 1/1; main /opt/app 0/5; ");
  ck_assert_uint_eq (weft_summary_total (analysis.summary)->n_samples, 6);
}
END_TEST

/* Two calls sleep three times each, for 10, 20 and 30 ns. The second range begins in the last sleep. */
START_TEST (call_that_sleeps_thrice_is_one_wait)
{
  g_autoptr (Builder) b = builder_new ("calls");
  WeftFilter filter = WEFT_FILTER_ALL;
  g_auto (Analysis) analysis = { 0 };
  const WeftWaitTotal *wait;
  const WeftPathWait *on_path;

  builder_crew (b, 1, "writer");
  for (gint64 i = 0; i < 6; i++)
    {
      builder_block (b, 100 * (i + 1), 100,
                     &(BuilderWait){ "fdatasync", "commit", i % 3 > 0 ? WEFT_OPERATION_CONTINUES : 0 });
      builder_resume (b, 100 * (i + 1) + 10 * (i % 3 + 1), 100, 0, NULL);
    }
  filter.from_ns = _i == 0 ? 0 : 605;
  analysis = diagnose (b, 1000, &filter);
  wait = weft_summary_waits (analysis.diagnosis->summary)->pdata[0];
  on_path = analysis.diagnosis->path->waits->pdata[0];
  ck_assert_uint_eq (wait->count, _i == 0 ? 2 : 1);
  ck_assert_int_eq (wait->total_ns, _i == 0 ? 120 : 25);
  ck_assert_int_eq (wait->max_ns, _i == 0 ? 60 : 25);
  ck_assert_uint_eq (on_path->count, wait->count);
  ck_assert_int_eq (on_path->total_ns, wait->total_ns);
  ck_assert_int_eq (on_path->max_ns, wait->max_ns);
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, waits_group_by_thread_and_cause_with_their_wakers);
  tcase_add_loop_test (tests, call_that_sleeps_thrice_is_one_wait, 0, 2);
  tcase_add_test (tests, thread_totals_count_states_and_switch_outs);
  tcase_add_test (tests, threads_at_one_lock_are_one_group_within_a_process);
  tcase_add_test (tests, function_counts_once_per_sample_and_unnamed_code_per_module);
}
