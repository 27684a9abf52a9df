/* Shared by wait-for.c, which builds the graph, and wait-for-search.c, which walks it. */
#pragma once

#include "analyze/graph/wait-for.h"

/* Threads of which any one may end a wait: those of a process, or of all processes of one name. */
typedef struct
{
  GPtrArray *threads;
  GPtrArray *children; /* of a process: the WeftParties that it forked during the recording */
  guint visit;
  /* Likely holders of a lock that names none: two that wait for different locks, and one for its client. */
  const WeftWaitLink *locked[2];
  const WeftThread *serving;
  guint n_serving;
} WeftParty;

typedef struct
{
  WeftWaitLink link; /* its thread is NULL if there is no last wait */
  WeftParty *process;
  WeftParty *kin;
  GPtrArray *holders; /* the WeftParties that could end the wait, or NULL */
  guint n_missing;    /* holders that the recording does not list */
  gint64 looked_ns;   /* when the collector began to look for them */
  gboolean is_open;   /* something else could end it too */
  gboolean is_cut;    /* nothing released it: the recording ended, or the thread was killed */
  guint visit;
  guint named_visit;
} WeftWaitNode;

struct WeftWaitGraph
{
  const WeftTimeline *timeline;
  const WeftWaits *waits;
  const WeftSummary *summary;
  WeftWaitNode *nodes; /* by thread index */
  GPtrArray *parties;
  guint n_visits;
  guint64 n_steps;
};

/* Whether the lock of @link is private to its process. */
static inline gboolean
weft_link_is_private (const WeftWaitLink *link)
{
  return link->cause->address != 0 && link->cause->program != 0;
}
