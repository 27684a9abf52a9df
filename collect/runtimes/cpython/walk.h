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

#define WEFT_PY_FUNCTION_CODE 48 /* in 3.11, like the next; a frame begins with its function */
#define WEFT_PY_FUNCTION_VERSION 128
#define WEFT_PY_CHECKS_PER_VERSION 16
#define WEFT_PY_FILE_END_WORDS 4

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
  __u64 frame, last_frame;              /* the next one, and its callee */
  __u64 stamp;                          /* of the WeftRecents that hold */
  __u64 file, file_print;               /* of the last frame */
  __u64 interpreter, thread, n_threads; /* this and the rest are the BPF part's */
  __u64 own_interpreter;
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
weft_py_field_in (const __u64 *words, __u64 offset)
{
  return weft_note_field (words, offset % (WEFT_PY_STRUCT_WORDS * sizeof *words));
}

weft_py_inline __u64
weft_py_field (WeftNote *note, __u64 offset)
{
  return weft_py_field_in (weft_py_walk (note)->fields, offset);
}

WEFT_APART __u64
weft_py_word (WeftNote *note, __u64 address)
{
  __u64 word = 0;

  return note != 0 && weft_py_read (note, &word, sizeof word, address) ? word : 0;
}

/* The innermost frame of the thread state that was loaded last, or 0. */
weft_py_inline __u64
weft_py_innermost (WeftNote *note)
{
  const WeftPyShape *shape = weft_py_shape (note);
  const __u64 frame = weft_py_field (note, shape->thread_frame);

  return shape->minor == 11 || shape->minor == 12 ? weft_py_word (note, frame + shape->cframe_frame) : frame;
}

/* Goes by the end of the name, which mostly comes in one read with its length. */
WEFT_APART int
weft_py_print_file (WeftNote *note, __u64 file)
{
  const WeftPyShape *shape;
  WeftPyWalk *walk;
  const __u64 *words;
  __u64 start, size, end, first, print;

  if (note == 0)
    return 0;
  shape = weft_py_shape (note);
  walk = weft_py_walk (note);
  start = file + shape->header;
  size = WEFT_WINDOW_BYTES - start % WEFT_WINDOW_BYTES;
  if (size > sizeof walk->fields)
    size = sizeof walk->fields;
  weft_py_load (note, start, size);
  end = shape->string_ascii - shape->header + walk->fields[0];
  first = end / 8 + 1 - WEFT_PY_FILE_END_WORDS;
  if (first > WEFT_PY_STRUCT_WORDS - WEFT_PY_FILE_END_WORDS || end >= size)
    {
      weft_py_read (note, walk->fields, WEFT_PY_FILE_END_WORDS * sizeof (__u64), start + first * 8);
      first = 0;
    }
  words = &walk->fields[first];
  print = weft_note_mix (weft_note_mix (weft_note_mix (file, words[0]), words[1]), words[2]);
  walk->file = file;
  walk->file_print = weft_note_mix (print, words[3] & ((1ULL << end % 8 * 8) - 1));
  return 0;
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
    weft_py_print_file (note, file);
  weft_py_read (note, words, 2 * sizeof words[0], name + shape->header);
  print = weft_note_mix (weft_note_mix (print, words[0]), words[1]);
  weft_py_read (note, words, sizeof words, table + shape->header);
  if (words[0] < sizeof words[2])
    words[2] &= (1ULL << words[0] * 8) - 1;
  print = weft_note_mix (weft_note_mix (weft_note_mix (print, table + words[0]), words[1]), words[2]);
  return weft_note_mix (print, walk->file_print);
}

/* The WeftRecent of a code object has the address and size of its instructions, and these. It holds for one
 * walk, whose frames keep the object alive. By the next, a program may have run another in its place. */
typedef enum
{
  WEFT_PY_FUNCTION, /* the version of a function that has the object as its code, or 0 */
  WEFT_PY_N_CHECKS,
} WeftPyRecentWord;

/* Fills in @known, where a size of 0 is for code that no traceback shows. Without the GIL, each thread runs a
 * @copy of its own. */
