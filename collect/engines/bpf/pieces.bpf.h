/* The programs' side of the large tables, which lie end to end in the pieces that maps.h makes. */
#pragma once

#include "collect/engines/bpf/abi.h"
#include "collect/engines/bpf/kernel.bpf.h"

struct piece
{
  __uint (type, BPF_MAP_TYPE_ARRAY);
  __uint (map_flags, BPF_F_MMAPABLE);
  __uint (max_entries, 1);
  __uint (key_size, sizeof (__u32));
  __uint (value_size, WEFT_BPF_PIECE_BYTES);
};

struct
{
  __uint (type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
  __uint (max_entries, WEFT_BPF_MAX_PIECES);
  __type (key, __u32);
  __array (values, struct piece);
} pieces SEC (".maps");

/* The piece that holds the byte at @offset, or NULL. */
static __always_inline void *
piece_at (__u32 offset)
{
  void *piece = bpf_map_lookup_elem (&pieces, &(__u32){ offset / WEFT_BPF_PIECE_BYTES });

  return piece != NULL ? bpf_map_lookup_elem (piece, &(__u32){ 0 }) : NULL;
}

/* Each object's tables begin with a byte for every pid. */
static __always_inline __u8
get_mark (__u32 pid)
{
  const __u8 *marks = piece_at (pid % WEFT_BPF_MAX_PIDS);

  return marks != NULL ? marks[pid % WEFT_BPF_PIECE_BYTES] : 0;
}

static __always_inline void
set_mark (__u32 pid, __u8 mark)
{
  __u8 *marks = piece_at (pid % WEFT_BPF_MAX_PIDS);

  if (marks != NULL)
    marks[pid % WEFT_BPF_PIECE_BYTES] = mark;
}
