/* Managed runtimes show their programs' own functions. */
#include <glib/gstdio.h>
#include <signal.h>

#include "tests/scenarios/harness/live.h"

/* Its /tmp is gone, and its pid means nothing, once the program has exited. */
#define CONTAINER "unshare --pid --fork --mount-proc sh -c 'mount -t tmpfs none /tmp && exec \"$@\"' sh "

static const char *const places[] = { "", CONTAINER };

static void
extend_path (void)
{
  const char *runtimes = g_getenv ("WEFT_TEST_RUNTIMES");

  g_setenv ("PATH",
            g_strjoin (":", g_getenv ("PATH"), runtimes != NULL ? runtimes : "/usr/local/bin",
                       "/usr/bin:/bin", NULL),
            TRUE);
}

/* The programs are copied here, as a container hides /tmp and whatever was built in it. */
static void
prepare (const char *program, const char *files, const char *place)
{
  require_tracing ();
  extend_path ();
  if (g_find_program_in_path (program) == NULL)
    skip ("the runtime is not installed");
  if (run ("sh -c 'cp \"$WEFT_TEST_PROGRAMS\"/%s .'", files)->status != 0)
    skip ("its compiler is not installed");
  if (*place != '\0' && run ("%s %s --version", place, program)->status != 0)
    skip ("it cannot run in a pid and mount namespace");
}

static JsonObject *
record_with (const char *runtime, const char *place, const char *command)
{
  expect_status (finish (start_record ("-o rec --no-report --runtime %s -- %s%s", runtime, place, command)),
                 0);
  return load_report ("rec");
}

static void
remove_map (JsonObject *report)
{
  g_remove (g_strdup_printf ("/tmp/perf-%d.map", (int) number (item (report, "threads", 0), "pid")));
}

static void
expect_sampled (JsonObject *report, const char *function, const char *module)
{
  JsonObject *found = find_item (report, "functions", "function", function);

  ck_assert_msg (found != NULL, "no sample is in %s; limits: %s", function, show (report));
  ck_assert_str_eq (text (found, "module"), module);
  ck_assert_int_ge (number (found, "total_samples"), 3);
}

START_TEST (java_names_the_waiter_and_the_holder)
{
  JsonObject *report;
  JsonObject *finding;
  JsonObject *wait;

  if (g_strcmp0 (g_getenv ("WEFT_TEST_ENGINE"), "bpf") != 0)
    skip ("only the bpf engine has Java's frames in samples and short waits");
  prepare ("java", "Tills*.class", places[_i]);
  report = record_with ("java", places[_i], "java -XX:-UsePerfData Tills");
  remove_map (report);
  expect_sampled (report, "Tills.addUp", "[jvm]");
  wait = wait_in (report, thread_named (report, "teller-0"), "Tills.post");
  expect_kind (wait, "sync", "monitor");
  ck_assert (!flag (wait, "stack_cut"));
  finding = expect_finding (report, "lock_contention");
  ck_assert_str_eq (text (finding, "object"), "Object in Tills.post");
  assert_contains (text (finding, "message"), "Tills.audit");
  ck_assert (!has_limit (report, "Java") && !has_limit (report, "JIT"));
}
END_TEST

START_TEST (node_stack_crosses_native_code_both_ways)
{
  JsonObject *report;
  JsonObject *wait;

  prepare ("node", "tills.js", places[_i]);
  report = record_with ("NodeJS", places[_i], "node tills.js");
  remove_map (report);
  expect_sampled (report, "addUp", "[node]");
  wait = wait_in (report, thread_with_tid (report, number (item (report, "threads", _i), "tid")), "doze");
  ck_assert_int_eq (frame_index (wait, "revive"), frame_index (wait, "doze") + 1);
  ck_assert_int_gt (frame_index (wait, "load"), frame_index (wait, "revive") + 1);
  ck_assert (g_str_has_suffix (text (frame_of (wait, "doze"), "file"), "/tills.js"));
  ck_assert_int_eq (number (frame_of (wait, "doze"), "line"), 10);
  ck_assert (!has_limit (report, "JIT"));
  ck_assert_str_eq (run ("find . -name '*v8*'")->out, "");
}
END_TEST

START_TEST (missing_names_come_with_their_remedy)
{
  prepare ("node", "tills.js", "");
  expect_limit (record ("node tills.js").report, "`--runtime node`");
}
END_TEST

