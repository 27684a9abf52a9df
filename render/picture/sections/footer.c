#include "analyze/markers/marks.h"
#include "render/picture/draw/block.h"
#include "render/picture/sections/sections.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

#define SPACE_ABOVE 10
#define SPACE_BELOW 16
#define MAX_LIMITS 8
#define MAX_LINES 4
#define MIN_DURATION_FOR_SHARE_NS (10 * WEFT_NS_PER_S)

/* @text may be NULL. @ending follows it in the description. */
static void
add_line (WeftBlock *block, const char *text, gboolean warns, const char *ending)
{
  const WeftTheme *theme = &block->canvas->theme;

  weft_block_add_line (block,
                       (WeftLabel){ text, warns ? WEFT_FONT_SMALL_BOLD : WEFT_FONT_SMALL,
                                    warns ? theme->warning : theme->muted, 0, MAX_LINES },
                       block->canvas->left, 0);
  if (text != NULL && *text != '\0')
    g_string_append_printf (block->description, "%.1000s%s ", text, ending);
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

static void
add_limits (WeftBlock *block, const GPtrArray *limits)
{
  g_autofree char *rest = limits->len > MAX_LIMITS
                              ? g_strdup_printf ("`weft report` lists %u more.", limits->len - MAX_LIMITS)
                              : NULL;

  for (guint i = 0; i < MIN (limits->len, MAX_LIMITS); i++)
    add_line (block, limits->pdata[i], FALSE, "");
  add_line (block, rest, FALSE, "");
}

WeftSection *
weft_footer_new (const WeftDiagnosis *diagnosis, const WeftCanvas *canvas)
{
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
  g_autofree char *coverage = weft_phrase_coverage (diagnosis->summary);
  g_autofree char *overhead = weft_phrase_overhead (diagnosis->summary);
  g_autoptr (GString) warning = g_string_new (NULL);
  g_autoptr (GString) facts = g_string_new (NULL);
  WeftBlock *block = weft_block_new (canvas, SPACE_ABOVE);

  if (!weft_recording_is_complete (recording))
    weft_facts_append (warning, "This recording is incomplete");
  append_origin (facts, recording);
  weft_facts_append (facts, "%s%s", switches, is_whole ? "" : " in this view");
  weft_facts_append (n_lost > 0 ? warning : facts, "%s lost", lost);
  if (n_lost_marks > 0)
    weft_facts_append (warning, "%s lost", lost_marks);
  append_cost (facts, recording);
  weft_block_add_box (block, canvas->theme.rule,
                      (cairo_rectangle_int_t){ canvas->left, 0, canvas->right - canvas->left, 1 });
  add_line (block, warning->str, TRUE, ".");
  add_line (block, overhead, TRUE, "");
  add_line (block, facts->str, FALSE, ".");
  add_line (block, coverage, FALSE, "");
  add_limits (block, weft_recording_limits (recording));
  return weft_block_finish (block, SPACE_BELOW);
}
