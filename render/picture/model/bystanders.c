#include "render/picture/model/bystanders.h"

#include "analyze/waits/locks.h"
#include "analyze/waits/workload.h"

#define MIN_THREADS 9
#define MIN_BYSTANDERS 3
#define IDLE_DIVISOR 100 /* a program or thread that works less than this part of its time only idles */
#define MINOR_DIVISOR 10 /* beside a finding, less than this part is too little to matter */
#define MAX_UNFOLDED 6   /* when the whole program only idles */

static gint64
find_busiest_ns (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *totals = weft_summary_threads (diagnosis->summary);
  gint64 busiest_ns = 0;

  for (guint i = 0; i < totals->len; i++)
    {
      const gint64 working_ns =
          weft_locks_working_ns (diagnosis->locks, ((const WeftThreadTotal *) totals->pdata[i])->thread);

      busiest_ns = MAX (busiest_ns, working_ns);
    }
  return busiest_ns;
}

/* Returns: (transfer full): flags by thread index. A workload calls threads idle only beside busy ones. */
static gboolean *
flag_quiet (const WeftDiagnosis *diagnosis, const WeftWorkload *workload, gboolean all_idle)
{
  const GPtrArray *totals = weft_summary_threads (diagnosis->summary);
  const gint64 busiest_ns = diagnosis->findings->len > 0 ? find_busiest_ns (diagnosis) : 0;
  gboolean *quiet = g_new0 (gboolean, weft_timeline_threads (diagnosis->timeline)->len);

  for (guint i = 0; i < totals->len; i++)
    {
      const WeftThreadTotal *total = totals->pdata[i];
      const gint64 life_ns = total->end_ns - total->start_ns;
      const gint64 working_ns = weft_locks_working_ns (diagnosis->locks, total->thread);
      const gint64 unseen_ns = total->state_ns[WEFT_STATE_UNKNOWN] + total->state_ns[WEFT_STATE_PAUSED];

      quiet[total->thread->index] = unseen_ns < life_ns / MINOR_DIVISOR
                                    && ((all_idle && working_ns < life_ns / IDLE_DIVISOR)
                                        || working_ns < MIN (life_ns, busiest_ns) / MINOR_DIVISOR);
    }
  for (guint i = 0; i < workload->idle_threads->len; i++)
    quiet[((const WeftThreadTotal *) workload->idle_threads->pdata[i])->thread->index] = TRUE;
  for (guint i = 0; i < diagnosis->findings->len; i++)
    {
      const GPtrArray *threads = ((const WeftFinding *) diagnosis->findings->pdata[i])->threads;

      for (guint j = 0; j < threads->len; j++)
        quiet[((const WeftThread *) threads->pdata[j])->index] = FALSE;
    }
  return quiet;
}

static int
compare_work (gconstpointer left, gconstpointer right, gpointer locks)
{
  return WEFT_DESCENDING (weft_locks_working_ns (locks, *(const WeftThread *const *) left),
                          weft_locks_working_ns (locks, *(const WeftThread *const *) right));
}

GPtrArray *
weft_bystanders_list (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *threads = weft_timeline_threads (diagnosis->timeline);
  g_autoptr (WeftWorkload) workload = weft_workload_new (diagnosis);
  const gboolean all_idle =
      workload->busy_threads->len == 0
      || workload->working_ns < weft_summary_elapsed_ns (diagnosis->summary) / IDLE_DIVISOR;
  g_autofree gboolean *quiet = flag_quiet (diagnosis, workload, all_idle);
  GPtrArray *bystanders = g_ptr_array_new ();

  for (guint i = 0; i < threads->len; i++)
    if (quiet[i])
      g_ptr_array_add (bystanders, threads->pdata[i]);
  g_ptr_array_sort_with_data (bystanders, compare_work, diagnosis->locks);
  if (all_idle && bystanders->len > 0)
    g_ptr_array_remove_range (bystanders, 0, MIN (bystanders->len, MAX_UNFOLDED));
  if (weft_summary_threads (diagnosis->summary)->len < MIN_THREADS || bystanders->len < MIN_BYSTANDERS)
    g_ptr_array_set_size (bystanders, 0);
  return bystanders;
}
