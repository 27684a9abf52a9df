/* The sections that count the providers' events. */
#include <string.h>

#include "analyze/events/totals.h"
#include "render/text/sections.h"
#include "trace/util/text.h"

#define MAX_ROWS 15

static void
add_counts (const WeftDocument *document, const GPtrArray *counts)
{
  g_autoptr (WeftTable) table = weft_table_new ("rll");

  weft_table_add_headings (table, (const char *const[]){ "count", "provider", "event", NULL });
  for (guint i = 0; i < counts->len; i++)
    {
      const WeftEventTotal *total = counts->pdata[i];

      weft_table_take (table, weft_text_count (total->count));
      weft_table_take (table, weft_text_printable (total->provider));
      weft_table_take (table, weft_text_printable (total->name));
    }
  weft_document_add (document, WEFT_PROSE_HEADING, "Events");
  document->form->table (document, table);
}

static void
add_operation (WeftTable *table, const WeftEventTotal *total)
{
  g_autofree char *n_failed = weft_text_count (total->n_failed);

  weft_table_take (table, weft_text_duration (total->total_ns));
  weft_table_take (table, weft_text_count (total->count));
  weft_table_take (table, total->n_bytes > 0 ? weft_text_count (total->n_bytes) : g_strdup (""));
  weft_table_take (table, weft_text_duration (total->total_ns / (gint64) total->count));
  weft_table_take (table, weft_text_duration (total->max_ns));
  weft_table_take (table, total->n_failed > 0 ? g_strdup_printf ("%s (%s failed)", total->name, n_failed)
                                              : g_strdup (total->name));
  weft_table_take (table, weft_text_printable (total->object != NULL ? total->object : "unknown"));
}

static void
add_operations (const WeftDocument *document, const GPtrArray *operations, const char *provider,
                const char *object)
{
  g_autoptr (WeftTable) table = weft_table_new ("rrrrrll");
  guint n_rows = 0;

  weft_table_add_headings (
      table, (const char *const[]){ "total", "count", "bytes", "mean", "slowest", "what", object, NULL });
  for (guint i = 0; i < operations->len; i++)
    if (strcmp (((const WeftEventTotal *) operations->pdata[i])->provider, provider) == 0
        && n_rows++ < MAX_ROWS)
      add_operation (table, operations->pdata[i]);
  if (n_rows == 0)
    return;
  weft_document_add (document, WEFT_PROSE_HEADING, "%s operations", provider);
  document->form->table (document, table);
  weft_document_add_remainder (document, n_rows - MIN (n_rows, MAX_ROWS), "more row", "more rows");
}

void
weft_report_add_events (const WeftReport *report)
{
  const WeftEvents *events = report->diagnosis->events;

  if (events->counts->len == 0)
    return;
  add_counts (report->document, events->counts);
  add_operations (report->document, events->operations, "Disk", "device");
  add_operations (report->document, events->operations, "File", "file");
  add_operations (report->document, events->operations, "Network", "peer");
}
