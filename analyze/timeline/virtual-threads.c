#include "analyze/timeline/virtual-threads.h"

static gboolean
involves_virtual_thread (const WeftStack *stack)
{
  for (guint i = 0; i < stack->n_frames; i++)
    {
      const char *function = weft_frame_original (stack->frames[i])->function;

      if (function != NULL && g_str_has_prefix (function, "java.lang.VirtualThread."))
        return TRUE;
    }
  return FALSE;
}

gboolean
weft_has_virtual_threads (const WeftSummary *summary)
{
  const GPtrArray *waits = weft_summary_waits (summary);

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];

      if (involves_virtual_thread (wait->cause->stack))
        return TRUE;
      for (guint k = 0; wait->wakers != NULL && k < wait->wakers->len; k++)
        if (involves_virtual_thread (((const WeftWakerTotal *) wait->wakers->pdata[k])->waker.stack))
          return TRUE;
    }
  return FALSE;
}
