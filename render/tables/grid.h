/* A table that is streamed as CSV or XML: first its headings, then its cells, row by row. */
#pragma once

#include <glib.h>
#include <stdio.h>

typedef struct WeftGrid WeftGrid;

/* @type names the XML elements. In CSV, @label goes before "Samples" in the headings, unless it is "".
 * The caller checks @out for write errors. */
WeftGrid *weft_grid_begin (FILE *out, gboolean xml, const char *type, const char *label);
/* Also frees it. */
void weft_grid_end (WeftGrid *self);

/* Headings are ASCII words, "%" and "(ms)". XML makes attribute names of them. */
void weft_grid_add_headings (WeftGrid *self, const char *heading, ...) G_GNUC_NULL_TERMINATED;

/* @text may be any bytes. NULL leaves the cell empty. */
void weft_grid_add_text (WeftGrid *self, const char *text);
void weft_grid_take_text (WeftGrid *self, char *text);
void weft_grid_add_number (WeftGrid *self, gint64 number);
/* In milliseconds, exactly. */
void weft_grid_add_time (WeftGrid *self, gint64 ns);
void weft_grid_add_percent (WeftGrid *self, gint64 part, gint64 whole);
