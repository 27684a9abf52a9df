#include "render/picture/sections/call-bars.h"

#include "analyze/markers/calls.h"
#include "analyze/stacks/call-site.h"
#include "render/picture/draw/label.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

#define MAX_DEPTH 256
#define MAX_LEVELS 12 /* beneath one lane */
#define MAX_PAGE_LEVELS 96
#define MAX_PAGE_BARS 4000
#define MAX_PAGE_TEXTS 400
#define MIN_BAR_WIDTH 4
#define MIN_TEXT_WIDTH 36
#define SPACE_ABOVE (WEFT_PATH_MARK_HEIGHT + 1)
#define LEVEL_HEIGHT 18
#define DROPPED_HEIGHT 4
#define PADDING 3
#define BAR_INK 0.2
#define DENSE_INK 0.45

typedef struct
{
  const WeftFrame *frame;
  gint64 length_ns; /* 0 for a call that never returned */
  int left;
  int right;
} Bar;

typedef struct
{
  GArray *bars;
  guint8 *dense; /* for each column: whether it has calls too short to draw singly */
  guint64 n_calls;
} Level;

typedef struct
{
  Level levels[MAX_DEPTH];
  guint first; /* of the levels that are shown */
  guint end;
  guint8 *dropped; /* for each column, or NULL */
} Lane;

struct WeftCallBars
{
  const WeftCanvas *canvas;
  const WeftRows *rows;
  WeftDictionary *dictionary;
  WeftAxis axis;
  Lane *lanes[WEFT_MAX_ROWS];
  guint max_levels;
  int min_bar_width;
  int min_text_width;
  guint64 n_left_out;
  guint64 n_dropped;
};

static void
fill_columns (const WeftCallBars *self, guint8 **columns, int left, int right)
{
  if (*columns == NULL)
    *columns = g_malloc0 ((gsize) self->canvas->plot_width);
  left = CLAMP (left, 0, self->canvas->plot_width - 1);
  memset (*columns + left, TRUE, (gsize) CLAMP (right - left, 1, self->canvas->plot_width - left));
}

static void
add_call (const WeftCallBars *self, Level *level, const WeftRecord *record, Bar bar)
{
  level->n_calls++;
  if (bar.right - bar.left >= self->min_bar_width)
    bar.frame = weft_call_frame (weft_dictionary_stack (self->dictionary, record->call.stack));
  if (level->bars == NULL)
    level->bars = g_array_new (FALSE, FALSE, sizeof bar);
  /* Only in a forged recording do the calls of one level overlap. */
  if (bar.frame != NULL && (int) level->bars->len <= self->canvas->plot_width / self->min_bar_width)
    g_array_append_val (level->bars, bar);
  else
    fill_columns (self, &level->dense, bar.left, bar.right);
}

static void
take_record (gpointer data, const WeftThread *thread, const WeftRecord *record)
{
  WeftCallBars *self = data;
  const WeftRow *row = self->rows->by_thread[thread->index];
  const WeftGap time = weft_call_record_stretch (record);
  const gboolean is_call = record->type == WEFT_RECORD_CALL;
  Lane **lane;
  Bar bar;

  if (record->type == WEFT_RECORD_CALL_SUMS || time.end_ns < self->axis.from_ns
      || time.begin_ns > self->axis.to_ns)
    return;
  if (row == NULL || (row->kind != WEFT_ROW_THREAD && row->kind != WEFT_ROW_PACKED)
      || (is_call && record->call.depth >= MAX_DEPTH))
    {
      self->n_left_out += is_call;
      return;
    }
  lane = &self->lanes[row - self->rows->row];
  if (*lane == NULL)
    *lane = g_new0 (Lane, 1);
  bar = (Bar){ NULL, record->call.is_open ? 0 : time.end_ns - time.begin_ns,
               weft_axis_column (&self->axis, self->canvas, time.begin_ns),
               weft_axis_column (&self->axis, self->canvas, time.end_ns) };
  if (is_call)
    add_call (self, &(*lane)->levels[record->call.depth], record, bar);
  else
    fill_columns (self, &(*lane)->dropped, bar.left, bar.right);
}

/* Where there are too many levels, the outer ones that are one call throughout go first. */
static void
choose_levels (WeftCallBars *self, Lane *lane)
{
  lane->end = MAX_DEPTH;
  while (lane->end > 0 && lane->levels[lane->end - 1].n_calls == 0)
    lane->end--;
  while (lane->first < lane->end
         && (lane->levels[lane->first].n_calls == 0
             || (lane->end - lane->first > self->max_levels && lane->levels[lane->first].n_calls == 1
                 && lane->levels[lane->first + 1].n_calls <= 1)))
    lane->first++;
  lane->end = MIN (lane->end, lane->first + self->max_levels);
  for (guint i = 0; i < MAX_DEPTH; i++)
    self->n_left_out += i < lane->first || i >= lane->end ? lane->levels[i].n_calls : 0;
}

WeftCallBars *
weft_call_bars_new (const WeftDiagnosis *diagnosis, const WeftRows *rows, const WeftAxis *axis,
                    const WeftCanvas *canvas, GError **error)
{
  WeftCallBars *self = g_new (WeftCallBars, 1);
  const guint max_levels = CLAMP (MAX_PAGE_LEVELS / MAX (rows->n_rows, 1), 1, MAX_LEVELS);
  const int n_columns = canvas->plot_width * (int) (max_levels * rows->n_rows);

  *self = (WeftCallBars){ canvas,
                          rows,
                          weft_recording_dictionary (weft_timeline_recording (diagnosis->timeline)),
                          *axis,
                          .max_levels = max_levels,
                          .min_bar_width = MAX (n_columns / MAX_PAGE_BARS / 2, MIN_BAR_WIDTH),
                          .min_text_width = MAX (n_columns / MAX_PAGE_TEXTS / 2, MIN_TEXT_WIDTH),
                          .n_dropped = (guint64) diagnosis->calls->n_dropped_bars };
  if (!weft_timeline_run (diagnosis->timeline, &(WeftConsumer){ .data = self, .called = take_record }, 1,
                          error))
    {
      weft_call_bars_free (self);
      return NULL;
    }
  for (guint i = 0; i < WEFT_MAX_ROWS; i++)
    if (self->lanes[i] != NULL)
      choose_levels (self, self->lanes[i]);
  return self;
}

