#include <string.h>

#include "collect/unwind/instruction.h"

#define SP WEFT_OPERAND_SP
#define FP WEFT_OPERAND_FP
#define OTHER WEFT_OPERAND_OTHER

/* More than the prefixes that are read and the longest instruction after them. */
#define WINDOW_BYTES 32
#define MAX_PREFIXES 14
#define RUN_UP_BYTES 64
#define REFERENCE_REACH (128UL * 1024)

#define REX_B 1
#define REX_X 2
#define REX_R 4
#define REX_W 8

/* Opcodes of the longer maps are numbered on from the one-byte ones. */
#define MAP_0F 0x100
#define MAP_0F38 0x200
#define MAP_0F3A 0x300

/* The general register that an opcode writes, a row for each high digit:
 *   .  no ModRM byte    o  the one in the opcode    ?  unknown or a trap
 *   m  none             r  ModRM's reg              e  ModRM's r/m          x  both
 * Capitals write one byte. */
static const char forms[] = "EeRr..??EeRr..??"
                            "EeRr..??EeRr..??"
                            "EeRr..??EeRr..??"
                            "EeRr..??mmmm..??"
                            "????????????????"
                            "................"
                            "???r????.r.r????"
                            "................"
                            "Ee?emmXxEeRrer?e"
                            "oooooooooo?....."
                            "................"
                            "OOOOOOOOoooooooo"
                            "Ee..??Ee?.??????"
                            "EeEe???.mmmmmmmm"
                            "....????..?.????"
                            "?????.Ee..??..Ee"
                            /* 0f */
                            "?m???.???????m??"
                            "mmmmmmmmmmmmmmmm"
                            "????????mmmmrrmm"
                            "?.?.????????????"
                            "rrrrrrrrrrrrrrrr"
                            "rmmmmmmmmmmmmmmm"
                            "mmmmmmmmmmmmmmmm"
                            "mmmmmmm.rrmmmmem"
                            "................"
                            "EEEEEEEEEEEEEEEE"
                            "??.mee?????eeemr"
                            "Ee?e??rrr?eerrrr"
                            "Xxmmmrmeoooooooo"
                            "mmmmmmmrmmmmmmmm"
                            "mmmmmmmmmmmmmmmm"
                            "mmmmmmmmmmmmmmm?";
G_STATIC_ASSERT (sizeof forms == MAP_0F38 + 1);

typedef struct
{
  const guint8 *at;
  guint rex;
  gboolean has_short_operands;
  gboolean is_vex; /* or EVEX */
  guint vex_register;
  guint opcode;
  guint extension; /* ModRM's reg, where it is part of the opcode */
  WeftOperand reg;
  WeftOperand rm;   /* OTHER for memory */
  WeftOperand base; /* of memory without an index */
  gboolean is_pc_relative;
  gint64 displacement;
  gint64 immediate;
} Decoder;

static WeftOperand
operand_of (guint number)
{
  return number == 4 ? SP : number == 5 ? FP : OTHER;
}

static gint64
take_signed (Decoder *self, guint size)
{
  const guint unused_bits = 64 - 8 * size;
  guint64 value = 0;

  if (size == 0)
    return 0;
  memcpy (&value, self->at, size);
  self->at += size;
  return (gint64) (value << unused_bits) >> unused_bits;
}

static void
take_vex (Decoder *self)
{
  const guint8 escape = *self->at++;
  const guint first = *self->at++;
  const guint second = escape == 0xc5 ? first & 0x7f : *self->at++;
  const guint map = escape == 0xc5 ? 1 : first & (escape == 0x62 ? 7 : 31);

  self->is_vex = TRUE;
  self->rex = 0x40 | (~first >> 5 & (escape == 0xc5 ? REX_R : 7)) | (second >> 4 & REX_W);
  self->vex_register = ~second >> 3 & 15;
  self->at += escape == 0x62;
  self->opcode = (map == 0 ? G_MAXUINT8 : map) << 8 | *self->at++;
}

