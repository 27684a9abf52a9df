/* The part of an area that Trace mode uses. It lies beyond WEFT_AREA_BYTES: the threads' switches, a copy of
 * the memory map, and for each thread a tree of its calls and a ring of bars. See docs/architecture.md. */
#pragma once

#include <stdbool.h>

#include "collect/api/area.h"

/* The session of a program that started during the recording. An attach chooses a higher number. */
#define WEFT_TRACE_OWN_SESSION 1u

typedef struct
{
  WeftAreaSwitch counts;
  int32_t tid; /* 0 while it is unused */
  uint32_t reserved;
} WeftThreadSwitch;

typedef enum
{
  WEFT_TABLE_FREE = 0, /* the collector says so, once the thread has ended */
  WEFT_TABLE_OPENING = 1,
  WEFT_TABLE_LIVE = 2,
} WeftTableState;

typedef struct
{
  uint32_t state;
  uint32_t session;
  int32_t tid;
  uint32_t n_nodes;
  int64_t began_ns;
  int64_t last_ns;    /* its last entry or exit */
  uint64_t n_dropped; /* bars, ever */
  uint32_t current;   /* the node that it is in */
  uint32_t bar_head;
  char name[16];
  /* Time since last_ns goes to whichever side moves this past it, so a call that never returns has its time.
   */
  int64_t claimed_ns;
  int64_t claimed_off_ns; /* how much of the collector's claims was off the CPU, ever */
  uint32_t bar_tail;
  uint8_t reserved[44];
} WeftCallTable;

#define WEFT_NODE_ROOT 0u
#define WEFT_NODE_CUT 1u /* stands for callers that found no room */
#define WEFT_NODE_FIRST 2u
#define WEFT_NODE_MAX_DEPTH 500u

/* A function under one chain of callers. The times are exclusive: inclusive ones follow from the tree. */
typedef struct
{
  uint64_t function;
  uint32_t parent; /* an earlier node */
  uint32_t reserved;
  uint64_t n_calls;
  uint64_t self_ns;
  uint64_t off_ns;    /* the part of that off the CPU */
  int64_t entered_ns; /* or 0 in a pause */
} WeftCallNode;

/* A call that has returned; or with WEFT_NODE_ROOT, a stretch in which `depth` bars were dropped. */
typedef struct
{
  int64_t start_ns;
  int64_t end_ns;
  uint32_t node;
  uint32_t depth;
} WeftCallBar;

#define WEFT_N_THREAD_SWITCHES 2048u
#define WEFT_MAPS_BYTES (256u << 10)
#define WEFT_N_TABLES 1024u
#define WEFT_N_LARGE_TABLES 16u
#define WEFT_LARGE_TABLE_NODES (1u << 18)
#define WEFT_SMALL_TABLE_NODES (1u << 13)
#define WEFT_NODES_PER_BAR 4u

typedef struct
{
  WeftThreadSwitch switches[WEFT_N_THREAD_SWITCHES];
  char maps[WEFT_MAPS_BYTES]; /* of a program that joins by itself, and may be gone before it is looked at */
  WeftCallTable tables[WEFT_N_TABLES];
} WeftCallArea;

_Static_assert(sizeof (WeftThreadSwitch) == 24 && sizeof (WeftCallTable) == 128 && sizeof (WeftCallNode) == 48
                   && sizeof (WeftCallBar) == 24,
               "programs that are already built rely on the layout");

#define WEFT_TRACED_AREA_BYTES (WEFT_AREA_BYTES + weft_call_nodes_offset (WEFT_N_TABLES))

static inline WeftCallArea *
weft_call_area (WeftAreaHeader *area)
{
  return (WeftCallArea *) ((uint8_t *) area + WEFT_AREA_BYTES);
}

static inline uint32_t
weft_call_table_capacity (uint32_t index)
{
  return index < WEFT_N_LARGE_TABLES ? WEFT_LARGE_TABLE_NODES : WEFT_SMALL_TABLE_NODES;
}

/* From the WeftCallArea. A table's bars follow its nodes. */
static inline size_t
weft_call_nodes_offset (uint32_t index)
{
  const size_t n_large = index < WEFT_N_LARGE_TABLES ? index : WEFT_N_LARGE_TABLES;
  const size_t n_nodes = n_large * WEFT_LARGE_TABLE_NODES + (index - n_large) * WEFT_SMALL_TABLE_NODES;

  return sizeof (WeftCallArea) + n_nodes * sizeof (WeftCallNode)
         + n_nodes / WEFT_NODES_PER_BAR * sizeof (WeftCallBar);
}

static inline WeftCallNode *
weft_call_nodes (WeftCallArea *calls, uint32_t index)
{
  return (WeftCallNode *) ((uint8_t *) calls + weft_call_nodes_offset (index));
}

