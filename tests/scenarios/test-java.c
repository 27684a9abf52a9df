/* HotSpot is read from outside, with no flag. */
#include <string.h>

#include "tests/scenarios/harness/live.h"

#define N_WAYS 1024

static const char *const options[] = {
  "",
  "-XX:-UseCompressedOops -XX:+UseSerialGC",
  "-XX:-TieredCompilation -XX:+UseParallelGC -XX:+UseCompactObjectHeaders",
};

/* A program of the JDK under test. */
static const char *
find_tool (const char *name)
{
  const char *home = g_getenv ("WEFT_TEST_JDK");
  const char *path = g_build_filename (home != NULL ? home : "/usr", "bin", name, NULL);

  if (!g_file_test (path, G_FILE_TEST_IS_EXECUTABLE)
      || !g_file_test (g_build_filename (g_getenv ("WEFT_TEST_PROGRAMS"), "Resting.class", NULL),
                       G_FILE_TEST_EXISTS))
    skip ("no JDK is installed");
  return path;
}

static const char *
java (const char *flags, const char *class)
{
  return g_strdup_printf ("%s -XX:+IgnoreUnrecognizedVMOptions %s -cp '%s' %s", find_tool ("java"), flags,
                          g_getenv ("WEFT_TEST_PROGRAMS"), class);
}

static void
require_every_event (void)
{
  require_bpf_engine ();
  if (strstr (with_engine (""), "perf") != NULL)
    skip ("only the bpf engine has Java's frames in short waits");
}

static JsonObject *
record_at_rest (const Process *service)
{
  expect_status (finish (start_record ("--no-report -o rec -p %d -d 600ms", service->pid)), 0);
  return load_report ("rec");
}

/* Each as "Class.method:line", with line 0 for none. */
static char *
list_frames (JsonObject *wait)
{
  GString *list = g_string_new (NULL);

  for (guint i = 0; i < length (wait, "stack"); i++)
    {
      JsonObject *frame = item (wait, "stack", i);

      if (strcmp (text (frame, "module"), "[jvm]") == 0)
        g_string_append_printf (list, "%s:%d\n", text (frame, "function"),
                                (int) json_object_get_int_member_with_default (frame, "line", 0));
    }
  return list->str;
}

static char *
list_dumped_frames (const char *dump)
{
  GRegex *pattern = g_regex_new ("\tat ([^(/]+)[^(]*\\([^:)]*:?([0-9]*)\\)", 0, 0, NULL);
  GString *list = g_string_new (NULL);
  GMatchInfo *match;

  for (g_regex_match (pattern, dump, 0, &match); g_match_info_matches (match);
       g_match_info_next (match, NULL))
    {
      char *whole = g_strndup (g_match_info_fetch (match, 0), strcspn (g_match_info_fetch (match, 0), "("));
      const char *name = g_match_info_fetch (match, 1);

      /* A hidden class's name goes on with its address. */
      g_string_append_printf (list, "%s%s:%d\n", name,
                              strchr (whole, '/') != NULL ? strrchr (whole, '.') : "",
                              (int) g_ascii_strtoll (g_match_info_fetch (match, 2), NULL, 10));
    }
  return list->str;
}

static JsonObject *
main_wait (JsonObject *report, const char *thread)
{
  return wait_in (report, thread_named (report, thread), "java.lang.Thread.run");
}

static void
expect_object (JsonObject *report, const char *thread, const char *kind, const char *object)
{
  expect_kind (main_wait (report, thread), "sync", kind);
  ck_assert_str_eq (text (main_wait (report, thread), "object"), object);
}

