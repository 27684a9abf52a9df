/* Why and where a thread was off the CPU, as far as one wait record and the rules tell. */
#pragma once

#include "analyze/timeline/kernel-lock.h"
#include "analyze/timeline/state.h"
#include "trace/dictionary.h"

/* Equal causes are one pointer. */
typedef struct
{
  WeftKind kind;
  const char *object; /* a symbol, address, path or peer; or NULL */
  const WeftStack *stack;
  guint index;     /* causes are numbered from 0 as they are met, for tables that are arrays */
  guint64 address; /* of the object that a futex word belongs to, else 0 */
  guint program; /* with an address: which process and which of its execs it is in; 0 if they may share it */
  const WeftFile *file; /* or NULL. But for a file lock, it stands for all of its name, type and role. */
  gboolean has_symbol;  /* `object` is a symbol or path, not a bare address */
  const char *event;    /* what a runtime's users call the wait, such as "Lock: tuple"; or NULL */
  const char *lock;     /* a rule's word for the one lock that several events are for, or NULL */
  WeftPurpose purpose;  /* as a rule states it, else WEFT_PURPOSE_NONE */
  const WeftKernelLock *kernel_lock; /* that it sleeps on, or NULL */
  const WeftStack *kernel_stack;     /* of the first such wait, or NULL */
  union
  {
    struct
    {
      guint timed : 1;           /* it has a timeout */
      guint untimed : 1;         /* it is known to have none; with neither, that is not known */
      guint receives : 1;        /* a read from a socket or pipe, or an accept */
      guint awaits_reply : 1;    /* on a socket that the program has connected and sent on */
      guint may_await_reply : 1; /* on one that it has connected, and whose turn it is is not known */
      guint is_tcp : 1;
      guint frozen : 1;       /* stopped by a cgroup's freezer, and not by a signal or a debugger */
      guint own_word : 1;     /* the futex word is the thread's own, whatever it waits for */
      guint has_owner : 1;    /* for a writer: another writer is known to hold the lock */
      guint writes : 1;       /* it wants a read-write lock for itself */
      guint meets : 1;        /* a barrier, whatever it is made of */
      guint loops : 1;        /* the poll of an event loop that serves many */
      guint in_task : 1;      /* inside a task that shares its thread with others */
      guint by_class : 1;     /* `object` is only the name of its class */
      guint needs_memory : 1; /* it waits for a garbage collector to make room */
      guint hides_tasks : 1;  /* a scheduler's, whose tasks wait where the kernel does not see them */
      guint refused : 1;      /* the kernel would not wait for the mutex, so `address` is not the mutex's */
      guint reported : 1;     /* a language's runtime has named the owner */
    };
    guint flags;
  };
} WeftCause;

static inline WeftSocketRole
weft_cause_socket_role (const WeftCause *self)
{
  return self->file != NULL ? self->file->role : WEFT_SOCKET_UNKNOWN;
}

/* A wait for room in a pipe or socket, or for a connection to be made. */
static inline gboolean
weft_cause_sends (const WeftCause *self)
{
  return (self->kind == WEFT_KIND_PIPE || self->kind == WEFT_KIND_SOCKET) && !self->receives;
}

/* A wait for a client, a key, a signal or a subscription's next message. */
static inline gboolean
weft_cause_listens (const WeftCause *self)
{
  const WeftSocketRole role = weft_cause_socket_role (self);

  return weft_kind_class (self->kind) == WEFT_CLASS_INPUT
         || ((role == WEFT_SOCKET_LISTENING || role == WEFT_SOCKET_ACCEPTED) && !weft_cause_sends (self));
}

/* Whether the wait is one that a thread brings on itself: for a disk, the kernel, a reply or the clock. */
static inline gboolean
weft_cause_is_own_delay (const WeftCause *self)
{
  const WeftKindClass class = weft_kind_class (self->kind);

  return class == WEFT_CLASS_DISK || class == WEFT_CLASS_KERNEL || class == WEFT_CLASS_TIME
         || self->awaits_reply;
}

/* Whether it is known to be for a lock, and its word or file is that lock wherever it is waited for. */
static inline gboolean
weft_cause_names_lock (const WeftCause *self)
{
  return self->kind == WEFT_KIND_FILE_LOCK || self->kernel_lock != NULL
         || (weft_kind_class (self->kind) == WEFT_CLASS_LOCK && self->address != 0 && self->program != 0
             && !self->own_word);
}

/* Whether one such wait is a delay, by its own evidence alone. */
static inline gboolean
weft_cause_may_stall (const WeftCause *self)
{
  const WeftKindClass class = weft_kind_class (self->kind);

  if (self->purpose != WEFT_PURPOSE_NONE)
    return self->purpose != WEFT_PURPOSE_IDLE && self->purpose != WEFT_PURPOSE_DEPENDENCY;
  return class == WEFT_CLASS_LOCK || weft_cause_sends (self) || self->in_task
         || (weft_cause_is_own_delay (self) && class != WEFT_CLASS_TIME);
}
