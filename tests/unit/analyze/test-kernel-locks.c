#include "tests/unit/analyze/analysis.h"

#define MS WEFT_NS_PER_MS
#define END_NS (1000 * MS)
#define APPEND "libc.so.6!pwrite < append@log.c:7 < main"
#define SPINS "rwsem_spin_on_owner < rwsem_down_write_slowpath < down_write < "
#define SLEEPS "schedule < rwsem_down_read_slowpath < down_read_killable < "
#define WRITES "ext4_buffered_write_iter < vfs_write"

static void
sample (Builder *b, gint64 time_ns, int tid, const char *stack, const char *kernel_stack, const char *path)
{
  const guint32 file =
      path != NULL ? weft_definitions_file (b->definitions, WEFT_FILE_REGULAR, path, 0, 0) : 0;

  builder_put (b, time_ns,
               (WeftRecord){ WEFT_RECORD_SAMPLE, .sample = { tid, tid - BUILDER_PID, builder_stack (b, stack),
                                                             TRUE, builder_stack (b, kernel_stack), file } });
}

static Builder *
two_writers (void)
{
  Builder *b = builder_new ("kernel");

  builder_found (b, 0, 100, "writer");
  builder_found (b, 0, 101, "writer");
  for (b->cpu = 0; b->cpu < 2; b->cpu++)
    builder_state (b, 0, 100 + (int) b->cpu, WEFT_SCHED_RUNNING);
  return b;
}

static const struct
{
  const char *stack;
  const char *name; /* NULL for no lock */
} stacks[] = {
  { SPINS WRITES, "inode lock of /log" },
  { "osq_lock < rwsem_down_write_slowpath < down_write < xfs_ilock < xfs_file_buffered_write",
    "inode lock of /log" },
  { SPINS "vm_mmap_pgoff", "mmap_lock" },
  { SLEEPS "lock_mm_and_find_vma < do_user_addr_fault < " WRITES, "mmap_lock" },
  { "mutex_spin_on_owner < __mutex_lock < mutex_lock < fdget_pos < ksys_write", "position lock of /log" },
  { SPINS "path_openat", "inode lock of a folder" },
  { SPINS "unlink_file_vma < __vm_munmap", "kernel lock in unlink_file_vma" },
  { "native_queued_spin_lock_slowpath < _raw_spin_lock < path_openat", "kernel lock in path_openat" },
  { "native_queued_spin_lock_slowpath < _raw_spin_lock < futex_wake" },
  { "down_write < " WRITES },
  { "rwsem_wake < up_write < " WRITES },
  { "rwsem_spin_on_owner" },
};

START_TEST (lock_is_named_by_what_takes_it)
{
  g_autoptr (Builder) b = two_writers ();
  g_auto (Analysis) analysis = { 0 };
  const WeftFinding *finding;

  for (int i = 1; i < 200; i++)
    sample (b, i * MS * 5, 100 + i % 2, APPEND, stacks[_i].stack, "/log");
  analysis = diagnose (b, END_NS, NULL);
  finding = find_finding (&analysis, WEFT_FINDING_LOCK_CONTENTION);
  ck_assert_int_eq (finding != NULL, stacks[_i].name != NULL);
  if (finding != NULL)
    assert_words (finding, object, stacks[_i].name);
}
END_TEST

/* The second writer spends longer on another file, inside the same function of the kernel. */
START_TEST (spinning_names_the_waiter_and_the_holder_and_is_what_a_fix_gains)
{
  g_autoptr (Builder) b = two_writers ();
  g_auto (Analysis) analysis = { 0 };
  g_autofree char *message = NULL;
  const WeftFinding *finding;

  for (int i = 0; i < 500; i++)
    {
      sample (b, i * MS * 2 + 1, 100, APPEND, i % 2 == 0 ? SPINS WRITES : "vfs_write", "/log");
      if (i % 2 == 0)
        sample (b, i * MS * 2 + 2, 101, APPEND, SPINS WRITES, "/log");
      else if (i % 10 == 1)
        sample (b, i * MS * 2 + 2, 101, "libc.so.6!pwrite < compact@log.c:30", "memcpy < " WRITES, "/log");
      else
        sample (b, i * MS * 2 + 2, 101, "libc.so.6!pwrite < dump@log.c:50", "memcpy < " WRITES, "/other");
    }
  analysis = diagnose (b, END_NS, NULL);
  finding = analysis.diagnosis->findings->pdata[0];
  message = weft_finding_message (finding);
  assert_contains (message, "2 threads lose 50% of their time to the kernel's inode lock of /log");
  assert_contains (message,
                   "in append (log.c:7), in the kernel's rwsem_spin_on_owner ← ext4_buffered_write_iter");
  assert_contains (message, "held mostly by the call in compact (log.c:30)");
  ck_assert (finding->gain.low <= 2 && finding->gain.low > 1.7 && finding->gain.high >= 2);
}
END_TEST

