/* How long a replay takes over the work. A run that ends by itself takes until its last thread is done. One
 * that a clock ends has no last instant to go by, and is judged by how fast a finding's threads get on. */
#pragma once

#include "analyze/findings/fix.h"

typedef struct WeftJudge WeftJudge;

typedef struct
{
  double time_ns;
  gboolean fills_cpus;
  const WeftThread *last; /* the thread that takes longest, or NULL */
} WeftOutturn;

/* Judges by the roles of @finding's threads; with NULL, by all. */
WeftJudge *weft_judge_new (const WeftDiagnosis *diagnosis, const WeftFinding *finding);
void weft_judge_free (WeftJudge *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftJudge, weft_judge_free)

/* Replays the WeftScripts with @change; with NULL, takes the times as they were recorded. */
WeftOutturn weft_judge_time (const WeftJudge *self, const GPtrArray *scripts, const WeftChange *change,
                             WeftOutlook outlook);
/* Whether other threads are busy too, and their work is left out. */
gboolean weft_judge_is_partial (const WeftJudge *self);
/* The share of the judged threads' time in which they wait for work from outside the recording or for a
 * timer. */
double weft_judge_spare_share (const WeftJudge *self);
/* Whether other processes give them their work. */
gboolean weft_judge_serves_clients (const WeftJudge *self);
/* The time that busy threads which are not judged would need by themselves. */
double weft_judge_others_ns (const WeftJudge *self);
