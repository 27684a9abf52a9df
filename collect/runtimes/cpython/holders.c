/* Finds who holds a threading.Lock, which records no owner itself. A `with` statement keeps the lock's
 * __exit__ on its frame's stack of values for as long as the block lasts. */
#include "collect/runtimes/cpython/reader.h"

/* The waiters of one lock are looked at together, and share a search. */
#define SEARCH_LASTS_US (50 * G_TIME_SPAN_MILLISECOND)
#define MAX_VALUES 64
#define MAX_HANDLER_BYTES 4096
#define MAX_BLOCKS 20

/* Counted from the end of the PyObject. */
#define CODE_HANDLERS 24
#define BOUND_SELF 8
#define DESCRIPTOR_NAME 8
/* In a frame of 3.9 and 3.10. The stack of blocks ends where the locals begin, and its height is before it.
 */
#define FRAME_VALUES 64
#define BLOCK_BYTES 12
#define BLOCK_LEVEL 8

#define VARINT_GOES_ON 0x40

typedef struct
{
  guint64 address;
  guint count;
} Values;

static guint
read_varint (const guint8 *bytes, gsize size, gsize *at)
{
  guint value = 0;

  while (*at < size)
    {
      value = value << 6 | bytes[*at] % VARINT_GOES_ON;
      if ((bytes[(*at)++] & VARINT_GOES_ON) == 0)
        break;
    }
  return value;
}

/* A running frame does not say how high its stack is, and dead values lie above the live ones. But an
 * exception would keep this many, by CPython's InternalDocs/exception_handling.md. */
static guint
count_kept_values (const WeftPyReader *self, guint64 code, guint place)
{
  const guint header = self->layout.shape.header;
  const guint64 table = weft_py_peek (self, code + header + CODE_HANDLERS) + header;
  const gsize size = weft_py_peek (self, table);
  guint8 bytes[MAX_HANDLER_BYTES];

  if (place < 2 || size > sizeof bytes
      || !weft_peek_read (self->host->peek, table + 2 * sizeof (guint64), bytes, size))
    return 0;
  for (gsize at = 0; at < size;)
    {
      const guint start = read_varint (bytes, size, &at);
      const guint length = read_varint (bytes, size, &at);
      guint depth;

      read_varint (bytes, size, &at);
      depth = read_varint (bytes, size, &at) >> 1;
      if (place / 2 - 1 - start < length)
        return depth;
    }
  return 0;
}

static Values
find_live_values (const WeftPyReader *self, guint64 frame, guint64 code, guint place)
{
  WeftPeek *peek = self->host->peek;
  const guint64 locals = frame + self->layout.frame_locals;
  const guint64 blocks = locals - (guint64) MAX_BLOCKS * BLOCK_BYTES;
  guint n_blocks;

  /* The number of locals follows the first line. */
  if (self->layout.shape.minor >= 11)
    return (Values){
      locals + sizeof (guint64) * weft_peek_u32 (peek, code + self->layout.shape.code_first_line + 4),
      count_kept_values (self, code, place)
    };
  n_blocks = weft_peek_u32 (peek, blocks - 8);
  return (Values){ weft_py_peek (self, frame + FRAME_VALUES),
                   n_blocks - 1 < MAX_BLOCKS
                       ? weft_peek_u32 (peek, blocks + (guint64) (n_blocks - 1) * BLOCK_BYTES + BLOCK_LEVEL)
                       : 0 };
}

