/* Small print under a plot. */
#include "render/picture/draw/label.h"
#include "render/picture/sections/sections.h"

#define MAX_LINES 8
#define SPACE_BELOW 12

typedef struct
{
  WeftSection section;
  char *text;
} Note;

static WeftLabel
note_label (const WeftSection *section, const WeftCanvas *canvas)
{
  return (WeftLabel){ ((const Note *) section)->text, WEFT_FONT_SMALL, canvas->theme.muted,
                      canvas->right - canvas->plot_left, MAX_LINES };
}

static int
measure (const WeftSection *section, const WeftCanvas *canvas)
{
  const WeftLabel label = note_label (section, canvas);

  return weft_label_height (&label, canvas) + SPACE_BELOW;
}

static void
draw (const WeftSection *section, const WeftCanvas *canvas, cairo_t *cr)
{
  const WeftLabel label = note_label (section, canvas);

  weft_label_draw_below (&label, canvas, cr, canvas->plot_left, 0);
}

static void
free_note (WeftSection *section)
{
  g_free (((Note *) section)->text);
  g_free (section);
}

WeftSection *
weft_note_new (const char *text)
{
  static const WeftSectionOps ops = { measure, draw, NULL, free_note };
  Note *self = g_new0 (Note, 1);

  self->section.ops = &ops;
  self->text = g_strdup (text);
  return &self->section;
}
