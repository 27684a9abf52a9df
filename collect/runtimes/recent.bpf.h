/* Where the BPF parts keep what they have read at an address, since each read of the target costs up to
 * 90 ns, nearly whatever its size. Each part says when an entry still holds. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include "collect/runtimes/note.h"

#define RECENT_BITS 11

struct
{
  __uint (type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint (max_entries, 1 << RECENT_BITS);
  __type (key, __u32);
  __type (value, WeftRecent);
} recents SEC (".maps");

/* The entry for @key, which may be another's. */
static __always_inline WeftRecent *
weft_note_recent (WeftNote *note, __u64 key)
{
  return bpf_map_lookup_elem (&recents, &(__u32){ key * WEFT_NOTE_MULTIPLIER >> (64 - RECENT_BITS) });
}
