/* CPython is read from outside: its frames, its threads' names, and what its waits are for. */
#include "tests/scenarios/harness/live.h"

#define N_STACKS 1000
#define N_RESTING 5
#define REPORT_PERIOD_US 300000
#define CONTAINER "/usr/bin/unshare --pid --fork --mount-proc "

static const char *const places[] = { "", CONTAINER };

static const char *
scene (const char *place, const char *name)
{
  const char *chosen = g_getenv ("WEFT_TEST_PYTHON");
  const char *python = chosen != NULL ? chosen : "/usr/bin/python3";

  require_tracing ();
  if (*place != '\0')
    require_namespaces ();
  if (!g_file_test (python, G_FILE_TEST_IS_EXECUTABLE))
    skip ("python3 is not installed");
  return g_strdup_printf ("%s%s '%s/snakes.py' %s", place, python, g_getenv ("WEFT_TEST_PROGRAMS"), name);
}

static gboolean
is_exact (void)
{
  return g_strcmp0 (g_getenv ("WEFT_TEST_ENGINE"), "bpf") == 0;
}

/* Its innermost Python frame, or NULL. */
static JsonObject *
python_frame (JsonObject *wait)
{
  return find_item (wait, "stack", "module", "[python]");
}

static void
append_escaped (GString *out, const char *name)
{
  for (const char *c = name; *c != '\0'; c = g_utf8_next_char (c))
    {
      const gunichar character = g_utf8_get_char (c);

      g_string_append_printf (out,
                              character < 0x80    ? "%c"
                              : character < 0x100 ? "\\x%02x"
                                                  : "\\u%04x",
                              character);
    }
}

/* As faulthandler writes it, which leaves out the class. */
static char *
write_traceback (JsonObject *wait)
{
  GString *out = g_string_new ("(most recent call first):\n");

  for (guint i = 0; i < length (wait, "stack"); i++)
    {
      JsonObject *frame = item (wait, "stack", i);
      const char *dot = strrchr (text (frame, "function"), '.');

      if (strcmp (text (frame, "module"), "[python]") != 0)
        continue;
      g_string_append (out, "  File \"");
      append_escaped (out, text (frame, "file"));
      g_string_append_printf (out, "\", line %d in ", (int) number (frame, "line"));
      append_escaped (out, dot != NULL ? dot + 1 : text (frame, "function"));
      g_string_append_c (out, '\n');
    }
  return g_string_free (g_string_append_c (out, '\n'), FALSE);
}

static JsonObject *
wait_of_kind (JsonObject *report, const char *thread, const char *kind)
{
  const gint64 tid = number (thread_named (report, thread), "tid");

  for (guint i = 0; i < length (report, "waits"); i++)
    {
      JsonObject *wait = item (report, "waits", i);

      if (number (wait, "tid") == tid && strcmp (text (wait, "kind"), kind) == 0)
        return wait;
    }
  ck_abort_msg ("%s has no wait of the kind %s", thread, kind);
}

static void
expect_as_dumped (Process *python, JsonObject *report, const char *dump_path, const char *kind)
{
  const char *dump = read_text (dump_path);
  guint n_threads = 0;

  for (char **line = g_strsplit (read_text (python->out_path), "\n", -1); g_str_has_prefix (*line, "0x");
       line++, n_threads++)
    {
      char **words = g_strsplit (*line, " ", 2);
      JsonObject *wait = wait_of_kind (report, words[1], kind);
      const char *own = strstr (strstr (dump, words[0]), "(most recent");
      const char *ours = write_traceback (wait);
      /* From 3.13, faulthandler gives up at the stub beneath a specialized __init__. */
      const char *stub = g_strstr_len (own, (gssize) strlen (ours), "  File \"__init__\"");

      ck_assert_msg (strncmp (own, ours, stub != NULL ? (gsize) (stub - own) : strlen (ours)) == 0,
                     "%s has\n%.900s\nbut Python says\n%.900s", words[1], ours, own);
      ck_assert (!flag (wait, "stack_cut"));
    }
  ck_assert_uint_eq (n_threads, N_RESTING);
}

/* The perf engine reads a wait's frames some time after it has begun, and only while it lasts. */
static void
await_rests (guint n_wanted)
{
  guint n_seen = 0;

  while (!is_exact () && n_seen < n_wanted)
    {
      g_usleep (REPORT_PERIOD_US);
      n_seen = g_strv_length (g_strsplit (run ("weft report --json rec")->out, "\"rest\"", -1));
      n_seen -= n_seen > 0;
    }
}

/* The first waits began before the recording, and the second during it. */
START_TEST (frames_and_lines_are_those_of_faulthandler)
{
  Process *python = start_service (scene (places[_i], "resting"));
  Process *recorder = attach (python, "");
  JsonObject *report;

  await_rests (N_RESTING);
  send_input (python, "before\nturn\nafter\n");
  told_text (python, "after");
  await_rests (2 * N_RESTING);
  report = detach (recorder);
  expect_as_dumped (python, report, "before", "semaphore");
  expect_as_dumped (python, report, "after", "sleep");
  ck_assert (has_limit (report, "own frames are only in waits") == !is_exact ());
}
END_TEST

