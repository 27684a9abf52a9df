/* CPython's BPF part. */
#pragma once

#include "collect/runtimes/recent.bpf.h"

#define weft_py_read(note, buffer, size, address)                                                            \
  (bpf_probe_read_user (buffer, size, (const void *) (address)) == 0)
#include "collect/runtimes/cpython/walk.h"

#define PY_N_KNOWN_THREADS 8192
#define PY_STEPS_PER_CALL 24 /* its square covers the deepest note with a shim beneath each frame */
#define PY_THREADS_PER_CALL 64
/* pthread_self() is the thread pointer, or on aarch64 a descriptor that ends there. */
#define PY_DESCRIPTOR_BYTES 4096
/* A thread that runs no Python would search at each event. After a few tries it rests for 500 times as long
 * as a search takes. */
#define PY_FREE_SEARCHES 16
#define PY_REST_NS_PER_THREAD 20000
#define PY_THREAD_INTERPRETER 16
#define PY_RUNTIME_BYTES (1 << 20) /* at most; the main interpreter lies in it */

typedef struct
{
  __u32 tid, n_misses;
  __u64 state, retry_ns;
} PyKnownThread;

/* Only a hint, which is checked at each use. */
struct
{
  __uint (type, BPF_MAP_TYPE_ARRAY);
  __uint (max_entries, PY_N_KNOWN_THREADS);
  __type (key, __u32);
  __type (value, PyKnownThread);
} py_threads SEC (".maps");

/* Begins the walk if @state is the current thread's and has a frame. A new thread's state has its creator's
 * id at first, but no frame. */
__noinline int
py_try_state (WeftNote *note, __u64 state)
{
  if (note == NULL || !weft_py_load (note, state, weft_py_shape (note)->thread_id + sizeof (__u64))
      || note->thread_pointer - weft_py_field (note, weft_py_shape (note)->thread_id) >= PY_DESCRIPTOR_BYTES)
    return false;
  weft_py_walk (note)->own_interpreter = weft_py_field (note, PY_THREAD_INTERPRETER);
  weft_py_begin (note, weft_py_innermost (note));
  return weft_py_walk (note)->frame != 0;
}

__noinline int
py_search_once (WeftNote *note)
{
  const WeftPyShape *shape;
  WeftPyWalk *walk;

  if (note == NULL)
    return WEFT_PY_BROKEN;
  shape = weft_py_shape (note);
  walk = weft_py_walk (note);
  walk->n_threads++;
  if (walk->thread != 0)
    {
      if (py_try_state (note, walk->thread))
        return WEFT_PY_DONE;
      walk->thread = weft_py_field (note, shape->thread_next);
      return WEFT_PY_GO_ON;
    }
  if (walk->interpreter == 0)
    return WEFT_PY_BROKEN;
  walk->thread = weft_py_word (note, walk->interpreter + shape->interpreter_threads);
  walk->interpreter = weft_py_word (note, walk->interpreter + shape->interpreter_next);
  return WEFT_PY_GO_ON;
}

__noinline int
py_search (WeftNote *note)
{
  int result = WEFT_PY_GO_ON;

#pragma clang loop unroll(disable)
  for (int i = 0; i < PY_THREADS_PER_CALL && result == WEFT_PY_GO_ON; i++)
    result = py_search_once (note);
  return result;
}

__noinline int
py_find_thread (WeftNote *note)
{
  int result = WEFT_PY_GO_ON;
  PyKnownThread *known;
  WeftPyWalk *walk;

  if (note == NULL)
    return false;
  known = bpf_map_lookup_elem (&py_threads, &(__u32){ note->tid % PY_N_KNOWN_THREADS });
  if (known == NULL)
    return false;
  if (known->tid != note->tid)
    *known = (PyKnownThread){ note->tid };
  if (known->state != 0 && py_try_state (note, known->state))
    return true;
  if (note->time_ns < known->retry_ns)
    return false;
  walk = weft_py_walk (note);
  walk->interpreter = weft_py_word (note, weft_py_shape (note)->interpreters);
  walk->thread = walk->n_threads = 0;
#pragma clang loop unroll(disable)
  for (int i = 0; i < PY_THREADS_PER_CALL && result == WEFT_PY_GO_ON; i++)
    result = py_search (note);
  known->state = result == WEFT_PY_DONE ? walk->thread : 0;
  known->n_misses = result == WEFT_PY_DONE ? 0 : known->n_misses + 1;
  if (known->n_misses > PY_FREE_SEARCHES)
    known->retry_ns = note->time_ns + walk->n_threads * PY_REST_NS_PER_THREAD;
  return result == WEFT_PY_DONE;
}

__noinline int
py_step (WeftNote *note)
{
  return note != NULL ? weft_py_step (note) : WEFT_PY_BROKEN;
}

__noinline int
py_take_steps (WeftNote *note)
{
  int result = WEFT_PY_GO_ON;

#pragma clang loop unroll(disable)
  for (int i = 0; i < PY_STEPS_PER_CALL && result == WEFT_PY_GO_ON; i++)
    result = py_step (note);
  return result;
}

/* What is known of code objects holds until one is freed. Another interpreter may take the place of one with
 * the same count, and without the GIL a thread's copy of the code can be freed alone. */
static __always_inline void
py_count_freed (WeftNote *note)
{
  const WeftPyShape *shape = weft_py_shape (note);
  WeftPyWalk *walk = weft_py_walk (note);
  __u64 n_freed;

  if (shape->interpreter_freed != 0 && shape->frame_copy == 0
      && walk->own_interpreter - shape->interpreters < PY_RUNTIME_BYTES
      && weft_py_read (note, &n_freed, sizeof n_freed, walk->own_interpreter + shape->interpreter_freed))
    walk->stamp = ~n_freed;
}

__noinline int
cpython_take_note (WeftNote *note)
{
  int result = WEFT_PY_GO_ON;

  if (note == NULL || !py_find_thread (note))
    return 0;
  py_count_freed (note);
#pragma clang loop unroll(disable)
  for (int i = 0; i < PY_STEPS_PER_CALL && result == WEFT_PY_GO_ON; i++)
    result = py_take_steps (note);
  weft_py_end (note, result);
  return 0;
}

__noinline int
py_enters_with (WeftNote *note)
{
  return note != NULL && py_find_thread (note) && weft_py_enters_with (note);
}

static __always_inline __u64
cpython_detail_key (WeftNote *note, __u64 index)
{
  return weft_py_code_key (&note->words[index % (WEFT_NOTE_WORDS / 2) * 2]);
}

static __always_inline __u64
cpython_copy_detail (WeftNote *note, __u64 index)
{
  return weft_py_copy_code (note, note->words[index % (WEFT_NOTE_WORDS / 2) * 2]);
}

static __always_inline bool
cpython_read_wait (WeftNote *note, __u64 futex, __u64 words[WEFT_WAIT_WORDS])
{
  if (!weft_py_is_lock (note, futex, words))
    return false;
  words[WEFT_PY_WAIT_ENTERS_WITH] = py_enters_with (note);
  return (words[WEFT_PY_WAIT_PARKED_AT] | words[WEFT_PY_WAIT_ENTERS_WITH]) != 0;
}
