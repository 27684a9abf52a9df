/* Decides the kind of a wait by a table of rules. docs/waits.md describes the table. */
#pragma once

#include "analyze/timeline/cause.h"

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
  const char *reason; /* a runtime's own word for the wait, or NULL */
} WeftWaitFacts;

/* What the rules say about a wait. */
typedef struct
{
  WeftCause cause; /* its kind, its purpose and its flags */
  guint offset;    /* of the futex word in its object */
  gboolean paired; /* the word may also be the one after that, in an object aligned to 8 bytes */
  gboolean pooled; /* the word is one of a library's own, so its symbol does not name the object */
  gboolean owned;  /* the object is one of glibc's, so the owner that was read from it is one */
} WeftWaitClass;

/* Returns: (transfer full): the rules in the @files, which may be NULL, ahead of the built-in ones; without
 * @by_name, of only those that go by no function or symbol. NULL with @error naming the faulty rule. */
WeftWaitRules *weft_wait_rules_new (const char *const *files, gboolean by_name, GError **error);
void weft_wait_rules_free (WeftWaitRules *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftWaitRules, weft_wait_rules_free)

WeftWaitClass weft_wait_rules_classify (const WeftWaitRules *self, const WeftWaitFacts *facts);
