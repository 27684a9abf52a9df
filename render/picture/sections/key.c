#include "render/picture/sections/key.h"

#include "render/picture/draw/label.h"
#include "render/picture/draw/strip.h"

#define ROW_HEIGHT 23
#define SWATCH_SIZE 14
#define GAP 8
#define COLUMN_GAP 26
#define MAX_NAME_WIDTH 360
#define CAPTION_LINES 12

typedef struct
{
  WeftSection section;
  WeftTable *table;
  GArray *bands;
  GString *caption;
} Key;

static const char *
cell (const Key *self, guint row, guint column)
{
  return self->table->cells->pdata[row * self->table->n_columns + column];
}

static WeftLabel
cell_label (const Key *self, guint row, guint column, const WeftCanvas *canvas)
{
  return (WeftLabel){ cell (self, row, column), row == 0 ? WEFT_FONT_SMALL : WEFT_FONT_BODY,
                      row == 0 ? canvas->theme.muted : canvas->theme.text, .keep_end = TRUE,
                      .align_right = column > 0 };
}

/* The table stands under the plot if there is room. Returns its left edge. */
static int
fit_columns (const Key *self, const WeftCanvas *canvas, int widths[WEFT_KEY_MAX_COLUMNS])
{
  int rest = SWATCH_SIZE + GAP;

  for (guint column = 0; column < self->table->n_columns; column++)
    {
      for (guint row = 0; row <= self->bands->len; row++)
        {
          const WeftLabel label = cell_label (self, row, column, canvas);
          const int width = weft_label_width (&label, canvas);

          widths[column] = MAX (widths[column], width);
        }
      rest += column > 0 ? COLUMN_GAP + widths[column] : 0;
    }
  widths[0] = MIN (widths[0] + 1, CLAMP (canvas->right - canvas->left - rest, COLUMN_GAP, MAX_NAME_WIDTH));
  return canvas->plot_left + widths[0] + rest <= canvas->right ? canvas->plot_left : canvas->left;
}

static WeftLabel
caption_label (const Key *self, const WeftCanvas *canvas)
{
  return (WeftLabel){ self->caption->str, WEFT_FONT_SMALL, canvas->theme.muted,
                      canvas->right - canvas->plot_left, CAPTION_LINES };
}

static int
caption_top (const Key *self)
{
  return (int) (self->bands->len + 1) * ROW_HEIGHT + GAP;
}

static int
measure (const WeftSection *section, const WeftCanvas *canvas)
{
  const WeftLabel caption = caption_label ((const Key *) section, canvas);

  return caption_top ((const Key *) section) + weft_label_height (&caption, canvas) + 2 * GAP;
}

static void
draw_swatch (const WeftBand *band, const WeftTheme *theme, cairo_t *cr, int x, int y)
{
  if (weft_state_color_is_hatched (band->state))
    weft_strip_draw_swatch (band->state, theme, cr, x, y, SWATCH_SIZE);
  else
    weft_color_fill_box (band->color, cr, x, y, SWATCH_SIZE, SWATCH_SIZE);
}

static void
draw (const WeftSection *section, const WeftCanvas *canvas, cairo_t *cr)
{
  const Key *self = (const Key *) section;
  const WeftLabel caption = caption_label (self, canvas);
  int widths[WEFT_KEY_MAX_COLUMNS] = { 0 };
  const int left = fit_columns (self, canvas, widths);

  for (guint row = 0; row <= self->bands->len; row++)
    {
      const int middle = (int) row * ROW_HEIGHT + ROW_HEIGHT / 2;
      WeftLabel label = cell_label (self, row, 0, canvas);
      int x = left + SWATCH_SIZE + GAP;

      if (row > 0)
        draw_swatch (&g_array_index (self->bands, WeftBand, row - 1), &canvas->theme, cr, left,
                     middle - SWATCH_SIZE / 2);
      label.max_width = widths[0];
      weft_label_draw (&label, canvas, cr, x, middle);
      x += widths[0];
      for (guint column = 1; column < self->table->n_columns; column++)
        {
          label = cell_label (self, row, column, canvas);
          x += COLUMN_GAP + widths[column];
          weft_label_draw (&label, canvas, cr, x, middle);
        }
    }
  weft_label_draw_below (&caption, canvas, cr, canvas->plot_left, caption_top (self));
}

static void
describe (const WeftSection *section, GString *description)
{
  const Key *self = (const Key *) section;

  for (guint row = 1; row <= self->bands->len; row++)
    {
      g_string_append_printf (description, "%.200s", cell (self, row, 0));
      for (guint column = 1; column < self->table->n_columns; column++)
        g_string_append_printf (description, "%s %s %s", column == 1 ? ":" : ",", cell (self, 0, column),
                                cell (self, row, column));
      g_string_append (description, ". ");
    }
  g_string_append_printf (description, "%s ", self->caption->str);
}

static void
free_key (WeftSection *section)
{
  Key *self = (Key *) section;

  weft_table_free (self->table);
  g_array_unref (self->bands);
  g_string_free (self->caption, TRUE);
  g_free (self);
}

WeftSection *
weft_key_new (WeftTable *table, GArray *bands, GString *caption)
{
  static const WeftSectionOps ops = { measure, draw, describe, free_key };
  Key *self = g_new (Key, 1);

  *self = (Key){ { &ops }, table, bands, caption };
  return &self->section;
}
