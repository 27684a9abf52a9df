#include "collect/engines/inspector.h"

#include <asm/unistd.h>
#include <errno.h>
#include <linux/futex.h>
#include <string.h>

#include "collect/kernel/clock.h"
#include "collect/kernel/freezer.h"
#include "collect/kernel/memory.h"
#include "collect/kernel/procfs.h"
#include "collect/kernel/rights.h"
#include "collect/target/polls.h"

/* Most stacks fit the first copy. Reading no further than needed leaves the target's other pages alone. */
#define FIRST_COPY_BYTES (8u << 10)
#define LAST_COPY_BYTES (2u << 20)
#define COPY_GROWTH 4
#define MAX_SYSCALL_WORDS 8
#define WAITV_ADDRESS_OFFSET 8
/* In glibc's descriptor of a thread: how far before its state to look, and a field of its robust list. */
#define DESCRIPTOR_WORDS 128
#define ROBUST_FUTEX_OFFSET (-32)

/* It counts only if the stream then shows that the thread did not move while we looked. */
typedef struct
{
  pid_t tid;
  gint64 begin_ns;
  gint64 end_ns;
  WeftSchedState state;
  guint cpu;
  gboolean is_gone;
  gboolean has_wait;
  WeftWait wait;
} Observation;

struct WeftInspector
{
  WeftSourceContext *context;
  GQueue observations;
  GHashTable *postponed; /* the tids of threads whose sockets were too new, until retry_ns */
  gint64 retry_ns;
  guint8 *copy;
  char *freezer_mount;
  gboolean denied;
};

static gint64
peek (gpointer ring)
{
  WeftInspector *self = ring;
  const Observation *observation = g_queue_peek_head (&self->observations);

  return observation != NULL ? observation->end_ns : WEFT_RING_EMPTY;
}

/* The scheduler source had all the registers, and saw the call before any restart. */
static void
keep_the_better (WeftWait *wait, const WeftWait *earlier)
{
  if ((earlier->whole_stack || wait->fields.stack <= WEFT_STACK_CUT)
      && earlier->has_runtime_frames >= wait->has_runtime_frames)
    {
      wait->fields.stack = earlier->fields.stack;
      wait->whole_stack = earlier->whole_stack;
    }
  if (wait->fields.syscall == 0)
    wait->fields = earlier->fields;
  /* What was seen as the wait began goes before what has become of it. */
  if ((earlier->fields.operation & WEFT_OPERATION_WATCH) != 0)
    wait->fields.operation =
        (wait->fields.operation & ~WEFT_OPERATION_WATCH) | (earlier->fields.operation & WEFT_OPERATION_WATCH);
  if (wait->fields.file == 0 || (wait->fields.operation & WEFT_OPERATION_SERVES_MANY) != 0)
    wait->fields.file = earlier->fields.file;
  if (wait->fields.owner == 0 && wait->fields.reason == earlier->fields.reason
      && earlier->fields.own_owner == 0)
    wait->fields.owner = earlier->fields.owner;
  wait->fields.operation |= earlier->fields.operation & WEFT_OPERATION_CONTINUES;
}

static void
consume (gpointer ring, gint64 time_ns)
{
  WeftInspector *self = ring;
  WeftTasks *tasks = self->context->tasks;
  g_autofree Observation *observation = g_queue_pop_head (&self->observations);
  WeftTask *task = weft_tasks_find (tasks, observation->tid);

  if (task == NULL || task->since_ns > observation->begin_ns)
    return;
  if (observation->is_gone)
    {
      weft_tasks_end (tasks, time_ns, task, WEFT_END_MISSED);
      return;
    }
  if (task->state == WEFT_SCHED_UNKNOWN)
    {
      task->cpu = observation->cpu;
      weft_tasks_set_state (tasks, time_ns, task, observation->state);
    }
  if (!weft_task_is_blocked (task) || !observation->has_wait)
    return;
  if (task->has_wait)
    keep_the_better (&observation->wait, &task->wait);
  observation->wait.final = TRUE;
  weft_tasks_describe (tasks, time_ns, task, &observation->wait);
}

static const WeftRingOps ring_ops = { peek, consume, NULL };

WeftInspector *
weft_inspector_new (WeftSourceContext *context)
{
  WeftInspector *self = g_new0 (WeftInspector, 1);

  self->context = context;
  self->postponed = g_hash_table_new (NULL, NULL);
  self->copy = g_malloc (LAST_COPY_BYTES);
  self->freezer_mount = weft_freezer_find_mount ();
  weft_orderer_add (context->orderer, &ring_ops, self, -1);
  return self;
}

