#include "collect/unwind/machine-code.h"

#include <string.h>

#define MAX_PROLOGUE_BYTES 128
#define MAX_SCANNED_BYTES 65536

#define MATCHES(image, offset, text) matches ((image), (offset), (text), sizeof (text) - 1)

static gboolean
matches (const WeftImage *image, guint64 offset, const char *pattern, gsize size)
{
  const guint8 *bytes = weft_image_bytes (image, offset, size);

  return bytes != NULL && memcmp (bytes, pattern, size) == 0;
}

/* 0 outside the file. */
static gint32
word_at (const WeftImage *image, guint64 offset)
{
  const guint8 *bytes = weft_image_bytes (image, offset, sizeof (gint32));
  gint32 word = 0;

  if (bytes != NULL)
    memcpy (&word, bytes, sizeof word);
  return word;
}

static gboolean
is_inside (WeftCodeRange range, guint64 offset)
{
  return offset >= range.start && offset < range.end;
}

#if defined(__x86_64__)

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define MOV_RSP_TO_RBP "\x48\x89\xe5"

static guint8
byte_at (const WeftImage *image, guint64 offset)
{
  const guint8 *byte = weft_image_bytes (image, offset, 1);

  return byte != NULL ? *byte : 0;
}

static gboolean
is_plt_entry (const WeftImage *image, guint64 offset)
{
  if (MATCHES (image, offset, ENDBR64))
    offset += strlen (ENDBR64);
  return MATCHES (image, offset, "\xff\x25") || MATCHES (image, offset, "\xf2\xff\x25");
}

/* The length of "call *operand" at @offset, without prefixes, or 0. */
static guint
indirect_call_size (const WeftImage *image, guint64 offset)
{
  const guint8 modrm = byte_at (image, offset + 1);
  const guint mode = modrm >> 6;
  const gboolean has_sib = (modrm & 7) == 4;
  const guint base = (has_sib ? byte_at (image, offset + 2) : modrm) & 7;

  if (byte_at (image, offset) != 0xff || (modrm >> 3 & 7) != 2)
    return 0;
  if (mode == 3)
    return 2;
  if (mode == 1)
    return 3 + has_sib;
  return (mode == 2 || base == 5 ? 6 : 2) + has_sib;
}

WeftCallKind
weft_code_call_before (const WeftImage *image, guint64 return_offset, guint64 *target)
{
  guint64 elf_address;

  *target = return_offset + word_at (image, return_offset - 4);
  if (byte_at (image, return_offset - 5) == 0xe8 && weft_image_code_address (image, *target, &elf_address))
    return is_plt_entry (image, *target) ? WEFT_CALL_INDIRECT : WEFT_CALL_DIRECT;
  for (guint size = 2; size <= 7; size++)
    if (indirect_call_size (image, return_offset - size) == size)
      return WEFT_CALL_INDIRECT;
  return WEFT_CALL_NONE;
}

gboolean
weft_code_jumps_into (const WeftImage *image, WeftCodeRange from, WeftCodeRange to)
{
  for (guint64 at = from.start; at < MIN (from.end, from.start + MAX_SCANNED_BYTES); at++)
    {
      const guint8 opcode = byte_at (image, at);
      const gboolean is_long = opcode == 0xe9 || ((opcode & 0xf0) == 0x80 && byte_at (image, at - 1) == 0x0f);

      if (is_long && is_inside (to, at + 5 + word_at (image, at + 1)))
        return TRUE;
      if (opcode == 0xeb && at + 2 + (gint8) byte_at (image, at + 1) == to.start)
        return TRUE;
    }
  return FALSE;
}

