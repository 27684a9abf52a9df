#include "trace/stack-table.h"

#include "trace/util/hash.h"

#define MIN_BITS 10

/* The indexes are open hash tables of positions in `nodes`, counted from 1. */
struct WeftStackTable
{
  WeftStackNode *nodes;
  guint n_nodes;
  guint n_bits; /* of an index */
  guint32 *by_frame;
  guint32 *by_id; /* NULL unless finds_ids */
  gboolean finds_ids;
};

static gsize
capacity (guint n_bits)
{
  return (gsize) 3 << (n_bits - 2);
}

/* The order of the frames is the target's choice, and must not be chosen to collide. The table's address
 * differs from run to run. */
static gsize
first_slot (const WeftStackTable *self, guint64 key)
{
  const guint64 hash = (key ^ (guintptr) self) * WEFT_GOLDEN_RATIO;

  return weft_hash_slot (hash ^ hash >> 32, self->n_bits);
}

static gsize
next_slot (const WeftStackTable *self, gsize slot)
{
  return (slot + 1) & (((gsize) 1 << self->n_bits) - 1);
}

static guint64
frame_key (guint32 caller, guint32 location)
{
  return (guint64) caller << 32 | location;
}

static void
enter (const WeftStackTable *self, guint32 *index, guint64 key, guint position)
{
  gsize slot = first_slot (self, key);

  while (index[slot] != 0)
    slot = next_slot (self, slot);
  index[slot] = position + 1;
}

static void
index_node (WeftStackTable *self, guint position)
{
  const WeftStackNode *node = &self->nodes[position];

  enter (self, self->by_frame, frame_key (node->caller, node->location), position);
  if (self->finds_ids)
    enter (self, self->by_id, node->id, position);
}

/* Makes room for one more. The old indexes go first, so that the two are never in memory together. */
static void
rebuild (WeftStackTable *self)
{
  g_free (self->by_frame);
  g_free (self->by_id);
  for (self->n_bits = MIN_BITS; capacity (self->n_bits) <= self->n_nodes;)
    self->n_bits++;
  self->nodes = g_renew (WeftStackNode, self->nodes, capacity (self->n_bits));
  self->by_frame = g_new0 (guint32, (gsize) 1 << self->n_bits);
  self->by_id = self->finds_ids ? g_new0 (guint32, (gsize) 1 << self->n_bits) : NULL;
  for (guint i = 0; i < self->n_nodes; i++)
    index_node (self, i);
}

WeftStackTable *
weft_stack_table_new (gboolean finds_ids)
{
  WeftStackTable *self = g_new0 (WeftStackTable, 1);

  self->finds_ids = finds_ids;
  rebuild (self);
  return self;
}

void
weft_stack_table_free (WeftStackTable *self)
{
  if (self == NULL)
    return;
  g_free (self->nodes);
  g_free (self->by_frame);
  g_free (self->by_id);
  g_free (self);
}

void
weft_stack_table_add (WeftStackTable *self, const WeftStackNode *node)
{
  if (self->n_nodes == capacity (self->n_bits))
    rebuild (self);
  self->nodes[self->n_nodes] = *node;
  index_node (self, self->n_nodes++);
}

guint
weft_stack_table_count (const WeftStackTable *self)
{
  return self->n_nodes;
}

WeftStackNode *
weft_stack_table_find (const WeftStackTable *self, guint32 caller, guint32 location)
{
  for (gsize slot = first_slot (self, frame_key (caller, location)); self->by_frame[slot] != 0;
       slot = next_slot (self, slot))
    {
      WeftStackNode *node = &self->nodes[self->by_frame[slot] - 1];

      if (node->caller == caller && node->location == location)
        return node;
    }
  return NULL;
}

WeftStackNode *
weft_stack_table_find_id (const WeftStackTable *self, guint32 id)
{
  for (gsize slot = first_slot (self, id); self->by_id[slot] != 0; slot = next_slot (self, slot))
    if (self->nodes[self->by_id[slot] - 1].id == id)
      return &self->nodes[self->by_id[slot] - 1];
  return NULL;
}

void
weft_stack_table_drop_unused (WeftStackTable *self, guint32 since_round)
{
  guint n_kept = 0;

  for (guint i = 0; i < self->n_nodes; i++)
    if ((gint32) (self->nodes[i].round - since_round) >= 0)
      self->nodes[n_kept++] = self->nodes[i];
  if (n_kept == self->n_nodes)
    return;
  self->n_nodes = n_kept;
  rebuild (self);
}
