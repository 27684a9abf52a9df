/* The bpf engine. Its programs filter, unwind and describe in the kernel, so an event is a few numbers;
 * perf's sideband adds births, names and mappings. docs/performance.md explains the design. */
#include <string.h>

#include "collect/engines/bpf/payloads.h"
#include "collect/engines/inspector.h"
#include "collect/engines/perf/sideband.h"
#include "collect/kernel/clock.h"
#include "collect/target/own-ids.h"

G_STATIC_ASSERT (WEFT_BPF_STACK_CUT == WEFT_STACK_CUT && WEFT_BPF_CALL_UNKNOWN == WEFT_CALL_UNKNOWN);
G_STATIC_ASSERT (WEFT_BPF_MAX_CALLS == WEFT_N_SYSCALLS && WEFT_BPF_CALL_FROZEN == WEFT_CALL_FROZEN);
G_STATIC_ASSERT ((int) WEFT_BPF_RUNNING == WEFT_SCHED_RUNNING
                 && (int) WEFT_BPF_PREEMPTED == WEFT_SCHED_PREEMPTED
                 && (int) WEFT_BPF_SLEEPING == WEFT_SCHED_SLEEPING
                 && (int) WEFT_BPF_UNINTERRUPTIBLE == WEFT_SCHED_UNINTERRUPTIBLE
                 && (int) WEFT_BPF_STOPPED == WEFT_SCHED_STOPPED);

#define EVENT_RING_BYTES (4u << 20)
#define IDLE_TIMER_HZ 100            /* with no samples to take, it still notices threads that run unseen */
#define STALE_WALK_NS WEFT_NS_PER_MS /* longer than any walk in the kernel takes */

typedef struct
{
  WeftSourceContext *context;
  WeftBpfPrograms *programs;
  WeftBpfShared *shared;
  WeftBpfRings *rings;
  WeftBpfPayloads *payloads;
  WeftKernelStacks *kernel_stacks;
  WeftPerfRings *sideband;
  gint64 marked_ns;
  GArray *marked_threads;   /* WeftBpfThread, as they were at marked_ns */
  WeftBpfEvent *wait_words; /* the last on each CPU, until its switch */
} Source;

/* Gives @call the stack and the file that came with @event. */
static inline void
read_details (Source *self, WeftBpfRing *payloads, const WeftBpfEvent *event, WeftTask *task, WeftCall *call)
{
  call->stack = (WeftStackRef){ event->stack, (event->flags & WEFT_BPF_WHOLE_STACK) != 0 };
  if (G_UNLIKELY ((event->flags & WEFT_BPF_HAS_PAYLOADS) != 0))
    weft_bpf_payloads_read (self->payloads, payloads, event, task, call);
  if (G_UNLIKELY ((gint64) event->time_ns < task->process->stale_rules_until_ns)
      && (event->flags & WEFT_BPF_RAW_STACK_IN_PAYLOADS) == 0)
    call->stack = (WeftStackRef){ WEFT_STACK_CUT, FALSE };
}

static void
copy_name (char name[WEFT_BPF_NAME_BYTES], const WeftBpfEvent *event)
{
  memcpy (name, event->name, WEFT_BPF_NAME_BYTES);
  name[WEFT_BPF_NAME_BYTES - 1] = '\0';
}

static WeftBpfNeed
find_need (int number)
{
  static const WeftBpfNeed by_style[] = { [WEFT_POLL_ARRAY] = WEFT_BPF_NEEDS_POLL,
                                          [WEFT_POLL_BITMAPS] = WEFT_BPF_NEEDS_SELECT,
                                          [WEFT_POLL_SET] = WEFT_BPF_NEEDS_EPOLL };

  if (weft_syscall_poll_style (number) != WEFT_POLL_NONE)
    return by_style[weft_syscall_poll_style (number)];
  if (weft_syscall_receives (number))
    return WEFT_BPF_NEEDS_INPUT;
  if (weft_syscall_waits_on_descriptor (number))
    return WEFT_BPF_NEEDS_FILE;
  if (number == WEFT_CALL_FUTEX_WAITV)
    return WEFT_BPF_NEEDS_FIRST_WORD;
  return weft_syscall_timeout (number).index == 4 ? WEFT_BPF_NEEDS_ARGUMENT_4 : 0;
}

/* Kernel code that uses the vector registers, as for a checksum, also makes a thread seem to have stayed. */
static gboolean
continues_call (WeftTask *task, const WeftBpfEvent *event)
{
  const guint64 earlier = (event->flags & WEFT_BPF_STAYED_IN_KERNEL) != 0 ? task->call.registers : 0;

  task->call.registers = earlier;
  if (event->state == WEFT_BPF_PREEMPTED)
    return FALSE;
  task->call.registers =
      weft_bpf_mix (weft_bpf_mix (event->argument_0, (guint64) event->pc << 32 | event->argument_1),
                    (guint64) event->n_transfers << 32 | event->argument_2)
      | 1;
  return task->call.registers == earlier;
}