START_TEST (threads_at_rest_have_the_frames_of_jstack)
{
  Process *service;
  JsonObject *report;
  char **dumps;
  int n_compared = 0;

  require_tracing ();
  service = start_service (java (g_strconcat ("-Xbatch ", options[_i], NULL), "Resting"));
  report = record_at_rest (service);
  dumps = g_strsplit (expect_status (run ("%s -J-Dfile.encoding=UTF-8 -J-Dstdout.encoding=UTF-8 %d",
                                          find_tool ("jstack"), service->pid),
                                     0)
                          ->out,
                      "\n\n\"", -1);
  for (; *dumps != NULL; dumps++)
    if (g_str_has_prefix (*dumps, "rest: "))
      {
        JsonObject *wait = main_wait (report, g_strndup (*dumps, strcspn (*dumps, "\"")));

        ck_assert_str_eq (list_frames (wait), list_dumped_frames (*dumps));
        ck_assert (!flag (wait, "stack_cut"));
        n_compared++;
      }
  ck_assert_int_eq (n_compared, 8);
  expect_object (report, "rest: monitor", "monitor", "Resting$Ledger");
  expect_object (report, "rest: class", "monitor", "Resting.class");
  expect_object (report, "rest: lock", "mutex", "ReentrantLock");
  ck_assert_str_eq (text (main_wait (report, "rest: future"), "purpose"), "dependency");
  expect_kind (main_wait (report, "rest: sleep €"), "sleep", "sleep");
  finish (service);
}
END_TEST

START_TEST (deadlock_of_a_monitor_and_a_lock_is_proved)
{
  Process *service;

  require_tracing ();
  service = start_service (java ("", "Resting deadlock"));
  assert_contains (
      text (expect_first_finding (record_at_rest (service), "deadlock", "teller-1,teller-2", NULL),
            "message"),
      "Resting.cross");
  finish (service);
}
END_TEST

static JsonObject *
record_restless (const char *arguments)
{
  Process *service;
  Process *recorder;
  JsonObject *report;

  require_every_event ();
  service = start_service (java ("-Xmx32m", arguments));
  recorder = attach (service, "");
  await_wait_in ("rec", "Restless.main");
  send_input (service, "\n");
  told (service, "done");
  report = detach (recorder);
  finish (service);
  return report;
}

/* The waits of the worker in LockSupport.park, however much of the stack they have. */
static GPtrArray *
list_naps (JsonObject *report)
{
  const gint64 tid = number (thread_named (report, "worker"), "tid");
  GPtrArray *naps = g_ptr_array_new ();

  for (guint i = 0; i < length (report, "waits"); i++)
    {
      JsonObject *wait = item (report, "waits", i);

      if (number (wait, "tid") == tid && strcmp (text (wait, "state"), "ready") != 0
          && strcmp (text (wait, "kind"), "safepoint") != 0 && frame_index (wait, "Unsafe_Park") >= 0)
        g_ptr_array_add (naps, wait);
    }
  return naps;
}

/* In case 1 they follow each other so closely that a walk is remembered. */
START_TEST (each_of_many_stacks_over_one_native_stack_is_its_own)
{
  const GPtrArray *naps = list_naps (record_restless (_i == 0 ? "Restless" : "-Dnap=40000 Restless"));
  GHashTable *ways = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < naps->len; i++)
    {
      JsonObject *wait = naps->pdata[i];
      guint way = 1;

      if (flag (wait, "stack_cut"))
        continue;
      for (guint k = 0; k < length (wait, "stack"); k++)
        {
          const char *function = text (item (wait, "stack", k), "function");

          if (strcmp (function, "Restless.left") == 0 || strcmp (function, "Restless.right") == 0)
            way = 2 * way + (strcmp (function, "Restless.right") == 0);
        }
      expect_between (way, N_WAYS, 2 * N_WAYS - 1);
      ck_assert_int_eq (number (wait, "count"), 1);
      g_hash_table_add (ways, GUINT_TO_POINTER (way));
    }
  ck_assert_int_gt (g_hash_table_size (ways) * 100, naps->len * 99);
  expect_all_sleeps (naps->len, N_WAYS);
}
END_TEST

