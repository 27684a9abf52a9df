#include "tests/scenarios/harness/live.h"

/* Times are milliseconds, in three digits. */
#define SWITCH(cpu, ms, from, state, to)                                                                     \
  "t-" #from " [" #cpu "] d... 1." #ms ": sched_switch: t:" #from " [120] " #state " ==> t:" #to " [120]\n"
#define WAKING(flags, ms, by, of) "t-" #by " [0] " flags " 1." #ms ": sched_waking: t:" #of " [120] CPU:000\n"

static JsonObject *
import_file (const char *path)
{
  JsonObject *report, *counts;
  gint64 n_shown = 0;

  expect_status (run ("weft import '%s' -o rec --no-report", path), 0);
  report = load_report ("rec");
  counts = json_object_get_object_member (report, "import");
  for (guint i = 0; i < length (report, "threads"); i++)
    n_shown += number (item (report, "threads", i), "switches");
  ck_assert_int_eq (n_shown + number (counts, "idle_switches") + number (counts, "skipped_switches"),
                    number (counts, "sched_switches"));
  return report;
}

static JsonObject *
import_text (const char *trace)
{
  ck_assert (g_file_set_contents ("trace", trace, -1, NULL));
  return import_file ("trace");
}

START_TEST (waker_is_no_bystander_or_is_said_to_be_in_doubt)
{
  JsonObject *report = import_text (
      SWITCH (0, 000, 1, S, 2) WAKING ("d...", 010, 2, 1) SWITCH (0, 011, 2, R, 1) SWITCH (0, 012, 1, S, 2)
          WAKING ("d.h.", 020, 2, 1) SWITCH (0, 021, 2, R, 1) SWITCH (0, 022, 1, S, 2) WAKING ("", 030, 2, 1)
              SWITCH (0, 031, 2, R, 1) SWITCH (0, 032, 1, X, 0) SWITCH (0, 040, 0, R, 2));
  JsonObject *sleeper = thread_with_tid (report, 1);

  ck_assert_uint_eq (length (report, "threads"), 2);
  ck_assert_int_eq (count_wakeups (report, sleeper, "other", "thread", thread_with_tid (report, 2)), 2);
  ck_assert_int_eq (count_wakeups (report, sleeper, "other", "interrupt", NULL), 1);
  assert_contains (run ("weft report rec --json")->out, "(1) may name a bystander");
  ck_assert_int_eq (state_ns (sleeper, "ready"), 3 * MS);
  ck_assert_int_eq (number (sleeper, "end_ns"), 32 * MS);
}
END_TEST

START_TEST (task_that_turns_up_was_not_ready_before)
{
  JsonObject *thread = thread_with_tid (
      import_text (WAKING ("d...", 000, 1, 3) SWITCH (0, 010, 1, S, 2) SWITCH (0, 015, 2, X, 3)), 2);

  ck_assert_int_eq (lifetime_ns (thread), 5 * MS);
  ck_assert_int_eq (state_ns (thread, "running"), 5 * MS);
}
END_TEST

/* Linux 4.14 gave the bit 64, which had meant dead, to parked tasks. */
START_TEST (task_that_is_woken_was_parked_and_not_dead)
{
  JsonObject *report = import_text (SWITCH (0, 000, 0, 0, 1) SWITCH (0, 001, 1, 64, 0) WAKING (
      "d...", 006, 0, 1) SWITCH (0, 008, 0, 0, 1) SWITCH (0, 009, 1, 16, 0));

  ck_assert_uint_eq (length (report, "threads"), 1);
  ck_assert_int_eq (state_ns (thread_with_tid (report, 1), "blocked"), 5 * MS);
  ck_assert_int_eq (state_ns (thread_with_tid (report, 1), "ready"), 2 * MS);
  report = import_text (SWITCH (0, 000, 0, 0, 1) SWITCH (0, 001, 1, 64, 0) SWITCH (0, 008, 0, 0, 1)
                            SWITCH (0, 009, 1, 1, 0) WAKING ("d...", 010, 0, 1));
  ck_assert_uint_eq (length (report, "threads"), 2);
}
END_TEST

