/* A lane for each group of goroutines with one start function, stacked by what they do. */
#include "analyze/stacks/call-site.h"
#include "render/picture/draw/stacked-area.h"
#include "render/picture/sections/sections.h"
#include "render/words/phrases.h"

#define MAX_LANES 8
#define MIN_LANES 3 /* idle groups fill up to this many */
#define SPACE_ABOVE 4
#define LANE_HEIGHT 28
#define LANE_PITCH 40
#define GAP 10
#define MAX_BOXES 400
#define IDLE_THINNING 4

typedef struct
{
  const WeftGoGroup *group;
  char *name;
  char *facts; /* how many there are, and where they mostly are */
  gboolean is_culprit;
  double color_ns[WEFT_N_STATE_COLORS];
} Lane;

typedef struct
{
  WeftSection section;
  WeftAxis axis;
  char *caption;
  guint n_lanes;
  Lane lanes[MAX_LANES];
} Goroutines;

static WeftStateColor
color_of (const WeftGoSite *site)
{
  return site->is_harmless                   ? WEFT_STATE_COLOR_IDLE
         : site->state == WEFT_STATE_RUNNING ? WEFT_STATE_COLOR_RUNNING
                                             : weft_state_color_of_purpose (site->purpose);
}

static int
lanes_top (void)
{
  return SPACE_ABOVE + weft_font_line_height (WEFT_FONT_HEADING) + WEFT_AXIS_HEIGHT;
}

static int
measure (const WeftSection *section, const WeftCanvas *canvas)
{
  return lanes_top () + (int) ((const Goroutines *) section)->n_lanes * LANE_PITCH + GAP;
}

/* A lane's height stands for the most goroutines that it has at work, and the idle ones fill in thinly. */
static void
draw_stacks (const WeftGoGroup *group, const WeftCanvas *canvas, cairo_t *cr, int top)
{
  g_autofree WeftColumn *bins = g_new0 (WeftColumn, WEFT_GO_N_BINS);
  g_autofree WeftColumn *columns = g_new0 (WeftColumn, (gsize) canvas->plot_width);
  WeftBand bands[WEFT_MAX_BANDS];
  double busy[WEFT_GO_N_BINS] = { 0 };
  double peak = 1;

  for (guint i = 0; i < group->sites->len; i++)
    for (guint bin = 0; bin < WEFT_GO_N_BINS; bin++)
      {
        const WeftGoSite *site = group->sites->pdata[i];
        const double count = site->bins[bin] / MAX (group->process->bins[bin], 1);

        bins[bin][color_of (site)] += count;
        busy[bin] += site->is_harmless ? 0 : count;
        peak = MAX (peak, busy[bin]);
      }
  for (WeftStateColor color = 0; color < WEFT_N_STATE_COLORS; color++)
    bands[color] = (WeftBand){ canvas->theme.state[color], color };
  for (int x = 0; x < canvas->plot_width; x++)
    {
      const int bin = x * WEFT_GO_N_BINS / canvas->plot_width;

      for (WeftStateColor color = 0; color < WEFT_N_STATE_COLORS; color++)
        columns[x][color] = bins[bin][color] / peak;
      columns[x][WEFT_STATE_COLOR_IDLE] =
          MIN (columns[x][WEFT_STATE_COLOR_IDLE], 1 - busy[bin] / peak) / IDLE_THINNING;
    }
  weft_stacked_area_draw (
      &(WeftStackedArea){
          bands, columns, { canvas->plot_left, top, canvas->plot_width, LANE_HEIGHT }, MAX_BOXES, TRUE },
      &canvas->theme, cr);
}

static WeftStateColor
main_color (const Lane *lane)
{
  WeftStateColor best = WEFT_STATE_COLOR_RUNNING;

  for (WeftStateColor color = 0; color < WEFT_STATE_COLOR_IDLE; color++)
    best = lane->color_ns[color] > lane->color_ns[best] ? color : best;
  return WEFT_IS (WEFT_NEGLIGIBLE, lane->color_ns[best], lane->group->process->watched_ns)
             ? best
             : WEFT_STATE_COLOR_IDLE;
}

static char *
phrase_share (const Lane *lane)
{
  g_autofree char *share =
      weft_phrase_percent (lane->color_ns[main_color (lane)], (double) lane->group->alive_ns);

  return g_strdup_printf ("%s %s", share, weft_state_color_words[main_color (lane)].word);
}

