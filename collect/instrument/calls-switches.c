/* Tells a program whether it is traced or paused: by signs before its first call, and then in its copy of the
 * counts, through which its own start and stop calls take effect at once. */
#include <unistd.h>

#include "collect/instrument/calls-private.h"
#include "collect/instrument/markers-access.h"
#include "collect/target/controls.h"
#include "collect/target/own-ids.h"
#include "trace/util/paths.h"

typedef struct
{
  char *listener; /* or NULL for those that go by the collector's pid */
  int tracing;
  int paused; /* or -1 */
} Signs;

static int
raise_sign (const Signs *self, const char *sign)
{
  char name[WEFT_LISTENER_BYTES];
  int fd;

  if (self->listener != NULL)
    weft_listener_sign_name (name, sign, self->listener);
  else
    weft_sign_name (name, sign, (unsigned) getpid ());
  fd = weft_area_bind (name, SOCK_DGRAM);
  /* Nothing is ever read from it. */
  if (fd >= 0)
    shutdown (fd, SHUT_RD);
  return fd;
}

static void
show_pause (Signs *self, gboolean is_paused)
{
  weft_fd_close (self->paused);
  self->paused = is_paused ? raise_sign (self, WEFT_SIGN_PAUSED) : -1;
}

static void
signs_free (gpointer data)
{
  Signs *self = data;

  weft_fd_close (self->tracing);
  weft_fd_close (self->paused);
  g_free (self->listener);
  g_free (self);
}

void
weft_call_source_add_listener (WeftCallSource *self, const char *listener)
{
  Signs *signs = g_new (Signs, 1);

  *signs = (Signs){ g_strdup (listener), .paused = -1 };
  show_pause (signs, self->shows_pause);
  signs->tracing = raise_sign (signs, WEFT_SIGN_TRACING);
  g_ptr_array_add (self->signs, signs);
}

void
weft_call_source_remove_listener (WeftCallSource *self, const char *listener)
{
  for (guint i = self->signs->len; i-- > 0;)
    if (g_strcmp0 (((const Signs *) self->signs->pdata[i])->listener, listener) == 0)
      g_ptr_array_remove_index_fast (self->signs, i);
}

void
weft_call_source_raise_signs (WeftCallSource *self)
{
  self->signs = g_ptr_array_new_with_free_func (signs_free);
  weft_call_source_add_listener (self, NULL);
}

/* A program that sees the sign takes the start/stop count to be 0, so a suspension has none. */
void
weft_call_source_show_pause (WeftCallSource *self)
{
  const gboolean is_stopped = weft_tasks_global_counts (self->context->tasks).stopped;

  for (guint i = 0; i < self->signs->len && is_stopped != self->shows_pause; i++)
    show_pause (self->signs->pdata[i], is_stopped);
  self->shows_pause = is_stopped;
}

/* Returns whether that changed it. */
static gboolean
set_word (uint64_t *word, gint32 count, gint64 time_ns) // NOLINT(readability-non-const-parameter)
{
  uint64_t old = __atomic_load_n (word, __ATOMIC_ACQUIRE);
  const guint64 stamp = old >> WEFT_COUNT_BITS;
  const guint64 wanted = weft_word_new (stamp, count);

  return old != wanted && stamp < (guint64) time_ns >> WEFT_STAMP_SHIFT
         && __atomic_compare_exchange_n (word, &old, wanted, FALSE, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
}

static gboolean
set_switch (WeftAreaSwitch *shared, WeftCounts counts, gint64 time_ns)
{
  const gboolean has_changed = set_word (&shared->stopped, counts.stopped != FALSE, time_ns);

  return set_word (&shared->n_suspends, counts.n_suspends, time_ns) || has_changed;
}

static void
add_thread_switches (WeftTracedProgram *self)
{
  GHashTableIter iter;
  WeftTask *task;

  for (weft_tasks_iterate_threads (self->source->context->tasks, &iter);
       g_hash_table_iter_next (&iter, NULL, (gpointer *) &task);)
    if (task->process->pid == self->pid && (task->counts.stopped || task->counts.n_suspends != 0))
      weft_area_thread_switch (self->area, self->has_own_ids ? weft_task_own_tid (task) : task->tid, TRUE);
}

void
weft_traced_program_set_switches (WeftTracedProgram *self, gint64 time_ns)
{
  const WeftTasks *tasks = self->source->context->tasks;
  const WeftProcess *process = weft_tasks_find_process (tasks, self->pid);
  WeftThreadSwitch *switches = weft_call_area (self->area)->switches;
  WeftAreaTracing *tracing = &self->area->tracing;
  gboolean has_changed = set_switch (&tracing->global, weft_tasks_global_counts (tasks), time_ns);

  has_changed |=
      set_switch (&tracing->process, process != NULL ? process->counts : (WeftCounts){ 0 }, time_ns);
  if (self->n_controls != weft_tasks_n_thread_controls (tasks))
    add_thread_switches (self);
  self->n_controls = weft_tasks_n_thread_controls (tasks);
  for (guint32 i = 0, n = weft_area_n_switches (tracing); i < n; i++)
    {
      const pid_t own_tid = __atomic_load_n (&switches[i].tid, __ATOMIC_ACQUIRE);
      const WeftTask *task = own_tid != 0 ? weft_traced_program_find (self, own_tid) : NULL;

      has_changed |=
          set_switch (&switches[i].counts, task != NULL ? task->counts : (WeftCounts){ 0 }, time_ns);
    }
  if (has_changed)
    weft_area_tell_change (tracing, time_ns);
}

void
weft_traced_program_free_switch (WeftTracedProgram *self, const WeftTask *task)
{
  WeftThreadSwitch *switches = weft_call_area (self->area)->switches;

  for (guint32 i = 0, n = weft_area_n_switches (&self->area->tracing); i < n; i++)
    if (switches[i].tid == (self->has_own_ids ? task->own_tid : task->tid))
      {
        switches[i].counts = (WeftAreaSwitch){ 0 };
        __atomic_store_n (&switches[i].tid, 0, __ATOMIC_RELEASE);
      }
}