START_TEST (overlap_of_two_cpus_is_clamped_and_counted)
{
  JsonObject *thread =
      thread_with_tid (import_text (SWITCH (0, 000000000, 0, R, 1) SWITCH (1, 010000000, 0, R, 1)
                                        SWITCH (0, 010000200, 1, R, 0) SWITCH (1, 020000000, 1, S, 0)
                                            SWITCH (0, 030000000, 0, R, 2)),
                       1);

  ck_assert_int_eq (state_ns (thread, "running"), 20 * MS);
  ck_assert_int_eq (state_ns (thread, "unknown"), 0);
  assert_contains (run ("weft report rec --json")->out,
                   "(1) put a thread on a CPU just before it left another");
}
END_TEST

START_TEST (sleepers_are_idle_and_no_finding)
{
  JsonObject *report =
      import_text (SWITCH (0, 000, 0, R, 1) SWITCH (0, 001, 1, D, 2) SWITCH (0, 900, 2, S, 0));

  ck_assert_uint_eq (length (report, "findings") + length (report, "locks"), 0);
  ck_assert (flag (find_item (report, "waits", "kind", "other"), "idle"));
}
END_TEST

START_TEST (call_chains_explain_waits_and_atrace_marks_are_spans)
{
  JsonObject *report = import_text (
      "t-1 [0] ...1 1.000: tracing_mark_write: B|9|draw\n"
      "t 1 [0] 1.001: sched:sched_switch: t:1 [120] S ==> t:0 [120]\n"
      "\tffffffff81000010 do_fsync+0x1 ([kernel.kallsyms])\n"
      "\t1234 save+0x1c (/bin/t)\n\n" SWITCH (0, 005, 0, R, 1) "t-1 [0] ...1 1.007: tracing_mark_write: E\n");
  JsonObject *thread = thread_with_tid (report, 1);

  expect_kind (wait_in (report, thread, "save"), "io", "fsync");
  ck_assert_int_eq (number (thread, "pid"), 9);
  ck_assert_str_eq (text (item (report, "marks", 0), "text"), "draw");
  expect_between (number (item (report, "marks", 0), "end_ns"), 7 * MS, 7 * MS + 1);
}
END_TEST

static const struct
{
  const char *trace;
  gint64 running_ms, unknown_ms;
} losses[] = {
  { SWITCH (0, 000, 0, R, 1) SWITCH (1, 010, 0, R, 2)
        SWITCH (0, 015, 1, R, 3) "CPU:1 [LOST 5 EVENTS]\n" SWITCH (1, 020, 0, R, 1) SWITCH (1, 030, 1, S, 0),
    20, 10 },
  { SWITCH (0, 000, 0, R, 1) "##### CPU 1 buffer started ####\n" SWITCH (1, 020, 0, R, 2)
        SWITCH (0, 030, 1, S, 0),
    10, 0 },
  { SWITCH (0, 000, 2, S, 1) SWITCH (0, 010, 2, S, 0) SWITCH (0, 030, 0, R, 2), 0, 30 },
  { SWITCH (0, 000, 1, S, 2) "t-2 [0] d... 1.010: sched_wakeup: t:1 [120] CPU:001\n" SWITCH (2, 030, 0, R, 3),
    0, 20 },
};

START_TEST (unseen_time_is_not_guessed)
{
  JsonObject *thread = thread_with_tid (import_text (losses[_i].trace), 1);

  ck_assert_int_eq (state_ns (thread, "running"), losses[_i].running_ms * MS);
  ck_assert_int_eq (state_ns (thread, "unknown"), losses[_i].unknown_ms * MS);
}
END_TEST

