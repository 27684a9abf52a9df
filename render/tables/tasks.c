/* The summaries whose rows are processes or threads. */
#include "render/tables/types.h"

typedef struct
{
  WeftThreadTotal total; /* its `thread` is the one that started last */
  guint n_threads;
} Process;

static void
add_total_headings (WeftGrid *grid)
{
  weft_grid_add_headings (grid, "Begin Time (ms)", "End Time (ms)", "Samples", "Samples %", "Switches", NULL);
  for (WeftState state = 0; state < WEFT_N_STATES; state++)
    {
      g_autofree char *heading =
          g_strconcat (state == WEFT_STATE_IO ? "IO" : weft_state_name (state), " (ms)", NULL);

      heading[0] = g_ascii_toupper (heading[0]);
      weft_grid_add_headings (grid, heading, NULL);
    }
}

static void
add_samples (const WeftSummarySource *source, WeftGrid *grid, const WeftThreadTotal *total)
{
  weft_grid_add_number (grid, (gint64) total->n_samples);
  weft_grid_add_percent (grid, (gint64) total->n_samples,
                         (gint64) weft_summary_total (source->diagnosis->summary)->n_samples);
}

static void
add_total (const WeftSummarySource *source, WeftGrid *grid, const WeftThreadTotal *total)
{
  weft_grid_add_time (grid, total->start_ns);
  weft_grid_add_time (grid, total->end_ns);
  add_samples (source, grid, total);
  weft_grid_add_number (grid, (gint64) total->n_switches);
  for (WeftState state = 0; state < WEFT_N_STATES; state++)
    weft_grid_add_time (grid, total->state_ns[state]);
}

static void
add_to_process (Process *self, const WeftThreadTotal *total)
{
  if (self->n_threads++ == 0)
    self->total.start_ns = total->start_ns;
  self->total.thread = total->thread;
  self->total.end_ns = MAX (self->total.end_ns, total->end_ns);
  self->total.n_samples += total->n_samples;
  self->total.n_switches += total->n_switches;
  for (WeftState state = 0; state < WEFT_N_STATES; state++)
    self->total.state_ns[state] = weft_add_ns (self->total.state_ns[state], total->state_ns[state]);
}

static GPtrArray *
list_processes (const GPtrArray *threads)
{
  g_autoptr (GHashTable) by_pid = g_hash_table_new (NULL, NULL);
  GPtrArray *processes = g_ptr_array_new_with_free_func (g_free);

  for (guint i = 0; i < threads->len; i++)
    {
      const WeftThreadTotal *total = threads->pdata[i];
      const WeftThread *thread = total->thread;
      Process *process = g_hash_table_lookup (by_pid, GINT_TO_POINTER (thread->pid));

      /* A pid that another process forks anew has been reused. */
      if (process == NULL || (thread->parent != NULL && thread->parent->pid != thread->pid))
        {
          process = g_new0 (Process, 1);
          g_ptr_array_add (processes, process);
          g_hash_table_insert (by_pid, GINT_TO_POINTER (thread->pid), process);
        }
      add_to_process (process, total);
    }
  return processes;
}

void
weft_summarize_processes (const WeftSummarySource *source, WeftGrid *grid)
{
  g_autoptr (GPtrArray) processes = list_processes (weft_summary_threads (source->diagnosis->summary));

  weft_grid_add_headings (grid, "Process ID", "Process Name", "Threads", NULL);
  add_total_headings (grid);
  for (guint i = 0; i < processes->len; i++)
    {
      const Process *process = processes->pdata[i];

      weft_grid_add_number (grid, process->total.thread->pid);
      weft_grid_add_text (grid, process->total.thread->process);
      weft_grid_add_number (grid, process->n_threads);
      add_total (source, grid, &process->total);
    }
}

static void
add_thread_headings (WeftGrid *grid)
{
  weft_grid_add_headings (grid, "Thread ID", "Thread Name", "Process ID", "Process Name", NULL);
}

static void
add_thread (WeftGrid *grid, const WeftThread *thread)
{
  weft_grid_add_number (grid, thread->tid);
  weft_grid_add_text (grid, thread->name);
  weft_grid_add_number (grid, thread->pid);
  weft_grid_add_text (grid, thread->process);
}

void
weft_summarize_threads (const WeftSummarySource *source, WeftGrid *grid)
{
  const GPtrArray *threads = weft_summary_threads (source->diagnosis->summary);

  add_thread_headings (grid);
  add_total_headings (grid);
  for (guint i = 0; i < threads->len; i++)
    {
      const WeftThreadTotal *total = threads->pdata[i];

      add_thread (grid, total->thread);
      add_total (source, grid, total);
    }
}

void
weft_summarize_counter (const WeftSummarySource *source, WeftGrid *grid)
{
  const GPtrArray *threads = weft_summary_threads (source->diagnosis->summary);

  add_thread_headings (grid);
  weft_grid_add_headings (grid, "Samples", "Samples %", NULL);
  for (guint i = 0; i < threads->len; i++)
    {
      const WeftThreadTotal *total = threads->pdata[i];

      if (total->n_samples == 0)
        continue;
      add_thread (grid, total->thread);
      add_samples (source, grid, total);
    }
}
