/* Makes large BPF maps. A kernel that does not preempt itself lets nothing else have the CPU while it clears
 * one, not even a real-time task, so these keep each call short. */
#pragma once

#include <bpf/libbpf.h>
#include <glib.h>

/* Returns: a descriptor, or -1 with errno set. */
int weft_bpf_ring_map_new (gsize size);

/* Puts each of @fds into a map of maps, at its key. FALSE with errno set. */
gboolean weft_bpf_maps_insert (int outer, const guint32 *keys, const int *fds, guint n_maps);

/* Gives a loaded object @size bytes of zeros for its pieces.bpf.h. Returns: (transfer full): the same bytes
 * in one mapping, or NULL with errno set. */
void *weft_bpf_pieces_new (const struct bpf_object *object, gsize size);
/* Accepts NULL. */
void weft_bpf_pieces_free (void *memory, gsize size);
