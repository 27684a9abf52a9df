/* hangs SCENARIO: gets stuck, and tells "ready" just before. It ends when it is killed. */
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "tests/scenarios/programs/common.h"

static pthread_mutex_t mutexes[2];
static pthread_barrier_t both_locked;

static pid_t
start_child (void)
{
  const pid_t child = fork ();

  if (child == 0)
    {
      prctl (PR_SET_PDEATHSIG, SIGKILL);
      prctl (PR_SET_NAME, "child");
    }
  return child;
}

static void
await_child (pid_t child)
{
  tell ("ready %d", getpid ());
  waitpid (child, NULL, 0);
}

static void
flood (const int ends[2], int is_read)
{
  static char bytes[1 << 20];
  const pid_t child = start_child ();

  close (ends[child != 0]);
  while (child == 0)
    REQUIRE (write (ends[1], bytes, sizeof bytes) > 0);
  if (is_read)
    tell ("ready %d", getpid ());
  while (is_read && read (ends[0], bytes, sizeof bytes) > 0)
    sleep_ms (200);
  await_child (child);
}

static void
lock_file (int is_flock)
{
  const int fd = open ("shared.lock", O_RDWR | O_CREAT, 0600);

  REQUIRE (fd >= 0 && (is_flock ? flock (fd, LOCK_EX) : lockf (fd, F_LOCK, 0)) == 0);
}

static void
share_lock (int is_flock)
{
  pid_t child;

  lock_file (is_flock);
  child = start_child ();
  if (child != 0)
    await_child (-1);
  else
    {
      closefrom (STDERR_FILENO + 1);
      lock_file (is_flock);
    }
}

static void *
cross (void *first)
{
  pthread_mutex_lock (first);
  pthread_barrier_wait (&both_locked);
  pthread_mutex_lock (&mutexes[first == &mutexes[0]]);
  return NULL;
}

static void
inherit (void)
{
  pthread_mutexattr_t attributes;

  pthread_mutexattr_init (&attributes);
  pthread_mutexattr_setprotocol (&attributes, PTHREAD_PRIO_INHERIT);
  pthread_barrier_init (&both_locked, NULL, 2);
  for (int i = 0; i < 2; i++)
    pthread_mutex_init (&mutexes[i], &attributes);
  start_thread (cross, &mutexes[1], "child");
  tell ("ready %d", getpid ());
  cross (&mutexes[0]);
}

FRAME static void
on_signal (int number)
{
  /* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): this is the planted fault. */
  pthread_mutex_lock (&mutexes[0]);
}

int
main (int argc, char **argv)
{
  const char *scenario = argc == 2 ? argv[1] : "";
  int ends[2];

  if (strcmp (scenario, "inherit") == 0)
    inherit ();
  else if (strcmp (scenario, "flock") == 0 || strcmp (scenario, "lockf") == 0)
    share_lock (scenario[0] == 'f');
  else if (strcmp (scenario, "handler") == 0)
    {
      REQUIRE (signal (SIGUSR1, on_signal) != SIG_ERR);
      pthread_mutex_lock (&mutexes[0]);
      tell ("ready %d", getpid ());
      REQUIRE (raise (SIGUSR1) == 0);
    }
  else
    {
      REQUIRE ((strcmp (scenario, "socket") == 0 ? socketpair (AF_UNIX, SOCK_STREAM, 0, ends) : pipe (ends))
               == 0);
      flood (ends, strcmp (scenario, "reads") == 0);
    }
  return EXIT_FAILURE;
}