START_TEST (passer_by_is_no_victim_and_the_slow_path_is_named)
{
  g_autoptr (Builder) b = two_writers ();
  g_auto (Analysis) analysis = { 0 };
  g_autofree char *message = NULL;

  builder_found (b, 0, 102, "starter");
  builder_state (b, 0, 102, WEFT_SCHED_RUNNING);
  builder_out (b, MS, 102, WEFT_SCHED_UNINTERRUPTIBLE);
  builder_wait (b, MS, 102,
                &(BuilderWait){ "mmap", "start@app.c:3 < main", .kernel_stack = SLEEPS "vm_mmap_pgoff" });
  builder_resume (b, 2 * MS, 102, 100, NULL);
  builder_exit (b, 3 * MS, 102);
  for (int i = 1; i < 200; i++)
    sample (b, i * MS * 5, 100 + i % 2, APPEND, "sched_clock < " SPINS "vm_mmap_pgoff", NULL);
  analysis = diagnose (b, END_NS, NULL);
  message = weft_finding_message (analysis.diagnosis->findings->pdata[0]);
  assert_contains (message, "2 threads lose");
  assert_contains (message, "in the kernel's rwsem_spin_on_owner ← vm_mmap_pgoff");
}
END_TEST

START_TEST (threads_that_each_write_their_own_file_are_healthy)
{
  g_autoptr (Builder) b = two_writers ();
  g_auto (Analysis) analysis = { 0 };

  for (int i = 1; i < 1000; i++)
    sample (b, i * MS, 100 + i % 2, APPEND, i % 7 == 0 ? "down_write < " WRITES : "memcpy < " WRITES,
            i % 2 == 0 ? "/a" : "/b");
  analysis = diagnose (b, END_NS, NULL);
  ck_assert_uint_eq (analysis.diagnosis->findings->len, 0);
}
END_TEST

START_TEST (fault_that_sleeps_on_the_address_space_blames_its_holder_and_not_the_disk)
{
  const BuilderWait fault = { WEFT_SYSCALL_PAGE_FAULT, "fill@cache.c:9 < main",
                              .kernel_stack = SLEEPS "lock_mm_and_find_vma" };
  g_autoptr (Builder) b = two_writers ();
  g_auto (Analysis) analysis = { 0 };
  g_autofree char *message = NULL;

  b->cpu = 1;
  for (gint64 at_ns = 0; at_ns < END_NS; at_ns += 100 * MS)
    {
      builder_out (b, at_ns + 10 * MS, 101, WEFT_SCHED_UNINTERRUPTIBLE);
      builder_wait (b, at_ns + 10 * MS, 101, &fault);
      builder_resume (b, at_ns + 90 * MS, 101, 100, "libc.so.6!fork < save@cache.c:40 < main");
    }
  analysis = diagnose (b, END_NS, NULL);
  message = weft_finding_message (analysis.diagnosis->findings->pdata[0]);
  assert_contains (message, "80% of its time for the kernel's lock on the address space");
  assert_contains (message, "save (cache.c:40) holds it");
  assert_contains (message, "fill (cache.c:9)");
  ck_assert_ptr_null (find_finding (&analysis, WEFT_FINDING_SLOW_IO));
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, lock_is_named_by_what_takes_it, 0, G_N_ELEMENTS (stacks));
  tcase_add_test (tests, spinning_names_the_waiter_and_the_holder_and_is_what_a_fix_gains);
  tcase_add_test (tests, passer_by_is_no_victim_and_the_slow_path_is_named);
  tcase_add_test (tests, threads_that_each_write_their_own_file_are_healthy);
  tcase_add_test (tests, fault_that_sleeps_on_the_address_space_blames_its_holder_and_not_the_disk);
}
