/* What bounds a program that has no finding, or why the recording does not tell. */
#pragma once

#include "analyze/findings/finding.h"

typedef enum
{
  WEFT_LIMIT_NONE, /* there is a finding */
  WEFT_LIMIT_ONE_THREAD,
  WEFT_LIMIT_ALL_CPUS,
  WEFT_LIMIT_DEMAND,
  WEFT_LIMIT_STANDSTILL,
  WEFT_LIMIT_UNEXPLAINED,
} WeftLimitKind;

typedef enum
{
  WEFT_DOUBT_NONE,
  WEFT_DOUBT_UNBEGUN,
  WEFT_DOUBT_PAUSED,
  WEFT_DOUBT_UNKNOWN_TIME,
  WEFT_DOUBT_GOROUTINES,
  WEFT_DOUBT_VIRTUAL_THREADS,
  WEFT_DOUBT_UNANSWERED, /* `count` clients wait, and it is not plain for which threads */
  WEFT_DOUBT_SILENT_PEER,
  WEFT_DOUBT_NO_REASONS, /* waits have neither a reason nor a stack */
  WEFT_DOUBT_WAITS,      /* the time goes on `site`, and no finding accounts for that */
} WeftDoubt;

typedef struct
{
  WeftLimitKind kind;
  WeftDoubt doubt; /* why it is unexplained */
  /* For one thread: the busiest, and how many are as busy. With 0, they work one after another. */
  const WeftThread *thread;
  guint n_threads;
  gint64 part_ns; /* the time that the kind or the doubt is about, out of `whole_ns` */
  gint64 whole_ns;
  guint64 count;        /* of the waits with no reason; in a standstill, of the threads that only tick */
  const WeftSite *site; /* where threads stand still, rest, or lose their time; may be NULL */
  WeftHotSpot hot;
  const WeftPeerUse *peer; /* the silent one */
  const WeftGoGroup
      *goroutine; /* for one thread: the lone goroutine that threads take turns to run, or NULL */
} WeftLimit;

/* Returns: (transfer full): the WeftWaitLinks that explain a standstill; NULL for another limit, or if it
 * ended. */
GArray *weft_standstill_chain (const WeftDiagnosis *diagnosis);

/* Marks the threads of a standstill as stuck. */
WeftLimit weft_limit_find (const WeftDiagnosis *diagnosis);

/* As in the JSON report: "one_thread". NULL for WEFT_LIMIT_NONE. */
const char *weft_limit_name (WeftLimitKind kind);

static inline gboolean
weft_limit_is_healthy (WeftLimitKind kind)
{
  return kind == WEFT_LIMIT_ONE_THREAD || kind == WEFT_LIMIT_ALL_CPUS || kind == WEFT_LIMIT_DEMAND;
}