void
weft_call_bars_free (WeftCallBars *self)
{
  for (guint i = 0; self != NULL && i < WEFT_MAX_ROWS; i++)
    {
      if (self->lanes[i] == NULL)
        continue;
      for (guint j = 0; j < MAX_DEPTH; j++)
        {
          g_clear_pointer (&self->lanes[i]->levels[j].bars, g_array_unref);
          g_free (self->lanes[i]->levels[j].dense);
        }
      g_free (self->lanes[i]->dropped);
      g_free (self->lanes[i]);
    }
  g_free (self);
}

int
weft_call_bars_height (const WeftCallBars *self, guint index)
{
  const Lane *lane = self != NULL ? self->lanes[index] : NULL;

  if (lane == NULL)
    return 0;
  return SPACE_ABOVE + (int) (lane->end - lane->first) * LEVEL_HEIGHT
         + (lane->dropped != NULL ? DROPPED_HEIGHT : 0);
}

/* One image, however many runs of columns there are. */
static void
draw_columns (const WeftCallBars *self, const guint8 *columns, WeftColor color, double ink, cairo_t *cr,
              int y, int height)
{
  cairo_surface_t *image = cairo_image_surface_create (CAIRO_FORMAT_ARGB32, self->canvas->plot_width, height);
  cairo_t *image_cr = cairo_create (image);

  for (int column = 0; column < self->canvas->plot_width; column++)
    if (columns[column])
      cairo_rectangle (image_cr, column, 0, 1, height);
  weft_color_use_thinly (color, ink, image_cr);
  cairo_fill (image_cr);
  cairo_destroy (image_cr);
  cairo_set_source_surface (cr, image, self->canvas->plot_left, y);
  cairo_paint (cr);
  cairo_surface_destroy (image);
}

static void
draw_bar (const WeftCallBars *self, const Bar *bar, cairo_t *cr, int y)
{
  const WeftTheme *theme = &self->canvas->theme;
  const int x = self->canvas->plot_left + bar->left;
  const int width = bar->right - bar->left;
  g_autofree char *name = weft_frame_label (bar->frame);
  g_autofree char *length = weft_text_duration (bar->length_ns);
  g_autofree char *both = g_strconcat (name, " · ", length, NULL);
  WeftLabel label = { both, WEFT_FONT_SMALL, theme->text };

  weft_color_fill_box (theme->background, cr, x, y, width, LEVEL_HEIGHT - 1);
  cairo_rectangle (cr, x + 0.5, y + 0.5, width - 1, LEVEL_HEIGHT - 2);
  weft_color_use_thinly (theme->muted, BAR_INK, cr);
  cairo_fill_preserve (cr);
  weft_color_use (theme->muted, cr);
  cairo_set_line_width (cr, 1);
  cairo_set_dash (cr, (const double[]){ 3, 3 }, bar->length_ns == 0 ? 2 : 0, 0.5);
  cairo_stroke (cr);
  if (width < self->min_text_width)
    return;
  if (bar->length_ns == 0 || weft_label_width (&label, self->canvas) > width - 2 * PADDING)
    label.text = name;
  label.max_width = width - 2 * PADDING;
  weft_label_draw (&label, self->canvas, cr, x + PADDING, y + LEVEL_HEIGHT / 2 - 1);
}

void
weft_call_bars_draw (const WeftCallBars *self, guint index, cairo_t *cr, int y)
{
  const Lane *lane = self != NULL ? self->lanes[index] : NULL;

  if (lane == NULL)
    return;
  cairo_save (cr);
  y += SPACE_ABOVE;
  for (guint i = lane->first; i < lane->end; i++, y += LEVEL_HEIGHT)
    {
      const Level *level = &lane->levels[i];

      if (level->dense != NULL)
        draw_columns (self, level->dense, self->canvas->theme.muted, DENSE_INK, cr, y, LEVEL_HEIGHT - 1);
      for (guint j = 0; level->bars != NULL && j < level->bars->len; j++)
        draw_bar (self, &g_array_index (level->bars, Bar, j), cr, y);
    }
  if (lane->dropped != NULL)
    draw_columns (self, lane->dropped, self->canvas->theme.warning, 1, cr, y + 1, DROPPED_HEIGHT - 1);
  cairo_restore (cr);
}

void
weft_call_bars_explain (const WeftCallBars *self, GString *note)
{
  g_autofree char *dropped = NULL;
  g_autofree char *left_out = NULL;

  if (self == NULL)
    return;
  dropped = weft_phrase_count (self->n_dropped, "bar was", "bars were");
  left_out = weft_phrase_count (self->n_left_out, "call has", "calls have");
  g_string_append (note,
                   " Beneath a lane are its calls, each under its caller: solid grey where they are too "
                   "short to draw singly, dashed if they never returned.");
  if (self->n_dropped > 0)
    g_string_append_printf (
        note, " %s dropped, where a coloured line runs below; the sums include those calls.", dropped);
  if (self->n_left_out > 0)
    g_string_append_printf (note, " %s no row; narrow the time or the threads.", left_out);
}
