/* What the BPF programs and the collector share. Both sides compile it, and none of it is stored. */
#pragma once

#include "collect/kernel/watch-rule.h"
#include "collect/runtimes/note.h"
#include "collect/unwind/unwind-rule.h"

#define WEFT_BPF_MAX_PIDS (1u << 22) /* the kernel's own limit */
/* Clearing a piece takes up to 3.5 ms, in a virtual machine whose host has taken the pages back. */
#define WEFT_BPF_PIECE_BYTES (1u << 20)
#define WEFT_BPF_MAX_PIECES 2048
#define WEFT_BPF_MAX_CPUS 2048
#define WEFT_BPF_MAX_CALLS 1024
#define WEFT_BPF_MAX_FRAMES 512
#define WEFT_BPF_MAX_KERNEL_FRAMES 32
#define WEFT_BPF_N_CODE_SLOTS 65536
#define WEFT_BPF_PAYLOAD_BYTES 4096
#define WEFT_BPF_MAX_COPY_PAYLOADS 32
#define WEFT_BPF_AGE_UNIT_NS 4
#define WEFT_BPF_NAME_BYTES 16
#define WEFT_BPF_FUNCTION_BYTES 128
#define WEFT_BPF_N_SETS (1u << 15)
#define WEFT_BPF_N_WANTED 1024
#define WEFT_BPF_MAX_SETUPS 4096
#define WEFT_BPF_FIRST_WAIT_WORD 2
#define WEFT_BPF_N_COMMANDS 128
#define WEFT_BPF_COMMAND_BYTES 2048
#define WEFT_BPF_N_WORDS 34 /* of saved registers, enough for either architecture */

/* The collector's values for the same things; it asserts that they agree. */
#define WEFT_BPF_STACK_CUT 1
#define WEFT_BPF_CALL_UNKNOWN (-2)
#define WEFT_BPF_CALL_FROZEN (-3)
typedef enum
{
  WEFT_BPF_RUNNING = 1,
  WEFT_BPF_PREEMPTED = 2,
  WEFT_BPF_SLEEPING = 4,
  WEFT_BPF_UNINTERRUPTIBLE = 5,
  WEFT_BPF_STOPPED = 6,
  WEFT_BPF_DEAD = 100,
} WeftBpfState;

typedef enum
{
  WEFT_BPF_SWITCH, /* tid left the CPU and other got it; either may be no target */
  WEFT_BPF_WAKING, /* other began to wake tid */
  WEFT_BPF_RESUME, /* tid has had the CPU for `other` ns, and the switch was not seen */
  WEFT_BPF_SAMPLE,
  WEFT_BPF_WAIT_WORDS, /* a runtime's, about the switch of tid that comes next on this CPU */
} WeftBpfEventType;

typedef enum
{
  WEFT_BPF_WHOLE_STACK = 1,
  WEFT_BPF_FRAMES_IN_PAYLOADS = 2,
  WEFT_BPF_RAW_STACK_IN_PAYLOADS = 4,
  WEFT_BPF_FILE_IN_PAYLOADS = 8,
  WEFT_BPF_KERNEL_FRAMES_IN_PAYLOADS = 128,
  WEFT_BPF_HAS_PAYLOADS = WEFT_BPF_KERNEL_FRAMES_IN_PAYLOADS | WEFT_BPF_FRAMES_IN_PAYLOADS
                          | WEFT_BPF_RAW_STACK_IN_PAYLOADS | WEFT_BPF_FILE_IN_PAYLOADS,
  WEFT_BPF_IN_INTERRUPT = 16, /* of a waking */
  WEFT_BPF_TO_NO_TARGET = 16, /* of a switch */
  WEFT_BPF_IN_KERNEL = 32,    /* of a sample */
  WEFT_BPF_HAS_OWN_IDS = 32,  /* of a wait that may name a thread: that id is from another pid namespace */
  WEFT_BPF_STAYED_IN_KERNEL = 64, /* since the thread's last switch-out */
} WeftBpfFlag;

