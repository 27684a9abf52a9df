#include "render/picture/sections/lanes.h"

#include <string.h>

#include "analyze/markers/calls.h"
#include "render/picture/draw/label.h"
#include "render/picture/draw/strip.h"
#include "render/picture/sections/call-bars.h"
#include "render/picture/sections/figures.h"
#include "render/picture/sections/milestones.h"
#include "render/picture/sections/sections.h"
#include "render/picture/sections/tier-drawing.h"
#include "trace/util/text.h"

#define MAX_ROOMY_ROWS 16
#define MAX_HEIGHT_WITH_ONE_AXIS 700
#define HEADING_HEIGHT 26
#define INDENT 12
#define GAP 10
#define PAUSE_SHADES 3
#define PAUSE_OPACITY 0.3
#define MARK "▶"
#define MAX_BOXES 5000 /* for all rows together; one takes about 55 bytes of SVG */

typedef struct
{
  char *heading; /* of the group that it begins, or NULL */
  char *name;
  gboolean indented;
  int y;
} Lane;

typedef struct
{
  WeftSection section;
  WeftRows *rows;
  const WeftFinding *top;
  const GArray *pauses; /* a garbage collector's, or NULL */
  Lane lane[WEFT_MAX_ROWS];
  WeftAxis axis;
  WeftFigures figures;
  WeftTiers *tiers;
  WeftCallBars *calls; /* or NULL */
  GArray *milestones;
  gboolean is_roomy;
  int lane_height;
  int bottom; /* of the last lane */
  GPtrArray *overlays;
  gint64 box_from_ns;
  gint64 box_to_ns;
} Lanes;

static gboolean
is_own (const WeftRow *row)
{
  return row->kind == WEFT_ROW_THREAD || row->kind == WEFT_ROW_POOL;
}

static gboolean
same_group (const WeftRows *rows, guint a, guint b)
{
  if (b >= rows->n_rows || !is_own (&rows->row[a]) || !is_own (&rows->row[b]))
    return b < rows->n_rows && rows->row[a].kind == rows->row[b].kind;
  return rows->row[a].pid != 0 && rows->row[a].pid == rows->row[b].pid;
}

/* A process with one lane needs no heading: its name goes into the lane's. */
static void
name_thread_lane (Lane *lane, const WeftRows *rows, guint index)
{
  const WeftThread *thread = rows->row[index].thread;
  const gboolean is_first = index == 0 || !same_group (rows, index - 1, index);
  const gboolean is_alone = is_first && !same_group (rows, index, index + 1);
  const gboolean has_groups = rows->n_processes > 1;
  g_autofree char *name = weft_row_roles (&rows->row[index]);

  lane->indented = has_groups && !is_alone;
  if (lane->indented && is_first)
    lane->heading = g_strdup_printf ("%.64s, pid %d", thread->process_label, thread->pid);
  if (has_groups && is_alone && strcmp (thread->label, thread->process_label) != 0)
    lane->name = g_strdup_printf ("%s: %s", thread->process_label, name);
  else
    lane->name = g_strdup (name);
}

static void
name_shared_lane (Lane *lane, const WeftRows *rows, guint index)
{
  const WeftRow *row = &rows->row[index];
  g_autofree char *count = weft_text_count (rows->n_threads[row->kind]);
  g_autofree char *n_here = weft_text_count (row->threads->len);
  g_autofree char *roles = weft_row_roles (row);
  const char *plural = rows->n_threads[row->kind] == 1 ? "" : "s";

  lane->indented = row->kind != WEFT_ROW_IDLE;
  lane->name = g_strdup_printf ("%s %s %s", n_here, lane->indented ? "×" : "idle:", roles);
  if (!lane->indented || (index > 0 && same_group (rows, index - 1, index)))
    return;
  if (row->kind == WEFT_ROW_MERGED)
    lane->heading = g_strdup_printf ("%s other thread%s, merged", count, plural);
  else
    lane->heading = g_strdup_printf ("%s short-lived thread%s, sharing lanes", count, plural);
}

