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
  __u64 is_interrupted;                /* it may be half built */
  __u64 is_between_calls;
  __u64 segment, map; /* of the search for a blob */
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

/* A method that was on a stack a moment ago. To put another in its place takes a collection that unloads its
 * class, and the loading of a new one, which is far longer than this. */
#define WEFT_JVM_RECENT_NS 250000
typedef struct
{
  __u64 key, time_ns, body;
  __u32 print, code_size;
} WeftJvmRecent;

#ifndef weft_jvm_recent
#define weft_jvm_recent(method) ((WeftJvmRecent *) 0)
#endif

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
  __u64 index = offset / 8;

  __asm__ volatile("" : "+r"(index));
  return note->scratch[index % WEFT_NOTE_SCRATCH_WORDS] >> (offset % 8 * 8);
}

/* Both give 0 for what cannot be read. */
weft_jvm_inline __u64
weft_jvm_word (WeftNote *note, __u64 address)
{
  __u64 word = 0;

  return weft_jvm_read (note, &word, sizeof word, address) ? word : 0;
}

weft_jvm_inline __u32
weft_jvm_half (WeftNote *note, __u64 address)
{
  __u32 half = 0;

  return weft_jvm_read (note, &half, sizeof half, address) ? half : 0;
}

weft_jvm_inline int
weft_jvm_is_code (const WeftJvmShape *shape, __u64 address)
{
  return address - shape->heap_start[0] < shape->code_end - shape->heap_start[0];
}

