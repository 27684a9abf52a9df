/* The bytes of a trace, piece by piece, and unpacked if the file is compressed. */
#pragma once

#include "collect/import/import.h"

#define WEFT_SOURCE_BUFFER_BYTES 65536
/* What a trace may unpack to: a fixed part, and one for each MiB of it. */
#define WEFT_UNPACKED_BYTES(n_mib) ((256 + 2048 * (guint64) (n_mib)) << 20)

typedef struct
{
  const WeftImportRequest *request;
  int fd;
  gint64 file_bytes; /* 0 for a stream */
  guint64 max_bytes; /* that it may give, or 0 for weft_source_allowance() */
  guint64 n_read;    /* from `fd` */
  guint64 n_given;
  gboolean is_stopped;
  struct archive *archive; /* NULL unless it is compressed */
  gsize n_packed;          /* what `packed` holds that the archive has not seen */
  gsize size;              /* of what `buffer` holds */
  char buffer[WEFT_SOURCE_BUFFER_BYTES];
  char packed[WEFT_SOURCE_BUFFER_BYTES];
} WeftSource;

/* The caller closes @fd. */
WeftSource *weft_source_new (const WeftImportRequest *request, int fd);
void weft_source_free (WeftSource *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftSource, weft_source_free)

/* Reads enough to tell the kind of trace by, and begins to unpack if need be. An empty one is an error. */
gboolean weft_source_begin (WeftSource *self, GError **error);
/* Reads the next piece. Returns its size: 0 at the end or on a stop, and -1 with @error set. */
gssize weft_source_next (WeftSource *self, GError **error);

gboolean weft_source_check_not_stopped (const WeftSource *self, GError **error);
/* The bytes that what has been read may unpack to. */
guint64 weft_source_allowance (const WeftSource *self);
/* The part that has been read, or -1 for a stream. */
double weft_source_share (const WeftSource *self);
