#include "collect/target/waits.h"

#include <asm/unistd.h>
#include <linux/futex.h>
#include <string.h>

#include "collect/target/own-ids.h"

#define MUTEX_CONTENDED 2
#define MUTEX_OWNER_OFFSET 8
/* Readers and writers sleep on two neighbouring words, which both hold this while a writer has the lock. */
#define RWLOCK_WRITTEN 3
#define RWLOCK_OWNER_OFFSET 16
#define THREAD_EXITING 1
#define THREAD_JOINABLE 2

#define OPERATION_OF(watch) ((guint64) (watch) *WEFT_OPERATION_SERVES_MANY)
G_STATIC_ASSERT (OPERATION_OF (WEFT_WATCH_NOTHING) == WEFT_OPERATION_WATCHES_NOTHING
                 && OPERATION_OF (WEFT_WATCH_AWAITS_REPLY) == WEFT_OPERATION_AWAITS_REPLY
                 && OPERATION_OF (WEFT_WATCH_ONLY_LISTENS) == WEFT_OPERATION_ONLY_LISTENS);

struct WeftWaits
{
  WeftDefinitions *definitions;
  WeftStacks *stacks;
  const WeftTasks *tasks;
  guint32 names[WEFT_N_SYSCALLS]; /* string ids, once used */
};

WeftWaits *
weft_waits_new (WeftDefinitions *definitions, WeftStacks *stacks, const WeftTasks *tasks)
{
  WeftWaits *self = g_new0 (WeftWaits, 1);

  self->definitions = definitions;
  self->stacks = stacks;
  self->tasks = tasks;
  return self;
}

/* After a stop, a timed wait goes on as restart_syscall, from the same instruction with the same arguments.
 */
static int
original_number (WeftTask *task, const WeftCall *call)
{
  if (call->number == __NR_restart_syscall)
    return task->restartable_pc == (guint32) call->pc ? task->restartable_call : call->number;
  if (call->number >= 0)
    {
      task->restartable_call = call->number;
      task->restartable_pc = (guint32) call->pc;
    }
  return call->number;
}

guint32
weft_waits_call_name (WeftWaits *self, int number)
{
  if (number < 0 || number >= WEFT_N_SYSCALLS)
    return 0;
  if (self->names[number] == 0)
    self->names[number] = weft_definitions_string (self->definitions, weft_syscall_name (number));
  return self->names[number];
}

static pid_t
if_other_thread (const WeftWaits *self, const WeftTask *task, pid_t own_tid)
{
  const pid_t tid = weft_tasks_translate (self->tasks, task->process, own_tid);

  return tid != task->tid && weft_tasks_find (self->tasks, tid) != NULL ? tid : 0;
}

static guint32
variable_at (WeftWaits *self, WeftProcess *process, guint64 address)
{
  const gsize slot = address % WEFT_N_RECENT_VARIABLES;

  if (process->variables[slot].address != address)
    {
      process->variables[slot].address = address;
      process->variables[slot].location = weft_stacks_data (self->stacks, process->space, address);
    }
  return process->variables[slot].location;
}

