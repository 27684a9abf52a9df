/* The programs' state and their rings. Every program that uses the per-CPU state runs with interrupts off, or
 * only touches the marks of interrupt context, so none needs a lock. */
#pragma once

#include "collect/engines/bpf/pieces.bpf.h"

#define WINDOW_WORDS 512
#define WINDOW_BYTES (WINDOW_WORDS * sizeof (__u64))
#define N_MEMOS 256
#define MEMO_WORDS 48
#define MEMO_GROUP 4 /* words that are compared in one go */
#define MIN_WAKE_PERIOD_NS 500000

#define TABLE(name) __builtin_offsetof(WeftBpfTables, name)

WeftBpfShared shared;

typedef struct
{
  __u64 space; /* the address space's key */
  __u64 pc, sp, fp, lr;
  __u64 top;                   /* no frame lies above it */
  __u64 code_start, code_size; /* see WeftRuntimeSetup */
  __u64 hash;
  __u64 window_start;
  __u32 window_size;
  __u32 depth;
  bool notes_fp; /* the last walk from here depended on the frame pointer */
} Walk;

/* A finished walk, and each word of the stack that decided it. */
typedef struct Memo
{
  __u64 key, pc, sp, fp, lr;
  __u64 hash;                /* of the native frames */
  WeftFrameRegisters caller; /* see WeftNote */
  __u32 stack;               /* 0 when the memo is not usable */
  __u32 size;                /* from sp to past the last word */
  __u32 n_words;
  bool uses_fp;
  __u16 offsets[MEMO_WORDS + MEMO_GROUP]; /* from sp */
  __u64 values[MEMO_WORDS + MEMO_GROUP];
} Memo;

/* This and Memo need their tags: an older verifier takes a pointer to a nameless struct for the context. */
typedef struct Cpu
{
  __u32 number;
  __u32 serial;  /* of the next event */
  __u32 limit;   /* there was room up to this one when we last asked */
  __u32 running; /* the kernel's id of the task that we last saw get this CPU */
  __u32 n_hard_interrupts;
  bool in_softirq;
  bool sent_to_self;    /* the task has queued a packet for its own machine */
  bool serves_own_send; /* and this softirq delivers it */
  __u64 woke_collector_ns;
  __u64 clock_offset_ns; /* from the run queue's clock to ours */
  __u64 clock_read_ns;
  struct
  {
    __u64 time_ns, pc, sp;
    __u32 waker, woken;
    __u32 stack; /* 0 unless it is whole and has an id */
  } last_wake;
  WeftBpfEvent event;
  Walk walk;
  /* Were it bytes, clang would load each word byte by byte. */
  __u64 window[WINDOW_WORDS] __attribute__ ((aligned (64)));
  WeftBpfPayload payload;
  union /* follows its header */
  {
    __u64 frames[WEFT_BPF_MAX_FRAMES];
    __u8 bytes[WEFT_BPF_PAYLOAD_BYTES];
    WeftBpfRegisters registers;
    WeftBpfFile file;
  };
  WeftBpfSurvey survey;
} Cpu;

