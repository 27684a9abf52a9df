#include "collect/sources/bpf/maps.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <unistd.h>

#define PIPE_BYTES (1 << 20)
#define MAX_PIPES 32
#define PIECE_BYTES (64 << 10)

/* In a virtual machine the first touch of a page can fault in the host, which makes clearing a map eight
 * times slower. The kernel hands out first the pages that were freed last, and a pipe's are of the same
 * unmovable kind as a map's. So this takes those faults beforehand, in short calls. */
static void
warm_pages (gsize size)
{
  g_autofree char *zeros = g_malloc0 (PIECE_BYTES);
  int pipes[MAX_PIPES][2];
  guint n_pipes = 0;

  for (; n_pipes < MIN (size / PIPE_BYTES, MAX_PIPES) && pipe2 (pipes[n_pipes], O_CLOEXEC | O_NONBLOCK) == 0;
       n_pipes++)
    {
      fcntl (pipes[n_pipes][1], F_SETPIPE_SZ, PIPE_BYTES);
      while (write (pipes[n_pipes][1], zeros, PIECE_BYTES) > 0)
        continue;
    }
  for (guint i = 0; i < n_pipes; i++)
    {
      close (pipes[i][0]);
      close (pipes[i][1]);
    }
}

int
weft_bpf_ring_map_new (gsize size)
{
  warm_pages (size);
  return bpf_map_create (BPF_MAP_TYPE_RINGBUF, "weft_ring", 0, 0, size, NULL);
}

static int
array_new (guint32 value_size, guint32 n_entries)
{
  const struct bpf_map_create_opts options = { sizeof options, .map_flags = BPF_F_MMAPABLE };

  warm_pages ((gsize) value_size * n_entries);
  return bpf_map_create (BPF_MAP_TYPE_ARRAY, "weft_table", sizeof (guint32), value_size, n_entries, &options);
}

/* Left to itself, libbpf would also copy megabytes of zeros into ".bss", in one call. */
int
weft_bpf_map_prepare (struct bpf_object *object, const char *name, guint32 n_entries)
{
  struct bpf_map *map = bpf_object__find_map_by_name (object, name);
  const int fd = bpf_map__type (map) == BPF_MAP_TYPE_RINGBUF
                     ? weft_bpf_ring_map_new (n_entries)
                     : array_new (bpf_map__value_size (map), n_entries);
  const gboolean ok = fd >= 0 && bpf_map__reuse_fd (map, fd) == 0;

  if (fd >= 0)
    close (fd);
  return ok ? bpf_map__fd (map) : -1;
}