static void
lay_out (Lanes *self)
{
  const int spacing = self->is_roomy ? 7 : 4;
  int y = WEFT_AXIS_HEIGHT + weft_milestones_height (self->milestones);

  for (guint i = 0; i < self->rows->n_rows; i++)
    {
      Lane *lane = &self->lane[i];

      g_clear_pointer (&lane->heading, g_free);
      g_clear_pointer (&lane->name, g_free);
      if (is_own (&self->rows->row[i]))
        name_thread_lane (lane, self->rows, i);
      else
        name_shared_lane (lane, self->rows, i);
      if (lane->heading != NULL)
        y += HEADING_HEIGHT;
      else if (i > 0 && self->lane[i - 1].indented && !lane->indented)
        y += GAP;
      lane->y = y + (i == 0 ? 3 : spacing);
      y = lane->y + self->lane_height + weft_tiers_height (self->tiers, i)
          + weft_call_bars_height (self->calls, i);
    }
  self->bottom = y + 3;
}

static const char *
explain_mark (const WeftFinding *top)
{
  if (top == NULL || top->culprits->len == 0)
    return "";
  if (weft_finding_is_contention (top) && top->contention.starves_writer)
    return MARK "\u00a0marks the readers, which may hold the lock while they sleep. ";
  return top->culprits->len > 1 ? MARK "\u00a0marks the culprits. " : MARK "\u00a0marks the culprit. ";
}

static gboolean
has_blanks (const Lanes *self)
{
  const gint64 margin_ns = (self->axis.to_ns - self->axis.from_ns) / 20;

  for (guint i = 0; i < self->rows->n_rows; i++)
    if (self->rows->row[i].thread->start_ns - margin_ns > self->axis.from_ns
        || self->rows->row[i].thread->end_ns < self->axis.to_ns - margin_ns)
      return TRUE;
  return FALSE;
}

static gboolean
repeats_axis (const Lanes *self)
{
  return self->bottom > MAX_HEIGHT_WITH_ONE_AXIS;
}

static int
measure (const WeftSection *section, const WeftCanvas *canvas)
{
  const Lanes *self = (const Lanes *) section;

  return self->bottom + (repeats_axis (self) ? WEFT_AXIS_HEIGHT : 0) + GAP;
}

void
weft_lane_name_draw (const WeftLaneName *self, const WeftCanvas *canvas, cairo_t *cr, int left, int middle)
{
  const WeftTheme *theme = &canvas->theme;
  const gboolean is_pool = self->n_threads > 1;
  g_autofree char *count = weft_text_count (self->n_threads);
  g_autofree char *text = is_pool ? g_strconcat ("×", count, NULL) : g_strdup_printf ("%d", self->tid);
  const WeftLabel number = { text, is_pool ? WEFT_FONT_SMALL_BOLD : WEFT_FONT_SMALL,
                             is_pool ? theme->text : theme->muted, .align_right = TRUE };
  int right = canvas->plot_left - GAP - 2;
  WeftLabel label = self->label;

  if (self->n_threads > 0)
    right -= weft_label_draw (&number, canvas, cr, right, middle) + GAP / 2;
  label.text = *label.text != '\0' ? label.text : "(no name)";
  if (weft_label_width (&label, canvas) > right - left)
    label.font = WEFT_FONT_SMALL;
  label.max_width = right - left;
  if (self->is_culprit)
    {
      label.font = WEFT_FONT_SMALL_BOLD;
      label.color = theme->warning;
      weft_label_draw (&(WeftLabel){ MARK, WEFT_FONT_BODY, theme->warning, .align_right = TRUE }, canvas, cr,
                       left - 4, middle);
    }
  weft_label_draw (&label, canvas, cr, left, middle);
}