struct
{
  __uint (type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint (max_entries, 1);
  __type (key, __u32);
  __type (value, Cpu);
} cpus SEC (".maps");

/* A ring buffer has one lock, so each CPU has its own for payloads. The collector makes them. */
struct ring
{
  __uint (type, BPF_MAP_TYPE_RINGBUF);
  __uint (max_entries, 1 << 16);
};

struct
{
  __uint (type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
  __uint (max_entries, WEFT_BPF_MAX_CPUS);
  __type (key, __u32);
  __array (values, struct ring);
} rings SEC (".maps");

static __always_inline Cpu *
this_cpu (void)
{
  const __u32 zero = 0;

  return bpf_map_lookup_elem (&cpus, &zero);
}

static __always_inline __u64
find_cached (__u32 table, __u64 key)
{
  WeftBpfCache *cache = piece_at (table);

  return cache != NULL ? weft_bpf_cache_find (cache, key) : 0;
}

static __always_inline WeftBpfCounts *
counts_of (const Cpu *cpu)
{
  return &shared.counts[cpu->number % WEFT_BPF_MAX_CPUS];
}

/* Without the barrier the compiler drops a bound that it can prove, and older verifiers cannot. */
static __always_inline WeftBpfNeed
needs_of_call (__u64 call)
{
  barrier_var (call);
  return shared.needs[call % WEFT_BPF_MAX_CALLS];
}

/* The functions that are not static are verified once, however often they are called.
 * The collector drains on a timer, and is woken only when a ring fills faster. */
__noinline int
put_payload (Cpu *cpu, __u32 type, __u64 key, __u64 value, __u64 size)
{
  __u64 flags = BPF_RB_NO_WAKEUP;
  __u64 wake_bytes;
  void *ring;

  if (cpu == NULL || size > WEFT_BPF_PAYLOAD_BYTES)
    return false;
  ring = bpf_map_lookup_elem (&rings, &(__u32){ cpu->number });
  if (ring == NULL)
    return false;
  /* Samples come at a fixed rate, so they cannot flood the ring while the collector sleeps. */
  wake_bytes =
      cpu->event.type == WEFT_BPF_SAMPLE ? 3 * shared.payloads_wake_bytes : shared.payloads_wake_bytes;
  if (type == WEFT_BPF_PAYLOAD_NUDGE
      || (cpu->event.time_ns - cpu->woke_collector_ns > MIN_WAKE_PERIOD_NS
          && bpf_ringbuf_query (ring, BPF_RB_AVAIL_DATA) >= wake_bytes))
    {
      cpu->woke_collector_ns = cpu->event.time_ns;
      flags = BPF_RB_FORCE_WAKEUP;
    }
  cpu->payload = (WeftBpfPayload){ cpu->serial, type, key, value };
  return bpf_ringbuf_output (ring, &cpu->payload, sizeof cpu->payload + size, flags) == 0;
}

/* Runs eight times a lap, or for each event while the ring is full. */
__noinline int
find_room (Cpu *cpu)
{
  const __u32 n_slots = shared.n_slots;
  __u32 n_waiting;

  if (cpu == NULL)
    return false;
  cpu->number = bpf_get_smp_processor_id ();
  n_waiting = cpu->serial - *(volatile __u32 *) &counts_of (cpu)->n_read;
  if (n_waiting >= n_slots)
    {
      counts_of (cpu)->n_lost_events++;
      return false;
    }
  if (n_waiting >= n_slots / 4)
    put_payload (cpu, WEFT_BPF_PAYLOAD_NUDGE, 0, 0, 0);
  cpu->limit = cpu->serial + (n_slots - n_waiting < n_slots / 8 ? n_slots - n_waiting : n_slots / 8);
  return true;
}

/* NULL when the event is lost. */
static __always_inline WeftBpfEvent *
begin_event (Cpu *cpu, WeftBpfEventType type, __u32 tid, __u64 time_ns)
{
  WeftBpfEvent *event = &cpu->event;

  if (cpu->serial == cpu->limit && !find_room (cpu))
    return NULL;
  event->time_ns = time_ns;
  event->type = type;
  event->tid = tid;
  event->flags = 0;
  event->stack = 0;
  return event;
}

static __always_inline void
put_event (Cpu *cpu)
{
  const __u32 index = cpu->number * shared.n_slots + (cpu->serial & (shared.n_slots - 1));
  WeftBpfEvent *slots = piece_at (TABLE (events) + index * sizeof *slots);

  cpu->event.seal = weft_bpf_seal (&cpu->event, cpu->serial++);
  if (slots != NULL)
    slots[index % (WEFT_BPF_PIECE_BYTES / sizeof *slots)] = cpu->event;
}
