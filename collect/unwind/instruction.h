/* One machine instruction, reduced to where it leads and what it does to a stack frame. Places are offsets in
 * the file. */
#pragma once

#include "collect/symbols/image.h"

typedef enum
{
  WEFT_OPERAND_SP,
  WEFT_OPERAND_FP,
  WEFT_OPERAND_LINK,  /* the link register; on x86-64, what a return pops */
  WEFT_OPERAND_OTHER, /* any value that is not followed */
} WeftOperand;

typedef enum
{
  WEFT_EFFECT_SET,   /* operand = base + offset */
  WEFT_EFFECT_LOAD,  /* operand = *(base + offset) */
  WEFT_EFFECT_STORE, /* *(base + offset) = operand */
} WeftEffectKind;

typedef struct
{
  WeftEffectKind kind;
  WeftOperand operand;
  WeftOperand base;
  gint64 offset;
} WeftEffect;

typedef enum
{
  WEFT_FLOW_NEXT,
  WEFT_FLOW_BRANCH, /* to the target or the next */
  WEFT_FLOW_JUMP,
  WEFT_FLOW_CALL,
  WEFT_FLOW_RETURN,  /* or a tail call through the GOT */
  WEFT_FLOW_UNKNOWN, /* a trap, a computed jump, or no instruction that is known here */
} WeftFlow;

typedef struct
{
  WeftFlow flow;
  guint64 next;
  guint64 target; /* 0 for an indirect call */
  gboolean
      undoes_realignment; /* GCC's way out of a frame whose record holds only a copy of the return address */
  guint n_effects;
  WeftEffect effects[3]; /* in order */
} WeftInstruction;

void weft_instruction_decode (const WeftImage *image, guint64 offset, WeftInstruction *out);
/* Returns: (transfer full): guint64 places in the @reach bytes up to @offset at which a function seems to
 * begin, in any order. */
GArray *weft_instruction_list_entries (const WeftImage *image, guint64 offset, guint64 reach);

static inline void
weft_instruction_add (WeftInstruction *self, WeftEffectKind kind, WeftOperand operand, WeftOperand base,
                      gint64 offset)
{
  if (operand != WEFT_OPERAND_OTHER || kind == WEFT_EFFECT_STORE)
    self->effects[self->n_effects++] = (WeftEffect){ kind, operand, base, offset };
}

static inline void
weft_instruction_clobber (WeftInstruction *self, WeftOperand operand)
{
  weft_instruction_add (self, WEFT_EFFECT_SET, operand, WEFT_OPERAND_OTHER, 0);
}
