/* Tells from the stack of a CPU sample whether it may be spent on waiting, by data/spin-rules.ini and the
 * instructions that it fell on. */
#pragma once

#include "trace/dictionary.h"

typedef struct WeftSpinRules WeftSpinRules;

typedef enum
{
  WEFT_SPIN_WAIT,
  WEFT_SPIN_YIELD,
  WEFT_SPIN_UNLOCK,
  WEFT_SPIN_LOCK,
  WEFT_SPIN_TRY,
  WEFT_SPIN_MUTEX,
  WEFT_SPIN_POLL,
  WEFT_SPIN_BARRIER,
  WEFT_SPIN_NONE,
} WeftSpinRole;

typedef struct
{
  WeftSpinRole role; /* of the innermost frame that has one */
  guint frame;       /* the outermost frame that has one; its caller is the place to look at */
  gboolean deep;     /* in a call that the function makes: a mutex makes none unless it is contended */
  gboolean is_loop;  /* known by its instructions: `frame` itself is the place to look at */
} WeftSpinClass;

/* Without @by_function, only modules and instructions count. */
WeftSpinRules *weft_spin_rules_new (gboolean by_function);
void weft_spin_rules_free (WeftSpinRules *self);

/* @stack must outlive the rules. */
WeftSpinClass weft_spin_rules_classify (WeftSpinRules *self, const WeftStack *stack);
