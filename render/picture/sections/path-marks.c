#include "render/picture/sections/path-marks.h"

#include "analyze/graph/critical-path.h"

typedef struct
{
  int y;
  WeftBins *bins; /* the path's time counts as running */
} Mark;

typedef struct
{
  WeftSection section;
  GArray *marks;
} Marks;

typedef struct
{
  WeftBins **by_thread;
  gint64 unmarked_ns;
} Walk;

/* A column is as dark as the lane's share of the path in it. */
static void
draw_mark (const Mark *mark, const WeftCanvas *canvas, cairo_t *cr)
{
  cairo_surface_t *image =
      cairo_image_surface_create (CAIRO_FORMAT_ARGB32, canvas->plot_width, WEFT_PATH_MARK_HEIGHT);
  cairo_t *image_cr = cairo_create (image);

  for (int x = 0; x < canvas->plot_width; x++)
    {
      weft_color_use_thinly (canvas->theme.text, weft_bins_get (mark->bins, x, WEFT_STATE_COLOR_RUNNING),
                             image_cr);
      cairo_rectangle (image_cr, x, 0, 1, WEFT_PATH_MARK_HEIGHT);
      cairo_fill (image_cr);
    }
  cairo_destroy (image_cr);
  cairo_set_source_surface (cr, image, canvas->plot_left, mark->y);
  cairo_paint (cr);
  cairo_surface_destroy (image);
}

static void
draw (const WeftSection *section, const WeftCanvas *canvas, cairo_t *cr)
{
  const GArray *marks = ((const Marks *) section)->marks;

  for (guint i = 0; i < marks->len; i++)
    draw_mark (&g_array_index (marks, Mark, i), canvas, cr);
}

static void
free_marks (WeftSection *section)
{
  GArray *marks = ((Marks *) section)->marks;

  for (guint i = 0; i < marks->len; i++)
    weft_bins_free (g_array_index (marks, Mark, i).bins);
  g_array_unref (marks);
  g_free (section);
}

/* Threads that share a lane share its mark. */
static WeftBins *
find_bins (Marks *self, int y, const WeftAxis *axis, const WeftCanvas *canvas)
{
  Mark mark = { y };

  for (guint i = 0; i < self->marks->len; i++)
    if (g_array_index (self->marks, Mark, i).y == y)
      return g_array_index (self->marks, Mark, i).bins;
  mark.bins = weft_bins_new (axis->from_ns, axis->to_ns, canvas->plot_width);
  g_array_append_val (self->marks, mark);
  return mark.bins;
}

static void
take_segment (gpointer data, const WeftPathSegment *segment)
{
  Walk *walk = data;
  WeftBins *bins = walk->by_thread[segment->thread->index];

  if (bins != NULL)
    weft_bins_add (bins, WEFT_STATE_COLOR_RUNNING, segment->from_ns, segment->to_ns);
  else
    walk->unmarked_ns += segment->to_ns - segment->from_ns;
}

gint64
weft_path_marks_add (WeftSection *lanes, const WeftDiagnosis *diagnosis, const WeftCanvas *canvas)
{
  static const WeftSectionOps ops = { NULL, draw, NULL, free_marks };
  const WeftCriticalPath *path = diagnosis->path;
  const WeftAxis *axis = weft_lanes_axis (lanes);
  g_autofree WeftBins **by_thread = g_new0 (WeftBins *, weft_timeline_threads (diagnosis->timeline)->len);
  Marks *self = g_new (Marks, 1);
  Walk walk = { by_thread };

  *self = (Marks){ { &ops }, g_array_new (FALSE, FALSE, sizeof (Mark)) };
  for (guint i = 0; i < path->threads->len; i++)
    {
      const WeftThread *thread = ((const WeftPathThread *) path->threads->pdata[i])->thread;
      int y, height;

      if (weft_lanes_find (lanes, thread, &y, &height))
        by_thread[thread->index] = find_bins (self, y + height, axis, canvas);
    }
  weft_critical_path_visit (path, axis->from_ns, axis->to_ns, take_segment, &walk);
  for (guint i = 0; i < self->marks->len; i++)
    weft_bins_finish (g_array_index (self->marks, Mark, i).bins);
  weft_lanes_add_overlay (lanes, &self->section);
  return walk.unmarked_ns;
}
