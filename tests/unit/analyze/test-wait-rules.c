#include "analyze/timeline/wait-rules.h"
#include "tests/unit/analyze/analysis.h"

/* The stacks are those of glibc 2.36, in which internal frames have no name. */
#define INNER "libc.so.6! < "
#define LIBC "libc.so.6!"
#define STD_WAIT LIBC "syscall < std::__detail::__platform_wait<int> < "
#define STD_POOL "std::__detail::__waiter_pool_base::_S_for(void const*)::__w"

static const struct
{
  BuilderWait wait;
  const char *kind;
  const char *object;
  WeftSchedState state; /* sleeping unless given */
} waits[] = {
  { { "futex", INNER LIBC "pthread_mutex_lock < f", 0x80, 0x10, "ledger_lock" }, "mutex", "ledger_lock" },
  { { "futex", INNER LIBC "pthread_mutex_lock < f", 0x80, 0x10, "stats", 0x40 }, "mutex", "stats+0x40" },
  { { "futex", INNER LIBC "pthread_mutex_lock < f", 0x80, 0x7f10 }, "mutex", "0x7f10" },
  { { "futex", INNER INNER "f", 0x189, .owner = 101 }, "mutex" },
  { { "futex", INNER "f", 0x00, .owner = 101 }, "mutex" },
  { { "futex", INNER LIBC "malloc < f", 0x80 }, "mutex" },
  { { "futex", INNER LIBC "pthread_cond_wait < f", 0x189 }, "condvar" },
  { { "futex", INNER LIBC "pthread_cond_clockwait < f", 0x89 }, "condvar" },
  { { "futex", INNER LIBC "___pthread_cond_timedwait64 < f", 0x189 }, "condvar" },
  { { "futex", INNER INNER LIBC "pthread_cond_wait < f", 0x80 }, "mutex" },
  { { "futex", INNER LIBC "__pthread_rwlock_wrlock < f", 0x189, .owner = 101 }, "rwlock" },
  { { "futex", LIBC "pthread_barrier_wait < f", 0x80, 0x14, "round_end", 4 }, "barrier", "round_end" },
  { { "futex", STD_WAIT "std::__tree_barrier<std::__empty_completion>::wait < f", 0, 0x740, STD_POOL, 0x40 },
    "barrier",
    "0x740" },
  { { "futex", STD_WAIT "f", 0, 0x740, STD_POOL, 0x40 }, "futex", "0x740" },
  { { "futex", STD_WAIT "std::__atomic_semaphore::_M_acquire < f", 0, 0x10, "slots" }, "semaphore", "slots" },
  { { "futex", INNER INNER "f", 0x189 }, "semaphore" },
  { { "futex", INNER INNER "f", 0x109 }, "semaphore" },
  { { "futex", LIBC "__futex_abstimed_wait_common < " LIBC "__new_sem_wait_slow64 < f", 0x189 },
    "semaphore" },
  { { "futex", INNER INNER "f", 0x109, 0x20, .owner = 101 }, "join", "worker (101)" },
  { { "futex", LIBC "__futex_abstimed_wait_common < " LIBC "__pthread_clockjoin_ex < f", 0x109, 0x20 },
    "join",
    "0x20" },
  { { "futex", INNER INNER "f", 0x109 | WEFT_OPERATION_THREAD_STATE, 0x28 }, "join", "0x28" },
  { { "futex", INNER INNER "f", 0x109 | WEFT_OPERATION_THREAD_STATE, 0x28, .owner = 101 },
    "join",
    "worker (101)" },
  { { "futex", INNER INNER "f", 0x109, 0x28, .owner = 101 }, "join", "0x28" },
  { { "futex", LIBC "syscall < f", 0x109, 0x20, .owner = 101 }, "futex", "0x20" },
  { { "futex", INNER LIBC "pthread_cond_wait < f", 0x189, 0x102c }, "condvar", "0x1000" },
  { { "futex", INNER INNER INNER LIBC "pthread_cond_wait < f", 0x189, 0x1024 }, "condvar", "0x1000" },
  { { "futex", INNER INNER INNER LIBC "pthread_cond_wait < f", 0x189, 0x48, "pool", 0x48 },
    "condvar",
    "pool+0x28" },
  { { "futex_wait", LIBC "syscall < f", 0, 0x10, "turn" }, "futex", "turn" },
  { { "frozen" }, "stopped", "in a frozen cgroup" },
  { { "futex", INNER "...", 0x189 }, "futex" },
  { { "futex", NULL, 0x80 }, "futex" },
  { { "futex", LIBC "syscall < std::sys::futex_wait", 0x89 }, "futex" },
  { { "futex", LIBC "syscall < handler < " INNER LIBC "pthread_cond_wait < f", 0x80 }, "futex" },
  { { "read", .file_type = WEFT_FILE_REGULAR, .file = "/srv/db" }, "file", "/srv/db" },
  { { "write", .file_type = WEFT_FILE_PIPE, .file = "pipe:[7]" }, "pipe", "pipe:[7]" },
  { { "readv", .file_type = WEFT_FILE_SOCKET, .file = "peer:80" }, "socket", "peer:80" },
  { { "read", .file_type = WEFT_FILE_TERMINAL }, "terminal" },
  { { "read", .file_type = WEFT_FILE_ANONYMOUS, .file = "[eventfd]" }, "semaphore", "[eventfd]" },
  { { "read", .file_type = WEFT_FILE_ANONYMOUS, .file = "[timerfd]" }, "sleep", "[timerfd]" },
  { { "read", .file_type = WEFT_FILE_ANONYMOUS, .file = "[signalfd]" }, "signal", "[signalfd]" },
  { { "read" }, "other" },
  { { "read" }, "file", NULL, WEFT_SCHED_UNINTERRUPTIBLE },
  { { "fdatasync", .file_type = WEFT_FILE_REGULAR, .file = "/srv/db" }, "fsync", "/srv/db" },
  { { "fcntl", .operation = 7, .file_type = WEFT_FILE_REGULAR }, "file_lock" },
  { { "flock", .file_type = WEFT_FILE_REGULAR }, "file_lock" },
  { { "accept4" }, "socket" },
  { { "wait4" }, "child" },
  { { "io_uring_enter" }, "async" },
  { { "epoll_wait", .file_type = WEFT_FILE_ANONYMOUS }, "poll" },
  { { "pselect6" }, "poll" },
  { { "clock_nanosleep" }, "sleep" },
  { { "restart_syscall", LIBC "clock_nanosleep < f" }, "sleep" },
  { { "rt_sigtimedwait" }, "signal" },
  { { "page_fault" }, "page_fault", NULL, WEFT_SCHED_UNINTERRUPTIBLE },
  { { "munmap" }, "memory", NULL, WEFT_SCHED_UNINTERRUPTIBLE },
  { { "futex", .address = 0x10 }, "stopped", NULL, WEFT_SCHED_STOPPED },
  { { "futex", .address = 0x10 }, "preempted", NULL, WEFT_SCHED_PREEMPTED },
  { { "page_fault" }, "preempted", NULL, WEFT_SCHED_PREEMPTED },
  { { "sched_yield" }, "yielded", NULL, WEFT_SCHED_PREEMPTED },
  { { "not\xff a call" }, "other" },
};