static void
draw (const WeftSection *section, const WeftCanvas *canvas, cairo_t *cr)
{
  const Goroutines *self = (const Goroutines *) section;
  const int width = canvas->plot_left - GAP - canvas->left;
  const int middle = SPACE_ABOVE + weft_font_line_height (WEFT_FONT_HEADING) / 2;

  weft_label_draw (&(WeftLabel){ "Goroutines (sampled)", WEFT_FONT_HEADING, canvas->theme.text, width },
                   canvas, cr, canvas->left, middle);
  weft_label_draw (
      &(WeftLabel){ self->caption, WEFT_FONT_SMALL, canvas->theme.muted, canvas->right - canvas->plot_left },
      canvas, cr, canvas->plot_left, middle);
  weft_axis_draw (&self->axis, canvas, cr, lanes_top () - WEFT_AXIS_HEIGHT, WEFT_AXIS_ABOVE);
  for (guint i = 0; i < self->n_lanes; i++)
    {
      const Lane *lane = &self->lanes[i];
      const int top = lanes_top () + (int) i * LANE_PITCH + GAP / 2;
      g_autofree char *share = phrase_share (lane);

      weft_lane_name_draw (
          &(WeftLaneName){ { lane->name, WEFT_FONT_BODY, canvas->theme.text, .keep_end = TRUE },
                           .is_culprit = lane->is_culprit },
          canvas, cr, canvas->left, top + LANE_HEIGHT / 4);
      weft_label_draw (&(WeftLabel){ lane->facts, WEFT_FONT_SMALL, canvas->theme.muted, width }, canvas, cr,
                       canvas->left, top + LANE_HEIGHT - LANE_HEIGHT / 5);
      draw_stacks (lane->group, canvas, cr, top);
      weft_label_draw (&(WeftLabel){ share, WEFT_FONT_BODY, canvas->theme.text, .align_right = TRUE }, canvas,
                       cr, canvas->right, top + LANE_HEIGHT / 2);
    }
}

static void
describe (const WeftSection *section, GString *description)
{
  const Goroutines *self = (const Goroutines *) section;

  g_string_append_printf (description, "Goroutines (sampled). %s ", self->caption);
  for (guint i = 0; i < self->n_lanes; i++)
    {
      g_autofree char *share = phrase_share (&self->lanes[i]);

      g_string_append_printf (description, "%.200s: %.200s, %s. ", self->lanes[i].name, self->lanes[i].facts,
                              share);
    }
}

static void
free_goroutines (WeftSection *section)
{
  Goroutines *self = (Goroutines *) section;

  for (guint i = 0; i < self->n_lanes; i++)
    {
      g_free (self->lanes[i].name);
      g_free (self->lanes[i].facts);
    }
  g_free (self->caption);
  g_free (self);
}

static char *
phrase_mean_count (double count)
{
  return count < WEFT_MOST
             ? g_strdup ("now and then")
             : weft_phrase_count ((guint64) (MIN (count, G_MAXINT) + 0.5), "goroutine", "goroutines");
}

static void
add_lane (Goroutines *self, const WeftGoGroup *group, const WeftFinding *top, double *color_ns)
{
  g_autofree char *name = weft_phrase_go_group (group);
  Lane *lane = &self->lanes[self->n_lanes++];

  /* The start of an import path says least. */
  *lane = (Lane){ group, g_strdup (weft_base_name (name)),
                  phrase_mean_count (weft_go_mean_count (group->process, group->alive_ns)),
                  top != NULL && top->go_site != NULL && top->go.consumer == group };
  for (guint i = 0; i < group->sites->len; i++)
    {
      const WeftGoSite *site = group->sites->pdata[i];

      lane->color_ns[color_of (site)] += (double) site->total_ns;
      color_ns[color_of (site)] += (double) site->total_ns;
    }
}

static gboolean
is_in_finding (const WeftGoGroup *group, const WeftFinding *top)
{
  return top != NULL && top->go_site != NULL && (top->go_site->group == group || top->go.consumer == group);
}

WeftSection *
weft_goroutine_lanes_new (const WeftDiagnosis *diagnosis, const WeftCanvas *canvas, double *color_ns)
{
  static const WeftSectionOps ops = { measure, draw, describe, free_goroutines };
  const GPtrArray *groups = diagnosis->goroutines->groups;
  const WeftFinding *top = weft_top_finding (diagnosis);
  g_autofree char *others = NULL;
  g_autofree char *samples = NULL;
  double n_others = 0;
  Goroutines *self;

  if (groups->len == 0)
    return NULL;
  self = g_new0 (Goroutines, 1);
  self->section.ops = &ops;
  self->axis = weft_axis_fit (canvas, weft_timeline_from_ns (diagnosis->timeline),
                              weft_timeline_to_ns (diagnosis->timeline));
  for (guint i = 0; i < groups->len; i++)
    if (is_in_finding (groups->pdata[i], top))
      add_lane (self, groups->pdata[i], top, color_ns);
  for (guint i = 0; i < groups->len; i++)
    {
      const WeftGoGroup *group = groups->pdata[i];

      if (is_in_finding (group, top)
          || (group->is_runtime && !WEFT_IS (WEFT_LITTLE, group->working_ns, group->process->watched_ns)))
        continue;
      if (self->n_lanes < (WEFT_IS (WEFT_NEGLIGIBLE, group->working_ns, group->process->watched_ns)
                               ? MAX_LANES
                               : MIN_LANES))
        add_lane (self, group, top, color_ns);
      else
        n_others += weft_go_mean_count (group->process, group->alive_ns);
    }
  others = weft_text_count ((guint64) (MIN (n_others, G_MAXINT) + 0.5));
  samples =
      weft_phrase_count (((const WeftGoGroup *) groups->pdata[0])->process->n_samples, "sample", "samples");
  self->caption =
      g_strconcat ("A lane for each start function, stacked by what its goroutines do in ", samples, ".",
                   n_others >= WEFT_MOST ? " Not shown: " : NULL, others, " more.", NULL);
  return &self->section;
}
