/* The blocks that a report is made of. Each form of output prints them its own way, so a section is written
 * once. All text must be printable (see weft_text_printable()); a form escapes what else it must. */
#pragma once

#include <glib.h>
#include <stdio.h>

typedef enum
{
  WEFT_PROSE_TITLE,
  WEFT_PROSE_HEADING,
  WEFT_PROSE_PARAGRAPH,
  WEFT_PROSE_ITEM,    /* of a list */
  WEFT_PROSE_LINE,    /* a paragraph that may be cut */
  WEFT_PROSE_COMMAND, /* to be typed, so never cut or broken */
} WeftProse;

typedef struct
{
  char *alignment; /* a letter per column: 'l' for text, which may be cut, 'r' for a number, which never is */
  guint n_columns;
  GPtrArray *cells; /* row by row, the headings first */
  GPtrArray *notes; /* for each full row, a GPtrArray of lines that go beneath its first text column */
} WeftTable;

typedef struct
{
  guint depth;
  char *figure;
  char *text;
} WeftTreeRow;

typedef struct WeftDocument WeftDocument;

typedef struct
{
  void (*prose) (const WeftDocument *document, WeftProse kind, const char *text);
  void (*table) (const WeftDocument *document, const WeftTable *table);
  void (*tree) (const WeftDocument *document, const GArray *rows);
} WeftForm;

struct WeftDocument
{
  const WeftForm *form;
  FILE *out;
  guint width; /* in terminal columns; sections choose how much to say by it */
};

extern const WeftForm weft_text_form;
extern const WeftForm weft_markdown_form;

/* The columns before the text of a tree's row. */
#define WEFT_TREE_INDENT(depth) (9 + 2 * (depth))

void weft_document_add (const WeftDocument *self, WeftProse kind, const char *format, ...)
    G_GNUC_PRINTF (3, 4);
/* "And 3 more locks; --json lists all.", unless @n_left is 0. */
void weft_document_add_remainder (const WeftDocument *self, guint n_left, const char *singular,
                                  const char *plural);

WeftTable *weft_table_new (const char *alignment);
void weft_table_free (WeftTable *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftTable, weft_table_free)
/* Cells fill the rows from left to right. Takes @cell. */
void weft_table_take (WeftTable *self, char *cell);
void weft_table_add_headings (WeftTable *self, const char *const *headings);
/* Takes @note, for the last full row. */
void weft_table_take_note (WeftTable *self, char *note);

/* Returns: (transfer full): an array of WeftTreeRows, each of which comes after its parent. */
GArray *weft_tree_new (void);
/* Takes both; @figure may be NULL. */
void weft_tree_take (GArray *rows, guint depth, char *figure, char *text);
