/* Sleeps beneath a frame that its instructions do not explain. */
#include "tests/scenarios/programs/common.h"

/* Longer in all than the time for which the collector gathers names, so that the process is there when they
 * are looked up. */
#define N_NAPS 10
#define NAP_MS 30

FRAME static void
nap (void)
{
  sleep_ms (NAP_MS);
}

FRAME static void
realigned (int size)
{
  _Alignas(64) char aligned[64];
  char grown[size];

  __asm__ volatile("" : : "r"(aligned), "r"(grown) : "memory");
  for (int i = 0; i < N_NAPS; i++)
    nap ();
}

int
main (int argc, char **argv)
{
  realigned (argc);
  return EXIT_SUCCESS;
}
