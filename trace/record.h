/* The records of a recording. docs/format.md specifies what they mean.
 *
 * Every number in this file is stored: never change or reuse one, and add fields only at the end of a record.
 * A field that a writer did not know reads as 0, so 0 always means "none" or "unknown". */
#pragma once

#include <glib.h>

#define WEFT_FORMAT_MAJOR 1
#define WEFT_FORMAT_MINOR 1

#define WEFT_RECORD_MAX_FIELDS 12
#define WEFT_MAX_STRING_BYTES 65536
#define WEFT_MAX_STACK_DEPTH 512
#define WEFT_MAX_INLINE_DEPTH 64
#define WEFT_MAX_CPUS 8192

typedef enum
{
  WEFT_PART_MAIN = 0,
  WEFT_PART_APP = 1,
  WEFT_PART_KERNEL = 2,
  WEFT_N_PARTS,         /* that every recording has */
  WEFT_PART_EVENTS = 3, /* only once an event provider has been on */
  WEFT_MAX_PARTS
} WeftPart;

typedef enum
{
  /* Definitions in NAME.weft. */
  WEFT_RECORD_PROPERTY = 1,
  WEFT_RECORD_LIMIT = 2,
  WEFT_RECORD_STRING = 3,
  WEFT_RECORD_MODULE = 4,
  WEFT_RECORD_SYMBOL = 5,
  /* Definitions in NAME.app.trace. */
  WEFT_RECORD_LOCATION = 16,
  WEFT_RECORD_STACK = 17,
  WEFT_RECORD_FILE = 18,
  /* Definitions in NAME.krn.trace. */
  WEFT_RECORD_GAP = 24,
  /* Events in NAME.app.trace. */
  WEFT_RECORD_THREAD_START = 32,
  WEFT_RECORD_THREAD_END = 33,
  WEFT_RECORD_THREAD_NAME = 34,
  WEFT_RECORD_EXEC = 35,
  WEFT_RECORD_MAPPING = 36,
  WEFT_RECORD_SAMPLE = 37,
  WEFT_RECORD_MARK = 38,
  WEFT_RECORD_LABEL = 39,
  WEFT_RECORD_GOROUTINES = 44,
  WEFT_RECORD_PLACEMENT = 48,
  WEFT_RECORD_CPU_TIMES = 49,
  WEFT_RECORD_QUOTA = 50,
  WEFT_RECORD_SURVEY = 51,
  WEFT_RECORD_PEER = 52,
  WEFT_RECORD_LISTENER = 53,
  WEFT_RECORD_SERVER = 54,
  WEFT_RECORD_HOLDER = 55,
  WEFT_RECORD_CALL_SUMS = 56,
  WEFT_RECORD_CALL = 57,
  WEFT_RECORD_CALLS_DROPPED = 58,
  /* Events in NAME.krn.trace. */
  WEFT_RECORD_SWITCH_IN = 64,
  WEFT_RECORD_SWITCH_OUT = 65,
  WEFT_RECORD_WAIT = 66,
  WEFT_RECORD_WAKE = 67,
  WEFT_RECORD_STATE = 68,
  WEFT_RECORD_PAUSE = 69,
  /* A definition and an event in NAME.events.trace. */
  WEFT_RECORD_FORMAT = 96,
  WEFT_RECORD_EVENT = 97,
  WEFT_N_RECORD_TYPES
} WeftRecordType;

/* Two stacks need no definition. Every other one grows from one of them, outermost frame first. */
#define WEFT_STACK_NONE 0
#define WEFT_STACK_CUT 1 /* the callers beyond this point could not be found */

typedef enum
{
  WEFT_START_FOUND = 0, /* it was already there; its state is not known yet */
  WEFT_START_BORN = 1,  /* parent_tid created it just now, and it is ready to run */
} WeftStartReason;

