/* What passes between a runtime's BPF part and its reader. Both sides compile it, and none of it is stored.
 */
#pragma once

#include <linux/types.h>

#define WEFT_SETUP_WORDS 32
#define WEFT_NOTE_WORDS 512
#define WEFT_WAIT_WORDS 4
#define WEFT_NOTE_SCRATCH_WORDS 64
#define WEFT_DETAIL_BYTES 4096

typedef enum
{
  WEFT_PART_OF_NONE,
  WEFT_PART_OF_CPYTHON,
  WEFT_PART_OF_POSTGRESQL,
  WEFT_PART_OF_HOTSPOT,
  WEFT_PART_OF_GO,
} WeftRuntimePart;

/* What a part needs to know of one process. A forked child starts with its parent's. */
typedef struct
{
  __u64 part; /* WeftRuntimePart */
  __u64 words[WEFT_SETUP_WORDS];
} WeftRuntimeSetup;

/* A part's room while it looks at the current thread. An older verifier needs the tag. */
typedef struct WeftNote
{
  WeftRuntimeSetup setup;
  __u64 thread_pointer;
  __u64 pc, sp, fp;            /* in user space */
  __u64 task_register;         /* x28, in which a runtime may keep its current task; 0 on x86-64 */
  __u64 code_start, code_size; /* the part may say where its own frames begin, and the native walk ends */
  __u64 time_ns;
  __u64 tid;     /* the kernel's own */
  __u64 hash;    /* of the words, which tells this stack from others with the same native frames */
  __u64 n_words; /* like the hash, 0 at first */
  __u64 n_details;
  __u64 words[WEFT_NOTE_WORDS];
  __u64 scratch[WEFT_NOTE_SCRATCH_WORDS];
  __u64 detail[WEFT_DETAIL_BYTES / sizeof (__u64)];
} WeftNote;

static inline __u64
weft_note_mix (__u64 hash, __u64 value)
{
  hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
  return hash ^ (hash >> 32);
}

static inline void
weft_note_add (WeftNote *note, __u64 word)
{
  note->words[note->n_words++ % WEFT_NOTE_WORDS] = word;
  note->hash = weft_note_mix (note->hash + 1, word);
}
