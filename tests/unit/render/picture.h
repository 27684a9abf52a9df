/* Draws made-up recordings and reads the pictures back. */
#pragma once

#include "render/picture/views/views.h"
#include "tests/unit/builder.h"
#include "tests/unit/support.h"
#include "trace/util/text.h"

#define MS WEFT_NS_PER_MS
#define US WEFT_NS_PER_US

typedef struct
{
  WeftCanvas *canvas;
  cairo_surface_t *image;
  GBytes *png;
  char *svg;
} Picture;

/* Saves one page in both formats and loads them. @filter may be NULL. */
Picture *picture_new (WeftRecording *recording, const WeftFilter *filter, int width, const char *theme);
Picture *picture_of_view (const WeftView *view, WeftRecording *recording, const WeftFilter *filter, int width,
                          const char *theme);
void picture_free (Picture *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Picture, picture_free)

WeftColor image_pixel (cairo_surface_t *image, int x, int y);
/* The part of @box that each state fills, a thin state's pixels counting for as much as they stand for. */
void image_shares (cairo_surface_t *image, const WeftTheme *theme, cairo_rectangle_int_t box,
                   double shares[WEFT_N_STATE_COLORS]);
/* The stretch of the plot, counted from the top and from 0, in whose every row a thread runs or waits. */
cairo_rectangle_int_t picture_find_band (const Picture *self, int index);

/* Takes a running thread off the CPU, into ready or one of the waiting states. */
void builder_enter (Builder *builder, gint64 time_ns, int tid, WeftState state);
