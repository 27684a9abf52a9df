/* A program that depends on a mount, which the test then lets die. It tells "ready", and ends with its input.
 *   stranded jit FOLDER   has FOLDER as its /tmp, and spins in generated code; it tells where that is
 *   stranded read FILE    at the first byte of input "reader" blocks in a read of FILE
 *   stranded stack FILE   "sleeper" sleeps on a stack that ends where an untouched mapping of FILE begins
 *   stranded lock FILE    at the first byte, "reader" faults on FILE while it holds the lock of the address
 * space, and "mapper" queues for that lock ahead of everyone else It tells "stuck" once it has acted on that
 * byte. */
#include <fcntl.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>

#include "tests/scenarios/programs/common.h"

#define AREA_BYTES (256 << 10)

static sem_t reading, mapping;
static int source;
static off_t source_offset;

static void
spin_in_generated_code (const char *folder)
{
#if defined(__x86_64__)
  static const unsigned char loop[] = { 0xeb, 0xfe };
#else
  static const unsigned char loop[] = { 0, 0, 0, 0x14 };
#endif
  char *code =
      mmap (NULL, getpagesize (), PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  void *(*start) (void *);

  REQUIRE (unshare (CLONE_NEWNS) == 0 && mount (folder, "/tmp", NULL, MS_BIND, NULL) == 0);
  memcpy (code, loop, sizeof loop);
  __builtin___clear_cache (code, code + sizeof loop);
  memcpy (&start, &code, sizeof start);
  start_thread (start, NULL, "spinner");
  tell ("code %lx", (unsigned long) code);
}

static void *
read_source (void *unused)
{
  char byte;

  sem_wait (&reading);
  return pread (source, &byte, 1, source_offset) == 1 ? NULL : &source;
}

static void *
map_more (void *unused)
{
  sem_wait (&mapping);
  return mmap (NULL, AREA_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void *
sleep_for_good (void *unused)
{
  prctl (PR_SET_NAME, "sleeper");
  sem_wait (&reading);
  return NULL;
}

static void
sleep_next_to (int fd)
{
  char *area =
      mmap (NULL, 2 * (size_t) AREA_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  pthread_attr_t attributes;
  pthread_t thread;

  REQUIRE (mmap (area + AREA_BYTES, AREA_BYTES, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0) != MAP_FAILED);
  pthread_attr_init (&attributes);
  pthread_attr_setstack (&attributes, area, AREA_BYTES);
  REQUIRE (pthread_create (&thread, &attributes, sleep_for_good, NULL) == 0);
  await_blocked ("sleeper", SYS_futex);
}

static void
prepare_lock (int fd)
{
  source_offset = (off_t) mmap (NULL, AREA_BYTES, PROT_READ, MAP_PRIVATE, fd, 0);
  source = open ("/proc/self/mem", O_RDONLY);
  start_thread (map_more, NULL, "mapper");
  await_blocked ("mapper", SYS_futex);
}

int
main (int argc, char **argv)
{
  int reads = 0, locks = 0;
  char byte;

  REQUIRE (argc == 3);
  sem_init (&reading, 0, 0);
  sem_init (&mapping, 0, 0);
  if (strcmp (argv[1], "jit") == 0)
    spin_in_generated_code (argv[2]);
  else if (strcmp (argv[1], "stack") == 0)
    sleep_next_to (open (argv[2], O_RDONLY));
  else
    {
      reads = 1;
      locks = strcmp (argv[1], "lock") == 0;
      source = open (argv[2], O_RDONLY);
      if (locks)
        prepare_lock (source);
      start_thread (read_source, NULL, "reader");
      await_blocked ("reader", SYS_futex);
    }
  tell ("ready %d", getpid ());
  while (read (STDIN_FILENO, &byte, 1) == 1)
    {
      if (reads)
        {
          sem_post (&reading);
          await_blocked ("reader", SYS_pread64);
        }
      tell ("stuck 1");
      if (locks)
        sem_post (&mapping);
    }
  return EXIT_SUCCESS;
}
