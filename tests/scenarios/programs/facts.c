/* facts NAME: threads wait in ways that differ in one fact, which their names tell. Unless it ends by itself,
 * the program then tells "ready" and lasts until its input ends. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "tests/scenarios/programs/common.h"

#define CALL_EPOLL_PWAIT2 441
#define CALL_FUTEX_WAITV 449
#define CALL_FUTEX_WAIT 455
#define WORD_OF_32_BITS 2
#define LONG_S 1000
#define N_FLUSHES 40
#define N_READS 3
#define READ_BYTES (8 << 20)

#ifndef SYS_poll
#define SYS_poll SYS_ppoll
#define SYS_select SYS_pselect6
#endif

typedef struct
{
  const char *name;
  long call;
} Call;

static const Call calls[] = {
  { "futex", SYS_futex },
  { "poll", SYS_poll },
  { "ppoll", SYS_ppoll },
  { "select", SYS_select },
  { "pselect6", SYS_pselect6 },
  { "epoll_wait", SYS_epoll_wait },
  { "epoll_pwait", SYS_epoll_pwait },
  { "semtimedop", SYS_semtimedop },
  { "epoll_pwait2", CALL_EPOLL_PWAIT2 },
  { "futex_waitv", CALL_FUTEX_WAITV },
  { "futex_wait", CALL_FUTEX_WAIT },
};

static uint32_t turn;
static int semaphores = -1;
static sem_t posted;
static struct
{
  pthread_mutex_t lock;
  pthread_cond_t changed;
} pool = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER };

static void
serve (void)
{
  tell ("ready yes");
  while (getchar () != EOF)
    ;
}

/* @data is twice an index into calls, plus 1 for a timeout. */
static void *
make_call (void *data)
{
  const long call = calls[(intptr_t) data / 2].call;
  const bool is_timed = (intptr_t) data % 2 != 0;
  struct timespec length = { LONG_S };
  struct timespec deadline = { clock_ns (CLOCK_MONOTONIC) / (1000 * NS_PER_MS) + LONG_S };
  struct timespec *timeout = is_timed ? &length : NULL;
  const long timeout_ms = is_timed ? LONG_S * 1000 : -1;
  const uint64_t waiter[] = { 0, (uintptr_t) &turn, WORD_OF_32_BITS };
  struct epoll_event event;

  if (call == SYS_futex)
    syscall (call, &turn, FUTEX_WAIT_PRIVATE, 0, timeout, 1L);
  else if (call == SYS_ppoll)
    syscall (call, NULL, 0, timeout, NULL, 8L);
  else if (call == SYS_poll)
    syscall (call, NULL, 0, timeout_ms, 1L, 1L);
  else if (call == SYS_select || call == SYS_pselect6)
    syscall (call, 0, NULL, NULL, NULL, timeout, NULL);
  else if (call == SYS_semtimedop)
    syscall (call, semaphores, &(struct sembuf){ .sem_op = -1 }, 1L, timeout, 1L);
  else if (call == CALL_EPOLL_PWAIT2)
    syscall (call, epoll_create1 (0), &event, 1L, timeout, NULL, 8L);
  else if (call == CALL_FUTEX_WAITV)
    syscall (call, waiter, 1L, 0L, is_timed ? &deadline : NULL, (long) CLOCK_MONOTONIC);
  else if (call == CALL_FUTEX_WAIT)
    syscall (call, &turn, 0L, (long) UINT32_MAX, (long) WORD_OF_32_BITS, is_timed ? &deadline : NULL,
             (long) CLOCK_MONOTONIC);
  else
    syscall (call, epoll_create1 (0), &event, 1L, timeout_ms, NULL, 8L);
  return NULL;
}

static void
make_calls (void)
{
  semaphores = semget (IPC_PRIVATE, 1, 0600);
  REQUIRE (semaphores >= 0);
  for (intptr_t i = 0; i < (intptr_t) N_ITEMS (calls) * 2; i++)
    {
      const Call *call = &calls[i / 2];
      char name[16];

      if (call->call >= CALL_EPOLL_PWAIT2 && syscall (call->call, -1L, 0L, 0L, 0L, 0L, 0L) < 0
          && errno == ENOSYS)
        continue;
      (void) snprintf (name, sizeof name, "%c%s", i % 2 != 0 ? '+' : '-', call->name);
      start_thread (make_call, (void *) i, "%s", name);
      await_blocked (name, call->call);
    }
  serve ();
  semctl (semaphores, 0, IPC_RMID);
}

static void *
read_byte (void *fd)
{
  return (void *) read ((int) (intptr_t) fd, &(char){ 0 }, 1);
}

static void *
accept_one (void *fd)
{
  return (void *) (intptr_t) accept4 ((int) (intptr_t) fd, NULL, NULL, 0);
}

static void
wait_on_socket (const char *family, const char *role, int fd)
{
  const bool listens = strcmp (role, "listening") == 0;
  char name[16];

  (void) snprintf (name, sizeof name, "%s-%s", family, role);
  start_thread (listens ? accept_one : read_byte, (void *) (intptr_t) fd, "%s", name);
  await_blocked (name, listens ? SYS_accept4 : SYS_read);
}

static void
connect_to_self (const char *family, struct sockaddr *address, socklen_t size)
{
  const int listener = socket (address->sa_family, SOCK_STREAM, 0);
  const int client = socket (address->sa_family, SOCK_STREAM, 0);

  REQUIRE (bind (listener, address, size) == 0 && listen (listener, 1) == 0);
  REQUIRE (getsockname (listener, address, &size) == 0 && connect (client, address, size) == 0);
  wait_on_socket (family, "accepted", accept (listener, NULL, NULL));
  wait_on_socket (family, "connected", client);
  wait_on_socket (family, "listening", listener);
}

