/* command ACTION [NUMBER]: the small things that a launched program does. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "tests/scenarios/programs/common.h"

#define NAP_MS 60

typedef struct
{
  const char *name;
  void (*act) (int number);
} Action;

FRAME static void
nap (int unused)
{
  sleep_ms (NAP_MS);
}

/* The dynamic loader calls this before any constructor. */
FRAME static void
before_main (int argc, char **argv, char **environment)
{
  if (argc > 1 && strcmp (argv[1], "early") == 0)
    nap (0);
}

__attribute__ ((section (".preinit_array"), used)) static void (*const early) (int, char **,
                                                                               char **) = before_main;

FRAME static void
fork_child (int unused)
{
  pid_t child = fork ();

  if (child == 0)
    {
      nap (0);
      _exit (EXIT_SUCCESS);
    }
  tell ("child %d", child);
  REQUIRE (waitpid (child, NULL, 0) == child);
}

static void
exec_child (int unused)
{
  pid_t child = fork ();

  if (child == 0)
    REQUIRE (execlp ("waits", "waits", "mutex", "60", NULL) == 0);
  tell ("child %d", child);
  REQUIRE (waitpid (child, NULL, 0) == child);
}

static void *
rename_self (void *unused)
{
  nap (0);
  pthread_setname_np (pthread_self (), "second name");
  tell ("tid %d", gettid ());
  return NULL;
}

static void
rename_thread (int unused)
{
  pthread_join (start_thread (rename_self, NULL, "first name"), NULL);
}

FRAME static void
hot_function (void)
{
  BURN_US (200000);
}

FRAME static void
cool_function (void)
{
  BURN_US (20000);
}

FRAME static void
compute (int unused)
{
  cool_function ();
  hot_function ();
}

static void
echo (int unused)
{
  for (int byte; (byte = getchar ()) != EOF;)
    putchar (byte);
}

static void
tell_ids (int unused)
{
  uid_t uids[3];
  gid_t gids[3], groups[64];
  int n_root_groups = 0;

  REQUIRE (getresuid (&uids[0], &uids[1], &uids[2]) == 0 && getresgid (&gids[0], &gids[1], &gids[2]) == 0);
  for (int i = getgroups (N_ITEMS (groups), groups); i > 0; i--)
    n_root_groups += groups[i - 1] == 0;
  tell ("pid %d", getpid ());
  tell ("uids %u %u %u", uids[0], uids[1], uids[2]);
  tell ("gids %u %u %u", gids[0], gids[1], gids[2]);
  tell ("root_groups %d", n_root_groups);
}

static void
kill_self (int signal_number)
{
  raise (signal_number);
}

static volatile sig_atomic_t caught;

static void
catch_signal (int number)
{
  caught = number;
}

static void
stop_self (void)
{
  tell ("stopping");
  signal (SIGTSTP, SIG_DFL);
  raise (SIGTSTP);
  tell ("continued");
}

/* Like an interpreter, it survives the terminal's signals. A "z" suspends it, and a "q" ends it. */
static void
prompt (int unused)
{
  static const int keys[] = { SIGINT, SIGQUIT, SIGTSTP };
  struct pollfd input = { STDIN_FILENO, POLLIN, 0 };
  sigset_t mask, waiting;
  char byte = 0;

  sigemptyset (&mask);
  for (size_t i = 0; i < N_ITEMS (keys); i++)
    {
      signal (keys[i], catch_signal);
      sigaddset (&mask, keys[i]);
    }
  tell ("ready 1");
  while (byte != 'q')
    {
      sigprocmask (SIG_BLOCK, &mask, &waiting);
      byte = 0;
      if (caught == 0 && ppoll (&input, 1, NULL, &waiting) > 0)
        REQUIRE (read (STDIN_FILENO, &byte, 1) == 1);
      if (caught != 0)
        tell ("signal %d", caught);
      caught = 0;
      sigprocmask (SIG_SETMASK, &waiting, NULL);
      if (byte == 'z')
        stop_self ();
    }
  exit (7);
}

static void
tell_inherited (int unused)
{
  struct sigaction action;
  struct rlimit limit;
  sigset_t mask;

  sigprocmask (SIG_BLOCK, NULL, &mask);
  for (int number = 1; number < NSIG; number++)
    if (sigaction (number, NULL, &action) == 0
        && (action.sa_handler == SIG_IGN || sigismember (&mask, number)))
      tell ("signal %d %d %d", number, action.sa_handler == SIG_IGN, sigismember (&mask, number));
  for (int resource = 0; getrlimit (resource, &limit) == 0; resource++)
    tell ("limit %d %ld", resource, (long) limit.rlim_cur);
  for (int fd = 0; fd < 100; fd++)
    if (fcntl (fd, F_GETFD) >= 0)
      tell ("fd %d", fd);
  tell ("alarm %d", alarm (0) > 0);
  tell ("umask %o nice %d group %d", umask (0), getpriority (PRIO_PROCESS, 0), getpgrp ());
}

static const Action actions[] = {
  { "nap", nap },         { "early", tell_ids },       { "fork", fork_child },
  { "exec", exec_child }, { "rename", rename_thread }, { "compute", compute },
  { "echo", echo },       { "ids", tell_ids },         { "exit", exit },
  { "kill", kill_self },  { "prompt", prompt },        { "inherited", tell_inherited },
};

int
main (int argc, char **argv)
{
  const Action *action = actions;

  REQUIRE (argc >= 2);
  while (strcmp (action->name, argv[1]) != 0)
    REQUIRE (++action < actions + N_ITEMS (actions));
  action->act (argc > 2 ? (int) strtol (argv[2], NULL, 10) : 0);
  return EXIT_SUCCESS;
}
