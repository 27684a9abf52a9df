/* Lanes are labelled by what their processes are. */
#include <unistd.h>

#include "tests/scenarios/harness/session.h"
#include "trace/recording.h"

#define TITLED "family titles 'shopd: cache writer for carol at 10.9.8.7' room-for-the-title"

static void
retitle (Process *family)
{
  send_input (family, "t");
  told (family, "titled");
  send_input (family, "r");
  told (family, "retitled");
}

/* Strings are numbered from 1 with no holes. */
static gboolean
has_string_with (const char *name, const char *part)
{
  g_autoptr (WeftRecording) recording = weft_recording_open (name, NULL);
  const char *string;

  for (guint64 id = 1; (string = weft_dictionary_string (weft_recording_dictionary (recording), id)) != NULL;
       id++)
    if (strstr (string, part) != NULL)
      return TRUE;
  return FALSE;
}

START_TEST (title_from_before_the_attach_is_a_label)
{
  Process *family;
  JsonObject *report;

  if (_i == 1)
    become_ordinary_user ();
  require_recording ();
  family = start_service (TITLED);
  retitle (family);
  expect_status (await_exit (attach (family, "-d 20ms")), 0);
  report = load_report ("rec");
  ck_assert_str_eq (text (thread_named (report, "titled"), "label"), "shopd: cache writer");
  ck_assert_str_eq (text (thread_named (report, "family"), "label"), "family");
  ck_assert (has_string_with ("rec", "cache writer"));
  ck_assert (!has_string_with ("rec", "carol") && !has_string_with ("rec", "10.9.8.7"));

  assert_contains (succeed ("weft report rec --threads titled")->out, "shopd: cache writer");
  assert_contains (succeed ("weft report rec --json --threads 'shopd*'")->out, "\"name\":\"titled\"");
  ck_assert_ptr_null (strstr (succeed ("weft report rec --json --redact")->out, "writer"));
}
END_TEST

START_TEST (title_that_is_written_after_a_fork_is_a_label)
{
  Process *family;

  require_tracing ();
  family = start_service (TITLED);
  start_session (g_strdup_printf ("-p %d", family->pid));
  send_input (family, "t");
  told (family, "titled");
  session_status ();
  send_input (family, "r");
  while (session_status (),
         find_item (load_report ("rec"), "threads", "label", "shopd: cache writer") == NULL)
    g_usleep (10 * G_TIME_SPAN_MILLISECOND);
  finish (family);
  expect_lanes (end_session (), "label", "family shopd: cache writer");
}
END_TEST

START_TEST (window_keeps_the_labels_of_its_past)
{
  Process *family;

  require_tracing ();
  family = start_service (TITLED);
  retitle (family);
  expect_status (await_exit (attach (family, "--last 500ms -d 1.5s")), 0);
  expect_lanes (load_report ("rec"), "label", "family shopd: cache writer");
}
END_TEST

START_TEST (script_is_labelled_and_found_by_its_file)
{
  const char *script = g_strdup_printf ("job-%d.sh", getpid ());

  require_tracing ();
  g_file_set_contents (script, "echo ready 1; read -r line", -1, NULL);
  start_service (g_strconcat ("/bin/sh ", script, NULL));
  expect_status (finish (start_record ("--no-report -o rec -p %s -d 20ms", script)), 0);
  expect_lanes (load_report ("rec"), "label", script);
  expect_lanes (load_report ("rec"), "name", "sh");
}
END_TEST

START_TEST (brief_programs_are_labelled_with_their_sources)
{
  require_tracing ();
  if (!g_str_equal (g_getenv ("WEFT_TEST_ENGINE"), "bpf"))
    skip ("only the bpf engine sees the arguments of a program that has ended");
  copy_program ("/bin/true", "cc1");
  g_file_set_contents ("build.sh", "for n in 1 2 3; do ./cc1 -quiet src/m$n.c; done; :", -1, NULL);
  expect_lanes (record ("/bin/sh build.sh").report, "label", "build.sh cc1 m1.c cc1 m2.c cc1 m3.c");
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_cases (tests, title_from_before_the_attach_is_a_label, 2);
  add_test (tests, title_that_is_written_after_a_fork_is_a_label);
  add_test (tests, window_keeps_the_labels_of_its_past);
  add_test (tests, script_is_labelled_and_found_by_its_file);
  add_test (tests, brief_programs_are_labelled_with_their_sources);
}