static void
draw_name (const Lanes *self, guint index, const WeftCanvas *canvas, cairo_t *cr, int middle)
{
  const WeftRow *row = &self->rows->row[index];
  const WeftLaneName name = { { self->lane[index].name, self->is_roomy ? WEFT_FONT_BODY : WEFT_FONT_SMALL,
                                row->kind == WEFT_ROW_IDLE ? canvas->theme.muted : canvas->theme.text,
                                .keep_end = is_own (row) },
                              is_own (row) ? row->threads->len : 0,
                              row->thread->tid,
                              row->is_culprit };

  weft_lane_name_draw (&name, canvas, cr, canvas->left + (self->lane[index].indented ? INDENT : 0), middle);
}

static void
draw_heading (const Lane *lane, const WeftCanvas *canvas, cairo_t *cr)
{
  const WeftLabel label = { lane->heading, WEFT_FONT_HEADING, canvas->theme.text,
                            canvas->right - canvas->left, .keep_end = TRUE };
  const int height = weft_font_line_height (label.font);
  const int top = lane->y - height - 2;

  /* It may reach into the plot, whose grid and box must not strike it through. */
  weft_color_fill_box (canvas->theme.background, cr, canvas->left, top, weft_label_width (&label, canvas) + 4,
                       height);
  weft_label_draw_below (&label, canvas, cr, canvas->left, top);
}

static void
draw_box (const Lanes *self, const WeftCanvas *canvas, cairo_t *cr)
{
  const int left = weft_axis_x (&self->axis, canvas, self->box_from_ns) - 2;
  const int right = weft_axis_x (&self->axis, canvas, self->box_to_ns) + 3;

  cairo_rectangle (cr, left, self->lane[0].y - 2, right - left, self->bottom - self->lane[0].y + 1);
  weft_color_use (canvas->theme.text, cr);
  cairo_set_line_width (cr, 2);
  cairo_stroke (cr);
}

/* Behind all the lanes, since a pause also stops the threads that sleep through it. Short pauses shade a
 * column by their share of it. */
static void
draw_pauses (const Lanes *self, const WeftCanvas *canvas, cairo_t *cr)
{
  const int width = weft_axis_x (&self->axis, canvas, self->axis.to_ns) - canvas->plot_left;
  const double column_ns = (double) (self->axis.to_ns - self->axis.from_ns) / MAX (width, 1);
  g_autofree double *shares = g_new0 (double, MAX (width, 0) + 1);

  for (guint i = 0; i < self->pauses->len; i++)
    {
      const WeftPause pause = g_array_index (self->pauses, WeftPause, i);
      const double from = CLAMP ((double) (pause.from_ns - self->axis.from_ns) / column_ns, 0, width);
      const double to = CLAMP ((double) (pause.to_ns - self->axis.from_ns) / column_ns, 0, width);

      for (int x = (int) from; x < to; x++)
        shares[x] += MIN (to, x + 1) - MAX (from, x);
    }
  for (int x = 0, left = 0; x < width; x++)
    {
      const int shade = (int) (shares[x] * PAUSE_SHADES + 0.5);

      if (x + 1 < width && shade == (int) (shares[x + 1] * PAUSE_SHADES + 0.5))
        continue;
      if (shade > 0)
        {
          weft_color_use_thinly (canvas->theme.state[WEFT_STATE_COLOR_DEPENDENCY],
                                 PAUSE_OPACITY * shade / PAUSE_SHADES, cr);
          cairo_rectangle (cr, canvas->plot_left + left, WEFT_AXIS_HEIGHT, x + 1 - left,
                           self->bottom - WEFT_AXIS_HEIGHT);
          cairo_fill (cr);
        }
      left = x + 1;
    }
}

