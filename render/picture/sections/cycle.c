#include "render/picture/sections/cycle.h"

#include "analyze/stacks/call-site.h"
#include "render/picture/draw/arrow.h"
#include "render/picture/draw/label.h"
#include "render/words/findings.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

#define MAX_LINKS 8
#define N_LINES 3
#define SPACE 14
#define CAPTION_LINES 3
#define THREAD_HEIGHT 70
#define LOCK_HEIGHT 34
#define ROW_PITCH 92
#define MAX_NODE_WIDTH 400
#define COLUMN_GAP 110
#define PADDING 10
#define HEAD 9
#define LINE_PITCH 20

typedef struct
{
  gboolean is_lock;
  char *lines[N_LINES]; /* a name, then facts or NULL */
  const char *verb;     /* on the arrow to the next node; NULL if there is none */
} Node;

/* The nodes run clockwise in two columns: the first at the top left, the second to its right. */
typedef struct
{
  WeftSection section;
  Node nodes[2 * MAX_LINKS + 1];
  guint n_nodes;
  const char *heading;
  const char *caption;
} Cycle;

static int
node_width (const WeftCanvas *canvas)
{
  return MIN ((canvas->right - canvas->left - COLUMN_GAP) / 2, MAX_NODE_WIDTH);
}

/* With the caller if there is room. */
static char *
phrase_site (const WeftStack *stack, const WeftCanvas *canvas)
{
  g_autofree char *site = weft_call_site (stack, 2);
  g_autofree char *brief = weft_call_site (stack, 1);
  g_autofree char *text = g_strconcat ("in ", site, NULL);

  if (*site == '\0')
    return g_strdup ("no stack was recorded");
  if (weft_label_width (&(WeftLabel){ text, WEFT_FONT_BODY }, canvas) > node_width (canvas) - 2 * PADDING)
    return g_steal_pointer (&brief);
  return g_steal_pointer (&text);
}

static void
add_thread (Cycle *self, const WeftWaitLink *link, const WeftCanvas *canvas)
{
  g_autoptr (WeftWords) words = weft_words_new ();
  const char *length = weft_say (words, link->since_ns > 0 ? "%s" : "at least %s",
                                 weft_say_time (words, (double) (link->until_ns - link->since_ns)));
  const gboolean is_end = link->tie == WEFT_TIE_NONE;
  const char *doing = link->cause->event != NULL
                          ? weft_say_kept (words, weft_text_printable (link->cause->event))
                          : weft_say_waiting (words, link->cause);

  self->nodes[self->n_nodes++] = (Node){
    .lines = { weft_phrase_task (link->thread->label, link->thread->tid),
               phrase_site (link->cause->stack, canvas),
               is_end ? g_strdup_printf ("%s, for %s", doing, length)
                      : g_strconcat ("has waited ", length, NULL) },
    .verb = is_end ? NULL : "waits for",
  };
}

static const char *
choose_verb (const WeftWaitLink *link)
{
  if (link->tie == WEFT_TIE_UNOWNED)
    return link->owner != NULL ? "perhaps held by" : NULL;
  if (link->tie == WEFT_TIE_FORKED)
    return "was held by";
  if (link->tie == WEFT_TIE_ALONE)
    return "depends on";
  if (link->lock != NULL)
    return link->cause->event != NULL ? "blocked by" : "held by";
  return weft_cause_sends (link->cause) ? "read by" : link->cause->receives ? "written by" : "depends on";
}

static void
add_object (Cycle *self, const WeftWaitLink *link)
{
  const gboolean is_for_end = link->cause->kind == WEFT_KIND_JOIN || link->cause->kind == WEFT_KIND_CHILD;
  g_autofree char *owner =
      is_for_end && link->owner != NULL ? weft_text_printable (link->owner->label) : NULL;

  if (link->tie != WEFT_TIE_NONE)
    self->nodes[self->n_nodes++] =
        (Node){ TRUE,
                { owner != NULL                    ? g_strconcat ("the end of ", owner, NULL)
                  : weft_cause_sends (link->cause) ? g_strdup (
                        link->cause->kind == WEFT_KIND_PIPE ? "room in a full pipe" : "room in a full socket")
                                                   : weft_link_name_object (link) },
                choose_verb (link) };
}

