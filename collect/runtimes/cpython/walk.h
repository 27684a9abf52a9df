/* The walk over a thread's Python frames, the same in the kernel and in the collector. Whoever includes this
 * defines weft_py_read (note, buffer, size, address), which returns whether it could. The masks and the
 * checks of sizes are for the verifier. */
#pragma once

#include "collect/runtimes/cpython/shape.h"

#define WEFT_PY_STRUCT_WORDS 32
#define WEFT_PY_FIRST_SHIM_OWNER 3
#define WEFT_PY_REFERENCE_TAGS 3
#define WEFT_PY_STRING_COMPACT 8 /* counted from the kind's first bit, like the next */
#define WEFT_PY_STRING_ASCII 16

#define WEFT_PY_CODE_BYTECODE 48 /* until 3.10 */
#define WEFT_PY_SETUP_WITH 143
#define WEFT_PY_BEFORE_WITH 53
#define WEFT_PY_BEFORE_WITH_IN_3_13 2
/* LOAD_SPECIAL __exit__, SWAP 2, SWAP 3, LOAD_SPECIAL __enter__: what comes before the call in 3.14. */
#define WEFT_PY_LOADS_ENTER 0x005f03750275015fULL
#define WEFT_PY_MUSL_PRIVATE 128

#define weft_py_inline static inline __attribute__ ((always_inline, unused))

/* Lies in the note's scratch words. */
typedef struct
{
  __u64 fields[WEFT_PY_STRUCT_WORDS];   /* the start of the structure that was read last */
  __u64 frame;                          /* the next one */
  __u64 file, file_print;               /* of the last frame */
  __u64 interpreter, thread, n_threads; /* this and the rest are the BPF part's */
} __attribute__ ((may_alias)) WeftPyWalk;
_Static_assert(sizeof (WeftPyWalk) <= WEFT_NOTE_SCRATCH_WORDS * sizeof (__u64), "it is scratch");

typedef enum
{
  WEFT_PY_GO_ON,
  WEFT_PY_DONE,
  WEFT_PY_BROKEN,
} WeftPyStep;

#define weft_py_shape(note) ((const WeftPyShape *) (note)->setup.words)
#define weft_py_walk(note) ((WeftPyWalk *) (note)->scratch)

weft_py_inline int
weft_py_load (WeftNote *note, __u64 address, __u64 size)
{
  WeftPyWalk *walk = weft_py_walk (note);

  __asm__ volatile("" : "+r"(size));
  return size <= sizeof walk->fields && weft_py_read (note, walk->fields, size, address);
}

/* The field is in the low bits. */
weft_py_inline __u64
weft_py_field (WeftNote *note, __u64 offset)
{
  return weft_py_walk (note)->fields[offset / 8 % WEFT_PY_STRUCT_WORDS] >> (offset % 8 * 8);
}

weft_py_inline __u64
weft_py_word (WeftNote *note, __u64 address)
{
  __u64 word = 0;

  return weft_py_read (note, &word, sizeof word, address) ? word : 0;
}

/* The innermost frame of the thread state that was loaded last, or 0. */
weft_py_inline __u64
weft_py_innermost (WeftNote *note)
{
  const WeftPyShape *shape = weft_py_shape (note);
  const __u64 frame = weft_py_field (note, shape->thread_frame);

  return shape->minor == 11 || shape->minor == 12 ? weft_py_word (note, frame + shape->cframe_frame) : frame;
}

/* Before 3.12 nothing numbers a code object, and a new one often lands where its like was freed, with all its
 * parts. So this goes by contents: the hash that an interned name and a compiled table keep, the table's
 * start, and the end of the file's name. The code object was loaded last. */
weft_py_inline __u64
weft_py_print_contents (WeftNote *note)
{
  const WeftPyShape *shape = weft_py_shape (note);
  WeftPyWalk *walk = weft_py_walk (note);
  const __u64 name = weft_py_field (note, shape->code_name);
  const __u64 file = weft_py_field (note, shape->code_file);
  const __u64 table = weft_py_field (note, shape->code_table);
  __u64 print = weft_note_mix (name, (__u32) weft_py_field (note, shape->code_first_line));
  __u64 words[3] = { 0 };

  if (file != walk->file)
    {
      const __u64 length = weft_py_word (note, file + shape->header);

      weft_py_read (note, words, sizeof words, file + shape->string_ascii + length - sizeof words);
      walk->file = file;
      walk->file_print = weft_note_mix (weft_note_mix (weft_note_mix (file, words[0]), words[1]), words[2]);
    }
  weft_py_read (note, words, 2 * sizeof words[0], name + shape->header);
  print = weft_note_mix (weft_note_mix (print, words[0]), words[1]);
  weft_py_read (note, words, sizeof words, table + shape->header);
  if (words[0] < sizeof words[2])
    words[2] &= (1ULL << words[0] * 8) - 1;
  print = weft_note_mix (weft_note_mix (weft_note_mix (print, table + words[0]), words[1]), words[2]);
  return weft_note_mix (print, walk->file_print);
}

