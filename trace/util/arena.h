/* Memory for many small things that end together. They lie side by side, and leave no holes in the heap for
 * later ones to be scattered over. */
#pragma once

#include <glib.h>

/* Starts all zero. */
typedef struct
{
  GSList *blocks;
  gsize n_left; /* bytes of the first */
} WeftArena;

/* Returns: (transfer none): a copy of at most 4 KiB, aligned for any integer or pointer. */
gpointer weft_arena_copy (WeftArena *self, gconstpointer data, gsize size);
void weft_arena_clear (WeftArena *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (WeftArena, weft_arena_clear)