/* For one that has no place further along the chain. */
static void
add_last_owner (Cycle *self, const WeftWaitLink *link, const GArray *links)
{
  const WeftThread *owner = link->owner;
  g_autofree char *end = owner != NULL ? weft_text_duration (owner->end_ns) : NULL;
  Node node = { .lines = { owner != NULL ? weft_phrase_task (owner->label, owner->tid)
                                         : weft_phrase_task (link->outsider, link->outsider_pid) } };
  const char *fact = owner != NULL ? "which is not in a long wait" : "which is not recorded";

  for (guint i = 0; i < links->len; i++)
    fact = g_array_index (links, WeftWaitLink, i).thread == owner ? "again: a cycle" : fact;
  node.lines[1] = link->tie == WEFT_TIE_ABANDONED
                      ? g_strconcat ("exited at ", end, NULL)
                      : g_strdup (link->tie == WEFT_TIE_FORKED ? "at the fork" : fact);
  node.lines[2] = g_strdup (link->tie == WEFT_TIE_ABANDONED ? "without unlocking it"
                            : link->tie == WEFT_TIE_FORKED  ? "but lives in another process"
                                                            : "");
  self->nodes[self->n_nodes++] = node;
}

static void
add_rest (Cycle *self, guint n_threads)
{
  self->nodes[self->n_nodes++] = (Node){
    .lines = { weft_phrase_count (n_threads, "more thread", "more threads"),
               g_strdup ("each waits for the next,"), g_strdup ("and the last of them") },
    .verb = "waits for",
  };
}

static WeftLabel
caption_label (const Cycle *self, const WeftCanvas *canvas)
{
  return (WeftLabel){ self->caption, WEFT_FONT_SMALL, canvas->theme.muted, canvas->right - canvas->plot_left,
                      CAPTION_LINES };
}

static guint
count_rows (const Cycle *self)
{
  return (self->n_nodes + 1) / 2;
}

static int
row_middle (const Cycle *self, const WeftCanvas *canvas, guint row)
{
  const WeftLabel caption = caption_label (self, canvas);

  return 2 * SPACE + weft_label_height (&caption, canvas) + THREAD_HEIGHT / 2 + (int) row * ROW_PITCH;
}

static cairo_rectangle_int_t
place_node (const Cycle *self, const WeftCanvas *canvas, guint index)
{
  const gboolean is_right = index >= 1 && index <= count_rows (self);
  const guint row = index == 0 ? 0 : is_right ? index - 1 : 2 * count_rows (self) - index;
  const int width = node_width (canvas);
  const int left = MIN (canvas->plot_left, canvas->right - 2 * width - COLUMN_GAP);
  const int height = self->nodes[index].is_lock ? LOCK_HEIGHT : THREAD_HEIGHT;

  return (cairo_rectangle_int_t){ left + (is_right ? width + COLUMN_GAP : 0),
                                  row_middle (self, canvas, row) - height / 2, width, height };
}

static int
measure (const WeftSection *section, const WeftCanvas *canvas)
{
  const Cycle *self = (const Cycle *) section;

  return row_middle (self, canvas, count_rows (self) - 1) + THREAD_HEIGHT / 2 + SPACE;
}

static void
draw_centred (const WeftLabel *label, const WeftCanvas *canvas, cairo_t *cr, int x, int y)
{
  weft_label_draw (label, canvas, cr, x - weft_label_width (label, canvas) / 2, y);
}

