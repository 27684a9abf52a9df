/* All text on a page. Any bytes are safe here, and what does not fit ends in an ellipsis. */
#pragma once

#include "render/picture/draw/canvas.h"

typedef enum
{
  WEFT_FONT_TITLE,
  WEFT_FONT_LEAD,
  WEFT_FONT_COMMAND,
  WEFT_FONT_CODE,
  WEFT_FONT_HEADING,
  WEFT_FONT_BODY,
  WEFT_FONT_SMALL,
  WEFT_FONT_SMALL_BOLD,
} WeftFont;

typedef struct
{
  const char *text;
  WeftFont font;
  WeftColor color;
  int max_width;        /* 0 for no limit */
  int max_lines;        /* above 1 it wraps */
  gboolean keep_end;    /* cut the middle instead: thread names often differ only in a final number */
  gboolean align_right; /* the x that it is drawn at is its right edge */
} WeftLabel;

/* The height of one line, whatever its script. */
int weft_font_line_height (WeftFont font);

int weft_label_width (const WeftLabel *self, const WeftCanvas *canvas);
int weft_label_height (const WeftLabel *self, const WeftCanvas *canvas);
/* Centres the first line on @middle_y. Returns the width that it took. */
int weft_label_draw (const WeftLabel *self, const WeftCanvas *canvas, cairo_t *cr, int x, int middle_y);
/* Puts its top at @y. Returns its bottom. */
int weft_label_draw_below (const WeftLabel *self, const WeftCanvas *canvas, cairo_t *cr, int x, int y);

/* Adds " · " and a phrase to @line, or only the phrase if it is the first. */
void weft_facts_append (GString *line, const char *format, ...) G_GNUC_PRINTF (2, 3);
