/* Packs records into the chunks of one file. */
#pragma once

#include "trace/reader-limits.h"
#include "trace/util/output.h"
#include "trace/window.h"

typedef struct WeftPartWriter WeftPartWriter;

/* Takes @output, even when it fails. Returns: (transfer full): a writer, or NULL with @error set. */
WeftPartWriter *weft_part_writer_new (WeftOutput *output, WeftPart part, const guint8 *id, GError **error);
void weft_part_writer_free (WeftPartWriter *self);

gboolean weft_part_writer_publish (WeftPartWriter *self, GError **error);
void weft_part_writer_begin (WeftPartWriter *self, gint64 start_ns);
void weft_part_writer_define (WeftPartWriter *self, const WeftRecord *record);
/* @time_ns must not run backwards. */
void weft_part_writer_append (WeftPartWriter *self, const WeftRecord *record, gint64 time_ns);
/* Appends @events until one is for another part or the chunk is full, and returns how many. None comes before
 * @time_ns, which becomes the time of the last. */
gsize weft_part_writer_append_run (WeftPartWriter *self, const WeftEncodedEvent *events, gsize n_events,
                                   gint64 *time_ns);
gboolean weft_part_writer_is_full (const WeftPartWriter *self);

gboolean weft_part_writer_flush_definitions (WeftPartWriter *self, GError **error);
/* Writes a chunk even without events, since it also says that nothing else happened before @until_ns. */
gboolean weft_part_writer_flush_events (WeftPartWriter *self, gint64 until_ns, guint16 flags, GError **error);
gboolean weft_part_writer_end (WeftPartWriter *self, gint64 end_ns, GError **error);
guint64 weft_part_writer_size (const WeftPartWriter *self);
const WeftPartTally *weft_part_writer_tally (const WeftPartWriter *self);
gsize weft_part_writer_n_pending_bytes (const WeftPartWriter *self);
int weft_part_writer_fd (const WeftPartWriter *self);

/* From now on chunks go to @window instead of the file. */
void weft_part_writer_divert (WeftPartWriter *self, WeftWindow *window);
/* Appends a chunk of another recording, after the definitions so far. */
gboolean weft_part_writer_copy_chunk (WeftPartWriter *self, const WeftChunkHeader *header,
                                      const guint8 *payload, GError **error);
/* Appends the @body of a definition as another recording stores it. */
gboolean weft_part_writer_copy_definition (WeftPartWriter *self, const guint8 *body, gsize size,
                                           GError **error);
