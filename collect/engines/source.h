/* What a scheduler source is, and what it has to work with. */
#pragma once

#include "collect/engines/orderer.h"
#include "collect/target/files.h"
#include "collect/target/runtimes.h"
#include "collect/target/waits.h"
#include "trace/mode.h"

typedef struct WeftInspector WeftInspector;
typedef struct WeftSampler WeftSampler;
typedef struct WeftProviders WeftProviders;

/* The recorder owns all of this. */
typedef struct
{
  WeftWriter *writer;
  WeftDefinitions *definitions;
  WeftStacks *stacks;
  WeftJits *jits;
  WeftTasks *tasks;
  WeftRuntimes *runtimes;
  WeftWaits *waits;
  WeftFiles *files;
  WeftOrderer *orderer;
  WeftProviders *providers;
  GArray *cpus;                 /* int: those online at the start */
  GPtrArray *perf_rings;        /* every WeftPerfRings; each adds and removes itself */
  guint64 n_thread_descriptors; /* that they hold for single threads */
  WeftMode mode;
  WeftSampler *sampler;
  guint frequency_hz; /* 0 when the samples come from `sampler` instead */
  guint64 n_throttles;
  gsize ring_bytes;       /* for every ring, or 0 to let each source choose */
  guint64 n_buffer_bytes; /* of all rings; each adds its own */
  guint64 n_lost_stacks;  /* sources add to it */
  guint n_privileged_execs;
  gboolean awaits_mappings; /* /proc has yet to list those of some process */
  gboolean mappings_denied;
  /* Whether a program's call at the global level acts there, and not just on its process. NULL says yes. */
  gboolean (*may_act_globally) (gpointer data, const WeftProcess *caller, gboolean nests);
  gpointer policy_data;
} WeftSourceContext;

typedef enum
{
  WEFT_WATCH_OK,
  WEFT_WATCH_GONE,    /* the thread has exited */
  WEFT_WATCH_SKIPPED, /* it cannot be recorded; `finish` will say so */
  WEFT_WATCH_FAILED,
} WeftWatchResult;

/* A thread to watch, with the threads that it creates and, unless @is_alone, the processes. */
typedef struct
{
  pid_t pid;
  pid_t tid;
  pid_t family; /* its events are closed when that ends */
  gboolean is_alone;
} WeftWatch;

typedef struct
{
  const char *engine;
  gboolean sees_wakeups;
  gint64 period_ns; /* how often its rings want draining when they are not filling */
  /* Leaves nothing behind. The error says what is missing. */
  gboolean (*probe) (GError **error);
  /* Adds its rings to the orderer. Returns its state, or NULL with @error set. */
  gpointer (*start) (WeftSourceContext *context, GError **error);
  /* Comes before `watch`, for a source that takes many processes at once. @pids are pid_t. May be NULL. */
  gboolean (*prepare) (gpointer state, const GArray *pids, gboolean are_alone, GError **error);
  /* Records a thread from now on. */
  WeftWatchResult (*watch) (gpointer state, const WeftWatch *thread, GError **error);
  /* Takes up a new `frequency_hz`, before the first target. May be NULL. */
  gboolean (*retime) (gpointer state, GError **error);
  /* Opens anew what it has on each CPU beside its perf rings, since one has come back online. May be NULL. */
  gboolean (*restore_cpus) (gpointer state, GError **error);
  /* Stops recording processes, beyond the closing of their families' perf events. May be NULL. */
  void (*unwatch) (gpointer state, const GArray *pids);
  /* Once the processes that were prepared last are in the table: says what their threads were doing. May be
   * NULL. */
  void (*survey) (gpointer state, WeftInspector *inspector);
  /* Copies the start of the command line that @pid had at an exec since @since_ns, and returns its size; or
   * 0. May be NULL. */
  gsize (*recall_command) (gpointer state, pid_t pid, gint64 since_ns, char *buffer, gsize size);
  /* Empties its caches of ids, after weft_definitions_sweep(). May be NULL. */
  void (*forget_ids) (gpointer state);
  /* At the end, and for each snapshot: writes what the recording lacks. May be NULL. */
  void (*finish) (gpointer state);
  /* Frees the state and everything that it holds in the kernel. */
  void (*stop) (gpointer state);
} WeftSourceOps;

/* One more than the highest CPU number. */
guint weft_source_cpu_limit (const WeftSourceContext *context);
/* The size for a ring on each CPU: the user's, or @wanted, or less on a large machine. */
gsize weft_source_ring_bytes (const WeftSourceContext *context, gsize wanted);

extern const WeftSourceOps weft_bpf_source;
extern const WeftSourceOps weft_perf_sched_source;
extern const WeftSourceOps weft_perf_user_source;