/* Adds what the instruction takes from the stack to @size. Returns its length, or 0 for an unknown one. */
static guint
follow_prologue (const WeftImage *image, guint64 at, guint64 *size)
{
  const guint n_prefixes = (byte_at (image, at) & 0xf0) == 0x40;
  const guint8 opcode = byte_at (image, at + n_prefixes);
  const gboolean has_two_registers = byte_at (image, at + n_prefixes + 1) >= 0xc0;

  if ((opcode & 0xf8) == 0x50) /* push */
    {
      *size += 8;
      return n_prefixes + 1;
    }
  if (MATCHES (image, at, "\x48\x83\xec") || MATCHES (image, at, "\x48\x83\xc4\x80")) /* sub, or add -128 */
    {
      *size += byte_at (image, at + 3);
      return 4;
    }
  if (MATCHES (image, at, "\x48\x81\xec")) /* sub */
    {
      *size += (guint32) word_at (image, at + 3);
      return 7;
    }
  if (MATCHES (image, at, "\x48\x83\x0c\x24\x00")) /* a stack probe */
    return 5;
  return (opcode == 0x89 || opcode == 0x31) && has_two_registers ? n_prefixes + 2 : 0; /* mov, xor */
}

guint64
weft_code_frame_size (const WeftImage *image, WeftCodeRange function)
{
  const guint64 end = MIN (function.end, function.start + MAX_PROLOGUE_BYTES);
  guint64 at = function.start;
  guint64 size = 0;

  while (at < end && !MATCHES (image, at, MOV_RSP_TO_RBP))
    at++;
  for (guint length = strlen (MOV_RSP_TO_RBP); length > 0 && at + length < end;)
    {
      at += length;
      length = follow_prologue (image, at, &size);
    }
  return size;
}

guint
weft_code_plt_depth (const WeftImage *image, guint64 start, guint64 offset)
{
  /* For lazy binding an entry pushes its index and jumps to the header, which pushes one word more. */
  if (offset - start < 16 && MATCHES (image, start, "\xff\x35"))
    return offset == start ? 16 : 24;
  return byte_at (image, offset) == 0xe9 && byte_at (image, offset - 5) == 0x68 ? 16 : 8;
}

gboolean
weft_code_is_signal_return (const WeftImage *image, guint64 offset)
{
  return MATCHES (image, offset, "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"); /* mov $15, %rax; syscall */
}

gboolean
weft_code_is_after_clone (const WeftImage *image, guint64 offset)
{
  /* syscall; test %rax, %rax; jl error; jz child; ret */
  for (guint back = 0; back <= 9; back++)
    if (MATCHES (image, offset - back, "\x0f\x05\x48\x85\xc0\x7c")
        && MATCHES (image, offset - back + 7, "\x74\x01\xc3"))
      return TRUE;
  return FALSE;
}

gboolean
weft_code_is_process_entry (const WeftImage *image, guint64 offset)
{
  if (MATCHES (image, offset, ENDBR64))
    offset += strlen (ENDBR64);
  /* The dynamic loader's "mov %rsp, %rdi", or a clearing of the frame pointer. */
  return MATCHES (image, offset, "\x48\x89\xe7") || MATCHES (image, offset, "\x31\xed")
         || MATCHES (image, offset, "\x48\x31\xed");
}

gboolean
weft_code_is_thread_entry (const WeftImage *image, guint64 offset)
{
  /* xor %ebp, %ebp; pop %rdi; call *%r9 */
  for (guint back = 0; back <= 5; back++)
    if (MATCHES (image, offset - back, "\x31\xed\x5f\x41\xff\xd1"))
      return TRUE;
  return FALSE;
}

#elif defined(__aarch64__)

#define BTI_C "\x5f\x24\x03\xd5"

static gboolean
is_instruction (const WeftImage *image, guint64 offset, guint32 mask, guint32 value)
{
  return ((guint32) word_at (image, offset) & mask) == value;
}

/* Where the branch at @offset leads, whose distance has @n_bits from bit @shift on. */
static guint64
branch_target (const WeftImage *image, guint64 offset, guint shift, guint n_bits)
{
  const gint64 sign = (gint64) 1 << (n_bits - 1);
  const gint64 distance = (guint32) word_at (image, offset) >> shift & (2 * sign - 1);

  return offset + 4 * ((distance ^ sign) - sign);
}

static gboolean
is_plt_entry (const WeftImage *image, guint64 offset)
{
  if (MATCHES (image, offset, BTI_C))
    offset += 4;
  return is_instruction (image, offset, 0x9f00001f, 0x90000010); /* adrp x16 */
}

