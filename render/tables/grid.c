#include "render/tables/grid.h"

#include <inttypes.h>

#include "trace/util/text.h"

#define NUMBER_BYTES 32

struct WeftGrid
{
  FILE *out;
  gboolean xml;
  const char *type;
  const char *label;
  GPtrArray *columns; /* headings, or in XML attribute names */
  gboolean has_begun;
  guint column; /* of the next cell */
};

WeftGrid *
weft_grid_begin (FILE *out, gboolean xml, const char *type, const char *label)
{
  WeftGrid *self = g_new (WeftGrid, 1);

  *self = (WeftGrid){ out, xml, type, label, g_ptr_array_new_with_free_func (g_free) };
  return self;
}

static char *
name_attribute (const char *heading)
{
  GString *name = g_string_new (NULL);

  for (const char *p = heading; *p != '\0'; p++)
    if (*p == '%')
      g_string_append (name, "Percent");
    else if (g_ascii_isalnum (*p))
      g_string_append_c (name, p == heading || !g_ascii_isalnum (p[-1]) ? g_ascii_toupper (*p) : *p);
  return g_string_free (name, FALSE);
}

static char *
name_column (const char *heading, const char *label)
{
  g_auto (GStrv) parts = g_strsplit (heading, "Samples", -1);
  g_autofree char *labelled = g_strconcat (label, *label != '\0' ? " " : "", "Samples", NULL);

  return g_strjoinv (labelled, parts);
}

void
weft_grid_add_headings (WeftGrid *self, const char *heading, ...)
{
  va_list rest;

  g_assert (!self->has_begun);
  va_start (rest, heading);
  for (; heading != NULL; heading = va_arg (rest, const char *))
    g_ptr_array_add (self->columns,
                     self->xml ? name_attribute (heading) : name_column (heading, self->label));
  va_end (rest);
}

/* Spreadsheets skip spaces on import, and some take the full-width signs for the plain ones. */
static gboolean
is_formula (const char *text)
{
  while (g_unichar_isspace (g_utf8_get_char (text)))
    text = g_utf8_next_char (text);
  return *text != '\0' && g_utf8_strchr ("=+-@＝＋－＠", -1, g_utf8_get_char (text)) != NULL;
}

/* Text is always quoted, so a spreadsheet that also splits at semicolons finds no formula inside it. */
static void
write_quoted (const WeftGrid *self, const char *text)
{
  g_autofree char *printable = weft_text_printable (text);
  g_autofree char *escaped = self->xml ? g_markup_escape_text (printable, -1) : NULL;

  fputs (!self->xml && is_formula (printable) ? "\"'" : "\"", self->out);
  for (const char *p = self->xml ? escaped : printable; *p != '\0'; p++)
    {
      if (*p == '"')
        fputc ('"', self->out);
      fputc (*p, self->out);
    }
  fputc ('"', self->out);
}

static void
write_head (WeftGrid *self)
{
  if (self->has_begun)
    return;
  self->has_begun = TRUE;
  if (self->xml)
    {
      fputs ("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<PerformanceReport SampleLabel=", self->out);
      write_quoted (self, self->label);
      fprintf (self->out, ">\n  <%sSummary Columns=\"", self->type);
      for (guint i = 0; i < self->columns->len; i++)
        fprintf (self->out, "%s%s", i > 0 ? " " : "", (const char *) self->columns->pdata[i]);
      fputs ("\">\n", self->out);
      return;
    }
  for (guint i = 0; i < self->columns->len; i++)
    {
      write_quoted (self, self->columns->pdata[i]);
      fputs (i + 1 < self->columns->len ? "," : "\r\n", self->out);
    }
}

static void
add_cell (WeftGrid *self, const char *value, gboolean is_number)
{
  write_head (self);
  if (self->xml && self->column == 0)
    fprintf (self->out, "    <%s", self->type);
  if (self->xml)
    fprintf (self->out, " %s=", (const char *) self->columns->pdata[self->column]);
  else if (self->column > 0)
    fputc (',', self->out);

  if (self->xml || (value != NULL && !is_number))
    write_quoted (self, value != NULL ? value : "");
  else if (value != NULL)
    fputs (value, self->out);

  self->column = (self->column + 1) % self->columns->len;
  if (self->column == 0)
    fputs (self->xml ? "/>\n" : "\r\n", self->out);
}

void
weft_grid_end (WeftGrid *self)
{
  g_assert (self->column == 0);
  write_head (self);
  if (self->xml)
    fprintf (self->out, "  </%sSummary>\n</PerformanceReport>\n", self->type);
  g_ptr_array_unref (self->columns);
  g_free (self);
}

void
weft_grid_add_text (WeftGrid *self, const char *text)
{
  add_cell (self, text, FALSE);
}

void
weft_grid_take_text (WeftGrid *self, char *text)
{
  add_cell (self, text, FALSE);
  g_free (text);
}

void
weft_grid_add_number (WeftGrid *self, gint64 number)
{
  char digits[NUMBER_BYTES];

  g_snprintf (digits, sizeof digits, "%" PRId64, number);
  add_cell (self, digits, TRUE);
}

void
weft_grid_add_time (WeftGrid *self, gint64 ns)
{
  char digits[NUMBER_BYTES];

  g_snprintf (digits, sizeof digits, "%s%" PRId64 ".%06" PRId64, ns < 0 ? "-" : "", ABS (ns / WEFT_NS_PER_MS),
              ABS (ns % WEFT_NS_PER_MS));
  add_cell (self, digits, TRUE);
}

void
weft_grid_add_percent (WeftGrid *self, gint64 part, gint64 whole)
{
  char digits[NUMBER_BYTES];

  g_ascii_formatd (digits, sizeof digits, "%.2f", whole > 0 ? 100 * (double) part / (double) whole : 0);
  add_cell (self, digits, TRUE);
}
