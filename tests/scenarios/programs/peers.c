/* A server that takes its time, its clients, and threads that meet inside the kernel.
 * Usage: peers serve MS | call PORT | loop PORT | rest PORT | write shared|own | map */
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>

#include "tests/scenarios/programs/common.h"

#define N_CONNECTIONS 8
#define N_QUEUED 3
#define RUN_MS 800

static int delay_ms;

static int
listen_somewhere (int *port)
{
  struct sockaddr_in address = { AF_INET, 0, { htonl (INADDR_LOOPBACK) } };
  socklen_t size = sizeof address;
  const int fd = socket (AF_INET, SOCK_STREAM, 0);

  REQUIRE (bind (fd, (struct sockaddr *) &address, size) == 0 && listen (fd, N_CONNECTIONS) == 0);
  REQUIRE (getsockname (fd, (struct sockaddr *) &address, &size) == 0);
  *port = ntohs (address.sin_port);
  return fd;
}

static int
connect_to (int port)
{
  const struct sockaddr_in address = { AF_INET, htons ((uint16_t) port), { htonl (INADDR_LOOPBACK) } };
  const int fd = socket (AF_INET, SOCK_STREAM, 0);

  REQUIRE (connect (fd, (const struct sockaddr *) &address, sizeof address) == 0);
  return fd;
}

static void *
answer (void *data)
{
  const int fd = (int) (intptr_t) data;
  char byte;

  while (recv (fd, &byte, 1, 0) == 1)
    {
      sleep_ms (delay_ms);
      send (fd, &byte, 1, MSG_NOSIGNAL);
    }
  close (fd);
  pthread_detach (pthread_self ());
  return NULL;
}

/* Until its input ends. */
static void
serve (void)
{
  int port;
  struct pollfd fds[] = { { STDIN_FILENO, POLLIN }, { listen_somewhere (&port), POLLIN } };

  tell ("port %d", port);
  while (poll (fds, N_ITEMS (fds), -1) > 0 && fds[0].revents == 0)
    start_thread (answer, (void *) (intptr_t) accept (fds[1].fd, NULL, NULL), "answerer");
}

/* Each request has a connection of its own. On a used one, the kernel's times can leave open whose turn it
 * is. */
static int
request (int port)
{
  const int fd = connect_to (port);

  REQUIRE (send (fd, "?", 1, 0) == 1);
  return fd;
}

static FRAME void
ask (int port)
{
  const int fd = request (port);
  char byte;

  REQUIRE (recv (fd, &byte, 1, 0) == 1);
  close (fd);
}

/* It has clients of its own, and never gets round to them. */
static void
call (int port)
{
  int own_port;

  listen_somewhere (&own_port);
  for (int i = 0; i < N_QUEUED; i++)
    connect_to (own_port);
  for (int i = 0; i < 6; i++)
    ask (port);
}

/* Keeps several requests in flight, or makes them once and keeps their connections open. */
static void
loop (int port, int keeps_asking)
{
  const int64_t end_ns = clock_ns (CLOCK_MONOTONIC) + RUN_MS * NS_PER_MS;
  struct pollfd fds[N_CONNECTIONS];
  char byte = 0;

  for (int i = 0; i < N_CONNECTIONS; i++)
    fds[i] = (struct pollfd){ request (port), POLLIN };
  while (clock_ns (CLOCK_MONOTONIC) < end_ns && poll (fds, N_CONNECTIONS, 100) >= 0)
    for (int i = 0; i < N_CONNECTIONS; i++)
      if (fds[i].revents != 0 && recv (fds[i].fd, &byte, 1, 0) == 1 && keeps_asking)
        {
          close (fds[i].fd);
          fds[i].fd = request (port);
        }
}

static FRAME void *
write_blocks (void *path)
{
  static const char block[256 << 10];
  const int64_t end_ns = clock_ns (CLOCK_MONOTONIC) + RUN_MS * NS_PER_MS;
  const int fd = open (path, O_CREAT | O_WRONLY, 0600);

  while (clock_ns (CLOCK_MONOTONIC) < end_ns)
    REQUIRE (pwrite (fd, block, sizeof block, 0) > 0);
  return NULL;
}

static FRAME void *
map_blocks (void *unused)
{
  const int64_t end_ns = clock_ns (CLOCK_MONOTONIC) + RUN_MS * NS_PER_MS;

  while (clock_ns (CLOCK_MONOTONIC) < end_ns)
    munmap (mmap (NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
  return unused;
}

static void *(*job) (void *);
static const char *paths[] = { "ledger", "ledger" };

static void *
work (void *index)
{
  pin (0, (int) (intptr_t) index);
  return job ((void *) paths[(intptr_t) index]);
}

int
main (int argc, char **argv)
{
  const int number = argc > 2 ? (int) strtol (argv[2], NULL, 10) : 0;

  REQUIRE (argc > 1);
  delay_ms = number;
  if (strcmp (argv[1], "serve") == 0)
    serve ();
  else if (strcmp (argv[1], "call") == 0)
    call (number);
  else if (strcmp (argv[1], "loop") == 0 || strcmp (argv[1], "rest") == 0)
    loop (number, strcmp (argv[1], "loop") == 0);
  else
    {
      pthread_t threads[2];

      job = strcmp (argv[1], "map") == 0 ? map_blocks : write_blocks;
      paths[1] = argc > 2 && strcmp (argv[2], "own") == 0 ? "journal" : paths[0];
      for (intptr_t i = 0; i < 2; i++)
        threads[i] = start_thread (work, (void *) i, "worker-%d", (int) i);
      for (int i = 0; i < 2; i++)
        pthread_join (threads[i], NULL);
    }
  return 0;
}
