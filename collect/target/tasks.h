/* The recorded processes and threads. Sources report what happened to them, in time order; this keeps their
 * present state and writes the events. Of a thread that is not shown, or is paused, it only keeps the state.
 */
#pragma once

#include "collect/target/stacks.h"

typedef struct WeftTasks WeftTasks;
typedef struct WeftManaged WeftManaged;

#define WEFT_N_RECENT_TASKS 1024
#define WEFT_N_RECENT_VARIABLES 61
#define WEFT_NOT_WATCHED G_MAXINT64
#define WEFT_MAX_SLEEP_SITES 8

typedef enum
{
  WEFT_PRESENCE_JOINING,    /* until weft_tasks_reveal() */
  WEFT_PRESENCE_UNTIL_EXEC, /* a launched command that is still held */
  WEFT_PRESENCE_SHOWN,
  WEFT_PRESENCE_LEAVING, /* detached, but the sources may still tell of its children */
} WeftPresence;

/* The two counts of the session, of a process or of a thread. docs/sessions.md explains them. */
typedef struct
{
  gboolean stopped; /* the start/stop count is 0, not 1 */
  int n_suspends;
} WeftCounts;

typedef struct
{
  pid_t pid;
  pid_t family; /* the launched or attached process that it is, or descends from */
  WeftPresence presence;
  gboolean is_alone;  /* its children are not recorded */
  gboolean is_guests; /* the account of --user brought it in, or an ancestor */
  guint cgroup_watch; /* the same for the id of a WeftCgroupWatch, or 0 */
  gint64 watched_ns;  /* from when the sources tell of all its threads, or WEFT_NOT_WATCHED */
  gint64 followed_ns; /* children that it has had since then belong in the recording */
  WeftCounts counts;
  guint n_threads;
  WeftAddressSpace *space;
  WeftManaged *managed;        /* runtimes.c keeps its runtime's reader here; NULL for a native program */
  GHashTable *descriptors;     /* files.c keeps its sightings here; NULL until then */
  gint64 stale_rules_until_ns; /* a stack that the kernel walked before this cannot be trusted */
  struct
  {
    guint64 address;
    guint32 location;
  } variables[WEFT_N_RECENT_VARIABLES]; /* the latest answers of weft_stacks_data() */
  struct
  {
    gboolean is_mapped;
    guint n_looks; /* for its markers in /proc, since seen_ns */
    gint64 seen_ns;
    gint64 began_ns; /* its last exec, or 0 */
  } libweft;
  struct
  {
    gboolean is_known;
    gboolean differ; /* it is in another pid namespace */
    gboolean is_indexed;
    GHashTable *tids; /* ours, by its own; NULL until that is needed */
  } own_ids;
  struct
  {
    guint32 text, role; /* strings, or 0 */
    gboolean is_title;
    gint64 changed_ns; /* its last birth, exec or renaming, or 0 */
    gint64 read_ns;    /* its command line */
    gint64 due_ns;     /* the next reading; 0 for at once */
  } label;
} WeftProcess;

/* What is known about one wait. */
typedef struct
{
  WeftWaitFields fields;
  gboolean whole_stack;
  gboolean has_runtime_frames;
  gboolean wants_owner; /* which its runtime can find by a look at the live process */
  gboolean final;       /* a look at the live thread would add nothing */
} WeftWait;

typedef struct
{
  WeftWakerSource source;
  pid_t tid;
  guint32 stack;
  guint32 name;    /* a string; only for WEFT_WAKER_PROCESS */
  guint32 syscall; /* a string; only for WEFT_WAKER_THREAD */
} WeftWake;

typedef struct
{
  guint32 stack;
  gboolean in_kernel;
  guint32 kernel_stack;
  guint32 file; /* the regular file that its system call works on */
} WeftSample;

