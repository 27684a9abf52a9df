/* One thing that is wrong with the program, in numbers. docs/findings.md says what each kind means. */
#pragma once

#include "analyze/goroutines/goroutines.h"
#include "analyze/graph/wait-for.h"
#include "analyze/stacks/hot-spot.h"
#include "analyze/stacks/shares.h"
#include "analyze/timeline/run-queue.h"
#include "analyze/waits/sockets.h"
#include "analyze/waits/spins.h"
#include "analyze/waits/waits.h"

typedef struct WeftDiagnosis WeftDiagnosis;

typedef enum
{
  WEFT_FINDING_DEADLOCK,
  WEFT_FINDING_HANG,
  WEFT_FINDING_LOCK_CONTENTION,
  WEFT_FINDING_LOCK_CONVOY,
  WEFT_FINDING_SPINNING,
  WEFT_FINDING_OVERSUBSCRIPTION,
  WEFT_FINDING_CPU_THROTTLING,
  WEFT_FINDING_UNEVEN_WORK,
  WEFT_FINDING_BOTTLENECK_THREAD,
  WEFT_FINDING_SLOW_IO,
  WEFT_FINDING_SLEEP_POLLING,
  WEFT_FINDING_THUNDERING_HERD,
  WEFT_FINDING_LOOP_STALL,
  WEFT_FINDING_SLOW_PEER,
  WEFT_FINDING_GC_PAUSES,
  WEFT_N_FINDING_KINDS
} WeftFindingKind;

/* Also a hang. */
typedef struct
{
  gint64 since_ns; /* when the cycle closed, or the first thread got stuck */
  gint64 until_ns;
  const WeftThread *behind; /* one of those that are stuck behind it, or NULL */
  guint n_behind;
  gboolean has_clients; /* one for each of its threads waits for an answer */
} WeftDeadlock;

/* One lock, or several of an array or of the heap that are waited for in the same code. */
typedef struct
{
  guint n_locks;
  guint64 count; /* this and the next five are of the WeftLocks' own */
  guint64 n_releases;
  gint64 wait_ns;
  gint64 handoff_ns;
  gint64 ready_ns;
  gint64 max_ns;

  gint64 threads_wait_ns;  /* the part of wait_ns of the finding's threads */
  gint64 threads_alive_ns; /* their time in the range, less pauses */

  const WeftStack *holder; /* a release by the code with the most blame; NULL if none is known */
  guint holder_depth;      /* 2 when every release is in one wrapper, so that its caller tells more; else 1 */
  gint64 blamed_ns;
  const WeftLockDelay *delay; /* what the holder mostly waits for itself, or NULL */
  gboolean starves_writer;    /* readers hold it without a break */
} WeftContention;

typedef struct
{
  WeftSpinClass class; /* of the stack that shows it best */
  const WeftStack *stack;
  gint64 asleep_ns; /* on locks, beside the spinning */
} WeftSpinning;

typedef struct
{
  WeftReadyReason reason; /* the costliest */
  gint64 by_reason_ns[WEFT_N_READY_REASONS];
  gint64 queued_ns;             /* their sum */
  double wanted_ns;             /* running and ready */
  const WeftObstacle *obstacle; /* the costliest for that reason, or NULL */
  gboolean is_main_obstacle;    /* it is behind most of it */
  guint64 n_cpus;               /* that the threads may use */
} WeftShortage;

typedef enum
{
  WEFT_MEETING_BARRIER,
  WEFT_MEETING_SPINNING_BARRIER,
  WEFT_MEETING_BATCH, /* they start together, and the batch is done when the last one is */
} WeftMeeting;

/* A round is the work between two passes of a barrier, or one batch. */
typedef struct
{
  WeftMeeting meeting;
  const WeftStack *stack; /* where they wait; NULL for a batch */
  const WeftCause *cause; /* only if they sleep there */
  guint64 n_rounds;       /* 0 when they cannot be counted */
  guint64 n_led;          /* the rounds in which the first thread was the slowest */
  double length_ns;       /* the elapsed time of the rounds */
  double slowest_ns;      /* the sum over the rounds of the most work */
  double others_ns;       /* and of the mean work of the other peers */
  double whole_ns;        /* and of the most work times the number of peers */
} WeftImbalance;

