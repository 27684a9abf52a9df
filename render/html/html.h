/* One file to investigate in, which needs no other. docs/pictures.md describes it, and page/ has its script.
 */
#pragma once

#include "render/picture/views/views.h"

/* @view is the picture that it shows even without script. It opens in the theme of @canvas if @keeps_theme,
 * and else in the reader's. A failure leaves an earlier file as it was. */
gboolean weft_html_save (const WeftDiagnosis *diagnosis, const WeftView *view, const WeftCanvas *canvas,
                         gboolean keeps_theme, const char *path, GError **error);
