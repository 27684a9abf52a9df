/* The table of operations behind which each runtime is read from outside. A runtime is one folder here, and
 * one line in ops.c. Only the first four operations are required.
 *
 * Everything in a target may be torn or hostile. An operation that is in doubt returns FALSE or changes
 * nothing, and the recording then has the native frames and the kernel's view.
 *
 * To be exact as of an event, a runtime adds a BPF part: a header in its folder, a WeftRuntimePart in note.h,
 * and a case in those of the switches in collect/engines/bpf/runtimes.bpf.h that it needs.
 *
 *   setup   The reader publishes what the part must know of a process, such as addresses and offsets.
 *   note    At each wait, wake-up and sample the part writes down words that, with the native frames, decide
 *           the stack. `stack` gets them the first time that the pair is seen; from then on the event has
 *           just an id.
 *   detail  What a note refers to but may be freed before the collector looks, such as a name. It is copied
 *           with each new stack until `learn` has taken it.
 *   wait    A few words at each switch into a wait, which `wait` gets every time.
 *
 * On the other engines, and for a wait that began before the setup was published, the same operations are
 * called without words for a thread that is still in its wait, and read its memory themselves. */
#pragma once

#include "collect/kernel/memory.h"
#include "collect/runtimes/note.h"
#include "collect/runtimes/peek.h"
#include "collect/symbols/image.h"
#include "collect/unwind/unwind.h"

/* What the collector offers the reader of one process. It lasts as long as that reader. */
typedef struct WeftRuntimeHost WeftRuntimeHost;
struct WeftRuntimeHost
{
  pid_t own_pid; /* this and every tid here are as the process itself knows them, also in a container */
  const WeftAddressSpace *space;
  WeftPeek *peek; /* begun anew for each operation */
  void (*publish) (WeftRuntimeHost *self, const WeftRuntimeSetup *setup);
  /* Has the BPF programs send every stack and detail again. */
  void (*forget) (WeftRuntimeHost *self);
  void (*name_thread) (WeftRuntimeHost *self, pid_t tid, const char *name);
  /* A sentence for the recording's limits. Repeats are left out. */
  void (*add_limit) (WeftRuntimeHost *self, const char *text);
  /* weft_memory_gather(), for more scattered memory than `peek` could read. */
  guint8 *(*gather) (WeftRuntimeHost *self, const WeftMemoryRange *ranges, guint n_ranges);
  /* Records goroutines whose function begins at @start, or 0. It fills in the process and the stacks. */
  void (*put_goroutines) (WeftRuntimeHost *self, guint64 start, const WeftBacktrace *backtrace,
                          const WeftGoroutineFields *fields);
};

/* A thread's stack at one moment. */
typedef struct
{
  const WeftBacktrace
      *backtrace;    /* empty for a polled sample, of which only the runtime's frames are wanted */
  const __u64 *note; /* NULL when the reader must look for itself */
  guint n_words;
  pid_t tid;           /* only without a note */
  gboolean is_running; /* so what it reads may change meanwhile */
} WeftStackSight;

/* With a function it is the runtime's, and its strings last until the next operation. */
typedef struct
{
  guint64 address;
  const char *function;
  const char *file; /* or NULL */
  guint line;       /* or 0 */
} WeftMixedFrame;

typedef struct
{
  gboolean cut;
  guint depth;
  WeftMixedFrame frames[WEFT_MAX_STACK_DEPTH]; /* innermost first */
} WeftMixedStack;

static inline void
weft_mixed_stack_add (WeftMixedStack *self, WeftMixedFrame frame)
{
  if (self->depth < WEFT_MAX_STACK_DEPTH)
    self->frames[self->depth++] = frame;
  else
    self->cut = TRUE;
}

/* A thread in a wait. */
typedef struct
{
  guint64 futex;      /* its word, or 0 */
  gboolean is_live;   /* it is still in the wait, and the reader must look for itself */
  pid_t tid;          /* only when live */
  const __u64 *words; /* WEFT_WAIT_WORDS, or NULL if the BPF part gave none */
} WeftWaitSight;

/* What a runtime says of a wait. It starts as zeros, and its strings last until the next operation. */
typedef struct
{
  const char
      *reason; /* its own word for it, to which a rule in data/wait-rules.ini gives a kind or purpose */
  const char *object; /* the name of what is waited for */
  guint64 address;    /* that object's, where the futex word does not stand for it */
  pid_t owner;
  pid_t owner_process;  /* instead of that, a process of the same family which holds the awaited lock */
  gboolean wants_look;  /* call `wait` again, live, if the wait gets long */
  gboolean wants_owner; /* the same, but only once it may be a hang, for an owner that is costly to find */
} WeftRuntimeWait;

typedef struct
{
  const char *module; /* of its frames in a recording, such as "[python]" */
  /* Its code is native, and `stack` only continues a walk that ends where it changes stacks. */
  gboolean only_continues;
  /* Once for each file that any target maps. Returns what it has learned, or NULL if the file is not this
   * runtime. For one whose layout it does not know it also sets @limit to a new sentence. */
  gpointer (*examine) (const WeftImage *image, const char *path, char **limit);
  GDestroyNotify free_layout;
  /* For each process that maps such a file, @bias from its ELF addresses, and for each child that it forks.
   * The runtime may not have started yet. Returns the reader. */
  gpointer (*open) (WeftRuntimeHost *host, gconstpointer layout, guint64 bias);
  GDestroyNotify close;
  /* Returns whether it has kept the detail. */
  gboolean (*learn) (gpointer reader, guint64 key, const void *detail, gsize size);
  /* Fills @out, which is empty, with the whole stack. */
  gboolean (*stack) (gpointer reader, const WeftStackSight *sight, WeftMixedStack *out);
  void (*wait) (gpointer reader, const WeftWaitSight *sight, WeftRuntimeWait *out);
  /* First called soon after `open`. Returns the time until the next call. */
  gint64 (*poll) (gpointer reader);
} WeftRuntimeOps;

/* Ends with NULL. */
extern const WeftRuntimeOps *const weft_runtime_table[];

extern const WeftRuntimeOps weft_cpython_ops;
extern const WeftRuntimeOps weft_go_ops;
extern const WeftRuntimeOps weft_postgresql_ops;
extern const WeftRuntimeOps weft_hotspot_ops;
