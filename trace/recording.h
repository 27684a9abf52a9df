/* An opened recording: its parts, properties, dictionary and gaps.
 * All times are nanoseconds from the start of the recording. */
#pragma once

#include "trace/dictionary.h"
#include "trace/part-reader.h"
#include "trace/reader-limits.h"

typedef struct WeftRecording WeftRecording;

/* A stretch in which scheduler events are missing. */
typedef struct
{
  gint64 begin_ns;
  gint64 end_ns;
} WeftGap;

/* A tracepoint's description, as the kernel gave it. Nothing has checked it. */
typedef struct
{
  guint64 name; /* a string */
  char text[];
} WeftEventFormat;

/* @path is NAME or any of its parts. Returns: (transfer full): whatever is intact, or NULL with @error set.
 */
WeftRecording *weft_recording_open (const char *path, GError **error);
void weft_recording_free (WeftRecording *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftRecording, weft_recording_free)

/* Undoes the eliding of a command that was stored whole, though nobody had asked for that. */
void weft_recording_reveal_command (WeftRecording *self);
/* Replaces the host, the command and every name with placeholders. Call it before anything else. */
void weft_recording_redact (WeftRecording *self);

/* The recording owns everything that these return. A missing property is "" or 0. */
const char *weft_recording_text (const WeftRecording *self, const char *key);
gint64 weft_recording_number (const WeftRecording *self, const char *key);
WeftDictionary *weft_recording_dictionary (const WeftRecording *self);
/* NULL if it was never defined. */
const WeftEventFormat *weft_recording_format (const WeftRecording *self, guint64 id);
/* Sentences: the collector's own, and one each for damage and for a missing end. */
const GPtrArray *weft_recording_limits (const WeftRecording *self);
/* WeftGaps in time order, apart from each other and inside the recording. Damaged chunks are among them. */
const GArray *weft_recording_gaps (const WeftRecording *self);
guint64 weft_recording_n_lost (const WeftRecording *self);
gint64 weft_recording_duration_ns (const WeftRecording *self);
gboolean weft_recording_is_complete (const WeftRecording *self);
/* Whether its collector has yet to write events, or was killed before it did. It then lasts no time. */
gboolean weft_recording_is_unbegun (const WeftRecording *self);
guint64 weft_recording_reader_limit (const WeftRecording *self, WeftDemand demand);
/* For readers that keep something for each record. Sets @error if @amount is too much for files of its size.
 */
gboolean weft_recording_allows (const WeftRecording *self, WeftDemand demand, guint64 amount, GError **error);

/* For streams: a part, which is NULL if there is none, and what time 0 is in its chunks. */
WeftPartReader *weft_recording_part (const WeftRecording *self, WeftPart part);
gint64 weft_recording_origin_ns (const WeftRecording *self);
