#include "render/html/goroutines.h"

#include "render/json/writer.h"
#include "render/picture/model/goroutine-lanes.h"
#include "render/words/words.h"

#define MAX_LANES 500
#define MAX_SITES 10 /* of one lane */

/* Zeros at the end are left out. */
static void
write_counts (const WeftGoGroup *group, FILE *out)
{
  g_autofree WeftGoBins *bins = weft_go_bins_new (group);

  fprintf (out, "\"peak\":%.2f,\"counts\":[", bins->peak);
  for (WeftStateColor color = 0; color < WEFT_N_STATE_COLORS; color++)
    {
      guint n_bins = WEFT_GO_N_BINS;

      while (n_bins > 0 && bins->counts[n_bins - 1][color] == 0)
        n_bins--;
      fputs (color > 0 ? ",[" : "[", out);
      for (guint i = 0; i < n_bins; i++)
        fprintf (out, "%s%.2f", i > 0 ? "," : "", bins->counts[i][color]);
      fputc (']', out);
    }
  fputs ("],", out);
}

static void
write_sites (const WeftGoGroup *group, WeftCatalog *catalog, FILE *out)
{
  g_autoptr (WeftWords) words = weft_words_new ();

  fprintf (out, "\"nSites\":%u,\"sites\":[", group->sites->len);
  for (guint i = 0; i < MIN (group->sites->len, MAX_SITES); i++)
    {
      const WeftGoSite *site = group->sites->pdata[i];
      const gboolean runs = site->state == WEFT_STATE_RUNNING;

      fputs (i > 0 ? ",{" : "{", out);
      weft_json_write_member (out, "what",
                              runs                              ? "runs"
                              : site->state == WEFT_STATE_READY ? "is ready to run"
                                                                : weft_say_waiting (words, &site->cause));
      fprintf (out, "\"color\":%d,\"stack\":%d,\"share\":%.6f}", (int) weft_go_site_color (site),
               weft_catalog_stack (catalog, runs ? NULL : site->stack),
               (double) site->total_ns / (double) MAX (group->alive_ns, 1));
    }
  fputc (']', out);
}

void
weft_html_goroutines_write (const WeftDiagnosis *diagnosis, WeftCatalog *catalog, FILE *out)
{
  g_autoptr (WeftGoLanes) all = weft_go_lanes_new (diagnosis);

  weft_json_write_member (out, "goroutinesCaption", all != NULL ? all->caption : "");
  fprintf (out, "\"goroutineBins\":%d,\"goroutines\":[", WEFT_GO_N_BINS);
  for (guint i = 0; all != NULL && i < MIN (all->lanes->len, MAX_LANES); i++)
    {
      const WeftGoLane *lane = &g_array_index (all->lanes, WeftGoLane, i);

      fputs (i > 0 ? ",{" : "{", out);
      weft_json_write_member (out, "name", lane->name);
      weft_json_write_member (out, "size", lane->size);
      fprintf (out, "\"mean\":%.2f,\"shown\":%s,\"culprit\":%s,",
               weft_go_mean_count (lane->group->process, lane->group->alive_ns),
               weft_json_boolean (i < all->n_shown), weft_json_boolean (lane->is_culprit));
      write_counts (lane->group, out);
      write_sites (lane->group, catalog, out);
      fputc ('}', out);
    }
  fputs ("],", out);
}
