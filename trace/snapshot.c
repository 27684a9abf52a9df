#include "trace/snapshot.h"

#include <unistd.h>

#include "trace/chunk-cursor.h"
#include "trace/util/error.h"
#include "trace/writer-private.h"

struct WeftSnapshot
{
  WeftWriter *source;
  WeftWriter *out;
  gint64 end_ns;
  GPtrArray *chunks;             /* the WeftHeldChunks of a window, or NULL */
  guint64 sizes[WEFT_MAX_PARTS]; /* without a window: how much of each file belongs to it */
};

static void
put (gpointer writer, const WeftRecord *record)
{
  weft_writer_put (writer, record);
}

WeftSnapshot *
weft_snapshot_new (WeftWriter *source, const int fds[WEFT_MAX_PARTS], GError **error)
{
  WeftWriter *out = weft_writer_new_for_fds (fds, source->n_parts, error);
  WeftSnapshot *self;

  if (out == NULL)
    return NULL;
  self = g_new (WeftSnapshot, 1);
  *self = (WeftSnapshot){ source, out, source->last_ns };
  source->n_snapshots++;
  for (WeftPart part = 0; part < out->n_parts; part++)
    self->sizes[part] = weft_part_writer_size (source->parts[part]);
  if (source->window != NULL)
    {
      self->chunks = weft_window_chunks (source->window);
      weft_window_export_notes (source->window, self->end_ns, put, out);
    }
  weft_writer_begin (out, weft_writer_begin_ns (source));
  return self;
}

void
weft_snapshot_free (WeftSnapshot *self)
{
  if (self == NULL)
    return;
  self->source->n_snapshots--;
  g_clear_pointer (&self->chunks, g_ptr_array_unref);
  weft_writer_free (self->out);
  g_free (self);
}

WeftWriter *
weft_snapshot_notes (const WeftSnapshot *self)
{
  return self->out;
}

void
weft_snapshot_take_names (WeftSnapshot *self)
{
  self->sizes[WEFT_PART_MAIN] = weft_part_writer_size (self->source->parts[WEFT_PART_MAIN]);
}

static gboolean
copy_part (WeftSnapshot *self, WeftPart part, GError **error)
{
  const int fd = weft_part_writer_fd (self->source->parts[part]);
  g_autofree guint8 *payload = g_malloc (WEFT_MAX_CHUNK_BYTES);
  WeftChunkHeader header;

  for (guint64 offset = sizeof (WeftFileHeader); offset < self->sizes[part];
       offset += sizeof header + header.stored_bytes)
    {
      if (pread (fd, &header, sizeof header, (off_t) offset) != sizeof header
          || header.crc != weft_header_crc (&header) || header.stored_bytes > WEFT_MAX_CHUNK_BYTES
          || pread (fd, payload, header.stored_bytes, (off_t) (offset + sizeof header))
                 != header.stored_bytes)
        return weft_fail (error, WEFT_ERROR_CORRUPT,
                          "the files of %s were changed while it was being recorded; start it again",
                          self->source->name);
      if (!weft_part_writer_copy_chunk (self->out->parts[part], &header, payload, error))
        return FALSE;
    }
  return TRUE;
}

/* The store also has what only the collector's caches and older segments used. */
static void
define_used (WeftSnapshot *self)
{
  g_autoptr (GHashTable) done = g_hash_table_new (NULL, NULL);
  g_auto (WeftChunkCursor) cursor = { 0 };

  for (guint i = 0; i < self->chunks->len; i++)
    {
      const WeftHeldChunk *chunk = self->chunks->pdata[i];
      const gboolean is_unpacked = weft_chunk_cursor_unpack (&cursor, &chunk->header, chunk->payload, 0);
      WeftRecord record;

      g_assert (is_unpacked);
      while (weft_chunk_cursor_read (&cursor, &record, 1, NULL) > 0)
        weft_store_export (self->source->store, &record, done, put, self->out);
    }
}

static gboolean
copy_window (WeftSnapshot *self, GError **error)
{
  define_used (self);
  for (guint i = 0; i < self->chunks->len; i++)
    {
      const WeftHeldChunk *chunk = self->chunks->pdata[i];

      if (!weft_part_writer_copy_chunk (self->out->parts[chunk->part], &chunk->header, chunk->payload, error))
        return FALSE;
    }
  return TRUE;
}

gboolean
weft_snapshot_write (WeftSnapshot *self, GError **error)
{
  if (self->chunks != NULL && !copy_window (self, error))
    return FALSE;
  for (WeftPart part = 0; self->chunks == NULL && part < self->out->n_parts; part++)
    if (!copy_part (self, part, error))
      return FALSE;
  return weft_writer_close (self->out, self->end_ns, error);
}

gboolean
weft_writer_save_window (WeftWriter *self, GError **error)
{
  g_autoptr (WeftSnapshot) snapshot = NULL;
  int fds[WEFT_MAX_PARTS] = { 0 };

  for (WeftPart part = 0; part < self->n_parts; part++)
    {
      fds[part] = weft_part_writer_fd (self->parts[part]);
      if (ftruncate (fds[part], 0) != 0 || lseek (fds[part], 0, SEEK_SET) != 0)
        return weft_fail_errno (error, "cannot write %s", self->name);
    }
  snapshot = weft_snapshot_new (self, fds, error);
  return snapshot != NULL && weft_snapshot_write (snapshot, error);
}
