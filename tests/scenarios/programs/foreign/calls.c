/* The C half of main.go, which Go builds with it. */
#include <unistd.h>

#define FRAME __attribute__ ((noinline))
#define NAP_US 50000
#define N_SPINS 1000000

void callBack (int action);
void c_nap (void);
void c_call_back (int action);
void c_call_back_then_nap (void);
void c_spin (void);

static volatile unsigned n_done;

FRAME void
c_nap (void)
{
  usleep (NAP_US);
  n_done++;
}

FRAME void
c_call_back (int action)
{
  callBack (action);
  n_done++;
}

FRAME void
c_call_back_then_nap (void)
{
  c_call_back (0);
  c_nap ();
  n_done++;
}

FRAME void
c_spin (void)
{
  for (int i = 0; i < N_SPINS; i++)
    n_done = n_done * 31 + 1;
}
