/* What changed between two recordings. docs/diff.md gives the rules. */
#pragma once

#include "analyze/findings/verdict.h"
#include "analyze/waits/workload.h"

#define WEFT_DIFF_NO_LIMIT (-1.0)
/* A wait whose time changed by less is noise, whatever its share. */
#define WEFT_DIFF_FLOOR_NS G_GINT64_CONSTANT (20000000)

typedef enum
{
  WEFT_BEFORE,
  WEFT_AFTER,
  WEFT_N_SIDES
} WeftSide;

typedef struct
{
  const WeftDiagnosis *diagnosis;
  WeftWorkload *workload;
  gint64 elapsed_ns;
  gint64 whole_ns; /* what shares are shares of: the working time, and at least the elapsed time */
  double other_processes_share; /* ready behind other processes */
  double early_share; /* by which the working time falls short because peers ended before the last of them */
} WeftRun;

typedef struct
{
  char *name; /* "worker-*", or "memcached: main" where there are several programs */
  struct
  {
    guint n_threads;
    gint64 state_ns[WEFT_N_STATES];
    gint64 working_ns;
  } side[WEFT_N_SIDES];
} WeftRoleChange;

typedef enum
{
  WEFT_WAIT_LOCK,
  WEFT_WAIT_HARMFUL,    /* any other wait that is not idle */
  WEFT_WAIT_OWN_CPU,    /* ready, because of the program's own threads, mask or quota */
  WEFT_WAIT_INCIDENTAL, /* ready for another reason, or blocked for an unknown one */
} WeftWaitChangeClass;

typedef struct
{
  char *name; /* of its costliest lock or wait */
  WeftWaitChangeClass class;
  WeftState state;
  gint64 name_ns; /* the time of that one */
  struct
  {
    guint64 count; /* 0 for ready time */
    gint64 wait_ns;
    double share;
  } side[WEFT_N_SIDES];
  double growth;     /* of the share */
  gboolean is_clear; /* the change is the program's own, and more than noise */
  gboolean trips;
} WeftWaitChange;

/* One of the two is NULL for a finding that came or went. */
typedef struct
{
  const WeftFinding *side[WEFT_N_SIDES];
} WeftFindingChange;

typedef enum
{
  WEFT_OUTCOME_SAME,
  WEFT_OUTCOME_BETTER,
  WEFT_OUTCOME_WORSE,
  WEFT_OUTCOME_INCONCLUSIVE,
} WeftOutcome;

/* It owns everything but the diagnoses. All text is printable. */
typedef struct
{
  WeftRun run[WEFT_N_SIDES];
  double limit;       /* as a share, or WEFT_DIFF_NO_LIMIT */
  double noise;       /* the greater of the two shares that went to waiting behind other processes */
  gboolean is_timed;  /* both were launched, so that their lengths say something about the program */
  gboolean is_blind;  /* one of them missed much that the other saw; the first caveat says what */
  GPtrArray *caveats; /* sentences */
  GPtrArray *roles;   /* WeftRoleChanges, the busiest first */
  GPtrArray *waits;   /* WeftWaitChanges, the greatest change of share first */
  GArray *findings;   /* WeftFindingChanges: those of the later run in its order, then those that went */
  gboolean trips;

  WeftOutcome outcome;
  char *title; /* no full stop */
  char *details;
} WeftDiff;

/* The diagnoses must outlive the result. Returns: (transfer full). */
WeftDiff *weft_diff_new (const WeftDiagnosis *before, const WeftDiagnosis *after, double limit);
void weft_diff_free (WeftDiff *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftDiff, weft_diff_free)

/* "came", "went" or "stayed". */
const char *weft_finding_change_name (const WeftFindingChange *change);

static inline const WeftFinding *
weft_finding_change_latest (const WeftFindingChange *change)
{
  return change->side[change->side[WEFT_AFTER] != NULL ? WEFT_AFTER : WEFT_BEFORE];
}

static inline const WeftRecording *
weft_run_recording (const WeftRun *run)
{
  return weft_timeline_recording (run->diagnosis->timeline);
}
