#include "render/picture/sections/listing.h"

#include "render/picture/draw/label.h"
#include "render/picture/draw/strip.h"

#define SPACE_ABOVE 10
#define SPACE_BELOW 8
#define ROW_GAP 5
#define COLUMN_GAP 16
#define MAX_COLUMN_GAP 40
#define SWATCH_SIZE 14
#define SWATCH_WIDTH 22
#define MAX_LINES 5

typedef struct
{
  WeftBand band;
  gboolean is_state; /* the swatch shows the band's state, and not its colour */
  char *cells[WEFT_LISTING_MAX_COLUMNS];
} Row;

typedef struct
{
  WeftSection section;
  WeftListingColumn columns[WEFT_LISTING_MAX_COLUMNS];
  GStringChunk *titles;
  int n_columns;
  GArray *rows;
  char *rest;
} Table;

typedef struct
{
  int left[WEFT_LISTING_MAX_COLUMNS];
  int width[WEFT_LISTING_MAX_COLUMNS]; /* 0 for a column with only empty cells */
} Grid;

static WeftLabel
cell_label (const Table *self, int column, const char *text, const WeftCanvas *canvas)
{
  static const WeftFont fonts[] = {
    [WEFT_LISTING_CODE] = WEFT_FONT_CODE,
    [WEFT_LISTING_COST] = WEFT_FONT_HEADING,
    [WEFT_LISTING_COUNT] = WEFT_FONT_BODY,
  };
  const WeftListingColumnKind kind = self->columns[column].kind;

  return (WeftLabel){ text,
                      fonts[kind],
                      canvas->theme.text,
                      0,
                      MAX_LINES,
                      .keep_end = TRUE,
                      .align_right = kind != WEFT_LISTING_CODE };
}

static WeftLabel
title_label (const Table *self, int column, const WeftCanvas *canvas)
{
  return (WeftLabel){ self->columns[column].title, column == 0 ? WEFT_FONT_HEADING : WEFT_FONT_SMALL,
                      column == 0 ? canvas->theme.text : canvas->theme.muted,
                      .align_right = self->columns[column].kind != WEFT_LISTING_CODE };
}

static int
natural_width (const Table *self, int column, const WeftCanvas *canvas)
{
  const WeftLabel title = title_label (self, column, canvas);
  int width = 0;

  for (guint i = 0; i < self->rows->len; i++)
    {
      const WeftLabel cell =
          cell_label (self, column, g_array_index (self->rows, Row, i).cells[column], canvas);

      width = MAX (width, weft_label_width (&cell, canvas));
    }
  return width > 0 ? MAX (width, weft_label_width (&title, canvas) - (column == 0 ? SWATCH_WIDTH : 0)) : 0;
}

/* Spare room widens the gaps; missing room comes out of the widest columns of code. */
static Grid
fit_grid (const Table *self, const WeftCanvas *canvas)
{
  Grid grid = { 0 };
  int spare = canvas->right - canvas->left - SWATCH_WIDTH + COLUMN_GAP;
  int x = canvas->left + SWATCH_WIDTH;
  int indent;
  int gap;

  for (int i = 0; i < self->n_columns; i++)
    {
      grid.width[i] = MIN (natural_width (self, i, canvas), canvas->width);
      spare -= grid.width[i] > 0 ? grid.width[i] + COLUMN_GAP : 0;
    }
  for (; spare < 0; spare++)
    {
      int widest = 0;

      for (int i = 1; i < self->n_columns; i++)
        if (self->columns[i].kind == WEFT_LISTING_CODE && grid.width[i] > grid.width[widest])
          widest = i;
      grid.width[widest]--;
    }
  /* A first column of some width lines the figures of one table up with those of the next. */
  indent = CLAMP (canvas->width / 5 - grid.width[0], 0, spare);
  grid.width[0] += indent;
  spare -= indent;
  gap = MIN (COLUMN_GAP + spare / MAX (self->n_columns - 1, 1), MAX_COLUMN_GAP);
  for (int i = 0; i < self->n_columns; i++)
    {
      grid.left[i] = x;
      x += grid.width[i] > 0 ? grid.width[i] + gap : 0;
    }
  return grid;
}

/* Returns the bottom. It only measures when @cr is NULL, as the two below do. */
static int
flow_cell (WeftLabel label, const Grid *grid, int column, const WeftCanvas *canvas, cairo_t *cr, int y)
{
  if (grid->width[column] == 0)
    return y;
  if (cr != NULL)
    weft_label_draw (&label, canvas, cr, grid->left[column] + (label.align_right ? grid->width[column] : 0),
                     y + weft_font_line_height (WEFT_FONT_BODY) / 2);
  return y + weft_label_height (&label, canvas);
}