typedef enum
{
  WEFT_END_EXITED = 0,
  WEFT_END_DETACHED = 1,
  WEFT_END_MISSED = 2,      /* it was found to be gone after a gap */
  WEFT_END_LAST_SWITCH = 3, /* it exited, and that counts among its switches, as in the imported trace */
} WeftEndReason;

typedef enum
{
  WEFT_SCHED_UNKNOWN = 0,
  WEFT_SCHED_RUNNING = 1,
  WEFT_SCHED_PREEMPTED = 2, /* off the CPU but runnable */
  WEFT_SCHED_WOKEN = 3,     /* runnable after a wait; only in STATE records */
  WEFT_SCHED_SLEEPING = 4,  /* blocked; also when the engine cannot tell which way */
  WEFT_SCHED_UNINTERRUPTIBLE = 5,
  WEFT_SCHED_STOPPED = 6,
} WeftSchedState;

typedef enum
{
  WEFT_WAKER_UNKNOWN = 0,
  WEFT_WAKER_THREAD = 1,  /* a recorded thread */
  WEFT_WAKER_PROCESS = 2, /* a task that is not recorded */
  WEFT_WAKER_INTERRUPT = 3,
} WeftWakerSource;

typedef enum
{
  WEFT_FILE_UNKNOWN = 0,
  WEFT_FILE_REGULAR = 1, /* also folders and block devices */
  WEFT_FILE_PIPE = 2,
  WEFT_FILE_SOCKET = 3,
  WEFT_FILE_TERMINAL = 4,
  WEFT_FILE_DEVICE = 5,    /* any other character device */
  WEFT_FILE_ANONYMOUS = 6, /* eventfd, timerfd and their kin; the name says which */
} WeftFileType;

typedef enum
{
  WEFT_SOCKET_UNKNOWN = 0, /* also for a socketpair, for UDP, and for what is no socket */
  WEFT_SOCKET_LISTENING = 1,
  WEFT_SOCKET_ACCEPTED = 2,  /* the program is the server on it */
  WEFT_SOCKET_CONNECTED = 3, /* the program is the client */
} WeftSocketRole;

typedef enum
{
  WEFT_MARK_INSTANT = 0,
  WEFT_MARK_SPAN_BEGIN = 1,
  WEFT_MARK_SPAN_END = 2, /* of the thread's innermost open span in that series */
  WEFT_MARK_FLAG = 3,
  WEFT_MARK_MESSAGE = 4,
  WEFT_MARK_LOST =
      5, /* `id` marks of this thread were dropped before now, so its open spans have no known end */
} WeftMarkKind;

/* The module of every frame in a kernel stack. */
#define WEFT_KERNEL_MODULE "[kernel]"

/* The `syscall` of a wait that began outside any system call. */
#define WEFT_SYSCALL_PAGE_FAULT "page_fault"
/* And of one in which the thread is stopped, which not every engine can say at the switch. */
#define WEFT_SYSCALL_STOPPED "stopped"
/* And of one in which a cgroup's freezer has stopped it. */
#define WEFT_SYSCALL_FROZEN "frozen"

/* The bits of a wait's operation above the low 32. The call has a timeout, or it is known to have none. */
#define WEFT_OPERATION_TIMED (G_GUINT64_CONSTANT (1) << 32)
#define WEFT_OPERATION_UNTIMED (G_GUINT64_CONSTANT (1) << 33)
/* The thread has not left the system call or page fault of its previous wait. */
#define WEFT_OPERATION_CONTINUES (G_GUINT64_CONSTANT (1) << 34)
/* The futex word holds a thread's state, as in a join from glibc 2.43. The owner was not taken from it. */
#define WEFT_OPERATION_THREAD_STATE (G_GUINT64_CONSTANT (1) << 35)
/* A poll, select or epoll wait watches two or more sockets, of which at least one is a connection. */
#define WEFT_OPERATION_SERVES_MANY (G_GUINT64_CONSTANT (1) << 36)
/* Or it has no descriptor at all, and is a sleep. */
#define WEFT_OPERATION_WATCHES_NOTHING (G_GUINT64_CONSTANT (1) << 37)
/* The wait is for input from a socket that the program connected. It has sent on it since it last received,
 * or is still connecting; or it is known to have sent nothing. */
