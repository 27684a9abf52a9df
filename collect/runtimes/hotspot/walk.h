/* The walk over a thread's Java frames, and the look at what it waits for: the same in the kernel and in the
 * collector. Whoever includes this defines weft_jvm_read (note, buffer, size, address), which returns whether
 * it could. The masks and the checks of sizes are for the verifier. */
#pragma once

#include "collect/runtimes/hotspot/shape.h"

#define WEFT_JVM_STRUCT_WORDS 48
#define WEFT_JVM_FREE_SEGMENT 0xff
#define WEFT_JVM_MAX_HOPS 32
#define WEFT_JVM_MAX_STUB_FRAME 512

/* An interpreted frame's slots, in words beneath its frame pointer. */
#define WEFT_JVM_SLOT_CALLER_SP 1
#define WEFT_JVM_SLOT_METHOD 3
#if defined(__x86_64__) || defined(__TARGET_ARCH_x86_64)
#define WEFT_JVM_IS_X86 1
#define WEFT_JVM_SLOT_BYTECODE 8
#else
#define WEFT_JVM_IS_X86 0
#define WEFT_JVM_SLOT_BYTECODE 9
#endif

#define weft_jvm_inline static inline __attribute__ ((always_inline, unused))

/* Lies in the note's scratch words. */
typedef struct
{
  __u64 fields[WEFT_JVM_STRUCT_WORDS]; /* the structure that was read last */
  __u64 pc, sp, fp;                    /* of the next frame */
  __u64 stack_base;
  __u32 era;            /* the count of safepoints plus 1, or 0 */
  __u32 has_anchor;     /* so the walk cannot go astray */
  __u32 is_interrupted; /* the next frame may be half built */
  __u32 vagueness;      /* of its place: 0, WEFT_JVM_BETWEEN_CALLS or WEFT_JVM_ANYWHERE */
  __u64 segment, map;   /* of the search for a blob */
  __u64 thread, next, n_left, n_seen;
  __u64 n_copied, copy_step;
} __attribute__ ((may_alias)) WeftJvmWalk;
_Static_assert(sizeof (WeftJvmWalk) <= WEFT_NOTE_SCRATCH_WORDS * sizeof (__u64), "it is scratch");

typedef enum
{
  WEFT_JVM_GO_ON,
  WEFT_JVM_DONE,
  WEFT_JVM_BROKEN,
} WeftJvmStep;

/* What was read of a method or of compiled code that was on a stack, or of a live object's class, holds until
 * the next safepoint. Only code that a sweeper frees needs none. Either way it holds for this long: to put
 * another in its place takes a whole collection that begins later, or three sweeps of all code, and then the
 * loading or compiling of the other. */
#define WEFT_JVM_RECENT_NS 250000

/* The WeftRecent of  has as its address  print                     and size
 *   a method         its ConstMethod     its fingerprint           that of its bytecode
 *   a pc             its blob            its compilation's number  that of its frame
 *   a class          its superclass      its fingerprint */
typedef enum
{
  WEFT_JVM_ERA, /* 0 if only the time counts */
  WEFT_JVM_PLACE,
  WEFT_JVM_IS_NMETHOD,
} WeftJvmRecentWord;

#define weft_jvm_shape(note) ((const WeftJvmShape *) (note)->setup.words)
#define weft_jvm_walk(note) ((WeftJvmWalk *) (note)->scratch)

weft_jvm_inline int
weft_jvm_load (WeftNote *note, __u64 address, __u64 size)
{
  WeftJvmWalk *walk = weft_jvm_walk (note);

  __asm__ volatile("" : "+r"(size));
  return size <= sizeof walk->fields && weft_jvm_read (note, walk->fields, size, address);
}

/* The field is in the low bits. */
weft_jvm_inline __u64
weft_jvm_field (WeftNote *note, __u64 offset)
{
  __asm__ volatile("" : "+r"(offset));
  return weft_note_field (note->scratch, offset % sizeof note->scratch);
}

/* Both give 0 for what cannot be read. */
WEFT_APART __u64
weft_jvm_word (WeftNote *note, __u64 address)
{
  __u64 word = 0;

  return note != 0 && weft_jvm_read (note, &word, sizeof word, address) ? word : 0;
}

