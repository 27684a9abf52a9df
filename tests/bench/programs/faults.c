/* Programs with one or two planted faults, each beside its really fixed twin.
 * Usage: faults NAME faulty|fixed [FOLDER]. It prints the jobs that it did in a second. */
#include <fcntl.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "tests/scenarios/programs/common.h"

#define MAX_THREADS 32
#define CLOCKED_MS 700

typedef void *(*Job) (void *);

static bool is_fixed;
static const char *folder = "/var/tmp";
static atomic_bool is_stopped;
static atomic_long n_jobs;
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t index_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_spinlock_t spin_lock;
static pthread_barrier_t barrier;

/* A unit takes about a microsecond. Its cost is the same whatever else runs, unlike a loop on the clock. */
static FRAME void
compute (long n_units)
{
  uint64_t value = 1;

  for (long i = 0; i < n_units * 600; i++)
    {
      value = value * 6364136223846793005u + 1;
      __asm__ volatile("" : "+r"(value));
    }
}

static void
run_threads (int n_threads, Job job, Job other, bool is_clocked)
{
  pthread_t threads[MAX_THREADS];

  for (intptr_t i = 0; i < n_threads; i++)
    threads[i] = start_thread (job, (void *) i, "worker-%d", (int) i);
  if (other != NULL)
    threads[n_threads++] = start_thread (other, NULL, "other");
  if (is_clocked)
    {
      sleep_ms (CLOCKED_MS);
      is_stopped = true;
    }
  for (int i = 0; i < n_threads; i++)
    pthread_join (threads[i], NULL);
}

/* The fix moves the work and the sleep out from under the lock. */
static FRAME void
hold (pthread_mutex_t *lock, bool moves_out, long n_units, int sleep_us)
{
  pthread_mutex_lock (lock);
  if (moves_out)
    pthread_mutex_unlock (lock);
  compute (n_units);
  if (sleep_us > 0)
    usleep ((useconds_t) sleep_us);
  if (!moves_out)
    pthread_mutex_unlock (lock);
  n_jobs++;
}

static void *
compute_under_lock (void *data)
{
  for (int i = 0; i < 150; i++, compute (150))
    hold (&table_lock, is_fixed, 1000, 0);
  return NULL;
}

static void *
sleep_under_lock (void *data)
{
  for (; !is_stopped; compute (200))
    hold (&table_lock, is_fixed, 0, 2000);
  return NULL;
}

/* Two threads wait for a quarter of their time. */
static void *
share_lock_lightly (void *data)
{
  for (; !is_stopped; compute (500))
    hold (&table_lock, is_fixed, 1000, 0);
  return NULL;
}

static void *
lock_on_full_cpus (void *data)
{
  for (int i = 0; i < 50; i++, compute (2200))
    hold (&table_lock, is_fixed, 1000, 0);
  return NULL;
}

static void *
sleep_briefly_under_lock (void *data)
{
  for (int i = 0; i < 50; i++)
    hold (&table_lock, is_fixed, 0, 2000);
  return NULL;
}

static void *
compute_long (void *data)
{
  compute (700000);
  n_jobs++;
  return NULL;
}

static void *
count_under_lock (void *data)
{
  long n_own = 0;

  for (; !is_stopped; n_own++)
    {
      compute (2);
      if (!is_fixed)
        pthread_mutex_lock (&table_lock);
      compute (4);
      if (!is_fixed)
        pthread_mutex_unlock (&table_lock);
    }
  n_jobs += n_own;
  return NULL;
}

static void *
compute_under_spin_lock (void *data)
{
  for (; !is_stopped; n_jobs++)
    {
      compute (20);
      pthread_spin_lock (&spin_lock);
      compute (is_fixed ? 0 : 200);
      pthread_spin_unlock (&spin_lock);
      compute (is_fixed ? 200 : 0);
    }
  return NULL;
}

static void *
compute_pinned (void *data)
{
  if (!is_fixed)
    pin (0, 0);
  for (int i = 0; i < 300; i++)
    {
      compute (1000);
      hold (&table_lock, false, 10, 0);
    }
  return NULL;
}

