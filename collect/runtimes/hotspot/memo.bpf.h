/* A thread that waits very often mostly waits where it did a moment ago. The same words in the same places of
 * its stack would lead a walk the same way, and comparing them is several times faster. */
#pragma once

#include "collect/runtimes/hotspot/walk.h"

#define JVM_N_MEMOS 16
#define JVM_MEMO_WORDS 128 /* of its note */
#define JVM_COMPARED_PER_CALL 32
/* Each use finds the methods on a stack again, and so makes them recent. Even so they are read this often. */
#define JVM_MEMO_LASTS_NS 10000000

/* An older verifier needs the tag. */
typedef struct JvmMemo
{
  __u64 key, made_ns;
  __u64 hash, n_words, n_used;
  __u64 start, size; /* of the stack, as far as it was used */
  __u64 words[JVM_MEMO_WORDS];
  __u16 used[WEFT_NOTE_USED_WORDS]; /* after the last, the first repeats */
  __u64 values[WEFT_NOTE_USED_WORDS];
} JvmMemo;

/* The WeftRecent of a walk's first frame has the number of one of these as its address. */
struct
{
  __uint (type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint (max_entries, JVM_N_MEMOS);
  __type (key, __u32);
  __type (value, JvmMemo);
} jvm_memos SEC (".maps");

static __always_inline __u64
jvm_memo_key (WeftNote *note)
{
  const WeftJvmWalk *walk = weft_jvm_walk (note);

  return weft_note_mix (weft_note_mix (note->space ^ walk->pc, walk->sp), walk->fp);
}

static __always_inline JvmMemo *
jvm_memo_of (const WeftRecent *known)
{
  return bpf_map_lookup_elem (&jvm_memos, &(__u32){ known->address % JVM_N_MEMOS });
}

static __always_inline __u64
jvm_word_at (const WeftNote *note, __u64 offset)
{
  return note->window[offset % WEFT_WINDOW_BYTES / sizeof (__u64)];
}

__noinline int
jvm_differs (WeftNote *note, JvmMemo *memo, __u64 first)
{
  __u64 difference = 0;
  const __u64 *values;
  const __u16 *used;

  if (note == NULL || memo == NULL || first > WEFT_NOTE_USED_WORDS - JVM_COMPARED_PER_CALL)
    return true;
  used = &memo->used[first];
  values = &memo->values[first];
#pragma clang loop unroll_count(2)
  for (int i = 0; i < JVM_COMPARED_PER_CALL; i++)
    {
      difference |= jvm_word_at (note, used[i]) ^ values[i];
      barrier_var (difference);
    }
  return difference != 0;
}

__noinline int
jvm_keep_word (WeftNote *note, JvmMemo *memo, __u64 i)
{
  if (note == NULL || memo == NULL || i >= WEFT_NOTE_USED_WORDS)
    return 0;
  memo->used[i] = note->used[i < note->n_used ? i : 0];
  memo->values[i] = jvm_word_at (note, memo->used[i]);
  if (memo->size < memo->used[i] + sizeof (__u64))
    memo->size = memo->used[i] + sizeof (__u64);
  return 0;
}

__noinline int
jvm_keep_words (WeftNote *note, JvmMemo *memo, __u64 first)
{
#pragma clang loop unroll(disable)
  for (int i = 0; i < JVM_COMPARED_PER_CALL; i++)
    jvm_keep_word (note, memo, first + i);
  return 0;
}

/* Finishes the note of a walk that has begun at an anchor, if it can. */
__noinline int
jvm_recall (WeftNote *note, WeftRecent *known, __u64 key)
{
  JvmMemo *memo;
  __u64 n_words, size;

  if (note == NULL || known == NULL || !weft_jvm_walk (note)->has_anchor
      || !weft_jvm_is_recent (note, known, key))
    return false;
  memo = jvm_memo_of (known);
  if (memo == NULL || memo->key != key || note->time_ns - memo->made_ns >= JVM_MEMO_LASTS_NS)
    return false;
  size = memo->size;
  note->window_size = 0;
  if (size > WEFT_WINDOW_BYTES || !weft_jvm_read (note, note->window, size, memo->start))
    return false;
#pragma clang loop unroll(disable)
  for (__u64 i = 0; i < WEFT_NOTE_USED_WORDS && i < memo->n_used; i += JVM_COMPARED_PER_CALL)
    if (jvm_differs (note, memo, i))
      return false;
  n_words = memo->n_words;
  if (n_words > JVM_MEMO_WORDS
      || bpf_probe_read_kernel (note->words, n_words * sizeof (__u64), memo->words) != 0)
    return false;
  note->n_words = n_words;
  note->hash = memo->hash;
  known->stamp = note->time_ns;
  return true;
}

/* Keeps a whole walk, if it is the second in a moment from the same frame. */
__noinline int
jvm_remember (WeftNote *note, WeftRecent *known, __u64 key)
{
  JvmMemo *memo;
  bool is_again;

  if (note == NULL || known == NULL || !weft_jvm_walk (note)->has_anchor)
    return 0;
  is_again = weft_jvm_is_recent (note, known, key);
  memo = jvm_memo_of (known);
  if (memo == NULL)
    return 0;
  if (memo->key == key)
    memo->key = 0;
  else
    known->address = note->n_walks;
  weft_jvm_stamp (note, known, key);
  if (!is_again || note->n_words > JVM_MEMO_WORDS || note->n_used > WEFT_NOTE_USED_WORDS
      || (memo = jvm_memo_of (known)) == NULL)
    return 0;
  note->n_walks++;
  memo->key = key;
  memo->made_ns = note->time_ns;
  memo->hash = note->hash;
  memo->n_words = note->n_words;
  memo->n_used = note->n_used;
  memo->start = note->window_start;
  memo->size = 0;
  bpf_probe_read_kernel (memo->words, sizeof memo->words, note->words);
#pragma clang loop unroll(disable)
  for (__u64 i = 0; i < WEFT_NOTE_USED_WORDS && i < note->n_used; i += JVM_COMPARED_PER_CALL)
    jvm_keep_words (note, memo, i);
  return 0;
}