WEFT_APART __u32
weft_jvm_half (WeftNote *note, __u64 address)
{
  __u32 half = 0;

  return note != 0 && weft_jvm_read (note, &half, sizeof half, address) ? half : 0;
}

weft_jvm_inline int
weft_jvm_is_code (const WeftJvmShape *shape, __u64 address)
{
  return address - shape->heap_start[0] < shape->code_end - shape->heap_start[0];
}

/* A walk that has gone astray may take one kind of address for another. */
#define weft_jvm_method_key(note, method) ((note)->space ^ (method))
#define weft_jvm_class_key(note, class) ((note)->space ^ (class) ^ 1)
#define weft_jvm_pc_key(note, pc) ((note)->space ^ ~(pc))

weft_jvm_inline int
weft_jvm_is_recent (const WeftNote *note, const WeftRecent *known, __u64 key)
{
  return known->key == key && note->time_ns - known->stamp < WEFT_JVM_RECENT_NS;
}

weft_jvm_inline int
weft_jvm_holds (const WeftNote *note, const WeftRecent *known, __u64 key)
{
  return known->key == key
         && ((known->own[WEFT_JVM_ERA] == weft_jvm_walk (note)->era && known->own[WEFT_JVM_ERA] != 0)
             || note->time_ns - known->stamp < WEFT_JVM_RECENT_NS);
}

weft_jvm_inline void
weft_jvm_read_era (WeftNote *note)
{
  const __u64 address = weft_jvm_shape (note)->safepoints;
  __u32 count = 0;

  weft_jvm_walk (note)->era =
      address != 0 && weft_jvm_read (note, &count, sizeof count, address) ? count + 1 : 0;
}

weft_jvm_inline void
weft_jvm_stamp (const WeftNote *note, WeftRecent *known, __u64 key)
{
  known->key = key;
  known->stamp = note->time_ns;
  known->own[WEFT_JVM_ERA] = 0;
}

/* Its fields last until the walk reads the stack. */
weft_jvm_inline int
weft_jvm_load_thread (WeftNote *note, __u64 thread)
{
  __u64 size = weft_jvm_shape (note)->thread_bytes;

  __asm__ volatile("" : "+r"(size));
  note->window_start = note->window_size = 0;
  return size <= WEFT_WINDOW_BYTES && weft_jvm_read (note, note->window, size, thread);
}

weft_jvm_inline __u64
weft_jvm_thread_field (const WeftNote *note, __u64 offset)
{
  return weft_note_field (note->window, offset % WEFT_WINDOW_BYTES);
}

/* Fills the window with the stack from @address. A large native frame may have a page that was never touched,
 * and then it takes just @size bytes. */
WEFT_APART int
weft_jvm_slide (WeftNote *note, __u64 address, __u64 size)
{
  __u64 rest;

  if (note == 0 || size > WEFT_WINDOW_BYTES)
    return 0;
  rest = weft_jvm_walk (note)->stack_base - address;
  if (rest > WEFT_WINDOW_BYTES)
    rest = WEFT_WINDOW_BYTES;
  if (note->n_used != 0)
    note->n_used += WEFT_NOTE_USED_WORDS;
  note->window_start = address;
  if (rest >= size && weft_jvm_read (note, note->window, rest, address))
    note->window_size = rest;
  else
    note->window_size = weft_jvm_read (note, note->window, size, address) ? size : 0;
  return note->window_size != 0;
}

/* Has the window show @n_words of the stack. */
weft_jvm_inline int
weft_jvm_show (WeftNote *note, __u64 address, __u64 n_words)
{
  return address % sizeof (__u64) == 0
         && (weft_note_shows (note, address, n_words * sizeof (__u64))
             || weft_jvm_slide (note, address, n_words * sizeof (__u64)));
}

WEFT_APART __u64
weft_jvm_stack_word (WeftNote *note, __u64 address)
{
  return note != 0 && weft_jvm_show (note, address, 1) ? weft_note_use (note, address) : 0;
}

