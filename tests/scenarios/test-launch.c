/* Launching a command: what is followed, what stays the command's, and which files are left. */
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/scenarios/harness/live.h"

static const char *const parts[] = { "weft", "app.trace", "krn.trace" };

static const struct
{
  const char *command;
  int status;
} endings[] = {
  { "exit 0", 0 },
  { "exit 1", 1 },
  { "exit 42", 42 },
  { "kill " G_STRINGIFY (SIGKILL), 128 + SIGKILL },
  { "kill " G_STRINGIFY (SIGTERM), 128 + SIGTERM },
  { "kill " G_STRINGIFY (SIGPIPE), 128 + SIGPIPE },
};

START_TEST (recording_starts_before_the_first_constructor)
{
  JsonObject *thread;
  Recorded recorded;

  require_tracing ();
  recorded = record ("command early");
  ck_assert_uint_eq (length (recorded.report, "threads"), 1);
  thread = thread_with_tid (recorded.report, told (recorded.process, "pid"));
  ck_assert_str_eq (text (thread, "name"), "command");
  ck_assert_int_eq (number (thread, "start_ns"), 0);
  ck_assert_int_eq (state_ns (thread, "unknown"), 0);
  expect_kind (wait_in (recorded.report, thread, "before_main"), "sleep", "sleep");
}
END_TEST

START_TEST (forked_child_is_followed)
{
  JsonObject *parent, *child;
  Recorded recorded;

  require_tracing ();
  recorded = record ("command fork");
  ck_assert_uint_eq (length (recorded.report, "threads"), 2);
  parent = item (recorded.report, "threads", 0);
  child = thread_with_tid (recorded.report, told (recorded.process, "child"));
  ck_assert_int_eq (number (child, "pid"), number (child, "tid"));
  expect_whole_stack (wait_in (recorded.report, child, "nap"), "main");
  expect_kind (wait_in (recorded.report, parent, "fork_child"), "sync", "child");
}
END_TEST

START_TEST (child_is_followed_through_exec)
{
  JsonObject *waiter;
  Recorded recorded;
  gint64 child;

  require_tracing ();
  recorded = record ("command exec");
  child = told (recorded.process, "child");
  waiter = thread_named (recorded.report, "waiter");
  ck_assert_uint_eq (length (recorded.report, "threads"), 3);
  ck_assert_str_eq (text (thread_with_tid (recorded.report, child), "name"), "waits");
  ck_assert_int_eq (number (waiter, "pid"), child);
  expect_whole_stack (wait_in (recorded.report, waiter, "wait_mutex"), "waiter_main");
}
END_TEST

START_TEST (renamed_thread_keeps_its_lane)
{
  Recorded recorded;

  require_recording ();
  recorded = record ("command rename");
  ck_assert_uint_eq (length (recorded.report, "threads"), 2);
  ck_assert_int_eq (number (thread_named (recorded.report, "second name"), "tid"),
                    told (recorded.process, "tid"));
}
END_TEST

START_TEST (samples_name_the_hot_function)
{
  gboolean as_ordinary_user = _i == 1;
  JsonObject *report, *hottest, *caller;

  if (as_ordinary_user)
    become_ordinary_user ();
  require_recording ();
  report = record ("command compute").report;
  hottest = item (report, "functions", 0);
  caller = find_item (report, "functions", "function", "compute");
  ck_assert_str_eq (text (hottest, "function"), "hot_function");
  /* 200 ms at 1 kHz; a virtual machine's timer comes late, and runs on through stolen time. */
  expect_between (number (hottest, "total_samples"), 150, 250);
  ck_assert_ptr_nonnull (caller);
  ck_assert_int_gt (number (caller, "total_samples"), number (hottest, "total_samples"));
  ck_assert_int_ge (number (item (report, "threads", 0), "samples"), number (caller, "total_samples"));
}
END_TEST

START_TEST (standard_input_and_output_belong_to_the_command)
{
  Process *recorder;

  require_recording ();
  recorder = start_record ("-o rec -- command echo");
  send_input (recorder, "one\ntwo");
  ck_assert_str_eq (expect_status (finish (recorder), 0)->out, "one\ntwo");
}
END_TEST

START_TEST (exit_status_is_that_of_the_command)
{
  require_recording ();
  expect_status (finish (start_record ("--no-report -o rec -- command %s", endings[_i].command)),
                 endings[_i].status);
  ck_assert (flag (load_report ("rec"), "complete"));
}
END_TEST