#define WEFT_OPERATION_AWAITS_REPLY (G_GUINT64_CONSTANT (1) << 38)
#define WEFT_OPERATION_ONLY_LISTENS (G_GUINT64_CONSTANT (1) << 39)
/* The futex word lies in a frame of the C library itself, where nobody else can wake it. */
#define WEFT_OPERATION_PARKED (G_GUINT64_CONSTANT (1) << 48)
/* A language's runtime says that the wait is for a lock, and that `owner` holds it. */
#define WEFT_OPERATION_OWNER_REPORTED (G_GUINT64_CONSTANT (1) << 49)

/* Whether the word of a glibc join lies where a thread keeps its state, and not where it keeps its id. */
static inline gboolean
weft_join_word_is_state (guint64 address)
{
  return address % 16 == 8;
}

/* A wait's stack and cause. It holds for the whole of the thread's present time off the CPU. */
typedef struct
{
  guint64 tid;
  guint64 stack;
  guint64 syscall;   /* string: the system call's name, as on x86-64 */
  guint64 operation; /* futex: its operation; fcntl: its command; and WEFT_OPERATION bits */
  guint64 address;   /* futex: the word's address */
  guint64 data;      /* futex: a data location, when the word lies inside a module */
  guint64 file;      /* what the call's descriptor referred to; a poll's one connection, or its listener */
  guint64 owner;     /* futex: the tid that the lock named as its owner, or the joined tid */
  guint64 reason;    /* string: a runtime's own word for the wait. `address` and `owner` are then its too. */
  guint64 object;    /* string: its name for what is waited for */
  guint64 own_owner; /* an `owner` in another process, by the id that the program knows it by */
  guint64 kernel_stack; /* only where it is uninterruptible */
} WeftWaitFields;

typedef enum
{
  WEFT_GOROUTINE_PARKED = 0,
  WEFT_GOROUTINE_RUNNING = 1,
  WEFT_GOROUTINE_RUNNABLE = 2,
  WEFT_GOROUTINE_IN_SYSCALL = 3, /* or in C code */
  WEFT_GOROUTINE_SENDING = 4,    /* parked until a channel has room, alone or in a select */
} WeftGoroutineState;

/* Goroutines that are alike. Those of one process at one time are a sample. */
typedef struct
{
  guint64 pid;
  guint64 length_ns; /* the time before it that the sample stands for */
  guint64 start;     /* a stack of one frame: the function that they were started with */
  guint64 stack;
  guint64 state;
  guint64 address; /* of the semaphore or channel */
  guint64 count;
  guint64 n_still;  /* of them have not run since the last look at them */
  guint64 n_moved;  /* have; the rest are seen for the first time */
  guint64 stood_ns; /* the longest that one is known to have been there */
} WeftGoroutineFields;

/* What the instructions around a location do. */
typedef enum
{
  WEFT_LOOP_NONE = 0,
  WEFT_LOOP_TRIES = 1,             /* a spin lock's loop, which a free lock passes through once */
  WEFT_LOOP_WAITS = 2,             /* a spin loop that takes time only while it waits */
  WEFT_LOOP_TRIES_THEN_PAUSES = 3, /* a spin lock's try, whose failure leads to a pause */
} WeftSpinLoop;

