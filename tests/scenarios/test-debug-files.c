/* A stripped program's names, lines and unwind tables, wherever its packager put them. */
#include <unistd.h>

#include "tests/scenarios/harness/session.h"

static const char *const builds[] = { "framed", "framed-no-id" };
static const char *const places[] = { "bin", "bin/.debug", "system/$PWD/bin" };

static void
shell (const char *script)
{
  expect_status (run ("/bin/sh -ec 'PATH=$PATH:/usr/bin:/bin; %s'", script), 0);
}

/* Leaves bin/app, which has a link to app.debug. */
static void
split (const char *build)
{
  require_tracing ();
  if (!g_file_test ("/usr/bin/objcopy", G_FILE_TEST_IS_EXECUTABLE))
    skip ("objcopy is not installed");
  g_unsetenv ("DEBUGINFOD_URLS");
  g_setenv ("WEFT_DEBUG_DIRS", g_canonicalize_filename ("system", NULL), TRUE);
  g_setenv ("program", g_find_program_in_path (build), TRUE);
  shell ("mkdir bin; objcopy --only-keep-debug --compress-debug-sections $program app.debug;"
         "objcopy --strip-all --add-gnu-debuglink app.debug $program bin/app");
}

static JsonObject *
find_nap (JsonObject *report)
{
  JsonObject *wait = find_item (report, "waits", "kind", "sleep");

  ck_assert_ptr_nonnull (wait);
  return wait;
}

static void
expect_all (JsonObject *report)
{
  JsonObject *wait = wait_in (report, thread_named (report, "app"), "nap");

  ck_assert_int_gt (number (frame_of (wait, "realigned"), "line"), 0);
  expect_whole_stack (wait, "main");
}

static void
expect_nothing (JsonObject *report)
{
  ck_assert_ptr_null (strstr (run ("weft report rec --json")->out, "\"realigned\""));
#if defined(__x86_64__) && !defined(__clang__)
  ck_assert (flag (find_nap (report), "stack_cut"));
#endif
}

START_TEST (linked_file_gives_names_lines_and_frames)
{
  split (builds[_i / G_N_ELEMENTS (places)]);
  shell (g_strdup_printf ("to=%s; mkdir -p $to; mv app.debug $to", places[_i % G_N_ELEMENTS (places)]));
  expect_all (record ("bin/app").report);
}
END_TEST

START_TEST (linked_file_is_found_in_a_container)
{
  split ("framed");
  require_namespaces ();
  shell ("mkdir inside; mv app.debug bin");
  expect_all (record ("/usr/bin/unshare --mount /bin/sh -c '/bin/mount --bind bin inside && exec inside/app'")
                  .report);
}
END_TEST

/* Each gets the other's file, whose code is the same. */
START_TEST (linked_file_of_another_build_is_not_used)
{
  split (builds[_i]);
  shell (g_strdup_printf ("objcopy --only-keep-debug %s bin/app.debug",
                          g_find_program_in_path (builds[1 - _i])));
  expect_nothing (record ("bin/app").report);
  expect_status (run ("weft symbolize rec"), 0);
  expect_nothing (load_report ("rec"));
}
END_TEST

START_TEST (link_to_a_fifo_is_passed_over)
{
  split ("framed");
  shell ("mkfifo bin/app.debug");
  expect_nothing (record ("bin/app").report);
}
END_TEST

START_TEST (symbolize_follows_the_link)
{
  split ("framed");
  expect_nothing (record ("bin/app").report);
  shell ("mv app.debug bin");
  assert_contains (expect_status (run ("weft symbolize rec"), 0)->err, "bin/app.debug");
  ck_assert_int_gt (number (frame_of (find_nap (load_report ("rec")), "realigned"), "line"), 0);
}
END_TEST

/* Leaves "packed": bin/app with MiniDebugInfo made from @source, and then changed by @damage. */
static void
pack_symbols (const char *source, const char *damage)
{
  if (!g_file_test ("/usr/bin/xz", G_FILE_TEST_IS_EXECUTABLE))
    skip ("xz is not installed");
  shell (g_strdup_printf ("objcopy --only-keep-debug %s mini; objcopy --strip-debug mini; xz mini; %s;"
                          "objcopy --add-section .gnu_debugdata=mini.xz bin/app packed",
                          g_find_program_in_path (source), damage));
}

START_TEST (minidebuginfo_gives_names_at_once_and_later)
{
  split ("framed");
  pack_symbols ("framed", "rm app.debug");
  ck_assert_int_gt (frame_index (find_nap (record ("./packed").report), "realigned"), 0);
  expect_nothing (record ("bin/app").report);
  expect_status (run ("weft symbolize rec --symbol-path packed"), 0);
  ck_assert_int_gt (frame_index (find_nap (load_report ("rec")), "realigned"), 0);
}
END_TEST

START_TEST (minidebuginfo_that_is_foreign_or_damaged_is_not_used)
{
  split (builds[_i]);
  pack_symbols ("framed", _i == 0 ? "rm app.debug; truncate -s -20 mini.xz" : "rm app.debug");
  expect_nothing (record ("./packed").report);
}
END_TEST

static gint64
line_of_wait (const char *name)
{
  JsonObject *report = load_report (name);
  JsonObject *frame =
      frame_of (wait_in (report, thread_named (report, "reader"), "reader_main"), "reader_main");
  const gint64 line = *text (frame, "file") != '\0' ? number (frame, "line") : 0;

  ck_assert_int_eq (has_limit (report, "no source lines yet"), line == 0);
  return line;
}

/* The debug information is a small package, a large one, or as large and in the binary. */
START_TEST (running_collector_unpacks_only_small_debug_information)
{
  Process *service;
  gint64 line;

  split ("stalls");
  shell (g_strdup_printf ("objcopy --dump-section .debug_str=strings $program copy; truncate -s +%s strings;"
                          "objcopy --update-section .debug_str=strings copy;"
                          "objcopy --compress-debug-sections %s",
                          _i == 0 ? "1M" : "40M",
                          _i < 2 ? "--only-keep-debug copy bin/app.debug" : "copy bin/app"));
  service = start_service ("bin/app");
  send_input (service, "w");
  told (service, "done-1");
  start_session (g_strdup_printf ("--no-report -p %d", service->pid));
  await_wait_in ("rec", "reader_main");
  succeed ("weft snapshot --no-report -o bare");
  succeed ("weft snapshot -o drawn");
  end_session ();

  line = line_of_wait ("rec");
  ck_assert_int_gt (line, 0);
  ck_assert_int_eq (line_of_wait ("drawn"), line);
  ck_assert_int_eq (line_of_wait ("bare"), _i == 0 ? line : 0);
  succeed ("weft symbolize bare");
  ck_assert_int_eq (line_of_wait ("bare"), line);
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_cases (tests, linked_file_gives_names_lines_and_frames, G_N_ELEMENTS (builds) * G_N_ELEMENTS (places));
  add_test (tests, linked_file_is_found_in_a_container);
  add_cases (tests, linked_file_of_another_build_is_not_used, G_N_ELEMENTS (builds));
  add_test (tests, link_to_a_fifo_is_passed_over);
  add_test (tests, symbolize_follows_the_link);
  add_cases (tests, running_collector_unpacks_only_small_debug_information, 3);
  add_test (tests, minidebuginfo_gives_names_at_once_and_later);
  add_cases (tests, minidebuginfo_that_is_foreign_or_damaged_is_not_used, G_N_ELEMENTS (builds));
}
