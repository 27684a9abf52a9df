/* The finer facts of a wait, as the analyzer's own structures have them. */
#include <signal.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/timeline/summary.h"
#include "tests/scenarios/harness/live.h"

/* Long enough for the collector to look at each thread that waits. */
#define HOLD_US (is_guest () ? 3 * G_USEC_PER_SEC : 300000)

/* Of the recording "rec", costliest first. */
static const GPtrArray *
load_waits (void)
{
  g_autoptr (GError) error = NULL;
  WeftRecording *recording = weft_recording_open ("rec", &error);
  WeftTimeline *timeline = recording != NULL ? weft_timeline_new (recording, &WEFT_FILTER_ALL, &error) : NULL;
  WeftSummary *summary = timeline != NULL ? weft_summary_new (timeline, &error) : NULL;

  assert_no_error (error);
  return weft_summary_waits (summary);
}

/* The costliest wait of the thread, other than for a CPU or for memory. */
static const WeftWaitTotal *
main_wait (const GPtrArray *waits, const char *thread)
{
  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];
      const WeftState state = weft_kind_state (wait->cause->kind);

      if (g_str_equal (wait->thread->name, thread) && state != WEFT_STATE_READY && state != WEFT_STATE_MEMORY)
        return wait;
    }
  ck_abort_msg ("%s never waits", thread);
}

/* The waits begin during the recording, or with @is_attached before it. */
static const GPtrArray *
record_service (const char *command, gboolean is_attached)
{
  Process *service, *recorder;

  require_tracing ();
  service = is_attached ? start_service (command) : start_record ("-o rec -- %s", command);
  recorder = is_attached ? attach (service, "") : NULL;
  told_text (service, "ready");
  g_usleep (HOLD_US);
  if (is_attached)
    detach (recorder);
  expect_status (finish (service), 0);
  return load_waits ();
}

START_TEST (call_tells_its_timeout_and_its_word)
{
  const GPtrArray *waits = record_service ("facts calls", _i);
  guint n_seen = 0;

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];
      const char *name = wait->thread->name;

      if ((name[0] != '+' && name[0] != '-') || wait != main_wait (waits, name))
        continue;
      n_seen++;
      ck_assert_msg (wait->cause->timed == (name[0] == '+') && wait->cause->untimed == (name[0] == '-'),
                     "%s has timed=%d, untimed=%d", name, wait->cause->timed, wait->cause->untimed);
      if (!g_str_has_prefix (name + 1, "futex"))
        continue;
      ck_assert_int_eq (wait->cause->kind, WEFT_KIND_FUTEX);
      ck_assert_pstr_eq (wait->cause->object, "turn");
    }
  /* An older kernel lacks the last three of the eleven calls. */
  ck_assert_uint_ge (n_seen, 16);
}
END_TEST

START_TEST (socket_tells_its_role)
{
  static const struct
  {
    const char *thread;
    WeftSocketRole role;
  } sockets[] = {
    { "tcp-listening", WEFT_SOCKET_LISTENING }, { "tcp-accepted", WEFT_SOCKET_ACCEPTED },
    { "tcp-connected", WEFT_SOCKET_CONNECTED }, { "unix-listening", WEFT_SOCKET_LISTENING },
    { "unix-accepted", WEFT_SOCKET_ACCEPTED },  { "unix-connected", WEFT_SOCKET_CONNECTED },
    { "unix-pair", WEFT_SOCKET_UNKNOWN },
  };
  const GPtrArray *waits = record_service ("facts sockets", _i);

  for (gsize i = 0; i < G_N_ELEMENTS (sockets); i++)
    {
      const WeftFile *file = main_wait (waits, sockets[i].thread)->cause->file;

      ck_assert_msg (file != NULL && file->type == WEFT_FILE_SOCKET, "%s has no socket", sockets[i].thread);
      /* The guest lacks the module unix_diag, which tells of a socket that BPF has not seen. */
      if (file->role == WEFT_SOCKET_UNKNOWN && sockets[i].thread[0] == 'u' && is_guest ())
        continue;
      ck_assert_msg (file->role == sockets[i].role, "%s has role %d", sockets[i].thread, file->role);
    }
}
END_TEST

START_TEST (waker_tells_its_system_call)
{
  static const char *const calls[] = { "futex", "write", "tgkill", "exit_group" };
  const GPtrArray *waits;

  require_tracing ();
  record ("facts wakers");
  waits = load_waits ();
  for (gsize i = 0; i < G_N_ELEMENTS (calls); i++)
    {
      const WeftWaitTotal *wait = main_wait (waits, calls[i]);

      ck_assert_ptr_nonnull (wait->wakers);
      ck_assert_pstr_eq (((const WeftWakerTotal *) wait->wakers->pdata[0])->waker.syscall, calls[i]);
    }
}
END_TEST

