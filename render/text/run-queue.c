/* The section on why ready threads did not run. */
#include "analyze/timeline/run-queue.h"
#include "render/text/sections.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

#define MAX_NOTES 3
#define MIN_ROW_SHARE 0.01  /* of the ready time */
#define MIN_NOTE_SHARE 0.05 /* of its row */

/* Who had the CPU after the task that took it is not recorded, so the time is not called that task's. */
static const char *const note_openings[WEFT_N_READY_REASONS] = {
  [WEFT_READY_OTHERS] = "after losing the CPU to ",
  [WEFT_READY_AFFINITY] = "allowed on CPU ",
  [WEFT_READY_QUOTA] = "",
};

static void
add_ready_reason (WeftTable *table, const WeftRunQueue *run_queue, WeftReadyReason reason, gint64 whole_ns)
{
  const gint64 ready_ns = run_queue->total.ready_ns[reason];
  const GPtrArray *obstacles = run_queue->obstacles[reason];

  weft_table_take (table, weft_phrase_percent ((double) ready_ns, (double) whole_ns));
  weft_table_take (table, weft_text_duration (ready_ns));
  weft_table_take (table, g_strdup (weft_ready_reason_label (reason)));
  for (guint i = 0; i < MIN (obstacles->len, MAX_NOTES); i++)
    {
      const WeftObstacle *obstacle = obstacles->pdata[i];
      g_autofree char *name = weft_phrase_task (obstacle->name, obstacle->tid);
      g_autofree char *total = weft_text_duration (obstacle->total_ns);

      if ((double) obstacle->total_ns >= (double) ready_ns * MIN_NOTE_SHARE)
        weft_table_take_note (table, g_strdup_printf ("%s%s: %s", note_openings[reason], name, total));
    }
}

static int
compare_reasons (gconstpointer left, gconstpointer right, gpointer data)
{
  const gint64 *ready_ns = data;

  return WEFT_DESCENDING (ready_ns[*(const WeftReadyReason *) left],
                          ready_ns[*(const WeftReadyReason *) right]);
}

void
weft_report_add_run_queue (const WeftReport *report)
{
  const WeftRunQueue *run_queue = report->diagnosis->run_queue;
  const gint64 whole_ns = report->workload->state_ns[WEFT_STATE_READY];
  g_autoptr (WeftTable) table = weft_table_new ("rrl");
  WeftReadyReason order[WEFT_N_READY_REASONS];

  if (weft_report_is_small (report, whole_ns))
    return;
  for (WeftReadyReason reason = 0; reason < WEFT_N_READY_REASONS; reason++)
    order[reason] = reason;
  g_qsort_with_data (order, WEFT_N_READY_REASONS, sizeof order[0], compare_reasons,
                     (gpointer) run_queue->total.ready_ns);
  weft_table_add_headings (table, (const char *const[]){ "share", "time", "they were", NULL });
  for (guint i = 0; i < WEFT_N_READY_REASONS; i++)
    if ((double) run_queue->total.ready_ns[order[i]] >= (double) whole_ns * MIN_ROW_SHARE)
      add_ready_reason (table, run_queue, order[i], whole_ns);
  weft_document_add (report->document, WEFT_PROSE_HEADING, "Why ready threads did not run");
  report->document->form->table (report->document, table);
}
