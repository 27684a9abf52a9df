#include "tests/scenarios/harness/live.h"

START_TEST (verdict_leads_the_summary_and_both_reports)
{
  Process *recorder;
  const char *title;

  require_tracing ();
  g_setenv ("COLUMNS", "120", TRUE);
  recorder = expect_status (finish (start_record ("-o rec -- ledger")), 0);
  title = text (json_object_get_object_member (load_report ("rec"), "verdict"), "title");
  /* On a busy machine the lack of CPUs comes first. */
  assert_contains (recorder->err, "ledger_lock");
  ck_assert_msg (g_str_has_prefix (recorder->err, title), "%s", recorder->err);
  ck_assert (g_str_has_prefix (expect_status (run ("weft report rec"), 0)->out, title));
  ck_assert (g_str_has_prefix (expect_status (run ("weft report rec --markdown"), 0)->out,
                               g_strconcat ("## ", title, NULL)));
}
END_TEST

START_TEST (suggested_command_draws_the_window)
{
  const char *command;

  require_tracing ();
  expect_status (finish (start_record ("--no-report -o 'my rec' -- ledger")), 0);
  command = strstr (run ("weft report 'my rec'")->out, "weft render ");
  ck_assert_ptr_nonnull (command);
  expect_status (run ("%.*s", (int) strcspn (command, "\n"), command), 0);
  ck_assert (g_file_test ("zoom.png", G_FILE_TEST_IS_REGULAR));
}
END_TEST

START_TEST (fail_on_trips_after_the_report_however_it_is_typed)
{
  static const char *const tripping[] = { "any", "' Lock-Contention, '", "'deadlock,lock contention'",
                                          "lock_contention --fail-on deadlock" };

  require_tracing ();
  expect_finding (record ("ledger").report, "lock_contention");
  for (gsize i = 0; i < G_N_ELEMENTS (tripping); i++)
    assert_contains (expect_status (run ("weft report rec --fail-on %s", tripping[i]), 3)->out,
                     "ledger_lock");
  /* Its lock is taken in two functions, of which one does nearly all the holding. */
  expect_status (run ("weft report rec --no-builtin-rules --fail-on lock_contention"), 3);
  expect_status (run ("weft report rec --fail-on deadlock"), 0);
  expect_status (run ("weft report rec --fail-on any --threads 'pool-*'"), 0);
}
END_TEST

START_TEST (wrong_usage_is_refused_before_reading)
{
  expect_refusal (run ("weft report none --fail-on deadlock,locks"), 2, "\"locks\" is no kind");
  expect_refusal (run ("weft report none --fail-on ,"), 2, "sleep_polling, thundering_herd, ");
  expect_refusal (run ("weft report none --json --markdown"), 2, "choose one");
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_test (tests, verdict_leads_the_summary_and_both_reports);
  add_test (tests, suggested_command_draws_the_window);
  add_test (tests, fail_on_trips_after_the_report_however_it_is_typed);
  add_test (tests, wrong_usage_is_refused_before_reading);
}
