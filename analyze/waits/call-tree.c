#include "analyze/waits/call-tree.h"

#include "analyze/stacks/call-site.h"
#include "trace/util/text.h"

/* Inlined frames make a stack far deeper than any reader follows, and the tree is walked by recursion. */
#define MAX_DEPTH 256

typedef struct
{
  WeftCallNode public;
  GHashTable *by_label;
} Node;

static Node *
node_new (const char *label)
{
  Node *self = g_new0 (Node, 1);

  self->public.label = g_strdup (label);
  self->public.children = g_ptr_array_new_with_free_func ((GDestroyNotify) weft_call_node_free);
  self->public.waits = g_ptr_array_new ();
  self->by_label = g_hash_table_new (g_str_hash, g_str_equal);
  return self;
}

void
weft_call_node_free (WeftCallNode *self)
{
  if (self == NULL)
    return;
  g_hash_table_unref (((Node *) self)->by_label);
  g_ptr_array_unref (self->children);
  g_ptr_array_unref (self->waits);
  g_free (self->label);
  g_free (self);
}

static char *
label_frame (const WeftFrame *frame)
{
  g_autofree char *module = NULL;

  if (frame->function != NULL)
    return weft_frame_label (frame);
  module = weft_text_printable (frame->module != NULL ? weft_base_name (frame->module) : "unknown code");
  return g_strdup_printf ("[%s]", module);
}

/* Returns: (transfer full): the labels of the nodes for @stack, innermost first. */
static GPtrArray *
label_stack (const WeftStack *stack)
{
  GPtrArray *labels = g_ptr_array_new_with_free_func (g_free);
  WeftStackScan scan = { stack };

  for (guint i = 0; i < stack->n_frames && labels->len < MAX_DEPTH; i++)
    if (weft_stack_scan_is_own (&scan, i))
      {
        g_autofree char *label = label_frame (stack->frames[i]);

        if (labels->len == 0 || !g_str_equal (label, labels->pdata[labels->len - 1]))
          g_ptr_array_add (labels, g_steal_pointer (&label));
      }
  if (labels->len == 0)
    g_ptr_array_add (labels, stack->n_frames > 0 ? weft_call_site (stack, 1) : g_strdup ("[no stack]"));
  if (stack->n_frames > 0 && (stack->cut || labels->len == MAX_DEPTH))
    g_ptr_array_add (labels, g_strdup ("…"));
  return labels;
}

static Node *
find_node (Node *node, const WeftStack *stack)
{
  g_autoptr (GPtrArray) labels = label_stack (stack);

  for (guint i = labels->len; i-- > 0;)
    {
      Node *child = g_hash_table_lookup (node->by_label, labels->pdata[i]);

      if (child == NULL)
        {
          child = node_new (labels->pdata[i]);
          g_hash_table_insert (node->by_label, child->public.label, child);
          g_ptr_array_add (node->public.children, child);
        }
      node = child;
    }
  return node;
}

static int
compare_nodes (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING ((*(WeftCallNode *const *) left)->total_ns,
                          (*(WeftCallNode *const *) right)->total_ns);
}

static void
add_up (WeftCallNode *node) /* NOLINT(misc-no-recursion): no deeper than a stack */
{
  for (guint i = 0; i < node->children->len; i++)
    {
      WeftCallNode *child = node->children->pdata[i];

      add_up (child);
      node->total_ns = weft_add_ns (node->total_ns, child->total_ns);
    }
  g_ptr_array_sort (node->children, compare_nodes);
}

WeftCallNode *
weft_call_tree_new (const GPtrArray *waits)
{
  g_autoptr (GHashTable) by_stack = g_hash_table_new (NULL, NULL);
  Node *root = node_new (NULL);

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];
      WeftCallNode *node = g_hash_table_lookup (by_stack, wait->cause->stack);

      if (node == NULL)
        {
          node = &find_node (root, wait->cause->stack)->public;
          g_hash_table_insert (by_stack, (gpointer) wait->cause->stack, node);
        }
      node->total_ns = weft_add_ns (node->total_ns, wait->total_ns);
      g_ptr_array_add (node->waits, (gpointer) wait);
    }
  add_up (&root->public);
  return &root->public;
}
