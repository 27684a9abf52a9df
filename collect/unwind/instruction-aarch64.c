#include <string.h>

#include "collect/unwind/instruction.h"

#define SP WEFT_OPERAND_SP
#define OTHER WEFT_OPERAND_OTHER

#define BR_X17 0xd61f0220

/* 0, which is no instruction, outside the file. */
static guint32
word_at (const WeftImage *image, guint64 offset)
{
  const guint8 *bytes = offset % 4 == 0 ? weft_image_bytes (image, offset, sizeof (guint32)) : NULL;
  guint32 word = 0;

  if (bytes != NULL)
    memcpy (&word, bytes, sizeof word);
  return word;
}

static gint64
signed_field (guint32 word, guint shift, guint n_bits)
{
  const gint64 sign = (gint64) 1 << (n_bits - 1);

  return ((word >> shift & (2 * sign - 1)) ^ sign) - sign;
}

/* The register in the five bits from @shift on, where 31 is the zero register. */
static WeftOperand
data_register (guint32 word, guint shift)
{
  const guint number = word >> shift & 31;

  return number == 29 ? WEFT_OPERAND_FP : number == 30 ? WEFT_OPERAND_LINK : OTHER;
}

/* The same where 31 is the stack pointer. */
static WeftOperand
address_register (guint32 word, guint shift)
{
  return (word >> shift & 31) == 31 ? SP : data_register (word, shift);
}

static void
describe_flow (const WeftImage *image, guint64 offset, guint32 word, WeftInstruction *out)
{
  if ((word & 0x7c000000) == 0x14000000) /* b, bl */
    {
      out->flow = word >> 31 ? WEFT_FLOW_CALL : WEFT_FLOW_JUMP;
      out->target = offset + 4 * signed_field (word, 0, 26);
    }
  else if ((word & 0xff000000) == 0x54000000 || (word & 0x7c000000) == 0x34000000) /* b.cond, cbz, tbz */
    {
      out->flow = WEFT_FLOW_BRANCH;
      out->target = offset + 4 * signed_field (word, 5, (word & 0x7e000000) == 0x36000000 ? 14 : 19);
    }
  else if ((word & 0xfefff000) == 0xd63f0000) /* blr and its authenticating forms */
    out->flow = WEFT_FLOW_CALL;
  else if (word == 0xd65f03c0 || (word & 0xfffffbff) == 0xd65f0bff /* ret, retaa, retab */
           || (word == BR_X17 && (word_at (image, offset - 4) & 0xffc003ff) == 0x91000210)) /* a PLT's end */
    out->flow = WEFT_FLOW_RETURN;
  else if ((word & 0xfff00000) == 0xd5300000) /* mrs */
    weft_instruction_clobber (out, data_register (word, 0));
  else if ((word & 0xffc00000) != 0xd5000000 && (word & 0xffe0001f) != 0xd4000001) /* hints, barriers, svc */
    out->flow = WEFT_FLOW_UNKNOWN;
}

static void
transfer (WeftInstruction *out, gboolean is_load, gboolean is_whole, WeftOperand operand, WeftOperand base,
          gint64 offset)
{
  if (is_whole && operand != OTHER)
    weft_instruction_add (out, is_load ? WEFT_EFFECT_LOAD : WEFT_EFFECT_STORE, operand, base, offset);
  else if (is_load)
    weft_instruction_clobber (out, operand);
}

static void
describe_pair (guint32 word, WeftInstruction *out)
{
  const gboolean is_vector = word >> 26 & 1;
  const gboolean is_load = word >> 22 & 1;
  const guint size = word >> 30;
  const guint indexing = word >> 23 & 3; /* 1 after, 3 before */
  const WeftOperand base = address_register (word, 5);
  const gint64 scale = is_vector ? 4 << size : size == 1 && !is_load ? 16 : 4 << (size >> 1);
  const gint64 distance = signed_field (word, 15, 7) * scale;
  const gint64 offset = indexing == 1 ? 0 : distance;
  /* A load that replaces its own base must do so last. */
  const guint first = data_register (word, 0) == base;

  for (guint i = 0; i < 2 && !is_vector; i++)
    transfer (out, is_load, size == 2, data_register (word, (i ^ first) * 10), base,
              offset + 8 * (gint64) (i ^ first));
  if (indexing % 2 == 1)
    weft_instruction_add (out, WEFT_EFFECT_SET, base, base, distance);
}

