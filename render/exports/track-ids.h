/* Viewers know a thread by its tid alone, so each later life of an id gets a made-up one. */
#pragma once

#include "analyze/timeline/timeline.h"

#define WEFT_FIRST_MADE_UP_ID 10000000 /* Linux's ids end at 4,194,304 */

typedef struct
{
  int pid; /* all is 0 for a thread that is not selected */
  int tid;
  char *name;
  char *process_name; /* only in the first thread of its process */
} WeftTrackId;

/* Counts the made-up ids in @next_id. Returns: (transfer full): WeftTrackIds, by the index of their threads.
 */
GArray *weft_track_ids_new (const WeftTimeline *timeline, int *next_id);