typedef enum
{
  WEFT_BPF_UNMARKED,
  WEFT_BPF_MARKED, /* and so is each child that it has from now on */
  WEFT_BPF_MARKED_ALONE,
} WeftBpfMark;

/* What a wait in a system call needs beyond the first four arguments. */
typedef enum
{
  WEFT_BPF_NEEDS_FILE = 1,
  WEFT_BPF_NEEDS_ARGUMENT_4 = 2,
  WEFT_BPF_NEEDS_FIRST_WORD = 3, /* of a futex_waitv; it takes the place of the first argument */
  WEFT_BPF_NEEDS_INPUT = 4,      /* the file, which it reads */
  WEFT_BPF_NEEDS_POLL = 5,       /* this and the rest: what it watches */
  WEFT_BPF_NEEDS_SELECT = 6,
  WEFT_BPF_NEEDS_EPOLL = 7,
} WeftBpfNeed;

/* What the kernel keeps of how a socket came to be. */
typedef enum
{
  WEFT_BPF_SOCKET_LISTENS = 1,
  WEFT_BPF_SOCKET_HAS_BACKLOG = 2, /* an accepted one inherits that of its listener */
  WEFT_BPF_SOCKET_BOUND_BY_CONNECT = 4,
  WEFT_BPF_SOCKET_HAS_PEER = 8, /* this and the rest are for unix sockets */
  WEFT_BPF_SOCKET_CHOSE_ADDRESS = 16,
  WEFT_BPF_SOCKET_PEER_CHOSE_ADDRESS = 32,
} WeftBpfSocketFact;

/* One cache line. */
typedef union
{
  struct
  {
    __u64 time_ns;
    __u8 type;
    __u8 state;
    __u8 flags;
    __u32 tid;
    __u32 other;
    __u32 stack;
    __u32 run_delay_ns; /* of the thread that got the CPU: the low bits of its total ready time, or 0 */
    __s16 call;
    __u16 age; /* of a switch by the scheduler's own clock, in WEFT_BPF_AGE_UNIT_NS */
    union
    {
      char name[WEFT_BPF_NAME_BYTES]; /* of other, where that is no target, at a preemption or a waking */
      struct
      {
        union
        {
          __u32 file;
          __u32 late_argument; /* the fourth, or the fifth where that is needed */
        };
        union
        {
          __u32 mutex_owner;
          struct
          {
            __u16 n_transfers; /* with a file: the reads and writes that the thread has finished */
            __u8 watch;        /* WeftWatchFacts */
          };
        };
        __u32 pc; /* the low bits, like all arguments but the first */
        union
        {
          __u32 argument_1;
          __u32 timeout; /* of a select or an epoll wait */
        };
      };
    };
    __u64 argument_0;
    __u32 argument_2;
    __u32 seal;
  };
  __u64 words[8];
} WeftBpfEvent;
_Static_assert(sizeof (WeftBpfEvent) == 64, "an event is one cache line");

/* Events go into a plain array, a ring for each CPU, because that takes no lock, call or memory barrier. A
 * slot holds the CPU's event number @serial once its seal says so; half written, or from the last lap, it
 * does not. */
static inline __u32
weft_bpf_seal (const WeftBpfEvent *event, __u32 serial)
{
  const __u64 *words = event->words;
  const __u64 sum = words[0] + 3 * words[1] + 5 * words[2] + 9 * words[3] + 17 * words[4] + 33 * words[5]
                    + 65 * words[6] + event->argument_2;

  return ((sum * 0x9e3779b97f4a7c15ULL) >> 32) ^ ~serial;
}

typedef struct
{
  __u32 n_read; /* the collector's; the other two are the programs' */
  __u64 n_lost_events;
  __u64 n_lost_stacks;
} __attribute__ ((aligned (64))) WeftBpfCounts;

