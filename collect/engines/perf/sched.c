/* The privileged perf source. CPU-wide tracepoints give every switch and wake-up, on rings of their own; the
 * same tracepoints on each target thread add the stacks. Those fire first, and wait here for their twin. */
#include <string.h>

#include "collect/engines/perf/kernel-ids.h"
#include "collect/engines/perf/sample.h"
#include "collect/engines/perf/sideband.h"
#include "collect/engines/perf/thread-events.h"
#include "collect/kernel/kernel-chain.h"
#include "collect/kernel/sched-format.h"
#include "collect/kernel/tracefs.h"
#include "collect/target/polls.h"
#include "trace/util/error.h"
#include "trace/util/text.h"

#define IN_SOFTIRQ "common_flags & " G_STRINGIFY (WEFT_TRACE_FLAG_SOFTIRQ)
#define IN_HARDIRQ "common_flags & " G_STRINGIFY (WEFT_TRACE_FLAG_HARDIRQ)

typedef struct
{
  pid_t kernel_id;
  char name[WEFT_TASK_NAME_BYTES]; /* of that task, at its switch-in */
  pid_t arriving;                  /* the same id, until perf's own record of that switch */
  pid_t exiting;                   /* our id for the task, if it has begun to exit */

  /* The stack that came with the tracepoint that is firing now. */
  pid_t waiter;
  gint64 waiter_ns;
  WeftSchedState waiter_state;
  WeftWait wait;
  pid_t waker;
  pid_t woken; /* a kernel id */
  guint32 waker_stack;
  int waker_call;
} Cpu;

typedef struct
{
  WeftSourceContext *context;
  WeftSchedFormat *format;
  WeftKernelSymbols *kernel;
  WeftKernelIds *ids; /* only inside a pid namespace */
  WeftPerfRings *stacks;
  WeftPerfRings *sideband;
  WeftPerfRings *scheduler;
  WeftThreadBudget budget;
  Cpu *cpus;
} Source;

static WeftKernelChain
read_chain (const Source *self, const WeftPerfSample *sample)
{
  return weft_kernel_chain_read (self->kernel, sample->kernel_chain, sample->kernel_depth);
}

static guint64
hash_words (const guint64 *words, gsize n_words, guint64 hash)
{
  for (gsize i = 0; i < n_words; i++)
    {
      hash = (hash ^ words[i]) * G_GUINT64_CONSTANT (0x9e3779b97f4a7c15);
      hash ^= hash >> 32;
    }
  return hash;
}

/* perf does not say whether a thread has been in user mode. A fault with the same registers is the same
 * fault. A loop can repeat a system call with the same registers, but then it sleeps where it has slept
 * before. */
static gboolean
continues_call (WeftTask *task, WeftSchedState state, int number, const WeftPerfSample *sample)
{
  const guint64 earlier = task->call.registers;
  gboolean continues;
  guint32 site;

  if (state == WEFT_SCHED_PREEMPTED)
    return FALSE;
  task->call.registers = 0;
  if (state != WEFT_SCHED_UNINTERRUPTIBLE || !sample->has_registers)
    return FALSE;
  task->call.registers = hash_words (sample->registers.values, WEFT_N_REGISTERS, sample->registers.pc) | 1;
  continues = task->call.registers == earlier;
  if (number == WEFT_CALL_NONE)
    return continues;

  site = (guint32) hash_words (sample->kernel_chain, sample->kernel_depth, 0);
  for (guint i = 0; i < task->call.n_sites; i++)
    continues = continues && task->call.sites[i] != site && i + 1 < WEFT_MAX_SLEEP_SITES;
  if (!continues)
    task->call.n_sites = 0;
  task->call.sites[task->call.n_sites++] = site;
  return continues;
}

