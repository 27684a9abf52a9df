/* The slow step, for frames that no rule can express. */
#include <dwarf.h>
#include <signal.h>
#include <stddef.h>
#include <ucontext.h>

#include "collect/unwind/walk.h"

#define MAX_OPERANDS 16
#define RED_ZONE_BYTES 128

#if defined(__x86_64__)
#define CALLEE_SAVED 0xf048 /* rbx, rbp, r12 to r15 */
#else
#define CALLEE_SAVED 0x3ff80000 /* x19 to x29 */
#endif

typedef struct
{
  const WeftWalk *walk;
  guint64 cfa;
  guint n_operands;
  guint64 operands[MAX_OPERANDS];
} Machine;

static WeftStep
push (Machine *self, guint64 value)
{
  if (self->n_operands == MAX_OPERANDS)
    return WEFT_STEP_BROKEN;
  self->operands[self->n_operands++] = value;
  return WEFT_STEP_DONE;
}

static WeftStep
push_register (Machine *self, guint64 number, guint64 addend)
{
  const WeftRegisters *registers = &self->walk->registers;

  /* The column after the general registers is the pc on both architectures. */
  if (number == WEFT_N_REGISTERS)
    return push (self, registers->pc + addend);
  return weft_registers_know (registers, number) ? push (self, registers->values[number] + addend)
                                                 : WEFT_STEP_NEEDS_REGISTER;
}

static WeftStep
apply_binary (Machine *self, guint8 atom)
{
  guint64 a;
  guint64 b;

  if (self->n_operands < 2)
    return WEFT_STEP_BROKEN;
  b = self->operands[--self->n_operands];
  a = self->operands[--self->n_operands];
  switch (atom)
    {
    case DW_OP_plus:
      return push (self, a + b);
    case DW_OP_minus:
      return push (self, a - b);
    case DW_OP_mul:
      return push (self, a * b);
    case DW_OP_and:
      return push (self, a & b);
    case DW_OP_or:
      return push (self, a | b);
    case DW_OP_shl:
      return push (self, b < 64 ? a << b : 0);
    case DW_OP_shr:
      return push (self, b < 64 ? a >> b : 0);
    case DW_OP_ge:
      return push (self, (gint64) a >= (gint64) b);
    case DW_OP_lt:
      return push (self, (gint64) a < (gint64) b);
    default:
      return WEFT_STEP_BROKEN;
    }
}

static WeftStep
dereference (const WeftWalk *walk, guint64 *value)
{
  if (weft_walk_read (walk, *value, value))
    return WEFT_STEP_DONE;
  if (walk->stack->address - *value - 1 >= RED_ZONE_BYTES)
    return WEFT_STEP_PAST_COPY;
  *value = walk->red_zone_word;
  return *value != 0 ? WEFT_STEP_DONE : WEFT_STEP_NEEDS_RED_ZONE;
}

static WeftStep
apply_to_operands (Machine *self, const Dwarf_Op *op)
{
  guint64 *top;

  if (self->n_operands == 0)
    return WEFT_STEP_BROKEN;
  top = &self->operands[self->n_operands - 1];
  switch (op->atom)
    {
    case DW_OP_deref:
      return dereference (self->walk, top);
    case DW_OP_plus_uconst:
      *top += op->number;
      return WEFT_STEP_DONE;
    case DW_OP_dup:
      return push (self, *top);
    case DW_OP_drop:
      self->n_operands--;
      return WEFT_STEP_DONE;
    case DW_OP_stack_value:
      return WEFT_STEP_DONE;
    default:
      return apply_binary (self, op->atom);
    }
}