typedef struct
{
  const WeftThread *dependent; /* the one that waits longest for the stage */
  guint n_dependents;
  double dependents_alive_ns;
  const WeftCause *cause; /* in which that one waits */
} WeftBottleneck;

typedef struct
{
  const WeftCause *cause; /* the costliest */
  guint64 count;          /* on the critical path, like the next two */
  gint64 total_ns;
  gint64 cause_ns;
} WeftSlowIo;

typedef struct
{
  const WeftSite *site;
  gint64 on_path_ns;
} WeftPolling;

typedef struct
{
  const WeftCause *cause;
  const WeftWaker *waker; /* the most frequent */
  guint64 n_calls;
  guint64 n_woken;
  guint64 n_futile;
} WeftHerd;

typedef struct
{
  guint64 count; /* 0 for a loop that never rests; `max_ns` is then how long its clients wait on average */
  gint64 max_ns;
  double cpu_share;            /* of the loops' CPU time that goes on them */
  const WeftCause *blocked_in; /* the call that takes most of the stalls; NULL when they are computing */
} WeftLoopStalls;

/* A finding of any kind whose subjects are goroutines. */
typedef struct
{
  const WeftGoQueue *queue; /* the costliest; NULL unless it is about a lock or a channel */
  guint n_objects;
  gint64 n_stuck;
  gint64 working_ns; /* of the groups that wait */
  WeftGoHolder holder;
  const WeftGoGroup *consumer; /* or NULL */
} WeftGoFinding;

/* Of a lock inside the kernel that threads spin on. */
typedef struct
{
  gint64 spun_ns;
  gint64 asleep_ns;
  gint64 alive_ns;         /* of the finding's threads */
  const WeftStack *waiter; /* the commonest call that spins */
  const WeftStack *inside; /* and one of its kernel stacks */
  const WeftStack *holder; /* or NULL */
} WeftKernelContention;

/* Whose small writes wait for a delayed acknowledgement. */
typedef enum
{
  WEFT_NAGLE_NONE,
  WEFT_NAGLE_OWN,
  WEFT_NAGLE_PEERS,
} WeftNagle;

/* All but `n_peers` is about the costliest. */
typedef struct
{
  guint n_peers;
  const char *name;       /* its address; may be NULL */
  const WeftPeerUse *use; /* what the sockets showed, or NULL */
  WeftNagle nagle;
  double n_clients; /* the mean number that wait for an event loop meanwhile */

  const WeftCause *cause; /* the costliest; NULL when no thread blocks, and the rest is not known */
  const WeftWaker *waker; /* the local task that ends it, or NULL */
  gint64 total_ns;
  guint64 count; /* of the waits at that call, which take counted_ns */
  gint64 counted_ns;
  gboolean are_round_trips;       /* each of them is one */
  guint n_at_once;                /* the most of the finding's threads that lived together */
  gint64 alive_ns;                /* of those threads */
  const WeftListenerUse *backlog; /* where clients queue meanwhile, or NULL */
} WeftSlowPeer;

typedef struct
{
  gint64 from_ns;
  gint64 to_ns;
} WeftPause;

typedef struct
{
  gint64 total_ns; /* elapsed */
  gint64 max_ns;
  const WeftStack *allocation; /* where threads wait longest for memory; NULL if few pauses are for that */
} WeftGcPauses;

/* What would bound the work after a fix. */
typedef struct
{
  gboolean fills_cpus;
  const WeftThread *thread; /* otherwise the one that takes longest; may be NULL */
  const WeftSite *site;     /* where it spends most of that; NULL for its CPU time */
} WeftNextLimit;

/* How many times as fast the work would go after a fix. All is 0 where the recording cannot tell. */
typedef struct
{
  double low;
  double expected;
  double high;
  WeftNextLimit next;
  gboolean is_bound;   /* only the most that any fix could give */
  gboolean is_partial; /* of the finding's threads' work: that of other busy threads is left out */
} WeftGain;

