/* Copies what names a frame when it is first seen, since its class may be unloaded before the collector
 * looks. Whatever is too large or cannot be read is left to the collector. */
#pragma once

#include "collect/runtimes/hotspot/walk.h"

#define JVM_PAGE_BYTES 4096 /* at least */
#define JVM_N_COPIED 65536

/* The last key that was copied in each place. */
struct
{
  __uint (type, BPF_MAP_TYPE_ARRAY);
  __uint (max_entries, JVM_N_COPIED);
  __type (key, __u32);
  __type (value, __u64);
} jvm_copied SEC (".maps");

#define jvm_copy(note) ((WeftJvmCopy *) (note)->detail)

/* It takes more than is needed, and the next page may never have been touched. The verifier bounds @start
 * and @size each alone, and so needs the window that follows the detail. */
__noinline int
jvm_copy_piece (WeftNote *note, __u64 index, __u64 start, __u64 size, __u64 address)
{
  __u64 in_page = JVM_PAGE_BYTES - address % JVM_PAGE_BYTES;
  WeftJvmPiece *piece;

  if (note == NULL || index >= WEFT_JVM_MAX_PIECES || start > sizeof jvm_copy (note)->bytes
      || size > JVM_PAGE_BYTES)
    return 0;
  piece = &jvm_copy (note)->pieces[index];
  *piece = (WeftJvmPiece){ address, start, size };
  if (weft_jvm_read (note, &jvm_copy (note)->bytes[start], size, address))
    return 0;
  barrier_var (in_page);
  piece->size =
      in_page < size && weft_jvm_read (note, &jvm_copy (note)->bytes[start], in_page, address) ? in_page : 0;
  return 0;
}

static __always_inline void
jvm_copy_symbol (WeftNote *note, int index, __u32 start, __u64 pointer)
{
  jvm_copy_piece (note, index, start, sizeof pointer, pointer);
  jvm_copy_piece (note, index + 1, start + sizeof pointer, 192 - sizeof pointer,
                  weft_jvm_word (note, pointer));
}

__noinline int
jvm_copy_method (WeftNote *note, __u64 method)
{
  const WeftJvmShape *shape;
  __u64 body, pool, class, source;

  if (note == NULL)
    return 0;
  shape = weft_jvm_shape (note);
  body = weft_jvm_word (note, method + shape->method_body);
  if (body == 0 || !weft_jvm_load (note, body, shape->body_bytes))
    return 0;
  pool = weft_jvm_field (note, shape->body_pool);
  class = weft_jvm_word (note, pool + shape->pool_class);
  source = (shape->has_source_in_class ? class : pool) + shape->source_file;
  jvm_copy (note)->frame[0] = method + WEFT_JVM_INTERPRETED;
  jvm_copy (note)->n_pieces = 11;
  jvm_copy_piece (note, 0, 0, 8, method + shape->method_body);
  jvm_copy_piece (note, 1, 8, 64, body);
  jvm_copy_piece (note, 2, 72, 8, pool + shape->pool_class);
  jvm_copy_piece (note, 3, 80, 2, source);
  jvm_copy_symbol (note, 4, 88, class + shape->class_name);
  jvm_copy_symbol (note, 6, 280,
                   pool + shape->pool_bytes + 8ULL * (__u16) weft_jvm_field (note, shape->body_name));
  jvm_copy_symbol (note, 8, 472, pool + shape->pool_bytes + 8ULL * (__u16) weft_jvm_half (note, source));
  /* Its table of lines. */
  jvm_copy_piece (note, 10, 664, 256,
                  body + shape->body_bytes + (__u16) weft_jvm_field (note, shape->body_code_size));
  return __builtin_offsetof(WeftJvmCopy, bytes) + 920;
}

/* An nmethod's copy follows those of the methods that it refers to, and of its own. */
__noinline int
jvm_copy_compiled (WeftNote *note, __u64 blob, __u64 step)
{
  const WeftJvmShape *shape;
  WeftJvmTables tables;

  if (note == NULL)
    return 0;
  shape = weft_jvm_shape (note);
  tables = weft_jvm_find_tables (note, blob);
  if (tables.places_size > 2048)
    return 0;
  if (step <= WEFT_JVM_COPIED_METADATA)
    {
      const __u64 method =
          weft_jvm_word (note, step == 0 ? blob + shape->nmethod_method : tables.metadata + 8 * (step - 1));

      return method != 0 && method >> 56 == 0 ? jvm_copy_method (note, method) : 0;
    }
  jvm_copy (note)->frame[0] = blob;
  jvm_copy (note)->n_pieces = 4;
  jvm_copy_piece (note, 0, 0, 400, blob - shape->block_bytes);
  jvm_copy_piece (note, 1, 400, 8 * WEFT_JVM_COPIED_METADATA, tables.metadata);
  jvm_copy_piece (note, 2, 528, 2048, tables.places);
  jvm_copy_piece (note, 3, 2576, 1280, tables.scopes);
  if (jvm_copy (note)->pieces[2].size < tables.places_size)
    return 0;
  return __builtin_offsetof(WeftJvmCopy, bytes) + 3856;
}

static __always_inline bool
jvm_is_new (WeftNote *note, const __u64 *frame)
{
  const __u64 key = weft_note_mix (weft_note_mix (weft_jvm_shape (note)->threads, frame[0]), frame[1] >> 32);
  __u64 *copied = bpf_map_lookup_elem (&jvm_copied, &(__u32){ key % JVM_N_COPIED });

  if (copied == NULL || *copied == key)
    return false;
  *copied = key;
  return true;
}

/* Takes one step through the note, and asks for another. Returns the copy's size, or 0. */
__noinline int
hotspot_copy_detail (WeftNote *note)
{
  const __u64 *frame;
  WeftJvmWalk *walk;

  if (note == NULL)
    return 0;
  walk = weft_jvm_walk (note);
  if (2 * walk->n_copied + 1 >= note->n_words)
    return 0;
  note->n_details = 1;
  frame = &note->words[walk->n_copied % (WEFT_NOTE_WORDS / 2) * 2];
  jvm_copy (note)->frame[1] = frame[1];
  if (walk->copy_step == 0 && ((frame[0] & WEFT_JVM_TAG_MASK) == WEFT_JVM_STUB || !jvm_is_new (note, frame)))
    {
      walk->n_copied++;
      return 0;
    }
  if ((frame[0] & WEFT_JVM_TAG_MASK) == WEFT_JVM_INTERPRETED)
    {
      walk->n_copied++;
      return jvm_copy_method (note, frame[0] - WEFT_JVM_INTERPRETED);
    }
  if (walk->copy_step <= WEFT_JVM_COPIED_METADATA)
    return jvm_copy_compiled (note, frame[0], walk->copy_step++);
  walk->copy_step = 0;
  walk->n_copied++;
  return jvm_copy_compiled (note, frame[0], WEFT_JVM_COPIED_METADATA + 1);
}
