/* A section of text and boxes, each placed once as it is added. */
#pragma once

#include "render/picture/draw/label.h"
#include "render/picture/draw/section.h"

typedef struct
{
  WeftSection section;
  const WeftCanvas *canvas;
  int y;                /* where the next line goes; in the end, the section's height */
  GString *description; /* for the picture's searchable text */
  GArray *items;        /* private */
} WeftBlock;

/* Returns: (transfer full): an empty block, with `y` at @y. */
WeftBlock *weft_block_new (const WeftCanvas *canvas, int y);
/* Copies @label. Its top is at @y. */
void weft_block_place (WeftBlock *self, WeftLabel label, int x, int y);
/* Puts @label at `y`, between @x and the right margin, and moves `y` @gap below it. Text that is NULL or
 * empty takes no room. */
void weft_block_add_line (WeftBlock *self, WeftLabel label, int x, int gap);
void weft_block_add_box (WeftBlock *self, WeftColor color, cairo_rectangle_int_t box);
/* A square that looks as @color does in a lane. */
void weft_block_add_swatch (WeftBlock *self, WeftStateColor color, int x, int y, int size);
/* Adds @space at the bottom. Returns: (transfer full): @self, for weft_page_add. */
WeftSection *weft_block_finish (WeftBlock *self, int space);
