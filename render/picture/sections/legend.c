#include "render/picture/draw/label.h"
#include "render/picture/draw/strip.h"
#include "render/picture/sections/sections.h"

#define LINE_HEIGHT 22
#define SWATCH_SIZE 14
#define SWATCH_GAP 6
#define ITEM_GAP 22
#define SPACE_BELOW 4

typedef struct
{
  WeftSection section;
  gboolean appears[WEFT_N_STATE_COLORS];
} Legend;

/* Returns the height. It only measures when @cr is NULL. */
static int
flow (const Legend *self, const WeftCanvas *canvas, cairo_t *cr)
{
  int x = canvas->plot_left;
  int y = 0;

  for (WeftStateColor color = 0; color < WEFT_N_STATE_COLORS; color++)
    {
      const WeftLabel label = { weft_state_color_words[color].label, WEFT_FONT_SMALL, canvas->theme.text };
      int width;

      if (!self->appears[color])
        continue;
      width = SWATCH_SIZE + SWATCH_GAP + weft_label_width (&label, canvas);
      if (x + width > canvas->right)
        {
          x = canvas->plot_left;
          y += LINE_HEIGHT;
        }
      if (cr != NULL)
        {
          weft_strip_draw_swatch (color, &canvas->theme, cr, x, y + (LINE_HEIGHT - SWATCH_SIZE) / 2,
                                  SWATCH_SIZE);
          weft_label_draw (&label, canvas, cr, x + SWATCH_SIZE + SWATCH_GAP, y + LINE_HEIGHT / 2);
        }
      x += width + ITEM_GAP;
    }
  return y + LINE_HEIGHT + SPACE_BELOW;
}

static int
measure (const WeftSection *section, const WeftCanvas *canvas)
{
  return flow ((const Legend *) section, canvas, NULL);
}

static void
draw (const WeftSection *section, const WeftCanvas *canvas, cairo_t *cr)
{
  flow ((const Legend *) section, canvas, cr);
}

static void
free_legend (WeftSection *section)
{
  g_free (section);
}

WeftSection *
weft_legend_new (const double color_ns[WEFT_N_STATE_COLORS], const WeftCloseup *zoom)
{
  static const WeftSectionOps ops = { measure, draw, NULL, free_legend };
  Legend *self = g_new0 (Legend, 1);

  self->section.ops = &ops;
  for (WeftStateColor color = 0; color < WEFT_N_STATE_COLORS; color++)
    self->appears[color] = color_ns[color] > 0;
  for (guint i = 0; zoom != NULL && i < zoom->bars->len; i++)
    self->appears[g_array_index (zoom->bars, WeftBar, i).color] = TRUE;
  return &self->section;
}