/* Tells a class from one that had its address before: each name has a random number. */
WEFT_APART __u32
weft_jvm_class_print (WeftNote *note, __u64 class)
{
  const WeftJvmShape *shape;
  __u64 name;

  if (note == 0)
    return 0;
  shape = weft_jvm_shape (note);
  name = weft_jvm_word (note, class + shape->class_name);
  return (__u32) weft_note_mix (name, (__u16) weft_jvm_half (note, name + shape->symbol_hash));
}

/* Loads the ConstMethod at @body. Returns the method's fingerprint, or 0. */
weft_jvm_inline __u32
weft_jvm_method_print (WeftNote *note, __u64 body)
{
  const WeftJvmShape *shape = weft_jvm_shape (note);
  __u64 class;

  if (!weft_jvm_load (note, body, shape->body_bytes))
    return 0;
  class = weft_jvm_word (note, weft_jvm_field (note, shape->body_pool) + shape->pool_class);
  if (class == 0)
    return 0;
  return (__u32) weft_note_mix (body + weft_jvm_class_print (note, class),
                                (__u16) weft_jvm_field (note, shape->body_name))
         | 1;
}

/* A thread that has left Java code has an anchor, which tells its last frame there. */
weft_jvm_inline WeftJvmStep
weft_jvm_take_anchor (WeftNote *note, __u64 sp, __u64 pc, __u64 fp)
{
  WeftJvmWalk *walk = weft_jvm_walk (note);

  walk->sp = sp;
  walk->pc = pc;
  walk->fp = fp;
  walk->is_interrupted = walk->vagueness = 0;
  if (walk->sp == 0)
    return WEFT_JVM_DONE;
  if (walk->pc == 0)
    walk->pc = weft_jvm_stack_word (note, walk->sp - sizeof (__u64));
  return WEFT_JVM_GO_ON;
}

/* The thread was loaded last. */
weft_jvm_inline WeftJvmStep
weft_jvm_begin (WeftNote *note)
{
  const WeftJvmShape *shape = weft_jvm_shape (note);
  WeftJvmWalk *walk = weft_jvm_walk (note);
  WeftJvmStep step;

  walk->stack_base = weft_jvm_thread_field (note, shape->thread_stack);
  step = weft_jvm_take_anchor (note, weft_jvm_thread_field (note, shape->thread_anchor),
                               weft_jvm_thread_field (note, shape->thread_anchor + shape->anchor_pc),
                               weft_jvm_thread_field (note, shape->thread_anchor + shape->anchor_fp));
  walk->has_anchor = step == WEFT_JVM_GO_ON;
  if (step != WEFT_JVM_DONE)
    return step;
  /* A call that cannot stop for a safepoint sets no anchor. The release of a monitor is one. */
  walk->is_interrupted = weft_jvm_is_code (shape, note->pc);
  walk->vagueness = walk->is_interrupted ? WEFT_JVM_BETWEEN_CALLS : WEFT_JVM_ANYWHERE;
  walk->pc = walk->is_interrupted ? note->pc : note->caller.pc;
  walk->sp = walk->is_interrupted ? note->sp : note->caller.sp;
  walk->fp = walk->is_interrupted ? note->fp : note->caller.fp;
  return walk->pc != 0 ? WEFT_JVM_GO_ON : WEFT_JVM_DONE;
}

/* Takes the caller's frame pointer and pc from @address. Compiled code has the former for any use. */
weft_jvm_inline void
weft_jvm_take_link (WeftNote *note, __u64 address)
{
  const WeftJvmShape *shape = weft_jvm_shape (note);
  WeftJvmWalk *walk = weft_jvm_walk (note);

  walk->pc = weft_note_use (note, address + sizeof (__u64));
  walk->fp = weft_note_use (note, address);
  note->n_used -= walk->pc - shape->interpreter >= shape->interpreter_size && walk->pc != shape->entry_return;
}

/* Goes to the caller, whose stack pointer is @sp. A frame of one word has not saved the frame pointer. */
weft_jvm_inline WeftJvmStep
weft_jvm_return (WeftNote *note, __u64 sp)
{
  WeftJvmWalk *walk = weft_jvm_walk (note);
  const __u64 fp = walk->fp;

  if (sp <= walk->sp || !weft_jvm_show (note, sp - 2 * sizeof (__u64), 2))
    return WEFT_JVM_BROKEN;
  weft_jvm_take_link (note, sp - 2 * sizeof (__u64));
  if (sp - walk->sp <= sizeof (__u64))
    walk->fp = fp;
  walk->sp = sp;
  walk->is_interrupted = 0;
  return WEFT_JVM_GO_ON;
}

