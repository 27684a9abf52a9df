#include "collect/target/runtimes.h"

#include <errno.h>

#include "collect/kernel/clock.h"
#include "collect/kernel/memory.h"
#include "collect/kernel/procfs.h"
#include "collect/target/own-ids.h"

/* Each page is one job, of some tens of microseconds. */
#define PAGES_PER_LOOK 1024
#define POLL_BUDGET_NS (2 * WEFT_NS_PER_MS)
/* However many processes and threads there are, polls take at most this part of a CPU. */
#define POLL_SHARE_DIVISOR 50
/* This much earns no rest, or a look at a runtime that is still starting would put off the next for long. */
#define FREE_POLL_NS (50 * WEFT_NS_PER_MS)
#define REST_AFTER_TIMEOUT_NS (5 * WEFT_NS_PER_S)
#define SAMPLE_POLL_PERIOD_NS (10 * WEFT_NS_PER_MS)
#define MAX_LIMITS 8

/* A file that is, or is not, some runtime. */
typedef struct
{
  const WeftRuntimeOps *ops;
  gpointer layout;
} Examined;

struct WeftManaged
{
  WeftRuntimeHost host;
  WeftRuntimes *runtimes;
  WeftProcess *process;
  const Examined *file;
  guint64 bias;
  gpointer reader;
  pid_t through_tid;
  gint64 noted_ns; /* events from then on have passed its BPF part; G_MAXINT64 if none has */
  gint64 poll_ns;
  gint64 mute_until_ns;
};

struct WeftRuntimes
{
  WeftDefinitions *definitions;
  WeftStacks *stacks;
  WeftTasks *tasks;
  WeftRuntimesEngine engine;
  GHashTable *files; /* WeftModule -> Examined */
  GQueue managed;    /* in the order of their polls */
  gint64 polled_ns;  /* the CPU time of all polls so far */
  gint64 next_poll_ns;
  gint64 time_ns; /* up to which the events were in at the last step */
  GPtrArray *limits;
  WeftPeek *peek;
  WeftMixedStack stack;
};

static void
add_limit (WeftRuntimes *self, const char *text)
{
  if (self->limits->len < MAX_LIMITS
      && !g_ptr_array_find_with_equal_func (self->limits, text, g_str_equal, NULL))
    g_ptr_array_add (self->limits, g_strdup (text));
}

static void
host_add_limit (WeftRuntimeHost *host, const char *text)
{
  add_limit (((WeftManaged *) host)->runtimes, text);
}

static void
host_publish (WeftRuntimeHost *host, const WeftRuntimeSetup *setup)
{
  WeftManaged *managed = (WeftManaged *) host;
  const WeftRuntimesEngine *engine = &managed->runtimes->engine;

  if (engine->publish != NULL && engine->publish (engine->data, managed->process->pid, setup))
    managed->noted_ns = MIN (managed->noted_ns, weft_now_ns ());
  else if (managed->file->ops->only_continues)
    host_add_limit (host,
                    engine->publish != NULL
                        ? "There are too many processes, so in some a stack on Go's system stack has its "
                          "goroutine's frames only in long waits."
                        : "A stack in C code that Go has called, or on Go's system stack, has its "
                          "goroutine's frames only in waits of 20 ms or more. The bpf engine, which needs "
                          "sudo, has them in every event.");
  else if (managed->file->ops->stack == NULL)
    host_add_limit (
        host,
        engine->publish != NULL
            ? "There are too many processes, so some have the names of their wait events only in long waits."
            : "Only waits of 20 ms or more have the name of their wait event. The bpf engine, which needs "
              "sudo, names them all.");
  else
    host_add_limit (
        host,
        engine->publish != NULL
            ? "There are too many processes of language runtimes, so some have that language's frames only "
              "in long waits."
            : "A language runtime's own frames are only in waits of 20 ms or more, and in samples that were "
              "polled a moment late. The bpf engine, which needs sudo, has them in every event.");
}

