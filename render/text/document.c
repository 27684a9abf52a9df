#include "render/text/document.h"

#include <string.h>

#include "render/words/phrases.h"

void
weft_document_add (const WeftDocument *self, WeftProse kind, const char *format, ...)
{
  g_autofree char *text = NULL;
  va_list args;

  va_start (args, format);
  text = g_strdup_vprintf (format, args);
  va_end (args);
  self->form->prose (self, kind, g_strstrip (text));
}

void
weft_document_add_remainder (const WeftDocument *self, guint n_left, const char *singular, const char *plural)
{
  g_autofree char *count = weft_phrase_count (n_left, singular, plural);

  if (n_left > 0)
    weft_document_add (self, WEFT_PROSE_PARAGRAPH, "And %s; --json lists all.", count);
}

WeftTable *
weft_table_new (const char *alignment)
{
  WeftTable *self = g_new0 (WeftTable, 1);

  self->alignment = g_strdup (alignment);
  self->n_columns = (guint) strlen (alignment);
  self->cells = g_ptr_array_new_with_free_func (g_free);
  self->notes = g_ptr_array_new_with_free_func ((GDestroyNotify) g_ptr_array_unref);
  return self;
}

void
weft_table_free (WeftTable *self)
{
  if (self == NULL)
    return;
  g_ptr_array_unref (self->cells);
  g_ptr_array_unref (self->notes);
  g_free (self->alignment);
  g_free (self);
}

void
weft_table_take (WeftTable *self, char *cell)
{
  g_ptr_array_add (self->cells, cell);
  if (self->cells->len % self->n_columns == 0)
    g_ptr_array_add (self->notes, g_ptr_array_new_with_free_func (g_free));
}

void
weft_table_add_headings (WeftTable *self, const char *const *headings)
{
  for (; *headings != NULL; headings++)
    weft_table_take (self, g_strdup (*headings));
}

void
weft_table_take_note (WeftTable *self, char *note)
{
  g_ptr_array_add (self->notes->pdata[self->notes->len - 1], note);
}

static void
clear_row (gpointer data)
{
  WeftTreeRow *row = data;

  g_free (row->figure);
  g_free (row->text);
}

GArray *
weft_tree_new (void)
{
  GArray *rows = g_array_new (FALSE, FALSE, sizeof (WeftTreeRow));

  g_array_set_clear_func (rows, clear_row);
  return rows;
}

void
weft_tree_take (GArray *rows, guint depth, char *figure, char *text)
{
  const WeftTreeRow row = { depth, figure != NULL ? figure : g_strdup (""), text };

  g_array_append_val (rows, row);
}
