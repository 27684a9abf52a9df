#include "render/picture/draw/block.h"
#include "render/picture/sections/sections.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

#define SPACE_ABOVE 20
#define SPACE_BELOW 10
#define GAP 24

/* The facts stand beside a command that leaves them room, and else below it. */
static WeftSection *
lay_out (const char *command_text, const char *facts_text, const WeftCanvas *canvas)
{
  const WeftLabel command = { command_text, WEFT_FONT_COMMAND, canvas->theme.text, 0, 2 };
  WeftLabel facts = { facts_text, WEFT_FONT_BODY, canvas->theme.muted, 0, 2 };
  WeftBlock *block = weft_block_new (canvas, SPACE_ABOVE);

  facts.align_right = *command_text != '\0'
                      && weft_label_width (&(WeftLabel){ command.text, command.font }, canvas) + GAP
                                 + weft_label_width (&(WeftLabel){ facts.text, facts.font }, canvas)
                             <= canvas->right - canvas->left;
  weft_block_add_line (block, command, canvas->left, 0);
  if (facts.align_right)
    weft_block_place (block, (WeftLabel){ facts.text, facts.font, facts.color, .align_right = TRUE },
                      canvas->right, SPACE_ABOVE + 1);
  else
    weft_block_add_line (block, facts, canvas->left, 0);
  g_string_printf (block->description, "%s. ", facts_text);
  return weft_block_finish (block, SPACE_BELOW);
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
weft_header_new (const WeftDiagnosis *diagnosis, const WeftCanvas *canvas)
{
  const WeftTimeline *timeline = diagnosis->timeline;
  const gint64 n_cpus = weft_recording_number (weft_timeline_recording (timeline), WEFT_PROPERTY_CPUS);
  g_autofree char *cpus = weft_phrase_count ((guint64) n_cpus, "CPU", "CPUs");
  g_autoptr (GString) facts = g_string_new (NULL);

  append_time (facts, timeline);
  append_coverage (facts, diagnosis->summary);
  append_threads (facts, diagnosis);
  if (n_cpus > 0)
    weft_facts_append (facts, "%s", cpus);
  return lay_out (weft_recording_text (weft_timeline_recording (timeline), WEFT_PROPERTY_COMMAND), facts->str,
                  canvas);
}
