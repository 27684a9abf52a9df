/* Two threads pass a turn without end, and every wait has a new stack. */
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>

#define FRAME __attribute__ ((noinline))
#define PATH_DEPTH 32
/* An odd factor scatters the rounds over the paths, and repeats none. */
#define SCATTER 2654435761u

static sem_t turns[2];

/* NOLINTBEGIN(misc-no-recursion): the bits of @path choose the calls. */
static void descend (uint32_t path, int depth, int side);

static FRAME void
go_left (uint32_t path, int depth, int side)
{
  descend (path << 1, depth - 1, side);
}

static FRAME void
go_right (uint32_t path, int depth, int side)
{
  descend (path << 1 | 1, depth - 1, side);
}

static FRAME void
descend (uint32_t path, int depth, int side)
{
  if (depth > 0)
    (path >> 31 == 0 ? go_left : go_right) (path, depth, side);
  else
    {
      sem_post (&turns[!side]);
      sem_wait (&turns[side]);
    }
}
/* NOLINTEND(misc-no-recursion) */

static void *
play (void *is_second)
{
  if (is_second != NULL)
    sem_wait (&turns[1]);
  for (uint32_t round = 0;; round++)
    descend (round * SCATTER, PATH_DEPTH, is_second != NULL);
  return NULL;
}

int
main (void)
{
  pthread_t second;

  sem_init (&turns[0], 0, 0);
  sem_init (&turns[1], 0, 0);
  if (pthread_create (&second, NULL, play, turns) == 0)
    play (NULL);
  return 1;
}