void
weft_inspector_free (WeftInspector *self)
{
  if (self == NULL)
    return;
  weft_orderer_remove (self->context->orderer, self);
  g_queue_clear_full (&self->observations, g_free);
  g_hash_table_unref (self->postponed);
  g_free (self->copy);
  g_free (self->freezer_mount);
  g_free (self);
}

/* Stops short at the first page that cannot be read. */
static gsize
read_memory (WeftInspector *self, const WeftTask *task, guint64 address, void *buffer, gsize size)
{
  const gssize n_read = weft_memory_read (task->process->pid, task->tid, address, buffer, size);

  self->denied |= n_read < 0 && errno == EPERM;
  return (gsize) MAX (n_read, 0);
}

static WeftStackRef
read_stack (WeftInspector *self, WeftTask *task, const WeftRegisters *registers, gboolean *has_runtime_frames)
{
  const guint64 sp = registers->values[WEFT_REGISTER_SP];
  WeftStackCopy copy = { sp, self->copy, 0 };
  WeftBacktrace backtrace;
  WeftStackRef stack;

  for (gsize wanted = FIRST_COPY_BYTES; wanted <= LAST_COPY_BYTES; wanted *= COPY_GROWTH)
    {
      copy.size += read_memory (self, task, sp + copy.size, self->copy + copy.size, wanted - copy.size);
      weft_unwind (task->process->space, registers, &copy, &backtrace);
      if (!backtrace.cut || copy.size < wanted || backtrace.depth == WEFT_MAX_STACK_DEPTH)
        break;
    }
  *has_runtime_frames = task->process->managed != NULL
                        && weft_runtimes_stack (self->context->runtimes, task, &backtrace, NULL, 0, &stack);
  return *has_runtime_frames ? stack
                             : weft_stacks_intern (self->context->stacks, task->process->space, &backtrace);
}

/* Whether the futex word lies below the return address into the caller of the library that waits. glibc
 * sleeps for ever on such a word when the kernel refuses it a priority-inheriting mutex as a deadlock. */
static gboolean
is_parked (WeftInspector *self, const WeftTask *task, const WeftSighting *sighting)
{
  const WeftAddressSpace *space = task->process->space;
  const guint64 sp = sighting->registers.values[WEFT_REGISTER_SP];
  const guint64 depth = sighting->arguments[0] - sp;
  const WeftRegion *library = weft_address_space_find (space, sighting->registers.pc);
  WeftStackCopy copy = { sp, self->copy, 0 };
  WeftBacktrace backtrace;
  guint n_inside = 0;

  if (depth >= FIRST_COPY_BYTES || (sighting->arguments[1] & FUTEX_CMD_MASK) != FUTEX_WAIT_BITSET
      || (guint32) sighting->arguments[2] != 0 || sighting->arguments[3] != 0)
    return FALSE;
  copy.size = read_memory (self, task, sp, self->copy, FIRST_COPY_BYTES);
  weft_unwind (space, &sighting->registers, &copy, &backtrace);
  while (n_inside < backtrace.depth
         && weft_address_space_find (space, backtrace.addresses[n_inside]) == library)
    n_inside++;
  if (n_inside == backtrace.depth || n_inside < 2)
    return FALSE;
  copy.size = MIN (copy.size, depth);
  weft_unwind (space, &sighting->registers, &copy, &backtrace);
  return backtrace.depth == n_inside;
}

/* The distance from a thread's state back to its id is glibc's secret. But the id lies two words before the
 * head of the thread's robust list, which points at itself while it is empty. */
static pid_t
read_joined (WeftInspector *self, const WeftTask *task, guint64 state_address)
{
  guint64 words[DESCRIPTOR_WORDS];
  const guint64 start = state_address - sizeof words;

  if (read_memory (self, task, start, words, sizeof words) != sizeof words)
    return 0;
  for (gsize i = DESCRIPTOR_WORDS - 2; i >= 2; i--)
    if (words[i] == start + i * sizeof words[0] && (gint64) words[i + 1] == ROBUST_FUTEX_OFFSET)
      return (pid_t) (guint32) words[i - 2];
  return 0;
}

typedef struct
{
  WeftInspector *inspector;
  const WeftTask *task;
} Reader;

