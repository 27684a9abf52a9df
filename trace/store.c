#include "trace/store.h"

#include <string.h>

#include "trace/chunk.h"
#include "trace/util/hash.h"

#define N_FIELDS 6 /* of the longest definition */
#define RECENT_BITS 12
#define WORD_BITS (8 * sizeof (gsize))
/* An Entry, and its twin in the table that finds its id, beside their texts. */
#define ENTRY_COST 192
#define KEY(type, id) GSIZE_TO_POINTER ((gsize) (type) << 32 | (guint32) (id))

typedef struct Entry
{
  struct Entry *next; /* a location is followed by its symbols */
  guint64 round;
  WeftRecordType type;
  guint32 n_bytes;
  guint64 fields[N_FIELDS];
  char bytes[];
} Entry;

struct WeftStore
{
  GMutex mutex;        /* held to change the table or a chain, and by other threads to read them */
  GHashTable *entries; /* all but the stacks */
  WeftStackTable *stacks;
  guint64 total_cost;
  guint64 round;
  gconstpointer recent[1 << RECENT_BITS]; /* keys used in this round: spares most events their look-ups */
};

static void
chain_free (gpointer data)
{
  for (Entry *entry = data, *next; entry != NULL; entry = next)
    {
      next = entry->next;
      g_free (entry);
    }
}

WeftStore *
weft_store_new (void)
{
  WeftStore *self = g_new0 (WeftStore, 1);

  g_mutex_init (&self->mutex);
  self->entries = g_hash_table_new_full (NULL, NULL, NULL, chain_free);
  self->stacks = weft_stack_table_new (TRUE);
  return self;
}

void
weft_store_free (WeftStore *self)
{
  if (self == NULL)
    return;
  g_hash_table_unref (self->entries);
  weft_stack_table_free (self->stacks);
  g_mutex_clear (&self->mutex);
  g_free (self);
}

static WeftRecord
record_of (const Entry *entry)
{
  WeftRecord record = { entry->type, .bytes = entry->bytes, .n_bytes = entry->n_bytes };

  memcpy (record.fields, entry->fields, sizeof entry->fields);
  return record;
}

static Entry *
entry_new (const WeftRecord *record)
{
  Entry *entry = g_malloc0 (sizeof *entry + record->n_bytes);

  entry->type = record->type;
  entry->n_bytes = (guint32) record->n_bytes;
  memcpy (entry->fields, record->fields, sizeof entry->fields);
  if (record->n_bytes > 0)
    memcpy (entry->bytes, record->bytes, record->n_bytes);
  return entry;
}

/* The location may have been dropped while its name was being looked up. */
static void
add_symbol (WeftStore *self, const WeftRecord *record)
{
  Entry *last = g_hash_table_lookup (self->entries, KEY (WEFT_RECORD_LOCATION, record->symbol.location));

  if (last == NULL)
    return;
  if (record->symbol.depth == 0)
    chain_free (g_steal_pointer (&last->next));
  while (last->next != NULL)
    last = last->next;
  last->next = entry_new (record);
}

void
weft_store_add (WeftStore *self, const WeftRecord *record)
{
  g_mutex_lock (&self->mutex);
  self->total_cost += weft_definition_cost (record);
  if (record->type == WEFT_RECORD_SYMBOL)
    add_symbol (self, record);
  else if (record->type == WEFT_RECORD_STACK)
    weft_stack_table_add (self->stacks, &(WeftStackNode){ record->stack.id, record->stack.caller,
                                                          record->stack.location, self->round });
  else
    {
      Entry *entry = entry_new (record);

      entry->round = self->round;
      g_hash_table_insert (self->entries, KEY (record->type, record->fields[0]), entry);
    }
  g_mutex_unlock (&self->mutex);
  weft_store_use_fields (self, record);
}

gboolean
weft_store_has (const WeftStore *self, WeftRecordType type, guint64 id)
{
  return type == WEFT_RECORD_STACK ? weft_stack_table_find_id (self->stacks, id) != NULL
                                   : g_hash_table_contains (self->entries, KEY (type, id));
}

const WeftStackTable *
weft_store_stacks (const WeftStore *self)
{
  return self->stacks;
}

gsize
weft_definition_cost (const WeftRecord *record)
{
  return record->type == WEFT_RECORD_STACK ? WEFT_STACK_COST : ENTRY_COST + 2 * record->n_bytes;
}

guint64
weft_store_total_cost (const WeftStore *self)
{
  return self->total_cost;
}

/* NOLINTBEGIN(misc-no-recursion): a definition is built from older ones, no deeper than a stack. */
static void
use_stack (WeftStore *self, guint32 id)
{
  WeftStackNode *node = weft_stack_table_find_id (self->stacks, id);

  if (node == NULL || node->round == (guint32) self->round)
    return;
  node->round = self->round;
  weft_store_use (self, WEFT_RECORD_LOCATION, node->location);
  weft_store_use (self, WEFT_RECORD_STACK, node->caller);
}

