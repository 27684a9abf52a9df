#include "analyze/findings/cpu-shortage.h"
#include "render/words/phrases.h"
#include "trace/text.h"

#define MIN_LOST_NS (30 * WEFT_NS_PER_MS)
#define MIN_SHARE_OF_WANTED 0.1

static char *
phrase_microseconds (guint64 time_us)
{
  return weft_text_duration ((gint64) MIN (time_us, G_MAXINT64 / WEFT_NS_PER_US) * WEFT_NS_PER_US);
}

static void
describe (WeftFinding *finding, const WeftDiagnosis *diagnosis, double wanted_ns)
{
  const GPtrArray *quotas = diagnosis->run_queue->obstacles[WEFT_READY_QUOTA];
  const WeftQuota *quota = ((const WeftObstacle *) quotas->pdata[0])->quota;
  const WeftReadyWait *wait = &diagnosis->run_queue->longest[WEFT_READY_QUOTA];
  const double n_cpus = (double) quota->quota_us / (double) quota->period_us;
  g_autofree char *threads = weft_phrase_threads (finding->threads->pdata[0], finding->threads->len);
  g_autofree char *allowed = phrase_microseconds (quota->quota_us);
  g_autofree char *period = phrase_microseconds (quota->period_us);
  g_autofree char *lost = weft_text_duration (finding->cost_ns);
  g_autofree char *share = weft_phrase_percent ((double) finding->cost_ns, wanted_ns);
  g_autofree char *longest = weft_text_duration (wait->end_ns - wait->start_ns);
  g_autofree char *pause =
      wait->end_ns > 0 ? g_strconcat (", and up to ", longest, " at once", NULL) : g_strdup ("");
  char cpus[G_ASCII_DTOSTR_BUF_SIZE];

  g_ascii_formatd (cpus, sizeof cpus, "%.3g", n_cpus);
  finding->object = weft_text_printable (quota->cgroup);
  finding->headline = g_strdup_printf ("cgroup %s%s holds %s to %s %s", finding->object,
                                       quotas->len > 1 ? ", among others," : "", threads, cpus,
                                       quota->quota_us == quota->period_us ? "CPU" : "CPUs");
  g_ptr_array_add (
      finding->details,
      g_strdup_printf ("Its quota is %s in every %s; threads stood still for %s in all, %s of the time "
                       "that they wanted a CPU%s.",
                       allowed, period, lost, share, pause));
  weft_shortage_add_hot_function (finding, diagnosis);
  finding->advice =
      g_strdup (finding->threads->len > MAX (n_cpus, 1)
                    ? "Raise the CPU limit of the container or service, or run fewer threads so "
                      "that they do not spend it in bursts."
                    : "Raise the CPU limit of the container or service, or do less work in it.");
}

static gboolean
conclude (gpointer state, WeftDiagnosis *diagnosis, GError **error)
{
  const WeftRunQueue *run_queue = diagnosis->run_queue;
  const GPtrArray *totals = weft_summary_threads (diagnosis->summary);
  g_autofree gint64 *lost_ns = NULL;
  WeftFinding *finding;
  double wanted_ns;

  if (run_queue->obstacles[WEFT_READY_QUOTA]->len == 0)
    return TRUE;
  lost_ns = g_new0 (gint64, weft_timeline_threads (diagnosis->timeline)->len);
  for (guint i = 0; i < totals->len; i++)
    {
      const WeftThreadTotal *total = totals->pdata[i];

      lost_ns[total->thread->index] = weft_shortage_queued_ns (diagnosis, total, WEFT_READY_QUOTA);
    }
  finding = weft_finding_new (WEFT_FINDING_CPU_THROTTLING);
  wanted_ns = weft_shortage_measure (finding, diagnosis, lost_ns, WEFT_READY_QUOTA);
  if (finding->cost_ns < MIN_LOST_NS || (double) finding->cost_ns < wanted_ns * MIN_SHARE_OF_WANTED)
    {
      weft_finding_free (finding);
      return TRUE;
    }
  describe (finding, diagnosis, wanted_ns);
  g_ptr_array_add (diagnosis->findings, finding);
  return TRUE;
}

const WeftAnalysis weft_cpu_throttling_analysis = { .conclude = conclude };
