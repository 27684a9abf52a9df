/* One lane for each thread's life, however it begins and ends. */
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/scenarios/harness/live.h"

#define N_IDLE 1500
#define SOFT_FILE_LIMIT 1024
#define N_ATTACHES 2
#define N_OWNERS 5

START_TEST (idle_threads_beyond_the_soft_file_limit_all_wait)
{
  struct rlimit limit;
  JsonObject *report;
  Process *service;
  guint n_waiting = 0;

  require_tracing ();
  require_real_cpus ("an attach runs out of time to look at so many threads");
  service = start_service ("lives idle " G_STRINGIFY (N_IDLE));
  ck_assert_int_eq (getrlimit (RLIMIT_NOFILE, &limit), 0);
  limit.rlim_cur = MIN (limit.rlim_cur, SOFT_FILE_LIMIT);
  /* The second row leaves Weft no room to raise it. */
  limit.rlim_max = _i == 0 ? limit.rlim_max : limit.rlim_cur;
  ck_assert_int_eq (setrlimit (RLIMIT_NOFILE, &limit), 0);
  expect_status (await_exit (attach (service, "-d 100ms")), 0);

  report = load_report ("rec");
  ck_assert_uint_eq (length (report, "threads"), N_IDLE + 1);
  for (guint i = 0; i <= N_IDLE; i++)
    n_waiting += state_ns (item (report, "threads", i), "sync") == number (report, "duration_ns");
  ck_assert_uint_eq (n_waiting, N_IDLE);
  expect_status (finish (service), 0);
}
END_TEST

/* The recording ends before its time only if every lane has ended. */
static void
expect_churn_followed (JsonObject *report, int pid)
{
  g_autoptr (GHashTable) tids = g_hash_table_new (NULL, NULL);

  ck_assert_int_eq (number (report, "lost_events"), 0);
  thread_named (report, "churner-0");
  thread_named (report, "churner-1");
  for (guint i = 0; i < length (report, "threads"); i++)
    {
      JsonObject *thread = item (report, "threads", i);
      const gint64 tid = number (thread, "tid");

      if ((number (thread, "pid") != pid && number (thread, "pid") != tid)
          || !g_hash_table_add (tids, GINT_TO_POINTER (tid)))
        ck_abort_msg ("a stray lane: %s", show (thread));
      if (number (thread, "end_ns") >= 5000 * MS)
        ck_abort_msg ("a lane that never ends: %s", show (thread));
    }
}

static void
attach_during (const char *command, gboolean in_container)
{
  Process *service, *recorder;

  require_tracing ();
  if (in_container)
    enter_container ();
  service = start_service (command);
  recorder = attach (service, "-d 5s");
  g_usleep (10 * G_TIME_SPAN_MILLISECOND);
  expect_status (finish (service), 0);
  expect_status (await_exit (recorder), 0);
  expect_churn_followed (load_report ("rec"), service->pid);
}

START_TEST (attach_during_churn_gives_one_lane_for_each_life)
{
  attach_during ("lives churn", _i % N_ATTACHES == 1);
}
END_TEST

START_TEST (children_that_end_just_after_an_attach_have_lanes_that_end)
{
  attach_during ("lives churn brood", _i % N_ATTACHES == 1);
}
END_TEST

START_TEST (reused_tid_gets_a_lane_for_each_owner)
{
  JsonObject *report, *previous = NULL;
  Process *recorder, *target;

  require_tracing ();
  /* Weft must be inside to see the ids that are reused, and its own threads must take none meanwhile. */
  enter_container ();
  if (access ("/proc/sys/kernel/ns_last_pid", W_OK) != 0)
    skip ("the next id cannot be chosen");
  target = start_service ("lives reuse");
  recorder = attach (target, "");
  expect_status (finish (target), 0);
  expect_status (await_exit (recorder), 0);

  report = load_report ("rec");
  ck_assert_uint_eq (length (report, "threads"), N_OWNERS + 1);
  for (int i = 0; i < N_OWNERS; i++)
    {
      JsonObject *owner = thread_named (report, g_strdup_printf ("owner-%d", i));

      ck_assert_int_ge (state_ns (owner, "sleep"), 15 * MS);
      ck_assert_int_eq (state_ns (owner, "unknown"), 0);
      ck_assert_int_eq (number (owner, "tid"), told (target, "tid"));
      ck_assert (previous == NULL || number (previous, "end_ns") < number (owner, "start_ns"));
      previous = owner;
    }
}
END_TEST