static gboolean
read_whole (gpointer data, guint64 address, void *buffer, gsize size)
{
  const Reader *reader = data;

  return read_memory (reader->inspector, reader->task, address, buffer, size) == size;
}

/* @fd is the socket or other file that the call waits on. */
static void
add_file (WeftInspector *self, const WeftTask *task, const WeftSighting *sighting, int fd, WeftCall *call)
{
  WeftFiles *files = self->context->files;

  call->file = weft_files_now (files, task, fd);
  if (call->file != 0 && sighting->is_surveyed)
    call->watch = weft_files_is_client (task, fd) ? sighting->watch : 0;
  else if (call->file != 0 && weft_syscall_receives (call->number))
    call->watch = weft_files_turn (files, task, fd, TRUE);
}

static void
add_watched (WeftInspector *self, const WeftTask *task, const WeftSighting *sighting, WeftCall *call)
{
  if (!sighting->is_surveyed || weft_syscall_poll_style (call->number) != WEFT_POLL_SET)
    weft_polls_describe_now (self->context->files, task, call, read_whole, &(Reader){ self, task });
  else if (sighting->watched_fd >= 0)
    add_file (self, task, sighting, sighting->watched_fd, call);
  else
    call->watch = sighting->watch;
}

static WeftWait
describe (WeftInspector *self, WeftTask *task, const WeftSighting *sighting)
{
  WeftCall call = { sighting->call, .pc = sighting->registers.pc, .seen_live = TRUE };
  gboolean has_runtime_frames;
  WeftWait wait;

  memcpy (call.arguments, sighting->arguments, sizeof call.arguments);
  call.stack = read_stack (self, task, &sighting->registers, &has_runtime_frames);
  if (call.number == __NR_futex && weft_call_may_have_owner (&call))
    read_memory (self, task, weft_call_owner_address (&call), &call.mutex_owner, sizeof call.mutex_owner);
  else if (call.number == __NR_futex && weft_call_may_await_state (&call))
    call.joined = read_joined (self, task, call.arguments[0]);
  else if (call.number == __NR_futex)
    call.is_parked = is_parked (self, task, sighting);
  else if (call.number == WEFT_CALL_FUTEX_WAITV)
    read_memory (self, task, call.arguments[0] + WAITV_ADDRESS_OFFSET, &call.first_word,
                 sizeof call.first_word);
  else if (weft_syscall_waits_on_descriptor (call.number))
    add_file (self, task, sighting, (int) call.arguments[0], &call);
  else if (weft_syscall_poll_style (call.number) != WEFT_POLL_NONE)
    add_watched (self, task, sighting, &call);
  wait = weft_waits_describe (self->context->waits, task, sighting->state, &call);
  wait.has_runtime_frames = has_runtime_frames;
  if (task->process->managed != NULL)
    weft_runtimes_describe_now (self->context->runtimes, task, &wait);
  return wait;
}

void
weft_inspector_add (WeftInspector *self, WeftTask *task, const WeftSighting *sighting)
{
  Observation observation = { task->tid, sighting->begin_ns, .state = sighting->state, .cpu = sighting->cpu };

  observation.has_wait = sighting->state >= WEFT_SCHED_SLEEPING
                         && (sighting->registers.pc != 0 || sighting->call == WEFT_CALL_FROZEN);
  if (observation.has_wait)
    observation.wait = describe (self, task, sighting);
  observation.end_ns = weft_now_ns ();
  g_queue_push_tail (&self->observations, g_memdup2 (&observation, sizeof observation));
}

void
weft_inspector_add_exit (WeftInspector *self, const WeftTask *task)
{
  const gint64 now_ns = weft_now_ns ();
  const Observation gone = { task->tid, now_ns, now_ns, .is_gone = TRUE };

  g_queue_push_tail (&self->observations, g_memdup2 (&gone, sizeof gone));
}

/* @text is "NUMBER ARGUMENT... SP PC", without arguments outside a system call. */
static void
parse_call (char *text, WeftSighting *sighting)
{
  guint64 words[MAX_SYSCALL_WORDS] = { 0 };
  guint n_words = 0;

  sighting->call = (int) g_ascii_strtoll (text, &text, 10);
  while (n_words < MAX_SYSCALL_WORDS && *text == ' ')
    words[n_words++] = g_ascii_strtoull (text, &text, 16);
  if (n_words < 2)
    return;
  memcpy (sighting->arguments, words, sizeof sighting->arguments);
  sighting->registers.pc = words[n_words - 1];
  sighting->registers.known = G_GUINT64_CONSTANT (1) << WEFT_REGISTER_SP;
  sighting->registers.values[WEFT_REGISTER_SP] = words[n_words - 2];
  /* A 32-bit program numbers its calls differently. */
  if (words[n_words - 2] <= G_MAXUINT32)
    sighting->call = WEFT_CALL_UNKNOWN;
}

