/* A pid stands for its process and all its descendants. */
#include <unistd.h>

#include "tests/scenarios/harness/session.h"

#define CROWD 2000

/* Row 0 of a test is root's, and row 1 an ordinary user's. */
static void
take_privilege (int row)
{
  if (row == 0)
    require_tracing ();
  else
    become_ordinary_user ();
  require_recording ();
}

START_TEST (pid_means_old_and_new_descendants)
{
  Process *family, *recorder;
  JsonObject *report;

  take_privilege (_i);
  family = start_service ("family tree");
  recorder = attach (family, "");
  send_input (family, "o");
  told (family, "reaped");
  send_input (family, "fg");
  told (family, "newborn");
  told (family, "latecomer");
  finish (family);
  expect_status (await_exit (recorder), 0);
  report = load_report ("rec");
  expect_lanes (report, "name", "family latecomer leaf middle newborn survivor ward");
  ck_assert_int_gt (number (thread_named (report, "leaf"), "switches"), 0);
  ck_assert_int_eq (number (thread_named (report, "ward"), "start_ns"), 0);
}
END_TEST

START_TEST (no_children_means_that_process_alone)
{
  Process *family, *recorder;

  take_privilege (_i);
  family = start_service ("family tree");
  recorder = attach (family, "--no-children");
  send_input (family, "f");
  told (family, "newborn");
  expect_lanes (detach (recorder), "name", "family");
  finish (family);
}
END_TEST

/* The recording ends by itself only if it hears of every child's exit. */
START_TEST (no_child_is_missed_while_its_parent_forks)
{
  Process *family, *recorder;
  JsonObject *report;
  gint64 n_children;

  take_privilege (_i);
  family = start_service ("family churn");
  recorder = attach (family, "--buffer-size 4M");
  send_input (family, "s");
  n_children = told (family, "children");
  finish (family);
  expect_status (await_exit (recorder), 0);
  report = load_report ("rec");
  ck_assert_int_eq (length (report, "threads"), n_children + 3);
}
END_TEST

START_TEST (thousands_of_processes_get_their_lanes)
{
  Process *family;
  JsonObject *report;

  require_tracing ();
  require_real_cpus ("so many processes take too long");
  family = start_service ("family crowd " G_STRINGIFY (CROWD));
  expect_status (await_exit (attach (family, "-d 50ms")), 0);
  report = load_report ("rec");
  ck_assert_uint_eq (length (report, "threads"), CROWD + 1);
  finish (family);
}
END_TEST

START_TEST (name_means_its_one_tree)
{
  /* No other process on the machine can have this name. */
  const char *name = g_strdup_printf ("tree-%d", getpid ());
  const char *command = g_strdup_printf ("./%s crowd 3", name);
  Process *first, *second;

  require_tracing ();
  copy_program ("family", name);
  first = start_service (command);
  expect_status (finish (start_record ("--no-report -o rec -p %s -d 20ms", name)), 0);
  ck_assert_uint_eq (length (load_report ("rec"), "threads"), 4);
  expect_status (finish (start_record ("--no-report -o rec -p %s -d 20ms --no-children", name)), 0);
  ck_assert_uint_eq (length (load_report ("rec"), "threads"), 1);
  thread_with_tid (load_report ("rec"), first->pid);

  second = start_service (command);
  expect_refusal (
      run ("weft record -p %s", name), 1,
      g_strdup_printf ("among %d,%d\n", MIN (first->pid, second->pid), MAX (first->pid, second->pid)));
}
END_TEST

START_TEST (shell_is_recorded_without_weft)
{
  require_tracing ();
  copy_program ("/bin/sh", "shell");
  succeed ("./shell -c 'weft record %s -p $$; :'", with_engine ("--no-report -o rec -d 20ms"));
  expect_lanes (load_report ("rec"), "name", "shell");
}
END_TEST

START_TEST (target_may_be_a_child_of_weft)
{
  require_tracing ();
  g_file_set_contents (
      "run.sh",
      g_strdup_printf (
          "exec 3<&0; family crowd 2 <&3 >told & until [ -s told ]; do :; done; exec weft record %s -p $!",
          with_engine ("--no-report -o rec -d 20ms")),
      -1, NULL);
  expect_status (await_exit (start ("/bin/sh run.sh")), 0);
  expect_lanes (load_report ("rec"), "name", "family family family");
}
END_TEST

/* A shell under that name stands for sudo, which the guest's tests of privileges run for real. */
START_TEST (sudo_that_waits_for_weft_is_left_out)
{
  require_tracing ();
  copy_program ("/bin/sh", "shell");
  copy_program ("/bin/sh", "sudo");
  succeed ("./shell -c './sudo -c \"weft record %s -p $$; :\"; :'",
           with_engine ("--no-report -o rec -d 20ms"));
  expect_lanes (load_report ("rec"), "name", "shell");
  expect_refusal (run ("./sudo -c 'weft record -p $$; exit $?'"), 1, "its sudo");
}
END_TEST

