/* The events of all parts as one stream in time order. The lower part goes first at equal times. */
#pragma once

#include "trace/recording.h"

typedef struct WeftMerge WeftMerge;

WeftMerge *weft_merge_new (WeftRecording *recording);
void weft_merge_free (WeftMerge *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftMerge, weft_merge_free)

/* Points @records at the next events, which last until the next call. Returns their number: 0 at the end, or
 * with @error set. */
guint weft_merge_read (WeftMerge *self, const WeftRecord **records, GError **error);
