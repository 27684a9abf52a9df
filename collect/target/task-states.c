#include "collect/target/tasks-private.h"
#include "trace/util/text.h"

/* How far the two steps of a wake-up can be apart. */
#define MAX_WAKE_LEAD_NS WEFT_NS_PER_MS
/* A finer correction is within the error of the kernel's own figure. */
#define MIN_WAKE_LEAD_NS (2 * WEFT_NS_PER_US)

/* Writes what @task did, given all the fields of a record of that @type in their order. */
#define PUT(self, task, type, time_ns, ...)                                                                  \
  G_STMT_START                                                                                               \
  {                                                                                                          \
    const guint64 fields[] = { __VA_ARGS__ };                                                                \
    if (G_LIKELY (!(task)->muted))                                                                           \
      weft_backlog_put_fields ((self)->backlog, type, time_ns, fields, G_N_ELEMENTS (fields));               \
  }                                                                                                          \
  G_STMT_END

static inline void
unqueue (WeftTasks *self, WeftTask *task)
{
  if (task->inspection.data != NULL)
    g_queue_unlink (&self->undescribed, &task->inspection);
  task->inspection.data = NULL;
}

void
weft_tasks_on_long_wait (WeftTasks *self, gint64 length_ns, WeftLongWaitFunc func, gpointer data)
{
  self->on_long_wait = func;
  self->long_wait_data = data;
  self->long_wait_ns = length_ns;
}

/* In a gap the thread may have run unseen. */
static void
check_wait_length (WeftTasks *self, gint64 time_ns, WeftTask *task)
{
  if (weft_task_is_blocked (task) && time_ns - task->since_ns >= self->long_wait_ns
      && self->gap_end_ns == G_MAXINT64)
    self->on_long_wait (self->long_wait_data, task, time_ns);
}

void
weft_tasks_find_long_waits (WeftTasks *self, gint64 time_ns)
{
  GHashTableIter iter;
  gpointer task;

  g_hash_table_iter_init (&iter, self->threads);
  while (g_hash_table_iter_next (&iter, NULL, &task))
    check_wait_length (self, time_ns, task);
}

static inline void
enter (WeftTasks *self, gint64 time_ns, WeftTask *task, WeftSchedState state)
{
  if (G_UNLIKELY (self->on_long_wait != NULL) && (state == WEFT_SCHED_RUNNING || state == WEFT_SCHED_WOKEN))
    {
      check_wait_length (self, time_ns, task);
      task->wait_is_judged = FALSE;
    }
  if (task->state == WEFT_SCHED_RUNNING)
    {
      task->ran_ns += time_ns - task->since_ns;
      task->left_ns = time_ns;
    }
  task->state = state;
  task->since_ns = time_ns;
  task->has_wait = FALSE;
  unqueue (self, task);
  if (G_UNLIKELY (state == WEFT_SCHED_UNKNOWN))
    {
      task->waking_ns = 0;
      task->run_delay_ns = 0;
      task->n_lingering = 0;
      task->inspection.data = task;
      g_queue_push_head_link (&self->undescribed, &task->inspection);
    }
}

/* For a look at the live thread, should its wait last. */
static void
queue_if_blocked (WeftTasks *self, WeftTask *task)
{
  if (!weft_task_is_blocked (task))
    return;
  task->inspection.data = task;
  g_queue_push_tail_link (&self->undescribed, &task->inspection);
}

void
weft_tasks_enter (WeftTasks *self, gint64 time_ns, WeftTask *task, WeftSchedState state)
{
  enter (self, time_ns, task, state);
  queue_if_blocked (self, task);
}

WeftTask *
weft_tasks_take_undescribed (WeftTasks *self, gint64 blocked_before_ns)
{
  WeftTask *task = g_queue_peek_head (&self->undescribed);

  if (task == NULL || (task->state != WEFT_SCHED_UNKNOWN && task->since_ns >= blocked_before_ns))
    return NULL;
  unqueue (self, task);
  return task;
}

void
weft_tasks_put_state (WeftTasks *self, gint64 time_ns, const WeftTask *task)
{
  if (task->state != WEFT_SCHED_UNKNOWN)
    weft_tasks_put_for (
        self, task,
        &(WeftRecord){ WEFT_RECORD_STATE, time_ns, .state = { task->tid, task->state, task->cpu } });
}

void
weft_tasks_put_wait (WeftTasks *self, gint64 time_ns, const WeftTask *task)
{
  if (task->has_wait && !task->muted)
    weft_backlog_put_fields (self->backlog, WEFT_RECORD_WAIT, time_ns, (const guint64 *) &task->wait.fields,
                             sizeof task->wait.fields / sizeof (guint64));
}

void
weft_tasks_set_state (WeftTasks *self, gint64 time_ns, WeftTask *task, WeftSchedState state)
{
  weft_tasks_enter (self, time_ns, task, state);
  weft_tasks_put_state (self, time_ns, task);
}

void
weft_tasks_switch_in (WeftTasks *self, gint64 time_ns, WeftTask *task, guint cpu)
{
  if (task->waking_ns != 0)
    weft_tasks_wake (self, MAX (task->waking_ns, task->since_ns), task);
  enter (self, time_ns, task, WEFT_SCHED_RUNNING);
  task->cpu = cpu;
  PUT (self, task, WEFT_RECORD_SWITCH_IN, time_ns, task->tid, cpu);
}

