/* The wait-for graph: each kind of hang, beside a near twin that is none. */
#include "render/words/verdict.h"
#include "tests/unit/analyze/analysis.h"
#include "trace/util/text.h"

#define MS WEFT_NS_PER_MS
#define END_MS 2000
#define PARENT 100
#define CHILD 200

static const BuilderWait for_child = { "wait4", "run_tool@tool.c:9" };
static const BuilderWait for_room = { "write", "warn@tool.c:3", .file_type = WEFT_FILE_PIPE,
                                      .file = "pipe:[1]" };
static const BuilderWait for_input = { "read", "collect@tool.c:5", .file_type = WEFT_FILE_PIPE,
                                       .file = "pipe:[1]" };
static const BuilderWait for_events = { "epoll_wait", "loop@tool.c:7", WEFT_OPERATION_UNTIMED };
static const BuilderWait for_time = { "nanosleep", "tick@tool.c:11" };
static const BuilderWait for_rust_mutex = {
  "futex", "libc.so.6!syscall < std::sys::Mutex::lock_contended < transfer@bank.rs:6", 0x89, 0x40, "ACCOUNTS"
};

/* The process "app" with @n_threads, and the process "tool". All run. */
static Builder *
start (int n_threads)
{
  Builder *b = builder_new ("hangs");

  for (int i = 0; i < n_threads; i++)
    builder_found (b, 0, PARENT + i, "app");
  b->pid = CHILD;
  builder_found (b, 0, CHILD, "tool");
  for (int i = 0; i < n_threads; i++)
    builder_state (b, 0, PARENT + i, WEFT_SCHED_RUNNING);
  builder_state (b, 0, CHILD, WEFT_SCHED_RUNNING);
  return b;
}

static void
hold (Builder *b, gint64 time_ms, int tid, int pid, const char *outsider, guint index, guint count)
{
  builder_put (b, time_ms * MS,
               (WeftRecord){ WEFT_RECORD_HOLDER,
                             .holder = { tid, pid, weft_definitions_string (b->definitions, outsider), index,
                                         count } });
}

/* It sleeps from 300 ms on, and wakes every 200 ms to do nothing. */
static void
tick (Builder *b, int tid)
{
  for (gint64 time_ms = 300; time_ms < END_MS; time_ms += 200)
    {
      builder_resume (b, time_ms * MS, tid, 0, NULL);
      builder_block (b, time_ms * MS + 1000, tid, &for_time);
    }
}

/* @stuck is the kind of the only finding of a deadlock or hang, or NULL for none. */
static void
expect (Builder *b, const char *stuck, const char *words)
{
  g_auto (Analysis) analysis = diagnose (b, END_MS * MS, NULL);
  g_autoptr (WeftVerdict) verdict = weft_verdict_new (analysis.diagnosis);
  g_autofree char *text = g_strconcat (verdict->title, ". ", verdict->details, NULL);
  const GPtrArray *findings = analysis.diagnosis->findings;

  for (guint i = 0; i < findings->len; i++)
    {
      const WeftFinding *finding = findings->pdata[i];

      ck_assert_msg (weft_finding_is_stuck (finding) == (stuck != NULL && i == 0), "%s", text);
      ck_assert_msg (stuck == NULL || !weft_finding_is_contention (finding), "%s", text);
    }
  if (stuck != NULL)
    {
      ck_assert_msg (findings->len > 0, "%s", text);
      ck_assert_str_eq (weft_finding_kind_name (verdict->finding->kind), stuck);
      assert_contains (text, words);
    }
}

static void
fill_pipe (Builder *b)
{
  builder_block (b, MS, PARENT, &for_child);
  builder_block (b, MS, CHILD, &for_room);
  hold (b, 100, PARENT, CHILD, NULL, 0, 1);
}

START_TEST (full_pipe_is_a_deadlock_unless_another_could_read_it)
{
  g_autoptr (Builder) b = start (1);

  fill_pipe (b);
  hold (b, 100, CHILD, PARENT, NULL, 0, _i == 0 ? 1 : 2);
  if (_i == 1)
    hold (b, 100, CHILD, 300, "logger", 1, 2);
  expect (b, _i == 0 ? "deadlock" : NULL,
          "app (100) waits in run_tool tool.c:9 for tool (200) to end; tool (200) waits in warn tool.c:3 for "
          "room "
          "in a pipe, to be read by app (100).");
}
END_TEST

