#include "render/picture/draw/label.h"
#include "render/picture/sections/sections.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

#define SPACE_ABOVE 20
#define SPACE_BELOW 10
#define GAP 24

typedef struct
{
  WeftSection section;
  const char *command;
  GString *facts;
} Header;

/* Returns the height. It only measures when @cr is NULL. The facts stand beside a command that leaves them
 * room, and else below it. */
static int
flow (const Header *self, const WeftCanvas *canvas, cairo_t *cr)
{
  const int width = canvas->right - canvas->left;
  const WeftLabel command = { self->command, WEFT_FONT_COMMAND, canvas->theme.text, width, 2 };
  WeftLabel facts = { self->facts->str, WEFT_FONT_BODY, canvas->theme.muted, width, 2 };
  const int bottom = SPACE_ABOVE + weft_label_height (&command, canvas);

  facts.align_right = weft_label_width (&(WeftLabel){ command.text, command.font }, canvas) + GAP
                          + weft_label_width (&(WeftLabel){ facts.text, facts.font }, canvas)
                      <= width;
  if (cr != NULL)
    {
      weft_label_draw_below (&command, canvas, cr, canvas->left, SPACE_ABOVE);
      weft_label_draw_below (&facts, canvas, cr, facts.align_right ? canvas->right : canvas->left,
                             facts.align_right ? SPACE_ABOVE + 1 : bottom);
    }
  return bottom + (facts.align_right ? 0 : weft_label_height (&facts, canvas)) + SPACE_BELOW;
}

static int
measure (const WeftSection *section, const WeftCanvas *canvas)
{
  return flow ((const Header *) section, canvas, NULL);
}

static void
draw (const WeftSection *section, const WeftCanvas *canvas, cairo_t *cr)
{
  flow ((const Header *) section, canvas, cr);
}

static void
describe (const WeftSection *section, GString *description)
{
  g_string_append_printf (description, "%s. ", ((const Header *) section)->facts->str);
}

static void
free_header (WeftSection *section)
{
  g_string_free (((Header *) section)->facts, TRUE);
  g_free (section);
}

static void
append_time (GString *facts, const WeftTimeline *timeline)
{
  const gint64 duration_ns = weft_recording_duration_ns (weft_timeline_recording (timeline));
  const gint64 from_ns = weft_timeline_from_ns (timeline);
  const gint64 shown_ns = weft_timeline_to_ns (timeline) - from_ns;
  g_autofree char *duration = weft_text_duration (duration_ns);
  g_autofree char *shown = weft_text_duration (shown_ns);

  if (shown_ns < duration_ns)
    weft_facts_append (facts, "%s of %s", shown, duration);
  else
    weft_facts_append (facts, "%s", duration);
}

static void
append_coverage (GString *facts, const WeftSummary *summary)
{
  g_autofree char *sentence = weft_phrase_coverage (summary);
  g_autofree char *watched = weft_text_duration (weft_summary_coverage (summary)->watched_ns);

  if (sentence != NULL)
    g_string_append_printf (facts, " (%s recorded)",
                            weft_summary_coverage (summary)->watched_ns > 0 ? watched : "none");
}

static guint
count_processes (const GPtrArray *totals)
{
  g_autoptr (GHashTable) pids = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < totals->len; i++)
    g_hash_table_add (pids, GINT_TO_POINTER (((const WeftThreadTotal *) totals->pdata[i])->thread->pid));
  return g_hash_table_size (pids);
}

static void
append_threads (GString *facts, const WeftDiagnosis *diagnosis)
{
  const GPtrArray *threads = weft_summary_threads (diagnosis->summary);
  const guint n_all = weft_timeline_threads (diagnosis->timeline)->len;
  const guint n_shown = threads->len;
  const guint n_processes = count_processes (threads);
  const char *engine =
      weft_recording_text (weft_timeline_recording (diagnosis->timeline), WEFT_PROPERTY_ENGINE);
  g_autofree char *all = weft_phrase_count (n_all, "thread", "threads");
  g_autofree char *shown = weft_text_count (n_shown);
  g_autofree char *processes = weft_text_count (n_processes);

  if (n_shown < n_all)
    weft_facts_append (facts, "%s of %s", shown, all);
  else
    weft_facts_append (facts, "%s", all);
  /* A trace without process ids has a process for each thread. */
  if (n_processes > 1 && (n_processes < n_shown || !g_str_equal (engine, WEFT_ENGINE_IMPORT)))
    g_string_append_printf (facts, " in %s processes", processes);
}

WeftSection *
weft_header_new (const WeftDiagnosis *diagnosis)
{
  static const WeftSectionOps ops = { measure, draw, describe, free_header };
  const WeftTimeline *timeline = diagnosis->timeline;
  const gint64 n_cpus = weft_recording_number (weft_timeline_recording (timeline), WEFT_PROPERTY_CPUS);
  g_autofree char *cpus = weft_phrase_count ((guint64) n_cpus, "CPU", "CPUs");
  Header *self = g_new0 (Header, 1);

  self->section.ops = &ops;
  self->command = weft_recording_text (weft_timeline_recording (timeline), WEFT_PROPERTY_COMMAND);
  self->facts = g_string_new (NULL);
  append_time (self->facts, timeline);
  append_coverage (self->facts, diagnosis->summary);
  append_threads (self->facts, diagnosis);
  if (n_cpus > 0)
    weft_facts_append (self->facts, "%s", cpus);
  return &self->section;
}