WeftCallKind
weft_code_call_before (const WeftImage *image, guint64 return_offset, guint64 *target)
{
  const guint64 at = return_offset - 4;

  *target = branch_target (image, at, 0, 26);
  if (at % 4 != 0)
    return WEFT_CALL_NONE;
  if (is_instruction (image, at, 0xfc000000, 0x94000000)) /* bl */
    return is_plt_entry (image, *target) ? WEFT_CALL_INDIRECT : WEFT_CALL_DIRECT;
  /* blr and its authenticating forms */
  return is_instruction (image, at, 0xfefff000, 0xd63f0000) ? WEFT_CALL_INDIRECT : WEFT_CALL_NONE;
}

gboolean
weft_code_jumps_into (const WeftImage *image, WeftCodeRange from, WeftCodeRange to)
{
  for (guint64 at = from.start; at < MIN (from.end, from.start + MAX_SCANNED_BYTES); at += 4)
    if (is_instruction (image, at, 0xfc000000, 0x14000000)
        && is_inside (to, branch_target (image, at, 0, 26)))
      return TRUE;
  return FALSE;
}

static guint64
immediate_at (const WeftImage *image, guint64 offset)
{
  const guint32 word = word_at (image, offset);

  return (guint64) (word >> 10 & 0xfff) << (12 * (word >> 22 & 1));
}

guint64
weft_code_frame_size (const WeftImage *image, WeftCodeRange function)
{
  const guint64 end = MIN (function.end, function.start + MAX_PROLOGUE_BYTES);
  guint64 at = function.start;
  guint64 size;

  while (at < end && !is_instruction (image, at, 0xff8003ff, 0x910003fd)) /* add x29, sp, #n */
    at += 4;
  if (at >= end)
    return 0;
  size = immediate_at (image, at);
  for (at += 4; is_instruction (image, at, 0xff8003ff, 0xd10003ff); at += 4) /* sub sp, sp, #n */
    size += immediate_at (image, at);
  return size;
}

guint
weft_code_plt_depth (const WeftImage *image, guint64 start, guint64 offset)
{
  const guint64 first = MATCHES (image, start, BTI_C) ? start + 4 : start;

  /* Only the header pushes: stp x16, x30, [sp, #-16]! */
  return offset > first && offset - start < 32 && MATCHES (image, first, "\xf0\x7b\xbf\xa9") ? 16 : 0;
}

gboolean
weft_code_is_signal_return (const WeftImage *image, guint64 offset)
{
  return MATCHES (image, offset, "\x68\x11\x80\xd2\x01\x00\x00\xd4"); /* mov x8, #139; svc #0 */
}

/* Here glibc describes all of clone. */
gboolean
weft_code_is_after_clone (const WeftImage *image, guint64 offset)
{
  return FALSE;
}

gboolean
weft_code_is_process_entry (const WeftImage *image, guint64 offset)
{
  if (MATCHES (image, offset, BTI_C))
    offset += 4;
  /* The dynamic loader's "mov x0, sp", or a clearing of the frame pointer. */
  return MATCHES (image, offset, "\xe0\x03\x00\x91") || MATCHES (image, offset, "\x1d\x00\x80\xd2");
}

gboolean
weft_code_is_thread_entry (const WeftImage *image, guint64 offset)
{
  /* ldp x1, x0, [sp], #16; blr x1; mov x8, #93 */
  for (guint back = 0; back <= 8; back += 4)
    if (MATCHES (image, offset - offset % 4 - back, "\xe1\x03\xc1\xa8\x20\x00\x3f\xd6\xa8\x0b\x80\xd2"))
      return TRUE;
  return FALSE;
}

gboolean
weft_code_begins_resolver (const WeftImage *image, guint64 offset)
{
  return is_instruction (image, offset, 0xfffff01f, 0xd503201f)         /* nop or bti */
         && is_instruction (image, offset + 4, 0xffffffff, 0xa9b327e8); /* stp x8, x9, [sp, #-208]! */
}

gboolean
weft_code_ends_resolver (const WeftImage *image, guint64 offset)
{
  return MATCHES (image, offset - 4,
                  "\xf1\x7b\xc1\xa8\x00\x02\x1f\xd6"); /* ldp x17, x30, [sp], #16; br x16 */
}

#endif
