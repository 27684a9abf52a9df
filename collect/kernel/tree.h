/* Who descends from whom, as /proc said at one reading. */
#pragma once

#include "collect/kernel/procfs.h"

typedef struct WeftTree WeftTree;

typedef struct
{
  pid_t pid;
  WeftProcStat stat; /* of its leader, which may have exited before its threads */
  gboolean is_weft;  /* a Weft command, or a sudo that waits for one and relays its terminal */
  gboolean is_own;   /* and that command is this process */
} WeftTreeNode;

/* Reads the processes of @pids, an array of pid_t, or with NULL all. */
WeftTree *weft_tree_read (const GArray *pids);
void weft_tree_free (WeftTree *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftTree, weft_tree_free)

/* Returns: (transfer none): each WeftTreeNode, in the order of reading. */
const GArray *weft_tree_nodes (const WeftTree *self);
/* NULL for a process that was not read. */
const WeftTreeNode *weft_tree_find (const WeftTree *self, pid_t pid);
/* The most distant ancestor of @pid that is a key of @pids, or 0. */
pid_t weft_tree_find_ancestor (const WeftTree *self, pid_t pid, GHashTable *pids);
/* Returns: (transfer full): those of @pids that descend from no other of them. */
GArray *weft_tree_roots (const WeftTree *self, const GArray *pids);

/* Returns: (transfer full): a set of the pid_t in @pids, which may be NULL. */
GHashTable *weft_pid_set_new (const GArray *pids);
/* Whether the kernel's name of a process is that of one of Weft's programs. */
gboolean weft_is_name_of_weft (const char *name);
