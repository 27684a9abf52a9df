/* A table of bounded size that counts the rows it leaves out, and notes that hold a whole stack. */
#pragma once

#include "render/text/document.h"
#include "trace/dictionary.h"

#define WEFT_SHEET_MAX_NOTES 8 /* of one kind, under one row */

typedef struct
{
  const char *alignment;
  const char *const *headings;
  const char *singular; /* as in "more lock" */
  const char *plural;
  /* Adds one row, with its notes. */
  void (*add_row) (WeftTable *table, gconstpointer item, gconstpointer data);
} WeftSheet;

/* Prints a row for each of the first @items, as many as there is room for. */
void weft_sheet_print (const WeftSheet *self, const GPtrArray *items, gconstpointer data,
                       const WeftDocument *document);

/* Adds a note to the last row: a printable line that expands to @stack, if that has frames. */
void weft_sheet_add_stack (WeftTable *table, const WeftStack *stack, const char *format, ...)
    G_GNUC_PRINTF (3, 4);
/* Adds a note that counts what lies beyond WEFT_SHEET_MAX_NOTES of @n_notes, if anything does. */
void weft_sheet_count_notes (WeftTable *table, guint n_notes, const char *singular, const char *plural);