static void
draw_node (const Node *node, cairo_rectangle_int_t box, const WeftCanvas *canvas, cairo_t *cr)
{
  const WeftTheme *theme = &canvas->theme;
  const double radius = box.height / 2.0;
  const int x = box.x + box.width / 2;
  const int y = box.y + box.height / 2;
  WeftLabel label = { node->lines[0], WEFT_FONT_HEADING, theme->text, box.width - 2 * PADDING,
                      .keep_end = TRUE };

  if (node->is_lock)
    {
      weft_color_use (theme->state[WEFT_STATE_COLOR_LOCK], cr);
      cairo_arc (cr, box.x + radius, y, radius, G_PI / 2, -G_PI / 2);
      cairo_arc (cr, box.x + box.width - radius, y, radius, -G_PI / 2, G_PI / 2);
      cairo_fill (cr);
      label.color = weft_color_on (theme->state[WEFT_STATE_COLOR_LOCK]);
      draw_centred (&label, canvas, cr, x, y);
      return;
    }
  weft_color_fill_box (theme->muted, cr, box.x, box.y, box.width, box.height);
  weft_color_fill_box (theme->background, cr, box.x + 1, box.y + 1, box.width - 2, box.height - 2);
  for (int i = 0; i < N_LINES; i++)
    {
      label.text = node->lines[i];
      label.font = i == 0 ? WEFT_FONT_HEADING : WEFT_FONT_BODY;
      label.color = i + 1 < N_LINES ? theme->text : theme->muted;
      draw_centred (&label, canvas, cr, x, y + (i - 1) * LINE_PITCH);
    }
}

static void
draw_arrow (const Cycle *self, guint index, const WeftCanvas *canvas, cairo_t *cr)
{
  const cairo_rectangle_int_t from = place_node (self, canvas, index);
  const cairo_rectangle_int_t to = place_node (self, canvas, (index + 1) % self->n_nodes);
  const WeftLabel verb = { self->nodes[index].verb, WEFT_FONT_BODY, canvas->theme.text };

  weft_color_use (canvas->theme.text, cr);
  if (from.x == to.x)
    {
      const int x = from.x + from.width / 2;
      const int from_y = to.y > from.y ? from.y + from.height : from.y;
      const int to_y = to.y > from.y ? to.y : to.y + to.height;

      weft_arrow_draw (cr, (WeftPoint){ x, from_y }, (WeftPoint){ x, to_y }, HEAD);
      weft_label_draw (&verb, canvas, cr, x + PADDING, (from_y + to_y) / 2);
    }
  else
    {
      /* In a ring of two, both arrows share a row. */
      const int side = to.x > from.x ? -1 : 1;
      const int y = from.y + from.height / 2 + (self->n_nodes == 2 ? side * 6 : 0);
      const int from_x = side < 0 ? from.x + from.width : from.x;
      const int to_x = side < 0 ? to.x : to.x + to.width;

      weft_arrow_draw (cr, (WeftPoint){ from_x, y }, (WeftPoint){ to_x, y }, HEAD);
      draw_centred (&verb, canvas, cr, (from_x + to_x) / 2, y + side * SPACE);
    }
}

static void
draw (const WeftSection *section, const WeftCanvas *canvas, cairo_t *cr)
{
  const Cycle *self = (const Cycle *) section;
  const WeftLabel heading = { self->heading, WEFT_FONT_HEADING, canvas->theme.text };
  const WeftLabel caption = caption_label (self, canvas);

  weft_color_fill_box (canvas->theme.rule, cr, canvas->left, 0, canvas->right - canvas->left, 1);
  weft_label_draw_below (&heading, canvas, cr, canvas->left, SPACE - 2);
  weft_label_draw_below (&caption, canvas, cr, canvas->plot_left, SPACE);
  for (guint i = 0; i < self->n_nodes; i++)
    {
      draw_node (&self->nodes[i], place_node (self, canvas, i), canvas, cr);
      if (self->nodes[i].verb != NULL)
        draw_arrow (self, i, canvas, cr);
    }
}