WEFT_APART int
weft_jvm_read_method (WeftNote *note, WeftRecent *known, __u64 method)
{
  if (note == 0 || known == 0)
    return 0;
  weft_jvm_stamp (note, known, weft_jvm_method_key (note, method));
  known->address = weft_jvm_word (note, method + weft_jvm_shape (note)->method_body);
  known->print = weft_jvm_method_print (note, known->address);
  known->size = (__u16) weft_jvm_field (note, weft_jvm_shape (note)->body_code_size);
  if (known->print != 0 && weft_jvm_walk (note)->has_anchor)
    known->own[WEFT_JVM_ERA] = weft_jvm_walk (note)->era;
  return 0;
}

weft_jvm_inline WeftJvmStep
weft_jvm_step_interpreted (WeftNote *note)
{
  WeftJvmWalk *walk = weft_jvm_walk (note);
  const __u64 fp = walk->fp;
  const __u64 start = fp - WEFT_JVM_SLOT_BYTECODE * sizeof (__u64);
  WeftRecent *known;
  __u64 method, bytecode;

  if (start < walk->sp || !weft_jvm_show (note, start, WEFT_JVM_SLOT_BYTECODE + 2))
    return WEFT_JVM_BROKEN;
  bytecode = weft_note_use (note, start);
  method = weft_note_use (note, fp - WEFT_JVM_SLOT_METHOD * sizeof (__u64));
  walk->sp = weft_note_use (note, fp - WEFT_JVM_SLOT_CALLER_SP * sizeof (__u64));
  weft_jvm_take_link (note, fp);
  known = weft_note_recent (note, weft_jvm_method_key (note, method));
  if (known == 0 || (method & WEFT_JVM_TAG_MASK) != 0)
    return WEFT_JVM_BROKEN;
  if (!weft_jvm_holds (note, known, weft_jvm_method_key (note, method)))
    weft_jvm_read_method (note, known, method);
  /* A native method has no bytecode. One that runs keeps its place in a register. */
  if (bytecode != 0)
    bytecode -= known->address + weft_jvm_shape (note)->body_bytes - 1;
  if (known->print == 0 || bytecode > (__u64) known->size + 1)
    return WEFT_JVM_BROKEN;
  weft_note_add_frame (note, method + WEFT_JVM_INTERPRETED,
                       (__u64) known->print << 32 | (walk->vagueness != 0 ? 0 : bytecode));
  walk->is_interrupted = walk->vagueness = 0;
  return WEFT_JVM_GO_ON;
}

/* A heap's map has a byte for each segment: how far to go back towards the start of its block. */
weft_jvm_inline WeftJvmStep
weft_jvm_hop (WeftNote *note)
{
  WeftJvmWalk *walk = weft_jvm_walk (note);
  __u8 distance = WEFT_JVM_FREE_SEGMENT;

  if (!weft_jvm_read (note, &distance, 1, walk->map + walk->segment) || distance == WEFT_JVM_FREE_SEGMENT
      || distance > walk->segment)
    return WEFT_JVM_BROKEN;
  walk->segment -= distance;
  return distance == 0 ? WEFT_JVM_DONE : WEFT_JVM_GO_ON;
}

/* Loads the blob at @blob with the header of its block. */
weft_jvm_inline int
weft_jvm_load_blob (WeftNote *note, __u64 blob)
{
  const WeftJvmShape *shape = weft_jvm_shape (note);

  return weft_jvm_load (note, blob - shape->block_bytes, (__u64) shape->block_bytes + shape->nmethod_id + 32)
         && (__u8) weft_jvm_field (note, shape->block_used) != 0;
}

weft_jvm_inline __u64
weft_jvm_blob_field (WeftNote *note, __u64 offset)
{
  return weft_jvm_field (note, weft_jvm_shape (note)->block_bytes + offset);
}

weft_jvm_inline __u64
weft_jvm_blob_address (WeftNote *note, __u64 blob, __u64 offset)
{
  const __u64 field = weft_jvm_blob_field (note, offset);

  return weft_jvm_shape (note)->has_blob_offsets ? blob + (__u32) field : field;
}

