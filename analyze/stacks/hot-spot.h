/* Where in the program's own terms some CPU time went. */
#pragma once

#include "analyze/stacks/profile.h"

typedef struct
{
  const WeftStack *stack; /* NULL when no function stands out */
  guint frame;            /* the function's place on it */
  double share;           /* of the samples, with its callees' */
} WeftHotSpot;

/* The deepest named function outside the runtime that holds nearly all the samples of @profile, or else most.
 * That is the job at hand, such as a command, where the hottest function would be one of its tools. In code
 * without names it is a frame of the module that has most of them. */
WeftHotSpot weft_hot_spot_find (const WeftProfile *profile);
