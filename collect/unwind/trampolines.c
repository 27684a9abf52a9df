#include "collect/unwind/trampolines.h"

#include <string.h>

#include "collect/kernel/memory.h"

/* The kernel merges neighbouring arenas into one mapping. */
#define ARENA_BYTES (64 << 10)
#define PROBE_BYTES 64
#define SUB_BYTES 4

/* sub $8, %rsp; call *%rcx; add $8, %rsp; ret */
static const guint8 code[] = { 0x48, 0x83, 0xec, 0x08, 0xff, 0xd1, 0x48, 0x83, 0xc4, 0x08, 0xc3 };

static WeftTrampolines
probe_arena (pid_t pid, guint64 address)
{
  guint8 bytes[PROBE_BYTES];
  const guint8 *first = NULL;
  const guint8 *second = NULL;

  if (weft_memory_read (pid, pid, address, bytes, sizeof bytes) == sizeof bytes)
    first = memmem (bytes, sizeof bytes, code, sizeof code);
  if (first != NULL)
    second = memmem (first + 1, bytes + sizeof bytes - (first + 1), code, sizeof code);
  return second != NULL ? (WeftTrampolines){ second - first, first - bytes } : (WeftTrampolines){ 0 };
}

WeftTrampolines
weft_trampolines_find (pid_t pid, guint64 start, guint64 size)
{
  const WeftTrampolines found = size % ARENA_BYTES == 0 ? probe_arena (pid, start) : (WeftTrampolines){ 0 };

  for (guint64 offset = ARENA_BYTES; found.stride != 0 && offset < size; offset += ARENA_BYTES)
    if (probe_arena (pid, start + offset).stride != found.stride)
      return (WeftTrampolines){ 0 };
  return found;
}

WeftUnwindRule
weft_trampolines_rule (WeftTrampolines self, guint64 offset)
{
  const guint64 place = offset % ARENA_BYTES % self.stride;
  const gboolean has_frame = place >= (guint64) self.lead + SUB_BYTES && place < self.lead + sizeof code - 1;

  return (WeftUnwindRule){ .cfa_offset = has_frame ? 16 : 8, .kind = WEFT_RULE_FROM_SP, .ra_offset = -8 };
}
