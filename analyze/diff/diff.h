/* What changed between two recordings. docs/diff.md gives the rules. */
#pragma once

#include "analyze/findings/diagnosis.h"
#include "analyze/stacks/shares.h"
#include "analyze/waits/groups.h"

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
  const WeftWorkload *workload;
  gint64 elapsed_ns;
  gint64 whole_ns; /* what shares are shares of: the working time, and at least the elapsed time */
  double other_processes_share; /* ready behind other processes */
  GPtrArray *groups;            /* WeftWaitGroups of the harmful waits that are for no lock */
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
    double n_jobs;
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
  /* Its costliest lock, or else wait, or else reason for lacking a CPU. */
  const WeftLock *lock;
  const WeftWaitGroup *group;
  WeftReadyReason reason;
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

/* What the work done is measured by. */
typedef enum
{
  WEFT_PACE_UNKNOWN,
  WEFT_PACE_ELAPSED,   /* both runs did the same work */
  WEFT_PACE_JOBS,      /* each from one wait for work to the next */
  WEFT_PACE_COMPUTING, /* CPU time in the program's own code, which a change to that code falsifies */
} WeftPaceMeasure;

typedef struct
{
  WeftPaceMeasure measure;
  double speedup;
} WeftPace;

/* Why two recordings may differ although the program does not. */
typedef enum
{
  WEFT_CAVEAT_PRIVILEGE,    /* only this side lacks it */
  WEFT_CAVEAT_NO_PRIVILEGE, /* both do */
  WEFT_CAVEAT_PAUSED,
  WEFT_CAVEAT_UNKNOWN_TIME,
  WEFT_CAVEAT_INCOMPLETE,
  WEFT_CAVEAT_BUSY_MACHINE,
  WEFT_CAVEAT_CPUS,
  WEFT_CAVEAT_ENGINE,
  WEFT_CAVEAT_MODE,
  WEFT_CAVEAT_START_UP,
} WeftCaveatKind;

typedef struct
{
  WeftCaveatKind kind;
  WeftSide side;
  double share;
  const char *property; /* that differs, or NULL */
} WeftCaveat;

/* It owns everything but the diagnoses. */
typedef struct
{
  WeftRun run[WEFT_N_SIDES];
  double limit;      /* as a share, or WEFT_DIFF_NO_LIMIT */
  double noise;      /* the greater of the two shares that went to waiting behind other processes */
  gboolean is_timed; /* both were launched, so that their lengths say something about the program */
  gboolean is_blind; /* one of them missed much that the other saw; the first caveat says what */
  GArray *caveats;   /* WeftCaveats */
  GPtrArray *roles;  /* WeftRoleChanges, the busiest first */
  GPtrArray *waits;  /* WeftWaitChanges, the greatest change of share first */
  GArray *findings;  /* WeftFindingChanges: those of the later run in its order, then those that went */
  gboolean trips;

  WeftPace pace;
  const WeftFinding *fixed; /* the earlier run's first finding with a gain, if it went; else NULL */
  WeftOutcome outcome;
  /* What decided that: the first of these that is set. */
  const WeftFindingChange *telling_finding;
  const WeftWaitChange *clear_waits[2]; /* the greatest clear changes */
  gboolean has_new_length;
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

/* As a share of the earlier run's. */
static inline double
weft_diff_elapsed_change (const WeftDiff *self)
{
  return (double) self->run[WEFT_AFTER].elapsed_ns / (double) self->run[WEFT_BEFORE].elapsed_ns - 1;
}
