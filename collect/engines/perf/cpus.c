#include "collect/engines/perf/cpus.h"

#include <errno.h>
#include <linux/magic.h>
#include <sched.h>
#include <string.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "collect/engines/perf/rings.h"

#define N_SETS ((WEFT_MAX_CPUS + CPU_SETSIZE - 1) / CPU_SETSIZE)
#define SET_BYTES (N_SETS * sizeof (cpu_set_t))

/* lxcfs covers it with a file that has only the container's share of the CPUs, numbered anew from 0. */
char *
weft_cpus_read_stat (void)
{
  struct statfs system;
  char *text = NULL;

  if (statfs ("/proc/stat", &system) == 0 && system.f_type == PROC_SUPER_MAGIC)
    g_file_get_contents ("/proc/stat", &text, NULL, NULL);
  return text;
}

/* The kernel cuts a wish for every CPU down to those of the cpuset that are online. The wish sticks to a
 * thread, so this takes one of its own. */
static gpointer
add_allowed (gpointer cpus)
{
  cpu_set_t all[N_SETS];

  memset (all, 0xff, SET_BYTES);
  sched_setaffinity (0, SET_BYTES, all);
  sched_getaffinity (0, SET_BYTES, cpus);
  return NULL;
}

/* A target can run outside Weft's cpuset, and whoever may trace it there may also ask each CPU. */
static void
add_traceable (cpu_set_t *cpus)
{
  struct perf_event_attr attr = weft_perf_event (PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);

  attr.disabled = 1;
  for (int cpu = 0; cpu < WEFT_MAX_CPUS; cpu++)
    {
      const int fd = weft_perf_open (attr, WEFT_PERF_EVERY_TASK, cpu);

      if (fd < 0 && errno != ENODEV)
        return;
      if (fd < 0)
        continue;
      CPU_SET_S (cpu, SET_BYTES, cpus);
      close (fd);
    }
}

static void
ask_kernel (cpu_set_t *cpus)
{
  GThread *thread = g_thread_try_new ("weft-cpus", add_allowed, cpus, NULL);

  if (thread != NULL)
    g_thread_join (thread);
  add_traceable (cpus);
}

/* Not from /sys, which a container or a chroot may lack, and which lxcfs covers too. */
GArray *
weft_cpus_online (void)
{
  GArray *numbers = g_array_new (FALSE, FALSE, sizeof (int));
  g_autofree char *text = weft_cpus_read_stat ();
  cpu_set_t cpus[N_SETS] = { 0 };

  if (text == NULL)
    ask_kernel (cpus);
  for (char *line = text; line != NULL && (line = strstr (line, "\ncpu")) != NULL;)
    CPU_SET_S (g_ascii_strtoull (line + strlen ("\ncpu"), &line, 10), SET_BYTES, cpus);
  for (int cpu = 0; cpu < WEFT_MAX_CPUS; cpu++)
    if (CPU_ISSET_S (cpu, SET_BYTES, cpus))
      g_array_append_val (numbers, cpu);
  return numbers;
}
