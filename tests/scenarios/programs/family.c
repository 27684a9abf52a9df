/* A service of several processes. Each tells its name and pid, and all end when the first one's input does.
 *
 *   family tree       has "middle" with its child "leaf", a zombie, and "headless", whose main thread has
 * exited. Input: f has the first fork "newborn", g has the leaf fork "latecomer", o ends the middle one
 *   family mixed      has "other", of another user and session, beside "same"
 *   family crowd N    has N children
 *   family titles TITLE ROOM
 *                     forks a child on the input t, which on the input r writes TITLE over its arguments
 *   family churn      has a child that forks until the input s, and then tells how often
 */
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "tests/scenarios/programs/common.h"

#define OTHER_ID 65533
#define MAX_CHURN 3000
#define BALLAST_BYTES (16 << 20)

static int life[2], to_middle[2], to_leaf[2], to_forker[2], to_titled[2], arrivals[2];
static char **arguments;

static int
take_byte (int fd)
{
  char byte;

  return read (fd, &byte, 1) == 1 ? byte : EOF;
}

static void
put_byte (int fd)
{
  REQUIRE (write (fd, "", 1) == 1);
}

FRAME static void
await_end (void)
{
  take_byte (life[0]);
  _exit (0);
}

/* Returns in the parent once the child has its name. */
static pid_t
spawn (const char *name, void (*body) (void))
{
  int named[2];
  pid_t pid;

  REQUIRE (pipe (named) == 0 && (pid = fork ()) >= 0);
  if (pid == 0)
    {
      close (life[1]);
      life[1] = -1;
      prctl (PR_SET_NAME, name);
      close (named[1]);
      body ();
      _exit (0);
    }
  close (named[1]);
  take_byte (named[0]);
  close (named[0]);
  tell ("%s %d", name, pid);
  return pid;
}

static void *
outlive (void *unused)
{
  await_end ();
  return NULL;
}

static void
be_leaf (void)
{
  close (to_leaf[1]);
  put_byte (arrivals[1]);
  while (take_byte (to_leaf[0]) != EOF)
    spawn ("latecomer", await_end);
}

static void
be_middle (void)
{
  close (to_middle[1]);
  spawn ("leaf", be_leaf);
  take_byte (to_middle[0]);
}

static void
be_headless (void)
{
  start_thread (outlive, NULL, "survivor");
  spawn ("ward", await_end);
  put_byte (arrivals[1]);
  syscall (SYS_exit, 0);
}

static void
be_nothing (void)
{
}

static void
be_other (void)
{
  REQUIRE (setsid () > 0 && setresuid (OTHER_ID, OTHER_ID, OTHER_ID) == 0);
  put_byte (arrivals[1]);
  await_end ();
}

static void
be_titled (void)
{
  char *title = strdup (arguments[2]);

  close (to_titled[1]);
  take_byte (to_titled[0]);
  strncpy (arguments[0], title, (size_t) (strchr (arguments[3], '\0') - arguments[0]));
  free (title);
  tell ("retitled 1");
  await_end ();
}

static void *
await_stop (void *is_stopped)
{
  take_byte (to_forker[0]);
  __atomic_store_n ((int *) is_stopped, 1, __ATOMIC_RELAXED);
  return NULL;
}

/* Small pages make each fork long, so that an attach is likely to fall inside one. */
static void
be_forker (void)
{
  char *ballast = mmap (NULL, BALLAST_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  static int is_stopped;
  int n_children = 0;
  pthread_t listener;

  madvise (ballast, BALLAST_BYTES, MADV_NOHUGEPAGE);
  memset (ballast, 1, BALLAST_BYTES);
  close (to_forker[1]);
  listener = start_thread (await_stop, &is_stopped, "listener");
  put_byte (arrivals[1]);
  for (; n_children < MAX_CHURN && !__atomic_load_n (&is_stopped, __ATOMIC_RELAXED); n_children++)
    {
      if (fork () == 0)
        await_end ();
      sleep_ms (1);
    }
  pthread_join (listener, NULL);
  tell ("children %d", n_children);
  await_end ();
}

int
main (int argc, char **argv)
{
  pid_t middle = 0;
  int command;

  REQUIRE (argc > 1 && pipe (life) == 0 && pipe (to_middle) == 0 && pipe (to_leaf) == 0
           && pipe (to_forker) == 0 && pipe (to_titled) == 0 && pipe (arrivals) == 0);
  arguments = argv;
  if (strcmp (argv[1], "tree") == 0)
    {
      middle = spawn ("middle", be_middle);
      REQUIRE (waitid (P_PID, spawn ("zombie", be_nothing), &(siginfo_t){ 0 }, WEXITED | WNOWAIT) == 0);
      spawn ("headless", be_headless);
      take_byte (arrivals[0]);
    }
  else if (strcmp (argv[1], "mixed") == 0)
    {
      spawn ("same", await_end);
      spawn ("other", be_other);
    }
  else if (strcmp (argv[1], "churn") == 0)
    spawn ("forker", be_forker);
  else if (strcmp (argv[1], "titles") == 0)
    put_byte (arrivals[1]);
  else
    for (long i = strtol (argv[2], NULL, 10); i > 0; i--)
      if (fork () == 0)
        {
          close (life[1]);
          await_end ();
        }
  if (strcmp (argv[1], "crowd") != 0)
    take_byte (arrivals[0]);
  tell ("ready 1");

  while ((command = take_byte (STDIN_FILENO)) != EOF)
    if (command == 'f')
      spawn ("newborn", await_end);
    else if (command == 't')
      spawn ("titled", be_titled);
    else if (command == 'r')
      put_byte (to_titled[1]);
    else
      {
        put_byte (command == 'g' ? to_leaf[1] : command == 's' ? to_forker[1] : to_middle[1]);
        if (command == 'o')
          tell ("reaped %d", waitpid (middle, NULL, 0));
      }
  return 0;
}
