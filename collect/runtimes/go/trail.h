/* Notes the return addresses of the goroutine whose thread has left its stack for the system stack, the same
 * in the kernel and in the collector. Whoever includes this defines weft_go_read (note, buffer, size,
 * address), which returns whether it could.
 *
 * Frame pointers only say where to look. The reader takes a word for a frame if the program's table of frame
 * sizes leads to it, so a stale or a missing one can cut a stack, but never add to it. */
#pragma once

#include "collect/runtimes/go/shape.h"

#define WEFT_GO_STEPS_PER_CALL 24 /* there are up to its square in all */

#define weft_go_inline static inline __attribute__ ((always_inline, unused))

/* Lies in the note's scratch words. */
typedef struct
{
  __u64 pair[2]; /* read last */
  __u64 base;    /* the goroutine's stack pointer */
  __u64 at, top;
  __u64 record; /* the next frame record: a frame pointer, then a return address */
} __attribute__ ((may_alias)) WeftGoTrail;

#define weft_go_shape(note) ((const WeftGoShape *) (note)->setup.words)
#define weft_go_trail(note) ((WeftGoTrail *) (note)->scratch)

/* 0 if it cannot be read. */
weft_go_inline __u64
weft_go_word (WeftNote *note, __u64 address)
{
  weft_go_read (note, weft_go_trail (note)->pair, sizeof (__u64), address);
  return weft_go_trail (note)->pair[0];
}

/* @g is the thread's current one. Returns whether there is anything to follow. */
weft_go_inline int
weft_go_begin (WeftNote *note, __u64 g)
{
  const WeftGoShape *shape = weft_go_shape (note);
  WeftGoTrail *trail = weft_go_trail (note);
  const __u64 m = weft_go_word (note, g + shape->g_m);
  __u64 pc_at = m + shape->m_vdso_pc;
  __u64 link = 0;
  __u64 record_at;

  /* A call of the vDSO changes stacks and keeps its g. */
  trail->base = weft_go_word (note, m + shape->m_vdso_sp);
  record_at = trail->base - sizeof trail->pair;
  if (trail->base == 0)
    {
      const __u64 current = weft_go_word (note, m + shape->m_current);

      if (current == 0 || current == g || weft_go_word (note, m + shape->m_g0) != g)
        return 0;
      g = current;
      trail->base = weft_go_word (note, g + shape->g_sp);
      link = weft_go_word (note, g + shape->g_link);
      pc_at = g + shape->g_pc;
      record_at = g + shape->g_fp;
    }
  trail->at = trail->base - shape->record_below_sp;
  trail->record = shape->record_below_sp != 0 ? trail->at : weft_go_word (note, record_at);
  weft_note_add (note, weft_go_word (note, pc_at));
  weft_note_add (note, link);
  weft_go_read (note, trail->pair, sizeof trail->pair, g + shape->g_stack);
  trail->top = trail->pair[1];
  return trail->base - trail->pair[0] < trail->top - trail->pair[0];
}

weft_go_inline void
weft_go_note_if_code (WeftNote *note, __u64 index)
{
  const WeftGoTrail *trail = weft_go_trail (note);
  const __u64 offset = trail->pair[index] - weft_go_shape (note)->text;

  if (offset < weft_go_shape (note)->text_size)
    weft_note_add (note, (trail->at + index * sizeof (__u64) - trail->base) << WEFT_GO_PLACE_SHIFT | offset);
}

/* Returns whether there is more. A call from C breaks the chain of records, and on aarch64 before Go 1.21 so
 * does a stack's growth. Every word beyond is read. */
weft_go_inline int
weft_go_step (WeftNote *note)
{
  WeftGoTrail *trail = weft_go_trail (note);

  if (trail->at + sizeof trail->pair > trail->top || note->n_words > WEFT_NOTE_WORDS - 2
      || !weft_go_read (note, trail->pair, sizeof trail->pair, trail->at))
    return 0;
  weft_go_note_if_code (note, 0);
  weft_go_note_if_code (note, 1);
  if (trail->at == trail->record)
    trail->record = trail->pair[0];
  trail->at = trail->record > trail->at && trail->record < trail->top ? trail->record
                                                                      : trail->at + sizeof trail->pair;
  return 1;
}