/* The second round is in a pid namespace. */
START_TEST (join_and_condition_variable_are_named)
{
  const char *glibc = g_getenv ("WEFT_TEST_GLIBC");
  const char *command = _i == 0 ? "facts glibc" : "contain facts glibc";
  const WeftWaitTotal *sleeper, *joiner;
  const GPtrArray *waits;

  if (_i > 0)
    require_namespaces ();
  if (glibc != NULL)
    command = g_strdup_printf ("%s /bin/sh -c 'exec %s/ld-linux* --library-path %s %s glibc'",
                               _i == 0 ? "" : "contain", glibc, glibc, g_find_program_in_path ("facts"));
  waits = record_service (command, FALSE);
  sleeper = main_wait (waits, "sleeper");
  joiner = main_wait (waits, "joiner");
  ck_assert_pstr_eq (sleeper->cause->object, g_strdup_printf ("pool+0x%zx", sizeof (pthread_mutex_t)));
  ck_assert_int_eq (joiner->cause->kind, WEFT_KIND_JOIN);
  ck_assert_pstr_eq (joiner->cause->object, g_strdup_printf ("sleeper (%d)", sleeper->thread->tid));
}
END_TEST

START_TEST (call_that_sleeps_often_is_one_wait)
{
  const char *function = _i == 0 ? "flush" : "read_all";
  gint64 n_waits = 0, n_wakes = 0, n_calls, n_sleeps;
  Recorded recorded;

  require_tracing ();
  require_disk ();
  recorded = record ("facts %s", function);
  if (_i == 1 && !g_str_equal (text (recorded.report, "engine"), "bpf"))
    skip ("only the bpf engine tells a read that sleeps again from a loop of reads");
  n_calls = told (recorded.process, "waits");
  n_sleeps = told (recorded.process, "sleeps");
  if (n_sleeps < n_calls * 3 / 2 || n_calls == 0)
    skip ("the disk seldom made a call sleep twice");
  for (guint i = 0; i < length (recorded.report, "waits"); i++)
    {
      JsonObject *wait = item (recorded.report, "waits", i);

      if (frame_index (wait, function) < 0 || g_str_equal (text (wait, "state"), "ready"))
        continue;
      n_waits += number (wait, "count");
      for (guint k = 0; k < length (wait, "wakers"); k++)
        n_wakes += number (item (wait, "wakers", k), "count");
    }
  ck_assert_int_eq (n_wakes, n_sleeps);
  /* The perf engine begins a new wait where a call sleeps twice in one place, or its file gets a name. */
  if (g_str_equal (text (recorded.report, "engine"), "bpf"))
    ck_assert_int_eq (n_waits, n_calls);
  else
    expect_between (n_waits, n_calls * 9 / 10, n_calls + (n_sleeps - n_calls) / 4);
}
END_TEST

static void
expect_stopped (JsonObject *report, gboolean is_frozen, gboolean includes_waiter)
{
  const GPtrArray *waits = load_waits ();
  JsonObject *verdict = json_object_get_object_member (report, "verdict");

  for (int i = 0; i <= includes_waiter; i++)
    {
      const WeftCause *cause = main_wait (waits, i == 0 ? "spinner" : "waiter")->cause;

      ck_assert_str_eq (weft_kind_name (cause->kind), "stopped");
      ck_assert_int_eq (cause->frozen, is_frozen);
    }
  assert_contains (show (verdict), is_frozen ? "cgroup is frozen" : "stopped by a signal or a debugger");
}

START_TEST (stopped_process_is_called_so)
{
  Process *service, *recorder;

  require_tracing ();
  service = start_service ("facts spin");
  kill (service->pid, SIGSTOP);
  recorder = attach (service, "");
  g_usleep (HOLD_US);
  expect_stopped (detach (recorder), FALSE, TRUE);
  kill (service->pid, SIGKILL);
}
END_TEST

static void
freeze (const char *cgroup, int version, gboolean is_frozen)
{
  if (version == 2)
    ck_assert (write_setting (cgroup, "cgroup.freeze", is_frozen));
  else
    expect_status (run ("/bin/sh -c 'echo %s >%s/freezer.state'", is_frozen ? "FROZEN" : "THAWED", cgroup),
                   0);
}

/* Under each version, before the attach and after it. */
START_TEST (frozen_cgroup_is_called_so)
{
  const int version = 1 + _i / 2;
  const gboolean is_early = _i % 2 == 0;
  const char *cgroup = g_strdup_printf ("hierarchy/frozen-%d", getpid ());
  Process *service, *recorder;
  JsonObject *report;

  require_guest ();
  require_tracing ();
  ck_assert (keep_mounts_private () && mkdir ("hierarchy", 0700) == 0);
  ck_assert_int_eq (
      mount ("none", "hierarchy", version == 1 ? "cgroup" : "cgroup2", 0, version == 1 ? "freezer" : NULL),
      0);
  service = start_service ("facts spin");
  ck_assert (mkdir (cgroup, 0700) == 0 && write_setting (cgroup, "cgroup.procs", service->pid));
  freeze (cgroup, version, is_early);
  recorder = attach (service, "");
  freeze (cgroup, version, TRUE);
  g_usleep (HOLD_US);
  report = detach (recorder);
  freeze (cgroup, version, FALSE);
  finish (service);
  ck_assert (rmdir (cgroup) == 0 && umount ("hierarchy") == 0);
  /* Version 1 freezes a sleeper without waking it. */
  expect_stopped (report, TRUE, version == 2 || is_early);
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_cases (tests, call_tells_its_timeout_and_its_word, 2);
  add_cases (tests, socket_tells_its_role, 2);
  add_test (tests, waker_tells_its_system_call);
  add_cases (tests, join_and_condition_variable_are_named, 2);
  add_cases (tests, call_that_sleeps_often_is_one_wait, 2);
  add_test (tests, stopped_process_is_called_so);
  add_cases (tests, frozen_cgroup_is_called_so, 4);
}