/* The parent's other thread ticks, or works and so may yet read. */
START_TEST (timer_hides_no_hang)
{
  g_autoptr (Builder) b = start (2);

  if (_i == 0)
    builder_block (b, MS, PARENT + 1, &for_time);
  fill_pipe (b);
  hold (b, 100, CHILD, PARENT, NULL, 0, 1);
  if (_i == 0)
    tick (b, PARENT + 1);
  expect (b, _i == 0 ? "hang" : NULL, "Hang: tool (200) is stuck on a full pipe in warn (tool.c:3)");
}
END_TEST

/* The reader rests in its event loop; or it sleeps, or paces itself, and will read on. */
START_TEST (reader_must_be_on_its_way)
{
  g_autoptr (Builder) b = start (1);

  builder_block (b, MS, PARENT, _i == 0 ? &for_events : &for_time);
  builder_block (b, MS, CHILD, &for_room);
  hold (b, 100, CHILD, PARENT, NULL, 0, 1);
  if (_i == 2)
    tick (b, PARENT);
  expect (b, _i == 0 ? "hang" : NULL,
          "to be read by app (100); app (100) waits for input in loop (tool.c:7)");
}
END_TEST

/* The child works, sleeps, or waits for input. */
START_TEST (long_child_is_no_hang)
{
  g_autoptr (Builder) b = start (1);

  builder_block (b, MS, PARENT, _i < 3 ? &for_child : &for_input);
  if (_i % 3 > 0)
    builder_block (b, MS, CHILD, _i % 3 == 1 ? &for_time : &for_events);
  hold (b, 100, PARENT, CHILD, NULL, 0, 1);
  expect (b, NULL, NULL);
}
END_TEST

/* The child has the descriptor of its parent, which the collector has not seen. */
START_TEST (later_child_may_end_the_wait)
{
  g_autoptr (Builder) b = start (1);

  builder_block (b, MS, CHILD, &for_input);
  hold (b, 100, CHILD, PARENT, NULL, 0, 1);
  if (_i == 1)
    builder_put (
        b, 150 * MS,
        (WeftRecord){ WEFT_RECORD_THREAD_START, .thread_start = { 300, 300, 0, WEFT_START_BORN, PARENT } });
  builder_block (b, 200 * MS, PARENT, &for_child);
  hold (b, 300, PARENT, CHILD, NULL, 0, 1);
  expect (b, _i == 0 ? "deadlock" : NULL, "for input from a pipe, to be written by app (100)");
}
END_TEST

START_TEST (holders_of_an_earlier_wait_do_not_count)
{
  g_autoptr (Builder) b = start (1);

  fill_pipe (b);
  hold (b, 100, CHILD, PARENT, NULL, 0, 1);
  builder_resume (b, 200 * MS, CHILD, 0, NULL);
  builder_block (b, 201 * MS, CHILD, &for_input);
  expect (b, NULL, NULL);
}
END_TEST

/* A signal handler may write to it. */
START_TEST (own_pipe_is_no_deadlock)
{
  g_autoptr (Builder) b = start (1 + _i);

  if (_i == 1)
    builder_block (b, MS, PARENT,
                   &(BuilderWait){ "futex", "libc.so.6! < main", 0x109, 0x10, .owner = PARENT + 1 });
  builder_block (b, MS, PARENT + _i, &for_input);
  hold (b, 100, PARENT + _i, PARENT, NULL, 0, 1);
  expect (b, NULL, NULL);
}
END_TEST

/* The other thread ticks; or it sleeps or works, perhaps with the lock; or the wait ends. */
START_TEST (lock_with_no_owner_hangs_when_nobody_is_at_work)
{
  g_autoptr (Builder) b = start (2);

  builder_block (b, MS, PARENT, &for_rust_mutex);
  if (_i != 2)
    builder_block (b, MS, PARENT + 1, &for_time);
  if (_i == 0 || _i == 3)
    tick (b, PARENT + 1);
  if (_i == 3)
    builder_resume (b, 1950 * MS, PARENT, PARENT + 1, "libc.so.6!syscall < unlock");
  expect (b, _i == 0 ? "hang" : NULL, "for ACCOUNTS, which names no owner");
}
END_TEST

