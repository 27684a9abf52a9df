/* Writes a made-up recording through the real writer, into the scratch folder.
 *
 * Times are ns from the start and come in order. As in any recording, a lifecycle event or sample at the very
 * time of the scheduler event before it lands 1 ns later, so start all threads before scheduling any.
 *
 * A stack is text, innermost frame first: "libc.so.6! < libc.so.6!pthread_mutex_lock < post@ledger.c:41 <
 * main". A frame is [MODULE!][FUNCTION][@FILE:LINE][#LOOP], in the module "app" unless it names one; LOOP is
 * a WeftSpinLoop. A last frame "..." marks the stack as cut, and NULL is no stack. */
#pragma once

#include "trace/definitions.h"
#include "trace/recording.h"

#define BUILDER_PID 100
#define BUILDER_ORIGIN_NS G_GINT64_CONSTANT (5000000000) /* the collector's clock at time 0 */

typedef struct
{
  char *name; /* the recording's NAME */
  WeftWriter *writer;
  WeftDefinitions *definitions;
  GHashTable *frames; /* text -> location */
  int pid;            /* of the threads that start next */
  guint cpu;          /* of the events that come next */
  guint32 module;     /* of new frames that name none, in place of "app"; or 0 */
} Builder;

typedef struct
{
  const char *syscall;
  const char *stack;
  guint64 operation;
  guint64 address;
  const char *symbol; /* at the address */
  guint64 displacement;
  WeftFileType file_type;
  const char *file;
  int owner;
  const char *reason;
  WeftSocketRole role;
  const char *kernel_stack;
} BuilderWait;

/* The properties are those of a privileged run on 4 CPUs; set others through `writer`. */
Builder *builder_new (const char *name);
void builder_free (Builder *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Builder, builder_free)
/* Closes the files. Returns: (transfer full): the recording, opened. */
WeftRecording *builder_finish (Builder *self, gint64 end_ns);

guint32 builder_stack (Builder *self, const char *stack);
/* Any event; @record's own time is ignored. */
void builder_put (Builder *self, gint64 time_ns, WeftRecord record);

void builder_born (Builder *self, gint64 time_ns, int tid, const char *name);
void builder_found (Builder *self, gint64 time_ns, int tid, const char *name);
/* @role may be NULL. */
void builder_label (Builder *self, gint64 time_ns, int pid, const char *text, const char *role);
void builder_rename (Builder *self, gint64 time_ns, int tid, const char *name);
void builder_exit (Builder *self, gint64 time_ns, int tid);
void builder_sample (Builder *self, gint64 time_ns, int tid, const char *stack);
void builder_mark (Builder *self, gint64 time_ns, int tid, WeftMarkKind kind, const char *text);

void builder_in (Builder *self, gint64 time_ns, int tid);
void builder_out (Builder *self, gint64 time_ns, int tid, WeftSchedState state);
void builder_state (Builder *self, gint64 time_ns, int tid, WeftSchedState state);
void builder_wait (Builder *self, gint64 time_ns, int tid, const BuilderWait *wait);
/* A sleeping switch-out and its wait record. */
void builder_block (Builder *self, gint64 time_ns, int tid, const BuilderWait *wait);
/* By a recorded thread, or by an interrupt when @waker_tid is 0. */
void builder_wake (Builder *self, gint64 time_ns, int tid, int waker_tid, const char *stack);
/* A wake-up, and at once a switch-in. */
void builder_resume (Builder *self, gint64 time_ns, int tid, int waker_tid, const char *stack);
/* At time 0, threads 100, 101 and so on are found running. */
void builder_crew (Builder *self, int n_threads, const char *name);
void builder_gap (Builder *self, gint64 begin_ns, gint64 end_ns, guint64 n_lost);
/* Ends the open chunk of each trace. */
void builder_flush (Builder *self, gint64 time_ns);