WEFT_APART int
weft_py_read_code (WeftNote *note, WeftRecent *known, __u64 code, __u64 copy)
{
  const WeftPyShape *shape;

  if (note == 0 || known == 0)
    return 0;
  shape = weft_py_shape (note);
  if (!weft_py_load (note, code, shape->code_bytes)
      || weft_py_field (note, shape->header - 8) != shape->code_type)
    return 0;
  known->size = shape->minor < 11 ? WEFT_PY_PLACE_MASK : 2 * weft_py_field (note, shape->header) + 2;
  /* The stub beneath a specialized call of __init__. */
  if (shape->minor >= 13 && weft_py_field (note, shape->code_name) == weft_py_field (note, shape->code_file))
    known->size = 0;
  known->address = copy != 0 ? weft_py_word (note, weft_py_field (note, shape->code_copies) + 8 + copy * 8)
                             : code + shape->code_instructions;
  known->print = shape->code_version != 0 ? weft_py_field (note, shape->code_version) : 0;
  if (known->print == 0)
    known->print = weft_py_print_contents (note);
  return 1;
}

/* 3.11 gives a function that is often called a number that no other gets, and takes it away with its code.
 * That makes one read of three or four. Some functions never get one, so they are seldom asked. */
weft_py_inline __u32
weft_py_function_version (WeftNote *note, WeftRecent *known, __u64 function, __u64 code)
{
  if (weft_py_shape (note)->minor != 11
      || (known->own[WEFT_PY_FUNCTION] == 0
          && known->own[WEFT_PY_N_CHECKS]++ % WEFT_PY_CHECKS_PER_VERSION != 0)
      || !weft_py_load (note, function, WEFT_PY_FUNCTION_VERSION + sizeof (__u32))
      || weft_py_field (note, WEFT_PY_FUNCTION_CODE) != code)
    return 0;
  return weft_py_field (note, WEFT_PY_FUNCTION_VERSION);
}

weft_py_inline __u64
weft_py_recent_key (const WeftNote *note, __u64 code, __u64 copy)
{
  return note->space ^ code ^ copy << 48;
}

/* Makes @known true of @code for this walk. */
WEFT_APART int
weft_py_check_code (WeftNote *note, WeftRecent *known, __u64 code, __u64 copy, __u64 function)
{
  __u32 version = 0;

  if (note == 0 || known == 0)
    return 0;
  if (known->key == weft_py_recent_key (note, code, copy))
    version = weft_py_function_version (note, known, function, code);
  if ((version == 0 || version != known->own[WEFT_PY_FUNCTION])
      && !weft_py_read_code (note, known, code, copy))
    return 0;
  known->key = weft_py_recent_key (note, code, copy);
  known->stamp = weft_py_walk (note)->stamp;
  known->own[WEFT_PY_FUNCTION] = version;
  return 1;
}

/* The offset of a frame's @instruction from the @first plus 2, which is 0 before it has run any. */
weft_py_inline __u64
weft_py_place (const WeftPyShape *shape, __u64 first, __u64 instruction)
{
  if (shape->minor < 11)
    return (__s32) instruction < 0 ? 0 : (__u64) (__u32) instruction * (shape->minor == 10 ? 2 : 1) + 2;
  return instruction + 2 - first;
}

weft_py_inline void
weft_py_begin (WeftNote *note, __u64 frame)
{
  weft_py_walk (note)->frame = weft_py_walk (note)->last_frame = frame;
  weft_py_walk (note)->file = 0;
  note->n_words = note->hash = note->window_start = note->window_size = 0;
  weft_py_walk (note)->stamp = ++note->n_walks;
}

/* Returns the place in the window where it has put the next frame, or -1. From 3.11 most frames lie right
 * above their callers, so those in the same page come along. Any other frame goes into the spare words. */
