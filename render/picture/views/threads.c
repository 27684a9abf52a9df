/* Every thread in a lane of its own, with the critical path, and with arrows and names when there is room. */
#include "analyze/graph/critical-path.h"
#include "render/picture/draw/block.h"
#include "render/picture/sections/disk.h"
#include "render/picture/sections/path-marks.h"
#include "render/picture/sections/sections.h"
#include "render/picture/sections/zoom-notes.h"
#include "render/picture/views/views.h"
#include "render/words/phrases.h"

#define MAX_NOTED_THREADS (2 * WEFT_MAX_ROWS)
#define COLUMNS_PER_SWITCH 2
#define SWITCHES_IN_EXAMPLE 60
#define SWATCH_SIZE 14
#define SWATCH_GAP 6
#define MAX_LINES 6
#define SPACE_BELOW 10

typedef struct
{
  WeftSection section;
  WeftCloseup *closeup;
  int tops[MAX_NOTED_THREADS];
  int height;
} Overlay;

static void
draw_overlay (const WeftSection *section, const WeftCanvas *canvas, cairo_t *cr)
{
  const Overlay *self = (const Overlay *) section;

  weft_notes_draw (self->closeup, self->tops, self->height, canvas, cr);
}

static void
free_overlay (WeftSection *section)
{
  weft_closeup_free (((Overlay *) section)->closeup);
  g_free (section);
}

static gboolean
add_notes (WeftSection *lanes, const WeftDiagnosis *diagnosis, const WeftCanvas *canvas, GString *caption,
           GError **error)
{
  static const WeftSectionOps ops = { NULL, draw_overlay, NULL, free_overlay };
  const GPtrArray *totals = weft_summary_threads (diagnosis->summary);
  const WeftAxis *axis = weft_lanes_axis (lanes);
  const WeftThread *threads[MAX_NOTED_THREADS];
  g_autofree Overlay *self = g_new0 (Overlay, 1);
  guint n_threads = 0;

  for (guint i = 0; i < totals->len && n_threads < MAX_NOTED_THREADS; i++)
    {
      threads[n_threads] = ((const WeftThreadTotal *) totals->pdata[i])->thread;
      if (weft_lanes_find (lanes, threads[n_threads], &self->tops[n_threads], &self->height))
        n_threads++;
    }
  self->section.ops = &ops;
  self->closeup = weft_closeup_new (diagnosis, NULL, threads, n_threads, axis->from_ns, axis->to_ns,
                                    canvas->plot_width, error);
  if (self->closeup == NULL)
    return FALSE;
  weft_closeup_explain (self->closeup, caption);
  if (n_threads < totals->len)
    g_string_append (caption, " Threads that share a lane may lack arrows and names.");
  weft_lanes_add_overlay (lanes, &((Overlay *) g_steal_pointer (&self))->section);
  return TRUE;
}

/* The example is the top finding's window, or else the middle, cut to a few dozen switches at the mean rate.
 */
static void
advise_zoom (const WeftDiagnosis *diagnosis, GString *caption)
{
  const WeftThreadTotal *total = weft_summary_total (diagnosis->summary);
  const WeftFinding *top = weft_top_finding (diagnosis);
  const gint64 from_ns = top != NULL ? top->from_ns : total->start_ns;
  const gint64 length_ns = (top != NULL ? top->to_ns : total->end_ns) - from_ns;
  const gint64 fitting_ns =
      MAX ((total->end_ns - total->start_ns) / (gint64) (total->n_switches / SWITCHES_IN_EXAMPLE + 1), 2);
  const gint64 margin_ns = MAX (length_ns - fitting_ns, 0) / 2;
  g_autofree char *window = weft_phrase_window (from_ns + margin_ns, from_ns + length_ns - margin_ns);

  g_string_append_printf (caption, " To see who woke whom, and names in the bars, zoom in, as with %s",
                          window);
}