typedef struct
{
  WeftRecordType type;
  gint64 time_ns;    /* events only: CLOCK_MONOTONIC when writing, from the recording's start when reading */
  const char *bytes; /* not terminated; a reader's bytes last until its next record */
  gsize n_bytes;
  union
  {
    guint64 fields[WEFT_RECORD_MAX_FIELDS];

    /* PROPERTY has only bytes, "key=value". LIMIT has only bytes, a sentence. */
    struct
    {
      guint64 id;
    } string; /* and bytes */
    struct
    {
      guint64 id, path, build_id, segments, is_go;
    } module;
    /* One per frame at a location, innermost first; depth 0 replaces what was known. */
    struct
    {
      guint64 location, depth, name, file, line, displacement, loop;
    } symbol;
    /* For code, offset is a file offset inside the instruction; for data, an ELF virtual address. */
    struct
    {
      guint64 id, module, offset, is_data, is_signal_return;
    } location;
    struct
    {
      guint64 id, caller, location;
    } stack;
    struct
    {
      guint64 id, type, name, device, inode, role;
    } file;
    struct
    {
      guint64 begin_ns, end_ns, n_lost;
    } gap;

    struct
    {
      guint64 tid, pid, name, reason, parent_tid;
    } thread_start;
    struct
    {
      guint64 tid, reason;
    } thread_end;
    struct
    {
      guint64 tid, name;
    } thread_name;
    struct
    {
      guint64 pid, name;
    } exec;
    /* Both are strings. `role` is 0 unless the text also names the file that the process works on. */
    struct
    {
      guint64 pid, text, role;
    } label;
    struct
    {
      guint64 pid, start, size, offset, module;
    } mapping;
    struct
    {
      guint64 tid, cpu, stack, in_kernel, kernel_stack, file;
    } sample;
    WeftGoroutineFields goroutines;
    /* The tid is 0 for a mark from outside the program. The id is the bits of an int; the series is a string.
     */
    struct
    {
      guint64 tid, id, kind, series, category, importance;
    } mark; /* and bytes, its text */
    /* Both are strings. */
    struct
    {
      guint64 tid, cpus, cgroup;
    } placement;
    /* This and the next tell of the `length_ns` before them. */
    struct
    {
      guint64 cpu, length_ns, idle_ns, stolen_ns;
    } cpu_times;
    /* The quota is that of `limiter`, which is `cgroup` or an ancestor. Both are strings. */
    struct
    {
      guint64 cgroup, limiter, quota_us, period_us, length_ns, n_periods, n_throttled, throttled_ns;
    } quota;
    /* SURVEY has no fields: it is a look at the TCP sockets, and these three tell what that saw. Names are
     * strings. */
    struct
    {
      guint64 pid, name, n_awaiting, awaited_ns, longest_ns, n_answered, n_unheard, n_held_back;
    } peer;
    struct
    {
      guint64 pid, name, n_queued, max_queued, n_owed, owed_ns, n_accepted;
    } listener;
    /* The process on this machine that listens at the peer `name`. */
    struct
    {
      guint64 pid, name, process;
    } server;
    /* One of the `count` processes that could end the present wait of `tid`, as of `age_ns` ago. The name is
     * a string, and only set for one that is not recorded. */
    struct
    {
      guint64 tid, pid, name, index, count, age_ns;
    } holder;
    /* What the innermost function of `stack` gained under those callers in the last `length_ns`. */
    struct
    {
      guint64 tid, stack, length_ns, n_calls, self_ns, self_cpu_ns;
    } call_sums;
    /* This and the next ended `age_ns` before their record. */
    struct
    {
      guint64 tid, stack, length_ns, age_ns, depth, is_open;
    } call;
    struct
    {
      guint64 tid, count, length_ns, age_ns;
    } calls_dropped;

    struct
    {
      guint64 tid, cpu;
    } switch_in;
    /* next_tid and next_name say who displaced a preempted thread; the name is set only for another process.
     */
    struct
    {
      guint64 tid, cpu, state, next_tid, next_name;
    } switch_out;
    WeftWaitFields wait;
    struct
    {
      guint64 tid, source, waker_tid, waker_stack, waker_name, lead_us, waker_syscall;
    } wake;
    struct
    {
      guint64 tid, state, cpu;
    } state;
    struct
    {
      guint64 tid, paused;
    } pause;

    /* The name is a string, as in "sched:sched_switch". */
    struct
    {
      guint64 id, name;
    } format; /* and bytes, a tracepoint's format text */
    /* The kind is a WeftEventKind, the object a string and the error an errno. The time is its end. */
    struct
    {
      guint64 tid, kind, object, size, latency_ns, value, error, format;
    } event; /* and bytes: a tracepoint's record, or a marker's text */
  };
} WeftRecord;