/* Moves claimed_ns up to @until_ns, and returns what it was. */
static inline int64_t
weft_call_table_claim (WeftCallTable *table, int64_t until_ns)
{
  int64_t claimed_ns = __atomic_load_n (&table->claimed_ns, __ATOMIC_ACQUIRE);

  /* If this fails, the other side has just claimed about as much. */
  if (claimed_ns < until_ns
      && !__atomic_compare_exchange_n (&table->claimed_ns, &claimed_ns, until_ns, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE))
    return until_ns;
  return claimed_ns;
}

/* A word of a WeftAreaSwitch is a count under a stamp: the time at which the program last changed it. The
 * collector leaves the count alone until its own stream has passed that time, and so knows of the change. */
#define WEFT_COUNT_BITS 24
#define WEFT_COUNT_MAX ((1 << (WEFT_COUNT_BITS - 1)) - 1)
#define WEFT_STAMP_SHIFT 20
#define WEFT_STAMP_PENDING (UINT64_MAX >> WEFT_COUNT_BITS)

static inline int32_t
weft_word_count (uint64_t word)
{
  return (int32_t) ((uint32_t) word << (32 - WEFT_COUNT_BITS)) >> (32 - WEFT_COUNT_BITS);
}

static inline uint64_t
weft_word_new (uint64_t stamp, int32_t count)
{
  count = count > WEFT_COUNT_MAX ? WEFT_COUNT_MAX : count < -WEFT_COUNT_MAX ? -WEFT_COUNT_MAX : count;
  return stamp << WEFT_COUNT_BITS | ((uint32_t) count & ((1u << WEFT_COUNT_BITS) - 1));
}

static inline uint32_t
weft_area_n_switches (const WeftAreaTracing *tracing)
{
  const uint32_t n_switches = __atomic_load_n (&tracing->n_switches, __ATOMIC_ACQUIRE);

  return n_switches < WEFT_N_THREAD_SWITCHES ? n_switches : WEFT_N_THREAD_SWITCHES;
}

/* Raises @count, which others raise too, above @index. */
static inline void
weft_area_cover (uint32_t *count, uint32_t index) // NOLINT(readability-non-const-parameter)
{
  uint32_t seen = __atomic_load_n (count, __ATOMIC_RELAXED);

  for (uint32_t i = 0; i <= index && seen <= index; i++)
    if (__atomic_compare_exchange_n (count, &seen, index + 1, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
      break;
}

/* The switch of a thread, or NULL. With @makes, NULL only when all are in use. */
static inline WeftAreaSwitch *
weft_area_thread_switch (WeftAreaHeader *area, int32_t tid, bool makes)
{
  WeftThreadSwitch *switches = weft_call_area (area)->switches;

  for (uint32_t i = 0, n = weft_area_n_switches (&area->tracing); i < n; i++)
    if (__atomic_load_n (&switches[i].tid, __ATOMIC_ACQUIRE) == tid)
      return &switches[i].counts;
  for (uint32_t i = 0; makes && i < WEFT_N_THREAD_SWITCHES; i++)
    {
      int32_t found = 0;

      if (__atomic_compare_exchange_n (&switches[i].tid, &found, tid, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE)
          || found == tid)
        {
          weft_area_cover (&area->tracing.n_switches, i);
          return &switches[i].counts;
        }
    }
  return NULL;
}

/* Has each thread look at the switches again, at its next entry or exit. */
static inline void
weft_area_tell_change (WeftAreaTracing *tracing, int64_t time_ns)
{
  __atomic_store_n (&tracing->changed_ns, time_ns, __ATOMIC_RELAXED);
  __atomic_fetch_add (&tracing->epoch, 1, __ATOMIC_RELEASE);
}

/* A collector shows that it traces, and that it is paused, by holding a name for each: a program has to know
 * both before its first call, and may not wait for an answer. @id is the collector's pid. The third is the
 * listener of a Trace session, where programs of the user @id join. */
#define WEFT_SIGN_TRACING "tracing"
#define WEFT_SIGN_PAUSED "paused"
#define WEFT_SIGN_JOIN "join"
#define WEFT_SIGN_PREFIX "weft-trace/"

static inline void
weft_sign_name (char name[WEFT_LISTENER_BYTES], const char *sign, unsigned id)
{
  struct stat info;

  snprintf (name, WEFT_LISTENER_BYTES, WEFT_SIGN_PREFIX "%llu/%s/%u",
            stat ("/proc/self/ns/pid", &info) == 0 ? (unsigned long long) info.st_ino : 0, sign, id);
}

/* A program in another pid namespace cannot see the collector's pid, so each listener has the first two too.
 */
static inline void
weft_listener_sign_name (char name[WEFT_LISTENER_BYTES], const char *sign, const char *listener)
{
  snprintf (name, WEFT_LISTENER_BYTES, "%.48s/%s", listener, sign);
}
