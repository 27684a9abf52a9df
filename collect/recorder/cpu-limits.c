#include "collect/recorder/cpu-limits.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "collect/engines/perf/cpus.h"
#include "collect/kernel/clock.h"
#include "collect/recorder/cpu-quotas.h"

#define POLL_PERIOD_NS (100 * WEFT_NS_PER_MS)
/* Where a poll is dear, as with hundreds of CPUs, polls are spaced out to cost this share of one CPU. */
#define REST_PER_COST 200
/* But not at first: that is when a launcher pins its program or moves it to a cgroup. */
#define N_PROMPT_POLLS 20
#define MAX_THREADS_PER_POLL 256
#define MAX_PROCESSES_PER_POLL 32

/* The columns of a CPU's line in /proc/stat. */
enum
{
  COLUMN_IDLE = 3,
  COLUMN_IO_WAIT = 4,
  COLUMN_STOLEN = 7,
  N_COLUMNS
};

typedef struct
{
  gint64 read_ns;
  guint64 idle_ticks;
  guint64 stolen_ticks;
} CpuTimes;

struct WeftCpuPoller
{
  const WeftSourceContext *context;
  WeftQuotas *quotas;
  GArray *times;  /* CpuTimes, by CPU */
  gint64 read_ns; /* when /proc/stat was last read */
  gint64 due_ns;  /* the next poll */
  guint64 n_polls;
  gboolean has_placed;
  guint next_thread; /* where in the list of threads the last poll ran out of budget */
};

WeftCpuPoller *
weft_cpu_poller_new (const WeftSourceContext *context)
{
  WeftCpuPoller *self = g_new0 (WeftCpuPoller, 1);

  self->context = context;
  self->quotas = weft_quotas_new (context);
  self->times = g_array_new (FALSE, TRUE, sizeof (CpuTimes));
  return self;
}

void
weft_cpu_poller_free (WeftCpuPoller *self)
{
  if (self == NULL)
    return;
  weft_quotas_free (self->quotas);
  g_array_unref (self->times);
  g_free (self);
}

/* Returns the string that lists the thread's CPUs, or 0. */
static guint32
read_affinity (const WeftCpuPoller *self, pid_t tid)
{
  cpu_set_t set[WEFT_MAX_CPUS / CPU_SETSIZE];
  g_autoptr (GString) text = g_string_new (NULL);
  int n_left;

  if (sched_getaffinity (tid, sizeof set, set) != 0)
    return 0;
  n_left = CPU_COUNT_S (sizeof set, set);
  for (int cpu = 0; n_left > 0; cpu++)
    {
      const int first = cpu;

      if (!CPU_ISSET_S (cpu, sizeof set, set))
        continue;
      while (CPU_ISSET_S (cpu + 1, sizeof set, set))
        cpu++;
      g_string_append_printf (text, "%s%d", text->len > 0 ? "," : "", first);
      if (cpu > first)
        g_string_append_printf (text, "-%d", cpu);
      n_left -= cpu - first + 1;
    }
  return weft_definitions_string (self->context->definitions, text->str);
}

static void
place (const WeftCpuPoller *self, gint64 time_ns, WeftTask *task, guint32 cgroup)
{
  const guint32 cpus = read_affinity (self, task->tid);

  /* Nothing is written of a muted thread, so nothing may count as written. */
  if (cpus == 0 || task->muted)
    return;
  task->placed_ns = time_ns;
  if (cpus == task->cpus && cgroup == task->cgroup)
    return;
  task->cpus = cpus;
  task->cgroup = cgroup;
  weft_tasks_put (self->context->tasks,
                  &(WeftRecord){ WEFT_RECORD_PLACEMENT, time_ns, .placement = { task->tid, cpus, cgroup } });
}

