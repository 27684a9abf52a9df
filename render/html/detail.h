/* Where a page that cannot hold every bar keeps them, and the steps in which it sums the rest. */
#pragma once

#include <stdio.h>

#include "analyze/findings/diagnosis.h"

#define WEFT_NOT_SUMMED (-1)

typedef struct WeftDetail WeftDetail;

WeftDetail *weft_detail_new (const WeftTimeline *timeline);
void weft_detail_free (WeftDetail *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftDetail, weft_detail_free)

/* Tell it of each entry's end, and then have it choose once. */
void weft_detail_count (WeftDetail *self, gint64 end_ns);
/* Keeps up to @n_entries around the WeftFindings, and cuts the range into about @n_steps for the others. */
void weft_detail_choose (WeftDetail *self, const GPtrArray *findings, guint64 n_entries, guint n_steps);

/* The start of the step in which something that ends at @end_ns is summed, or WEFT_NOT_SUMMED. */
gint64 weft_detail_find_step (const WeftDetail *self, gint64 end_ns);
/* Writes the member `steps` and a comma. */
void weft_detail_write (const WeftDetail *self, FILE *out);
