/* Many processes that each wait for their parent: on a pipe, or for comparison in pause(). */
#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

int
main (int argc, char **argv)
{
  const long n_children = argc == 3 ? strtol (argv[1], NULL, 10) : 0;
  int ends[2];
  char byte;

  if (n_children < 1 || pipe (ends) != 0)
    errx (EXIT_FAILURE, "usage: brood PROCESSES pipe|pause");
  for (long i = 0; i < n_children; i++)
    {
      const pid_t child = fork ();

      if (child < 0)
        err (EXIT_FAILURE, "cannot start process %ld", i);
      if (child > 0)
        continue;
      prctl (PR_SET_PDEATHSIG, SIGKILL);
      close (ends[1]);
      return strcmp (argv[2], "pipe") == 0 ? (int) read (ends[0], &byte, 1) : pause ();
    }
  prctl (PR_SET_NAME, "ready");
  return strcmp (argv[2], "pipe") == 0 ? wait (NULL) : pause ();
}
