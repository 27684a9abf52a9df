/* Waits arranged by the calls that led to them, outermost first. */
#pragma once

#include "analyze/timeline/summary.h"

/* Only the program's own frames are nodes. A run of unnamed frames in one module is one, and so is direct
 * recursion. */
typedef struct
{
  char *label; /* printable; NULL in the root */
  gint64 total_ns;
  GPtrArray *children; /* WeftCallNodes, costliest first */
  GPtrArray *waits;    /* the WeftWaitTotals that began in this very function */
} WeftCallNode;

/* @waits holds WeftWaitTotals, which must outlive the result. Returns: (transfer full): the root. */
WeftCallNode *weft_call_tree_new (const GPtrArray *waits);
void weft_call_node_free (WeftCallNode *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftCallNode, weft_call_node_free)