/* How much a detector's own evidence shows. */
typedef enum
{
  WEFT_WEIGHT_PLAIN,  /* a fault, whatever its fix gains */
  WEFT_WEIGHT_MARKED, /* one unless the replay shows that a fix gains nothing */
  WEFT_WEIGHT_SLIGHT, /* one only if the replay shows a gain */
} WeftWeight;

/* It owns its arrays, and points into its diagnosis. */
typedef struct
{
  WeftFindingKind kind;
  const WeftDiagnosis *diagnosis;
  gint64 cost_ns;  /* thread time lost to it */
  gint64 delay_ns; /* the longest that it held up one job */
  WeftWeight weight;
  WeftGain gain;
  gboolean serves_clients; /* so that somebody waits out that delay */
  GPtrArray *threads;      /* the WeftThreads that it is about, the most affected first; never empty */
  GPtrArray *culprits;     /* those that hold the others up; empty when all take turns at it */
  GPtrArray *sites;        /* the WeftSites whose waits it is about; may be empty */
  gint64 from_ns;          /* the window that shows it best: short enough to see single waits in */
  gint64 to_ns;
  /* Where goroutines wait, if it is about them. It then has only `go`, and their process's main thread. */
  const WeftGoSite *go_site;
  WeftHotSpot hot;                   /* what the culprit runs, where that matters */
  const WeftLock *lock;              /* the costliest, or NULL */
  GArray *chain;                     /* the WeftWaitLinks of a deadlock or a hang, else NULL */
  const WeftKernelLock *kernel_lock; /* set where a lock_contention has `kernel` in place of `contention` */

  GArray *pauses; /* the WeftPauses of a collector, in order; else NULL */
  union
  {
    WeftGoFinding go;
    WeftDeadlock deadlock;
    WeftContention contention; /* also a convoy */
    WeftSpinning spinning;
    WeftShortage shortage; /* oversubscription and throttling */
    WeftImbalance imbalance;
    WeftBottleneck bottleneck;
    WeftSlowIo slow_io;
    WeftPolling polling;
    WeftHerd herd;
    WeftLoopStalls stalls;
    WeftKernelContention kernel;
    WeftSlowPeer peer;

    WeftGcPauses gc;
  };
} WeftFinding;

/* Returns: (transfer full): a finding with no threads. The window is cut to the range. */
WeftFinding *weft_finding_new (const WeftDiagnosis *diagnosis, WeftFindingKind kind, gint64 from_ns,
                               gint64 to_ns);
void weft_finding_free (WeftFinding *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftFinding, weft_finding_free)

static inline gboolean
weft_finding_lacks_cpu (const WeftFinding *self)
{
  return self->kind == WEFT_FINDING_OVERSUBSCRIPTION || self->kind == WEFT_FINDING_CPU_THROTTLING;
}

/* Whether it has a `contention`. */
static inline gboolean
weft_finding_is_contention (const WeftFinding *self)
{
  return self->go_site == NULL && self->kernel_lock == NULL
         && (self->kind == WEFT_FINDING_LOCK_CONTENTION || self->kind == WEFT_FINDING_LOCK_CONVOY);
}

/* Whether it is about a peer that no thread blocks on, so that no replay can tell of it. */
static inline gboolean
weft_finding_is_upstream (const WeftFinding *self)
{
  return self->kind == WEFT_FINDING_SLOW_PEER && self->go_site == NULL && self->peer.cause == NULL;
}

/* Whether its threads do not move at all, so that there is no gain to predict. */
static inline gboolean
weft_finding_is_stuck (const WeftFinding *self)
{
  return self->kind == WEFT_FINDING_DEADLOCK || self->kind == WEFT_FINDING_HANG;
}

static inline gboolean
weft_finding_stalls_clients (const WeftFinding *self)
{
  return self->delay_ns >= (self->serves_clients ? WEFT_FLOOR_NS : WEFT_STALL_NS)
         && (self->serves_clients || self->gain.is_partial);
}

/* Whether a @speedup saves at least @share of the time. */
static inline gboolean
weft_gain_is (double share, double speedup)
{
  return WEFT_IS (share, speedup - 1, speedup);
}

/* As in the JSON report: "lock_contention". */
const char *weft_finding_kind_name (WeftFindingKind kind);
