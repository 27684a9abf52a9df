/* Draws a close-up's names and arrows over lanes that have been painted. */
#pragma once

#include "render/picture/draw/canvas.h"
#include "render/picture/model/closeup.h"

/* Lane i is @height high and begins at @tops[i]. */
void weft_notes_draw (const WeftCloseup *closeup, const int *tops, int height, const WeftCanvas *canvas,
                      cairo_t *cr);
