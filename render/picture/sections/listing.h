/* A section of text in columns. The first column's title is the heading. */
#pragma once

#include "render/picture/draw/section.h"
#include "render/picture/draw/stacked-area.h"

#define WEFT_LISTING_MAX_COLUMNS 5

typedef enum
{
  WEFT_LISTING_CODE, /* it wraps when the page is too narrow; the others never do */
  WEFT_LISTING_COST,
  WEFT_LISTING_COUNT,
} WeftListingColumnKind;

typedef struct
{
  const char *title;
  WeftListingColumnKind kind;
} WeftListingColumn;

/* @columns are copied, and begin with a WEFT_LISTING_CODE. Returns: (transfer full): a section.
 */
WeftSection *weft_listing_new (const WeftListingColumn *columns, int n_columns);
/* Adds a row that begins with a swatch of @color. Takes the strings in @cells, one for each column. */
void weft_listing_take_row (WeftSection *table, WeftStateColor color, char *const *cells);
/* The same for the key to a plot. */
void weft_listing_take_band_row (WeftSection *table, WeftBand band, char *const *cells);
/* Takes a line that counts what the rows leave out. */
void weft_listing_take_rest (WeftSection *table, char *text);
