/* --cgroup and --unit. The guest runs these under both versions of cgroups. */
#include <unistd.h>

#include "tests/scenarios/harness/session.h"

#define TOP "/sys/fs/cgroup"

typedef struct
{
  const char *unit;
  const char *path;
  const char *folder;
  const char *inner;
  Process *main, *nested;
} Service;

static void
move (const char *folder, int pid)
{
  ck_assert_int_eq (g_mkdir_with_parents (folder, 0755), 0);
  ck_assert (write_setting (folder, "cgroup.procs", pid));
}

static Process *
start_as (const char *name)
{
  copy_program ("family", name);
  return start_service (g_strdup_printf ("./%s crowd 0", name));
}

/* Laid out as systemd does it, with a process in a nested cgroup that is no relative of the main one. */
static Service
start_unit (void)
{
  Service self = { g_strdup_printf ("shop%d", getpid ()) };

  require_guest ();
  self.path = g_strdup_printf ("/system.slice/%s.service", self.unit);
  self.folder = g_strconcat (TOP, self.path, NULL);
  self.inner = g_strconcat (self.folder, "/jobs/1", NULL);
  self.main = start_as ("main");
  self.nested = start_as ("nested");
  move (self.folder, self.main->pid);
  move (self.inner, self.nested->pid);
  return self;
}

static void
await_recorded (guint n_processes)
{
  while (length (session_status (), "processes") != n_processes)
    g_usleep (10 * G_TIME_SPAN_MILLISECOND);
}

START_TEST (cgroup_and_unit_mean_all_their_processes)
{
  const Service service = start_unit ();
  const char *const choices[][2] = {
    { "--cgroup", service.folder },
    { "--cgroup", service.path },
    { "--unit", service.unit },
  };

  start_as ("outsider");
  /* A user's unit of the same name does not get in the way. */
  g_mkdir_with_parents (g_strdup_printf (TOP "/user.slice/user@1.service/%s.service", service.unit), 0755);
  expect_status (finish (start_record ("--no-report -d 100ms %s %s", choices[_i][0], choices[_i][1])), 0);
  expect_lanes (load_report (service.unit), "name", "main nested");
}
END_TEST

START_TEST (own_cgroup_is_recorded_without_weft)
{
  const Service service = start_unit ();

  copy_program ("/bin/sh", "shell");
  succeed ("./shell -c 'echo $$ >%s/cgroup.procs; weft record %s --unit %s; :'", service.inner,
           with_engine ("--no-report -o rec -d 100ms"), service.unit);
  expect_lanes (load_report ("rec"), "name", "main nested shell");
}
END_TEST

START_TEST (session_follows_who_joins_and_leaves)
{
  const Service service = start_unit ();
  Process *joiner = start_as ("joiner"), *again = start_as ("again");

  start_session (g_strconcat ("--unit ", service.unit, NULL));
  send_input (service.main, "f");
  await_recorded (3);
  move (g_strconcat (service.folder, "/new", NULL), joiner->pid);
  await_recorded (4);
  move (TOP, joiner->pid);
  await_recorded (3);

  /* What was detached stays out, and a service that is started again comes back. */
  succeed ("weft detach %d", service.nested->pid);
  finish (service.main);
  await_recorded (0);
  move (service.folder, again->pid);
  await_recorded (1);
  succeed ("vsperfcmd /detach /unit:%s.service", service.unit);
  ck_assert_uint_eq (length (session_status (), "processes"), 0);
  expect_lanes (end_session (), "name", "again joiner main nested newborn");
}
END_TEST

START_TEST (guest_gets_only_its_own_members)
{
  const char *guest;
  Service service;

  require_guest ();
  enter_ordinary_home ();
  guest = as_ordinary_user ();
  service = start_unit ();
  start_session ("--user " G_STRINGIFY (ORDINARY_ID));
  expect_refusal (run ("%s weft attach --cross-session --unit %s", guest, service.unit), 1,
                  "--user covers only");
  move (service.inner, start_service (g_strconcat (guest, " family crowd 0", NULL))->pid);
  assert_contains (succeed ("%s weft attach --cross-session --unit %s", guest, service.unit)->err,
                   "2 processes were left out");
  move (service.inner, start_as ("roots")->pid);
  move (service.inner, start_service (g_strconcat (guest, " family crowd 0", NULL))->pid);
  await_recorded (2);
  expect_lanes (end_session (), "name", "family family");
}
END_TEST

START_TEST (missing_or_empty_cgroup_is_refused)
{
  require_guest ();
  g_mkdir_with_parents (TOP "/a.scope/twin.service", 0755);
  g_mkdir_with_parents (TOP "/b.scope/twin.service", 0755);
  expect_refusal (run ("weft record --cgroup /tmp"), 1, "there is no cgroup");
  expect_refusal (run ("weft record --cgroup /../../../tmp"), 1, "there is no cgroup");
  expect_refusal (run ("weft record --unit absent"), 1, "no running unit");
  expect_refusal (run ("weft record --unit twin"), 1, TOP "/b.scope/twin.service");
  expect_refusal (finish (start_record ("--cgroup /a.scope")), 1, "has no process");
}
END_TEST

START_TEST (cgroups_and_units_are_completed)
{
  const Service service = start_unit ();

  assert_contains (succeed ("weft --complete record --unit shop")->out,
                   g_strconcat (service.unit, ".service\n", NULL));
  assert_contains (succeed ("weft --complete attach --cgroup /sys")->out, service.path);
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_cases (tests, cgroup_and_unit_mean_all_their_processes, 3);
  add_test (tests, own_cgroup_is_recorded_without_weft);
  add_test (tests, session_follows_who_joins_and_leaves);
  add_test (tests, guest_gets_only_its_own_members);
  add_test (tests, cgroups_and_units_are_completed);
  add_test (tests, missing_or_empty_cgroup_is_refused);
}
