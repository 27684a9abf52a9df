/* lives SCENARIO [ARGUMENT...]: threads that come, go and change in ways that are hard to follow. Those that
 * tell "ready" go on until their input ends. */
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "tests/scenarios/programs/common.h"

#define FIRST_PID_NAMESPACE_INODE 0xeffffffc

enum
{
  N_CHURNERS = 2,
  N_OWNERS = 5,
  MAX_CHILD_MS = 4,
  NAP_MS = 20,
  STOP_MS = 50,
};

static int
parse_count (const char *text)
{
  return (int) strtol (text, NULL, 10);
}

static void
serve (void)
{
  tell ("ready %d", getpid ());
  while (getchar () != EOF)
    continue;
}

static void
idle (char **arguments)
{
  start_idle_pool (parse_count (arguments[0]));
  serve ();
}

static void *
do_nothing (void *unused)
{
  return NULL;
}

static void *
spawn_forever (void *unused)
{
  while (pthread_join (start_thread (do_nothing, NULL, "mayfly"), NULL) == 0)
    continue;
  return NULL;
}

static void *
fork_forever (void *unused)
{
  for (;;)
    {
      const pid_t child = fork ();

      if (child == 0)
        _exit (EXIT_SUCCESS);
      REQUIRE (waitpid (child, NULL, 0) == child);
    }
}

/* At any moment, some children are about to take the CPU from their parent, and then to exit. */
static void *
breed_forever (void *unused)
{
  pin (0, 0);
  REQUIRE (signal (SIGCHLD, SIG_IGN) != SIG_ERR);
  for (unsigned i = 0;; i++)
    {
      if (fork () == 0)
        {
          sleep_ms (1 + (int) (i % MAX_CHILD_MS));
          _exit (EXIT_SUCCESS);
        }
      BURN_US (500);
    }
}

static void
churn (char **arguments)
{
  start_thread (arguments[0] != NULL ? breed_forever : fork_forever, NULL, "forker");
  for (int i = 0; i < N_CHURNERS; i++)
    start_thread (spawn_forever, NULL, "churner-%d", i);
  serve ();
}

FRAME static void *
nap (void *tid)
{
  *(pid_t *) tid = gettid ();
  sleep_ms (NAP_MS);
  return NULL;
}

/* Only for a child of the first process of a pid namespace, which has a counter of its own. */
static void
reuse (char **arguments)
{
  pid_t first = 0, tid = 0;
  struct stat namespace;

  REQUIRE (getppid () == 1 && stat ("/proc/self/ns/pid", &namespace) == 0
           && namespace.st_ino != FIRST_PID_NAMESPACE_INODE);
  serve ();
  for (int i = 0; i < N_OWNERS; i++)
    {
      FILE *last;

      pthread_join (start_thread (nap, &tid, "owner-%d", i), NULL);
      first = i == 0 ? tid : first;
      REQUIRE (tid == first);
      /* A join returns before the id is free. */
      do
        sleep_ms (NAP_MS);
      while (tgkill (getpid (), tid, 0) == 0);
      last = fopen ("/proc/sys/kernel/ns_last_pid", "w");
      REQUIRE (last != NULL && fprintf (last, "%d", tid - 1) > 0 && fclose (last) == 0);
    }
  tell ("tid %d", tid);
}

static void *
exec_command (void *arguments)
{
  await_blocked ("lives", SYS_futex);
  await_blocked ("pool-0", SYS_futex);
  tell ("pid %d", getpid ());
  REQUIRE (execvp (*(char **) arguments, arguments) == 0);
  return NULL;
}

static void
exec_from_thread (char **arguments)
{
  start_idle_pool (1);
  pthread_join (start_thread (exec_command, arguments, "usurper"), NULL);
}

FRAME static void *
sleep_long (void *unused)
{
  sleep_ms (1000 * 1000);
  return NULL;
}

/* Stops a child in the middle of a timed sleep, which the kernel then resumes under another call's number. */
static void
stop_child (char **arguments)
{
  const pid_t child = fork ();
  int64_t stopped_ns;

  if (child == 0)
    {
      pthread_t sleeper = start_thread (sleep_long, NULL, "sleeper");

      await_blocked ("sleeper", SYS_clock_nanosleep);
      raise (SIGSTOP);
      await_blocked ("sleeper", SYS_restart_syscall);
      sleep_ms (STOP_MS);
      _exit (pthread_detach (sleeper));
    }
  REQUIRE (waitpid (child, NULL, WUNTRACED) == child);
  stopped_ns = clock_ns (CLOCK_MONOTONIC);
  sleep_ms (STOP_MS);
  tell ("stopped_ns %lld", (long long) (clock_ns (CLOCK_MONOTONIC) - stopped_ns));
  REQUIRE (kill (child, SIGCONT) == 0 && waitpid (child, NULL, 0) == child);
}

/* The kernel keeps 15 bytes of each. */
static void
take_names (char **names)
{
  pid_t tid;

  for (; *names != NULL; names++)
    pthread_join (start_thread (nap, &tid, "%s", *names), NULL);
}

/* COUNT PROGRAM [COMMAND...]: runs the program that often, and then becomes the command. */
static void
repeat (char **arguments)
{
  char *const program[] = { arguments[1], NULL };

  for (int i = parse_count (arguments[0]); i > 0; i--)
    {
      pid_t child;
      int status;

      REQUIRE (posix_spawnp (&child, program[0], NULL, NULL, program, environ) == 0);
      REQUIRE (waitpid (child, &status, 0) == child && status == 0);
    }
  if (arguments[2] != NULL)
    REQUIRE (execvp (arguments[2], arguments + 2) == 0);
}

int
main (int argc, char **argv)
{
  static const struct
  {
    const char *name;
    void (*run) (char **arguments);
  } scenarios[] = {
    { "idle", idle },       { "churn", churn },      { "reuse", reuse },   { "exec", exec_from_thread },
    { "stop", stop_child }, { "names", take_names }, { "repeat", repeat },
  };
  size_t index = 0;

  REQUIRE (argc >= 2);
  while (strcmp (scenarios[index].name, argv[1]) != 0)
    REQUIRE (++index < N_ITEMS (scenarios));
  scenarios[index].run (argv + 2);
  return EXIT_SUCCESS;
}