WEFT_APART int
weft_py_fetch_frame (WeftNote *note)
{
  const WeftPyWalk *walk;
  __u64 size;

  if (note == 0)
    return -1;
  walk = weft_py_walk (note);
  size = weft_py_shape (note)->frame_bytes;
  if (size > sizeof walk->fields)
    return -1;
  if (weft_py_shape (note)->minor < 11
      || (walk->last_frame - walk->frame >= WEFT_WINDOW_BYTES
          && note->window_start - walk->frame >= WEFT_WINDOW_BYTES))
    return weft_py_read (note, &note->window[WEFT_WINDOW_BYTES / 8], size, walk->frame) ? WEFT_WINDOW_BYTES
                                                                                        : -1;
  size += walk->frame % WEFT_WINDOW_BYTES;
  note->window_start = walk->frame - walk->frame % WEFT_WINDOW_BYTES;
  /* One that reaches into the next page has its end in the spare words, where it does not last. */
  note->window_size = size < WEFT_WINDOW_BYTES ? size : WEFT_WINDOW_BYTES;
  return weft_py_read (note, note->window, size, note->window_start) ? (int) (walk->frame % WEFT_WINDOW_BYTES)
                                                                     : -1;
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
  weft_note_add_frame (note, code, print << 32 | is_entry * WEFT_PY_ENTRY | place);
}

/* Adds one frame to the note. */
weft_py_inline WeftPyStep
weft_py_step (WeftNote *note)
{
  const WeftPyShape *shape = weft_py_shape (note);
  WeftPyWalk *walk = weft_py_walk (note);
  __u64 offset, code, copy, key, place;
  const __u64 *frame;
  WeftRecent *known;

  if (walk->frame == 0 || note->n_words >= 2 * WEFT_PY_MAX_FRAMES)
    return WEFT_PY_DONE;
  offset = weft_note_shows (note, walk->frame, shape->frame_bytes) ? walk->frame - note->window_start
                                                                   : (__u32) weft_py_fetch_frame (note);
  __asm__ volatile("" : "+r"(offset));
  if (offset > WEFT_WINDOW_BYTES)
    return WEFT_PY_BROKEN;
  frame = &note->window[offset / 8];
  walk->last_frame = walk->frame;
  walk->frame = weft_py_field_in (frame, shape->frame_previous);
  if (weft_py_is_shim (shape, weft_py_field_in (frame, shape->frame_owner)))
    {
      note->words[(note->n_words - 1) % WEFT_NOTE_WORDS] |= WEFT_PY_ENTRY;
      note->hash += note->n_words;
      return WEFT_PY_GO_ON;
    }
  code = weft_py_field_in (frame, shape->frame_code) & ~WEFT_PY_REFERENCE_TAGS;
  copy = shape->frame_copy != 0 ? (__u32) weft_py_field_in (frame, shape->frame_copy) : 0;
  key = weft_py_recent_key (note, code, copy);
  known = weft_note_recent (note, key);
  if (known == 0
      || ((known->key != key || known->stamp != walk->stamp)
          && !weft_py_check_code (note, known, code, copy, frame[0])))
    return WEFT_PY_BROKEN;
  if (known->size == 0)
    return WEFT_PY_GO_ON;
  place = weft_py_place (shape, known->address, weft_py_field_in (frame, shape->frame_instruction));
  if (place > known->size || place > WEFT_PY_PLACE_MASK)
    return WEFT_PY_BROKEN;
  weft_py_add_frame (note, code, known->print,
                     weft_py_is_entry (shape, weft_py_field_in (frame, shape->frame_is_entry)), place);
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

WEFT_APART int
weft_py_copy_text (WeftNote *note, __u64 string, WeftPyText *out)
{
  const WeftPyShape *shape;
  __u64 head[3] = { 0 }; /* the length, the hash and the state */
  __u64 state, size;

  if (note == 0 || out == 0)
    return 0;
  shape = weft_py_shape (note);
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

/* Up to 3.13.0 each lock is a private semaphore, and in all of 3.13 an RLock: its value, its number of
 * waiters, and a flag. */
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
                + shape->header + 16 + weft_py_place (shape, 0, instruction) - 2;
  return (__u8) weft_py_word (note, instruction) == WEFT_PY_SETUP_WITH;
}

/* Whether @futex may be one of Python's locks. Sets the first of the @words. */
weft_py_inline int
weft_py_is_lock (WeftNote *note, __u64 futex, __u64 *words)
{
  if (futex == 0)
    return 0;
  if (weft_py_shape (note)->minor >= 13)
    words[WEFT_PY_WAIT_PARKED_AT] = weft_py_parked_at (note, futex);
  return words[WEFT_PY_WAIT_PARKED_AT] != 0
         || (weft_py_shape (note)->minor <= 13 && weft_py_is_semaphore (note, futex));
}