static void
switch_out (Source *self, guint cpu, gint64 time_ns, const WeftBpfEvent *event, WeftBpfRing *payloads,
            WeftTask *task)
{
  WeftTasks *tasks = self->context->tasks;
  const gboolean sleeps = event->state != WEFT_BPF_PREEMPTED;
  const WeftBpfNeed need = event->call >= 0 ? self->shared->needs[event->call] : 0;
  const guint64 last_argument = need >= WEFT_BPF_NEEDS_SELECT ? event->timeout : event->late_argument;
  /* With every field named, nothing is cleared first. Of a preemption only the number counts. */
  WeftCall call = {
    .number = event->call,
    .arguments = { event->argument_0, event->argument_1, event->argument_2, last_argument, last_argument },
    .pc = sleeps ? event->pc : 0,
    .stack = { 0, FALSE, FALSE },
    .kernel_stack = 0,
    .file = event->file,
    .mutex_owner = (pid_t) event->mutex_owner,
    .first_word = event->argument_0,
    .seen_live = sleeps,
    .joined = 0,
    .is_parked = FALSE,
    .continues = continues_call (task, event),
    .watch = event->watch,
  };
  char name[WEFT_BPF_NAME_BYTES];
  WeftWait wait;

  copy_name (name, event);
  read_details (self, payloads, event, task, &call);
  if ((event->flags & WEFT_BPF_HAS_OWN_IDS) != 0)
    weft_process_note_own_ids (task->process);
  wait = weft_waits_describe (self->context->waits, task, event->state, &call);
  if (G_UNLIKELY (task->process->managed != NULL) && sleeps)
    {
      WeftBpfEvent *words = &self->wait_words[cpu];

      weft_runtimes_describe_then (self->context->runtimes, task, time_ns,
                                   words->tid == event->tid ? &words->words[WEFT_BPF_FIRST_WAIT_WORD] : NULL,
                                   &wait);
      words->tid = 0;
    }
  weft_tasks_switch_out (tasks, time_ns, task, cpu, event->state, (pid_t) event->other, name, &wait);
}

static void
begin_wake (Source *self, gint64 time_ns, const WeftBpfEvent *event, WeftBpfRing *payloads, WeftTask *task)
{
  WeftTask *waker = weft_tasks_find (self->context->tasks, (pid_t) event->other);
  WeftWake wake = { WEFT_WAKER_INTERRUPT };
  char name[WEFT_BPF_NAME_BYTES];
  WeftCall call;

  if ((event->flags & WEFT_BPF_IN_INTERRUPT) == 0 && waker != NULL)
    {
      read_details (self, payloads, event, waker, &call);
      wake = (WeftWake){ WEFT_WAKER_THREAD, waker->tid, call.stack.id,
                         .syscall = weft_waits_call_name (self->context->waits, event->call) };
    }
  else if ((event->flags & WEFT_BPF_IN_INTERRUPT) == 0)
    {
      copy_name (name, event);
      wake = (WeftWake){ WEFT_WAKER_PROCESS, (pid_t) event->other,
                         .name = weft_definitions_task_name (self->context->definitions, name) };
    }
  weft_task_begin_wake (task, time_ns, &wake);
  /* If it has yet to leave the CPU, its switch-in will place the wake-up. */
  if (task->state != WEFT_SCHED_RUNNING)
    weft_tasks_wake (self->context->tasks, time_ns, task);
}

static void
notice_running (WeftTasks *tasks, guint cpu, gint64 time_ns, const WeftBpfEvent *event, WeftTask *task)
{
  if (task->state == WEFT_SCHED_UNKNOWN && time_ns - event->other <= task->since_ns)
    {
      task->cpu = cpu;
      weft_tasks_set_state (tasks, time_ns, task, WEFT_SCHED_RUNNING);
    }
  else if (task->state != WEFT_SCHED_RUNNING)
    weft_tasks_resume (tasks, time_ns - event->other, task, cpu, event->run_delay_ns);
}

