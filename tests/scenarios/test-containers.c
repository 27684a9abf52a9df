/* The target, the collector or both in pid, mount or time namespaces of their own. */
#include <signal.h>

#include "tests/scenarios/harness/live.h"

#define N_SERVICE_THREADS 6

typedef enum
{
  TARGET_INSIDE,
  BOTH_INSIDE,
  TARGET_FURTHER_INSIDE,
  N_PLACES
} Place;

/* Returns what to put before the target's command. */
static const char *
go_to (Place place)
{
  require_tracing ();
  require_namespaces ();
  if (place != TARGET_INSIDE)
    enter_container ();
  return place != BOTH_INSIDE ? "contain" : "";
}

static void
expect_woken_by (JsonObject *wait, JsonObject *thread, const char *function)
{
  ck_assert_msg (length (wait, "wakers") == 1, "not one waker: %s", show (wait));
  ck_assert_str_eq (text (item (wait, "wakers", 0), "source"), "thread");
  ck_assert_int_eq (number (item (wait, "wakers", 0), "tid"), number (thread, "tid"));
  frame_of (item (wait, "wakers", 0), function);
}

START_TEST (launched_program_has_wakers_and_stacks)
{
  JsonObject *report = record ("%s waits mutex 30", go_to (_i)).report;
  JsonObject *waiter = thread_named (report, "waiter");
  JsonObject *wait = wait_in (report, waiter, "wait_mutex");

  ck_assert_uint_eq (length (report, "threads"), _i == BOTH_INSIDE ? 2 : 3);
  ck_assert_int_eq (state_ns (waiter, "unknown"), 0);
  expect_kind (wait, "sync", "mutex");
  expect_whole_stack (wait, "waiter_main");
  ck_assert_str_eq (text (wait, "object"), "table_lock");
  expect_woken_by (wait, thread_named (report, "waits"), "end_by_unlock");
}
END_TEST

/* The kernel's id of a thread that has been asleep since before the attach is not known at its wake-up. */
START_TEST (first_wakeup_after_an_attach_has_its_waker)
{
  Process *service = start_service (g_strdup_printf ("%s service", go_to (_i)));
  const Process target = { _i == BOTH_INSIDE ? service->pid : (int) told (service, "contained") };
  Process *recorder = attach (&target, "");
  JsonObject *report, *worker;

  send_input (service, "w");
  told_text (service, "worked_ns");
  expect_status (finish (service), 0);
  expect_status (await_exit (recorder), 0);

  report = load_report ("rec");
  worker = thread_named (report, "worker");
  ck_assert_uint_eq (length (report, "threads"), N_SERVICE_THREADS);
  ck_assert_int_eq (number (worker, "pid"), target.pid);
  ck_assert_int_eq (state_ns (worker, "unknown"), 0);
  ck_assert_int_ge (state_ns (worker, "running"), 5 * MS);
  ck_assert_int_eq (count_wakeups (report, worker, "semaphore", "thread", thread_named (report, "loop")), 1);
  expect_whole_stack (wait_in (report, thread_named (report, "stuck"), "wait_for_good"), "stuck_main");
}
END_TEST

START_TEST (collector_in_a_time_namespace_keeps_the_kernels_time)
{
  JsonObject *report, *waiter;

  require_tracing ();
  expect_status (run ("%s weft record %s", with_shifted_clock (_i == 0 ? 1000 : -1),
                      with_engine ("--no-report -o rec -- waits mutex 30")),
                 0);
  report = load_report ("rec");
  waiter = thread_named (report, "waiter");
  ck_assert_int_eq (state_ns (waiter, "unknown"), 0);
  expect_between (number (wait_in (report, waiter, "wait_mutex"), "total_ns"), 25 * MS, 900 * MS);
  expect_whole_stack (wait_in (report, waiter, "wait_mutex"), "waiter_main");
}
END_TEST

START_TEST (every_hand_off_keeps_its_waker)
{
  JsonObject *report, *thread;
  Recorded recorded;
  gint64 n_blocks, n_waits;

  require_two_cpus ();
  require_real_cpus ("a CPU can stand still in the middle of a wake-up");
  go_to (BOTH_INSIDE);
  recorded = record ("scheduling ping-pong");
  report = recorded.report;
  thread = thread_named (report, "side-0");
  n_blocks = told (recorded.process, "blocks-0");
  n_waits = sum_of_waits (report, thread, "semaphore", "count");
  expect_between (n_waits, n_blocks - 2, n_blocks);
  ck_assert_int_eq (count_wakeups (report, thread, "semaphore", "thread", thread_named (report, "side-1")),
                    n_waits);
}
END_TEST

/* Here the id that a lock holds is also Weft's id for another thread of the program. */
START_TEST (owner_is_not_mistaken_for_the_thread_with_its_number)
{
  const char *prefix = go_to (TARGET_FURTHER_INSIDE);
  Process *recorder =
      start_record ("--no-report -o rec -- %s deadlocks %s fault 24 stay", prefix, _i == 0 ? "pair" : "join");
  JsonObject *finding;

  told (recorder, "ready");
  await_wait_in ("rec", "lock_a");
  expect_status (finish (recorder), 0);
  finding = expect_first_finding (load_report ("rec"), "deadlock", "first,second", NULL);
  ck_assert_int_eq (number (item (finding, "cycle", 0), "owner"), number (item (finding, "cycle", 1), "tid"));
  ck_assert_int_eq (number (item (finding, "cycle", 1), "owner"), number (item (finding, "cycle", 0), "tid"));
}
END_TEST

/* The collector is stopped until the program has gone, and can ask none of its threads for their ids. */
START_TEST (owner_that_cannot_be_asked_is_not_guessed)
{
  const char *prefix = go_to (TARGET_FURTHER_INSIDE);
  Process *recorder = start_record ("--no-report -o rec -- /bin/sh -c 'echo waiting 1; read _; %s deadlocks "
                                    "join fault 60 exit; echo gone 1'",
                                    prefix);
  JsonObject *report;

  told (recorder, "waiting");
  kill (recorder->pid, SIGSTOP);
  send_input (recorder, "\n");
  told (recorder, "gone");
  kill (recorder->pid, SIGCONT);
  expect_status (finish (recorder), 0);
  report = load_report ("rec");
  thread_named (report, "first");
  ck_assert_msg (strstr (show_findings (report), "pool-") == NULL, "%s", show_findings (report));
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_cases (tests, launched_program_has_wakers_and_stacks, N_PLACES);
  add_cases (tests, first_wakeup_after_an_attach_has_its_waker, N_PLACES);
  add_cases (tests, collector_in_a_time_namespace_keeps_the_kernels_time, 2);
  add_test (tests, every_hand_off_keeps_its_waker);
  add_cases (tests, owner_is_not_mistaken_for_the_thread_with_its_number, 2);
  add_test (tests, owner_that_cannot_be_asked_is_not_guessed);
}
