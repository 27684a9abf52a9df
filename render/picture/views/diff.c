#include "render/picture/views/diff.h"

#include "render/picture/draw/block.h"
#include "render/picture/sections/listing.h"
#include "render/picture/sections/sections.h"
#include "render/text/diff.h"
#include "render/words/diff.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

#define MAX_WAITS 6
#define MAX_FINDINGS 5
#define SPACE_ABOVE 14
#define SPACE_BELOW 8
#define LINE_GAP 2

/* A heading in the margin, beside a line of @code, which may be NULL, and the prose that add_line() adds. */
static WeftBlock *
begin_caption (const char *heading, const char *code, const WeftCanvas *canvas)
{
  const WeftTheme *theme = &canvas->theme;
  WeftBlock *block = weft_block_new (canvas, SPACE_ABOVE);

  weft_block_add_box (
      block, theme->rule,
      (cairo_rectangle_int_t){ canvas->left, SPACE_ABOVE / 4, canvas->right - canvas->left, 1 });
  weft_block_place (block,
                    (WeftLabel){ heading, code != NULL ? WEFT_FONT_TITLE : WEFT_FONT_HEADING, theme->text },
                    canvas->left, SPACE_ABOVE);
  weft_block_add_line (block, (WeftLabel){ code, WEFT_FONT_COMMAND, theme->text }, canvas->plot_left,
                       LINE_GAP);
  g_string_printf (block->description, "%s: ", heading);
  return block;
}

/* Takes @text. */
static void
add_line (WeftBlock *block, char *text)
{
  weft_block_add_line (block, (WeftLabel){ text, WEFT_FONT_BODY, block->canvas->theme.text, 0, 3 },
                       block->canvas->plot_left, LINE_GAP);
  g_string_append_printf (block->description, "%.2000s; ", text);
  g_free (text);
}

static void
add_verdict (WeftPage *page, const WeftDiff *diff, const WeftCanvas *canvas)
{
  static const WeftVerdictKind kinds[] = {
    [WEFT_OUTCOME_SAME] = WEFT_VERDICT_INCONCLUSIVE,
    [WEFT_OUTCOME_BETTER] = WEFT_VERDICT_HEALTHY,
    [WEFT_OUTCOME_WORSE] = WEFT_VERDICT_FINDING,
    [WEFT_OUTCOME_INCONCLUSIVE] = WEFT_VERDICT_INCONCLUSIVE,
  };
  g_autoptr (GPtrArray) no_findings = g_ptr_array_new ();
  g_autoptr (WeftWords) words = weft_diff_words (diff);
  const WeftVerdict verdict = { kinds[diff->outcome], .title = (char *) words->headline,
                                .details = words->details->str };
  const guint first_caveat = diff->is_blind ? 1 : 0;
  WeftBlock *caveats;

  weft_page_add (page, weft_block_finish (weft_block_new (canvas, SPACE_ABOVE), SPACE_ABOVE));
  weft_page_add (page, weft_banner_new (&verdict, no_findings, canvas));
  if (first_caveat >= diff->caveats->len)
    return;
  caveats = begin_caption ("Compare with care", NULL, canvas);
  for (guint i = first_caveat; i < diff->caveats->len; i++)
    add_line (caveats, weft_diff_phrase_caveat (diff, i));
  weft_page_add (page, weft_block_finish (caveats, SPACE_BELOW));
}

/* Adds the time of its state colours to @color_ns. */
static gboolean
add_run (WeftPage *page, const WeftRun *run, const char *heading, const char *name, gint64 length_ns,
         double *color_ns, const WeftCanvas *canvas, GError **error)
{
  WeftRows *rows =
      weft_rows_new_until (run->diagnosis, WEFT_ROWS_BRIEF, canvas->plot_width, length_ns, error);
  g_autofree char *overview = weft_phrase_overview (run->diagnosis->summary);
  g_autoptr (WeftVerdict) verdict = weft_verdict_new (run->diagnosis);
  WeftBlock *caption;

  if (rows == NULL)
    return FALSE;
  for (WeftStateColor color = 0; color < WEFT_N_STATE_COLORS; color++)
    color_ns[color] += rows->color_ns[color];
  caption =
      begin_caption (heading, weft_recording_text (weft_run_recording (run), WEFT_PROPERTY_COMMAND), canvas);
  add_line (caption, g_strconcat (name, ": ", overview, NULL));
  add_line (caption, g_strdup (verdict->title));
  weft_page_add (page, weft_block_finish (caption, SPACE_BELOW));
  weft_page_add (page, weft_lanes_new (run->diagnosis, rows, canvas));
  return TRUE;
}