static void
on_event (gpointer data, guint cpu, gint64 time_ns, const WeftBpfEvent *event, WeftBpfRing *payloads)
{
  Source *self = data;
  WeftTasks *tasks = self->context->tasks;
  WeftTask *task = weft_tasks_find (tasks, (pid_t) event->tid);
  WeftCall call;

  if (event->type == WEFT_BPF_SWITCH)
    {
      time_ns = MAX (time_ns - (gint64) event->age * WEFT_BPF_AGE_UNIT_NS, task != NULL ? task->since_ns : 0);
      if (task != NULL && event->state == WEFT_BPF_DEAD)
        weft_tasks_switch_out_dead (tasks, time_ns, task, cpu);
      else if (task != NULL)
        switch_out (self, cpu, time_ns, event, payloads, task);
      /* A child that was born just before the mark is in the table, but nothing would tell of its leaving. */
      task = weft_tasks_find (tasks, (pid_t) event->other);
      if (task != NULL && (event->flags & WEFT_BPF_TO_NO_TARGET) == 0)
        weft_tasks_resume (tasks, time_ns, task, cpu, event->run_delay_ns);
    }
  else if (event->type == WEFT_BPF_WAIT_WORDS)
    self->wait_words[cpu] = *event;
  else if (task != NULL && event->type == WEFT_BPF_WAKING)
    begin_wake (self, time_ns, event, payloads, task);
  else if (task != NULL && event->type == WEFT_BPF_RESUME)
    notice_running (tasks, cpu, time_ns, event, task);
  else if (task != NULL)
    {
      call = (WeftCall){ .file = event->file };
      read_details (self, payloads, event, task, &call);
      if (self->context->frequency_hz != 0)
        weft_tasks_sample (tasks, time_ns, task, cpu,
                           (WeftSample){ call.stack.id, (event->flags & WEFT_BPF_IN_KERNEL) != 0,
                                         call.kernel_stack, call.file });
    }
}

/* If the programs missed that other code took an address, they have walked by the old rules since then. */
static void
on_replaced_code (gpointer data, WeftProcess *process)
{
  Source *self = data;

  __atomic_add_fetch (&self->shared->generation, 1, __ATOMIC_SEQ_CST);
  process->stale_rules_until_ns = weft_now_ns () + STALE_WALK_NS;
}

/* A program that reads half of an entry takes it for a miss. */
static void
forget_ids (gpointer state)
{
  const Source *self = state;

  memset (&weft_bpf_programs_tables (self->programs)->ids, 0, sizeof (WeftBpfCache));
  __atomic_add_fetch (&self->shared->ids_generation, 1, __ATOMIC_SEQ_CST);
  weft_kernel_stacks_after_sweep (self->kernel_stacks);
}

static gboolean
publish (gpointer state, pid_t pid, const WeftRuntimeSetup *setup)
{
  return weft_bpf_programs_publish (((Source *) state)->programs, pid, setup);
}

static gboolean
probe (GError **error)
{
  g_autoptr (WeftBpfPrograms) programs = weft_bpf_programs_new (1, 1, error);

  return programs != NULL && weft_perf_may_trace (error);
}

static void
stop (gpointer state)
{
  Source *self = state;

  weft_tasks_on_replaced_code (self->context->tasks, NULL, NULL);
  weft_runtimes_set_engine (self->context->runtimes, NULL);
  weft_bpf_programs_free (self->programs);
  weft_bpf_rings_free (self->rings);
  weft_perf_rings_free (self->sideband);
  g_clear_pointer (&self->marked_threads, g_array_unref);
  g_free (self->payloads);
  g_free (self->wait_words);
  g_free (self->kernel_stacks);
  g_free (self);
}

static gboolean
retime (gpointer state, GError **error)
{
  const Source *self = state;
  const guint hz = self->context->frequency_hz;

  return weft_bpf_programs_start_sampling (self->programs, self->context->cpus, hz != 0 ? hz : IDLE_TIMER_HZ,
                                           error);
}

static guint32
read_tick_us (void)
{
  struct timespec tick = { 0 };

  clock_getres (CLOCK_MONOTONIC_COARSE, &tick);
  return (guint32) (tick.tv_nsec / WEFT_NS_PER_US);
}

static const char *
name_kernel_address (gpointer programs, guint64 address)
{
  return weft_bpf_programs_name_address (programs, address);
}

static gboolean
set_up (Source *self, GError **error)
{
  WeftSourceContext *context = self->context;

  self->programs = weft_bpf_programs_new (
      weft_source_cpu_limit (context),
      weft_source_ring_bytes (context, EVENT_RING_BYTES) / sizeof (WeftBpfEvent), error);
  if (self->programs == NULL || !weft_perf_may_trace (error))
    return FALSE;
  self->shared = weft_bpf_programs_shared (self->programs);
  for (int number = 0; number < WEFT_N_SYSCALLS; number++)
    self->shared->needs[number] = find_need (number);
  self->shared->tick_us = read_tick_us ();
  self->shared->address_mask = weft_unwind_address_mask ();
  self->kernel_stacks =
      weft_kernel_stacks_new (context->writer, context->definitions, name_kernel_address, self->programs);
  self->payloads =
      weft_bpf_payloads_new (context, weft_bpf_programs_tables (self->programs), self->kernel_stacks);
  weft_tasks_on_replaced_code (context->tasks, on_replaced_code, self);
  self->wait_words = g_new0 (WeftBpfEvent, weft_source_cpu_limit (context));
  weft_runtimes_set_engine (context->runtimes, &(WeftRuntimesEngine){ publish, forget_ids, self });
  self->sideband = weft_sideband_rings_new (context, FALSE, error);
  if (self->sideband == NULL)
    return FALSE;
  self->rings = weft_bpf_rings_new (context, self->programs, on_event, self, error);
  return self->rings != NULL && retime (self, error);
}

