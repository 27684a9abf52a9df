#include "render/picture/sections/tier-drawing.h"

#include "render/picture/draw/label.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

#define SPACE_ABOVE (WEFT_PATH_MARK_HEIGHT + 1)
#define TEXT_HEIGHT 19
#define THIN_HEIGHT 9
#define PADDING 4
#define INDENT 24
#define SYMBOL_RADIUS 4
#define MIN_CUT_WIDTH 100 /* a row of instants whose texts are cut shorter is only clutter */
#define BAR_INK 0.16
#define MIN_INK 0.25 /* so that one short span shows */
#define MAX_INK 0.6

typedef struct
{
  const WeftTiers *tiers;
  const WeftTier *tier;
  const WeftCanvas *canvas;
  cairo_t *cr;
  int y;
  int height;
} Pen;

static int
tier_height (const WeftTier *tier)
{
  return tier->has_text ? TEXT_HEIGHT : THIN_HEIGHT;
}

int
weft_tiers_height (const WeftTiers *self, guint index)
{
  const WeftLaneTiers *lane = &self->lane[index];
  int height = lane->n_tiers > 0 ? SPACE_ABOVE : 0;

  for (guint i = 0; i < lane->n_tiers; i++)
    height += tier_height (&lane->tier[i]) + 1;
  return height;
}

static WeftColor
tint (const WeftTheme *theme, WeftColor color, double share)
{
  WeftColor mixed = 0;

  for (int shift = 0; shift < 24; shift += 8)
    mixed |= (WeftColor) (share * (color >> shift & 0xff) + (1 - share) * (theme->background >> shift & 0xff))
             << shift;
  return mixed;
}

/* The columns from @column to the next instant in that direction, or to just beyond the plot. */
static int
distance (const Pen *self, int column, int step)
{
  int other = column + step;

  while (other >= 0 && other < self->canvas->plot_width && self->tier->instants[other] == NULL)
    other += step;
  return ABS (other - column) + (other < 0 || other >= self->canvas->plot_width ? 2 * SYMBOL_RADIUS : 0);
}

static gboolean
is_crowded (const Pen *self, int column)
{
  return MIN (distance (self, column, -1), distance (self, column, 1)) <= 2 * SYMBOL_RADIUS;
}

static double
ink_at (const Pen *self, int column)
{
  double share;

  if (self->tier->instants != NULL)
    return self->tier->instants[column] != NULL && is_crowded (self, column) ? 1 : 0;
  share = weft_bins_get (self->tier->bins, column, WEFT_STATE_COLOR_RUNNING);
  return share > 0 ? MIN_INK + (MAX_INK - MIN_INK) * MIN (share, 1) : 0;
}

/* What is too dense to draw singly is one image, whatever its number. */
static void
draw_dense (const Pen *self)
{
  const WeftTheme *theme = &self->canvas->theme;
  const int height = THIN_HEIGHT - 2;
  cairo_surface_t *image = cairo_image_surface_create (CAIRO_FORMAT_ARGB32, self->canvas->plot_width, height);
  cairo_t *image_cr = cairo_create (image);
  gboolean any = FALSE;

  for (int column = 0; column < self->canvas->plot_width; column++)
    {
      const double ink = ink_at (self, column);

      if (ink > 0)
        weft_color_fill_box (tint (theme, theme->muted, ink), image_cr, column, 0, 1, height);
      any |= ink > 0;
    }
  cairo_destroy (image_cr);
  if (any)
    {
      const int top = self->y + (self->height - height) / 2;

      cairo_set_source_surface (self->cr, image, self->canvas->plot_left, top);
      cairo_paint (self->cr);
    }
  cairo_surface_destroy (image);
}

static void
draw_text (const Pen *self, const WeftMark *mark, int x, int width)
{
  g_autofree char *name = weft_phrase_mark (mark->text, NULL);
  g_autofree char *length = weft_text_duration (weft_mark_length_ns (mark));
  g_autofree char *both = g_strconcat (name, " · ", length, NULL);
  WeftLabel label = { both, WEFT_FONT_SMALL, self->canvas->theme.text };

  if (mark->kind != WEFT_MARK_SPAN_BEGIN || mark->cut || weft_label_width (&label, self->canvas) > width)
    label.text = name;
  if (mark->kind != WEFT_MARK_SPAN_BEGIN && width < MIN_CUT_WIDTH
      && weft_label_width (&label, self->canvas) > width)
    return;
  label.max_width = width;
  weft_label_draw (&label, self->canvas, self->cr, x, self->y + self->height / 2);
}

