/* HotSpot's list of Java threads, their names, and which of them holds a monitor. */
#include <string.h>

#include "collect/runtimes/hotspot/reader.h"
#include "trace/util/text.h"

#define MAX_THREADS 65536
#define MAX_NAME_BYTES 512
#define MAX_FAST_LOCKS 8
#define ANONYMOUS_OWNER 1
#define CODER_UTF16 1
/* Each costs half a dozen pages. */
#define NAMES_PER_POLL 32
#define SOON_NS (10 * WEFT_NS_PER_MS)
#define LATER_NS WEFT_NS_PER_S

/* As it was when last read. Its address may have gone to another since, so each use checks the tid. */
typedef struct
{
  guint64 address;
  pid_t tid;
  guint64 stack_base, stack_size, owner_id;
  guint round; /* in which it was last on the list */
  gboolean is_named;
} Thread;

struct WeftJvmThreads
{
  WeftJvm *jvm;
  WeftNote *note;
  const WeftJvmShape *shape;
  GHashTable *by_address; /* owns its Threads */
  GPtrArray *listed;
  guint round;
  guint next_to_name;
};

WeftJvmThreads *
weft_jvm_threads_new (WeftJvm *jvm)
{
  WeftJvmThreads *self = g_new (WeftJvmThreads, 1);

  *self = (WeftJvmThreads){ jvm, &jvm->look.note, &jvm->layout.shape,
                            g_hash_table_new_full (NULL, NULL, NULL, g_free), g_ptr_array_new () };
  return self;
}

void
weft_jvm_threads_free (WeftJvmThreads *self)
{
  g_hash_table_unref (self->by_address);
  g_ptr_array_unref (self->listed);
  g_free (self);
}

static void
read_thread (WeftJvmThreads *self, Thread *thread)
{
  const guint16 owner_id = self->jvm->layout.thread_owner_id;

  thread->stack_base = weft_jvm_word (self->note, thread->address + self->shape->thread_stack);
  thread->stack_size =
      weft_jvm_word (self->note, thread->address + self->shape->thread_stack + sizeof (guint64));
  thread->owner_id = owner_id != 0 ? weft_jvm_word (self->note, thread->address + owner_id) : 0;
  thread->tid = (pid_t) weft_jvm_tid (self->note, thread->address);
}

/* Returns FALSE at the end of the list, or where it goes in a circle. */
static gboolean
list_thread (WeftJvmThreads *self, guint64 address)
{
  Thread *thread = g_hash_table_lookup (self->by_address, GSIZE_TO_POINTER (address));

  if (address == 0 || self->listed->len >= MAX_THREADS || (thread != NULL && thread->round == self->round))
    return FALSE;
  if (thread == NULL)
    {
      thread = g_memdup2 (&(Thread){ address }, sizeof *thread);
      g_hash_table_insert (self->by_address, GSIZE_TO_POINTER (address), thread);
    }
  thread->round = self->round;
  g_ptr_array_add (self->listed, thread);
  return TRUE;
}

static gboolean
is_gone (gpointer address, gpointer thread, gpointer self)
{
  return ((Thread *) thread)->round != ((WeftJvmThreads *) self)->round;
}

static void
read_list (WeftJvmThreads *self)
{
  const WeftJvmShape *shape = self->shape;
  guint64 next = weft_jvm_word (self->note, shape->threads);

  self->round++;
  g_ptr_array_set_size (self->listed, 0);
  if (shape->thread_next != 0)
    while (list_thread (self, next))
      next = weft_jvm_word (self->note, next + shape->thread_next);
  else
    {
      guint n_left = weft_jvm_half (self->note, next + shape->list_length);

      next = weft_jvm_word (self->note, next + shape->list_threads);
      while (n_left-- > 0 && list_thread (self, weft_jvm_word (self->note, next)))
        next += sizeof next;
    }
  g_hash_table_foreach_remove (self->by_address, is_gone, self);
}

typedef gboolean (*Test) (const Thread *thread, guint64 wanted);

/* Tries what it knows, and then the threads that are new. */
static const Thread *
search (WeftJvmThreads *self, Test test, guint64 wanted)
{
  for (int pass = 0; pass < 2; pass++)
    {
      if (pass > 0)
        read_list (self);
      for (guint i = 0; i < self->listed->len; i++)
        {
          Thread *thread = self->listed->pdata[i];

          if (pass == 0 ? !test (thread, wanted) : thread->tid != 0 && thread->stack_base != 0)
            continue;
          read_thread (self, thread);
          if (thread->tid != 0 && test (thread, wanted))
            return thread;
        }
    }
  return NULL;
}

static gboolean
has_tid (const Thread *thread, guint64 tid)
{
  return (guint64) thread->tid == tid;
}

static gboolean
has_owner_id (const Thread *thread, guint64 id)
{
  return thread->owner_id == id;
}

static gboolean
is_or_has_on_stack (const Thread *thread, guint64 address)
{
  return thread->address == address || thread->stack_base - address < thread->stack_size;
}

guint64
weft_jvm_threads_find (WeftJvmThreads *self, pid_t tid)
{
  const Thread *thread = search (self, has_tid, (guint64) tid);

  return thread != NULL ? thread->address : 0;
}

