/* What a thread can be doing, and the kinds of wait within each state. */
#pragma once

#include <glib.h>

typedef enum
{
  WEFT_STATE_RUNNING,
  WEFT_STATE_READY,
  WEFT_STATE_SYNC,
  WEFT_STATE_IO,
  WEFT_STATE_SLEEP,
  WEFT_STATE_MEMORY,
  WEFT_STATE_POLL,
  WEFT_STATE_BLOCKED,
  WEFT_STATE_PAUSED,
  WEFT_STATE_UNKNOWN,
  WEFT_N_STATES
} WeftState;

typedef enum
{
  WEFT_KIND_PREEMPTED,
  WEFT_KIND_WOKEN,
  WEFT_KIND_YIELDED,
  WEFT_KIND_THROTTLED,
  WEFT_KIND_MUTEX,
  WEFT_KIND_RWLOCK,
  WEFT_KIND_CONDVAR,
  WEFT_KIND_SEMAPHORE,
  WEFT_KIND_BARRIER,
  WEFT_KIND_JOIN,
  WEFT_KIND_FUTEX,
  WEFT_KIND_FILE_LOCK,
  WEFT_KIND_CHILD,
  WEFT_KIND_GIL,
  WEFT_KIND_MONITOR,
  WEFT_KIND_GO_CHANNEL,
  WEFT_KIND_SAFEPOINT,
  WEFT_KIND_FILE,
  WEFT_KIND_FSYNC,
  WEFT_KIND_PIPE,
  WEFT_KIND_SOCKET,
  WEFT_KIND_TERMINAL,
  WEFT_KIND_ASYNC,
  WEFT_KIND_SLEEP,
  WEFT_KIND_SIGNAL,
  WEFT_KIND_PAGE_FAULT,
  WEFT_KIND_MEMORY,
  WEFT_KIND_POLL,
  WEFT_KIND_STOPPED,
  WEFT_KIND_OTHER,
  WEFT_N_KINDS
} WeftKind;

/* What a kind says about its purpose before any other evidence. */
typedef enum
{
  WEFT_CLASS_READY,
  WEFT_CLASS_LOCK,    /* made to be held and given back */
  WEFT_CLASS_SIGNAL,  /* another thread ends it, which can mean anything */
  WEFT_CLASS_RESULT,  /* for other threads to get somewhere */
  WEFT_CLASS_CHANNEL, /* data can come from within the program or from outside */
  WEFT_CLASS_INPUT,   /* from outside */
  WEFT_CLASS_TIME,
  WEFT_CLASS_DISK,
  WEFT_CLASS_KERNEL,
  WEFT_CLASS_UNKNOWN,
} WeftKindClass;

/* What a wait is for. docs/waits.md explains them. */
typedef enum
{
  WEFT_PURPOSE_NONE, /* ready time */
  WEFT_PURPOSE_IDLE,
  WEFT_PURPOSE_LOCK,
  WEFT_PURPOSE_DEPENDENCY,
  WEFT_PURPOSE_PEER,
  WEFT_PURPOSE_DEVICE,
  WEFT_PURPOSE_BACKOFF,
  WEFT_PURPOSE_UNEXPLAINED,
  WEFT_N_PURPOSES
} WeftPurpose;

typedef struct
{
  const char *name;
  WeftState state;
  WeftKindClass class;
} WeftKindTraits;

extern const WeftKindTraits weft_kind_traits[WEFT_N_KINDS];

static inline WeftState
weft_kind_state (WeftKind kind)
{
  return weft_kind_traits[kind].state;
}

static inline WeftKindClass
weft_kind_class (WeftKind kind)
{
  return weft_kind_traits[kind].class;
}

/* The names that the JSON report uses. That of WEFT_PURPOSE_NONE is NULL. */
const char *weft_purpose_name (WeftPurpose purpose);
const char *weft_state_name (WeftState state);
const char *weft_kind_name (WeftKind kind);
/* The words for people, as in "Ready, no CPU". */
const char *weft_state_label (WeftState state);
