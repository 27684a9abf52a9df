/* What the collector learns about long waits: children, the ends of pipes and sockets, and file locks. */
#include <signal.h>

#include "tests/scenarios/harness/live.h"

static const struct
{
  const char *scenario;
  const char *threads; /* of the deadlock, or NULL for none */
  const char *words;
} hangs[] = {
  { "pipe", "hangs,child", "for room in a pipe, to be read by hangs" },
  { "socket", "hangs,child", "for room in a socket, to be read by hangs" },
  { "flock", "hangs,child", "shared.lock, held by hangs" },
  { "lockf", "hangs,child", "shared.lock, held by hangs" },
  { "inherit", "hangs,child", "a priority-inheriting mutex" },
  { "handler", "hangs", "inside the signal handler on_signal" },
  { "reads" },
};

static void
expect_found (int row)
{
  Process *program = start_service (g_strdup_printf ("hangs %s", hangs[row].scenario));
  JsonObject *report;

  expect_status (await_exit (attach (program, "-d 800ms")), 0);
  kill (program->pid, SIGKILL);
  report = load_report ("rec");
  if (hangs[row].threads != NULL)
    assert_contains (text (expect_first_finding (report, "deadlock", hangs[row].threads, NULL), "message"),
                     hangs[row].words);
  else
    expect_status (run ("weft report rec --fail-on deadlock"), 0);
}

START_TEST (attach_follows_a_wait_to_its_end)
{
  require_tracing ();
  expect_found (_i);
}
END_TEST

static void
record_until_killed (const char *options)
{
  Process *recorder = start_record ("--no-report -o rec %s -- hangs pipe", options);
  const pid_t pid = (pid_t) told (recorder, "ready");

  g_usleep (800 * G_TIME_SPAN_MILLISECOND);
  kill (pid, SIGKILL);
  expect_status (await_exit (recorder), 128 + SIGKILL);
}

START_TEST (snapshot_says_who_could_end_the_wait)
{
  require_tracing ();
  record_until_killed ("--last 2s --snapshot-on-wait 150ms");
  expect_first_finding (load_report ("rec-1"), "deadlock", "hangs,child", NULL);
}
END_TEST

START_TEST (ordinary_user_sees_across_processes)
{
  become_ordinary_user ();
  require_recording ();
  record_until_killed ("");
  expect_first_finding (load_report ("rec"), "deadlock", "hangs,child", NULL);
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_cases (tests, attach_follows_a_wait_to_its_end, G_N_ELEMENTS (hangs));
  add_test (tests, snapshot_says_who_could_end_the_wait);
  add_test (tests, ordinary_user_sees_across_processes);
}
