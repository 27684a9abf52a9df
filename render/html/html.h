/* One file for a browser that needs no other: the verdict, every view, and the tables in full. */
#pragma once

#include "render/picture/views/views.h"

/* @first is the view that comes first. A failure leaves an earlier file as it was. */
gboolean weft_html_save (const WeftDiagnosis *diagnosis, const WeftView *first, const WeftCanvas *canvas,
                         const char *path, GError **error);
