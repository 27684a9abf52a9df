#include "analyze/waits/workload.h"

static void
divide_waits (WeftWorkload *self, const WeftSummary *summary, const WeftWaits *model)
{
  const GPtrArray *waits = weft_summary_waits (summary);

  self->state_ns[WEFT_STATE_RUNNING] = weft_summary_total (summary)->state_ns[WEFT_STATE_RUNNING];
  self->working_ns = self->state_ns[WEFT_STATE_RUNNING];
  for (guint i = 0; i < waits->len; i++)
    {
      WeftWaitTotal *wait = waits->pdata[i];
      const WeftState state = weft_kind_state (wait->cause->kind);

      if (weft_waits_is_harmless (model, wait->thread, wait->cause))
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

WeftWorkload *
weft_workload_new (const WeftSummary *summary, const WeftWaits *waits)
{
  const GPtrArray *threads = weft_summary_threads (summary);
  WeftWorkload *self = g_new0 (WeftWorkload, 1);

  self->harmful_waits = g_ptr_array_new ();
  self->idle_waits = g_ptr_array_new ();
  self->busy_threads = g_ptr_array_new ();
  self->idle_threads = g_ptr_array_new ();
  divide_waits (self, summary, waits);
  for (guint i = 0; i < threads->len; i++)
    {
      WeftThreadTotal *total = threads->pdata[i];

      g_ptr_array_add (
          weft_waits_thread_is_idle (waits, total->thread) ? self->idle_threads : self->busy_threads, total);
    }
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
