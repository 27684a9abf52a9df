#include "collect/kernel/tree.h"

#include <unistd.h>

struct WeftTree
{
  GArray *nodes;
  GHashTable *by_pid;
};

gboolean
weft_is_name_of_weft (const char *name)
{
  static const char *const names[] = { "weft",         "weft-collect", "weft-io", "vsperfcmd",
                                       "vsperfreport", "vsperfclrenv", NULL };

  return name != NULL && g_strv_contains (names, name);
}

GHashTable *
weft_pid_set_new (const GArray *pids)
{
  GHashTable *set = g_hash_table_new (NULL, NULL);

  for (guint i = 0; pids != NULL && i < pids->len; i++)
    g_hash_table_add (set, GINT_TO_POINTER (g_array_index (pids, pid_t, i)));
  return set;
}

static WeftTreeNode *
find (const WeftTree *self, pid_t pid)
{
  return g_hash_table_lookup (self->by_pid, GINT_TO_POINTER (pid));
}

/* With a terminal of its own, sudo is two processes. */
static void
mark_weft (const WeftTree *self, WeftTreeNode *node)
{
  const gboolean is_own = node->pid == getpid ();

  for (guint n = 0; n < self->nodes->len; n++)
    {
      node->is_weft = TRUE;
      node->is_own |= is_own;
      node = find (self, node->stat.parent);
      if (node == NULL || !g_str_equal (node->stat.name, "sudo"))
        return;
    }
}

WeftTree *
weft_tree_read (const GArray *pids)
{
  g_autoptr (GArray) all = pids == NULL ? weft_proc_processes () : NULL;
  const GArray *wanted = pids != NULL ? pids : all;
  WeftTree *self = g_new (WeftTree, 1);
  WeftTreeNode *nodes;

  *self = (WeftTree){ g_array_new (FALSE, FALSE, sizeof (WeftTreeNode)), g_hash_table_new (NULL, NULL) };
  for (guint i = 0; i < wanted->len; i++)
    {
      WeftTreeNode node = { g_array_index (wanted, pid_t, i) };

      /* A zombie leader may still have threads, and they children. */
      if (weft_proc_stat (node.pid, node.pid, &node.stat) || node.stat.state == 'Z')
        g_array_append_val (self->nodes, node);
    }
  nodes = (WeftTreeNode *) self->nodes->data;
  for (guint i = 0; i < self->nodes->len; i++)
    g_hash_table_insert (self->by_pid, GINT_TO_POINTER (nodes[i].pid), &nodes[i]);
  for (guint i = 0; i < self->nodes->len; i++)
    if (nodes[i].pid == getpid () || weft_is_name_of_weft (nodes[i].stat.name))
      mark_weft (self, &nodes[i]);
  return self;
}

void
weft_tree_free (WeftTree *self)
{
  if (self == NULL)
    return;
  g_array_unref (self->nodes);
  g_hash_table_unref (self->by_pid);
  g_free (self);
}

const GArray *
weft_tree_nodes (const WeftTree *self)
{
  return self->nodes;
}

const WeftTreeNode *
weft_tree_find (const WeftTree *self, pid_t pid)
{
  return find (self, pid);
}

/* A pid that was reused during the reading can make a parent younger than its child, or even a cycle. */
pid_t
weft_tree_find_ancestor (const WeftTree *self, pid_t pid, GHashTable *pids)
{
  const WeftTreeNode *node = find (self, pid);
  pid_t found = 0;

  for (guint n = 0; node != NULL && n < self->nodes->len; n++)
    {
      const WeftTreeNode *parent = find (self, node->stat.parent);

      if (parent != NULL && parent->stat.boot_to_start_ns > node->stat.boot_to_start_ns)
        break;
      if (g_hash_table_contains (pids, GINT_TO_POINTER (node->stat.parent)))
        found = node->stat.parent;
      node = parent;
    }
  return found;
}

GArray *
weft_tree_roots (const WeftTree *self, const GArray *pids)
{
  g_autoptr (GHashTable) set = weft_pid_set_new (pids);
  GArray *roots = g_array_new (FALSE, FALSE, sizeof (pid_t));

  for (guint i = 0; i < pids->len; i++)
    if (weft_tree_find_ancestor (self, g_array_index (pids, pid_t, i), set) == 0)
      g_array_append_val (roots, g_array_index (pids, pid_t, i));
  return roots;
}