typedef struct
{
  pid_t tid;
  pid_t own_tid;     /* in its own pid namespace; 0 until it is needed */
  guint n_lingering; /* earlier owners of its id whose last switch is still to come */
  WeftProcess *process;
  gboolean introduced; /* its start has been written, and its end has not */
  gboolean muted;      /* paused or not shown, so that nothing of what it does is written */
  WeftCounts counts;
  guint32 name;
  guint32 short_name; /* the kernel's, which a new thread inherits, if `name` is a runtime's; else 0 */
  WeftSchedState state;
  guint cpu;
  gint64 since_ns;   /* its last switch, wake-up or loss of state */
  gint64 left_ns;    /* when it last stopped running */
  gint64 ran_ns;     /* in all, until then */
  gint64 found_ns;   /* when /proc listed it, or 0 */
  gint64 sampled_ns; /* its last CPU sample */
  gboolean may_echo; /* it may have both inherited events and been given its own */
  gint64
      forking_until_ns; /* until then, its first child may come of a fork that began before it was watched */
  guint64 *sampler_ids; /* by CPU, to tell those apart; or NULL */
  gboolean has_wait;
  gboolean wait_is_judged; /* for the WeftLongWaitFunc to set; cleared when the thread runs again */
  WeftWait wait;
  gint64 waking_ns; /* when `wake` began, or 0 */
  WeftWake wake;
  guint32 run_delay_ns; /* the low bits of the kernel's total of its ready time, or 0 */
  GList inspection;     /* its link in the queue of threads to look at; data is NULL outside it */

  /* The last call that the kernel could restart under another name. */
  int restartable_call;
  guint32 restartable_pc; /* its low bits */

  /* The call of its last wait, by which a source tells that the next one is in it too. */
  struct
  {
    guint64 registers; /* a hash; 0 once the call has ended */
    guint watch;       /* WeftWatchFacts */
    guint n_sites;
    guint32 sites[WEFT_MAX_SLEEP_SITES]; /* hashes of the kernel's call chains at its sleeps */
  } call;

  /* The last answer of weft_runtimes_poll_sample(). */
  struct
  {
    gint64 due_ns;
    guint32 stack;
  } polled;

  /* When its affinity and cgroup were last polled, and the strings that were last written for them. */
  gint64 placed_ns;
  guint32 cpus;
  guint32 cgroup;
} WeftTask;

/* The arguments must outlive the result, which owns every task and process until it ends. */
WeftTasks *weft_tasks_new (WeftWriter *writer, WeftDefinitions *definitions, WeftStacks *stacks);
void weft_tasks_free (WeftTasks *self);

/* The table begins with this. A task by the low bits of its tid spares most look-ups. */
typedef WeftTask *WeftRecentTasks[WEFT_N_RECENT_TASKS];

WeftTask *weft_tasks_look_up (const WeftTasks *self, pid_t tid);

static inline WeftTask *
weft_tasks_find (const WeftTasks *self, pid_t tid)
{
  WeftTask *task = ((WeftTask *const *) self)[(guint) tid % WEFT_N_RECENT_TASKS];

  if (G_LIKELY (task != NULL && task->tid == tid))
    return task;
  return tid != 0 ? weft_tasks_look_up (self, tid) : NULL;
}

WeftProcess *weft_tasks_find_process (const WeftTasks *self, pid_t pid);
/* Returns: (transfer container): every WeftTask, by process and then by id. */
GPtrArray *weft_tasks_list (const WeftTasks *self);
guint weft_tasks_count (const WeftTasks *self);
/* The values of @iter are each WeftTask, or each WeftProcess, in no order. */
void weft_tasks_iterate_threads (const WeftTasks *self, GHashTableIter *iter);
void weft_tasks_iterate_processes (const WeftTasks *self, GHashTableIter *iter);

/* Shows the processes that are joining. The first process that is shown sets time 0. */
void weft_tasks_reveal (WeftTasks *self, gint64 time_ns);
/* Ends a thread in the recording and leaves it in the table. Its process is leaving from then on, so call it
 * for all its threads at once. */
