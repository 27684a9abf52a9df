/* Where one CPython keeps its threads and frames, and how the walk writes them down. The BPF part compiles
 * this too. */
#pragma once

#include "collect/runtimes/note.h"

/* But for the first two, these are offsets. One of 0 for a field that is never first means that the version
 * lacks it. */
typedef struct
{
  __u64 interpreters; /* the address of the list's head */
  __u64 code_type;
  __u16 minor;
  __u16 header; /* the size of a PyObject */
  __u16 interpreter_next, interpreter_threads;
  __u16 interpreter_freed; /* from 3.14: how many code objects it has freed */
  __u16 thread_next, thread_id, thread_frame;
  __u16 cframe_frame; /* 3.11 and 3.12 have the frame behind one more pointer */
  __u16 frame_bytes, frame_previous, frame_code, frame_instruction, frame_owner, frame_is_entry, frame_copy;
  __u16 code_bytes, code_name, code_file, code_table, code_first_line, code_version, code_copies;
  __u16 code_instructions;
  __u16 string_ascii, string_wide; /* the characters */
  __u16 string_kind_bit;
} __attribute__ ((may_alias)) WeftPyShape;
_Static_assert(sizeof (WeftPyShape) <= WEFT_SETUP_WORDS * sizeof (__u64), "it is the setup");

/* A note has two words for each frame, innermost first: the code object's address; and its fingerprint in the
 * upper half, WEFT_PY_ENTRY, and the instruction's offset in bytes plus 2. A last odd word says that outer
 * frames are missing. */
#define WEFT_PY_ENTRY (1u << 31) /* native code called it */
#define WEFT_PY_PLACE_MASK (WEFT_PY_ENTRY - 1)
#define WEFT_PY_MAX_FRAMES (WEFT_NOTE_WORDS / 2 - 1)
#define WEFT_PY_MAX_STEPS (2 * WEFT_PY_MAX_FRAMES + 1)

/* The words of a wait. */
typedef enum
{
  WEFT_PY_WAIT_PARKED_AT, /* the address of a lock or event, from 3.13; or 0 */
  WEFT_PY_WAIT_ENTERS_WITH,
} WeftPyWaitWord;

#define WEFT_PY_TEXT_BYTES 384
#define WEFT_PY_TABLE_BYTES 3072

/* An older verifier needs the tag. */
typedef struct WeftPyText
{
  __u32 size;
  __u32 width; /* of a character */
  __u8 bytes[WEFT_PY_TEXT_BYTES];
} __attribute__ ((may_alias)) WeftPyText;

/* The detail of a code object, cut after as much of its table of lines as it has. */
typedef struct
{
  __u64 table_address;
  __u32 table_size;
  __u32 first_line;
  WeftPyText name, file;
  __u8 table[WEFT_PY_TABLE_BYTES];
} __attribute__ ((may_alias)) WeftPyCodeCopy;
_Static_assert(sizeof (WeftPyCodeCopy) <= WEFT_DETAIL_BYTES, "it is a detail");

/* Tells the code object of the frame at @words from every other, also at the same address. */
static inline __u64
weft_py_code_key (const __u64 *words)
{
  return weft_note_mix (weft_note_mix (0, words[0]), words[1] >> 32);
}
