/* The reader of one CPython process, shared by the files of this folder. */
#pragma once

#include "collect/runtimes/cpython/code.h"
#include "collect/runtimes/cpython/layout.h"

typedef struct
{
  WeftRuntimeHost *host;
  WeftPyLayout layout;
  WeftPyCodes *codes;
  GHashTable *states;   /* tid -> the address of its thread state when last seen */
  guint descriptor_tid; /* where the C library's descriptor of a thread has its tid; 0 until that is known */
  guint n_named;        /* the threads that the polls have named since they began a round */
  guint n_threads;      /* in the last round */
  gint64 round_ns;      /* from that to the next */
  GHashTable *holders;  /* what a lock's waiters sleep on -> its holder's tid, as of searched_us */
  gint64 searched_us;
} WeftPyReader;

static inline guint64
weft_py_peek (const WeftPyReader *self, guint64 address)
{
  return weft_peek_u64 (self->host->peek, address);
}

/* A note that the collector takes itself. */
typedef struct
{
  WeftNote note;
  WeftPeek *peek;
} WeftPyLook;

#define weft_py_read(note, buffer, size, address)                                                            \
  weft_peek_read (((WeftPyLook *) (note))->peek, address, buffer, size)
#include "collect/runtimes/cpython/walk.h"

void weft_py_look_init (WeftPyLook *look, const WeftPyReader *reader);

/* threads.c */
typedef struct
{
  pid_t tid;
  guint64 state;
} WeftPyThread;

/* Returns: (transfer full): the WeftPyThreads that have a frame, newest first. */
GArray *weft_py_threads_list (WeftPyReader *self);
/* The innermost frame of a thread, or 0. */
guint64 weft_py_threads_find_frame (WeftPyReader *self, pid_t tid);
/* Gives the threads the names that `threading` has for them. Returns the time until it should again. */
gint64 weft_py_threads_name (WeftPyReader *self);

/* holders.c: the thread that is in a `with` block of the lock whose waiters sleep on @address, or 0. */
pid_t weft_py_holders_find (WeftPyReader *self, guint64 address);

/* objects.c */
/* Returns: (transfer full): the text of a str, or NULL. */
char *weft_py_object_text (const WeftPyReader *self, guint64 string);
gboolean weft_py_object_is (const WeftPyReader *self, guint64 object, const char *type_name);
/* An attribute in an instance's own dictionary, or 0. */
guint64 weft_py_object_attribute (const WeftPyReader *self, guint64 object, const char *name);

/* splice.c: the table's `stack`, once there is a note. */
gboolean weft_py_splice (const WeftPyReader *self, const WeftBacktrace *native, const __u64 *note,
                         guint n_words, WeftMixedStack *out);
