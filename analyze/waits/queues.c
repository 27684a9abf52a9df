#include "analyze/waits/queues.h"

#include "trace/util/arena.h"
#include "trace/util/hot-set.h"

typedef struct
{
  guint64 kind, space, address;
} Key;

typedef struct
{
  WeftQueue queue;
  Key key;
} Entry;

typedef struct
{
  WeftQueue *queue;
  guint8 known;
  guint8 assigned;
} Slot;

struct WeftQueues
{
  GArray *slots;       /* by cause index */
  GHashTable *entries; /* by Key */
  WeftArena arena;
  gboolean only_assigned;
};

static guint
key_hash (gconstpointer key)
{
  return weft_hash_words (key, sizeof (Key));
}

static gboolean
key_equal (gconstpointer left, gconstpointer right)
{
  return memcmp (left, right, sizeof (Key)) == 0;
}

static void
queue_free (gpointer data)
{
  WeftQueue *queue = data;

  weft_histogram_clear (&queue->durations);
  g_clear_pointer (&queue->holders, g_ptr_array_unref);
  g_clear_pointer (&queue->delays, g_ptr_array_unref);
}

WeftQueues *
weft_queues_new (void)
{
  WeftQueues *self = g_new0 (WeftQueues, 1);

  self->slots = g_array_new (FALSE, TRUE, sizeof (Slot));
  self->entries = g_hash_table_new_full (key_hash, key_equal, NULL, queue_free);
  return self;
}

void
weft_queues_free (WeftQueues *self)
{
  if (self == NULL)
    return;
  g_hash_table_unref (self->entries);
  g_array_unref (self->slots);
  weft_arena_clear (&self->arena);
  g_free (self);
}

static WeftQueue *
intern_queue (WeftQueues *self, const WeftCause *cause, Key key)
{
  Entry *entry = g_hash_table_lookup (self->entries, &key);

  if (entry == NULL)
    {
      entry = weft_arena_copy (&self->arena, &(Entry){ { .cause = cause }, key }, sizeof *entry);
      g_hash_table_insert (self->entries, &entry->key, entry);
    }
  return &entry->queue;
}

static WeftQueue *
identify (WeftQueues *self, const WeftCause *cause)
{
  const WeftFile *file = cause->file;

  if (!weft_cause_names_lock (cause) && !weft_queues_follow_word (cause))
    return NULL;
  if (cause->kernel_lock != NULL)
    return intern_queue (self, cause, (Key){ WEFT_N_KINDS, 0, GPOINTER_TO_SIZE (cause->kernel_lock) });
  if (cause->kind != WEFT_KIND_FILE_LOCK)
    return intern_queue (self, cause, (Key){ cause->kind, cause->program, cause->address });
  if (file != NULL && file->inode != 0)
    return intern_queue (self, cause, (Key){ cause->kind, file->device, file->inode });
  return intern_queue (self, cause, (Key){ cause->kind, GPOINTER_TO_SIZE (cause->object), 0 });
}

static Slot *
find_slot (WeftQueues *self, const WeftCause *cause)
{
  if (cause->index >= self->slots->len)
    g_array_set_size (self->slots, cause->index + 1);
  return &g_array_index (self->slots, Slot, cause->index);
}

G_GNUC_NO_INLINE static WeftQueue *
choose_first (WeftQueues *self, const WeftCause *cause)
{
  WeftQueue *queue = identify (self, cause);

  *find_slot (self, cause) = (Slot){ queue, TRUE };
  return queue;
}

WeftQueue *
weft_queues_choose (WeftQueues *self, const WeftCause *cause)
{
  const Slot slot =
      cause->index < self->slots->len ? g_array_index (self->slots, Slot, cause->index) : (Slot){ 0 };

  if (self->only_assigned)
    return slot.assigned ? slot.queue : NULL;
  return slot.known ? slot.queue : choose_first (self, cause);
}

void
weft_queues_assign (WeftQueues *self, const WeftCause *cause, const WeftCause *leader)
{
  self->only_assigned = TRUE;
  *find_slot (self, cause) =
      (Slot){ intern_queue (self, leader, (Key){ WEFT_N_KINDS, leader->index, 0 }), TRUE, TRUE };
}

WeftQueue *
weft_queues_find (const WeftQueues *self, const WeftCause *cause)
{
  return cause->index < self->slots->len ? g_array_index (self->slots, Slot, cause->index).queue : NULL;
}