/* Returns the blob that holds the pc, loaded; or 0. */
WEFT_APART __u64
weft_jvm_find_blob (WeftNote *note)
{
  const WeftJvmShape *shape;
  WeftJvmWalk *walk;
  WeftJvmStep step = WEFT_JVM_GO_ON;
  __u64 heap, blob;

  if (note == 0)
    return 0;
  shape = weft_jvm_shape (note);
  walk = weft_jvm_walk (note);
  heap = walk->pc >= shape->heap_start[2] ? 2 : walk->pc >= shape->heap_start[1];
  walk->map = shape->heap_map[heap];
  walk->segment = (walk->pc - shape->heap_start[heap]) >> (shape->segment_shift % 64);
  for (int i = 0; i < WEFT_JVM_MAX_HOPS && step == WEFT_JVM_GO_ON; i++)
    step = weft_jvm_hop (note);
  blob = shape->heap_start[heap] + (walk->segment << (shape->segment_shift % 64)) + shape->block_bytes;
  return step == WEFT_JVM_DONE && weft_jvm_load_blob (note, blob)
                 && walk->pc - blob < (__u32) weft_jvm_blob_field (note, shape->blob_size)
             ? blob
             : 0;
}

/* Where an nmethod has the pcs that it describes, their scopes, and the methods that those refer to. */
typedef struct
{
  __u64 places, scopes, metadata;
  __u32 places_size;
} WeftJvmTables;

weft_jvm_inline WeftJvmTables
weft_jvm_find_tables (WeftNote *note, __u64 blob)
{
  const WeftJvmShape *shape = weft_jvm_shape (note);
  const int is_apart = shape->nmethod_constant_data != 0;
  const __u64 base = is_apart ? weft_jvm_word (note, blob + shape->nmethod_constant_data) : blob;
  const __u32 start = weft_jvm_half (note, blob + shape->nmethod_places);
  const __u32 end =
      weft_jvm_half (note, blob + (is_apart ? shape->nmethod_scopes : shape->nmethod_places_end));
  WeftJvmTables tables = { base + start,
                           is_apart ? base + end : weft_jvm_word (note, blob + shape->nmethod_scopes),
                           .places_size = end - start };

  if (shape->blob_mutable_data != 0)
    tables.metadata = weft_jvm_word (note, blob + shape->blob_mutable_data)
                      + weft_jvm_half (note, blob + shape->blob_relocation_size);
  else if (shape->blob_data != 0)
    tables.metadata = blob + weft_jvm_half (note, blob + shape->blob_data)
                      + (__u16) weft_jvm_half (note, blob + shape->nmethod_metadata);
  else
    tables.metadata = blob + weft_jvm_half (note, blob + shape->nmethod_metadata);
  return tables;
}

/* How much of its frame of @size an interrupted method has, by the instructions that build it and take it
 * down; 0 if they do not tell. */
weft_jvm_inline __u64
weft_jvm_built_size (WeftNote *note, __u64 size, int is_past_entry)
{
  const __u32 code = weft_jvm_half (note, weft_jvm_walk (note)->pc);

  if (!WEFT_JVM_IS_X86)
    return is_past_entry ? size : 0;
  /* The probe of the stack, or push %rbp. */
  if (!is_past_entry)
    return (code & 0xffffff) == 0x248489 || (__u8) code == 0x55 ? sizeof (__u64) : 0;
  /* pop %rbp */
  if ((__u8) code == 0x5d)
    return 2 * sizeof (__u64);
  /* ret, or the poll before it: cmp of %rsp with a field of the thread, and ja. */
  if ((__u8) code == 0xc3 || (code & 0x3fffff) == 0x273b49
      || ((__u16) code == 0x870f && (__u8) weft_jvm_half (note, weft_jvm_walk (note)->pc + 6) == 0xc3))
    return sizeof (__u64);
  return size;
}

/* A stub that calls nothing has either no frame or a frame pointer. Returns its caller's stack pointer, or 0.
 */
