#include "render/picture/sections/milestones.h"

#include "render/picture/draw/label.h"
#include "render/words/phrases.h"

#define MAX_LEVELS 5
#define LEVEL_HEIGHT 19
#define TICK_HEIGHT 5
#define PADDING 4
#define MIN_LABEL_WIDTH 40
#define MAX_LABEL_WIDTH 320
#define MAX_LINES 40 /* more would hide the lanes, so those without a label are then only ticks */

static void
milestone_clear (gpointer milestone)
{
  g_free (((WeftMilestone *) milestone)->text);
}

static void
add_milestone (GArray *self, int x, const WeftMark *first, guint n_marks)
{
  g_autofree char *text =
      *first->text != '\0' ? weft_phrase_mark (first->text, NULL) : g_strdup_printf ("mark %d", first->id);
  const WeftMilestone milestone = { x, n_marks > 1 ? g_strdup_printf ("%s and %u more", text, n_marks - 1)
                                                   : g_steal_pointer (&text) };

  g_array_append_val (self, milestone);
}

/* A label stands to the right of its line, and above every line that it passes. So no line crosses a label.
 */
static void
place_label (GArray *self, guint index, const WeftCanvas *canvas)
{
  WeftMilestone *milestone = &g_array_index (self, WeftMilestone, index);
  const int left = milestone->x + PADDING;
  const int wanted = weft_label_width (&(WeftLabel){ milestone->text, WEFT_FONT_SMALL }, canvas);
  int width = MIN (MIN (wanted, MAX_LABEL_WIDTH), canvas->right - left);
  int level = 1;

  for (guint i = index + 1; i < self->len; i++)
    {
      const WeftMilestone *later = &g_array_index (self, WeftMilestone, i);

      if (later->x - PADDING >= left + width)
        break;
      if (later->level == MAX_LEVELS)
        width = later->x - PADDING - left;
      else
        level = MAX (level, later->level + 1);
    }
  milestone->width = width;
  milestone->level = width >= MIN (wanted, MIN_LABEL_WIDTH) ? level : 0;
}

GArray *
weft_milestones_new (const WeftMarks *marks, const WeftAxis *axis, const WeftCanvas *canvas)
{
  const GArray *list = weft_marks_list (marks);
  GArray *self = g_array_new (FALSE, FALSE, sizeof (WeftMilestone));
  const WeftMark *first = NULL;
  guint n_marks = 0;
  int x = 0;

  g_array_set_clear_func (self, milestone_clear);
  for (guint i = 0; i < list->len; i++)
    {
      const WeftMark *mark = &g_array_index (list, WeftMark, i);
      int mark_x;

      if (mark->thread != NULL)
        continue;
      mark_x = weft_axis_x (axis, canvas, mark->start_ns);
      if (first != NULL && mark_x != x)
        add_milestone (self, x, g_steal_pointer (&first), n_marks);
      n_marks = first != NULL ? n_marks + 1 : 1;
      first = first != NULL ? first : mark;
      x = mark_x;
    }
  if (first != NULL)
    add_milestone (self, x, first, n_marks);
  for (guint i = self->len; i > 0; i--)
    place_label (self, i - 1, canvas);
  return self;
}

int
weft_milestones_height (const GArray *self)
{
  int n_levels = 0;

  for (guint i = 0; i < self->len; i++)
    n_levels = MAX (n_levels, g_array_index (self, WeftMilestone, i).level);
  return self->len > 0 ? n_levels * LEVEL_HEIGHT + TICK_HEIGHT : 0;
}

void
weft_milestones_draw (const GArray *self, const WeftCanvas *canvas, cairo_t *cr, int top, int bottom)
{
  const int lanes_top = top + weft_milestones_height (self);

  for (guint i = 0; i < self->len; i++)
    {
      const WeftMilestone *milestone = &g_array_index (self, WeftMilestone, i);
      const WeftLabel label = { milestone->text, WEFT_FONT_SMALL, canvas->theme.text, milestone->width };
      const int y = lanes_top - TICK_HEIGHT - milestone->level * LEVEL_HEIGHT;
      const int end = milestone->level > 0 || self->len <= MAX_LINES ? bottom : lanes_top;

      if (milestone->level > 0)
        {
          weft_color_fill_box (canvas->theme.background, cr, milestone->x + 1, y, milestone->width + PADDING,
                               LEVEL_HEIGHT);
          weft_label_draw (&label, canvas, cr, milestone->x + PADDING, y + LEVEL_HEIGHT / 2);
        }
      /* The line alone would vanish on a state as dark or light as it is. */
      weft_color_fill_box (canvas->theme.background, cr, milestone->x + 1, lanes_top, 1, end - lanes_top);
      weft_color_fill_box (canvas->theme.text, cr, milestone->x, y + 2, 1, end - y - 2);
    }
}
