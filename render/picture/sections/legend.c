/* What says how to read a plot: its colours, and the small print. */
#include "render/picture/draw/block.h"
#include "render/picture/sections/sections.h"

#define LINE_HEIGHT 22
#define SWATCH_SIZE 14
#define SWATCH_GAP 6
#define ITEM_GAP 22
#define SPACE_BELOW 4
#define MAX_NOTE_LINES 8
#define SPACE_BELOW_NOTE 12

WeftSection *
weft_legend_new (const double color_ns[WEFT_N_STATE_COLORS], const WeftCloseup *zoom,
                 const WeftCanvas *canvas)
{
  WeftBlock *block = weft_block_new (canvas, 0);
  gboolean is_zoomed[WEFT_N_STATE_COLORS] = { FALSE };
  int x = canvas->plot_left;

  for (guint i = 0; zoom != NULL && i < zoom->bars->len; i++)
    is_zoomed[g_array_index (zoom->bars, WeftBar, i).color] = TRUE;
  for (WeftStateColor color = 0; color < WEFT_N_STATE_COLORS; color++)
    {
      const WeftLabel label = { weft_state_color_words[color].label, WEFT_FONT_SMALL, canvas->theme.text };
      const int width = SWATCH_SIZE + SWATCH_GAP + weft_label_width (&label, canvas);

      if (color_ns[color] <= 0 && !is_zoomed[color])
        continue;
      if (x + width > canvas->right)
        {
          x = canvas->plot_left;
          block->y += LINE_HEIGHT;
        }
      weft_block_add_swatch (block, color, x, block->y + (LINE_HEIGHT - SWATCH_SIZE) / 2, SWATCH_SIZE);
      weft_block_place (block, label, x + SWATCH_SIZE + SWATCH_GAP,
                        block->y + (LINE_HEIGHT - weft_font_line_height (label.font)) / 2);
      x += width + ITEM_GAP;
    }
  return weft_block_finish (block, LINE_HEIGHT + SPACE_BELOW);
}

WeftSection *
weft_note_new (const char *text, const WeftCanvas *canvas)
{
  WeftBlock *block = weft_block_new (canvas, 0);

  weft_block_add_line (block, (WeftLabel){ text, WEFT_FONT_SMALL, canvas->theme.muted, 0, MAX_NOTE_LINES },
                       canvas->plot_left, 0);
  return weft_block_finish (block, SPACE_BELOW_NOTE);
}