static gboolean
has_culprits (const WeftRun *run)
{
  return weft_top_finding (run->diagnosis) != NULL && weft_top_finding (run->diagnosis)->culprits->len > 0;
}

static void
add_note (WeftPage *page, const WeftDiff *diff, const WeftCanvas *canvas)
{
  const gboolean has_marks = has_culprits (&diff->run[WEFT_BEFORE]) || has_culprits (&diff->run[WEFT_AFTER]);
  g_autofree char *whole = weft_diff_phrase_whole (diff);
  g_autofree char *text = g_strconcat ("Both runs have the same time scale. Blank: not started, or ended. ",
                                       has_marks ? "▶\u00a0marks a run's culprit. " : "",
                                       "The lanes' percentages include idle time. ", whole, NULL);

  weft_page_add (page, weft_note_new (text, canvas));
}

/* A change may be of either run, and each has a model of its own. */
static WeftStateColor
choose_color (const WeftDiff *diff, const WeftWaitChange *change)
{
  const WeftWaitTotal *wait = change->group != NULL ? change->group->waits->pdata[0] : NULL;
  const WeftDiagnosis *after = diff->run[WEFT_AFTER].diagnosis;

  if (change->lock != NULL)
    return WEFT_STATE_COLOR_LOCK;
  if (wait == NULL)
    return WEFT_STATE_COLOR_READY;
  return weft_state_color_of_total (
      g_ptr_array_find ((GPtrArray *) weft_summary_waits (after->summary), wait, NULL)
          ? after
          : diff->run[WEFT_BEFORE].diagnosis,
      wait);
}

static void
add_waits (WeftPage *page, const WeftDiff *diff)
{
  static const WeftListingColumn columns[] = {
    { "Waiting for", WEFT_LISTING_CODE },
    { "before", WEFT_LISTING_COUNT },
    { "after", WEFT_LISTING_COUNT },
    { "change of share", WEFT_LISTING_COST },
  };
  WeftSection *table = NULL;
  guint n_shown = 0;

  for (guint i = 0; i < diff->waits->len && n_shown < MAX_WAITS; i++)
    {
      const WeftWaitChange *change = diff->waits->pdata[i];

      if (weft_wait_change_is_small (change))
        continue;
      if (n_shown++ == 0)
        table = weft_listing_new (columns, G_N_ELEMENTS (columns));
      weft_listing_take_row (table, choose_color (diff, change),
                             (char *const[]){ weft_diff_phrase_wait (change),
                                              weft_wait_change_phrase_side (change, WEFT_BEFORE),
                                              weft_wait_change_phrase_side (change, WEFT_AFTER),
                                              weft_wait_change_phrase_growth (change) });
    }
  if (table != NULL)
    weft_page_add (page, table);
}

static void
add_findings (WeftPage *page, const WeftDiff *diff, const WeftCanvas *canvas)
{
  const guint n_shown = MIN (diff->findings->len, MAX_FINDINGS);
  WeftBlock *caption = begin_caption ("Findings", NULL, canvas);

  for (guint i = 0; i < n_shown; i++)
    add_line (caption, weft_finding_change_phrase (&g_array_index (diff->findings, WeftFindingChange, i)));
  if (n_shown < diff->findings->len)
    add_line (caption, g_strdup_printf ("And %u more.", diff->findings->len - n_shown));
  weft_page_add (page, weft_block_finish (caption, SPACE_BELOW));
}

WeftPage *
weft_diff_page_new (const WeftDiff *diff, const char *const *names, const WeftCanvas *canvas, GError **error)
{
  static const char *const headings[WEFT_N_SIDES] = { "Before", "After" };
  const gint64 length_ns = MAX (weft_timeline_to_ns (diff->run[WEFT_BEFORE].diagnosis->timeline),
                                weft_timeline_to_ns (diff->run[WEFT_AFTER].diagnosis->timeline));
  g_autoptr (WeftWords) words = weft_diff_words (diff);
  g_autoptr (WeftPage) page = weft_page_new (canvas, words->headline);
  double color_ns[WEFT_N_STATE_COLORS] = { 0 };

  add_verdict (page, diff, canvas);
  for (WeftSide side = 0; side < WEFT_N_SIDES; side++)
    if (!add_run (page, &diff->run[side], headings[side], names[side], length_ns, color_ns, canvas, error))
      return NULL;
  weft_page_add (page, weft_legend_new (color_ns, NULL, canvas));
  add_note (page, diff, canvas);
  add_waits (page, diff);
  if (diff->findings->len > 0)
    add_findings (page, diff, canvas);
  return g_steal_pointer (&page);
}