START_TEST (wait_gets_its_kind_and_object)
{
  g_autoptr (Builder) b = builder_new ("rules");
  g_auto (Analysis) analysis = { 0 };
  const WeftWaitTotal *wait;

  builder_found (b, 0, 100, "main");
  builder_found (b, 0, 101, "worker");
  builder_out (b, 10, 100, waits[_i].state != WEFT_SCHED_UNKNOWN ? waits[_i].state : WEFT_SCHED_SLEEPING);
  builder_wait (b, 10, 100, &waits[_i].wait);
  analysis = analyze (b, 50, NULL);
  wait = weft_summary_waits (analysis.summary)->pdata[0];
  ck_assert_str_eq (weft_kind_name (wait->cause->kind), waits[_i].kind);
  ck_assert_pstr_eq (wait->cause->object, waits[_i].object);
}
END_TEST

static WeftWaitRules *
load_rules (const char *text, GError **error)
{
  g_autofree char *path = scratch_path ("my.ini");

  ck_assert (g_file_set_contents (path, text, -1, NULL));
  return weft_wait_rules_new ((const char *[]){ path, NULL }, TRUE, error);
}

START_TEST (depth_lets_a_rule_see_a_runtime_above_libc)
{
  g_autoptr (Builder) b = builder_new ("rules");
  const guint32 near = builder_stack (b, INNER "libvm.so!Monitor::enter < f");
  const guint32 far = builder_stack (b, INNER "f < libvm.so!Monitor::enter");
  g_autoptr (WeftRecording) recording = builder_finish (b, 1);
  g_autoptr (WeftWaitRules) rules = load_rules ("[vm]\nkind=monitor\nfunction=Monitor::*\ndepth=2\n", NULL);
  WeftWaitFacts facts = { WEFT_SCHED_SLEEPING };

  facts.stack = weft_dictionary_stack (weft_recording_dictionary (recording), near);
  ck_assert_int_eq (weft_wait_rules_classify (rules, &facts).cause.kind, WEFT_KIND_MONITOR);
  facts.stack = weft_dictionary_stack (weft_recording_dictionary (recording), far);
  ck_assert_int_eq (weft_wait_rules_classify (rules, &facts).cause.kind, WEFT_KIND_OTHER);
}
END_TEST

static const char *const faulty_rules[][2] = {
  { "[r]\nsyscall=read\n", "rule [r] says nothing" },
  { "[r]\nkind=lock\n", "rule [r] cannot have kind=lock" },
  { "[r]\nkind=pipe\nsycall=read\n", "rule [r] cannot have sycall=read" },
  { "[r]\nkind=pipe\noperation=1;x\n", "rule [r] cannot have operation=x" },
  { "[r]\nkind=pipe\n[r]\nkind=file\n", "two rules have one name" },
  { "[r]\npurpose=idle\nfunction=a\nfunction=b\n", "a key twice" },
  { "\xff\xfe[", "is not UTF-8" },
  { "[r]\nkind=pipe\nfile=fifo\n", "rule [r] cannot have file=fifo" },
};

START_TEST (faulty_rule_is_named)
{
  g_autoptr (GError) error = NULL;

  ck_assert_ptr_null (load_rules (faulty_rules[_i][0], &error));
  assert_contains (error->message, "my.ini: ");
  assert_contains (error->message, faulty_rules[_i][1]);
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, wait_gets_its_kind_and_object, 0, G_N_ELEMENTS (waits));
  tcase_add_test (tests, depth_lets_a_rule_see_a_runtime_above_libc);
  tcase_add_loop_test (tests, faulty_rule_is_named, 0, G_N_ELEMENTS (faulty_rules));
}
