/* Tells the lifetimes of a trace's tasks apart. It runs twice over the same events: once to learn each life's
 * name and process, which a recording states at its start, and once beside the translation. */
#pragma once

#include "collect/import/survey.h"

typedef struct WeftLife WeftLife;

struct WeftLife
{
  int tid;
  int pid; /* or WEFT_NO_ID */
  guint32 name;
  const WeftLife *parent;
  gint64 begin_ns;   /* -1 when it is older than the trace */
  gint64 last_ns;    /* of the last event that names it */
  gint64 entered_ns; /* of its first event if that is a switch-in, or 0 */
  gboolean is_born;
  gboolean is_thread; /* of its parent's process */
  /* These begin afresh in each run. */
  gboolean has_run;
  gboolean has_ended;
  /* For the translation. */
  gboolean is_started;
  gboolean is_astray; /* it left a CPU unseen */
  gboolean was_heard;
  int cpu;           /* where it runs, or -1 */
  gint64 arrival_ns; /* to which its switch-in on the next CPU is put off, or 0 */
  guint arrival_cpu;
};

/* The lives that one event names. Each may be NULL, as for the idle task. */
typedef struct
{
  WeftLife *current;
  WeftLife *subject;
  WeftLife *other;
  gboolean is_idle; /* the CPU is known to have been idle */
} WeftCast;

typedef struct WeftLives WeftLives;

WeftLives *weft_lives_new (gboolean trusts_headers);
void weft_lives_free (WeftLives *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftLives, weft_lives_free)

/* The lives belong to @self. */
WeftCast weft_lives_follow (WeftLives *self, const WeftSpooledEvent *event);
/* Ends the first run. */
void weft_lives_rewind (WeftLives *self);
/* Returns: (transfer none): every WeftLife, in order of first appearance. */
const GPtrArray *weft_lives_all (const WeftLives *self);
