#include "render/picture/model/bystanders.h"

#include "analyze/findings/diagnosis.h"

#define MIN_THREADS 9
#define MIN_BYSTANDERS 3
#define MAX_UNFOLDED 6 /* when the whole program only idles */

/* Returns: (transfer full): the set of threads that a finding names. */
static GHashTable *
list_involved (const WeftDiagnosis *diagnosis)
{
  GHashTable *involved = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < diagnosis->findings->len; i++)
    {
      const WeftFinding *finding = diagnosis->findings->pdata[i];

      for (guint j = 0; j < finding->threads->len; j++)
        g_hash_table_add (involved, finding->threads->pdata[j]);
      for (guint j = 0; j < finding->culprits->len; j++)
        g_hash_table_add (involved, finding->culprits->pdata[j]);
    }
  return involved;
}

static int
compare_work (gconstpointer left, gconstpointer right, gpointer waits)
{
  return WEFT_DESCENDING (weft_waits_working_ns (waits, *(const WeftThread *const *) left),
                          weft_waits_working_ns (waits, *(const WeftThread *const *) right));
}

GPtrArray *
weft_bystanders_list (const WeftDiagnosis *diagnosis)
{
  const WeftWorkload *workload = diagnosis->workload;
  g_autoptr (GHashTable) involved = list_involved (diagnosis);
  GPtrArray *bystanders = g_ptr_array_new ();

  for (guint i = 0; i < workload->idle_threads->len; i++)
    {
      const WeftThread *thread = ((const WeftThreadTotal *) workload->idle_threads->pdata[i])->thread;

      if (!g_hash_table_contains (involved, thread))
        g_ptr_array_add (bystanders, (gpointer) thread);
    }
  g_ptr_array_sort_with_data (bystanders, compare_work, diagnosis->waits);
  if (workload->busy_threads->len == 0 && bystanders->len > 0)
    g_ptr_array_remove_range (bystanders, 0, MIN (bystanders->len, MAX_UNFOLDED));
  if (weft_summary_threads (diagnosis->summary)->len < MIN_THREADS || bystanders->len < MIN_BYSTANDERS)
    g_ptr_array_set_size (bystanders, 0);
  return bystanders;
}