static void
poll_threads (WeftCpuPoller *self, gint64 time_ns)
{
  g_autoptr (GPtrArray) tasks = weft_tasks_list (self->context->tasks);
  const WeftProcess *process = NULL;
  guint n_threads = 0;
  guint n_processes = 0;
  guint32 cgroup = 0;

  for (guint i = 0;
       i < tasks->len && n_threads < MAX_THREADS_PER_POLL && n_processes < MAX_PROCESSES_PER_POLL; i++)
    {
      WeftTask *task;

      self->next_thread = (self->next_thread + 1) % tasks->len;
      task = tasks->pdata[self->next_thread];
      /* One that has slept since it was last placed has not wanted a CPU. */
      if (weft_task_is_blocked (task) && task->since_ns < task->placed_ns)
        continue;
      if (task->process != process)
        {
          process = task->process;
          cgroup = weft_quotas_watch (self->quotas, process->pid, task->tid);
          n_processes++;
        }
      place (self, time_ns, task, cgroup);
      n_threads++;
    }
}

static guint64
growth_ns (guint64 before_ticks, guint64 ticks)
{
  return (MAX (ticks, before_ticks) - before_ticks) * (WEFT_NS_PER_S / sysconf (_SC_CLK_TCK));
}

/* Busy time is left to subtraction: the kernel measures idle time, but only samples the rest at its tick. */
static void
poll_cpus (WeftCpuPoller *self, gint64 time_ns)
{
  const gint64 now_ns = weft_now_ns ();
  g_autofree char *text = weft_cpus_read_stat ();

  if (text == NULL)
    return;
  for (char *line = strstr (text, "\ncpu"); line != NULL; line = strstr (line, "\ncpu"))
    {
      const guint64 cpu = g_ascii_strtoull (line + strlen ("\ncpu"), &line, 10);
      guint64 ticks[N_COLUMNS];
      CpuTimes *before;
      CpuTimes now;

      if (cpu >= WEFT_MAX_CPUS)
        break;
      for (guint i = 0; i < N_COLUMNS; i++)
        ticks[i] = g_ascii_strtoull (line, &line, 10);
      now = (CpuTimes){ now_ns, ticks[COLUMN_IDLE] + ticks[COLUMN_IO_WAIT], ticks[COLUMN_STOLEN] };
      g_array_set_size (self->times, MAX (self->times->len, cpu + 1));
      before = &g_array_index (self->times, CpuTimes, cpu);
      if (before->read_ns != 0 && before->read_ns == self->read_ns)
        weft_tasks_put (self->context->tasks,
                        &(WeftRecord){ WEFT_RECORD_CPU_TIMES, time_ns,
                                       .cpu_times = { cpu, now_ns - before->read_ns,
                                                      growth_ns (before->idle_ticks, now.idle_ticks),
                                                      growth_ns (before->stolen_ticks, now.stolen_ticks) } });
      *before = now;
    }
  self->read_ns = now_ns;
}

static void
poll_all (WeftCpuPoller *self, gint64 time_ns)
{
  const gint64 began_ns = weft_clock_read (CLOCK_THREAD_CPUTIME_ID);
  gint64 rest_ns = 0;

  poll_cpus (self, time_ns);
  poll_threads (self, time_ns);
  weft_quotas_poll (self->quotas, time_ns);
  if (self->n_polls++ >= N_PROMPT_POLLS)
    rest_ns = (weft_clock_read (CLOCK_THREAD_CPUTIME_ID) - began_ns) * REST_PER_COST;
  self->due_ns = time_ns + MAX (POLL_PERIOD_NS, rest_ns);
}

void
weft_cpu_poller_begin (WeftCpuPoller *self)
{
  poll_all (self, weft_now_ns ());
}

void
weft_cpu_poller_step (WeftCpuPoller *self, gint64 time_ns)
{
  if (time_ns >= self->due_ns)
    poll_all (self, time_ns);
  else if (!self->has_placed)
    poll_threads (self, time_ns);
  self->has_placed = TRUE;
}

void
weft_cpu_poller_finish (WeftCpuPoller *self, gint64 end_ns)
{
  poll_all (self, end_ns);
}

void
weft_cpu_poller_after_sweep (WeftCpuPoller *self)
{
  weft_quotas_after_sweep (self->quotas);
}
