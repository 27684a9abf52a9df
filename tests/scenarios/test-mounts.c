/* Targets whose files are on a mount that has a server, or layers. A test of a dead one fails by never
 * ending. */
#include <signal.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/scenarios/harness/session.h"

#define N_SERVICE_THREADS 6

static const char *const deaths[] = { "s", "h" };

/* Serves the folder "served" at "net". */
static Process *
start_server (void)
{
  require_tracing ();
  require_root ();
  if (!keep_mounts_private () || access ("/dev/fuse", R_OK | W_OK) != 0)
    skip ("FUSE cannot be mounted");
  ck_assert (mkdir ("served", 0755) == 0 && mkdir ("net", 0755) == 0);
  copy_program ("service", "served/service");
  return start_service ("fileserver net served");
}

static void
order (Process *server, const char *letter)
{
  static int n_orders;

  send_input (server, letter);
  told_text (server, "did-%d", ++n_orders);
}

static JsonObject *
record_briefly (const Process *target)
{
  JsonObject *report;

  expect_status (finish (start_record ("--no-report -o rec -p %d -d 100ms", target->pid)), 0);
  report = load_report ("rec");
  ck_assert (flag (report, "complete"));
  return report;
}

static void
expect_named_worker (JsonObject *report)
{
  expect_whole_stack (wait_in (report, thread_named (report, "worker"), "wait_for_good"), "worker_main");
}

START_TEST (program_on_a_dead_mount_has_lanes_and_is_named_in_the_limits)
{
  Process *server = start_server ();
  Process *service = start_service ("net/service");
  JsonObject *report;

  order (server, deaths[_i]);
  report = record_briefly (service);
  ck_assert_uint_eq (length (report, "threads"), N_SERVICE_THREADS);
  ck_assert_int_gt (state_ns (thread_named (report, "stuck"), "sync"), 0);
  expect_limit (report, "its file system did not answer");
  expect_limit (report, "/net/service”");
}
END_TEST

START_TEST (mount_that_dies_in_mid_recording_costs_no_names)
{
  Process *server = start_server ();
  Process *service = start_service ("net/service");
  Process *recorder = attach (service, "");

  await_wait_in ("rec", "wait_for_good");
  /* A page of it that had left the cache could not be read again. */
  ck_assert_ptr_null (strstr (read_text (g_strdup_printf ("/proc/%d/maps", recorder->pid)), "/net/service"));
  order (server, "h");
  send_input (service, "w");
  told_text (service, "worked_ns");
  await_wait_in ("rec", "worker_main");
  expect_status (finish (service), 0);
  expect_status (await_exit (recorder), 0);
  expect_named_worker (load_report ("rec"));
}
END_TEST

START_TEST (mount_that_comes_back_gives_its_names)
{
  Process *server = start_server ();
  Process *service = start_service ("net/service");
  Process *recorder;
  JsonObject *report;

  order (server, "s");
  recorder = attach (service, "");
  order (server, "r");
  await_wait_in ("rec", "wait_for_good");
  send_input (service, "w");
  told_text (service, "worked_ns");
  expect_status (finish (service), 0);
  expect_status (await_exit (recorder), 0);
  report = load_report ("rec");
  expect_named_worker (report);
  ck_assert (!has_limit (report, "did not answer"));
  expect_limit (report, "could only be read later");
}
END_TEST

START_TEST (other_targets_of_a_session_keep_their_events)
{
  Process *server = start_server ();
  Process *stranded = start_service ("net/service");
  Process *healthy;
  JsonObject *report;

  start_session ("");
  order (server, "h");
  succeed ("weft attach %d", stranded->pid);
  healthy = start_service ("service");
  succeed ("weft attach %d", healthy->pid);
  succeed ("weft detach %d", stranded->pid);
  send_input (healthy, "w");
  told_text (healthy, "worked_ns");
  expect_status (finish (healthy), 0);
  report = end_session ();
  ck_assert_int_eq (number (report, "lost_events"), 0);
  ck_assert_uint_eq (length (report, "threads"), (gsize) 2 * N_SERVICE_THREADS);
  ck_assert_ptr_nonnull (strstr (succeed ("weft report --json rec")->out, "\"worker_main\""));
  expect_limit (report, "/net/service”");
}
END_TEST

START_TEST (program_that_is_overwritten_on_its_server_has_its_new_names)
{
  Process *server = start_server ();
  JsonObject *report;

  copy_program ("brief-inside", "served/brief");
  start_session ("");
  succeed ("weft launch -- net/brief");
  await_wait_in ("rec", "work_inside");
  copy_program ("brief-outside", "served/brief");
  succeed ("weft launch -- net/brief");
  await_wait_in ("rec", "work_outside");
  report = end_session ();
  wait_in (report, item (report, "threads", 0), "work_inside");
  wait_in (report, item (report, "threads", 1), "work_outside");
  expect_status (finish (server), 0);
}
END_TEST

