/* A launched command behaves as it does alone: under a terminal, signals and job control, and in a pipe. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/scenarios/harness/session.h"

#define CTRL_C "\003"
#define CTRL_Z "\032"
#define CTRL_BACKSLASH "\034"

typedef struct
{
  int fd;
  pid_t shell;
  GString *unread;
} Terminal;

static char *
record_line (const char *arguments)
{
  return g_strconcat ("weft record ", with_engine (arguments), NULL);
}

/* bash runs @script as the leader of a session on a new terminal. */
static Terminal
open_terminal (const char *script)
{
  Terminal self = { posix_openpt (O_RDWR | O_NOCTTY | O_CLOEXEC), 0, g_string_new (NULL) };

  if (self.fd < 0 || access ("/bin/bash", X_OK) != 0)
    skip ("needs a pseudo-terminal and bash");
  ck_assert_int_eq (unlockpt (self.fd), 0);
  self.shell = fork ();
  if (self.shell == 0)
    {
      const int fd = setsid () < 0 ? -1 : open (ptsname (self.fd), O_RDWR | O_CLOEXEC);
      sigset_t none;

      sigemptyset (&none);
      sigprocmask (SIG_SETMASK, &none, NULL);
      for (int number = 1; number < NSIG; number++)
        signal (number, SIG_DFL);
      for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        dup2 (fd, stream);
      execl ("/bin/bash", "bash", "-c", script, NULL);
      _exit (EXIT_FAILURE);
    }
  return self;
}

static void
type (const Terminal *self, const char *keys)
{
  ck_assert_int_eq (write (self->fd, keys, strlen (keys)), strlen (keys));
}

/* Returns what was shown before @text. */
static char *
await_text (const Terminal *self, const char *text)
{
  char *before;

  while (strstr (self->unread->str, text) == NULL)
    {
      char bytes[256];
      const ssize_t n = read (self->fd, bytes, sizeof bytes);

      ck_assert_msg (n > 0, "no \"%s\" in: %.2000s", text, self->unread->str);
      g_string_append_len (self->unread, bytes, n);
    }
  before = g_strndup (self->unread->str, strstr (self->unread->str, text) - self->unread->str);
  g_string_erase (self->unread, 0, (gssize) (strlen (before) + strlen (text)));
  return before;
}

static void
await_recording (void)
{
  while (!g_file_test ("rec.weft", G_FILE_TEST_EXISTS))
    g_usleep (1000);
}

static Terminal
open_prompt (const char *script_format, const char *options)
{
  Terminal self;

  require_recording ();
  self = open_terminal (g_strdup_printf (script_format, record_line (options)));
  await_text (&self, "ready");
  await_recording ();
  return self;
}

START_TEST (keys_belong_to_a_command_that_handles_them)
{
  const Terminal terminal =
      open_prompt ("trap : INT QUIT; %s; echo status $?", "-o rec --no-report -- command prompt");
  JsonObject *report;

  type (&terminal, CTRL_C);
  await_text (&terminal, "signal " G_STRINGIFY (SIGINT));
  type (&terminal, CTRL_BACKSLASH);
  await_text (&terminal, "signal " G_STRINGIFY (SIGQUIT));
  /* Longer than Weft waits for a command once it has been told to leave. */
  g_usleep (2200000);
  type (&terminal, "q\n");
  await_text (&terminal, "status 7");
  report = load_report ("rec");
  ck_assert (flag (report, "complete"));
  ck_assert_int_gt (number (report, "duration_ns"), 2200 * MS);
}
END_TEST

START_TEST (second_ctrl_c_ends_only_the_recording)
{
  const Terminal terminal = open_prompt ("trap : INT; %s; echo status $?", "-o rec -- command prompt");

  /* Two signals that are both unread count as one. */
  for (int i = 0; i < 3; i++, g_usleep (100000))
    type (&terminal, CTRL_C);
  await_text (&terminal, "Picture: rec.png");
  type (&terminal, "q\n");
  await_text (&terminal, "status 7");
}
END_TEST

START_TEST (ctrl_c_ends_a_shell_loop)
{
  static const char *const commands[] = {
    "-o rec --no-report -- /bin/sh -c 'echo ready; exec command echo'",
    /* Here the command is over when the key comes, and has left a child. */
    "-o rec --no-report -- /bin/bash -c '(while [ -e /proc/$$ ]; do :; done; echo ready; read </dev/tty) &'",
  };
  const Terminal terminal = open_prompt ("for i in 1; do %s; done; exit 0", commands[_i]);
  int status;

  g_usleep (_i * 100000);
  type (&terminal, CTRL_C);
  ck_assert_int_eq (waitpid (terminal.shell, &status, 0), terminal.shell);
  ck_assert_msg (WIFSIGNALED (status) && WTERMSIG (status) == SIGINT, "the shell went on");
  ck_assert (flag (load_report ("rec"), "complete"));
}
END_TEST