weft_jvm_inline __u64
weft_jvm_leave_stub (WeftNote *note)
{
  WeftJvmWalk *walk = weft_jvm_walk (note);

  if (walk->fp - walk->sp < WEFT_JVM_MAX_STUB_FRAME
      && !weft_jvm_is_code (weft_jvm_shape (note), weft_jvm_word (note, walk->sp)))
    return walk->fp + 2 * sizeof (__u64);
  return WEFT_JVM_IS_X86 ? walk->sp + sizeof (__u64) : 0;
}

/* Whether the compilation that @known has is still in its place. */
weft_jvm_inline int
weft_jvm_is_still_compiled (WeftNote *note, const WeftRecent *known)
{
  return known->own[WEFT_JVM_IS_NMETHOD] && weft_jvm_load_blob (note, known->address)
         && (__u32) weft_jvm_blob_field (note, weft_jvm_shape (note)->nmethod_id) == known->print
         && (__u16) weft_jvm_blob_field (note, weft_jvm_shape (note)->blob_header_size)
                == weft_jvm_shape (note)->nmethod_bytes;
}

/* Makes @known true of the next frame. It gets no key unless it is true of every frame at that pc. */
WEFT_APART int
weft_jvm_read_pc (WeftNote *note, WeftRecent *known)
{
  const WeftJvmShape *shape;
  WeftJvmWalk *walk;
  __u64 blob, pc, place;

  if (note == 0 || known == 0)
    return 0;
  shape = weft_jvm_shape (note);
  walk = weft_jvm_walk (note);
  pc = walk->pc;
  blob = known->key == weft_jvm_pc_key (note, pc) && weft_jvm_is_still_compiled (note, known)
             ? known->address
             : weft_jvm_find_blob (note);
  if (blob == 0)
    return 0;
  *known =
      (WeftRecent){ .address = blob,
                    .print = (__u32) weft_jvm_blob_field (note, shape->nmethod_id),
                    .size = (__u16) weft_jvm_blob_field (note, shape->blob_frame_size) * sizeof (__u64) };
  if ((__u16) weft_jvm_blob_field (note, shape->blob_header_size) == shape->nmethod_bytes)
    {
      /* A frame that is to be deoptimized returns to a handler, and keeps the pc that it had. */
      if (pc == weft_jvm_blob_address (note, blob, shape->nmethod_deopt)
          || pc == weft_jvm_blob_address (note, blob, shape->nmethod_deopt_handle))
        walk->pc = weft_jvm_stack_word (
            note, walk->sp + (__u32) weft_jvm_blob_field (note, shape->nmethod_original_pc));
      place = walk->pc - weft_jvm_blob_address (note, blob, shape->blob_code);
      if (place >= (__u32) weft_jvm_blob_field (note, shape->blob_size) || place >= WEFT_JVM_BETWEEN_CALLS)
        return 0;
      known->own[WEFT_JVM_PLACE] = (__u32) place;
      known->own[WEFT_JVM_IS_NMETHOD] = 1;
      if (walk->is_interrupted)
        known->size = (__u32) weft_jvm_built_size (
            note, known->size, place >= (__u16) weft_jvm_blob_field (note, shape->blob_frame_complete));
    }
  if (walk->pc != pc || walk->is_interrupted)
    return 1;
  weft_jvm_stamp (note, known, weft_jvm_pc_key (note, pc));
  if (known->own[WEFT_JVM_IS_NMETHOD] && walk->has_anchor && !shape->has_sweeper)
    known->own[WEFT_JVM_ERA] = walk->era;
  return 1;
}

weft_jvm_inline WeftJvmStep
weft_jvm_step_blob (WeftNote *note)
{
  WeftJvmWalk *walk = weft_jvm_walk (note);
  WeftRecent *known = weft_note_recent (note, weft_jvm_pc_key (note, walk->pc));
  __u64 tag = WEFT_JVM_COMPILED, place = 0, sp;

  if (known == 0
      || ((walk->is_interrupted || !weft_jvm_holds (note, known, weft_jvm_pc_key (note, walk->pc)))
          && !weft_jvm_read_pc (note, known)))
    return WEFT_JVM_BROKEN;
  if (known->own[WEFT_JVM_IS_NMETHOD])
    {
      place = (__u64) known->print << 32 | known->own[WEFT_JVM_PLACE] | walk->vagueness;
      walk->vagueness = 0;
    }
  else if (walk->is_interrupted)
    tag = WEFT_JVM_STUB;
  if (known->own[WEFT_JVM_IS_NMETHOD] || walk->is_interrupted)
    weft_note_add_frame (note, known->address + tag, place);
  sp = tag == WEFT_JVM_STUB ? weft_jvm_leave_stub (note) : walk->sp + known->size;
  return weft_jvm_return (note, sp);
}

