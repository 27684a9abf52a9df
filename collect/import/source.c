#include "collect/import/source.h"

#include <archive.h>
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/util/error.h"

#define SNIFF_BYTES 64

typedef struct
{
  const char *magic;
  int (*support) (struct archive *archive);
} Compression;

/* Any other stream stays away from libarchive, which reads ahead and would hold up a live one. */
static const Compression compressions[] = {
  { "\x1f\x8b", archive_read_support_filter_gzip }, { "\x28\xb5\x2f\xfd", archive_read_support_filter_zstd },
  { "\3757zXZ", archive_read_support_filter_xz },   { "\x04\x22\x4d\x18", archive_read_support_filter_lz4 },
  { "BZh", archive_read_support_filter_bzip2 },
};

WeftSource *
weft_source_new (const WeftImportRequest *request, int fd)
{
  WeftSource *self = g_new0 (WeftSource, 1);
  struct stat status;

  self->request = request;
  self->fd = fd;
  if (fstat (fd, &status) == 0 && S_ISREG (status.st_mode))
    self->file_bytes = status.st_size;
  return self;
}

void
weft_source_free (WeftSource *self)
{
  g_clear_pointer (&self->archive, archive_read_free);
  g_free (self);
}

gboolean
weft_source_check_not_stopped (const WeftSource *self, GError **error)
{
  return !self->is_stopped || weft_fail (error, WEFT_ERROR_FAILED, "interrupted; nothing was written");
}

guint64
weft_source_allowance (const WeftSource *self)
{
  return self->max_bytes != 0 ? self->max_bytes : WEFT_UNPACKED_BYTES (0) + 2048 * self->n_read;
}

double
weft_source_share (const WeftSource *self)
{
  return self->file_bytes > 0 ? (double) self->n_read / (double) self->file_bytes : -1;
}

static gssize
read_stoppably (WeftSource *self, char *buffer, gsize size)
{
  struct pollfd entries[] = { { self->fd, POLLIN, 0 }, { self->request->stop_fd, POLLIN, 0 } };
  gssize n;

  do
    {
      n = poll (entries, G_N_ELEMENTS (entries), -1);
      self->is_stopped |= entries[1].revents != 0;
      if (n >= 0)
        n = self->is_stopped ? 0 : read (self->fd, buffer, size);
    }
  while (n < 0 && (errno == EINTR || errno == EAGAIN));
  self->n_read += (guint64) MAX (n, 0);
  return n;
}

static la_ssize_t
feed_archive (struct archive *archive, void *data, const void **bytes)
{
  WeftSource *self = data;
  const gssize n =
      self->n_packed > 0 ? (gssize) self->n_packed : read_stoppably (self, self->packed, sizeof self->packed);

  if (n < 0)
    archive_set_error (archive, errno, "%s", g_strerror (errno));
  self->n_packed = 0;
  *bytes = self->packed;
  return n;
}

static gboolean
blame_archive (const WeftSource *self, GError **error)
{
  const char *reason = archive_error_string (self->archive);

  return weft_source_check_not_stopped (self, error)
         && weft_fail (error, WEFT_ERROR_CORRUPT,
                       "%s is compressed, but cannot be unpacked (%s); copy or compress it again",
                       self->request->label, reason != NULL ? reason : "it is cut short or damaged");
}

/* Adds to the buffer. */
static gssize
fill (WeftSource *self, GError **error)
{
  char *end = self->buffer + self->size;
  const gsize room = sizeof self->buffer - self->size;
  const gssize n =
      self->archive != NULL ? archive_read_data (self->archive, end, room) : read_stoppably (self, end, room);

  if (n < 0)
    {
      if (self->archive != NULL)
        blame_archive (self, error);
      else
        weft_fail_errno (error, "cannot read %s", self->request->label);
      return -1;
    }
  self->size += (gsize) n;
  self->n_given += (guint64) n;
  return weft_bounds_check_unpacked (self->n_given, weft_source_allowance (self), self->request->label, error)
             ? n
             : -1;
}

gssize
weft_source_next (WeftSource *self, GError **error)
{
  self->size = 0;
  return fill (self, error);
}

static gboolean
sniff (WeftSource *self, GError **error)
{
  gssize n = 1;

  while (self->size < SNIFF_BYTES && n > 0)
    n = fill (self, error);
  return n >= 0 && weft_source_check_not_stopped (self, error)
         && (self->size > 0
             || weft_fail (error, WEFT_ERROR_CORRUPT, "%s is empty; check the command that wrote it",
                           self->request->label));
}

static gboolean
unpack (WeftSource *self, const Compression *compression, GError **error)
{
  struct archive_entry *entry;
  int status;

  memcpy (self->packed, self->buffer, self->size);
  self->n_packed = self->size;
  self->size = 0;
  self->archive = archive_read_new ();
  compression->support (self->archive);
  archive_read_support_format_raw (self->archive);
  archive_read_support_format_empty (self->archive);
  status = archive_read_open (self->archive, self, NULL, feed_archive, NULL);
  if (status == ARCHIVE_OK)
    status = archive_read_next_header (self->archive, &entry);
  if (status == ARCHIVE_EOF)
    return weft_fail (error, WEFT_ERROR_CORRUPT, "%s unpacks to nothing; check the command that wrote it",
                      self->request->label);
  if (status != ARCHIVE_OK || archive_filter_code (self->archive, 0) == ARCHIVE_FILTER_NONE)
    return blame_archive (self, error);
  return sniff (self, error);
}

gboolean
weft_source_begin (WeftSource *self, GError **error)
{
  if (!sniff (self, error))
    return FALSE;
  for (gsize i = 0; i < G_N_ELEMENTS (compressions); i++)
    if (g_str_has_prefix (self->buffer, compressions[i].magic))
      return unpack (self, &compressions[i], error);
  return TRUE;
}
