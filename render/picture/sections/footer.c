#include "analyze/markers/marks.h"
#include "render/picture/draw/label.h"
#include "render/picture/sections/sections.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

#define SPACE_ABOVE 10
#define SPACE_BELOW 16
#define MAX_LIMITS 8
#define MAX_LINES 4
#define MIN_DURATION_FOR_SHARE_NS (10 * WEFT_NS_PER_S)

typedef struct
{
  WeftSection section;
  GString *warning; /* empty when all is well */
  GString *facts;
  GPtrArray *limits;
} Footer;

/* Returns the bottom. It only measures when @cr is NULL. */
static int
flow_text (const char *text, WeftFont font, WeftColor color, const WeftCanvas *canvas, cairo_t *cr, int y)
{
  const WeftLabel label = { text, font, color, canvas->right - canvas->left, MAX_LINES };

  if (*text == '\0')
    return y;
  return cr != NULL ? weft_label_draw_below (&label, canvas, cr, canvas->left, y)
                    : y + weft_label_height (&label, canvas);
}

static int
flow (const Footer *self, const WeftCanvas *canvas, cairo_t *cr)
{
  int y =
      flow_text (self->warning->str, WEFT_FONT_SMALL_BOLD, canvas->theme.warning, canvas, cr, SPACE_ABOVE);

  y = flow_text (self->facts->str, WEFT_FONT_SMALL, canvas->theme.muted, canvas, cr, y);
  for (guint i = 0; i < self->limits->len; i++)
    y = flow_text (self->limits->pdata[i], WEFT_FONT_SMALL, canvas->theme.muted, canvas, cr, y);
  return y + SPACE_BELOW;
}

static int
measure (const WeftSection *section, const WeftCanvas *canvas)
{
  return flow ((const Footer *) section, canvas, NULL);
}

static void
draw (const WeftSection *section, const WeftCanvas *canvas, cairo_t *cr)
{
  weft_color_fill_box (canvas->theme.rule, cr, canvas->left, 0, canvas->right - canvas->left, 1);
  flow ((const Footer *) section, canvas, cr);
}

static void
describe (const WeftSection *section, GString *description)
{
  const Footer *self = (const Footer *) section;

  if (self->warning->len > 0)
    g_string_append_printf (description, "%s. ", self->warning->str);
  g_string_append_printf (description, "%s. ", self->facts->str);
  for (guint i = 0; i < self->limits->len; i++)
    g_string_append_printf (description, "%.1000s ", (const char *) self->limits->pdata[i]);
}

static void
free_footer (WeftSection *section)
{
  Footer *self = (Footer *) section;

  g_string_free (self->warning, TRUE);
  g_string_free (self->facts, TRUE);
  g_ptr_array_unref (self->limits);
  g_free (self);
}

static void
append_origin (GString *facts, const WeftRecording *recording)
{
  const char *host = weft_recording_text (recording, WEFT_PROPERTY_HOST);
  const char *kernel = weft_recording_text (recording, WEFT_PROPERTY_KERNEL);
  const char *arch = weft_recording_text (recording, WEFT_PROPERTY_ARCH);
  const char *engine = weft_recording_text (recording, WEFT_PROPERTY_ENGINE);

  if (*host != '\0')
    weft_facts_append (facts, "host %.64s", host);
  if (*kernel != '\0')
    weft_facts_append (facts, "Linux %.64s", kernel);
  if (*arch != '\0')
    weft_facts_append (facts, "%.64s", arch);
  if (*weft_recording_text (recording, WEFT_PROPERTY_ATTACHED) != '\0')
    weft_facts_append (facts, "%s",
                       weft_recording_number (recording, WEFT_PROPERTY_ATTACHED) ? "attached" : "launched");
  if (*engine != '\0')
    weft_facts_append (facts, "%.64s engine", engine);
}

static void
append_cost (GString *facts, const WeftRecording *recording)
{
  const gint64 cpu_ns = weft_recording_number (recording, WEFT_PROPERTY_COLLECTOR_CPU);
  const gint64 bytes = weft_recording_number (recording, WEFT_PROPERTY_COLLECTOR_MEMORY);
  const gint64 duration_ns = weft_recording_duration_ns (recording);
  g_autofree char *cpu = weft_text_duration (cpu_ns);

  if (cpu_ns <= 0)
    return;
  /* The time includes starting up, which would make a brief recording seem to cost whole CPUs. */
  if (duration_ns < MIN_DURATION_FOR_SHARE_NS)
    weft_facts_append (facts, "collector used %s of CPU (with start-up)", cpu);
  else
    weft_facts_append (facts, "collector used %.1f%% of one CPU",
                       100 * (double) cpu_ns / (double) duration_ns);
  if (bytes > 0)
    g_string_append_printf (facts, " and %.0f MB", (double) bytes / 1e6);
}

static GPtrArray *
list_limits (const WeftRecording *recording)
{
  const GPtrArray *all = weft_recording_limits (recording);
  GPtrArray *limits = g_ptr_array_new_with_free_func (g_free);

  for (guint i = 0; i < MIN (all->len, MAX_LIMITS); i++)
    g_ptr_array_add (limits, g_strdup (all->pdata[i]));
  if (all->len > MAX_LIMITS)
    g_ptr_array_add (limits, g_strdup_printf ("`weft report` lists %u more.", all->len - MAX_LIMITS));
  return limits;
}

WeftSection *
weft_footer_new (const WeftDiagnosis *diagnosis)
{
  static const WeftSectionOps ops = { measure, draw, describe, free_footer };
  const WeftTimeline *timeline = diagnosis->timeline;
  const WeftRecording *recording = weft_timeline_recording (timeline);
  const guint64 n_lost = weft_recording_n_lost (recording);
  const gboolean is_whole =
      weft_summary_threads (diagnosis->summary)->len == weft_timeline_threads (timeline)->len
      && weft_timeline_from_ns (timeline) == 0
      && weft_timeline_to_ns (timeline) == weft_recording_duration_ns (recording);
  g_autofree char *switches =
      weft_phrase_count (weft_summary_total (diagnosis->summary)->n_switches, "switch", "switches");
  g_autofree char *lost = weft_phrase_count (n_lost, "event", "events");
  const guint64 n_lost_marks = weft_marks_n_lost (diagnosis->marks);
  g_autofree char *lost_marks = weft_phrase_count (n_lost_marks, "mark", "marks");
  char *coverage = weft_phrase_coverage (diagnosis->summary);
  Footer *self = g_new0 (Footer, 1);

  self->section.ops = &ops;
  self->warning = g_string_new (NULL);
  self->facts = g_string_new (NULL);
  self->limits = list_limits (recording);
  if (coverage != NULL)
    g_ptr_array_insert (self->limits, 0, coverage);

  if (!weft_recording_is_complete (recording))
    weft_facts_append (self->warning, "This recording is incomplete");
  append_origin (self->facts, recording);
  weft_facts_append (self->facts, "%s%s", switches, is_whole ? "" : " in this view");
  weft_facts_append (n_lost > 0 ? self->warning : self->facts, "%s lost", lost);
  if (n_lost_marks > 0)
    weft_facts_append (self->warning, "%s lost", lost_marks);
  append_cost (self->facts, recording);
  return &self->section;
}