/* The collector is an orphan, and so a child of the first process, as are the later commands. */
START_TEST (first_process_is_recorded_without_the_session)
{
  JsonObject *report;
  int collector;

  require_tracing ();
  require_namespaces ();
  enter_container ();
  start_service ("family crowd 1");
  collector = start_session ("");
  succeed ("weft attach 1");
  succeed ("weft launch -- family crowd 0");
  report = end_session ();
  ck_assert_ptr_nonnull (find_item (report, "threads", "name", "family"));
  ck_assert_ptr_null (find_item (report, "threads", "name", "weft"));
  for (guint i = 0; i < length (report, "threads"); i++)
    ck_assert_int_ne (number (item (report, "threads", i), "pid"), collector);
}
END_TEST

static guint
count_recorded (void)
{
  return length (session_status (), "processes");
}

START_TEST (session_attaches_and_detaches_trees)
{
  Process *family;

  require_tracing ();
  family = start_service ("family tree");
  start_session (g_strdup_printf ("-p %d", family->pid));
  ck_assert_uint_eq (count_recorded (), 5);
  succeed ("weft attach %s", told_text (family, "leaf"));
  succeed ("weft detach %s", told_text (family, "middle"));
  ck_assert_uint_eq (count_recorded (), 3);
  succeed ("weft detach --no-children %d", family->pid);
  ck_assert_uint_eq (count_recorded (), 2);
  succeed ("vsperfcmd /attach:%s /nochildren", told_text (family, "middle"));
  ck_assert_uint_eq (count_recorded (), 3);
  succeed ("vsperfcmd /attach:%d", family->pid);
  ck_assert_uint_eq (count_recorded (), 5);
  succeed ("vsperfcmd /detach:%d,%s", family->pid, told_text (family, "leaf"));
  ck_assert_uint_eq (count_recorded (), 0);
  end_session ();
  finish (family);
}
END_TEST

START_TEST (descendant_across_sessions_needs_the_flag)
{
  Process *family;

  require_root ();
  require_tracing ();
  if (!g_str_has_prefix (read_text ("/proc/self/sessionid"), "4294967295"))
    skip ("every child stays in this login session");
  family = start_service ("family mixed");
  start_session ("");
  assert_contains (succeed ("weft attach %d", family->pid)->err, "1 process was left out");
  ck_assert_uint_eq (count_recorded (), 2);
  succeed ("weft detach");
  ck_assert_str_eq (succeed ("weft attach --cross-session %d", family->pid)->err, "");
  ck_assert_uint_eq (count_recorded (), 3);
  expect_limit (end_session (), "--cross-session");
}
END_TEST

/* Starts a process of ORDINARY_ID's that has a child of its own and one of root's. */
static Process *
start_with_roots_child (void)
{
  Process *parent;

  require_root ();
  enter_ordinary_home ();
  parent = start_service (
      g_strdup_printf ("/bin/sh -c 'exec 3<&0; /bin/cat <&3 & exec %s family crowd 1'", as_ordinary_user ()));
  return parent;
}

START_TEST (guest_gets_only_its_own_descendants)
{
  Process *parent = start_with_roots_child ();
  const char *guest = as_ordinary_user ();

  require_tracing ();
  start_session ("--user " G_STRINGIFY (ORDINARY_ID));
  assert_contains (succeed ("%s weft attach --cross-session %d", guest, parent->pid)->err,
                   "--user covers only");
  ck_assert_uint_eq (count_recorded (), 2);
  succeed ("weft detach");
  succeed ("weft attach --cross-session %d", parent->pid);
  succeed ("%s weft detach %d", guest, parent->pid);
  ck_assert_uint_eq (count_recorded (), 1);
  end_session ();
}
END_TEST

START_TEST (ordinary_user_is_told_of_a_descendant_that_needs_sudo)
{
  Process *parent = start_with_roots_child ();
  JsonObject *report;

  take_ordinary_ids ();
  require_recording ();
  expect_status (await_exit (attach (parent, "-d 20ms")), 0);
  report = load_report ("rec");
  expect_lanes (report, "name", "family family");
  expect_limit (report, "1 process was left out");
}
END_TEST

START_TEST (options_that_contradict_are_refused)
{
  expect_refusal (run ("weft record --no-children -- true"), 2, "--no-children narrows");
  expect_refusal (run ("weft record --unit a -- true"), 2, "not both");
  expect_refusal (run ("weft record --unit a -p 1"), 2, "one --unit");
  expect_refusal (run ("weft attach --cgroup a --no-children"), 2, "--no-children narrows");
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_cases (tests, pid_means_old_and_new_descendants, 2);
  add_cases (tests, no_children_means_that_process_alone, 2);
  add_cases (tests, no_child_is_missed_while_its_parent_forks, 2);
  add_test (tests, thousands_of_processes_get_their_lanes);
  add_test (tests, name_means_its_one_tree);
  add_test (tests, shell_is_recorded_without_weft);
  add_test (tests, target_may_be_a_child_of_weft);
  add_test (tests, sudo_that_waits_for_weft_is_left_out);
  add_test (tests, first_process_is_recorded_without_the_session);
  add_test (tests, session_attaches_and_detaches_trees);
  add_test (tests, descendant_across_sessions_needs_the_flag);
  add_test (tests, guest_gets_only_its_own_descendants);
  add_test (tests, ordinary_user_is_told_of_a_descendant_that_needs_sudo);
  add_test (tests, options_that_contradict_are_refused);
}