START_TEST (dead_folder_of_debug_files_costs_only_those)
{
  Process *server = start_server ();
  Process *service = start_service ("service");
  JsonObject *report;

  g_setenv ("WEFT_DEBUG_DIRS", scratch_path ("net"), TRUE);
  order (server, "h");
  report = record_briefly (service);
  expect_whole_stack (wait_in (report, thread_named (report, "stuck"), "wait_for_good"), "stuck_main");
  expect_limit (report, "/net/.build-id/");
}
END_TEST

/* The server is alive, dies before the recording, or dies during it. */
START_TEST (perf_map_on_a_server_is_read_while_that_answers)
{
  Process *server = start_server ();
  Process *target = start_service ("stranded jit net");
  const char *name = g_strdup_printf ("perf-%d.map", target->pid);
  Process *recorder;
  JsonObject *report;

  ck_assert (g_file_set_contents (g_strconcat ("served/", name, NULL),
                                  g_strdup_printf ("%s 10 generated\n", told_text (target, "code")), -1,
                                  NULL));
  if (_i == 1)
    order (server, "h");
  recorder = attach (target, "");
  while (_i != 1 && strstr (succeed ("weft report --json rec")->out, "\"generated\"") == NULL)
    g_usleep (50 * G_TIME_SPAN_MILLISECOND);
  if (_i == 2)
    order (server, "h");
  report = detach (recorder);
  ck_assert_int_eq (find_item (report, "functions", "function", "generated") != NULL, _i != 1);
  ck_assert_int_eq (has_limit (report, name), _i != 0);
}
END_TEST

START_TEST (read_of_a_dead_file_is_named)
{
  Process *server = start_server ();
  Process *target = start_service ("stranded read net/service");
  JsonObject *report, *wait;

  order (server, "s");
  send_input (target, "g");
  told_text (target, "stuck");
  report = record_briefly (target);
  wait = wait_in (report, thread_named (report, "reader"), "read_source");
  ck_assert_msg (g_str_has_suffix (text (wait, "object"), "/net/service"), "%s", show (wait));
}
END_TEST

START_TEST (memory_that_maps_a_dead_file_holds_nothing_up)
{
  Process *server = start_server ();
  Process *target = start_service (_i == 0 ? "stranded stack net/service" : "stranded lock net/service");
  JsonObject *report;

  order (server, "s");
  send_input (target, "g");
  told_text (target, "stuck");
  report = record_briefly (target);
  if (_i == 1 && strstr (read_text (g_strdup_printf ("/proc/%d/status", target->pid)), "Threads:\t2\n"))
    skip ("this kernel unlocks the address space while /proc/PID/mem waits for a page");
  ck_assert_uint_eq (length (report, "threads"), 2 + _i);
  expect_limit (report, g_strdup_printf ("the memory of process %d", target->pid));
}
END_TEST

/* The kernel reports the inode of a layer's file, which is not the one that stat() gives. */
START_TEST (program_in_an_overlay_has_names)
{
  static const char *const folders[] = { "lower", "upper", "work", "merged" };
  Process *recorder;

  require_tracing ();
  require_namespaces ();
  ck_assert (keep_mounts_private ());
  for (guint i = 0; i < G_N_ELEMENTS (folders); i++)
    ck_assert_int_eq (mkdir (folders[i], 0755), 0);
  if (_i == 2)
    ck_assert_int_eq (mount ("layer", "lower", "tmpfs", 0, NULL), 0);
  copy_program ("service", "lower/service");
  if (mount ("overlay", "merged", "overlay", 0, "lowerdir=lower,upperdir=upper,workdir=work,xino=on") != 0)
    skip ("overlayfs cannot be mounted here");
  if (_i == 1)
    ck_assert_int_eq (chmod ("merged/service", 0700), 0);
  recorder = start_record ("--no-report -o rec -- merged/service");
  told_text (recorder, "ready");
  await_file (recorder, "rec.weft");
  await_wait_in ("rec", "wait_for_good");
  expect_status (finish (recorder), 0);
  ck_assert (!has_limit (load_report ("rec"), "has no names"));
  ck_assert (umount ("merged") == 0 && (_i != 2 || umount ("lower") == 0));
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_cases (tests, program_on_a_dead_mount_has_lanes_and_is_named_in_the_limits, G_N_ELEMENTS (deaths));
  add_test (tests, mount_that_dies_in_mid_recording_costs_no_names);
  add_test (tests, mount_that_comes_back_gives_its_names);
  add_test (tests, other_targets_of_a_session_keep_their_events);
  add_test (tests, program_that_is_overwritten_on_its_server_has_its_new_names);
  add_test (tests, dead_folder_of_debug_files_costs_only_those);
  add_cases (tests, perf_map_on_a_server_is_read_while_that_answers, 3);
  add_test (tests, read_of_a_dead_file_is_named);
  add_cases (tests, memory_that_maps_a_dead_file_holds_nothing_up, 2);
  add_cases (tests, program_in_an_overlay_has_names, 3);
}
