#include "collect/recorder/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collect/api/area.h"
#include "collect/recorder/preload.h"
#include "trace/command-line.h"
#include "trace/util/error.h"
#include "trace/util/output.h"

struct WeftLaunch
{
  pid_t pid;
  pid_t collector; /* 0 when it is the caller */
  char *program;
  char *command;
  int channel; /* to the held child, or -1. It reports an errno after each step, and its exec closes it */
  gboolean ended;
  int wait_status;
};

static int
become_sudo_caller (void)
{
  const struct passwd *account;
  uid_t uid;
  gid_t gid;

  if (!weft_sudo_caller (&uid, &gid))
    return 0;
  account = getpwuid (uid);
  if (account != NULL)
    {
      g_setenv ("HOME", account->pw_dir, TRUE);
      g_setenv ("USER", account->pw_name, TRUE);
      g_setenv ("LOGNAME", account->pw_name, TRUE);
    }
  if ((account != NULL ? initgroups (account->pw_name, gid) : setgroups (0, NULL)) != 0
      || setresgid (gid, gid, gid) != 0 || setresuid (uid, uid, uid) != 0)
    return errno;
  return 0;
}

/* Whichever collector adopts this process listens there for it and its descendants. */
static void
tell_libweft (void)
{
  char listener[WEFT_LISTENER_BYTES];

  weft_listener_name (listener, "/proc/self/ns/pid", getpid ());
  g_setenv (WEFT_LISTENER_VARIABLE, listener, g_strcmp0 (g_getenv (WEFT_LISTENER_VARIABLE), "off") != 0);
}

G_GNUC_NORETURN static void
run_child (int channel, char *const *argv, const sigset_t *signal_mask, const char *preload)
{
  int code = become_sudo_caller ();
  pid_t collector;

  /* A binary with file capabilities is not dumpable, which would keep the collector out of its own child. */
  if (getuid () == geteuid ())
    prctl (PR_SET_DUMPABLE, 1);
  tell_libweft ();
  if (preload != NULL)
    weft_preload_apply (preload);
  if (send (channel, &code, sizeof code, MSG_NOSIGNAL) < 0 || code != 0
      || recv (channel, &collector, sizeof collector, MSG_WAITALL) != sizeof collector)
    _exit (EXIT_FAILURE);
  if (collector != 0)
    prctl (PR_SET_PTRACER, collector);
  sigprocmask (SIG_SETMASK, signal_mask, NULL);
  execvp (argv[0], argv);
  code = errno;
  send (channel, &code, sizeof code, MSG_NOSIGNAL);
  _exit (EXIT_FAILURE);
}

static int
receive_code (const WeftLaunch *self)
{
  int code = 0;

  TEMP_FAILURE_RETRY (recv (self->channel, &code, sizeof code, MSG_WAITALL));
  return code;
}

WeftLaunch *
weft_launch_new (char *const *argv, WeftRuntime runtime, WeftMode mode, const sigset_t *signal_mask,
                 GError **error)
{
  g_autoptr (WeftLaunch) self = g_new0 (WeftLaunch, 1);
  int channel[2] = { -1, -1 };
  g_autofree char *preload = NULL;
  struct itimerval timer;

  self->channel = -1;
  if (mode == WEFT_MODE_TRACE && (preload = weft_preload_find (error)) == NULL)
    return NULL;
  self->program = g_strdup (argv[0]);
  self->command = weft_command_line (argv);
  /* An alarm outlasts an exec, as a timeout for the command, but not a fork. */
  setitimer (ITIMER_REAL, &(struct itimerval){ 0 }, &timer);
  self->pid = socketpair (AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) == 0 ? fork () : -1;
  self->channel = channel[0];
  if (self->pid == 0)
    {
      close (channel[0]);
      setitimer (ITIMER_REAL, &timer, NULL);
      if (runtime != WEFT_RUNTIME_ANY)
        weft_runtime_switch (runtime, TRUE);
      run_child (channel[1], argv, signal_mask, preload);
    }
  if (self->pid < 0)
    weft_fail_errno (error, "cannot start a process");
  if (channel[1] >= 0)
    close (channel[1]);
  if (self->pid < 0)
    return NULL;

  /* Were it ignored, the kernel would discard the command's status. */
  (void) signal (SIGCHLD, SIG_DFL);
  errno = receive_code (self);
  if (errno == 0)
    return g_steal_pointer (&self);
  weft_fail_errno (error, "cannot become the user who called sudo");
  return NULL;
}

