/* The flame graph of a sample recording. */
#include "analyze/stacks/flame.h"

#include "render/picture/draw/label.h"
#include "render/picture/sections/sections.h"
#include "render/words/phrases.h"
#include "trace/sampling.h"

#define SPACE_ABOVE 10
#define SPACE_BELOW 10
#define GAP 6
#define ROW_HEIGHT 22
#define TEXT_INSET 4
#define SWATCH_SIZE 14
#define KEY_GAP 18
#define MIN_BOX_WIDTH 3.0
#define MIN_CUT_WIDTH 56 /* for a name that has to be cut */
#define MAX_BOXES 1500   /* keeps an SVG small */
#define MAX_CAPTION_LINES 6
#define N_KINDS (WEFT_FLAME_MISSING + 1)

typedef struct
{
  WeftSection section;
  WeftFlame *flame;
  char *heading;
  GString *caption;
} Graph;

/* Half-way to the background, so that the page's text can be read on it in either theme. */
static WeftColor
color_of (WeftFlameKind kind, const WeftTheme *theme)
{
  const WeftColor colors[N_KINDS] = { theme->thread[1], theme->thread[0], theme->other_threads, theme->rule };
  const WeftColor upper_bits = 0xfefefe;

  return (colors[kind] & upper_bits) / 2 + (theme->background & upper_bits) / 2;
}

static void
draw_box (const WeftFlame *flame, const WeftFlameBox *box, const WeftCanvas *canvas, cairo_t *cr, int top)
{
  const double scale = (canvas->right - canvas->left + 1) / (double) flame->n_samples;
  const int x = (int) ((double) box->first * scale + 0.5);
  const int width = (int) ((double) (box->first + box->n_samples) * scale + 0.5) - x - 1;
  const int y = top + (int) (flame->n_rows - 1 - box->row) * ROW_HEIGHT;
  const int room = width - 2 * TEXT_INSET;
  g_autofree char *share = weft_phrase_percent ((double) box->n_samples, (double) flame->n_samples);
  g_autofree char *whole = g_strconcat (box->label, "  ", share, NULL);
  WeftLabel label = { whole, WEFT_FONT_SMALL, canvas->theme.text };

  weft_color_fill_box (color_of (box->kind, &canvas->theme), cr, canvas->left + x, y, width, ROW_HEIGHT - 1);
  if (room < ROW_HEIGHT)
    return;
  if (weft_label_width (&label, canvas) > room)
    label.text = box->label;
  if (room < MIN_CUT_WIDTH && weft_label_width (&label, canvas) > room)
    return;
  label.max_width = room;
  weft_label_draw (&label, canvas, cr, canvas->left + x + TEXT_INSET, y + (ROW_HEIGHT - 1) / 2);
}

static void
draw_key (const WeftFlame *flame, const WeftCanvas *canvas, cairo_t *cr, int y)
{
  static const char *const names[] = { "named code", "libc and runtimes", "unnamed code" };
  gboolean is_used[N_KINDS] = { FALSE };
  int x = canvas->left;

  for (guint i = 0; i < flame->boxes->len; i++)
    is_used[g_array_index (flame->boxes, WeftFlameBox, i).kind] = TRUE;
  for (WeftFlameKind kind = 0; kind < G_N_ELEMENTS (names); kind++)
    if (is_used[kind])
      {
        weft_color_fill_box (color_of (kind, &canvas->theme), cr, x, y + (ROW_HEIGHT - SWATCH_SIZE) / 2,
                             SWATCH_SIZE, SWATCH_SIZE);
        x += SWATCH_SIZE + GAP;
        x += weft_label_draw (&(WeftLabel){ names[kind], WEFT_FONT_SMALL, canvas->theme.text }, canvas, cr, x,
                              y + ROW_HEIGHT / 2)
             + KEY_GAP;
      }
}

/* Returns the height. It only measures when @cr is NULL. */
static int
flow (const Graph *self, const WeftCanvas *canvas, cairo_t *cr)
{
  const WeftFlame *flame = self->flame;
  const int width = canvas->right - canvas->left;
  const WeftLabel heading = { self->heading, WEFT_FONT_HEADING, canvas->theme.text, width };
  const WeftLabel caption = { self->caption->str, WEFT_FONT_SMALL, canvas->theme.muted, width,
                              MAX_CAPTION_LINES };
  const int top = SPACE_ABOVE + weft_font_line_height (heading.font) + GAP;
  const int bottom = top + (int) flame->n_rows * ROW_HEIGHT + GAP;

  if (cr != NULL)
    {
      weft_color_fill_box (canvas->theme.rule, cr, canvas->left, 0, width, 1);
      weft_label_draw_below (&heading, canvas, cr, canvas->left, SPACE_ABOVE);
      for (guint i = 0; i < flame->boxes->len; i++)
        draw_box (flame, &g_array_index (flame->boxes, WeftFlameBox, i), canvas, cr, top);
      draw_key (flame, canvas, cr, bottom);
      weft_label_draw_below (&caption, canvas, cr, canvas->left, bottom + ROW_HEIGHT);
    }
  return bottom + ROW_HEIGHT + weft_label_height (&caption, canvas) + SPACE_BELOW;
}

static int
measure (const WeftSection *section, const WeftCanvas *canvas)
{
  return flow ((const Graph *) section, canvas, NULL);
}

static void
draw (const WeftSection *section, const WeftCanvas *canvas, cairo_t *cr)
{
  flow ((const Graph *) section, canvas, cr);
}

static void
describe (const WeftSection *section, GString *description)
{
  const Graph *self = (const Graph *) section;

  g_string_append_printf (description, "%s. %s ", self->heading, self->caption->str);
}

static void
free_graph (WeftSection *section)
{
  Graph *self = (Graph *) section;

  weft_flame_free (self->flame);
  g_free (self->heading);
  g_string_free (self->caption, TRUE);
  g_free (self);
}

static GString *
write_caption (const WeftFlame *flame)
{
  GString *caption = g_string_new ("A box stands on its caller, and its width is its share of the samples. "
                                   "The order is by name, not by time.");
  g_autofree char *clipped = weft_phrase_count (flame->n_clipped, "sample", "samples");
  g_autofree char *shortened = weft_phrase_count (flame->n_shortened, "sample", "samples");

  if (flame->n_clipped > 0)
    g_string_append_printf (caption, " The innermost calls of %s are too narrow to draw.", clipped);
  if (flame->n_shortened > 0)
    g_string_append_printf (caption, " [more calls] stands for the middle of the stack in %s.", shortened);
  return caption;
}

WeftSection *
weft_flame_graph_new (const WeftSummary *summary, const WeftCanvas *canvas)
{
  static const WeftSectionOps ops = { measure, draw, describe, free_graph };
  const WeftSampling sampling =
      weft_sampling_read (weft_timeline_recording (weft_summary_timeline (summary)));
  WeftFlame *flame;
  Graph *self;

  if (weft_summary_total (summary)->n_samples == 0)
    return NULL;
  flame = weft_flame_new (weft_summary_profile (summary), MIN_BOX_WIDTH / (canvas->right - canvas->left),
                          MAX_BOXES);
  self = g_new (Graph, 1);
  *self = (Graph){
    { &ops }, flame, g_strconcat (sampling.label, ", by call stack", NULL), write_caption (flame)
  };
  return &self->section;
}
