/* What Cairo leaves undone in an SVG. */
#pragma once

#include <glib.h>

/* Gives Cairo's output in @svg a title and a description, which may be any bytes, and ids that are the same
 * on every run. */
void weft_svg_finish (GString *svg, const char *title, const char *description);
