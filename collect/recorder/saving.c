#include "collect/recorder/saving.h"

#include <sys/resource.h>

#include "collect/kernel/clock.h"
#include "collect/recorder/recorder-private.h"
#include "trace/snapshot.h"
#include "trace/util/error.h"

#define MAX_NAMING_NS (10 * WEFT_NS_PER_S)
#define WRITING_NICE 5
#define IDLE_POLL_US 5000

struct WeftSaving
{
  WeftRecorder *recorder;
  WeftSnapshot *snapshot;
  gint64 began_ns;
  gboolean asked_for_lines;
  GThread *thread;
  GError *error; /* the thread's until it is over */
  int is_over;   /* atomic */
};

WeftSaving *
weft_saving_new (WeftRecorder *recorder, const int fds[WEFT_MAX_PARTS], GError **error)
{
  WeftSnapshot *snapshot;
  WeftSaving *self;

  if (weft_tasks_start_ns (recorder->context.tasks) == 0)
    {
      weft_fail (error, WEFT_ERROR_FAILED, "nothing has been recorded yet; attach or launch a program first");
      return NULL;
    }
  if (!weft_recorder_flush (recorder, error))
    return NULL;
  snapshot = weft_snapshot_new (recorder->context.writer, fds, error);
  if (snapshot == NULL)
    return NULL;
  weft_recorder_write_limits (recorder, weft_snapshot_notes (snapshot));
  weft_flight_write_closing (recorder->flight, weft_snapshot_notes (snapshot));
  self = g_new (WeftSaving, 1);
  *self = (WeftSaving){ recorder, snapshot, weft_now_ns () };
  return self;
}

void
weft_saving_free (WeftSaving *self)
{
  if (self == NULL)
    return;
  if (self->thread != NULL)
    g_thread_join (self->thread);
  weft_snapshot_free (self->snapshot);
  g_clear_error (&self->error);
  g_free (self);
}

WeftWriter *
weft_saving_notes (const WeftSaving *self)
{
  return weft_snapshot_notes (self->snapshot);
}

static gpointer
write_snapshot (gpointer data)
{
  WeftSaving *self = data;

  /* The thread was born with the loop's high priority. */
  setpriority (PRIO_PROCESS, 0, MAX (getpriority (PRIO_PROCESS, 0), WRITING_NICE));
  weft_snapshot_write (self->snapshot, &self->error);
  g_atomic_int_set (&self->is_over, TRUE);
  return NULL;
}

/* Lines are asked for once, because a busy target brings new locations without end. */
static gboolean
has_names (WeftSaving *self)
{
  WeftStacks *stacks = self->recorder->context.stacks;

  if (weft_stacks_settle (stacks, FALSE))
    {
      if (self->asked_for_lines || weft_stacks_settle (stacks, TRUE))
        return TRUE;
      self->asked_for_lines = TRUE;
    }
  if (weft_now_ns () - self->began_ns < MAX_NAMING_NS)
    return FALSE;
  weft_writer_add_limit (weft_saving_notes (self),
                         "Some code has no names or lines, because its debug information "
                         "was still being read. A later snapshot will have them.");
  return TRUE;
}

gboolean
weft_saving_step (WeftSaving *self, GError **error)
{
  if (self->thread == NULL && has_names (self))
    {
      if (!weft_recorder_flush (self->recorder, error))
        return TRUE;
      weft_stacks_write_put_off (self->recorder->context.stacks, weft_saving_notes (self));
      weft_snapshot_take_names (self->snapshot);
      self->thread = g_thread_try_new ("weft-snapshot", write_snapshot, self, error);
      return self->thread == NULL;
    }
  if (!g_atomic_int_get (&self->is_over))
    return FALSE;
  if (self->error != NULL)
    g_propagate_error (error, g_steal_pointer (&self->error));
  return TRUE;
}

gboolean
weft_recorder_snapshot (WeftRecorder *self, const int fds[WEFT_MAX_PARTS], GError **error)
{
  g_autoptr (WeftSaving) saving = NULL;
  GError *failure = NULL;

  weft_recorder_catch_up (self);
  saving = weft_saving_new (self, fds, error);
  if (saving == NULL)
    return FALSE;
  for (;;)
    {
      const gboolean is_live = weft_recorder_has_targets (self) && !weft_recorder_is_out_of_time (self);

      /* Names are looked for after a rest, since taking events in asks for more of them. */
      if (is_live)
        weft_recorder_rest (self, -1);
      else
        g_usleep (IDLE_POLL_US);
      if (weft_saving_step (saving, &failure) || !weft_recorder_work (self, &failure))
        break;
    }
  if (failure != NULL)
    g_propagate_error (error, failure);
  return failure == NULL;
}