/* Corrects @state, which the tracepoint gives as any other for a frozen thread. */
static WeftWait
describe_wait (Source *self, gint64 time_ns, WeftTask *task, WeftSchedState *state,
               const WeftPerfSample *sample)
{
  const WeftSourceContext *context = self->context;
  const WeftKernelChain chain = read_chain (self, sample);
  WeftCall call = { WEFT_CALL_UNKNOWN, .stack = weft_perf_sample_stack (sample, context->stacks, task) };

  if (sample->has_registers)
    {
      call.number = chain.call;
      call.pc = sample->registers.pc;
      memcpy (call.arguments, sample->arguments, sizeof call.arguments);
    }
  if (chain.is_frozen && *state != WEFT_SCHED_STOPPED)
    {
      call.number = WEFT_CALL_FROZEN;
      *state = WEFT_SCHED_STOPPED;
    }
  call.continues = continues_call (task, *state, call.number, sample);
  if (*state != WEFT_SCHED_PREEMPTED && weft_syscall_waits_on_descriptor (call.number))
    {
      call.file = weft_files_then (context->files, task, (int) call.arguments[0], time_ns);
      if (call.file == 0)
        call.file = weft_files_of_type (context->files, chain.file_type);
    }
  else if (*state != WEFT_SCHED_PREEMPTED && weft_syscall_poll_style (call.number) != WEFT_POLL_NONE)
    weft_polls_describe_then (context->files, task, &call, &sample->stack, time_ns);
  return weft_waits_describe (context->waits, task, *state, &call);
}

static void
on_stack (gpointer data, guint cpu_number, gint64 time_ns, const struct perf_event_header *header)
{
  Source *self = data;
  const WeftTasks *tasks = self->context->tasks;
  Cpu *cpu = &self->cpus[cpu_number];
  WeftSchedSwitch change;
  WeftSchedWaking waking;
  WeftPerfSample sample;
  WeftTask *task;

  if (header->type != PERF_RECORD_SAMPLE)
    return;
  weft_perf_sample_parse (header, TRUE, &sample);
  /* A wake-up also fires the woken thread's event, with the stack of whoever is running. */
  task = weft_tasks_find (tasks, sample.tid);
  if (task == NULL)
    return;

  if (sample.raw == NULL)
    weft_perf_sample_deliver (&sample, self->context, time_ns, task, cpu_number);
  else if (weft_sched_format_switch (self->format, sample.raw, sample.raw_size, &change))
    {
      cpu->waiter = task->tid;
      cpu->waiter_ns = time_ns;
      cpu->waiter_state = change.prev_state;
      cpu->wait = describe_wait (self, time_ns, task, &cpu->waiter_state, &sample);
      if (task->process->managed != NULL)
        weft_runtimes_describe_then (self->context->runtimes, task, time_ns, NULL, &cpu->wait);
    }
  else if (weft_sched_format_waking (self->format, sample.raw, sample.raw_size, &waking))
    {
      const pid_t tid = weft_kernel_ids_find (self->ids, waking.tid);
      const WeftTask *woken = weft_tasks_find (tasks, tid);

      /* That second firing comes after the twin. */
      if (tid != WEFT_TID_UNKNOWN && (woken == NULL || woken->waking_ns != 0))
        return;
      cpu->waker = task->tid;
      cpu->woken = waking.tid;
      cpu->waker_stack = weft_perf_sample_stack (&sample, self->context->stacks, task).id;
      cpu->waker_call = sample.has_registers ? read_chain (self, &sample).call : WEFT_CALL_UNKNOWN;
    }
}

/* Our id for the task that a tracepoint fired in, which the tracepoint calls @kernel_id. */
static pid_t
identify_current (Source *self, const Cpu *cpu, pid_t kernel_id, const WeftPerfSample *sample)
{
  if (sample->tid != WEFT_TID_UNKNOWN)
    weft_kernel_ids_learn (self->ids, kernel_id, sample->tid);
  else if (weft_kernel_ids_find (self->ids, kernel_id) == WEFT_TID_UNKNOWN)
    weft_kernel_ids_learn (self->ids, kernel_id, cpu->exiting);
  return MAX (weft_kernel_ids_find (self->ids, kernel_id), 0);
}

static void
on_switch (Source *self, guint cpu_number, gint64 time_ns, const WeftSchedSwitch *change,
           const WeftPerfSample *sample)
{
  WeftTasks *tasks = self->context->tasks;
  Cpu *cpu = &self->cpus[cpu_number];
  const pid_t prev = identify_current (self, cpu, change->prev_tid, sample);
  const pid_t next = weft_kernel_ids_find (self->ids, change->next_tid);
  WeftTask *task = weft_tasks_find (tasks, prev);

  /* The switch began before its stack was copied, which takes microseconds. */
  if (cpu->waiter != 0 && cpu->waiter == prev)
    time_ns = cpu->waiter_ns;
  cpu->kernel_id = cpu->arriving = change->next_tid;
  memcpy (cpu->name, change->next_name, sizeof cpu->name - 1);
  if (change->prev_exited)
    weft_kernel_ids_forget (self->ids, change->prev_tid);
  /* In a pid namespace the kernel's ids have told the owners of a reused tid apart already. */
  if (task != NULL && change->prev_exited && self->ids == NULL)
    weft_tasks_switch_out_dead (tasks, time_ns, task, cpu_number);
  else if (task != NULL && change->prev_exited)
    weft_tasks_end (tasks, time_ns, task, WEFT_END_EXITED);
  else if (task != NULL)
    weft_tasks_switch_out (tasks, time_ns, task, cpu_number,
                           cpu->waiter == task->tid ? cpu->waiter_state : change->prev_state, next, cpu->name,
                           cpu->waiter == task->tid ? &cpu->wait : NULL);
  cpu->waiter = cpu->waker = cpu->exiting = 0;

  task = weft_tasks_find (tasks, next);
  if (task != NULL)
    weft_tasks_switch_in (tasks, time_ns, task, cpu_number);
}

