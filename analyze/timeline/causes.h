/* Turns wait records into causes. Rules and strings are touched once per distinct record, not per wait. */
#pragma once

#include "analyze/timeline/timeline.h"

typedef struct WeftCauses WeftCauses;

/* Every cause that the functions below return is the start of one of these. */
typedef struct
{
  WeftCause public;
  WeftState state;
  const WeftCause *after_wake; /* NULL until it is asked for */
  gboolean owned;              /* see WeftWaitClass */
} WeftKnownCause;

static inline WeftState
weft_cause_state (const WeftCause *cause)
{
  return ((const WeftKnownCause *) cause)->state;
}

static inline gboolean
weft_cause_is_owned (const WeftCause *cause)
{
  return ((const WeftKnownCause *) cause)->owned;
}

/* @dictionary must outlive the result, which owns every cause. */
WeftCauses *weft_causes_new (WeftDictionary *dictionary, const WeftFilter *filter, GError **error);
void weft_causes_free (WeftCauses *self);

/* @state is one off the CPU. @wait is all zero when no record described the wait. */
const WeftCause *weft_causes_find (WeftCauses *self, WeftSchedState state, const WeftWaitFields *wait,
                                   guint program);
/* The same join, with @joined as its object. */
const WeftCause *weft_causes_name_join (WeftCauses *self, const WeftCause *join, const WeftThread *joined);
/* The cause of the ready time that follows a wait for @cause. */
const WeftCause *weft_causes_after_wake (WeftCauses *self, const WeftCause *cause);
/* The same ready wait, caused by a CPU quota. */
const WeftCause *weft_causes_throttled (WeftCauses *self, const WeftCause *cause);
/* That of a thread which the kernel runs for io_uring. */
const WeftCause *weft_causes_of_io_worker (WeftCauses *self, WeftSchedState state);
const struct WeftWaitRules *weft_causes_rules (const WeftCauses *self);
/* The first two numbers are ids, and may be 0. */
const WeftKernelWork *weft_causes_find_work (WeftCauses *self, guint64 kernel_stack, guint64 file,
                                             guint program);
/* How many different waits it has been asked to find. */
guint weft_causes_n_keys (const WeftCauses *self);
