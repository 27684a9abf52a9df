/* Gives each process that runs a known runtime its reader from collect/runtimes/ops.h, and takes what the
 * readers say into the recording. The calls about a task are only for one whose process is `managed`. */
#pragma once

#include "collect/runtimes/ops.h"
#include "collect/target/tasks.h"

typedef struct WeftRuntimes WeftRuntimes;

/* What an engine with BPF parts does for them. */
typedef struct
{
  /* A NULL @setup takes it back. Returns whether there was room. */
  gboolean (*publish) (gpointer data, pid_t pid, const WeftRuntimeSetup *setup);
  void (*forget) (gpointer data);
  gpointer data;
} WeftRuntimesEngine;

/* The arguments must outlive the result. */
WeftRuntimes *weft_runtimes_new (WeftDefinitions *definitions, WeftStacks *stacks, WeftTasks *tasks);
void weft_runtimes_free (WeftRuntimes *self);
/* @engine is copied, and may be NULL. */
void weft_runtimes_set_engine (WeftRuntimes *self, const WeftRuntimesEngine *engine);

/* For mappings that did not come as events. */
void weft_runtimes_notice (WeftRuntimes *self, WeftProcess *process);
/* Makes the polls that are due. Every event before @time_ns is in. */
void weft_runtimes_step (WeftRuntimes *self, gint64 time_ns);
void weft_runtimes_write_limits (const WeftRuntimes *self, WeftWriter *writer);
void weft_runtimes_after_sweep (WeftRuntimes *self);

gboolean weft_runtimes_learn (WeftRuntimes *self, const WeftTask *task, guint64 key, const void *detail,
                              gsize size);
/* Sets @stack to @backtrace with the runtime's frames, or returns FALSE. Without a @note, the thread must be
 * where the backtrace has it. */
gboolean weft_runtimes_stack (WeftRuntimes *self, WeftTask *task, const WeftBacktrace *backtrace,
                              const __u64 *note, guint n_words, WeftStackRef *stack);
/* For a sample that came with no note: the runtime's frames of a moment later, or 0. */
guint32 weft_runtimes_poll_sample (WeftRuntimes *self, WeftTask *task);
/* Adds what the runtime says to a wait that began at @time_ns. @words are the BPF part's, or NULL. */
void weft_runtimes_describe_then (WeftRuntimes *self, WeftTask *task, gint64 time_ns, const __u64 *words,
                                  WeftWait *wait);
/* The same for a thread that is in the wait now. */
void weft_runtimes_describe_now (WeftRuntimes *self, WeftTask *task, WeftWait *wait);