/* The command outlasts Ctrl-Z, and stops itself later. */
START_TEST (job_stops_when_its_command_does)
{
  const Terminal terminal = open_prompt ("set -m; %s; echo first $?; fg >/dev/null; echo second $?",
                                         "-o rec --no-report -- command prompt");

  if (_i == 0)
    {
      type (&terminal, CTRL_Z);
      await_text (&terminal, "signal " G_STRINGIFY (SIGTSTP));
    }
  type (&terminal, "z\n");
  ck_assert_ptr_null (strstr (await_text (&terminal, "stopping"), "first"));
  await_text (&terminal, "first 148");
  await_text (&terminal, "continued");
  type (&terminal, "q\n");
  await_text (&terminal, "second 7");
  ck_assert (flag (load_report ("rec"), "complete"));
}
END_TEST

START_TEST (ctrl_z_suspends_an_attach)
{
  const Process *target = start_service ("command prompt");
  Terminal terminal;

  require_recording ();
  terminal = open_terminal (g_strdup_printf ("set -m; %s %d; echo first $?; fg; echo second $?",
                                             record_line ("-o rec --no-report -p"), target->pid));
  await_recording ();
  type (&terminal, CTRL_Z);
  await_text (&terminal, "first 148");
  await_text (&terminal, "weft record");
  kill (target->pid, SIGKILL);
  await_text (&terminal, "second 0");
}
END_TEST

static const int signals[] = { SIGQUIT, SIGUSR1, SIGALRM, SIGXCPU, 40 };

START_TEST (no_signal_cuts_a_recording_short)
{
  Process *recorder;
  int collector;

  require_recording ();
  signal (signals[_i], SIG_DFL);
  recorder = start_record ("-o rec --no-report -- command echo");
  await_file (recorder, "rec.weft");
  kill (recorder->pid, signals[_i]);
  expect_status (finish (recorder), 0);
  ck_assert (flag (load_report ("rec"), "complete"));
  if (_i > 1)
    return;

  unlink ("rec.weft");
  recorder = attach (start_service ("command prompt"), "");
  kill (recorder->pid, signals[_i]);
  expect_status (finish (recorder), 0);
  ck_assert (flag (load_report ("rec"), "complete"));

  collector = start_session ("");
  succeed ("weft attach %d", start_service ("command prompt")->pid);
  kill (collector, signals[_i]);
  await_collector_end (collector);
  ck_assert (flag (load_report ("rec"), "complete"));
}
END_TEST

/* The command closes its streams and goes on; only their other ends let it finish. */
START_TEST (pipes_close_when_the_command_closes_them)
{
  static const char *const scripts[] = {
    "%s -- /bin/bash -c 'exec >&-; until [ -e seen ]; do :; done' | { read; : >seen; }",
    "%s -- /bin/bash -c 'exec 9>&-; until [ -e seen ]; do :; done' 9>&1 >/dev/null | { read; : >seen; }",
    ("{ trap '' PIPE; while echo; do :; done; : >seen; } | "
     "%s -- /bin/bash -c 'exec <&-; until [ -e seen ]; do :; done'"),
  };

  require_recording ();
  succeed ("/bin/bash -c %s",
           g_shell_quote (g_strdup_printf (scripts[_i], record_line ("-o rec --no-report"))));
  ck_assert (flag (load_report ("rec"), "complete"));
}
END_TEST

static void
set_unusual_state (gpointer unused)
{
  sigset_t mask;

  sigemptyset (&mask);
  sigaddset (&mask, SIGUSR2);
  sigprocmask (SIG_SETMASK, &mask, NULL);
  signal (SIGCHLD, SIG_IGN);
  signal (SIGINT, SIG_IGN);
  close (STDIN_FILENO);
  dup2 (STDOUT_FILENO, 9);
  alarm (1000);
}

static char *
inherited_by (const char *prefix)
{
  char *script = g_strdup_printf ("ulimit -Sn 200; umask 27; exec %s %s inherited", prefix,
                                  g_find_program_in_path ("command"));
  char *out = NULL;

  ck_assert (g_spawn_sync (NULL, (char *[]){ (char *) "/bin/bash", (char *) "-c", script, NULL }, NULL,
                           G_SPAWN_LEAVE_DESCRIPTORS_OPEN, set_unusual_state, NULL, &out, NULL, NULL, NULL));
  return out;
}

START_TEST (command_inherits_what_it_would_alone)
{
  const char *alone = inherited_by ("");

  require_recording ();
  assert_contains (alone, "alarm 1");
  ck_assert_str_eq (inherited_by (record_line ("-o rec --no-report --")), alone);
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_test (tests, keys_belong_to_a_command_that_handles_them);
  add_test (tests, second_ctrl_c_ends_only_the_recording);
  add_cases (tests, ctrl_c_ends_a_shell_loop, 2);
  add_cases (tests, job_stops_when_its_command_does, 2);
  add_test (tests, ctrl_z_suspends_an_attach);
  add_cases (tests, no_signal_cuts_a_recording_short, G_N_ELEMENTS (signals));
  add_cases (tests, pipes_close_when_the_command_closes_them, 3);
  add_test (tests, command_inherits_what_it_would_alone);
}
