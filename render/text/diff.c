#include "render/text/diff.h"

#include "render/text/sections.h"
#include "render/words/diff.h"
#include "render/words/findings.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

#define MAX_ROWS 10

static const char *const side_labels[WEFT_N_SIDES] = { "Before", "After" };

static char *
phrase_time (gint64 ns)
{
  return ns > 0 ? weft_text_duration (ns) : g_strdup ("none");
}

char *
weft_wait_change_phrase_side (const WeftWaitChange *change, WeftSide side)
{
  g_autofree char *time = phrase_time (change->side[side].wait_ns);
  g_autofree char *share = weft_phrase_percent (change->side[side].share, 1);

  return change->side[side].wait_ns > 0 ? g_strdup_printf ("%s (%s)", time, share) : g_steal_pointer (&time);
}

char *
weft_wait_change_phrase_growth (const WeftWaitChange *change)
{
  const double points = 100 * change->growth;

  return ABS (points) < 0.05 ? g_strdup ("none") : g_strdup_printf ("%+.1f points", points);
}

char *
weft_finding_change_phrase (const WeftFindingChange *change)
{
  g_autofree char *title = weft_finding_title (weft_finding_change_latest (change));

  if (change->side[WEFT_BEFORE] == NULL)
    return g_strconcat ("New: ", title, NULL);
  return g_strconcat (change->side[WEFT_AFTER] == NULL ? "Gone: " : "Still there: ", title, NULL);
}

char *
weft_diff_phrase_whole (const WeftDiff *self)
{
  g_autofree char *before = weft_text_duration (self->run[WEFT_BEFORE].whole_ns);
  g_autofree char *after = weft_text_duration (self->run[WEFT_AFTER].whole_ns);

  return g_strdup_printf (
      "Shares are of all threads' time without idle waits, or of the elapsed time if that is "
      "longer: %s before, %s after.",
      before, after);
}

gboolean
weft_wait_change_is_small (const WeftWaitChange *change)
{
  return !change->trips
         && MAX (change->side[WEFT_BEFORE].share, change->side[WEFT_AFTER].share) <= WEFT_SECTION_MIN_SHARE;
}

static void
add_runs (const WeftDiff *self, const char *const *names, const WeftDocument *document)
{
  weft_document_add (document, WEFT_PROSE_HEADING, "Recordings");
  for (WeftSide side = 0; side < WEFT_N_SIDES; side++)
    {
      g_autofree char *overview = weft_phrase_overview (self->run[side].diagnosis->summary);

      weft_document_add (document, WEFT_PROSE_ITEM, "%s: %s, %s", side_labels[side], names[side], overview);
    }
}

static void
take_times (WeftTable *table, const char *name, gint64 before_ns, gint64 after_ns)
{
  g_autofree char *change = phrase_time (ABS (after_ns - before_ns));

  if (before_ns == 0 && after_ns == 0)
    return;
  weft_table_take (table, g_strdup (name));
  weft_table_take (table, phrase_time (before_ns));
  weft_table_take (table, phrase_time (after_ns));
  weft_table_take (table, g_strconcat (after_ns == before_ns  ? ""
                                       : after_ns > before_ns ? "+"
                                                              : "-",
                                       change, NULL));
}

static void
add_states (const WeftDiff *self, const WeftDocument *document)
{
  const WeftRun *before = &self->run[WEFT_BEFORE];
  const WeftRun *after = &self->run[WEFT_AFTER];
  g_autoptr (WeftTable) table = weft_table_new ("lrrr");

  weft_document_add (document, WEFT_PROSE_HEADING, "Time, summed over threads");
  weft_table_add_headings (table, (const char *const[]){ "State", "Before", "After", "Change", NULL });
  for (WeftState state = 0; state < WEFT_N_STATES; state++)
    take_times (table, weft_state_name (state),
                weft_summary_total (before->diagnosis->summary)->state_ns[state],
                weft_summary_total (after->diagnosis->summary)->state_ns[state]);
  take_times (table, "working (not idle)", before->workload->working_ns, after->workload->working_ns);
  document->form->table (document, table);
}