static FRAME void
write_records (int n_records, long n_units)
{
  static const char record[100];
  const int fd = open (folder, O_TMPFILE | O_WRONLY, 0600);

  REQUIRE (fd >= 0);
  for (int i = 1; i <= n_records; i++, n_jobs++)
    {
      compute (n_units);
      REQUIRE (write (fd, record, sizeof record) > 0 && ((is_fixed && i < n_records) || fsync (fd) == 0));
    }
  close (fd);
}

static void *
write_journal (void *data)
{
  write_records (1000, 300);
  return NULL;
}

static void *
write_short_journal (void *data)
{
  write_records (600, 10);
  return NULL;
}

/* The fix gives each thread a file of its own. */
static void *
write_ledger (void *data)
{
  static const char block[256 << 10];
  char path[4096];
  int fd;

  snprintf (path, sizeof path, "%s/ledger-%d", folder, is_fixed ? (int) (intptr_t) data : 0);
  fd = open (path, O_CREAT | O_WRONLY, 0600);
  for (; !is_stopped; compute (10), n_jobs++)
    REQUIRE (pwrite (fd, block, sizeof block, (intptr_t) data * (intptr_t) sizeof block) > 0);
  return NULL;
}

/* The server at FOLDER/peer is another program, and the fix is there. */
static void *
ask_peer (void *data)
{
  struct sockaddr_un address = { AF_UNIX };
  const int fd = socket (AF_UNIX, SOCK_STREAM, 0);
  char byte = 0;

  snprintf (address.sun_path, sizeof address.sun_path, "%s/peer", folder);
  REQUIRE (connect (fd, (struct sockaddr *) &address, sizeof address) == 0);
  for (int i = 0; i < 120; i++, compute (2000), n_jobs++)
    REQUIRE (write (fd, &byte, 1) == 1 && read (fd, &byte, 1) == 1);
  return NULL;
}

static sem_t turns[2];

static void *
take_turns (void *data)
{
  const intptr_t own = (intptr_t) data;

  for (int i = 0; i < 100; i++, n_jobs++)
    {
      while ((is_fixed ? sem_wait (&turns[own]) : sem_trywait (&turns[own])) != 0)
        usleep (2000);
      compute (1300 + i % 7 * 200);
      sem_post (&turns[!own]);
    }
  return NULL;
}

static void *
meet_at_barrier (void *data)
{
  for (int i = 0; i < 30; i++, n_jobs++)
    {
      compute (is_fixed ? 11000 : data == NULL ? 20000 : 2000);
      pthread_barrier_wait (&barrier);
    }
  return NULL;
}

static void *
compute_share (void *data)
{
  compute (is_fixed ? 20000 : data == NULL ? 30000 : 10000);
  n_jobs++;
  return NULL;
}

static int pipes[2][2];

/* The fix makes the middle stage a tenth as costly, and the last one is then the limit. */
static void *
run_stage (void *data)
{
  static char block[32768];
  const intptr_t stage = (intptr_t) data;

  for (int i = 0; i < 300; i++, n_jobs++)
    {
      REQUIRE (stage == 0 || recv (pipes[stage - 1][0], block, sizeof block, MSG_WAITALL) > 0);
      compute (stage == 1 ? (is_fixed ? 200 : 2000) : stage == 0 ? 200 : 800);
      REQUIRE (stage == 2 || write (pipes[stage][1], block, sizeof block) > 0);
    }
  return NULL;
}

static pthread_cond_t has_job = PTHREAD_COND_INITIALIZER;
static int n_waiting_jobs;

static void *
await_jobs (void *data)
{
  pthread_mutex_lock (&table_lock);
  while (!is_stopped)
    if (n_waiting_jobs > 0)
      n_waiting_jobs--;
    else
      pthread_cond_wait (&has_job, &table_lock);
  pthread_mutex_unlock (&table_lock);
  return NULL;
}