START_TEST (exec_from_another_thread_goes_on_under_the_leaders_id)
{
  JsonObject *waiter, *waker, *successor;
  Recorded recorded;

  require_tracing ();
  if (_i == 1)
    enter_container ();
  recorded = record ("lives exec waits mutex 30");
  waiter = thread_named (recorded.report, "waiter");
  successor = thread_named (recorded.report, "waits");
  ck_assert_int_eq (number (successor, "tid"), told (recorded.process, "pid"));
  ck_assert_int_le (number (thread_named (recorded.report, "usurper"), "end_ns"),
                    number (waiter, "start_ns"));
  ck_assert_int_le (number (thread_named (recorded.report, "pool-0"), "end_ns"), number (waiter, "start_ns"));
  ck_assert_int_ge (state_ns (successor, "sleep"), 29 * MS);

  expect_whole_stack (wait_in (recorded.report, waiter, "wait_mutex"), "waiter_main");
  waker = item (wait_in (recorded.report, waiter, "wait_mutex"), "wakers", 0);
  ck_assert_int_eq (number (waker, "tid"), number (successor, "tid"));
  frame_of (waker, "end_by_unlock");
}
END_TEST

START_TEST (stop_is_not_sleep_and_the_sleep_resumes)
{
  JsonObject *sleeper;
  Recorded recorded;
  gint64 stopped_ns;

  require_tracing ();
  recorded = record ("lives stop");
  sleeper = thread_named (recorded.report, "sleeper");
  stopped_ns = sum_of_waits (recorded.report, sleeper, "stopped", "total_ns");
  ck_assert_int_eq (sum_of_waits (recorded.report, sleeper, "stopped", "count"), 1);
  /* Its parent hears of the stop a moment before the last thread has left its CPU. */
  ck_assert_int_ge (stopped_ns + state_ns (sleeper, "ready") + state_ns (sleeper, "running"),
                    told (recorded.process, "stopped_ns"));
  ck_assert_int_eq (sum_of_waits (recorded.report, sleeper, "sleep", "count"), 2);
  ck_assert_int_ge (state_ns (sleeper, "sleep"), 50 * MS);
  ck_assert_int_eq (state_ns (sleeper, "unknown"), 0);
}
END_TEST

static void
expect_harmless_text (const char *output)
{
  ck_assert (g_utf8_validate (output, -1, NULL));
  ck_assert_msg (strpbrk (output, "\033\r\a") == NULL && strstr (output, "\nlines") == NULL,
                 "a name's control character got through: %.2000s", output);
}

static void
expect_well_formed (const char *xml)
{
  static const GMarkupParser parser = { 0 };
  g_autoptr (GMarkupParseContext) context = g_markup_parse_context_new (&parser, 0, NULL, NULL);
  g_autoptr (GError) error = NULL;

  if (g_markup_parse_context_parse (context, xml, -1, &error))
    g_markup_parse_context_end_parse (context, &error);
  assert_no_error (error);
}

START_TEST (hostile_names_stay_text)
{
  static const char last_chunk[] = "IEND\xae\x42\x60\x82";
  const char *png;
  Process *recorder;
  JsonObject *report;
  gsize size;

  require_recording ();
  recorder = start_record ("-o rec -- lives names '<b>&\"</svg>' '\033[2J\033]0;x\a' 'two\r\nlines' "
                           "'a) R (b' 'éééééééé'");
  expect_harmless_text (expect_status (finish (recorder), 0)->err);
  expect_harmless_text (expect_status (run ("weft report rec"), 0)->out);
  expect_harmless_text (read_text ("rec.svg"));
  expect_well_formed (read_text ("rec.svg"));
  png = g_bytes_get_data (read_bytes ("rec.png"), &size);
  ck_assert_mem_eq (png + size - strlen (last_chunk), last_chunk, strlen (last_chunk));

  report = load_report ("rec");
  ck_assert_uint_eq (length (report, "threads"), 6);
  thread_named (report, "<b>&\"</svg>");
  thread_named (report, "a) R (b");
  ck_assert (g_str_has_prefix (text (item (report, "threads", 5), "name"), "ééééééé"));
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_cases (tests, idle_threads_beyond_the_soft_file_limit_all_wait, 2);
  add_repeated (tests, attach_during_churn_gives_one_lane_for_each_life, N_ATTACHES);
  add_repeated (tests, children_that_end_just_after_an_attach_have_lanes_that_end, N_ATTACHES);
  add_test (tests, reused_tid_gets_a_lane_for_each_owner);
  add_cases (tests, exec_from_another_thread_goes_on_under_the_leaders_id, 2);
  add_test (tests, stop_is_not_sleep_and_the_sleep_resumes);
  add_test (tests, hostile_names_stay_text);
}