/* Whatever is large, or new to the collector, goes ahead of its event on a BPF ring buffer. */
typedef enum
{
  WEFT_BPF_PAYLOAD_FRAMES,        /* addresses, innermost first; the value has WeftBpfWalkFlags */
  WEFT_BPF_PAYLOAD_REGISTERS,     /* WeftBpfRegisters; the key is the address space's */
  WEFT_BPF_PAYLOAD_MEMORY,        /* stack bytes; the value is their distance from the stack pointer */
  WEFT_BPF_PAYLOAD_NUDGE,         /* nothing; it only wakes the collector */
  WEFT_BPF_PAYLOAD_FILE,          /* WeftBpfFile, cut after its path */
  WEFT_BPF_PAYLOAD_DETAIL,        /* a runtime's; the value is its own key */
  WEFT_BPF_PAYLOAD_NOTE,          /* a runtime's words */
  WEFT_BPF_PAYLOAD_KERNEL_FRAMES, /* addresses, innermost first */
} WeftBpfPayloadType;

typedef enum
{
  WEFT_BPF_WALK_IS_WHOLE = 1,
  WEFT_BPF_WALK_HAS_NOTE = 2,
} WeftBpfWalkFlag;

typedef struct
{
  __u32 serial;
  __u32 type;
  __u64 key;
  __u64 value;
} WeftBpfPayload;

typedef struct
{
  __u64 missed; /* the address that had no rule */
  __u64 words[WEFT_BPF_N_WORDS];
} WeftBpfRegisters;

#define WEFT_BPF_PATH_BYTES 2048
#define WEFT_BPF_COMPONENT_BYTES 256

/* An older verifier needs the tag. */
typedef struct WeftBpfFile
{
  __u64 inode;
  __u32 device; /* in the kernel's encoding, like the next */
  __u32 special_device;
  __u16 mode;
  __u16 family; /* of a socket, like the four that follow and the addresses */
  __u16 protocol;
  __u16 local_port;
  __u16 peer_port;   /* in network order */
  __u8 socket_facts; /* WeftBpfSocketFacts */
  __u8 path_is_whole;
  __u32 path_size;
  __u8 local[16];
  __u8 peer[16];
  /* Terminated components, innermost first; or the address of a unix socket. */
  char path[WEFT_BPF_PATH_BYTES + WEFT_BPF_COMPONENT_BYTES];
} WeftBpfFile;

/* What the task iterator says about a thread. */
typedef struct
{
  __u32 pid;
  __u32 tid;
  __u32 state;
  __u32 cpu;
  __s32 call;
  __u32 watch;      /* WeftWatchFacts, of a read or an epoll wait */
  __s32 watched_fd; /* the socket that stands for an epoll wait, or -1 */
  __u64 arguments[5];
  __u64 words[WEFT_BPF_N_WORDS];
} WeftBpfThread;

/* A cache that only the collector writes, without a lock. An entry holds its key only mixed with its value,
 * so one that is read half written matches nothing. */
typedef struct
{
  struct
  {
    __u64 check; /* key ^ value */
    __u64 value;
  } ways[2];
} WeftBpfSet;

typedef struct
{
  WeftBpfSet sets[WEFT_BPF_N_SETS];
} WeftBpfCache;

#define WEFT_BPF_ID_IS_WHOLE (1ULL << 32)
#define WEFT_BPF_ID_IS_CLIENT (1ULL << 32) /* of a socket that the program connected */

#define WEFT_BPF_MAX_PENDING 32
#define WEFT_BPF_N_CROWDS 64

typedef struct
{
  __u64 item, file;
} WeftBpfWitness;

/* An epoll set serves many for as long as these two items are in it. */
typedef struct
{
  __u64 set;
  WeftBpfWitness witnesses[2];
} WeftBpfCrowd;

