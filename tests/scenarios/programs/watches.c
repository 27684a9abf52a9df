/* Each argument starts a process with a thread of that name, as in "e:AP". The first letter is its call: p
 * for poll, s for select, e for epoll_wait, r for recv, c for connect. Each after the colon adds what
 * open_descriptor() says. */
#include <netinet/in.h>
#include <poll.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "tests/scenarios/programs/common.h"

#define MAX_DESCRIPTORS 64
#define N_IN_CROWD 20
#define PUBLISH_AFTER_MS 150

typedef struct
{
  int listener, client, server;
  struct sockaddr_storage address;
  socklen_t size;
} Link;

typedef struct
{
  const char *name;
  long call;
  struct pollfd entries[MAX_DESCRIPTORS];
  int n_entries;
  Link deaf;     /* what a connect dials */
  int slow_peer; /* it reads the request only once the thread waits; or 0 */
} Watcher;

static Link
listen_on (int family, int backlog)
{
  static int n_names;
  Link link = { socket (family, SOCK_STREAM, 0), .address.ss_family = family,
                .size = sizeof (struct sockaddr_in) };

  if (family == AF_INET)
    ((struct sockaddr_in *) &link.address)->sin_addr.s_addr = htonl (INADDR_LOOPBACK);
  else
    {
      sprintf (((struct sockaddr_un *) &link.address)->sun_path, "socket-%d-%d", getpid (), n_names++);
      link.size = sizeof (struct sockaddr_un);
    }
  REQUIRE (bind (link.listener, (struct sockaddr *) &link.address, link.size) == 0);
  REQUIRE (listen (link.listener, backlog) == 0);
  REQUIRE (getsockname (link.listener, (struct sockaddr *) &link.address, &link.size) == 0);
  return link;
}

static int
dial (const Link *link, int flags)
{
  const int fd = socket (link->address.ss_family, SOCK_STREAM | flags, 0);

  REQUIRE (connect (fd, (const struct sockaddr *) &link->address, link->size) == 0 || flags != 0);
  return fd;
}

/* @talk is who says a byte to the other, in turn: c for the client and s for the server; a dot is a pause. */
static Link
converse (int family, const char *talk)
{
  Link link = listen_on (family, 1);
  char byte = 0;

  link.client = dial (&link, 0);
  link.server = accept (link.listener, NULL, NULL);
  for (; *talk != '\0'; talk++)
    if (*talk == '.')
      sleep_ms (PUBLISH_AFTER_MS);
    else
      REQUIRE (write (*talk == 'c' ? link.client : link.server, &byte, 1) == 1
               && read (*talk == 'c' ? link.server : link.client, &byte, 1) == 1);
  return link;
}

/* It has no room for another connection, so it ignores the attempt. */
static Link
listen_in_vain (void)
{
  const Link link = listen_on (AF_INET, 0);

  dial (&link, 0);
  return link;
}

static int
open_descriptor (Watcher *watcher, char letter)
{
  Link link;
  int pair[2];

  switch (letter)
    {
    case 'L':
    case 'l':
      return listen_on (letter == 'L' ? AF_INET : AF_UNIX, 1).listener;
    case 'A':
    case 'a':
      return converse (letter == 'A' ? AF_INET : AF_UNIX, "cs").server;
    case 'C': /* nobody has spoken */
      return converse (AF_INET, "").client;
    case 'Q': /* a first request */
      return converse (AF_INET, "c").client;
    case 'R': /* a later one, in the same tick as the last reply */
      return converse (AF_INET, "cscsc").client;
    case 'G': /* a request after a greeting, which the kernel acknowledges at once */
      return converse (AF_INET, "sc").client;
    case 'K': /* it has only just subscribed */
    case 'k':
      return converse (letter == 'K' ? AF_INET : AF_UNIX, "cs").client;
    case 'M': /* and has had a message */
      return converse (AF_INET, "cs.s").client;
    case 'q': /* a request that lies unread */
    case 'r': /* or is read later */
      link = converse (AF_UNIX, "cs");
      REQUIRE (write (link.client, "", 1) == 1);
      watcher->slow_peer = letter == 'r' ? link.server : 0;
      return link.client;
    case 'Y':
      link = listen_in_vain ();
      return dial (&link, SOCK_NONBLOCK);
    case 'S':
      REQUIRE (socketpair (AF_UNIX, SOCK_STREAM, 0, pair) == 0);
      return pair[0];
    case 'P':
    case '#': /* many */
      REQUIRE (pipe (pair) == 0);
      return pair[0];
    case '=':
      return dup (watcher->entries[watcher->n_entries - 1].fd);
    case 'E':
      return eventfd (0, 0);
    case '*': /* many */
    case 'X': /* it leaves the set after a while */
      return converse (AF_INET, "").server;
    default:
      return -1;
    }
}

