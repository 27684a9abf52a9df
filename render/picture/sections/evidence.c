#include "render/picture/sections/evidence.h"

#include "analyze/findings/diagnosis.h"
#include "render/picture/draw/axis.h"
#include "render/picture/draw/label.h"
#include "render/picture/draw/strip.h"
#include "render/picture/model/zoomed-threads.h"
#include "render/picture/sections/lanes.h"
#include "render/picture/sections/unseen-waits.h"
#include "render/picture/sections/zoom-notes.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

#define SPACE_ABOVE 14
#define LANE_HEIGHT (8 * WEFT_THIN_DIVISOR)
#define LANE_PITCH (LANE_HEIGHT + 8)
#define GAP 10
#define CAPTION_LINES 8
#define MAX_BOXES 200 /* of one lane */

#define MAX_WINDOW 0.8 /* of the range; more would only repeat the lanes */

/* A kind that is not here has no zoom. Spinning is known from samples, and a zoom would show only their
 * chance. */
static const struct
{
  const char *heading;
  const char *hint;
  guint columns_per_turn; /* at least; set where a part of the window shows as much as the whole */
} kinds[WEFT_N_FINDING_KINDS] = {
  [WEFT_FINDING_LOCK_CONTENTION] = { "Taking turns", NULL },
  [WEFT_FINDING_LOCK_CONVOY] = { "The convoy", "Each turn with the lock costs a sleep and a wake-up.", 60 },
  [WEFT_FINDING_OVERSUBSCRIPTION] = { "Waiting for a CPU",
                                      "Threads marked “no CPU” could run if one were free." },
  [WEFT_FINDING_CPU_THROTTLING] = { "Throttled",
                                    "Once the CPU quota is spent, threads stop until it is refilled." },
  [WEFT_FINDING_UNEVEN_WORK] = { "The slowest thread", "One works on when the others have finished." },
  [WEFT_FINDING_BOTTLENECK_THREAD] = { "The slow stage", "One keeps running, and the others wait for it.",
                                       40 },
  [WEFT_FINDING_SLOW_IO] = { "Waiting for I/O", "A thread does nothing else until its I/O is done." },
  [WEFT_FINDING_SLEEP_POLLING] = { "Trying again",
                                   "Each sleep is followed by a brief try and the next sleep.", 80 },
  [WEFT_FINDING_THUNDERING_HERD] = { "One stampede", "Many threads are woken, and most go back to waiting." },
  [WEFT_FINDING_SLOW_PEER] = { "Waiting for a reply", "A thread does nothing else until its peer answers." },
  [WEFT_FINDING_GC_PAUSES] = { "The longest pause",
                               "The JVM's own threads work while the program's stand still." },
  [WEFT_FINDING_LOOP_STALL] = { "One stall", "The loop serves nobody else meanwhile." },
};

typedef struct
{
  WeftSection section;
  WeftZoomedThreads zoomed;
  WeftCloseup *closeup;
  WeftAxis axis;
  const WeftFinding *finding;
  const char *heading;
  GString *caption;
} Zoom;

static const char *
choose_heading (const WeftFinding *finding, const WeftZoomedThreads *zoomed)
{
  const WeftLock *lock = finding->lock;

  if (finding->kind == WEFT_FINDING_LOCK_CONTENTION && lock != NULL && lock->max_start_ns >= zoomed->from_ns
      && lock->max_ns <= zoomed->to_ns - lock->max_start_ns)
    return "Longest wait";
  return kinds[finding->kind].heading;
}

static GString *
write_caption (const Zoom *self, const WeftFinding *finding)
{
  const WeftZoomedThreads *zoomed = &self->zoomed;
  const WeftAxis whole = { zoomed->from_ns, zoomed->to_ns, MAX (self->axis.step_ns / 10, 1) };
  g_autofree char *start = weft_axis_label (&whole, zoomed->from_ns - zoomed->from_ns % whole.step_ns);
  g_autofree char *length = weft_text_duration (zoomed->to_ns - zoomed->from_ns);
  g_autofree char *others = weft_phrase_count (zoomed->n_left_out, "more thread", "more threads");
  GString *caption = g_string_new (NULL);

  g_string_printf (caption, "The %s from %s, boxed above.", length,
                   zoomed->from_ns > 0 ? start : "the start");
  if (kinds[finding->kind].hint != NULL)
    g_string_append_printf (caption, " %s", kinds[finding->kind].hint);
  weft_closeup_explain (self->closeup, caption);
  if (zoomed->n_left_out > 0)
    g_string_append_printf (caption, " Not shown: %s.", others);
  return caption;
}

static WeftLabel
caption_label (const Zoom *self, const WeftCanvas *canvas)
{
  return (WeftLabel){ self->caption->str, WEFT_FONT_SMALL, canvas->theme.muted,
                      canvas->right - canvas->plot_left, CAPTION_LINES };
}

static int
lane_top (const Zoom *self, const WeftCanvas *canvas, guint lane)
{
  const WeftLabel caption = caption_label (self, canvas);

  return SPACE_ABOVE + weft_label_height (&caption, canvas) + GAP + (int) lane * LANE_PITCH;
}

static int
measure (const WeftSection *section, const WeftCanvas *canvas)
{
  const Zoom *self = (const Zoom *) section;

  return lane_top (self, canvas, self->zoomed.n_threads) + WEFT_AXIS_HEIGHT + GAP / 2;
}

