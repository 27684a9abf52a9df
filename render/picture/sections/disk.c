#include "render/picture/sections/disk.h"

#include <math.h>

#include "analyze/events/totals.h"
#include "render/picture/draw/label.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

#define MAX_LANES 16
#define LANE_HEIGHT 16
#define PITCH 22
#define GAP 10
#define CAPTION_LINES 3
#define CAPTION                                                                                              \
  "Disk lanes: the height is the share of the time in which a request of these threads was under way."

typedef struct
{
  const WeftEventTotal *total;
  GArray *busy; /* WeftGaps, apart from each other and in order */
} Lane;

typedef struct
{
  WeftSection section;
  WeftAxis axis;
  guint n_lanes;
  Lane lanes[MAX_LANES];
} Disks;

/* Requests come in the order of their ends, so each can only swallow the latest stretches. */
static void
add_request (gpointer data, const WeftEvent *event)
{
  Disks *self = data;
  WeftGap request = { MAX (event->record->time_ns - event->latency_ns, self->axis.from_ns),
                      event->record->time_ns };

  for (Lane *lane = self->lanes; lane < self->lanes + self->n_lanes; lane++)
    {
      GArray *busy = lane->busy;

      if (lane->total->kind != event->kind || g_strcmp0 (lane->total->object, event->object) != 0)
        continue;
      while (busy->len > 0 && g_array_index (busy, WeftGap, busy->len - 1).end_ns >= request.begin_ns)
        {
          request.begin_ns = MIN (request.begin_ns, g_array_index (busy, WeftGap, busy->len - 1).begin_ns);
          g_array_set_size (busy, busy->len - 1);
        }
      g_array_append_val (busy, request);
    }
}

static WeftLabel
caption_label (const WeftCanvas *canvas)
{
  return (WeftLabel){ CAPTION, WEFT_FONT_SMALL, canvas->theme.muted, canvas->right - canvas->plot_left,
                      CAPTION_LINES };
}

static int
measure (const WeftSection *section, const WeftCanvas *canvas)
{
  const int n_lanes = (int) ((const Disks *) section)->n_lanes;
  const WeftLabel caption = caption_label (canvas);

  return n_lanes > 0 ? n_lanes * PITCH + weft_label_height (&caption, canvas) + GAP : 0;
}

static void
draw_bars (const Disks *self, const Lane *lane, const WeftCanvas *canvas, cairo_t *cr, int bottom)
{
  const double columns_per_ns = canvas->plot_width / (double) MAX (self->axis.to_ns - self->axis.from_ns, 1);
  g_autofree double *shares = g_new0 (double, canvas->plot_width);

  for (guint i = 0; i < lane->busy->len; i++)
    {
      const WeftGap *stretch = &g_array_index (lane->busy, WeftGap, i);
      const double left = (double) (stretch->begin_ns - self->axis.from_ns) * columns_per_ns;
      const double right =
          MIN ((double) (stretch->end_ns - self->axis.from_ns) * columns_per_ns, canvas->plot_width);

      for (int column = (int) left; column < right; column++)
        shares[column] += MIN (right, column + 1) - MAX (left, column);
    }
  weft_color_use (canvas->theme.state[WEFT_STATE_COLOR_DEVICE], cr);
  for (int column = 0; column < canvas->plot_width; column++)
    if (shares[column] > 0)
      cairo_rectangle (cr, canvas->plot_left + column, bottom, 1,
                       -ceil (MIN (shares[column], 1) * LANE_HEIGHT));
  cairo_fill (cr);
}

static char *
title_of (const Lane *lane)
{
  return g_strdup_printf ("%s %ss", lane->total->object != NULL ? lane->total->object : "disk",
                          lane->total->name);
}

static void
draw_lane (const Disks *self, const Lane *lane, const WeftCanvas *canvas, cairo_t *cr, int top)
{
  const int figures_left = canvas->plot_left + canvas->plot_width + GAP;
  g_autofree char *title = title_of (lane);
  g_autofree char *size = g_format_size_full (lane->total->n_bytes, G_FORMAT_SIZE_IEC_UNITS);
  const WeftLabel name = { title, WEFT_FONT_BODY, canvas->theme.text, canvas->plot_left - canvas->left - GAP,
                           .keep_end = TRUE };
  const WeftLabel figure = { size, WEFT_FONT_SMALL, canvas->theme.muted, canvas->right - figures_left,
                             .align_right = TRUE };

  weft_label_draw (&name, canvas, cr, canvas->left, top + LANE_HEIGHT / 2);
  weft_label_draw (&figure, canvas, cr, canvas->right, top + LANE_HEIGHT / 2);
  weft_color_fill_box (canvas->theme.rule, cr, canvas->plot_left, top + LANE_HEIGHT, canvas->plot_width, 1);
  draw_bars (self, lane, canvas, cr, top + LANE_HEIGHT);
}

static void
draw (const WeftSection *section, const WeftCanvas *canvas, cairo_t *cr)
{
  const Disks *self = (const Disks *) section;
  const WeftLabel caption = caption_label (canvas);
  const int height = (int) self->n_lanes * PITCH;

  if (self->n_lanes == 0)
    return;
  weft_axis_draw_grid (&self->axis, canvas, cr, 0, height - (PITCH - LANE_HEIGHT));
  for (guint i = 0; i < self->n_lanes; i++)
    draw_lane (self, &self->lanes[i], canvas, cr, (int) i * PITCH);
  weft_label_draw_below (&caption, canvas, cr, canvas->plot_left, height);
}

static void
describe (const WeftSection *section, GString *description)
{
  const Disks *self = (const Disks *) section;

  for (const Lane *lane = self->lanes; lane < self->lanes + self->n_lanes; lane++)
    {
      g_autofree char *title = title_of (lane);
      g_autofree char *printable = weft_text_printable (title);
      g_autofree char *size = weft_phrase_count (lane->total->n_bytes, "byte", "bytes");

      g_string_append_printf (description, "%s: %s. ", printable, size);
    }
}

static void
free_disks (WeftSection *section)
{
  Disks *self = (Disks *) section;

  for (guint i = 0; i < self->n_lanes; i++)
    g_array_unref (self->lanes[i].busy);
  g_free (self);
}

static int
compare_lanes (gconstpointer left, gconstpointer right)
{
  const WeftEventTotal *a = ((const Lane *) left)->total;
  const WeftEventTotal *b = ((const Lane *) right)->total;
  const int by_name = g_strcmp0 (a->object, b->object);

  return by_name != 0 ? by_name : (int) a->kind - (int) b->kind;
}

WeftSection *
weft_disk_lanes_new (const WeftDiagnosis *diagnosis, const WeftAxis *axis, GError **error)
{
  static const WeftSectionOps ops = { measure, draw, describe, free_disks };
  const GPtrArray *operations = diagnosis->events->operations;
  Disks *self = g_new (Disks, 1);

  *self = (Disks){ { &ops }, *axis };
  for (guint i = 0; i < operations->len && self->n_lanes < MAX_LANES; i++)
    {
      const WeftEventTotal *total = operations->pdata[i];

      if (total->kind == WEFT_EVENT_DISK_READ || total->kind == WEFT_EVENT_DISK_WRITE)
        self->lanes[self->n_lanes++] = (Lane){ total, g_array_new (FALSE, FALSE, sizeof (WeftGap)) };
    }
  qsort (self->lanes, self->n_lanes, sizeof (Lane), compare_lanes);
  if (self->n_lanes == 0 || weft_events_read (diagnosis->timeline, add_request, self, error))
    return &self->section;
  free_disks (&self->section);
  return NULL;
}