void
weft_launch_free (WeftLaunch *self)
{
  if (self == NULL)
    return;
  if (self->channel >= 0)
    close (self->channel);
  if (self->channel >= 0 && self->pid > 0)
    TEMP_FAILURE_RETRY (waitpid (self->pid, NULL, 0));
  g_free (self->program);
  g_free (self->command);
  g_free (self);
}

pid_t
weft_launch_pid (const WeftLaunch *self)
{
  return self->pid;
}

const char *
weft_launch_command (const WeftLaunch *self)
{
  return self->command;
}

/* execvp also says ENOENT for a missing interpreter, and EACCES for a folder on PATH that it may not search.
 */
static gboolean
explain_exec_failure (const char *program, int code, GError **error)
{
  g_autofree char *found = g_find_program_in_path (program);
  const gboolean is_path = strchr (program, '/') != NULL;

  if (code == ENOENT && found != NULL)
    return weft_fail (error, WEFT_ERROR_NO_COMMAND, "cannot run %s: its interpreter or loader is missing",
                      program);
  if (code == ENOENT || code == ENOTDIR)
    return weft_fail (error, WEFT_ERROR_NO_COMMAND, "cannot run %s: %s", program,
                      is_path ? "there is no such file; check the path"
                              : "it is not on PATH; check the name, or give its path");
  return weft_fail (error, WEFT_ERROR_CANNOT_EXEC, "cannot run %s: %s; check that it is an executable file",
                    program, g_strerror (code));
}

void
weft_launch_set_collector (WeftLaunch *self, pid_t collector)
{
  self->collector = collector;
}

gboolean
weft_launch_release (WeftLaunch *self, GError **error)
{
  int code;

  if (send (self->channel, &self->collector, sizeof self->collector, MSG_NOSIGNAL) < 0)
    return weft_fail_errno (error, "cannot start %s", self->program);
  code = receive_code (self);
  if (code != 0)
    return explain_exec_failure (self->program, code, error);
  close (self->channel);
  self->channel = -1;
  return TRUE;
}

gboolean
weft_launch_has_started (const WeftLaunch *self)
{
  return self->channel < 0;
}

gboolean
weft_launch_has_ended (WeftLaunch *self, int *wait_status)
{
  if (!self->ended)
    self->ended = waitpid (self->pid, &self->wait_status, WNOHANG) != 0;
  *wait_status = self->wait_status;
  return self->ended;
}

int
weft_launch_stop_signal (const WeftLaunch *self)
{
  siginfo_t info = { 0 };

  waitid (P_PID, (id_t) self->pid, &info, WSTOPPED | WNOHANG | WNOWAIT);
  return info.si_pid != 0 ? info.si_status : 0;
}

/* Weft's own descriptors all close on exec. A file stays, since closing it would drop the caller's locks. */
static gboolean
is_inherited_stream (int fd)
{
  struct stat info;

  return fcntl (fd, F_GETFD) == 0 && fstat (fd, &info) == 0 && !S_ISREG (info.st_mode)
         && !S_ISDIR (info.st_mode);
}

void
weft_launch_leave_streams (void)
{
  g_auto (WeftFd) null = open ("/dev/null", O_RDWR | O_CLOEXEC);
  g_autoptr (GDir) folder = g_dir_open ("/proc/self/fd", 0, NULL);
  const char *name;

  while (folder != NULL && (name = g_dir_read_name (folder)) != NULL)
    {
      const int fd = (int) g_ascii_strtoll (name, NULL, 10);

      if (fd == STDERR_FILENO || !is_inherited_stream (fd))
        continue;
      if (fd < STDERR_FILENO)
        dup2 (null, fd);
      else
        close (fd);
    }
}
