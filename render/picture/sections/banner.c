/* The verdict, and a line for each further finding. */
#include "render/picture/draw/block.h"
#include "render/picture/sections/sections.h"
#include "render/words/phrases.h"

#define BAR_WIDTH 6
#define INDENT 20
#define LINE_GAP 3
#define SPACE_BELOW 16
#define MAX_TITLE_LINES 4
#define MAX_DETAIL_LINES 8
#define MAX_FURTHER_FINDINGS 4

WeftColor
weft_banner_color (const WeftVerdict *verdict, const WeftTheme *theme)
{
  if (verdict->finding != NULL && weft_finding_is_stuck (verdict->finding))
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

/* Takes @title. */
static void
add_further (WeftBlock *block, char *title)
{
  const WeftCanvas *canvas = block->canvas;
  const int top = block->y + (weft_font_line_height (WEFT_FONT_BODY) - BAR_WIDTH) / 2;

  weft_block_add_box (block, canvas->theme.muted,
                      (cairo_rectangle_int_t){ canvas->left, top, BAR_WIDTH, BAR_WIDTH });
  weft_block_add_line (block, (WeftLabel){ title, WEFT_FONT_BODY, canvas->theme.text, 0, 2 },
                       canvas->left + INDENT, LINE_GAP);
  g_string_append_printf (block->description, "%.2000s. ", title);
  g_free (title);
}

WeftSection *
weft_banner_new (const WeftVerdict *verdict, const GPtrArray *findings, const WeftCanvas *canvas)
{
  const WeftTheme *theme = &canvas->theme;
  const guint n_shown = MIN (findings->len, 1 + MAX_FURTHER_FINDINGS);
  const WeftLabel lines[] = {
    { verdict->title, WEFT_FONT_TITLE, theme->text, 0, MAX_TITLE_LINES },
    { verdict->details, WEFT_FONT_LEAD, theme->text, 0, MAX_DETAIL_LINES },
    { verdict->advice, WEFT_FONT_LEAD, theme->text, 0, MAX_DETAIL_LINES },
  };
  WeftBlock *block = weft_block_new (canvas, 0);

  for (gsize i = 0; i < G_N_ELEMENTS (lines); i++)
    {
      weft_block_add_line (block, lines[i], canvas->left + INDENT, LINE_GAP);
      if (lines[i].text != NULL)
        g_string_append_printf (block->description, "%.4000s%s ", lines[i].text, i == 0 ? "." : "");
    }
  weft_block_add_box (block, weft_banner_color (verdict, theme),
                      (cairo_rectangle_int_t){ canvas->left, 2, BAR_WIDTH, block->y - LINE_GAP - 2 });
  block->y += n_shown > 1 ? 2 * LINE_GAP : 0;
  for (guint i = 1; i < n_shown; i++)
    add_further (block, weft_finding_title (findings->pdata[i]));
  if (n_shown < findings->len)
    {
      g_autofree char *count = weft_phrase_count (findings->len - n_shown, "more finding", "more findings");

      add_further (block, g_strconcat ("`weft report` lists ", count, NULL));
    }
  return weft_block_finish (block, SPACE_BELOW);
}
