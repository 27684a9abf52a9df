#include "collect/recorder/signals.h"

#include <sys/signalfd.h>

#include "trace/util/error.h"

gboolean
weft_signal_is_ignored (int number)
{
  struct sigaction action;

  return sigaction (number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

/* One that the caller has ignored stays so, as a hang-up does under nohup. */
static void
add_unless_ignored (sigset_t *mask, int number)
{
  if (!weft_signal_is_ignored (number))
    sigaddset (mask, number);
}

int
weft_signals_catch (const sigset_t *others, sigset_t *original, GError **error)
{
  static const int fatal[] = { SIGHUP,  SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM,  SIGVTALRM,
                               SIGPROF, SIGXCPU, SIGIO,   SIGPWR,  SIGSTKFLT };
  sigset_t mask;
  int fd;

  sigemptyset (&mask);
  if (others != NULL)
    mask = *others;
  /* A script's `&` ignores SIGINT, and the script still ends a recording with it. */
  sigaddset (&mask, SIGINT);
  sigaddset (&mask, SIGTERM);
  for (gsize i = 0; i < G_N_ELEMENTS (fatal); i++)
    add_unless_ignored (&mask, fatal[i]);
  for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
    add_unless_ignored (&mask, number);
  fd = signalfd (-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK);
  if (fd < 0)
    weft_fail_errno (error, "cannot catch signals");
  /* A closed pipe or a file size limit must be an error of one write. */
  sigaddset (&mask, SIGPIPE);
  sigaddset (&mask, SIGXFSZ);
  sigprocmask (SIG_BLOCK, &mask, original);
  return fd;
}