weft_jvm_inline WeftJvmStep
weft_jvm_step (WeftNote *note)
{
  const WeftJvmShape *shape = weft_jvm_shape (note);
  WeftJvmWalk *walk = weft_jvm_walk (note);
  __u64 anchor, sp;

  if (note->n_words >= 2 * (__u64) WEFT_JVM_MAX_FRAMES || !weft_jvm_is_code (shape, walk->pc))
    return WEFT_JVM_BROKEN;
  if (walk->pc - shape->interpreter < shape->interpreter_size)
    return weft_jvm_step_interpreted (note);
  if (walk->pc != shape->entry_return)
    return weft_jvm_step_blob (note);
  anchor =
      weft_jvm_stack_word (note, walk->fp + (__u64) (__s64) shape->entry_wrapper) + shape->wrapper_anchor;
  /* The outermost has only its first word set. */
  if ((sp = weft_jvm_stack_word (note, anchor)) == 0)
    return weft_note_shows (note, anchor, sizeof sp) ? WEFT_JVM_DONE : WEFT_JVM_BROKEN;
  return weft_jvm_take_anchor (note, sp, weft_jvm_stack_word (note, anchor + shape->anchor_pc),
                               weft_jvm_stack_word (note, anchor + shape->anchor_fp));
}

/* Code that calls without an anchor may have pushed registers beneath its frame, so a walk from there counts
 * only if it reaches the end. */
weft_jvm_inline void
weft_jvm_end (WeftNote *note, WeftJvmStep step)
{
  if (step == WEFT_JVM_DONE)
    return;
  if (!weft_jvm_walk (note)->has_anchor && !weft_jvm_is_code (weft_jvm_shape (note), note->pc))
    note->n_words = note->hash = 0;
  weft_note_add (note, 0);
}

/* The object that a field refers to, whose value is in the low bits of @word. */
weft_jvm_inline __u64
weft_jvm_decode (const WeftJvmShape *shape, __u64 word)
{
  if (!shape->has_narrow_oops)
    return word;
  return (__u32) word != 0 ? shape->oop_base + ((__u64) (__u32) word << (shape->oop_shift % 64)) : 0;
}

weft_jvm_inline __u64
weft_jvm_reference (WeftNote *note, __u64 address)
{
  const WeftJvmShape *shape = weft_jvm_shape (note);

  return weft_jvm_decode (shape, shape->has_narrow_oops ? weft_jvm_half (note, address)
                                                        : weft_jvm_word (note, address));
}

/* The object that a thread or monitor refers to by @root, or 0 while it may be on the move. */
weft_jvm_inline __u64
weft_jvm_follow (WeftNote *note, __u64 root)
{
  const WeftJvmShape *shape = weft_jvm_shape (note);

  if (root == 0 || !shape->has_still_objects || (__u8) weft_jvm_half (note, shape->is_collecting) != 0)
    return 0;
  return shape->has_handles ? weft_jvm_word (note, root) : root;
}

weft_jvm_inline __u64
weft_jvm_root (WeftNote *note, __u64 address)
{
  return weft_jvm_follow (note, weft_jvm_word (note, address));
}

/* Of the object that was loaded last. */
weft_jvm_inline __u64
weft_jvm_class_of (WeftNote *note)
{
  const WeftJvmShape *shape = weft_jvm_shape (note);
  const __u64 word = weft_jvm_field (note, shape->header_class_shift != 0 ? 0 : sizeof (__u64));

  if (!shape->has_narrow_classes || word == 0)
    return word;
  return shape->class_base
         + ((__u64) (__u32) (word >> (shape->header_class_shift % 64)) << (shape->class_shift % 64));
}

