/* Each way to block gets its state, kind, object, stack and waker. */
#include "tests/scenarios/harness/live.h"

/* An emulated collector can be seconds late. */
#if defined(__aarch64__)
#define GUEST_HOLD_MS 12000
#else
#define GUEST_HOLD_MS 2000
#endif
#define HOLD_MS 30
/* Without privilege Weft looks at threads now and then, so it explains only long waits. */
#define LONG_HOLD_MS (is_guest () ? GUEST_HOLD_MS : 100)
/* The perf engine cannot name the file of the brief waits before its first look, or after its last. */
#define DISK_HOLD_MS (is_guest () ? GUEST_HOLD_MS : 600)

typedef struct
{
  const char *scenario;
  const char *function;
  const char *state;
  const char *kind;
  const char *object;         /* a glob; NULL for the peer that the program tells */
  const char *waker;          /* a thread's name; NULL for an interrupt */
  const char *waker_function; /* NULL where it has left its program's code */
} Case;

static const Case cases[] = {
  { "sleep", "wait_sleep", "sleep", "sleep", "" },
  { "pipe", "wait_read", "io", "pipe", "pipe*", "waits", "end_by_write" },
  { "unix", "wait_read", "io", "socket", "?*", "waits", "end_by_write" },
  { "tcp", "wait_read", "io", "socket", NULL, "waits", "end_by_write" },
  { "epoll", "wait_epoll", "poll", "poll", "*", "waits", "end_by_write" },
  { "mutex", "wait_mutex", "sync", "mutex", "table_lock", "waits", "end_by_unlock" },
  { "condvar", "wait_condvar", "sync", "condvar", "table_changed*", "waits", "end_by_signal" },
  { "semaphore", "wait_semaphore", "sync", "semaphore", "free_slots", "waits", "end_by_post" },
  { "join", "wait_join", "sync", "join", "*", "helper" },
};

static JsonObject *
waiter_in (Recorded recorded, const char *function)
{
  return wait_in (recorded.report, thread_named (recorded.report, "waiter"), function);
}

static JsonObject *
expect_explained (Recorded recorded, const Case *test)
{
  JsonObject *wait = waiter_in (recorded, test->function);
  const char *object = text (wait, "object");

  expect_kind (wait, test->state, test->kind);
  expect_whole_stack (wait, "waiter_main");
  if (test->object == NULL)
    assert_contains (object, told_text (recorded.process, "peer"));
  else
    ck_assert_msg (g_pattern_match_simple (test->object, object), "the object is not %s: %s", test->object,
                   show (wait));
  ck_assert_int_eq (number (wait, "count"), 1);
  return wait;
}

START_TEST (wait_is_explained)
{
  const Case *test = &cases[_i];
  /* The perf engine names a descriptor by looking at it later, which on a busy machine can be much later. */
  const gboolean is_named_late = is_guest () || g_strcmp0 (g_getenv ("WEFT_TEST_ENGINE"), "perf") == 0;
  const int hold_ms = is_named_late && g_str_equal (test->state, "io") ? DISK_HOLD_MS : HOLD_MS;
  JsonObject *wait, *waker;
  Recorded recorded;

  require_tracing ();
  recorded = record ("waits %s %d", test->scenario, hold_ms);
  wait = expect_explained (recorded, test);
  /* A sleep's timer starts a moment before its thread leaves the CPU. */
  expect_between (number (wait, "total_ns"), (hold_ms - 1) * MS, told (recorded.process, "elapsed_ns"));

  ck_assert_uint_eq (length (wait, "wakers"), 1);
  waker = item (wait, "wakers", 0);
  ck_assert_str_eq (text (waker, "source"), test->waker != NULL ? "thread" : "interrupt");
  if (test->waker != NULL)
    ck_assert_int_eq (number (waker, "tid"), number (thread_named (recorded.report, test->waker), "tid"));
  if (test->waker_function != NULL)
    ck_assert_msg (frame_index (waker, test->waker_function) >= 0
                       && frame_index (waker, "main") == frame_index (waker, test->waker_function) + 1,
                   "not woken from %s in main: %s", test->waker_function, show (waker));
}
END_TEST

START_TEST (long_wait_is_explained_to_an_ordinary_user)
{
  Recorded recorded;

  become_ordinary_user ();
  require_recording ();
  recorded = record ("waits %s %d", cases[_i].scenario, LONG_HOLD_MS);
  expect_between (number (expect_explained (recorded, &cases[_i]), "total_ns"), (LONG_HOLD_MS - 1) * MS,
                  told (recorded.process, "elapsed_ns"));
}
END_TEST

static Recorded
record_disk_wait (const char *scenario)
{
  Recorded recorded;

  require_tracing ();
  require_disk ();
  recorded = record ("waits %s %d", scenario, DISK_HOLD_MS);
  if (told (recorded.process, "blocks") == 0)
    skip ("the disk never made the program wait");
  return recorded;
}

START_TEST (fsync_names_its_file)
{
  g_autofree char *path = realpath (".", NULL);
  JsonObject *wait = waiter_in (record_disk_wait ("fsync"), "wait_fsync");

  expect_kind (wait, "io", "fsync");
  expect_whole_stack (wait, "waiter_main");
  ck_assert_str_eq (text (wait, "object"), g_build_filename (path, "journal", NULL));
}
END_TEST

START_TEST (major_fault_is_a_wait_for_memory)
{
  JsonObject *wait = waiter_in (record_disk_wait ("fault"), "wait_fault");

  expect_kind (wait, "memory", "page_fault");
  expect_whole_stack (wait, "waiter_main");
  ck_assert_int_eq (frame_index (wait, "wait_fault"), 0);
}
END_TEST

START_TEST (frames_have_file_line_and_inlined_functions)
{
  JsonObject *wait, *inlined, *caller;
  Recorded recorded;

  require_tracing ();
  recorded = record ("waits mutex %d", HOLD_MS);
  wait = waiter_in (recorded, "wait_mutex");
  inlined = frame_of (wait, "lock_table");
  caller = frame_of (wait, "wait_mutex");
  ck_assert_int_eq (frame_index (wait, "wait_mutex"), frame_index (wait, "lock_table") + 1);
  ck_assert_int_eq (number (inlined, "line"), told (recorded.process, "lock_line"));
  ck_assert_int_eq (number (caller, "line"), told (recorded.process, "inlined_call_line"));
  ck_assert_str_eq (g_path_get_basename (text (inlined, "file")), "waits.c");
  ck_assert_str_eq (g_path_get_basename (text (caller, "file")), "waits.c");
  ck_assert_str_eq (g_path_get_basename (text (caller, "module")), "waits");
}
END_TEST

START_TEST (cxx_names_are_demangled)
{
  JsonObject *report, *wait, *method;

  require_tracing ();
  report = record ("bank").report;
  wait = wait_in (report, thread_named (report, "teller"), "teller_main");
  method = item (wait, "stack", frame_index (wait, "teller_main") - 1);
  expect_kind (wait, "sync", "mutex");
  ck_assert_str_eq (text (wait, "object"), "bank::vault_lock");
  assert_contains (text (method, "function"), "bank::Account<long>::deposit");
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_cases (tests, wait_is_explained, G_N_ELEMENTS (cases));
  add_cases (tests, long_wait_is_explained_to_an_ordinary_user, G_N_ELEMENTS (cases));
  add_test (tests, fsync_names_its_file);
  add_test (tests, major_fault_is_a_wait_for_memory);
  add_test (tests, frames_have_file_line_and_inlined_functions);
  add_test (tests, cxx_names_are_demangled);
}
