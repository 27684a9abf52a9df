/* Trace mode. */
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "collect/api/area.h"
#include "tests/scenarios/harness/session.h"

#define UNSHARE "/usr/bin/unshare"

static Recorded
trace (const char *command)
{
  Process *process =
      expect_status (finish (start_record ("--mode trace --no-report -o rec -- %s", command)), 0);

  return (Recorded){ process, load_report ("rec") };
}

static int
start_tracing (const char *options)
{
  take_turn_at_joining ();
  return start_session (options);
}

static gint64
sum (JsonObject *report, const char *function, const char *key)
{
  JsonObject *found = find_item (report, "functions", "function", function);

  return found != NULL ? number (found, key) : 0;
}

static const char *
limits (JsonObject *report)
{
  return json_to_string (json_object_get_member (report, "limits"), FALSE);
}

static const char *
summary (const char *type)
{
  succeed ("weft report rec --summary %s --output .", type);
  return read_text (g_strdup_printf ("rec_%sSummary.csv", type));
}

static void
make_calls (Process *server, int n_calls)
{
  send_input (server, g_strdup_printf ("%d\n", n_calls));
  told_text (server, "made-%d", n_calls);
}

START_TEST (threads_that_exit_are_counted)
{
  JsonObject *report = trace ("calling threads").report;
  const char *pairs = summary ("CallerCallee");

  ck_assert_int_eq (sum (report, "work", "calls"), 100);
  ck_assert_int_eq (sum (report, "leaf", "calls"), 100000);
  ck_assert_int_eq (sum (report, "inlined", "calls"), 100000);
  ck_assert_int_eq (sum (report, "inlined", "total_ns"),
                    sum (report, "inlined", "self_ns") + sum (report, "leaf", "self_ns"));
  ck_assert_int_eq (sum (load_report ("rec --threads worker-2"), "leaf", "calls"), 25000);
  assert_contains (pairs, "\"Number of Calls\",\"Inclusive Elapsed Time (ms)\"");
  assert_contains (pairs, "\"Caller\",\"leaf\",\"inlined\",100000,");
}
END_TEST

START_TEST (program_in_a_pid_namespace_is_counted)
{
  JsonObject *report;

  require_root ();
  if (!g_file_test (UNSHARE, G_FILE_TEST_IS_EXECUTABLE) || run (UNSHARE " -pf /bin/true")->status != 0)
    skip ("namespaces cannot be made here");
  report = trace (UNSHARE " -pf calling threads").report;
  ck_assert_int_eq (sum (report, "work", "calls"), 100);
  ck_assert_int_eq (sum (report, "leaf", "calls"), 100000);
  ck_assert_int_eq (sum (load_report ("rec --threads calling"), "work", "calls") > 0,
                    strstr (limits (report), "count as their main thread's") != NULL);
}
END_TEST

START_TEST (program_in_a_time_namespace_is_timed)
{
  JsonObject *report = trace (g_strdup_printf ("%s calling recursion", with_shifted_clock (1000))).report;

  ck_assert_int_eq (sum (report, "ping", "calls"), 2001);
  expect_between (sum (report, "nap", "self_ns"), 30 * MS, number (report, "duration_ns"));
}
END_TEST

START_TEST (library_gets_no_calls_of_another_at_its_address)
{
  JsonObject *report = trace ("plugging").report;

  expect_between (sum (report, "traced_a", "calls"), 1, 400);
  expect_between (sum (report, "traced_b", "calls"), 1, 400);
  ck_assert_int_eq (sum (report, "call_plugin", "calls"), 2);
}
END_TEST

START_TEST (recursion_counts_once_and_sleep_is_off_the_cpu)
{
  JsonObject *report = trace ("calling recursion").report;

  ck_assert_int_eq (sum (report, "ping", "calls"), 2001);
  ck_assert_int_eq (sum (report, "pong", "calls"), 2000);
  ck_assert_int_eq (sum (report, "ping", "total_ns"), sum (report, "ping", "self_ns")
                                                          + sum (report, "pong", "self_ns")
                                                          + sum (report, "nap", "self_ns"));
  expect_between (sum (report, "nap", "self_ns"), 30 * MS, number (report, "duration_ns"));
  ck_assert_int_lt (sum (report, "nap", "self_cpu_ns"), 10 * MS);
  expect_between (sum (report, "burn", "self_cpu_ns"), 25 * MS, sum (report, "burn", "self_ns"));
  ck_assert_ptr_null (strstr (limits (report), "calls"));
  ck_assert (g_str_has_prefix (succeed ("weft report rec")->out, "4,005 calls of 6 functions"));
  succeed ("weft render rec --view threads -o calls.svg");
  assert_contains (read_text ("calls.svg"), "Beneath a lane are its calls");
  succeed ("weft render rec --redact -o calls.html");
  assert_contains (read_text ("calls.html"), "4,005 calls of 6 functions");
  ck_assert_ptr_null (strstr (read_text ("calls.html"), "run_recursion"));
}
END_TEST

