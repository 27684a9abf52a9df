/* A page is a stack of sections. Each is a struct that begins with a WeftSection, in a file of its own. */
#pragma once

#include "render/picture/draw/canvas.h"

typedef struct WeftSection WeftSection;

typedef struct
{
  /* Returns the height, space around it included. */
  int (*measure) (const WeftSection *self, const WeftCanvas *canvas);
  /* The section's top is at y = 0. It is called once for each file that is saved. */
  void (*draw) (const WeftSection *self, const WeftCanvas *canvas, cairo_t *cr);
  /* Adds sentences to the picture's searchable description. May be NULL. */
  void (*describe) (const WeftSection *self, GString *description);
  void (*free) (WeftSection *self);
} WeftSectionOps;

struct WeftSection
{
  const WeftSectionOps *ops;
};
