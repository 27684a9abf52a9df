#include "collect/target/controls.h"

#include <string.h>

#include "collect/target/tasks-private.h"
#include "trace/util/error.h"

#define MAX_EARLY_MARKS 1000

static gboolean
says_off (WeftCounts counts)
{
  return counts.stopped || counts.n_suspends > 0;
}

WeftCounts
weft_tasks_global_counts (const WeftTasks *self)
{
  return self->counts;
}

guint64
weft_tasks_n_thread_controls (const WeftTasks *self)
{
  return self->n_controls;
}

gboolean
weft_tasks_is_paused (const WeftTasks *self, const WeftTask *task)
{
  return says_off (self->counts) || says_off (task->process->counts) || says_off (task->counts);
}

/* Returns whether they now say something else. */
static gboolean
change (WeftCounts *counts, WeftAction action)
{
  const gboolean was_off = says_off (*counts);

  if (action == WEFT_ACTION_START || action == WEFT_ACTION_STOP)
    counts->stopped = action == WEFT_ACTION_STOP;
  else if (action == WEFT_ACTION_SUSPEND && counts->n_suspends < G_MAXINT)
    counts->n_suspends++;
  else if (action == WEFT_ACTION_RESUME && counts->n_suspends > G_MININT)
    counts->n_suspends--;
  return says_off (*counts) != was_off;
}

static void
follow_counts (WeftTasks *self, gint64 time_ns, WeftTask *task)
{
  const gboolean paused = weft_tasks_is_paused (self, task);

  if (task->process->presence != WEFT_PRESENCE_SHOWN || paused == task->muted)
    return;
  weft_tasks_tell (self, (WeftChange){ WEFT_CHANGE_PAUSING, time_ns, task });
  task->muted = paused;
  weft_tasks_put (self, &(WeftRecord){ WEFT_RECORD_PAUSE, time_ns, .pause = { task->tid, paused } });
  weft_tasks_put_state (self, time_ns, task);
  weft_tasks_put_wait (self, time_ns, task);
}

gboolean
weft_tasks_control (WeftTasks *self, gint64 time_ns, const WeftControl *control, GError **error)
{
  WeftProcess *process =
      control->scope == WEFT_SCOPE_PROCESS ? weft_tasks_find_process (self, control->id) : NULL;
  WeftTask *task = control->scope == WEFT_SCOPE_THREAD ? weft_tasks_find (self, control->id) : NULL;
  GHashTableIter iter;
  gpointer each;

  if (control->scope != WEFT_SCOPE_GLOBAL && process == NULL && task == NULL)
    return weft_fail (error, WEFT_ERROR_FAILED,
                      "%s %d is not being recorded; `weft status` lists those that are",
                      control->scope == WEFT_SCOPE_PROCESS ? "process" : "thread", control->id);
  self->n_controls += task != NULL;
  if (!change (task != NULL      ? &task->counts
               : process != NULL ? &process->counts
                                 : &self->counts,
               control->action))
    return TRUE;
  if (task != NULL)
    follow_counts (self, time_ns, task);
  else
    for (g_hash_table_iter_init (&iter, self->threads); g_hash_table_iter_next (&iter, NULL, &each);)
      follow_counts (self, time_ns, each);
  /* An event that is dated a little in the past must not get ahead of these. */
  weft_tasks_flush (self);
  return TRUE;
}

gboolean
weft_tasks_mark (WeftTasks *self, gint64 time_ns, int id, const char *text, GError **error)
{
  WeftRecord record = { WEFT_RECORD_MARK, time_ns, text, strlen (text), .mark = { .id = (guint32) id } };

  if (record.n_bytes > WEFT_MAX_MARK_BYTES)
    return weft_fail (error, WEFT_ERROR_USAGE, "a mark's text takes at most %d bytes; shorten it",
                      WEFT_MAX_MARK_BYTES);
  if (self->begun)
    {
      weft_tasks_put (self, &record);
      return TRUE;
    }
  if (self->early_marks->len == MAX_EARLY_MARKS)
    return weft_fail (error, WEFT_ERROR_FAILED,
                      "%d marks already wait for the recording to begin; launch or attach first",
                      MAX_EARLY_MARKS);
  record.bytes = g_strdup (text);
  g_array_append_val (self->early_marks, record);
  return TRUE;
}