/* Case 1 compiles at once, into so little room that new code takes the place of old. */
START_TEST (unloaded_classes_and_deoptimized_code_lend_nobody_their_names)
{
  const GPtrArray *naps = list_naps (record_restless (
      _i == 0
          ? "Restless churn"
          : "-Xbatch -XX:CompileThresholdScaling=0.1 -XX:ReservedCodeCacheSize=6m "
            "-XX:CompileCommand=quiet -XX:CompileCommand=exclude,Restless::pause Restless churn deoptimize"));
  GHashTable *stacks = g_hash_table_new (g_str_hash, g_str_equal);
  gint64 n_waits = 0, n_whole = 0;

  for (guint i = 0; i < naps->len; i++)
    {
      JsonObject *wait = naps->pdata[i];
      char *frames = list_frames (wait);

      n_waits += number (wait, "count");
      ck_assert_msg (strstr (frames, "Red") == NULL || strstr (frames, "Tan") == NULL, "%s", frames);
      if (flag (wait, "stack_cut"))
        continue;
      n_whole += number (wait, "count");
      g_hash_table_add (stacks, frames);
      ck_assert_msg (g_regex_match_simple ("parkNanos:\\d+\nRestless.pause:\\d+\n"
                                           "Restless\\$(Red.red|Tan.tan):\\d+\nRestless\\$....run:\\d+\n"
                                           "Restless.run...:\\d+\nRestless.work:",
                                           frames, 0, 0),
                     "%s", frames);
    }
  ck_assert_uint_eq (g_hash_table_size (stacks), 2);
  ck_assert_int_ge (n_waits, 3000);
  ck_assert_int_gt (n_whole * 100, n_waits * 99);
}
END_TEST

static const char *const compilers[] = { "-Xint", "-XX:TieredStopAtLevel=1", "-XX:-TieredCompilation" };

/* The JVM leaves no note of the last Java frame when it releases a monitor. */
START_TEST (holder_of_a_monitor_has_its_java_frames)
{
  JsonObject *report = record_restless (g_strconcat (compilers[_i], " -Xbatch Restless share", NULL));
  JsonObject *lock = item (report, "locks", 0);
  gint64 all_ns = 0, named_ns = 0;

  assert_contains (text (lock, "name"), "Restless.class");
  for (guint i = 0; i < length (lock, "holders"); i++)
    {
      JsonObject *holder = item (lock, "holders", i);
      const char *frames = list_frames (holder);

      ck_assert_msg (
          g_regex_match_simple (
              "^((Restless.hold:\\d+\n)?Restless.share:(.*\n)+java.lang.Thread.run:\\d+\n)?$", frames, 0, 0),
          "%s", frames);
      all_ns += number (holder, "blamed_ns");
      named_ns += *frames != '\0' ? number (holder, "blamed_ns") : 0;
    }
  ck_assert_int_gt (2 * named_ns, all_ns);
}
END_TEST

START_TEST (a_full_heap_is_gc_pauses)
{
  JsonObject *report;

  require_tracing ();
  report = record ("%s", java ("-Xmx28m -XX:+UseG1GC", "Hoarding")).report;
  assert_contains (text (expect_finding (report, "gc_pauses"), "title"), "garbage collector");
}
END_TEST

START_TEST (a_collector_that_moves_objects_unseen_is_a_limit)
{
  Process *service;
  JsonObject *report;

  require_tracing ();
  service = start_service (java ("-XX:+UnlockExperimentalVMOptions -XX:+UseZGC -Xmx64m", "Resting deadlock"));
  report = record_at_rest (service);
  expect_limit (report, "ZGC");
  ck_assert_int_ge (frame_index (main_wait (report, "teller-2"), "Resting.cross"), 0);
  finish (service);
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_cases (tests, threads_at_rest_have_the_frames_of_jstack, G_N_ELEMENTS (options));
  add_test (tests, deadlock_of_a_monitor_and_a_lock_is_proved);
  add_cases (tests, each_of_many_stacks_over_one_native_stack_is_its_own, 2);
  add_cases (tests, unloaded_classes_and_deoptimized_code_lend_nobody_their_names, 2);
  add_cases (tests, holder_of_a_monitor_has_its_java_frames, G_N_ELEMENTS (compilers));
  add_test (tests, a_full_heap_is_gc_pauses);
  add_test (tests, a_collector_that_moves_objects_unseen_is_a_limit);
}