static void
add_roles (const WeftDiff *self, const WeftDocument *document)
{
  const guint n_shown = MIN (self->roles->len, MAX_ROWS);
  g_autoptr (WeftTable) table = weft_table_new ("llrl");

  weft_document_add (document, WEFT_PROSE_HEADING, "Threads by role");
  weft_table_add_headings (table, (const char *const[]){ "Role", "Run", "Threads", "States", NULL });
  for (guint i = 0; i < n_shown; i++)
    for (WeftSide side = 0; side < WEFT_N_SIDES; side++)
      {
        const WeftRoleChange *role = self->roles->pdata[i];

        weft_table_take (table, g_strdup (side == WEFT_BEFORE ? role->name : ""));
        weft_table_take (table, g_ascii_strdown (side_labels[side], -1));
        weft_table_take (table, weft_text_count (role->side[side].n_threads));
        weft_table_take (table, role->side[side].n_threads > 0
                                    ? weft_phrase_states (role->side[side].state_ns)
                                    : g_strdup (""));
      }
  document->form->table (document, table);
  weft_document_add_remainder (document, self->roles->len - n_shown, "more role", "more roles");
}

static void
add_waits (const WeftDiff *self, gboolean locks, const WeftDocument *document)
{
  g_autoptr (WeftTable) table = weft_table_new ("lrrr");
  guint n_shown = 0;
  guint n_left = 0;

  weft_table_add_headings (
      table, (const char *const[]){ locks ? "Lock" : "Waiting for", "Before", "After", "Change", NULL });
  for (guint i = 0; i < self->waits->len; i++)
    {
      const WeftWaitChange *change = self->waits->pdata[i];

      if ((change->class == WEFT_WAIT_LOCK) != locks)
        continue;
      if (n_shown == MAX_ROWS || weft_wait_change_is_small (change))
        {
          n_left++;
          continue;
        }
      weft_table_take (table, weft_diff_phrase_wait (change));
      for (WeftSide side = 0; side < WEFT_N_SIDES; side++)
        weft_table_take (table, weft_wait_change_phrase_side (change, side));
      weft_table_take (table, weft_wait_change_phrase_growth (change));
      n_shown++;
    }
  if (n_shown == 0)
    return;
  weft_document_add (document, WEFT_PROSE_HEADING, "%s", locks ? "Locks" : "Other waits that are not idle");
  document->form->table (document, table);
  weft_document_add_remainder (document, n_left, "more", "more");
}

void
weft_diff_print (const WeftDiff *self, const char *const *names, const WeftDocument *document)
{
  const guint n_findings = MIN (self->findings->len, MAX_ROWS);
  g_autofree char *whole = weft_diff_phrase_whole (self);
  g_autoptr (WeftWords) words = weft_diff_words (self);

  weft_document_add (document, WEFT_PROSE_TITLE, "%s", words->headline);
  weft_document_add (document, WEFT_PROSE_PARAGRAPH, "%s", words->details->str);
  for (guint i = self->is_blind ? 1 : 0; i < self->caveats->len; i++)
    weft_document_add (document, WEFT_PROSE_ITEM, "%s",
                       weft_say_kept (words, weft_diff_phrase_caveat (self, i)));
  add_runs (self, names, document);
  weft_document_add (document, WEFT_PROSE_ITEM, "%s", whole);
  add_states (self, document);
  add_roles (self, document);
  add_waits (self, TRUE, document);
  add_waits (self, FALSE, document);
  if (n_findings > 0)
    weft_document_add (document, WEFT_PROSE_HEADING, "Findings");
  for (guint i = 0; i < n_findings; i++)
    {
      g_autofree char *text =
          weft_finding_change_phrase (&g_array_index (self->findings, WeftFindingChange, i));

      weft_document_add (document, WEFT_PROSE_ITEM, "%s", text);
    }
  weft_document_add_remainder (document, self->findings->len - n_findings, "more finding", "more findings");
}
