#include "render/html/form.h"

#include <string.h>

void
weft_html_print_element (FILE *out, const char *tag, const char *text)
{
  g_autofree char *escaped = g_markup_escape_text (text, -1);

  fprintf (out, "<%s>%s</%.*s>", tag, escaped, (int) strcspn (tag, " "), tag);
}

static void
print_prose (const WeftDocument *document, WeftProse kind, const char *text)
{
  static const char *const tags[] = {
    [WEFT_PROSE_TITLE] = "h2",    [WEFT_PROSE_HEADING] = "h2",
    [WEFT_PROSE_PARAGRAPH] = "p", [WEFT_PROSE_ITEM] = "p class=\"item\"",
    [WEFT_PROSE_LINE] = "p",      [WEFT_PROSE_COMMAND] = "pre",
  };

  weft_html_print_element (document->out, tags[kind], text);
  fputc ('\n', document->out);
}

static void
print_row (FILE *out, const WeftTable *table, guint row)
{
  const GPtrArray *notes = table->notes->pdata[row];
  const char *tag = row == 0 ? "th" : "td";

  fputs ("<tr>", out);
  for (guint column = 0; column < table->n_columns; column++)
    {
      g_autofree char *text = g_markup_escape_text (table->cells->pdata[row * table->n_columns + column], -1);

      fprintf (out, "<%s%s>%s", tag, table->alignment[column] == 'r' ? " class=\"r\"" : "", text);
      for (guint i = 0; column == strspn (table->alignment, "r") && i < notes->len; i++)
        weft_html_print_element (out, "div class=\"note\"", notes->pdata[i]);
      fprintf (out, "</%s>", tag);
    }
  fputs ("</tr>\n", out);
}

static void
print_table (const WeftDocument *document, const WeftTable *table)
{
  fputs ("<div class=\"wide\"><table>\n", document->out);
  for (guint row = 0; row < table->notes->len; row++)
    print_row (document->out, table, row);
  fputs ("</table></div>\n", document->out);
}

static void
print_tree (const WeftDocument *document, const GArray *rows)
{
  g_autoptr (GString) text = g_string_new (NULL);

  for (guint i = 0; i < rows->len; i++)
    {
      const WeftTreeRow *row = &g_array_index (rows, WeftTreeRow, i);

      g_string_append_printf (text, "%*s  %s\n", (int) WEFT_TREE_INDENT (row->depth), row->figure, row->text);
    }
  print_prose (document, WEFT_PROSE_COMMAND, text->str);
}

const WeftForm weft_html_form = { print_prose, print_table, print_tree };
