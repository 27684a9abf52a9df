#include "render/picture/sections/tiers.h"

#include "analyze/markers/slow-spans.h"

/* For the whole page. They keep its height, its SVG and the time spent on text bounded. */
#define MAX_PAGE_TIERS 96
#define MAX_PAGE_BARS 4000
#define MAX_PAGE_TEXTS 400

#define MIN_BAR_WIDTH 6
#define MIN_TEXT_WIDTH 44

typedef struct
{
  WeftTiers *tiers;
  const WeftRows *rows;
  const WeftCanvas *canvas;
  guint max_tiers;
  int min_bar_width;
  gboolean has_instants[WEFT_MAX_ROWS];
} Layout;

static guint
lane_of (const Layout *self, const WeftMark *mark)
{
  return (guint) (self->rows->by_thread[mark->thread->index] - self->rows->row);
}

static WeftTier *
find_tier (WeftLaneTiers *lane, const WeftMark *span)
{
  for (guint i = 0; i < lane->n_tiers && lane->tier[i].instants == NULL; i++)
    if (lane->tier[i].depth == span->depth && lane->tier[i].series == span->family->series)
      return &lane->tier[i];
  return NULL;
}

/* When there are too many, the outer spans keep their tiers. */
static void
claim_tier (const Layout *self, WeftLaneTiers *lane, const WeftMark *span)
{
  WeftTier *deepest = &lane->tier[0];

  if (find_tier (lane, span) != NULL)
    return;
  for (guint i = 1; i < lane->n_tiers; i++)
    if (lane->tier[i].depth >= deepest->depth)
      deepest = &lane->tier[i];
  if (lane->n_tiers < self->max_tiers)
    lane->tier[lane->n_tiers++] = (WeftTier){ span->family->series, span->depth };
  else if (span->depth < deepest->depth)
    *deepest = (WeftTier){ span->family->series, span->depth };
}

static int
compare_tiers (gconstpointer left, gconstpointer right, gpointer data)
{
  const WeftTier *a = left;
  const WeftTier *b = right;
  const int by_series = g_strcmp0 (a->series, b->series);

  return by_series != 0 ? by_series : WEFT_DESCENDING (b->depth, a->depth);
}

static void
open_tiers (Layout *self)
{
  const int n_columns = self->canvas->plot_width;
  int n_tiers = 0;

  for (guint i = 0; i < self->rows->n_rows; i++)
    {
      WeftLaneTiers *lane = &self->tiers->lane[i];

      g_qsort_with_data (lane->tier, (int) lane->n_tiers, sizeof (WeftTier), compare_tiers, NULL);
      for (guint j = 0; j < lane->n_tiers; j++)
        {
          lane->tier[j].bars = g_ptr_array_new ();
          lane->tier[j].bins = weft_bins_new (self->tiers->axis.from_ns, self->tiers->axis.to_ns, n_columns);
        }
      if (self->has_instants[i])
        lane->tier[lane->n_tiers++].instants = g_new0 (const WeftMark *, (gsize) n_columns);
      n_tiers += (int) lane->n_tiers;
    }
  self->min_bar_width = MAX (n_columns * n_tiers / MAX_PAGE_BARS, MIN_BAR_WIDTH);
  self->tiers->min_text_width = MAX (n_columns * n_tiers / MAX_PAGE_TEXTS, MIN_TEXT_WIDTH);
}

