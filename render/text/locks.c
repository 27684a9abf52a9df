/* The section on locks. */
#include "analyze/findings/diagnosis.h"
#include "analyze/stacks/call-site.h"
#include "render/text/sections.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

#define MAX_LOCKS 5
#define MAX_NOTES 3
#define MIN_NOTE_SHARE 0.05 /* of its row */
#define SITE_FUNCTIONS 2
#define WIDE 100

static void
add_site_note (WeftTable *table, const char *verb, const WeftStack *stack, gint64 part_ns, gint64 whole_ns)
{
  g_autofree char *site = weft_call_site (stack, SITE_FUNCTIONS);
  g_autofree char *percent = weft_phrase_percent ((double) part_ns, (double) whole_ns);

  if (*site != '\0' && (double) part_ns >= (double) whole_ns * MIN_NOTE_SHARE)
    weft_table_take_note (table, g_strdup_printf ("%4s %s %s", percent, verb, site));
}

static void
begin_lock_row (WeftTable *table, const WeftLock *lock, gboolean with_p90)
{
  weft_table_take (table, weft_text_duration (lock->wait_ns));
  weft_table_take (table, g_strdup (lock->name));
  weft_table_take (table, weft_text_count (lock->count));
  weft_table_take (table, weft_text_duration (lock->p50_ns));
  if (with_p90)
    weft_table_take (table, weft_text_duration (lock->p90_ns));
  weft_table_take (table, weft_text_duration (lock->p99_ns));
  weft_table_take (table, weft_text_duration (lock->max_ns));
  weft_table_take (table, weft_text_count (lock->max_waiters));
  if (lock->inferred && !lock->has_event)
    weft_table_take_note (table, g_strdup ("a lock inferred from who wakes whom"));
}

static void
add_lock (WeftTable *table, const WeftLock *lock, gboolean wide)
{
  g_autofree char *handoff = weft_phrase_percent ((double) lock->handoff_ns, (double) lock->wait_ns);

  begin_lock_row (table, lock, wide);
  for (guint i = 0; i < MIN (lock->holders->len, MAX_NOTES); i++)
    {
      const WeftLockHolder *holder = &g_array_index (lock->holders, WeftLockHolder, i);

      add_site_note (table, "held by", holder->stack, holder->blamed_ns, lock->wait_ns);
    }
  if ((double) lock->handoff_ns >= (double) lock->wait_ns * MIN_NOTE_SHARE)
    weft_table_take_note (table, g_strdup_printf ("%4s while the next holder was waking up", handoff));
  if (lock->holders->len == 0)
    {
      const WeftLockSite *site = &g_array_index (lock->sites, WeftLockSite, 0);

      add_site_note (table, "waited for in", site->stack, site->wait_ns, lock->wait_ns);
    }
}

void
weft_report_add_locks (const WeftReport *report)
{
  const WeftDocument *document = report->document;
  const GPtrArray *locks = weft_locks_list (report->diagnosis->locks);
  const gboolean wide = document->width >= WIDE;
  g_autoptr (WeftTable) table = weft_table_new (wide ? "rlrrrrrr" : "rlrrrrr");
  g_autofree char *count = NULL;
  g_autofree char *rest = NULL;
  gint64 rest_ns = 0;
  guint n_shown = 0;

  if (locks->len == 0)
    return;
  weft_table_add_headings (
      table, (const char *const[]){ "waited", "lock", "waits", "median", wide ? "p90" : NULL, NULL });
  weft_table_add_headings (table, (const char *const[]){ "p99", "longest", "queue", NULL });
  for (guint i = 0; i < locks->len; i++)
    {
      const WeftLock *lock = locks->pdata[i];

      if (i < MAX_LOCKS && !weft_report_is_small (report, lock->wait_ns))
        add_lock (table, locks->pdata[n_shown++], wide);
      else
        rest_ns = weft_add_ns (rest_ns, lock->wait_ns);
    }
  count = weft_phrase_count (locks->len - n_shown, n_shown > 0 ? "more lock" : "lock",
                             n_shown > 0 ? "more locks" : "locks");
  rest = weft_text_duration (rest_ns);
  weft_document_add (document, WEFT_PROSE_HEADING, "Locks");
  if (n_shown > 0)
    document->form->table (document, table);
  if (n_shown < locks->len)
    weft_document_add (document, WEFT_PROSE_PARAGRAPH, "%s %s in all for %s; --json lists all.",
                       n_shown > 0 ? "And" : "Threads waited only", rest, count);
}
