#include "analyze/stacks/stack-tree.h"

#include "trace/util/hot-set.h"

/* Bounds the memory that a forged recording can ask for. Stacks beyond it count as cut. */
#define CAPACITY (1 << 21)

struct WeftStackTree
{
  GPtrArray *nodes;     /* each after its caller */
  GHashTable *children; /* set of nodes, by caller and call site */
  GHashTable *leaves;   /* WeftStack -> node */
};

/* A line is one call site however the compiler has copied it. */
static guint64
place_of (const WeftFrame *frame)
{
  return frame->function != NULL && frame->line != 0 ? frame->line : frame->offset;
}

static guint
node_hash (gconstpointer key)
{
  const WeftStackNode *node = key;
  const guint64 words[] = { GPOINTER_TO_SIZE (node->caller), place_of (node->frame) };

  return weft_hash_words (words, sizeof words);
}

static gboolean
node_equal (gconstpointer left, gconstpointer right)
{
  const WeftStackNode *a = left;
  const WeftStackNode *b = right;

  return a->caller == b->caller && place_of (a->frame) == place_of (b->frame)
         && (a->frame == b->frame
             || (g_strcmp0 (a->frame->function, b->frame->function) == 0
                 && g_strcmp0 (a->frame->module, b->frame->module) == 0));
}

WeftStackTree *
weft_stack_tree_new (void)
{
  WeftStackTree *self = g_new0 (WeftStackTree, 1);

  self->nodes = g_ptr_array_new_with_free_func (g_free);
  self->children = g_hash_table_new (node_hash, node_equal);
  self->leaves = g_hash_table_new (NULL, NULL);
  g_ptr_array_add (self->nodes, g_new0 (WeftStackNode, 1));
  return self;
}

void
weft_stack_tree_free (WeftStackTree *self)
{
  if (self == NULL)
    return;
  g_hash_table_unref (self->leaves);
  g_hash_table_unref (self->children);
  g_ptr_array_unref (self->nodes);
  g_free (self);
}

WeftStackNode *
weft_stack_tree_find (WeftStackTree *self, const WeftStack *stack)
{
  WeftStackNode *node = g_hash_table_lookup (self->leaves, stack);

  if (node != NULL)
    return node;
  node = self->nodes->pdata[0];
  for (guint i = stack->cut || self->nodes->len > CAPACITY ? 0 : stack->n_frames; i-- > 0;)
    {
      const WeftStackNode wanted = { node, stack->frames[i], node->depth + 1 };

      node = g_hash_table_lookup (self->children, &wanted);
      if (node == NULL)
        {
          node = g_memdup2 (&wanted, sizeof wanted);
          g_hash_table_add (self->children, node);
          g_ptr_array_add (self->nodes, node);
        }
    }
  g_hash_table_insert (self->leaves, (gpointer) stack, node);
  return node;
}

void
weft_stack_tree_finish (WeftStackTree *self)
{
  for (guint i = self->nodes->len - 1; i > 0; i--)
    {
      const WeftStackNode *node = self->nodes->pdata[i];

      node->caller->n_user_samples += node->n_user_samples;
      node->caller->spent_ns += node->spent_ns;
    }
}

const WeftStackNode *
weft_stack_node_common (const WeftStackNode *a, const WeftStackNode *b)
{
  while (a != b)
    if (a->depth > b->depth)
      a = a->caller;
    else
      b = b->caller;
  return a;
}

const WeftStackNode *
weft_stack_node_branch (const WeftStackNode *common, const WeftStackNode *node)
{
  while (node->depth > common->depth + 1)
    node = node->caller;
  return node != common ? node : NULL;
}
