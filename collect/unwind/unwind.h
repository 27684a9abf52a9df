/* Walks a user stack by the call frame information of the mapped files. */
#pragma once

#include "collect/unwind/address-space.h"
#include "collect/unwind/unwind-rule.h"
#include "trace/record.h"

#if defined(__x86_64__)
#define WEFT_N_REGISTERS 16
#define WEFT_REGISTER_FP 6
#define WEFT_REGISTER_SP 7
#elif defined(__aarch64__)
#define WEFT_N_REGISTERS 32
#define WEFT_REGISTER_FP 29
#define WEFT_REGISTER_LR 30
#define WEFT_REGISTER_SP 31
#else
#error "Weft supports x86-64 and aarch64"
#endif

typedef struct
{
  guint64 pc;
  guint64 known;                    /* bit N is set when values[N] is; /proc gives only the stack pointer */
  guint64 values[WEFT_N_REGISTERS]; /* by DWARF number */
} WeftRegisters;

/* A copy of stack memory. Nothing outside it is read. */
typedef struct
{
  guint64 address;
  const guint8 *bytes;
  gsize size;
} WeftStackCopy;

typedef struct
{
  gboolean cut; /* the walk ended before the thread's outermost frame */
  guint depth;
  /* Innermost first, each inside its instruction: the pc itself, then return addresses less 1. */
  guint64 addresses[WEFT_MAX_STACK_DEPTH];
} WeftBacktrace;

/* Never gives a guessed frame: where the way on is not certain, the backtrace is cut. */
void weft_unwind (const WeftAddressSpace *space, const WeftRegisters *registers, const WeftStackCopy *stack,
                  WeftBacktrace *out);

/* Cuts a backtrace that was walked by rules alone where weft_unwind() would have doubted a frame. */
void weft_unwind_trim (const WeftAddressSpace *space, WeftBacktrace *backtrace);

/* The rule for one address of a backtrace, which is the pc itself if @is_interrupted. Rules are cached by
 * module and offset, so processes share them. */
WeftUnwindRule weft_unwind_rule_at (const WeftAddressSpace *space, guint64 address, gboolean is_interrupted);

/* The bits of a return address that are not a pointer authentication code. */
guint64 weft_unwind_address_mask (void);
