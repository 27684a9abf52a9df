#include "collect/unwind/walk.h"

#define SP WEFT_REGISTER_SP
#define FP WEFT_REGISTER_FP

/* The caller's frame pointer, then the return address. */
#define FRAME_RECORD_BYTES 16

static WeftUnwindRule
rule_in (const WeftRegion *region, guint64 address, gboolean is_interrupted)
{
  if (region != NULL && region->trampolines.stride != 0)
    return weft_trampolines_rule (region->trampolines, address - region->start);
  if (region != NULL && region->module == NULL)
    return (WeftUnwindRule){ .kind = WEFT_RULE_NO_CFI };
  if (region == NULL || region->module->cfi == NULL)
    return (WeftUnwindRule){ .kind = WEFT_RULE_NONE };
  return weft_cfi_rule (region->module->cfi, address - region->start + region->offset, is_interrupted);
}

WeftUnwindRule
weft_unwind_rule_at (const WeftAddressSpace *space, guint64 address, gboolean is_interrupted)
{
  return rule_in (weft_address_space_find (space, address), address, is_interrupted);
}

static gboolean
find_cfa (const WeftRegisters *registers, WeftUnwindRule rule, guint64 *cfa)
{
  const guint base = rule.kind == WEFT_RULE_FROM_SP ? SP : FP;

  *cfa = registers->values[base] + rule.cfa_offset;
  if (weft_registers_know (registers, base))
    return TRUE;
#if defined(__aarch64__)
  /* A step by frame pointer loses sp here, but a function that has made a frame record points to it. */
  *cfa = registers->values[FP] - rule.fp_offset;
  return weft_registers_know (registers, FP) && rule.fp_offset != 0 && rule.ra_offset == rule.fp_offset + 8;
#else
  return FALSE;
#endif
}

static WeftStep
step_by_rule (WeftWalk *self, WeftUnwindRule rule)
{
  WeftRegisters *registers = &self->registers;
  guint64 cfa;

  if (!find_cfa (registers, rule, &cfa))
    return WEFT_STEP_NEEDS_REGISTER;
  if (weft_registers_know (registers, SP) && cfa < registers->values[SP] + (rule.ra_offset != 0))
    return WEFT_STEP_BROKEN;
#if defined(__aarch64__)
  if (rule.ra_offset == 0 && !(self->is_interrupted && weft_registers_know (registers, WEFT_REGISTER_LR)))
    return WEFT_STEP_BROKEN;
  registers->pc = registers->values[WEFT_REGISTER_LR];
#endif
  if (rule.ra_offset != 0 && !weft_walk_read (self, cfa + rule.ra_offset, &registers->pc))
    return WEFT_STEP_PAST_COPY;

  registers->known &= WEFT_REGISTER_BIT (FP);
  if (rule.fp_offset != 0)
    registers->known =
        weft_walk_read (self, cfa + rule.fp_offset, &registers->values[FP]) ? WEFT_REGISTER_BIT (FP) : 0;
  weft_registers_set (registers, SP, cfa);
  self->is_interrupted = FALSE;
  return WEFT_STEP_DONE;
}

static gboolean
lacks_cfi (WeftUnwindRule rule)
{
  return rule.kind == WEFT_RULE_NO_CFI || rule.is_inferred;
}

/* Whether @return_address, found by a @rule that no compiler wrote, can be one.
 * Code that keeps no frame pointer leaves that of some outer function in the register. Such a record gives
 * itself away when its call led to a function that has call frame information. */
static gboolean
is_credible (const WeftAddressSpace *space, WeftUnwindRule rule, guint64 return_address)
{
  const WeftRegion *region = weft_address_space_find (space, return_address - 1);
  guint64 offset;
  guint64 target;

  if (region == NULL || region->module == NULL || region->module->image == NULL)
    return region != NULL;
  offset = return_address - region->start + region->offset;
  switch (weft_code_call_before (region->module->image, offset, &target))
    {
    case WEFT_CALL_DIRECT:
      return rule.is_inferred || lacks_cfi (weft_cfi_rule (region->module->cfi, target, TRUE));
    case WEFT_CALL_INDIRECT:
      return TRUE;
    default:
      return weft_code_is_signal_return (region->module->image, offset);
    }
}

/* A signature begins at the kernel's number of address bits, which is anything from 36 to 52. The CPU knows
 * it. */
guint64
weft_unwind_address_mask (void)
{
#if defined(__aarch64__)
  /* Bit 55 would make it an address of the kernel's. */
  register guint64 mask __asm__("x30") = WEFT_REGISTER_BIT (55) - 1;

  /* XPACLRI, which does nothing on a CPU that signs nothing. */
  __asm__("hint #7" : "+r"(mask));
  return mask;
#else
  return G_MAXUINT64;
#endif
}