static void
host_forget (WeftRuntimeHost *host)
{
  const WeftRuntimesEngine *engine = &((WeftManaged *) host)->runtimes->engine;

  if (engine->forget != NULL)
    engine->forget (engine->data);
}

static WeftTask *
find_own (const WeftManaged *managed, pid_t own_tid)
{
  const WeftTasks *tasks = managed->runtimes->tasks;

  return weft_tasks_find (tasks, weft_tasks_translate (tasks, managed->process, own_tid));
}

static void
host_name_thread (WeftRuntimeHost *host, pid_t tid, const char *name)
{
  const WeftManaged *managed = (WeftManaged *) host;
  WeftTask *task = find_own (managed, tid);

  if (task != NULL && task->process == managed->process)
    weft_tasks_name_in_full (managed->runtimes->tasks, managed->runtimes->time_ns, task, name);
}

static gboolean
is_mute (const WeftManaged *managed)
{
  return managed->mute_until_ns != 0 && weft_now_ns () < managed->mute_until_ns;
}

static void
note_failed_read (WeftManaged *managed, int code)
{
  if (code == EPERM)
    host_add_limit (&managed->host, "A language runtime's own names are missing, because Weft may not read "
                                    "the program's memory. Use sudo.");
  if (code == ETIMEDOUT || code == EPERM)
    managed->mute_until_ns = weft_now_ns () + REST_AFTER_TIMEOUT_NS;
}

static gboolean
read_page (gpointer data, guint64 address, void *page)
{
  WeftManaged *managed = data;
  gssize n_read;

  if (is_mute (managed))
    return FALSE;
  n_read =
      weft_memory_read (managed->process->pid, managed->through_tid, address, page, WEFT_PEEK_PAGE_BYTES);
  if (n_read < 0)
    note_failed_read (managed, errno);
  return n_read == WEFT_PEEK_PAGE_BYTES;
}

static guint8 *
host_gather (WeftRuntimeHost *host, const WeftMemoryRange *ranges, guint n_ranges)
{
  WeftManaged *managed = (WeftManaged *) host;
  guint8 *bytes;

  if (is_mute (managed))
    return NULL;
  bytes = weft_memory_gather (managed->process->pid, managed->through_tid, ranges, n_ranges);
  if (bytes == NULL)
    note_failed_read (managed, errno);
  return bytes;
}

static void
host_put_goroutines (WeftRuntimeHost *host, guint64 start, const WeftBacktrace *backtrace,
                     const WeftGoroutineFields *fields)
{
  const WeftManaged *managed = (WeftManaged *) host;
  WeftRuntimes *self = managed->runtimes;
  const WeftTask *leader = weft_tasks_find (self->tasks, managed->process->pid);
  const WeftRegion *region = weft_address_space_find (host->space, start);
  WeftRecord record = { WEFT_RECORD_GOROUTINES, self->time_ns, .goroutines = *fields };

  if (leader == NULL || !leader->introduced || leader->muted)
    return;
  record.goroutines.pid = (guint64) managed->process->pid;
  record.goroutines.start =
      region != NULL ? weft_stacks_extend (self->stacks, WEFT_STACK_NONE, region, start) : 0;
  record.goroutines.stack = weft_stacks_intern (self->stacks, host->space, backtrace).id;
  weft_tasks_put (self->tasks, &record);
}

/* Returns the operations, for one call. */
static const WeftRuntimeOps *
begin (WeftManaged *managed, pid_t through_tid)
{
  managed->through_tid = through_tid;
  weft_peek_begin (managed->host.peek, read_page, managed, PAGES_PER_LOOK);
  return managed->file->ops;
}

static void
manage (WeftRuntimes *self, WeftProcess *process, const Examined *file, guint64 bias, gint64 noted_ns)
{
  WeftManaged *managed = g_new (WeftManaged, 1);

  *managed = (WeftManaged){ { weft_proc_own_tid (process->pid, process->pid), process->space, self->peek,
                              host_publish, host_forget, host_name_thread, host_add_limit, host_gather,
                              host_put_goroutines },
                            self,
                            process,
                            file,
                            bias,
                            .noted_ns = noted_ns };
  process->managed = managed;
  managed->reader = begin (managed, process->pid)->open (&managed->host, file->layout, bias);
  g_queue_push_tail (&self->managed, managed);
}

