/* Weft beside the rest of a machine: other profilers, priorities, and a container's idea of the CPUs. */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/scenarios/harness/session.h"

#define RING_PAGES 8

/* Listens for this thread's mappings, as `perf record` would. The kernel tells the newest listener first, and
 * those of a whole CPU before those of a thread. */
static const struct perf_event_mmap_page *
listen_for_mappings (pid_t tid, int cpu, gboolean wants_build_ids)
{
  struct perf_event_attr attr = { PERF_TYPE_SOFTWARE,         sizeof attr, PERF_COUNT_SW_DUMMY,
                                  .exclude_kernel = 1,        .mmap = 1,   .mmap2 = 1,
                                  .build_id = wants_build_ids };
  const int fd = (int) syscall (SYS_perf_event_open, &attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
  void *ring =
      mmap (NULL, (size_t) (1 + RING_PAGES) * getpagesize (), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

  if (ring == MAP_FAILED)
    skip ("perf cannot listen for mappings here");
  return ring;
}

static void
stay_on (int cpu)
{
  cpu_set_t one;

  CPU_ZERO (&one);
  CPU_SET (cpu, &one);
  ck_assert_int_eq (sched_setaffinity (0, sizeof one, &one), 0);
}

static gboolean
is_told_of_build_id (void)
{
  const struct perf_event_mmap_page *ring = listen_for_mappings (0, -1, FALSE);
  const struct perf_event_header *header =
      (const struct perf_event_header *) ((const char *) ring + ring->data_offset);

  ck_assert (mmap (NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, open ("/proc/self/exe", O_RDONLY), 0)
             != MAP_FAILED);
  ck_assert_uint_eq (header->type, PERF_RECORD_MMAP2);
  return (header->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) != 0;
}

START_TEST (other_listeners_get_no_build_ids_that_they_did_not_ask_for)
{
  Process *recorder;

  require_tracing ();
  if (is_told_of_build_id ())
    skip ("another profiler asks for build ids");
  recorder = attach (start_service ("service"), "");
  ck_assert (!is_told_of_build_id ());
  detach (recorder);
}
END_TEST

/* Such a listener would harm the other profilers of a real machine. */
START_TEST (listener_that_asks_for_build_ids_costs_no_names)
{
  JsonObject *report;

  require_guest ();
  start_session ("");
  stay_on (sched_getcpu ());
  listen_for_mappings (-1, sched_getcpu (), TRUE);
  succeed ("weft launch -- brief-inside");
  await_wait_in ("rec", "work_inside");
  report = end_session ();
  wait_in (report, item (report, "threads", 0), "work_inside");
}
END_TEST

START_TEST (launched_command_has_the_priority_of_its_caller)
{
  const int nice = getpriority (PRIO_PROCESS, 0) + 3 * _i;
  const char *stat;

  require_recording ();
  ck_assert_int_eq (setpriority (PRIO_PROCESS, 0, nice), 0);
  stat = record ("/bin/cat /proc/self/stat").process->out;
  ck_assert_str_eq (g_strsplit (stat, " ", -1)[18], g_strdup_printf ("%d", nice));
}
END_TEST

/* As root or as an ordinary user, whose ways to ask the kernel differ. */
START_TEST (cpu_that_a_container_hides_is_recorded)
{
  const long n_cpus = sysconf (_SC_NPROCESSORS_ONLN);
  cpu_set_t allowed;
  JsonObject *report;
  int last = CPU_SETSIZE - 1;

  require_two_cpus ();
  require_namespaces ();
  ck_assert (keep_mounts_private ());
  ck_assert (g_file_set_contents ("stat", "cpu  1 0 1 9 0 0 0 0 0 0\ncpu0 1 0 1 9 0 0 0 0 0 0\n", -1, NULL)
             && g_file_set_contents ("online", "0\n", -1, NULL));
  ck_assert_int_eq (mount ("stat", "/proc/stat", NULL, MS_BIND, NULL), 0);
  ck_assert_int_eq (mount ("online", "/sys/devices/system/cpu/online", NULL, MS_BIND, NULL), 0);
  ck_assert_int_eq (sched_getaffinity (0, sizeof allowed, &allowed), 0);
  while (!CPU_ISSET (last, &allowed))
    last--;
  stay_on (last);
  if (_i == 1)
    become_ordinary_user ();
  require_recording ();

  report = record ("brief-inside").report;
  expect_between (number (report, "cpus"), _i == 0 ? n_cpus : CPU_COUNT (&allowed), n_cpus);
  ck_assert_int_eq (state_ns (item (report, "threads", 0), "unknown"), 0);
  ck_assert_int_gt (state_ns (item (report, "threads", 0), "running"), 0);
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_test (tests, other_listeners_get_no_build_ids_that_they_did_not_ask_for);
  add_test (tests, listener_that_asks_for_build_ids_costs_no_names);
  add_cases (tests, launched_command_has_the_priority_of_its_caller, 2);
  add_cases (tests, cpu_that_a_container_hides_is_recorded, 2);
}