static gboolean
is_interrupt (const Source *self, const WeftSchedWaking *waking, const WeftPerfSample *sample)
{
  if (waking->current_tid == 0 || (waking->flags & WEFT_TRACE_FLAG_HARDIRQ) != 0)
    return TRUE;
  return (waking->flags & WEFT_TRACE_FLAG_SOFTIRQ) != 0 && !read_chain (self, sample).is_loopback;
}

static void
on_waking (Source *self, Cpu *cpu, gint64 time_ns, const WeftSchedWaking *waking,
           const WeftPerfSample *sample)
{
  WeftTasks *tasks = self->context->tasks;
  WeftWake wake = { WEFT_WAKER_THREAD, identify_current (self, cpu, waking->current_tid, sample) };
  const pid_t woken = weft_kernel_ids_find (self->ids, waking->tid);
  const char *name = cpu->kernel_id == waking->current_tid ? cpu->name : NULL;
  WeftTask *task = weft_tasks_find (tasks, woken);

  if (task == NULL && woken != WEFT_TID_UNKNOWN)
    return;
  if (is_interrupt (self, waking, sample))
    wake = (WeftWake){ WEFT_WAKER_INTERRUPT };
  else if (weft_tasks_find (tasks, wake.tid) == NULL)
    wake.source = WEFT_WAKER_PROCESS;
  else if (cpu->waker == wake.tid && cpu->woken == waking->tid)
    {
      wake.stack = cpu->waker_stack;
      wake.syscall = weft_waits_call_name (self->context->waits, cpu->waker_call);
    }
  cpu->waker = 0;
  if (task == NULL)
    {
      WeftEarlyWake *early = weft_kernel_ids_early_wake (self->ids, waking->tid);

      *early = (WeftEarlyWake){ time_ns, .wake = wake };
      if (name != NULL)
        g_strlcpy (early->waker_name, name, sizeof early->waker_name);
      return;
    }
  if (wake.source == WEFT_WAKER_PROCESS)
    wake.name = weft_definitions_task_name (self->context->definitions, name);
  weft_task_begin_wake (task, time_ns, &wake);
}

static void
on_wakeup (Source *self, gint64 time_ns, pid_t kernel_id)
{
  const pid_t woken = weft_kernel_ids_find (self->ids, kernel_id);
  WeftTask *task = weft_tasks_find (self->context->tasks, woken);

  if (task != NULL)
    weft_tasks_wake (self->context->tasks, time_ns, task);
  else if (woken == WEFT_TID_UNKNOWN)
    weft_kernel_ids_early_wake (self->ids, kernel_id)->queued_ns = time_ns;
}

/* Some kernels keep tracepoints silent while certain tasks run, which hides the switch away from them. perf's
 * own record of the switch-in makes up for that. Its record of the switch-out comes right after the
 * tracepoint, and names the same next task by our id. */
static void
on_switch_record (Source *self, guint cpu_number, gint64 time_ns, const struct perf_event_header *header)
{
  WeftTasks *tasks = self->context->tasks;
  WeftTask *task = weft_tasks_find (tasks, weft_sideband_current (header));
  const gboolean is_out = (header->misc & PERF_RECORD_MISC_SWITCH_OUT) != 0;
  Cpu *cpu = &self->cpus[cpu_number];

  if (is_out && header->type == PERF_RECORD_SWITCH_CPU_WIDE)
    weft_kernel_ids_learn (self->ids, cpu->arriving, weft_sideband_next (header));
  else if (!is_out && task != NULL && task->state != WEFT_SCHED_RUNNING)
    weft_tasks_switch_in (tasks, time_ns, task, cpu_number);
  cpu->arriving = 0;
}

