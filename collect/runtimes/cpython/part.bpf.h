/* CPython's BPF part. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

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
/* To read every frame's code object at every event slows a busy service by a third. So one that the same
 * function object runs is trusted for a moment after it was read: a small part of the time that it has
 * lasted, and no more than a millisecond. A thread that is seen to run new code in the place of old trusts
 * none for a while. */
#define PY_N_KNOWN_CODES 2048
#define PY_TRUST_DIVISOR 64
#define PY_MAX_TRUST_NS 1000000
#define PY_DOUBT_NS 10000000000ULL
#define PY_WINDOW_BYTES 2048
#define PY_PAGE_BYTES 4096

typedef struct
{
  __u32 tid, n_misses;
  __u64 state, retry_ns;
  __u64 doubt_until_ns;
} PyKnownThread;

typedef struct
{
  __u64 key;      /* its address and process */
  __u64 function; /* that ran it, and the copy of it */
  __u64 start;    /* of its instructions */
  __u32 size;
  __u32 print;
  __u64 since_ns, until_ns;
} PyKnownCode;

struct
{
  __uint (type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint (max_entries, PY_N_KNOWN_CODES);
  __type (key, __u32);
  __type (value, PyKnownCode);
} py_codes SEC (".maps");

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
  weft_py_walk (note)->doubts = note->time_ns < known->doubt_until_ns;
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

/* From 3.11 a frame's callers mostly lie just below it, so one read has many. The window is the note's
 * detail. */
static __always_inline bool
py_see_frame (WeftNote *note)
{
  const WeftPyShape *shape = weft_py_shape (note);
  WeftPyWalk *walk = weft_py_walk (note);
  const __u64 end = walk->frame + shape->frame_bytes;
  __u64 size = shape->frame_bytes + (shape->minor >= 11 ? walk->frame % PY_PAGE_BYTES : 0);

  if (walk->frame >= walk->window_start && end <= walk->window_start + walk->window_size)
    return true;
  barrier_var (size);
  if (size > PY_WINDOW_BYTES)
    size = PY_WINDOW_BYTES;
  walk->window_start = end - size;
  walk->window_size = size;
  return weft_py_read (note, note->detail, size, walk->window_start);
}

static __always_inline __u64
py_frame_field (WeftNote *note, __u64 offset)
{
  const __u64 place = weft_py_walk (note)->frame - weft_py_walk (note)->window_start + offset;

  return note->detail[place / 8 % (PY_WINDOW_BYTES / 8)] >> (offset % 8 * 8);
}

/* The code object was loaded last, and its frame is the note's last. */
static __always_inline void
py_remember_code (WeftNote *note, PyKnownCode *known, __u64 key, __u64 instruction)
{
  const __u64 word = note->words[(note->n_words - 1) % WEFT_NOTE_WORDS];
  PyKnownThread *thread;
  __u64 trust_ns;

  if (known->key == key && known->print != word >> 32)
    {
      thread = bpf_map_lookup_elem (&py_threads, &(__u32){ note->tid % PY_N_KNOWN_THREADS });
      if (thread != NULL)
        thread->doubt_until_ns = note->time_ns + PY_DOUBT_NS;
    }
  if (known->key != key || known->print != word >> 32)
    known->since_ns = note->time_ns;
  trust_ns = note->time_ns > known->since_ns ? (note->time_ns - known->since_ns) / PY_TRUST_DIVISOR : 0;
  known->until_ns = note->time_ns + (trust_ns < PY_MAX_TRUST_NS ? trust_ns : PY_MAX_TRUST_NS);
  known->key = key;
  known->print = word >> 32;
  known->start = instruction + 2 - (word & WEFT_PY_PLACE_MASK);
  known->size = 2 * weft_py_field (note, weft_py_shape (note)->header) + 2;
}

__noinline int
py_read_step (WeftNote *note)
{
  return note != NULL ? weft_py_step (note) : WEFT_PY_BROKEN;
}

/* Does what weft_py_step() does, without a read where it can. */
__noinline int
py_step (WeftNote *note)
{
  const WeftPyShape *shape;
  WeftPyWalk *walk;
  PyKnownCode *known;
  __u64 code, key, function, instruction, place, n_words;
  int result;

  if (note == NULL)
    return WEFT_PY_BROKEN;
  shape = weft_py_shape (note);
  walk = weft_py_walk (note);
  n_words = note->n_words;
  if (walk->frame == 0 || n_words >= 2 * WEFT_PY_MAX_FRAMES)
    return WEFT_PY_DONE;
  if (!py_see_frame (note))
    return WEFT_PY_BROKEN;
  if (weft_py_is_shim (shape, py_frame_field (note, shape->frame_owner)))
    return py_read_step (note);
  code = py_frame_field (note, shape->frame_code) & ~WEFT_PY_REFERENCE_TAGS;
  key = weft_note_mix (code, walk->process);
  known = bpf_map_lookup_elem (&py_codes, &(__u32){ key % PY_N_KNOWN_CODES });
  if (known == NULL)
    return WEFT_PY_BROKEN;
  function = py_frame_field (note, shape->frame_function)
             + (shape->frame_copy != 0 ? py_frame_field (note, shape->frame_copy) << 48 : 0);
  instruction = py_frame_field (note, shape->frame_instruction);
  place = shape->minor < 11 ? weft_py_place (note, code, instruction, 0) : instruction + 2 - known->start;
  if (known->key == key && known->function == function && note->time_ns < known->until_ns && !walk->doubts
      && place <= (shape->minor < 11 ? WEFT_PY_PLACE_MASK : known->size))
    {
      weft_py_add_frame (note, code, known->print,
                         weft_py_is_entry (shape, py_frame_field (note, shape->frame_is_entry)), place);
      walk->frame = py_frame_field (note, shape->frame_previous);
      return WEFT_PY_GO_ON;
    }
  result = py_read_step (note);
  if (note->n_words > n_words)
    {
      known->function = function;
      py_remember_code (note, known, key, instruction);
    }
  return result;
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

__noinline int
cpython_take_note (WeftNote *note)
{
  int result = WEFT_PY_GO_ON;

  if (note == NULL || !py_find_thread (note))
    return 0;
  weft_py_walk (note)->window_size = 0;
  weft_py_walk (note)->process = bpf_get_current_pid_tgid () & ~0xffffffffULL;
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
