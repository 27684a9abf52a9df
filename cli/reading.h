/* A recording, opened and analysed, for every command that reads one. */
#pragma once

#include "analyze/findings/diagnosis.h"
#include "cli/progress.h"

/* It owns all three. A terminal shows the progress of long runs of its timeline. */
typedef struct
{
  WeftRecording *recording;
  WeftTimeline *timeline;
  WeftDiagnosis *diagnosis;
  WeftProgressBar bar;
} WeftReading;

/* @path is NAME or any of its files. Returns: (transfer full): NULL with @error set on failure. */
WeftReading *weft_reading_new (const char *path, const WeftFilter *filter, GError **error);
/* The same, to compare with @other, which has the same filter: equal names get equal placeholders. */
WeftReading *weft_reading_new_beside (const char *path, const WeftFilter *filter, const WeftReading *other,
                                      GError **error);
/* A reading lasts until its command ends, so its memory is left to the exit, but for a leak checker. */
void weft_reading_free (WeftReading *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftReading, weft_reading_free)

/* The recording alone, with as much hidden as @filter says. Returns: (transfer full): as above. */
WeftRecording *weft_reading_open (const char *path, const WeftFilter *filter, GError **error);

/* For the outputs that have no place to say so themselves. */
void weft_reading_warn_if_incomplete (const WeftRecording *recording);
