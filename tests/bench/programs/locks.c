/* One thread holds each of many mutexes in turn, until another waits for it. Usage: locks COUNT */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>

/* glibc's word for a mutex that has a waiter. */
#define CONTENDED 2

static pthread_mutex_t *locks;
static long n_locks;
static sem_t held, released;

static void *
follow (void *data)
{
  for (long i = 0; i < n_locks; i++)
    {
      sem_wait (&held);
      pthread_mutex_lock (&locks[i]);
      pthread_mutex_unlock (&locks[i]);
      sem_post (&released);
    }
  return data;
}

int
main (int argc, char **argv)
{
  pthread_t follower;
  cpu_set_t cpus;

  if (argc != 2)
    return EXIT_FAILURE;
  /* On one CPU the follower is asleep by the time that the holder runs again. */
  CPU_ZERO (&cpus);
  CPU_SET (sched_getcpu (), &cpus);
  sched_setaffinity (0, sizeof cpus, &cpus);
  n_locks = strtol (argv[1], NULL, 10);
  locks = calloc (n_locks, sizeof (pthread_mutex_t));
  sem_init (&held, 0, 0);
  sem_init (&released, 0, 0);
  if (locks == NULL || pthread_create (&follower, NULL, follow, NULL) != 0)
    return EXIT_FAILURE;
  for (long i = 0; i < n_locks; i++)
    {
      pthread_mutex_lock (&locks[i]);
      sem_post (&held);
      while (__atomic_load_n (&locks[i].__data.__lock, __ATOMIC_RELAXED) != CONTENDED)
        sched_yield ();
      pthread_mutex_unlock (&locks[i]);
      sem_wait (&released);
    }
  return pthread_join (follower, NULL);
}