START_TEST (stripped_functions_are_counted_apart)
{
  if (!g_file_test ("/usr/bin/objcopy", G_FILE_TEST_IS_EXECUTABLE))
    skip ("objcopy is not installed");
  expect_status (run ("/usr/bin/objcopy --strip-all %s/calling bare", g_getenv ("WEFT_TEST_PROGRAMS")), 0);
  trace (g_strdup_printf ("%s/bare recursion", g_get_current_dir ()));
  ck_assert (g_str_has_prefix (succeed ("weft report rec")->out, "4,005 calls of 6 functions"));
}
END_TEST

START_TEST (calls_that_are_left_end_there)
{
  static const struct
  {
    const char *command;
    const char *left;
    int n_calls;
    const char *path;
  } cases[] = { { "calling jumps", "dive", 500, "\n3,\"nap\",1," },
                { "throwing", "passer", 100, "\n1,\"nap\",1," } };
  JsonObject *report = trace (cases[_i].command).report;

  ck_assert_int_eq (sum (report, cases[_i].left, "calls"), cases[_i].n_calls);
  assert_contains (summary ("CallTree"), cases[_i].path);
}
END_TEST

START_TEST (program_that_is_found_before_it_is_heard_is_counted)
{
  const Recorded recorded = trace (_i == 0 ? "dawdling connect" : "dawdling sendmsg");

  ck_assert_int_eq (told (recorded.process, "delays"), 1);
  ck_assert_int_eq (sum (recorded.report, "leaf", "calls"), 2);
}
END_TEST

START_TEST (signal_handlers_are_counted)
{
  const Recorded recorded = trace ("calling signals");

  ck_assert_int_eq (sum (recorded.report, "leaf", "calls"), told (recorded.process, "leaves"));
  ck_assert_int_eq (sum (recorded.report, "on_signal", "calls"), told (recorded.process, "signals"));
}
END_TEST

START_TEST (killed_child_is_counted_under_its_parents_calls)
{
  const Recorded recorded = trace ("calling fork");
  JsonObject *child =
      load_report (g_strdup_printf ("rec --process %s", told_text (recorded.process, "child")));

  ck_assert_int_eq (sum (recorded.report, "leaf", "calls"), 123);
  ck_assert_int_eq (sum (recorded.report, "main", "calls"), 1);
  ck_assert_int_eq (sum (child, "leaf", "calls"), 20);
  ck_assert_int_gt (sum (child, "main", "total_ns"), sum (child, "repeat", "total_ns"));
}
END_TEST

START_TEST (dropped_bars_leave_the_sums_exact)
{
  JsonObject *report = trace ("calling flood").report;

  ck_assert_int_eq (sum (report, "leaf", "calls"), 1000000);
  expect_between (number (json_object_get_object_member (report, "calls"), "dropped_bars"), 1, 2000000);
  succeed ("weft render rec --view threads -o calls.svg");
  assert_contains (read_text ("calls.svg"), "bars were dropped");
}
END_TEST

START_TEST (full_table_keeps_the_counts)
{
  JsonObject *report = trace ("calling paths").report;

  ck_assert_int_eq (sum (report, "branch_7", "calls"), (2097152 - 1) / 7);
  assert_contains (limits (report), "without their callers");
}
END_TEST

START_TEST (own_controls_act_at_once)
{
  start_tracing ("--mode trace --paused");
  succeed ("weft launch -- calling controls");
  succeed ("weft shutdown");
  ck_assert_int_eq (sum (load_report ("rec"), "leaf", "calls"), 1000);
  ck_assert_int_eq (sum (load_report ("rec"), "main", "calls"), 0);
}
END_TEST

START_TEST (program_joins_and_obeys_thread_off)
{
  Process *server;
  JsonObject *report;

  start_tracing ("--mode trace");
  server = start_service ("calling-linked serve");
  make_calls (server, 1);
  session_status ();
  succeed ("vsperfcmd /ThreadOff:%d", server->pid);
  make_calls (server, 20);
  succeed ("vsperfcmd /ThreadOn:%d", server->pid);
  make_calls (server, 300);
  session_status ();
  report = load_report ("rec");
  ck_assert (!flag (report, "complete"));
  ck_assert_int_eq (sum (report, "leaf", "calls"), 301);
  ck_assert_int_eq (sum (report, "main", "calls"), 1);
  ck_assert_int_gt (sum (report, "serve", "self_ns"), 2 * sum (report, "serve", "self_cpu_ns"));
  succeed ("weft detach");
  make_calls (server, 4000);
  succeed ("weft attach %d", server->pid);
  make_calls (server, 50000);
  ck_assert_int_eq (sum (end_session (), "leaf", "calls"), 50301);
}
END_TEST

