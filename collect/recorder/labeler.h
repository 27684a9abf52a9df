/* Gives the recorded processes their labels. No event tells of a rewritten title, so it looks again at those
 * that have run: often while they are young, then once a second. */
#pragma once

#include "collect/engines/source.h"

typedef struct WeftLabeler WeftLabeler;

/* The arguments must outlive the result. */
WeftLabeler *weft_labeler_new (WeftSourceContext *context, const WeftSourceOps *ops, gpointer source);
void weft_labeler_free (WeftLabeler *self);

void weft_labeler_step (WeftLabeler *self);
/* Looks at every process that is new or has run, due or not. */
void weft_labeler_catch_up (WeftLabeler *self);