pid_t
weft_jvm_threads_find_by_stack (WeftJvmThreads *self, guint64 address)
{
  const Thread *thread = search (self, is_or_has_on_stack, address);

  return thread != NULL ? thread->tid : 0;
}

/* A thread that took a lock with nobody in its way lists the object itself. The list's top is an offset in
 * the thread. */
static pid_t
find_fast_locker (WeftJvmThreads *self, guint64 object)
{
  const WeftJvmLayout *layout = &self->jvm->layout;
  const guint first = (guint) layout->thread_locks + layout->locks_first;

  read_list (self);
  for (guint i = 0; object != 0 && i < self->listed->len; i++)
    {
      const guint64 thread = ((const Thread *) self->listed->pdata[i])->address;
      const guint top = weft_jvm_half (self->note, thread + layout->thread_locks + layout->locks_top);

      for (guint at = first; at < MIN (top, first + MAX_FAST_LOCKS * sizeof object); at += sizeof object)
        if (weft_jvm_word (self->note, thread + at) == object)
          return (pid_t) weft_jvm_tid (self->note, thread);
    }
  return 0;
}

pid_t
weft_jvm_threads_find_owner (WeftJvmThreads *self, guint64 monitor)
{
  const WeftJvmLayout *layout = &self->jvm->layout;
  const guint64 owner = weft_jvm_word (self->note, monitor + self->shape->monitor_owner);
  const guint64 on_stack = layout->monitor_stack_locker != 0
                               ? weft_jvm_word (self->note, monitor + layout->monitor_stack_locker)
                               : 0;
  const Thread *thread;

  if (owner == 0)
    return 0;
  if (owner != ANONYMOUS_OWNER)
    thread = search (self, layout->thread_owner_id != 0 ? has_owner_id : is_or_has_on_stack, owner);
  else if (on_stack != 0)
    thread = search (self, is_or_has_on_stack, on_stack);
  else
    return layout->thread_locks != 0
               ? find_fast_locker (self, weft_jvm_root (self->note, monitor + self->shape->monitor_object))
               : 0;
  return thread != NULL ? thread->tid : 0;
}

/* Before version 23 an array's elements begin at a whole word. */
static char *
read_string (WeftJvmThreads *self, guint64 string)
{
  const WeftJvmLayout *layout = &self->jvm->layout;
  const guint64 array = weft_jvm_reference (self->note, string + layout->string_value);
  const guint size = MIN (weft_jvm_half (self->note, array + layout->array_length), MAX_NAME_BYTES);
  const guint start = layout->array_length + (guint) sizeof (guint32);
  gunichar2 units[MAX_NAME_BYTES];
  guint8 bytes[MAX_NAME_BYTES];

  if (size == 0
      || !weft_jvm_read (self->note, bytes, size,
                         array + (layout->version < 23 ? (start + 7) / 8 * 8 : start)))
    return NULL;
  if ((guint8) weft_jvm_half (self->note, string + layout->string_coder) == CODER_UTF16)
    return g_utf16_to_utf8 (memcpy (units, bytes, size), size / 2, NULL, NULL, NULL);
  for (guint i = 0; i < size; i++)
    units[i] = bytes[i];
  return g_utf16_to_utf8 (units, size, NULL, NULL, NULL);
}

static char *
read_name (WeftJvmThreads *self, const Thread *thread)
{
  const guint64 object = weft_jvm_root (self->note, thread->address + self->shape->thread_object);

  if (object == 0 || weft_jvm_word (self->note, object + self->shape->java_native_thread) != thread->address)
    return NULL;
  return read_string (self, weft_jvm_reference (self->note, object + self->jvm->layout.java_name));
}

/* A collection may move the name while it is read, so it is read twice. */
static void
name_thread (WeftJvmThreads *self, Thread *thread)
{
  g_autofree char *name = read_name (self, thread);
  g_autofree char *again = NULL;

  weft_peek_refresh (self->jvm->look.peek);
  read_thread (self, thread);
  again = read_name (self, thread);
  thread->is_named = TRUE;
  if (name != NULL && thread->tid != 0 && g_strcmp0 (name, again) == 0)
    self->jvm->host->name_thread (self->jvm->host, thread->tid, name);
}

/* New threads come first, and then the others in turn, since a name can change. */
gint64
weft_jvm_threads_name (WeftJvmThreads *self)
{
  guint n_named = 0;

  if (self->shape->has_still_objects && (guint8) weft_jvm_half (self->note, self->shape->is_collecting) != 0)
    return SOON_NS;
  read_list (self);
  for (guint i = 0; i < self->listed->len && n_named < NAMES_PER_POLL; i++)
    if (!((Thread *) self->listed->pdata[i])->is_named)
      {
        name_thread (self, self->listed->pdata[i]);
        n_named++;
      }
  for (guint i = 0; n_named == 0 && i < MIN (self->listed->len, NAMES_PER_POLL); i++)
    name_thread (self, self->listed->pdata[self->next_to_name++ % self->listed->len]);
  return n_named > 0 ? SOON_NS : LATER_NS;
}
