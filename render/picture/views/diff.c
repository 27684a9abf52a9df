#include "render/picture/views/diff.h"

#include "render/picture/draw/label.h"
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

/* A heading in the margin, beside a line of code and some prose. */
typedef struct
{
  WeftSection section;
  const char *heading;
  char *code; /* may be NULL */
  GPtrArray *lines;
} Caption;

/* Returns the height. It only measures when @cr is NULL. */
static int
flow (const Caption *self, const WeftCanvas *canvas, cairo_t *cr)
{
  const WeftTheme *theme = &canvas->theme;
  const int width = canvas->right - canvas->plot_left;
  const WeftLabel heading = { self->heading, self->code != NULL ? WEFT_FONT_TITLE : WEFT_FONT_HEADING,
                              theme->text };
  const WeftLabel code = { self->code, WEFT_FONT_COMMAND, theme->text, width };
  int y = SPACE_ABOVE;

  if (cr != NULL)
    {
      weft_color_fill_box (theme->rule, cr, canvas->left, SPACE_ABOVE / 4, canvas->right - canvas->left, 1);
      weft_label_draw_below (&heading, canvas, cr, canvas->left, y);
    }
  for (guint i = self->code != NULL ? 0 : 1; i <= self->lines->len; i++)
    {
      const WeftLabel label =
          i == 0 ? code : (WeftLabel){ self->lines->pdata[i - 1], WEFT_FONT_BODY, theme->text, width, 3 };

      if (cr != NULL)
        weft_label_draw_below (&label, canvas, cr, canvas->plot_left, y);
      y += weft_label_height (&label, canvas) + LINE_GAP;
    }
  return y + SPACE_BELOW;
}

static int
measure (const WeftSection *section, const WeftCanvas *canvas)
{
  return flow ((const Caption *) section, canvas, NULL);
}

static void
draw (const WeftSection *section, const WeftCanvas *canvas, cairo_t *cr)
{
  flow ((const Caption *) section, canvas, cr);
}

static void
describe (const WeftSection *section, GString *description)
{
  const Caption *self = (const Caption *) section;

  g_string_append_printf (description, "%s: ", self->heading);
  for (guint i = 0; i < self->lines->len; i++)
    g_string_append_printf (description, "%.2000s; ", (const char *) self->lines->pdata[i]);
}

static void
free_caption (WeftSection *section)
{
  g_free (((Caption *) section)->code);
  g_ptr_array_unref (((Caption *) section)->lines);
  g_free (section);
}

/* Takes @code. Returns: (transfer full): a caption without lines. */
static Caption *
caption_new (const char *heading, char *code)
{
  static const WeftSectionOps ops = { measure, draw, describe, free_caption };
  Caption *self = g_new (Caption, 1);

  *self = (Caption){ { &ops }, heading, code, g_ptr_array_new_with_free_func (g_free) };
  return self;
}

static void
add_caption (WeftPage *page, Caption *caption)
{
  if (caption->lines->len > 0)
    weft_page_add (page, &caption->section);
  else
    free_caption (&caption->section);
}

static void
add_verdict (WeftPage *page, const WeftDiff *diff)
{
  static const WeftVerdictKind kinds[] = {
    [WEFT_OUTCOME_SAME] = WEFT_VERDICT_INCONCLUSIVE,
    [WEFT_OUTCOME_BETTER] = WEFT_VERDICT_HEALTHY,
    [WEFT_OUTCOME_WORSE] = WEFT_VERDICT_FINDING,
    [WEFT_OUTCOME_INCONCLUSIVE] = WEFT_VERDICT_INCONCLUSIVE,
  };
  g_autoptr (GPtrArray) no_findings = g_ptr_array_new ();
  g_autoptr (WeftWords) words = weft_diff_words (diff);
  WeftVerdict *verdict = g_new (WeftVerdict, 1);
  Caption *caveats = caption_new ("Compare with care", NULL);

  *verdict = (WeftVerdict){ kinds[diff->outcome], .title = g_strdup (words->headline),
                            .details = g_strdup (words->details->str) };
  weft_page_add (page, weft_note_new (""));
  weft_page_add (page, weft_banner_new (verdict, no_findings));
  for (guint i = diff->is_blind ? 1 : 0; i < diff->caveats->len; i++)
    g_ptr_array_add (caveats->lines, weft_diff_phrase_caveat (diff, i));
  add_caption (page, caveats);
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
  Caption *caption;

  if (rows == NULL)
    return FALSE;
  for (WeftStateColor color = 0; color < WEFT_N_STATE_COLORS; color++)
    color_ns[color] += rows->color_ns[color];
  caption =
      caption_new (heading, g_strdup (weft_recording_text (weft_run_recording (run), WEFT_PROPERTY_COMMAND)));
  g_ptr_array_add (caption->lines, g_strconcat (name, ": ", overview, NULL));
  g_ptr_array_add (caption->lines, g_strdup (verdict->title));
  add_caption (page, caption);
  weft_page_add (page, weft_lanes_new (run->diagnosis, rows, canvas));
  return TRUE;
}

static gboolean
has_culprits (const WeftRun *run)
{
  return weft_top_finding (run->diagnosis) != NULL && weft_top_finding (run->diagnosis)->culprits->len > 0;
}

static void
add_note (WeftPage *page, const WeftDiff *diff)
{
  const gboolean has_marks = has_culprits (&diff->run[WEFT_BEFORE]) || has_culprits (&diff->run[WEFT_AFTER]);
  g_autofree char *whole = weft_diff_phrase_whole (diff);
  g_autofree char *text = g_strconcat ("Both runs have the same time scale. Blank: not started, or ended. ",
                                       has_marks ? "▶\u00a0marks a run's culprit. " : "",
                                       "The lanes' percentages include idle time. ", whole, NULL);

  weft_page_add (page, weft_note_new (text));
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
add_findings (WeftPage *page, const WeftDiff *diff)
{
  const guint n_shown = MIN (diff->findings->len, MAX_FINDINGS);
  Caption *caption = caption_new ("Findings", NULL);

  for (guint i = 0; i < n_shown; i++)
    g_ptr_array_add (caption->lines,
                     weft_finding_change_phrase (&g_array_index (diff->findings, WeftFindingChange, i)));
  if (n_shown < diff->findings->len)
    g_ptr_array_add (caption->lines, g_strdup_printf ("And %u more.", diff->findings->len - n_shown));
  add_caption (page, caption);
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

  add_verdict (page, diff);
  for (WeftSide side = 0; side < WEFT_N_SIDES; side++)
    if (!add_run (page, &diff->run[side], headings[side], names[side], length_ns, color_ns, canvas, error))
      return NULL;
  weft_page_add (page, weft_legend_new (color_ns, NULL));
  add_note (page, diff);
  add_waits (page, diff);
  add_findings (page, diff);
  return g_steal_pointer (&page);
}
