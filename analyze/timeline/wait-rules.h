/* Decides the kind of a wait by a table of rules. docs/reports.md describes the table. */
#pragma once

#include "analyze/timeline/state.h"
#include "trace/dictionary.h"

typedef struct WeftWaitRules WeftWaitRules;

/* What is known about one stay off the CPU. */
typedef struct
{
  WeftSchedState state;
  const char *syscall; /* or NULL */
  guint64 operation;   /* with its WEFT_OPERATION bits */
  gboolean has_owner;
  const WeftFile *file; /* or NULL */
  const WeftStack *stack;
  const char *symbol; /* that holds the futex word, or NULL; like the next, never redacted */
  const char *file_name;
} WeftWaitFacts;

/* What a rule says about a wait. */
typedef struct
{
  WeftKind kind;
  guint offset;    /* of the futex word in its object */
  gboolean paired; /* the word may also be the one after that, in an object aligned to 8 bytes */
  gboolean pooled; /* the word is one of a library's own, so its symbol does not name the object */
  gboolean timed;  /* see WeftCause, for this and the next */
  gboolean receives;
  gboolean owned; /* the object is one of glibc's, so the owner that was read from it is one */
} WeftWaitClass;

/* The text of data/wait-rules.ini. */
extern const char weft_data_wait_rules[];

/* Returns: (transfer full): the rules in @text, or NULL with @error naming the faulty one. */
WeftWaitRules *weft_wait_rules_new (const char *text, GError **error);
void weft_wait_rules_free (WeftWaitRules *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftWaitRules, weft_wait_rules_free)

WeftWaitClass weft_wait_rules_classify (const WeftWaitRules *self, const WeftWaitFacts *facts);
