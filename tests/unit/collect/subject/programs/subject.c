/* Blocks in a read of standard input beneath the stack that its argument names. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* Keeps a call from becoming a jump, and @value from being optimized away. */
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")
#define FUNCTION __attribute__ ((noinline, used))

long zeroed[4096];
long initialized[4] = { 1 };
static volatile int amount = 400;
static volatile int blocks = 1;

FUNCTION static void
block (void)
{
  char byte;

  if (blocks)
    KEEP (read (STDIN_FILENO, &byte, 1));
}

FUNCTION static void
plain (void)
{
  block ();
  KEEP (0);
}

FUNCTION static void *
thread_start (void *unused)
{
  plain ();
  KEEP (0);
  return NULL;
}

FUNCTION static void
threaded (void)
{
  pthread_t thread;

  pthread_create (&thread, NULL, thread_start, NULL);
  pthread_join (thread, NULL);
  KEEP (0);
}

FUNCTION static void
handler (int number)
{
  block ();
  KEEP (0);
}

FUNCTION static void
signalled (void)
{
  signal (SIGUSR1, handler);
  KEEP (raise (SIGUSR1));
}

FUNCTION static void
grow (void)
{
  KEEP (alloca (amount));
  block ();
  KEEP (0);
}

FUNCTION static void
grown (void)
{
  grow ();
  KEEP (0);
}

FUNCTION static void
realigned (void)
{
  _Alignas(64) char aligned[64];

  KEEP (aligned);
  KEEP (alloca (amount));
  block ();
  KEEP (0);
}

FUNCTION static void
large (void)
{
  char array[65536];

  KEEP (array);
  block ();
  KEEP (array);
}

FUNCTION static void
detour (int depth) /* NOLINT(misc-no-recursion) */
{
  char padding[32];

  if (depth > 0)
    detour (depth - 1);
  else
    grow ();
  KEEP (padding);
}

/* The second call's untouched alloca covers the frame records of the first. */
FUNCTION static void
stale (void)
{
  blocks = 0;
  detour (3);
  blocks = 1;
  amount = 4000;
  grow ();
  KEEP (0);
}

FUNCTION static void
recurse (int depth) /* NOLINT(misc-no-recursion) */
{
  if (depth > 0)
    recurse (depth - 1);
  else
    block ();
  KEEP (0);
}

FUNCTION static void
recursive (void)
{
  recurse (2);
  KEEP (0);
}

FUNCTION static void
deep (void)
{
  recurse (600);
  KEEP (0);
}

static inline __attribute__ ((always_inline)) void
inner (void)
{
  block (); /* in inner */
  KEEP (0);
}

static inline __attribute__ ((always_inline)) void
outer (void)
{
  inner (); /* in outer */
  KEEP (0);
}

FUNCTION static void
inlined (void)
{
  outer (); /* in inlined */
  KEEP (0);
}

/* Makes a frame record and calls its argument. */
FUNCTION static void
generated (void)
{
#if defined(__x86_64__)
  static const unsigned char code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#else
  static const unsigned code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 };
#endif
  char *page = mmap (NULL, sizeof code, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

  memcpy (page, code, sizeof code);
  mprotect (page, sizeof code, PROT_READ | PROT_EXEC);
  __builtin___clear_cache (page, page + sizeof code);
  ((void (*) (void (*) (void))) page) (block);
  KEEP (0);
}

#if defined(__x86_64__)
/* Blocks as OpenSSL's hashes compute: the frame is found through a word below the stack pointer. */
void slide (void);
__asm__(".pushsection .text; .type slide, @function; slide: .cfi_startproc;"
        "mov %rsp, %rax; .cfi_def_cfa_register %rax; sub $256, %rsp; and $-256, %rsp;"
        "mov %rax, 16(%rsp); mov %rax, -8(%rsp); movq $0, (%rsp); movq $0, 8(%rsp);"
        ".cfi_escape 0x0f, 5, 0x77, 0x78, 0x06, 0x23, 8;" /* CFA = *(rsp - 8) + 8 */
        "xor %eax, %eax; xor %edi, %edi; mov %rsp, %rsi; mov $1, %edx; syscall;"
        "mov 16(%rsp), %rsp; .cfi_def_cfa %rsp, 8; ret; .cfi_endproc; .size slide, . - slide; .popsection");
#else
#define slide block
#endif

FUNCTION static void
sliding (void)
{
  slide ();
  KEEP (0);
}

/* Has no return from which to read its frame. */
FUNCTION static void
serve (void)
{
  for (;;)
    block ();
}

FUNCTION static void
endless (void)
{
  void (*volatile function) (void) = serve;

  function ();
  KEEP (0);
}

/* For single-stepping: lazy binding, the PLT, the vDSO and every kind of frame. */
FUNCTION static void
tour (void)
{
  struct timespec now;

  block ();
  blocks = 0;
  clock_gettime (CLOCK_MONOTONIC, &now);
  grown ();
  realigned ();
  signalled ();
  threaded ();
  _exit (0);
}

FUNCTION static void
addresses (void)
{
  printf ("%p %p\n", (void *) zeroed, (void *) initialized);
  fflush (stdout);
  block ();
}

int
main (int argc, char **argv)
{
#define CASE(name)                                                                                           \
  {                                                                                                          \
#name, name                                                                                              \
  }
  static const struct
  {
    const char *name;
    void (*run) (void);
  } cases[] = { CASE (plain),     CASE (threaded), CASE (signalled), CASE (grown),   CASE (realigned),
                CASE (large),     CASE (stale),    CASE (recursive), CASE (deep),    CASE (inlined),
                CASE (generated), CASE (tour),     CASE (addresses), CASE (sliding), CASE (endless) };

  for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++)
    if (argc == 2 && strcmp (argv[1], cases[i].name) == 0)
      cases[i].run ();
  return 0;
}
