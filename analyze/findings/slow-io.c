/* Waits for files that make up much of the critical path. */
#include "analyze/findings/detectors.h"

static gboolean
is_slow_io (const WeftDiagnosis *diagnosis, const WeftCause *cause)
{
  return weft_waits_purpose (diagnosis->waits, cause) == WEFT_PURPOSE_DEVICE
         && weft_kind_class (cause->kind) != WEFT_CLASS_KERNEL;
}

/* The threads on the path that wait for a disk, and all their time in such waits. */
static void
add_threads (const WeftDiagnosis *diagnosis, WeftFinding *finding)
{
  const GPtrArray *waits = weft_summary_waits (diagnosis->summary);
  g_autoptr (GHashTable) on_path = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) listed = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < diagnosis->path->waits->len; i++)
    g_hash_table_add (on_path, (gpointer) ((const WeftPathWait *) diagnosis->path->waits->pdata[i])->cause);
  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];

      if (!g_hash_table_contains (on_path, wait->cause) || !is_slow_io (diagnosis, wait->cause))
        continue;
      if (g_hash_table_add (listed, (gpointer) weft_waits_site (diagnosis->waits, wait->cause)))
        g_ptr_array_add (finding->sites, (gpointer) weft_waits_site (diagnosis->waits, wait->cause));
      finding->cost_ns = weft_add_ns (finding->cost_ns, wait->total_ns);
      if ((finding->threads->len == 0
           || WEFT_IS (WEFT_NEGLIGIBLE, wait->total_ns, weft_diagnosis_elapsed_ns (diagnosis)))
          && g_hash_table_add (listed, (gpointer) wait->thread))
        g_ptr_array_add (finding->threads, (gpointer) wait->thread);
    }
}

static void
report (WeftDiagnosis *diagnosis, const WeftPathWait *top, const WeftPathWait *all, WeftWeight weight)
{
  const gint64 mean_ns = all->total_ns / (gint64) MAX (all->count, 1);
  const gint64 margin_ns = MAX (top->max_ns / 4, all->count >= WEFT_MANY ? mean_ns * WEFT_SEVERAL : 0);
  WeftFinding *finding = weft_diagnosis_add (diagnosis, WEFT_FINDING_SLOW_IO, top->max_start_ns - margin_ns,
                                             weft_add_ns (top->max_start_ns + top->max_ns, margin_ns));

  finding->slow_io = (WeftSlowIo){ top->cause, MAX (all->count, 1), all->total_ns, top->total_ns };
  finding->weight = weight;
  add_threads (diagnosis, finding);
}

void
weft_detect_slow_io (WeftDiagnosis *diagnosis)
{
  const WeftCriticalPath *path = diagnosis->path;
  const WeftPathWait *top = NULL;
  WeftPathWait all = { 0 };
  gint64 idle_ns = 0;

  for (guint i = 0; i < path->waits->len; i++)
    {
      const WeftPathWait *wait = path->waits->pdata[i];

      if (is_slow_io (diagnosis, wait->cause))
        {
          top = top != NULL ? top : wait;
          all.count += wait->count;
          all.total_ns += wait->total_ns;
        }
      else if (weft_waits_is_harmless (diagnosis->waits, wait->thread, wait->cause))
        idle_ns += wait->total_ns;
    }
  /* A thread that rests between its writes is keeping up with them. */
  if (top != NULL && weft_diagnosis_minds (diagnosis, all.total_ns, WEFT_NOTABLE))
    report (diagnosis, top, &all,
            weft_diagnosis_minds (diagnosis, all.total_ns, WEFT_MUCH)
                    && !WEFT_IS (WEFT_MOST, idle_ns, all.total_ns)
                ? WEFT_WEIGHT_MARKED
                : WEFT_WEIGHT_SLIGHT);
}
