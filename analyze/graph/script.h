/* A stretch of the recording in the form that a replay plays: each thread's turns in order, and the points in
 * its work at which it lets another thread go on. */
#pragma once

#include "analyze/timeline/run-queue.h"
#include "analyze/timeline/turns.h"
#include "analyze/waits/waits.h"

/* What ends a step's wait. */
typedef enum
{
  WEFT_LINK_TIME, /* the clock, a device or another process: it takes as long as it did */
  WEFT_LINK_CUE,  /* a recorded thread's wake-up, or the creation of this one */
  /* Sleeps of a polling loop. Weft sees no wake-up, and takes the latest work of another thread for one. */
  WEFT_LINK_POLL_CUE,
  WEFT_LINK_POLL_TIME, /* the last of a run, where no thread was at work */
  WEFT_LINK_RETRY,     /* the earlier ones of a run that ends in a cue */
} WeftLink;

typedef struct
{
  gint64 start_ns; /* these five are a WeftTurn's, cut to the script */
  gint64 wait_ns;
  gint64 woken_ns;
  gint64 ready_ns;
  gint64 end_ns;
  const WeftSite *site; /* NULL if it does not wait */
  WeftLink link;
} WeftStep;

typedef struct
{
  gint64 time_ns; /* in the recording */
  guint actor;    /* whose step it ends */
  guint step;
} WeftCue;

typedef struct
{
  const WeftThread *thread;
  guint first_step;
  guint end_step;
  GArray *cues;   /* the WeftCues that it gives, in order; or NULL */
  gint64 done_ns; /* when it had done next to all its work: the rest is shutting down */
  gint64 run_ns;  /* its CPU time */
  double ready_shares[WEFT_N_READY_REASONS]; /* of its time without a CPU */
} WeftActor;

typedef struct
{
  gint64 from_ns;
  gint64 to_ns;
  GArray *actors;
  GArray *steps;
} WeftScript;

/* Returns: (transfer full): WeftScripts for all of @summary's range, or for samples of a long one. */
GPtrArray *weft_scripts_new (const WeftSummary *summary, const WeftTurns *turns, const WeftWaits *waits,
                             const WeftRunQueue *run_queue);
