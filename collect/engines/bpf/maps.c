#include "collect/engines/bpf/maps.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "collect/engines/bpf/abi.h"

#define PIPE_BYTES (1 << 20)
#define MAX_PIPES 32
#define WRITE_BYTES (64 << 10)
#define MAX_INSERTERS 64

/* In a virtual machine the first touch of a page can fault in the host, which makes clearing a ring eight
 * times slower. The kernel hands out first the pages that were freed last, and a pipe's are of the same
 * unmovable kind as a ring's. So this takes those faults beforehand, in short calls. */
static void
warm_pages (gsize size)
{
  g_autofree char *zeros = g_malloc0 (WRITE_BYTES);
  int pipes[MAX_PIPES][2];
  guint n_pipes = 0;

  for (; n_pipes < MIN (size / PIPE_BYTES, MAX_PIPES) && pipe2 (pipes[n_pipes], O_CLOEXEC | O_NONBLOCK) == 0;
       n_pipes++)
    {
      fcntl (pipes[n_pipes][1], F_SETPIPE_SZ, PIPE_BYTES);
      while (write (pipes[n_pipes][1], zeros, WRITE_BYTES) > 0)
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

typedef struct
{
  int outer;
  guint32 key;
  int fd;
  int code;
  GThread *thread;
} Insertion;

static gpointer
insert (gpointer data)
{
  Insertion *self = data;

  self->code = -bpf_map_update_elem (self->outer, &self->key, &self->fd, BPF_ANY);
  return NULL;
}

/* Each change to a map of maps waits for every CPU, and in older kernels so does each part of a batch.
 * Threads share one such wait. */
gboolean
weft_bpf_maps_insert (int outer, const guint32 *keys, const int *fds, guint n_maps)
{
  int code = 0;

  for (guint first = 0; first < n_maps; first += MAX_INSERTERS)
    {
      const guint n_insertions = MIN (n_maps - first, MAX_INSERTERS);
      Insertion insertions[MAX_INSERTERS];

      for (guint i = 0; i < n_insertions; i++)
        {
          insertions[i] = (Insertion){ outer, keys[first + i], fds[first + i] };
          insertions[i].thread = g_thread_try_new ("weft-maps", insert, &insertions[i], NULL);
        }
      for (guint i = 0; i < n_insertions; i++)
        {
          if (insertions[i].thread != NULL)
            g_thread_join (insertions[i].thread);
          else
            insert (&insertions[i]);
          code = MAX (code, insertions[i].code);
        }
    }
  errno = code;
  return code == 0;
}

static gsize
count_pieces (gsize size)
{
  return (size + WEFT_BPF_PIECE_BYTES - 1) / WEFT_BPF_PIECE_BYTES;
}

/* Makes the pieces from @first on, whose descriptors are needed only until the outer map holds them. */
static gboolean
add_pieces (int outer, char *memory, guint first, guint n_pieces)
{
  const struct bpf_map_create_opts options = { sizeof options, .map_flags = BPF_F_MMAPABLE };
  guint32 keys[MAX_INSERTERS];
  int fds[MAX_INSERTERS];
  gboolean ok = TRUE;
  guint n_made = 0;

  for (; ok && n_made < n_pieces; n_made++)
    {
      keys[n_made] = first + n_made;
      fds[n_made] = bpf_map_create (BPF_MAP_TYPE_ARRAY, "weft_piece", sizeof (guint32), WEFT_BPF_PIECE_BYTES,
                                    1, &options);
      ok = fds[n_made] >= 0
           && mmap (memory + (gsize) keys[n_made] * WEFT_BPF_PIECE_BYTES, WEFT_BPF_PIECE_BYTES,
                    PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fds[n_made], 0)
                  != MAP_FAILED;
    }
  ok = ok && weft_bpf_maps_insert (outer, keys, fds, n_pieces);
  for (guint i = 0; i < n_made && fds[i] >= 0; i++)
    close (fds[i]);
  return ok;
}

void *
weft_bpf_pieces_new (const struct bpf_object *object, gsize size)
{
  const gsize n_pieces = count_pieces (size);
  const int outer = bpf_object__find_map_fd_by_name (object, "pieces");
  char *memory = mmap (NULL, n_pieces * WEFT_BPF_PIECE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

  if (memory == MAP_FAILED)
    return NULL;
  for (guint first = 0; first < n_pieces; first += MAX_INSERTERS)
    if (!add_pieces (outer, memory, first, MIN (n_pieces - first, MAX_INSERTERS)))
      {
        weft_bpf_pieces_free (memory, size);
        return NULL;
      }
  return memory;
}

void
weft_bpf_pieces_free (void *memory, gsize size)
{
  if (memory != NULL)
    munmap (memory, count_pieces (size) * WEFT_BPF_PIECE_BYTES);
}
