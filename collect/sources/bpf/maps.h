/* Makes large BPF maps. A kernel that does not preempt itself lets nothing else have the CPU during one call,
 * not even a real-time task, so these keep each call short. */
#pragma once

#include <bpf/libbpf.h>
#include <glib.h>

/* Returns: a descriptor, or -1 with errno set. */
int weft_bpf_ring_map_new (gsize size);
/* Makes the map @name of an object that has yet to be loaded: a ring, or an array of zeros such as ".bss".
 * For a ring, @n_entries are bytes. The map loses its name.
 * Returns: (transfer none): its descriptor, or -1 with errno set. */
int weft_bpf_map_prepare (struct bpf_object *object, const char *name, guint32 n_entries);
