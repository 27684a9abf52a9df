/* What a Java thread waits for: a monitor, or the object that it has given to LockSupport.park. */
#include <string.h>

#include "collect/runtimes/hotspot/reader.h"

#define MAX_CLASSES 4096
#define MAX_ANCESTORS 8
#define OWNED_CLASS "java.util.concurrent.locks.AbstractOwnableSynchronizer"
#define OWNER_FIELD "exclusiveOwnerThread"

typedef struct
{
  char *monitor, *static_monitor, *blocker; /* what to call such objects */
  char *reason;                             /* of a thread that parks for one */
  gboolean has_owner;
  gboolean lasts; /* a future or a latch is made for one use, so its address would tell nothing */
} Class;

struct WeftJvmLocks
{
  WeftJvm *jvm;
  GHashTable *classes; /* a key of its address and fingerprint -> Class */
};

static void
class_free (gpointer data)
{
  Class *self = data;

  g_free (self->monitor);
  g_free (self->static_monitor);
  g_free (self->blocker);
  g_free (self->reason);
  g_free (self);
}

WeftJvmLocks *
weft_jvm_locks_new (WeftJvm *jvm)
{
  return g_memdup2 (&(WeftJvmLocks){ jvm, g_hash_table_new_full (NULL, NULL, NULL, class_free) },
                    sizeof (WeftJvmLocks));
}

void
weft_jvm_locks_free (WeftJvmLocks *self)
{
  g_hash_table_unref (self->classes);
  g_free (self);
}

static gboolean
has_owner (const WeftJvmLayout *layout, WeftPeek *peek, guint64 class)
{
  for (guint i = 0; i < MAX_ANCESTORS && class != 0; i++)
    {
      g_autofree char *name = weft_jvm_class_name (layout, peek, class);

      if (g_strcmp0 (name, OWNED_CLASS) == 0)
        return weft_jvm_find_field (layout, peek, class, OWNER_FIELD) == layout->shape.java_owner;
      class = weft_peek_u64 (peek, class + layout->shape.class_super);
    }
  return FALSE;
}

/* A program knows a ReentrantLock, and not the ReentrantLock$NonfairSync inside it. */
static char *
name_blocker (const char *name)
{
  if (g_str_has_suffix (name, "$ConditionObject"))
    return g_strdup ("Condition");
  return g_strndup (name, g_str_has_suffix (name, "Sync") ? strcspn (name, "$") : strlen (name));
}

static const Class *
find_class (WeftJvmLocks *self, const WeftJvmWait *wait)
{
  const WeftJvmLayout *layout = &self->jvm->layout;
  WeftPeek *peek = self->jvm->look.peek;
  gpointer key = GSIZE_TO_POINTER (weft_note_mix (weft_note_mix (0, wait->class), wait->class_print));
  Class *class = g_hash_table_lookup (self->classes, key);
  g_autofree char *name = NULL;
  const char *simple;
  gboolean is_owned;

  if (class != NULL || wait->class == 0 || (name = weft_jvm_class_name (layout, peek, wait->class)) == NULL)
    return class;
  is_owned = has_owner (layout, peek, wait->class);
  weft_peek_refresh (peek);
  if (weft_jvm_class_print (&self->jvm->look.note, wait->class) != wait->class_print)
    return NULL;
  if (g_hash_table_size (self->classes) >= MAX_CLASSES)
    g_hash_table_remove_all (self->classes);
  simple = strrchr (name, '.') != NULL ? strrchr (name, '.') + 1 : name;
  class = g_new (Class, 1);
  *class = (Class){ g_strdup (simple),
                    g_strconcat (simple, ".class", NULL),
                    name_blocker (simple),
                    g_strconcat ("java:park:", name, NULL),
                    is_owned,
                    g_str_has_prefix (name, "java.util.concurrent.locks.")
                        || g_str_has_prefix (name, "java.util.concurrent.Semaphore$") };
  g_hash_table_insert (self->classes, key, class);
  return class;
}

static WeftJvmWait
look (WeftJvmLocks *self, guint64 thread)
{
  WeftNote *note = &self->jvm->look.note;
  WeftJvmWait wait = { 0 };

  if (weft_jvm_load_thread (note, thread))
    weft_jvm_look_at_wait (note, &wait);
  return wait;
}

/* A collection may begin meanwhile, so only what two looks agree on counts. */
static WeftJvmWait
look_twice (WeftJvmLocks *self, pid_t tid)
{
  const guint64 thread = weft_jvm_threads_find (self->jvm->threads, tid);
  WeftJvmWait first, second;

  if (thread == 0)
    return (WeftJvmWait){ 0 };
  first = look (self, thread);
  weft_peek_refresh (self->jvm->look.peek);
  second = look (self, thread);
  if (first.type != second.type || first.address != second.address || first.class != second.class)
    return (WeftJvmWait){ 0 };
  if (second.type == WEFT_JVM_ENTERS)
    second.owner = (guint32) weft_jvm_threads_find_owner (self->jvm->threads, second.address);
  return second;
}

void
weft_jvm_locks_describe (WeftJvmLocks *self, const WeftWaitSight *sight, WeftRuntimeWait *out)
{
  WeftJvmWait wait = { 0 };
  const Class *class;

  if (sight->is_live && sight->futex != 0)
    wait = look_twice (self, sight->tid);
  else if (sight->words != NULL)
    memcpy (&wait, sight->words, sizeof wait);
  if (wait.owner > G_MAXUINT32)
    wait.owner = (guint32) weft_jvm_threads_find_by_stack (self->jvm->threads, wait.owner);
  class = find_class (self, &wait);
  if (wait.type == WEFT_JVM_ENTERS || wait.type == WEFT_JVM_WAITS)
    *out = (WeftRuntimeWait){ wait.type == WEFT_JVM_ENTERS ? "java:monitor" : "java:wait",
                              class == NULL    ? NULL
                              : wait.is_static ? class->static_monitor
                                               : class->monitor,
                              wait.address, (pid_t) wait.owner, wait.type == WEFT_JVM_ENTERS };
  else if (wait.type == WEFT_JVM_PARKS && class != NULL)
    *out = (WeftRuntimeWait){ class->reason, class->blocker, class->lasts ? wait.address : 0,
                              class->has_owner ? (pid_t) wait.owner : 0, class->has_owner };
}
