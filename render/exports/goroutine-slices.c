#include "render/exports/goroutine-slices.h"

#include "render/exports/exports.h"
#include "render/words/findings.h"

GArray *
weft_go_slices_new (const WeftTimeline *timeline, const WeftGoSite *site)
{
  const gint64 from_ns = weft_timeline_from_ns (timeline);
  const gint64 length_ns = weft_timeline_to_ns (timeline) - from_ns;
  const double bin_ns = (double) length_ns / WEFT_GO_N_BINS;
  GArray *slices = g_array_new (FALSE, FALSE, sizeof (WeftGoSlice));

  for (guint first = 0, end = 0; first < WEFT_GO_N_BINS; first = ++end)
    {
      double time_ns = 0, watched_ns = 0;

      for (; end < WEFT_GO_N_BINS && site->bins[end] > 0; end++)
        {
          time_ns += site->bins[end];
          watched_ns += site->group->process->bins[end];
        }
      if (end > first)
        g_array_append_vals (
            slices,
            &(WeftGoSlice){ from_ns + (gint64) (first * bin_ns),
                            from_ns + (end < WEFT_GO_N_BINS ? (gint64) (end * bin_ns) : length_ns),
                            time_ns / MAX (watched_ns, 1) },
            1);
    }
  return slices;
}

char *
weft_go_slices_name_track (const WeftGoSite *site)
{
  g_autofree char *group = weft_phrase_go_group (site->group);

  return g_strdup_printf ("goroutines %s (sampled)", group);
}

char *
weft_go_slices_name (const WeftGoSite *site)
{
  g_autofree char *wait = site->state != WEFT_STATE_RUNNING && site->state != WEFT_STATE_READY
                              ? weft_export_name_wait (&site->cause)
                              : NULL;

  return g_strconcat (weft_state_name (site->state), wait != NULL ? ": " : NULL, wait, NULL);
}