void
weft_store_use (WeftStore *self, WeftRecordType type, guint64 id)
{
  gconstpointer key = KEY (type, id);
  gconstpointer *recent = &self->recent[weft_hash_slot (GPOINTER_TO_SIZE (key), RECENT_BITS)];
  Entry *entry;

  if (G_LIKELY (*recent == key))
    return;
  *recent = key;
  if (type == WEFT_RECORD_STACK)
    {
      use_stack (self, id);
      return;
    }
  entry = g_hash_table_lookup (self->entries, key);
  if (entry == NULL || entry->round == self->round)
    return;
  for (entry->round = self->round; entry != NULL; entry = entry->next)
    {
      const WeftRecord record = record_of (entry);

      weft_store_use_fields (self, &record);
    }
}

void
weft_store_use_ids (WeftStore *self, WeftRecordType type, const guint64 *fields)
{
  for (const WeftIdField *field = weft_record_id_fields (type); field->type != 0; field++)
    if (fields[field->index] != 0)
      weft_store_use (self, field->type, fields[field->index]);
}

void
weft_store_use_fields (WeftStore *self, const WeftRecord *record)
{
  weft_store_use_ids (self, record->type, record->fields);
}

/* Returns FALSE if it was there. Ids come in runs, so each value of @done is a word of bits. */
static gboolean
mark_done (GHashTable *done, WeftRecordType type, guint64 id)
{
  gpointer key = KEY (type, id / WORD_BITS);
  const gsize bits = GPOINTER_TO_SIZE (g_hash_table_lookup (done, key));
  const gsize bit = (gsize) 1 << id % WORD_BITS;

  if ((bits & bit) != 0)
    return FALSE;
  g_hash_table_insert (done, key, GSIZE_TO_POINTER (bits | bit));
  return TRUE;
}

/* Gathers copies, so that the lock is not held while they are written. */
static void
gather (const WeftStore *self, WeftRecordType type, guint64 id, GHashTable *done, GPtrArray *copies)
{
  const WeftStackNode *node;
  const Entry *entry;
  Entry stack;

  node = type == WEFT_RECORD_STACK ? weft_stack_table_find_id (self->stacks, id) : NULL;
  if (node != NULL)
    stack = (Entry){ .type = type, .fields = { id, node->caller, node->location } };
  for (entry = node != NULL ? &stack : g_hash_table_lookup (self->entries, KEY (type, id)); entry != NULL;
       entry = entry->next)
    {
      g_ptr_array_add (copies, g_memdup2 (entry, sizeof *entry + entry->n_bytes));
      for (const WeftIdField *field = weft_record_id_fields (entry->type); field->type != 0; field++)
        if (mark_done (done, field->type, entry->fields[field->index]))
          gather (self, field->type, entry->fields[field->index], done, copies);
    }
}
/* NOLINTEND(misc-no-recursion) */

void
weft_store_export (WeftStore *self, const WeftRecord *record, GHashTable *done, WeftRecordFunc func,
                   gpointer data)
{
  for (const WeftIdField *field = weft_record_id_fields (record->type); field->type != 0; field++)
    {
      g_autoptr (GPtrArray) copies = NULL;

      if (record->fields[field->index] == 0 || !mark_done (done, field->type, record->fields[field->index]))
        continue;
      copies = g_ptr_array_new_with_free_func (g_free);
      g_mutex_lock (&self->mutex);
      gather (self, field->type, record->fields[field->index], done, copies);
      g_mutex_unlock (&self->mutex);
      for (guint i = 0; i < copies->len; i++)
        {
          const WeftRecord definition = record_of (copies->pdata[i]);

          func (data, &definition);
        }
    }
}

guint64
weft_store_begin_round (WeftStore *self)
{
  memset (self->recent, 0, sizeof self->recent);
  return ++self->round;
}

static gboolean
is_older (gpointer key, gpointer entry, gpointer round)
{
  return ((const Entry *) entry)->round < *(const guint64 *) round;
}

void
weft_store_drop_unused (WeftStore *self, guint64 since_round)
{
  g_mutex_lock (&self->mutex);
  g_hash_table_foreach_remove (self->entries, is_older, &since_round);
  weft_stack_table_drop_unused (self->stacks, since_round);
  g_mutex_unlock (&self->mutex);
}

gboolean
weft_store_drop_if_unused (WeftStore *self, WeftRecordType type, guint64 id)
{
  const Entry *entry = g_hash_table_lookup (self->entries, KEY (type, id));

  if (entry != NULL && entry->round == self->round)
    return FALSE;
  g_mutex_lock (&self->mutex);
  g_hash_table_remove (self->entries, KEY (type, id));
  g_mutex_unlock (&self->mutex);
  return TRUE;
}
