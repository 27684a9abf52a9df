/* HotSpot's BPF part. */
#pragma once

#include "collect/runtimes/recent.bpf.h"

#define weft_jvm_read(note, buffer, size, address)                                                           \
  (bpf_probe_read_user (buffer, size, (const void *) (address)) == 0)
#include "collect/runtimes/hotspot/copies.bpf.h"
#include "collect/runtimes/hotspot/memo.bpf.h"

#define JVM_N_KNOWN_THREADS 16384
#define JVM_STEPS_PER_CALL 18 /* its square covers the deepest note, and some stubs */
#define JVM_THREADS_PER_CALL 90
/* The collector's threads are in no list, and would search at each event. After a few tries one rests for a
 * thousand times as long as a search takes. */
#define JVM_FREE_SEARCHES 4
#define JVM_REST_NS_PER_THREAD 100000

typedef struct
{
  __u32 tid, n_misses;
  __u64 thread, retry_ns;
} JvmKnownThread;

/* Only a hint, which is checked at each use. */
struct
{
  __uint (type, BPF_MAP_TYPE_ARRAY);
  __uint (max_entries, JVM_N_KNOWN_THREADS);
  __type (key, __u32);
  __type (value, JvmKnownThread);
} jvm_threads SEC (".maps");

/* Whether the walk's thread has the current stack. It stays loaded. Its base is followed by its size. */
static __always_inline bool
jvm_is_current (WeftNote *note)
{
  const WeftJvmShape *shape = weft_jvm_shape (note);

  return weft_jvm_load_thread (note, weft_jvm_walk (note)->thread)
         && weft_jvm_thread_field (note, shape->thread_stack) - note->sp
                < weft_jvm_thread_field (note, shape->thread_stack + sizeof (__u64))
         && (__u32) weft_jvm_thread_field (note, shape->thread_ended) == shape->not_ended;
}

__noinline int
jvm_search_once (WeftNote *note)
{
  const WeftJvmShape *shape;
  WeftJvmWalk *walk;

  if (note == NULL)
    return WEFT_JVM_BROKEN;
  shape = weft_jvm_shape (note);
  walk = weft_jvm_walk (note);
  if (walk->n_left-- == 0 || (walk->thread = weft_jvm_word (note, walk->next)) == 0)
    return WEFT_JVM_BROKEN;
  walk->n_seen++;
  walk->next = shape->thread_next != 0 ? walk->thread + shape->thread_next : walk->next - sizeof (__u64);
  return jvm_is_current (note) ? WEFT_JVM_DONE : WEFT_JVM_GO_ON;
}

__noinline int
jvm_search (WeftNote *note)
{
  int result = WEFT_JVM_GO_ON;

#pragma clang loop unroll(disable)
  for (int i = 0; i < JVM_THREADS_PER_CALL && result == WEFT_JVM_GO_ON; i++)
    result = jvm_search_once (note);
  return result;
}

/* Sets the walk's thread. The search begins with the newest. */
__noinline int
jvm_find_thread (WeftNote *note)
{
  int result = WEFT_JVM_GO_ON;
  const WeftJvmShape *shape;
  JvmKnownThread *known;
  WeftJvmWalk *walk;

  if (note == NULL)
    return false;
  shape = weft_jvm_shape (note);
  walk = weft_jvm_walk (note);
  known = bpf_map_lookup_elem (&jvm_threads, &(__u32){ note->tid % JVM_N_KNOWN_THREADS });
  if (known == NULL)
    return false;
  if (known->tid != note->tid)
    *known = (JvmKnownThread){ note->tid };
  walk->thread = known->thread;
  if (walk->thread != 0 && jvm_is_current (note))
    return true;
  if (note->time_ns < known->retry_ns)
    return false;
  walk->next = shape->threads;
  walk->n_left = ~0ULL;
  walk->n_seen = 0;
  if (shape->thread_next == 0)
    {
      const __u64 list = weft_jvm_word (note, shape->threads);

      walk->n_left = weft_jvm_half (note, list + shape->list_length);
      walk->next = weft_jvm_word (note, list + shape->list_threads) + (walk->n_left - 1) * sizeof (__u64);
    }
#pragma clang loop unroll(disable)
  for (int i = 0; i < JVM_THREADS_PER_CALL && result == WEFT_JVM_GO_ON; i++)
    result = jvm_search (note);
  known->thread = result == WEFT_JVM_DONE ? walk->thread : 0;
  known->n_misses = result == WEFT_JVM_DONE ? 0 : known->n_misses + 1;
  if (known->n_misses > JVM_FREE_SEARCHES)
    known->retry_ns = note->time_ns + walk->n_seen * JVM_REST_NS_PER_THREAD;
  return result == WEFT_JVM_DONE;
}

__noinline int
jvm_step (WeftNote *note)
{
  return note != NULL ? weft_jvm_step (note) : WEFT_JVM_BROKEN;
}

__noinline int
jvm_take_steps (WeftNote *note)
{
  int result = WEFT_JVM_GO_ON;

#pragma clang loop unroll(disable)
  for (int i = 0; i < JVM_STEPS_PER_CALL && result == WEFT_JVM_GO_ON; i++)
    result = jvm_step (note);
  return result;
}

/* Takes a walk from its first frame to its end. */
static __always_inline int
jvm_walk_on (WeftNote *note)
{
  const __u64 key = jvm_memo_key (note);
  WeftRecent *known = weft_note_recent (note, key);
  int result = WEFT_JVM_GO_ON;

  note->n_used = 0;
  if (known == NULL)
    return WEFT_JVM_BROKEN;
  if (jvm_recall (note, known, key))
    return WEFT_JVM_DONE;
  weft_jvm_read_era (note);
#pragma clang loop unroll(disable)
  for (int i = 0; i < JVM_STEPS_PER_CALL && result == WEFT_JVM_GO_ON; i++)
    result = jvm_take_steps (note);
  if (result == WEFT_JVM_DONE)
    jvm_remember (note, known, key);
  return result;
}

__noinline int
hotspot_take_note (WeftNote *note)
{
  int result;

  if (note == NULL || !jvm_find_thread (note))
    return 0;
  result = weft_jvm_begin (note);
  if (result == WEFT_JVM_GO_ON)
    result = jvm_walk_on (note);
  weft_jvm_end (note, result);
  weft_jvm_walk (note)->n_copied = weft_jvm_walk (note)->copy_step = 0;
  note->n_details = 1;
  return 0;
}

/* Leaves the wait in the note's first words. */
__noinline int
jvm_look_at_wait (WeftNote *note)
{
  WeftJvmWait *wait;

  if (note == NULL || !jvm_find_thread (note))
    return false;
  wait = (WeftJvmWait *) note->words;
  *wait = (WeftJvmWait){ 0 };
  weft_jvm_look_at_wait (note, wait);
  return wait->type != 0;
}

static __always_inline bool
hotspot_read_wait (WeftNote *note, __u64 futex, __u64 words[WEFT_WAIT_WORDS])
{
  if (futex == 0 || !jvm_look_at_wait (note))
    return false;
  __builtin_memcpy (words, note->words, sizeof (WeftJvmWait));
  return true;
}
