/* What stays private: secrets in a command line, the files of a recording, and names under --redact. */
#include <sys/stat.h>

#include "tests/scenarios/harness/session.h"
#include "trace/part-reader.h"
#include "trace/writer.h"

/* Each holds "swordfish", but for the PIN. */
#define PIN "73914682"
#define SECRETS                                                                                              \
  "swordfish -pswordfish -p swordfish --pin " PIN " --password=swordfish KEY=swordfish "                     \
  "postgres://bob:swordfish@db -c 'login swordfish; true' '{\"key\":\"swordfish\"}' -Dpassword=swordfish "   \
  "-H 'Authorization: Bearer swordfish' --token swordfish"
#define SERVICE "sh -c 'echo ready 1; read line; true' " SECRETS

static const char *const readings[] = {
  "report rec",
  "report rec --json",
  "report rec --markdown",
  "report rec --summary all --output .",
  "render rec -o page.html",
  "export rec --format perfetto -o -",
  "export rec --format folded -o -",
  "diff rec rec --json -o diff.svg",
};

static void
expect_no_secret (const char *place, const void *bytes, gsize size)
{
  ck_assert_msg (memmem (bytes, size, "swordfish", strlen ("swordfish")) == NULL
                     && memmem (bytes, size, " " PIN, strlen (" " PIN)) == NULL,
                 "a secret is in %s", place);
}

static void
expect_discretion (const Process *process)
{
  expect_no_secret ("standard output", process->out, strlen (process->out));
  expect_no_secret ("standard error", process->err, strlen (process->err));
}

static gboolean
check_definition (gpointer path, const WeftRecord *record, const guint8 *body, gsize size, GError **error)
{
  expect_no_secret (path, body, size);
  return TRUE;
}

static void
expect_private_parts (const char *name)
{
  static const char *const suffixes[] = { ".weft", ".app.trace", ".krn.trace" };

  for (WeftPart part = 0; part < G_N_ELEMENTS (suffixes); part++)
    {
      char *path = g_strconcat (name, suffixes[part], NULL);
      WeftPartReader *reader = weft_part_reader_open (path, part, NULL);
      struct stat info;

      ck_assert (reader != NULL && weft_part_reader_visit_definitions (reader, check_definition, path, NULL));
      ck_assert_int_eq (stat (path, &info), 0);
      ck_assert_int_eq (info.st_mode & ALLPERMS, 0600);
    }
}

/* All but rec.weft, which holds the whole command if it is an older one. */
static void
expect_discreet_outputs (void)
{
  GDir *folder;

  for (gsize i = 0; i < G_N_ELEMENTS (readings); i++)
    expect_discretion (succeed ("weft %s", readings[i]));
  expect_discretion (succeed ("sh -c 'weft export rec --format pprof -o - | gzip -d | tr -d \"\\000\"'"));
  folder = g_dir_open (".", 0, NULL);
  for (const char *name = g_dir_read_name (folder); name != NULL; name = g_dir_read_name (folder))
    if (g_file_test (name, G_FILE_TEST_IS_REGULAR) && strcmp (name, "rec.weft") != 0)
      {
        GBytes *bytes = read_bytes (name);

        if (g_bytes_get_size (bytes) > 0)
          expect_no_secret (name, g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes));
      }
}

START_TEST (launch_keeps_no_secret)
{
  require_recording ();
  umask (0);
  expect_discretion (expect_status (finish (start_record ("-o rec -- " SERVICE)), 0));
  expect_private_parts ("rec");
  expect_discreet_outputs ();
  assert_contains (succeed ("weft report rec")->out, "sh -c … -p… -p … --pin … --password=… KEY=… …");
}
END_TEST

START_TEST (attach_keeps_no_secret)
{
  static const char *const services[] = {
    SERVICE,
    "bash -c \"exec -a 'app: bob swordfish --pin " PIN "' sh -c 'echo ready 1; read line'\"",
    "bash -c \"exec -a swordfish sh -c 'echo ready 1; read line'\"",
    "sh -c 'printf \"sh -pswordfish\" >/proc/$$/comm; echo ready 1; read line'",
  };

  require_recording ();
  detach (attach (start_service (services[_i]), ""));
  expect_private_parts ("rec");
  assert_contains (succeed ("weft report rec")->out, "sh -c …");
}
END_TEST

START_TEST (session_keeps_no_secret)
{
  require_recording ();
  start_session ("");
  succeed ("weft attach %d", start_service (SERVICE)->pid);
  expect_discretion (succeed ("weft launch -- true " SECRETS));
  expect_discretion (succeed ("weft status --json"));
  expect_discretion (succeed ("weft snapshot -o shot --no-report"));
  end_session ();
  expect_private_parts ("shot");
  expect_private_parts ("rec");
}
END_TEST