static void
draw_name (const Zoom *self, const WeftThread *thread, const WeftCanvas *canvas, cairo_t *cr, int middle)
{
  const WeftLaneName name = { { thread->label, WEFT_FONT_BODY, canvas->theme.text, .keep_end = TRUE },
                              1,
                              thread->tid,
                              g_ptr_array_find (self->finding->culprits, thread, NULL) };

  weft_lane_name_draw (&name, canvas, cr, canvas->left, middle);
}

static void
draw (const WeftSection *section, const WeftCanvas *canvas, cairo_t *cr)
{
  const Zoom *self = (const Zoom *) section;
  const WeftLabel heading = { self->heading, WEFT_FONT_HEADING, canvas->theme.text,
                              canvas->plot_left - GAP - canvas->left };
  const WeftLabel caption = caption_label (self, canvas);
  const int top = lane_top (self, canvas, 0);
  const int bottom = top + (int) self->zoomed.n_threads * LANE_PITCH - GAP / 2;
  int tops[WEFT_MAX_ZOOMED_THREADS] = { 0 };

  weft_color_fill_box (canvas->theme.rule, cr, canvas->left, 0, canvas->right - canvas->left, 1);
  weft_label_draw_below (&heading, canvas, cr, canvas->left, SPACE_ABOVE - 2);
  weft_label_draw_below (&caption, canvas, cr, canvas->plot_left, SPACE_ABOVE);
  weft_axis_draw (&self->axis, canvas, cr, bottom, WEFT_AXIS_BELOW);
  for (guint i = 0; i < self->zoomed.n_threads; i++)
    {
      tops[i] = top + (int) i * LANE_PITCH;
      draw_name (self, self->zoomed.threads[i], canvas, cr, tops[i] + LANE_HEIGHT / 2);
      weft_strip_draw (&(WeftStrip){ canvas->plot_left, tops[i], LANE_HEIGHT, MAX_BOXES },
                       self->closeup->bins->pdata[i], &canvas->theme, cr);
    }
  weft_notes_draw (self->closeup, tops, LANE_HEIGHT, canvas, cr);
}

static void
describe (const WeftSection *section, GString *description)
{
  const Zoom *self = (const Zoom *) section;
  const GArray *bars = self->closeup->bars;

  g_string_append_printf (description, "%s. %s ", self->heading, self->caption->str);
  for (guint lane = 0; lane < self->zoomed.n_threads; lane++)
    {
      gboolean told[WEFT_N_STATE_COLORS] = { FALSE };
      const char *joint = ": ";

      g_string_append_printf (description, "Zoom on %.200s", self->zoomed.threads[lane]->label);
      for (guint i = 0; i < bars->len; i++)
        {
          const WeftBar *bar = &g_array_index (bars, WeftBar, i);
          const char *text = bar->wordings[0] != NULL ? bar->wordings[0] : bar->wordings[WEFT_N_WORDINGS - 1];

          if (bar->lane != lane || text == NULL || told[bar->color])
            continue;
          g_string_append_printf (description, "%s%.200s", joint, text);
          told[bar->color] = TRUE;
          joint = "; ";
        }
      g_string_append (description, ". ");
    }
}

static void
free_zoom (WeftSection *section)
{
  Zoom *self = (Zoom *) section;

  weft_closeup_free (self->closeup);
  g_string_free (self->caption, TRUE);
  g_free (self);
}

static const WeftSectionOps zoom_ops = { measure, draw, describe, free_zoom };

static WeftSection *
zoom_new (const WeftDiagnosis *diagnosis, const WeftFinding *finding, const WeftCanvas *canvas,
          GError **error)
{
  const guint columns = kinds[finding->kind].columns_per_turn;
  const guint max_turns = columns > 0 ? (guint) canvas->plot_width / columns : 0;
  const WeftZoomedThreads zoomed = weft_zoomed_threads_choose (diagnosis, finding, max_turns);
  const gint64 range_ns =
      weft_timeline_to_ns (diagnosis->timeline) - weft_timeline_from_ns (diagnosis->timeline);
  g_autoptr (WeftCloseup) closeup = NULL;
  Zoom *self;

  if (zoomed.n_threads == 0 || (double) (zoomed.to_ns - zoomed.from_ns) > MAX_WINDOW * (double) range_ns)
    return NULL;
  closeup = weft_closeup_new (diagnosis, finding, zoomed.threads, zoomed.n_threads, zoomed.from_ns,
                              zoomed.to_ns, canvas->plot_width, error);
  if (closeup == NULL || closeup->bars->len + closeup->arrows->len + closeup->holds->len == 0)
    return NULL;
  self = g_new (Zoom, 1);
  *self = (Zoom){ { &zoom_ops },
                  zoomed,
                  g_steal_pointer (&closeup),
                  weft_axis_fit_relative (canvas, zoomed.to_ns - zoomed.from_ns),
                  finding,
                  choose_heading (finding, &zoomed) };
  self->caption = write_caption (self, finding);
  return &self->section;
}

WeftSection *
weft_evidence_new (const WeftDiagnosis *diagnosis, const WeftCanvas *canvas, GError **error)
{
  const WeftFinding *finding = weft_top_finding (diagnosis);

  if (finding != NULL && finding->go_site != NULL)
    return NULL;
  if (finding != NULL && finding->kernel_lock != NULL)
    return weft_kernel_lock_table_new (finding);
  if (finding != NULL && weft_finding_is_upstream (finding))
    return weft_upstream_table_new (finding);
  return finding != NULL && kinds[finding->kind].heading != NULL
             ? zoom_new (diagnosis, finding, canvas, error)
             : NULL;
}

const WeftCloseup *
weft_evidence_closeup (const WeftSection *section)
{
  return section != NULL && section->ops == &zoom_ops ? ((const Zoom *) section)->closeup : NULL;
}
