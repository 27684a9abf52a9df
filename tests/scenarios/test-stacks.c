/* Stacks that are hard to get right, in waits too brief to be read from the live thread. */
#include "tests/scenarios/harness/live.h"

#define N_NAPS 30
#define N_HANDOVERS 200

/* How many sleeps have @inner called, at some distance, by @outer, on a stack that is cut or not. */
static gint64
count_sleeps (JsonObject *report, const char *inner, const char *outer, gboolean cut)
{
  gint64 count = 0;

  for (guint i = 0; i < length (report, "waits"); i++)
    {
      JsonObject *wait = item (report, "waits", i);
      const int place = frame_index (wait, inner);

      if (g_str_equal (text (wait, "kind"), "sleep") && flag (wait, "stack_cut") == cut && place >= 0
          && (outer == NULL || frame_index (wait, outer) > place))
        count += number (wait, "count");
    }
  return count;
}

static JsonObject *
record_stacks (const char *scenario)
{
  require_tracing ();
  return record ("stacks %s", scenario).report;
}

START_TEST (library_at_the_address_of_an_unloaded_one_gets_its_own_frames)
{
  JsonObject *report = record_stacks ("plugins");

  expect_all_sleeps (count_sleeps (report, "plugin_a", "swap_plugins", FALSE), 3 * N_NAPS);
  expect_all_sleeps (count_sleeps (report, "plugin_b", "swap_plugins", FALSE), 3 * N_NAPS);
}
END_TEST

START_TEST (child_that_never_execs_has_whole_stacks)
{
  JsonObject *report = record_stacks ("fork");

  expect_all_sleeps (count_sleeps (report, "nap_in_child", "main", FALSE), N_NAPS);
  expect_all_sleeps (count_sleeps (report, "nap", "fork_only", FALSE), 2 * N_NAPS);
}
END_TEST

START_TEST (stack_under_a_large_array_is_whole_or_marked_as_cut)
{
  JsonObject *report = record_stacks ("array");
  const gint64 n_whole = count_sleeps (report, "under_array", "main", FALSE);

  expect_all_sleeps (n_whole + count_sleeps (report, "nap", "under_array", TRUE), N_NAPS);
  if (g_str_equal (text (report, "engine"), "bpf"))
    expect_all_sleeps (n_whole, N_NAPS);
}
END_TEST

START_TEST (stack_next_to_an_unreadable_page_is_whole)
{
  expect_all_sleeps (count_sleeps (record_stacks ("guard"), "nap", "below_guard", FALSE), N_NAPS);
}
END_TEST

START_TEST (stack_past_the_limit_is_marked_as_cut)
{
  expect_all_sleeps (count_sleeps (record_stacks ("deep"), "nap", "descend", TRUE), N_NAPS);
}
END_TEST

START_TEST (stack_goes_on_through_a_signal_handler)
{
  expect_all_sleeps (count_sleeps (record_stacks ("signal"), "on_signal", "in_handler", FALSE), N_NAPS);
}
END_TEST

START_TEST (stacks_on_musl_reach_the_program)
{
  const char *program = _i == 0 ? "handover-musl" : "handover-musl-static";
  JsonObject *report;
  gint64 n_waits = 0;
  gint64 n_wakers = 0;

  require_tracing ();
  if (g_find_program_in_path (program) == NULL)
    skip ("musl-gcc is not installed");
  report = record ("%s", program).report;
  expect_all_sleeps (count_sleeps (report, "give", "main", FALSE), N_HANDOVERS);
  for (guint i = 0; i < length (report, "waits"); i++)
    {
      JsonObject *wait = item (report, "waits", i);

      if (!g_str_equal (text (wait, "state"), "sync") || frame_index (wait, "main") >= 0)
        continue;
      expect_whole_stack (wait, "taker");
      n_waits += number (wait, "count");
      for (guint j = 0; j < length (wait, "wakers"); j++)
        if (frame_index (item (wait, "wakers", j), "give") > 0)
          n_wakers += number (item (wait, "wakers", j), "count");
    }
  ck_assert_int_gt (n_waits, N_HANDOVERS / 10);
  ck_assert_int_gt (n_wakers, n_waits / 2);
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_test (tests, library_at_the_address_of_an_unloaded_one_gets_its_own_frames);
  add_test (tests, child_that_never_execs_has_whole_stacks);
  add_test (tests, stack_under_a_large_array_is_whole_or_marked_as_cut);
  add_test (tests, stack_next_to_an_unreadable_page_is_whole);
  add_test (tests, stack_past_the_limit_is_marked_as_cut);
  add_test (tests, stack_goes_on_through_a_signal_handler);
  add_cases (tests, stacks_on_musl_reach_the_program, 2);
}
