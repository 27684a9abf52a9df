#include "trace/part-reader.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/reader-limits.h"
#include "trace/util/error.h"

struct WeftPartReader
{
  char *path;
  int fd;
  guint64 size;
  WeftFileHeader header;
  GByteArray *stored; /* the last payload that was read */
  GArray *chunks;
  gboolean damaged;
  gboolean closed;
};

static gboolean
read_at (const WeftPartReader *self, guint64 offset, void *out, gsize size)
{
  return size == 0 || pread (self->fd, out, size, (off_t) offset) == (ssize_t) size;
}

static gboolean
check_file_header (WeftPartReader *self, WeftPart part, GError **error)
{
  const WeftFileHeader *header = &self->header;

  if (!read_at (self, 0, &self->header, sizeof self->header)
      || memcmp (header->magic, WEFT_FILE_MAGIC, sizeof header->magic) != 0)
    return weft_fail (error, WEFT_ERROR_CORRUPT,
                      "%s is not part of a Weft recording; make one with `weft record`", self->path);
  if (header->major > WEFT_FORMAT_MAJOR)
    return weft_fail (error, WEFT_ERROR_CORRUPT,
                      "%s has format version %u, newer than the %u that this Weft reads; upgrade Weft",
                      self->path, header->major, WEFT_FORMAT_MAJOR);
  if (header->crc != weft_header_crc (header) || header->byte_order != WEFT_LITTLE_ENDIAN)
    return weft_fail (error, WEFT_ERROR_CORRUPT, "the header of %s is damaged; get a fresh copy", self->path);
  if (header->part != part)
    return weft_fail (error, WEFT_ERROR_CORRUPT,
                      "%s holds another part of a recording; give the files their original endings",
                      self->path);
  return TRUE;
}

static gboolean
read_chunk_header (const WeftPartReader *self, guint64 offset, WeftChunkHeader *header)
{
  return read_at (self, offset, header, sizeof *header)
         && memcmp (header->magic, WEFT_CHUNK_MAGIC, sizeof header->magic) == 0
         && header->crc == weft_header_crc (header) && header->stored_bytes <= WEFT_MAX_CHUNK_BYTES
         && (guint64) header->times_bytes + header->bodies_bytes <= WEFT_MAX_CHUNK_BYTES
         && header->begin_ns >= 0 && header->begin_ns <= header->end_ns && header->end_ns <= WEFT_MAX_TIME_NS;
}

static gboolean
read_payload (WeftPartReader *self, const WeftChunk *chunk)
{
  const GByteArray *stored = g_byte_array_set_size (self->stored, chunk->header.stored_bytes);

  return read_at (self, chunk->offset, stored->data, stored->len)
         && weft_crc (stored->data, stored->len) == chunk->header.payload_crc;
}

/* Returns the offset of the next chunk magic from @offset on, or the file's size. */
static guint64
find_magic (const WeftPartReader *self, guint64 offset)
{
  const gsize magic_size = strlen (WEFT_CHUNK_MAGIC);
  char window[512];
  ssize_t n;

  while ((n = pread (self->fd, window, sizeof window, (off_t) offset)) >= (ssize_t) magic_size)
    {
      const char *found = memmem (window, (gsize) n, WEFT_CHUNK_MAGIC, magic_size);

      if (found != NULL)
        return offset + (guint64) (found - window);
      offset += (gsize) n - (magic_size - 1);
    }
  return self->size;
}

static void
index_chunks (WeftPartReader *self)
{
  guint64 offset = sizeof (WeftFileHeader);
  guint32 expected = 0;
  gint64 reached_ns = 0;

  /* A chunk that the file's end cuts off is not damage: it is how an open or killed recording looks. */
  while (offset + sizeof (WeftChunkHeader) <= self->size && !self->closed)
    {
      WeftChunk chunk = { .offset = offset + sizeof (WeftChunkHeader) };

      if (!read_chunk_header (self, offset, &chunk.header))
        {
          self->damaged = TRUE;
          offset = find_magic (self, offset + 1);
          continue;
        }
      offset = chunk.offset + chunk.header.stored_bytes;
      if (offset > self->size)
        return;
      if (chunk.header.sequence < expected || chunk.header.begin_ns < reached_ns
          || !read_payload (self, &chunk))
        {
          self->damaged = TRUE;
          continue;
        }
      chunk.follows_hole = chunk.header.sequence != expected;
      self->damaged |= chunk.follows_hole;
      self->closed = chunk.header.kind == WEFT_CHUNK_END;
      expected = chunk.header.sequence + 1;
      reached_ns = chunk.header.end_ns;
      g_array_append_val (self->chunks, chunk);
    }
  self->damaged |= self->closed && offset != self->size;
}

