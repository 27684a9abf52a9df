/* What passes between a runtime's BPF part and its reader. Both sides compile it, and none of it is stored.
 */
#pragma once

#include <linux/types.h>

#define WEFT_SETUP_WORDS 34
#define WEFT_NOTE_WORDS 512
#define WEFT_WAIT_WORDS 4
#define WEFT_NOTE_SCRATCH_WORDS 64
#define WEFT_DETAIL_BYTES 4096
#define WEFT_WINDOW_BYTES 4096 /* no page is smaller */
#define WEFT_WINDOW_SPARE_WORDS 32
#define WEFT_NOTE_USED_WORDS 256
#define WEFT_NOTE_MULTIPLIER 0x9e3779b97f4a7c15ULL

/* A function that the verifier goes through just once. It must allow for null pointers. */
#ifdef __bpf__
#define WEFT_APART __attribute__ ((noinline))
#else
#define WEFT_APART static inline
#endif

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
  __u64 code_start, code_size; /* of the code that the runtime generates, where the native walk ends */
} WeftRuntimeSetup;

typedef struct
{
  __u64 pc, sp, fp;
} WeftFrameRegisters;

/* What a part has read of some code or class. An older verifier needs the tag. */
typedef struct WeftRecent
{
  __u64 key;   /* its address, mixed with the note's `space` */
  __u64 stamp; /* tells when */
  __u64 address;
  __u32 print, size;
  __u32 own[4];
} WeftRecent;

/* A part's room while it looks at the current thread. An older verifier needs the tag. */
typedef struct WeftNote
{
  WeftRuntimeSetup setup;
  __u64 thread_pointer;
  __u64 pc, sp, fp;          /* in user space */
  __u64 task_register;       /* x28, in which a runtime may keep its current task; 0 on x86-64 */
  WeftFrameRegisters caller; /* of the native frames, if they lead to generated code; else zeros */
  __u64 time_ns;
  __u64 space;   /* differs between processes, and after an exec */
  __u64 setups;  /* how many had been published when `setup` was copied */
  __u64 n_walks; /* on this CPU */
  __u64 tid;     /* the kernel's own */
  __u64 hash;    /* of the words, which tells this stack from others with the same native frames */
  __u64 n_words; /* like the hash, 0 at first */
  __u64 n_details;
  __u64 words[WEFT_NOTE_WORDS];
  __u64 scratch[WEFT_NOTE_SCRATCH_WORDS];
  __u64 detail[WEFT_DETAIL_BYTES / sizeof (__u64)];
  __u64 window_start, window_size; /* of a copy that holds many frames */
  __u64 window[WEFT_WINDOW_BYTES / sizeof (__u64) + WEFT_WINDOW_SPARE_WORDS];
  __u64 n_used;                     /* more than fit, if the window alone has not decided the walk */
  __u16 used[WEFT_NOTE_USED_WORDS]; /* the offsets in it of the words that have */
#ifndef __bpf__
  WeftRecent unkept;
#endif
} WeftNote;

#ifndef __bpf__
/* The collector keeps nothing; see recent.bpf.h. */
static inline WeftRecent *
weft_note_recent (WeftNote *note, __u64 key)
{
  note->unkept = (WeftRecent){ ~key };
  return &note->unkept;
}
#endif

/* The eight bytes at @offset, of which a narrower field is the low bits. For BPF, clang would copy them one
 * by one. */
static inline __u64
weft_note_field (const __u64 *words, __u64 offset)
{
#ifdef __bpf__
  return *(const __u64 *) ((const char *) words + offset);
#else
  __u64 field;

  __builtin_memcpy (&field, (const char *) words + offset, sizeof field);
  return field;
#endif
}

static inline int
weft_note_shows (const WeftNote *note, __u64 address, __u64 size)
{
  const __u64 offset = address - note->window_start;

  return offset < WEFT_WINDOW_BYTES && offset + size <= note->window_size;
}

/* The window's words from @address. */
static inline const __u64 *
weft_note_view (const WeftNote *note, __u64 address)
{
  return &note->window[(address - note->window_start) % WEFT_WINDOW_BYTES / sizeof (__u64)];
}

/* A word of the window that decides the walk. */
static inline __u64
weft_note_use (WeftNote *note, __u64 address)
{
  note->used[note->n_used++ % WEFT_NOTE_USED_WORDS] = (__u16) (address - note->window_start);
  return *weft_note_view (note, address);
}

static inline __u64
weft_note_mix (__u64 hash, __u64 value)
{
  hash = (hash ^ value) * WEFT_NOTE_MULTIPLIER;
  return hash ^ (hash >> 32);
}

/* Both words of a frame. */
static inline void
weft_note_add_frame (WeftNote *note, __u64 code, __u64 place)
{
  __u64 *words = &note->words[note->n_words % WEFT_NOTE_WORDS & ~1ULL];

  words[0] = code;
  words[1] = place;
  note->n_words += 2;
  note->hash = weft_note_mix (weft_note_mix (note->hash + 1, code), place);
}

static inline void
weft_note_add (WeftNote *note, __u64 word)
{
  note->words[note->n_words++ % WEFT_NOTE_WORDS] = word;
  note->hash = weft_note_mix (note->hash + 1, word);
}