static void
draw (const WeftSection *section, const WeftCanvas *canvas, cairo_t *cr)
{
  const Lanes *self = (const Lanes *) section;
  const WeftLabel title = { "thread and tid", WEFT_FONT_SMALL, canvas->theme.muted };

  weft_label_draw (&title, canvas, cr, canvas->left, WEFT_AXIS_HEIGHT / 2 - 2);
  weft_figures_draw_titles (&self->figures, canvas, cr);
  weft_axis_draw (&self->axis, canvas, cr, 0, WEFT_AXIS_ABOVE);
  if (self->pauses != NULL)
    draw_pauses (self, canvas, cr);
  weft_axis_draw_grid (&self->axis, canvas, cr, WEFT_AXIS_HEIGHT, self->bottom - WEFT_AXIS_HEIGHT);
  if (repeats_axis (self))
    weft_axis_draw (&self->axis, canvas, cr, self->bottom, WEFT_AXIS_BELOW);
  for (guint i = 0; i < self->rows->n_rows; i++)
    {
      const Lane *lane = &self->lane[i];
      const WeftStrip strip = { canvas->plot_left, lane->y, self->lane_height,
                                MAX_BOXES / self->rows->n_rows };
      const int middle = lane->y + self->lane_height / 2;

      draw_name (self, i, canvas, cr, middle);
      weft_strip_draw (&strip, self->rows->row[i].bins, &canvas->theme, cr);
      weft_figures_draw (&self->figures, &self->rows->row[i], canvas, cr, middle);
      weft_tiers_draw (self->tiers, i, canvas, cr, lane->y + self->lane_height);
      weft_call_bars_draw (self->calls, i, cr,
                           lane->y + self->lane_height + weft_tiers_height (self->tiers, i));
    }
  weft_milestones_draw (self->milestones, canvas, cr, WEFT_AXIS_HEIGHT, self->bottom);
  if (self->box_to_ns > self->box_from_ns)
    draw_box (self, canvas, cr);
  for (guint i = 0; i < self->rows->n_rows; i++)
    if (self->lane[i].heading != NULL)
      draw_heading (&self->lane[i], canvas, cr);
  for (guint i = 0; i < self->overlays->len; i++)
    {
      const WeftSection *overlay = self->overlays->pdata[i];

      cairo_save (cr);
      overlay->ops->draw (overlay, canvas, cr);
      cairo_restore (cr);
    }
}

static void
describe (const WeftSection *section, GString *description)
{
  const Lanes *self = (const Lanes *) section;
  g_autoptr (GString) spans = g_string_new (NULL);

  for (guint i = 0; i < self->rows->n_rows; i++)
    {
      const WeftRow *row = &self->rows->row[i];

      if (self->lane[i].heading != NULL)
        g_string_append_printf (description, "%s. ", self->lane[i].heading);
      g_string_append_printf (description, "%.200s", self->lane[i].name);
      if (row->kind == WEFT_ROW_THREAD)
        g_string_append_printf (description, " (%d)", row->thread->tid);
      if (row->kind == WEFT_ROW_POOL)
        g_string_append_printf (description, " ×%u", row->threads->len);
      if (row->is_culprit)
        g_string_append (description, ", culprit");
      g_string_append (description, ": ");
      weft_figures_describe (&self->figures, row, description);
      g_string_append (description, ". ");
    }
  weft_tiers_explain (self->tiers, spans);
  weft_call_bars_explain (self->calls, spans);
  if (spans->len > 0)
    g_string_append_printf (description, "%s ", g_strchug (spans->str));
  for (guint i = 0; i < self->milestones->len; i++)
    if (g_array_index (self->milestones, WeftMilestone, i).level > 0)
      g_string_append_printf (description, "Mark: %s. ",
                              g_array_index (self->milestones, WeftMilestone, i).text);
  for (guint i = 0; i < self->overlays->len; i++)
    {
      const WeftSection *overlay = self->overlays->pdata[i];

      if (overlay->ops->describe != NULL)
        overlay->ops->describe (overlay, description);
    }
}

static void
free_overlay (gpointer overlay)
{
  ((WeftSection *) overlay)->ops->free (overlay);
}

static void
free_lanes (WeftSection *section)
{
  Lanes *self = (Lanes *) section;

  for (guint i = 0; i < self->rows->n_rows; i++)
    {
      g_free (self->lane[i].heading);
      g_free (self->lane[i].name);
    }
  g_ptr_array_unref (self->overlays);
  g_array_unref (self->milestones);
  weft_tiers_free (self->tiers);
  weft_call_bars_free (self->calls);
  weft_rows_free (self->rows);
  g_free (self);
}

