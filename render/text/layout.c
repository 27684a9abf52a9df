#include "render/text/layout.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "render/text/report.h"

#define MIN_WIDTH 60
#define MAX_WIDTH 1000
#define FILE_WIDTH 120
#define MAX_PROSE_WIDTH 120
#define MIN_TEXT_WIDTH 6
#define GAP 2
#define BOLD "\033[1m"
#define PLAIN "\033[0m"

guint
weft_report_width (FILE *out)
{
  const char *columns = g_getenv ("COLUMNS");
  struct winsize size;
  guint64 width;

  if (columns == NULL || !g_ascii_string_to_unsigned (columns, 10, 1, G_MAXUINT, &width, NULL))
    width = ioctl (fileno (out), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : FILE_WIDTH;
  return (guint) CLAMP (width, MIN_WIDTH, MAX_WIDTH);
}

static guint
measure_character (const char *at)
{
  const gunichar c = g_utf8_get_char (at);

  if (g_unichar_iszerowidth (c))
    return 0;
  return g_unichar_iswide (c) ? 2 : 1;
}

guint
weft_layout_measure (const char *text)
{
  guint width = 0;

  for (; *text != '\0'; text = g_utf8_next_char (text))
    width += measure_character (text);
  return width;
}

/* Returns the end of the longest start of @text that fits. */
static const char *
find_fit (const char *text, guint width)
{
  for (; *text != '\0' && measure_character (text) <= width; text = g_utf8_next_char (text))
    width -= measure_character (text);
  return text;
}

static char *
fit (const char *text, guint width)
{
  if (*find_fit (text, width) == '\0')
    return g_strdup (text);
  return g_strdup_printf ("%.*s…", (int) (find_fit (text, width - 1) - text), text);
}

static void
print_line (FILE *out, guint width, guint indent, const char *text)
{
  g_autofree char *line = fit (text, width - MIN (indent, width - 1));

  fprintf (out, "%*s%s\n", (int) MIN (indent, width - 1), "", line);
}

/* Breaks @text at spaces. The first line starts with @lead, and the others with as many spaces. */
static void
print_wrapped (FILE *out, guint width, const char *lead, const char *text)
{
  const guint indent = weft_layout_measure (lead);

  for (; *text != '\0'; lead = "")
    {
      const char *end = find_fit (text, width - indent);
      const char *space = *end != '\0' ? memrchr (text, ' ', (gsize) (end - text) + 1) : NULL;

      if (space != NULL)
        end = space;
      fprintf (out, "%*s%.*s\n", (int) indent, lead, (int) (end - text), text);
      text = end + strspn (end, " ");
    }
}

static gboolean
shows_emphasis (FILE *out)
{
  const char *no_color = g_getenv ("NO_COLOR");

  return (no_color == NULL || *no_color == '\0') && g_strcmp0 (g_getenv ("TERM"), "dumb") != 0
         && isatty (fileno (out));
}

static void
print_prose (const WeftDocument *document, WeftProse kind, const char *text)
{
  const guint width = MIN (document->width, MAX_PROSE_WIDTH);
  const gboolean is_bold =
      (kind == WEFT_PROSE_TITLE || kind == WEFT_PROSE_HEADING) && shows_emphasis (document->out);

  if (kind == WEFT_PROSE_HEADING)
    fputc ('\n', document->out);
  if (is_bold)
    fputs (BOLD, document->out);
  if (kind == WEFT_PROSE_COMMAND)
    fprintf (document->out, "  %s\n", text);
  else if (kind == WEFT_PROSE_LINE)
    print_line (document->out, document->width, 0, text);
  else
    print_wrapped (document->out, width, kind == WEFT_PROSE_ITEM ? "- " : "", text);
  if (is_bold)
    fputs (PLAIN, document->out);
}

/* Narrows the widest text column until the table fits. Returns the width that it has then. */
static guint
narrow_columns (const WeftTable *self, guint *widths, guint gap, guint width)
{
  guint used = gap * (self->n_columns - 1);

  for (guint i = 0; i < self->n_columns; i++)
    used += widths[i];
  for (; used > width; used--)
    {
      guint *widest = NULL;

      for (guint i = 0; i < self->n_columns; i++)
        if (self->alignment[i] == 'l' && widths[i] > (widest != NULL ? *widest : MIN_TEXT_WIDTH))
          widest = &widths[i];
      if (widest == NULL)
        break;
      (*widest)--;
    }
  return used;
}

static void
print_row (const WeftTable *self, guint row, const guint *widths, guint gap, guint width, FILE *out)
{
  const GPtrArray *notes = self->notes->pdata[row];
  g_autoptr (GString) line = g_string_new (NULL);
  guint indent = GAP;

  for (guint i = 0; self->alignment[i] == 'r'; i++)
    indent += widths[i] + gap;
  for (guint i = 0; i < self->n_columns; i++)
    {
      g_autofree char *cell = fit (self->cells->pdata[row * self->n_columns + i], widths[i]);
      const int padding = (int) (widths[i] - weft_layout_measure (cell));
      const int before = self->alignment[i] == 'r' ? padding : 0;

      g_string_append_printf (line, "%*s%s%*s", before, "", cell, padding - before + (int) gap, "");
    }
  fprintf (out, "%s\n", g_strchomp (line->str));
  for (guint i = 0; i < notes->len; i++)
    print_line (out, width, indent, notes->pdata[i]);
}

static void
print_table (const WeftDocument *document, const WeftTable *self)
{
  const guint width = document->width;
  g_autofree guint *widths = g_new0 (guint, self->n_columns);
  guint gap = GAP;

  for (guint i = 0; i < self->cells->len; i++)
    widths[i % self->n_columns] =
        MAX (widths[i % self->n_columns], weft_layout_measure (self->cells->pdata[i]));
  if (narrow_columns (self, widths, gap, width) > width)
    gap = 1;
  for (guint row = 0; row < self->notes->len; row++)
    print_row (self, row, widths, gap, width, document->out);
}

static void
print_tree (const WeftDocument *document, const GArray *rows)
{
  for (guint i = 0; i < rows->len; i++)
    {
      const WeftTreeRow *row = &g_array_index (rows, WeftTreeRow, i);
      const int padding = MAX (WEFT_TREE_INDENT (0) - GAP - (int) weft_layout_measure (row->figure), 0);
      g_autofree char *line = g_strdup_printf ("%*s%s%*s%s", padding, "", row->figure,
                                               (int) (row->depth + 1) * GAP, "", row->text);

      print_line (document->out, document->width, 0, line);
    }
}

const WeftForm weft_text_form = { print_prose, print_table, print_tree };
