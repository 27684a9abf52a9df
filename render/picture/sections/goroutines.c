/* A lane for each group of goroutines with one start function, stacked by what they do. */
#include "render/picture/draw/stacked-area.h"
#include "render/picture/model/goroutine-lanes.h"
#include "render/picture/sections/sections.h"
#include "render/words/phrases.h"

#define SPACE_ABOVE 4
#define LANE_HEIGHT 28
#define LANE_PITCH 40
#define GAP 10
#define MAX_BOXES 400
#define IDLE_THINNING 4

typedef struct
{
  const WeftGoLane *model;
  double color_ns[WEFT_N_STATE_COLORS];
} Lane;

typedef struct
{
  WeftSection section;
  WeftAxis axis;
  WeftGoLanes *model;
  Lane lanes[WEFT_GO_MAX_SHOWN_LANES];
} Goroutines;

static int
lanes_top (void)
{
  return SPACE_ABOVE + weft_font_line_height (WEFT_FONT_HEADING) + WEFT_AXIS_HEIGHT;
}

static int
measure (const WeftSection *section, const WeftCanvas *canvas)
{
  return lanes_top () + (int) ((const Goroutines *) section)->model->n_shown * LANE_PITCH + GAP;
}

/* A lane's height stands for the most goroutines that it has at work, and the idle ones fill in thinly. */
static void
draw_stacks (const WeftGoGroup *group, const WeftCanvas *canvas, cairo_t *cr, int top)
{
  g_autofree WeftGoBins *bins = weft_go_bins_new (group);
  g_autofree WeftColumn *columns = g_new0 (WeftColumn, (gsize) canvas->plot_width);
  WeftBand bands[WEFT_MAX_BANDS];

  for (WeftStateColor color = 0; color < WEFT_N_STATE_COLORS; color++)
    bands[color] = (WeftBand){ canvas->theme.state[color], color };
  for (int x = 0; x < canvas->plot_width; x++)
    {
      const int bin = x * WEFT_GO_N_BINS / canvas->plot_width;

      for (WeftStateColor color = 0; color < WEFT_N_STATE_COLORS; color++)
        columns[x][color] = bins->counts[bin][color] / bins->peak;
      columns[x][WEFT_STATE_COLOR_IDLE] =
          MIN (columns[x][WEFT_STATE_COLOR_IDLE], 1 - bins->busy[bin] / bins->peak) / IDLE_THINNING;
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
  return WEFT_IS (WEFT_NEGLIGIBLE, lane->color_ns[best], lane->model->group->process->watched_ns)
             ? best
             : WEFT_STATE_COLOR_IDLE;
}

static char *
phrase_share (const Lane *lane)
{
  g_autofree char *share =
      weft_phrase_percent (lane->color_ns[main_color (lane)], (double) lane->model->group->alive_ns);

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
  weft_label_draw (&(WeftLabel){ self->model->caption, WEFT_FONT_SMALL, canvas->theme.muted,
                                 canvas->right - canvas->plot_left },
                   canvas, cr, canvas->plot_left, middle);
  weft_axis_draw (&self->axis, canvas, cr, lanes_top () - WEFT_AXIS_HEIGHT, WEFT_AXIS_ABOVE);
  for (guint i = 0; i < self->model->n_shown; i++)
    {
      const Lane *lane = &self->lanes[i];
      const int top = lanes_top () + (int) i * LANE_PITCH + GAP / 2;
      g_autofree char *share = phrase_share (lane);

      weft_lane_name_draw (
          &(WeftLaneName){ { lane->model->name, WEFT_FONT_BODY, canvas->theme.text, .keep_end = TRUE },
                           .is_culprit = lane->model->is_culprit },
          canvas, cr, canvas->left, top + LANE_HEIGHT / 4);
      weft_label_draw (&(WeftLabel){ lane->model->size, WEFT_FONT_SMALL, canvas->theme.muted, width }, canvas,
                       cr, canvas->left, top + LANE_HEIGHT - LANE_HEIGHT / 5);
      draw_stacks (lane->model->group, canvas, cr, top);
      weft_label_draw (&(WeftLabel){ share, WEFT_FONT_BODY, canvas->theme.text, .align_right = TRUE }, canvas,
                       cr, canvas->right, top + LANE_HEIGHT / 2);
    }
}

static void
describe (const WeftSection *section, GString *description)
{
  const Goroutines *self = (const Goroutines *) section;

  g_string_append_printf (description, "Goroutines (sampled). %s ", self->model->caption);
  for (guint i = 0; i < self->model->n_shown; i++)
    {
      g_autofree char *share = phrase_share (&self->lanes[i]);

      g_string_append_printf (description, "%.200s: %.200s, %s. ", self->lanes[i].model->name,
                              self->lanes[i].model->size, share);
    }
}

static void
free_goroutines (WeftSection *section)
{
  weft_go_lanes_free (((Goroutines *) section)->model);
  g_free (section);
}

WeftSection *
weft_goroutine_lanes_new (const WeftDiagnosis *diagnosis, const WeftCanvas *canvas, double *color_ns)
{
  static const WeftSectionOps ops = { measure, draw, describe, free_goroutines };
  WeftGoLanes *model = weft_go_lanes_new (diagnosis);
  Goroutines *self;

  if (model == NULL)
    return NULL;
  self = g_new0 (Goroutines, 1);
  self->section.ops = &ops;
  self->model = model;
  self->axis = weft_axis_fit (canvas, weft_timeline_from_ns (diagnosis->timeline),
                              weft_timeline_to_ns (diagnosis->timeline));
  for (guint i = 0; i < model->n_shown; i++)
    {
      Lane *lane = &self->lanes[i];

      lane->model = &g_array_index (model->lanes, WeftGoLane, i);
      for (guint j = 0; j < lane->model->group->sites->len; j++)
        {
          const WeftGoSite *site = lane->model->group->sites->pdata[j];

          lane->color_ns[weft_go_site_color (site)] += (double) site->total_ns;
          color_ns[weft_go_site_color (site)] += (double) site->total_ns;
        }
    }
  return &self->section;
}