static void
take_opcode (Decoder *self)
{
  static const guint8 prefixes[] = { 0x66, 0xf3, 0xf2, 0xf0, 0x64, 0x65, 0x67, 0x2e, 0x3e, 0x26, 0x36 };

  for (guint i = 0; i < MAX_PREFIXES && memchr (prefixes, *self->at, sizeof prefixes) != NULL; i++)
    self->has_short_operands |= *self->at++ == 0x66;
  if (*self->at == 0xc4 || *self->at == 0xc5 || *self->at == 0x62)
    {
      take_vex (self);
      return;
    }
  if ((*self->at & 0xf0) == 0x40)
    self->rex = *self->at++;
  self->has_short_operands &= (self->rex & REX_W) == 0;
  self->opcode = *self->at++;
  if (self->opcode == 0x0f)
    self->opcode = MAP_0F | *self->at++;
  if (self->opcode == (MAP_0F | 0x38) || self->opcode == (MAP_0F | 0x3a))
    self->opcode = (self->opcode == (MAP_0F | 0x38) ? MAP_0F38 : MAP_0F3A) | *self->at++;
}

static char
form_of (const Decoder *self)
{
  switch (self->opcode)
    {
    case MAP_0F | 0x40 ... MAP_0F | 0x4f: /* with VEX, these are for mask registers */
    case MAP_0F | 0x90 ... MAP_0F | 0x9f:
      if (self->is_vex)
        return self->opcode == (MAP_0F | 0x93) ? 'r' : 'm';
      return forms[self->opcode];
    case MAP_0F38 | 0xf0 ... MAP_0F38 | 0xf7:
    case MAP_0F3A | 0xf0:
      return 'r';
    case MAP_0F3A | 0x14 ... MAP_0F3A | 0x17:
      return 'e';
    default:
      if (self->opcode < MAP_0F38)
        return forms[self->opcode];
      return self->opcode <= (MAP_0F3A | 0xff) ? 'm' : '?';
    }
}