static void
place_span (const Layout *self, const WeftMark *span)
{
  WeftTiers *tiers = self->tiers;
  const WeftRowKind kind = self->rows->row[lane_of (self, span)].kind;
  WeftTier *tier = find_tier (&tiers->lane[lane_of (self, span)], span);
  const int width = weft_axis_x (&tiers->axis, self->canvas, span->end_ns)
                    - weft_axis_x (&tiers->axis, self->canvas, span->start_ns);
  /* The spans of threads that lie on top of each other would hide each other. */
  const gboolean is_alone = kind == WEFT_ROW_THREAD || kind == WEFT_ROW_PACKED;

  if (tier == NULL)
    tiers->n_left_out++;
  else if (span == tiers->slowest || (is_alone && width >= self->min_bar_width))
    {
      g_ptr_array_add (tier->bars, (gpointer) span);
      tier->has_text |= width >= tiers->min_text_width;
    }
  else
    weft_bins_add (tier->bins, WEFT_STATE_COLOR_RUNNING, span->start_ns,
                   MAX (span->end_ns, span->start_ns + 1));
}

static void
place_instant (const Layout *self, const WeftMark *mark)
{
  const WeftLaneTiers *lane = &self->tiers->lane[lane_of (self, mark)];
  const WeftMark **instants = lane->tier[lane->n_tiers - 1].instants;
  const int column = weft_axis_column (&self->tiers->axis, self->canvas, mark->start_ns);

  if (instants != NULL && (instants[column] == NULL || mark->importance < instants[column]->importance))
    instants[column] = mark;
}

static void
close_tier (const Layout *self, WeftTier *tier)
{
  int next = self->canvas->plot_width;

  if (tier->bins != NULL)
    weft_bins_finish (tier->bins);
  for (int column = next - 1; tier->instants != NULL && column >= 0; column--)
    if (tier->instants[column] != NULL)
      {
        tier->has_text |= next - column >= self->tiers->min_text_width;
        next = column;
      }
}

WeftTiers *
weft_tiers_new (const WeftDiagnosis *diagnosis, const WeftRows *rows, const WeftAxis *axis,
                const WeftCanvas *canvas)
{
  const WeftMark *marks = (const WeftMark *) weft_marks_list (diagnosis->marks)->data;
  const guint n_marks = weft_marks_list (diagnosis->marks)->len;
  const WeftSpanGroup *top = diagnosis->span_groups->len > 0 ? diagnosis->span_groups->pdata[0] : NULL;
  WeftTiers *self = g_new0 (WeftTiers, 1);
  Layout layout = { self, rows, canvas, CLAMP (MAX_PAGE_TIERS / MAX (rows->n_rows, 1), 1, WEFT_MAX_TIERS) };

  self->axis = *axis;
  self->slowest = top != NULL && weft_span_group_has_outlier (top) ? top->slowest.mark : NULL;
  for (guint i = 0; i < n_marks; i++)
    if (marks[i].kind == WEFT_MARK_SPAN_BEGIN)
      claim_tier (&layout, &self->lane[lane_of (&layout, &marks[i])], &marks[i]);
    else if (marks[i].thread != NULL)
      layout.has_instants[lane_of (&layout, &marks[i])] = TRUE;
  open_tiers (&layout);
  if (self->slowest != NULL
      && find_tier (&self->lane[lane_of (&layout, self->slowest)], self->slowest) == NULL)
    self->slowest = NULL;
  for (guint i = 0; i < n_marks; i++)
    if (marks[i].kind == WEFT_MARK_SPAN_BEGIN)
      place_span (&layout, &marks[i]);
    else if (marks[i].thread != NULL)
      place_instant (&layout, &marks[i]);
  for (guint i = 0; i < rows->n_rows; i++)
    for (guint j = 0; j < self->lane[i].n_tiers; j++)
      close_tier (&layout, &self->lane[i].tier[j]);
  return self;
}

void
weft_tiers_free (WeftTiers *self)
{
  for (guint i = 0; i < WEFT_MAX_ROWS; i++)
    for (guint j = 0; j < self->lane[i].n_tiers; j++)
      {
        WeftTier *tier = &self->lane[i].tier[j];

        g_clear_pointer (&tier->bars, g_ptr_array_unref);
        g_clear_pointer (&tier->bins, weft_bins_free);
        g_free ((gpointer) tier->instants);
      }
  g_free (self);
}
