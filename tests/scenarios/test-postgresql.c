/* A real PostgreSQL server, in a pid namespace of its own. */
#include <glob.h>
#include <signal.h>
#include <sys/stat.h>

#include "tests/scenarios/harness/live.h"

static char *programs;
static char *data; /* also has the socket */

static Process *
start_server (void)
{
  const char *as_user = "/usr/bin/setpriv --reuid=" G_STRINGIFY (ORDINARY_ID) " --regid=" G_STRINGIFY (
      ORDINARY_ID) " --clear-groups";
  const char *chosen = g_getenv ("WEFT_TEST_POSTGRESQL");
  Process *server;
  static glob_t found;

  require_tracing ();
  require_namespaces ();
  if (glob (chosen != NULL ? chosen : "/usr/lib/postgresql/*/bin", 0, NULL, &found) != 0)
    skip ("PostgreSQL is not installed");
  programs = found.gl_pathv[found.gl_pathc - 1];
  data = scratch_path ("data");
  if (chmod (".", 0755) != 0 || mkdir (data, 0700) != 0 || chown (data, ORDINARY_ID, ORDINARY_ID) != 0)
    skip ("there is no other user to become");
  expect_status (run ("%s %s/initdb -N -A trust -U tester --no-locale -D data", as_user, programs), 0);
  server = start ("/usr/bin/unshare --pid --kill-child %s %s/postgres -D data -k %s -c listen_addresses= -c "
                  "fsync=off -c deadlock_timeout=1h",
                  as_user, programs, data);
  while (run ("%s/pg_isready -h %s", programs, data)->status != 0)
    g_usleep (20 * G_TIME_SPAN_MILLISECOND);
  return server;
}

static Process *
open_session (void)
{
  return start ("%s/psql -XqAt -F ' ' -h %s -U tester postgres", programs, data);
}

/* Returns once the server shows that many sessions waiting for a lock. */
static void
await_waiters (Process *session, int count)
{
  static int n_asked;

  do
    send_input (session,
                g_strdup_printf ("select 'n%d', count(*) from pg_locks where not granted;\n", ++n_asked));
  while (told (session, "n%d", n_asked) != count);
}

/* Two sessions have read a table, an ALTER TABLE waits for them, and a third reader waits behind that. The
 * first commits during the recording, which wakes nobody. */
START_TEST (the_verdict_names_the_backend_that_still_blocks_the_others)
{
  Process *server = start_server ();
  Process *first = open_session ();
  Process *second = open_session ();
  Process *recorder;
  JsonObject *report, *hang;
  gint64 blocker;

  send_input (first, "create table secret_plans (n int); begin; select 'pid', pg_backend_pid(), count(*) "
                     "from secret_plans;\n");
  told (first, "pid");
  send_input (second, "begin; select 'pid', pg_backend_pid(), count(*) from secret_plans;\n");
  blocker = told (second, "pid");
  send_input (open_session (), "alter table secret_plans add m int;\n");
  await_waiters (first, 1);
  send_input (open_session (), "table secret_plans;\n");
  await_waiters (first, 2);
  recorder = attach (server, "");
  await_wait_in ("rec", "ProcSleep");
  send_input (first, "commit;\n");
  g_usleep (1200 * G_TIME_SPAN_MILLISECOND);
  report = detach (recorder);
  kill (server->pid, SIGKILL);

  hang = expect_first_finding (report, "hang", NULL, "Lock: relation");
  ck_assert_uint_eq (length (hang, "tids"), 2);
  assert_contains (text (hang, "message"), "(Client: ClientRead)");
  assert_contains (text (hang, "advice"), g_strdup_printf ("pg_terminate_backend(%d)", (int) blocker));
  ck_assert_ptr_nonnull (find_item (report, "waits", "event", "Activity: WalWriterMain"));
  ck_assert_ptr_null (strstr (run ("weft report --json rec")->out, "secret_plans"));
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_test (tests, the_verdict_names_the_backend_that_still_blocks_the_others);
}