static void
release (WeftRuntimes *self, WeftManaged *managed)
{
  if (managed == NULL)
    return;
  if (managed->noted_ns != G_MAXINT64 && self->engine.publish != NULL)
    self->engine.publish (self->engine.data, managed->process->pid, NULL);
  managed->process->managed = NULL;
  managed->file->ops->close (managed->reader);
  g_queue_remove (&self->managed, managed);
  g_free (managed);
}

static const Examined *
examine (WeftRuntimes *self, WeftModule *module)
{
  Examined *file = g_hash_table_lookup (self->files, module);

  if (file != NULL)
    return file;
  file = g_new0 (Examined, 1);
  g_hash_table_insert (self->files, module, file);
  for (const WeftRuntimeOps *const *ops = weft_runtime_table; *ops != NULL && file->layout == NULL; ops++)
    {
      g_autofree char *limit = NULL;

      *file =
          (Examined){ *ops, (*ops)->examine (weft_module_image (module), weft_module_path (module), &limit) };
      if (limit != NULL)
        add_limit (self, limit);
    }
  return file;
}

static void
examined_free (gpointer data)
{
  Examined *self = data;

  if (self->layout != NULL)
    self->ops->free_layout (self->layout);
  g_free (self);
}

/* A process that has two runtimes is read as the first. */
static void
notice_region (WeftRuntimes *self, WeftProcess *process, const WeftRegion *region)
{
  const Examined *file;
  guint64 bias;

  if (process->managed != NULL || region == NULL || region->module == NULL
      || !weft_module_is_readable (region->module))
    return;
  file = examine (self, region->module);
  if (file->layout != NULL
      && weft_image_load_bias (weft_module_image (region->module), region->start, region->offset,
                               region->end - region->start, &bias))
    manage (self, process, file, bias, G_MAXINT64);
}

void
weft_runtimes_notice (WeftRuntimes *self, WeftProcess *process)
{
  const GArray *regions = weft_address_space_regions (process->space);

  for (guint i = 0; i < regions->len; i++)
    notice_region (self, process, &g_array_index (regions, WeftRegion, i));
}

static void
on_birth (WeftRuntimes *self, const WeftChange *change)
{
  WeftManaged *parent = change->parent->process->managed;

  if (parent != NULL && change->task->process == parent->process)
    parent->poll_ns = 0;
  else if (parent != NULL && change->task->process->managed == NULL)
    manage (self, change->task->process, parent->file, parent->bias,
            parent->noted_ns <= change->time_ns ? parent->noted_ns : G_MAXINT64);
}

static void
on_change (gpointer data, const WeftChange *change)
{
  WeftProcess *process = change->task->process;

  if (change->kind == WEFT_CHANGE_MAPPED)
    notice_region (data, process, weft_address_space_find (process->space, change->mapping->start));
  else if (change->kind == WEFT_CHANGE_BORN)
    on_birth (data, change);
  else if (change->kind == WEFT_CHANGE_BEGINNING_EXEC
           || ((change->kind == WEFT_CHANGE_EXITING || change->kind == WEFT_CHANGE_LEAVING)
               && process->n_threads == 1))
    release (data, process->managed);
}

WeftRuntimes *
weft_runtimes_new (WeftDefinitions *definitions, WeftStacks *stacks, WeftTasks *tasks)
{
  WeftRuntimes *self = g_new0 (WeftRuntimes, 1);

  self->definitions = definitions;
  self->stacks = stacks;
  self->tasks = tasks;
  self->files = g_hash_table_new_full (NULL, NULL, NULL, examined_free);
  self->limits = g_ptr_array_new_with_free_func (g_free);
  self->peek = weft_peek_new ();
  weft_tasks_listen (tasks, on_change, self);
  return self;
}

