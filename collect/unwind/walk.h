/* A walk up one stack, shared by the parts of the unwinder. */
#pragma once

#include <string.h>

#include "collect/unwind/module-private.h"
#include "collect/unwind/unwind.h"

#define WEFT_REGISTER_BIT(number) (G_GUINT64_CONSTANT (1) << (number))

typedef enum
{
  WEFT_STEP_DONE,
  WEFT_STEP_OUTERMOST,
  WEFT_STEP_PAST_COPY,      /* all is well so far, but the copy ends */
  WEFT_STEP_NEEDS_REGISTER, /* one whose value is not known */
  WEFT_STEP_NEEDS_RED_ZONE, /* a word just below the stack pointer, where no copy reaches */
  WEFT_STEP_BROKEN,
} WeftStep;

typedef struct
{
  const WeftAddressSpace *space;
  const WeftStackCopy *stack;
  const WeftRegion *region; /* of the present frame, or NULL */
  gboolean is_interrupted;  /* the pc is the next instruction to run, not a return address */
  gboolean tracks_all;      /* restores every register, which is slow, and not just sp and fp */
  WeftRegisters registers;
  guint64 red_zone_word; /* the one that the present frame needs, or 0 */
} WeftWalk;

/* Moves to the caller. When it needs a value the walk stays as it was; after any other failure it is over.
 */
WeftStep weft_walk_step (WeftWalk *self);
/* Replaces the registers with the caller's by all that the call frame information says. */
WeftStep weft_walk_full_step (WeftWalk *self);
/* Works out the frame pointer, which is not known, from the stack's contents. FALSE when there is doubt. */
gboolean weft_walk_find_frame_pointer (WeftWalk *self);
/* The same for a stack pointer that the function has saved in the red zone. */
gboolean weft_walk_find_red_zone_word (WeftWalk *self);

/* An address inside the present frame's instruction. */
static inline guint64
weft_walk_address (const WeftWalk *self)
{
  return self->registers.pc - !self->is_interrupted;
}

/* The same as an offset in the file; the frame must have a region. */
static inline guint64
weft_walk_offset (const WeftWalk *self)
{
  return weft_walk_address (self) - self->region->start + self->region->offset;
}

static inline gboolean
weft_walk_read (const WeftWalk *self, guint64 address, guint64 *value)
{
  const guint64 offset = address - self->stack->address;

  if (self->stack->size < sizeof *value || offset > self->stack->size - sizeof *value)
    return FALSE;
  memcpy (value, self->stack->bytes + offset, sizeof *value);
  return TRUE;
}

static inline gboolean
weft_registers_know (const WeftRegisters *self, guint64 number)
{
  return number < WEFT_N_REGISTERS && (self->known & WEFT_REGISTER_BIT (number)) != 0;
}

static inline void
weft_registers_set (WeftRegisters *self, guint number, guint64 value)
{
  self->values[number] = value;
  self->known |= WEFT_REGISTER_BIT (number);
}
