#include "render/picture/draw/page.h"

#include <cairo-pdf.h>
#include <cairo-svg.h>
#include <string.h>

#include "render/picture/draw/svg.h"
#include "trace/signature.h"
#include "trace/util/error.h"
#include "trace/util/output.h"
#include "trace/util/text.h"

#define MAX_TITLE_BYTES 1000

struct WeftPage
{
  const WeftCanvas *canvas;
  char *title;
  GPtrArray *sections;
  int height;
};

static void
free_section (gpointer data)
{
  WeftSection *section = data;

  section->ops->free (section);
}

WeftPage *
weft_page_new (const WeftCanvas *canvas, const char *title)
{
  WeftPage *self = g_new0 (WeftPage, 1);

  self->canvas = canvas;
  self->title = g_strndup (title, MAX_TITLE_BYTES);
  self->sections = g_ptr_array_new_with_free_func (free_section);
  return self;
}

void
weft_page_free (WeftPage *self)
{
  if (self == NULL)
    return;
  g_ptr_array_unref (self->sections);
  g_free (self->title);
  g_free (self);
}

void
weft_page_add (WeftPage *self, WeftSection *section)
{
  g_ptr_array_add (self->sections, section);
  self->height += section->ops->measure (section, self->canvas);
}

static cairo_status_t
draw (const WeftPage *self, cairo_surface_t *surface)
{
  cairo_t *cr = cairo_create (surface);
  cairo_status_t status;

  weft_color_fill_box (self->canvas->theme.background, cr, 0, 0, self->canvas->width, self->height);
  for (guint i = 0; i < self->sections->len; i++)
    {
      const WeftSection *section = self->sections->pdata[i];

      cairo_save (cr);
      section->ops->draw (section, self->canvas, cr);
      cairo_restore (cr);
      cairo_translate (cr, 0, section->ops->measure (section, self->canvas));
    }
  status = cairo_status (cr);
  cairo_destroy (cr);
  return status;
}

static cairo_status_t
append_bytes (void *out, const unsigned char *bytes, unsigned int n_bytes)
{
  g_string_append_len (out, (const char *) bytes, n_bytes);
  return CAIRO_STATUS_SUCCESS;
}

static cairo_status_t
encode_png (const WeftPage *self, GString *out)
{
  cairo_surface_t *surface =
      cairo_image_surface_create (CAIRO_FORMAT_RGB24, self->canvas->width, self->height);
  cairo_status_t status = draw (self, surface);

  if (status == CAIRO_STATUS_SUCCESS)
    status = cairo_surface_write_to_png_stream (surface, append_bytes, out);
  cairo_surface_destroy (surface);
  return status;
}

/* Takes @surface, which has written all its bytes on return. */
static cairo_status_t
draw_and_finish (const WeftPage *self, cairo_surface_t *surface)
{
  cairo_status_t status = draw (self, surface);

  cairo_surface_finish (surface);
  if (status == CAIRO_STATUS_SUCCESS)
    status = cairo_surface_status (surface);
  cairo_surface_destroy (surface);
  return status;
}

static cairo_status_t
encode_pdf (const WeftPage *self, GString *out)
{
  cairo_surface_t *surface =
      cairo_pdf_surface_create_for_stream (append_bytes, out, self->canvas->width, self->height);
  g_autofree char *title = weft_text_printable (self->title);

  cairo_pdf_surface_set_metadata (surface, CAIRO_PDF_METADATA_TITLE, title);
  /* Cairo writes the present time unless it is given a date, and nothing for an empty one. */
  cairo_pdf_surface_set_metadata (surface, CAIRO_PDF_METADATA_CREATE_DATE, "");
  return draw_and_finish (self, surface);
}

static cairo_status_t
encode_svg (const WeftPage *self, GString *out)
{
  cairo_surface_t *surface =
      cairo_svg_surface_create_for_stream (append_bytes, out, self->canvas->width, self->height);
  g_autoptr (GString) description = g_string_new (NULL);
  cairo_status_t status;

  cairo_svg_surface_set_document_unit (surface, CAIRO_SVG_UNIT_PX);
  status = draw_and_finish (self, surface);
  if (status != CAIRO_STATUS_SUCCESS)
    return status;

  for (guint i = 0; i < self->sections->len; i++)
    {
      const WeftSection *section = self->sections->pdata[i];

      if (section->ops->describe != NULL)
        section->ops->describe (section, description);
    }
  weft_svg_finish (out, self->title, g_strchomp (description->str));
  return CAIRO_STATUS_SUCCESS;
}

gboolean
weft_format_of_path (const char *path, WeftFormat *format, GError **error)
{
  static const char *const extensions[] = {
    [WEFT_FORMAT_PNG] = ".png",
    [WEFT_FORMAT_SVG] = ".svg",
    [WEFT_FORMAT_PDF] = ".pdf",
    [WEFT_FORMAT_HTML] = ".html",
  };
  const char *extension = strrchr (path, '.');

  for (*format = 0; extension != NULL && *format < G_N_ELEMENTS (extensions); (*format)++)
    if (g_ascii_strcasecmp (extension, extensions[*format]) == 0)
      return TRUE;
  return weft_fail (error, WEFT_ERROR_USAGE,
                    "\"%s\" names no picture format; end it in .png, .svg, .pdf or .html", path);
}

GString *
weft_page_encode (const WeftPage *self, WeftFormat format, GError **error)
{
  g_autoptr (GString) bytes = g_string_new (NULL);
  cairo_status_t status;

  g_assert (format != WEFT_FORMAT_HTML);
  status = format == WEFT_FORMAT_PNG   ? encode_png (self, bytes)
           : format == WEFT_FORMAT_SVG ? encode_svg (self, bytes)
                                       : encode_pdf (self, bytes);
  if (status == CAIRO_STATUS_SUCCESS)
    return g_steal_pointer (&bytes);
  weft_fail (error, WEFT_ERROR_FAILED, "cannot draw a picture of %d by %d px (%s); try a smaller --width",
             self->canvas->width, self->height, cairo_status_to_string (status));
  return NULL;
}

gboolean
weft_page_save (const WeftPage *self, const char *path, GError **error)
{
  WeftFormat format;
  g_autoptr (GString) bytes =
      weft_format_of_path (path, &format, error) ? weft_page_encode (self, format, error) : NULL;

  if (bytes == NULL)
    return FALSE;
  weft_signature_add (bytes);
  return weft_output_save (path, bytes->str, bytes->len, error);
}
