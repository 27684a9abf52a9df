/* The one thread state machine. Every table and picture is a consumer of the spans that it cuts. */
#pragma once

#include "analyze/timeline/cause.h"
#include "analyze/timeline/filter.h"
#include "trace/recording.h"
#include "trace/watcher.h"

typedef struct WeftTimeline WeftTimeline;
typedef struct WeftCores WeftCores;

/* One lifetime of a tid. Names are the traced program's own bytes. */
typedef struct WeftThread
{
  guint index; /* its place among all the recording's threads, which are in order of start */
  int pid;
  int tid;
  const char *name;    /* the last that it had */
  const char *process; /* the last name of its process */
  /* What people read. Each is the name above unless the process has a label, as in "cc1 m3.c", which also
   * stands for those of its threads that have no name of their own. */
  const char *label;
  const char *process_label;
  const char *role; /* `label` without the file that it works on, as in "cc1": peers share it */
  gint64 start_ns;  /* its whole life, whatever the filter */
  gint64 end_ns;
  gboolean selected;               /* it passes the filter and lived inside its time range */
  const struct WeftThread *parent; /* the recorded thread that created it, or NULL */
} WeftThread;

/* What led up to a thread's present work. */
typedef struct
{
  gint64 origin_ns;      /* when input or a timer last set off the chain of wake-ups that reached it */
  const WeftCause *wait; /* its last wait for anything but a known lock, or NULL */
  gint64 wait_from_ns;
  gint64 wait_to_ns;
} WeftPast;

typedef struct
{
  WeftWakerSource source;
  int tid;                  /* 0 for an interrupt or when unknown */
  const WeftThread *thread; /* only for WEFT_WAKER_THREAD */
  const char *name;         /* only for WEFT_WAKER_PROCESS; may be NULL */
  const WeftStack *stack;   /* never NULL, often empty */
  gint64 lead_ns;           /* it acted this long before the wake-up was recorded */
  const char *syscall;      /* that a recorded thread was in, or NULL. A fatal signal counts as exit_group. */
  WeftPast past;            /* of a recorded thread, as it acted */
} WeftWaker;

/* Whether the wake-up is a signal, or the end of the waker's process. */
gboolean weft_waker_signals (const WeftWaker *waker);
/* Whether the wake-up is a signal or the end of a process, which takes a thread out of a futex or a file lock
 * and releases nothing. Other waits may well be ended by a signal on purpose. */
gboolean weft_waker_interrupts (const WeftWaker *waker, const WeftCause *cause);

/* A stretch of one state, cut to the filter's range. A thread's spans come in order and tile its life
 * exactly. A span is empty only when it carries a switch-out or a waker. Spans of different threads come in
 * no particular order. */
typedef struct
{
  const WeftThread *thread;
  gint64 start_ns;
  gint64 end_ns;
  guint index; /* the thread's, without the wait for one more load */
  WeftState state;
  guint cpu;              /* when running; when ready, the one it was taken off, or else the one it got */
  gboolean switched_out;  /* a running or unknown span that ends in a switch-out inside the range */
  const WeftCause *cause; /* NULL when running, paused or unknown */
  const WeftWaker *waker; /* who ended a wait inside the range, or NULL; lasts only for the call */
  gboolean continues;     /* the same system call or page fault, and cause, as the thread's previous wait */
  gint64 earlier_ns;      /* if so, how long the call's earlier spans have waited; else 0 */
} WeftSpan;

/* A wait that is still open. It may be told again with newer facts, or never; only its span is final. */
typedef struct
{
  const WeftThread *thread;
  const WeftCause *cause;
  const WeftThread *owner; /* of the mutex, or the joined thread; NULL if unknown */
  gint64 since_ns;
  gint64 time_ns;
  int own_owner; /* see WeftWaitFields */
} WeftOpenWait;

/* One of the `count` processes that could end the present wait of a thread. The first has index 0. */
typedef struct
{
  const WeftThread *waiter;
  const WeftThread *thread; /* its main thread; NULL if it is not recorded */
  int pid;
  const char *name; /* only then; may be NULL */
  guint index;
  guint count;
  gint64 looked_ns;
} WeftHolder;

/* Any function may be NULL. They are called for selected threads only, each span when it has ended. */
typedef struct
{
  void (*span) (gpointer data, const WeftSpan *span);
  /* @kernel is NULL for a sample in user mode. */
  void (*sample) (gpointer data, const WeftThread *thread, gint64 time_ns, const WeftStack *stack,
                  const WeftKernelWork *kernel);
  gpointer data;
  /* Unlike spans, these two come in the order of time, and from outside the filter's range too. */
  void (*blocked) (gpointer data, const WeftOpenWait *wait);
  void (*woken) (gpointer data, const WeftThread *thread, gint64 time_ns, const WeftWaker *waker);
  /* Each mark, and each pause or exec, since those end a thread's spans. They come in the order of time,
   * whatever the filter. @thread is NULL for a mark from outside the program. */
  void (*marked) (gpointer data, const WeftThread *thread, const WeftRecord *record);
  /* Each record of Trace mode, whatever the range, since it tells of earlier times. */
  void (*called) (gpointer data, const WeftThread *thread, const WeftRecord *record);
  /* Whatever the range. */
  void (*held) (gpointer data, const WeftHolder *holder);
} WeftConsumer;

/* Finds the threads. An empty time range, or a filter that matches no thread, is an error that says what
 * there is.
 * @recording must outlive the result, which owns every thread and cause. */
WeftTimeline *weft_timeline_new (WeftRecording *recording, const WeftFilter *filter, GError **error);
void weft_timeline_free (WeftTimeline *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftTimeline, weft_timeline_free)

WeftRecording *weft_timeline_recording (const WeftTimeline *self);
/* Returns: (transfer none): every WeftThread, selected or not. */
const GPtrArray *weft_timeline_threads (const WeftTimeline *self);
/* Returns: (transfer none): the CPUs, as of the span that a run is handing out. */
const WeftCores *weft_timeline_cores (const WeftTimeline *self);
const struct WeftWaitRules *weft_timeline_rules (const WeftTimeline *self);
/* FALSE when the filter has dropped the built-in rules that go by a name. */
gboolean weft_timeline_uses_builtin_rules (const WeftTimeline *self);
/* The filter's range, within the recording. */
gint64 weft_timeline_from_ns (const WeftTimeline *self);
gint64 weft_timeline_to_ns (const WeftTimeline *self);

/* @watcher is told how much of the recording's time each later run has covered. */
void weft_timeline_watch (WeftTimeline *self, WeftWatcher watcher);
/* For a consumer that keeps something for each span. The run soon fails if @amount is too much. */
void weft_timeline_demand (WeftTimeline *self, WeftDemand demand, guint64 amount);
/* Streams the recording through @consumers. It may be called again, and gives the same spans. */
gboolean weft_timeline_run (WeftTimeline *self, const WeftConsumer *consumers, guint n_consumers,
                            GError **error);
