#include "render/picture/draw/label.h"

#include <string.h>

#include "trace/util/text.h"

/* More than a page shows; shaping a longer string only costs time. */
#define MAX_CHARACTERS 2000

#define SANS "DejaVu Sans, sans-serif"
#define MONO "DejaVu Sans Mono, monospace"

/* The smallest can still be read when the default page is shown 800 px wide. */
static const struct
{
  const char *family;
  PangoWeight weight;
  int size;
} fonts[] = {
  [WEFT_FONT_TITLE] = { SANS, PANGO_WEIGHT_BOLD, 22 },
  [WEFT_FONT_LEAD] = { SANS, PANGO_WEIGHT_NORMAL, 16 },
  [WEFT_FONT_COMMAND] = { MONO, PANGO_WEIGHT_NORMAL, 16 },
  [WEFT_FONT_CODE] = { MONO, PANGO_WEIGHT_NORMAL, 14 },
  [WEFT_FONT_HEADING] = { SANS, PANGO_WEIGHT_BOLD, 15 },
  [WEFT_FONT_BODY] = { SANS, PANGO_WEIGHT_NORMAL, 15 },
  [WEFT_FONT_SMALL] = { SANS, PANGO_WEIGHT_NORMAL, 14 },
  [WEFT_FONT_SMALL_BOLD] = { SANS, PANGO_WEIGHT_BOLD, 14 },
};

int
weft_font_line_height (WeftFont font)
{
  return fonts[font].size * 3 / 2;
}

/* Returns the bytes from @c on that must stay on one line, as in "c:41" and "4 ms"; or 0. */
static gsize
measure_unbreakable (const char *c)
{
  static const char *const units[] = { " ns", " µs", " ms", " s", " MB" };

  if (c[0] == ':' && g_ascii_isdigit (c[1]))
    return 2;
  for (gsize i = 0; g_ascii_isdigit (c[0]) && i < G_N_ELEMENTS (units); i++)
    if (g_str_has_prefix (c + 1, units[i]) && !g_ascii_isalpha (c[1 + strlen (units[i])]))
      return 1 + strlen (units[i]);
  return 0;
}

static void
forbid_breaks (PangoAttrList *attributes, const char *text)
{
  for (const char *c = text; *c != '\0'; c++)
    if (measure_unbreakable (c) > 0)
      {
        PangoAttribute *attribute = pango_attr_allow_breaks_new (FALSE);

        attribute->start_index = (guint) (c - text);
        attribute->end_index = attribute->start_index + (guint) measure_unbreakable (c);
        pango_attr_list_insert (attributes, attribute);
      }
}

static PangoLayout *
lay_out (const WeftLabel *self, const WeftCanvas *canvas)
{
  g_autofree char *text = weft_text_printable (self->text);
  g_autoptr (PangoFontDescription) font = pango_font_description_new ();
  g_autoptr (PangoAttrList) attributes = pango_attr_list_new ();
  PangoLayout *layout = pango_layout_new (canvas->fonts);

  if (g_utf8_strlen (text, -1) > MAX_CHARACTERS)
    g_strlcpy (g_utf8_offset_to_pointer (text, MAX_CHARACTERS - sizeof "…"), "…", sizeof "…");
  pango_font_description_set_family_static (font, fonts[self->font].family);
  pango_font_description_set_weight (font, fonts[self->font].weight);
  pango_font_description_set_absolute_size (font, fonts[self->font].size * PANGO_SCALE);
  pango_layout_set_font_description (layout, font);
  /* A hyphen at a line break would read as part of a command or path. */
  pango_attr_list_insert (attributes, pango_attr_insert_hyphens_new (FALSE));
  if (self->max_lines > 1)
    forbid_breaks (attributes, text);
  pango_layout_set_attributes (layout, attributes);
  pango_layout_set_auto_dir (layout, FALSE);
  pango_layout_set_text (layout, text, -1);
  if (self->max_width > 0)
    {
      pango_layout_set_width (layout, self->max_width * PANGO_SCALE);
      /* A negative height is a number of lines. */
      pango_layout_set_height (layout, -MAX (self->max_lines, 1));
      pango_layout_set_wrap (layout, PANGO_WRAP_WORD_CHAR);
      pango_layout_set_ellipsize (layout, self->keep_end ? PANGO_ELLIPSIZE_MIDDLE : PANGO_ELLIPSIZE_END);
    }
  return layout;
}

static int
layout_width (PangoLayout *layout)
{
  int width;

  pango_layout_get_pixel_size (layout, &width, NULL);
  return width;
}

int
weft_label_width (const WeftLabel *self, const WeftCanvas *canvas)
{
  g_autoptr (PangoLayout) layout = lay_out (self, canvas);

  return layout_width (layout);
}

int
weft_label_height (const WeftLabel *self, const WeftCanvas *canvas)
{
  g_autoptr (PangoLayout) layout = lay_out (self, canvas);

  return pango_layout_get_line_count (layout) * weft_font_line_height (self->font);
}

/* Lines stand on baselines of our own, because a fallback font brings other metrics. */
static void
draw_line (PangoLayoutLine *line, WeftFont font, cairo_t *cr, int x, int middle_y)
{
  const int height = weft_font_line_height (font);
  const int top = middle_y - height / 2;
  const int baseline = middle_y + (fonts[font].size * 3 + 4) / 8;
  PangoRectangle ink;

  cairo_save (cr);
  pango_layout_line_get_pixel_extents (line, &ink, NULL);
  /* A pile of combining marks would reach into the neighbouring lines. */
  if (ink.height > height)
    {
      cairo_rectangle (cr, x + ink.x, top, ink.width, height);
      cairo_clip (cr);
    }
  cairo_move_to (cr, x, baseline);
  pango_cairo_show_layout_line (cr, line);
  cairo_new_path (cr);
  cairo_restore (cr);
}

int
weft_label_draw (const WeftLabel *self, const WeftCanvas *canvas, cairo_t *cr, int x, int middle_y)
{
  g_autoptr (PangoLayout) layout = lay_out (self, canvas);
  const int width = layout_width (layout);

  weft_color_use (self->color, cr);
  for (int i = 0; i < pango_layout_get_line_count (layout); i++)
    draw_line (pango_layout_get_line_readonly (layout, i), self->font, cr, self->align_right ? x - width : x,
               middle_y + i * weft_font_line_height (self->font));
  return width;
}

int
weft_label_draw_below (const WeftLabel *self, const WeftCanvas *canvas, cairo_t *cr, int x, int y)
{
  weft_label_draw (self, canvas, cr, x, y + weft_font_line_height (self->font) / 2);
  return y + weft_label_height (self, canvas);
}

void
weft_facts_append (GString *line, const char *format, ...)
{
  va_list arguments;

  if (line->len > 0)
    g_string_append (line, " · ");
  va_start (arguments, format);
  g_string_append_vprintf (line, format, arguments);
  va_end (arguments);
}