static void
on_tracepoint (Source *self, guint cpu, gint64 time_ns, const struct perf_event_header *header)
{
  WeftSchedSwitch change;
  WeftSchedWaking waking;
  WeftPerfSample sample;
  pid_t woken;

  weft_perf_sample_parse (header, FALSE, &sample);
  if (weft_sched_format_switch (self->format, sample.raw, sample.raw_size, &change))
    on_switch (self, cpu, time_ns, &change, &sample);
  else if (weft_sched_format_waking (self->format, sample.raw, sample.raw_size, &waking))
    on_waking (self, &self->cpus[cpu], time_ns, &waking, &sample);
  else if (weft_sched_format_wakeup (self->format, sample.raw, sample.raw_size, &woken))
    on_wakeup (self, time_ns, woken);
}

static void
on_scheduler (gpointer data, guint cpu, gint64 time_ns, const struct perf_event_header *header)
{
  Source *self = data;

  if (header->type == PERF_RECORD_SAMPLE)
    on_tracepoint (self, cpu, time_ns, header);
  else if (header->type == PERF_RECORD_SWITCH || header->type == PERF_RECORD_SWITCH_CPU_WIDE)
    on_switch_record (self, cpu, time_ns, header);
  else if (header->type == PERF_RECORD_EXIT)
    self->cpus[cpu].exiting = weft_sideband_subject (header);
  else if (header->type == PERF_RECORD_FORK)
    weft_kernel_ids_reuse (self->ids, weft_sideband_subject (header));
}

static const WeftPerfHandler stack_handler = {
  on_stack, TRUE, 16u << 20, WEFT_PERF_SAMPLE_STACK_BYTES + WEFT_PERF_SAMPLE_OVERHEAD_BYTES
};
static const WeftPerfHandler scheduler_handler = { on_scheduler, FALSE, 4u << 20,
                                                   WEFT_PERF_SAMPLE_OVERHEAD_BYTES };

static WeftSchedFormat *
load_format (GError **error)
{
  static const char *const names[WEFT_N_SCHED_EVENTS] = { "sched/sched_switch", "sched/sched_waking",
                                                          "sched/sched_wakeup" };
  g_auto (GStrv) texts = g_new0 (char *, WEFT_N_SCHED_EVENTS + 1);

  for (WeftSchedEvent i = 0; i < WEFT_N_SCHED_EVENTS; i++)
    {
      texts[i] = weft_tracefs_format (names[i], error);
      if (texts[i] == NULL)
        return NULL;
    }
  return weft_sched_format_new ((const char *const *) texts, error);
}

static gboolean
probe (GError **error)
{
  g_autoptr (WeftSchedFormat) format = weft_perf_may_trace (error) ? load_format (error) : NULL;
  WeftKernelSymbols *kernel;

  if (format == NULL)
    return FALSE;
  kernel = weft_kernel_symbols_new (WEFT_KERNEL_SYMBOLS);
  if (kernel == NULL)
    return weft_fail (error, WEFT_ERROR_DENIED,
                      "short waits get no reason while " WEFT_KERNEL_SYMBOLS
                      " hides its addresses, as it does without CAP_SYSLOG");
  weft_kernel_symbols_free (kernel);
  return TRUE;
}

static gboolean
trace_scheduler (Source *self, GError **error)
{
  const int waking_id = weft_sched_format_id (self->format, WEFT_SCHED_EVENT_WAKING);
  struct
  {
    struct perf_event_attr attr;
    const char *filter;
  } events[] = {
    { weft_perf_tracepoint (weft_sched_format_id (self->format, WEFT_SCHED_EVENT_SWITCH), FALSE), NULL },
    { weft_perf_tracepoint (waking_id, FALSE), "!(" IN_SOFTIRQ ")" },
    { weft_perf_tracepoint (waking_id, TRUE), IN_SOFTIRQ },
    { weft_perf_tracepoint (weft_sched_format_id (self->format, WEFT_SCHED_EVENT_WAKEUP), FALSE), NULL },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (events); i++)
    {
      int code;

      /* The event that was scheduled last fires first; a pinned one is always scheduled before the rest. */
      events[i].attr.pinned = 1;
      code =
          weft_perf_rings_add (self->scheduler, &events[i].attr, 0, WEFT_PERF_EVERY_TASK, events[i].filter);
      if (code != 0)
        return weft_perf_fail (error, code, "trace the scheduler");
    }
  return TRUE;
}

