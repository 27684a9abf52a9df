#include "analyze/timeline/state.h"

static const struct
{
  const char *name;
  const char *label;
} states[WEFT_N_STATES] = {
  [WEFT_STATE_RUNNING] = { "running", "Running" },
  [WEFT_STATE_READY] = { "ready", "Ready, no CPU" },
  [WEFT_STATE_SYNC] = { "sync", "Lock or thread wait" },
  [WEFT_STATE_IO] = { "io", "I/O" },
  [WEFT_STATE_SLEEP] = { "sleep", "Sleep" },
  [WEFT_STATE_MEMORY] = { "memory", "Memory" },
  [WEFT_STATE_POLL] = { "poll", "Idle in poll" },
  [WEFT_STATE_BLOCKED] = { "blocked", "Blocked, other" },
  [WEFT_STATE_PAUSED] = { "paused", "Paused" },
  [WEFT_STATE_UNKNOWN] = { "unknown", "Unknown" },
};

const WeftKindTraits weft_kind_traits[WEFT_N_KINDS] = {
  [WEFT_KIND_PREEMPTED] = { "preempted", WEFT_STATE_READY, WEFT_CLASS_READY },
  [WEFT_KIND_WOKEN] = { "woken", WEFT_STATE_READY, WEFT_CLASS_READY },
  [WEFT_KIND_YIELDED] = { "yielded", WEFT_STATE_READY, WEFT_CLASS_READY },
  [WEFT_KIND_THROTTLED] = { "throttled", WEFT_STATE_READY, WEFT_CLASS_READY },
  [WEFT_KIND_MUTEX] = { "mutex", WEFT_STATE_SYNC, WEFT_CLASS_LOCK },
  [WEFT_KIND_RWLOCK] = { "rwlock", WEFT_STATE_SYNC, WEFT_CLASS_LOCK },
  [WEFT_KIND_CONDVAR] = { "condvar", WEFT_STATE_SYNC, WEFT_CLASS_SIGNAL },
  [WEFT_KIND_SEMAPHORE] = { "semaphore", WEFT_STATE_SYNC, WEFT_CLASS_SIGNAL },
  [WEFT_KIND_BARRIER] = { "barrier", WEFT_STATE_SYNC, WEFT_CLASS_RESULT },
  [WEFT_KIND_JOIN] = { "join", WEFT_STATE_SYNC, WEFT_CLASS_RESULT },
  [WEFT_KIND_FUTEX] = { "futex", WEFT_STATE_SYNC, WEFT_CLASS_SIGNAL },
  [WEFT_KIND_FILE_LOCK] = { "file_lock", WEFT_STATE_SYNC, WEFT_CLASS_LOCK },
  [WEFT_KIND_CHILD] = { "child", WEFT_STATE_SYNC, WEFT_CLASS_RESULT },
  [WEFT_KIND_GIL] = { "gil", WEFT_STATE_SYNC, WEFT_CLASS_LOCK },
  [WEFT_KIND_MONITOR] = { "monitor", WEFT_STATE_SYNC, WEFT_CLASS_LOCK },
  [WEFT_KIND_GO_CHANNEL] = { "channel", WEFT_STATE_SYNC, WEFT_CLASS_SIGNAL },
  [WEFT_KIND_SAFEPOINT] = { "safepoint", WEFT_STATE_SYNC, WEFT_CLASS_RESULT },
  [WEFT_KIND_FILE] = { "file", WEFT_STATE_IO, WEFT_CLASS_DISK },
  [WEFT_KIND_FSYNC] = { "fsync", WEFT_STATE_IO, WEFT_CLASS_DISK },
  [WEFT_KIND_PIPE] = { "pipe", WEFT_STATE_IO, WEFT_CLASS_CHANNEL },
  [WEFT_KIND_SOCKET] = { "socket", WEFT_STATE_IO, WEFT_CLASS_CHANNEL },
  [WEFT_KIND_TERMINAL] = { "terminal", WEFT_STATE_IO, WEFT_CLASS_INPUT },
  [WEFT_KIND_ASYNC] = { "async", WEFT_STATE_IO, WEFT_CLASS_CHANNEL },
  [WEFT_KIND_SLEEP] = { "sleep", WEFT_STATE_SLEEP, WEFT_CLASS_TIME },
  [WEFT_KIND_SIGNAL] = { "signal", WEFT_STATE_SLEEP, WEFT_CLASS_INPUT },
  [WEFT_KIND_PAGE_FAULT] = { "page_fault", WEFT_STATE_MEMORY, WEFT_CLASS_DISK },
  [WEFT_KIND_MEMORY] = { "memory", WEFT_STATE_MEMORY, WEFT_CLASS_KERNEL },
  [WEFT_KIND_POLL] = { "poll", WEFT_STATE_POLL, WEFT_CLASS_CHANNEL },
  [WEFT_KIND_STOPPED] = { "stopped", WEFT_STATE_BLOCKED, WEFT_CLASS_UNKNOWN },
  [WEFT_KIND_OTHER] = { "other", WEFT_STATE_BLOCKED, WEFT_CLASS_UNKNOWN },
};

const char *
weft_state_name (WeftState state)
{
  return states[state].name;
}

const char *
weft_state_label (WeftState state)
{
  return states[state].label;
}

const char *
weft_kind_name (WeftKind kind)
{
  return weft_kind_traits[kind].name;
}

const char *
weft_purpose_name (WeftPurpose purpose)
{
  static const char *const names[WEFT_N_PURPOSES] = {
    [WEFT_PURPOSE_IDLE] = "idle",
    [WEFT_PURPOSE_LOCK] = "lock",
    [WEFT_PURPOSE_DEPENDENCY] = "dependency",
    [WEFT_PURPOSE_PEER] = "peer",
    [WEFT_PURPOSE_DEVICE] = "device",
    [WEFT_PURPOSE_BACKOFF] = "backoff",
    [WEFT_PURPOSE_UNEXPLAINED] = "unexplained",
  };

  return names[purpose];
}
