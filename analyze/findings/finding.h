/* One thing that is wrong with the program. docs/findings.md gives the rule for each kind. */
#pragma once

#include "analyze/timeline/timeline.h"

typedef struct WeftLock WeftLock;

typedef enum
{
  WEFT_FINDING_DEADLOCK,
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
  WEFT_N_FINDING_KINDS
} WeftFindingKind;

/* One thread of a deadlock. It waits for a lock that the next one, or after the last the first, holds. */
typedef struct
{
  const WeftThread *thread;
  const WeftCause *cause;
  gint64 since_ns;
  const WeftThread *owner; /* that next one; or, in the only link, a thread that exited with the lock held */
  const WeftLock *lock;    /* NULL when it waits for the owner to end */
} WeftCycleLink;

/* It owns its text, which is printable, and its arrays. */
typedef struct
{
  WeftFindingKind kind;
  char *headline;     /* no kind and no full stop: "4 workers wait 53% of their time for ledger_lock" */
  GPtrArray *details; /* one or two sentences: the numbers, the function and its line */
  char *advice;       /* one sentence: what to try */
  gint64 cost_ns;     /* thread time lost to it */
  GPtrArray *threads; /* the WeftThreads that it is about, the most affected first */
  char *object;       /* a lock's name, a path, a cgroup; or NULL */
  gint64 from_ns;     /* the window that shows it best: short enough to see single waits in */
  gint64 to_ns;
  const WeftLock *lock; /* or NULL */
  GArray *cycle;        /* a deadlock's WeftCycleLinks, else NULL */
} WeftFinding;

/* Returns: (transfer full): a finding with empty `details` and `threads`. */
WeftFinding *weft_finding_new (WeftFindingKind kind);
void weft_finding_free (WeftFinding *self);

static inline gboolean
weft_finding_lacks_cpu (const WeftFinding *self)
{
  return self->kind == WEFT_FINDING_OVERSUBSCRIPTION || self->kind == WEFT_FINDING_CPU_THROTTLING;
}

/* As in the JSON report: "lock_contention". */
const char *weft_finding_kind_name (WeftFindingKind kind);
/* For people: "Lock contention". */
const char *weft_finding_kind_label (WeftFindingKind kind);

/* Returns: (transfer full): the label and the headline, with no full stop. */
char *weft_finding_title (const WeftFinding *self);
/* Returns: (transfer full): the title, the details and the advice as one paragraph. */
char *weft_finding_message (const WeftFinding *self);
