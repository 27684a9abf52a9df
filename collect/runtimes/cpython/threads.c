/* Finds the interpreter's threads, and their names. */
#include "collect/runtimes/cpython/reader.h"
#include "trace/util/text.h"

#define MAX_THREADS 4096
#define MAX_INTERPRETERS 64
#define MAX_FRAMES 1024
/* A round costs a few pages for each thread. A new thread also brings a poll on. */
#define ROUND_PERIOD_NS (2 * WEFT_NS_PER_S)
#define TURN_PERIOD_NS (20 * WEFT_NS_PER_MS)

/* Where glibc and musl keep the tid, from what pthread_self() returns. */
#if defined(__x86_64__)
static const guint descriptor_tids[] = { 0x2d0, 0x30 };
#else
static const guint descriptor_tids[] = { 0xd0, 0x20 };
#endif

static guint64
read_frame (const WeftPyReader *self, guint64 state)
{
  WeftPyLook look;

  weft_py_look_init (&look, self);
  return weft_py_load (&look.note, state, self->layout.shape.thread_id) ? weft_py_innermost (&look.note) : 0;
}

static pid_t
read_tid (const WeftPyReader *self, guint64 state, guint descriptor_tid)
{
  const WeftPyLayout *layout = &self->layout;

  if (layout->thread_tid != 0)
    return (pid_t) weft_py_peek (self, state + layout->thread_tid);
  return descriptor_tid != 0 ? (pid_t) weft_peek_u32 (
             self->host->peek, weft_py_peek (self, state + layout->shape.thread_id) + descriptor_tid)
                             : 0;
}

/* The place is right if the oldest thread has the process's id there. */
static void
learn_descriptor (WeftPyReader *self, guint64 state)
{
  for (gsize i = 0; i < G_N_ELEMENTS (descriptor_tids) && self->descriptor_tid == 0; i++)
    if (read_tid (self, state, descriptor_tids[i]) == self->host->own_pid)
      self->descriptor_tid = descriptor_tids[i];
}

GArray *
weft_py_threads_list (WeftPyReader *self)
{
  const WeftPyShape *shape = &self->layout.shape;
  GArray *threads = g_array_new (FALSE, FALSE, sizeof (WeftPyThread));
  guint64 interpreter = weft_py_peek (self, shape->interpreters);
  guint64 oldest = 0;
  guint n_states = 0;

  for (guint i = 0; interpreter != 0 && i < MAX_INTERPRETERS; i++)
    {
      for (guint64 state = weft_py_peek (self, interpreter + shape->interpreter_threads);
           state != 0 && n_states++ < MAX_THREADS; state = weft_py_peek (self, state + shape->thread_next))
        {
          oldest = state;
          if (read_frame (self, state) != 0)
            g_array_append_vals (threads, &(WeftPyThread){ .state = state }, 1);
        }
      interpreter = weft_py_peek (self, interpreter + shape->interpreter_next);
    }
  learn_descriptor (self, oldest);
  g_hash_table_remove_all (self->states);
  for (guint i = threads->len; i-- > 0;)
    {
      WeftPyThread *thread = &g_array_index (threads, WeftPyThread, i);

      thread->tid = read_tid (self, thread->state, self->descriptor_tid);
      g_hash_table_insert (self->states, GINT_TO_POINTER (thread->tid), GSIZE_TO_POINTER (thread->state));
    }
  return threads;
}

static guint64
recall_frame (const WeftPyReader *self, pid_t tid)
{
  const guint64 state = GPOINTER_TO_SIZE (g_hash_table_lookup (self->states, GINT_TO_POINTER (tid)));

  return state != 0 && read_tid (self, state, self->descriptor_tid) == tid ? read_frame (self, state) : 0;
}

guint64
weft_py_threads_find_frame (WeftPyReader *self, pid_t tid)
{
  const guint64 frame = recall_frame (self, tid);

  if (frame != 0)
    return frame;
  g_array_unref (weft_py_threads_list (self));
  return recall_frame (self, tid);
}

/* A thread of `threading` begins in Thread._bootstrap, whose first local is the Thread. */
static char *
read_name (const WeftPyReader *self, guint64 state)
{
  const WeftPyShape *shape = &self->layout.shape;
  g_autofree char *function = NULL;
  guint64 outermost = 0;
  guint64 frame = read_frame (self, state);

  for (guint i = 0; frame != 0 && i < MAX_FRAMES;
       i++, frame = weft_py_peek (self, frame + shape->frame_previous))
    if (!weft_py_is_shim (shape, weft_peek_u32 (self->host->peek, frame + shape->frame_owner)))
      outermost = frame;
  function = weft_py_object_text (
      self, weft_py_peek (self, (weft_py_peek (self, outermost + shape->frame_code) & ~WEFT_PY_REFERENCE_TAGS)
                                    + shape->code_name));
  if (g_strcmp0 (function, shape->minor < 11 ? "_bootstrap" : "Thread._bootstrap") != 0)
    return NULL;
  return weft_py_object_text (
      self, weft_py_object_attribute (
                self, weft_py_peek (self, outermost + self->layout.frame_locals) & ~WEFT_PY_REFERENCE_TAGS,
                "_name"));
}

gint64
weft_py_threads_name (WeftPyReader *self)
{
  g_autoptr (GArray) threads = weft_py_threads_list (self);
  const guint first = self->n_named;

  for (; self->n_named < threads->len; self->n_named++)
    {
      const WeftPyThread *thread = &g_array_index (threads, WeftPyThread, self->n_named);
      g_autofree char *name = read_name (self, thread->state);

      if (weft_peek_is_spent (self->host->peek) && self->n_named > first)
        return TURN_PERIOD_NS;
      if (name != NULL && *name != '\0')
        self->host->name_thread (self->host, thread->tid, name);
    }
  self->n_named = 0;
  /* The frames of a thread that runs can change under the reader, so the first rounds come soon. */
  self->round_ns = threads->len > self->n_threads
                       ? TURN_PERIOD_NS
                       : CLAMP (4 * self->round_ns, TURN_PERIOD_NS, ROUND_PERIOD_NS);
  self->n_threads = threads->len;
  return self->round_ns;
}