/* The programs' room for going through what a wait watches. An older verifier needs the tag. */
typedef struct WeftBpfSurvey
{
  WeftTally tally;
  struct
  {
    __u64 sets[3];
    __u64 wanted, inputs; /* in the last word that was read */
    __u32 n_bits, n_read;
  } select;
  struct
  {
    WeftBpfCrowd crowd;
    __u64 n_pending;
    __u64 pending[WEFT_BPF_MAX_PENDING]; /* nodes of its tree */
  } epoll;
  WeftBpfCrowd crowds[WEFT_BPF_N_CROWDS];
} WeftBpfSurvey;

/* A new generation forgets a process's rules and stacks. */
typedef struct
{
  __u32 generation;
  __u32 n_pages; /* of executable memory, when last seen */
} WeftBpfCode;

/* A target's command line at its exec, for one that ends before the collector can look. */
typedef struct
{
  __u64 time_ns; /* 0 while it is being written */
  __u32 pid;     /* as the collector sees it */
  __u32 size;
  char bytes[WEFT_BPF_COMMAND_BYTES];
} WeftBpfCommand;

/* What is too large for one map, and so lies in pieces. */
typedef struct
{
  __u8 marks[WEFT_BPF_MAX_PIDS]; /* by the kernel's own process ids */
  WeftBpfCache rules;            /* address space and address -> WeftUnwindRule */
  WeftBpfCache ids;              /* the hash of a stack or a file -> its id */
  WeftBpfEvent events[];         /* the ring of each CPU in turn */
} WeftBpfTables;

_Static_assert(sizeof (WeftBpfCache) == WEFT_BPF_PIECE_BYTES, "a cache is one piece");

/* The programs' one global variable, which the collector maps. */
typedef struct
{
  WeftBpfCode code[WEFT_BPF_N_CODE_SLOTS]; /* by the kernel's own process ids */
  __u32 ids_generation;                    /* rises after `ids` is emptied, which ends the memos too */
  __u32 generation;                        /* added to that of every process */
  __u32 wanted_pids[WEFT_BPF_N_WANTED]; /* for the task iterator, as the collector sees them; each by its low
                                           bits */
  __u32 wanted_mark;                    /* what the iterator puts into `marks` */
  __u32 has_setups;                     /* rises after a runtime has published or withdrawn one */
  __u32 pid_level;                      /* of the collector's pid namespace */
  __u64 pid_namespace;
  __u64 address_mask;                           /* for return addresses */
  __u32 n_slots;                                /* in each ring of events; a power of two */
  __u32 payloads_wake_bytes;                    /* the collector is woken when this much is waiting */
  __u8 needs[WEFT_BPF_MAX_CALLS];               /* each a WeftBpfNeed, or 0 */
  WeftBpfCommand commands[WEFT_BPF_N_COMMANDS]; /* by the low bits of the pid */
  WeftBpfCounts counts[WEFT_BPF_MAX_CPUS];
  __u32 tick_us;
  char function[WEFT_BPF_FUNCTION_BYTES]; /* the answer of name_address() */
  WeftBpfSurvey survey;                   /* the task iterator's */
} WeftBpfShared;

static inline __u64
weft_bpf_mix (__u64 hash, __u64 value)
{
  hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
  return hash ^ (hash >> 32);
}

static inline WeftBpfSet *
weft_bpf_cache_set (WeftBpfCache *cache, __u64 key)
{
  return &cache->sets[key % WEFT_BPF_N_SETS];
}

/* @space is well mixed already, and each step of a walk waits for this. */
static inline __u64
weft_bpf_rule_key (__u64 space, __u64 address)
{
  return space ^ address;
}

/* 0 when the key is not there. */
static inline __u64
weft_bpf_cache_find (WeftBpfCache *cache, __u64 key)
{
  const volatile WeftBpfSet *set = weft_bpf_cache_set (cache, key);
  __u64 value = set->ways[0].value;

  if ((set->ways[0].check ^ value) == key)
    return value;
  value = set->ways[1].value;
  return (set->ways[1].check ^ value) == key ? value : 0;
}

typedef union
{
  WeftUnwindRule rule;
  __u64 bits;
} WeftBpfRule;