static void
describe (const WeftSection *section, GString *description)
{
  const Cycle *self = (const Cycle *) section;

  g_string_append_printf (description, "%s: ", self->heading);
  for (guint i = 0; i < self->n_nodes; i++)
    {
      const Node *node = &self->nodes[i];

      g_string_append_printf (description, "%.200s", node->lines[0]);
      if (!node->is_lock)
        g_string_append_printf (description, " [%.200s %s]", node->lines[1], node->lines[2]);
      if (node->verb != NULL)
        g_string_append_printf (description, " %s ", node->verb);
    }
  g_string_append_printf (description, "%.200s. ",
                          self->nodes[self->n_nodes - 1].verb != NULL ? self->nodes[0].lines[0] : "");
}

static void
free_cycle (WeftSection *section)
{
  Cycle *self = (Cycle *) section;

  for (guint i = 0; i < self->n_nodes; i++)
    for (guint line = 0; line < N_LINES; line++)
      g_free (self->nodes[i].lines[line]);
  g_free (self);
}

/* One node stands for all the finding's threads that wait for the same lock. */
static void
add_fellows (Node *node, const WeftFinding *finding, const WeftWaitLink *first)
{
  g_autofree char *name = node->lines[0];
  guint n_fellows = 0;

  for (guint i = 1; first->lock != NULL && i < finding->threads->len; i++)
    n_fellows +=
        weft_wait_graph_link (finding->diagnosis->graph, finding->threads->pdata[i])->lock == first->lock;
  node->lines[0] = n_fellows > 0 && finding->kind == WEFT_FINDING_HANG
                       ? g_strdup_printf ("%s and %u more", name, n_fellows)
                       : g_steal_pointer (&name);
}

static void
choose_caption (Cycle *self, const WeftFinding *finding, const GArray *links)
{
  const WeftWaitLink *first = &g_array_index (links, WeftWaitLink, 0);

  self->heading = "The cycle";
  if (finding == NULL || finding->kind == WEFT_FINDING_HANG)
    {
      self->heading = "The chain";
      self->caption = finding != NULL ? "Who waits for whom. Nothing is on the way to end these waits."
                                      : "Who waits for whom. None of these threads has moved.";
    }
  else if (first->tie == WEFT_TIE_ABANDONED)
    {
      self->heading = "Abandoned lock";
      self->caption = "The lock's owner is gone, so nobody will ever release it.";
    }
  else if (first->tie == WEFT_TIE_FORKED)
    {
      self->heading = "Copied lock";
      self->caption = "A fork copies a held lock but not its owner, so nobody will ever release the copy.";
    }
  else
    self->caption = links->len > 1 ? "Each thread waits for the next, so none of them can ever go on."
                                   : "The thread waits for something that only it could release.";
}

WeftSection *
weft_cycle_new (const WeftFinding *finding, const GArray *links, const WeftCanvas *canvas)
{
  static const WeftSectionOps ops = { measure, draw, describe, free_cycle };
  const WeftWaitLink *last = &g_array_index (links, WeftWaitLink, links->len - 1);
  const gboolean is_ring = weft_link_next (last) == g_array_index (links, WeftWaitLink, 0).thread;
  const guint n_drawn = links->len <= MAX_LINKS ? links->len : MAX_LINKS - 1;
  Cycle *self = g_new0 (Cycle, 1);

  self->section.ops = &ops;
  choose_caption (self, finding, links);
  for (guint i = 0; i < n_drawn; i++)
    {
      add_thread (self, &g_array_index (links, WeftWaitLink, i), canvas);
      add_object (self, &g_array_index (links, WeftWaitLink, i));
    }
  if (finding != NULL)
    add_fellows (&self->nodes[0], finding, &g_array_index (links, WeftWaitLink, 0));
  if (n_drawn < links->len && last->tie == WEFT_TIE_NONE)
    {
      add_rest (self, links->len - n_drawn - 1);
      add_thread (self, last, canvas);
    }
  else if (n_drawn < links->len)
    {
      add_rest (self, links->len - n_drawn);
      add_object (self, last);
    }
  if (!is_ring && self->nodes[self->n_nodes - 1].verb != NULL)
    add_last_owner (self, last, links);
  return &self->section;
}
