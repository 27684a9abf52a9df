/* What libweft keeps for Trace mode. Every index and pointer is in private memory, so nothing that is written
 * to the area can lead the program astray. */
#pragma once

#include "collect/api/call-area.h"
#include "collect/api/process.h"

#define WEFT_MAX_FRAMES (1u << 17)
#define WEFT_MAX_DEFERRED 4096u

/* One call of a hook. */
typedef struct
{
  uintptr_t function;
  uintptr_t call_site; /* where the function, or the one that it is inlined into, returns to */
  uintptr_t hook_site; /* where the hook returns to */
  uintptr_t sp;        /* the stack pointer there */
} WeftHookCall;

typedef struct
{
  WeftHookCall entry;
  int64_t start_ns; /* or 0 in a pause */
  uint32_t node;
} WeftOpenCall;

typedef struct
{
  WeftHookCall call;
  int64_t time_ns;
  bool is_exit;
} WeftDeferredCall;

typedef struct
{
  uintptr_t function;
  uint32_t parent;
  uint16_t depth;
  uint16_t n_distinct; /* functions from the root to here */
} WeftPathNode;

typedef struct
{
  uintptr_t function;
  uint32_t from;
  uint32_t to;
  uint32_t next; /* in its bucket, or 0 */
} WeftPathEdge;

/* One thread's. */
typedef struct
{
  WeftCallTable *table;
  WeftCallNode *nodes;
  WeftCallBar *bars;
  WeftPathNode *paths;
  WeftPathEdge *edges; /* from 1 */
  uint32_t *buckets;
  uint32_t capacity; /* of nodes, paths, edges and buckets */
  uint32_t n_nodes;
  uint32_t n_edges;
  uint32_t bucket_mask;

  int32_t tid;
  uint32_t session;
  uint32_t epoch;
  bool is_paused;
  int64_t last_ns;
  int64_t idle_ns;        /* the elapsed clock less the CPU clock, as last read */
  int64_t claimed_off_ns; /* the table's, as last read */
  int64_t next_look_ns;   /* for the collector */

  uint32_t bar_head;
  int64_t bars_paid_ns; /* short bars are paid for in time, and this is how far */
  int64_t bars_resume_ns;
  WeftCallBar dropped; /* not yet in the ring */

  uint32_t n_deferred;
  uint32_t depth; /* frames[0] stands for the root */
  WeftOpenCall frames[WEFT_MAX_FRAMES];
  WeftDeferredCall deferred[WEFT_MAX_DEFERRED];
} WeftTracer;

typedef struct
{
  bool has_knocked;
  WeftAreaHeader *area; /* with the calls, or NULL */
  WeftTracer *tracers[WEFT_N_TABLES];
  int32_t owners[WEFT_N_TABLES];
} WeftTracing;

typedef struct
{
  WeftTracer *tracer;
  uintptr_t busy_sp; /* of the hook that is running, or 0 */
  bool is_deferring;
  uint8_t n_refusals; /* a thread that found no table tries again when this wraps around */
} WeftTracedThread;

extern WeftTracing weft_tracing __attribute__ ((visibility ("hidden")));
extern __thread WeftTracedThread weft_traced
    __attribute__ ((visibility ("hidden"), tls_model ("initial-exec")));

static inline int64_t
weft_tracer_clock (clockid_t clock)
{
  struct timespec now;

  clock_gettime (clock, &now);
  return now.tv_sec * INT64_C (1000000000) + now.tv_nsec;
}

static inline int64_t
weft_tracer_now_ns (void)
{
  return weft_tracer_clock (CLOCK_MONOTONIC) - weft_library.clock_offset_ns;
}

/* call-tree.c */
void weft_tracer_clear_tree (WeftTracer *self);
/* The node for a call that weft_tracer_find() does not know, or WEFT_NODE_ROOT if there is no room. */
uint32_t weft_tracer_add (WeftTracer *self, uint32_t from, uintptr_t function);

static inline uint32_t *
weft_tracer_bucket (const WeftTracer *self, uint32_t from, uintptr_t function)
{
  const uint64_t hash = (function ^ (uint64_t) from << 40) * UINT64_C (0x9e3779b97f4a7c15);

  return &self->buckets[hash >> 44 & self->bucket_mask];
}

static inline uint32_t
weft_tracer_find (const WeftTracer *self, uint32_t from, uintptr_t function)
{
  for (uint32_t i = *weft_tracer_bucket (self, from, function); i != 0; i = self->edges[i].next)
    if (self->edges[i].function == function && self->edges[i].from == from)
      return self->edges[i].to;
  return WEFT_NODE_ROOT;
}

/* call-tables.c */
/* Returns the area with its calls, or NULL. */
WeftAreaHeader *weft_tracing_map (void);
/* Gives the thread a table of this session, and has it follow the switches. Returns NULL if there is none. */
WeftTracer *weft_tracer_refresh (void);
/* Gives the time from @from_ns to @to_ns, or else now, to the open call, and learns how much of it was off
 * the CPU. Returns the present time. */
int64_t weft_tracer_charge (WeftTracer *self, int64_t from_ns, int64_t to_ns);
/* In a forked child. */
void weft_tracing_leave_area (void);

/* tracing.c */
/* Before the area goes to @listener: switches tracing on if that collector wants it. */
void weft_tracing_meet (const char *listener, pid_t collector);
/* At the first call of a hook: joins the user's Trace session, if there is one. */
void weft_tracing_knock (void);
/* Switches tracing off if its collector has died, which could not do that itself. */
void weft_tracing_look_for_collector (WeftTracer *tracer);
/* Queues a control, and has it take effect on this process's calls at once. */
bool weft_tracing_control (const WeftRingWriter *writer, WeftEntry entry);
