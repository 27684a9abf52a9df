/* Draws the spans and marks beneath a lane, and says how to read them. */
#pragma once

#include "render/picture/sections/tiers.h"

/* The room that they take beneath the lane at @index; 0 if it has none. */
int weft_tiers_height (const WeftTiers *self, guint index);
/* @y is the lane's bottom. */
void weft_tiers_draw (const WeftTiers *self, guint index, const WeftCanvas *canvas, cairo_t *cr, int y);
/* Adds sentences, each after a space, if there is anything to explain. */
void weft_tiers_explain (const WeftTiers *self, GString *note);