static gpointer
start (WeftSourceContext *context, GError **error)
{
  Source *self = g_new0 (Source, 1);

  self->context = context;
  if (set_up (self, error))
    return self;
  stop (self);
  return NULL;
}

static int
compare_pids (gconstpointer left, gconstpointer right)
{
  return (int) ((const WeftBpfThread *) left)->pid - (int) ((const WeftBpfThread *) right)->pid;
}

/* One mark covers all the threads of a process. */
static gboolean
prepare (gpointer state, const GArray *pids, gboolean are_alone, GError **error)
{
  Source *self = state;

  g_clear_pointer (&self->marked_threads, g_array_unref);
  self->marked_ns = weft_now_ns ();
  self->marked_threads = weft_bpf_programs_mark (self->programs, pids,
                                                 are_alone ? WEFT_BPF_MARKED_ALONE : WEFT_BPF_MARKED, error);
  if (self->marked_threads != NULL)
    g_array_sort (self->marked_threads, compare_pids);
  return self->marked_threads != NULL;
}

static WeftWatchResult
watch (gpointer state, const WeftWatch *thread, GError **error)
{
  const Source *self = state;
  const WeftBpfThread wanted = { (guint32) thread->pid };

  return self->marked_threads != NULL
                 && g_array_binary_search (self->marked_threads, &wanted, compare_pids, NULL)
             ? WEFT_WATCH_OK
             : WEFT_WATCH_GONE;
}

static void
unwatch (gpointer state, const GArray *pids)
{
  Source *self = state;
  GArray *threads = weft_bpf_programs_mark (self->programs, pids, WEFT_BPF_UNMARKED, NULL);

  g_clear_pointer (&threads, g_array_unref);
  /* It may load other code unseen, and then be attached again. */
  __atomic_add_fetch (&self->shared->generation, 1, __ATOMIC_SEQ_CST);
}

/* The iterator has every register, and tells running from ready; /proc does neither. */
static void
survey (gpointer state, WeftInspector *inspector)
{
  Source *self = state;

  for (guint i = 0; self->marked_threads != NULL && i < self->marked_threads->len; i++)
    {
      const WeftBpfThread *thread = &g_array_index (self->marked_threads, WeftBpfThread, i);
      WeftTask *task = weft_tasks_find (self->context->tasks, (pid_t) thread->tid);
      WeftSighting sighting = { self->marked_ns,
                                thread->state,
                                thread->cpu,
                                thread->call,
                                .registers = weft_bpf_registers (thread->words),
                                .is_surveyed = TRUE,
                                .watch = thread->watch,
                                .watched_fd = thread->watched_fd };

      memcpy (sighting.arguments, thread->arguments, sizeof sighting.arguments);
      if (task != NULL && thread->state != WEFT_BPF_DEAD)
        weft_inspector_add (inspector, task, &sighting);
    }
}

static gsize
recall_command (gpointer state, pid_t pid, gint64 since_ns, char *buffer, gsize size)
{
  const Source *self = state;
  const WeftBpfCommand *command = &self->shared->commands[pid % WEFT_BPF_N_COMMANDS];
  const guint64 time_ns = __atomic_load_n (&command->time_ns, __ATOMIC_ACQUIRE);

  if ((gint64) time_ns < since_ns || (pid_t) command->pid != pid)
    return 0;
  size = MIN (size, MIN (command->size, sizeof command->bytes));
  memcpy (buffer, command->bytes, size);
  __atomic_thread_fence (__ATOMIC_ACQUIRE);
  return __atomic_load_n (&command->time_ns, __ATOMIC_RELAXED) == time_ns ? size : 0;
}

const WeftSourceOps weft_bpf_source = {
  .engine = "bpf",
  .sees_wakeups = TRUE,
  .period_ns = 50 * WEFT_NS_PER_MS,
  .probe = probe,
  .start = start,
  .prepare = prepare,
  .watch = watch,
  .retime = retime,
  .restore_cpus = retime,
  .unwatch = unwatch,
  .survey = survey,
  .recall_command = recall_command,
  .forget_ids = forget_ids,
  .stop = stop,
};
