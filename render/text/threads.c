/* The section that gives each thread's life by state. */
#include "analyze/findings/diagnosis.h"
#include "render/text/sections.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

#define MAX_THREADS 16
#define MIN_FOLDED 2

/* What the table needs for everything but its states, and for each of them. */
#define THREAD_COLUMNS_WIDTH 42
#define STATE_COLUMN_WIDTH 8

typedef struct
{
  WeftTable *table;
  guint states;  /* those with a column, as bits */
  gboolean rest; /* the others share one */
} Columns;

static int
compare_work (gconstpointer left, gconstpointer right, gpointer waits)
{
  return WEFT_DESCENDING (weft_waits_working_ns (waits, (*(WeftThreadTotal *const *) left)->thread),
                          weft_waits_working_ns (waits, (*(WeftThreadTotal *const *) right)->thread));
}

/* Running and the largest other states that fit get a column. */
static Columns
choose_columns (const WeftThreadTotal *total, guint width)
{
  const guint n_fitting = (width - THREAD_COLUMNS_WIDTH) / STATE_COLUMN_WIDTH;
  Columns self = { .states = 1u << WEFT_STATE_RUNNING };
  g_autofree char *alignment = NULL;
  WeftState order[WEFT_N_STATES];
  guint n_used = 1;

  for (WeftState state = WEFT_STATE_READY; state < WEFT_N_STATES; state++)
    n_used += total->state_ns[state] > 0;
  self.rest = n_used > n_fitting;
  n_used = MIN (n_used, n_fitting);
  weft_states_sort (total->state_ns, order);
  for (guint i = 0; (guint) (__builtin_popcount (self.states) + self.rest) < n_used; i++)
    self.states |= 1u << order[i];

  alignment = g_strnfill (4 + n_used, 'r');
  alignment[1] = 'l';
  self.table = weft_table_new (alignment);
  weft_table_add_headings (self.table, (const char *const[]){ "tid", "name", "life", "switches", NULL });
  for (WeftState state = 0; state < WEFT_N_STATES; state++)
    if (self.states >> state & 1)
      weft_table_take (self.table, g_strdup (weft_state_name (state)));
  if (self.rest)
    weft_table_take (self.table, g_strdup ("rest"));
  return self;
}

static char *
share_of_life (double ns, double life_ns)
{
  return ns > 0 ? weft_phrase_percent (ns, life_ns) : g_strdup ("-");
}

static void
add_figures (const Columns *columns, const WeftThreadTotal *total)
{
  double life_ns = 0;
  double rest_ns = 0;

  for (WeftState state = 0; state < WEFT_N_STATES; state++)
    life_ns += (double) total->state_ns[state];
  weft_table_take (columns->table, weft_text_count (total->n_switches));
  for (WeftState state = 0; state < WEFT_N_STATES; state++)
    if (columns->states >> state & 1)
      weft_table_take (columns->table, share_of_life ((double) total->state_ns[state], life_ns));
    else
      rest_ns += (double) total->state_ns[state];
  if (columns->rest)
    weft_table_take (columns->table, share_of_life (rest_ns, life_ns));
}

static void
add_thread (const Columns *columns, const WeftThreadTotal *total)
{
  weft_table_take (columns->table, g_strdup_printf ("%d", total->thread->tid));
  weft_table_take (columns->table, weft_text_printable (total->thread->label));
  weft_table_take (columns->table, weft_text_duration (total->end_ns - total->start_ns));
  add_figures (columns, total);
}

/* One row for @threads from @first on, if there are any. */
static void
add_folded (const Columns *columns, const GPtrArray *threads, guint first, const char *plural)
{
  WeftThreadTotal sum = { 0 };

  if (threads->len - first < MIN_FOLDED)
    {
      for (guint i = first; i < threads->len; i++)
        add_thread (columns, threads->pdata[i]);
      return;
    }
  for (guint i = first; i < threads->len; i++)
    {
      const WeftThreadTotal *total = threads->pdata[i];

      sum.n_switches += total->n_switches;
      for (WeftState state = 0; state < WEFT_N_STATES; state++)
        sum.state_ns[state] = weft_add_ns (sum.state_ns[state], total->state_ns[state]);
    }
  weft_table_take (columns->table, g_strdup (""));
  weft_table_take (columns->table, weft_phrase_count (threads->len - first, plural, plural));
  weft_table_take (columns->table, g_strdup (""));
  add_figures (columns, &sum);
}

void
weft_report_add_threads (const WeftReport *report)
{
  const WeftDocument *document = report->document;
  const Columns columns = choose_columns (weft_summary_total (report->diagnosis->summary), document->width);
  g_autoptr (WeftTable) table = columns.table;
  g_autoptr (GPtrArray) busy = g_ptr_array_copy (report->workload->busy_threads, NULL, NULL);
  const guint n_shown = MIN (busy->len, MAX_THREADS);

  if (busy->len > MAX_THREADS)
    g_ptr_array_sort_with_data (busy, compare_work, report->diagnosis->waits);
  for (guint i = 0; i < n_shown; i++)
    add_thread (&columns, busy->pdata[i]);
  add_folded (&columns, busy, n_shown, "more threads");
  add_folded (&columns, report->workload->idle_threads, 0, "idle threads");
  weft_document_add (document, WEFT_PROSE_HEADING, "Threads");
  document->form->table (document, table);
}