WeftPartReader *
weft_part_reader_open (const char *path, WeftPart part, GError **error)
{
  g_autoptr (WeftPartReader) self = g_new0 (WeftPartReader, 1);
  struct stat info;

  self->path = g_strdup (path);
  self->chunks = g_array_new (FALSE, FALSE, sizeof (WeftChunk));
  self->stored = g_byte_array_sized_new (1);
  self->fd = open (path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (self->fd < 0 || fstat (self->fd, &info) != 0)
    {
      weft_fail (
          error, WEFT_ERROR_FAILED,
          "cannot open %s (%s); a recording is NAME.weft, NAME.app.trace and NAME.krn.trace in one folder",
          path, g_strerror (errno));
      return NULL;
    }
  self->size = (guint64) info.st_size;
  if (!check_file_header (self, part, error))
    return NULL;

  index_chunks (self);
  return g_steal_pointer (&self);
}

void
weft_part_reader_free (WeftPartReader *self)
{
  if (self == NULL)
    return;
  if (self->fd >= 0)
    close (self->fd);
  g_byte_array_unref (self->stored);
  g_array_unref (self->chunks);
  g_free (self->path);
  g_free (self);
}

const char *
weft_part_reader_path (const WeftPartReader *self)
{
  return self->path;
}

const guint8 *
weft_part_reader_id (const WeftPartReader *self)
{
  return self->header.id;
}

const GArray *
weft_part_reader_chunks (const WeftPartReader *self)
{
  return self->chunks;
}

gboolean
weft_part_reader_is_damaged (const WeftPartReader *self)
{
  return self->damaged;
}

gboolean
weft_part_reader_is_closed (const WeftPartReader *self)
{
  return self->closed;
}

gboolean
weft_part_reader_unpack (WeftPartReader *self, const WeftChunk *chunk, gint64 origin_ns,
                         WeftChunkCursor *cursor, GError **error)
{
  return (read_payload (self, chunk)
          && weft_chunk_cursor_unpack (cursor, &chunk->header, self->stored->data, origin_ns))
         || weft_fail (error, WEFT_ERROR_CORRUPT,
                       "%s: the chunk at byte %" G_GUINT64_FORMAT " cannot be unpacked", self->path,
                       chunk->offset - sizeof chunk->header);
}

void
weft_part_reader_locate_error (const WeftPartReader *self, const WeftChunk *chunk, GError **error)
{
  g_prefix_error (error, "%s, byte %" G_GUINT64_FORMAT ": ", self->path, chunk->offset);
}

gboolean
weft_part_reader_visit_definitions (WeftPartReader *self, WeftDefinitionFunc visit, gpointer data,
                                    GError **error)
{
  g_auto (WeftChunkCursor) cursor = { 0 };
  WeftRecord record;

  for (guint i = 0; i < self->chunks->len; i++)
    {
      const WeftChunk *chunk = &g_array_index (self->chunks, WeftChunk, i);

      if (chunk->header.kind != WEFT_CHUNK_DICTIONARY)
        continue;
      if (!weft_part_reader_unpack (self, chunk, 0, &cursor, error))
        return FALSE;
      for (const guint8 *body = cursor.body; body != cursor.bodies_end; body = cursor.body)
        {
          if (weft_chunk_cursor_read (&cursor, &record, 1, error) == 0)
            {
              weft_part_reader_locate_error (self, chunk, error);
              return FALSE;
            }
          if (!visit (data, &record, body, (gsize) (cursor.body - body), error))
            return FALSE;
        }
    }
  return TRUE;
}
