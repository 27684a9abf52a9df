#include "analyze/timeline/kernel-works.h"

#include <string.h>

#include "trace/util/hot-set.h"

typedef struct
{
  guint64 key[3];
  WeftKernelWork work;
} Entry;

struct WeftKernelWorks
{
  WeftDictionary *dictionary;
  GHashTable *entries; /* both are sets */
  GHashTable *locks;
};

static guint
entry_hash (gconstpointer entry)
{
  return weft_hash_words (entry, sizeof ((Entry *) NULL)->key);
}

static gboolean
entry_equal (gconstpointer left, gconstpointer right)
{
  return memcmp (left, right, sizeof ((Entry *) NULL)->key) == 0;
}

static guint
lock_hash (gconstpointer key)
{
  const WeftKernelLock *lock = key;

  return lock->object != NULL ? g_str_hash (lock->object) : lock->program;
}

static gboolean
lock_equal (gconstpointer left, gconstpointer right)
{
  const WeftKernelLock *a = left;
  const WeftKernelLock *b = right;

  return a->kind == b->kind && a->program == b->program && g_strcmp0 (a->object, b->object) == 0;
}

WeftKernelWorks *
weft_kernel_works_new (WeftDictionary *dictionary)
{
  WeftKernelWorks *self = g_new (WeftKernelWorks, 1);

  *self = (WeftKernelWorks){ dictionary, g_hash_table_new_full (entry_hash, entry_equal, g_free, NULL),
                             g_hash_table_new_full (lock_hash, lock_equal, g_free, NULL) };
  return self;
}

void
weft_kernel_works_free (WeftKernelWorks *self)
{
  g_hash_table_unref (self->entries);
  g_hash_table_unref (self->locks);
  g_free (self);
}

static const WeftKernelLock *
intern_lock (WeftKernelWorks *self, WeftKernelLock wanted)
{
  if (wanted.kind != WEFT_KERNEL_LOCK_NONE && !g_hash_table_contains (self->locks, &wanted))
    g_hash_table_add (self->locks, g_memdup2 (&wanted, sizeof wanted));
  return g_hash_table_lookup (self->locks, &wanted);
}

const WeftKernelWork *
weft_kernel_works_find (WeftKernelWorks *self, guint64 stack, guint64 file, guint program)
{
  const Entry wanted = { { stack, file, program } };
  Entry *entry = g_hash_table_lookup (self->entries, &wanted);

  if (entry == NULL)
    {
      entry = g_memdup2 (&wanted, sizeof wanted);
      entry->work.stack = weft_dictionary_stack (self->dictionary, stack);
      entry->work.file = weft_dictionary_file (self->dictionary, file);
      entry->work.lock =
          intern_lock (self, weft_kernel_lock_identify (entry->work.stack, entry->work.file, program));
      g_hash_table_add (self->entries, entry);
    }
  return &entry->work;
}