void
weft_inspector_look (WeftInspector *self, WeftTask *task)
{
  WeftSighting sighting = { .begin_ns = weft_now_ns () };
  WeftProcStat stat;
  char text[256];
  gboolean is_frozen;

  if (!weft_proc_stat (task->process->pid, task->tid, &stat))
    {
      /* It may have exited before it was watched. Any other thread's exit is still to come. */
      if (task->state == WEFT_SCHED_UNKNOWN && weft_proc_has_exited (task->process->pid, task->tid))
        weft_inspector_add_exit (self, task);
      return;
    }
  is_frozen = weft_freezer_holds (self->freezer_mount, task->process->pid, task->tid, stat.state);
  sighting.state = is_frozen ? WEFT_SCHED_STOPPED : weft_proc_sched_state (stat.state);
  /* "R" does not tell running from ready; the thread's next event or sample will. */
  if (sighting.state == WEFT_SCHED_PREEMPTED)
    return;

  if (!weft_proc_read (text, sizeof text, "/proc/%d/task/%d/syscall", task->process->pid, task->tid))
    self->denied |= errno == EACCES || errno == EPERM;
  else if (g_str_has_prefix (text, "running"))
    return;
  else
    parse_call (text, &sighting);
  if (is_frozen)
    sighting.call = WEFT_CALL_FROZEN;
  weft_inspector_add (self, task, &sighting);
}

static void
inspect_or_postpone (WeftInspector *self, WeftTask *task)
{
  gint64 retry_ns;

  weft_files_take_retry_ns (self->context->files);
  weft_inspector_look (self, task);
  retry_ns = weft_files_take_retry_ns (self->context->files);
  if (retry_ns == 0)
    return;
  self->retry_ns = retry_ns;
  g_hash_table_add (self->postponed, GINT_TO_POINTER (task->tid));
}

static void
inspect_postponed (WeftInspector *self, gint64 end_ns)
{
  GHashTableIter iter;
  gpointer tid;

  g_hash_table_iter_init (&iter, self->postponed);
  while (g_hash_table_iter_next (&iter, &tid, NULL) && weft_now_ns () < end_ns)
    {
      WeftTask *task = weft_tasks_find (self->context->tasks, GPOINTER_TO_INT (tid));

      g_hash_table_iter_remove (&iter);
      if (task != NULL && weft_task_is_blocked (task))
        weft_inspector_look (self, task);
    }
}

gboolean
weft_inspector_run (WeftInspector *self, gint64 min_wait_ns, gint64 budget_ns)
{
  const gint64 begin_ns = weft_now_ns ();
  WeftTask *task;

  if (begin_ns >= self->retry_ns)
    inspect_postponed (self, begin_ns + budget_ns);
  while ((task = weft_tasks_take_undescribed (self->context->tasks, begin_ns - min_wait_ns)) != NULL)
    {
      inspect_or_postpone (self, task);
      if (weft_now_ns () - begin_ns > budget_ns)
        return FALSE;
    }
  return TRUE;
}

static const char *
explain_denial (void)
{
  if (weft_has_capability (CAP_SYS_PTRACE))
    return weft_yama_forbids_attach ()                 ? "kernel.yama.ptrace_scope forbids that even to root."
           : weft_has_capability (CAP_DAC_READ_SEARCH) ? "A security module or a user namespace forbids that."
                                                       : "Use sudo, or give Weft CAP_DAC_READ_SEARCH.";
  return weft_yama_forbids_attach () ? "Use sudo, give Weft CAP_SYS_PTRACE, or for your own programs set "
                                       "kernel.yama.ptrace_scope to 0."
                                     : "Use sudo, or give Weft CAP_SYS_PTRACE.";
}

void
weft_inspector_finish (WeftInspector *self)
{
  g_autofree char *limit = NULL;

  if (!self->denied)
    return;
  limit = g_strconcat ("Some waits have no reason or stack, because Weft may not read the program's memory. ",
                       explain_denial (), NULL);
  weft_writer_add_limit (self->context->writer, limit);
}
