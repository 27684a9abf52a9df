/* Samples of goroutines as slices in time, for the exports that have tracks. */
#pragma once

#include "analyze/goroutines/goroutines.h"

/* A stretch in which the samples keep finding goroutines at one site. Its ends are those of the site's bins.
 */
typedef struct
{
  gint64 start_ns;
  gint64 end_ns;
  double mean_count;
} WeftGoSlice;

/* Returns: (transfer full): the WeftGoSlices of @site, in order. */
GArray *weft_go_slices_new (const WeftTimeline *timeline, const WeftGoSite *site);
/* Each returns: (transfer full): as in "goroutines main.serve (sampled)", and "sync: mutex". */
char *weft_go_slices_name_track (const WeftGoSite *site);
char *weft_go_slices_name (const WeftGoSite *site);
