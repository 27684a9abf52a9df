/* Where one HotSpot keeps its threads, code and objects, and how the walk writes them down. The BPF part
 * compiles this too. */
#pragma once

#include "collect/runtimes/note.h"

#define WEFT_JVM_N_HEAPS 3

typedef struct
{
  /* Addresses. The heaps of code ascend, and one that is not there starts at the end of all code. */
  __u64 heap_start[WEFT_JVM_N_HEAPS], heap_map[WEFT_JVM_N_HEAPS], code_end;
  __u64 interpreter, interpreter_size;
  __u64 entry_return; /* where a Java method returns to the native code that called it */
  __u64 threads;      /* of the pointer to their array, or with `thread_next` to the first */
  __u64 is_collecting;
  __u64 safepoints; /* of their count, or 0 */
  __u64 oop_base, class_base;
  __u64 class_of_classes, class_of_objects;

  /* Offsets and sizes. */
  __u16 list_length, list_threads;
  __u16 thread_bytes; /* up to the end of the last of its fields that follow */
  __u16 thread_next, thread_stack, thread_ended, thread_anchor, thread_object, thread_os, os_tid;
  __u16 thread_entering, thread_waiting, monitor_object, monitor_owner;
  __u16 anchor_pc, anchor_fp, wrapper_anchor;
  __s16 entry_wrapper;
  __u16 block_bytes, block_used;
  __u16 blob_size, blob_header_size, blob_frame_size, blob_frame_complete, blob_code;
  __u16 nmethod_bytes, nmethod_id, nmethod_deopt, nmethod_deopt_handle, nmethod_original_pc;
  __u16 method_body, body_bytes, body_pool, body_code_size, body_name, pool_class, symbol_hash;
  __u16 class_name, class_super;
  __u16 pool_bytes, source_file, nmethod_method, nmethod_places, nmethod_scopes;
  /* Each of these is 0 in a version that lacks it. */
  __u16 nmethod_places_end, nmethod_metadata, nmethod_constant_data, blob_data, blob_mutable_data,
      blob_relocation_size;
  __u16 mirror_class, java_blocker, java_native_thread, java_owner;

  __u16 not_ended;          /* the value at `thread_ended` */
  __u8 has_source_in_class; /* rather than in its pool of constants */
  __u8 segment_shift, oop_shift, class_shift;
  __u8 header_class_shift; /* 0 unless the class is in the first word of an object */
  __u8 has_narrow_oops, has_narrow_classes;
  __u8 has_handles;       /* threads and monitors refer to objects through one more pointer */
  __u8 has_blob_offsets;  /* a blob has offsets from its start, where it once had addresses */
  __u8 has_sweeper;       /* which frees code with no safepoint */
  __u8 has_still_objects; /* they move only while `is_collecting` */
} __attribute__ ((may_alias)) WeftJvmShape;
_Static_assert(sizeof (WeftJvmShape) <= WEFT_SETUP_WORDS * sizeof (__u64), "it is the setup");

/* A note has two words for each frame, innermost first. A last odd word says that outer frames are missing.
 *
 *   interpreted  the Method's address plus its tag; its fingerprint, then the bytecode's index plus 1, or 0
 *   compiled     the nmethod's address; its compilation's number, then the pc's offset in its code
 *   stub         the blob's address plus its tag; 0. Only one that was interrupted is noted */
typedef enum
{
  WEFT_JVM_COMPILED,
  WEFT_JVM_INTERPRETED,
  WEFT_JVM_STUB,
} WeftJvmTag;
#define WEFT_JVM_TAG_MASK 7ULL
#define WEFT_JVM_BETWEEN_CALLS (1u << 31) /* the compiler has not described this pc */
#define WEFT_JVM_ANYWHERE (~0u)           /* nor one near it, so only the outermost method is known */
#define WEFT_JVM_MAX_FRAMES (WEFT_NOTE_WORDS / 2 - 1)

typedef enum
{
  WEFT_JVM_ENTERS = 1, /* a monitor */
  WEFT_JVM_WAITS,      /* in Object.wait */
  WEFT_JVM_PARKS,      /* with a blocker */
} WeftJvmWaitType;

/* The words of a wait. */
typedef struct
{
  __u16 type;
  __u16 is_static;
  __u32 class_print;
  __u64 address; /* of the monitor, or of the blocker until that moves */
  __u64 class;   /* or 0 */
  __u64 owner; /* a tid, or an address in its stack. For a blocker, only if its class turns out to have one */
} __attribute__ ((may_alias)) WeftJvmWait;
_Static_assert(sizeof (WeftJvmWait) == WEFT_WAIT_WORDS * sizeof (__u64), "it is the words");

#define WEFT_JVM_COPIED_METADATA 16
#define WEFT_JVM_MAX_PIECES 12

typedef struct
{
  __u64 address;
  __u32 start, size; /* among the copy's bytes */
} WeftJvmPiece;

/* A detail: the memory that describes one method, or one nmethod. */
typedef struct
{
  __u64 frame[2]; /* as in a note; a method has only the first */
  __u64 n_pieces;
  WeftJvmPiece pieces[WEFT_JVM_MAX_PIECES];
  __u8 bytes[3856];
} __attribute__ ((may_alias)) WeftJvmCopy;
_Static_assert(sizeof (WeftJvmCopy) <= WEFT_DETAIL_BYTES, "it is a detail");
