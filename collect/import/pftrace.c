#include "collect/import/pftrace.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "collect/import/pftrace-events.h"
#include "trace/util/error.h"
#include "trace/util/pftrace-fields.h"

#define PACKET_TAG (PF_TRACE_PACKET << 3 | 2)
#define SNIFF_BYTES 64
#define MAX_VARINT_BYTES 10
#define PIECE_BYTES 65536

struct WeftPftrace
{
  const WeftImportRequest *request;
  WeftPftraceEvents *events;
  GByteArray *outer; /* the beginning of a packet */
  GByteArray *inner; /* the same, within a compressed one */
  guint64 n_unpacked;
  guint64 max_bytes;
  guint8 piece[PIECE_BYTES];
};

/* A packet's tag is also a line feed, so look for a byte that no text has. */
gboolean
weft_pftrace_matches (const char *bytes, gsize size)
{
  for (gsize i = 1; i < MIN (size, SNIFF_BYTES) && bytes[0] == PACKET_TAG; i++)
    if (g_ascii_iscntrl (bytes[i]) && !g_ascii_isspace (bytes[i]) && bytes[i] != '\033')
      return TRUE;
  return FALSE;
}

WeftPftrace *
weft_pftrace_new (const WeftImportRequest *request, WeftSurvey *survey, FILE *scratch)
{
  WeftPftrace *self = g_new0 (WeftPftrace, 1);

  self->request = request;
  self->events = weft_pftrace_events_new (request, survey, scratch);
  self->outer = g_byte_array_new ();
  self->inner = g_byte_array_new ();
  return self;
}

void
weft_pftrace_free (WeftPftrace *self)
{
  if (self == NULL)
    return;
  weft_pftrace_events_free (self->events);
  g_byte_array_unref (self->outer);
  g_byte_array_unref (self->inner);
  g_free (self);
}

static gboolean
refuse (const WeftPftrace *self, GError **error)
{
  return weft_fail (error, WEFT_ERROR_CORRUPT, "%s is a damaged Perfetto trace; copy or record it again",
                    self->request->label);
}

/* Sets @packet, and moves @from past it, if it is whole. */
static gboolean
cut_packet (const WeftPftrace *self, WeftBytes *from, WeftBytes *packet, GError **error)
{
  WeftBytes rest;
  guint64 size;

  *packet = (WeftBytes){ NULL };
  if (from->size == 0)
    return TRUE;
  if (*from->at != PACKET_TAG)
    return refuse (self, error);
  rest = (WeftBytes){ from->at + 1, from->size - 1 };
  if (!weft_wire_read_varint (&rest, &size))
    return rest.size < MAX_VARINT_BYTES || refuse (self, error);
  if (size <= rest.size)
    {
      *packet = (WeftBytes){ rest.at, size };
      *from = (WeftBytes){ rest.at + size, rest.size - size };
    }
  return weft_import_allows (self->request, WEFT_BOUND_PACKET_BYTES, size, error);
}

static gboolean
read_packet (WeftPftrace *self, WeftBytes packet, GError **error)
{
  weft_pftrace_events_read (self->events, packet);
  return weft_import_allows (self->request, WEFT_BOUND_THREADS, weft_pftrace_events_n_threads (self->events),
                             error)
         && weft_bounds_check_unpacked (self->n_unpacked + weft_pftrace_events_size (self->events),
                                        self->max_bytes, self->request->label, error);
}

/* Takes what was just unpacked. Perfetto never compresses a packet twice. */
static gboolean
take_piece (WeftPftrace *self, gsize size, GError **error)
{
  WeftBytes rest, packet;
  gboolean ok;

  self->n_unpacked += size;
  g_byte_array_append (self->inner, self->piece, (guint) size);
  rest = (WeftBytes){ self->inner->data, self->inner->len };
  while ((ok = cut_packet (self, &rest, &packet, error)) && packet.at != NULL)
    if (!read_packet (self, packet, error))
      return FALSE;
  if (rest.size < self->inner->len)
    g_byte_array_remove_range (self->inner, 0, self->inner->len - (guint) rest.size);
  return ok;
}

static gboolean
unpack_deflate (WeftPftrace *self, WeftBytes bytes, GError **error)
{
  z_stream stream = { .next_in = bytes.at, .avail_in = (uInt) bytes.size };
  int status = inflateInit (&stream);
  gboolean ok = TRUE;

  while (ok && status == Z_OK)
    {
      stream.next_out = self->piece;
      stream.avail_out = PIECE_BYTES;
      status = inflate (&stream, Z_NO_FLUSH);
      ok = take_piece (self, PIECE_BYTES - stream.avail_out, error);
    }
  inflateEnd (&stream);
  return ok && ((status == Z_STREAM_END && self->inner->len == 0) || refuse (self, error));
}

static gboolean
unpack_zstd (WeftPftrace *self, WeftBytes bytes, GError **error)
{
  ZSTD_DCtx *context = ZSTD_createDCtx ();
  ZSTD_inBuffer in = { bytes.at, bytes.size, 0 };
  ZSTD_outBuffer out;
  size_t status;
  gboolean ok;

  do
    {
      out = (ZSTD_outBuffer){ self->piece, PIECE_BYTES, 0 };
      status = ZSTD_decompressStream (context, &out, &in);
      ok = ZSTD_isError (status) ? refuse (self, error) : take_piece (self, out.pos, error);
    }
  while (ok && (in.pos < in.size || (status != 0 && out.pos == out.size)));
  ZSTD_freeDCtx (context);
  return ok && ((status == 0 && self->inner->len == 0) || refuse (self, error));
}

static gboolean
take_packet (WeftPftrace *self, WeftBytes packet, GError **error)
{
  WeftField field;

  for (WeftBytes rest = packet; weft_wire_read_field (&rest, &field);)
    {
      if (field.number == PF_PACKET_DEFLATED_PACKETS)
        return unpack_deflate (self, field.bytes, error);
      if (field.number == PF_PACKET_ZSTD_PACKETS)
        return unpack_zstd (self, field.bytes, error);
    }
  return read_packet (self, packet, error);
}

gboolean
weft_pftrace_feed (WeftPftrace *self, const char *bytes, gsize size, guint64 max_bytes, GError **error)
{
  WeftBytes rest, packet;
  gboolean ok;

  self->max_bytes = max_bytes;
  g_byte_array_append (self->outer, (const guint8 *) bytes, (guint) size);
  rest = (WeftBytes){ self->outer->data, self->outer->len };
  while ((ok = cut_packet (self, &rest, &packet, error)) && packet.at != NULL)
    if (!take_packet (self, packet, error))
      return FALSE;
  if (rest.size < self->outer->len)
    g_byte_array_remove_range (self->outer, 0, self->outer->len - (guint) rest.size);
  return ok;
}

gboolean
weft_pftrace_finish (WeftPftrace *self, GError **error)
{
  return weft_pftrace_events_finish (self->events, self->outer->len > 0, error);
}
