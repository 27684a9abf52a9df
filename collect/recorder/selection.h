/* What an attach or a detach is about. */
#pragma once

#include <glib.h>

typedef enum
{
  WEFT_REACH_TREE,         /* with all descendants, old and new */
  WEFT_REACH_ALONE,        /* with none */
  WEFT_REACH_NEW_CHILDREN, /* with those that are born from now on */
} WeftReach;

/* At most one of `pids` and `cgroup` is set. */
typedef struct
{
  GArray *pids; /* pid_t */
  WeftReach reach;
  char *cgroup; /* its folder */
} WeftSelection;

static inline gboolean
weft_selection_is_empty (const WeftSelection *self)
{
  return self->pids == NULL && self->cgroup == NULL;
}

static inline void
weft_selection_clear (WeftSelection *self)
{
  g_clear_pointer (&self->pids, g_array_unref);
  g_clear_pointer (&self->cgroup, g_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (WeftSelection, weft_selection_clear)