static JsonObject *
record_burst (const char *name)
{
  Process *python = start_service (scene ("", name));
  Process *recorder;

  if (!is_exact ())
    skip ("only the bpf engine has Python's frames in short waits");
  recorder = attach (python, "");
  send_input (python, "go\n");
  told_text (python, "done");
  return detach (recorder);
}

START_TEST (each_wait_has_its_own_frames_over_one_native_stack)
{
  JsonObject *report = record_burst ("many");
  gint64 counts[N_STACKS] = { 0 };
  guint n_twice = 0;

  for (guint i = 0; i < length (report, "waits"); i++)
    {
      JsonObject *wait = item (report, "waits", i);

      if (strcmp (text (wait, "kind"), "sleep") != 0)
        continue;
      ck_assert_str_eq (text (python_frame (wait), "file"), "many.py");
      counts[g_ascii_strtoull (text (python_frame (wait), "function") + 1, NULL, 10) % N_STACKS] +=
          number (wait, "count");
    }
  for (guint i = 0; i < N_STACKS; i++)
    {
      ck_assert_int_le (counts[i], 2);
      n_twice += counts[i] == 2;
    }
  expect_all_sleeps (n_twice, N_STACKS);
}
END_TEST

START_TEST (freed_code_is_never_taken_for_its_successor)
{
  JsonObject *report = record_burst (_i == 0 ? "churn" : "hot_churn");
  const gint64 n_each = _i == 0 ? 1 : 4;
  guint n_whole = 0;

  for (guint i = 0; i < length (report, "waits"); i++)
    {
      JsonObject *wait = item (report, "waits", i);
      JsonObject *frame = python_frame (wait);
      int n;

      if (strcmp (text (wait, "kind"), "sleep") != 0)
        continue;
      ck_assert_msg (frame != NULL && !flag (wait, "stack_cut"), "%s", show (wait));
      n = (int) g_ascii_strtoll (text (frame, "file") + strlen ("/srv/generated/"), NULL, 10);
      ck_assert_str_eq (text (frame, "function"), n % 4 < 2 ? g_strdup_printf ("f%04d", n) : "same");
      ck_assert_int_eq (number (frame, "line"), 2 + n % 7);
      ck_assert_int_le (number (wait, "count"), n_each);
      n_whole += number (wait, "count");
    }
  expect_all_sleeps (n_whole, N_STACKS);
}
END_TEST

START_TEST (samples_and_a_forked_child_have_frames_after_an_exec)
{
  JsonObject *report = record ("/usr/bin/env %s", scene ("", "forking")).report;
  JsonObject *function = find_item (report, "functions", "function", "add_up");

  ck_assert_ptr_nonnull (function);
  ck_assert_str_eq (text (function, "module"), "[python]");
  ck_assert_int_ge (number (function, "total_samples"), 10);
  ck_assert_int_gt (frame_index (wait_in (report, item (report, "threads", 1), "in_child"), "forking"), 0);
}
END_TEST

static void
expect_purpose (JsonObject *report, const char *thread, const char *kind, const char *purpose)
{
  ck_assert_str_eq (text (wait_of_kind (report, thread, kind), "purpose"), purpose);
}

START_TEST (locks_queues_and_pools_have_their_purposes)
{
  JsonObject *report = record ("%s", scene ("", "purposes")).report;
  JsonObject *finding = expect_finding (report, "lock_contention");

  assert_contains (text (finding, "object"), "mutex in refresh snakes.py:");
  if (is_exact ())
    assert_contains (text (finding, "message"), "the holder itself sleeps in refresh");
  expect_purpose (report, "handler-0", "mutex", "lock");
  expect_purpose (report, "pool_0", "semaphore", "idle");
  ck_assert_int_gt (frame_index (wait_of_kind (report, "producer", "condvar"), "produce"), 0);
  ck_assert_int_gt (sum_of_waits (report, item (report, "threads", 0), "join", "total_ns"), 300 * MS);
}
END_TEST

/* Case 0 attaches to the deadlock, and case 1 sees it come about. */
START_TEST (locks_of_with_statements_prove_a_deadlock)
{
  Process *python = start_service (scene ("", "deadlock"));
  Process *recorder = _i == 1 ? attach (python, "") : NULL;

  send_input (python, "go\n");
  told_text (python, "stuck");
  recorder = recorder != NULL ? recorder : attach (python, "");
  g_usleep (500 * G_TIME_SPAN_MILLISECOND);
  expect_first_finding (detach (recorder), "deadlock", "left,right", NULL);
}
END_TEST

START_TEST (a_blocking_call_in_a_coroutine_stalls_the_loop)
{
  JsonObject *report = record ("%s", scene ("", "stall")).report;

  assert_contains (text (expect_finding (report, "loop_stall"), "title"), "fetch_prices");
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_cases (tests, frames_and_lines_are_those_of_faulthandler, G_N_ELEMENTS (places));
  add_test (tests, each_wait_has_its_own_frames_over_one_native_stack);
  add_cases (tests, freed_code_is_never_taken_for_its_successor, 2);
  add_test (tests, samples_and_a_forked_child_have_frames_after_an_exec);
  add_test (tests, locks_queues_and_pools_have_their_purposes);
  add_cases (tests, locks_of_with_statements_prove_a_deadlock, 2);
  add_test (tests, a_blocking_call_in_a_coroutine_stalls_the_loop);
}