static gboolean
trace_ids (Source *self, GError **error)
{
  struct perf_event_attr attr = weft_perf_event (PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
  int code;

  if (weft_proc_has_global_ids ())
    return TRUE;
  self->ids = weft_kernel_ids_new (self->context->tasks, self->context->definitions);
  attr.context_switch = attr.task = 1;
  code = weft_perf_rings_add (self->scheduler, &attr, 0, WEFT_PERF_EVERY_TASK, NULL);
  return code == 0 || weft_perf_fail (error, code, "trace the scheduler");
}

static gboolean
open_rings (Source *self, GError **error)
{
  self->format = weft_perf_may_trace (error) ? load_format (error) : NULL;
  if (self->format == NULL)
    return FALSE;
  self->kernel = weft_kernel_symbols_new (WEFT_KERNEL_SYMBOLS);
  self->sideband = weft_sideband_rings_new (self->context, TRUE, error);
  if (self->sideband == NULL)
    return FALSE;
  /* At equal times, stacks must come before the scheduler's events. */
  self->stacks = weft_perf_rings_new (self->context, &stack_handler, self, error);
  if (self->stacks == NULL)
    return FALSE;
  self->scheduler = weft_perf_rings_new (self->context, &scheduler_handler, self, error);
  return self->scheduler != NULL && trace_ids (self, error) && trace_scheduler (self, error);
}

static void
stop (gpointer state)
{
  Source *self = state;

  weft_perf_rings_free (self->stacks);
  weft_perf_rings_free (self->scheduler);
  weft_perf_rings_free (self->sideband);
  weft_kernel_symbols_free (self->kernel);
  weft_kernel_ids_free (self->ids);
  weft_sched_format_free (self->format);
  g_free (self->cpus);
  g_free (self);
}

static gpointer
start (WeftSourceContext *context, GError **error)
{
  Source *self = g_new0 (Source, 1);

  self->context = context;
  self->cpus = g_new0 (Cpu, weft_source_cpu_limit (context));
  if (open_rings (self, error))
    return self;
  stop (self);
  return NULL;
}

static WeftWatchResult
watch (gpointer state, const WeftWatch *thread, GError **error)
{
  Source *self = state;
  WeftThreadEvent events[] = {
    { self->stacks,
      weft_perf_tracepoint (weft_sched_format_id (self->format, WEFT_SCHED_EVENT_SWITCH), TRUE) },
    { self->stacks, weft_perf_tracepoint (weft_sched_format_id (self->format, WEFT_SCHED_EVENT_WAKING), TRUE),
      "!(" IN_HARDIRQ ")" },
    { self->scheduler, weft_perf_event (PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY) },
    { self->stacks, weft_perf_cpu_sampler (self->context->frequency_hz) },
  };
  const gsize n_events = G_N_ELEMENTS (events) - (self->context->frequency_hz == 0);
  WeftWatchResult result;

  weft_perf_add_user_stack (&events[0].attr, WEFT_PERF_EVENT_STACK_BYTES);
  weft_perf_add_user_stack (&events[1].attr, WEFT_PERF_EVENT_STACK_BYTES);
  weft_perf_add_user_stack (&events[3].attr, WEFT_PERF_SAMPLE_STACK_BYTES);
  /* In a pid namespace, trace_ids() has asked for these records already. */
  events[2].attr.context_switch = self->ids == NULL;
  result = weft_thread_events_open (&self->budget, self->context, events, n_events, thread, error);
  /* The CPU-wide events still give it a lane. */
  return result == WEFT_WATCH_SKIPPED ? WEFT_WATCH_OK : result;
}

static void
finish (gpointer state)
{
  const Source *self = state;

  weft_thread_events_finish (&self->budget, self->context, "have no samples, and stacks only for long waits");
  weft_writer_add_limit (self->context->writer,
                         "Locks inside the kernel are not seen: their waits count as the disk's or "
                         "the address space's, and spinning as work. The bpf engine sees them.");
  if (self->kernel == NULL)
    weft_writer_add_limit (
        self->context->writer,
        "Waits under about 20 ms have no reason, because /proc/kallsyms hides its addresses. "
        "Use sudo, or give Weft CAP_SYSLOG.");
}

const WeftSourceOps weft_perf_sched_source = {
  .engine = "perf",
  .sees_wakeups = TRUE,
  .period_ns = 8 * WEFT_NS_PER_MS,
  .probe = probe,
  .start = start,
  .watch = watch,
  .finish = finish,
  .stop = stop,
};