static void
describe_single (guint32 word, WeftInstruction *out)
{
  const gboolean is_scaled = word >> 24 & 1;
  const gboolean is_computed = !is_scaled && (word >> 21 & 1); /* by a register, or atomic */
  const guint indexing = is_scaled || is_computed ? 0 : word >> 10 & 3;
  const guint operation = word >> 22 & 3;
  const WeftOperand base = address_register (word, 5);
  const gint64 distance = is_scaled ? (gint64) (word >> 10 & 0xfff) * 8 : signed_field (word, 12, 9);

  if ((word >> 26 & 1) == 0)
    transfer (out, operation != 0 || (is_computed && (word >> 10 & 3) != 2),
              word >> 30 == 3 && operation < 2 && !is_computed, data_register (word, 0), base,
              indexing == 1 ? 0 : distance);
  if (indexing % 2 == 1)
    weft_instruction_add (out, WEFT_EFFECT_SET, base, base, distance);
}

static void
describe_memory (guint32 word, WeftInstruction *out)
{
  if ((word & 0x38000000) == 0x28000000)
    describe_pair (word, out);
  else if ((word & 0x38000000) == 0x38000000)
    describe_single (word, out);
  else if ((word & 0xbe800000) == 0x0c800000) /* vectors, moving the base */
    weft_instruction_clobber (out, address_register (word, 5));
  else if ((word >> 26 & 1) == 0) /* exclusive, ordered or literal */
    weft_instruction_clobber (out, data_register (word, 0));
}

static void
describe_arithmetic (guint32 word, WeftInstruction *out)
{
  const gint64 constant = (gint64) (word >> 10 & 0xfff) << (12 * (word >> 22 & 1));

  if ((word & 0xbf800000) == 0x91000000) /* add or sub of a constant */
    weft_instruction_add (out, WEFT_EFFECT_SET, address_register (word, 0), address_register (word, 5),
                          word >> 30 & 1 ? -constant : constant);
  else if ((word & 0x3f000000) == 0x11000000 || (word & 0x3fe00000) == 0x0b200000 /* other sums, and masks */
           || ((word & 0x1f800000) == 0x12000000 && (word >> 29 & 3) != 3)
           || (word & 0xfffff800) == 0x043f5000)
    weft_instruction_clobber (out, address_register (word, 0));
  else if ((word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000     /* not for vectors */
           || (word & 0x7f20fc00) == 0x1e200000 || (word & 0xbfe0ec00) == 0x0e002c00) /* or out of one */
    weft_instruction_clobber (out, data_register (word, 0));
}

void
weft_instruction_decode (const WeftImage *image, guint64 offset, WeftInstruction *out)
{
  const guint32 word = word_at (image, offset);

  *out = (WeftInstruction){ WEFT_FLOW_NEXT, offset + 4 };
  if (word >> 16 == 0) /* udf */
    out->flow = WEFT_FLOW_UNKNOWN;
  else if ((word & 0x1c000000) == 0x14000000)
    describe_flow (image, offset, word, out);
  else if ((word & 0x0a000000) == 0x08000000)
    describe_memory (word, out);
  else
    describe_arithmetic (word, out);
}

/* Whatever follows an instruction that may not go on. Only from a true entry is the link register saved. */
GArray *
weft_instruction_list_entries (const WeftImage *image, guint64 offset, guint64 reach)
{
  GArray *entries = g_array_new (FALSE, FALSE, sizeof (guint64));

  for (guint64 at = offset - offset % 4; at >= 4 && offset - at <= reach; at -= 4)
    {
      WeftInstruction before;

      weft_instruction_decode (image, at - 4, &before);
      if (before.flow != WEFT_FLOW_NEXT && before.flow != WEFT_FLOW_BRANCH)
        g_array_append_val (entries, at);
    }
  return entries;
}
