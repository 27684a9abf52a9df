/* Stacks merged from the outermost frame inwards, with what was spent beneath each call. A node is a call
 * site and not a function, so stripped code has the same shape as named code. */
#pragma once

#include "trace/dictionary.h"

typedef struct WeftStackTree WeftStackTree;

typedef struct WeftStackNode
{
  struct WeftStackNode *caller; /* NULL at the root */
  const WeftFrame *frame;       /* the same */
  guint depth;
  /* Its own until weft_stack_tree_finish(), and then with all beneath it. */
  guint64 n_user_samples;
  double spent_ns;
} WeftStackNode;

WeftStackTree *weft_stack_tree_new (void);
void weft_stack_tree_free (WeftStackTree *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftStackTree, weft_stack_tree_free)

/* Returns: (transfer none): the node of the innermost frame; the root for a stack that has no outer end. */
WeftStackNode *weft_stack_tree_find (WeftStackTree *self, const WeftStack *stack);
void weft_stack_tree_finish (WeftStackTree *self);

/* The last call that both stacks made. They part inside the function that it called. */
const WeftStackNode *weft_stack_node_common (const WeftStackNode *a, const WeftStackNode *b);
/* The call beneath @common that leads to @node, or NULL if they are one. */
const WeftStackNode *weft_stack_node_branch (const WeftStackNode *common, const WeftStackNode *node);
