#include "render/picture/model/goroutine-lanes.h"

#include "analyze/stacks/call-site.h"
#include "render/words/findings.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

#define MIN_LANES 3 /* idle groups fill up to this many */

WeftStateColor
weft_go_site_color (const WeftGoSite *site)
{
  return site->is_harmless                   ? WEFT_STATE_COLOR_IDLE
         : site->state == WEFT_STATE_RUNNING ? WEFT_STATE_COLOR_RUNNING
                                             : weft_state_color_of_purpose (site->purpose);
}

WeftGoBins *
weft_go_bins_new (const WeftGoGroup *group)
{
  WeftGoBins *self = g_new0 (WeftGoBins, 1);

  self->peak = 1;
  for (guint i = 0; i < group->sites->len; i++)
    for (guint bin = 0; bin < WEFT_GO_N_BINS; bin++)
      {
        const WeftGoSite *site = group->sites->pdata[i];
        const double count = site->bins[bin] / MAX (group->process->bins[bin], 1);

        self->counts[bin][weft_go_site_color (site)] += count;
        self->busy[bin] += weft_go_site_color (site) == WEFT_STATE_COLOR_IDLE ? 0 : count;
        self->peak = MAX (self->peak, self->busy[bin]);
      }
  return self;
}

static char *
phrase_mean_count (double count)
{
  return count < WEFT_MOST
             ? g_strdup ("now and then")
             : weft_phrase_count ((guint64) (MIN (count, G_MAXINT) + 0.5), "goroutine", "goroutines");
}

static void
add_lane (WeftGoLanes *self, const WeftGoGroup *group, const WeftFinding *top, gboolean is_shown)
{
  g_autofree char *name = weft_phrase_go_group (group);
  /* The start of an import path says least. */
  const WeftGoLane lane = { group, g_strdup (weft_base_name (name)),
                            phrase_mean_count (weft_go_mean_count (group->process, group->alive_ns)),
                            top != NULL && top->go_site != NULL && top->go.consumer == group };

  g_array_insert_val (self->lanes, is_shown ? self->n_shown++ : self->lanes->len, lane);
}

static void
clear_lane (gpointer data)
{
  g_free (((WeftGoLane *) data)->name);
  g_free (((WeftGoLane *) data)->size);
}

static gboolean
is_in_finding (const WeftGoGroup *group, const WeftFinding *top)
{
  return top != NULL && top->go_site != NULL && (top->go_site->group == group || top->go.consumer == group);
}

WeftGoLanes *
weft_go_lanes_new (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *groups = diagnosis->goroutines->groups;
  const WeftFinding *top = weft_top_finding (diagnosis);
  g_autofree char *others = NULL;
  g_autofree char *samples = NULL;
  double n_others = 0;
  WeftGoLanes *self;

  if (groups->len == 0)
    return NULL;
  self = g_new0 (WeftGoLanes, 1);
  self->lanes = g_array_new (FALSE, FALSE, sizeof (WeftGoLane));
  g_array_set_clear_func (self->lanes, clear_lane);
  for (guint i = 0; i < groups->len; i++)
    if (is_in_finding (groups->pdata[i], top))
      add_lane (self, groups->pdata[i], top, TRUE);
  for (guint i = 0; i < groups->len; i++)
    {
      const WeftGoGroup *group = groups->pdata[i];
      const gint64 watched_ns = group->process->watched_ns;
      const gboolean counts = !group->is_runtime || WEFT_IS (WEFT_LITTLE, group->working_ns, watched_ns);
      const gboolean fits =
          self->n_shown
          < (WEFT_IS (WEFT_NEGLIGIBLE, group->working_ns, watched_ns) ? WEFT_GO_MAX_SHOWN_LANES : MIN_LANES);

      if (is_in_finding (group, top))
        continue;
      add_lane (self, group, top, counts && fits);
      n_others += counts && !fits ? weft_go_mean_count (group->process, group->alive_ns) : 0;
    }
  others = weft_text_count ((guint64) (MIN (n_others, G_MAXINT) + 0.5));
  samples =
      weft_phrase_count (((const WeftGoGroup *) groups->pdata[0])->process->n_samples, "sample", "samples");
  self->caption =
      g_strconcat ("A lane for each start function, stacked by what its goroutines do in ", samples, ".",
                   n_others >= WEFT_MOST ? " Not shown: " : NULL, others, " more.", NULL);
  return self;
}

void
weft_go_lanes_free (WeftGoLanes *self)
{
  if (self == NULL)
    return;
  g_array_unref (self->lanes);
  g_free (self->caption);
  g_free (self);
}