static WeftStep
step_by_frame_pointer (WeftWalk *self)
{
  WeftRegisters *registers = &self->registers;
  const guint64 record = registers->values[FP];
  guint64 caller_fp;

  if (!weft_registers_know (registers, FP))
    return WEFT_STEP_NEEDS_REGISTER;
  if (record % 8 != 0 || (weft_registers_know (registers, SP) && record < registers->values[SP])
      || !weft_walk_read (self, record, &caller_fp) || !weft_walk_read (self, record + 8, &registers->pc))
    return WEFT_STEP_BROKEN;

  registers->known = 0;
  weft_registers_set (registers, FP, caller_fp);
#if defined(__x86_64__)
  weft_registers_set (registers, SP, record + FRAME_RECORD_BYTES);
#else
  /* The record may lie anywhere in its frame, so sp is lost, and with it the check against going in circles.
   */
  if (caller_fp < record + FRAME_RECORD_BYTES)
    registers->known = 0;
#endif
  self->is_interrupted = FALSE;
  return WEFT_STEP_DONE;
}

static WeftStep
step_registers (WeftWalk *self, WeftUnwindRule rule)
{
  switch (rule.kind)
    {
    case WEFT_RULE_FROM_SP:
    case WEFT_RULE_FROM_FP:
      return self->tracks_all && self->region->module != NULL && !rule.is_inferred
                 ? weft_walk_full_step (self)
                 : step_by_rule (self, rule);
    case WEFT_RULE_COMPLEX:
      return weft_walk_full_step (self);
    case WEFT_RULE_NO_CFI:
      return step_by_frame_pointer (self);
    case WEFT_RULE_OUTERMOST:
      return WEFT_STEP_OUTERMOST;
    default:
      return WEFT_STEP_BROKEN;
    }
}

WeftStep
weft_walk_step (WeftWalk *self)
{
  const WeftUnwindRule rule = rule_in (self->region, weft_walk_address (self), self->is_interrupted);
  const WeftStep result = step_registers (self, rule);
  guint64 address;

  if (result != WEFT_STEP_DONE)
    return result;
  self->registers.pc &= weft_unwind_address_mask ();
  if (lacks_cfi (rule) && !is_credible (self->space, rule, self->registers.pc))
    return WEFT_STEP_BROKEN;
  address = weft_walk_address (self);
  if (address < self->region->start || address >= self->region->end)
    self->region = weft_address_space_find (self->space, address);
  return self->region != NULL ? WEFT_STEP_DONE : WEFT_STEP_BROKEN;
}

static WeftStep
walk_stack (WeftWalk *self, WeftBacktrace *out)
{
  WeftStep result = WEFT_STEP_DONE;

  out->depth = 0;
  while (result == WEFT_STEP_DONE && out->depth < WEFT_MAX_STACK_DEPTH)
    {
      out->addresses[out->depth++] = weft_walk_address (self);
      result = weft_walk_step (self);
      if ((G_UNLIKELY (result == WEFT_STEP_NEEDS_REGISTER) && weft_walk_find_frame_pointer (self))
          || (G_UNLIKELY (result == WEFT_STEP_NEEDS_RED_ZONE) && weft_walk_find_red_zone_word (self)))
        result = weft_walk_step (self);
    }
  out->cut = result != WEFT_STEP_OUTERMOST;
  return result;
}

void
weft_unwind (const WeftAddressSpace *space, const WeftRegisters *registers, const WeftStackCopy *stack,
             WeftBacktrace *out)
{
  const WeftRegion *region = weft_address_space_find (space, registers->pc);
  WeftWalk walk = { space, stack, region, .is_interrupted = TRUE, .registers = *registers };

  /* Few frames depend on a register that the rules do not restore, so the rest do not pay for them. */
  if (walk_stack (&walk, out) == WEFT_STEP_NEEDS_REGISTER
      && rule_in (walk.region, weft_walk_address (&walk), walk.is_interrupted).kind == WEFT_RULE_COMPLEX)
    {
      walk = (WeftWalk){
        space, stack, region, .is_interrupted = TRUE, .tracks_all = TRUE, .registers = *registers
      };
      walk_stack (&walk, out);
    }
}

void
weft_unwind_trim (const WeftAddressSpace *space, WeftBacktrace *backtrace)
{
  for (guint i = 1; i < backtrace->depth; i++)
    {
      const WeftUnwindRule rule = weft_unwind_rule_at (space, backtrace->addresses[i - 1], i == 1);

      if (weft_address_space_find (space, backtrace->addresses[i]) == NULL
          || (lacks_cfi (rule) && !is_credible (space, rule, backtrace->addresses[i] + 1)))
        {
          backtrace->depth = i;
          backtrace->cut = TRUE;
        }
    }
}