static int
flow_row (const Table *self, const Row *row, const Grid *grid, const WeftCanvas *canvas, cairo_t *cr, int y)
{
  const int top = y + (weft_font_line_height (WEFT_FONT_BODY) - SWATCH_SIZE) / 2;
  int bottom = y;

  if (cr != NULL && row->is_state)
    weft_strip_draw_swatch (row->band.state, &canvas->theme, cr, canvas->left, top, SWATCH_SIZE);
  else if (cr != NULL)
    weft_color_fill_box (row->band.color, cr, canvas->left, top, SWATCH_SIZE, SWATCH_SIZE);
  for (int i = 0; i < self->n_columns; i++)
    {
      WeftLabel label = cell_label (self, i, row->cells[i], canvas);
      int cell_bottom;

      label.max_width = grid->width[i];
      cell_bottom = flow_cell (label, grid, i, canvas, cr, y);
      bottom = MAX (bottom, cell_bottom);
    }
  return bottom + ROW_GAP;
}

static int
flow (const Table *self, const WeftCanvas *canvas, cairo_t *cr)
{
  const Grid grid = fit_grid (self, canvas);
  const WeftLabel heading = title_label (self, 0, canvas);
  const WeftLabel rest = { self->rest, WEFT_FONT_SMALL, canvas->theme.muted, canvas->right - grid.left[0],
                           2 * MAX_LINES };
  int y = SPACE_ABOVE + weft_font_line_height (heading.font) + ROW_GAP;

  if (cr != NULL)
    weft_label_draw_below (&heading, canvas, cr, canvas->left, SPACE_ABOVE);
  for (int i = 1; i < self->n_columns; i++)
    flow_cell (title_label (self, i, canvas), &grid, i, canvas, cr, SPACE_ABOVE);
  for (guint i = 0; i < self->rows->len; i++)
    y = flow_row (self, &g_array_index (self->rows, Row, i), &grid, canvas, cr, y);
  if (self->rest != NULL)
    y = flow_cell (rest, &grid, 0, canvas, cr, y);
  return y + SPACE_BELOW;
}

static int
measure (const WeftSection *section, const WeftCanvas *canvas)
{
  return flow ((const Table *) section, canvas, NULL);
}

static void
draw (const WeftSection *section, const WeftCanvas *canvas, cairo_t *cr)
{
  weft_color_fill_box (canvas->theme.rule, cr, canvas->left, 0, canvas->right - canvas->left, 1);
  flow ((const Table *) section, canvas, cr);
}

static void
describe (const WeftSection *section, GString *description)
{
  const Table *self = (const Table *) section;

  g_string_append_printf (description, "%s: ", self->columns[0].title);
  for (guint i = 0; i < self->rows->len; i++)
    {
      char *const *cells = g_array_index (self->rows, Row, i).cells;

      g_string_append_printf (description, "%.1000s", cells[0]);
      for (int column = 1; column < self->n_columns; column++)
        if (*cells[column] != '\0')
          g_string_append_printf (description, "; %s: %.1000s", self->columns[column].title, cells[column]);
      g_string_append (description, ". ");
    }
  if (self->rest != NULL)
    g_string_append_printf (description, "%s ", self->rest);
}

static void
clear_row (gpointer row)
{
  for (int i = 0; i < WEFT_LISTING_MAX_COLUMNS; i++)
    g_free (((Row *) row)->cells[i]);
}

static void
free_table (WeftSection *section)
{
  Table *self = (Table *) section;

  g_array_unref (self->rows);
  g_string_chunk_free (self->titles);
  g_free (self->rest);
  g_free (self);
}

WeftSection *
weft_listing_new (const WeftListingColumn *columns, int n_columns)
{
  static const WeftSectionOps ops = { measure, draw, describe, free_table };
  Table *self = g_new (Table, 1);

  *self = (Table){
    { &ops }, .titles = g_string_chunk_new (1), n_columns, g_array_new (FALSE, FALSE, sizeof (Row))
  };
  for (int i = 0; i < n_columns; i++)
    self->columns[i] =
        (WeftListingColumn){ g_string_chunk_insert (self->titles, columns[i].title), columns[i].kind };
  g_array_set_clear_func (self->rows, clear_row);
  return &self->section;
}

static void
take_row (Table *self, Row row, char *const *cells)
{
  for (int i = 0; i < self->n_columns; i++)
    row.cells[i] = cells[i];
  g_array_append_val (self->rows, row);
}

void
weft_listing_take_row (WeftSection *table, WeftStateColor color, char *const *cells)
{
  take_row ((Table *) table, (Row){ { .state = color }, TRUE }, cells);
}

void
weft_listing_take_band_row (WeftSection *table, WeftBand band, char *const *cells)
{
  take_row ((Table *) table, (Row){ band, weft_state_color_is_hatched (band.state) }, cells);
}

void
weft_listing_take_rest (WeftSection *table, char *text)
{
  ((Table *) table)->rest = text;
}