START_TEST (program_that_ends_before_it_is_heard_is_counted)
{
  const int collector = start_tracing ("--mode trace");
  JsonObject *report;

  kill (collector, SIGSTOP);
  succeed ("calling-linked threads");
  succeed ("calling-linked fork");
  kill (collector, SIGCONT);
  report = end_session ();
  ck_assert_int_eq (sum (report, "leaf", "calls"), 100123);
  ck_assert_int_eq (sum (report, "main", "calls"), 2);
}
END_TEST

/* A hook looks for its collector only now and then. */
static gboolean
is_traced_after_a_while (Process *server, int n_calls)
{
  g_autofree char *path = g_strdup_printf ("/proc/%d/fd/50", server->pid);
  const int fd = open (path, O_RDONLY | O_CLOEXEC);
  WeftAreaHeader header;

  g_usleep (300 * G_TIME_SPAN_MILLISECOND);
  make_calls (server, n_calls);
  ck_assert_int_eq (read (fd, &header, sizeof header), sizeof header);
  ck_assert_uint_eq (header.magic, WEFT_AREA_MAGIC);
  close (fd);
  return header.tracing.session != 0;
}

START_TEST (hooks_outlast_a_stopped_collector_but_not_a_killed_one)
{
  Process *server = start_service ("calling-linked serve");
  Process *recorder;

  require_recording ();
  recorder = attach (server, "--mode trace");
  make_calls (server, 1);
  ck_assert_int_eq (kill (recorder->pid, SIGSTOP), 0);
  ck_assert (is_traced_after_a_while (server, 2));
  ck_assert_int_eq (kill (recorder->pid, SIGKILL), 0);
  finish (recorder);
  ck_assert (!is_traced_after_a_while (server, 3));

  ck_assert_int_eq (unlink ("rec.weft"), 0);
  recorder = attach (server, "--mode trace");
  make_calls (server, 40);
  ck_assert_int_eq (sum (detach (recorder), "leaf", "calls"), 40);
}
END_TEST

START_TEST (no_program_joins_another_mode_or_user)
{
  if (_i == 1)
    {
      require_root ();
      enter_ordinary_home ();
      copy_program ("calling-whole", "calling-whole");
    }
  start_tracing (_i == 0 ? "" : "--mode trace");
  start_service (_i == 0 ? "calling-linked serve"
                         : g_strconcat (as_ordinary_user (), " ./calling-whole serve", NULL));
  ck_assert_uint_eq (length (session_status (), "processes"), 0);
}
END_TEST

START_TEST (silence_is_explained)
{
  Process *server = start_service ("calling serve");

  assert_contains (limits (trace ("/bin/true").report), "Build the program with -finstrument-functions");
  assert_contains (limits (trace ("calling-static").report), "linked statically");
  start_tracing ("--mode trace");
  succeed ("weft attach %d", server->pid);
  assert_contains (limits (end_session ()), "has no libweft");
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_test (tests, threads_that_exit_are_counted);
  add_test (tests, program_in_a_pid_namespace_is_counted);
  add_test (tests, program_in_a_time_namespace_is_timed);
  add_test (tests, library_gets_no_calls_of_another_at_its_address);
  add_test (tests, recursion_counts_once_and_sleep_is_off_the_cpu);
  add_test (tests, stripped_functions_are_counted_apart);
  add_cases (tests, calls_that_are_left_end_there, 2);
  add_cases (tests, program_that_is_found_before_it_is_heard_is_counted, 2);
  add_test (tests, signal_handlers_are_counted);
  add_test (tests, killed_child_is_counted_under_its_parents_calls);
  add_test (tests, dropped_bars_leave_the_sums_exact);
  add_test (tests, full_table_keeps_the_counts);
  add_test (tests, own_controls_act_at_once);
  add_test (tests, program_joins_and_obeys_thread_off);
  add_test (tests, program_that_ends_before_it_is_heard_is_counted);
  add_test (tests, hooks_outlast_a_stopped_collector_but_not_a_killed_one);
  add_cases (tests, no_program_joins_another_mode_or_user, 2);
  add_test (tests, silence_is_explained);
}