/* The lock whose __exit__ is the value at @slot, or 0. From 3.14 the method and the lock lie side by side. */
static guint64
read_lock (const WeftPyReader *self, guint64 slot)
{
  const WeftPyShape *shape = &self->layout.shape;
  const guint64 method = weft_py_peek (self, slot) & ~WEFT_PY_REFERENCE_TAGS;
  guint64 name = 0;
  guint64 lock = 0;

  if (weft_py_object_is (self, method, "builtin_function_or_method"))
    {
      name = weft_py_peek (self, weft_py_peek (self, method + shape->header));
      lock = weft_py_peek (self, method + shape->header + BOUND_SELF);
    }
  else if (weft_py_object_is (self, method, "method_descriptor"))
    {
      name = weft_py_peek (self, method + shape->header + DESCRIPTOR_NAME) + shape->string_ascii;
      lock = weft_py_peek (self, slot + sizeof slot) & ~WEFT_PY_REFERENCE_TAGS;
    }
  return weft_peek_has_text (self->host->peek, name, "__exit__")
                 && (weft_py_object_is (self, lock, "_thread.lock")
                     || weft_py_object_is (self, lock, "_thread.RLock"))
             ? lock
             : 0;
}

/* Condition.wait lets go of its lock in the middle of the block. Returns that lock, or 0. */
static guint64
find_lent_lock (const WeftPyReader *self, guint64 frame)
{
  const guint64 first = weft_py_peek (self, frame + self->layout.frame_locals) & ~WEFT_PY_REFERENCE_TAGS;

  return weft_py_object_attribute (self, first, "_waiters") != 0
             ? weft_py_object_attribute (self, first, "_lock")
             : 0;
}

/* Makes @tid the holder of each lock that it has. A lock's first field is what its waiters sleep on, or
 * points to that. */
static void
search_thread (WeftPyReader *self, pid_t tid, GHashTable *holders)
{
  const guint header = self->layout.shape.header;
  const guint64 innermost = weft_py_threads_find_frame (self, tid);
  const guint64 lent = find_lent_lock (self, innermost);
  WeftPyLook look;
  WeftNote *note = &look.note;

  weft_py_look_init (&look, self);
  weft_py_begin (note, innermost);
  for (guint i = 0; i < WEFT_PY_MAX_STEPS; i++)
    {
      const guint64 frame = weft_py_walk (note)->frame;
      const guint n_words = note->n_words;
      Values values = { 0 };

      if (weft_py_step (note) != WEFT_PY_GO_ON)
        return;
      if (note->n_words > n_words)
        values = find_live_values (self, frame, note->words[n_words],
                                   note->words[n_words + 1] & WEFT_PY_PLACE_MASK);
      for (guint k = 0; k < MIN (values.count, MAX_VALUES); k++)
        {
          const guint64 lock = read_lock (self, values.address + k * sizeof lock);

          if (lock == 0 || lock == lent)
            continue;
          g_hash_table_insert (holders, GSIZE_TO_POINTER (lock + header), GINT_TO_POINTER (tid));
          g_hash_table_insert (holders, GSIZE_TO_POINTER (weft_py_peek (self, lock + header)),
                               GINT_TO_POINTER (tid));
        }
    }
}

static void
search_all (WeftPyReader *self)
{
  g_autoptr (GArray) threads = weft_py_threads_list (self);

  g_hash_table_remove_all (self->holders);
  for (guint i = 0; i < threads->len && !weft_peek_is_spent (self->host->peek); i++)
    search_thread (self, g_array_index (threads, WeftPyThread, i).tid, self->holders);
  self->searched_us = g_get_monotonic_time ();
}

/* The last search only says whom to ask, since the lock may have changed hands. */
static pid_t
confirm (WeftPyReader *self, guint64 address)
{
  g_autoptr (GHashTable) held = g_hash_table_new (NULL, NULL);
  const pid_t tid = GPOINTER_TO_INT (g_hash_table_lookup (self->holders, GSIZE_TO_POINTER (address)));

  if (tid != 0)
    search_thread (self, tid, held);
  return GPOINTER_TO_INT (g_hash_table_lookup (held, GSIZE_TO_POINTER (address)));
}

pid_t
weft_py_holders_find (WeftPyReader *self, guint64 address)
{
  const pid_t tid = confirm (self, address);

  if (tid != 0 || (self->searched_us != 0 && g_get_monotonic_time () - self->searched_us < SEARCH_LASTS_US))
    return tid;
  search_all (self);
  return GPOINTER_TO_INT (g_hash_table_lookup (self->holders, GSIZE_TO_POINTER (address)));
}
