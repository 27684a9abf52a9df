#include "render/html/sheet.h"

#include <string.h>

#include "analyze/stacks/call-site.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

#define MAX_ROWS 1000
#define MAX_BYTES 500000 /* of a table's text; the row that passes it is the last */
#define MAX_FRAMES 128
#define MAX_FRAME_BYTES 500

static gsize
measure_last_row (const WeftTable *table)
{
  const GPtrArray *notes = table->notes->pdata[table->notes->len - 1];
  gsize n_bytes = 0;

  for (guint i = table->cells->len - table->n_columns; i < table->cells->len; i++)
    n_bytes += strlen (table->cells->pdata[i]);
  for (guint i = 0; i < notes->len; i++)
    n_bytes += strlen (notes->pdata[i]);
  return n_bytes;
}

void
weft_sheet_print (const WeftSheet *self, const GPtrArray *items, gconstpointer data,
                  const WeftDocument *document)
{
  g_autoptr (WeftTable) table = weft_table_new (self->alignment);
  gsize n_bytes = 0;
  guint n_shown = 0;

  weft_table_add_headings (table, self->headings);
  for (; n_shown < MIN (items->len, MAX_ROWS) && n_bytes < MAX_BYTES; n_shown++)
    {
      self->add_row (table, items->pdata[n_shown], data);
      n_bytes += measure_last_row (table);
    }
  if (n_shown > 0)
    document->form->table (document, table);
  if (n_shown < items->len)
    {
      g_autofree char *count = weft_phrase_count (items->len - n_shown, self->singular, self->plural);

      weft_document_add (document, WEFT_PROSE_PARAGRAPH, "And %s; weft report --json lists all.", count);
    }
}

static void
append_frame (GString *note, const WeftFrame *frame, guint number)
{
  g_autoptr (GString) line = g_string_new (frame->function);
  g_autofree char *printable = NULL;

  if (frame->function == NULL)
    {
      g_autofree char *label = weft_frame_label (frame);

      g_string_assign (line, label);
    }
  if (line->len > MAX_FRAME_BYTES)
    g_string_append (g_string_truncate (line, MAX_FRAME_BYTES), "…");
  if (frame->file != NULL)
    g_string_append_printf (line, " at %.*s:%u", MAX_FRAME_BYTES, frame->file, frame->line);
  if (frame->function != NULL && frame->module != NULL)
    g_string_append_printf (line, " (%.*s%s)", MAX_FRAME_BYTES, weft_base_name (frame->module),
                            frame->inlined ? ", inlined" : "");
  printable = weft_text_printable (line->str);
  g_string_append_printf (note, "\n#%-2u %s", number, printable);
}

void
weft_sheet_add_stack (WeftTable *table, const WeftStack *stack, const char *format, ...)
{
  GString *note = g_string_new (NULL);
  va_list arguments;

  va_start (arguments, format);
  g_string_vprintf (note, format, arguments);
  va_end (arguments);
  for (guint i = 0; i < MIN (stack->n_frames, MAX_FRAMES); i++)
    append_frame (note, stack->frames[i], i);
  if (stack->n_frames > MAX_FRAMES)
    g_string_append_printf (note, "\n… and %u more", stack->n_frames - MAX_FRAMES);
  if (stack->n_frames > 0 && stack->cut)
    g_string_append (note, "\n… the outer frames are missing");
  weft_table_take_note (table, g_string_free (note, FALSE));
}

void
weft_sheet_count_notes (WeftTable *table, guint n_notes, const char *singular, const char *plural)
{
  if (n_notes > WEFT_SHEET_MAX_NOTES)
    weft_table_take_note (table, weft_phrase_count (n_notes - WEFT_SHEET_MAX_NOTES, singular, plural));
}