static void
wait_in_select (const Watcher *watcher)
{
  fd_set inputs;

  FD_ZERO (&inputs);
  for (int i = 0; i < watcher->n_entries; i++)
    if (watcher->entries[i].fd >= 0)
      FD_SET (watcher->entries[i].fd, &inputs);
  syscall (SYS_pselect6, watcher->n_entries > 0 ? FD_SETSIZE : 0, &inputs, NULL, NULL, NULL, NULL);
}

static void
wait_in_epoll (const Watcher *watcher)
{
  const int set = epoll_create1 (0);
  struct epoll_event event = { EPOLLIN };

  for (int i = 0; i < watcher->n_entries; i++)
    REQUIRE (epoll_ctl (set, EPOLL_CTL_ADD, watcher->entries[i].fd, &event) == 0);
  if (strchr (watcher->name, 'X') != NULL)
    {
      epoll_wait (set, &event, 1, 2);
      REQUIRE (epoll_ctl (set, EPOLL_CTL_DEL, watcher->entries[watcher->n_entries - 1].fd, NULL) == 0);
    }
  syscall (watcher->call, set, &event, 1, -1, NULL, 0);
}

static void *
watch (void *data)
{
  Watcher watcher = *(const Watcher *) data;
  char byte;

  if (watcher.call == SYS_ppoll)
    syscall (SYS_ppoll, watcher.entries, watcher.n_entries, NULL, NULL, 0);
  else if (watcher.call == SYS_pselect6)
    wait_in_select (&watcher);
  else if (watcher.call == SYS_recvfrom)
    recv (watcher.entries[0].fd, &byte, 1, 0);
  else if (watcher.call == SYS_connect)
    dial (&watcher.deaf, 0);
  else
    wait_in_epoll (&watcher);
  return NULL;
}

static void
open_watcher (Watcher *watcher, const char *name)
{
  static const long calls[] = { ['p'] = SYS_ppoll,
                                ['s'] = SYS_pselect6,
                                ['e'] = SYS_epoll_pwait,
                                ['r'] = SYS_recvfrom,
                                ['c'] = SYS_connect };

  *watcher = (Watcher){ name, calls[(unsigned char) name[0]] };
  for (const char *letter = name + 2; *letter != '\0'; letter++)
    for (int i = 0; i < (*letter == '*' || *letter == '#' ? N_IN_CROWD : 1); i++)
      {
        const int fd = open_descriptor (watcher, *letter);

        watcher->entries[watcher->n_entries++] = (struct pollfd){ fd, POLLIN };
      }
  if (watcher->call == SYS_connect)
    watcher->deaf = listen_in_vain ();
}

/* Returns once every process has closed its end of the pipe. */
static void
await_all (const int barrier[2])
{
  char byte;

  close (barrier[1]);
  REQUIRE (read (barrier[0], &byte, 1) == 0);
}

/* No wait begins while sockets are being made, since the kernel's list of them may then miss some. */
static void
run_child (const char *name, const int opened[2], const int blocked[2])
{
  static Watcher watcher;
  char byte;

  open_watcher (&watcher, name);
  await_all (opened);
  start_thread (watch, &watcher, "%s", name);
  await_blocked (name, watcher.call);
  if (watcher.slow_peer != 0)
    REQUIRE (read (watcher.slow_peer, &byte, 1) == 1);
  await_all (blocked);
  while (getchar () != EOF)
    ;
  _exit (EXIT_SUCCESS);
}

int
main (int argc, char **argv)
{
  int opened[2], blocked[2];
  int status;

  REQUIRE (pipe (opened) == 0 && pipe (blocked) == 0);
  for (int i = 1; i < argc; i++)
    if (fork () == 0)
      run_child (argv[i], opened, blocked);
  await_all (opened);
  await_all (blocked);
  tell ("ready yes");
  while (wait (&status) > 0)
    REQUIRE (status == 0);
  return EXIT_SUCCESS;
}