static gboolean
may_wait_for_writer (const WeftCall *call)
{
  return ((guint32) call->arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET
         && (guint32) call->arguments[2] == RWLOCK_WRITTEN;
}

static gboolean
waits_as_join_does (const WeftCall *call)
{
  return ((guint32) call->arguments[1] & ~(guint32) FUTEX_CLOCK_REALTIME) == FUTEX_WAIT_BITSET;
}

gboolean
weft_call_may_await_state (const WeftCall *call)
{
  const guint32 value = (guint32) call->arguments[2];

  return waits_as_join_does (call) && weft_join_word_is_state (call->arguments[0])
         && (value == THREAD_JOINABLE || value == THREAD_EXITING);
}

gboolean
weft_call_may_have_owner (const WeftCall *call)
{
  /* In a container the joined id can be as small as a lock's value. */
  if (waits_as_join_does (call))
    return FALSE;
  return (guint32) call->arguments[2] == MUTEX_CONTENDED || may_wait_for_writer (call)
         || ((guint32) call->arguments[1] & FUTEX_CMD_MASK) == FUTEX_LOCK_PI;
}

guint64
weft_call_owner_address (const WeftCall *call)
{
  const guint64 word = call->arguments[0];

  return may_wait_for_writer (call) ? word - word % 8 + RWLOCK_OWNER_OFFSET : word + MUTEX_OWNER_OFFSET;
}

static void
describe_word (WeftWaits *self, const WeftTask *task, guint64 address, WeftWait *wait)
{
  wait->fields.address = address;
  wait->fields.data = address != 0 ? variable_at (self, task->process, address) : 0;
}

static guint64
describe_timeout (int number, const WeftCall *call)
{
  const WeftTimeoutArgument timeout = weft_syscall_timeout (number);
  const guint64 value = call->arguments[timeout.index];

  if (timeout.index == 0)
    return 0;
  return (timeout.is_in_ms ? (gint32) value >= 0 : value != 0) ? WEFT_OPERATION_TIMED
                                                               : WEFT_OPERATION_UNTIMED;
}

static void
describe_futex (WeftWaits *self, const WeftTask *task, const WeftCall *call, WeftWait *wait)
{
  const guint32 operation = (guint32) call->arguments[1];
  const guint32 command = operation & FUTEX_CMD_MASK;
  const guint32 value = (guint32) call->arguments[2];
  const gboolean is_wait = command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;

  wait->fields.operation = operation | (call->is_parked ? WEFT_OPERATION_PARKED : 0);
  describe_word (self, task, call->arguments[0], wait);
  if (weft_call_may_await_state (call))
    {
      wait->fields.owner = if_other_thread (self, task, call->joined);
      /* A timed wait for a mutex that processes share looks the same. */
      if (wait->fields.owner != 0 || call->arguments[3] == 0)
        wait->fields.operation |= WEFT_OPERATION_THREAD_STATE;
      wait->final = wait->final && wait->fields.owner != 0;
    }
  else if ((is_wait || command == FUTEX_LOCK_PI) && weft_call_may_have_owner (call))
    {
      const pid_t owner = weft_tasks_translate (self->tasks, task->process, call->mutex_owner);
      /* A thread that takes its own mutex again is its owner. */
      const gboolean is_alive = weft_tasks_find (self->tasks, owner) != NULL;

      /* An owner that has exited is worth keeping, but only a plain lock is sure to hold an id there. */
      if (is_alive || (operation == FUTEX_WAIT_PRIVATE && owner > 0))
        wait->fields.owner = owner;
      wait->final = wait->final && call->seen_live && is_alive;
    }
  else if (is_wait && (operation & FUTEX_PRIVATE_FLAG) == 0)
    {
      /* The word of a join, or of a robust mutex, holds the other thread's id. */
      wait->fields.owner = if_other_thread (self, task, (pid_t) (value & FUTEX_TID_MASK));
      wait->final = wait->final && (wait->fields.owner != 0 || value == 0);
    }
}

static guint64
describe_turn (WeftTask *task, WeftSchedState state, const WeftCall *call)
{
  if (call->number == __NR_connect && state == WEFT_SCHED_SLEEPING)
    return WEFT_OPERATION_AWAITS_REPLY;
  /* When the peer of a unix socket reads the request, that wakes its sender for a moment, and leaves no
   * trace. */
  if (call->watch != 0 || !call->continues)
    task->call.watch = call->watch;
  return OPERATION_OF (task->call.watch);
}

WeftWait
weft_waits_describe (WeftWaits *self, WeftTask *task, WeftSchedState state, const WeftCall *call)
{
  WeftWait wait = { .fields.stack = call->stack.id,
                    .fields.kernel_stack = call->kernel_stack,
                    .whole_stack = call->stack.whole };
  int number;

  /* A stopped thread has left the call that its registers name. */
  if (state == WEFT_SCHED_STOPPED)
    {
      wait.fields.syscall = weft_definitions_string (
          self->definitions, call->number == WEFT_CALL_FROZEN ? WEFT_SYSCALL_FROZEN : WEFT_SYSCALL_STOPPED);
      wait.final = wait.whole_stack;
      return wait;
    }
  number = original_number (task, call);
  wait.fields.syscall = number == WEFT_CALL_NONE && state != WEFT_SCHED_PREEMPTED
                            ? weft_definitions_string (self->definitions, WEFT_SYSCALL_PAGE_FAULT)
                            : weft_waits_call_name (self, number);
  wait.final = wait.whole_stack && number != WEFT_CALL_UNKNOWN;
  if (state == WEFT_SCHED_PREEMPTED)
    return wait;

  if (number == __NR_futex)
    describe_futex (self, task, call, &wait);
  else if (number == WEFT_CALL_FUTEX_WAIT)
    describe_word (self, task, call->arguments[0], &wait);
  else if (number == WEFT_CALL_FUTEX_WAITV)
    {
      describe_word (self, task, call->first_word, &wait);
      wait.final = wait.final && call->seen_live;
    }
  else if (weft_syscall_waits_on_descriptor (number))
    {
      /* sendfile names its output, but waits for the disk on its input. */
      wait.fields.file = number != __NR_sendfile || state == WEFT_SCHED_SLEEPING ? call->file : 0;
      wait.fields.operation = number == __NR_fcntl ? (guint32) call->arguments[1] : 0;
      wait.fields.operation |= describe_turn (task, state, call);
      wait.final = wait.final && call->seen_live;
    }
  else if (weft_syscall_poll_style (call->number) != WEFT_POLL_NONE)
    {
      wait.fields.file = call->file;
      wait.fields.operation = OPERATION_OF (call->watch);
      wait.final = wait.final && (call->seen_live || call->watch != 0);
    }
  wait.fields.operation |= describe_timeout (number, call) | (call->continues ? WEFT_OPERATION_CONTINUES : 0);
  return wait;
}

void
weft_waits_after_sweep (WeftWaits *self)
{
  memset (self->names, 0, sizeof self->names);
}