static void
draw_bar (const Pen *self, const WeftMark *span)
{
  const WeftTheme *theme = &self->canvas->theme;
  const WeftColor color = span == self->tiers->slowest ? theme->warning : theme->muted;
  const int left = weft_axis_x (&self->tiers->axis, self->canvas, span->start_ns);
  const int width = MAX (weft_axis_x (&self->tiers->axis, self->canvas, span->end_ns) - left, 2);

  cairo_rectangle (self->cr, left + 0.5, self->y + 0.5, width - 1, self->height - 1);
  weft_color_use (tint (theme, color, BAR_INK), self->cr);
  cairo_fill_preserve (self->cr);
  weft_color_use (color, self->cr);
  cairo_set_line_width (self->cr, 1);
  cairo_set_dash (self->cr, (const double[]){ 3, 3 }, span->cut ? 2 : 0, 0.5);
  cairo_stroke (self->cr);
  if (width >= self->tiers->min_text_width)
    draw_text (self, span, left + PADDING, width - 2 * PADDING);
}

static void
draw_instant (const Pen *self, const WeftMark *mark, int column)
{
  const int x = self->canvas->plot_left + column;
  const int room = MIN (distance (self, column, 1), self->canvas->plot_width - column);
  const double middle = self->y + self->height / 2.0;
  const double radius = SYMBOL_RADIUS + 0.5;
  cairo_t *cr = self->cr;

  weft_color_use (self->canvas->theme.text, cr);
  if (!is_crowded (self, column))
    {
      cairo_move_to (cr, x + 0.5, middle - radius);
      if (mark->kind == WEFT_MARK_MESSAGE)
        cairo_arc (cr, x + 0.5, middle, SYMBOL_RADIUS - 1, -G_PI_2, 3 * G_PI_2);
      else if (mark->kind == WEFT_MARK_FLAG)
        {
          cairo_rel_line_to (cr, radius, 2 * radius);
          cairo_rel_line_to (cr, -2 * radius, 0);
        }
      else
        {
          cairo_rel_line_to (cr, radius, radius);
          cairo_rel_line_to (cr, -radius, radius);
          cairo_rel_line_to (cr, -radius, -radius);
        }
      cairo_fill (cr);
    }
  if (room >= self->tiers->min_text_width)
    draw_text (self, mark, x + SYMBOL_RADIUS + PADDING, room - 2 * SYMBOL_RADIUS - 2 * PADDING);
}

static void
draw_tier (const Pen *self)
{
  const WeftTier *tier = self->tier;
  const WeftCanvas *canvas = self->canvas;

  draw_dense (self);
  for (guint i = 0; tier->bars != NULL && i < tier->bars->len; i++)
    draw_bar (self, tier->bars->pdata[i]);
  for (int column = 0; tier->instants != NULL && column < canvas->plot_width; column++)
    if (tier->instants[column] != NULL)
      draw_instant (self, tier->instants[column], column);
  if (tier->series != NULL && tier->has_text)
    weft_label_draw (&(WeftLabel){ tier->series, WEFT_FONT_SMALL, canvas->theme.muted,
                                   canvas->plot_left - canvas->left - 2 * INDENT },
                     canvas, self->cr, canvas->left + INDENT, self->y + self->height / 2);
}

void
weft_tiers_draw (const WeftTiers *self, guint index, const WeftCanvas *canvas, cairo_t *cr, int y)
{
  const WeftLaneTiers *lane = &self->lane[index];

  y += SPACE_ABOVE;
  for (guint i = 0; i < lane->n_tiers; i++)
    {
      cairo_save (cr);
      draw_tier (&(Pen){ self, &lane->tier[i], canvas, cr, y, tier_height (&lane->tier[i]) });
      cairo_restore (cr);
      y += tier_height (&lane->tier[i]) + 1;
    }
}

static void
explain_slowest (const WeftMark *span, GString *note)
{
  g_autofree char *name = weft_phrase_mark (span->text, span->family->series);
  g_autofree char *length = weft_text_duration (weft_mark_length_ns (span));

  g_string_append_printf (
      note, " The coloured span, “%s” (%s), is the furthest above the median of its kind.", name, length);
}

void
weft_tiers_explain (const WeftTiers *self, GString *note)
{
  g_autofree char *left_out = weft_phrase_count (self->n_left_out, "span has", "spans have");
  gboolean has_spans = FALSE;
  gboolean has_instants = FALSE;

  for (guint i = 0; i < WEFT_MAX_ROWS; i++)
    for (guint j = 0; j < self->lane[i].n_tiers; j++)
      {
        has_spans |= self->lane[i].tier[j].bars != NULL;
        has_instants |= self->lane[i].tier[j].instants != NULL;
      }
  if (has_spans)
    g_string_append (note,
                     " Beneath a lane are its spans: a grey band where they are dense, dashed if cut short.");
  if (self->slowest != NULL)
    explain_slowest (self->slowest, note);
  if (self->n_left_out > 0)
    g_string_append_printf (note, " %s no row.", left_out);
  if (has_instants)
    g_string_append (note, " ◆\u00a0mark, ▲\u00a0flag, ●\u00a0message; ticks where they crowd.");
}
