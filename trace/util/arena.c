#include "trace/util/arena.h"

#include <string.h>

#define BLOCK_BYTES (64 << 10)
#define ALIGNMENT sizeof (guint64)

gpointer
weft_arena_copy (WeftArena *self, gconstpointer data, gsize size)
{
  const gsize padded = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  char *place;

  if (self->n_left < padded)
    *self = (WeftArena){ g_slist_prepend (self->blocks, g_malloc (BLOCK_BYTES)), BLOCK_BYTES };
  place = (char *) self->blocks->data + BLOCK_BYTES - self->n_left;
  self->n_left -= padded;
  return memcpy (place, data, size);
}

void
weft_arena_clear (WeftArena *self)
{
  g_slist_free_full (self->blocks, g_free);
  *self = (WeftArena){ 0 };
}