void
weft_runtimes_free (WeftRuntimes *self)
{
  if (self == NULL)
    return;
  weft_tasks_stop_listening (self->tasks, self);
  while (self->managed.length > 0)
    release (self, g_queue_peek_head (&self->managed));
  g_hash_table_unref (self->files);
  g_ptr_array_unref (self->limits);
  weft_peek_free (self->peek);
  g_free (self);
}

void
weft_runtimes_set_engine (WeftRuntimes *self, const WeftRuntimesEngine *engine)
{
  self->engine = engine != NULL ? *engine : (WeftRuntimesEngine){ 0 };
}

void
weft_runtimes_step (WeftRuntimes *self, gint64 time_ns)
{
  const gint64 begin_ns = weft_now_ns ();
  gint64 now_ns = begin_ns;
  gint64 used_ns;

  self->time_ns = time_ns;
  if (begin_ns < self->next_poll_ns || self->managed.length == 0)
    return;
  used_ns = weft_clock_read (CLOCK_PROCESS_CPUTIME_ID);
  for (guint i = self->managed.length; i > 0 && now_ns - begin_ns < POLL_BUDGET_NS; i--)
    {
      WeftManaged *managed = g_queue_peek_head (&self->managed);

      g_queue_push_tail_link (&self->managed, g_queue_pop_head_link (&self->managed));
      if (managed->file->ops->poll == NULL || now_ns < managed->poll_ns
          || managed->process->presence == WEFT_PRESENCE_LEAVING)
        continue;
      managed->poll_ns = now_ns + begin (managed, managed->process->pid)->poll (managed->reader);
      now_ns = weft_now_ns ();
    }
  /* On a busy machine most of the elapsed time is spent waiting for a CPU, which costs nothing. */
  used_ns = MIN (weft_clock_read (CLOCK_PROCESS_CPUTIME_ID) - used_ns, now_ns - begin_ns);
  self->polled_ns += used_ns;
  used_ns = CLAMP (self->polled_ns - FREE_POLL_NS, 0, used_ns);
  self->next_poll_ns = begin_ns + MIN (used_ns * POLL_SHARE_DIVISOR, WEFT_NS_PER_S);
}

void
weft_runtimes_write_limits (const WeftRuntimes *self, WeftWriter *writer)
{
  for (guint i = 0; i < self->limits->len; i++)
    weft_writer_add_limit (writer, self->limits->pdata[i]);
}

void
weft_runtimes_after_sweep (WeftRuntimes *self)
{
  GHashTableIter iter;
  WeftTask *task;

  for (weft_tasks_iterate_threads (self->tasks, &iter);
       g_hash_table_iter_next (&iter, NULL, (gpointer *) &task);)
    task->polled.due_ns = task->polled.stack = 0;
}

gboolean
weft_runtimes_learn (WeftRuntimes *self, const WeftTask *task, guint64 key, const void *detail, gsize size)
{
  WeftManaged *managed = task->process->managed;
  const WeftRuntimeOps *ops = begin (managed, task->tid);

  return ops->learn != NULL && ops->learn (managed->reader, key, detail, size);
}

static gboolean
read_stack (WeftRuntimes *self, const WeftTask *task, const WeftStackSight *sight, WeftStackRef *stack)
{
  WeftManaged *managed = task->process->managed;
  const WeftRuntimeOps *ops = begin (managed, task->tid);

  self->stack.cut = FALSE;
  self->stack.depth = 0;
  if (ops->stack == NULL || !ops->stack (managed->reader, sight, &self->stack))
    return FALSE;
  *stack = weft_stacks_intern_mixed (self->stacks, task->process->space, ops->module, &self->stack);
  return TRUE;
}