typedef void (*WeftRecordFunc) (gpointer data, const WeftRecord *record);

/* How the LIMIT begins that `weft symbolize` can put out of date. */
#define WEFT_LIMIT_UNREADABLE "Some code has no names, and stacks end there"
/* The same for one that it takes away, which goes on with the path of a module and a closing quote. */
#define WEFT_LIMIT_NO_LINES "Some code has no source lines yet (first: “"

#define WEFT_ENGINE_IMPORT "import"

/* Keys of PROPERTY records. Numbers are decimal. The last value of a key counts. */
#define WEFT_PROPERTY_START "start_ns" /* CLOCK_MONOTONIC at time 0 */
#define WEFT_PROPERTY_DATE "date"      /* the same moment in ISO 8601 */
#define WEFT_PROPERTY_VERSION "version"
#define WEFT_PROPERTY_HOST "host"
#define WEFT_PROPERTY_KERNEL "kernel"
#define WEFT_PROPERTY_ARCH "arch"
#define WEFT_PROPERTY_CPUS "cpus"
#define WEFT_PROPERTY_COMMAND "command"
/* 1: the command is whole because the user asked for that; 0: it is elided. Readers elide one without this.
 */
#define WEFT_PROPERTY_FULL_COMMAND "full_command"
#define WEFT_PROPERTY_ATTACHED "attached" /* 0 or 1 */
#define WEFT_PROPERTY_MODE "mode"
#define WEFT_PROPERTY_ENGINE "engine"
#define WEFT_PROPERTY_WAKEUPS "wakeups"     /* 1 when the engine sees wake-ups */
#define WEFT_PROPERTY_FREQUENCY "frequency" /* 0 unless samples come by the clock */
/* What a sample is; see trace/sampling.h. Without these it is CPU time, at `frequency`. */
#define WEFT_PROPERTY_SAMPLE_TRIGGER "sample_trigger"
#define WEFT_PROPERTY_SAMPLE_EVENT "sample_event"
#define WEFT_PROPERTY_SAMPLE_PERIOD "sample_period"
#define WEFT_PROPERTY_SAMPLE_UNIT "sample_unit"
#define WEFT_PROPERTY_SAMPLE_LABEL "sample_label"
#define WEFT_PROPERTY_THROTTLES "sample_throttles" /* how often the kernel paused sampling */
#define WEFT_PROPERTY_IN_MEMORY "in_memory" /* 1: a flight recorder holds the events, and has saved none */
#define WEFT_PROPERTY_TRIGGER_TID "trigger_tid" /* this thread's wait set off the snapshot */
#define WEFT_PROPERTY_PROVIDERS "providers"     /* that have been on, so there is a NAME.events.trace */
/* Of an imported trace's sched_switch events: all, those out of the idle task, and those that no lane shows.
 */
#define WEFT_PROPERTY_SWITCHES "sched_switches"
#define WEFT_PROPERTY_IDLE_SWITCHES "idle_switches"
#define WEFT_PROPERTY_SKIPPED_SWITCHES "skipped_switches"
#define WEFT_PROPERTY_LOST_STACKS "lost_stacks"
#define WEFT_PROPERTY_LATE_RECORDS "late_records"
#define WEFT_PROPERTY_COLLECTOR_CPU "collector_cpu_ns"
#define WEFT_PROPERTY_COLLECTOR_MEMORY "collector_memory_bytes"
