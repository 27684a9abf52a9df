/* The Markdown form of a document, in GitHub's dialect. */
#include <string.h>

#include "render/text/document.h"

#define MIN_FENCE 3

/* A bare "scheme://" or "www." would become a link. */
static gboolean
starts_link (const char *text, const char *at)
{
  return g_str_has_prefix (at, "://") || (at - text >= 3 && g_ascii_strncasecmp (at - 3, "www.", 4) == 0);
}

/* GitHub finds people, addresses and issues in the rendered text, so a backslash does not stop it. */
static gboolean
starts_reference (const char *at)
{
  return (at[0] == '@' && g_ascii_isalnum (at[1])) || (at[0] == '#' && g_ascii_isdigit (at[1]));
}

/* Whether the character at @at could start markup, as a list's marker can at the start of @text. */
static gboolean
is_markup (const char *text, const char *at)
{
  if (*at == '_')
    return at == text || !g_ascii_isalnum (at[-1]) || !g_ascii_isalnum (at[1]);
  if (*at == '.' || *at == ')')
    return at == text + strspn (text, "0123456789") && (at[1] == ' ' || at[1] == '\0');
  return strchr ("\\`*[]|~#$", *at) != NULL || (at == text && at[1] != '\0' && strchr ("-+=", *at) != NULL);
}

static void
print_escaped (FILE *out, const char *text)
{
  for (const char *at = text; *at != '\0'; at++)
    if (*at == '<')
      fputs ("&lt;", out);
    else if (*at == '>')
      fputs ("&gt;", out);
    else if (*at == '&')
      fputs ("&amp;", out);
    else
      fprintf (out, "%s%c%s", is_markup (text, at) || starts_link (text, at) ? "\\" : "", *at,
               starts_reference (at) ? "<!-- -->" : "");
}

/* The length of a fence that @text cannot close, and at least @length. */
static gsize
widen_fence (gsize length, const char *text)
{
  for (; (text = strchr (text, '`')) != NULL; text += strspn (text, "`"))
    length = MAX (length, strspn (text, "`") + 1);
  return length;
}

static void
print_prose (const WeftDocument *document, WeftProse kind, const char *text)
{
  if (kind == WEFT_PROSE_COMMAND)
    {
      g_autofree char *fence = g_strnfill (widen_fence (MIN_FENCE, text), '`');

      fprintf (document->out, "%s\n%s\n%s\n\n", fence, text, fence);
      return;
    }
  if (kind == WEFT_PROSE_TITLE || kind == WEFT_PROSE_HEADING)
    fputs (kind == WEFT_PROSE_TITLE ? "## " : "### ", document->out);
  else if (kind == WEFT_PROSE_ITEM)
    fputs ("- ", document->out);
  print_escaped (document->out, text);
  fputs ("\n\n", document->out);
}

static void
print_row (FILE *out, const WeftTable *table, guint row)
{
  const GPtrArray *notes = table->notes->pdata[row];

  for (guint column = 0; column < table->n_columns; column++)
    {
      fputs ("| ", out);
      print_escaped (out, table->cells->pdata[row * table->n_columns + column]);
      for (guint i = 0; column == strspn (table->alignment, "r") && i < notes->len; i++)
        {
          fputs ("<br>", out);
          print_escaped (out, notes->pdata[i]);
        }
      fputc (' ', out);
    }
  fputs ("|\n", out);
}

static void
print_table (const WeftDocument *document, const WeftTable *table)
{
  print_row (document->out, table, 0);
  for (guint column = 0; column < table->n_columns; column++)
    fputs (table->alignment[column] == 'r' ? "|--:" : "|---", document->out);
  fputs ("|\n", document->out);
  for (guint row = 1; row < table->notes->len; row++)
    print_row (document->out, table, row);
  fputc ('\n', document->out);
}

static void
print_tree (const WeftDocument *document, const GArray *rows)
{
  gsize length = MIN_FENCE;
  g_autofree char *fence = NULL;

  for (guint i = 0; i < rows->len; i++)
    length = widen_fence (length, g_array_index (rows, WeftTreeRow, i).text);
  fence = g_strnfill (length, '`');
  fprintf (document->out, "%s\n", fence);
  weft_text_form.tree (document, rows);
  fprintf (document->out, "%s\n\n", fence);
}

const WeftForm weft_markdown_form = { print_prose, print_table, print_tree };