gboolean
weft_runtimes_stack (WeftRuntimes *self, WeftTask *task, const WeftBacktrace *backtrace, const __u64 *note,
                     guint n_words, WeftStackRef *stack)
{
  return backtrace->depth > 0
         && weft_address_space_find (task->process->space, backtrace->addresses[0]) != NULL
         && read_stack (
             self, task,
             &(WeftStackSight){ backtrace, note, n_words, note == NULL ? weft_task_own_tid (task) : 0 },
             stack);
}

static gboolean
is_running (const WeftTask *task)
{
  WeftProcStat stat;

  return weft_proc_stat (task->process->pid, task->tid, &stat) && stat.state == 'R';
}

/* The frames of a thread that has gone to sleep since would charge its CPU time to the line of the sleep. */
guint32
weft_runtimes_poll_sample (WeftRuntimes *self, WeftTask *task)
{
  static const WeftBacktrace none = { 0 };
  const WeftRuntimeOps *ops = task->process->managed->file->ops;
  const gint64 now_ns = weft_now_ns ();
  WeftStackRef stack;

  if (now_ns >= task->polled.due_ns && ops->stack != NULL && !ops->only_continues)
    {
      const gboolean is_read =
          is_running (task)
          && read_stack (self, task,
                         &(WeftStackSight){ &none, .tid = weft_task_own_tid (task), .is_running = TRUE },
                         &stack)
          && is_running (task);

      task->polled.stack = is_read ? stack.id : 0;
      task->polled.due_ns = weft_now_ns () + SAMPLE_POLL_PERIOD_NS;
    }
  return task->polled.stack;
}

static void
add_owner_process (const WeftManaged *managed, pid_t own_pid, WeftWait *wait)
{
  const WeftTasks *tasks = managed->runtimes->tasks;
  const WeftTask *owner = managed->host.own_pid == managed->process->pid
                              ? weft_tasks_find (tasks, own_pid)
                              : weft_tasks_find_relative (tasks, managed->process, own_pid);

  if (owner == NULL)
    return;
  wait->fields.owner = owner->tid;
  wait->fields.own_owner = own_pid;
  wait->fields.operation |= WEFT_OPERATION_OWNER_REPORTED;
}

static void
describe (WeftRuntimes *self, const WeftTask *task, const WeftWaitSight *sight, WeftWait *wait)
{
  WeftManaged *managed = task->process->managed;
  const WeftRuntimeOps *ops = begin (managed, task->tid);
  WeftRuntimeWait said = { 0 };
  const WeftTask *owner;

  if (ops->wait == NULL)
    return;
  ops->wait (managed->reader, sight, &said);
  wait->final = wait->final && !said.wants_look;
  wait->wants_owner = said.wants_owner;
  if (said.reason == NULL)
    return;
  owner = find_own (managed, said.owner);
  wait->fields.reason = weft_definitions_string (self->definitions, said.reason);
  wait->fields.object = weft_definitions_string (self->definitions, said.object);
  wait->fields.owner = owner != NULL ? owner->tid : 0;
  if (said.owner_process != 0)
    add_owner_process (managed, said.owner_process, wait);
  if (said.address != 0)
    {
      wait->fields.address = said.address;
      wait->fields.data = 0;
    }
}

void
weft_runtimes_describe_then (WeftRuntimes *self, WeftTask *task, gint64 time_ns, const __u64 *words,
                             WeftWait *wait)
{
  const WeftManaged *managed = task->process->managed;
  const WeftRuntimeOps *ops = managed->file->ops;

  wait->has_runtime_frames = time_ns >= managed->noted_ns;
  if (time_ns >= managed->noted_ns)
    describe (self, task, &(WeftWaitSight){ wait->fields.address, .words = words }, wait);
  else if (ops->only_continues ? !wait->whole_stack : ops->stack != NULL || ops->wait != NULL)
    wait->final = FALSE;
}

void
weft_runtimes_describe_now (WeftRuntimes *self, WeftTask *task, WeftWait *wait)
{
  describe (self, task, &(WeftWaitSight){ wait->fields.address, TRUE, weft_task_own_tid (task) }, wait);
}
