/* Holds both ends of many TCP connections, each with a request that is never answered. */
#include <arpa/inet.h>
#include <err.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

int
main (int argc, char **argv)
{
  const long n_sockets = argc == 2 ? strtol (argv[1], NULL, 10) : 0;
  struct sockaddr_in storage = { AF_INET, 0, { htonl (INADDR_LOOPBACK) } };
  struct sockaddr *address = (struct sockaddr *) &storage;
  const int listener = socket (AF_INET, SOCK_STREAM, 0);
  socklen_t size = sizeof storage;
  struct rlimit limit;

  if (n_sockets < 2)
    errx (EXIT_FAILURE, "usage: connections SOCKETS");
  getrlimit (RLIMIT_NOFILE, &limit);
  setrlimit (RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
  if (bind (listener, address, size) != 0 || listen (listener, 1) != 0
      || getsockname (listener, address, &size) != 0)
    err (EXIT_FAILURE, "cannot listen");
  for (long i = 0; i < n_sockets; i += 2)
    {
      const int fd = socket (AF_INET, SOCK_STREAM, 0);

      if (connect (fd, address, size) != 0 || accept (listener, NULL, NULL) < 0 || write (fd, "?", 1) != 1)
        err (EXIT_FAILURE, "cannot open socket %ld", i);
    }
  return pause ();
}