static void
mark_path (WeftBlock *key, GString *caption, WeftSection *lanes, const WeftDiagnosis *diagnosis)
{
  const WeftCanvas *canvas = key->canvas;
  const WeftLabel title = { "Critical path: the chain of work and waits that set the elapsed time",
                            WEFT_FONT_BODY, canvas->theme.text, 0, MAX_LINES };
  const WeftCriticalPath *path = diagnosis->path;
  g_autofree char *share = NULL;
  gint64 unmarked_ns;

  if (path->lacks_wakes)
    {
      g_string_append_printf (caption, "No critical path is marked. %s", WEFT_PHRASE_NO_PATH);
      return;
    }
  unmarked_ns = weft_path_marks_add (lanes, diagnosis, canvas);
  share = weft_phrase_percent ((double) unmarked_ns, (double) (path->to_ns - path->from_ns));
  weft_block_add_box (key, canvas->theme.text,
                      (cairo_rectangle_int_t){ canvas->plot_left, weft_font_line_height (title.font) / 2,
                                               SWATCH_SIZE, WEFT_PATH_MARK_HEIGHT });
  weft_block_add_line (key, title, canvas->plot_left + SWATCH_SIZE + SWATCH_GAP, 0);
  g_string_printf (key->description, "%s. ", title.text);
  g_string_append (caption, "The path underlines a lane, and is fainter where several share a pixel column.");
  if (unmarked_ns > 0)
    g_string_append_printf (caption, " %s of it is in threads without a lane of their own.", share);
}

/* Puts the marks on @lanes. Returns: (transfer full): their key, or NULL with @error set. */
static WeftSection *
mark_lanes (WeftSection *lanes, const WeftDiagnosis *diagnosis, const WeftCanvas *canvas, GError **error)
{
  WeftBlock *key = weft_block_new (canvas, 0);
  g_autoptr (GString) caption = g_string_new (NULL);

  mark_path (key, caption, lanes, diagnosis);
  if (weft_summary_total (diagnosis->summary)->n_switches > (guint) canvas->plot_width / COLUMNS_PER_SWITCH)
    advise_zoom (diagnosis, caption);
  else if (!add_notes (lanes, diagnosis, canvas, caption, error))
    {
      key->section.ops->free (&key->section);
      return NULL;
    }
  weft_block_add_line (key, (WeftLabel){ caption->str, WEFT_FONT_SMALL, canvas->theme.muted, 0, MAX_LINES },
                       canvas->plot_left, 0);
  g_string_append_printf (key->description, "%s ", caption->str);
  return weft_block_finish (key, SPACE_BELOW);
}

static WeftPage *
lay_out (const WeftDiagnosis *diagnosis, const WeftCanvas *canvas, GError **error)
{
  WeftRows *rows = weft_rows_new (diagnosis, WEFT_ROWS_FULL, canvas->plot_width, error);
  WeftSection *lanes = rows != NULL ? weft_lanes_new (diagnosis, rows, canvas) : NULL;
  WeftSection *key = lanes != NULL && weft_lanes_add_calls (lanes, diagnosis, canvas, error)
                         ? mark_lanes (lanes, diagnosis, canvas, error)
                         : NULL;
  WeftSection *disks = key != NULL ? weft_disk_lanes_new (diagnosis, weft_lanes_axis (lanes), error) : NULL;
  WeftPage *page;

  if (disks == NULL)
    {
      if (key != NULL)
        key->ops->free (key);
      if (lanes != NULL)
        lanes->ops->free (lanes);
      return NULL;
    }
  page = weft_view_begin_page (diagnosis, canvas);
  weft_page_add (page, weft_legend_new (rows->color_ns, NULL, canvas));
  weft_page_add (page, key);
  weft_page_add (page, lanes);
  weft_page_add (page, disks);
  weft_page_add (page, weft_lanes_note_new (lanes, canvas));
  weft_page_add (page, weft_footer_new (diagnosis, canvas));
  return page;
}

const WeftView weft_threads_view = { "threads", lay_out };
