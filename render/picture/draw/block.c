#include "render/picture/draw/block.h"

#include "render/picture/draw/strip.h"

/* A label, a swatch, or else a box in the label's colour. */
typedef struct
{
  cairo_rectangle_int_t box;
  WeftLabel label;
  gboolean is_swatch;
  WeftStateColor state;
} Item;

static int
measure (const WeftSection *section, const WeftCanvas *canvas)
{
  return ((const WeftBlock *) section)->y;
}

static void
draw (const WeftSection *section, const WeftCanvas *canvas, cairo_t *cr)
{
  const GArray *items = ((const WeftBlock *) section)->items;

  for (guint i = 0; i < items->len; i++)
    {
      const Item *item = &g_array_index (items, Item, i);
      const cairo_rectangle_int_t box = item->box;

      if (item->label.text != NULL)
        weft_label_draw_below (&item->label, canvas, cr, box.x, box.y);
      else if (item->is_swatch)
        weft_strip_draw_swatch (item->state, &canvas->theme, cr, box.x, box.y, box.width);
      else
        weft_color_fill_box (item->label.color, cr, box.x, box.y, box.width, box.height);
    }
}

static void
describe (const WeftSection *section, GString *description)
{
  g_string_append (description, ((const WeftBlock *) section)->description->str);
}

static void
free_block (WeftSection *section)
{
  WeftBlock *self = (WeftBlock *) section;

  for (guint i = 0; i < self->items->len; i++)
    g_free ((char *) g_array_index (self->items, Item, i).label.text);
  g_array_unref (self->items);
  g_string_free (self->description, TRUE);
  g_free (self);
}

WeftBlock *
weft_block_new (const WeftCanvas *canvas, int y)
{
  static const WeftSectionOps ops = { measure, draw, describe, free_block };
  WeftBlock *self = g_new (WeftBlock, 1);

  *self = (WeftBlock){ { &ops }, canvas, y, g_string_new (NULL), g_array_new (FALSE, FALSE, sizeof (Item)) };
  return self;
}

void
weft_block_place (WeftBlock *self, WeftLabel label, int x, int y)
{
  label.text = g_strdup (label.text);
  g_array_append_vals (self->items, &(Item){ { x, y }, label }, 1);
}

void
weft_block_add_line (WeftBlock *self, WeftLabel label, int x, int gap)
{
  if (label.text == NULL || *label.text == '\0')
    return;
  label.max_width = self->canvas->right - x;
  weft_block_place (self, label, x, self->y);
  self->y += weft_label_height (&label, self->canvas) + gap;
}

void
weft_block_add_box (WeftBlock *self, WeftColor color, cairo_rectangle_int_t box)
{
  g_array_append_vals (self->items, &(Item){ box, { .color = color } }, 1);
}

void
weft_block_add_swatch (WeftBlock *self, WeftStateColor color, int x, int y, int size)
{
  g_array_append_vals (self->items, &(Item){ { x, y, size, size }, .is_swatch = TRUE, .state = color }, 1);
}

WeftSection *
weft_block_finish (WeftBlock *self, int space)
{
  self->y += space;
  return &self->section;
}