void
weft_tasks_resume (WeftTasks *self, gint64 time_ns, WeftTask *task, guint cpu, guint32 run_delay_ns)
{
  const gboolean is_known = run_delay_ns != 0 && task->run_delay_ns != 0;
  const gint64 queued_ns = time_ns - (guint32) (run_delay_ns - task->run_delay_ns);
  const gint64 lead_ns = queued_ns - task->since_ns;

  task->run_delay_ns = run_delay_ns;
  if (is_known && weft_task_is_blocked (task))
    weft_tasks_wake (self, MAX (queued_ns, task->since_ns), task);
  else if (is_known && task->state == WEFT_SCHED_WOKEN && lead_ns > MIN_WAKE_LEAD_NS
           && lead_ns < MAX_WAKE_LEAD_NS)
    weft_backlog_delay_wake (self->backlog, task->tid, task->since_ns, queued_ns);
  weft_tasks_switch_in (self, MAX (time_ns, task->since_ns), task, cpu);
}

void
weft_tasks_switch_out (WeftTasks *self, gint64 time_ns, WeftTask *task, guint cpu, WeftSchedState state,
                       pid_t next_tid, const char *next_name, const WeftWait *wait)
{
  guint32 name = 0;

  if (state == WEFT_SCHED_PREEMPTED && next_tid > 0)
    {
      const WeftTask *next = weft_tasks_find (self, next_tid);

      if (next == NULL)
        name = weft_definitions_task_name (self->definitions, next_name);
      else if (next->muted)
        name = next->name;
      if (next_tid == self->collector)
        self->displaced_ns = time_ns;
    }
  else
    next_tid = 0;
  /* A wake-up that found the thread running must not explain some later wait. */
  if (time_ns - task->waking_ns > MAX_WAKE_LEAD_NS)
    task->waking_ns = 0;
  enter (self, time_ns, task, state);
  task->cpu = cpu;
  PUT (self, task, WEFT_RECORD_SWITCH_OUT, time_ns, task->tid, cpu, state, next_tid, name);
  if (wait == NULL || !wait->final)
    queue_if_blocked (self, task);
  if (wait != NULL)
    weft_tasks_describe (self, time_ns, task, wait);
}

gint64
weft_tasks_displaced_ns (const WeftTasks *self)
{
  return self->displaced_ns;
}

void
weft_tasks_describe (WeftTasks *self, gint64 time_ns, WeftTask *task, const WeftWait *wait)
{
  /* A later look at the same wait does not see inside the kernel. */
  const guint64 kernel_stack = task->has_wait ? task->wait.fields.kernel_stack : wait->fields.kernel_stack;

  task->wait = *wait;
  task->wait.fields.kernel_stack = kernel_stack;
  task->wait.fields.tid = task->tid;
  task->has_wait = TRUE;
  if (wait->final)
    unqueue (self, task);
  weft_tasks_put_wait (self, time_ns, task);
}

/* A waker that is not being recorded gives only its identity, as any other task does. */
static inline WeftWake
show_waker (const WeftTasks *self, WeftWake wake)
{
  const WeftTask *waker = wake.source == WEFT_WAKER_THREAD ? weft_tasks_find (self, wake.tid) : NULL;

  if (G_LIKELY (waker == NULL || !waker->muted))
    return wake;
  return waker->process->presence == WEFT_PRESENCE_SHOWN
             ? (WeftWake){ WEFT_WAKER_THREAD, wake.tid }
             : (WeftWake){ WEFT_WAKER_PROCESS, wake.tid, .name = waker->name };
}

void
weft_tasks_wake (WeftTasks *self, gint64 time_ns, WeftTask *task)
{
  const WeftWake wake =
      task->waking_ns != 0 ? show_waker (self, task->wake) : (WeftWake){ WEFT_WAKER_UNKNOWN };
  const gint64 lead_ns = task->waking_ns != 0 ? MAX (time_ns - task->waking_ns, 0) : 0;

  task->waking_ns = 0;
  /* One that is woken before it has left the CPU does not wait at all. */
  if (!weft_task_is_blocked (task) && task->state != WEFT_SCHED_UNKNOWN)
    return;
  enter (self, time_ns, task, WEFT_SCHED_WOKEN);
  PUT (self, task, WEFT_RECORD_WAKE, time_ns, task->tid, wake.source, wake.tid, wake.stack, wake.name,
       lead_ns / WEFT_NS_PER_US, wake.syscall);
}

void
weft_tasks_sample (WeftTasks *self, gint64 time_ns, WeftTask *task, guint cpu, WeftSample sample)
{
  if (task->state == WEFT_SCHED_UNKNOWN)
    {
      enter (self, time_ns, task, WEFT_SCHED_RUNNING);
      task->cpu = cpu;
    }
  task->sampled_ns = time_ns;
  weft_tasks_put_for (self, task,
                      &(WeftRecord){ WEFT_RECORD_SAMPLE, time_ns,
                                     .sample = { task->tid, cpu, sample.stack, sample.in_kernel,
                                                 sample.kernel_stack, sample.file } });
}
