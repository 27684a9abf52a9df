/* The programs of the bpf engine. They pass over every task but the targets, and change nothing. */
#include "collect/engines/bpf/polls.bpf.h"
#include "collect/engines/bpf/unwind.bpf.h"

#define FUTEX_COMMAND_MASK 0x7f
#define FUTEX_LOCK_PI 6
#define FUTEX_PRIVATE 0x80
#define MUTEX_CONTENDED 2
#define MUTEX_OWNER_OFFSET 8
#define WAITV_ADDRESS_OFFSET 8
#define SAME_CALL_NS 10000
#define CLOCK_DRIFT_DIVISOR 2000 /* NTP slews by at most 500 ppm */
#define MAX_AGE 0xffff
#define MAX_AGO_NS 2000000000

/* The helpers that read memory insist on this. */
char LICENSE[] SEC ("license") = "Dual MIT/GPL";

static __always_inline bool
is_traced (struct task_struct *task)
{
  return get_mark (task->tgid) != 0;
}

/* By the freezer of cgroups version 1, or of version 2, whose order ends every other interruptible sleep. */
static __always_inline bool
is_frozen (struct task_struct *task)
{
  const __u32 state = task->__state;

  return (state & TASK_FROZEN) != 0 || (task->flags & PF_FROZEN) != 0
         || ((state & TASK_INTERRUPTIBLE) != 0 && (task->jobctl & JOBCTL_TRAP_FREEZE) != 0);
}

