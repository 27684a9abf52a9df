/* The section on the critical path. */
#include "analyze/graph/critical-path.h"
#include "render/text/sections.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

#define MAX_PATH_THREADS 5
#define MAX_NOTES 3
/* Of the path. */
#define MIN_ROW_SHARE 0.01
#define MIN_NOTE_SHARE 0.05

static void
add_path_row (WeftTable *table, const WeftPathThread *share, const WeftCriticalPath *path)
{
  weft_table_take (table,
                   weft_phrase_percent ((double) share->total_ns, (double) (path->to_ns - path->from_ns)));
  weft_table_take (table, weft_text_duration (share->total_ns));
  weft_table_take (table, weft_phrase_task (share->thread->label, share->thread->tid));
  weft_table_take (table, weft_phrase_states (share->state_ns));
}

static void
add_path_threads (const WeftDocument *document, const WeftCriticalPath *path)
{
  const double whole_ns = (double) (path->to_ns - path->from_ns);
  g_autoptr (WeftTable) table = weft_table_new ("rrll");
  guint n_shown = 0;

  weft_table_add_headings (table, (const char *const[]){ "share", "time", "thread", "spent", NULL });
  for (; n_shown < MIN (path->threads->len, MAX_PATH_THREADS); n_shown++)
    {
      const WeftPathThread *share = path->threads->pdata[n_shown];

      if (n_shown > 0 && (double) share->total_ns < whole_ns * MIN_ROW_SHARE)
        break;
      add_path_row (table, share, path);
    }
  document->form->table (document, table);
  weft_document_add_remainder (document, path->threads->len - n_shown, "more thread", "more threads");
}

static void
add_path_waits (const WeftDocument *document, const WeftCriticalPath *path)
{
  const double whole_ns = (double) (path->to_ns - path->from_ns);
  g_autofree WeftWaitTotal *totals = g_new (WeftWaitTotal, path->waits->len);
  g_autoptr (GPtrArray) waits = g_ptr_array_new ();
  g_autoptr (GPtrArray) groups = NULL;

  for (guint i = 0; i < path->waits->len; i++)
    {
      const WeftPathWait *wait = path->waits->pdata[i];

      totals[i] = (WeftWaitTotal){ wait->thread, wait->cause, wait->count, wait->total_ns, wait->max_ns };
      g_ptr_array_add (waits, &totals[i]);
    }
  groups = weft_wait_groups_new (waits);
  for (guint i = 0; i < MIN (groups->len, MAX_NOTES); i++)
    {
      const WeftWaitGroup *group = groups->pdata[i];
      g_autofree char *percent = weft_phrase_percent ((double) group->total_ns, whole_ns);
      g_autofree char *wait = weft_phrase_wait_at (group);

      if ((double) group->total_ns >= whole_ns * MIN_NOTE_SHARE)
        weft_document_add (document, WEFT_PROSE_ITEM, "%s of it is waiting: %s", percent, wait);
    }
}

void
weft_report_add_path (const WeftReport *report)
{
  const WeftDocument *document = report->document;
  const WeftCriticalPath *path = report->diagnosis->path;
  const double whole_ns = (double) (path->to_ns - path->from_ns);
  g_autofree char *functions = weft_phrase_functions (path->functions, path->n_samples, MAX_NOTES);
  g_autofree char *running = weft_phrase_percent ((double) path->state_ns[WEFT_STATE_RUNNING], whole_ns);
  g_autofree char *paused = weft_phrase_percent ((double) path->state_ns[WEFT_STATE_PAUSED], whole_ns);
  g_autofree char *outside = weft_phrase_percent ((double) path->outside_ns, whole_ns);

  if (!path->lacks_wakes && path->threads->len == 0)
    return;
  weft_document_add (document, WEFT_PROSE_HEADING, "Critical path");
  if (path->lacks_wakes)
    {
      weft_document_add (document, WEFT_PROSE_PARAGRAPH, "%s", WEFT_PHRASE_NO_PATH);
      return;
    }
  add_path_threads (document, path);
  if (*functions != '\0' && (double) path->state_ns[WEFT_STATE_RUNNING] >= whole_ns * MIN_NOTE_SHARE)
    weft_document_add (document, WEFT_PROSE_ITEM, "%s of it is running: %s", running, functions);
  add_path_waits (document, path);
  if ((double) path->state_ns[WEFT_STATE_PAUSED] >= whole_ns * MIN_ROW_SHARE)
    weft_document_add (document, WEFT_PROSE_ITEM, "%s of it is paused, so its course there is not known",
                       paused);
  if ((double) path->outside_ns >= whole_ns * MIN_ROW_SHARE)
    weft_document_add (document, WEFT_PROSE_ITEM,
                       "%s of it is before these threads began or after they ended", outside);
}