/* Tells a class from one that had its address before: each name has a random number. */
weft_jvm_inline __u32
weft_jvm_class_print (WeftNote *note, __u64 class)
{
  const WeftJvmShape *shape = weft_jvm_shape (note);
  const __u64 name = weft_jvm_word (note, class + shape->class_name);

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
weft_jvm_take_anchor (WeftNote *note, __u64 anchor)
{
  const WeftJvmShape *shape = weft_jvm_shape (note);
  WeftJvmWalk *walk = weft_jvm_walk (note);

  if (!weft_jvm_load (note, anchor, 3 * sizeof (__u64)))
    return WEFT_JVM_BROKEN;
  walk->sp = walk->fields[0];
  walk->pc = weft_jvm_field (note, shape->anchor_pc);
  walk->fp = weft_jvm_field (note, shape->anchor_fp);
  walk->is_interrupted = walk->is_between_calls = 0;
  if (walk->sp == 0)
    return WEFT_JVM_DONE;
  if (walk->pc == 0)
    walk->pc = weft_jvm_word (note, walk->sp - sizeof (__u64));
  return WEFT_JVM_GO_ON;
}

weft_jvm_inline WeftJvmStep
weft_jvm_begin (WeftNote *note, __u64 thread)
{
  WeftJvmWalk *walk = weft_jvm_walk (note);
  const WeftJvmStep step = weft_jvm_take_anchor (note, thread + weft_jvm_shape (note)->thread_anchor);

  if (step != WEFT_JVM_DONE || !weft_jvm_is_code (weft_jvm_shape (note), note->pc))
    return step;
  walk->pc = note->pc;
  walk->sp = note->sp;
  walk->fp = note->fp;
  walk->is_interrupted = walk->is_between_calls = 1;
  return WEFT_JVM_GO_ON;
}

/* Goes to the caller, whose stack pointer is @sp. A frame of one word has not saved the frame pointer. */
weft_jvm_inline WeftJvmStep
weft_jvm_return (WeftNote *note, __u64 sp)
{
  WeftJvmWalk *walk = weft_jvm_walk (note);

  if (sp <= walk->sp || !weft_jvm_load (note, sp - 2 * sizeof (__u64), 2 * sizeof (__u64)))
    return WEFT_JVM_BROKEN;
  if (sp - walk->sp > sizeof (__u64))
    walk->fp = walk->fields[0];
  walk->pc = walk->fields[1];
  walk->sp = sp;
  walk->is_interrupted = 0;
  return WEFT_JVM_GO_ON;
}

weft_jvm_inline WeftJvmStep
weft_jvm_step_interpreted (WeftNote *note)
{
  const WeftJvmShape *shape = weft_jvm_shape (note);
  WeftJvmWalk *walk = weft_jvm_walk (note);
  const __u64 *frame = &walk->fields[WEFT_JVM_SLOT_BYTECODE];
  const __u64 start = walk->fp - WEFT_JVM_SLOT_BYTECODE * sizeof (__u64);
  WeftJvmRecent unkept = { 0 };
  WeftJvmRecent *recent;
  __u64 method, bytecode;

  if (start < walk->sp || !weft_jvm_load (note, start, (WEFT_JVM_SLOT_BYTECODE + 2) * sizeof (__u64)))
    return WEFT_JVM_BROKEN;
  method = frame[-WEFT_JVM_SLOT_METHOD];
  bytecode = frame[-WEFT_JVM_SLOT_BYTECODE];
  walk->sp = frame[-WEFT_JVM_SLOT_CALLER_SP];
  walk->fp = frame[0];
  walk->pc = frame[1];
  recent = weft_jvm_recent (method);
  if (recent == 0)
    recent = &unkept;
  if (recent->key != (method ^ shape->threads) || note->time_ns - recent->time_ns >= WEFT_JVM_RECENT_NS)
    {
      recent->key = method ^ shape->threads;
      recent->time_ns = note->time_ns;
      recent->body = weft_jvm_word (note, method + shape->method_body);
      recent->print = weft_jvm_method_print (note, recent->body);
      recent->code_size = (__u16) weft_jvm_field (note, shape->body_code_size);
    }
  if (recent->print == 0 || (method & WEFT_JVM_TAG_MASK) != 0)
    return WEFT_JVM_BROKEN;
  /* A native method has no bytecode. One that runs keeps its place in a register. */
  if (bytecode != 0)
    bytecode -= recent->body + shape->body_bytes - 1;
  if (bytecode > (__u64) recent->code_size + 1)
    return WEFT_JVM_BROKEN;
  weft_note_add (note, method + WEFT_JVM_INTERPRETED);
  weft_note_add (note, (__u64) recent->print << 32 | (walk->is_between_calls ? 0 : bytecode));
  walk->is_interrupted = walk->is_between_calls = 0;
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
weft_jvm_inline __u64
weft_jvm_find_blob (WeftNote *note)
{
  const WeftJvmShape *shape = weft_jvm_shape (note);
  WeftJvmWalk *walk = weft_jvm_walk (note);
  const __u64 heap = walk->pc >= shape->heap_start[2] ? 2 : walk->pc >= shape->heap_start[1];
  WeftJvmStep step = WEFT_JVM_GO_ON;
  __u64 blob;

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

/* A stub that calls nothing has either no frame or a frame pointer. */
weft_jvm_inline WeftJvmStep
weft_jvm_leave_stub (WeftNote *note, __u64 blob)
{
  WeftJvmWalk *walk = weft_jvm_walk (note);

  weft_note_add (note, blob + WEFT_JVM_STUB);
  weft_note_add (note, 0);
  if (walk->fp - walk->sp < WEFT_JVM_MAX_STUB_FRAME
      && !weft_jvm_is_code (weft_jvm_shape (note), weft_jvm_word (note, walk->sp)))
    return weft_jvm_return (note, walk->fp + 2 * sizeof (__u64));
  return WEFT_JVM_IS_X86 ? weft_jvm_return (note, walk->sp + sizeof (__u64)) : WEFT_JVM_BROKEN;
}

weft_jvm_inline WeftJvmStep
weft_jvm_step_blob (WeftNote *note, __u64 blob)
{
  const WeftJvmShape *shape = weft_jvm_shape (note);
  WeftJvmWalk *walk = weft_jvm_walk (note);
  __u64 size = (__u64) (__u16) weft_jvm_blob_field (note, shape->blob_frame_size) * sizeof (__u64);
  __u64 place;

  if ((__u16) weft_jvm_blob_field (note, shape->blob_header_size) != shape->nmethod_bytes)
    return walk->is_interrupted ? weft_jvm_leave_stub (note, blob) : weft_jvm_return (note, walk->sp + size);
  /* A frame that is to be deoptimized returns to a handler, and keeps the pc that it had. */
  if (walk->pc == weft_jvm_blob_address (note, blob, shape->nmethod_deopt)
      || walk->pc == weft_jvm_blob_address (note, blob, shape->nmethod_deopt_handle))
    walk->pc =
        weft_jvm_word (note, walk->sp + (__u32) weft_jvm_blob_field (note, shape->nmethod_original_pc));
  place = walk->pc - weft_jvm_blob_address (note, blob, shape->blob_code);
  if (place >= (__u32) weft_jvm_blob_field (note, shape->blob_size) || place >= WEFT_JVM_BETWEEN_CALLS)
    return WEFT_JVM_BROKEN;
  weft_note_add (note, blob);
  weft_note_add (note, weft_jvm_blob_field (note, shape->nmethod_id) << 32 | place
                           | (walk->is_between_calls ? WEFT_JVM_BETWEEN_CALLS : 0));
  walk->is_between_calls = 0;
  if (walk->is_interrupted)
    size = weft_jvm_built_size (note, size,
                                place >= (__u16) weft_jvm_blob_field (note, shape->blob_frame_complete));
  return weft_jvm_return (note, walk->sp + size);
}

/* Takes every step but that over a blob, for which it sets @is_blob. */
weft_jvm_inline WeftJvmStep
weft_jvm_step_other (WeftNote *note, int *is_blob)
{
  const WeftJvmShape *shape = weft_jvm_shape (note);
  WeftJvmWalk *walk = weft_jvm_walk (note);

  if (note->n_words >= 2 * (__u64) WEFT_JVM_MAX_FRAMES || !weft_jvm_is_code (shape, walk->pc))
    return WEFT_JVM_BROKEN;
  if (walk->pc - shape->interpreter < shape->interpreter_size)
    return weft_jvm_step_interpreted (note);
  if (walk->pc == shape->entry_return)
    return weft_jvm_take_anchor (note, weft_jvm_word (note, walk->fp + (__u64) (__s64) shape->entry_wrapper)
                                           + shape->wrapper_anchor);
  *is_blob = 1;
  return WEFT_JVM_BROKEN;
}

weft_jvm_inline void
weft_jvm_end (WeftNote *note, WeftJvmStep step)
{
  if (step != WEFT_JVM_DONE)
    weft_note_add (note, 0);
}

weft_jvm_inline __u64
weft_jvm_reference (WeftNote *note, __u64 address)
{
  const WeftJvmShape *shape = weft_jvm_shape (note);
  __u64 narrow;

  if (!shape->has_narrow_oops)
    return weft_jvm_word (note, address);
  narrow = weft_jvm_half (note, address);
  return narrow != 0 ? shape->oop_base + (narrow << (shape->oop_shift % 64)) : 0;
}

/* The object that a field of a thread or monitor refers to, or 0 while it may be on the move. */
weft_jvm_inline __u64
weft_jvm_root (WeftNote *note, __u64 address)
{
  const WeftJvmShape *shape = weft_jvm_shape (note);
  __u64 root;

  if (!shape->has_still_objects || (__u8) weft_jvm_half (note, shape->is_collecting) != 0)
    return 0;
  root = weft_jvm_word (note, address);
  return shape->has_handles && root != 0 ? weft_jvm_word (note, root) : root;
}

weft_jvm_inline __u64
weft_jvm_class_of (WeftNote *note, __u64 object)
{
  const WeftJvmShape *shape = weft_jvm_shape (note);
  const __u64 word = weft_jvm_word (note, object + (shape->header_class_shift != 0 ? 0 : sizeof (__u64)));

  if (!shape->has_narrow_classes || word == 0)
    return word;
  return shape->class_base
         + ((__u64) (__u32) (word >> (shape->header_class_shift % 64)) << (shape->class_shift % 64));
}

/* 0 unless @thread is a JavaThread that lives. */
weft_jvm_inline __u32
weft_jvm_tid (WeftNote *note, __u64 thread)
{
  const WeftJvmShape *shape = weft_jvm_shape (note);

  if (weft_jvm_half (note, thread + shape->thread_ended) != shape->not_ended)
    return 0;
  return weft_jvm_half (note, weft_jvm_word (note, thread + shape->thread_os) + shape->os_tid);
}

/* Fills in @wait, which is zeros, but for its class. Returns the object, or 0. A read that fails is slow, so
 * none is made through a null pointer. */
weft_jvm_inline __u64
weft_jvm_find_awaited (WeftNote *note, __u64 thread, WeftJvmWait *wait)
{
  const WeftJvmShape *shape = weft_jvm_shape (note);
  __u64 object, owner;

  if ((wait->address = weft_jvm_word (note, thread + shape->thread_entering)) != 0)
    {
      wait->type = WEFT_JVM_ENTERS;
      /* It may also be an address in the owner's stack, or a small number, which takes a search. */
      owner = weft_jvm_word (note, wait->address + shape->monitor_owner);
      if (owner >> 32 != 0 && owner >> 56 == 0 && (wait->owner = weft_jvm_tid (note, owner)) == 0)
        wait->owner = owner;
      else if (owner >> 32 == 0 && owner >> 24 != 0)
        wait->owner = weft_jvm_tid (note, owner);
    }
  else if ((wait->address = weft_jvm_word (note, thread + shape->thread_waiting)) != 0)
    wait->type = WEFT_JVM_WAITS;
  if (wait->address != 0)
    return weft_jvm_root (note, wait->address + shape->monitor_object);
  object = weft_jvm_root (note, thread + shape->thread_object);
  if (object == 0 || (wait->address = weft_jvm_reference (note, object + shape->java_blocker)) == 0)
    return 0;
  wait->type = WEFT_JVM_PARKS;
  owner = weft_jvm_reference (note, wait->address + shape->java_owner);
  /* In a blocker of another class the field is anything. */
  if (owner != 0 && (owner = weft_jvm_word (note, owner + shape->java_native_thread)) >> 24 != 0
      && owner >> 56 == 0)
    wait->owner = weft_jvm_tid (note, owner);
  return wait->address;
}

/* A static method locks its class's mirror. */
weft_jvm_inline void
weft_jvm_add_class (WeftNote *note, __u64 object, WeftJvmWait *wait)
{
  const WeftJvmShape *shape = weft_jvm_shape (note);

  wait->class = weft_jvm_class_of (note, object);
  wait->is_static = wait->class == shape->class_of_classes;
  if (wait->is_static)
    wait->class = weft_jvm_word (note, object + shape->mirror_class);
  wait->class_print = weft_jvm_class_print (note, wait->class);
}