static void *
hand_out_jobs (void *data)
{
  for (bool is_last = false; !is_last; n_jobs++)
    {
      compute (100);
      pthread_mutex_lock (&table_lock);
      n_waiting_jobs++;
      is_last = is_stopped;
      pthread_mutex_unlock (&table_lock);
      (is_fixed && !is_last ? pthread_cond_signal : pthread_cond_broadcast) (&has_job);
    }
  return NULL;
}

/* Two pools, one after the other, each with a lock of its own. */
static int sleeps_us[2];
static int fixed_lock = -1;

static void *
use_first_lock (void *data)
{
  for (int i = 0; i < 30; i++)
    hold (&table_lock, fixed_lock == 0, 0, sleeps_us[0]);
  return NULL;
}

static void *
use_second_lock (void *data)
{
  for (int i = 0; i < 30; i++)
    hold (&index_lock, fixed_lock == 1, 0, sleeps_us[1]);
  return NULL;
}

/* The first has many waiters, so it costs more thread time whichever takes longer. The fix is of the longer.
 */
static void
run_two_faults (int first_us, int second_us)
{
  sleeps_us[0] = first_us;
  sleeps_us[1] = second_us;
  fixed_lock = !is_fixed ? -1 : 12 * first_us < 3 * second_us;
  run_threads (12, use_first_lock, NULL, false);
  run_threads (3, use_second_lock, NULL, false);
}

static bool
run_special (const char *name)
{
  if (strcmp (name, "uneven-batches") == 0)
    for (int i = 0; i < 20; i++)
      run_threads (2, compute_share, NULL, false);
  else if (strcmp (name, "two-faults-first") == 0)
    run_two_faults (1200, 2000);
  else if (strcmp (name, "two-faults-second") == 0)
    run_two_faults (500, 5000);
  else
    return false;
  return true;
}

static const struct
{
  const char *name;
  int n_threads;
  Job job;
  Job other;
  bool is_clocked;
} programs[] = {
  { "lock-compute", 4, compute_under_lock },
  { "lock-sleep", 6, sleep_under_lock, NULL, true },
  { "lock-light", 2, share_lock_lightly, NULL, true },
  { "lock-full-cpus", 8, lock_on_full_cpus },
  { "lock-beside-job", 5, sleep_briefly_under_lock, compute_long },
  { "convoy", 4, count_under_lock, NULL, true },
  { "spin", 2, compute_under_spin_lock, NULL, true },
  { "pinned", 2, compute_pinned },
  { "fsync", 1, write_journal },
  { "fsync-beside-job", 1, write_short_journal, compute_long },
  { "inode-lock", 2, write_ledger, NULL, true },
  { "slow-peer", 1, ask_peer },
  { "polling", 2, take_turns },
  { "uneven-barrier", 2, meet_at_barrier },
  { "stage", 3, run_stage },
  { "herd", 24, await_jobs, hand_out_jobs, true },
};

int
main (int argc, char **argv)
{
  const int64_t start_ns = clock_ns (CLOCK_MONOTONIC);
  bool is_known = false;

  REQUIRE (argc >= 3);
  is_fixed = strcmp (argv[2], "fixed") == 0;
  folder = argc > 3 ? argv[3] : folder;
  pthread_spin_init (&spin_lock, PTHREAD_PROCESS_PRIVATE);
  pthread_barrier_init (&barrier, NULL, 2);
  for (unsigned i = 0; i < 2; i++)
    REQUIRE (sem_init (&turns[i], 0, i) == 0 && socketpair (AF_UNIX, SOCK_STREAM, 0, pipes[i]) == 0);
  for (size_t i = 0; i < N_ITEMS (programs); i++)
    if (strcmp (argv[1], programs[i].name) == 0)
      {
        run_threads (programs[i].n_threads, programs[i].job, programs[i].other, programs[i].is_clocked);
        is_known = true;
      }
  REQUIRE (is_known || run_special (argv[1]));
  tell ("%f", (double) n_jobs * 1e9 / (double) (clock_ns (CLOCK_MONOTONIC) - start_ns));
  return 0;
}
