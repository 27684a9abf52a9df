/* A picture that is laid out once and can be saved in every format. */
#pragma once

#include "render/picture/draw/section.h"

typedef struct WeftPage WeftPage;

typedef enum
{
  WEFT_FORMAT_PNG,
  WEFT_FORMAT_SVG,
  WEFT_FORMAT_PDF,
  WEFT_FORMAT_HTML, /* holds a page among much else; see html.h */
} WeftFormat;

/* @canvas must outlive the page. @title may be any bytes. */
WeftPage *weft_page_new (const WeftCanvas *canvas, const char *title);
void weft_page_free (WeftPage *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftPage, weft_page_free)

/* Puts @section, (transfer full), below the others. */
void weft_page_add (WeftPage *self, WeftSection *section);

/* Sets WEFT_ERROR_USAGE unless the extension of @path names a format. */
gboolean weft_format_of_path (const char *path, WeftFormat *format, GError **error);

/* Returns: (transfer full): the bytes of a file in any format but HTML, or NULL with @error set. */
GString *weft_page_encode (const WeftPage *self, WeftFormat format, GError **error);
/* Writes them in the format that the extension of @path names. A failure leaves an earlier file as it was. */
gboolean weft_page_save (const WeftPage *self, const char *path, GError **error);