static void
take_modrm (Decoder *self)
{
  const guint modrm = *self->at++;
  const guint mode = modrm >> 6;
  const guint high = (self->rex & REX_B) != 0 ? 8 : 0;
  gboolean has_index = FALSE;
  guint base = modrm & 7;

  self->extension = modrm >> 3 & 7;
  self->reg = (self->rex & REX_R) != 0 ? OTHER : operand_of (self->extension);
  if (mode == 3)
    {
      self->rm = operand_of (high | base);
      return;
    }
  self->is_pc_relative = mode == 0 && base == 5;
  if (base == 4)
    {
      has_index = (*self->at >> 3 & 7) != 4 || (self->rex & REX_X) != 0;
      base = *self->at++ & 7;
    }
  if (!has_index && (mode != 0 || base != 5))
    self->base = operand_of (high | base);
  self->displacement = take_signed (self, mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

static guint
immediate_size (const Decoder *self)
{
  const guint full = self->has_short_operands ? 2 : 4;

  switch (self->opcode)
    {
    case 0x00 ... 0x3f:
      return (self->opcode & 7) == 4 ? 1 : (self->opcode & 7) == 5 ? full : 0;
    case 0x6a ... 0x6b:
    case 0x70 ... 0x80:
    case 0x83:
    case 0xa8:
    case 0xb0 ... 0xb7:
    case 0xc0 ... 0xc1:
    case 0xc6:
    case 0xe0 ... 0xe3:
    case 0xeb:
    case MAP_0F | 0x70 ... MAP_0F | 0x73:
    case MAP_0F | 0xa4:
    case MAP_0F | 0xac:
    case MAP_0F | 0xba:
    case MAP_0F | 0xc2:
    case MAP_0F | 0xc4 ... MAP_0F | 0xc6:
    case MAP_0F3A ... MAP_0F3A | 0xff:
      return 1;
    case 0xc2:
      return 2;
    case 0x68 ... 0x69:
    case 0x81:
    case 0xa9:
    case 0xc7:
      return full;
    case 0xe8 ... 0xe9:
    case MAP_0F | 0x80 ... MAP_0F | 0x8f:
      return 4;
    case 0xa0 ... 0xa3:
      return 8;
    case 0xb8 ... 0xbf:
      return (self->rex & REX_W) != 0 ? 8 : full;
    case 0xf6 ... 0xf7: /* of this group only test has one */
      return self->extension > 1 ? 0 : self->opcode == 0xf6 ? 1 : full;
    default:
      return 0;
    }
}

static WeftOperand
operand_in_opcode (const Decoder *self)
{
  return (self->rex & REX_B) != 0 ? OTHER : operand_of (self->opcode & 7);
}

static void
push (WeftInstruction *out, WeftOperand operand)
{
  weft_instruction_add (out, WEFT_EFFECT_STORE, operand, SP, -8);
  weft_instruction_add (out, WEFT_EFFECT_SET, SP, SP, -8);
}

static void
pop (WeftInstruction *out, WeftOperand operand)
{
  weft_instruction_add (out, WEFT_EFFECT_SET, SP, SP, 8);
  weft_instruction_add (out, WEFT_EFFECT_LOAD, operand, SP, -8);
}

static void
leave_function (WeftInstruction *out)
{
  pop (out, WEFT_OPERAND_LINK);
  out->flow = WEFT_FLOW_RETURN;
}

static gboolean
describe_flow (const Decoder *self, WeftInstruction *out)
{
  switch (self->opcode)
    {
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
    case MAP_0F | 0x80 ... MAP_0F | 0x8f:
      out->flow = WEFT_FLOW_BRANCH;
      break;
    case 0xe9:
    case 0xeb:
      out->flow = WEFT_FLOW_JUMP;
      break;
    case 0xe8:
      out->flow = WEFT_FLOW_CALL;
      break;
    case 0xc2 ... 0xc3:
      leave_function (out);
      return TRUE;
    case 0xff:
      if (self->extension == 4 && self->is_pc_relative)
        leave_function (out);
      else if (self->extension >= 2 && self->extension != 6)
        out->flow = self->extension == 2 ? WEFT_FLOW_CALL : WEFT_FLOW_UNKNOWN;
      return out->flow != WEFT_FLOW_NEXT;
    default:
      return FALSE;
    }
  out->target = out->next + self->immediate;
  return TRUE;
}

static gboolean
describe_push_or_pop (const Decoder *self, WeftInstruction *out)
{
  switch (self->opcode)
    {
    case 0x50 ... 0x57:
      push (out, operand_in_opcode (self));
      return TRUE;
    case 0x58 ... 0x5f:
      pop (out, operand_in_opcode (self));
      return TRUE;
    case 0x68:
    case 0x6a:
    case 0x9c:
      push (out, OTHER);
      return TRUE;
    case 0x8f:
    case 0x9d:
      pop (out, self->rm);
      if (self->extension != 0) /* AMD's XOP */
        out->flow = WEFT_FLOW_UNKNOWN;
      return TRUE;
    case 0xc9: /* leave */
      weft_instruction_add (out, WEFT_EFFECT_SET, SP, FP, 0);
      pop (out, FP);
      return TRUE;
    case 0xff:
      if (self->extension == 6)
        push (out, self->rm);
      return self->extension == 6;
    default:
      return FALSE;
    }
}

static gboolean
describe_move (const Decoder *self, WeftInstruction *out)
{
  if ((self->rex & REX_W) == 0)
    return FALSE;
  switch (self->opcode)
    {
    case 0x81:
    case 0x83:
      if (self->extension != 0 && self->extension != 5) /* add, sub */
        return FALSE;
      weft_instruction_add (out, WEFT_EFFECT_SET, self->rm, self->rm,
                            self->extension == 0 ? self->immediate : -self->immediate);
      return TRUE;
    case 0x89:
      if (self->base == OTHER)
        weft_instruction_add (out, WEFT_EFFECT_SET, self->rm, self->reg, 0);
      else if (self->reg == FP)
        weft_instruction_add (out, WEFT_EFFECT_STORE, FP, self->base, self->displacement);
      return TRUE;
    case 0x8b:
      if (self->base == OTHER)
        weft_instruction_add (out, WEFT_EFFECT_SET, self->reg, self->rm, 0);
      else
        weft_instruction_add (out, WEFT_EFFECT_LOAD, self->reg, self->base, self->displacement);
      return TRUE;
    case 0x8d: /* lea */
      out->undoes_realignment = self->reg == SP && self->base == OTHER && self->displacement == -8;
      weft_instruction_add (out, WEFT_EFFECT_SET, self->reg, self->base, self->displacement);
      return TRUE;
    default:
      return FALSE;
    }
}

static void
describe_result (const Decoder *self, char form, WeftInstruction *out)
{
  const gboolean compares = (self->opcode >= 0x80 && self->opcode <= 0x83 && self->extension == 7)
                            || ((self->opcode | 1) == 0xf7 && self->extension == 0);

  /* Without REX, the numbers of rsp and rbp mean ah and ch. */
  if (compares || (g_ascii_isupper (form) && self->rex == 0))
    return;
  form = g_ascii_tolower (form);
  if (form == 'o')
    weft_instruction_clobber (out, operand_in_opcode (self));
  if (form == 'e' || form == 'x')
    weft_instruction_clobber (out, self->rm);
  if (form == 'r' || form == 'x')
    weft_instruction_clobber (out, self->reg);
  if (self->is_vex
      && (self->opcode == (MAP_0F38 | 0xf3) || self->opcode == (MAP_0F38 | 0xf6))) /* blsr, mulx */
    weft_instruction_clobber (out, operand_of (self->vex_register));
}

void
weft_instruction_decode (const WeftImage *image, guint64 offset, WeftInstruction *out)
{
  const guint8 *bytes = weft_image_bytes (image, offset, WINDOW_BYTES);
  Decoder decoder = { bytes, .reg = OTHER, .rm = OTHER, .base = OTHER };
  char form;

  *out = (WeftInstruction){ WEFT_FLOW_UNKNOWN };
  if (bytes == NULL)
    return;
  take_opcode (&decoder);
  form = form_of (&decoder);
  /* Zeros are padding, though they would decode. */
  if (form == '?' || (bytes[0] == 0 && bytes[1] == 0))
    return;
  if (form != '.' && g_ascii_tolower (form) != 'o')
    take_modrm (&decoder);
  decoder.immediate = take_signed (&decoder, immediate_size (&decoder));
  out->flow = WEFT_FLOW_NEXT;
  out->next = offset + (decoder.at - bytes);
  if (!describe_flow (&decoder, out) && !describe_push_or_pop (&decoder, out)
      && !describe_move (&decoder, out))
    describe_result (&decoder, form, out);
}

/* Instructions cannot be read backwards, but reading forwards from anywhere soon falls into step. */
static gboolean
is_instruction_end (const WeftImage *image, guint64 offset)
{
  guint64 at = offset - MIN (offset, RUN_UP_BYTES);

  while (at < offset)
    {
      WeftInstruction instruction;

      weft_instruction_decode (image, at, &instruction);
      at = MAX (instruction.next, at + 1);
    }
  return at == offset;
}

/* A function is known by a call of it nearby, or by a "lea" that
 * takes its address. */
GArray *
weft_instruction_list_entries (const WeftImage *image, guint64 offset, guint64 reach)
{
  static const guint8 opcodes[] = { 0xe8, 0x8d };
  const gsize size = weft_image_size (image);
  const guint8 *bytes = weft_image_bytes (image, 0, size);
  const guint8 *end = bytes + MIN (offset + REFERENCE_REACH, size - MIN (size, WINDOW_BYTES));
  GArray *entries = g_array_new (FALSE, FALSE, sizeof (guint64));

  for (guint is_lea = 0; is_lea < G_N_ELEMENTS (opcodes); is_lea++)
    for (const guint8 *at = bytes + offset - MIN (offset, REFERENCE_REACH);
         at < end && (at = memchr (at, opcodes[is_lea], end - at)) != NULL; at++)
      {
        Decoder decoder = { at + 1 + is_lea };
        const gint64 distance = take_signed (&decoder, 4);
        const guint64 target = decoder.at - bytes + distance;

        /* A prefix comes before the lea. */
        if (offset - target <= reach && (!is_lea || (at[1] & 0xc7) == 5)
            && is_instruction_end (image, at - is_lea - bytes))
          g_array_append_val (entries, target);
      }
  return entries;
}