START_TEST (bad_file_leaves_the_earlier_recording)
{
  static const char *const files[][2] = {
    { "", "is empty" },
    { "hello\n", "line 1 is" },
    { "\x1f\x8b", "compressed" },
    { WAKING ("", 000, 1, 2), "no sched_switch" },
    { "\x17\x08\x44tracing6", "libtracecmd cannot read" },
  };

  import_text (SWITCH (0, 000, 1, S, 2));
  expect_refusal (run ("weft import rec.weft"), 1, "is a Weft recording");
  for (gsize i = 0; i < G_N_ELEMENTS (files); i++)
    {
      ck_assert (g_file_set_contents ("bad", files[i][0], -1, NULL));
      expect_refusal (run ("weft import bad -o rec"), 1, files[i][1]);
    }
  ck_assert (!g_file_test ("rec.old.weft", G_FILE_TEST_EXISTS));
  ck_assert_uint_eq (length (load_report ("rec"), "threads"), 2);
}
END_TEST

static const struct
{
  const char *file;
  int n_switches;
} samples[] = {
  { "lisa-sched-load.dat", 399 },
  { "catapult-atrace.txt", 72 },
  { "tracecompass-critical-path.txt", 28 },
  { "linuxtracepoints-pipe.data", 297 },
};

static void
require_perf (void)
{
  g_setenv ("PATH", g_strconcat (g_getenv ("PATH"), ":/usr/local/bin:/usr/bin", NULL), TRUE);
  if (g_find_program_in_path ("perf") == NULL)
    skip ("perf is not installed");
  /* It mounts tracefs, and leaves it there. */
  keep_mounts_private ();
}

START_TEST (public_sample_has_its_switches)
{
  const char *folder = g_getenv ("WEFT_TEST_TRACES");
  const char *path = g_build_filename (folder != NULL ? folder : g_getenv ("WEFT_TEST_SOURCE"),
                                       folder != NULL ? "" : "../shared/traces", samples[_i].file, NULL);

  if (!g_file_test (path, G_FILE_TEST_IS_REGULAR))
    skip ("the public traces are absent");
  if (g_str_has_suffix (path, ".data"))
    require_perf ();
  ck_assert_int_eq (number (json_object_get_object_member (import_file (path), "import"), "sched_switches"),
                    samples[_i].n_switches);
  expect_status (run ("weft render rec -o rec.svg"), 0);
}
END_TEST

START_TEST (running_times_are_those_of_perf)
{
  JsonObject *report;
  const char *summary;

  require_tracing ();
  require_perf ();
  expect_status (run ("perf sched record -o perf.data -- accounting spin"), 0);
  summary = expect_status (run ("perf sched timehist -s -i perf.data"), 0)->out;
  report = import_file ("perf.data");
  for (int i = 0; i < 2; i++)
    {
      JsonObject *thread = thread_named (report, g_strdup_printf ("worker-%d", i));
      char *row = strstr (summary, g_strdup_printf ("[%" G_GINT64_FORMAT "/", number (thread, "tid")));
      double perf_ms;

      ck_assert_ptr_nonnull (row);
      row = strchr (row, ']') + 1;
      /* The parent and the number of switches come first. */
      for (int column = 0; column < 3; column++)
        perf_ms = g_ascii_strtod (row, &row);
      /* Where a switch is missing from the trace, perf counts as running what Weft calls unknown. */
      ck_assert_double_le ((double) state_ns (thread, "running") / MS, perf_ms * 1.01);
      ck_assert_double_ge ((double) (state_ns (thread, "running") + state_ns (thread, "unknown")) / MS,
                           perf_ms * 0.99);
      ck_assert_int_lt (state_ns (thread, "unknown"), state_ns (thread, "running"));
    }
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_test (tests, waker_is_no_bystander_or_is_said_to_be_in_doubt);
  add_test (tests, task_that_turns_up_was_not_ready_before);
  add_test (tests, task_that_is_woken_was_parked_and_not_dead);
  add_test (tests, overlap_of_two_cpus_is_clamped_and_counted);
  add_test (tests, sleepers_are_idle_and_no_finding);
  add_test (tests, call_chains_explain_waits_and_atrace_marks_are_spans);
  add_cases (tests, unseen_time_is_not_guessed, G_N_ELEMENTS (losses));
  add_test (tests, bad_file_leaves_the_earlier_recording);
  add_cases (tests, public_sample_has_its_switches, G_N_ELEMENTS (samples));
  add_test (tests, running_times_are_those_of_perf);
}