static WeftStep
apply (Machine *self, const Dwarf_Op *op)
{
  switch (op->atom)
    {
    case DW_OP_lit0 ... DW_OP_lit31:
      return push (self, op->atom - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_consts:
      return push (self, op->number);
    case DW_OP_breg0 ... DW_OP_breg31:
      return push_register (self, op->atom - DW_OP_breg0, op->number);
    case DW_OP_bregx:
      return push_register (self, op->number, op->number2);
    case DW_OP_regx:
      return push_register (self, op->number, 0);
    case DW_OP_call_frame_cfa:
      return push (self, self->cfa);
    default:
      return apply_to_operands (self, op);
    }
}

static WeftStep
evaluate (const WeftWalk *walk, guint64 cfa, const Dwarf_Op *ops, size_t n_ops, guint64 *value)
{
  Machine machine = { walk, cfa };

  for (size_t i = 0; i < n_ops; i++)
    {
      const WeftStep result = apply (&machine, &ops[i]);

      if (result != WEFT_STEP_DONE)
        return result;
    }
  if (machine.n_operands == 0)
    return WEFT_STEP_BROKEN;
  *value = machine.operands[machine.n_operands - 1];
  return WEFT_STEP_DONE;
}

static WeftStep
keep_register (const WeftWalk *self, int number, gboolean survives, guint64 *value)
{
  if (!survives || !weft_registers_know (&self->registers, number))
    return WEFT_STEP_NEEDS_REGISTER;
  *value = self->registers.values[number];
  return WEFT_STEP_DONE;
}

/* libdw's defaults for registers that a frame does not mention are not the ABI's, so @survives says it. */
static WeftStep
restore (const WeftWalk *self, Dwarf_Frame *frame, guint64 cfa, int number, gboolean survives, guint64 *value)
{
  Dwarf_Op storage[3];
  Dwarf_Op *ops;
  size_t n_ops;
  WeftStep result;

  if (dwarf_frame_register (frame, number, storage, &ops, &n_ops) != 0)
    return WEFT_STEP_BROKEN;
  if (n_ops == 0)
    return keep_register (self, number, survives, value);
  result = evaluate (self, cfa, ops, n_ops, value);
  if (result != WEFT_STEP_DONE || ops[n_ops - 1].atom == DW_OP_stack_value
      || ops[n_ops - 1].atom == DW_OP_regx)
    return result;
  /* Compilers do not note that an epilogue has restored a register. Its slot is then below the stack pointer
   * or, where it is found through the restored frame pointer, in the caller's frame. */
  if (self->is_interrupted
      && (*value < self->registers.values[WEFT_REGISTER_SP]
          || (ops[n_ops - 1].atom == DW_OP_breg0 + WEFT_REGISTER_FP && *value >= cfa)))
    return keep_register (self, number, survives, value);
  return weft_walk_read (self, *value, value) ? WEFT_STEP_DONE : WEFT_STEP_PAST_COPY;
}

static WeftStep
step_by_frame (WeftWalk *self, Dwarf_Frame *frame)
{
  WeftRegisters caller = { 0 };
  bool is_signal = false;
  const int ra_column = dwarf_frame_info (frame, NULL, NULL, &is_signal);
  Dwarf_Op *ops;
  size_t n_ops;
  guint64 cfa = 0;
  WeftStep result;

  if (dwarf_frame_cfa (frame, &ops, &n_ops) != 0)
    return WEFT_STEP_BROKEN;
  result = evaluate (self, 0, ops, n_ops, &cfa);
  if (result == WEFT_STEP_DONE)
    result = restore (self, frame, cfa, ra_column, self->is_interrupted, &caller.pc);
  if (result != WEFT_STEP_DONE)
    return result;

  weft_registers_set (&caller, WEFT_REGISTER_SP, cfa);
  for (int i = 0; i < WEFT_N_REGISTERS; i++)
    {
      guint64 value;

      if (restore (self, frame, cfa, i, (CALLEE_SAVED & WEFT_REGISTER_BIT (i)) != 0, &value)
          == WEFT_STEP_DONE)
        weft_registers_set (&caller, i, value);
    }
  /* Only a signal handler may have had a stack of its own. */
  if (!is_signal && weft_registers_know (&self->registers, WEFT_REGISTER_SP)
      && caller.values[WEFT_REGISTER_SP] < self->registers.values[WEFT_REGISTER_SP] + !self->is_interrupted)
    return WEFT_STEP_BROKEN;
  self->registers = caller;
  self->is_interrupted = is_signal;
  self->red_zone_word = 0;
  return WEFT_STEP_DONE;
}

/* Where the kernel's signal frame keeps a register, from the stack pointer. WEFT_N_REGISTERS is the pc. */
static gsize
signal_slot (guint number)
{
#if defined(__x86_64__)
  static const guint8 order[] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                  REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                  REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP };

  return offsetof (ucontext_t, uc_mcontext.gregs) + order[number] * sizeof (guint64);
#else
  return sizeof (siginfo_t) + offsetof (ucontext_t, uc_mcontext.regs) + number * sizeof (guint64);
#endif
}

static WeftStep
step_out_of_signal (WeftWalk *self)
{
  WeftRegisters *registers = &self->registers;
  const guint64 sp = registers->values[WEFT_REGISTER_SP];

  for (guint i = 0; i <= WEFT_N_REGISTERS; i++)
    if (!weft_walk_read (self, sp + signal_slot (i),
                         i < WEFT_N_REGISTERS ? &registers->values[i] : &registers->pc))
      return WEFT_STEP_PAST_COPY;
  registers->known = WEFT_REGISTER_BIT (WEFT_N_REGISTERS) - 1;
  self->is_interrupted = TRUE;
  return WEFT_STEP_DONE;
}

/* The child, which gets 0 from the system call, has an empty stack. The parent has pushed nothing. */
static WeftStep
step_out_of_clone (WeftWalk *self)
{
  WeftRegisters *registers = &self->registers;
  const WeftRegion *caller;
  guint64 target;

  if (weft_registers_know (registers, 0) && registers->values[0] == 0)
    return WEFT_STEP_OUTERMOST;
  if (!weft_walk_read (self, registers->values[WEFT_REGISTER_SP], &registers->pc))
    return WEFT_STEP_PAST_COPY;
  caller = weft_address_space_find (self->space, registers->pc);
  if (caller == NULL || caller->module == NULL || caller->module->image == NULL
      || weft_code_call_before (caller->module->image, registers->pc - caller->start + caller->offset,
                                &target)
             == WEFT_CALL_NONE)
    return WEFT_STEP_BROKEN;
  registers->known &= CALLEE_SAVED;
  weft_registers_set (registers, WEFT_REGISTER_SP, registers->values[WEFT_REGISTER_SP] + sizeof (guint64));
  self->is_interrupted = FALSE;
  return WEFT_STEP_DONE;
}

WeftStep
weft_walk_full_step (WeftWalk *self)
{
  const WeftModule *module = self->region->module;
  const guint64 offset = weft_walk_offset (self);
  Dwarf_Frame *frame;

  if (weft_registers_know (&self->registers, WEFT_REGISTER_SP)
      && weft_code_is_signal_return (module->image, offset + !self->is_interrupted))
    return step_out_of_signal (self);
  frame = weft_cfi_frame (module->cfi, offset);
  if (frame != NULL)
    return step_by_frame (self, frame);
  if (weft_registers_know (&self->registers, WEFT_REGISTER_SP)
      && weft_code_is_after_clone (module->image, offset))
    return step_out_of_clone (self);
  return WEFT_STEP_BROKEN;
}
