#include "trace/util/sorter.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "trace/util/error.h"

#define WINDOW_BYTES 32768

typedef struct
{
  gint64 time_ns;
  guint32 rank;
  guint32 size; /* with this header and the padding */
} Header;

G_STATIC_ASSERT (WINDOW_BYTES >= sizeof (Header) + WEFT_SORTER_MAX_ITEM_BYTES + 8);

typedef struct
{
  gint64 offset; /* in the file, of its first item that is not handed out */
  gint64 end;
  guint8 *window; /* holds that item at `at` */
  gsize at;
  gsize filled;
} Run;

struct WeftSorter
{
  FILE *scratch;
  gsize run_bytes;
  GByteArray *items; /* of the open run */
  GArray *offsets;   /* of guint, into those */
  GArray *runs;
  gint64 written;
  int write_errno;
};

WeftSorter *
weft_sorter_new (FILE *scratch, gsize run_bytes)
{
  WeftSorter *self = g_new (WeftSorter, 1);

  *self = (WeftSorter){ scratch, run_bytes, g_byte_array_new (), g_array_new (FALSE, FALSE, sizeof (guint)),
                        g_array_new (FALSE, FALSE, sizeof (Run)) };
  return self;
}

void
weft_sorter_free (WeftSorter *self)
{
  if (self == NULL)
    return;
  for (guint i = 0; i < self->runs->len; i++)
    g_free (g_array_index (self->runs, Run, i).window);
  g_array_unref (self->runs);
  g_array_unref (self->offsets);
  g_byte_array_unref (self->items);
  fclose (self->scratch);
  g_free (self);
}

static Header *
header_at (guint8 *bytes, gsize offset)
{
  return (Header *) (bytes + offset);
}

static int
compare_headers (const Header *a, const Header *b)
{
  if (a->time_ns != b->time_ns)
    return a->time_ns < b->time_ns ? -1 : 1;
  return (a->rank > b->rank) - (a->rank < b->rank);
}

static int
compare_offsets (gconstpointer a, gconstpointer b, gpointer bytes)
{
  return compare_headers (header_at (bytes, *(const guint *) a), header_at (bytes, *(const guint *) b));
}

static int
compare_runs (gconstpointer left, gconstpointer right, gpointer unused)
{
  const Run *a = left, *b = right;
  const int order = compare_headers (header_at (a->window, a->at), header_at (b->window, b->at));

  return order != 0 ? order : (a > b) - (a < b);
}

/* GLib's sort is stable. */
static void
close_run (WeftSorter *self)
{
  const Run run = { self->written, self->written + self->items->len };

  g_array_sort_with_data (self->offsets, compare_offsets, self->items->data);
  for (guint i = 0; i < self->offsets->len && self->write_errno == 0; i++)
    {
      const Header *header = header_at (self->items->data, g_array_index (self->offsets, guint, i));

      if (fwrite_unlocked (header, header->size, 1, self->scratch) != 1)
        self->write_errno = errno;
    }
  g_array_append_val (self->runs, run);
  self->written = run.end;
  g_byte_array_set_size (self->items, 0);
  g_array_set_size (self->offsets, 0);
}

void
weft_sorter_add (WeftSorter *self, gint64 time_ns, guint rank, gconstpointer item, gsize size)
{
  static const guint8 zeros[8] = { 0 };
  const guint padding = -size % sizeof zeros;
  const Header header = { time_ns, rank, (guint32) (sizeof header + size + padding) };

  g_assert (size <= WEFT_SORTER_MAX_ITEM_BYTES);
  if (self->items->len >= self->run_bytes)
    close_run (self);
  g_array_append_val (self->offsets, self->items->len);
  g_byte_array_append (self->items, (const guint8 *) &header, sizeof header);
  g_byte_array_append (self->items, item, (guint) size);
  g_byte_array_append (self->items, zeros, padding);
}

static gboolean
holds_item (const Run *run)
{
  return run->filled - run->at >= sizeof (Header)
         && run->filled - run->at >= header_at (run->window, run->at)->size;
}

static gboolean
enqueue (const WeftSorter *self, GSequence *queue, Run *run, GError **error)
{
  if (run->offset == run->end)
    return TRUE;
  if (!holds_item (run))
    {
      const gssize n = pread (fileno (self->scratch), run->window, WINDOW_BYTES, run->offset);

      run->at = 0;
      run->filled = (gsize) MAX (n, 0);
      if (!holds_item (run))
        return weft_fail_errno (error, "cannot read a temporary file");
    }
  g_sequence_insert_sorted (queue, run, compare_runs, NULL);
  return TRUE;
}

gboolean
weft_sorter_drain (WeftSorter *self, WeftSortedFunc func, gpointer data, GError **error)
{
  g_autoptr (GSequence) queue = g_sequence_new (NULL);
  gboolean ok = TRUE;

  close_run (self);
  errno = self->write_errno;
  if (self->write_errno != 0 || fflush (self->scratch) != 0)
    return weft_fail_errno (error, "cannot write a temporary file");
  for (guint i = 0; ok && i < self->runs->len; i++)
    {
      Run *run = &g_array_index (self->runs, Run, i);

      run->window = g_malloc (WINDOW_BYTES);
      ok = enqueue (self, queue, run, error);
    }
  while (ok && !g_sequence_is_empty (queue))
    {
      GSequenceIter *first = g_sequence_get_begin_iter (queue);
      Run *run = g_sequence_get (first);
      Header *header = header_at (run->window, run->at);

      g_sequence_remove (first);
      run->at += header->size;
      run->offset += header->size;
      ok = func (data, header->time_ns, header + 1, error) && enqueue (self, queue, run, error);
    }
  return ok;
}
