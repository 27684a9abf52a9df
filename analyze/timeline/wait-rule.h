/* One rule. Shared by rule-files.c, which reads them, and wait-rules.c, which applies them. */
#pragma once

#include "analyze/timeline/wait-rules.h"

#define WEFT_BIT(n) (1u << (n))
#define WEFT_BLOCKED_STATES (WEFT_BIT (WEFT_SCHED_SLEEPING) | WEFT_BIT (WEFT_SCHED_UNINTERRUPTIBLE))

/* A condition that is NULL or 0 always holds. */
typedef struct
{
  WeftWaitClass class;
  guint states; /* bits of WeftSchedState */
  guint files;  /* bits of WeftFileType */
  gboolean owner;
  gboolean thread_state;
  guint depth;
  guint beneath;
  GArray *operations;  /* of guint64 */
  GPtrArray *syscalls; /* these seven hold GPatternSpecs */
  GPtrArray *names;
  GPtrArray *functions;
  GPtrArray *unnamed;
  GPtrArray *symbols;
  GPtrArray *reasons;
  GPtrArray *callers;
  const char *lock; /* interned, so that rules can share one */
  gboolean names_event;
  gboolean has_kind;
  gboolean is_users;
} WeftWaitRule;

struct WeftWaitRules
{
  GArray *rules;
};
