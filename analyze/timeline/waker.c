#include "analyze/stacks/call-site.h"
#include "analyze/timeline/timeline.h"

/* For recordings that lack the call. */
static gboolean
stack_sends_signal (const WeftStack *stack)
{
  static const char *const senders[] = { "_exit", "_Exit",   "kill",  "tgkill", "pthread_kill",
                                         "raise", "gsignal", "abort", "execve", NULL };

  for (guint i = 0; i < stack->n_frames && weft_frame_is_runtime (stack->frames[i]); i++)
    {
      const char *function = weft_frame_original (stack->frames[i])->function;

      if (function != NULL && g_str_has_prefix (function, "__GI_"))
        function += strlen ("__GI_");
      if (weft_has_any_prefix (function, senders))
        return TRUE;
    }
  return FALSE;
}

gboolean
weft_waker_signals (const WeftWaker *waker)
{
  static const char *const calls[] = {
    "exit_group",        "kill",   "tkill",    "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo",
    "pidfd_send_signal", "execve", "execveat", NULL
  };

  return waker->syscall != NULL ? g_strv_contains (calls, waker->syscall) : stack_sends_signal (waker->stack);
}

gboolean
weft_waker_interrupts (const WeftWaker *waker, const WeftCause *cause)
{
  /* A process lets go of its file locks as it ends, and may at an exec. */
  if (cause->kind == WEFT_KIND_FILE_LOCK)
    return waker->syscall != NULL && !g_str_has_prefix (waker->syscall, "ex") && weft_waker_signals (waker);
  return cause->address != 0 && weft_waker_signals (waker);
}
