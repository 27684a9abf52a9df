#include "analyze/waits/workload.h"

#include "analyze/waits/locks.h"

#define IDLE_PERCENT_OF_LIFE 1
#define IDLE_PERCENT_OF_BUSIEST 5

static void
divide_waits (WeftWorkload *self, const WeftDiagnosis *diagnosis)
{
  const GPtrArray *waits = weft_summary_waits (diagnosis->summary);

  self->state_ns[WEFT_STATE_RUNNING] = weft_summary_total (diagnosis->summary)->state_ns[WEFT_STATE_RUNNING];
  self->working_ns = self->state_ns[WEFT_STATE_RUNNING];
  for (guint i = 0; i < waits->len; i++)
    {
      WeftWaitTotal *wait = waits->pdata[i];
      const WeftState state = weft_kind_state (wait->cause->kind);

      if (weft_locks_is_idle (diagnosis->locks, wait->thread, wait->cause))
        {
          g_ptr_array_add (self->idle_waits, wait);
          continue;
        }
      if (state != WEFT_STATE_READY)
        g_ptr_array_add (self->harmful_waits, wait);
      self->state_ns[state] = weft_add_ns (self->state_ns[state], wait->total_ns);
      self->working_ns = weft_add_ns (self->working_ns, wait->total_ns);
    }
}

static void
divide_threads (WeftWorkload *self, const WeftDiagnosis *diagnosis)
{
  const GPtrArray *threads = weft_summary_threads (diagnosis->summary);
  gint64 busiest_ns = 0;

  for (guint i = 0; i < threads->len; i++)
    busiest_ns = MAX (busiest_ns, weft_locks_working_ns (diagnosis->locks,
                                                         ((WeftThreadTotal *) threads->pdata[i])->thread));
  for (guint i = 0; i < threads->len; i++)
    {
      WeftThreadTotal *total = threads->pdata[i];
      const gint64 life_ns = weft_thread_total_watched_ns (total);
      const gint64 working_ns = weft_locks_working_ns (diagnosis->locks, total->thread);
      const gboolean is_idle = working_ns < life_ns / 100 * IDLE_PERCENT_OF_LIFE
                               && working_ns <= busiest_ns / 100 * IDLE_PERCENT_OF_BUSIEST
                               && total->state_ns[WEFT_STATE_UNKNOWN] < life_ns / 2;

      g_ptr_array_add (is_idle ? self->idle_threads : self->busy_threads, total);
    }
}

WeftWorkload *
weft_workload_new (const WeftDiagnosis *diagnosis)
{
  WeftWorkload *self = g_new0 (WeftWorkload, 1);

  self->harmful_waits = g_ptr_array_new ();
  self->idle_waits = g_ptr_array_new ();
  self->busy_threads = g_ptr_array_new ();
  self->idle_threads = g_ptr_array_new ();
  divide_waits (self, diagnosis);
  divide_threads (self, diagnosis);
  return self;
}

void
weft_workload_free (WeftWorkload *self)
{
  if (self == NULL)
    return;
  g_ptr_array_unref (self->harmful_waits);
  g_ptr_array_unref (self->idle_waits);
  g_ptr_array_unref (self->busy_threads);
  g_ptr_array_unref (self->idle_threads);
  g_free (self);
}