/* Two threads wait for two locks. The third waits for events, or for virtual threads to unblock. */
START_TEST (virtual_threads_may_hold_what_waiters_are_suspected_of)
{
  const BuilderWait for_other = { "futex",
                                  "libc.so.6!syscall < std::sys::Mutex::lock_contended < audit@bank.rs:9",
                                  0x89, 0x80, "LEDGER" };
  const BuilderWait unblocks = { "epoll_wait", "java.lang.VirtualThread.unblockVirtualThreads",
                                 WEFT_OPERATION_UNTIMED };
  g_autoptr (Builder) b = start (3);
  g_auto (Analysis) analysis = { 0 };
  g_autoptr (WeftVerdict) verdict = NULL;

  builder_block (b, MS, PARENT, &for_rust_mutex);
  builder_block (b, MS, PARENT + 1, &for_other);
  builder_block (b, MS, PARENT + 2, _i == 0 ? &for_events : &unblocks);
  analysis = diagnose (b, END_MS * MS, NULL);
  verdict = weft_verdict_new (analysis.diagnosis);
  assert_contains (verdict->details,
                   _i == 0 ? "for ACCOUNTS, perhaps held by" : "for ACCOUNTS, which names no owner");
}
END_TEST

/* The other thread sleeps in short steps: beneath the function that takes the lock, or elsewhere. */
START_TEST (holder_that_polls_is_no_timer)
{
  const BuilderWait nap = { "nanosleep", _i == 0 ? "retry@bank.rs:20 < transfer@bank.rs:7"
                                                 : "retry@bank.rs:20 < ping@bank.rs:30" };
  g_autoptr (Builder) b = start (2);
  g_auto (Analysis) analysis = { 0 };
  const GPtrArray *findings;

  builder_block (b, MS, PARENT, &for_rust_mutex);
  builder_block (b, MS, PARENT + 1, &nap);
  for (gint64 time_ms = 100; time_ms < END_MS; time_ms += 100)
    {
      builder_resume (b, time_ms * MS, PARENT + 1, 0, NULL);
      builder_block (b, time_ms * MS + 1000, PARENT + 1, &nap);
    }
  analysis = diagnose (b, END_MS * MS, NULL);
  findings = analysis.diagnosis->findings;
  ck_assert_uint_gt (findings->len, 0);
  ck_assert_str_eq (weft_finding_kind_name (((const WeftFinding *) findings->pdata[0])->kind),
                    _i == 0 ? "lock_contention" : "hang");
}
END_TEST

/* Its timeout only makes it try again; or it does some work after each. */
START_TEST (retries_of_a_lock_are_one_wait)
{
  static const BuilderWait for_table = {
    "futex", "libc.so.6!pthread_cond_timedwait < MDL_wait::timed_wait < open_table",
    0x189 | WEFT_OPERATION_TIMED, 0x40
  };
  g_autoptr (Builder) b = start (2);

  builder_block (b, MS, PARENT + 1, &for_events);
  builder_block (b, MS, PARENT, &for_table);
  for (gint64 time_ms = 400; time_ms < END_MS; time_ms += 400)
    {
      builder_resume (b, time_ms * MS, PARENT, 0, NULL);
      builder_block (b, (time_ms + (_i == 0 ? 1 : 100)) * MS, PARENT, &for_table);
    }
  expect (b, _i == 0 ? "hang" : NULL, "It began at 1.00 ms");
}
END_TEST

/* The signal ends the wait, and so does the holder's death. */
START_TEST (killer_holds_no_file_lock)
{
  g_autoptr (Builder) b = start (1);
  g_auto (Analysis) analysis = { 0 };
  const WeftLock *lock;

  builder_block (b, MS, CHILD,
                 &(BuilderWait){ "flock", "main", .file_type = WEFT_FILE_REGULAR, .file = "/a.lock" });
  builder_put (b, 1500 * MS,
               (WeftRecord){ WEFT_RECORD_WAKE,
                             .wake = { CHILD, WEFT_WAKER_THREAD, PARENT, builder_stack (b, "cleanup"),
                                       .waker_syscall = weft_definitions_string (
                                           b->definitions, _i == 0 ? "kill" : "exit_group") } });
  builder_in (b, 1500 * MS, CHILD);
  analysis = diagnose (b, END_MS * MS, NULL);
  lock = weft_locks_list (analysis.diagnosis->locks)->pdata[0];
  ck_assert_uint_eq (lock->holders->len, _i);
}
END_TEST