START_TEST (only_the_chosen_runtime_is_named)
{
  JsonObject *report;

  prepare ("node", "tills.js", "");
  report = record_with ("jvm", "", "node --perf-basic-prof-only-functions tills.js");
  remove_map (report);
  ck_assert_ptr_null (find_item (report, "functions", "function", "addUp"));
  expect_limit (report, "not of the runtime");
}
END_TEST

START_TEST (environment_is_extended_once_and_restored_exactly)
{
  static const char *const starts[] = {
    "unset NODE_OPTIONS DOTNET_ReadyToRun",
    "export NODE_OPTIONS= DOTNET_ReadyToRun=",
    "export NODE_OPTIONS=\" --title=\\\"it's \\$(a)\\\" \" DOTNET_ReadyToRun=1",
  };
  const char *script = "set -ex; own=$NODE_OPTIONS; before=$(env | sort)\n"
                       "eval \"$(weft env on)\"\n"
                       "test \"$DOTNET_ReadyToRun\" = 0\n"
                       "case $NODE_OPTIONS in --perf-basic-prof*\"$own\") ;; *) exit 1 ;; esac\n"
                       "test -z \"$(weft env on)\"\n"
                       "eval $(weft env off --runtime .NET); test -z \"$DOTNET_PerfMapEnabled\"\n"
                       "eval \"$(weft env off)\"\n"
                       "test \"$(env | sort)\" = \"$before\"\n"
                       "test -z \"$(weft env off)\"\n";

  extend_path ();
  ck_assert (g_file_set_contents ("script", g_strconcat (starts[_i], "\n", script, NULL), -1, NULL));
  expect_status (run ("sh script"), 0);
}
END_TEST

START_TEST (unknown_runtime_is_refused)
{
  expect_refusal (run ("weft env on --runtime ruby"), 2, "jvm, node, dotnet or python");
  expect_refusal (run ("weft record --runtime ruby -- true"), 2, "no runtime \"ruby\"");
  expect_refusal (run ("weft env"), 2, "on or off");
}
END_TEST

START_TEST (session_passes_its_runtime_to_what_it_launches)
{
  Process *launch;

  require_tracing ();
  extend_path ();
  expect_status (run ("weft start --no-report -o rec --runtime dotnet"), 0);
  launch = start ("weft launch -- sh -c 'echo support $DOTNET_ReadyToRun'");
  expect_refusal (run ("weft launch --runtime node -- true"), 2, "only dotnet");
  expect_status (finish (launch), 0);
  expect_status (run ("weft shutdown"), 0);
  ck_assert_str_eq (read_text (launch->out_path), "support 0\n");
}
END_TEST

static gint64
count_samples (JsonObject *report, const char *function)
{
  JsonObject *found = find_item (report, "functions", "function", function);

  return found != NULL ? number (found, "total_samples") : 0;
}

START_TEST (samples_in_openssl_assembly_reach_the_event_loop)
{
  JsonObject *report;
  gint64 n_hashing = 0;

  prepare ("node", "tills.js", "");
  report =
      record ("node -e \"setImmediate (() => crypto.pbkdf2Sync ('', '', 300000, 64, 'sha512'))\"").report;
  for (guint i = 0; i < length (report, "functions"); i++)
    if (g_str_has_prefix (text (item (report, "functions", i), "function"), "sha512_block"))
      n_hashing += number (item (report, "functions", i), "self_samples");
  if (n_hashing == 0)
    skip ("this Node.js has no names for OpenSSL's assembly");
  ck_assert_int_ge (count_samples (report, "SHA512_Final") + count_samples (report, "SHA512_Update"),
                    n_hashing * 9 / 10);
  ck_assert_int_ge (count_samples (report, "uv_run"), n_hashing * 9 / 10);
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_cases (tests, java_names_the_waiter_and_the_holder, G_N_ELEMENTS (places));
  add_cases (tests, node_stack_crosses_native_code_both_ways, G_N_ELEMENTS (places));
  add_test (tests, missing_names_come_with_their_remedy);
  add_test (tests, only_the_chosen_runtime_is_named);
  add_cases (tests, environment_is_extended_once_and_restored_exactly, 3);
  add_test (tests, session_passes_its_runtime_to_what_it_launches);
  add_test (tests, unknown_runtime_is_refused);
  add_test (tests, samples_in_openssl_assembly_reach_the_event_loop);
}