START_TEST (older_recording_is_elided_on_reading)
{
  WeftWriter *writer = weft_writer_new ("rec", NULL);

  weft_writer_begin (writer, 1);
  weft_writer_set_text (writer, WEFT_PROPERTY_COMMAND, "pigz -p 4 big.file " SECRETS);
  weft_writer_put (writer, &(WeftRecord){ WEFT_RECORD_STRING, .bytes = "app -pswordfish", .n_bytes = 15,
                                          .string = { 1 } });
  weft_writer_put (writer, &(WeftRecord){ WEFT_RECORD_THREAD_START, 1, .thread_start = { 7, 7, 1 } });
  ck_assert (weft_writer_publish (writer, NULL) && weft_writer_close (writer, MS, NULL));
  ck_assert (g_file_set_contents ("big.file", "", 0, NULL));
  assert_contains (succeed ("weft report rec")->out, "pigz -p 4 big.file … -p…");
  expect_discreet_outputs ();
  assert_contains (succeed ("weft report rec --full-command")->out, "--password=swordfish");
  assert_contains (succeed ("weft diff rec rec --json --full-command")->out, "--password=swordfish");
  assert_contains (succeed ("weft export rec --format perfetto -o - --full-command")->out,
                   "--password=swordfish");
}
END_TEST

START_TEST (harmless_command_reads_as_typed)
{
  require_recording ();
  copy_program ("true", "pigz");
  ck_assert (g_file_set_contents ("big.file", "", 0, NULL));
  record ("./pigz -p 4 big.file");
  assert_contains (succeed ("weft report rec")->out, "./pigz -p 4 big.file");
}
END_TEST

START_TEST (full_command_keeps_all)
{
  require_recording ();
  expect_status (finish (start_record ("-o rec --no-report --full-command -- true --password=swordfish")), 0);
  assert_contains (succeed ("weft report rec")->out, "true --password=swordfish");
}
END_TEST

START_TEST (recording_that_is_put_aside_or_imported_is_private)
{
  ck_assert (
      g_file_set_contents ("trace", "t-1 [0] 1.0: sched_switch: t:1 [120] S ==> t:2 [120]\n", -1, NULL));
  umask (0);
  succeed ("weft import trace -o rec --no-report");
  succeed ("chmod 644 rec.weft rec.app.trace rec.krn.trace");
  succeed ("weft import trace -o rec --no-report");
  expect_private_parts ("rec");
  expect_private_parts ("rec.old");
}
END_TEST

static void
expect_no_names (const char *text)
{
  ck_assert_msg (!g_regex_match_simple ("table_lock|wait_mutex|ledgerd", text, 0, 0), "a name is in %.2000s",
                 text);
}

START_TEST (record_and_diff_redact)
{
  Process *process;
  JsonObject *plain, *redacted;

  require_tracing ();
  copy_program ("waits", "ledgerd");
  process = expect_status (finish (start_record ("-o a --redact -- ./ledgerd mutex 100")), 0);
  assert_contains (process->err, "the recording keeps its names");
  expect_no_names (process->err);
  expect_no_names (read_text ("a.svg"));
  assert_contains (succeed ("weft report a")->out, "table_lock");

  /* The shell comes first, so every name has another number in this recording. */
  expect_status (finish (start_record ("-o ledgerd --no-report -- sh -c 'exec ./ledgerd mutex 100'")), 0);
  process = succeed ("weft diff a ledgerd --redact --json -o diff.svg");
  expect_no_names (process->out);
  expect_no_names (read_text ("diff.svg"));
  redacted = json_node_get_object (json_from_string (process->out, NULL));
  plain = json_node_get_object (json_from_string (succeed ("weft diff a ledgerd --json")->out, NULL));
  ck_assert_uint_eq (length (redacted, "waits"), length (plain, "waits"));
  ck_assert_uint_eq (length (redacted, "roles"), length (plain, "roles"));
}
END_TEST

static void
add_system_programs (void)
{
  g_setenv ("PATH", g_strconcat (g_getenv ("PATH"), ":/usr/bin:/bin", NULL), TRUE);
}

void
add_live_tests (TCase *tests)
{
  tcase_add_checked_fixture (tests, add_system_programs, NULL);
  add_test (tests, launch_keeps_no_secret);
  add_cases (tests, attach_keeps_no_secret, 4);
  add_test (tests, session_keeps_no_secret);
  add_test (tests, older_recording_is_elided_on_reading);
  add_test (tests, harmless_command_reads_as_typed);
  add_test (tests, full_command_keeps_all);
  add_test (tests, recording_that_is_put_aside_or_imported_is_private);
  add_test (tests, record_and_diff_redact);
}