static __always_inline WeftBpfState
state_of (struct task_struct *task)
{
  const __u32 state = task->__state;

  if (state == 0)
    return WEFT_BPF_PREEMPTED;
  if ((state & TASK_DEAD) != 0)
    return WEFT_BPF_DEAD;
  if ((state & TASK_STOPPED_OR_TRACED) != 0 || is_frozen (task))
    return WEFT_BPF_STOPPED;
  return (state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE ? WEFT_BPF_UNINTERRUPTIBLE
                                                                                : WEFT_BPF_SLEEPING;
}

static __always_inline int
call_of (struct pt_regs *regs)
{
  return regs_are_64_bit (regs) && regs_call (regs) < WEFT_BPF_MAX_CALLS ? regs_call (regs)
                                                                         : WEFT_BPF_CALL_UNKNOWN;
}

static __always_inline void
add_name (WeftBpfEvent *event, struct task_struct *task)
{
  bpf_core_read (event->name, sizeof event->name, &task->comm);
}

/* Each hook costs the target as much as a whole stack does, so the scheduler's own statistics stand in for
 * two more. Most kernels keep them. */
static __always_inline bool
has_statistics (struct task_struct *task)
{
  return bpf_core_field_exists (task->sched_info) && bpf_core_field_exists (task->se.cfs_rq);
}

static __always_inline __u64
queue_clock_ns (struct task_struct *task)
{
  return task->se.cfs_rq->rq->clock;
}

static __always_inline __u32
run_delay_ns (struct task_struct *task)
{
  const __u64 queued_ns = task->sched_info.last_queued;

  return (task->sched_info.run_delay + (queued_ns != 0 ? queue_clock_ns (task) - queued_ns : 0)) | 1;
}

/* The kernel charges threads by the run queue's clock, which it read before the switch: on an idle CPU as
 * early as the wake-up. The least distance seen between the clocks, allowing for their drift, is the true
 * one. */
static __always_inline __u16
age_of_switch (Cpu *cpu, struct task_struct *task)
{
  const __u64 now_ns = cpu->event.time_ns;
  const __u64 drift_ns = (now_ns - cpu->clock_read_ns) / CLOCK_DRIFT_DIVISOR;
  const __u64 offset_ns = now_ns - queue_clock_ns (task);
  const __u64 age_ns = offset_ns - (cpu->clock_offset_ns + drift_ns);
  const __u64 age = age_ns / WEFT_BPF_AGE_UNIT_NS;

  cpu->clock_read_ns = now_ns;
  cpu->clock_offset_ns = age <= MAX_AGE ? offset_ns - age_ns : offset_ns;
  return age <= MAX_AGE ? age : 0;
}

/* Some kernels keep tracepoints silent while certain tasks run, which hides the switch away from them. The
 * next event of the target that got the CPU makes up for it. */
static __always_inline void
notice_running (Cpu *cpu, struct task_struct *task)
{
  WeftBpfEvent *event;
  __s64 ago_ns;

  if (cpu->running == (__u32) task->pid || !has_statistics (task))
    return;
  cpu->running = task->pid;
  event = begin_event (cpu, WEFT_BPF_RESUME, id_of (task), bpf_ktime_get_ns ());
  if (event == NULL)
    return;
  if (cpu->clock_offset_ns == 0)
    cpu->clock_offset_ns = event->time_ns - queue_clock_ns (task);
  ago_ns = event->time_ns - (task->sched_info.last_arrival + cpu->clock_offset_ns);
  event->other = ago_ns < 0 ? 0 : ago_ns > MAX_AGO_NS ? MAX_AGO_NS : ago_ns;
  event->run_delay_ns = task->sched_info.run_delay | 1;
  put_event (cpu);
}

/* A thread is often preempted by the one that it wakes, before it has left that system call. */
static __always_inline bool
is_still_waking (const Cpu *cpu, struct task_struct *task, struct task_struct *next, struct pt_regs *regs)
{
  return cpu->last_wake.stack != 0 && cpu->last_wake.waker == (__u32) task->pid
         && cpu->last_wake.woken == (__u32) next->pid && cpu->last_wake.pc == regs_pc (regs)
         && cpu->last_wake.sp == regs->sp && cpu->event.time_ns - cpu->last_wake.time_ns < SAME_CALL_NS;
}

static __always_inline void
add_needs (Cpu *cpu, struct task_struct *task, struct pt_regs *regs, WeftBpfNeed need)
{
  WeftBpfEvent *event = &cpu->event;

  if (need == WEFT_BPF_NEEDS_FILE || need == WEFT_BPF_NEEDS_INPUT)
    {
      event->file = 0;
      if (bpf_core_field_exists (task->ioac.syscr))
        event->n_transfers = task->ioac.syscr + task->ioac.syscw;
      add_descriptor (cpu, task, event->argument_0, need == WEFT_BPF_NEEDS_INPUT);
    }
  else if (need >= WEFT_BPF_NEEDS_POLL)
    add_watched (cpu, need);
  else if (need == WEFT_BPF_NEEDS_ARGUMENT_4)
    event->late_argument = regs_argument_4 (regs);
  else if (need == WEFT_BPF_NEEDS_FIRST_WORD)
    bpf_probe_read_user (&event->argument_0, sizeof event->argument_0,
                         (const void *) (event->argument_0 + WAITV_ADDRESS_OFFSET));
}

/* A hardened kernel checks a copy to the stack much sooner than one to a map. */
static __always_inline __u32
read_owner (__u64 mutex)
{
  __u32 owner;

  bpf_probe_read_user (&owner, sizeof owner, (const void *) (mutex + MUTEX_OWNER_OFFSET));
  return owner;
}

static __always_inline void
describe_switch_out (Cpu *cpu, struct task_struct *task, struct pt_regs *regs, struct task_struct *next)
{
  WeftBpfEvent *event = &cpu->event;
  bool has_owner;
  __u32 call;

  if (event->state == WEFT_BPF_PREEMPTED && is_still_waking (cpu, task, next, regs))
    {
      event->stack = cpu->last_wake.stack;
      event->flags = WEFT_BPF_WHOLE_STACK;
    }
  else
    add_stack (cpu, task, regs);
  /* The registers of a killed thread still name the call that it was in. */
  event->call = (task->flags & PF_EXITING) != 0 ? WEFT_BPF_CALL_UNKNOWN : call_of (regs);
  /* A hook on system calls would slow down every task of the machine. Instead: a switch leaves work for the
   * thread's next return to user mode, so if that work is still due, the thread has not returned. */
  if ((task->thread_info.flags & FLAGS_UNTIL_USER_MODE) != 0)
    event->flags |= WEFT_BPF_STAYED_IN_KERNEL;
  if (event->state == WEFT_BPF_PREEMPTED)
    return;
  if (event->state == WEFT_BPF_STOPPED && is_frozen (task))
    event->call = WEFT_BPF_CALL_FROZEN;
  call = event->call;
  event->pc = regs_pc (regs);
  event->argument_0 = regs_argument_0 (regs);
  event->argument_1 = regs_argument_1 (regs);
  event->argument_2 = regs_argument_2 (regs);
  event->mutex_owner = 0;
  event->late_argument = regs_argument_3 (regs);
  has_owner =
      call == FUTEX_CALL
      && (event->argument_2 == MUTEX_CONTENDED || (event->argument_1 & FUTEX_COMMAND_MASK) == FUTEX_LOCK_PI);
  /* A join waits on a shared futex, whose value is the other thread's id. */
  if ((has_owner || (call == FUTEX_CALL && (event->argument_1 & FUTEX_PRIVATE) == 0))
      && task->thread_pid->level > shared.pid_level)
    event->flags |= WEFT_BPF_HAS_OWN_IDS;
  if (has_owner)
    event->mutex_owner = read_owner (event->argument_0);
  else
    add_needs (cpu, task, regs, needs_of_call (call));
}

static __always_inline void
add_kernel_stack (Cpu *cpu, const __u64 *context)
{
  const long size =
      bpf_get_stack ((void *) context, cpu->frames, WEFT_BPF_MAX_KERNEL_FRAMES * sizeof (__u64), 0);

  if (size > 0 && put_payload (cpu, WEFT_BPF_PAYLOAD_KERNEL_FRAMES, 0, 0, size))
    cpu->event.flags |= WEFT_BPF_KERNEL_FRAMES_IN_PAYLOADS;
}

SEC ("tp_btf/sched_switch")
int
on_switch (const __u64 *arguments)
{
  const bool preempted = arguments[0];
  struct task_struct *prev = (struct task_struct *) arguments[1];
  struct task_struct *next = (struct task_struct *) arguments[2];
  const bool traces_prev = is_traced (prev);
  const bool traces_next = is_traced (next);
  Cpu *cpu = this_cpu ();
  struct pt_regs *regs;
  WeftBpfEvent *event;
  __u64 time_ns;

  if (cpu == NULL)
    return 0;
  if (traces_prev)
    notice_running (cpu, prev);
  cpu->running = next->pid;
  cpu->n_hard_interrupts = 0;
  cpu->in_softirq = cpu->sent_to_self = cpu->serves_own_send = false;
  if (!traces_prev && !traces_next)
    return 0;

  time_ns = bpf_ktime_get_ns ();
  regs = traces_prev ? (struct pt_regs *) bpf_task_pt_regs (prev) : NULL;
  if (shared.has_setups && regs != NULL && !preempted && prev->__state != 0)
    put_wait_words (cpu, prev, regs, time_ns);
  event = begin_event (cpu, WEFT_BPF_SWITCH, traces_prev ? id_of (prev) : 0, time_ns);
  if (event == NULL)
    return 0;
  event->other = id_of (next);
  event->run_delay_ns = event->age = 0;
  if (has_statistics (next))
    {
      event->age = age_of_switch (cpu, traces_next ? next : prev);
      event->run_delay_ns = traces_next ? run_delay_ns (next) : 0;
    }
  event->state = preempted ? WEFT_BPF_PREEMPTED : state_of (prev);
  if (regs != NULL && event->tid != 0 && event->state != WEFT_BPF_DEAD)
    describe_switch_out (cpu, prev, regs, next);
  if (event->tid != 0 && event->state == WEFT_BPF_UNINTERRUPTIBLE)
    add_kernel_stack (cpu, arguments);
  if (event->state == WEFT_BPF_PREEMPTED && !traces_next)
    add_name (event, next);
  event->flags |= traces_next ? 0 : WEFT_BPF_TO_NO_TARGET;
  put_event (cpu);
  return 0;
}

static __always_inline void
describe_waker (Cpu *cpu, struct task_struct *waker, struct task_struct *woken)
{
  struct pt_regs *regs = (struct pt_regs *) bpf_task_pt_regs (waker);

  add_stack (cpu, waker, regs);
  /* The registers of a killed thread still name the call that it was in. */
  cpu->event.call = (waker->flags & PF_SIGNALED) != 0 ? EXIT_GROUP_CALL : call_of (regs);
  cpu->last_wake.time_ns = cpu->event.time_ns;
  cpu->last_wake.pc = regs_pc (regs);
  cpu->last_wake.sp = regs->sp;
  cpu->last_wake.waker = waker->pid;
  cpu->last_wake.woken = woken->pid;
  cpu->last_wake.stack = cpu->event.flags == WEFT_BPF_WHOLE_STACK ? cpu->event.stack : 0;
}

SEC ("tp_btf/sched_waking")
int
on_waking (const __u64 *arguments)
{
  struct task_struct *woken = (struct task_struct *) arguments[0];
  Cpu *cpu = is_traced (woken) ? this_cpu () : NULL;
  struct task_struct *waker;
  WeftBpfEvent *event;
  bool traces_waker;

  if (cpu == NULL)
    return 0;
  waker = bpf_get_current_task_btf ();
  traces_waker = is_traced (waker);
  if (traces_waker)
    notice_running (cpu, waker);
  event = begin_event (cpu, WEFT_BPF_WAKING, id_of (woken), bpf_ktime_get_ns ());
  if (event == NULL)
    return 0;
  event->other = id_of (waker);
  event->call = WEFT_BPF_CALL_UNKNOWN;
  if (waker->pid == 0 || cpu->n_hard_interrupts != 0 || (cpu->in_softirq && !cpu->serves_own_send))
    event->flags = WEFT_BPF_IN_INTERRUPT;
  else if (traces_waker)
    describe_waker (cpu, waker, woken);
  else
    add_name (event, waker);
  put_event (cpu);
  return 0;
}

/* A thread can spin in the kernel on the lock of the file that its call names. */
static __always_inline void
add_regular_file (Cpu *cpu, struct task_struct *task, struct pt_regs *regs)
{
  const __u32 call = call_of (regs);
  const WeftBpfNeed need = call < WEFT_BPF_MAX_CALLS ? needs_of_call (call) : 0;
  struct file *file;

  if (need != WEFT_BPF_NEEDS_FILE && need != WEFT_BPF_NEEDS_INPUT)
    return;
  file = file_at (task, regs_argument_0 (regs));
  if (MODE_IS_REGULAR (BPF_CORE_READ (file, f_inode, i_mode)))
    add_file (cpu, (__u64) file, false);
}

SEC ("perf_event")
int
on_sample (const __u64 *interrupted)
{
  struct task_struct *task = bpf_get_current_task_btf ();
  Cpu *cpu = is_traced (task) ? this_cpu () : NULL;
  WeftBpfEvent *event;

  if (cpu == NULL)
    return 0;
  notice_running (cpu, task);
  event = begin_event (cpu, WEFT_BPF_SAMPLE, id_of (task), bpf_ktime_get_ns ());
  if (event == NULL)
    return 0;
  event->flags = (__s64) interrupted[SAMPLED_PC_WORD] < 0 ? WEFT_BPF_IN_KERNEL : 0;
  event->file = 0;
  add_stack (cpu, task, (struct pt_regs *) bpf_task_pt_regs (task));
  if ((event->flags & WEFT_BPF_IN_KERNEL) != 0)
    {
      add_kernel_stack (cpu, interrupted);
      add_regular_file (cpu, task, (struct pt_regs *) bpf_task_pt_regs (task));
    }
  put_event (cpu);
  return 0;
}

/* Every new process passes here, so this also clears the mark of a target whose pid is being reused. */
SEC ("tp_btf/task_newtask")
int
on_new_task (const __u64 *arguments)
{
  struct task_struct *task = (struct task_struct *) arguments[0];
  struct task_struct *parent = bpf_get_current_task_btf ();

  if (task->pid != task->tgid)
    return 0;
  set_mark (task->tgid, get_mark (parent->tgid) == WEFT_BPF_MARKED);
  if (shared.has_setups && is_traced (task))
    inherit_setup (task, parent);
  return 0;
}

SEC ("tp_btf/sched_process_exec")
int
on_exec (const __u64 *arguments)
{
  struct task_struct *task = (struct task_struct *) arguments[0];
  const __u32 pid = is_traced (task) ? id_of (task) : 0;
  WeftBpfCommand *command = &shared.commands[pid % WEFT_BPF_N_COMMANDS];
  __u64 size;

  if (pid == 0)
    return 0;
  size = task->mm->arg_end - task->mm->arg_start;
  if (size > WEFT_BPF_COMMAND_BYTES)
    size = WEFT_BPF_COMMAND_BYTES;
  command->time_ns = 0;
  command->pid = pid;
  command->size = size;
  if (bpf_probe_read_user (command->bytes, size, (const void *) task->mm->arg_start) == 0)
    command->time_ns = bpf_ktime_get_ns ();
  return 0;
}

static __always_inline void
remember_id (struct task_struct *task)
{
  const __u32 global_id = task->pid;
  __u32 id;

  if (shared.pid_level == 0)
    return;
  id = id_of (task);
  bpf_map_update_elem (&exiting, &global_id, &id, BPF_ANY);
}

SEC ("tp_btf/sched_process_exit")
int
on_exit (const __u64 *arguments)
{
  struct task_struct *task = (struct task_struct *) arguments[0];

  if (shared.pid_level != 0 && is_traced (task))
    remember_id (task);
  return 0;
}

/* Runs when a program looks for room, as the loader does for a library before any of its code can run. */
SEC ("raw_tp")
int
on_mapping (const __u64 *arguments)
{
  struct task_struct *task = bpf_get_current_task_btf ();

  if (is_traced (task))
    code_generation (task);
  return 0;
}

/* In an interrupt the current task is a bystander. A program cannot read the preemption count on every
 * kernel, so these bracket the handlers. */
SEC ("raw_tp")
int
on_interrupt_entry (const __u64 *arguments)
{
  Cpu *cpu = this_cpu ();

  if (cpu != NULL)
    cpu->n_hard_interrupts++;
  return 0;
}

SEC ("raw_tp")
int
on_interrupt_exit (const __u64 *arguments)
{
  Cpu *cpu = this_cpu ();

  if (cpu != NULL && cpu->n_hard_interrupts != 0)
    cpu->n_hard_interrupts--;
  return 0;
}

SEC ("raw_tp/softirq_entry")
int
on_softirq_entry (const __u64 *arguments)
{
  Cpu *cpu = this_cpu ();

  if (cpu == NULL)
    return 0;
  cpu->in_softirq = true;
  if ((__u32) arguments[0] == NET_RX_SOFTIRQ)
    {
      cpu->serves_own_send = cpu->sent_to_self;
      cpu->sent_to_self = false;
    }
  return 0;
}

SEC ("raw_tp/softirq_exit")
int
on_softirq_exit (const __u64 *arguments)
{
  Cpu *cpu = this_cpu ();

  if (cpu != NULL)
    cpu->in_softirq = cpu->serves_own_send = false;
  return 0;
}

/* A packet for this machine is delivered by a softirq that runs on its sender, who is thus the real waker. */
SEC ("raw_tp")
int
on_loopback (const __u64 *arguments)
{
  Cpu *cpu = this_cpu ();

  if (cpu != NULL && cpu->n_hard_interrupts == 0 && (!cpu->in_softirq || cpu->serves_own_send))
    cpu->sent_to_self = true;
  return 0;
}

/* The collector runs this for the few kernel addresses that it meets. Reading all of /proc/kallsyms would
 * take longer than loading the programs. */
SEC ("raw_tp")
int
name_address (const __u64 *arguments)
{
  static const char format[] = "%ps";
  __u64 address = arguments[0];

  if (bpf_snprintf (shared.function, sizeof shared.function, format, &address, sizeof address) < 0)
    shared.function[0] = '\0';
  return 0;
}

static __always_inline __u32
cpu_of (struct task_struct *task)
{
  struct task_struct___own_cpu *older = (struct task_struct___own_cpu *) task;

  return bpf_core_field_exists (older->cpu) ? older->cpu : task->thread_info.cpu;
}

/* Runs in the collector, for every task: sets the mark of the wanted processes and reports their threads. */
SEC ("iter/task")
int
list_threads (struct bpf_iter__task *context)
{
  struct task_struct *collector = bpf_get_current_task_btf ();
  struct task_struct *task = context->task;
  WeftBpfThread thread = { 0 };
  struct pt_regs *regs;

  if (task == NULL)
    return 0;
  if (shared.pid_namespace == 0)
    {
      const __u32 level = collector->thread_pid->level;
      struct upid *number = (struct upid *) ((__u64) BPF_CORE_READ (collector, thread_pid)
                                             + bpf_core_field_offset (struct pid, numbers)
                                             + (__u64) level * bpf_core_type_size (struct upid));

      shared.pid_namespace = (__u64) BPF_CORE_READ (number, ns);
      shared.pid_level = level;
    }
  thread.pid = id_of (task->group_leader);
  if (thread.pid == 0 || shared.wanted_pids[thread.pid % WEFT_BPF_N_WANTED] != thread.pid)
    return 0;
  /* /proc still lists it, and it may have passed on_exit() before the mark was set. */
  if ((task->flags & PF_EXITING) != 0)
    {
      remember_id (task);
      return 0;
    }
  set_mark (task->tgid, shared.wanted_mark);

  regs = (struct pt_regs *) bpf_task_pt_regs (task);
  thread.tid = id_of (task);
  thread.state = BPF_CORE_READ_BITFIELD_PROBED (task, on_cpu) != 0 ? WEFT_BPF_RUNNING : state_of (task);
  thread.cpu = cpu_of (task);
  thread.call = is_frozen (task) ? WEFT_BPF_CALL_FROZEN : call_of (regs);
  thread.arguments[0] = regs_argument_0 (regs);
  thread.arguments[1] = regs_argument_1 (regs);
  thread.arguments[2] = regs_argument_2 (regs);
  thread.arguments[3] = regs_argument_3 (regs);
  thread.arguments[4] = regs_argument_4 (regs);
  survey_thread (&thread, task);
  bpf_probe_read_kernel (thread.words, SAVED_WORDS * sizeof (__u64), regs);
  bpf_seq_write (context->meta->seq, &thread, sizeof thread);
  return 0;
}