/* The offset of a frame's @instruction plus 2, which is 0 before the first. The code object was loaded last.
 */
weft_py_inline __u64
weft_py_place (WeftNote *note, __u64 code, __u64 instruction, __u32 copy)
{
  const WeftPyShape *shape = weft_py_shape (note);
  __u64 start = code + shape->code_instructions;

  if (shape->minor < 11)
    return (__s32) instruction < 0 ? 0 : (__u64) (__u32) instruction * (shape->minor == 10 ? 2 : 1) + 2;
  /* Without the GIL, each thread runs a copy of its own. */
  if (copy != 0)
    start = weft_py_word (note, weft_py_field (note, shape->code_copies) + 8 + (__u64) copy * 8);
  return instruction + 2 - start <= 2 * weft_py_field (note, shape->header) + 2 ? instruction + 2 - start
                                                                                : ~0ULL;
}

weft_py_inline void
weft_py_begin (WeftNote *note, __u64 frame)
{
  weft_py_walk (note)->frame = frame;
  weft_py_walk (note)->file = 0;
  note->n_words = note->hash = 0;
}

/* From 3.12 the interpreter's loop begins by pushing a frame that runs nothing. */
weft_py_inline int
weft_py_is_shim (const WeftPyShape *shape, __u8 owner)
{
  return shape->minor >= 12 && owner >= WEFT_PY_FIRST_SHIM_OWNER;
}

weft_py_inline int
weft_py_is_entry (const WeftPyShape *shape, __u8 flag)
{
  return shape->minor < 11 || (shape->minor == 11 && flag != 0);
}

weft_py_inline void
weft_py_add_frame (WeftNote *note, __u64 code, __u64 print, __u64 is_entry, __u64 place)
{
  weft_note_add (note, code);
  weft_note_add (note, print << 32 | is_entry * WEFT_PY_ENTRY | place);
}

/* Adds one frame to the note. */
weft_py_inline WeftPyStep
weft_py_step (WeftNote *note)
{
  const WeftPyShape *shape = weft_py_shape (note);
  WeftPyWalk *walk = weft_py_walk (note);
  __u64 code, instruction, place, print, entry;
  __u32 copy;

  if (walk->frame == 0 || note->n_words >= 2 * WEFT_PY_MAX_FRAMES)
    return WEFT_PY_DONE;
  if (!weft_py_load (note, walk->frame, shape->frame_bytes))
    return WEFT_PY_BROKEN;
  walk->frame = weft_py_field (note, shape->frame_previous);
  if (weft_py_is_shim (shape, weft_py_field (note, shape->frame_owner)))
    {
      note->words[(note->n_words - 1) % WEFT_NOTE_WORDS] |= WEFT_PY_ENTRY;
      note->hash += note->n_words;
      return WEFT_PY_GO_ON;
    }
  code = weft_py_field (note, shape->frame_code) & ~WEFT_PY_REFERENCE_TAGS;
  instruction = weft_py_field (note, shape->frame_instruction);
  copy = shape->frame_copy != 0 ? weft_py_field (note, shape->frame_copy) : 0;
  entry = weft_py_is_entry (shape, weft_py_field (note, shape->frame_is_entry));
  if (!weft_py_load (note, code, shape->code_bytes)
      || weft_py_field (note, shape->header - 8) != shape->code_type)
    return WEFT_PY_BROKEN;
  /* The stub beneath a specialized call of __init__, which no traceback shows. */
  if (shape->minor >= 13 && weft_py_field (note, shape->code_name) == weft_py_field (note, shape->code_file))
    return WEFT_PY_GO_ON;
  place = weft_py_place (note, code, instruction, copy);
  if (place > WEFT_PY_PLACE_MASK)
    return WEFT_PY_BROKEN;
  print = shape->code_version != 0 ? (__u32) weft_py_field (note, shape->code_version) : 0;
  if (print == 0)
    print = weft_py_print_contents (note);
  weft_py_add_frame (note, code, print, entry, place);
  return WEFT_PY_GO_ON;
}

/* @last is what the last step returned. */
weft_py_inline void
weft_py_end (WeftNote *note, WeftPyStep last)
{
  if (last == WEFT_PY_BROKEN)
    note->n_words = note->hash = 0;
  else if (weft_py_walk (note)->frame != 0)
    weft_note_add (note, 0);
  note->n_details = note->n_words / 2;
}

