/* The verdict, and a line for each further finding. */
#include "render/picture/draw/label.h"
#include "render/picture/sections/sections.h"
#include "render/words/phrases.h"

#define BAR_WIDTH 6
#define INDENT 20
#define LINE_GAP 3
#define SPACE_BELOW 16
#define MAX_TITLE_LINES 4
#define MAX_DETAIL_LINES 8
#define MAX_FURTHER_FINDINGS 4

typedef struct
{
  WeftSection section;
  WeftVerdict *verdict;
  GPtrArray *further; /* lines of text */
} Banner;

static WeftColor
severity_color (const WeftVerdict *verdict, const WeftTheme *theme)
{
  if (verdict->finding != NULL && verdict->finding->kind == WEFT_FINDING_DEADLOCK)
    return theme->alarm;
  if (verdict->kind == WEFT_VERDICT_FINDING)
    return theme->state[WEFT_STATE_COLOR_LOCK];
  if (verdict->limit == WEFT_LIMIT_STANDSTILL || verdict->limit == WEFT_LIMIT_UNEXPLAINED)
    return theme->state[WEFT_STATE_COLOR_READY];
  /* One busy thread is fine for some programs, and the whole trouble with others. */
  return verdict->kind == WEFT_VERDICT_HEALTHY && verdict->limit != WEFT_LIMIT_ONE_THREAD
             ? theme->state[WEFT_STATE_COLOR_RUNNING]
             : theme->muted;
}

/* Returns the bottom. It only measures when @cr is NULL. */
static int
flow_text (WeftLabel label, const WeftCanvas *canvas, cairo_t *cr, int y)
{
  label.max_width = canvas->right - canvas->left - INDENT;
  if (label.text == NULL || *label.text == '\0')
    return y;
  if (cr != NULL)
    weft_label_draw_below (&label, canvas, cr, canvas->left + INDENT, y);
  return y + weft_label_height (&label, canvas) + LINE_GAP;
}

static int
flow (const Banner *self, const WeftCanvas *canvas, cairo_t *cr)
{
  const WeftTheme *theme = &canvas->theme;
  const WeftVerdict *verdict = self->verdict;
  int y = flow_text ((WeftLabel){ verdict->title, WEFT_FONT_TITLE, theme->text, 0, MAX_TITLE_LINES }, canvas,
                     cr, 0);

  y = flow_text ((WeftLabel){ verdict->details, WEFT_FONT_LEAD, theme->text, 0, MAX_DETAIL_LINES }, canvas,
                 cr, y);
  y = flow_text ((WeftLabel){ verdict->advice, WEFT_FONT_LEAD, theme->muted, 0, MAX_DETAIL_LINES }, canvas,
                 cr, y);
  if (cr != NULL)
    weft_color_fill_box (severity_color (verdict, theme), cr, canvas->left, 2, BAR_WIDTH, y - LINE_GAP - 2);
  if (self->further->len > 0)
    y += 2 * LINE_GAP;
  for (guint i = 0; i < self->further->len; i++)
    {
      if (cr != NULL)
        weft_color_fill_box (theme->muted, cr, canvas->left,
                             y + (weft_font_line_height (WEFT_FONT_BODY) - BAR_WIDTH) / 2, BAR_WIDTH,
                             BAR_WIDTH);
      y = flow_text ((WeftLabel){ self->further->pdata[i], WEFT_FONT_BODY, theme->text, 0, 2 }, canvas, cr,
                     y);
    }
  return y + SPACE_BELOW;
}

static int
measure (const WeftSection *section, const WeftCanvas *canvas)
{
  return flow ((const Banner *) section, canvas, NULL);
}

static void
draw (const WeftSection *section, const WeftCanvas *canvas, cairo_t *cr)
{
  flow ((const Banner *) section, canvas, cr);
}

static void
describe (const WeftSection *section, GString *description)
{
  const Banner *self = (const Banner *) section;

  g_string_append_printf (description, "%.2000s. %.4000s ", self->verdict->title, self->verdict->details);
  if (self->verdict->advice != NULL)
    g_string_append_printf (description, "%.2000s ", self->verdict->advice);
  for (guint i = 0; i < self->further->len; i++)
    g_string_append_printf (description, "%.2000s. ", (const char *) self->further->pdata[i]);
}

static void
free_banner (WeftSection *section)
{
  Banner *self = (Banner *) section;

  weft_verdict_free (self->verdict);
  g_ptr_array_unref (self->further);
  g_free (self);
}

WeftSection *
weft_banner_new (WeftVerdict *verdict, const GPtrArray *findings)
{
  static const WeftSectionOps ops = { measure, draw, describe, free_banner };
  const guint n_shown = MIN (findings->len, 1 + MAX_FURTHER_FINDINGS);
  Banner *self = g_new0 (Banner, 1);

  self->section.ops = &ops;
  self->verdict = verdict;
  self->further = g_ptr_array_new_with_free_func (g_free);
  for (guint i = 1; i < n_shown; i++)
    g_ptr_array_add (self->further, weft_finding_title (findings->pdata[i]));
  if (n_shown < findings->len)
    {
      g_autofree char *count = weft_phrase_count (findings->len - n_shown, "more finding", "more findings");

      g_ptr_array_add (self->further, g_strconcat ("`weft report` lists ", count, NULL));
    }
  return &self->section;
}
