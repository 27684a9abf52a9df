#include "collect/runtimes/go/tls.h"

#include <string.h>

#define CODE_BYTES 48

#define X86_REX_W 0x48
#define X86_LOAD 0x8b
#define X86_SET 0xc7
#define X86_FS 0x64
#define X86_MODE 0xc7 /* a ModRM byte without its register */
#define X86_RIP_RELATIVE 0x05
#define X86_INDEXED 0x04
#define X86_NO_INDEX_OR_BASE 0x25
#define X86_SHORT_BYTES 7

#define ARM_READ_THREAD_POINTER 0xd53bd040 /* into x0 */
#define ARM_MOVE_MASK 0xdf80001f
#define ARM_MOVE_TO_X27 0xd280001b /* movz and movk */
#define ARM_PAGE_MASK 0x9f00001f
#define ARM_PAGE_TO_X27 0x9000001b
#define ARM_LOAD_MASK 0xffc003ff
#define ARM_LOAD_X27_AT_X27 0xf940037b
#define ARM_PAGE_BYTES 4096

static guint32
u32_at (const guint8 *code)
{
  guint32 value;

  memcpy (&value, code, sizeof value);
  return value;
}

/* The first instruction loads the g, or its offset: as a constant, or in a library from the GOT. */
static void
read_x86 (WeftGoLayout *layout, const guint8 *code, guint64 address)
{
  if (code[0] == X86_FS && code[1] == X86_REX_W && code[2] == X86_LOAD && (code[3] & X86_MODE) == X86_INDEXED
      && code[4] == X86_NO_INDEX_OR_BASE)
    layout->shape.g_in_tls = (guint64) (gint32) u32_at (code + 5);
  else if (code[0] == X86_REX_W && code[1] == X86_SET)
    layout->shape.g_in_tls = (guint64) (gint32) u32_at (code + 3);
  else if (code[0] == X86_REX_W && code[1] == X86_LOAD && (code[2] & X86_MODE) == X86_RIP_RELATIVE)
    layout->g_in_tls_at = address + X86_SHORT_BYTES + (guint64) (gint32) u32_at (code + 3);
}

/* The one or two instructions after the read of the thread pointer put the offset into x27. */
static void
read_arm (WeftGoLayout *layout, const guint8 *code, guint64 address)
{
  guint32 words[CODE_BYTES / sizeof (guint32)];
  gsize at = 1;

  memcpy (words, code, sizeof words);
  while (words[at - 1] != ARM_READ_THREAD_POINTER)
    if (++at > G_N_ELEMENTS (words) - 2)
      return;
  if ((words[at] & ARM_PAGE_MASK) == ARM_PAGE_TO_X27
      && (words[at + 1] & ARM_LOAD_MASK) == ARM_LOAD_X27_AT_X27)
    {
      const gint64 n_pages = (gint32) (words[at] >> 5 << 13 | (words[at] >> 29 & 3) << 11) / (1 << 11);

      layout->g_in_tls_at =
          ((address + at * sizeof *words) / ARM_PAGE_BYTES + (guint64) n_pages) * ARM_PAGE_BYTES
          + (words[at + 1] >> 10 & 0xfff) * sizeof (guint64);
    }
  for (gsize i = at; i < at + 2 && (words[i] & ARM_MOVE_MASK) == ARM_MOVE_TO_X27; i++)
    layout->shape.g_in_tls |= (guint64) (words[i] >> 5 & 0xffff) << 16 * (words[i] >> 21 & 3);
}

void
weft_go_find_tls (WeftGoLayout *layout)
{
  const guint64 entry =
      weft_go_table_entry (layout->table, layout->has_link_register ? "runtime.load_g" : "runtime.morestack");
  const guint8 *code = entry != 0 ? weft_image_data (layout->image, entry, CODE_BYTES) : NULL;

  if (code != NULL)
    (layout->has_link_register ? read_arm : read_x86) (layout, code, entry);
}
