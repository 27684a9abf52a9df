/* One thread wakes another many times. It uses nothing of ours, so that it builds with any C library. */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

/* Enough for the bpf engine to learn the rules, and walk most of the stacks itself. */
#define N_ROUNDS 200

static sem_t posted;

__attribute__ ((noinline)) static void
take (void)
{
  if (sem_wait (&posted) != 0)
    abort ();
}

__attribute__ ((noinline)) static void
give (void)
{
  if (usleep (1000) != 0 || sem_post (&posted) != 0)
    abort ();
}

static void *
taker (void *unused)
{
  for (int i = 0; i < N_ROUNDS; i++)
    take ();
  return NULL;
}

int
main (void)
{
  pthread_t thread;

  if (sem_init (&posted, 0, 0) != 0 || pthread_create (&thread, NULL, taker, NULL) != 0)
    abort ();
  for (int i = 0; i < N_ROUNDS; i++)
    give ();
  return pthread_join (thread, NULL);
}
