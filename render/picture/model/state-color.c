#include "render/picture/model/state-color.h"

const WeftStateColorWords weft_state_color_words[WEFT_N_STATE_COLORS] = {
  [WEFT_STATE_COLOR_RUNNING] = { "running", "run", "Running" },
  [WEFT_STATE_COLOR_SPINNING] = { "spinning", "spin", "Spinning (sampled)" },
  [WEFT_STATE_COLOR_READY] = { "ready", "ready", "Ready, no CPU" },
  [WEFT_STATE_COLOR_LOCK] = { "lock", "lock", "Lock wait" },
  [WEFT_STATE_COLOR_DEPENDENCY] = { "dependency", "held", "Held up by another thread" },
  [WEFT_STATE_COLOR_PEER] = { "peer", "reply", "Waits for a reply" },
  [WEFT_STATE_COLOR_DEVICE] = { "device", "disk", "Disk or kernel wait" },
  [WEFT_STATE_COLOR_BACKOFF] = { "backoff", "sleep", "Sleep in mid-job" },
  [WEFT_STATE_COLOR_UNEXPLAINED] = { "unexplained", "wait", "Unexplained wait" },
  [WEFT_STATE_COLOR_IDLE] = { "idle", "idle", "Idle" },
  [WEFT_STATE_COLOR_PAUSED] = { "paused", "paused", "Recording paused" },
  [WEFT_STATE_COLOR_UNKNOWN] = { "unknown", "unknown", "Unknown" },
};

/* A wait that is harmless in itself is not if the verdict is about it. */
static WeftStateColor
color_harmless_wait (const WeftFinding *top, const WeftThread *thread, const WeftCause *cause,
                     const WeftThread *waker)
{
  if (top == NULL || top->culprits->len == 0)
    return WEFT_STATE_COLOR_IDLE;
  if (top->kind == WEFT_FINDING_BOTTLENECK_THREAD
          ? waker == top->culprits->pdata[0] && weft_kind_class (cause->kind) != WEFT_CLASS_RESULT
          : top->kind == WEFT_FINDING_LOOP_STALL && cause == top->stalls.blocked_in)
    return WEFT_STATE_COLOR_DEPENDENCY;
  if (weft_finding_is_contention (top) && top->contention.delay != NULL
      && cause == top->contention.delay->cause && thread == top->culprits->pdata[0])
    return weft_state_color_of_holder (cause);
  return WEFT_STATE_COLOR_IDLE;
}

WeftStateColor
weft_state_color_of_purpose (WeftPurpose purpose)
{
  static const WeftStateColor colors[WEFT_N_PURPOSES] = {
    [WEFT_PURPOSE_NONE] = WEFT_STATE_COLOR_READY,
    [WEFT_PURPOSE_IDLE] = WEFT_STATE_COLOR_UNEXPLAINED, /* and yet not harmless: the thread is stuck */
    [WEFT_PURPOSE_LOCK] = WEFT_STATE_COLOR_LOCK,
    [WEFT_PURPOSE_DEPENDENCY] = WEFT_STATE_COLOR_DEPENDENCY,
    [WEFT_PURPOSE_PEER] = WEFT_STATE_COLOR_PEER,
    [WEFT_PURPOSE_DEVICE] = WEFT_STATE_COLOR_DEVICE,
    [WEFT_PURPOSE_BACKOFF] = WEFT_STATE_COLOR_BACKOFF,
    [WEFT_PURPOSE_UNEXPLAINED] = WEFT_STATE_COLOR_UNEXPLAINED,
  };

  return colors[purpose];
}

WeftStateColor
weft_state_color_of_wait (const WeftDiagnosis *diagnosis, const WeftThread *thread, const WeftCause *cause,
                          const WeftThread *waker)
{
  if (!weft_waits_is_harmless (diagnosis->waits, thread, cause))
    return weft_state_color_of_purpose (weft_waits_purpose (diagnosis->waits, cause));
  return color_harmless_wait (weft_top_finding (diagnosis), thread, cause, waker);
}

WeftStateColor
weft_state_color_of_total (const WeftDiagnosis *diagnosis, const WeftWaitTotal *wait)
{
  const WeftWakerTotal *by = wait->wakers != NULL ? wait->wakers->pdata[0] : NULL;

  return weft_state_color_of_wait (diagnosis, wait->thread, wait->cause,
                                   by != NULL ? by->waker.thread : NULL);
}

WeftStateColor
weft_state_color_of_span (const WeftDiagnosis *diagnosis, const WeftSpan *span)
{
  if (span->cause != NULL)
    return weft_state_color_of_wait (diagnosis, span->thread, span->cause,
                                     span->waker != NULL ? span->waker->thread : NULL);
  return span->state == WEFT_STATE_RUNNING  ? WEFT_STATE_COLOR_RUNNING
         : span->state == WEFT_STATE_PAUSED ? WEFT_STATE_COLOR_PAUSED
                                            : WEFT_STATE_COLOR_UNKNOWN;
}