START_TEST (lone_thread_cannot_get_a_private_lock)
{
  g_autoptr (Builder) b = start (1);

  builder_block (b, MS, CHILD, &for_rust_mutex);
  expect (b, "deadlock", "tool (200) waits on ACCOUNTS, which no other thread can release");
}
END_TEST

/* Between processes that share the mutex, the owner is simply at work. */
START_TEST (fork_copies_a_held_lock)
{
  g_autoptr (Builder) b = start (1);

  builder_block (b, MS, CHILD,
                 &(BuilderWait){ "futex", "libc.so.6!pthread_mutex_lock < log_line", _i == 0 ? 0x80 : 0, 0x40,
                                 "log_mutex", .owner = PARENT });
  expect (b, _i == 0 ? "deadlock" : NULL, "log_mutex, which app (100) held when this process was forked");
}
END_TEST

START_TEST (runtime_may_report_the_owner)
{
  g_autoptr (Builder) b = start (3);

  for (int i = 0; i < 2; i++)
    builder_block (b, MS, PARENT + i,
                   &(BuilderWait){ "futex", "libc.so.6!sem_wait < transfer@bank.py:4",
                                   0x189 | (_i == 0 ? WEFT_OPERATION_OWNER_REPORTED : 0), 0x40 << i,
                                   .owner = PARENT + 1 - i });
  expect (b, _i == 0 ? "deadlock" : NULL, "held by app (101)");
}
END_TEST

START_TEST (standstill_shows_its_chain)
{
  g_autoptr (Builder) b = start (1);
  g_auto (Analysis) analysis = { 0 };
  g_autoptr (WeftVerdict) verdict = NULL;

  builder_block (b, MS, PARENT, &for_child);
  builder_block (
      b, MS, CHILD,
      &(BuilderWait){ "futex", "libc.so.6!pthread_cond_wait < await_ready@tool.c:2", 0x189, 0x40 });
  hold (b, 100, PARENT, CHILD, NULL, 0, 1);
  analysis = diagnose (b, END_MS * MS, NULL);
  verdict = weft_verdict_new (analysis.diagnosis);
  ck_assert_int_eq (verdict->limit, WEFT_LIMIT_STANDSTILL);
  assert_contains (verdict->details, "for tool (200) to end; tool (200) waits in await_ready (tool.c:2).");
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, full_pipe_is_a_deadlock_unless_another_could_read_it, 0, 3);
  tcase_add_loop_test (tests, timer_hides_no_hang, 0, 2);
  tcase_add_loop_test (tests, reader_must_be_on_its_way, 0, 3);
  tcase_add_loop_test (tests, long_child_is_no_hang, 0, 6);
  tcase_add_loop_test (tests, later_child_may_end_the_wait, 0, 2);
  tcase_add_test (tests, holders_of_an_earlier_wait_do_not_count);
  tcase_add_loop_test (tests, own_pipe_is_no_deadlock, 0, 2);
  tcase_add_loop_test (tests, lock_with_no_owner_hangs_when_nobody_is_at_work, 0, 4);
  tcase_add_loop_test (tests, virtual_threads_may_hold_what_waiters_are_suspected_of, 0, 2);
  tcase_add_loop_test (tests, holder_that_polls_is_no_timer, 0, 2);
  tcase_add_loop_test (tests, retries_of_a_lock_are_one_wait, 0, 2);
  tcase_add_loop_test (tests, killer_holds_no_file_lock, 0, 2);
  tcase_add_test (tests, lone_thread_cannot_get_a_private_lock);
  tcase_add_loop_test (tests, fork_copies_a_held_lock, 0, 2);
  tcase_add_loop_test (tests, runtime_may_report_the_owner, 0, 2);
  tcase_add_test (tests, standstill_shows_its_chain);
}