WeftSection *
weft_lanes_new (const WeftDiagnosis *diagnosis, WeftRows *rows, const WeftCanvas *canvas)
{
  static const WeftSectionOps ops = { measure, draw, describe, free_lanes };
  const WeftTimeline *timeline = diagnosis->timeline;
  Lanes *self = g_new0 (Lanes, 1);

  self->section.ops = &ops;
  self->rows = rows;
  self->top = weft_top_finding (diagnosis);
  for (guint i = 0; i < diagnosis->findings->len && self->pauses == NULL; i++)
    self->pauses = ((const WeftFinding *) diagnosis->findings->pdata[i])->pauses;
  self->overlays = g_ptr_array_new_with_free_func (free_overlay);
  self->axis = weft_axis_fit (canvas, weft_timeline_from_ns (timeline), rows->to_ns);
  self->is_roomy = rows->n_rows <= MAX_ROOMY_ROWS;
  self->lane_height = (self->is_roomy ? 7 : 5) * WEFT_THIN_DIVISOR;
  self->figures = weft_figures_choose (rows, self->top, canvas);
  self->tiers = weft_tiers_new (diagnosis, rows, &self->axis, canvas);
  self->milestones = weft_milestones_new (diagnosis->marks, &self->axis, canvas);
  lay_out (self);
  return &self->section;
}

WeftSection *
weft_lanes_note_new (const WeftSection *lanes, const WeftCanvas *canvas)
{
  const Lanes *self = (const Lanes *) lanes;
  g_autoptr (GString) text = g_string_new (explain_mark (self->top));

  g_string_append_printf (text, "Percentages are of the lane's whole time%s.",
                          self->rows->color_ns[WEFT_STATE_COLOR_PAUSED] > 0 ? ", less pauses" : "");
  weft_figures_explain (&self->figures, text);
  if (self->rows->n_threads[WEFT_ROW_POOL] > 0)
    g_string_append (text, " × counts the like threads in a lane.");
  if (self->pauses != NULL)
    g_string_append (text, " Bands behind the lanes are the JVM's pauses.");
  if (has_blanks (self))
    g_string_append (text, " Blank: not started, or ended.");
  if (self->rows->n_threads[WEFT_ROW_PACKED] + self->rows->n_threads[WEFT_ROW_MERGED] > 0)
    g_string_append (text, " --threads gives any thread its own lane.");
  weft_tiers_explain (self->tiers, text);
  weft_call_bars_explain (self->calls, text);
  return weft_note_new (text->str, canvas);
}

gboolean
weft_lanes_add_calls (WeftSection *lanes, const WeftDiagnosis *diagnosis, const WeftCanvas *canvas,
                      GError **error)
{
  Lanes *self = (Lanes *) lanes;

  if (!weft_diagnosis_has_calls (diagnosis))
    return TRUE;
  self->calls = weft_call_bars_new (diagnosis, self->rows, &self->axis, canvas, error);
  lay_out (self);
  return self->calls != NULL;
}

const WeftAxis *
weft_lanes_axis (const WeftSection *lanes)
{
  return &((const Lanes *) lanes)->axis;
}

gboolean
weft_lanes_find (const WeftSection *lanes, const WeftThread *thread, int *y, int *height)
{
  const Lanes *self = (const Lanes *) lanes;
  const WeftRow *row = self->rows->by_thread[thread->index];

  if (row == NULL || (row->kind != WEFT_ROW_THREAD && row->kind != WEFT_ROW_PACKED))
    return FALSE;
  *y = self->lane[row - self->rows->row].y;
  *height = self->lane_height;
  return TRUE;
}

void
weft_lanes_add_overlay (WeftSection *lanes, WeftSection *overlay)
{
  g_ptr_array_add (((Lanes *) lanes)->overlays, overlay);
}

void
weft_lanes_box (WeftSection *lanes, gint64 from_ns, gint64 to_ns)
{
  ((Lanes *) lanes)->box_from_ns = from_ns;
  ((Lanes *) lanes)->box_to_ns = to_ns;
}