static void
use_sockets (void)
{
  struct sockaddr_in tcp = { .sin_family = AF_INET, .sin_addr.s_addr = htonl (INADDR_LOOPBACK) };
  struct sockaddr_un local = { AF_UNIX, "service" };
  int pair[2];

  connect_to_self ("tcp", (struct sockaddr *) &tcp, sizeof tcp);
  connect_to_self ("unix", (struct sockaddr *) &local, sizeof local);
  REQUIRE (socketpair (AF_UNIX, SOCK_STREAM, 0, pair) == 0);
  wait_on_socket ("unix", "pair", pair[0]);
  serve ();
}

static void *
await_post (void *unused)
{
  sem_wait (&posted);
  return NULL;
}

static void
ignore (int number)
{
}

static void
wake_in_each_way (void)
{
  pthread_t thread;
  int ends[2];

  REQUIRE (pipe (ends) == 0 && sigaction (SIGUSR1, &(struct sigaction){ .sa_handler = ignore }, NULL) == 0);
  thread = start_thread (await_post, NULL, "futex");
  await_blocked ("futex", SYS_futex);
  sem_post (&posted);
  pthread_join (thread, NULL);
  thread = start_thread (read_byte, (void *) (intptr_t) ends[0], "write");
  await_blocked ("write", SYS_read);
  REQUIRE (write (ends[1], "", 1) == 1);
  pthread_join (thread, NULL);
  thread = start_thread (await_post, NULL, "tgkill");
  await_blocked ("tgkill", SYS_futex);
  pthread_kill (thread, SIGUSR1);
  pthread_join (thread, NULL);
  start_thread (await_post, NULL, "exit_group");
  await_blocked ("exit_group", SYS_futex);
}

static void *
await_change (void *unused)
{
  pthread_mutex_lock (&pool.lock);
  pthread_cond_wait (&pool.changed, &pool.lock);
  return NULL;
}

static void *
join_sleeper (void *sleeper)
{
  pthread_join (*(pthread_t *) sleeper, NULL);
  return NULL;
}

/* In a pid namespace the second thread's id is 2, as is the state of a thread that can be joined. */
static void
use_glibc (void)
{
  static pthread_t sleeper;

  start_thread (await_post, NULL, "bystander");
  sleeper = start_thread (await_change, NULL, "sleeper");
  start_thread (join_sleeper, &sleeper, "joiner");
  await_blocked ("sleeper", SYS_futex);
  await_blocked ("joiner", SYS_futex);
  serve ();
}

FRAME static void
flush (int fd)
{
  REQUIRE (fdatasync (fd) == 0);
}

FRAME static void
read_all (int fd, char *buffer)
{
  REQUIRE (pread (fd, buffer, READ_BYTES, 0) == READ_BYTES);
}

static void
flush_often (void)
{
  static const char block[4096];
  const int fd = open ("journal", O_WRONLY | O_CREAT, 0600);
  long n_sleeps = 0;
  int n_waits = 0;

  for (int i = 0; i < N_FLUSHES; i++)
    {
      long before;

      REQUIRE (write (fd, block, sizeof block) == sizeof block);
      before = count_blocks ();
      flush (fd);
      n_sleeps += count_blocks () - before;
      n_waits += count_blocks () > before;
    }
  tell ("sleeps %ld\nwaits %d", n_sleeps, n_waits);
}

/* Without read-ahead, a read sleeps once for each part of it. */
static void
read_much (void)
{
  static char buffer[READ_BYTES];
  const int fd = open ("table", O_RDWR | O_CREAT, 0600);
  long n_sleeps = 0;
  int n_waits = 0;

  memset (buffer, 'x', sizeof buffer);
  REQUIRE (write (fd, buffer, sizeof buffer) == sizeof buffer && fsync (fd) == 0);
  REQUIRE (posix_fadvise (fd, 0, 0, POSIX_FADV_RANDOM) == 0);
  for (int i = 0; i < N_READS; i++)
    {
      long before;

      REQUIRE (posix_fadvise (fd, 0, 0, POSIX_FADV_DONTNEED) == 0);
      before = count_blocks ();
      read_all (fd, buffer);
      n_sleeps += count_blocks () - before;
      n_waits += count_blocks () > before;
    }
  tell ("sleeps %ld\nwaits %d", n_sleeps, n_waits);
}

__attribute__ ((noreturn)) static void *
spin (void *has_begun)
{
  __atomic_store_n ((int *) has_begun, 1, __ATOMIC_RELEASE);
  for (;;)
    __asm__ volatile("");
}

static void
spin_and_wait (void)
{
  static int has_begun;

  /* A thread has its name only once it has run. */
  start_thread (spin, &has_begun, "spinner");
  while (!__atomic_load_n (&has_begun, __ATOMIC_ACQUIRE))
    sleep_ms (1);
  start_thread (await_post, NULL, "waiter");
  await_blocked ("waiter", SYS_futex);
  serve ();
}

int
main (int argc, char **argv)
{
  static const struct
  {
    const char *name;
    void (*run) (void);
  } scenarios[] = {
    { "calls", make_calls },   { "sockets", use_sockets }, { "wakers", wake_in_each_way },
    { "glibc", use_glibc },    { "flush", flush_often },   { "read_all", read_much },
    { "spin", spin_and_wait },
  };
  size_t i = 0;

  REQUIRE (argc == 2);
  while (strcmp (scenarios[i].name, argv[1]) != 0)
    REQUIRE (++i < N_ITEMS (scenarios));
  sem_init (&posted, 0, 0);
  scenarios[i].run ();
  return EXIT_SUCCESS;
}
