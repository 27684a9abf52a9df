/* What can be said of single runs and waits in a few lanes: a name for each wide bar, and who woke whom. */
#pragma once

#include "render/picture/model/bins.h"

#define WEFT_N_WORDINGS 3

typedef struct
{
  guint lane;
  WeftStateColor color;
  gint64 start_ns; /* not cut to the window */
  gint64 end_ns;
  const WeftCause *cause;          /* of the wait, or of the one that ends a run; or NULL */
  char *wordings[WEFT_N_WORDINGS]; /* the longest first; any may be NULL */
  gboolean is_sampled;
  gboolean is_recolored; /* it is idle in the bins, but a holder's wait */
} WeftBar;

/* A stretch in which others wait for one thread, by a finding: it has the lock, or stalls its loop.
 */
typedef struct
{
  guint lane;
  gint64 start_ns;
  gint64 end_ns;
} WeftHold;

typedef struct
{
  guint from_lane;
  guint to_lane;
  gint64 from_ns; /* when the waker acted */
  gint64 to_ns;
  gint64 wait_ns; /* as much of the wait as lies in the window */
} WeftArrow;

/* It owns all of these. */
typedef struct
{
  gint64 from_ns;
  gint64 to_ns;
  GPtrArray *bins;     /* a lane's WeftBins */
  GArray *bars;        /* WeftBars that are wide enough for a word */
  GArray *arrows;      /* WeftArrows */
  GArray *holds;       /* WeftHolds in the order of time, those that are wide enough to see */
  gboolean holds_lock; /* they are of a lock */
  guint n_wakes;       /* from one lane to another; if they are too many, only long waits get an arrow */
} WeftCloseup;

/* Runs the timeline. Lane i shows @threads[i]. There are holds only with a @finding.
 * Returns: (transfer full): NULL with @error set on failure. */
WeftCloseup *weft_closeup_new (const WeftDiagnosis *diagnosis, const WeftFinding *finding,
                               const WeftThread *const *threads, guint n_threads, gint64 from_ns,
                               gint64 to_ns, int n_columns, GError **error);
void weft_closeup_free (WeftCloseup *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftCloseup, weft_closeup_free)

/* Adds the sentences that tell a reader what its arrows and names mean, each after a space. */
void weft_closeup_explain (const WeftCloseup *self, GString *caption);