/* 0 unless @thread is a JavaThread that lives. */
WEFT_APART __u32
weft_jvm_tid (WeftNote *note, __u64 thread)
{
  const WeftJvmShape *shape;

  if (note == 0)
    return 0;
  shape = weft_jvm_shape (note);
  if (weft_jvm_half (note, thread + shape->thread_ended) != shape->not_ended)
    return 0;
  return weft_jvm_half (note, weft_jvm_word (note, thread + shape->thread_os) + shape->os_tid);
}

/* Fills in @wait, which is zeros, but for its class and a blocker's owner. Returns the object, or 0. A read
 * that fails is slow, so none is made through a null pointer. */
weft_jvm_inline __u64
weft_jvm_find_awaited (WeftNote *note, WeftJvmWait *wait)
{
  const WeftJvmShape *shape = weft_jvm_shape (note);
  __u64 object, owner;

  if ((wait->address = weft_jvm_thread_field (note, shape->thread_entering)) != 0)
    {
      wait->type = WEFT_JVM_ENTERS;
      /* It may also be an address in the owner's stack, or a small number, which takes a search. */
      owner = weft_jvm_word (note, wait->address + shape->monitor_owner);
      if (owner >> 32 != 0 && owner >> 56 == 0 && (wait->owner = weft_jvm_tid (note, owner)) == 0)
        wait->owner = owner;
      else if (owner >> 32 == 0 && owner >> 24 != 0)
        wait->owner = weft_jvm_tid (note, owner);
    }
  else if ((wait->address = weft_jvm_thread_field (note, shape->thread_waiting)) != 0)
    wait->type = WEFT_JVM_WAITS;
  if (wait->address != 0)
    return weft_jvm_root (note, wait->address + shape->monitor_object);
  object = weft_jvm_follow (note, weft_jvm_thread_field (note, shape->thread_object));
  if (object == 0 || (wait->address = weft_jvm_reference (note, object + shape->java_blocker)) == 0)
    return 0;
  wait->type = WEFT_JVM_PARKS;
  return wait->address;
}

/* @field is where a lock has its owner. In a blocker of another class it is anything. */
weft_jvm_inline __u32
weft_jvm_owner_tid (WeftNote *note, __u64 field)
{
  __u64 owner = weft_jvm_decode (weft_jvm_shape (note), field);

  if (owner == 0)
    return 0;
  owner = weft_jvm_word (note, owner + weft_jvm_shape (note)->java_native_thread);
  return owner >> 24 != 0 && owner >> 56 == 0 ? weft_jvm_tid (note, owner) : 0;
}

/* Fills in @wait, which is zeros, for the thread that was loaded last. A static method locks its class's
 * mirror. */
weft_jvm_inline void
weft_jvm_look_at_wait (WeftNote *note, WeftJvmWait *wait)
{
  const WeftJvmShape *shape = weft_jvm_shape (note);
  const __u64 object = weft_jvm_find_awaited (note, wait);
  WeftRecent *known;

  /* No object is smaller than two words. */
  if (object == 0
      || !weft_jvm_load (note, object,
                         wait->type == WEFT_JVM_PARKS && shape->java_owner >= 2 * sizeof (__u64)
                             ? 3 * sizeof (__u64)
                             : 2 * sizeof (__u64)))
    return;
  wait->class = weft_jvm_class_of (note);
  wait->is_static = wait->class == shape->class_of_classes;
  if (wait->is_static)
    wait->class = weft_jvm_word (note, object + shape->mirror_class);
  known = weft_note_recent (note, weft_jvm_class_key (note, wait->class));
  if (known == 0)
    return;
  if (!weft_jvm_is_recent (note, known, weft_jvm_class_key (note, wait->class)))
    {
      *known = (WeftRecent){ .address = weft_jvm_word (note, wait->class + shape->class_super),
                             .print = weft_jvm_class_print (note, wait->class) };
      weft_jvm_stamp (note, known, weft_jvm_class_key (note, wait->class));
    }
  wait->class_print = known->print;
  /* A lock inherits the field of its owner. */
  if (wait->type == WEFT_JVM_PARKS && known->address != shape->class_of_objects)
    wait->owner = weft_jvm_owner_tid (note, weft_jvm_field (note, shape->java_owner));
}