START_TEST (pictures_and_a_summary_are_written)
{
  Process *recorder;

  require_recording ();
  recorder = expect_status (finish (start_record ("-o rec -- command nap")), 0);
  ck_assert (g_str_has_prefix (read_text ("rec.png"), "\x89PNG\r\n"));
  assert_contains (read_text ("rec.svg"), "</svg>");
  assert_contains (recorder->err, "rec.png");
}
END_TEST

START_TEST (no_report_writes_no_picture)
{
  require_recording ();
  record ("command nap");
  ck_assert (!g_file_test ("rec.png", G_FILE_TEST_EXISTS));
  ck_assert (!g_file_test ("rec.svg", G_FILE_TEST_EXISTS));
}
END_TEST

START_TEST (earlier_recording_is_kept)
{
  Recorded first, second;

  require_recording ();
  first = record ("command ids");
  second = record ("command ids");
  ck_assert (json_object_equal (load_report ("rec.old.weft"), first.report));
  ck_assert_int_eq (number (item (second.report, "threads", 0), "pid"), told (second.process, "pid"));
}
END_TEST

START_TEST (default_names_spare_the_files_of_others)
{
  const char *edited;

  require_recording ();
  ck_assert (g_file_set_contents ("true.svg", "<svg>logo</svg>", -1, NULL));
  ck_assert (g_file_set_contents ("true.old.png", "photo", -1, NULL));
  for (int i = 0; i < 3; i++)
    assert_contains (expect_status (finish (start_record ("-- /bin/true")), 0)->err,
                     "true.png (and true.weft.svg)");
  ck_assert_str_eq (read_text ("true.svg"), "<svg>logo</svg>");
  ck_assert_str_eq (read_text ("true.old.png"), "photo");
  ck_assert_str_eq (run ("/bin/sh -c 'LC_ALL=C; echo *.png *.svg'")->out,
                    "true.old.png true.old.weft.png true.png true.old.svg true.svg true.weft.svg\n");

  edited = g_strconcat (read_text ("true.old.svg"), "<!-- my notes -->", NULL);
  ck_assert (g_file_set_contents ("true.old.svg", edited, -1, NULL));
  expect_status (finish (start_record ("--no-report -- /bin/true")), 0);
  ck_assert (g_str_equal (read_text ("true.old.svg"), edited));

  ck_assert (g_file_set_contents ("true_ThreadSummary.csv", "mine", -1, NULL));
  expect_refusal (run ("weft report true --summary thread"), 1, "true_ThreadSummary.csv is no summary");
  ck_assert (g_file_set_contents ("true.old.app.trace", "mine", -1, NULL));
  expect_refusal (finish (start_record ("-- /bin/true")), 125, "true.old.app.trace is in the way");
}
END_TEST

START_TEST (moved_recording_needs_no_binary)
{
  const char *before;

  require_recording ();
  copy_program ("waits", "gone");
  record ("./gone mutex 100");
  before = run ("weft report --json rec")->out;
  assert_contains (before, "wait_mutex");

  ck_assert (unlink ("gone") == 0 && mkdir ("far away", 0755) == 0);
  for (gsize i = 0; i < G_N_ELEMENTS (parts); i++)
    ck_assert_int_eq (
        rename (g_strconcat ("rec.", parts[i], NULL), g_strconcat ("far away/bug.", parts[i], NULL)), 0);
  for (gsize i = 0; i < G_N_ELEMENTS (parts); i++)
    ck_assert (
        g_str_equal (expect_status (run ("weft report --json 'far away/bug.%s'", parts[i]), 0)->out, before));
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_test (tests, recording_starts_before_the_first_constructor);
  add_test (tests, forked_child_is_followed);
  add_test (tests, child_is_followed_through_exec);
  add_test (tests, renamed_thread_keeps_its_lane);
  add_cases (tests, samples_name_the_hot_function, 2);
  add_test (tests, standard_input_and_output_belong_to_the_command);
  add_cases (tests, exit_status_is_that_of_the_command, G_N_ELEMENTS (endings));
  add_test (tests, pictures_and_a_summary_are_written);
  add_test (tests, no_report_writes_no_picture);
  add_test (tests, earlier_recording_is_kept);
  add_test (tests, default_names_spare_the_files_of_others);
  add_test (tests, moved_recording_needs_no_binary);
}