weft_py_inline int
weft_py_copy_text (WeftNote *note, __u64 string, WeftPyText *out)
{
  const WeftPyShape *shape = weft_py_shape (note);
  __u64 head[3] = { 0 }; /* the length, the hash and the state */
  __u64 state, size;

  if (!weft_py_read (note, head, sizeof head, string + shape->header))
    return 0;
  state = head[2] >> (shape->string_kind_bit % 32);
  size = head[0] * (state & 7);
  if (size > WEFT_PY_TEXT_BYTES)
    size = WEFT_PY_TEXT_BYTES;
  out->width = state & 7;
  out->size = size;
  return (state & WEFT_PY_STRING_COMPACT) != 0
         && weft_py_read (
             note, out->bytes, size,
             string + ((state & WEFT_PY_STRING_ASCII) != 0 ? shape->string_ascii : shape->string_wide));
}

/* Makes the note's detail a copy of the code object at @code. Returns its size, or 0. */
weft_py_inline __u64
weft_py_copy_code (WeftNote *note, __u64 code)
{
  const WeftPyShape *shape = weft_py_shape (note);
  WeftPyCodeCopy *out = (WeftPyCodeCopy *) note->detail;
  __u64 table, size;

  if (!weft_py_load (note, code, shape->code_bytes)
      || !weft_py_copy_text (note, weft_py_field (note, shape->code_name), &out->name)
      || !weft_py_copy_text (note, weft_py_field (note, shape->code_file), &out->file))
    return 0;
  table = weft_py_field (note, shape->code_table) + shape->header;
  size = weft_py_word (note, table);
  out->first_line = weft_py_field (note, shape->code_first_line);
  out->table_address = table + 2 * sizeof (__u64);
  out->table_size = size;
  if (size > WEFT_PY_TABLE_BYTES)
    size = WEFT_PY_TABLE_BYTES;
  return weft_py_read (note, out->table, size, out->table_address)
             ? __builtin_offsetof(WeftPyCodeCopy, table) + size
             : 0;
}

/* From 3.13 a thread parks on a semaphore in its own frame, between the address of the lock and its links in
 * a queue. Returns that address, or 0 if @futex is no such semaphore. */
weft_py_inline __u64
weft_py_parked_at (WeftNote *note, __u64 futex)
{
  struct
  {
    __u64 lock, semaphore[4], next, previous;
  } entry = { 0 };

  if (!weft_py_read (note, &entry, sizeof entry, futex - sizeof entry.lock))
    return 0;
  return weft_py_word (note, entry.previous) == futex + sizeof entry.semaphore ? entry.lock : 0;
}

/* Before 3.13 each lock is a private semaphore: its value, its number of waiters, and a flag. */
weft_py_inline int
weft_py_is_semaphore (WeftNote *note, __u64 futex)
{
  __s32 words[3] = { 0 };

  return weft_py_read (note, words, sizeof words, futex) && words[0] <= 1 && words[1] > 0
         && (words[2] & ~WEFT_PY_MUSL_PRIVATE) == 0;
}

/* Whether the frame with which the walk has begun is entering a `with` block. A lock that is taken so is one
 * for mutual exclusion, while acquire() and the queues use the same locks as signals. */
weft_py_inline int
weft_py_enters_with (WeftNote *note)
{
  const WeftPyShape *shape = weft_py_shape (note);
  __u64 instruction;

  if (!weft_py_load (note, weft_py_walk (note)->frame, shape->frame_bytes))
    return 0;
  instruction = weft_py_field (note, shape->frame_instruction);
  if (shape->minor >= 14)
    return weft_py_word (note, instruction - 8) == WEFT_PY_LOADS_ENTER;
  if (shape->minor >= 11)
    return (__u8) weft_py_word (note, instruction)
           == (shape->minor == 13 ? WEFT_PY_BEFORE_WITH_IN_3_13 : WEFT_PY_BEFORE_WITH);
  instruction = weft_py_word (note, weft_py_field (note, shape->frame_code) + WEFT_PY_CODE_BYTECODE)
                + shape->header + 16 + weft_py_place (note, 0, instruction, 0) - 2;
  return (__u8) weft_py_word (note, instruction) == WEFT_PY_SETUP_WITH;
}

/* Whether @futex may be one of Python's locks. Sets the first of the @words. */
weft_py_inline int
weft_py_is_lock (WeftNote *note, __u64 futex, __u64 *words)
{
  if (futex == 0)
    return 0;
  if (weft_py_shape (note)->minor < 13)
    return weft_py_is_semaphore (note, futex);
  words[WEFT_PY_WAIT_PARKED_AT] = weft_py_parked_at (note, futex);
  return words[WEFT_PY_WAIT_PARKED_AT] != 0;
}