void weft_tasks_detach (WeftTasks *self, gint64 time_ns, WeftTask *task);
void weft_tasks_detach_process (WeftTasks *self, gint64 time_ns, const WeftProcess *process);
/* TRUE once after any thread was detached. */
gboolean weft_tasks_take_leavers (WeftTasks *self);
/* Returns: (transfer full): the pid_t of the processes that were born unwatched since the last call, or NULL.
 */
GArray *weft_tasks_take_unwatched (WeftTasks *self);
/* Returns, once each, a family whose last process has left the table; or 0. */
pid_t weft_tasks_take_ended_family (WeftTasks *self);

/* 0 until events have reached time 0. */
gint64 weft_tasks_start_ns (const WeftTasks *self);
/* When the last thread ended so far. */
gint64 weft_tasks_last_end_ns (const WeftTasks *self);
/* When the collector last took the CPU from a thread that wanted it, or 0. */
gint64 weft_tasks_displaced_ns (const WeftTasks *self);
/* Says that every event before @time_ns is in. */
void weft_tasks_advance (WeftTasks *self, gint64 time_ns);
/* Writes an event in its place among those of the table, unless it is before time 0. */
void weft_tasks_put (WeftTasks *self, const WeftRecord *record);
/* Passes every event so far on to the writer. */
void weft_tasks_flush (WeftTasks *self);
/* Restates every thread; for a window, with its mappings and placement. */
void weft_tasks_keyframe (WeftTasks *self, gint64 time_ns);
/* Keeps the ids that threads hold, and forgets those that processes have cached. */
void weft_tasks_after_sweep (WeftTasks *self);

/* A thread that /proc lists now. A new process starts with no mappings, in the family of @parent; if that is
 * NULL, it is joining with a family of its own. */
WeftTask *weft_tasks_found (WeftTasks *self, gint64 time_ns, const WeftProcess *parent, pid_t pid, pid_t tid,
                            const char *name);
void weft_tasks_born (WeftTasks *self, gint64 time_ns, WeftTask *parent, pid_t pid, pid_t tid);
/* Frees @task. */
void weft_tasks_end (WeftTasks *self, gint64 time_ns, WeftTask *task, WeftEndReason reason);
/* The last switch of an owner of the id of @task, for a source that cannot tell which: a thread gives up its
 * id before it leaves the CPU. May free @task. */
void weft_tasks_switch_out_dead (WeftTasks *self, gint64 time_ns, WeftTask *task, guint cpu);
void weft_tasks_rename (WeftTasks *self, gint64 time_ns, WeftTask *task, const char *name);
/* Gives it the name that its runtime has for it, from the last event on. */
void weft_tasks_name_in_full (WeftTasks *self, gint64 time_ns, WeftTask *task, const char *name);
void weft_tasks_label (WeftTasks *self, gint64 time_ns, WeftProcess *process, guint32 text, guint32 role);
void weft_tasks_exec (WeftTasks *self, gint64 time_ns, WeftProcess *process, guint cpu, const char *name);
void weft_tasks_map (WeftTasks *self, gint64 time_ns, WeftProcess *process, const WeftMapping *mapping);
void weft_process_notice_libweft (WeftProcess *process, const WeftRegion *region);
/* Says that an address now stands for other code, as a mapping over old code does. */
void weft_tasks_replace_code (WeftTasks *self, WeftProcess *process);
/* Hears of each such change. */
typedef void (*WeftReplacedFunc) (gpointer data, WeftProcess *process);
void weft_tasks_on_replaced_code (WeftTasks *self, WeftReplacedFunc func, gpointer data);
/* Hears of each mapping before it is taken in, and may detach the process. */
typedef void (*WeftMappingFunc) (gpointer data, gint64 time_ns, const WeftProcess *process,
                                 const WeftMapping *mapping);
void weft_tasks_on_mapping (WeftTasks *self, WeftMappingFunc func, gpointer data);

