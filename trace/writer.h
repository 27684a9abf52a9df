/* Writes a recording: sends each record to its part and keeps time in order across the parts. */
#pragma once

#include "trace/chunk.h"
#include "trace/reader-limits.h"
#include "trace/store.h"

typedef struct WeftWriter WeftWriter;

/* Returns: (transfer full): a writer whose files have no names until weft_writer_publish(), so a
 * recording that never starts leaves nothing behind and disturbs no earlier one. */
WeftWriter *weft_writer_new (const char *name, GError **error);
/* Without weft_writer_close(), the files stay as a killed collector would leave them. */
void weft_writer_free (WeftWriter *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftWriter, weft_writer_free)

/* Keeps an earlier recording as NAME.old.* and gives the files their names. */
gboolean weft_writer_publish (WeftWriter *self, GError **error);
/* Adds NAME.events.trace, which its records need, unless it is there. @names are all the providers so far. */
gboolean weft_writer_add_providers (WeftWriter *self, const char *names, GError **error);
/* Sets time 0. Call it once, before the first event. */
void weft_writer_begin (WeftWriter *self, gint64 start_ns);

/* These cannot fail: the next flush reports a write error. An event older than the last is moved up to it. */
void weft_writer_put (WeftWriter *self, const WeftRecord *record);
/* With a window, the caller must have told the store which definitions these use. */
void weft_writer_put_encoded (WeftWriter *self, const WeftEncodedEvent *events, gsize n_events);
void weft_writer_set_text (WeftWriter *self, const char *key, const char *value);
void weft_writer_set_number (WeftWriter *self, const char *key, gint64 value);
void weft_writer_add_limit (WeftWriter *self, const char *sentence);

/* Puts everything on disk, stating that all events before @until_ns are in. */
gboolean weft_writer_flush (WeftWriter *self, gint64 until_ns, GError **error);
/* Call right after a flush: the events that follow restate every thread. */
void weft_writer_mark_keyframe (WeftWriter *self);
gboolean weft_writer_close (WeftWriter *self, gint64 end_ns, GError **error);

/* Bytes on disk or in the window, and events put, so far. */
guint64 weft_writer_size (const WeftWriter *self);
guint64 weft_writer_n_events (const WeftWriter *self);
/* What the next flush has to write, before compression. */
guint64 weft_writer_n_pending_bytes (const WeftWriter *self);
/* Returns: (transfer none): the figures of one of its parts. */
const WeftPartTally *weft_writer_tally (const WeftWriter *self, WeftPart part);
/* Returns: (transfer none): the descriptor of the main part. */
int weft_writer_fd (const WeftWriter *self);

/* Makes it a flight recorder: it keeps about the last @length_ns, in at most about @max_bytes of memory, and
 * the files get them when it is closed. Call it before anything is put. */
void weft_writer_keep_window (WeftWriter *self, gint64 length_ns, guint64 max_bytes);
/* Also keeps the definitions in memory, as a window does. Call it before anything is put. */
void weft_writer_keep_definitions (WeftWriter *self);
/* Returns: (transfer none): those definitions, or NULL. */
WeftStore *weft_writer_store (const WeftWriter *self);
gboolean weft_writer_has_window (const WeftWriter *self);
/* Where a snapshot would begin. */
gint64 weft_writer_begin_ns (const WeftWriter *self);
/* Whether a window needs one; call it after weft_writer_begin(). */
gboolean weft_writer_wants_keyframe (const WeftWriter *self, gint64 now_ns);
/* Drops the definitions that the window does not use and that nothing has used since the sweep before.
 * Returns FALSE, having done nothing, while a snapshot is being made. */
gboolean weft_writer_sweep (WeftWriter *self);