typedef enum
{
  /* These are told once they have happened. */
  WEFT_CHANGE_FOUND,
  WEFT_CHANGE_BORN,
  WEFT_CHANGE_RENAMED,
  WEFT_CHANGE_EXEC,
  WEFT_CHANGE_MAPPED,
  /* These are told before anything of them is written or changed. */
  WEFT_CHANGE_PAUSING, /* or ending its pause */
  WEFT_CHANGE_BEGINNING_EXEC,
  WEFT_CHANGE_DETACHING,
  WEFT_CHANGE_EXITING,
  WEFT_CHANGE_LEAVING,
} WeftChangeKind;

typedef struct
{
  WeftChangeKind kind;
  gint64 time_ns;
  const WeftTask *task;
  const WeftTask *parent;     /* only at a birth */
  const WeftMapping *mapping; /* only when mapped; the task is then the leader */
} WeftChange;

/* Hears of each change to the table, after those that began to listen earlier. */
typedef void (*WeftChangeFunc) (gpointer data, const WeftChange *change);
void weft_tasks_listen (WeftTasks *self, WeftChangeFunc func, gpointer data);
void weft_tasks_stop_listening (WeftTasks *self, gconstpointer data);

void weft_tasks_switch_in (WeftTasks *self, gint64 time_ns, WeftTask *task, guint cpu);
/* A switch-in that may lie a little in the past, for a source that sees only the first step of a wake-up. The
 * growth of @run_delay_ns, which is 0 when unknown, tells when the second was. */
void weft_tasks_resume (WeftTasks *self, gint64 time_ns, WeftTask *task, guint cpu, guint32 run_delay_ns);
/* @next_tid and @next_name are the task that got the CPU, or 0 and NULL. @wait may be NULL. */
void weft_tasks_switch_out (WeftTasks *self, gint64 time_ns, WeftTask *task, guint cpu, WeftSchedState state,
                            pid_t next_tid, const char *next_name, const WeftWait *wait);
void weft_tasks_describe (WeftTasks *self, gint64 time_ns, WeftTask *task, const WeftWait *wait);
/* A wake-up has two steps. Only the first runs in the waker; the kernel counts the thread as ready from the
 * second, which an idle CPU can take many microseconds to reach. */
static inline void
weft_task_begin_wake (WeftTask *task, gint64 time_ns, const WeftWake *wake)
{
  task->waking_ns = time_ns;
  task->wake = *wake;
}

void weft_tasks_wake (WeftTasks *self, gint64 time_ns, WeftTask *task);
void weft_tasks_sample (WeftTasks *self, gint64 time_ns, WeftTask *task, guint cpu, WeftSample sample);
/* For a thread whose state is not known. */
void weft_tasks_set_state (WeftTasks *self, gint64 time_ns, WeftTask *task, WeftSchedState state);

/* Scheduler or lifecycle events were lost. Once events pass @end_ns, no thread's state is known. */
void weft_tasks_lose (WeftTasks *self, gint64 begin_ns, gint64 end_ns, guint64 n_lost);
guint64 weft_tasks_n_lost (const WeftTasks *self);
/* TRUE once after each loss: the table may lack threads and mappings, or hold dead ones. */
gboolean weft_tasks_take_needs_resync (WeftTasks *self);

/* Takes the next thread whose state is not known, or that has been in a wait with no final description since
 * before @blocked_before_ns. */
WeftTask *weft_tasks_take_undescribed (WeftTasks *self, gint64 blocked_before_ns);

/* Hears of a wait that has lasted @length_ns: as it ends, and from each weft_tasks_find_long_waits(). */
typedef void (*WeftLongWaitFunc) (gpointer data, WeftTask *task, gint64 time_ns);
void weft_tasks_on_long_wait (WeftTasks *self, gint64 length_ns, WeftLongWaitFunc func, gpointer data);
void weft_tasks_find_long_waits (WeftTasks *self, gint64 time_ns);

static inline gboolean
weft_task_is_blocked (const WeftTask *task)
{
  return task->state >= WEFT_SCHED_SLEEPING;
}
